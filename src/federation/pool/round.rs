//! One pass over the line. Every replica makes it, to learn why jobs wait. Only the one with the lease acts on it.

use std::borrow::Cow;
use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;
use std::time::Duration;

use futures::future::join_all;
use tokio::time::{Instant, timeout};
use yarn_api::ApplicationId;

use super::Pool;
use super::release::{End, Release};
use crate::federation::place::{Admission, FailedMembers};
use crate::federation::{Error, Origin, RequestContext};
use crate::member::Freshness;
use crate::model::{Intent, MemberName, QuotaKey};
use crate::pool::{Admitted, HeldJob, Order, QuotaState, Shares};
use crate::routing::{Decision, Hold, Job, KeptRoom, Verdict};
use crate::store::{self, Cipher, Millis};

/// A slow member must not hold up the others.
const MEMBERS_WAIT: Duration = Duration::from_millis(250);
const LISTS_AGE: Duration = Duration::from_millis(150);
const MOST_CHANGES: usize = 64;
/// The pause is so many times the round, up to the longest.
const PAUSE_PER_ROUND: u32 = 4;
const LONGEST_PAUSE: Duration = Duration::from_secs(2);
/// Smaller jobs may pass a job until it has waited so long. Then it keeps what becomes free on one member.
const KEEPS_ROOM_MS: Millis = 2000;
/// The jobs that it waits for may run for days, so it lets others pass in every second period of this length.
const PERIOD_MS: Millis = 60_000;

const UNSURE: &str = "The store was restored or has restarted, and each cluster must say that it does not have the job";
const NO_KEY: &str = "It was encrypted with a key that pool.key_file lacks";
const HAS_ROOM: &str = "A cluster has room, and it is about to be sent there";

/// What a round has found.
#[derive(Default)]
pub struct Findings {
    /// By the oldest job of each class.
    pub reasons: HashMap<ApplicationId, Arc<str>>,
    /// What the jobs wait for. A new job that would take any of it joins the line.
    pub kept: KeptRoom,
    /// How many jobs wait for each.
    pub quotas: BTreeMap<QuotaKey, usize>,
    pub shares: Shares,
}

struct Round<'r> {
    pool: &'r Pool,
    context: &'r RequestContext,
    cipher: Cipher,
    is_leader: bool,
    now: Millis,
    quotas: QuotaState<'r>,
    /// By the jobs that have waited long.
    kept: KeptRoom,
    /// The jobs that lack nothing on that member but a node that fits.
    lacking_node: Vec<(MemberName, Arc<HeldJob>)>,
    failed: FailedMembers,
    /// The decisions to hold that are the same for every user.
    blocked: HashMap<(Option<String>, Job, Vec<MemberName>), Decision>,
    findings: Findings,
    releases: Vec<Release>,
    ends: Vec<End>,
}

enum Step {
    Waits(Arc<str>),
    Released,
    Ended,
}

impl Pool {
    /// Gives the least pause before the next round, if jobs wait.
    pub(super) async fn round(&self, expects_submits: bool) -> Result<Option<Duration>, Error> {
        self.follow().await?;
        let (context, is_leader) = (&self.members.own_context(), self.lease.is_held() && !self.tasks.is_closed());
        if is_leader {
            self.attend_to_due(context).await?;
        }
        let has_jobs = self.state.copy.line().totals().jobs > 0;
        if has_jobs || expects_submits {
            let active = context.enabled_states().filter(|state| state.member.intent() == Intent::Active);
            let reads = Vec::from_iter(active.map(|state| state.update_room(context.config(), Freshness::Latest)));
            _ = timeout(MEMBERS_WAIT, join_all(reads)).await;
        }
        if !has_jobs {
            self.state.last_round.store(Arc::default());
            return Ok(None);
        }
        let mut round = Round {
            pool: self,
            context,
            cipher: self.store.cipher(&context.config().pool.keys)?,
            is_leader,
            quotas: self.quota_state(context, LISTS_AGE).await?,
            now: store::now(),
            kept: KeptRoom::default(),
            lacking_node: Vec::new(),
            failed: self.lately_failed(),
            blocked: HashMap::new(),
            findings: Findings::default(),
            releases: Vec::new(),
            ends: Vec::new(),
        };
        let began = Instant::now();
        let is_cut_short = round.run().await;
        let (pause, Round { mut findings, releases, ends, .. }) = (PAUSE_PER_ROUND * began.elapsed(), round);
        if is_cut_short {
            findings.add_rest_of(&self.state.last_round.load());
        }
        self.state.last_round.store(findings.into());
        let (has_released, ()) = tokio::join!(self.release_all(releases), self.end_all(ends));
        Ok(Some(if is_cut_short && has_released { Duration::ZERO } else { pause.clamp(LISTS_AGE, LONGEST_PAUSE) }))
    }
}

