//! Changes to the queues over REST. They live in memory only.

use http::StatusCode;
use yarn_api::json::Json;
use yarn_api::properties::Properties;
use yarn_api::rest::Reply;
use yarn_api::rest::Shape::{Bare, Untyped};

use super::call::{Call, Outcome, ok, plain, unauthorized};
use crate::capacity::PREFIX;
use crate::cluster::Cluster;
use crate::cluster::conf::Conf;
use crate::document::{Value, each, object};

const SOURCE: &str = "scheduler-conf";
const MAX_BYTES: usize = 16 << 20;
/// In one call. Each edit goes through all properties, and its name goes before each of its keys.
const MAX_EDITS: usize = 1000;
const MAX_NAME: usize = 512;

fn refuse(cause: impl ToString) -> Reply {
    Reply::new(StatusCode::BAD_REQUEST, cause.to_string())
}

fn check(cluster: &Cluster, call: &Call) -> Result<(), Reply> {
    if !cluster.settings.access.is_admin(call.user) {
        return Err(unauthorized("Only admins can carry out this operation.".into()));
    }
    match cluster.conf().text("yarn.scheduler.configuration.store.class").as_deref() {
        None | Some("file") => Err(refuse("Configuration change only supported by mutable configuration store.")),
        Some(_) => Ok(()),
    }
}

fn listing(properties: &Properties) -> Value {
    let own = properties.iter().filter(|property| property.name.starts_with(PREFIX));
    object! { "property": each(own, |property| object! { "name": &property.name, "value": &property.value }) }
}

pub fn show(cluster: &Cluster, call: &Call) -> Outcome {
    check(cluster, call)?;
    ok(Bare("configuration"), listing(&cluster.properties))
}

pub fn version(cluster: &Cluster, call: &Call) -> Outcome {
    check(cluster, call)?;
    ok(Untyped("configversion"), object! { "versionID": cluster.queues_version })
}

/// Formatting empties an RM's store and leaves its running queues alone. Here there is no store.
pub fn format(cluster: &mut Cluster, call: &Call) -> Outcome {
    check(cluster, call)?;
    plain(StatusCode::OK, "Configuration under store successfully formatted.")
}

pub fn validate(cluster: &Cluster, call: &Call) -> Outcome {
    let properties = changed(cluster, call)?;
    let failed = |cause| refuse(format!("CapacityScheduler configuration validation failed:{cause}"));
    cluster.check_queues(&properties).map_err(failed)?;
    ok(Bare("configuration"), listing(&properties))
}

pub fn change(cluster: &mut Cluster, call: &Call) -> Outcome {
    let properties = changed(cluster, call)?;
    cluster.reload_queues(properties).map_err(|cause| refuse(format!("Failed to re-init queues : {cause}")))?;
    plain(StatusCode::OK, "Configuration change successfully applied.")
}

fn changed(cluster: &Cluster, call: &Call) -> Result<Properties, Reply> {
    check(cluster, call)?;
    let edits = || ["remove-queue", "add-queue", "update-queue"].into_iter().flat_map(|kind| call.body.list(kind));
    if edits().count() > MAX_EDITS || edits().any(|edit| edit.get("queue-name").text().len() > MAX_NAME) {
        return Err(refuse(format!("One call may change {MAX_EDITS} queues, with paths of up to {MAX_NAME} bytes")));
    }
    let mut properties = cluster.properties.clone();
    for path in call.body.list("remove-queue").map(Json::text) {
        edit_siblings(&mut properties, path, |names, name| names.extract_if(.., |other| other == name).count() > 0)
            .ok_or_else(|| refuse(format!("Queue {path} not found")))?;
        let below = format!("{PREFIX}{path}.");
        let keys = each(properties.iter().filter(|property| property.name.starts_with(&below)), |p| p.name.clone());
        keys.iter().for_each(|key| properties.remove(key));
    }
    for queue in call.body.list("add-queue") {
        let path = queue.get("queue-name").text();
        let add = |names: &mut Vec<String>, name: &str| {
            names.push(name.to_owned());
            names.iter().filter(|other| *other == name).count() == 1
        };
        edit_siblings(&mut properties, path, add).ok_or_else(|| refuse(format!("Can't add queue {path}")))?;
    }
    for queue in call.body.list("add-queue").chain(call.body.list("update-queue")) {
        set(&mut properties, &format!("{PREFIX}{}.", queue.get("queue-name").text()), queue.get("params"))?;
    }
    set(&mut properties, "", call.body.get("global-updates"))?;
    if properties.iter().map(|property| property.name.len() + property.value.len()).sum::<usize>() > MAX_BYTES {
        return Err(refuse(format!("The configuration would have more than {MAX_BYTES} bytes")));
    }
    Ok(properties)
}

/// Changes the list of queues that `path` belongs in. `edit` says whether it could.
fn edit_siblings(properties: &mut Properties, path: &str, edit: impl Fn(&mut Vec<String>, &str) -> bool) -> Option<()> {
    let (parent, name) = path.rsplit_once('.')?;
    let key = format!("{PREFIX}{parent}.queues");
    let mut names = Conf(properties).list(&key);
    edit(&mut names, name).then(|| properties.set(&key, &names.join(","), SOURCE))
}

fn set(properties: &mut Properties, prefix: &str, map: &Json) -> Result<(), Reply> {
    for entry in map.list("entry") {
        match (format!("{prefix}{}", entry.get("key").text()), entry.get("value").text()) {
            (key, _) if !key.starts_with(PREFIX) => return Err(refuse(format!("{key} is not a scheduler setting"))),
            (key, "") => properties.remove(&key),
            (key, value) => properties.set(&key, value, SOURCE),
        }
    }
    Ok(())
}
