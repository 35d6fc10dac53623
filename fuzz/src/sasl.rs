//! A DIGEST-MD5 response, a wrapped message, a token, or a file of tokens.

use base64::prelude::{BASE64_STANDARD, Engine};
use bytes::Bytes;
use hadoop_rpc::security::Protection;
use hadoop_rpc::security::sasl::digest::{Challenge, Response};
use md5::{Digest, Md5};
use yarn_api::token::{Credentials, Grant, SigningKey, Token};

const PASSWORD: &[u8] = b"secret";

pub fn check(input: &[u8]) {
    let (text, bytes) = (String::from_utf8_lossy(input), Bytes::copy_from_slice(input));
    no_login_without_the_password(&text);
    if input.len() <= 512 {
        a_login_with_it_lets_in_no_made_up_message(input, &text);
    }
    if let Ok(written) = Token::from_url_string(&text).map(|token| token.to_url_string()) {
        assert_eq!(Token::from_url_string(&written).map(|again| again.to_url_string()), Ok(written));
    }
    if let Ok(written) = Credentials::read(&bytes).map(|credentials| credentials.write()) {
        assert_eq!(Credentials::read(&written).map(|again| again.write()), Ok(written));
    }
    if let Some(grant) = Grant::read(&bytes) {
        assert_eq!(Grant::read(&grant.sign(SigningKey::new(&[7; 32])).identifier), Some(grant));
    }
}

fn challenge() -> (Challenge, String) {
    let challenge = Challenge::new(&Protection::ALL);
    let nonce = challenge.text().split("nonce=\"").nth(1).and_then(|rest| rest.split('"').next()).map(str::to_owned);
    (challenge, nonce.expect("a challenge has a nonce"))
}

/// `NONCE` stands for the challenge's, so that an input can get as far as the password.
fn no_login_without_the_password(text: &str) {
    let (challenge, nonce) = challenge();
    if let Ok(response) = Response::parse(text.replace("NONCE", &nonce).as_bytes()) {
        assert!(challenge.verify(&response, PASSWORD).is_err());
    }
}

/// The client is written out from RFC 2831 and shares no code with the server. Its own nonce is the input, quoted.
fn a_login_with_it_lets_in_no_made_up_message(input: &[u8], client_nonce: &str) {
    let (quality, cipher) = [("auth-int", ""), ("auth-conf", "3des"), ("auth-conf", "rc4")][input.len() % 3];
    let ((challenge, nonce), user) = (challenge(), BASE64_STANDARD.encode(input));
    let hex = |text: &[u8]| format!("{:032x}", u128::from_be_bytes(Md5::digest(text).into()));
    let secret = Md5::digest(format!("{user}:default:{}", BASE64_STANDARD.encode(PASSWORD)));
    let first = hex(&[&secret[..], format!(":{nonce}:{client_nonce}").as_bytes()].concat());
    let second = hex(format!("AUTHENTICATE:/default:{:032}", 0).as_bytes());
    let proof = hex(format!("{first}:{nonce}:00000001:{client_nonce}:{quality}:{second}").as_bytes());
    let quoted = client_nonce.replace('\\', r"\\").replace('"', r#"\""#);
    let response = format!(
        r#"username="{user}",realm=default,cnonce="{quoted}",nonce="{nonce}",nc=00000001,digest-uri="/default",
        qop={quality},cipher="{cipher}",response={proof}"#
    );

    let response = Response::parse(response.as_bytes()).expect("a proper response is malformed");
    assert_eq!(response.token_identifier().as_deref(), Ok(input));
    let (_, layer) = challenge.verify(&response, PASSWORD).expect("a proper response is refused");
    assert!(layer.expect("the agreed protection is missing").unwrap(input).is_err());
}
