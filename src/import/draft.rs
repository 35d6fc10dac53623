//! The config file that an import writes. The same input always gives the same text.

use toml::Value;

use super::Member;
use super::routes::{Action, Route, Span};
use crate::config::ResourceManager;
use crate::model::MemberName;

pub fn config_text(store_url: &str, password_file: Option<&str>, members: &[Member], routes: &[Route]) -> String {
    let store = [Some(("url", store_url.into())), password_file.map(|path| ("password_file", path.into()))];
    let head = [
        "# Written by `heddle import` from Hadoop's Router. Edit it freely: a later import keeps it.\n".to_owned(),
        table("[store]", store.into_iter().flatten().collect()),
    ];
    head.into_iter().chain(members.iter().map(member)).chain(routes.iter().map(route)).collect::<Vec<_>>().join("\n")
}

fn table(header: &str, keys: Vec<(&str, Value)>) -> String {
    keys.iter().fold(format!("{header}\n"), |text, (key, value)| format!("{text}{key} = {value}\n"))
}

fn member(Member { name, resource_managers: rms, .. }: &Member) -> String {
    let each = |address: fn(&ResourceManager) -> Option<String>| rms.iter().map(address).collect::<Option<Vec<_>>>();
    let keys = [
        ("resource_managers", each(|rm| Some(rm.web.to_string()))),
        ("rpc", each(|rm| rm.rpc.clone())),
        ("scheduler", each(|rm| rm.scheduler.clone())),
    ];
    let quote = if name.as_str().contains('.') { "\"" } else { "" };
    let keys = keys.into_iter().filter_map(|(key, addresses)| Some((key, addresses?.into())));
    table(&format!("[clusters.{quote}{name}{quote}]"), keys.collect())
}

fn route(Route { name, queues, action, span }: &Route) -> String {
    let mut keys = vec![("name", name.as_str().into())];
    if !queues.is_empty() {
        keys.push(("when", Value::Table([("queue".to_owned(), queues.clone().into())].into_iter().collect())));
    }
    keys.extend(match action {
        Action::Evenly => vec![("policy", "weighted".into())],
        Action::HashQueue => vec![("policy", "hash".into()), ("hash_by", "queue".into())],
        Action::Priority(order) => vec![("to", names(order.iter())), ("policy", "priority".into())],
        Action::Weighted(shares) => {
            let to = names(shares.iter().map(|(name, _)| name));
            vec![("to", to), ("policy", "weighted".into()), ("weights", weights(shares))]
        }
        Action::Reject => vec![("reject", "This queue takes no jobs".into())],
    });
    keys.extend((*span != Span::None).then(|| ("span", true.into())));
    if let Span::Weighted(shares) = span {
        keys.push(("span_weights", weights(shares)));
    }
    table("[[routes]]", keys)
}

fn weights(shares: &[(MemberName, f64)]) -> Value {
    Value::Table(shares.iter().map(|(name, weight)| (name.to_string(), Value::from(*weight))).collect())
}

fn names<'a>(members: impl Iterator<Item = &'a MemberName>) -> Value {
    Value::Array(members.map(|name| name.as_str().into()).collect())
}
