//! What tells an application master where its RM is.

use bytes::Bytes;

use super::yarn::{self, Launch, Pair, Submission};
use super::{Fields, Malformed, decode, encode, item};
use crate::AttemptId;

/// How many of its home's RMs a direct master is told of.
pub const DIRECT_SLOTS: usize = 2;

pub fn scheduler_variable(slot: usize) -> String {
    format!("HEDDLE_SCHEDULER_{slot}")
}

pub fn web_variable(slot: usize) -> String {
    format!("HEDDLE_WEB_{slot}")
}

/// The attempt that a master's token was issued to.
pub fn attempt_of_token(identifier: &Bytes) -> Option<AttemptId> {
    Some(decode::<yarn::AttemptId>(&item(identifier).ok()??).ok()?.into())
}

/// A submission whose master has `variables` in its environment. An unmanaged master has none to add them to.
pub fn with_environment(submission: &Bytes, variables: Vec<Pair>) -> Result<Bytes, Malformed> {
    let Some(launch) = decode::<Submission>(submission)?.launch else { return Ok(submission.clone()) };
    // Appended entries extend the list, and the later of two with one name counts.
    let added = encode(&Launch { environment: variables, ..Default::default() });
    let change = Submission { launch: Some([launch, added].concat().into()), ..Default::default() };
    Ok(Fields::read(submission)?.with(&change)?.into_bytes())
}

pub fn credentials(submission: &Bytes) -> Option<Bytes> {
    decode::<Launch>(&decode::<Submission>(submission).ok()?.launch?).ok()?.credentials
}

pub fn with_credentials(submission: &Bytes, credentials: Bytes) -> Result<Bytes, Malformed> {
    let launch = Fields::read(&decode::<Submission>(submission)?.launch.unwrap_or_default())?;
    let launch = launch.with(&Launch { credentials: Some(credentials), ..Default::default() })?.into_bytes();
    Ok(Fields::read(submission)?.with(&Submission { launch: Some(launch), ..Default::default() })?.into_bytes())
}

#[cfg(test)]
mod tests {
    use base64::prelude::{BASE64_STANDARD, Engine};

    use super::*;

    #[test]
    fn a_real_masters_token_names_its_attempt() {
        for (identifier, attempt) in [
            ("Cg4KCggBENH25uPdywEQARDclbyQAw==", "appattempt_7000200690513_0001_000001"),
            ("Cg4KCggDENH25uPdywEQARDIuNTt/P////8B", "appattempt_7000200690513_0003_000001"),
        ] {
            let identifier = BASE64_STANDARD.decode(identifier).unwrap().into();
            assert_eq!(attempt_of_token(&identifier), attempt.parse().ok());
        }
    }
}
