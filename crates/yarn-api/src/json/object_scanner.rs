//! Reads a run of objects that differ in a few values, as those of an RM's lists do, at the speed of comparing bytes.
//!
//! Text that equals that of an object already checked needs no check of its own. So an object is compared with an
//! earlier one, and only the strings and literals in which they differ are read. Any other difference means a full read.

use std::borrow::Cow;
use std::ops::Range;

use super::{Error, Kind, Reader};

/// A list mixes a few layouts: those of waiting, running and ended applications, say.
const PATTERNS_KEPT: usize = 6;
const LONGEST_PATTERN: usize = 64 << 10;

/// Reads the value of one field into `T`, or says that it has no use for that key and leaves the value unread.
pub type Note<T> = fn(&mut T, &str, &mut Reader) -> Result<bool, Error>;

/// The objects must be at one depth of one document.
pub struct ObjectScanner<'a, T> {
    note: Note<T>,
    /// The one that matched last comes first.
    patterns: Vec<Pattern<'a>>,
}

/// An object that was read in full. Places count from its start.
#[derive(Default)]
struct Pattern<'a> {
    text: &'a [u8],
    noted: Vec<(Cow<'a, str>, Range<usize>)>,
    /// Every string and literal that is neither a key nor within a noted value.
    scalars: Vec<Range<usize>>,
}

impl<'a, T: Default> ObjectScanner<'a, T> {
    pub fn new(note: Note<T>) -> Self {
        Self { note, patterns: Vec::new() }
    }

    /// Reads the object at which `reader` stands, to the same effect as [`Reader::object`].
    pub fn read(&mut self, reader: &mut Reader<'a>) -> Result<T, Error> {
        reader.kind()?;
        for index in 0..self.patterns.len() {
            let mut ahead = reader.clone();
            if let Some(noted) = self.patterns[index].follow(&mut ahead, self.note) {
                self.patterns[..=index].rotate_right(1);
                *reader = ahead;
                return Ok(noted);
            }
        }
        self.read_in_full(reader)
    }

    fn read_in_full(&mut self, reader: &mut Reader<'a>) -> Result<T, Error> {
        let (start, text) = (reader.offset(), reader.rest());
        let (mut noted, mut pattern) = (T::default(), Pattern::default());
        reader.object(|reader, key| {
            reader.kind()?;
            let from = reader.offset() - start;
            if !(self.note)(&mut noted, &key, reader)? {
                return pattern.skip(reader, start);
            }
            pattern.noted.extend((from < LONGEST_PATTERN).then(|| (key, from..reader.offset() - start)));
            Ok(())
        })?;
        pattern.text = &text[..reader.offset() - start];
        if pattern.text.len() <= LONGEST_PATTERN {
            self.patterns.truncate(PATTERNS_KEPT - 1);
            self.patterns.insert(0, pattern);
        }
        Ok(noted)
    }
}

impl Pattern<'_> {
    /// Skips a value, and records its scalars.
    fn skip(&mut self, reader: &mut Reader, start: usize) -> Result<(), Error> {
        let (kind, from) = (reader.kind()?, reader.offset() - start);
        match kind {
            _ if from >= LONGEST_PATTERN => reader.skip(),
            Kind::Object => reader.object(|reader, _| self.skip(reader, start)),
            Kind::Array => reader.array(|reader| self.skip(reader, start)),
            Kind::String | Kind::Literal => reader.skip().map(|()| self.scalars.push(from..reader.offset() - start)),
        }
    }

    /// `None` if the object is laid out otherwise, or is malformed.
    fn follow<T: Default>(&self, reader: &mut Reader, note: Note<T>) -> Option<T> {
        let (mut noted, mut at, mut scalars) = (T::default(), 0, &self.scalars[..]);
        for (key, value) in &self.noted {
            self.pass(at..value.start, &mut scalars, reader)?;
            reader.inside(|reader| note(&mut noted, key, reader)).ok()?;
            at = value.end;
        }
        self.pass(at..self.text.len(), &mut scalars, reader).map(|()| noted)
    }

    /// Moves past text that equals `stretch` in all but its scalars.
    fn pass(&self, mut stretch: Range<usize>, scalars: &mut &[Range<usize>], reader: &mut Reader) -> Option<()> {
        loop {
            let differs = stretch.start + common_prefix(&self.text[stretch.clone()], reader.rest());
            if differs == stretch.end {
                reader.advance(stretch.len());
                return Some(());
            }
            // Just past its end counts too: 12 and 123 differ there.
            let (scalar, later) = scalars[scalars.partition_point(|scalar| scalar.end < differs)..].split_first()?;
            if scalar.start > differs {
                return None;
            }
            reader.advance(scalar.start - stretch.start);
            matches!(reader.kind().ok()?, Kind::String | Kind::Literal).then(|| reader.skip().ok())??;
            (stretch.start, *scalars) = (scalar.end, later);
        }
    }
}

