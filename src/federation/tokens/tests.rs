use std::time::Duration;

use super::*;
use crate::federation::testing::{new_store, replica};

fn ticket(user: &str) -> Origin {
    Origin::own(Caller::kerberos(&format!("{user}@X"), user))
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
    let (first, second, other) = (&first.0.tokens, &second.0.tokens, &other.0.tokens);
    let (token, _) = first.issue(&ticket("alice"), "bob@X").await.unwrap();
    let (sibling, _) = first.issue(&ticket("alice"), "").await.unwrap();
    other.issue(&ticket("alice"), "").await.unwrap();

    assert_eq!(second.log_in_with(&token).await.unwrap(), Caller::token("alice@X", "alice"));
    assert_refused(other.log_in_with(&token).await, "not valid");
    assert_refused(second.cancel(&ticket("admin"), &token).await, "not authorized");
    second.cancel(&ticket("bob"), &token).await.unwrap();
    assert_refused(first.log_in_with(&token).await, "cancelled");
    assert_refused(first.renew(&ticket("bob").caller, &token).await, "cancelled");
    first.log_in_with(&sibling).await.unwrap();
}

#[tokio::test]
async fn no_change_to_a_token_goes_unnoticed() {
    let gateway = replica(&new_store().await, "").await;
    let tokens = &gateway.0.tokens;
    let (token, _) = tokens.issue(&ticket("alice"), "bob").await.unwrap();

    for place in 0..token.identifier.len() {
        let mut identifier = token.identifier.to_vec();
        identifier[place] ^= 1;
        let changed = Token { identifier: identifier.into(), ..token.clone() };
        assert_refused(tokens.log_in_with(&changed).await, "not valid");
    }
    assert_refused(tokens.log_in_with(&Token { password: Bytes::new(), ..token }).await, "password is wrong");
}

#[tokio::test]
async fn only_a_ticket_gets_renews_or_cancels_a_token() {
    let gateway = replica(&new_store().await, "").await;
    let tokens = &gateway.0.tokens;
    let (token, _) = tokens.issue(&ticket("alice"), "alice").await.unwrap();

    let ticketless = [Caller::token("alice@X", "alice"), Caller::named("alice@X"), Caller::gateway("alice")];
    for origin in ticketless.map(Origin::own) {
        assert_refused(tokens.issue(&origin, "").await, "Kerberos");
        assert_refused(tokens.renew(&origin.caller, &token).await, "Kerberos");
        assert_refused(tokens.cancel(&origin, &token).await, "Kerberos");
    }
}

#[tokio::test]
async fn a_token_outlasts_the_turn_of_its_key_but_not_its_lifetime() {
    let store = new_store().await;
    let lasting = replica(&store, "[tokens]\nroll_keys = '1s'").await;
    let brief = replica(&store, "[tokens]\nroll_keys = '1s'\nlifetime = '1ms'").await;
    let (tokens, alice) = (&lasting.0.tokens, ticket("alice"));
    let (token, old) = tokens.issue(&alice, "").await.unwrap();
    let (expiring, _) = brief.0.tokens.issue(&alice, "").await.unwrap();
    let first_key = tokens.issue(&alice, "").await.unwrap().1.key;

    while tokens.issue(&alice, "").await.unwrap().1.key == first_key {
        tokio::time::sleep(Duration::from_millis(100)).await;
    }

    store.purge_tokens(old.expires).await.unwrap();
    tokens.log_in_with(&token).await.unwrap();
    assert_refused(tokens.log_in_with(&expiring).await, "expired");
    store.purge_tokens(i64::MAX).await.unwrap();
    assert_refused(tokens.log_in_with(&token).await, "not valid");
}

#[tokio::test]
async fn a_revocation_that_a_restore_has_lost_is_stored_again() {
    let (store, now) = (new_store().await, crate::store::now());
    let (federation, _member) = replica(&store, "").await;
    store.revoke_cookies("alice", now).await.unwrap();
    federation.access.follow_revocations().await.unwrap();

    store.purge_revocations(now + 1).await.unwrap();
    federation.access.follow_revocations().await.unwrap();

    assert!(!federation.access.accepts_cookie("alice", now - 1));
    assert_eq!(store.revocations().await.unwrap()["alice"], now);
}
