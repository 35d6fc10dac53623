//! DIGEST-MD5 (RFC 2831). A token's identifier is the user name, and both it and the password are in Base64.

mod layer;
#[cfg(test)]
pub mod tests;

use std::collections::HashMap;

use base64::prelude::{BASE64_STANDARD, Engine};
use md5::{Digest, Md5};
use subtle::ConstantTimeEq;

use self::layer::{Cipher, DigestLayer, Side};
use super::{Error, OptionalLayer};
use crate::security::Protection;

/// Hadoop's name for both the realm and the server.
pub const REALM: &str = "default";
const URI: &str = "/default";
const FIRST_USE: &str = "00000001";
const LONGEST_RESPONSE: usize = 8192;

fn quality(protection: Protection) -> &'static str {
    match protection {
        Protection::Authentication => "auth",
        Protection::Integrity => "auth-int",
        Protection::Privacy => "auth-conf",
    }
}

/// Good for one response.
pub struct Challenge {
    nonce: String,
    protections: Vec<Protection>,
}

impl Challenge {
    pub fn new(protections: &[Protection]) -> Self {
        Self { nonce: BASE64_STANDARD.encode(rand::random::<[u8; 30]>()), protections: protections.to_vec() }
    }

    pub fn text(&self) -> String {
        let qualities: Vec<_> = self.protections.iter().copied().map(quality).collect();
        let (nonce, qualities) = (&self.nonce, qualities.join(","));
        // Java takes 3DES, and some other clients have only RC4. The RFC's three other ciphers have short keys.
        let ciphers = if self.protections.contains(&Protection::Privacy) { r#",cipher="3des,rc4""# } else { "" };
        format!(r#"realm="{REALM}",nonce="{nonce}",qop="{qualities}",charset=utf-8{ciphers},algorithm=md5-sess"#)
    }

    /// Checks that the client knows `password`. Gives the proof that the server knows it too.
    pub fn verify(self, response: &Response, password: &[u8]) -> Result<(String, OptionalLayer), Error> {
        let fixed = [("realm", REALM), ("digest-uri", URI), ("nonce", &self.nonce), ("nc", FIRST_USE)];
        if let Some((name, _)) = fixed.iter().find(|(name, value)| response.get(name) != Some(value)) {
            return Err(Error::violation(format!("the {name} is not that of the challenge")));
        }
        if response.get("authzid").is_some_and(|name| Some(name) != response.get("username")) {
            return Err(Error::violation("a token cannot act for another user"));
        }
        let protection = self.protections.into_iter().find(|protection| quality(*protection) == response.quality());
        let protection = protection.ok_or_else(|| Error::violation("the chosen protection was not on offer"))?;
        let session = response.session_key(&BASE64_STANDARD.encode(password))?;
        let expected = response.proof(&session, "AUTHENTICATE")?;
        if !bool::from(expected.as_bytes().ct_eq(response.required("response")?.as_bytes())) {
            return Err(Error::violation("the token's password is wrong"));
        }
        let proof = format!("rspauth={}", response.proof(&session, "")?);
        Ok((proof, response.layer(protection, &session, Side::Server)?))
    }
}

/// The client's side of a login, until the server has answered.
pub struct Attempt {
    pub response: String,
    servers_proof: String,
    layer: OptionalLayer,
}

impl Attempt {
    /// Takes the strongest protection that is on offer.
    pub fn new(challenge: &[u8], identifier: &[u8], password: &[u8]) -> Result<Self, Error> {
        let offer = Response::parse(challenge)?;
        let is_offered = |name, value: &str| offer.get(name).is_some_and(|it| it.split(',').any(|it| it == value));
        let protection = Protection::ALL.into_iter().rfind(|protection| is_offered("qop", quality(*protection)));
        let cipher = if is_offered("cipher", "3des") { "3des" } else { "rc4" };
        Self::choosing(&offer, identifier, password, protection.unwrap_or(Protection::Authentication), cipher)
    }

    fn choosing(
        offer: &Response,
        identifier: &[u8],
        password: &[u8],
        protection: Protection,
        cipher: &str,
    ) -> Result<Self, Error> {
        let [user, own_nonce] = [identifier, &rand::random::<[u8; 30]>()].map(|bytes| BASE64_STANDARD.encode(bytes));
        let (nonce, quality) = (offer.required("nonce")?, quality(protection));
        let cipher = if protection == Protection::Privacy { format!(r#",cipher="{cipher}""#) } else { String::new() };
        let text = format!(
            r#"charset=utf-8,username="{user}",realm="{REALM}",nonce="{nonce}",nc={FIRST_USE},cnonce="{own_nonce}",digest-uri="{URI}",qop={quality}{cipher}"#
        );
        let response = Response::parse(text.as_bytes())?;
        let session = response.session_key(&BASE64_STANDARD.encode(password))?;
        Ok(Self {
            response: format!("{text},response={}", response.proof(&session, "AUTHENTICATE")?),
            servers_proof: format!("rspauth={}", response.proof(&session, "")?),
            layer: response.layer(protection, &session, Side::Client)?,
        })
    }

    /// Checks that the server knows the password too.
    pub fn finish(self, proof: &[u8]) -> Result<OptionalLayer, Error> {
        let is_right = bool::from(self.servers_proof.as_bytes().ct_eq(proof));
        is_right.then_some(self.layer).ok_or_else(|| Error::violation("the server does not know the token's password"))
    }
}

/// The directives of a client's response.
pub struct Response(HashMap<String, String>);

impl Response {
    pub fn parse(text: &[u8]) -> Result<Self, Error> {
        let text = str::from_utf8(text).ok().filter(|text| text.len() <= LONGEST_RESPONSE);
        text.and_then(directives).map(Self).ok_or_else(|| Error::violation("the DIGEST-MD5 response is malformed"))
    }

    /// Unproven until the response is verified.
    pub fn token_identifier(&self) -> Result<Vec<u8>, Error> {
        BASE64_STANDARD.decode(self.required("username")?).map_err(|_| Error::violation("the username is not Base64"))
    }

    /// Whether the bytes that follow the login are neither signed nor encrypted.
    pub fn leaves_calls_plain(&self) -> bool {
        self.quality() == quality(Protection::Authentication)
    }

    fn get(&self, name: &str) -> Option<&str> {
        self.0.get(name).map(String::as_str)
    }

    fn required(&self, name: &str) -> Result<&str, Error> {
        self.get(name).ok_or_else(|| Error::violation(format!("the DIGEST-MD5 response has no {name}")))
    }

    fn quality(&self) -> &str {
        self.get("qop").unwrap_or("auth")
    }

    /// The RFC's H(A1).
    fn session_key(&self, password: &str) -> Result<[u8; 16], Error> {
        let secret = Md5::digest([self.required("username")?, self.required("realm")?, password].join(":"));
        let rest = ["", self.required("nonce")?, self.required("cnonce")?].into_iter().chain(self.get("authzid"));
        Ok(Md5::new_with_prefix(secret).chain_update(rest.collect::<Vec<_>>().join(":")).finalize().into())
    }

    fn proof(&self, session: &[u8; 16], method: &str) -> Result<String, Error> {
        let hex = |digest: [u8; 16]| format!("{:032x}", u128::from_be_bytes(digest));
        let no_body = if self.quality() == "auth" { "" } else { ":00000000000000000000000000000000" };
        let request = hex(Md5::digest(format!("{method}:{}{no_body}", self.required("digest-uri")?)).into());
        let (nonce, count, client_nonce) = (self.required("nonce")?, self.required("nc")?, self.required("cnonce")?);
        Ok(hex(Md5::digest([&hex(*session), nonce, count, client_nonce, self.quality(), &request].join(":")).into()))
    }

    fn layer(&self, protection: Protection, session: &[u8; 16], side: Side) -> Result<OptionalLayer, Error> {
        let cipher = match (protection, self.get("cipher")) {
            (Protection::Authentication, _) => return Ok(None),
            (Protection::Integrity, _) => Cipher::None,
            (Protection::Privacy, Some("3des")) => Cipher::TripleDes,
            (Protection::Privacy, Some("rc4")) => Cipher::Rc4,
            (Protection::Privacy, _) => return Err(Error::violation("the chosen cipher was not on offer")),
        };
        Ok(Some(Box::new(DigestLayer::new(session, cipher, side)?)))
    }
}

/// Reads `name=value,name="value"`. No name may come twice.
fn directives(mut rest: &str) -> Option<HashMap<String, String>> {
    let mut directives = HashMap::new();
    loop {
        rest = rest.trim_start_matches([',', ' ', '\t', '\r', '\n']);
        if rest.is_empty() {
            return Some(directives);
        }
        let (name, after) = rest.split_once('=')?;
        let (value, after) = match after.trim_start().strip_prefix('"') {
            Some(quoted) => unquote(quoted)?,
            None => {
                let (value, after) = after.split_once(',').unwrap_or((after, ""));
                (value.trim().to_owned(), after)
            }
        };
        if directives.insert(name.trim().to_ascii_lowercase(), value).is_some() {
            return None;
        }
        rest = after;
    }
}

/// The text up to the closing quote, and what follows that.
fn unquote(quoted: &str) -> Option<(String, &str)> {
    let (mut text, mut letters) = (String::new(), quoted.chars());
    loop {
        match letters.next()? {
            '"' => return Some((text, letters.as_str())),
            '\\' => text.push(letters.next()?),
            letter => text.push(letter),
        }
    }
}
