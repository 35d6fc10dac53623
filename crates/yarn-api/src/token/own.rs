//! The gateway's own delegation tokens.
//!
//! To Hadoop one looks like an RM's, but with an empty renewer. An RM that finds any other foreign token in a submit
//! tries to renew it with itself, and fails the job.

use bytes::Bytes;
use hmac::{Hmac, KeyInit, Mac};
use sha2::Sha256;

use super::Token;
use crate::proto::yarn::{TokenIdentifier, token_identifier};
use crate::proto::{decode, encode};

/// What a token says. Times are in milliseconds since 1970.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Grant {
    /// Tells it from every other token.
    pub serial: u128,
    /// A full principal, or the name that a proxy gave.
    pub owner: String,
    /// A short name, or empty.
    pub renewer: String,
    /// The principal that fetched it for its owner, or empty.
    pub proxy: String,
    pub issued: i64,
    pub expires: i64,
    pub key: u32,
}

pub struct SigningKey(Hmac<Sha256>);

impl SigningKey {
    pub fn new(secret: &[u8; 32]) -> Self {
        Self(signer(secret))
    }

    pub fn password(self, identifier: &[u8]) -> Bytes {
        Bytes::copy_from_slice(&self.0.chain_update(identifier).finalize().into_bytes())
    }
}

impl Grant {
    /// Nothing if it is not a gateway's. It is unproven until the password is checked.
    pub fn read(identifier: &Bytes) -> Option<Self> {
        let identifier: TokenIdentifier = decode(identifier).ok()?;
        let token_identifier::Gateway { serial, renewer } = identifier.gateway?;
        Some(Self {
            serial: u128::from_be_bytes(serial[..].try_into().ok()?),
            owner: identifier.owner?,
            renewer,
            proxy: identifier.real_user?,
            issued: identifier.issued?,
            expires: identifier.expires?,
            key: identifier.key?.cast_unsigned(),
        })
    }

    /// What Hadoop's logs and the audit trail call the token.
    pub fn sequence(&self) -> i32 {
        self.serial as i32 & i32::MAX
    }

    pub fn sign(&self, key: SigningKey) -> Token {
        let serial = Bytes::copy_from_slice(&self.serial.to_be_bytes());
        let identifier = encode(&TokenIdentifier {
            owner: Some(self.owner.clone()),
            renewer: Some(String::new()),
            real_user: Some(self.proxy.clone()),
            issued: Some(self.issued),
            expires: Some(self.expires),
            sequence: Some(self.sequence()),
            key: Some(self.key.cast_signed()),
            gateway: Some(token_identifier::Gateway { serial, renewer: self.renewer.clone() }),
        });
        Token {
            password: key.password(&identifier),
            identifier,
            kind: Token::DELEGATION.into(),
            service: String::new(),
        }
    }
}

/// HMAC-SHA256 under one of the gateway's secrets.
pub fn signer(secret: &[u8; 32]) -> Hmac<Sha256> {
    // HMAC pads a key so itself, but only a whole block is taken without a check of its length.
    let mut block = [0; 64];
    block[..32].copy_from_slice(secret);
    Hmac::new(&block.into())
}
