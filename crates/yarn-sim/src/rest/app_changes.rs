//! Submitting, and the parts of an application that can be both read and changed.

use http::StatusCode;
use yarn_api::json::Json;
use yarn_api::rest::Reply;
use yarn_api::rest::Shape::{Bare, Wrapped};

use super::app_info;
use super::call::{Answer, Call, Outcome, bad_request, number, ok, plain, size, text};
use crate::cluster::access::AppRight;
use crate::cluster::app::AppState;
use crate::cluster::commands::Kill;
use crate::cluster::submit::Submission;
use crate::cluster::{Cluster, Refusal};
use crate::document::{each, object, resource};

const SIGNALS: [&str; 3] = ["OUTPUT_THREAD_DUMP", "GRACEFUL_SHUTDOWN", "FORCEFUL_SHUTDOWN"];

pub fn new(cluster: &mut Cluster, _: &Call) -> Outcome {
    let (id, largest) = (cluster.new_application(), resource(cluster, cluster.largest_container()));
    ok(Bare("NewApplication"), object! { "application-id": id.to_string(), "maximum-resource-capability": largest })
}

pub fn submit(cluster: &mut Cluster, call: &Call) -> Outcome {
    let written = call.body.get("application-id").text();
    let id = written.parse().map_err(|_| bad_request(format!("Could not parse application id {written}")))?;
    let submission = submission(cluster, &call.body)?;
    cluster.submit(id, call.user, submission).map_err(bad_request)?;
    Ok(Answer::Accepted(Reply::ok(""), format!("apps/{id}")))
}

fn submission(cluster: &Cluster, body: &Json) -> Result<Submission, Reply> {
    let (master, largest) = (size(body.get("resource"))?, cluster.settings.maximum_allocation);
    for (what, amount, most) in
        [("cores", master.cores(), largest.cores()), ("memory", master.memory(), largest.memory())]
    {
        if amount > most {
            return Err(bad_request(format!("Requested more {what} than configured max")));
        }
    }
    let reservation = text(body, "reservation-id").filter(|id| !id.is_empty());
    let acls = body.get("am-container-spec").get("application-acls").list("entry").filter_map(|entry| {
        let right = match entry.get("key").text() {
            "VIEW_APP" => AppRight::View,
            "MODIFY_APP" => AppRight::Modify,
            _ => return None,
        };
        Some((right, entry.get("value").text().to_owned()))
    });
    Ok(Submission {
        name: text(body, "application-name").unwrap_or_default(),
        kind: text(body, "application-type").unwrap_or_default(),
        queue: text(body, "queue").unwrap_or_else(|| "default".into()),
        tags: each(body.get("application-tags").list("tag"), |tag| tag.text().to_lowercase()),
        priority: Some(number(body, "priority")?.unwrap_or(-1)),
        unmanaged: body.get("unmanaged-AM").is_true(),
        keeps_containers: body.get("keep-containers-across-application-attempts").is_true(),
        max_attempts: number(body, "max-app-attempts")?.unwrap_or(0),
        master: Some(master),
        master_label: text(body, "am-container-node-label-expression"),
        label: Some(text(body, "app-node-label-expression").unwrap_or_default()),
        reservation: reservation.map(|id| id.parse().map_err(bad_request)).transpose()?,
        acls: acls.collect(),
        ..Submission::default()
    })
}

/// `attempt` is what the caller tried, up to the application's id.
fn refused(call: &Call, attempt: &str, refusal: Refusal) -> Reply {
    match refusal {
        Refusal::Denied(_) => {
            let (id, user) = (call.argument(0), call.user);
            Reply::new(StatusCode::FORBIDDEN, format!("Unauthorized attempt to {attempt} {id} by remote user {user}"))
        }
        other => Reply::new(StatusCode::BAD_REQUEST, other.to_string()),
    }
}

pub fn state(cluster: &Cluster, call: &Call) -> Outcome {
    ok(Bare("appstate"), object! { "state": call.app(cluster)?.state.name() })
}