impl Findings {
    /// For the part of the line that a round did not reach.
    fn add_rest_of(&mut self, last: &Self) {
        self.kept.extend(&last.kept);
        last.quotas.iter().for_each(|(key, jobs)| _ = self.quotas.entry(key.clone()).or_insert(*jobs));
    }
}

impl Round<'_> {
    /// Says whether it stopped before the end of the line.
    async fn run(&mut self) -> bool {
        let (copy, began) = (&self.pool.state.copy, Instant::now());
        let members = Vec::from_iter(self.context.enabled_states().map(|state| state.queues()));
        self.findings.shares = Shares::new(copy.line().queues().keys(), &members);
        let mut order = Order::new(copy.line().heads(), self.findings.shares.clone());
        while let Some(head) = order.next() {
            if self.releases.len() + self.ends.len() >= MOST_CHANGES
                || (!self.releases.is_empty() && began.elapsed() > MEMBERS_WAIT)
            {
                return true;
            }
            let step = self.step(&head.job, head.waiting).await;
            match step.unwrap_or_else(|error| Step::Waits(error.message().into())) {
                Step::Waits(reason) => _ = self.findings.reasons.insert(head.job.id, reason),
                Step::Released => order.note_release(&head, copy.line().after(&head.job)),
                Step::Ended => order.note_end(&head, copy.line().after(&head.job)),
            }
        }
        false
    }

    /// `held` is the oldest of the `waiting` jobs of its class.
    async fn step(&mut self, held: &Arc<HeldJob>, waiting: usize) -> Result<Step, Error> {
        let (Pool { placer, store, .. }, config) = (self.pool, self.context.config());
        if held.may_have_been_sent(store.restored_at()) {
            return Ok(Step::Waits(UNSURE.into()));
        }
        if !self.cipher.has_key(&held.key_id) {
            return Ok(self.wait_or_fail(held, NO_KEY));
        }
        let context = &self.as_owner(held);
        let job = placer.complete(context, held.job.clone()).await?;
        let route = config.routes.matching(&job);
        let holds = route.hold && !self.is_overdue(held);
        let shape = (route.name.clone(), job.needs(), held.clusters.clone());
        let mut decision = match self.blocked.get(&shape).filter(|_| holds) {
            Some(decision) => self.admission(holds).apply_quotas(context, &job, decision.clone()),
            None => placer.assess(context, &job, &self.failed, &self.admission(holds)),
        };
        match &decision.outcome {
            Verdict::Placed { cluster, .. } if self.is_leader => {
                self.send_ahead(cluster).await?;
                let rights = context.all.states[cluster].update_rights(context.caller(), Freshness::Any);
                _ = timeout(MEMBERS_WAIT, rights).await;
                decision = placer.place_now(context, &job, &self.failed, &self.admission(holds));
            }
            // The members are read again before a job fails.
            Verdict::Refused { .. } if self.is_leader => {
                decision = placer.place(context, &job, &self.failed, &self.admission(holds)).await?;
            }
            _ => {}
        }
        let (over_quota, quota) =
            (decision.over_quota.clone(), self.admission(holds).quota_for(context, &job, &decision));
        Ok(match (&decision.outcome, over_quota) {
            (Verdict::Refused { message, .. }, _) => self.fail(held, message),
            (_, Some(over)) => {
                if over.fits_alone {
                    *self.findings.quotas.entry(over.key.clone()).or_default() += waiting;
                    self.quotas.kept.extend(self.keeps_room(held).then(|| over.key.clone()));
                }
                self.wait_or_fail(held, &over.to_string())
            }
            (Verdict::Placed { cluster, .. }, _) if self.is_leader => {
                let release = Release::new(context.clone(), held.clone(), job, cluster.clone(), decision, quota)?;
                self.add(release);
                Step::Released
            }
            (Verdict::Placed { cluster, .. }, _) => {
                decision
                    .rooms
                    .iter()
                    .filter(|it| it.0 == *cluster)
                    .for_each(|it| self.findings.kept.keep(cluster, &job, &it.1));
                Step::Waits(HAS_ROOM.into())
            }
            (Verdict::Held { message } | Verdict::Wait { message }, _) => {
                let step = self.wait_or_fail(held, message);
                self.keep_room(held, &job, &decision);
                if decision.holds_for_every_user() {
                    self.blocked.insert(shape, decision);
                }
                step
            }
        })
    }

    fn admission(&self, holds: bool) -> Admission<'_> {
        let hold = holds.then_some(Hold { kept: &self.kept, is_in_line: true });
        Admission { hold, may_wait: true, quotas: Cow::Borrowed(&self.quotas) }
    }

    fn keep_room(&mut self, held: &Arc<HeldJob>, job: &Job, decision: &Decision) {
        let lacking = || decision.rooms.iter().filter(|(_, room)| !room.is_ready());
        for (member, room) in lacking() {
            self.findings.kept.keep(member, job, room);
            if room.wait.is_none() {
                // The next read of that member will show whether there is room.
                self.kept.keep(member, job, room);
            } else if room.lacks_node() && !room.may_be_taken && !self.kept.bars(member, job, room) {
                self.lacking_node.push((member.clone(), held.clone()));
            }
        }
        let nearest =
            lacking().filter(|(_, room)| room.limit_mb > 0.0).max_by(|a, b| a.1.free_mb.total_cmp(&b.1.free_mb));
        if let Some((member, room)) = nearest.filter(|(_, room)| self.keeps_room(held) && !room.lacks_node()) {
            self.kept.keep(member, job, room);
        }
    }

    fn keeps_room(&self, held: &HeldJob) -> bool {
        self.has_waited(held, KEEPS_ROOM_MS) && (self.now - held.held_at) / PERIOD_MS % 2 == 0
    }

    /// A later job is about to go to `member`. One that only lacks a node there goes first, since the RM can reserve a
    /// node for it, and the gateway cannot.
    async fn send_ahead(&mut self, member: &MemberName) -> Result<(), Error> {
        let Some((_, held)) = self.lacking_node.iter().find(|it| it.0 == *member).cloned() else { return Ok(()) };
        self.lacking_node.retain(|it| it.1.id != held.id);
        let (placer, context) = (&self.pool.placer, self.as_owner(&held).for_member(member.as_str())?);
        let job = placer.complete(&context, held.job.clone()).await?;
        let decision =
            Decision { pinned: false, ..placer.place_now(&context, &job, &self.failed, &self.admission(false)) };
        if let Verdict::Placed { .. } = decision.outcome {
            let quota = self.admission(false).quota_for(&context, &job, &decision);
            self.add(Release::new(self.as_owner(&held), held, job, member.clone(), decision, quota)?);
        }
        Ok(())
    }

    fn add(&mut self, release: Release) {
        self.quotas.admitted.extend(release.attempt.quota.as_ref().map(|quota| Admitted {
            id: release.held.id,
            cluster: release.attempt.member.clone(),
            sending_until: Millis::MAX,
            charge: quota.charge.clone(),
        }));
        self.releases.push(release);
    }

    fn wait_or_fail(&mut self, held: &Arc<HeldJob>, reason: &str) -> Step {
        match self.is_overdue(held) {
            true => {
                self.fail(held, &format!("Heddle held the job for pool.max_hold, and still cannot place it. {reason}"))
            }
            false => Step::Waits(reason.into()),
        }
    }

    fn fail(&mut self, held: &Arc<HeldJob>, diagnostics: &str) -> Step {
        if !self.is_leader {
            return Step::Waits(diagnostics.into());
        }
        self.ends.push(End::failure(held.clone(), diagnostics));
        Step::Ended
    }

    fn as_owner(&self, held: &HeldJob) -> RequestContext {
        RequestContext { origin: Origin::own(held.owner.caller()), ..self.context.with_new_deadline() }
    }

    fn is_overdue(&self, held: &HeldJob) -> bool {
        self.has_waited(held, store::millis(self.context.config().pool.max_hold))
    }

    fn has_waited(&self, held: &HeldJob, time: Millis) -> bool {
        self.now - held.held_at >= time
    }
}
