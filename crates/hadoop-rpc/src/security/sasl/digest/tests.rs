use super::*;
use crate::security::sasl::Layer;

pub fn respond(
    challenge: &str,
    identifier: &[u8],
    password: &[u8],
    protection: Protection,
    cipher: &str,
) -> (String, OptionalLayer) {
    let offer = Response::parse(challenge.as_bytes()).unwrap();
    // A cipher that is not on offer has no layer, but the response must still name it.
    let known = cipher.trim_end_matches("-40");
    let attempt = Attempt::choosing(&offer, identifier, password, protection, known).unwrap();
    (attempt.response.replace(&format!(r#"cipher="{known}""#), &format!(r#"cipher="{cipher}""#)), attempt.layer)
}

const LAYERS: [(Protection, &str); 3] =
    [(Protection::Integrity, ""), (Protection::Privacy, "3des"), (Protection::Privacy, "rc4")];

fn client_and_server((protection, cipher): (Protection, &str)) -> (Box<dyn Layer>, Box<dyn Layer>) {
    let challenge = Challenge::new(&Protection::ALL);
    let (response, client) = respond(&challenge.text(), b"id", b"secret", protection, cipher);
    let (_, server) = challenge.verify(&Response::parse(response.as_bytes()).unwrap(), b"secret").unwrap();
    (client.unwrap(), server.unwrap())
}

#[test]
fn the_example_of_rfc_2831_gives_its_digests() {
    let text = r#"charset=utf-8,username="chris",realm="elwood.innosoft.com",nonce="OA6MG9tEQGm2hh",nc=00000001,
        cnonce="OA6MHXh6VqTrRk",digest-uri="imap/elwood.innosoft.com",qop=auth"#;
    let response = Response::parse(text.as_bytes()).unwrap();

    let session = response.session_key("secret").unwrap();

    assert_eq!(response.proof(&session, "AUTHENTICATE").unwrap(), "d388dad90d4bbd760a152321f2143af7");
    assert_eq!(response.proof(&session, "").unwrap(), "ea40f60335c427b5527b84dbabcdfffd");
}

#[test]
fn a_response_is_refused_unless_it_fits_the_challenge_and_the_password() {
    let refusal = |password: &[u8], protection, cipher, edit: fn(String) -> String| {
        let challenge = Challenge::new(&[Protection::Privacy]);
        let response = edit(respond(&challenge.text(), b"id", password, protection, cipher).0);
        let verdict = Response::parse(response.as_bytes()).and_then(|response| challenge.verify(&response, b"secret"));
        verdict.err().map(|error| error.to_string()).unwrap_or_default()
    };
    let edited = |edit| refusal(b"secret", Protection::Privacy, "3des", edit);

    assert_eq!(edited(|text| text), "");
    assert!(refusal(b"guess", Protection::Privacy, "3des", |text| text).contains("password is wrong"));
    assert!(refusal(b"secret", Protection::Integrity, "", |text| text).contains("protection was not on offer"));
    assert!(refusal(b"secret", Protection::Privacy, "rc4-40", |text| text).contains("cipher was not on offer"));
    assert!(edited(|text| text.replace(",nonce=\"", ",nonce=\"old")).contains("nonce"));
    assert!(edited(|text| text + ",authzid=admin").contains("another user"));
    assert!(edited(|text| text + ",username=YQ==").contains("malformed"));
    assert!(edited(|text| text + ",a=\"open").contains("malformed"));
}

#[test]
fn messages_of_every_length_pass_both_ways() {
    for layer in LAYERS {
        let (mut client, mut server) = client_and_server(layer);
        for length in 0..40 {
            let message = vec![b'm'; length];
            let token = client.wrap(&message).unwrap();

            assert_eq!(token.starts_with(b"mmmmmmmm"), layer.0 == Protection::Integrity && length >= 8);
            assert_eq!(server.unwrap(&token).unwrap(), message);
            assert_eq!(client.unwrap(&server.wrap(&message).unwrap()).unwrap(), message);
        }
    }
}

#[test]
fn an_altered_repeated_or_reflected_message_is_refused() {
    for layer in LAYERS {
        for place in 0..20 {
            let (mut client, mut server) = client_and_server(layer);
            let mut token = client.wrap(b"kill").unwrap();
            token[place] ^= 1;
            assert!(server.unwrap(&token).is_err(), "{layer:?} {place}");
        }
        let (mut client, mut server) = client_and_server(layer);
        let token = client.wrap(b"kill").unwrap();
        assert!(server.unwrap(&token).is_ok());
        assert!(server.unwrap(&token).is_err());
        assert!(client.unwrap(&token).is_err());
    }
}

#[test]
fn a_client_takes_the_strongest_protection_and_checks_the_servers_proof() {
    let log_in = |protections: &[Protection], edit: fn(String) -> String| {
        let challenge = Challenge::new(protections);
        let attempt = Attempt::new(challenge.text().as_bytes(), b"id", b"secret").unwrap();
        let (proof, _) = challenge.verify(&Response::parse(attempt.response.as_bytes()).unwrap(), b"secret").unwrap();
        attempt.finish(edit(proof).as_bytes()).map(|layer| layer.is_some()).ok()
    };

    assert_eq!(log_in(&Protection::ALL, |proof| proof), Some(true));
    assert_eq!(log_in(&[Protection::Authentication], |proof| proof), Some(false));
    assert_eq!(log_in(&Protection::ALL, |proof| proof + "0"), None);
}
