#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum Format {
    #[default]
    Json,
    Xml,
}

impl Format {
    /// Reads an `Accept` header as an RM does: quality wins, then a named type over a wildcard, then order.
    /// Where an RM would fail, this gives JSON.
    pub fn negotiate(accept: &str) -> Self {
        let mut best = (Self::Json, (0.0, false));
        for range in accept.split(',') {
            let mut words = range.split(';').map(str::trim);
            let (format, named) = match words.next().unwrap_or_default().to_ascii_lowercase().as_str() {
                "application/json" => (Self::Json, true),
                "application/xml" | "text/xml" => (Self::Xml, true),
                "*/*" | "application/*" | "*" => (Self::Json, false),
                _ => continue,
            };
            let quality = words.find_map(|word| word.strip_prefix("q=")?.parse::<f32>().ok()).unwrap_or(1.0);
            if quality > 0.0 && (quality, named) > best.1 {
                best = (format, (quality, named));
            }
        }
        best.0
    }

    pub fn media_type(self) -> &'static str {
        match self {
            Self::Json => "application/json",
            Self::Xml => "application/xml",
        }
    }

    pub fn content_type(self) -> &'static str {
        match self {
            Self::Json => "application/json;charset=utf-8",
            Self::Xml => "application/xml;charset=utf-8",
        }
    }
}

#[cfg(test)]
mod tests {
    use super::Format::{self, Json, Xml};

    #[test]
    fn quality_wins_and_then_order() {
        for (accept, format) in [
            ("", Json),
            ("*/*", Json),
            ("text/html, image/gif, image/jpeg, *; q=.2, */*; q=.2", Json),
            ("text/html,application/xhtml+xml,application/xml;q=0.9,*/*;q=0.8", Xml),
            ("application/xml, application/json", Xml),
            ("application/xml;q=0.5, application/json", Json),
            ("*/*, application/xml", Xml),
            ("application/xml;q=0", Json),
        ] {
            assert_eq!(Format::negotiate(accept), format, "{accept}");
        }
    }
}
