use std::sync::Arc;
use std::time::Duration;

use super::*;
use crate::config::{Config, Sources};
use crate::federation::Federation;
use crate::store::Store;

/// A replica whose one member is plain, and never answers. Nothing here reads the keytab.
async fn replica(store: &Store, tokens: &str) -> (Arc<Federation>, std::net::TcpListener) {
    let (folder, member) = (tempfile::tempdir().unwrap(), std::net::TcpListener::bind("127.0.0.1:0").unwrap());
    let text = format!(
        "[kerberos]\nkeytab = 'none'\nprincipal = 'heddle/h@X'\n[tokens]\n{tokens}\n\
        [clusters.a]\nresource_managers = ['http://{}']\nauthentication = 'simple'",
        member.local_addr().unwrap()
    );
    let file = folder.path().join("heddle.toml");
    std::fs::write(&file, text).unwrap();
    let config = Config::load(&Sources { file: Some(file), clusters: Vec::new() }).unwrap();
    (Federation::start(config, store.clone()).await.unwrap(), member)
}

async fn new_store() -> Store {
    Store::open(Store::IN_MEMORY).await.unwrap()
}

fn from(caller: Caller) -> Origin {
    Origin::new(caller, [127, 0, 0, 1].into())
}

fn ticket(user: &str) -> Origin {
    from(Caller::kerberos(&format!("{user}@X"), user))
}

#[track_caller]
fn assert_refused<T: std::fmt::Debug>(result: Result<T>, reason: &str) {
    assert!(matches!(&result, Err(Error::Refused(refusal)) if refusal.value.message.contains(reason)), "{result:?}");
}

#[tokio::test]
async fn a_token_is_good_on_every_replica_of_its_store_until_it_is_cancelled() {
    let store = new_store().await;
    let (first, second, other) =
        (replica(&store, "").await, replica(&store, "").await, replica(&new_store().await, "").await);
    let (first, second, other) = (first.0.scope(), second.0.scope(), other.0.scope());
    let (token, _) = first.issue_token(&ticket("alice"), "bob@X").await.unwrap();
    let (sibling, _) = first.issue_token(&ticket("alice"), "").await.unwrap();
    other.issue_token(&ticket("alice"), "").await.unwrap();

    assert_eq!(second.log_in_with(&token).await.unwrap(), Caller::token("alice@X", "alice"));
    assert_refused(other.log_in_with(&token).await, "not valid");
    assert_refused(second.cancel_token(&ticket("admin"), &token).await, "not authorized");
    second.cancel_token(&ticket("bob"), &token).await.unwrap();
    assert_refused(first.log_in_with(&token).await, "cancelled");
    assert_refused(first.renew_token(&ticket("bob").caller, &token).await, "cancelled");
    first.log_in_with(&sibling).await.unwrap();
}

#[tokio::test]
async fn no_change_to_a_token_goes_unnoticed() {
    let gateway = replica(&new_store().await, "").await;
    let scope = gateway.0.scope();
    let (token, _) = scope.issue_token(&ticket("alice"), "bob").await.unwrap();

    for place in 0..token.identifier.len() {
        let mut identifier = token.identifier.to_vec();
        identifier[place] ^= 1;
        assert_refused(scope.log_in_with(&Token { identifier: identifier.into(), ..token.clone() }).await, "not valid");
    }
    assert_refused(scope.log_in_with(&Token { password: Bytes::new(), ..token }).await, "password is wrong");
}

#[tokio::test]
async fn only_a_ticket_gets_renews_or_cancels_a_token() {
    let gateway = replica(&new_store().await, "").await;
    let scope = gateway.0.scope();
    let (token, _) = scope.issue_token(&ticket("alice"), "alice").await.unwrap();

    for origin in [Caller::token("alice@X", "alice"), Caller::named("alice@X"), Caller::gateway("alice")].map(from) {
        assert_refused(scope.issue_token(&origin, "").await, "Kerberos");
        assert_refused(scope.renew_token(&origin.caller, &token).await, "Kerberos");
        assert_refused(scope.cancel_token(&origin, &token).await, "Kerberos");
    }
}

#[tokio::test]
async fn a_token_outlasts_the_turn_of_its_key_but_not_its_lifetime() {
    let store = new_store().await;
    let (lasting, brief) =
        (replica(&store, "roll_keys = '1s'").await, replica(&store, "roll_keys = '1s'\nlifetime = '1ms'").await);
    let (scope, alice) = (lasting.0.scope(), ticket("alice"));
    let (token, old) = scope.issue_token(&alice, "").await.unwrap();
    let (expiring, _) = brief.0.scope().issue_token(&alice, "").await.unwrap();
    let first_key = scope.issue_token(&alice, "").await.unwrap().1.key;

    while scope.issue_token(&alice, "").await.unwrap().1.key == first_key {
        tokio::time::sleep(Duration::from_millis(100)).await;
    }

    store.purge_tokens(old.expires).await.unwrap();
    scope.log_in_with(&token).await.unwrap();
    assert_refused(scope.log_in_with(&expiring).await, "expired");
    store.purge_tokens(i64::MAX).await.unwrap();
    assert_refused(scope.log_in_with(&token).await, "not valid");
}

#[tokio::test]
async fn a_revocation_that_a_restore_has_lost_is_stored_again() {
    let (store, now) = (new_store().await, crate::store::now());
    let (federation, _member) = replica(&store, "").await;
    store.revoke_cookies("alice", now).await.unwrap();
    federation.follow_revocations().await.unwrap();

    store.purge_revocations(now + 1).await.unwrap();
    federation.follow_revocations().await.unwrap();

    assert!(!federation.accepts_cookie("alice", now - 1));
    assert_eq!(store.revocations().await.unwrap()["alice"], now);
}
