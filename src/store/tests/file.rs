//! What only SQLite has.

use std::fs;
use std::os::unix::fs::PermissionsExt;

use super::*;

impl Site {
    fn path(&self) -> &str {
        self.url.trim_start_matches("sqlite:")
    }
}

/// The bytes of a store with one home, after `sql` was run on it.
async fn store_after(sql: &'static str) -> Vec<u8> {
    let site = Site::sqlite().await;
    let store = site.open().await;
    store.claim_for(store.new_key().await, "a").await;
    store.run(sql).await;
    store.close().await;
    fs::read(site.path()).unwrap()
}

#[tokio::test]
async fn a_refused_file_is_left_as_it_was() {
    let sound = store_after("SELECT 1").await;
    let mut scribbled = sound.clone();
    scribbled[4 * 4096..5 * 4096].fill(0xAB);
    let cases = [
        (b"These are my notes, and no database.".repeat(9), "damaged: file is not a database"),
        (sound[..sound.len() / 2].to_vec(), "damaged"),
        (scribbled, "damaged"),
        (store_after("ALTER TABLE heddle_store RENAME TO other").await, "but not heddle_store"),
        (store_after("DELETE FROM heddle_store").await, "0 rows"),
        (store_after("UPDATE heddle_store SET format = 7").await, "has format 7"),
    ];
    for (bytes, complaint) in cases {
        let site = Site::sqlite().await;
        fs::write(site.path(), &bytes).unwrap();

        let error = Store::open(&site.url).await.err().unwrap().to_string();

        assert!(error.contains(complaint), "{error}");
        assert!(fs::read(site.path()).unwrap() == bytes, "{complaint}: the file changed");
    }
}

#[tokio::test]
async fn only_its_owner_may_read_a_new_file() {
    let site = Site::sqlite().await;
    site.open().await;

    assert_eq!(fs::metadata(site.path()).unwrap().permissions().mode() & 0o077, 0);
}

#[tokio::test]
async fn stores_in_memory_are_separate() {
    let (one, two) = (Store::open(Store::IN_MEMORY).await.unwrap(), Store::open(Store::IN_MEMORY).await.unwrap());
    let key = one.new_key().await;

    assert_eq!([one.claim_for(key, "a").await, two.claim_for(key, "b").await], ["a", "b"]);
}

#[tokio::test]
async fn a_wrong_url_is_refused_without_showing_its_password() {
    for url in ["mysql://root:hunter2@localhost/db", "postgres://me:hunter2@localhost:port/db", "heddle.db", "sqlite:"]
    {
        let error = Store::open(url).await.err().unwrap();

        assert!(matches!(&error, Error::Misnamed(text) if !text.contains("hunter2")), "{error}");
    }
}

#[tokio::test]
async fn a_search_that_waits_too_long_holds_up_no_submit_and_is_no_outage() {
    let site = Site::sqlite().await;
    let store = site.open().await;
    let slow_search = store.backend.search.lock().await;
    store.claim_for(store.new_key().await, "a").await;

    tokio::time::pause();
    let refusal = store.homes(Some("alice"), None, 1).await.unwrap_err();
    tokio::time::resume();

    assert!(refusal.to_string().contains("searching it took more than") && store.read_outage().is_none(), "{refusal}");
    drop(slow_search);
    assert_eq!(store.homes(Some("alice"), None, 1).await, Ok(Vec::new()));
}
