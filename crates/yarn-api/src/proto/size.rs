//! What a request will cost to decode, found without decoding it. A message of tiny fields takes 35 times its size.

use prost::encoding::{self, DecodeContext, WireType};

/// The field of a submit that holds the submission, and that of a submission that holds the master's launch context.
const SUBMISSION: u32 = 1;
const LAUNCH: u32 = 5;
/// Each entry of a launch context is flat, and takes about as much as this many bytes of tiny fields.
const ENTRY: usize = 4;

/// A submit's size, in which each variable, command and file of the launch context counts as a few bytes.
pub fn weight_of_submit(request: &[u8]) -> usize {
    let of_launch = |launch: &[u8]| ENTRY * count_fields(launch);
    weigh(request, SUBMISSION, |submission| weigh(submission, LAUNCH, of_launch))
}

/// Up to the first that is malformed.
pub fn count_fields(message: &[u8]) -> usize {
    fields(message).count()
}

/// The size of `message`, with `inner` giving that of the contents of the field `number`.
fn weigh(message: &[u8], number: u32, inner: impl Fn(&[u8]) -> usize) -> usize {
    let contents = fields(message).filter_map(|(found, content)| content.filter(|_| found == number));
    contents.fold(message.len(), |size, content| size - content.len() + inner(content))
}

/// Each field's number, and its content if it is length-delimited.
pub(super) fn fields(mut rest: &[u8]) -> impl Iterator<Item = (u32, Option<&[u8]>)> {
    std::iter::from_fn(move || {
        let (number, kind) = encoding::decode_key(&mut rest).ok()?;
        if kind != WireType::LengthDelimited {
            encoding::skip_field(kind, number, &mut rest, DecodeContext::default()).ok()?;
            return Some((number, None));
        }
        let size = prost::decode_length_delimiter(&mut rest).ok()?;
        Some((number, Some(rest.split_off(..size)?)))
    })
}
