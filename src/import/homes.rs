//! Copying the Router's homes into the store, a batch at a time.

use std::collections::{BTreeMap, HashMap};
use std::pin::pin;

use futures::{StreamExt, TryStreamExt};

use super::zookeeper::Entry;
use super::{Error, Notes, RouterStore, records};
use crate::model::MemberName;
use crate::store::{Adoption, Foreign, Key, Store, Then};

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
    then: Then,
) -> Result<Tally, Error> {
    let mut tally = Tally::default();
    let homes = router.homes().await?.map_ok(|entry| foreign(&entry, members));
    let mut batches = pin!(homes.chunks(BATCH));
    while let Some(batch) = batches.next().await {
        let mut homes = Vec::new();
        for home in batch {
            match home? {
                Ok(home) => homes.push(home),
                Err((why, example)) => tally.omit(why, example),
            }
        }
        for (home, adoption) in homes.iter().zip(store.adopt(&homes, then).await?) {
            tally.count(home, adoption);
        }
    }
    Ok(tally)
}

pub(super) fn foreign(entry: &Entry, members: &HashMap<String, MemberName>) -> Result<Foreign, (Omission, String)> {
    let Entry { id, value, created } = entry;

    let (Ok(key), Ok(cluster)) = (id.parse::<Key>(), records::home(value)) else {
        return Err((Omission::Unreadable, format!("{id:.80}")));
    };
    let member = members.get(&cluster).ok_or_else(|| (Omission::NoMember, format!("{key} on {cluster:.80}")))?;
    Ok(Foreign { key, member: member.clone(), placed_at: *created })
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

    fn count(&mut self, Foreign { key, member, .. }: &Foreign, adoption: Adoption) {
        match adoption {
            Adoption::New => self.new += 1,
            Adoption::Known => self.known += 1,
            Adoption::Moved => self.moved += 1,
            Adoption::Disputed => return self.omit(Omission::Disputed, format!("{key} on {member}")),
            Adoption::Retired => return self.omit(Omission::Retired, key.to_string()),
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
