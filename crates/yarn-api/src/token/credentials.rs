//! The tokens and secret keys that a submit hands to its master.

use bytes::{Buf, Bytes};

use super::{Token, writable};
use crate::proto::{Malformed, decode, size, yarn};

const MAGIC: &[u8] = b"HDTS";
const WRITABLE: u8 = 0;
const PROTOBUF: u8 = 1;
/// A job has one for each service that it uses.
const MOST_ENTRIES: usize = 10_000;

/// Each entry has an alias.
#[derive(Default)]
pub struct Credentials {
    pub tokens: Vec<(String, Token)>,
    secrets: Vec<(String, Bytes)>,
}

impl Credentials {
    pub fn read(file: &Bytes) -> Result<Self, Malformed> {
        let mut rest = file.slice_ref(file.strip_prefix(MAGIC).unwrap_or_default());
        match rest.try_get_u8() {
            Ok(WRITABLE) => {
                Ok(Self { tokens: entries(&mut rest, Token::read)?, secrets: entries(&mut rest, writable::bytes)? })
            }
            Ok(PROTOBUF) => {
                let length = prost::decode_length_delimiter(&mut rest)?;
                let message = rest.get(..length).ok_or_else(|| Malformed::new("the credentials are cut short"))?;
                within_limit(size::count_fields(message))?;
                let yarn::Credentials { tokens, secrets } = decode(&rest.slice_ref(message))?;
                let tokens = decoded(&tokens)?.into_iter().filter_map(|entry| Some((entry.alias, entry.token?.into())));
                let secrets = decoded(&secrets)?.into_iter().filter_map(|entry| Some((entry.alias, entry.secret?)));
                Ok(Self { tokens: tokens.collect(), secrets: secrets.collect() })
            }
            _ => Err(Malformed::new("the credentials are in neither of Hadoop's formats")),
        }
    }

    /// In the older format, which every version reads.
    pub fn write(&self) -> Bytes {
        let mut file = [MAGIC, &[WRITABLE]].concat();
        writable::put_count(&mut file, self.tokens.len());
        for (alias, token) in &self.tokens {
            writable::put_bytes(&mut file, alias.as_bytes());
            token.write(&mut file);
        }
        writable::put_count(&mut file, self.secrets.len());
        for (alias, secret) in &self.secrets {
            writable::put_bytes(&mut file, alias.as_bytes());
            writable::put_bytes(&mut file, secret);
        }
        file.into()
    }
}

fn entries<T>(from: &mut Bytes, value: fn(&mut Bytes) -> Result<T, Malformed>) -> Result<Vec<(String, T)>, Malformed> {
    (0..within_limit(writable::count(from)?)?).map(|_| Ok((writable::text(from)?, value(from)?))).collect()
}

fn decoded(entries: &[Bytes]) -> Result<Vec<yarn::credentials::Entry>, Malformed> {
    entries.iter().map(decode).collect()
}

fn within_limit(count: usize) -> Result<usize, Malformed> {
    match count {
        ..=MOST_ENTRIES => Ok(count),
        _ => Err(Malformed::new(format!("the credentials have over {MOST_ENTRIES} entries"))),
    }
}

#[cfg(test)]
mod tests {
    use prost::Message;

    use super::*;

    const OLD: &[u8] = b"HDTS\0\x01\x01a\x02id\x02pw\x01K\x03h:1\x01\x01s\x03key";
    const NEW: &[u8] =
        b"HDTS\x01\x21\x0a\x15\x0a\x01a\x12\x10\x0a\x02id\x12\x02pw\x1a\x01K\x22\x03h:1\x12\x08\x0a\x01s\x1a\x03key";

    #[test]
    fn both_formats_are_read_whole_or_not_at_all() {
        for file in [OLD, NEW] {
            assert_eq!(Credentials::read(&file.into()).unwrap().write(), OLD);
            assert!((0..file.len()).all(|length| Credentials::read(&file[..length].into()).is_err()));
        }
    }

    #[test]
    fn the_newer_format_holds_no_more_entries_than_the_older() {
        let read = |count| {
            let content = yarn::Credentials { tokens: vec![Bytes::new(); count], secrets: Vec::new() };
            Credentials::read(&[MAGIC, &[PROTOBUF], &content.encode_length_delimited_to_vec()].concat().into())
        };

        assert!(read(MOST_ENTRIES).is_ok());
        assert!(read(MOST_ENTRIES + 1).is_err_and(|error| error.to_string().contains("over 10000 entries")));
    }
}
