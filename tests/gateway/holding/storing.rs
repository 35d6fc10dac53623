//! Held jobs in the store: secrets, limits, restarts and restores.

use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::json;

use super::{HOLD, full, kill};
use crate::support::database::{Database, Restore};
use crate::support::{Gateway, heddle, job, until};

#[tokio::test]
async fn a_job_outlives_its_gateway_and_its_secret_is_nowhere_readable() {
    const SECRET: &str = "hunter2-hunter2-hunter2";
    let (mut site, on_east) = full(&[], HOLD).await;
    let launch = json!({ "environment": { "entry": [{ "key": "PASSWORD", "value": SECRET }] } });
    let id = site.hold("alice", json!({ "am-container-spec": launch })).await;

    let mut shown = vec![site.gateway.process.output()];
    for path in ["pool", "placements", "audit", "applications"] {
        shown.push(site.get(&format!("/heddle/v1/{path}")).await.body);
    }
    site.restart().await;
    shown.push(site.report(&id).await.to_string());
    let files = site.gateway.folder.path().read_dir().unwrap().map(|file| std::fs::read(file.unwrap().path()).unwrap());
    shown.extend(files.map(|bytes| String::from_utf8_lossy(&bytes).into_owned()));

    // One of these is part of the request in base64, wherever the secret starts.
    let encoded = (0..3).map(|skip| BASE64_STANDARD.encode(&SECRET[skip..skip + 18]));
    for form in encoded.chain([SECRET.to_owned()]) {
        assert!(shown.iter().all(|text| !text.contains(&form)), "{form}");
    }
    kill(&site.east.process, &on_east[0]).await;
    site.await_state(&id, "RUNNING").await;
}

#[tokio::test]
async fn a_job_waits_for_its_key_and_an_earlier_key_still_opens_it() {
    let (site, on_east) = full(&[], HOLD).await;
    let (old, new) = ("o".repeat(32), "n".repeat(32));
    let use_keys = async |text: String| site.reload_with_keys(HOLD, &text).await;
    use_keys(old.clone()).await;
    let id = site.hold("alice", json!({})).await;

    use_keys(new.clone()).await;
    kill(&site.east.process, &on_east[0]).await;
    site.await_diagnostics(&id, "a key that pool.key_file lacks").await;
    use_keys(format!("\u{feff}{new}\r\n\r\n {old} \r\n")).await;

    site.await_state(&id, "RUNNING").await;
}

#[tokio::test]
async fn postgresql_holds_no_job_without_a_key() {
    let folder = tempfile::tempdir().unwrap();
    let config = format!(
        "{HOLD}[clusters.a]\nresource_managers = ['http://127.0.0.1:1']\n[store]\nurl = 'postgres://127.0.0.1:1/h'"
    );
    std::fs::write(folder.path().join("heddle.toml"), config).unwrap();

    for command in [Gateway::ARGUMENTS, &["check", "--config", "heddle.toml"]] {
        let (code, output) = heddle(folder.path(), command).await;

        assert!(code == 1 && output.contains("they need pool.key_file"), "{output}");
    }
}

#[tokio::test]
async fn past_a_limit_a_submit_gets_the_retriable_error() {
    let limits = "[pool]\nmax_jobs = 3\nmax_jobs_per_user = 2\nmax_bytes_per_user = '8 KiB'\n";
    let (site, _) = full(&[], &format!("{HOLD}{limits}")).await;
    let refusal = async |user: &str, fields| {
        let answer = site.post(&format!("apps?user.name={user}"), job(&site.new_id().await, fields)).await;
        answer.assert_retriable();
        answer.body
    };
    let first = site.hold("alice", json!({})).await;
    site.hold("alice", json!({})).await;

    assert!(refusal("alice", json!({})).await.contains("pool.max_jobs_per_user"));
    let large = json!({ "am-container-spec": { "commands": { "command": "x".repeat(9000) } } });
    assert!(refusal("bob", large).await.contains("pool.max_bytes_per_user"));
    site.hold("bob", json!({})).await;
    assert!(refusal("carol", json!({})).await.contains("pool.max_jobs\""));
    kill(&site.gateway.process, &first).await;
    site.hold("carol", json!({})).await;
}

#[tokio::test]
async fn a_job_whose_release_a_restore_has_lost_does_not_run_twice() {
    let database = Database::sqlite();
    let (site, on_east) = full(&[], &format!("{HOLD}{}", database.config())).await;
    let id = site.hold("alice", json!({})).await;

    let release = async {
        kill(&site.east.process, &on_east[0]).await;
        site.await_state(&id, "RUNNING").await;
    };
    database.losing(Restore::Dump, release).await;
    kill(&site.west.process, &site.west.applications().await[0]).await;

    site.gateway.process.await_output("may have lost writes").await;
    until("the line is empty", async || (site.get("/heddle/v1/pool").await.json()["held"] == 0).then_some(())).await;
    assert_eq!(site.holders(&id).await, ["east"]);
    assert_eq!(site.report(&id).await["state"], "RUNNING");
}

#[tokio::test]
async fn a_job_is_not_shown_as_held_while_the_store_cannot_confirm_that() {
    let (site, _) = full(&[], HOLD).await;
    let id = site.hold("alice", json!({})).await;

    site.alter_store("ALTER TABLE heddle_held RENAME TO unreadable").await;

    site.get(&format!("apps/{id}")).await.assert_retriable();
}
