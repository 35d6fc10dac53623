//! Hadoop's tokens, and the forms that they travel in.

mod credentials;
mod own;
mod writable;

use std::fmt;

use base64::Engine;
use base64::prelude::BASE64_URL_SAFE_NO_PAD;
use bytes::Bytes;
pub use credentials::Credentials;
pub use own::{Grant, SigningKey, signer};

use crate::proto::{Malformed, yarn};

#[derive(Clone, Default)]
pub struct Token {
    pub identifier: Bytes,
    pub password: Bytes,
    pub kind: String,
    /// The addresses at which a client shows it. The client fills this in, and no signature covers it.
    pub service: String,
}

impl Token {
    /// The kind of an RM's delegation tokens, and so of the gateway's.
    pub const DELEGATION: &str = "RM_DELEGATION_TOKEN";

    /// Reads the form that REST uses. Like Hadoop, it takes either alphabet of Base64, padded or not.
    pub fn from_url_string(text: &str) -> Result<Self, Malformed> {
        let text = text.trim().trim_end_matches('=').replace('+', "-").replace('/', "_");
        let bytes = BASE64_URL_SAFE_NO_PAD.decode(text).map_err(|_| Malformed::new("the token is not Base64"))?;
        Self::read(&mut bytes.into())
    }

    pub fn to_url_string(&self) -> String {
        let mut bytes = Vec::new();
        self.write(&mut bytes);
        BASE64_URL_SAFE_NO_PAD.encode(bytes)
    }

    fn read(from: &mut Bytes) -> Result<Self, Malformed> {
        let (identifier, password) = (writable::bytes(from)?, writable::bytes(from)?);
        Ok(Self { identifier, password, kind: writable::text(from)?, service: writable::text(from)? })
    }

    fn write(&self, to: &mut Vec<u8>) {
        for field in [&self.identifier[..], &self.password, self.kind.as_bytes(), self.service.as_bytes()] {
            writable::put_bytes(to, field);
        }
    }
}

impl fmt::Debug for Token {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Token").field("kind", &self.kind).field("service", &self.service).finish_non_exhaustive()
    }
}

impl From<yarn::TokenProto> for Token {
    fn from(yarn::TokenProto { identifier, password, kind, service }: yarn::TokenProto) -> Self {
        Self { identifier, password, kind, service }
    }
}

impl From<Token> for yarn::TokenProto {
    fn from(Token { identifier, password, kind, service }: Token) -> Self {
        Self { identifier, password, kind, service }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// From a 3.4.2 RM of a lab.
    const REAL: &str = "JwoOYWxpY2VATEFCLlRFU1QSA2JvYiDS2_7sqjQo0uOwja00MAE4AhRPTGOxWTojWACMkYhTS1z9rCuzFBNSTV9ERUxFR0FUSU9OX1RPS0VOAA";

    #[test]
    fn an_rms_token_is_read_and_written_back_but_never_shown_or_taken_for_ours() {
        let token = Token::from_url_string(REAL).unwrap();

        assert_eq!((token.password.len(), token.to_url_string().as_str()), (20, REAL));
        assert_eq!(format!("{token:?}"), r#"Token { kind: "RM_DELEGATION_TOKEN", service: "", .. }"#);
        assert_eq!(Grant::read(&token.identifier), None);
    }

    #[test]
    fn a_token_that_is_cut_short_is_refused() {
        assert!((0..REAL.len()).all(|length| Token::from_url_string(&REAL[..length]).is_err()));
    }
}
