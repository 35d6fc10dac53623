use std::time::Duration;

use futures::FutureExt;
use futures::future::join_all;
use proptest::prelude::*;
use tokio::time::sleep;

use super::*;

const SECOND: Duration = Duration::from_secs(1);

fn quota(total: usize) -> Quota {
    Quota::new(Limit::ClientCalls, total)
}

fn all_of(quota: &Quota, user: &str, call_kind: CallKind) -> Vec<QuotaPermit> {
    std::iter::from_fn(|| quota.take(&Caller::named(user), call_kind)).collect()
}

fn is_unused(quota: &Quota) -> bool {
    let state = quota.state.lock();
    state.usage.is_empty() && state.wait_queues.is_empty()
}

#[test]
fn each_greedy_user_leaves_an_eighth_and_reads_leave_a_quarter() {
    let quota = quota(256).with_room_for_writes();

    let reads = ["alice", "bob", "carol", "dave", "erin"].map(|user| all_of(&quota, user, CallKind::Read));
    let writes = all_of(&quota, "alice", CallKind::Write);

    assert_eq!((reads.each_ref().map(Vec::len), writes.len()), ([168, 21, 2, 1, 0], 56));
    drop((reads, writes));
    assert!(is_unused(&quota));
}

#[test]
fn a_lease_grows_only_while_there_is_room() {
    let quota = quota(80);
    let mut quota_permit = quota.open(&Caller::anonymous(), CallKind::Read);

    assert_eq!(
        [10, 71, usize::MAX, 70, 20].map(|amount| quota_permit.grow_to(amount)),
        [true, false, false, true, true]
    );
    quota.resize(10);
    assert!(quota.take(&Caller::named("bob"), CallKind::Read).is_none());
    drop(quota_permit);
    assert!(quota.take(&Caller::named("bob"), CallKind::Read).is_some());
}

#[tokio::test(start_paused = true)]
async fn a_call_waits_until_its_whole_amount_is_free() {
    let (quota, start) = (quota(10), Instant::now());
    let call = async |(user, amount)| {
        let _lease = quota.take_many_by(amount, start + 9 * SECOND, &Caller::named(user), CallKind::Read).await?;
        let began = start.elapsed().as_secs();
        sleep(SECOND).await;
        Some(began)
    };

    let began = join_all([("alice", 6), ("bob", 6), ("carol", 11), ("dave", 4), ("erin", 6)].map(call)).await;

    assert_eq!((began, start.elapsed()), (vec![Some(0), Some(1), None, Some(0), Some(2)], 3 * SECOND));
    assert!(is_unused(&quota));
}

#[tokio::test(start_paused = true)]
async fn users_take_turns_and_a_call_gives_up_at_its_deadline() {
    let (quota, start) = (quota(1), Instant::now());
    let call = async |user| {
        let _lease = quota.take_by(start + SECOND * 9 / 2, &Caller::named(user), CallKind::Read).await?;
        let began = start.elapsed().as_secs();
        sleep(SECOND).await;
        Some(began)
    };

    let began = join_all(["alice", "alice", "alice", "alice", "bob", "carol"].map(call)).await;

    assert_eq!(began, [Some(0), Some(1), Some(4), None, Some(2), Some(3)]);
    assert!(is_unused(&quota));
}

#[tokio::test(start_paused = true)]
async fn a_call_that_leaves_as_its_turn_comes_passes_the_turn_on() {
    let (quota, alice, later) = (quota(1), Caller::named("alice"), Instant::now() + SECOND);
    let held = quota.take(&alice, CallKind::Read);
    let [mut first, mut second] = [(); 2].map(|()| quota.take_by(later, &alice, CallKind::Read).boxed());
    assert!(futures::poll!(&mut first).is_pending() && futures::poll!(&mut second).is_pending());

    drop(held);
    drop(first);

    assert!(second.await.is_some());
    assert!(is_unused(&quota));
}

proptest! {
    /// Each call is a user, whether it writes, and the milliseconds of its arrival, its longest wait and its work.
    #[test]
    fn no_order_of_calls_overdraws_it_or_leaves_anything_behind(
        total in 1..12_usize,
        calls in prop::collection::vec((0..4_u8, any::<bool>(), [0..20_u64, 0..20, 0..20]), 0..60),
    ) {
        let (quota, running) = (&quota(total).with_room_for_writes(), &std::cell::Cell::new(0));
        let calls = calls.into_iter().map(|(user, writes, times)| async move {
            let [arrival, max_wait, work] = times.map(Duration::from_millis);
            let (caller, call_kind) = (Caller::named(&user.to_string()), if writes { CallKind::Write } else { CallKind::Read });
            sleep(arrival).await;
            if let Some(_lease) = quota.take_by(Instant::now() + max_wait, &caller, call_kind).await {
                assert!(running.replace(running.get() + 1) < total);
                sleep(work).await;
                running.set(running.get() - 1);
            }
        });

        tokio::runtime::Builder::new_current_thread().enable_time().start_paused(true).build()?.block_on(join_all(calls));

        prop_assert!(is_unused(quota));
    }
}
