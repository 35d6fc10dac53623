//! The recorded placements, and what other routes would have made of them.

use schemars::JsonSchema;
use serde::Serialize;

use super::span::SpanStatus;
use super::{Error, Members, SystemGroups};
use crate::config::Groups;
use crate::model::MemberName;
use crate::routing::{self, Change, Placement, Routes};
use crate::store::{self, Home, Key, Millis, Store};

const PAGE: u32 = 1000;
/// A replay counts every change, but lists only so many.
const LISTED: usize = 1000;

pub struct Placements {
    store: Store,
    members: Members,
    groups: SystemGroups,
}

#[derive(Debug, Serialize, JsonSchema)]
pub struct PlacementRecord {
    pub id: String,
    /// None once it was forgotten.
    pub cluster: Option<MemberName>,
    pub state: &'static str,
    pub time: Millis,
    /// None for an id that was found on a member, rather than placed there.
    pub placement: Option<Placement>,
    /// For a job of a route with `span`, when it is asked for by its id.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub span: Option<SpanStatus>,
}

#[derive(Debug, Default, Serialize, JsonSchema)]
pub struct Replay {
    pub replayed: usize,
    pub changed: usize,
    /// The newest first.
    pub changes: Vec<ChangedJob>,
}

#[derive(Debug, Serialize, JsonSchema)]
pub struct ChangedJob {
    id: String,
    user: String,
    #[serde(flatten)]
    change: Change,
}

impl Placements {
    pub(super) fn new(store: Store, members: Members, groups: SystemGroups) -> Self {
        Self { store, members, groups }
    }

    fn describe(&self, key: Key, home: &Home) -> PlacementRecord {
        let state = match home {
            Home { is_held: true, accepted: true, .. } => "held",
            Home { accepted: true, .. } => "accepted",
            _ if home.is_imported() => "imported",
            Home { attempts: 0, .. } => "unsent",
            _ if home.is_in_flight(store::now()) => "sending",
            _ if home.attempts == home.refusals => "refused",
            _ => "unanswered",
        };
        PlacementRecord {
            id: key.to_string(),
            cluster: home.member.as_ref().map(|cluster| self.members.name_of(cluster)),
            state,
            time: home.placed_at,
            placement: home.placement(),
            span: None,
        }
    }

    /// Another's record is as good as absent if a `user` is given.
    pub async fn placement(&self, user: Option<&str>, key: Key) -> Result<Option<PlacementRecord>, store::Error> {
        let record = self.store.home(key).await?.map(|home| self.describe(key, &home));
        let is_of =
            |record: &PlacementRecord, user: &str| record.placement.as_ref().is_some_and(|it| it.job.user == user);
        let mut record = record.filter(|record| user.is_none_or(|user| is_of(record, user)));
        if let (Key::Application(id), Some(PlacementRecord { placement: Some(placement), span, .. })) =
            (key, &mut record)
            && placement.job.span.is_some()
        {
            *span = Some(SpanStatus::of(placement, self.store.span(id).await?, &self.members));
        }
        Ok(record)
    }

    /// The newest first, and only those of `user` if one is given.
    pub async fn placements(
        &self,
        user: Option<&str>,
        before: Option<(Millis, Key)>,
        limit: u32,
    ) -> Result<Vec<PlacementRecord>, store::Error> {
        let homes = self.store.homes(user, before, limit).await?;
        Ok(homes.iter().map(|(key, home)| self.describe(*key, home)).collect())
    }

    /// Replays the `last` records under other routes.
    pub async fn replay(&self, routes: &Routes, groups: &Groups, last: u32) -> Result<Replay, Error> {
        let (mut replay, mut before, mut left) = (Replay::default(), None, last);
        while left > 0 {
            let page = self.store.homes(None, before, left.min(PAGE)).await?;
            for (key, mut placement) in page.iter().filter_map(|(key, home)| Some((key, home.placement()?))) {
                if routes.use_groups() {
                    placement.job.groups = self.groups.of(&placement.job.user, groups).await?;
                }
                replay.replayed += 1;
                let Some(change) = routing::replay(routes, &placement) else { continue };
                replay.changed += 1;
                if replay.changes.len() < LISTED {
                    replay.changes.push(ChangedJob { id: key.to_string(), user: placement.job.user, change });
                }
            }
            let Some((key, home)) = page.last() else { break };
            (before, left) = (Some((home.placed_at, *key)), left.saturating_sub(PAGE));
        }
        Ok(replay)
    }
}
