use std::borrow::Cow;

use super::Error;

/// Deep enough for a queue tree of 40 levels, and shallow enough for any stack.
const MAX_DEPTH: u32 = 128;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    Object,
    Array,
    String,
    /// A number, `true`, `false` or `null`.
    Literal,
}

/// Walks a document in one pass, checking its syntax and allocating only for strings with escapes.
#[derive(Clone)]
pub struct Reader<'a> {
    text: &'a str,
    offset: usize,
    depth: u32,
}

impl<'a> Reader<'a> {
    /// Hands the document's one value to `read`, and refuses anything after it.
    pub fn document<T>(text: &'a str, read: impl FnOnce(&mut Self) -> Result<T, Error>) -> Result<T, Error> {
        let mut reader = Self { text, offset: 0, depth: 0 };
        let value = read(&mut reader)?;
        match reader.peek() {
            None => Ok(value),
            Some(_) => Err(reader.error("text after the document")),
        }
    }

    /// The place of the next byte. After [`Self::kind`], that is where the value starts.
    pub fn offset(&self) -> usize {
        self.offset
    }

    /// The text that is still unread.
    pub(super) fn rest(&self) -> &'a [u8] {
        self.text.as_bytes().get(self.offset..).unwrap_or_default()
    }

    /// Moves past text that is known to be well formed.
    pub(super) fn advance(&mut self, bytes: usize) {
        self.offset += bytes;
    }

    /// Runs `read` one level down, in an object that was entered by [`Self::advance`].
    pub(super) fn inside<T>(&mut self, read: impl FnOnce(&mut Self) -> T) -> T {
        self.depth += 1;
        let value = read(self);
        self.depth -= 1;
        value
    }

    #[cold]
    pub fn error(&self, problem: &'static str) -> Error {
        Error { offset: self.offset, problem }
    }

    pub fn kind(&mut self) -> Result<Kind, Error> {
        match self.peek() {
            Some(b'{') => Ok(Kind::Object),
            Some(b'[') => Ok(Kind::Array),
            Some(b'"') => Ok(Kind::String),
            Some(_) => Ok(Kind::Literal),
            None => Err(self.error("it ends early")),
        }
    }

    pub fn is_at_empty_object(&self) -> bool {
        self.rest().strip_prefix(b"{").is_some_and(|rest| rest.trim_ascii_start().starts_with(b"}"))
    }

    /// Calls `field` with each key. It must read or skip the value.
    pub fn object(&mut self, mut field: impl FnMut(&mut Self, Cow<'a, str>) -> Result<(), Error>) -> Result<(), Error> {
        self.sequence(b'{', b'}', |reader| {
            let key = reader.string()?;
            reader.expect(b':', "expected a colon")?;
            field(reader, key)
        })
    }

    /// Calls `item` for each item. It must read or skip the value.
    pub fn array(&mut self, item: impl FnMut(&mut Self) -> Result<(), Error>) -> Result<(), Error> {
        self.sequence(b'[', b']', item)
    }

    #[inline]
    pub fn string(&mut self) -> Result<Cow<'a, str>, Error> {
        self.expect(b'"', "expected a string")?;
        let start = self.offset;
        match self.plain_string_end() {
            Some(end) => Ok(Cow::Borrowed(&self.text[start..end])),
            None => self.escaped_string().map(Cow::Owned),
        }
    }

    #[inline]
    fn skip_string(&mut self) -> Result<(), Error> {
        self.expect(b'"', "expected a string")?;
        if self.plain_string_end().is_none() {
            self.escaped_string()?;
        }
        Ok(())
    }

    /// Moves past the rest of a string, if it has no escapes.
    #[inline]
    fn plain_string_end(&mut self) -> Option<usize> {
        let rest = self.rest();
        let length = quote_or_backslash(rest).filter(|stop| rest[*stop] == b'"')?;
        self.offset += length + 1;
        Some(self.offset - 1)
    }

    #[cold]
    fn escaped_string(&mut self) -> Result<String, Error> {
        let start = self.offset;
        loop {
            let rest = self.rest();
            let stop = quote_or_backslash(rest).ok_or_else(|| self.error("a string is not closed"))?;
            self.offset += stop + 1;
            if rest[stop] == b'"' {
                return unescape(&self.text[start..self.offset - 1]).ok_or_else(|| self.error("a bad escape"));
            }
            self.offset += 1;
        }
    }

    /// The text of a number, `true`, `false` or `null`.
    pub fn literal(&mut self) -> Result<&'a str, Error> {
        self.peek();
        let start = self.offset;
        self.skip_literal()?;
        Ok(&self.text[start..self.offset])
    }

    #[inline]
    fn skip_literal(&mut self) -> Result<(), Error> {
        let rest = self.rest();
        self.offset += match rest {
            [b't', b'r', b'u', b'e', ..] | [b'n', b'u', b'l', b'l', ..] => 4,
            [b'f', b'a', b'l', b's', b'e', ..] => 5,
            _ => number_length(rest).ok_or_else(|| self.error("expected a value"))?,
        };
        Ok(())
    }

    /// The text of a string or a literal. Any other value is skipped, and reads as empty.
    pub fn scalar(&mut self) -> Result<Cow<'a, str>, Error> {
        match self.kind()? {
            Kind::String => self.string(),
            Kind::Literal => self.literal().map(Cow::Borrowed),
            Kind::Object | Kind::Array => self.skip().map(|()| Cow::default()),
        }
    }

    #[inline]
    pub fn skip(&mut self) -> Result<(), Error> {
        match self.peek() {
            Some(b'"') => self.skip_string(),
            Some(b'{' | b'[') => self.skip_nested(),
            _ => self.skip_literal(),
        }
    }

    fn skip_nested(&mut self) -> Result<(), Error> {
        if self.peek() == Some(b'[') {
            return self.array(Self::skip);
        }
        self.sequence(b'{', b'}', |reader| {
            reader.skip_string()?;
            reader.expect(b':', "expected a colon")?;
            reader.skip()
        })
    }

    /// Skips a value, and gives its text.
    pub fn raw(&mut self) -> Result<&'a str, Error> {
        self.peek();
        let start = self.offset;
        self.skip()?;
        Ok(&self.text[start..self.offset])
    }

    #[inline]
    fn sequence(
        &mut self,
        open: u8,
        close: u8,
        mut item: impl FnMut(&mut Self) -> Result<(), Error>,
    ) -> Result<(), Error> {
        self.expect(open, "expected an object or an array")?;
        if self.depth == MAX_DEPTH {
            return Err(self.error("it nests more than 128 levels deep"));
        }
        self.depth += 1;
        if self.peek() != Some(close) {
            item(self)?;
            while self.peek() == Some(b',') {
                self.offset += 1;
                item(self)?;
            }
        }
        self.depth -= 1;
        self.expect(close, "expected a comma or a closing bracket")
    }

    #[inline]
    fn expect(&mut self, byte: u8, problem: &'static str) -> Result<(), Error> {
        if self.peek() != Some(byte) {
            return Err(self.error(problem));
        }
        self.offset += 1;
        Ok(())
    }

    /// The next byte that is not white space.
    #[inline]
    fn peek(&mut self) -> Option<u8> {
        loop {
            let byte = *self.text.as_bytes().get(self.offset)?;
            if byte > b' ' || !matches!(byte, b' ' | b'\n' | b'\r' | b'\t') {
                return Some(byte);
            }
            self.offset += 1;
        }
    }
}

