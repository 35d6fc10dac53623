use std::fs::File;
use std::io::{self, Read};
use std::path::Path;

const MAX_FILE_BYTES: u64 = 32 << 20;

/// The bytes of a user's file. A wrong path, such as a device's or a log's, cannot fill the memory.
pub fn read_file(path: &Path) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    File::open(path)?.take(MAX_FILE_BYTES + 1).read_to_end(&mut bytes)?;
    if bytes.len() as u64 > MAX_FILE_BYTES {
        return Err(io::Error::other(format!("it is larger than {} MiB", MAX_FILE_BYTES >> 20)));
    }
    Ok(bytes)
}

/// A remark on what a web page or a word processor has put into the line at `offset`, and is easy to overlook.
pub(super) fn pasted_character(text: &str, offset: usize) -> Option<String> {
    const PASTED: &[(&[char], &str)] = &[
        (&['\u{a0}', '\u{202f}'], "a no-break space: type a plain one"),
        (&['\u{200b}', '\u{feff}'], "an invisible character: type the line again"),
        (&['“', '”', '„', '‘', '’'], "a curly quote: type a straight one"),
        (&['`'], "a backquote: remove it"),
    ];
    let start = text.get(..offset)?.rfind('\n').map_or(0, |end| end + 1);
    let line = text[start..].lines().next()?.split('#').next()?;
    let (_, remark) = PASTED.iter().find(|(characters, _)| line.contains(*characters))?;
    Some(format!("; this line holds {remark}"))
}
