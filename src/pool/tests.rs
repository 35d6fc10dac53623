use std::sync::Arc;

use hadoop_common::Caller;
use yarn_api::{ApplicationId, Resource};

use super::*;
use crate::model::ClusterId;
use crate::routing::{Conditions, Job};

pub fn held(sequence: i32, user: &str) -> HeldJob {
    HeldJob {
        id: ApplicationId { timestamp: 1, sequence },
        owner: Owner::of(&Caller::named(user)),
        job: Job { user: user.into(), master: Resource::new(1024, 1), ..Job::default() },
        queue: "root.default".into(),
        clusters: Vec::new(),
        terms: JobSettings::default(),
        is_priority_unchecked: false,
        state: HeldState::Waiting,
        held_at: sequence.into(),
        reason: String::new(),
        checked_at: 1,
        bytes: 10,
        key_id: String::new(),
        version: sequence.into(),
    }
}

fn line_of(jobs: impl IntoIterator<Item = HeldJob>) -> Line {
    let mut line = Line::default();
    jobs.into_iter().for_each(|job| line.apply(job.into()));
    line
}

/// Every job has room.
fn releases(line: &Line) -> Vec<ApplicationId> {
    let (mut order, mut released) = (Order::new(line.heads(), Shares::default()), Vec::new());
    while let Some(head) = order.next() {
        order.note_release(&head, line.after(&head.job));
        released.push(head.job.id);
    }
    released
}

#[test]
fn a_thousand_jobs_of_one_user_delay_another_users_job_by_one_release() {
    let line = line_of((1..=1000).map(|number| held(number, "alice")).chain([held(1001, "bob")]));

    assert_eq!(line.heads().len(), 2);
    assert_eq!(releases(&line)[1].sequence, 1001);
}

proptest::proptest! {
    #[test]
    fn the_places_that_are_shown_are_the_order_of_release(jobs in proptest::collection::vec((0..4, 1..4_i64), 0..40)) {
        let line = line_of((1..).zip(jobs).map(|(number, (user, size))| {
            let mut job = held(number, &format!("user{user}"));
            job.job.master = Resource::new(size, 1);
            job
        }));

        assert_eq!(line.in_order(&Shares::default()), releases(&line));
    }

    #[test]
    fn a_line_whose_jobs_have_all_left_keeps_nothing(steps in proptest::collection::vec((0..6, 0..3), 0..40)) {
        let states = [HeldState::Waiting, HeldState::Sending { retry_at: 5, tries: 1 }, HeldState::Released];
        let job = |(number, state): (i32, usize)| {
            let terms = JobSettings { priority: Some(state as i32), expires: Some(9), ..JobSettings::default() };
            HeldJob { state: states[state].clone(), terms, ..held(number, ["alice", "bob"][number as usize % 2]) }
        };

        let line = line_of(steps.into_iter().map(|(number, state)| (number, state as usize)).chain((0..6).map(|it| (it, 2))).map(job));

        assert_eq!((line.totals(), line.totals_of("bob")), (Totals::default(), Totals::default()));
        assert_eq!((line.heads().len(), line.queues().len(), line.due(i64::MAX).count()), (0, 0, 0));
    }
}

#[test]
fn a_job_is_sent_as_the_very_caller_who_submitted_it() {
    for caller in [
        Caller::anonymous(),
        Caller::anonymous().acting_for("bob"),
        Caller::named("alice"),
        Caller::token("alice@X", "alice"),
        Caller::kerberos("livy/h@X", "livy").acting_for_principal("bob@X", "bob"),
    ] {
        assert_eq!(Owner::of(&caller).caller(), caller);
    }
}

#[test]
fn an_admitted_job_counts_until_a_list_could_show_it() {
    let limits = [(JOBS, 1)].into_iter().collect();
    let quotas = &[Quota { name: "all".into(), when: Conditions::default(), is_per_user: false, limits }];
    let (first, cluster) = (held(1, "alice"), ClusterId("east".parse().unwrap()));
    let charge = Charge::of(quotas, &first.job, &first.job.master);
    let admitted = vec![Admitted { id: first.id, cluster: cluster.clone(), sending_until: 10, charge }];
    let admits = |listed_at, ended: &[ApplicationId]| {
        let listed = ended.iter().copied().collect();
        let usage =
            Arc::new(QuotaUse { listed_at: [(cluster.clone(), listed_at)].into(), listed, ..QuotaUse::default() });
        QuotaState { quotas, usage, admitted: admitted.clone(), ..QuotaState::default() }.judge(&first.job).is_ok()
    };

    assert_eq!([admits(10, &[]), admits(11, &[]), admits(10, &[first.id])], [false, true, true]);
}

#[test]
fn a_job_that_is_listed_without_a_size_counts_once_and_with_its_master() {
    let quotas =
        &[Quota { name: "all".into(), when: Conditions::default(), is_per_user: false, limits: <_>::default() }];
    let (HeldJob { id, job, .. }, mut usage) = (held(1, "alice"), QuotaUse::default());
    let charge = Charge::of(quotas, &job, &job.master);
    let admitted =
        Admitted { id, cluster: ClusterId("east".parse().unwrap()), sending_until: 10, charge: charge.clone() };

    usage.add(id, Charge::of(quotas, &job, &Resource::default()));

    assert_eq!(usage.of(&charge.keys[0], &[admitted]), charge.amount);
}
