//! The POST, PUT and DELETE routes of the REST API.

use http::{Method, StatusCode};
use yarn_api::ContainerId;
use yarn_api::rest::Reply;
use yarn_api::rest::Shape::{Bare, Wrapped};

use super::reads::{APP_PRIORITY, APP_QUEUE, APP_STATE, APP_TIMEOUT, with_id};
use crate::federation::{Action, Answer, Endpoint, Error, RestChange, RestResult, Scope};

/// For the routes that answer with nothing, or with plain text.
const PLAIN: Endpoint = Endpoint::of(Bare("response"));

/// The methods with which a route is written, if it can be.
pub fn methods(path: &[&str]) -> Option<&'static str> {
    Some(match path {
        ["apps", _, "state" | "queue" | "priority" | "timeout"] | ["scheduler-conf"] => "PUT",
        ["apps"] | ["apps", "new-application"] | ["containers", _, "signal", _] => "POST",
        ["reservation", "new-reservation" | "submit" | "update" | "delete"] => "POST",
        ["nodes", _, "replace-labels" | "resource"] | ["scheduler", "logs"] | ["scheduler-conf", "validate"] => "POST",
        ["replace-node-to-labels" | "add-node-labels" | "remove-node-labels"] => "POST",
        ["delegation-token"] => "POST, DELETE",
        ["delegation-token", "expiration"] => "POST",
        _ => return None,
    })
}

/// `path` is one that [`methods`] knows. Beside the answer comes the route at which to watch what was accepted.
pub async fn write(
    scope: &Scope<'_>,
    change: &RestChange,
    path: &[&str],
) -> Result<(Answer<Reply>, Option<String>), Error<Reply>> {
    if let ["apps"] = path {
        let (id, answer) = scope.submit_application(change).await?;
        return Ok((answer, Some(format!("apps/{id}"))));
    }
    let answer = route(scope, change, path).await?;
    let watch = matches!(path, ["apps", ..]) && answer.value.status == StatusCode::ACCEPTED;
    Ok((answer, watch.then(|| path.join("/"))))
}

async fn route(scope: &Scope<'_>, change: &RestChange, path: &[&str]) -> RestResult {
    let typed = || change.document().map(|document| change.with(document));
    let application = async |action, id, route| {
        let change = typed()?;
        with_id(id, |id| scope.write_application(&change, action, id, route)).await
    };
    match *path {
        ["apps", "new-application"] => scope.offer_application(&change.origin.caller).await,
        ["apps", id, "state"] => with_id(id, |id| scope.write_state(change, id, APP_STATE)).await,
        ["apps", id, "priority"] => application(Action::Priority, id, APP_PRIORITY).await,
        ["apps", id, "timeout"] => application(Action::Timeout, id, APP_TIMEOUT).await,
        ["apps", id, "queue"] => with_id(id, |id| scope.move_application(change, id, APP_QUEUE)).await,
        ["containers", id, "signal", _] => {
            let id = id
                .parse::<ContainerId>()
                .map_err(|error| Error::refused(Reply::bad_request(format!("{error:.300}"))))?;
            scope.write_application(change, Action::Signal, id.attempt.application, PLAIN.optional()).await
        }
        ["reservation", "new-reservation"] => scope.offer_reservation().await,
        ["reservation", "submit"] => scope.submit_reservation(change).await,
        ["reservation", "update"] => scope.update_reservation(change).await,
        ["reservation", "delete"] => scope.delete_reservation(change).await,
        ["nodes", id, "replace-labels"] => scope.write_node(change, id, PLAIN).await,
        ["nodes", id, "resource"] => {
            scope.write_node(&typed()?, id, Endpoint::of(Wrapped("resourceInfo")).optional()).await
        }
        ["replace-node-to-labels"] => scope.write_node_labels(&typed()?, Endpoint::of(Bare("nodeToLabelsName"))).await,
        ["add-node-labels" | "scheduler-conf"] => scope.write_cluster(&typed()?, PLAIN).await,
        ["scheduler-conf", "validate"] => {
            scope.write_cluster(&typed()?, Endpoint::of(Bare("configuration")).optional()).await
        }
        ["remove-node-labels"] | ["scheduler", "logs"] => scope.write_cluster(change, PLAIN).await,
        ["delegation-token"] if change.method == Method::DELETE => scope.cancel_token_by_rest(change).await,
        ["delegation-token"] => scope.issue_token_by_rest(change).await,
        ["delegation-token", "expiration"] => scope.renew_token_by_rest(change).await,
        _ => Err(Error::refused(super::no_such_route(change.request.path()))),
    }
}
