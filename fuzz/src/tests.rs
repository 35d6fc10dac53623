use std::path::Path;

use proptest::prelude::*;
use proptest::sample::Index;
use proptest::test_runner::{RngSeed, TestRunner};

use super::*;

/// Larger samples are checked as they are, but would take too long to check with many changes.
const CHANGED_BYTES: usize = 2000;

#[derive(Clone, Debug)]
enum Change {
    Replace(u8),
    /// Inserts the sample's own bytes from elsewhere, which are likelier than any others to mean something.
    Repeat(Index, usize),
    Remove(usize),
}

impl Change {
    fn apply(&self, place: Index, sample: &mut Vec<u8>) {
        let span = |start: Index, length: usize| {
            let start = start.index(sample.len() + 1);
            start..sample.len().min(start + length)
        };
        let (old, new) = match *self {
            Self::Replace(byte) => (span(place, 1), vec![byte]),
            Self::Repeat(from, length) => (span(place, 0), sample[span(from, length)].to_vec()),
            Self::Remove(length) => (span(place, length), Vec::new()),
        };
        sample.splice(old, new);
    }
}

fn holds(check: fn(&[u8]), folders: &[&str]) {
    let files =
        folders.iter().flat_map(|folder| Path::new(env!("CARGO_MANIFEST_DIR")).join(folder).read_dir().unwrap());
    let mut samples: Vec<_> = files.map(|file| std::fs::read(file.unwrap().path()).unwrap()).collect();
    samples.sort();
    samples.iter().for_each(|sample| check(sample));
    samples.retain(|sample| sample.len() <= CHANGED_BYTES);

    let change = prop_oneof![
        any::<u8>().prop_map(Change::Replace),
        (any::<Index>(), 1..16usize).prop_map(|(from, length)| Change::Repeat(from, length)),
        (1..8usize).prop_map(Change::Remove),
    ];
    let changes = prop::collection::vec((any::<Index>(), change), 1..4);
    let inputs = (prop::sample::select(samples), changes).prop_map(|(mut sample, changes)| {
        changes.iter().for_each(|(place, change)| change.apply(*place, &mut sample));
        bytes::Bytes::from(sample)
    });
    let config =
        ProptestConfig { cases: 1000, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() };
    let outcome = TestRunner::new(config).run(&inputs, |input| {
        check(&input);
        Ok(())
    });
    outcome.unwrap();
}

#[test]
fn json_reads_as_serde_reads_it_and_lists_lose_nothing() {
    holds(json::check, &["seeds/json", "../tests/recordings/rest/2.10.2"]);
}

#[test]
fn xml_survives_rewriting_and_expands_nothing() {
    holds(xml::check, &["seeds/xml"]);
}

#[test]
fn frames_keep_their_bounds_and_messages_their_fields() {
    holds(rpc::check, &["seeds/rpc", "../tests/recordings/rpc/3.4.2"]);
}

#[test]
fn a_masters_call_is_passed_on_with_only_the_changes_meant() {
    holds(master::check, &["seeds/master"]);
}

#[test]
fn sasl_lets_in_only_the_password_and_tokens_survive_rewriting() {
    holds(sasl::check, &["seeds/sasl"]);
}

#[test]
fn no_capacity_hands_out_more_than_there_is() {
    holds(capacity::check, &["seeds/capacity"]);
}

#[test]
fn node_lines_survive_rewriting() {
    holds(nodes::check, &["seeds/nodes"]);
}

#[test]
fn auth_to_local_gives_a_plain_name_by_the_first_matching_rule() {
    holds(names::check, &["seeds/names"]);
}
