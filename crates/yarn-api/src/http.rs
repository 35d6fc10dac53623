//! HTTP/1.1 as a client speaks it. An answer arrives in the one buffer from which it is then scanned and sent on.

use std::fmt::Write;

use bytes::Bytes;
use hadoop_common::{Failure, MissingReason};
use http::{HeaderMap, Method, StatusCode};
use httparse::{EMPTY_HEADER, Status};

const LONGEST_HEAD: usize = 64 << 10;
const MOST_HEADERS: usize = 100;
/// The least room that a read is given. Most answers fit in the first.
const ROOM: usize = 8 << 10;

#[derive(Debug, PartialEq, Eq, thiserror::Error)]
pub enum Error {
    #[error("its answer is not HTTP: {0}")]
    Malformed(String),
    #[error("its answer is longer than {} MiB: raise limits.answer_mb", .0 >> 20)]
    TooLong(usize),
    #[error("it closed the connection before its answer was complete")]
    CutShort,
}

impl From<Error> for Failure {
    fn from(error: Error) -> Self {
        let reason =
            if matches!(error, Error::TooLong(_)) { MissingReason::Invalid } else { MissingReason::Unreachable };
        Self::maybe_sent(reason, error)
    }
}

/// The bytes of a request. `fixed` holds whole header lines, `Host` among them.
pub fn request(method: &Method, target: [&str; 2], fixed: &[&str], headers: &HeaderMap, body: &[u8]) -> Vec<u8> {
    let mut text = String::with_capacity(512 + body.len());
    text.extend([method.as_str(), " ", target[0], target[1], " HTTP/1.1\r\n"]);
    text.extend(fixed.iter().copied());
    if method != Method::GET || !body.is_empty() {
        _ = write!(text, "Content-Length: {}\r\n", body.len());
    }
    let lines = headers.iter().flat_map(|(name, value)| [name.as_str().as_bytes(), b": ", value.as_bytes(), b"\r\n"]);
    let mut bytes = text.into_bytes();
    lines.chain([&b"\r\n"[..], body]).for_each(|piece| bytes.extend_from_slice(piece));
    bytes
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Response {
    pub status: StatusCode,
    pub head: Head,
    pub body: Bytes,
    /// Whether the connection may carry another request.
    pub reusable: bool,
}

/// The checked text of a status line and its headers. Few callers look at any, so no map is built.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Head(Bytes);

impl Head {
    pub fn all(&self, name: &str) -> impl DoubleEndedIterator<Item = &str> {
        self.0.split(|byte| *byte == b'\n').filter_map(|line| {
            let (key, value) = line.split_at_checked(name.len())?;
            let value = value.strip_prefix(b":").filter(|_| key.eq_ignore_ascii_case(name.as_bytes()))?;
            str::from_utf8(value.trim_ascii()).ok()
        })
    }

    pub fn get(&self, name: &str) -> Option<&str> {
        self.all(name).next()
    }
}

/// What is to come next.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Part {
    Head,
    /// The rest of a body whose length was stated.
    Body(usize),
    BodyUntilClose,
    ChunkSize,
    Chunk(usize),
    ChunkEnd,
    Trailer,
    Nothing,
}

/// One response on its way in. The buffer holds the head, then the body so far, then what is not yet decoded.
pub struct Incoming {
    buffer: Vec<u8>,
    body_start: usize,
    body_end: usize,
    next: Part,
    status: StatusCode,
    reusable: bool,
    limit: usize,
    likely_size: usize,
}

impl Incoming {
    /// A body may have up to `limit` bytes. One of `likely_size` is not copied as it grows.
    pub fn new(limit: usize, likely_size: usize) -> Self {
        let (buffer, status) = (Vec::with_capacity(ROOM), StatusCode::OK);
        Self { buffer, body_start: 0, body_end: 0, next: Part::Head, status, reusable: false, limit, likely_size }
    }

    /// The buffer, with room at its end for the next read. Append to it, and then call [`Self::advance`].
    pub fn room(&mut self) -> &mut Vec<u8> {
        let (held, spare) = (self.buffer.len(), self.buffer.capacity() - self.buffer.len());
        match self.next {
            Part::Body(rest) => self.buffer.reserve_exact(rest),
            _ if spare < ROOM / 2 => {
                let likely = (self.likely_size + self.likely_size / 16).saturating_sub(held);
                let more = if likely > 0 { likely } else { held.max(8 * ROOM) };
                self.buffer.reserve_exact(more.min(self.limit.saturating_sub(held)) + ROOM);
            }
            _ => {}
        }
        &mut self.buffer
    }

    /// Decodes what has arrived, and says whether the response is complete.
    pub fn advance(&mut self) -> Result<bool, Error> {
        let mut at = self.body_end;
        while let Some((used, next)) = self.step(at)? {
            (at, self.next) = (at + used, next);
        }
        self.buffer.drain(self.body_end..at);
        if self.next != Part::Nothing && self.buffer.len() - self.body_end > LONGEST_HEAD {
            return Err(malformed("a head or a line is longer than 64 KiB"));
        }
        Ok(self.next == Part::Nothing)
    }

