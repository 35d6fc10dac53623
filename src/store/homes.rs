//! Reading and writing the records of homes.

use std::collections::BTreeMap;

use sqlx_macros::FromRow;

use super::sql::{Rows, Statement, Value};
use super::writer::Batch;
use super::{Attempt, AttemptReason, AttemptResult, AuditRecord, Error, Home, Key, Millis, Store, id_counter, purge};
use crate::model::{Cluster, ClusterId, Intent};

/// All but those that are stored as a number and read as a truth.
const COLUMNS: &str = "kind, id_timestamp, id_sequence, member, attempts, refusals, sending_until, placed_at, touched_at, placement, quotas";
const TRUTHS: &str = ", accepted <> 0 AS accepted, is_held <> 0 AS is_held";
pub(super) const KEY: &str = "(kind, id_timestamp, id_sequence)";

/// What the store knows of an id.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum PlacementState {
    /// It can go to no other member.
    Bound(ClusterId, Home),
    /// The same, unless another member has it. For one, the record was still open when the store was restored.
    MaybeBound(ClusterId, Home),
    /// The gateway answers for it. It names the member that the job is being sent to, if there is one.
    Held(Option<ClusterId>),
    /// Issued under the current timestamp and never sent, so it runs nowhere.
    Fresh,
    /// It may run anywhere: an RM issued it, or its record was lost with a restored backup.
    Unknown,
    /// Its record is gone, or its home is. It must not be placed again.
    Retired,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Claim {
    /// The attempt is on record. Send it to this member, which need not be the one that was asked for.
    Granted(ClusterId),
    /// The operator has closed that member to new jobs.
    Closed(Intent),
    /// The store was just restored, and an attempt that it lost may still reach a member.
    JustRestored,
    /// The gateway holds the job, or did until it ended.
    Held,
    /// Another job has taken the last of a quota.
    OverQuota,
    Retired,
}

#[derive(FromRow)]
struct Record {
    kind: String,
    id_timestamp: i64,
    id_sequence: i64,
    #[sqlx(flatten)]
    home: Home,
}

/// What the store knows of an id besides its record.
#[derive(FromRow)]
struct Context {
    has_record: bool,
    timestamp: i64,
    last_issued: i64,
    marks: i64,
    restored_at: Millis,
    is_copy: bool,
}

impl Store {
    pub async fn placement_state(&self, key: Key) -> Result<PlacementState, Error> {
        // One statement sees one moment, so a purge cannot slip between the record and the mark that replaces it.
        let statement = Statement::new("SELECT home.*, home.kind IS NOT NULL AS has_record, ")
            .sql("store.id_timestamp AS timestamp, store.id_sequence AS last_issued, ");
        let statement = purge::count_marks(statement, key).sql(" AS marks, store.restored_at, ");
        let statement = id_counter::is_copy(statement, &self.backend.database)
            .sql(" FROM heddle_store store LEFT JOIN (SELECT ")
            .sql(COLUMNS)
            .sql(TRUTHS)
            .sql(" FROM heddle_homes")
            .where_key(key)
            .sql(") home ON TRUE");
        let rows = self.read(statement).await?;
        let Context { has_record, timestamp, last_issued, marks, restored_at, is_copy } = id_counter::sole_row(&rows)?;
        // No write may have noticed the restore yet.
        let restored_at = if is_copy { Millis::MAX } else { restored_at };
        if has_record && let Some((_, home)) = decode(&rows)?.pop() {
            match home.member.clone() {
                member if home.is_held => return Ok(PlacementState::Held(member.filter(|_| !home.accepted))),
                None => return Ok(PlacementState::Retired),
                Some(member) if home.is_bound() && home.is_outdated(restored_at) => {
                    return Ok(PlacementState::MaybeBound(member, home));
                }
                Some(member) if home.is_bound() => return Ok(PlacementState::Bound(member, home)),
                // Nothing was sent, so the record says nothing of where the id may run by now.
                Some(_) => {}
            }
        }
        let issued = key.timestamp() == timestamp && (1..=last_issued).contains(&key.sequence());
        Ok(match (marks, issued && !is_copy) {
            (1.., _) => PlacementState::Retired,
            (_, true) => PlacementState::Fresh,
            (_, false) => PlacementState::Unknown,
        })
    }

