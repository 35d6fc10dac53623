//! A change of nodes' labels. One RM makes all of it or none, so one that spans members is checked on each first.

use std::collections::BTreeMap;

use futures::future::join_all;
use hadoop_common::Exception;
use yarn_api::json::Json;
use yarn_api::rest::{Document, Reply, Request, Shape};

use super::{Endpoint, RestChange, RestResult};
use crate::federation::answer::from_member;
use crate::federation::{Action, Answer, Error, RemoteError, Scope};
use crate::member::Member;

const ENTRIES: &str = "nodeToLabels";

/// The entries for one member's own nodes, and the request that has only those.
struct Share<'a> {
    member: &'a Member,
    entries: Vec<&'a Json<'a>>,
    change: RestChange,
}

impl Scope<'_> {
    pub async fn write_node_labels(&self, change: &RestChange, route: Endpoint) -> RestResult {
        let document = change.document()?;
        let mut fields = document.fields(route.shape.root())?;
        let entries = fields.content.take_list(ENTRIES);
        if entries.is_empty() {
            return self.write_cluster(change, route).await;
        }
        let nodes: Vec<_> = entries.iter().map(|entry| entry.get("nodeId").text()).collect();
        let mut by_home = BTreeMap::new();
        for (home, entry) in self.node_homes(&change.origin.caller, &nodes).await?.into_iter().zip(&entries) {
            by_home.entry(home.name()).or_insert((home, Vec::new())).1.push(entry);
        }
        let mut shares = Vec::new();
        for (member, entries) in by_home.into_values() {
            let own = fields.with(ENTRIES, Json::Array(entries.iter().copied().cloned().collect()));
            shares.push(Share { member, entries, change: change.with(own.bare()?) });
        }
        if let [only] = &shares[..] {
            return self.configure(only.member, &only.change, route).await;
        }

        let checks: Vec<_> = shares.iter().map(|share| self.check_labels(share, route)).collect();
        let mut checks = shares.iter().zip(join_all(checks).await);
        if let Some((share, error)) = checks.find_map(|(share, checked)| Some((share, checked.err()?))) {
            let summary = format!("no label was changed, because of the cluster {}", share.member.name());
            let refused = Err(explained(error, &summary));
            return self.federation.audited(&change.origin, Action::Configure, change.request.path(), refused).await;
        }
        let writes: Vec<_> = shares.iter().map(|share| self.configure(share.member, &share.change, route)).collect();
        let results = join_all(writes).await;
        let states = shares.iter().zip(&results).map(|(share, result)| {
            let state = match result {
                Ok(_) => "were changed",
                Err(Error::Unavailable(_)) => "may have been changed",
                Err(_) => "were not changed",
            };
            format!("labels {state} on the cluster {}", share.member.name())
        });
        let summary = states.collect::<Vec<_>>().join("; ");
        match results.into_iter().find_map(Result::err) {
            Some(error) => Err(explained(error, &summary)),
            None => Ok(Answer::local(Reply::ok(""))),
        }
    }

    /// Makes the checks of the member's RM, and changes nothing.
    async fn check_labels(&self, share: &Share<'_>, route: Endpoint) -> Result<(), Error<Reply>> {
        let Share { member, entries, change } = share;
        // Even for an empty change, an RM checks the caller's rights, and that its labels can be set at all.
        let empty = change.with(Document::new(format!("<{}/>", route.shape.root()).into())?);
        from_member(member.name(), self.pass_on(member, &empty, route).await)?;

        let request = Request::api(&change.origin.caller, &["get-node-labels"]).serving_write();
        let listed = member.read(&request, self.arrived).await;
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
}

/// The same error, with `summary` before its cause.
fn explained(error: Error<Reply>, summary: &str) -> Error<Reply> {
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