/// Tests eight bytes at a time. Most strings are too short to repay the set-up of a vector search.
#[inline]
fn quote_or_backslash(bytes: &[u8]) -> Option<usize> {
    const ONES: u64 = u64::from_ne_bytes([1; 8]);
    let equal_to = |word: u64, byte: u8| {
        let difference = word ^ (ONES * u64::from(byte));
        difference.wrapping_sub(ONES) & !difference & (ONES << 7)
    };
    let (words, tail) = bytes.as_chunks::<8>();
    for (index, word) in words.iter().enumerate() {
        let word = u64::from_le_bytes(*word);
        let found = equal_to(word, b'"') | equal_to(word, b'\\');
        if found != 0 {
            return Some(8 * index + found.trailing_zeros() as usize / 8);
        }
    }
    tail.iter().position(|byte| matches!(byte, b'"' | b'\\')).map(|index| 8 * words.len() + index)
}

#[inline]
fn number_length(bytes: &[u8]) -> Option<usize> {
    let digits_end = |start: usize| {
        let count = bytes.get(start..)?.iter().take_while(|byte| byte.is_ascii_digit()).count();
        (count > 0).then_some(start + count)
    };
    let sign = usize::from(bytes.first() == Some(&b'-'));
    let mut end = if bytes.get(sign) == Some(&b'0') { sign + 1 } else { digits_end(sign)? };
    if bytes.get(end) == Some(&b'.') {
        end = digits_end(end + 1)?;
    }
    if matches!(bytes.get(end), Some(b'e' | b'E')) {
        end = digits_end(end + 1 + usize::from(matches!(bytes.get(end + 1), Some(b'+' | b'-'))))?;
    }
    Some(end)
}

/// Java strings may hold half of a surrogate pair. It becomes U+FFFD, so that one odd name fails no list.
fn unescape(raw: &str) -> Option<String> {
    let mut units = Vec::with_capacity(raw.len());
    let mut rest = raw;
    while let Some((plain, escape)) = rest.split_once('\\') {
        units.extend(plain.encode_utf16());
        let (unit, length) = match *escape.as_bytes().first()? {
            b'u' => (escape.get(1..5)?.chars().try_fold(0, |unit, c| Some(unit << 4 | c.to_digit(16)? as u16))?, 5),
            b'b' => (0x08, 1),
            b't' => (0x09, 1),
            b'n' => (0x0a, 1),
            b'f' => (0x0c, 1),
            b'r' => (0x0d, 1),
            plain @ (b'"' | b'\\' | b'/') => (plain.into(), 1),
            _ => return None,
        };
        units.push(unit);
        rest = &escape[length..];
    }
    units.extend(rest.encode_utf16());
    Some(String::from_utf16_lossy(&units))
}
