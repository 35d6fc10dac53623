use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use super::Json;

#[test]
fn repeated_keys_and_the_text_of_numbers_survive() {
    let text = r#"{"entry":{"n":1.50},"entry":{"n":9223372036854775808},"e":1.0E-4,"list":[null,true,"a\"b"]}"#;
    assert_eq!(Json::parse(text).unwrap().to_string(), text);
}

#[test]
fn a_list_reads_alike_in_every_spelling() {
    for (text, count) in [
        (r#"{"a":[1,2]}"#, 2),
        (r#"{"a":1,"a":2}"#, 2),
        (r#"{"a":{"b":1}}"#, 1),
        (r#"{"a":null}"#, 0),
        (r#"{"a":{}}"#, 0),
        (r#"{"a":""}"#, 0),
        ("null", 0),
    ] {
        assert_eq!(Json::parse(text).unwrap().list("a").count(), count, "{text}");
    }
}

#[test]
fn half_a_surrogate_pair_is_replaced_and_a_whole_one_is_read() {
    assert_eq!(Json::parse(r#""\ud83d \ud83d\ude00""#).unwrap().text(), "\u{fffd} 😀");
}

#[test]
fn malformed_documents_are_refused() {
    for text in ["", "{", "[1,]", r#"{"a"}"#, r#""\x""#, r#""\"#, r#""\é""#, "01", "1.", "-", "nul", "{} {}", "NaN"] {
        assert!(Json::parse(text).is_err(), "{text}");
    }
}

#[test]
fn depth_is_limited() {
    let nested = |depth| "[".repeat(depth) + &"]".repeat(depth);
    assert!(Json::parse(&nested(128)).is_ok());
    assert!(Json::parse(&nested(1_000_000)).unwrap_err().to_string().contains("128 levels"));
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 4096, rng_seed: RngSeed::Fixed(1), ..Default::default() })]

    #[test]
    fn agrees_with_serde_on_what_is_json(text in r#"[\[\]{}",: 01.\-\\né]{0,12}"#) {
        let theirs = serde_json::from_str::<serde_json::Value>(&text).ok();
        let ours = Json::parse(&text).ok().map(|json| serde_json::from_str(&json.to_string()).unwrap());
        prop_assert_eq!(ours, theirs);
    }

    #[test]
    fn any_string_round_trips(text in proptest::collection::vec(any::<char>(), 0..24)) {
        let text = Json::from(String::from_iter(text));
        let written = text.to_string();
        prop_assert_eq!(Json::parse(&written).unwrap(), text);
    }
}
