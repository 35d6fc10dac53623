//! Limits on what a queue, a user or a group has over all members. A quota admits a job or holds it, and never kills one.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};
use std::sync::Arc;

use serde::{Deserialize, Serialize};
use yarn_api::{ApplicationId, Resource};

use super::Millis;
use crate::model::{ClusterId, MemberName, OverQuota, QuotaKey};
use crate::routing::{Conditions, Job};

/// The number of jobs is counted as one more resource.
pub const JOBS: &str = "jobs";
/// A member that answers is listed at least this often.
const SLOWEST_LIST: Millis = 40_000;

#[derive(Clone, Debug)]
pub struct Quota {
    pub name: String,
    pub when: Conditions,
    pub is_per_user: bool,
    /// What it does not name has no limit.
    pub limits: Resource,
}

/// What one job adds, and to which counts. It is stored with the home, so a field may be added but not renamed.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Charge {
    pub keys: Vec<QuotaKey>,
    pub amount: Resource,
}

/// A job that a replica has lately sent to `cluster`. A list that was asked for after `sending_until` shows it.
#[derive(Clone, Debug)]
pub struct Admitted {
    pub id: ApplicationId,
    pub cluster: ClusterId,
    pub sending_until: Millis,
    pub charge: Charge,
}

/// What the members' lists show.
#[derive(Clone, Debug, Default)]
pub struct QuotaUse {
    pub used: BTreeMap<QuotaKey, Resource>,
    /// When each member's lists were asked for.
    pub listed_at: BTreeMap<ClusterId, Millis>,
    /// The jobs that are in `used`, or that have ended.
    pub listed: HashSet<ApplicationId>,
    /// Those whose reports show no size, as before their scheduler has them.
    pub sizeless: HashSet<ApplicationId>,
    /// What each job has asked for and not got, and under which counts.
    pub asked: HashMap<ApplicationId, Charge>,
    /// The counts that each part is under. A move may leave it in another queue than its job.
    pub keys_of_parts: HashMap<(ApplicationId, MemberName), Vec<QuotaKey>>,
}

/// What the quotas left for a running job's further containers when the members' jobs were listed.
#[derive(Clone, Debug, PartialEq)]
pub struct Budget {
    /// What it does not name has no limit.
    pub left: Resource,
    pub listed_at: Millis,
}

/// All that it takes to judge one job, but for the jobs that were admitted lately.
#[derive(Clone, Debug)]
pub struct QuotaCheck {
    pub charge: Charge,
    /// One for each of its keys.
    limits: Vec<Resource>,
    pub usage: Arc<QuotaUse>,
}

/// What this replica knows of the quotas at one moment.
#[derive(Clone, Debug, Default)]
pub struct QuotaState<'q> {
    pub quotas: &'q [Quota],
    pub usage: Arc<QuotaUse>,
    pub admitted: Vec<Admitted>,
    /// Those whose room is kept for jobs that are ahead in line.
    pub kept: BTreeSet<QuotaKey>,
}

impl Quota {
    fn key_for(&self, job: &Job) -> QuotaKey {
        QuotaKey { name: self.name.clone(), user: self.is_per_user.then(|| job.user.clone()) }
    }
}

impl Charge {
    /// `demand` is what the job holds and has asked for.
    pub fn of(quotas: &[Quota], job: &Job, demand: &Resource) -> Self {
        let mut amount = demand.clone();
        amount.set(JOBS, 1);
        let matching = quotas.iter().filter(|quota| quota.when.hold_for(job));
        Self { keys: matching.map(|quota| quota.key_for(job)).collect(), amount }
    }
}

impl QuotaUse {
    /// A job must be added before its parts, which then count as no further job.
    pub fn add(&mut self, id: ApplicationId, mut charge: Charge) {
        if self.listed.insert(id) {
            self.sizeless.extend((charge.amount.memory_mb() == 0).then_some(id));
        } else {
            charge.amount.set(JOBS, 0);
        }
        for key in charge.keys {
            let used = self.used.entry(key).or_default();
            *used = charge.amount.clone().plus(used);
        }
    }

