//! No message shows a password.

use std::os::unix::fs::PermissionsExt;
use std::path::Path;
use std::process::Stdio;

use nix::sys::signal::{Signal, kill};
use nix::unistd::Pid;
use tokio::io::{AsyncBufReadExt, BufReader};
use tokio::net::TcpListener;
use tokio::process::Command;

const SECRET: &str = "s3cr3t";

/// An address of ours that hangs up on every caller.
async fn dead_end() -> String {
    let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let address = listener.local_addr().unwrap().to_string();
    tokio::spawn(async move { while listener.accept().await.is_ok() {} });
    address
}

/// All that a command prints, with every log level on. A gateway is stopped once it listens.
async fn output(folder: &Path, arguments: &str, variables: &[(&str, &str)]) -> String {
    let mut command = Command::new(env!("CARGO_BIN_EXE_heddle"));
    command.args(arguments.split(' ')).current_dir(folder).kill_on_drop(true).env_remove("PGPASSWORD");
    command.env("HEDDLE_LOG", "trace").envs(variables.iter().copied());
    let mut child = command.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
    let (pid, stdout) = (Pid::from_raw(child.id().unwrap().cast_signed()), child.stdout.take().unwrap());
    let printing = async {
        let (mut lines, mut printed) = (BufReader::new(stdout).lines(), String::new());
        while let Some(line) = lines.next_line().await.unwrap() {
            if line.starts_with("listening ") {
                kill(pid, Signal::SIGINT).unwrap();
            }
            printed.extend([&line, "\n"]);
        }
        printed
    };
    let (printed, ended) = tokio::join!(printing, child.wait_with_output());
    let output = printed + str::from_utf8(&ended.unwrap().stderr).unwrap();
    assert!(!output.contains(SECRET), "{output}");
    output
}

#[tokio::test]
async fn a_store_that_cannot_be_opened_is_named_without_its_password() {
    let (folder, server) = (tempfile::tempdir().unwrap(), dead_end().await);
    let serve = format!("serve --http 127.0.0.1:0 --cluster a={server}");
    let pgpass = folder.path().join("pgpass");
    std::fs::write(&pgpass, format!("{SECRET}\n")).unwrap();
    std::fs::set_permissions(&pgpass, PermissionsExt::from_mode(0o600)).unwrap();

    for (url, sign) in [
        (format!("postgres://me:{SECRET}@{server}/db"), server.as_str()),
        (format!("postgres://me@{server}/db?sslpassword={SECRET}"), "parameter sslpassword"),
        (format!("postgres://me@{server}/db"), "Malformed line in pgpass"),
        (format!("postgres://me:{SECRET}#@{server}/db"), "the store's URL"),
        (format!("mysql://me:{SECRET}@{server}/db"), "must be sqlite:PATH"),
    ] {
        let output = output(folder.path(), &serve, &[("HEDDLE_STORE", &url), ("PGPASSFILE", "pgpass")]).await;
        assert!(output.contains(sign), "{output}");
    }
}

#[tokio::test]
async fn an_error_in_the_config_hides_the_password_that_it_quotes() {
    let folder = tempfile::tempdir().unwrap();
    for url in [format!("postgres://me:{SECRET}@db/db"), format!("postgres://db/db?password={SECRET}")] {
        std::fs::write(folder.path().join("heddle.toml"), format!("store = {url:?}")).unwrap();

        let output = output(folder.path(), "check --config heddle.toml", &[]).await;

        assert!(output.contains("heddle.toml:1:") && output.contains("***"), "{output}");
    }
}

#[tokio::test]
async fn help_and_a_failed_import_show_no_secret_from_the_environment() {
    let (folder, server) = (tempfile::tempdir().unwrap(), dead_end().await);
    let (url, login) = (format!("postgres://me:{SECRET}@{server}/db"), format!("digest:me:{SECRET}"));
    let variables = [("HEDDLE_STORE", url.as_str()), ("HEDDLE_ZOOKEEPER_AUTH", &login)];

    assert!(output(folder.path(), "serve --help", &variables).await.contains("[env: HEDDLE_STORE]"));
    assert!(!output(folder.path(), "demo --help", &variables).await.contains("[env: HEDDLE_STORE]"));
    let import = output(folder.path(), &format!("import --zookeeper {server}"), &variables).await;
    assert!(import.contains(&format!("cannot connect to ZooKeeper at {server}")), "{import}");
    assert_eq!(folder.path().read_dir().unwrap().count(), 0);
}

#[tokio::test]
async fn a_password_file_that_is_no_single_line_is_named_but_not_quoted() {
    let (folder, server) = (tempfile::tempdir().unwrap(), dead_end().await);
    std::fs::write(folder.path().join("password"), format!("me\n{SECRET}\n")).unwrap();
    let serve = format!("serve --http 127.0.0.1:0 --cluster a={server} --store postgres://me@{server}/db");

    let output = output(folder.path(), &serve, &[("HEDDLE_STORE_PASSWORD_FILE", "password")]).await;

    assert!(output.contains("the secret in password: it has more than one line"), "{output}");
}
