//! The records of held jobs.
//!
//! A held job has a record in `heddle_homes` too, which is marked as held. Both change in one transaction, so a kill, a
//! release and a repeated submit each find what the others did.

use super::cipher::Cipher;
use super::homes::key_values;
use super::id_counter::IdCounter;
use super::sql::{Rows, Statement, Transaction, Value};
use super::writer::Batch;
use super::{Attempt, AttemptReason, AttemptResult, AuditRecord, Error, Event, Home, Key, Lease, Millis, Store, now};
use crate::model::ClusterId;
use crate::pool::{HeldJob, HeldState};
use crate::routing::Placement;
use crate::telemetry::StoreUse;

/// How many one read gives.
pub const HELD_PAGE: usize = 1000;
const PURGE_STEP: i64 = 200;

/// A job that is about to be held, with its encrypted request.
#[derive(Clone, Debug)]
pub struct NewHold {
    job: HeldJob,
    request: String,
    pub(super) placement: Placement,
}

impl NewHold {
    /// `None` if `cipher` lacks the job's key.
    pub fn new(job: HeldJob, placement: Placement, request: Vec<u8>, cipher: &Cipher) -> Option<Self> {
        Some(Self { request: cipher.encrypt_request(&job, request)?, job, placement })
    }
}

impl Store {
    /// `None` unless the gateway answers for the job.
    pub async fn held_job(&self, id: yarn_api::ApplicationId) -> Result<Option<HeldJob>, Error> {
        let jobs = decode(&self.read(select_all().where_key(id.into())).await?)?;
        Ok(jobs.into_iter().find(|job| job.state != HeldState::Released))
    }

    /// `None` if it is gone, or cannot be decrypted.
    pub async fn held_request(&self, job: &HeldJob, cipher: &Cipher) -> Result<Option<Vec<u8>>, Error> {
        let rows =
            self.read(Statement::new("SELECT request FROM heddle_held_requests").where_key(job.id.into())).await?;
        Ok(rows.column::<String>()?.first().and_then(|stored| cipher.decrypt_request(job, stored)))
    }

    pub async fn last_held_version(&self) -> Result<i64, Error> {
        Ok(self.read(last_version()).await?.column()?.pop().unwrap_or_default())
    }

    /// The next page of the jobs that have changed since `version`. Up to the version `start`, it gives only those that
    /// are live or that ended after `ended_after`.
    pub async fn held_after(&self, version: i64, start: i64, ended_after: Millis) -> Result<Vec<HeldJob>, Error> {
        let statement = select_all().sql(" WHERE version > ").value(version).sql(" AND (version > ").value(start);
        let statement = statement
            .sql(" OR state = 'live' OR state = 'ended' AND version > ")
            .value(Event::first_id_at(ended_after));
        decode(&self.read(statement.sql(") ORDER BY version LIMIT ").value(HELD_PAGE as i64)).await?)
    }

    /// When this replica last found that the store may have lost writes.
    pub fn restored_at(&self) -> Millis {
        self.backend.highest.lock().restored_at
    }

    /// Replaces `seen` by `changed`, unless it has changed meanwhile. Says whether it did.
    pub async fn change_held(
        &self,
        seen: &HeldJob,
        changed: HeldJob,
        audit: Option<AuditRecord>,
    ) -> Result<bool, Error> {
        let (key, version) = (seen.id.into(), seen.version);
        self.write(Some(key), move |batch| {
            let is_current =
                batch.current_held(key, version).is_some() && !changed.may_have_been_sent(batch.id_counter.restored_at);
            if is_current {
                batch.put_held(changed);
                audit.map(|record| batch.record(record));
            }
            is_current
        })
        .await
    }

    /// Records that a member has a job whose release a restore has lost.
    pub async fn note_held_found(&self, key: Key, cluster: ClusterId) -> Result<(), Error> {
        self.write(Some(key), move |batch| {
            batch.homes.entry(key).and_modify(|home| home.member = Some(cluster));
            batch.end_attempt(key, AttemptResult::Accepted);
        })
        .await
    }

