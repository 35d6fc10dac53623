use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use super::*;

const OK: &str = "HTTP/1.1 200 OK\r\n";
const CHUNKED: &str = "HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n";

/// Feeds `bytes` in reads of `size`, and closes the connection after them.
fn receive(bytes: impl AsRef<[u8]>, size: usize, limit: usize) -> Result<Response, Error> {
    let mut incoming = Incoming::new(limit, 0);
    for read in bytes.as_ref().chunks(size) {
        incoming.room().extend_from_slice(read);
        if incoming.advance()? {
            break;
        }
    }
    incoming.finish()
}

#[test]
fn every_framing_gives_the_body_however_it_is_cut() {
    for (text, body, reusable) in [
        (format!("{OK}Content-Length: 5\r\n\r\nhello"), "hello", true),
        (format!("{OK}content-length: 0\r\n\r\n"), "", true),
        (format!("{CHUNKED}2;x=y\r\nhe\r\n3\r\nllo\r\n0\r\nLate: 1\r\n\r\n"), "hello", true),
        (format!("{OK}\r\nhello"), "hello", false),
        (format!("{OK}Connection: Close\r\nContent-Length: 1\r\n\r\nh"), "h", false),
        ("HTTP/1.0 200 OK\r\nContent-Length: 1\r\n\r\nh".to_owned(), "h", false),
        ("HTTP/1.1 204 No Content\r\n\r\n".to_owned(), "", true),
        (format!("HTTP/1.1 100 Continue\r\n\r\n{OK}Content-Length: 1\r\n\r\nh"), "h", true),
    ] {
        for size in 1..=text.len() {
            let response = receive(&text, size, 5).unwrap();
            assert_eq!((&response.body[..], response.reusable), (body.as_bytes(), reusable), "{text:?} by {size}");
            assert!(response.status.is_success());
        }
    }
}

#[test]
fn bytes_after_the_end_spoil_the_connection() {
    let response = receive(format!("{OK}Content-Length: 1\r\n\r\nh{OK}"), 999, 5).unwrap();
    assert_eq!((&response.body[..], response.reusable), (&b"h"[..], false));
}

#[test]
fn a_body_that_ends_early_is_no_answer() {
    for text in [format!("{OK}Content-Length: 2\r\n\r\nh"), format!("{CHUNKED}1\r\nh\r\n"), OK.to_owned()] {
        assert_eq!(receive(&text, 3, 5), Err(Error::CutShort), "{text:?}");
    }
}

#[test]
fn a_body_over_the_limit_is_refused() {
    for text in [
        format!("{OK}Content-Length: 6\r\n\r\n"),
        format!("{CHUNKED}ffffffffffffffff\r\nhello!"),
        format!("{OK}\r\nhello!"),
    ] {
        assert_eq!(receive(&text, 3, 5), Err(Error::TooLong(5)), "{text:?}");
    }
}

#[test]
fn unclear_framing_is_refused() {
    for text in [
        "SSH-2.0\r\n\r\n".to_owned(),
        format!("{OK}Content-Length: 1\r\nContent-Length: 2\r\n\r\nhe"),
        format!("{OK}Content-Length: -1\r\n\r\n"),
        format!("{OK}Content-Length: 1\r\nTransfer-Encoding: chunked\r\n\r\n0\r\n\r\n"),
        format!("{OK}Transfer-Encoding: gzip\r\n\r\n"),
        format!("{CHUNKED}1\r\nhe\r\n0\r\n\r\n"),
        format!("{CHUNKED}\r\n\r\n"),
        format!("{OK}Long: {}", "x".repeat(LONGEST_HEAD)),
        format!("{CHUNKED}1;{}", "x".repeat(LONGEST_HEAD)),
    ] {
        assert!(matches!(receive(&text, 4096, 5), Err(Error::Malformed(_))), "{text:.80?}");
    }
}

#[test]
fn headers_are_found_in_any_case_and_in_order() {
    let head = receive(format!("{OK}Set-Cookie: a\r\nSet-Cookie2: x\r\nset-cookie:b \r\n\r\n"), 9, 5).unwrap().head;
    assert_eq!(head.all("SET-COOKIE").collect::<Vec<_>>(), ["a", "b"]);
}

#[test]
fn a_request_states_the_length_of_any_body() {
    let headers = HeaderMap::from_iter([(http::header::COOKIE, "a=b".parse().unwrap())]);
    let text = |method, body| String::from_utf8(request(&method, ["/rm", "/x"], &["Host: h\r\n"], &headers, body));

    assert_eq!(text(Method::GET, b"").unwrap(), "GET /rm/x HTTP/1.1\r\nHost: h\r\ncookie: a=b\r\n\r\n");
    assert!(text(Method::PUT, b"{}").unwrap().ends_with("Content-Length: 2\r\ncookie: a=b\r\n\r\n{}"));
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..Default::default() })]

    #[test]
    fn any_chunks_join_into_their_body(
        chunks in prop::collection::vec(prop::collection::vec(any::<u8>(), 1..40), 0..8),
        size in 1..200_usize,
    ) {
        let framed = chunks.iter().flat_map(|chunk| [format!("{:x}\r\n", chunk.len()).as_bytes(), chunk, b"\r\n"].concat());
        let bytes: Vec<_> = CHUNKED.bytes().chain(framed).chain(*b"0\r\n\r\n").collect();
        prop_assert_eq!(receive(bytes, size, 1000).unwrap().body, chunks.concat());
    }
}
