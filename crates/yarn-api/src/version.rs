/// A Hadoop release line, which decides the dialect that an RM speaks.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Version {
    major: u32,
    minor: u32,
}

impl Version {
    pub const V2_10: Self = Self { major: 2, minor: 10 };
    pub const V3_0: Self = Self { major: 3, minor: 0 };
    pub const V3_3: Self = Self { major: 3, minor: 3 };
    /// The dialect that Heddle itself speaks.
    pub const V3_4: Self = Self { major: 3, minor: 4 };
    pub const V3_5: Self = Self { major: 3, minor: 5 };

    /// Reads `3.4.2`, and vendors' forms such as `3.3.6-amzn-1`.
    pub fn parse(text: &str) -> Option<Self> {
        let mut numbers = text.split(|c: char| !c.is_ascii_digit()).map(str::parse);
        Some(Self { major: numbers.next()?.ok()?, minor: numbers.next()?.ok()? })
    }
}
