//! Gzip, for answers that cross a slow link.

use std::io::{self, Read, Write};
use std::pin::Pin;
use std::task::{Context, Poll, ready};

use bytes::Bytes;
use flate2::Compression;
use flate2::bufread::MultiGzDecoder;
use flate2::write::GzEncoder;
use http_body::{Body, Frame};

/// So much is compressed at a time, in a fraction of a millisecond. Then other calls get their turn.
const PIECE: usize = 256 << 10;

/// Whether an `Accept-Encoding` header names gzip, and does not rule it out.
pub fn is_accepted(header: &str) -> bool {
    header.split(',').any(|coding| {
        let mut words = coding.split(';').map(str::trim);
        words.next().is_some_and(|name| name.eq_ignore_ascii_case("gzip"))
            && words.all(|word| word.strip_prefix("q=").and_then(|quality| quality.parse().ok()) != Some(0.0))
    })
}

/// The stream ends in its size, which is a good guess and no more.
pub fn stated_size(compressed: &[u8]) -> usize {
    compressed.last_chunk().map_or(0, |size| u32::from_le_bytes(*size) as usize)
}

/// `None` if it holds more than `limit` bytes.
pub fn inflate(compressed: &[u8], limit: usize) -> io::Result<Option<Vec<u8>>> {
    let mut plain = Vec::with_capacity(stated_size(compressed).min(limit));
    MultiGzDecoder::new(compressed).take(limit as u64 + 1).read_to_end(&mut plain)?;
    Ok((plain.len() <= limit).then_some(plain))
}

/// A body that is compressed only as fast as its client reads.
pub struct Compressed<B> {
    plain: B,
    rest: Bytes,
    /// Gone once the stream has ended.
    encoder: Option<GzEncoder<Vec<u8>>>,
    /// The bytes compressed since the last frame or pause.
    done: usize,
}

impl<B> Compressed<B> {
    pub fn new(plain: B) -> Self {
        Self { plain, rest: Bytes::new(), encoder: Some(GzEncoder::new(Vec::new(), Compression::fast())), done: 0 }
    }
}

impl<B: Body<Data = Bytes, Error: Into<Box<dyn std::error::Error + Send + Sync>>> + Unpin> Body for Compressed<B> {
    type Data = Bytes;
    type Error = io::Error;

    fn poll_frame(self: Pin<&mut Self>, context: &mut Context) -> Poll<Option<io::Result<Frame<Bytes>>>> {
        let Self { plain, rest, encoder: stream, done } = self.get_mut();
        let Some(encoder) = stream else { return Poll::Ready(None) };
        if *done >= PIECE {
            *done = 0;
            context.waker().wake_by_ref();
            return Poll::Pending;
        }
        while *done < PIECE {
            if rest.is_empty() {
                let Some(frame) = ready!(Pin::new(&mut *plain).poll_frame(context)) else {
                    return Poll::Ready(stream.take().map(|encoder| Ok(Frame::data(encoder.finish()?.into()))));
                };
                *rest = frame.map_err(io::Error::other)?.into_data().unwrap_or_default();
            }
            let piece = rest.split_to(rest.len().min(PIECE));
            encoder.write_all(&piece)?;
            *done += piece.len();
        }
        Poll::Ready(Some(Ok(Frame::data(std::mem::take(encoder.get_mut()).into()))))
    }
}

#[cfg(test)]
mod tests {
    use http_body_util::BodyExt;

    use super::*;
    use crate::rest;

    #[tokio::test]
    async fn a_body_of_many_pieces_comes_back_whole_and_only_within_the_limit() {
        let mut body = rest::Body::default();
        ["[", &"1,".repeat(PIECE * 2), "", "2]"].into_iter().for_each(|piece| body.push(piece.to_owned()));

        let compressed = Compressed::new(body.clone()).collect().await.unwrap().to_bytes();

        assert!(compressed.len() < body.size() / 20);
        assert_eq!(inflate(&compressed, body.size()).unwrap().unwrap(), body.to_bytes());
        assert_eq!(inflate(&compressed, body.size() - 1).unwrap(), None);
        assert!(inflate(&compressed[..compressed.len() - 1], body.size()).is_err());
    }

    #[test]
    fn a_client_must_name_gzip() {
        for (header, accepted) in
            [("gzip", true), ("br, GZIP;q=0.5", true), ("gzip; q=0.0", false), ("identity", false), ("", false)]
        {
            assert_eq!(is_accepted(header), accepted, "{header}");
        }
    }
}
