use std::fmt;

/// What SASL does for the bytes that follow a login. The values are those of `hadoop.rpc.protection`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Protection {
    /// Nothing.
    Authentication,
    /// They are signed.
    Integrity,
    /// They are signed and encrypted.
    Privacy,
}

impl Protection {
    pub const ALL: [Self; 3] = [Self::Authentication, Self::Integrity, Self::Privacy];
}

impl fmt::Display for Protection {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Authentication => "authentication",
            Self::Integrity => "integrity",
            Self::Privacy => "privacy",
        })
    }
}
