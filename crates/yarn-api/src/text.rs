//! The bytes of a user's file, as text. The file must say its encoding, or be UTF-8: nothing is guessed.

use std::borrow::Cow;

use encoding_rs::{Encoding, UTF_8, UTF_16BE, UTF_16LE};

#[derive(Debug, PartialEq, Eq, thiserror::Error)]
pub enum Error {
    #[error("line {line} is not valid {encoding}; save the file as UTF-8")]
    Malformed { encoding: &'static str, line: usize },
    #[error("the file declares the unknown encoding {0:?}; save it as UTF-8")]
    UnknownEncoding(String),
    #[error("the file holds NUL bytes, so it is not text, or is UTF-16 without a byte order mark; save it as UTF-8")]
    NotText,
}

/// Reads UTF-8, or what a byte order mark announces. The mark is dropped.
pub fn decode(bytes: &[u8]) -> Result<Cow<'_, str>, Error> {
    let (encoding, mark) = Encoding::for_bom(bytes).unwrap_or((UTF_8, 0));
    decode_as(encoding, &bytes[mark..])
}

/// As [`decode`], but without a mark the XML declaration names the encoding.
pub fn decode_xml(bytes: &[u8]) -> Result<Cow<'_, str>, Error> {
    match bytes {
        [b'<', 0, b'?', 0, ..] => decode_as(UTF_16LE, bytes),
        [0, b'<', 0, b'?', ..] => decode_as(UTF_16BE, bytes),
        _ => match declared_label(bytes) {
            None => decode(bytes),
            Some(label) => {
                let unknown = || Error::UnknownEncoding(String::from_utf8_lossy(label).into_owned());
                let encoding = Encoding::for_label_no_replacement(label).ok_or_else(unknown)?;
                // A declaration that could be read as ASCII is not in UTF-16, whatever it says.
                decode_as(encoding.output_encoding(), bytes)
            }
        },
    }
}

/// Whether the declaration in `text`, which `bytes` were decoded to, is wrong about their being UTF-16.
pub fn misdeclares_utf16(bytes: &[u8], text: &str) -> bool {
    let declared = declared_label(text.as_bytes()).and_then(Encoding::for_label);
    declared.is_some_and(|declared| [UTF_16LE, UTF_16BE].contains(&declared) != bytes.contains(&0))
}

fn declared_label(bytes: &[u8]) -> Option<&[u8]> {
    let rest = bytes.trim_ascii_start().strip_prefix(b"<?xml")?;
    let declaration = &rest[..memchr::memchr(b'>', rest)?];
    let attribute = &declaration[memchr::memmem::find(declaration, b"encoding")?..];
    attribute.split(|byte| matches!(byte, b'"' | b'\'')).nth(1)
}

fn decode_as<'a>(encoding: &'static Encoding, bytes: &'a [u8]) -> Result<Cow<'a, str>, Error> {
    let (text, malformed) = encoding.decode_without_bom_handling(bytes);
    if text.contains('\0') {
        return Err(Error::NotText);
    }
    if malformed {
        let line = 1 + text.lines().take_while(|line| !line.contains(char::REPLACEMENT_CHARACTER)).count();
        return Err(Error::Malformed { encoding: encoding.name(), line });
    }
    Ok(text)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn utf16(text: &str, order: fn(u16) -> [u8; 2]) -> Vec<u8> {
        text.encode_utf16().flat_map(order).collect()
    }

    #[test]
    fn a_byte_order_mark_names_the_encoding_and_is_dropped() {
        let marked = "\u{feff}café";
        for bytes in [marked.into(), utf16(marked, u16::to_le_bytes), utf16(marked, u16::to_be_bytes)] {
            assert_eq!(decode(&bytes).unwrap(), "café");
            assert_eq!(decode_xml(&bytes).unwrap(), "café");
        }
    }

    #[test]
    fn xml_may_declare_its_encoding() {
        assert!(decode_xml(b"<?xml version='1.0' encoding = 'ISO-8859-1'?>caf\xe9").unwrap().ends_with("café"));
        assert!(decode_xml("<?xml encoding=\"UTF-16\"?>café".as_bytes()).unwrap().ends_with("café"));
        assert!(decode_xml(&utf16("<?xml encoding=\"UTF-16\"?>café", u16::to_be_bytes)).unwrap().ends_with("café"));
        assert_eq!(decode_xml(b"<?xml encoding='klingon'?>"), Err(Error::UnknownEncoding("klingon".into())));
    }

    #[test]
    fn an_unannounced_encoding_is_refused() {
        assert_eq!(decode(b"a\r\nb\ncaf\xe9"), Err(Error::Malformed { encoding: "UTF-8", line: 3 }));
        assert_eq!(decode(&utf16("text", u16::to_le_bytes)), Err(Error::NotText));
    }
}
