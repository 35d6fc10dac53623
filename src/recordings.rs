//! Answers of real RMs, for unit tests.

pub fn rest(name: &str) -> String {
    let path = format!("{}/tests/recordings/rest/{name}", env!("CARGO_MANIFEST_DIR"));
    std::fs::read_to_string(&path).unwrap_or_else(|error| panic!("{path}: {error}"))
}
