//! The routes that describe the RM itself, which here is the gateway.

use futures::StreamExt;
use futures::stream::FuturesUnordered;
use yarn_api::Version;
use yarn_api::json::Json;
use yarn_api::rest::Shape;

use super::RestResult;
use super::call::Call;
use super::cluster::read_document;
use crate::federation::{Answer, Answers, Outcomes, ReadKind};
use crate::model::Outcome;
use crate::protocol::rest::{Endpoint, Rest};

const USER_INFO: Endpoint = Endpoint::of(Shape::Bare("clusterUserInfo")).optional();
/// What clients are told before any member has been heard.
const VERSION: &str = "3.4.2";

/// Clients take this for a sign of life, so it waits for no member. The build details are the newest member's.
pub async fn cluster(Call { api, context, rest }: Call) -> RestResult {
    if context.only.is_some() {
        return read_document(&context, &Rest(rest.0.at(&["info"])), Endpoint::of(Shape::INFO)).await;
    }
    let documents: Vec<_> = context.members().iter().filter_map(|member| member.status().info).collect();
    let infos = documents.iter().rev().filter_map(|document| Shape::INFO.open(document).ok());
    let newest = infos.max_by_key(|info| Version::parse(info.get("resourceManagerVersion").text()));
    let own = [
        ("id", api.federation.started.into()),
        ("startedOn", api.federation.started.into()),
        ("state", "STARTED".into()),
        ("haState", "ACTIVE".into()),
    ];
    let versions = ["resourceManagerVersion", "hadoopVersion"].map(|key| (key, VERSION.into()));
    let mut info = newest.unwrap_or_else(|| Json::object(own.iter().cloned().chain(versions)));
    own.into_iter().for_each(|(key, value)| info.set(key, value));
    Ok(Answer::local(Shape::INFO.close(info)))
}

/// Only an RM knows who may act for whom, so a proxy user's call goes to the first member that answers.
pub async fn user(Call { api, context, rest }: Call) -> RestResult {
    if context.only.is_some() {
        return read_document(&context, &rest, USER_INFO).await;
    }
    if context.caller().acts_for().is_none() {
        let info = [("rmLoginUser", api.login.as_str().into()), ("requestedUser", context.caller().user().into())];
        return Ok(Answer::local(USER_INFO.shape.close(Json::object(info))));
    }
    let mut asking = FuturesUnordered::new();
    for member in context.members() {
        let info = rest.read(member, USER_INFO, context.arrived);
        asking.push(async move { (member, info.await) });
    }
    let mut heard = Vec::new();
    while heard.last().is_none_or(|(_, outcome)| matches!(outcome, Outcome::Failed(_)))
        && let Some(next) = asking.next().await
    {
        heard.push(next);
    }
    Ok(Outcomes::new(&context, heard).check_missing(ReadKind::Single)?.map(Answers::first))
}