    /// Deletes the jobs that were released before the first time, or that ended before the second.
    pub async fn purge_held(&self, released: Millis, ended: Millis) -> Result<(), Error> {
        for (state, cutoff) in [("released", released), ("ended", ended)] {
            let step = Statement::new(
                "DELETE FROM heddle_held WHERE version IN (SELECT version FROM heddle_held WHERE state = ",
            );
            let step = step.value(state).sql(" AND version < ").value(Event::first_id_at(cutoff));
            let step = step.sql(" LIMIT ").value(PURGE_STEP).sql(") RETURNING version, record");
            let purge = async || {
                let (mut transaction, _) = IdCounter::lock(&self.backend.database).await?;
                let jobs = decode(&transaction.run(step.clone()).await?)?;
                for job in jobs.iter().filter(|job| job.has_ended()) {
                    let retire = Statement::new("UPDATE heddle_homes SET member = NULL, is_held = 0");
                    transaction.run(retire.where_key(job.id.into())).await?;
                }
                transaction.commit().await.map(|()| jobs.len())
            };
            while self.backend.watch(StoreUse::Write, purge()).await? > 0 {}
        }
        Ok(())
    }
}

impl Lease {
    /// Records an attempt to send `seen`, and gives the member to send it to. Only the `first` attempt chooses one. `None`
    /// if the job has changed, if it may not go there now, or if another replica has the lease.
    pub async fn claim_release(
        &self,
        seen: &HeldJob,
        lasts: Millis,
        first: Option<Attempt>,
    ) -> Result<Option<ClusterId>, Error> {
        let (key, version, holder) = (seen.id.into(), seen.version, self.holder.clone());
        let usage = first.as_ref().and_then(|attempt| Some(attempt.quota.as_ref()?.usage.clone()));
        self.store
            .write_under(Some(key), usage, move |batch| {
                let is_sure = |job: &&HeldJob| !job.may_have_been_sent(batch.id_counter.restored_at);
                let job = batch
                    .current_held(key, version)
                    .filter(is_sure)
                    .filter(|_| batch.lease_holder == Some(holder))?
                    .clone();
                let (mut home, tries) = match (&job.state, first) {
                    (
                        HeldState::Waiting,
                        Some(Attempt { member, basis: AttemptReason::Placed(placement), quota, .. }),
                    ) => {
                        let is_open = !batch.intents.contains_key(&member);
                        let quotas = is_open.then(|| batch.admit(key, &member, quota, lasts).ok())??;
                        let home = Home::new(member, serde_json::to_string(&placement).ok(), batch.now);
                        (Home { is_held: true, quotas, ..home }, 1)
                    }
                    (HeldState::Sending { tries, .. }, _) => (batch.homes.get(&key)?.clone(), tries + 1),
                    _ => return None,
                };
                let member = home.member.clone()?;
                home.begin(batch.now, lasts);
                batch.put_held(HeldJob { state: HeldState::Sending { retry_at: home.sending_until, tries }, ..job });
                batch.homes.insert(key, home);
                Some(member)
            })
            .await
    }
}

impl Batch {
    pub(super) fn hold(&mut self, hold: NewHold) {
        let (key, placement) = (hold.job.id.into(), serde_json::to_string(&hold.placement).ok());
        self.homes.insert(key, Home::held(placement, self.now));
        self.requests.push((key, hold.request));
        self.put_held(HeldJob { checked_at: self.now.max(self.id_counter.restored_at + 1), ..hold.job });
    }

    /// Follows the end of an attempt to send a held job.
    pub(super) fn follow_home(&mut self, key: Key, ending: AttemptResult) {
        let Some((job, home)) = self.held.get(&key).filter(|job| job.is_live()).zip(self.homes.get(&key)) else {
            return;
        };
        let state = match ending {
            AttemptResult::Accepted => HeldState::Released,
            AttemptResult::Unsent if home.attempts == 0 => HeldState::Waiting,
            _ => return,
        };
        self.put_held(HeldJob { state, ..job.clone() });
    }

    fn current_held(&self, key: Key, version: i64) -> Option<&HeldJob> {
        self.held.get(&key).filter(|job| job.version == version)
    }