    /// Records an attempt before it is sent. This is the compare-and-swap: the home becomes the attempt's member only if
    /// every earlier attempt, by any replica, has ended as unsent.
    ///
    /// With a granted attempt, `audit` is stored too, and replaced by what was stored.
    pub async fn claim(&self, key: Key, attempt: Attempt, audit: &mut AuditRecord) -> Result<Claim, Error> {
        let (Attempt { member, basis, lasts, quota }, record) = (attempt, audit.clone());
        let found = matches!(basis, AttemptReason::Found);
        let (placement, hold) = match basis {
            AttemptReason::Placed(placement) => (serde_json::to_string(&placement).ok(), None),
            AttemptReason::Held(hold) => (None, Some(hold)),
            AttemptReason::Repeat | AttemptReason::Found => (None, None),
        };
        let claim = self.write_under(Some(key), quota.as_ref().map(|quota| quota.usage.clone()), move |batch| {
            if batch.homes.get(&key).is_some_and(|home| home.is_held) {
                return (Claim::Held, batch.record(record.held()));
            }
            let (recorded, restored_at) = (batch.homes.get(&key), batch.id_counter.restored_at);
            let may_have_been_sent = key.timestamp() != batch.id_counter.timestamp
                && recorded.is_none_or(|home| home.is_outdated(restored_at));
            if may_have_been_sent && !found && batch.now < restored_at.saturating_add(lasts) {
                return (Claim::JustRestored, record);
            }
            let mut home = match (recorded, batch.intents.get(&member), hold) {
                (Some(home), ..) if (home.is_bound() && !(may_have_been_sent && found)) || home.member.is_none() => {
                    let mut home = home.clone();
                    // An id whose submit was refused, or never arrived, must not be a way around a quota.
                    if let Some(bound) = home.member.as_ref().filter(|_| quota.is_some() && !home.accepted) {
                        let Ok(quotas) = batch.admit(key, bound, quota, lasts) else {
                            return (Claim::OverQuota, record);
                        };
                        home.quotas = quotas;
                    }
                    home
                }
                // The job was held when this submit began, and has been purged since.
                (.., None) if member == ClusterId::pool() => return (Claim::Retired, record),
                (.., Some(hold)) => {
                    batch.hold(*hold);
                    batch.id_counter.skip_past(key);
                    return (Claim::Held, batch.record(record.held()));
                }
                // Checked here, so that a drain holds on every replica from the moment it is stored.
                (_, Some(intent), _) if placement.is_some() => return (Claim::Closed(*intent), record),
                (unbound, ..) => {
                    let earlier = unbound.filter(|home| home.member.as_ref() == Some(&member));
                    let placement = placement.or_else(|| earlier?.placement.clone());
                    let Ok(quotas) = batch.admit(key, &member, quota, lasts) else { return (Claim::OverQuota, record) };
                    Home { accepted: found, quotas, ..Home::new(member, placement, batch.now) }
                }
            };
            let Some(member) = home.member.clone() else { return (Claim::Retired, record) };
            home.begin(batch.now, lasts);
            batch.homes.insert(key, home);
            batch.id_counter.skip_past(key);
            (Claim::Granted(member), batch.record(record))
        });
        let (claim, stored) = claim.await?;
        *audit = stored;
        Ok(claim)
    }

    /// Ends one granted attempt. Call it at most once for each, even after an error: an attempt that is taken back twice
    /// would take another's with it.
    pub async fn end_attempt(&self, key: Key, ending: AttemptResult, audit: Option<AuditRecord>) -> Result<(), Error> {
        self.write(Some(key), move |batch| {
            batch.end_attempt(key, ending);
            if let Some(record) = audit {
                batch.record(record);
            }
        })
        .await
    }

    /// Notes that the home was seen to have the id.
    pub async fn mark_accepted(&self, key: Key) -> Result<(), Error> {
        self.end_attempt(key, AttemptResult::Accepted, None).await
    }

    pub async fn home(&self, key: Key) -> Result<Option<Home>, Error> {
        Ok(decode(&self.read(select([key])).await?)?.pop().map(|(_, home)| home))
    }

