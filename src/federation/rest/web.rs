//! What depends on how a member's web server is set up: its proxy for the pages of jobs, and its CSRF filter.

use hadoop_common::Caller;
use http::{HeaderMap, Method};
use yarn_api::ApplicationId;
use yarn_api::rest::{Reply, Request, Shape};

use super::RestResult;
use crate::federation::answer::from_member;
use crate::federation::{Answer, Error, Scope};
use crate::member::{Write, Written};
use crate::model::Outcome;

impl Scope<'_> {
    /// The address below which an application's home serves `/proxy`: its active RM, or a separate server.
    pub async fn home_proxy(&self, caller: &Caller, id: ApplicationId) -> Result<Answer<String>, Error<Reply>> {
        let home = self.home(caller, id).await?;
        let address = async {
            home.dialect(self.arrived).await?;
            if let Some(proxy) = home.web_proxy() {
                return Ok(proxy);
            }
            let reported = match home.read(&Request::api(caller, &["apps", &id.to_string()]), self.arrived).await {
                Outcome::Answered(report) => proxy_in_report(&report, id),
                _ => None,
            };
            Ok(reported.unwrap_or_else(|| home.status().rms.swap_remove(0).web.to_string()))
        };
        self.answer_from_home(id, home, address.await.map_or_else(Outcome::Failed, Outcome::Answered))
    }

    /// Whether a client sent the header that some member's CSRF filter wants. It cannot know which member gets its call.
    pub fn has_csrf_header(&self, headers: &HeaderMap) -> bool {
        self.members().iter().flat_map(|member| member.csrf_headers()).any(|name| headers.contains_key(name))
    }

    /// Asks one member for an id of its own, which is the only write that changes nothing.
    pub async fn try_write(&self, caller: &Caller) -> RestResult {
        let (member, request) = (self.sole_member()?, Request::api(caller, &["apps", "new-application"]));
        let sent = member.write(&request, &Write { method: Method::POST, ..Write::default() }, self.arrived).await;
        from_member(member.name(), sent.map_or_else(Outcome::Failed, Written::into_outcome).map(Reply::ok))
    }
}

fn proxy_in_report(report: &[u8], id: ApplicationId) -> Option<String> {
    let report = Shape::Wrapped("app").open(report).ok()?;
    // An unmanaged master's URL is its own choice.
    let url = Some(report.get("trackingUrl").text()).filter(|_| !report.get("unmanagedApplication").is_true())?;
    Some(url.split_once(&format!("/proxy/{id}"))?.0.to_owned())
}
