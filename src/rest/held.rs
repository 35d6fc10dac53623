//! What the routes below an application answer while the gateway holds it.

use http::StatusCode;
use yarn_api::json::Json;
use yarn_api::lifetime::{self, LIFETIME};
use yarn_api::rest::{Reply, Shape};

use crate::federation::{Action, HeldChange, now};
use crate::pool::{Change, HeldJob};
use crate::protocol::rest::RestWrite;

/// A route is known by the shape of its document. A held job has no attempt yet.
pub fn read(held: &HeldJob, shape: Shape) -> Result<Reply, Reply> {
    let timeout = || lifetime::to_json(held.terms.expires, now());
    Ok(shape.close(match shape.root() {
        "appstate" => Json::object([("state", held.app_state().name().into())]),
        "appqueue" => Json::object([("queue", held.queue.as_str().into())]),
        "applicationpriority" => Json::object([("priority", i64::from(held.priority()).into())]),
        "timeout" => timeout(),
        "timeouts" => Json::object([("timeout", Json::Array(vec![timeout()]))]),
        "appAttempts" => Json::object([("appAttempt", Json::Array(Vec::new()))]),
        "containers" => Json::object([]),
        _ => return Err(Reply::not_found(format!("{} has had no attempt and no container", held.id))),
    }))
}

/// An RM answers a kill with 200 only if the application had ended before.
pub fn change(
    write: &RestWrite,
    action: Action,
    shape: Shape,
) -> HeldChange<Reply, impl FnOnce(&HeldJob, bool) -> Reply + use<>> {
    let answer = move |held: &HeldJob, has_changed| match read(held, shape).unwrap_or_else(|refusal| refusal) {
        reply if has_changed && action == Action::Kill => Reply { status: StatusCode::ACCEPTED, ..reply },
        reply => reply,
    };
    HeldChange { change: parse(write, action, shape), answer }
}

fn parse(write: &RestWrite, action: Action, shape: Shape) -> Result<Change, Reply> {
    let document = match action {
        Action::Signal => return Err(Reply::not_found("The application has no container")),
        _ => write.document()?,
    };
    let fields = document.fields(shape.root())?;
    Ok(match action {
        Action::Kill if fields.one("state")? == "KILLED" => Change::Kill(fields.one("diagnostics")?.trim().to_owned()),
        Action::Move => Change::Move(fields.one("queue")?.to_owned()),
        Action::Priority => Change::Priority(
            fields.one("priority")?.parse().map_err(|_| Reply::bad_request("The priority must be a whole number."))?,
        ),
        Action::Timeout if fields.one("type")? == LIFETIME => Change::Expiry(fields.one("expiryTime")?.to_owned()),
        Action::Timeout => return Err(Reply::bad_request("Timeout type or ExpiryTime is null.")),
        _ => return Err(only_kills()),
    })
}

pub fn only_kills() -> Reply {
    Reply::bad_request("Only 'KILLED' is allowed as a target state.")
}