    /// The newest records first, and only those placed for `user` if one is given. To read on, pass the time and key of
    /// the last one as `before`.
    pub async fn homes(
        &self,
        user: Option<&str>,
        before: Option<(Millis, Key)>,
        limit: u32,
    ) -> Result<Vec<(Key, Home)>, Error> {
        let mut statement = select_all().sql(" WHERE TRUE");
        if let Some(user) = user {
            // The two databases share no JSON function, but every placement starts with its user.
            let start = format!(r#"{{"job":{{"user":{}"#, serde_json::Value::from(user));
            statement = statement.sql(" AND substr(placement, 1, length(").value(start.as_str());
            statement = statement.sql(")) = ").value(start.as_str());
        }
        if let Some((placed_at, key)) = before {
            statement = statement.sql(" AND placed_at <= ").value(placed_at);
            statement = statement.sql(" AND (placed_at < ").value(placed_at).sql(" OR ");
            statement = statement.sql(KEY).sql(" < ").tuple(key_values(key)).sql(")");
        }
        let order = " ORDER BY placed_at DESC, kind DESC, id_timestamp DESC, id_sequence DESC LIMIT ";
        let statement = statement.sql(order).value(i64::from(limit));
        decode(&if user.is_some() { self.search(statement).await? } else { self.read(statement).await? })
    }

    /// How many submits may still reach `cluster`.
    pub async fn in_flight(&self, cluster: &Cluster) -> Result<i64, Error> {
        /// Longer than an attempt under any sensible `answer_timeout`. It lets the index do the work.
        const HOUR: Millis = 3_600_000;
        let now = super::now();
        let statement = Statement::new("SELECT count(*) FROM heddle_homes WHERE member IN ");
        let statement = statement.tuple(cluster.ids().map(|id| id.as_str().into()));
        let statement = statement.sql(" AND touched_at > ").value(now - HOUR);
        let statement = statement.sql(" AND accepted = 0 AND attempts > refusals AND sending_until > ").value(now);
        Ok(self.read(statement).await?.column::<i64>()?.iter().sum())
    }

    /// The newest applications that `cluster` may have got since `time`.
    pub async fn applications_sent_since(&self, cluster: &Cluster, time: Millis) -> Result<BTreeMap<Key, Home>, Error> {
        let statement = select_all().sql(" WHERE member IN ").tuple(cluster.ids().map(|id| id.as_str().into()));
        let statement = statement.sql(" AND touched_at >= ").value(time).sql(" AND kind = 'application'");
        let statement =
            statement.sql(" AND (accepted = 1 OR attempts > refusals) ORDER BY touched_at DESC LIMIT 10000");
        Ok(decode(&self.read(statement).await?)?.into_iter().collect())
    }

    /// Some applications that `cluster` is likeliest to have still.
    pub async fn latest_applications(&self, cluster: &Cluster) -> Result<Vec<Key>, Error> {
        let mut keys = Vec::new();
        for id in cluster.ids() {
            let statement = select_all().sql(" WHERE member = ").value(id.as_str());
            let statement = statement.sql(" AND kind = 'application' AND (accepted = 1 OR attempts > refusals)");
            let rows = self.read(statement.sql(" ORDER BY touched_at DESC LIMIT 32")).await?;
            keys.extend(decode(&rows)?.into_iter().map(|(key, _)| key));
        }
        Ok(keys)
    }
}

impl Batch {
    pub(super) fn end_attempt(&mut self, key: Key, ending: AttemptResult) {
        if let Some(home) = self.homes.get_mut(&key) {
            home.end(ending);
            self.follow_home(key, ending);
        }
    }
}

impl Statement {
    pub fn where_key(self, key: Key) -> Self {
        self.sql(" WHERE ").sql(KEY).sql(" = ").tuple(key_values(key))
    }
}

pub(super) fn key_values(key: Key) -> [Value; 3] {
    [key.kind().into(), key.timestamp().into(), key.sequence().into()]
}

pub(super) fn select_all() -> Statement {
    Statement::new("SELECT ").sql(COLUMNS).sql(TRUTHS).sql(" FROM heddle_homes")
}

/// A join, because SQLite scans the table for `IN` with several columns.
pub(super) fn select(keys: impl IntoIterator<Item = Key>) -> Statement {
    Statement::new("WITH wanted (k, t, s) AS (")
        .rows(keys.into_iter().map(key_values))
        .sql(") SELECT ")
        .sql(COLUMNS)
        .sql(TRUTHS)
        .sql(" FROM wanted CROSS JOIN heddle_homes WHERE kind = k AND id_timestamp = t AND id_sequence = s")
}

pub(super) fn save(homes: &BTreeMap<Key, Home>) -> Statement {
    let row = |(key, home): (&Key, &Home)| {
        let Home { attempts, refusals, accepted, sending_until, placed_at, touched_at, .. } = *home;
        let numbers = [attempts, refusals, sending_until, placed_at, touched_at].map(Value::from);
        let member = home.member.as_ref().map(ClusterId::as_str);
        let texts = [&home.placement, &home.quotas].map(|text| text.as_deref().into());
        let last = texts.into_iter().chain([accepted, home.is_held].map(|truth| i64::from(truth).into()));
        key_values(*key).into_iter().chain([member.into()]).chain(numbers).chain(last)
    };
    Statement::new("INSERT INTO heddle_homes (")
        .sql(COLUMNS)
        .sql(", accepted, is_held)")
        .rows(homes.iter().map(row))
        .sql(
            " ON CONFLICT (kind, id_timestamp, id_sequence) DO UPDATE SET member = excluded.member, \
         attempts = excluded.attempts, refusals = excluded.refusals, accepted = excluded.accepted, \
         sending_until = excluded.sending_until, placed_at = excluded.placed_at, touched_at = excluded.touched_at, \
         placement = excluded.placement, quotas = excluded.quotas, is_held = excluded.is_held",
        )
}

pub(super) fn decode(rows: &Rows) -> Result<Vec<(Key, Home)>, Error> {
    let entry = |it: Record| Some((Key::from_parts(&it.kind, it.id_timestamp, it.id_sequence)?, it.home));
    let entries: Option<_> = rows.decode()?.into_iter().map(entry).collect();
    entries.ok_or_else(|| Error::Damaged("heddle_homes holds an invalid id".into()))
}
