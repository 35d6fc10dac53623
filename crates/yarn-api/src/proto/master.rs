//! What an application master is launched with, and the messages that it exchanges with its RM.

use bytes::Bytes;

use super::yarn::{self, ApplicationSubmissionContextProto, ContainerLaunchContextProto, StringStringMapProto};
use super::{Fields, Malformed, Message, decode, encode, size};
use crate::AttemptId;

/// The place in an ask that stands for any node.
pub const ANYWHERE: &str = "*";

/// Of a master. It has room for asks on 10,000 hosts at several priorities.
pub const LONGEST_CALL: usize = 8 << 20;
/// A field of two bytes can take a hundred times that once it is decoded.
const MOST_FIELDS: usize = 200_000;

/// A message of the masters' protocol that can be changed without losing the fields that `M` lacks.
pub struct Editable<M> {
    pub message: M,
    raw: Bytes,
}

impl<M: Message + Default + PartialEq> Editable<M> {
    pub fn read(raw: &Bytes) -> Result<Self, Malformed> {
        if size::count_fields(raw) > MOST_FIELDS {
            return Err(Malformed::new(format!("a message has more than {MOST_FIELDS} entries")));
        }
        Ok(Self { message: decode(raw)?, raw: raw.clone() })
    }

    pub fn changed_to(&self, changed: &M) -> Result<Bytes, Malformed> {
        if *changed == self.message {
            return Ok(self.raw.clone());
        }
        Ok(Fields::read(&self.raw)?.without(&self.message)?.with(changed)?.into_bytes())
    }
}

/// The scheme, host and port of each file in a launch context. A port below 0 stands for none.
pub fn file_locations(launch: &Bytes) -> impl Iterator<Item = (String, String, Option<u16>)> {
    size::fields(launch).filter(|(number, _)| *number == 1).filter_map(|(_, entry)| {
        let url = decode::<yarn::StringLocalResourceMapProto>(&launch.slice_ref(entry?)).ok()?.value?.resource?;
        Some((url.scheme?, url.host?, url.port.and_then(|port| port.try_into().ok())))
    })
}

/// The attempt that a master's token was issued to. The identifier must be written as an RM writes it, so that an RM
/// cannot take it for another's.
pub fn attempt_of_token(identifier: &Bytes) -> Option<AttemptId> {
    let read = decode::<yarn::AmrmTokenIdentifierProto>(identifier).ok().filter(|read| encode(read) == identifier)?;
    Some(read.app_attempt_id.into())
}

/// A submission whose master has `variables` in its environment. An unmanaged master has none to add them to.
pub fn with_environment(submission: &Bytes, variables: Vec<StringStringMapProto>) -> Result<Bytes, Malformed> {
    let Some(launch) = decode::<ApplicationSubmissionContextProto>(submission)?.am_container_spec else {
        return Ok(submission.clone());
    };
    // Appended entries extend the list, and the later of two with one name counts.
    let added = encode(&ContainerLaunchContextProto { environment: variables, ..Default::default() });
    let change = ApplicationSubmissionContextProto {
        am_container_spec: Some([launch, added].concat().into()),
        ..Default::default()
    };
    Ok(Fields::read(submission)?.with(&change)?.into_bytes())
}

pub fn credentials(submission: &Bytes) -> Option<Bytes> {
    decode::<ContainerLaunchContextProto>(
        &decode::<ApplicationSubmissionContextProto>(submission).ok()?.am_container_spec?,
    )
    .ok()?
    .tokens
}

pub fn with_credentials(submission: &Bytes, credentials: Bytes) -> Result<Bytes, Malformed> {
    let launch =
        Fields::read(&decode::<ApplicationSubmissionContextProto>(submission)?.am_container_spec.unwrap_or_default())?;
    let launch =
        launch.with(&ContainerLaunchContextProto { tokens: Some(credentials), ..Default::default() })?.into_bytes();
    Ok(Fields::read(submission)?
        .with(&ApplicationSubmissionContextProto { am_container_spec: Some(launch), ..Default::default() })?
        .into_bytes())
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
            let identifier = BASE64_STANDARD.decode(identifier).unwrap();
            assert_eq!(attempt_of_token(&identifier.clone().into()), attempt.parse().ok());
            assert_eq!(attempt_of_token(&identifier.repeat(2).into()), None);
        }
    }
}
