//! A master's registration: at its start, and again after its home has restarted.

use std::mem::take;

use yarn_api::proto::Malformed;

use super::containers::Grant;
use super::known::Known;
use super::{RegisterResponse, Span};

const LONGEST_ACL: usize = 64 << 10;

impl Span {
    /// The master of `attempt` has logged in. A later attempt starts with nothing asked for.
    pub fn begin_attempt(&mut self, attempt: i32) {
        if attempt > self.record.attempt {
            self.note_reply_received();
            let containers = take(&mut self.record.known.containers).for_next_attempt();
            self.record.known = Known { containers, ..Known::default() };
            (self.record.attempt, self.record.at_home, self.record.is_registered) = (attempt, None, false);
            (self.last_call, self.is_unsaved) = (None, true);
            // Only then does an RM give the nodes' tokens again.
            self.parts.values_mut().for_each(|part| part.begin_attempt());
        }
    }

    /// Whether a part with containers has yet to list them for a new master.
    pub fn awaits_lists(&self) -> bool {
        let has_containers = |cluster| self.latest().containers.in_part(cluster).next().is_some();
        let mut live = self.parts.iter().filter(|(cluster, _)| self.record.parts[cluster].end.is_none());
        !self.record.is_registered && live.any(|(cluster, part)| has_containers(cluster) && part.list().is_none())
    }

    /// Makes the home's reply into the master's. A new master gets the parts' containers if the job `keeps` them.
    pub fn register(&mut self, reply: &mut RegisterResponse, keeps: bool) -> Result<(), Malformed> {
        let kept_at_home = Grant::read_all(&reply.containers_from_previous_attempts)?;
        self.note_reply_received();
        let (known, mut kept) = (&mut self.record.known, Vec::new());
        if !self.record.is_registered {
            self.record.at_home = None;
            let before = known.containers.clone();
            let listed = |cluster: &_, number| self.parts.get(cluster)?.list()?.containers.get(&number);
            known.containers.retain_lent(|cluster, number| {
                keeps && !before.is_released(number) && listed(cluster, number).is_some()
            });
            for (cluster, part) in &self.parts {
                kept.extend(known.containers.in_part(cluster).filter_map(|number| listed(cluster, number).cloned()));
                reply.nm_tokens_from_previous_attempts.extend(part.news.tokens.values().filter(|_| keeps).cloned());
            }
            for (cluster, part) in &mut self.parts {
                let dropped = before.in_part(cluster).filter(|number| !known.containers.runs_in(cluster, *number));
                dropped.for_each(|number| part.release(number));
            }
        }
        // The master states all its asks again.
        known.asks = Default::default();
        reply.containers_from_previous_attempts = [known.admit_kept(kept_at_home), kept].concat();
        let acls = reply.application_ac_ls.iter().filter(|it| matches!(it.access_type(), 1 | 2));
        // A part without the ACL is open to its owner alone.
        let acls = acls.filter(|it| it.acl().len() <= LONGEST_ACL);
        self.record.acls = acls.map(|it| (it.access_type(), it.acl().to_owned())).collect();
        (self.record.is_registered, self.is_unsaved) = (true, true);
        Ok(())
    }
}
