//! Hadoop's own encoding, from before protobuf. A count up to 127 is one byte. A larger one is big-endian, after a byte
//! that tells its length.

use bytes::{Buf, Bytes};

use crate::proto::Malformed;

/// Less the count's length in bytes, this is its first byte.
const LONG: i8 = -112;

fn short() -> Malformed {
    Malformed::new("a token is cut short")
}

pub fn count(from: &mut Bytes) -> Result<usize, Malformed> {
    match from.try_get_i8().map_err(|_| short())? {
        small @ 0.. => Ok(small as usize),
        first @ -116..LONG => Ok(from.try_get_uint((LONG - first) as usize).map_err(|_| short())? as usize),
        _ => Err(Malformed::new("a length in a token is negative or too large")),
    }
}

pub fn bytes(from: &mut Bytes) -> Result<Bytes, Malformed> {
    let length = count(from)?;
    if length <= from.len() { Ok(from.split_to(length)) } else { Err(short()) }
}

pub fn text(from: &mut Bytes) -> Result<String, Malformed> {
    String::from_utf8(bytes(from)?.into()).map_err(|_| Malformed::new("a name in a token is not UTF-8"))
}

pub fn put_count(to: &mut Vec<u8>, count: usize) {
    let digits = count.to_be_bytes();
    let digits = &digits[(count | 1).leading_zeros() as usize / 8..];
    if count > 127 {
        to.push((LONG - digits.len() as i8).cast_unsigned());
    }
    to.extend(digits);
}

pub fn put_bytes(to: &mut Vec<u8>, bytes: &[u8]) {
    put_count(to, bytes.len());
    to.extend(bytes);
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn counts_have_hadoops_form() {
        for (value, form) in
            [(0, &b"\0"[..]), (127, b"\x7f"), (128, b"\x8f\x80"), (256, b"\x8e\x01\0"), (65_536, b"\x8d\x01\0\0")]
        {
            let mut written = Vec::new();
            put_count(&mut written, value);
            assert_eq!((written.as_slice(), count(&mut Bytes::from_static(form))), (form, Ok(value)));
        }
        assert!(count(&mut Bytes::from_static(b"\xff")).is_err());
    }
}
