//! One configuration document, as a flat list. Like Hadoop, it takes only well-formed XML.

use roxmltree::{Document, Error, Node, ParsingOptions};

/// Twice what the largest tree of queues needs.
const MAX_NODES: u32 = 4_000_000;
const MAX_DEPTH: usize = 64;

pub enum Item {
    Property {
        name: String,
        value: String,
        is_final: bool,
        line: usize,
    },
    /// With an `<xi:fallback>`, `fallback_items` says how many of the following items stand in for a missing file.
    Include {
        href: String,
        line: usize,
        fallback_items: Option<usize>,
    },
}

/// A line, and what is wrong there.
type Problem = (usize, String);

pub fn parse(text: &str) -> Result<Vec<Item>, Problem> {
    let mut reader = Reader { line_ends: memchr::memchr_iter(b'\n', text.as_bytes()).collect(), items: Vec::new() };
    // An entity could name any file, or grow without bound.
    let allow_dtd = !text.contains("<!ENTITY");
    let options = ParsingOptions { allow_dtd, nodes_limit: MAX_NODES, ..ParsingOptions::default() };
    let document = Document::parse_with_options(text, options).map_err(|error| explain(&error, text))?;
    // The parser takes any version.
    let version = text.strip_prefix("<?xml ").and_then(|declaration| declaration.split(['"', '\'']).nth(1));
    if version.is_some_and(|version| !matches!(version, "1.0" | "1.1")) {
        return Err((1, "this is not well-formed XML: the version in <?xml …?> must be 1.0".to_owned()));
    }
    let root = document.root_element();
    let problem = match root.tag_name().name() {
        // Hadoop lets an included file be a bare property.
        "configuration" | "property" => return reader.read(root, 0).map(|()| reader.items),
        "allocations" => {
            "this is a Fair Scheduler's allocation file; Heddle reads only the Capacity Scheduler's queues".to_owned()
        }
        name => format!("a Hadoop configuration starts with <configuration>, not <{name}>"),
    };
    Err((reader.line(root), problem))
}

struct Reader {
    line_ends: Vec<usize>,
    items: Vec<Item>,
}

impl Reader {
    fn read(&mut self, element: Node, depth: usize) -> Result<(), Problem> {
        let line = self.line(element);
        if depth > MAX_DEPTH {
            return Err((line, format!("elements nest more than {MAX_DEPTH} levels deep")));
        }
        let (kind, first) = (element.tag_name().name(), self.items.len());
        if kind == "include" {
            let href = element.attribute("href").ok_or((line, "an include needs an href".to_owned()))?;
            self.items.push(Item::Include { href: href.to_owned(), line, fallback_items: None });
        }
        element.children().filter(Node::is_element).try_for_each(|child| self.read(child, depth + 1))?;
        match (kind, &mut self.items[first..]) {
            ("include", [Item::Include { fallback_items, .. }, following @ ..]) => {
                *fallback_items = children(element, "fallback").next().map(|_| following.len());
            }
            ("property", _) => {
                let name = field(element, "name").trim().to_owned();
                let (value, is_final) = (field(element, "value"), field(element, "final") == "true");
                let line = children(element, "name").last().map_or(line, |name| self.line(name));
                self.items.extend((!name.is_empty()).then_some(Item::Property { name, value, is_final, line }));
            }
            _ => {}
        }
        Ok(())
    }

    fn line(&self, node: Node) -> usize {
        1 + self.line_ends.partition_point(|end| *end < node.range().start)
    }
}

fn children<'a, 'x>(element: Node<'a, 'x>, name: &str) -> impl Iterator<Item = Node<'a, 'x>> {
    element.children().filter(move |child| child.tag_name().name() == name)
}

/// The last element of that name that has text, or else the attribute.
fn field(property: Node, name: &str) -> String {
    let text = |element: Node| element.children().filter(Node::is_text).filter_map(|it| it.text()).collect::<String>();
    let element = children(property, name).map(text).filter(|text| !text.is_empty()).last();
    element.unwrap_or_else(|| property.attribute(name).unwrap_or_default().to_owned())
}

fn explain(error: &Error, text: &str) -> Problem {
    let last_line = text.trim_end().lines().count().max(1);
    let cause = match error {
        Error::NoRootNode => {
            return (1, "there is no <configuration> element; this is not a Hadoop configuration".to_owned());
        }
        Error::UnclosedRootNode | Error::UnexpectedEndOfStream => {
            return (last_line, "the file ends before </configuration>; was it cut short?".to_owned());
        }
        Error::DtdDetected => {
            let line = 1 + text.lines().take_while(|line| !line.contains("<!ENTITY")).count();
            let problem = "Heddle expands no entity that a file defines: use a ${…} variable or an include";
            return (line, problem.to_owned());
        }
        Error::UnexpectedDeclaration(_) => "nothing may come before <?xml …?>, not even an empty line".to_owned(),
        Error::UnknownToken(_) => "only comments may stand before <configuration> or after </configuration>".to_owned(),
        Error::InvalidComment(_) => "a comment must end with -->, and hold no other --".to_owned(),
        Error::MalformedEntityReference(_) => "write & as &amp;".to_owned(),
        Error::UnknownEntityReference(name, _) => format!("&{name}; is not one of XML's own entities"),
        Error::UnknownNamespace(prefix, _) => format!("no xmlns:{prefix} attribute declares the prefix {prefix}"),
        other => other.to_string(),
    };
    (error.pos().row as usize, format!("this is not well-formed XML: {cause}"))
}
