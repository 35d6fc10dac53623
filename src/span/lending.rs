//! Which part is asked for how much, and when the job needs another.

use std::collections::BTreeMap;

use yarn_api::Resource;

use super::asks::{Ask, AskKey};
use super::part::Part;
use super::{PartRecord, Span};
use crate::model::ClusterId;
use crate::pool::{Budget, Millis};

/// A master that has not called for so long wants nothing for now.
const MASTER_AWAY: Millis = 30_000;
/// A part that has granted nothing for so long has no room, whatever its headroom says.
pub const STALLED: Millis = 5000;
/// Longer than a budget's list is old.
const GRANTS_KEPT: Millis = 60_000;

/// On what terms a member lends containers.
#[derive(Clone, Debug, PartialEq)]
pub struct Offer {
    pub weight: f64,
    /// Asks that have waited since before this time go to it.
    pub waited_since: Millis,
    pub budget: Option<Budget>,
    /// Its containers have one core and no other resource but memory, where the home's have what was asked for.
    pub grants_only_memory: bool,
}

impl Offer {
    /// MapReduce releases a container that is smaller than it asked for, and does not ask again.
    pub fn grants_all_of(&self, size: &Resource) -> bool {
        !self.grants_only_memory || size.fits_in(&Resource::new(i64::MAX, 1))
    }
}

/// What the members have granted lately, and a list of their jobs may lack.
#[derive(Default)]
pub struct RecentGrants(Vec<(Millis, Resource)>);

impl RecentGrants {
    pub fn add(&mut self, size: &Resource, now: Millis) {
        if self.0.last().is_none_or(|(time, _)| *time != now) {
            self.0.retain(|(time, _)| now - time < GRANTS_KEPT);
            self.0.push((now, Resource::default()));
        }
        if let Some((_, granted)) = self.0.last_mut() {
            // Only what a quota can limit, since an RM may name any number of resources.
            for name in [Resource::MEMORY, Resource::VCORES, Resource::GPU] {
                granted.set(name, granted.get(name).saturating_add(size.get(name)));
            }
        }
    }
}

impl Span {
    /// Whether a part could be of use, now or once an ask has waited.
    pub fn has_open_asks(&self, now: Millis) -> bool {
        self.open_asks(now).next().is_some()
    }

    /// The smallest container that has waited since before `waited_since`.
    pub fn smallest_waiting(&self, waited_since: Millis, now: Millis) -> Option<Resource> {
        let waiting = self.open_asks(now).filter(|(_, ask)| ask.since <= waited_since);
        waiting.map(|(_, ask)| ask.size()).min_by_key(Resource::memory_mb)
    }

    /// The parts that `offers` lacks get no new containers. It says whether a part has gained or lost its offer.
    pub fn set_offers(&mut self, offers: &BTreeMap<ClusterId, Offer>) -> bool {
        let mut has_changed = false;
        for (cluster, part) in &mut self.parts {
            let offer = offers.get(cluster).filter(|_| self.record.at_home.is_none());
            has_changed |= part.offer.is_some() != offer.is_some();
            part.offer = offer.cloned();
            if part.offer.is_none() {
                part.release_grants();
            }
        }
        has_changed
    }

    pub fn has_offer(&self, cluster: &ClusterId) -> bool {
        self.parts.get(cluster).is_some_and(|part| part.offer.is_some())
    }

    /// Whether the parts lack the room for what has waited, and a member with `room_mb` would help under `offer`.
    pub fn needs_part(&self, offer: &Offer, room_mb: i64, now: Millis) -> bool {
        self.wanted(now).into_values().any(|(ask, wanted)| {
            let room = self.parts.values().map(|part| self.room(part, ask, now)).fold(0, i64::saturating_add);
            self.allowed(offer, ask) > 0 && ask.size().memory_mb() <= room_mb && wanted > room
        })
    }

    pub fn add_part(&mut self, cluster: &ClusterId, offer: Offer, room_mb: i64, now: Millis) {
        self.parts.insert(cluster.clone(), Part { offer: Some(offer), ..Part::new(room_mb, now) });
        self.record.parts.insert(cluster.clone(), PartRecord::default());
        self.is_unsaved = true;
    }

    fn open_asks(&self, now: Millis) -> impl Iterator<Item = (AskKey, &Ask)> {
        let is_there = self.last_call.is_some_and(|(_, time)| now - time < MASTER_AWAY);
        let may_span = is_there && self.record.at_home.is_none();
        self.latest().asks.iter().filter(move |(_, ask)| may_span && ask.count() > 0 && ask.may_leave_home())
    }

    /// Each open ask, with its count less what the parts have granted and the master has yet to get.
    pub(super) fn wanted(&self, now: Millis) -> BTreeMap<AskKey, (&Ask, i64)> {
        let mut wanted =
            BTreeMap::from_iter(self.open_asks(now).map(|(key, ask)| (key, (ask, i64::from(ask.count())))));
        for key in self.parts.values().flat_map(|part| part.news.grants.values()).filter_map(|grant| grant.ask) {
            wanted.entry(key).and_modify(|(_, count)| *count = (*count - 1).max(0));
        }
        wanted
    }

    /// The parts with room share an ask by weight. Each other is asked for one, so that its RM tells when it has room.
    pub(super) fn share(&self, part: &Part, ask: &Ask, wanted: i64, now: Millis) -> i64 {
        let weight = |part: &Part| match &part.offer {
            Some(offer) if part.is_up && self.room(part, ask, now) > 0 => offer.weight,
            _ => 0.0,
        };
        let all: f64 = self.parts.values().map(weight).sum();
        let share = if all > 0.0 {
            (wanted as f64 * weight(part) / all).ceil() as i64
        } else {
            wanted / self.parts.len() as i64
        };
        share.max(1).min(wanted).min(self.limit(part, ask, now))
    }

    /// The most containers of an ask that a part may be asked for.
    pub(super) fn limit(&self, part: &Part, ask: &Ask, now: Millis) -> i64 {
        let fits = part.largest_container.as_ref().is_none_or(|largest| ask.size().fits_in(largest));
        part.offer
            .as_ref()
            .filter(|_| fits && part.why_paused(now).is_none())
            .map_or(0, |offer| self.allowed(offer, ask))
    }

    fn allowed(&self, offer: &Offer, ask: &Ask) -> i64 {
        let budget = offer.budget.iter().flat_map(|budget| budget.left.iter().map(|left| (left, budget.listed_at)));
        let size = ask.size();
        let each = budget.filter(|((name, _), _)| size.get(name) > 0).map(|((name, left), listed_at)| {
            let since = self.granted.0.iter().filter(|(time, _)| *time >= listed_at);
            since.fold(left, |left, (_, granted)| left.saturating_sub(granted.get(name))).max(0) / size.get(name)
        });
        if ask.since <= offer.waited_since && offer.grants_all_of(&size) { each.min().unwrap_or(i64::MAX) } else { 0 }
    }

    /// How many containers of an ask a part is likely to grant. Some schedulers count only memory.
    fn room(&self, part: &Part, ask: &Ask, now: Millis) -> i64 {
        let since = if part.is_up { part.asked_since } else { Some(part.heard_at) };
        let room_mb = match since {
            Some(since) if now - since >= STALLED => 0,
            _ => part.expected_room_mb.unwrap_or(part.headroom.memory()).max(0),
        };
        (room_mb / ask.size().memory_mb().max(1)).min(self.limit(part, ask, now))
    }
}
