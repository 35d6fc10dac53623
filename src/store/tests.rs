//! One suite for both databases. The PostgreSQL half needs a server:
//! `HEDDLE_TEST_POSTGRES=postgres://… cargo test postgres -- --ignored`.

use sqlx::{AssertSqlSafe, Connection, PgConnection};
use yarn_api::ApplicationId;

use super::sql::Statement;
use super::*;
use crate::model::{ClusterId, Intent, MemberName, Observed, Registration};
use crate::routing::{self, Job, Placement, Routes};

mod file;
mod held;
mod history;
mod importing;
mod released;
mod suite;

/// An empty place for a store.
struct Site {
    url: String,
    _folder: Option<tempfile::TempDir>,
}

impl Site {
    async fn sqlite() -> Self {
        let folder = tempfile::tempdir().unwrap();
        Self { url: format!("sqlite:{}/heddle.db", folder.path().display()), _folder: Some(folder) }
    }

    async fn postgres() -> Self {
        let server = std::env::var("HEDDLE_TEST_POSTGRES").expect("HEDDLE_TEST_POSTGRES must name a database");
        let schema = format!("test_{}", rand::random::<u64>());
        let mut connection = PgConnection::connect(&server).await.unwrap();
        sqlx::query(AssertSqlSafe(format!("CREATE SCHEMA {schema}"))).execute(&mut connection).await.unwrap();
        let separator = if server.contains('?') { '&' } else { '?' };
        Self { url: format!("{server}{separator}options=-csearch_path%3D{schema}"), _folder: None }
    }

    /// Starts a replica.
    async fn open(&self) -> Store {
        Store::open(&self.url).await.unwrap()
    }
}

fn name(text: &str) -> MemberName {
    text.parse().unwrap()
}

fn id(text: &str) -> ClusterId {
    ClusterId(name(text))
}

fn attempt(member: &str) -> Attempt {
    let job = Job { name: "a\0b".into(), ..Job::default() };
    let decision = routing::place(&Routes::default(), &job, None, &[], None, 0.0);
    Attempt {
        member: id(member),
        basis: AttemptReason::Placed(Box::new(Placement { job, decision })),
        lasts: 60_000,
        quota: None,
    }
}

impl Store {
    async fn run(&self, sql: &'static str) {
        self.execute(Statement::new(sql)).await.unwrap();
    }

    async fn new_key(&self) -> Key {
        self.issue().await.unwrap().into()
    }

    /// The member that an attempt meant for `member` must go to.
    async fn claim_for(&self, key: Key, member: &str) -> String {
        match self.claim(key, attempt(member), &mut AuditRecord::default()).await.unwrap() {
            Claim::Granted(member) => member.to_string(),
            other => format!("{other:?}"),
        }
    }

    /// Registers one member, whose RM has issued ids under `timestamp`.
    async fn register(&self, member: &str, address: &str, timestamp: i64) -> crate::model::Cluster {
        let (addresses, (issued, found)) = ([address.into()].into(), Default::default());
        let mut member = Observed { name: name(member), addresses, issued, found, id: None, first_intent: None };
        member.issued.add([timestamp]);
        let (ids, clusters) = self.change_clusters(|it| it.register(&[member], Registration::First)).await.unwrap();
        assert_eq!(self.clusters().await.unwrap(), clusters);
        clusters.by_id[&ids[0]].clone()
    }

    async fn record_of(&self, key: Key) -> Home {
        self.home(key).await.unwrap().unwrap()
    }
}

macro_rules! on_both {
    ($($test:ident,)*) => {
        mod sqlite {
            $(#[tokio::test]
            async fn $test() {
                super::suite::$test(super::Site::sqlite().await).await;
            })*
        }
        mod postgres {
            $(#[tokio::test]
            #[ignore = "needs a server in HEDDLE_TEST_POSTGRES"]
            async fn $test() {
                super::suite::$test(super::Site::postgres().await).await;
            })*
        }
    };
}

on_both! {
    only_the_lease_releases_a_job_and_never_one_that_was_killed,
    a_held_job_changes_its_member_only_while_it_is_proven_unsent,
    the_id_of_a_job_that_ended_while_held_is_retired_when_it_is_purged,
    replicas_that_race_for_a_quota_admit_no_more_than_it_allows,
    usage_counts_each_job_once_in_the_period_of_its_finish,
    a_job_and_its_parts_are_one_row_in_whichever_order_they_end,
    a_search_takes_words_as_text_and_pages_without_a_gap,
    one_replica_writes_the_history_and_each_change_is_one_event,
    an_import_adds_homes_and_overrules_only_its_own_unconfirmed_ones,
    a_dry_run_makes_no_store_and_changes_none,
    replicas_that_start_together_issue_distinct_rising_ids,
    ids_rise_past_an_overflow_and_a_clock_that_fell,
    an_id_that_a_client_made_up_is_never_issued,
    only_an_id_of_the_current_timestamp_is_fresh,
    a_home_moves_only_when_every_attempt_is_unsent,
    an_id_that_was_found_on_a_member_stays_there_unsent,
    an_answer_binds_the_home_and_ends_the_flight,
    racing_replicas_agree_on_each_home,
    a_drain_closes_a_member_to_new_jobs_on_every_replica,
    a_purged_id_is_retired_but_a_touched_one_stays,
    a_purged_id_that_may_be_made_up_retires_no_other,
    an_import_follows_a_name_to_its_cluster,
    forgetting_a_member_retires_its_ids_and_no_others,
    records_are_listed_in_pages_without_gaps,
    audit_takes_any_text_and_is_filtered_and_purged,
    replicas_share_a_secret,
    a_store_of_format_1_opens_whole,
    an_old_replica_works_on_through_a_migration_that_only_adds,
    a_failed_migration_changes_nothing,
    a_store_that_lost_a_table_is_refused,
    replicas_share_token_keys_and_cancellations_until_they_expire,
    replicas_share_what_keeps_a_token_in_force_and_whose_logins_are_revoked,
}
