/// Why Kerberos failed. The library's words hold names and paths, but never a key or a ticket.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{cause}: {detail}")]
pub struct Error {
    pub cause: Cause,
    pub detail: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Cause {
    #[error("MIT Kerberos is not installed (libgssapi-krb5-2 on Debian, krb5-libs on Red Hat)")]
    NoLibrary,
    #[error("the keytab cannot be read")]
    Keytab,
    #[error("the keytab has no key for the principal")]
    NotInKeytab,
    #[error("the KDC does not know the calling principal")]
    UnknownClient,
    #[error("the KDC does not know the server's principal")]
    UnknownServer,
    #[error("the keytab's key is not the one that the KDC has")]
    WrongKey,
    #[error("the clocks are too far apart")]
    ClockSkew,
    #[error("no KDC answers")]
    NoKdc,
    #[error("the token was used before")]
    Replay,
    #[error("the ticket has expired")]
    Expired,
    #[error("Kerberos is overloaded")]
    Busy,
    #[error("Kerberos failed")]
    Other,
}

/// The library renumbers its codes on the way through SPNEGO, but keeps its words. They stay English, since the
/// process never sets a locale.
const PHRASES: &[(&str, Cause)] = &[
    ("Clock skew", Cause::ClockSkew),
    ("not yet valid", Cause::ClockSkew),
    ("is a replay", Cause::Replay),
    ("Ticket expired", Cause::Expired),
    ("Cannot contact any KDC", Cause::NoKdc),
    ("Cannot find KDC", Cause::NoKdc),
    ("Cannot resolve network address for KDC", Cause::NoKdc),
    ("nonexistent or empty", Cause::Keytab),
    ("Key table file", Cause::Keytab),
    ("keytab is likely out of date", Cause::WrongKey),
    ("cannot decrypt ticket", Cause::WrongKey),
    ("Password incorrect", Cause::WrongKey),
    ("Preauthentication failed", Cause::WrongKey),
    ("Decrypt integrity check failed", Cause::WrongKey),
    ("No key table entry", Cause::NotInKeytab),
    ("no suitable keys", Cause::NotInKeytab),
    ("not found in keytab", Cause::NotInKeytab),
];

impl Error {
    pub(super) fn new(cause: Cause, detail: impl Into<String>) -> Self {
        Self { cause, detail: detail.into() }
    }

    pub(super) fn from_library(words: &str) -> Self {
        let cause = match PHRASES.iter().find(|(phrase, _)| words.contains(phrase)) {
            Some((_, cause)) => *cause,
            None if !words.contains("not found in Kerberos database") => Cause::Other,
            None if words.starts_with("Client") => Cause::UnknownClient,
            None => Cause::UnknownServer,
        };
        // The words can quote a name from a client's token, and they go into logs.
        Self::new(cause, words.chars().filter(|letter| !letter.is_control()).take(500).collect::<String>())
    }
}
