//! Replays a conversation with a real 3.4.2 RM: each request goes to the simulated one, in the recorded order.

use serde::Deserialize;
use serde_json::Value;

use crate::support::{Sim, client, recording, send};

/// The running application that the recording asks about.
const RUNNING: &str = "application_1798201632925_0011";
const NODES: &str = "127.0.0.1= res=135168:132;127.10.0.[1-3]= res=131072:32";

#[derive(Deserialize)]
#[serde(rename_all = "lowercase")]
enum Compare {
    Bytes,
    /// Keys, their order and the types of values, where the values are times or depend on the load.
    Layout,
}

#[derive(Deserialize)]
struct Exchange {
    name: String,
    method: String,
    path: String,
    headers: Vec<(String, String)>,
    request: String,
    status: u16,
    answer: String,
    compare: Compare,
}

fn layout(value: &Value) -> String {
    match value {
        Value::Object(fields) => {
            format!("{{{}}}", fields.iter().map(|(key, value)| format!("{key}:{} ", layout(value))).collect::<String>())
        }
        Value::Array(items) => format!("[{}]", items.first().map(layout).unwrap_or_default()),
        Value::Number(number) => if number.is_f64() { "float" } else { "integer" }.to_owned(),
        Value::String(_) => "text".to_owned(),
        Value::Bool(_) => "flag".to_owned(),
        Value::Null => "null".to_owned(),
    }
}

#[tokio::test]
async fn it_answers_as_a_real_rm_did() {
    let conf = format!("{}/tests/recordings/rest/3.4.2/conversation.xml", env!("CARGO_MANIFEST_DIR"));
    let sim = Sim::with(&["--queues", &conf]).await;
    let exchanges = recording("3.4.2/conversation.jsonl");
    assert!(exchanges.lines().count() > 150);

    for exchange in exchanges.lines().map(|line| serde_json::from_str::<Exchange>(line).unwrap()) {
        match exchange.name.as_str() {
            "activities-first" => drop(send(client().post(sim.control("/sim/nodes")).body(NODES)).await),
            "appattempts" => sim.submit(RUNNING, &["sim:containers=4"]).await,
            _ => {}
        }
        let request = client().request(exchange.method.parse().unwrap(), sim.process.url(&exchange.path));
        let request = exchange.headers.iter().fold(request, |request, (name, value)| request.header(name, value));

        let answer = send(request.body(exchange.request)).await;

        assert_eq!(answer.status, exchange.status, "{}: {}", exchange.name, answer.body);
        match exchange.compare {
            Compare::Bytes => assert_eq!(answer.body, exchange.answer, "{}", exchange.name),
            Compare::Layout => {
                assert_eq!(layout(&answer.json()), layout(&exchange.answer.parse().unwrap()), "{}", exchange.name);
            }
        }
    }
}