    /// Call it once [`Self::advance`] has said so, or the connection has closed.
    pub fn finish(self) -> Result<Response, Error> {
        if !matches!(self.next, Part::Nothing | Part::BodyUntilClose) {
            return Err(Error::CutShort);
        }
        // Bytes after the end would be taken for the next caller's answer.
        let reusable = self.reusable && self.next == Part::Nothing && self.buffer.len() == self.body_end;
        let mut body = Bytes::from(self.buffer);
        body.truncate(self.body_end);
        Ok(Response { status: self.status, head: Head(body.split_to(self.body_start)), body, reusable })
    }

    /// Decodes the part that starts `at`, if enough of it is there. Gives the bytes used, and what follows.
    fn step(&mut self, at: usize) -> Result<Option<(usize, Part)>, Error> {
        let rest = &self.buffer[at..];
        Ok(match self.next {
            Part::Nothing => None,
            Part::Body(0) => Some((0, Part::Nothing)),
            Part::Chunk(0) => Some((0, Part::ChunkEnd)),
            _ if rest.is_empty() => None,
            Part::Head => self.read_head(at)?,
            Part::Body(size) => Some(self.keep(at, size).map(|used| (used, Part::Body(size - used)))?),
            Part::Chunk(size) => Some(self.keep(at, size).map(|used| (used, Part::Chunk(size - used)))?),
            Part::BodyUntilClose => Some((self.keep(at, usize::MAX)?, Part::BodyUntilClose)),
            Part::ChunkSize if !rest[0].is_ascii_hexdigit() => return Err(malformed("a chunk has no size")),
            Part::ChunkSize => match httparse::parse_chunk_size(rest).map_err(malformed)? {
                Status::Partial => None,
                Status::Complete((used, 0)) => Some((used, Part::Trailer)),
                Status::Complete((used, size)) => Some((used, Part::Chunk(size.try_into().unwrap_or(usize::MAX)))),
            },
            Part::ChunkEnd => match rest {
                [b'\r'] => None,
                [b'\r', b'\n', ..] => Some((2, Part::ChunkSize)),
                _ => return Err(malformed("a chunk is longer than it says")),
            },
            Part::Trailer => {
                match httparse::parse_headers(rest, &mut [EMPTY_HEADER; MOST_HEADERS]).map_err(malformed)? {
                    Status::Partial => None,
                    Status::Complete((used, _)) => Some((used, Part::Nothing)),
                }
            }
        })
    }

    /// Adds up to `most` of the bytes `at` to the body, closing the gap that a chunk's size left.
    fn keep(&mut self, at: usize, most: usize) -> Result<usize, Error> {
        let count = most.min(self.buffer.len() - at);
        if self.body_end - self.body_start + count > self.limit {
            return Err(Error::TooLong(self.limit));
        }
        if at > self.body_end {
            self.buffer.copy_within(at..at + count, self.body_end);
        }
        self.body_end += count;
        Ok(count)
    }

    fn read_head(&mut self, at: usize) -> Result<Option<(usize, Part)>, Error> {
        let mut headers = [EMPTY_HEADER; MOST_HEADERS];
        let mut head = httparse::Response::new(&mut headers);
        let Status::Complete(used) = head.parse(&self.buffer[at..]).map_err(malformed)? else { return Ok(None) };
        self.status = StatusCode::from_u16(head.code.unwrap_or_default()).map_err(malformed)?;
        if self.status.is_informational() {
            return Ok(Some((used, Part::Head)));
        }
        let values = |name: &'static str| {
            let named = head.headers.iter().filter(move |header| header.name.eq_ignore_ascii_case(name));
            named.flat_map(|header| header.value.split(|byte| *byte == b',')).map(<[u8]>::trim_ascii)
        };
        self.reusable = head.version == Some(1) && !values("connection").any(|it| it.eq_ignore_ascii_case(b"close"));
        let mut lengths = values("content-length").map(|text| str::from_utf8(text).ok()?.parse::<usize>().ok());
        let next = match (values("transfer-encoding").next_back(), lengths.next()) {
            _ if matches!(self.status, StatusCode::NO_CONTENT | StatusCode::NOT_MODIFIED) => Part::Nothing,
            (Some(coding), None) if coding.eq_ignore_ascii_case(b"chunked") => Part::ChunkSize,
            (None, None) => Part::BodyUntilClose,
            (None, Some(Some(length))) if length > self.limit => return Err(Error::TooLong(self.limit)),
            (None, Some(Some(length))) if lengths.all(|other| other == Some(length)) => Part::Body(length),
            _ => return Err(malformed("the length of its body is unclear")),
        };
        self.buffer.copy_within(at..at + used, 0);
        (self.body_start, self.body_end) = (used, used);
        Ok(Some((used, next)))
    }
}

fn malformed(problem: impl ToString) -> Error {
    Error::Malformed(problem.to_string())
}

#[cfg(test)]
mod tests;
