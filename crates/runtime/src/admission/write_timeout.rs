//! Fails a write that makes no progress. A client that stops reading would otherwise pin its answers in memory.

use std::io::{self, IoSlice};
use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll, ready};
use std::time::Duration;

use futures::FutureExt;
use futures::future::BoxFuture;
use tokio::io::{AsyncRead, AsyncWrite, ReadBuf};
use tokio::time::{Instant, sleep};

use super::Activity;
use super::memory::Memory;

/// An RM allows as much.
const TIMEOUT: Duration = Duration::from_secs(60);
/// While other answers are refused for lack of memory.
const TIMEOUT_WHEN_SHORT_OF_MEMORY: Duration = Duration::from_secs(3);

pub struct WriteTimeout<S> {
    stream: S,
    activity: Arc<Activity>,
    memory: Memory,
    /// Ends when the write that is waiting has waited too long.
    stall: Option<BoxFuture<'static, ()>>,
}

impl<S> WriteTimeout<S> {
    pub fn new(stream: S, activity: Arc<Activity>, memory: Memory) -> Self {
        Self { stream, activity, memory, stall: None }
    }
}

async fn timed_out(memory: Memory) {
    let (began, shortages) = (Instant::now(), memory.shortages());
    while began.elapsed() < TIMEOUT && memory.shortages() == shortages {
        sleep(TIMEOUT_WHEN_SHORT_OF_MEMORY).await;
    }
}

impl<S: AsyncWrite + Unpin> AsyncWrite for WriteTimeout<S> {
    fn poll_write_vectored(
        self: Pin<&mut Self>,
        context: &mut Context,
        buffers: &[IoSlice],
    ) -> Poll<io::Result<usize>> {
        let Self { stream, activity, memory, stall } = self.get_mut();
        let written = Pin::new(stream).poll_write_vectored(context, buffers);
        if written.is_ready() {
            *stall = None;
            return written;
        }
        let waiting = stall.get_or_insert_with(|| {
            activity.await_client();
            timed_out(memory.clone()).boxed()
        });
        ready!(waiting.poll_unpin(context));
        *stall = None;
        Poll::Ready(Err(io::ErrorKind::TimedOut.into()))
    }

    fn poll_write(self: Pin<&mut Self>, context: &mut Context, buffer: &[u8]) -> Poll<io::Result<usize>> {
        self.poll_write_vectored(context, &[IoSlice::new(buffer)])
    }

    fn is_write_vectored(&self) -> bool {
        true
    }

    fn poll_flush(mut self: Pin<&mut Self>, context: &mut Context) -> Poll<io::Result<()>> {
        Pin::new(&mut self.stream).poll_flush(context)
    }

    fn poll_shutdown(mut self: Pin<&mut Self>, context: &mut Context) -> Poll<io::Result<()>> {
        Pin::new(&mut self.stream).poll_shutdown(context)
    }
}

impl<S: AsyncRead + Unpin> AsyncRead for WriteTimeout<S> {
    fn poll_read(mut self: Pin<&mut Self>, context: &mut Context, buffer: &mut ReadBuf) -> Poll<io::Result<()>> {
        Pin::new(&mut self.stream).poll_read(context, buffer)
    }
}

#[cfg(test)]
mod tests {
    use tokio::io::{AsyncReadExt, AsyncWriteExt};

    use super::*;

    #[tokio::test(start_paused = true)]
    async fn a_slow_reader_is_served_and_one_that_stops_is_not() {
        let (server, mut client) = tokio::io::duplex(1);
        let (mut server, start) = (WriteTimeout::new(server, Arc::default(), Memory::default()), Instant::now());
        let pause = TIMEOUT - Duration::from_secs(1);

        let (written, ()) = tokio::join!(server.write_all(b"four"), async {
            for _ in 0..2 {
                sleep(pause).await;
                client.read_u8().await.unwrap();
            }
        });

        assert_eq!((written.unwrap_err().kind(), start.elapsed()), (io::ErrorKind::TimedOut, 2 * pause + TIMEOUT));
    }
}
