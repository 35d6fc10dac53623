//! How two sides that have logged in by Kerberos agree on a protection (RFC 4752).

use super::{Error, Layer, OptionalLayer};
use crate::security::Protection;
use crate::security::kerberos::Context;

/// The largest message that is welcome: 64 KiB. Hadoop sends larger ones all the same.
const SIZE: [u8; 3] = [1, 0, 0];

fn bit(protection: Protection) -> u8 {
    match protection {
        Protection::Authentication => 1,
        Protection::Integrity => 2,
        Protection::Privacy => 4,
    }
}

fn message(context: &mut Context, bits: u8) -> Result<Vec<u8>, Error> {
    Ok(context.wrap(&[&[bits][..], &SIZE].concat(), false)?)
}

/// The server's offer.
pub fn offer(context: &mut Context, protections: &[Protection]) -> Result<Vec<u8>, Error> {
    message(context, protections.iter().fold(0, |bits, protection| bits | bit(*protection)))
}

/// What a client makes of an offer.
pub struct Choice {
    /// It names the strongest protection that both sides allow.
    pub answer: Vec<u8>,
    pub agreed: OptionalLayer,
    /// The weakest that both allow.
    pub weakest: Protection,
}

pub fn choose(mut context: Context, offer: &[u8], allowed: &[Protection]) -> Result<Choice, Error> {
    let [bits, _, _, _] = context.unwrap(offer, false)?[..] else {
        return Err(Error::violation("the offer of protections is not 4 bytes"));
    };
    let offered = Protection::ALL.into_iter().filter(|protection| bits & bit(*protection) != 0);
    let common = offered.clone().filter(|protection| allowed.contains(protection));
    let (weakest, chosen) = common.clone().min().zip(common.max()).ok_or_else(|| {
        let offered: Vec<_> = offered.map(|protection| protection.to_string()).collect();
        Error::violation(format!("rpc_protection allows none of the protections on offer: {}", offered.join(", ")))
    })?;
    Ok(Choice { answer: message(&mut context, bit(chosen))?, agreed: agree(context, chosen), weakest })
}

/// The server's reading of that answer, from the client `principal`.
pub fn confirm(
    mut context: Context,
    answer: &[u8],
    offered: &[Protection],
    principal: &str,
) -> Result<OptionalLayer, Error> {
    let answer = context.unwrap(answer, false)?;
    let Some(([bits, ..], acts_for)) = answer.split_first_chunk::<4>() else {
        return Err(Error::violation("the choice of a protection is too short"));
    };
    if !acts_for.is_empty() && acts_for != principal.as_bytes() {
        return Err(Error::violation("a proxy must name its user in the connection context"));
    }
    let chosen = offered.iter().find(|protection| bit(**protection) == *bits);
    Ok(agree(context, *chosen.ok_or_else(|| Error::violation("the chosen protection was not on offer"))?))
}

fn agree(context: Context, protection: Protection) -> OptionalLayer {
    let encrypts = protection == Protection::Privacy;
    (protection != Protection::Authentication).then(|| Box::new(KerberosLayer { context, encrypts }) as _)
}

struct KerberosLayer {
    context: Context,
    encrypts: bool,
}

impl Layer for KerberosLayer {
    fn wrap(&mut self, message: &[u8]) -> Result<Vec<u8>, Error> {
        Ok(self.context.wrap(message, self.encrypts)?)
    }

    fn unwrap(&mut self, token: &[u8]) -> Result<Vec<u8>, Error> {
        Ok(self.context.unwrap(token, self.encrypts)?)
    }
}