/// The number of bytes with which both start.
fn common_prefix(left: &[u8], right: &[u8]) -> usize {
    let mut same = 0;
    for (left, right) in left.as_chunks::<16>().0.iter().zip(right.as_chunks::<16>().0) {
        if left != right {
            return same + (u128::from_le_bytes(*left) ^ u128::from_le_bytes(*right)).trailing_zeros() as usize / 8;
        }
        same += 16;
    }
    same + left[same..].iter().zip(&right[same..]).take_while(|(left, right)| left == right).count()
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    const KEYS: &[&str] = &["id", "tags"];
    const OBJECT: &str = r#"{"n":12,"id":"a\"1","deep":{"l":[1.5,"é",null,{}],"id":7},"tags":["x"] ,"z":true,"id":3}"#;

    type Noted = Vec<(String, String)>;

    fn note(noted: &mut Noted, key: &str, reader: &mut Reader) -> Result<bool, Error> {
        let is_wanted = KEYS.contains(&key);
        if is_wanted {
            noted.push((key.to_owned(), reader.raw()?.to_owned()));
        }
        Ok(is_wanted)
    }

    /// What is noted of each object of an array, and where the object ends.
    fn read<'a>(
        text: &'a str,
        mut object: impl FnMut(&mut Reader<'a>) -> Result<Noted, Error>,
    ) -> Result<Vec<(Noted, usize)>, Error> {
        let mut all = Vec::new();
        Reader::document(text, |reader| {
            reader.array(|reader| object(reader).map(|noted| all.push((noted, reader.offset()))))
        })?;
        Ok(all)
    }

    fn plainly(reader: &mut Reader) -> Result<Noted, Error> {
        let mut noted = Noted::new();
        reader.object(|reader, key| if note(&mut noted, &key, reader)? { Ok(()) } else { reader.skip() })?;
        Ok(noted)
    }

    #[test]
    fn only_another_layout_is_read_in_full() {
        let same_layout = OBJECT.replace("12", "123").replace("null", r#""}""#).replace(r#"["x"]"#, "{}");
        for (second, patterns) in [(same_layout, 1), (OBJECT.replace("\"z\"", "\"y\""), 2)] {
            let (text, mut object_scanner) = (format!("[{OBJECT},{second},{OBJECT}]"), ObjectScanner::new(note));
            assert_eq!(read(&text, |reader| object_scanner.read(reader)).unwrap(), read(&text, plainly).unwrap());
            assert_eq!(object_scanner.patterns.len(), patterns);
        }
    }

    proptest! {
        #![proptest_config(ProptestConfig { cases: 4096, rng_seed: RngSeed::Fixed(1), ..Default::default() })]

        #[test]
        fn a_damaged_neighbour_reads_as_it_would_alone(
            edits in prop::collection::vec((0..OBJECT.chars().count(), 0..3_usize, r#"[\[\]{}",: 01.\-\\eè]{0,2}"#), 1..3),
        ) {
            let mut damaged: Vec<_> = OBJECT.chars().collect();
            for (at, removed, added) in edits {
                damaged.splice(at.min(damaged.len())..(at + removed).min(damaged.len()), added.chars());
            }
            let damaged = String::from_iter(damaged);
            let (text, mut object_scanner) = (format!("[{OBJECT},{damaged},{OBJECT}]"), ObjectScanner::new(note));
            prop_assert_eq!(read(&text, |reader| object_scanner.read(reader)), read(&text, plainly));
        }
    }
}
