use crate::json::{Error, Kind, Reader};

pub const DECLARATION: &str = r#"<?xml version="1.0" encoding="UTF-8" standalone="yes"?>"#;
const XSI_NAMESPACE: &str = r#" xmlns:xsi="http://www.w3.org/2001/XMLSchema-instance""#;
/// On these elements, the key `type` stands for the attribute `xsi:type`. The first one holds the others.
const TYPED_ELEMENTS: [&str; 3] = ["schedulerInfo", "rootQueue", "queue"];

/// The XML that an RM would send in place of `json`. A document with no root key of its own needs a `root`.
pub fn from_json(json: &str, root: Option<&str>) -> Result<String, Error> {
    let mut out = String::with_capacity(DECLARATION.len() + json.len() * 3 / 2);
    out.push_str(DECLARATION);
    Reader::document(json, |reader| match root {
        Some(root) => element(reader, root, &mut out),
        None => reader.object(|reader, key| element(reader, &key, &mut out)),
    })?;
    Ok(out)
}

fn element(reader: &mut Reader, name: &str, out: &mut String) -> Result<(), Error> {
    let kind = reader.kind()?;
    if kind == Kind::Array {
        return reader.array(|reader| element(reader, name, out));
    }
    out.push('<');
    push_name(name, out);
    let typed = kind == Kind::Object && TYPED_ELEMENTS.contains(&name);
    if typed {
        out.extend((name == TYPED_ELEMENTS[0]).then_some(XSI_NAMESPACE));
        push_type(reader.clone(), out)?;
    }
    out.push('>');
    let content = out.len();
    match kind {
        Kind::String => push_escaped(&reader.string()?, out),
        Kind::Literal => out.extend(Some(reader.literal()?).filter(|text| *text != "null")),
        _ => reader
            .object(|reader, key| if typed && key == "type" { reader.skip() } else { element(reader, &key, out) })?,
    }
    if out.len() == content && kind != Kind::String {
        out.insert(content - 1, '/');
    } else {
        out.push_str("</");
        push_name(name, out);
        out.push('>');
    }
    Ok(())
}

fn push_type(mut ahead: Reader, out: &mut String) -> Result<(), Error> {
    let mut found = None;
    let mut note = |reader: &mut Reader| reader.scalar().map(|name| found = Some(name.into_owned()));
    ahead.object(|reader, key| match (&*key, reader.kind()?) {
        // Some releases repeat the type, as an array.
        ("type", Kind::Array) => reader.array(&mut note),
        ("type", _) => note(reader),
        _ => reader.skip(),
    })?;
    if let Some(name) = found {
        out.push_str(" xsi:type=\"");
        out.push_str(&escape(&name));
        out.push('"');
    }
    Ok(())
}

/// A key that is no XML name is mended, so that it cannot become markup.
fn push_name(name: &str, out: &mut String) {
    let allowed = |c: char| c.is_ascii_alphanumeric() || matches!(c, '_' | '-' | '.');
    if !name.starts_with(|c: char| c.is_ascii_alphabetic() || c == '_') {
        out.push('_');
    }
    if name.bytes().all(|byte| allowed(byte.into())) {
        out.push_str(name);
    } else {
        out.extend(name.chars().map(|c| if allowed(c) { c } else { '_' }));
    }
}

/// Makes `text` safe as the content or the quoted attribute of an XML or HTML element.
pub fn escape(text: &str) -> String {
    let mut out = String::with_capacity(text.len());
    push_escaped(text, &mut out);
    out.replace('"', "&quot;")
}

fn push_escaped(text: &str, out: &mut String) {
    for c in text.chars() {
        match c {
            '&' => out.push_str("&amp;"),
            '<' => out.push_str("&lt;"),
            '>' => out.push_str("&gt;"),
            '\r' => out.push_str("&#xd;"),
            '\t' | '\n' => out.push(c),
            // XML 1.0 has no way to write these.
            ..' ' | '\u{fffe}' | '\u{ffff}' => out.push(char::REPLACEMENT_CHARACTER),
            _ => out.push(c),
        }
    }
}
