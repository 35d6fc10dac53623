//! A member's HTTP response, however it is cut into reads.

use std::mem::discriminant;

use yarn_api::http::{Error, Incoming, Response};

const LIMIT: usize = 1000;

pub fn check(input: &[u8]) {
    let size = input.last().map_or(1, |last| usize::from(last % 32) + 1);
    let whole = receive(input, usize::MAX).0;
    for size in [size, input.len() / 2 + 1] {
        match (&whole, receive(input, size)) {
            (Ok(whole), (Ok(cut), unread)) => {
                // Bytes after the end forbid reuse only if they have arrived.
                assert_eq!(*whole, Response { reusable: cut.reusable && unread == 0, ..cut });
                assert!(whole.body.len() <= LIMIT && !whole.status.is_informational());
            }
            (Err(whole), (Err(cut), _)) => assert_eq!(discriminant(whole), discriminant(&cut), "{whole}; {cut}"),
            (whole, (cut, _)) => panic!("in one read it is {whole:?}, and in reads of {size} {cut:?}"),
        }
    }
    arrives_as_a_body(input, size);
}

/// Also gives the number of bytes that were never read.
fn receive(stream: &[u8], read_size: usize) -> (Result<Response, Error>, usize) {
    let (mut incoming, mut unread) = (Incoming::new(LIMIT, 0), stream.len());
    for piece in stream.chunks(read_size) {
        unread -= piece.len();
        incoming.room().extend_from_slice(piece);
        match incoming.advance() {
            Ok(false) => {}
            Ok(true) => break,
            Err(error) => return (Err(error), unread),
        }
    }
    (incoming.finish(), unread)
}

fn arrives_as_a_body(body: &[u8], size: usize) {
    let mut chunked = b"HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n".to_vec();
    for chunk in body.chunks(8 * size).chain([&[][..]]) {
        chunked.extend([format!("{:x}\r\n", chunk.len()).as_bytes(), chunk, b"\r\n"].concat());
    }
    let expected = if body.len() <= LIMIT { Ok(body.to_vec()) } else { Err(Error::TooLong(LIMIT)) };

    assert_eq!(receive(&chunked, 3 * size).0.map(|response| response.body.to_vec()), expected);
    assert!(receive(&chunked[..chunked.len().saturating_sub(size)], usize::MAX).0.is_err(), "a cut one is whole");
}
