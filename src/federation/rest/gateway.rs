//! The routes that describe the RM itself, which here is the gateway.

use std::sync::LazyLock;

use futures::StreamExt;
use futures::stream::FuturesUnordered;
use yarn_api::Version;
use yarn_api::json::Json;
use yarn_api::rest::{Request, Shape};

use super::{Endpoint, RestResult};
use crate::federation::fan_out::Kind;
use crate::federation::status::open_info;
use crate::federation::{Answer, Scope};
use crate::model::Outcome;
use crate::security::own_login;

const USER_INFO: Endpoint = Endpoint::of(Shape::Bare("clusterUserInfo")).optional();
/// What clients are told before any member has been heard.
const VERSION: &str = "3.4.2";

static OWN_LOGIN: LazyLock<String> = LazyLock::new(|| own_login().unwrap_or_else(|| "heddle".to_owned()));

impl Scope<'_> {
    /// Clients take this for a sign of life, so it waits for no member. The build details are the newest member's.
    pub async fn read_info(&self, request: &Request) -> RestResult {
        if self.named.is_some() {
            return self.read_cluster(&request.at(&["info"]), Endpoint::of(Shape::INFO)).await;
        }
        let documents: Vec<_> = self.members().iter().filter_map(|member| member.status().info).collect();
        let infos = documents.iter().rev().map(|document| open_info(document));
        let newest = infos.max_by_key(|info| Version::parse(info.get("resourceManagerVersion").text()));
        let own = [
            ("id", self.federation.started.into()),
            ("startedOn", self.federation.started.into()),
            ("state", "STARTED".into()),
            ("haState", "ACTIVE".into()),
        ];
        let versions = ["resourceManagerVersion", "hadoopVersion"].map(|key| (key, VERSION.into()));
        let mut info = newest.unwrap_or_else(|| Json::object(own.iter().cloned().chain(versions)));
        own.into_iter().for_each(|(key, value)| info.set(key, value));
        Ok(Answer::local(Shape::INFO.close(info)))
    }

    /// Only an RM knows who may act for whom, so a proxy user's call goes to the first member that answers.
    pub async fn read_user_info(&self, request: &Request) -> RestResult {
        if self.named.is_some() {
            return self.read_cluster(request, USER_INFO).await;
        }
        if request.caller.acts_for().is_none() {
            let (login, user) = (OWN_LOGIN.as_str(), request.caller.user());
            let info = Json::object([("rmLoginUser", login.into()), ("requestedUser", user.into())]);
            return Ok(Answer::local(USER_INFO.shape.close(info)));
        }
        let mut asking = FuturesUnordered::new();
        for member in self.members() {
            asking.push(async move {
                (member, self.fetch(member, request, USER_INFO).await.read(|document| USER_INFO.translate(&document)))
            });
        }
        let mut heard = Vec::new();
        while let Some((member, outcome)) = asking.next().await {
            let conclusive = !matches!(outcome, Outcome::Failed(_));
            heard.push((member, outcome));
            if conclusive {
                break;
            }
        }
        Ok(self.outcomes(heard).check_missing(Kind::Single)?.map(|mut parts| parts.values.swap_remove(0)))
    }
}
