//! Editing a message without knowing all of it.

use std::collections::BTreeMap;

use bytes::{Buf, Bytes};
use prost::encoding::{self, DecodeContext, WireType};

use super::{Malformed, Message, encode};

/// A message as the bytes of its fields, by number. A repeated field keeps its order.
#[derive(Clone, Debug, Default)]
pub struct Fields(BTreeMap<u32, Vec<Bytes>>);

impl Fields {
    pub fn read(message: &Bytes) -> Result<Self, Malformed> {
        let mut fields = Self::default();
        let mut rest: &[u8] = message;
        while rest.has_remaining() {
            let start = message.len() - rest.len();
            let (number, kind) = encoding::decode_key(&mut rest)?;
            encoding::skip_field(kind, number, &mut rest, DecodeContext::default())?;
            let field = message.slice(start..message.len() - rest.len());
            let occurrences = fields.0.entry(number).or_default();
            // A long list stays one slice, however many elements it has.
            match occurrences.last_mut() {
                Some(run) if run.as_ptr_range().end == field.as_ptr() => {
                    *run = message.slice(start - run.len()..start + field.len());
                }
                _ => occurrences.push(field),
            }
        }
        Ok(fields)
    }

    /// Each field from the first of `messages` that has it.
    pub fn first_of<'a>(messages: impl IntoIterator<Item = &'a Bytes>) -> Result<Self, Malformed> {
        let mut fields = Self::default();
        for message in messages {
            for (number, occurrences) in Self::read(message)?.0 {
                fields.0.entry(number).or_insert(occurrences);
            }
        }
        Ok(fields)
    }

    /// Adds up messages that hold only counters, those of later versions included.
    pub fn sum<'a>(messages: impl IntoIterator<Item = &'a Bytes> + Clone) -> Result<Self, Malformed> {
        let mut totals = BTreeMap::<u32, i64>::new();
        for message in messages.clone() {
            for (number, occurrences) in Self::read(message)?.0 {
                if let Some(count) = occurrences.last().and_then(|run| last_varint(run)) {
                    let total = totals.entry(number).or_default();
                    *total = total.saturating_add(count.cast_signed());
                }
            }
        }
        let mut fields = Self::first_of(messages)?;
        for (number, total) in totals {
            let mut field = Vec::new();
            encoding::int64::encode(number, &total, &mut field);
            fields.0.insert(number, vec![field.into()]);
        }
        Ok(fields)
    }

    /// Replaces each field that `changes` has, and leaves the others.
    pub fn with(mut self, changes: &impl Message) -> Result<Self, Malformed> {
        self.0.extend(Self::read(&encode(changes))?.0);
        Ok(self)
    }

    /// Removes each field that `sample` has.
    pub fn without(mut self, sample: &impl Message) -> Result<Self, Malformed> {
        for number in Self::read(&encode(sample))?.0.keys() {
            self.0.remove(number);
        }
        Ok(self)
    }

    pub fn into_bytes(self) -> Bytes {
        match <[Bytes; 1]>::try_from(self.0.into_values().flatten().collect::<Vec<_>>()) {
            Ok([only]) => only,
            Err(pieces) => pieces.concat().into(),
        }
    }
}

/// Of neighbouring occurrences of a field, the last counts.
fn last_varint(mut run: &[u8]) -> Option<u64> {
    loop {
        encoding::decode_key(&mut run).ok().filter(|(_, kind)| *kind == WireType::Varint)?;
        let value = encoding::decode_varint(&mut run).ok()?;
        if run.is_empty() {
            return Some(value);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::proto::yarn;

    /// Field 99 as a varint, 98 as text and 97 as four bytes.
    const UNKNOWN: &[u8] = b"\x8d\x06abcd\x92\x06\x02hi\x98\x06\x07";

    fn with_unknown(message: &impl Message) -> Bytes {
        [&encode(message), UNKNOWN].concat().into()
    }

    #[test]
    fn a_change_keeps_the_fields_that_it_does_not_name() {
        let before = yarn::GetApplicationsRequestProto {
            queues: vec!["a".into(), "b".into()],
            limit: Some(5),
            ..Default::default()
        };
        let change = yarn::GetApplicationsRequestProto { queues: vec!["c".into()], ..Default::default() };

        let after = Fields::read(&with_unknown(&before)).unwrap().with(&change).unwrap().into_bytes();

        assert_eq!(after, with_unknown(&yarn::GetApplicationsRequestProto { limit: Some(5), ..change }));
    }

    #[test]
    fn counters_add_up_whether_known_or_not() {
        let counts = |all, lost| yarn::YarnClusterMetricsProto {
            num_node_managers: Some(all),
            num_lost_nms: lost,
            ..Default::default()
        };
        let parts = [with_unknown(&counts(1, None)), with_unknown(&counts(2, Some(4)))];

        let sum = Fields::sum(&parts).unwrap().into_bytes();

        assert_eq!(sum, [&encode(&counts(3, Some(4)))[..], b"\x8d\x06abcd\x92\x06\x02hi\x98\x06\x0e"].concat());
    }

    #[test]
    fn a_counter_that_is_repeated_counts_with_its_last_value() {
        let parts = [Bytes::from_static(b"\x08\x01\x08\x05"), Bytes::from_static(b"\x08\x02")];

        assert_eq!(Fields::sum(&parts).unwrap().into_bytes(), b"\x08\x07"[..]);
    }
}
