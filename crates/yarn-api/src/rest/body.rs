use std::collections::VecDeque;
use std::convert::Infallible;
use std::pin::Pin;
use std::task::{Context, Poll};

use bytes::Bytes;
use http_body::{Frame, SizeHint};

/// An HTTP body in pieces, so that a merged list goes out as the members' own buffers, uncopied.
#[derive(Clone, Debug, Default)]
pub struct Body(VecDeque<Bytes>);

impl Body {
    pub fn push(&mut self, piece: impl Into<Bytes>) {
        self.0.push_back(piece.into());
    }

    pub fn size(&self) -> usize {
        self.0.iter().map(Bytes::len).sum()
    }

    pub fn bytes(&self) -> impl Iterator<Item = u8> {
        self.0.iter().flat_map(|piece| piece.iter().copied())
    }

    pub fn pieces_mut(&mut self) -> impl Iterator<Item = &mut Bytes> {
        self.0.iter_mut()
    }

    pub fn to_bytes(&self) -> Bytes {
        match self.0.as_slices() {
            ([whole], []) => whole.clone(),
            (front, back) => [front, back].concat().concat().into(),
        }
    }
}

impl<Piece: Into<Bytes>> From<Piece> for Body {
    fn from(piece: Piece) -> Self {
        Self([piece.into()].into())
    }
}

impl FromIterator<Bytes> for Body {
    fn from_iter<I: IntoIterator<Item = Bytes>>(pieces: I) -> Self {
        Self(pieces.into_iter().collect())
    }
}

impl http_body::Body for Body {
    type Data = Bytes;
    type Error = Infallible;

    fn poll_frame(mut self: Pin<&mut Self>, _: &mut Context) -> Poll<Option<Result<Frame<Bytes>, Infallible>>> {
        Poll::Ready(self.0.pop_front().map(|piece| Ok(Frame::data(piece))))
    }

    fn is_end_stream(&self) -> bool {
        self.0.is_empty()
    }

    fn size_hint(&self) -> SizeHint {
        SizeHint::with_exact(self.size() as u64)
    }
}
