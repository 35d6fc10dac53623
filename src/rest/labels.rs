//! A change of nodes' labels. One RM makes all of it or none, so one that spans members is checked on each first.

use std::collections::BTreeMap;

use futures::future::join_all;
use hadoop_common::Exception;
use yarn_api::error::RemoteError;
use yarn_api::json::Json;
use yarn_api::rest::{Document, Reply, Shape};

use super::call::{WithDocument, WriteCall};
use super::cluster::configure;
use super::documents::MergedRoute;
use super::nodes::NAME_A_CLUSTER;
use super::{Problem, RestResult};
use crate::federation::{Action, Answer, Error, RequestContext, from_member, nodes};
use crate::model::MemberName;
use crate::protocol::rest::{Endpoint, Rest, RestWrite};

const ENDPOINT: Endpoint = Endpoint::of(Shape::Bare("nodeToLabelsName"));
const ENTRIES: &str = "nodeToLabels";

/// The entries for one member's own nodes, and the call that has only those.
struct Share<'a> {
    member: &'a MemberName,
    entries: Vec<&'a Json<'a>>,
    context: RequestContext,
    write: RestWrite,
}

pub async fn replace(WithDocument(WriteCall { federation, context, write, .. }): WithDocument) -> RestResult {
    let document = write.document()?;
    let mut fields = document.fields(ENDPOINT.shape.root())?;
    let entries = fields.content.take_list(ENTRIES);
    if entries.is_empty() {
        return configure(&federation, &context, &write, ENDPOINT).await;
    }
    let names: Vec<_> = entries.iter().map(|entry| entry.get("nodeId").text()).collect();
    let homes =
        nodes::homes(&context, &Rest::before_write(context.caller(), &["nodes"]), &names, NAME_A_CLUSTER).await?;
    let mut by_home = BTreeMap::<_, Vec<_>>::new();
    for (home, entry) in homes.into_iter().zip(&entries) {
        by_home.entry(home.name()).or_default().push(entry);
    }
    let mut shares = Vec::new();
    for (member, entries) in by_home {
        let own = fields.with(ENTRIES, Json::Array(entries.iter().copied().cloned().collect()));
        let (context, write) = (context.clone().for_member(member.as_str())?, write.with(own.bare()?));
        shares.push(Share { member, entries, context, write });
    }
    if let [only] = &shares[..] {
        return configure(&federation, &only.context, &only.write, ENDPOINT).await;
    }

    let mut checks = shares.iter().zip(join_all(Vec::from_iter(shares.iter().map(check))).await);
    if let Some((share, error)) = checks.find_map(|(share, checked)| Some((share, checked.err()?))) {
        let refused = Err(explained(error, &format!("no label was changed, because of the cluster {}", share.member)));
        return federation.audit.record_result(&context.origin, Action::Configure, write.request.path(), refused).await;
    }
    let writes = shares.iter().map(|share| configure(&federation, &share.context, &share.write, ENDPOINT));
    let results = join_all(Vec::from_iter(writes)).await;
    let states = shares.iter().zip(&results).map(|(share, result)| {
        let state = match result {
            Ok(_) => "were changed",
            Err(Error::Unavailable(_)) => "may have been changed",
            Err(_) => "were not changed",
        };
        format!("labels {state} on the cluster {}", share.member)
    });
    let summary = states.collect::<Vec<_>>().join("; ");
    match results.into_iter().find_map(Result::err) {
        Some(error) => Err(explained(error, &summary)),
        None => Ok(Answer::local(Reply::ok(""))),
    }
}

/// Makes the checks of the member's RM, and changes nothing.
async fn check(Share { entries, context, write, .. }: &Share<'_>) -> Result<(), Problem> {
    let member = context.sole_member()?;
    // Even for an empty change, an RM checks the caller's rights, and that its labels can be set at all.
    let empty = write.with(Document::new(format!("<{}/>", ENDPOINT.shape.root()).into())?);
    from_member(member.name(), empty.send(member, ENDPOINT, context.arrived).await)?;

    let labels = Rest::before_write(context.caller(), &["get-node-labels"]);
    let listed = labels.fetch(member, MergedRoute::LABELS.endpoint, context.arrived).await;
    let known = from_member(member.name(), listed.as_ref().read(|document| Shape::LABELS.open(document)))?.value;
    let is_known = |name: &str| known.list("nodeLabelInfo").any(|label| label.get("name").text() == name);
    for entry in entries {
        let mut labels = entry.list("labels").map(|label| label.text().trim());
        let (Some(label), node) = (labels.next(), entry.get("nodeId").text()) else { continue };
        if labels.any(|other| other != label) {
            return Err(Reply::bad_request(format!("the node {node:.256} can have only one label")).into());
        }
        if !is_known(label) {
            return Err(Reply::bad_request(format!("it has no label {label:.256} for the node {node:.256}")).into());
        }
    }
    Ok(())
}

/// The same error, with `summary` before its cause.
fn explained(error: Problem, summary: &str) -> Problem {
    match error {
        Error::Unavailable(cause) => Error::Unavailable(cause.map(|cause| format!("{summary}: {cause}"))),
        error => error.map_refusal(|refusal| {
            let message = format!("{summary}: {}", refusal.message());
            match refusal.exception() {
                Some(exception) => Reply::error(refusal.status, &Exception::new(&exception.class, message)),
                None => Reply::declined(refusal.status, message),
            }
        }),
    }
}
