//! `heddle check`, and how the commands refuse bad input.

use crate::support::{Fault, Stub, heddle};

async fn run(arguments: &[&str]) -> (i32, String) {
    heddle(tempfile::tempdir().unwrap().path(), arguments).await
}

#[tokio::test]
async fn a_working_member_passes() {
    let stub = Stub::start(1);

    let (code, output) = run(&["check", "--cluster", &format!("east={}", stub.url())]).await;

    assert_eq!(code, 0, "{output}");
    assert!(output.contains("is active, Hadoop 3.4.2") && output.contains("gives no RPC address"), "{output}");
}

#[tokio::test]
async fn each_fault_is_named_with_a_way_out() {
    for (fault, advice) in [
        (Fault::Refuse, "start the ResourceManager"),
        (Fault::NoActive, "list every ResourceManager of the HA set"),
        (Fault::Garbage, "check that this is the ResourceManager's web port"),
        (Fault::Status(403), "set user under [probe]"),
    ] {
        let stub = Stub::start(1);
        stub.fail(fault).await;

        let (code, output) = run(&["check", "--cluster", &format!("east={}", stub.url())]).await;

        assert!(code == 1 && output.contains(advice), "{fault:?}: {output}");
    }
}

#[tokio::test]
async fn wrong_usage_exits_with_2_and_a_bad_config_with_1() {
    assert_eq!(run(&["serve"]).await.0, 2);
    assert_eq!(run(&["serve", "--cluster", "east"]).await.0, 2);

    let (code, output) = run(&["serve", "--config", "absent.toml"]).await;
    assert!(code == 1 && output.contains("absent.toml: cannot be read"), "{output}");
    let (code, output) = run(&["check", "--offline", "--cluster=east=east", "--store=mysql://db"]).await;
    assert!(code == 1 && output.contains("the store must be sqlite:PATH or"), "{output}");
}

#[tokio::test]
async fn a_port_in_use_is_named_with_its_flag() {
    let stub = Stub::start(1);
    let taken = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    let address = taken.local_addr().unwrap().to_string();

    let (code, output) = run(&["serve", "--cluster", &format!("east={}", stub.url()), "--http", &address]).await;

    assert!(code == 1 && output.contains(&address) && output.contains("--http"), "{output}");
}
