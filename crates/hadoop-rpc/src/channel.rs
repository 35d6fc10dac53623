//! The two halves of a connection, which wrap and unwrap its bytes once a login has agreed on that.
//!
//! Wrapped bytes travel in SASL frames, whose bounds have nothing to do with those of the frames inside.

use std::io;
use std::pin::Pin;
use std::sync::Arc;

use bytes::{Buf, BufMut, Bytes};
use futures::{Stream, TryStreamExt, stream};
use tokio::io::{AsyncRead, AsyncWrite, AsyncWriteExt, BufReader};
use tokio::sync::Mutex;
use tokio_util::either::Either;
use tokio_util::io::StreamReader;

use super::frame::{self, Frame, Messages, id};
use super::handshake;
use crate::messages::{RpcResponseHeaderProto, RpcSaslProto, rpc_sasl_proto};
use crate::security::sasl::{Layer, OptionalLayer};

/// With its wrapping, it fits the 64 KiB that a peer expects.
const PIECE: usize = 60 << 10;

type SharedLayer = Arc<Mutex<Box<dyn Layer>>>;

/// The end of the connection that this process holds.
#[derive(Clone, Copy)]
pub enum Role {
    Client,
    Server,
}

impl Role {
    pub fn sasl_frame(self, step: &RpcSaslProto) -> Frame {
        let header = frame::request_header(id::SASL, &Bytes::new());
        match self {
            Self::Client => Frame::new(&header).and(step),
            Self::Server => Frame::new(&frame::reply_header(&header)).and(step),
        }
    }

    /// The token in a frame from the other end, unless that is no wrapping.
    fn wrapped_in(self, mut frame: Messages) -> Option<Bytes> {
        let call_id = match self {
            Self::Client => frame.next_message::<RpcResponseHeaderProto>().ok()?.call_id.cast_signed(),
            Self::Server => handshake::read_header(&mut frame).ok()?.call_id(),
        };
        let step: RpcSaslProto = frame.next_message().ok()?;
        (call_id == id::SASL && step.state() == rpc_sasl_proto::State::Wrap).then_some(step.token?)
    }
}

type Pieces = Pin<Box<dyn Stream<Item = io::Result<Bytes>> + Send>>;

pub type FrameReader<R> = Either<BufReader<R>, StreamReader<Pieces, Bytes>>;

pub struct FrameWriter<W> {
    to: W,
    layer: Option<(SharedLayer, Role)>,
}

/// `admit` sees the size of each wrapping that arrives. It refuses it, or gives what to hold while it is read.
pub fn open<R: AsyncRead + Send + Unpin + 'static, W, Held: Send + 'static>(
    (from, to): (BufReader<R>, W),
    agreed: OptionalLayer,
    role: Role,
    admit: impl Fn(usize) -> io::Result<Held> + Send + 'static,
) -> (FrameReader<R>, FrameWriter<W>) {
    let Some(layer) = agreed else { return (Either::Left(from), FrameWriter::plain(to)) };
    let layer = Arc::new(Mutex::new(layer));
    let pieces = stream::try_unfold((from, layer.clone(), admit), move |(mut from, layer, admit)| async move {
        let size = Messages::read_size(&mut from, usize::MAX).await?;
        let _held = admit(size)?;
        let token = role.wrapped_in(Messages::read_content(&mut from, size).await?);
        let piece = unwrap(&layer, token.ok_or_else(|| invalid("a frame lacks the agreed protection"))?).await?;
        // The reader keeps its last piece while it waits for the next, so that is an empty one.
        io::Result::Ok(Some((stream::iter([io::Result::Ok(piece), Ok(Bytes::new())]), (from, layer, admit))))
    });
    let pieces: Pieces = Box::pin(pieces.try_flatten());
    (Either::Right(StreamReader::new(pieces)), FrameWriter { to, layer: Some((layer, role)) })
}

async fn unwrap(layer: &SharedLayer, token: Bytes) -> io::Result<Bytes> {
    let (mut layer, is_small) = (layer.clone().lock_owned().await, token.len() <= PIECE);
    let mut work = move || layer.unwrap(&token).map(Bytes::from).map_err(invalid);
    // Hadoop wraps a large frame whole, and 3DES takes seconds over the largest.
    if is_small { work() } else { tokio::task::spawn_blocking(work).await? }
}

fn invalid(why: impl ToString) -> io::Error {
    io::Error::new(io::ErrorKind::InvalidData, why.to_string())
}

impl<W> FrameWriter<W> {
    pub fn plain(to: W) -> Self {
        Self { to, layer: None }
    }
}

impl<W: AsyncWrite + Unpin> FrameWriter<W> {
    pub async fn send(&mut self, frame: Frame) -> io::Result<()> {
        let Some((layer, role)) = &self.layer else { return frame.write(&mut self.to).await };
        let mut rest = frame.into_bytes()?;
        while let size @ 1.. = rest.remaining().min(PIECE) {
            let piece = rest.copy_to_bytes(size);
            let token = layer.lock().await.wrap(&piece).map_err(io::Error::other)?;
            role.sasl_frame(&step(rpc_sasl_proto::State::Wrap, token)).write(&mut self.to).await?;
            if size == PIECE {
                tokio::task::yield_now().await;
            }
        }
        Ok(())
    }

    /// Short frames leave in one write.
    pub async fn send_all(&mut self, frames: Vec<Frame>) -> io::Result<()> {
        let size: usize = frames.iter().map(Frame::size).sum();
        if frames.len() == 1 || size > PIECE || self.layer.is_some() {
            for frame in frames {
                self.send(frame).await?;
            }
            return Ok(());
        }
        let mut bytes = Vec::with_capacity(size + 4 * frames.len());
        for frame in frames {
            bytes.put(frame.into_bytes()?);
        }
        self.to.write_all(&bytes).await
    }

    /// For what is no frame, and so is never wrapped.
    pub async fn send_raw(&mut self, bytes: &[u8]) -> io::Result<()> {
        self.to.write_all(bytes).await
    }

    pub async fn close(&mut self) -> io::Result<()> {
        self.to.shutdown().await
    }
}

pub fn step(state: rpc_sasl_proto::State, token: impl Into<Bytes>) -> RpcSaslProto {
    RpcSaslProto { state: state.into(), token: Some(token.into()), auths: Vec::new() }
}
