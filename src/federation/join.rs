//! Which member's report stands for an application that several list.

use std::sync::Arc;

use futures::future::join_all;
use yarn_api::ApplicationId;

use super::Scope;
use crate::member::Member;
use crate::merge::join;
use crate::model::MemberName;
use crate::store::PlacementState;

/// The most records that one list of applications looks up.
const DOUBTS_SETTLED: usize = 100;

impl Scope<'_> {
    /// Runs a merge of application lists, and once more if the known homes settle something that it had to guess.
    pub(super) async fn join_applications<Out, At>(
        &self,
        members: &[&Arc<Member>],
        merge: impl Fn(&join::Rules) -> (Out, join::Join<At>),
    ) -> Out {
        // One member alone shows all that it has.
        let partial_reports = self.named.is_some() || self.member_set.config.merge.partial_reports;
        let mut rules = join::Rules { partial_reports, ..join::Rules::default() };
        let (mut merged, join::Join { doubtful, doubled, mut added, .. }) = merge(&rules);
        if let Some(id) = doubled.first() {
            tracing::warn!(%id, count = doubled.len(), "applications run on two clusters at once; each is listed once");
        }
        let (known, unknown): (Vec<_>, Vec<_>) = doubtful.into_iter().partition(|id| self.known_home(*id).is_some());
        let ids = known.into_iter().chain(unknown.into_iter().take(DOUBTS_SETTLED));
        for (id, name) in join_all(ids.map(|id| self.recorded_home(id))).await.into_iter().flatten() {
            rules.homes.extend(members.iter().position(|member| *member.name() == name).map(|home| (id, home)));
        }
        if !rules.homes.is_empty() {
            (merged, join::Join { added, .. }) = merge(&rules);
        }
        added.into_iter().for_each(|(id, member)| self.note_part(id, members[member]));
        merged
    }

    async fn recorded_home(&self, id: ApplicationId) -> Option<(ApplicationId, MemberName)> {
        if let Some(home) = self.known_home(id) {
            return Some((id, home.name().clone()));
        }
        match self.placement_state(id.into()).await? {
            PlacementState::Bound(cluster, _) => Some((id, self.member_of(&cluster)?.name().clone())),
            _ => None,
        }
    }
}