pub fn kill(cluster: &mut Cluster, call: &Call) -> Outcome {
    let (app, target) = (call.app(cluster)?, call.body.get("state").text());
    if target == app.state.name() {
        return state(cluster, call);
    }
    if target != AppState::Killed.name() {
        return Err(bad_request("Only 'KILLED' is allowed as a target state."));
    }
    let id = app.id;
    let killed = cluster.kill(id, call.user, None, call.body.get("diagnostics").text());
    match killed.map_err(|refusal| refused(call, "kill appid", refusal))? {
        Kill::Begun => {
            Ok(Answer::Accepted(Bare("appstate").close(object! { "state": "KILLING" }), format!("apps/{id}/state")))
        }
        Kill::Complete => state(cluster, call),
    }
}

pub fn queue(cluster: &Cluster, call: &Call) -> Outcome {
    ok(Bare("appqueue"), object! { "queue": &call.app(cluster)?.queue })
}

pub fn move_to(cluster: &mut Cluster, call: &Call) -> Outcome {
    let (app, target) = (call.app(cluster)?, call.body.get("queue").text());
    if *target != *app.queue {
        cluster.move_to(app.id, call.user, target).map_err(|refusal| refused(call, "move appid", refusal))?;
    }
    queue(cluster, call)
}

pub fn priority(cluster: &Cluster, call: &Call) -> Outcome {
    ok(Bare("applicationpriority"), object! { "priority": call.app(cluster)?.priority })
}

pub fn set_priority(cluster: &mut Cluster, call: &Call) -> Outcome {
    let (app, target) = (call.app(cluster)?, number(&call.body, "priority")?.unwrap_or(0));
    if target != app.priority {
        let changed = cluster.set_priority(app.id, call.user, target);
        changed.map_err(|refusal| refused(call, "change priority of appid", refusal))?;
    }
    priority(cluster, call)
}

pub fn timeouts(cluster: &Cluster, call: &Call) -> Outcome {
    ok(Wrapped("timeouts"), object! { "timeout": vec![app_info::timeout(cluster, call.app(cluster)?)] })
}

pub fn timeout(cluster: &Cluster, call: &Call) -> Outcome {
    let (app, kind) = (call.app(cluster)?, call.argument(1).trim());
    if !kind.eq_ignore_ascii_case("LIFETIME") {
        return Err(bad_request(format!("Invalid application-state {kind} specified. It should be one of [LIFETIME]")));
    }
    ok(Wrapped("timeout"), app_info::timeout(cluster, app))
}

pub fn set_timeout(cluster: &mut Cluster, call: &Call) -> Outcome {
    let id = call.app(cluster)?.id;
    // In JSON this request has its root key, unlike the others.
    let body = Some(call.body.get("timeout")).filter(|inner| !inner.is_empty()).unwrap_or(&call.body);
    let (Some(expiry), "LIFETIME") = (text(body, "expiryTime"), body.get("type").text()) else {
        return plain(StatusCode::BAD_REQUEST, "Timeout type or ExpiryTime is null.");
    };
    cluster.set_expiry(id, call.user, &expiry).map_err(|refusal| refused(call, "change timeout of app", refusal))?;
    ok(Wrapped("timeout"), app_info::timeout(cluster, call.app(cluster)?))
}

pub fn signal(cluster: &mut Cluster, call: &Call) -> Outcome {
    let command = call.argument(1).to_uppercase();
    if !SIGNALS.contains(&command.as_str()) {
        let valid = SIGNALS.join(", ");
        return plain(StatusCode::BAD_REQUEST, format!("Invalid command: {command}, valid commands are: [{valid}]"));
    }
    let id =
        call.argument(0).parse().map_err(|_| Refusal::Invalid(format!("Invalid ContainerId: {}", call.argument(0))));
    match id.and_then(|id| cluster.signal(id, call.user)) {
        Ok(()) => plain(StatusCode::OK, ""),
        Err(refusal) => plain(StatusCode::INTERNAL_SERVER_ERROR, refusal.to_string()),
    }
}