    /// With those of `admitted` that no list shows yet.
    pub fn of(&self, key: &QuotaKey, admitted: &[Admitted]) -> Resource {
        let is_unlisted = |it: &&Admitted| {
            it.charge.keys.contains(key)
                && (!self.listed.contains(&it.id) || self.sizeless.contains(&it.id))
                && self.listed_at.get(&it.cluster).is_none_or(|listed_at| *listed_at <= it.sending_until)
        };
        let listed = self.used.get(key).cloned().unwrap_or_default();
        admitted.iter().filter(is_unlisted).fold(listed, |used, it| {
            let mut amount = it.charge.amount.clone();
            amount.set(JOBS, (!self.listed.contains(&it.id)).into());
            used.plus(&amount)
        })
    }
}

impl QuotaState<'_> {
    /// `None` if no quota applies to `job`.
    pub fn check_for(&self, job: &Job) -> Option<QuotaCheck> {
        let limits = Vec::from_iter(self.quotas.iter().filter(|it| it.when.hold_for(job)).map(|it| it.limits.clone()));
        let charge = || Charge::of(self.quotas, job, &job.master);
        (!limits.is_empty()).then(|| QuotaCheck { charge: charge(), limits, usage: self.usage.clone() })
    }

    /// For a running job that wants containers of the size of `container` in a part on `member`. `None` if no quota
    /// limits that. `job` stands in for a part that no list shows yet.
    pub fn budget_of(
        &self,
        (id, member): (ApplicationId, &MemberName),
        job: &Job,
        container: &Resource,
    ) -> Result<Option<Budget>, OverQuota> {
        let listed = self.usage.keys_of_parts.get(&(id, member.clone()));
        let applies =
            |(key, quota): &(_, &Quota)| listed.map_or_else(|| quota.when.hold_for(job), |keys| keys.contains(key));
        let mut left = BTreeMap::new();
        for (key, quota) in self.quotas.iter().map(|quota| (quota.key_for(job), quota)).filter(applies) {
            let (all, own) =
                (self.usage.of(&key, &self.admitted), self.usage.asked.get(&id).filter(|it| it.keys.contains(&key)));
            for (name, limit) in quota.limits.iter().filter(|(name, _)| *name != JOBS) {
                // What a part grants comes out of what the job has asked for.
                let used = all.get(name).saturating_sub(own.map_or(0, |own| own.amount.get(name)));
                if container.get(name) > 0 && used.saturating_add(container.get(name)) > limit {
                    return Err(OverQuota { key, reached: Some((name.to_owned(), used, limit)), fits_alone: true });
                }
                let least = left.entry(name).or_insert(i64::MAX);
                *least = limit.saturating_sub(used).min(*least);
            }
        }
        // The list of a member that is down does not age, and must not make the others' grants count for ever.
        let (times, newest) = (self.usage.listed_at.values().copied(), self.usage.listed_at.values().max());
        let listed_at =
            times.filter(|time| Some(&time.saturating_add(SLOWEST_LIST)) >= newest).min().unwrap_or_default();
        Ok((!left.is_empty()).then(|| Budget { left: left.into_iter().collect(), listed_at }))
    }

    pub fn judge(&self, job: &Job) -> Result<(), OverQuota> {
        let Some(check) = self.check_for(job) else { return Ok(()) };
        check.judge(&self.admitted)?;
        let kept = check.charge.keys.into_iter().find(|key| self.kept.contains(key));
        kept.map_or(Ok(()), |key| Err(OverQuota { key, reached: None, fits_alone: true }))
    }
}

impl QuotaCheck {
    /// A submit shows only the master, so a limit that is reached keeps out even a job whose master needs none of it.
    pub fn judge(&self, admitted: &[Admitted]) -> Result<(), OverQuota> {
        for (key, limits) in self.charge.keys.iter().zip(&self.limits) {
            let all = self.usage.of(key, admitted);
            for (name, limit) in limits.iter() {
                let (used, needed) = (all.get(name), self.charge.amount.get(name).max(1));
                if used.saturating_add(needed) > limit {
                    let fits_alone = limits.iter().all(|(name, limit)| self.charge.amount.get(name).max(1) <= limit);
                    return Err(OverQuota {
                        key: key.clone(),
                        reached: Some((name.to_owned(), used, limit)),
                        fits_alone,
                    });
                }
            }
        }
        Ok(())
    }
}
