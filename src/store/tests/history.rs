use yarn_api::{App, AppState, Record};

use super::*;

const HOUR: Millis = 3_600_000;

/// It is live if `finished` is 0.
fn job(sequence: i32, user: &str, finished: Millis, memory_seconds: i64) -> StoredJob {
    let report = serde_json::json!({
        "id": format!("application_1_{sequence:04}"), "user": user, "name": "50%\0_off", "applicationTags": "a,a,b",
        "state": if finished > 0 { "FINISHED" } else { "RUNNING" }, "finishedTime": finished,
        "memorySeconds": memory_seconds, "resourceSecondsMap": { "entry": { "key": "yarn.io/gpu", "value": "1" } },
    });
    StoredJob { cluster: id("east"), queue: "root.a".into(), report: Record::of_json(&report.to_string()).unwrap() }
}

async fn sums(store: &Store, by: UsageKey, period: std::ops::Range<Millis>) -> Vec<(String, [i64; 4])> {
    let rows = store.usage(&UsageQuery { by, period, user: None }, 10).await.unwrap();
    rows.into_iter().map(|(name, usage)| (name, usage.figures())).collect()
}

pub async fn usage_counts_each_job_once_in_the_period_of_its_finish(site: Site) {
    let store = site.open().await;
    let (lease, times) = (Lease::new(store.clone()), [1, HOUR - 1, HOUR, HOUR + 5, 3 * HOUR, 3 * HOUR + 1, 30 * HOUR]);
    let jobs = |memory: i64| Vec::from_iter((0..).zip(times).map(|(it, time)| job(it, "alice", time, memory << it)));

    for memory in [7, 1, 1] {
        lease.save_jobs(&jobs(memory), 0, false).await.unwrap();
    }
    lease.save_jobs(&[job(9, "alice", 0, 1000)], 0, false).await.unwrap();

    for (from, to) in times.into_iter().flat_map(|from| times.map(|to| (from, to))).filter(|(from, to)| from < to) {
        let within = (0..).zip(times).filter(|(_, time)| (from..to).contains(time));
        let (count, memory) = within.fold((0, 0), |(count, memory), (it, _)| (count + 1, memory + (1 << it)));
        assert_eq!(sums(&store, UsageKey::User, from..to).await, [("alice".into(), [count, memory, 0, count])]);
    }
    let all = [7, 127, 0, 7];
    assert_eq!(sums(&store, UsageKey::Tag, 0..Millis::MAX).await, [("a".into(), all), ("b".into(), all)]);
    assert_eq!(
        sums(&store, UsageKey::Day, 0..Millis::MAX).await,
        [("1".into(), [1, 64, 0, 1]), ("0".into(), [6, 63, 0, 6])]
    );

    lease.purge(29 * HOUR).await.unwrap();
    lease.save_jobs(&jobs(1), 29 * HOUR, false).await.unwrap();
    assert_eq!(sums(&store, UsageKey::Queue, 0..Millis::MAX).await, [("root.a".into(), [1, 64, 0, 1])]);
    assert!(store.ended_job(ApplicationId { timestamp: 1, sequence: 0 }).await.unwrap().is_none());
}

pub async fn a_job_and_its_parts_are_one_row_in_whichever_order_they_end(site: Site) {
    let store = site.open().await;
    let lease = Lease::new(store.clone());
    let part = |sequence, finished| {
        let report = job(sequence, "alice", finished, 10).report.json().to_string();
        let mut report: serde_json::Value = serde_json::from_str(&report).unwrap();
        report["name"] = format!("UnmanagedAM-application_1_{sequence:04}").into();
        report["unmanagedApplication"] = true.into();
        let report = report.to_string();
        StoredJob { cluster: id("west"), queue: "root.lent".into(), report: Record::of_json(&report).unwrap() }
    };

    for row in [part(1, 0), part(1, 5), job(1, "alice", HOUR, 1), job(2, "alice", HOUR, 1), part(2, 2 * HOUR)] {
        lease.save_jobs(&[row], 0, true).await.unwrap();
    }

    let filter = JobFilter { user: None, words: "", period: 0..Millis::MAX, after: None };
    let mut jobs = store.ended_jobs(&filter, 10).await.unwrap();
    jobs.extend(store.ended_job(ApplicationId { timestamp: 1, sequence: 1 }).await.unwrap());
    assert_eq!(Vec::from_iter(jobs.iter().map(|job| Usage::of(job).figures())), [[1, 11, 0, 2]; 3]);
    for period in [0..Millis::MAX, HOUR..HOUR + 1] {
        assert_eq!(sums(&store, UsageKey::Queue, period).await, [("root.a".into(), [2, 22, 0, 4])]);
    }
    let by_cluster = sums(&store, UsageKey::Cluster, 0..Millis::MAX).await;
    assert_eq!(by_cluster, [("west".into(), [0, 20, 0, 2]), ("east".into(), [2, 2, 0, 2])]);
    assert_eq!(store.events_after(0, false).await.unwrap().len(), 2);
}

pub async fn a_search_takes_words_as_text_and_pages_without_a_gap(site: Site) {
    let store = site.open().await;
    let jobs = [job(1, "alice", 5, 0), job(2, "alice", 5, 0), job(3, "bob", 4, 0), job(4, "bob", 0, 0)];
    Lease::new(store.clone()).save_jobs(&jobs, 0, false).await.unwrap();
    let found = async |user, words, after: Option<i32>| {
        let after = after.map(|sequence| (5, ApplicationId { timestamp: 1, sequence }));
        let jobs = store.ended_jobs(&JobFilter { user, words, period: 0..Millis::MAX, after }, 2).await.unwrap();
        Vec::from_iter(jobs.iter().map(|job| job.report.facts.id.unwrap().sequence))
    };

    assert_eq!([found(None, "50% _OFF", None).await, found(None, "", Some(2)).await], [[2, 1], [1, 3]]);
    assert_eq!([found(Some("bob"), "", None).await, found(None, "BOB east", None).await], [[3], [3]]);
    assert_eq!([found(None, "5%f", None).await, found(None, "al_ce", None).await], [[0; 0]; 2]);
}

pub async fn one_replica_writes_the_history_and_each_change_is_one_event(site: Site) {
    let store = site.open().await;
    let (one, two) = (Lease::new(store.clone()), Lease::new(site.open().await));
    let (live, lost) = (
        [job(1, "alice", 0, 0), job(2, "alice", 0, 0)],
        App { state: Some(AppState::Running), ..job(2, "alice", 0, 0).report.facts },
    );

    assert_eq!([one.take().await, two.take().await], [true, false]);
    one.save_jobs(&live, 0, true).await.unwrap();
    assert!(two.save_jobs(&[job(3, "bob", 0, 0)], 0, true).await.is_err());
    one.release().await;
    two.save_jobs(&live, 0, true).await.unwrap();
    two.save_jobs(&[job(1, "alice", 9, 0)], 0, true).await.unwrap();
    two.lose_jobs(&id("east"), &[lost.clone(), lost]).await.unwrap();

    let events = store.events_after(0, false).await.unwrap();
    let states = Vec::from_iter(events.iter().map(|event| serde_json::json!(event.change)["state"].clone()));
    assert_eq!(states, ["RUNNING", "RUNNING", "FINISHED", "LOST"]);
    assert_eq!((one.take().await, store.live_reports(&id("east")).await.unwrap().len()), (false, 0));
    assert_eq!(store.last_event().await, Ok(events[3].id));
}