    fn put_held(&mut self, job: HeldJob) {
        let key = job.id.into();
        if let Some(home) = self.homes.get_mut(&key) {
            match job.state {
                HeldState::Sending { .. } => {}
                HeldState::Released => home.is_held = false,
                HeldState::Waiting | HeldState::Ended { .. } => {
                    *home = Home::held(home.placement.take(), home.placed_at)
                }
            }
        }
        self.held.insert(key, HeldJob { version: 0, ..job });
    }

    /// Reads the held jobs among its homes, and who may release them.
    pub(super) async fn load_held(&mut self, transaction: &mut Transaction) -> Result<(), Error> {
        let keys = Vec::from_iter(self.homes.iter().filter(|(_, home)| home.is_held).map(|(key, _)| key_values(*key)));
        if !keys.is_empty() {
            let wanted = Statement::new("WITH wanted (k, t, s) AS (").rows(keys).sql(") SELECT version, record");
            let wanted = wanted
                .sql(" FROM wanted CROSS JOIN heddle_held WHERE kind = k AND id_timestamp = t AND id_sequence = s");
            self.held = decode(&transaction.run(wanted).await?)?.into_iter().map(|job| (job.id.into(), job)).collect();
            let holder = Statement::new("SELECT holder FROM heddle_lease WHERE held_until >= ").value(self.now);
            self.lease_holder = transaction.run(holder).await?.column()?.pop();
        }
        Ok(())
    }

    /// Versions follow the clock, so a store that is restored gives none twice.
    pub(super) async fn save_held(&self, transaction: &mut Transaction) -> Result<(), Error> {
        let changed = Vec::from_iter(self.held.values().filter(|job| job.version == 0));
        if changed.is_empty() {
            return Ok(());
        }
        let last: i64 = transaction.run(last_version()).await?.column()?.pop().unwrap_or_default();
        let mut rows = Vec::new();
        for (version, job) in (Event::first_id_at(now()).max(last + 1)..).zip(&changed) {
            let record = serde_json::to_string(job).map_err(damaged)?;
            let state = match job.state {
                HeldState::Waiting | HeldState::Sending { .. } => "live",
                HeldState::Released => "released",
                HeldState::Ended { .. } => "ended",
            };
            rows.push(key_values(job.id.into()).into_iter().chain([
                version.into(),
                state.into(),
                record.as_str().into(),
            ]));
        }
        let save = Statement::new("INSERT INTO heddle_held (kind, id_timestamp, id_sequence, version, state, record)");
        let replace = " ON CONFLICT (kind, id_timestamp, id_sequence) DO UPDATE SET version = excluded.version, \
                       state = excluded.state, record = excluded.record";
        transaction.run(save.rows(rows).sql(replace)).await?;
        if !self.requests.is_empty() {
            let row =
                |(key, request): &(Key, String)| key_values(*key).into_iter().chain([Value::from(request.as_str())]);
            let save = Statement::new("INSERT INTO heddle_held_requests (kind, id_timestamp, id_sequence, request)");
            transaction.run(save.rows(self.requests.iter().map(row)).sql(" ON CONFLICT DO NOTHING")).await?;
        }
        for job in changed.iter().filter(|job| !job.is_live()) {
            transaction.run(Statement::new("DELETE FROM heddle_held_requests").where_key(job.id.into())).await?;
        }
        Ok(())
    }
}

pub(super) fn select_all() -> Statement {
    Statement::new("SELECT version, record FROM heddle_held")
}

fn last_version() -> Statement {
    Statement::new("SELECT version FROM heddle_held ORDER BY version DESC LIMIT 1")
}

pub(super) fn decode(rows: &Rows) -> Result<Vec<HeldJob>, Error> {
    let job =
        |(version, record): (i64, String)| Ok(HeldJob { version, ..serde_json::from_str(&record).map_err(damaged)? });
    rows.decode()?.into_iter().map(job).collect()
}

fn damaged(error: serde_json::Error) -> Error {
    Error::Damaged(format!("heddle_held holds an invalid record ({error})"))
}
