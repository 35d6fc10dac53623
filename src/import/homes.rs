//! Copying the Router's homes into the store, a batch at a time.

use std::collections::{BTreeMap, HashMap};
use std::pin::pin;

use futures::{StreamExt, TryStreamExt};

use super::zookeeper::Entry;
use super::{Error, Notes, RouterStore, records};
use crate::model::MemberName;
use crate::store::{ImportResult, ImportedHome, Key, Store, TransactionEnd};

/// Small enough that the submits of a running gateway hardly wait for it. SQLite's time to bind a statement's
/// parameters grows with their square.
const BATCH: usize = 128;
const EXAMPLES: usize = 3;

/// Why a home is not in the store as the Router has it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Omission {
    Unreadable,
    NoMember,
    Disputed,
    Retired,
}

#[derive(Debug, Default)]
pub struct Tally {
    pub applications: u64,
    pub reservations: u64,
    /// Of those, how many the store did not have, had already, and had from an import before the Router moved them.
    pub new: u64,
    pub known: u64,
    pub moved: u64,
    /// A count and some examples.
    omitted: BTreeMap<Omission, (u64, Vec<String>)>,
}

/// `members` gives the member for each of the Router's clusters.
pub async fn copy_homes(
    router: &RouterStore,
    members: &HashMap<String, MemberName>,
    store: &Store,
    then: TransactionEnd,
) -> Result<Tally, Error> {
    let mut tally = Tally::default();
    let homes = router.homes().await?.map_ok(|entry| imported(&entry, members));
    let mut batches = pin!(homes.chunks(BATCH));
    while let Some(batch) = batches.next().await {
        let mut homes = Vec::new();
        for home in batch {
            match home? {
                Ok(home) => homes.push(home),
                Err((why, example)) => tally.omit(why, example),
            }
        }
        for (home, result) in homes.iter().zip(store.import_homes(&homes, then).await?) {
            tally.count(home, result);
        }
    }
    Ok(tally)
}

pub(super) fn imported(
    entry: &Entry,
    members: &HashMap<String, MemberName>,
) -> Result<ImportedHome, (Omission, String)> {
    let Entry { id, value, created } = entry;

    let (Ok(key), Ok(cluster)) = (id.parse::<Key>(), records::home(value)) else {
        return Err((Omission::Unreadable, format!("{id:.80}")));
    };
    let member = members.get(&cluster).ok_or_else(|| (Omission::NoMember, format!("{key} on {cluster:.80}")))?;
    Ok(ImportedHome { key, member: member.clone(), placed_at: *created })
}

impl Tally {
    pub fn unreadable(&self) -> u64 {
        self.omitted.get(&Omission::Unreadable).map_or(0, |(count, _)| *count)
    }

    pub fn notes(&self) -> Notes {
        let note = |(why, (count, examples)): (&Omission, &(u64, Vec<String>))| {
            let why = match why {
                Omission::Unreadable => "that cannot be decoded",
                Omission::NoMember => "on a cluster that is not in the config",
                Omission::Disputed => "that Heddle has on another member, so that the job may run twice",
                Omission::Retired => "that Heddle has cleaned up or forgotten",
            };
            format!("Homes {why} are left out: {count}, such as {}.", examples.join(", "))
        };
        self.omitted.iter().map(note).collect()
    }

    fn count(&mut self, ImportedHome { key, member, .. }: &ImportedHome, result: ImportResult) {
        match result {
            ImportResult::New => self.new += 1,
            ImportResult::Known => self.known += 1,
            ImportResult::Moved => self.moved += 1,
            ImportResult::Disputed => return self.omit(Omission::Disputed, format!("{key} on {member}")),
            ImportResult::Retired => return self.omit(Omission::Retired, key.to_string()),
        }
        match key {
            Key::Application(_) => self.applications += 1,
            Key::Reservation(_) => self.reservations += 1,
        }
    }

    fn omit(&mut self, why: Omission, example: String) {
        let (count, examples) = self.omitted.entry(why).or_default();
        *count += 1;
        if examples.len() < EXAMPLES {
            examples.push(example);
        }
    }
}
