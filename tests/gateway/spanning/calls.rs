//! What a master can and cannot do with its calls.

use bytes::Bytes;
use serde_json::json;
use yarn_api::proto::yarn::{AllocateRequestProto, RegisterApplicationMasterRequestProto};
use yarn_api::proto::{self, MASTER_PROTOCOL};
use yarn_sim::{Launch, Master, Tasks};

use super::{SPAN, await_spread, containers, launch, site, spread, start, submit};

#[tokio::test]
async fn a_malformed_or_oversized_call_ends_only_its_own_connection() {
    let site = site(&[], SPAN).await;
    let (id, mut master) = start(&site, 5).await;
    await_spread(&mut master, [3, 2]).await;
    let (launch, relay) = (launch(&site, &id, 1).await, site.gateway.process.address("scheduler"));

    for request in [b"\x0a\x7f".to_vec(), b"\x0a\x00".repeat(300_000), vec![0; 9 << 20]] {
        let reply = launch.client().call(relay, MASTER_PROTOCOL, "allocate", request.into()).await;

        assert!(reply.is_err(), "{reply:?}");
        master.beat().await.unwrap();
    }
    master.tasks.count = 6;
    await_spread(&mut master, [3, 3]).await;
}

#[tokio::test]
async fn a_master_reaches_no_other_jobs_part() {
    let site = site(&[], SPAN).await;
    let (other, relay) = (submit(&site, json!({})).await, site.gateway.process.address("scheduler"));
    let (id, mut master) = start(&site, 4).await;
    await_spread(&mut master, [2, 2]).await;
    let (own, victims) = (launch(&site, &other, 1).await, launch(&site, &id, 1).await);
    let release = master.running.keys().map(|id| (*id).into()).collect();
    let release: Bytes = proto::encode(&AllocateRequestProto { release, response_id: Some(0), ..Default::default() });

    let mut forged = Launch { password: own.password.clone(), ..victims }.client();
    let refusal = forged.call(relay, MASTER_PROTOCOL, "allocate", release.clone()).await;
    assert!(matches!(refusal, Ok(Err(_))), "{refusal:?}");
    let (mut client, register) = (own.client(), proto::encode(&RegisterApplicationMasterRequestProto::default()));
    client.call(relay, MASTER_PROTOCOL, "registerApplicationMaster", register).await.unwrap().unwrap();
    let refusal = client.call(relay, MASTER_PROTOCOL, "allocate", release).await.unwrap().unwrap_err();
    assert_eq!(refusal.simple_name(), "InvalidContainerReleaseException");

    master.tasks.count = 5;
    await_spread(&mut master, [2, 3]).await;
    assert_eq!((master.completed.len(), containers(&site.west).await), (0, 3));
}

#[tokio::test]
async fn a_master_that_registered_past_the_gateway_stays_at_home() {
    let site = site(&[], SPAN).await;
    let id = submit(&site, json!({})).await;
    let schedulers = [&site.east.process, &site.gateway.process].map(|it| it.address("scheduler").to_owned());
    let mut master =
        Master::new(launch(&site, &id, 1).await, schedulers.into(), Tasks { count: 5, ..Tasks::default() });
    master.register().await.unwrap();

    site.east.fail_with(json!({ "fault": "lose-reply", "calls": "masters", "count": 1 })).await;

    let says_why = async |_: &_| {
        super::status(&site, &id).await["at_home"].as_str().is_some_and(|it| it.contains("registered before"))
    };
    super::beat_until(&mut master, "it says why", says_why).await;
    assert_eq!(spread(&master)[1], 0);
}
