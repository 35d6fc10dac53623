use super::*;

fn imported(key: Key, member: &str) -> ImportedHome {
    ImportedHome { key, member: name(member), placed_at: 5 }
}

fn old_key(sequence: i32) -> Key {
    ApplicationId { timestamp: 7, sequence }.into()
}

pub async fn an_import_adds_homes_and_overrules_only_its_own_unconfirmed_ones(site: Site) {
    let gateway = site.open().await;
    let (placed, issued) = (gateway.new_key().await, gateway.new_key().await);
    gateway.claim_for(placed, "a").await;
    let import = Store::attach(&site.url).await.unwrap();
    let [purged, seen, repeated, untouched] = [1, 2, 3, 4].map(old_key);
    let all = |member| [purged, seen, repeated, untouched, placed].map(|key| imported(key, member));

    let first = import.import_homes(&all("a"), TransactionEnd::Commit).await.unwrap();
    gateway.purge(&[purged], Millis::MAX).await.unwrap();
    gateway.end_attempt(seen, AttemptResult::Accepted, None).await.unwrap();
    assert_eq!(gateway.claim_for(repeated, "b").await, "a");
    let second = import.import_homes(&all("b"), TransactionEnd::Commit).await.unwrap();

    use ImportResult::{Disputed, Known, Moved, New, Retired};
    assert_eq!(first, [New, New, New, New, Known]);
    assert_eq!(second, [Retired, Disputed, Disputed, Moved, Disputed]);
    for (key, member) in [(seen, "a"), (repeated, "a"), (untouched, "b"), (placed, "a")] {
        assert_eq!(gateway.record_of(key).await.member, Some(id(member)));
    }
    assert_eq!(gateway.placement_state(issued).await, Ok(PlacementState::Fresh), "the import began a new timestamp");
}

pub async fn an_import_follows_a_name_to_its_cluster(site: Site) {
    let store = site.open().await;
    let (first, second) = (store.register("a", "rm1", 1).await, store.register("a", "rm2", 2).await);

    store
        .import_homes(&[imported(old_key(1), "a"), imported(old_key(2), "a.old")], TransactionEnd::Commit)
        .await
        .unwrap();

    assert_eq!(store.latest_applications(&second).await, Ok(vec![old_key(1)]));
    assert_eq!(store.latest_applications(&first).await, Ok(vec![old_key(2)]));
}

pub async fn a_dry_run_makes_no_store_and_changes_none(site: Site) {
    assert!(Store::existing(&site.url).await.unwrap().is_none());
    assert!(site._folder.iter().all(|folder| folder.path().read_dir().unwrap().count() == 0));
    let gateway = site.open().await;

    let import = Store::existing(&site.url).await.unwrap().unwrap();
    let results = import.import_homes(&[imported(old_key(1), "a")], TransactionEnd::RollBack).await;

    assert_eq!(results, Ok(vec![ImportResult::New]));
    assert_eq!(gateway.placement_state(old_key(1)).await, Ok(PlacementState::Unknown));
}
