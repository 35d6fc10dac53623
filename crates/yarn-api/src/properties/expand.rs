//! `${…}` references in a value.

use std::ops::Range;

use super::Environment;

/// Hadoop's own limit.
const MAX_SUBSTITUTIONS: usize = 20;
const MAX_BYTES: usize = 1 << 20;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("its ${{…}} references take more than {MAX_SUBSTITUTIONS} steps; do they form a circle?")]
    TooDeep,
    #[error("its ${{…}} references expand to more than {MAX_BYTES} bytes")]
    TooLarge,
}

pub fn expand(value: &str, property: &dyn Fn(&str) -> Option<String>, env: Environment) -> Result<String, Error> {
    let mut text = value.to_owned();
    for _ in 0..MAX_SUBSTITUTIONS {
        let Some(span) = first_reference(&text) else { return Ok(text) };
        let name = &text[span.start + 2..span.end - 1];
        let found = name.strip_prefix("env.").and_then(|name| from_environment(name, env)).or_else(|| property(name));
        let Some(found) = found else { return Ok(text) };
        if found.contains(&text[span.clone()]) {
            return Ok(value.to_owned());
        }
        if text.len() + found.len() > MAX_BYTES {
            return Err(Error::TooLarge);
        }
        text.replace_range(span, &found);
    }
    Err(Error::TooDeep)
}

/// A name holds no `$` and no space, so of nested references the innermost comes first.
fn first_reference(text: &str) -> Option<Range<usize>> {
    text.match_indices("${").find_map(|(start, _)| {
        let rest = &text[start + 2..];
        let length = rest.find(['}', '$', ' '])?;
        (length > 0 && rest[length..].starts_with('}')).then_some(start..start + length + 3)
    })
}

fn from_environment(reference: &str, env: Environment) -> Option<String> {
    let Some((name, default)) = reference.split_once('-') else { return env(reference) };
    let value = match name.strip_suffix(':') {
        Some(name) => env(name).filter(|value| !value.is_empty()),
        None => env(name),
    };
    Some(value.unwrap_or_else(|| default.to_owned()))
}
