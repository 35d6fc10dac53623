//! Calls over RPC. A request goes to a member as it came, but for the fields that the member would misread.

mod queues;
mod submission;

use bytes::Bytes;
use hadoop_common::{Caller, Exception, Failure, MissingReason};
use heddle_runtime::work;
use tokio::time::Instant;
use yarn_api::error::{RemoteError, Wording};
use yarn_api::proto::yarn::{
    ApplicationIdProto, GetApplicationsRequestProto, One, ReservationListRequestProto, TokenProto,
};
use yarn_api::proto::{self, Fields, Malformed, Method};
use yarn_api::queue::is_path;
use yarn_api::token::Token;
use yarn_api::{App, AppFilter, AppQuery, ApplicationId, Encoding, Node, Record, Records, Role};

use super::{Protocol, ask_by_any_name};
use crate::member::Member;
use crate::merge;
use crate::merge::apps::AppList;
use crate::model::Outcome;

#[derive(Clone)]
pub struct Rpc {
    pub caller: Caller,
    pub method: Method,
    pub request: Bytes,
}

impl Protocol for Rpc {
    type Refusal = Exception;

    const ENCODING: Encoding = Encoding::Protobuf;

    async fn application(
        &self,
        member: &Member,
        id: ApplicationId,
        arrived: Instant,
    ) -> Outcome<Record<App>, Exception> {
        let request = proto::one(&ApplicationIdProto::from(id));
        let reply = member.rpc_read(&self.caller, Method::GetApplicationReport, request, arrived).await;
        let report = |reply| proto::item(&reply)?.ok_or_else(|| Malformed::new("the reply holds no report"));
        reply.not_here_if(Exception::is_not_found).read(|reply| decode_report(member, report(reply)?))
    }

    async fn applications(&self, member: &Member, query: &AppQuery, arrived: Instant) -> Outcome<AppList, Exception> {
        let dialect = match member.dialect(arrived).await {
            Ok(dialect) => dialect,
            Err(failure) => return failure.into(),
        };
        let (mut queues, mut sent) = (None, query.queues.clone());
        if query.queues.iter().any(|queue| !(is_path(queue) && dialect.filters_by_queue())) {
            let tree = self.queue_tree(member, arrived).await;
            let translated = match dialect.filters_by_queue() {
                true => tree.paths_of(&query.queues).map(|paths| sent = paths),
                false => tree.filter(&query.queues).map(|filter| (queues, sent) = (Some(filter), Vec::new())),
            };
            if let Err(error) = translated {
                return Outcome::Refused(Exception::ambiguous_queue(error));
            }
        }
        // Under a limit it would give any applications, not its newest.
        let removed = GetApplicationsRequestProto { queues: vec![String::new()], limit: Some(0), ..Default::default() };
        let call = self.without(&removed).with(&GetApplicationsRequestProto { queues: sent, ..Default::default() });
        let reply = call.read(member, arrived).await;
        reply
            .read(|reply| decode_all(proto::items(&reply)?, |it| decode_listed(member, it)))
            .map(|records| AppList::filtered(records, queues))
    }

    async fn nodes(&self, member: &Member, arrived: Instant) -> Outcome<Records<Node>, Exception> {
        self.read(member, arrived).await.read(|reply| decode_all(proto::items(&reply)?, Node::decode))
    }

    fn add_usage(reports: &[&Record<App>], name: Option<&str>) -> Option<Bytes> {
        merge::rpc::add_usage(reports, name)
    }
}

impl Rpc {
    pub fn new(caller: &Caller, method: Method, request: Bytes) -> Self {
        Self { caller: caller.clone(), method, request }
    }

    /// The same call, with each field that `changes` has replaced.
    pub fn with(&self, changes: &impl proto::Message) -> Self {
        Self::new(&self.caller, self.method, edited(&self.request, |fields| fields.with(changes)))
    }

    /// The same call, without each field that `sample` has.
    pub fn without(&self, sample: &impl proto::Message) -> Self {
        Self::new(&self.caller, self.method, edited(&self.request, |fields| fields.without(sample)))
    }

    /// The query of a call to `getApplications`.
    pub fn app_query(&self) -> Result<AppQuery, Malformed> {
        let request = proto::decode(&self.request)?;
        let filter = AppFilter::of_request(&request, self.request.len());
        let GetApplicationsRequestProto { name, queues, limit, .. } = request;
        // Hadoop's client sends the greatest value if it has no limit.
        let limit = limit.filter(|limit| *limit < i64::MAX).map(|limit| limit.try_into().unwrap_or_default());
        Ok(AppQuery { name, queues, limit, filter })
    }

    /// It is `NotHere` if the member lacks the application, the profile or the whole feature.
    pub async fn read(&self, member: &Member, arrived: Instant) -> Outcome<Bytes, Exception> {
        member.rpc_read(&self.caller, self.method, self.request.clone(), arrived).await.not_here_if(|exception| {
            exception.is_not_found()
                || exception.class == Exception::FEATURE_OFF
                || (self.method == Method::GetResourceProfile && exception.class == Exception::YARN)
        })
    }

    /// Sends the call once.
    pub async fn write(&self, member: &Member, arrived: Instant) -> Outcome<Bytes, Exception> {
        member.rpc_write(&self.caller, self.method, self.request.clone(), arrived).await
    }

    /// For a call to `listReservations` of `queue`. It is `NotHere` if the member lacks the plan.
    pub async fn reservations(&self, member: &Member, queue: &str, arrived: Instant) -> Outcome<Bytes, Exception> {
        let list = |queue: String| async move {
            let call = self.with(&ReservationListRequestProto { queue: Some(queue), ..Default::default() });
            call.read(member, arrived).await.not_here_if(|exception| exception.says(Wording::NoReservationPlan))
        };
        ask_by_any_name(queue, self.queue_tree(member, arrived), list).await
    }
}

/// A delegation token of the member's own for `caller`, or else why the member will never give one.
pub async fn fetch_token(member: &Member, caller: &Caller, arrived: Instant) -> Result<Result<Token, String>, Failure> {
    // An RM that does not find its own address in the token calls itself, and may then cancel it only as its renewer.
    let fetched = match member.rm_principal(arrived).await {
        Ok(renewer) => {
            let request = proto::encode(&One { item: Some(renewer.into()) });
            member.rpc_write(caller, Method::GetDelegationToken, request, arrived).await
        }
        Err(failure) => failure.into(),
    };
    match fetched.read(|reply| proto::decode::<TokenProto>(&proto::item(&reply)?.unwrap_or_default())) {
        Outcome::Answered(token) => Ok(Ok(token.into())),
        Outcome::Failed(failure) if failure.reason == MissingReason::NoRpc => Ok(Err(failure.to_string())),
        Outcome::Failed(failure) => Err(failure),
        Outcome::Refused(exception) | Outcome::NotHere(exception) => Ok(Err(exception.class)),
    }
}

fn decode_report(member: &Member, report: Bytes) -> Result<Record<App>, Malformed> {
    App::decode(report, member.config().gateway_url.as_deref())
}

/// An RM gives a part's token to the job's owner. With it, they could ask for containers that no route allows.
fn decode_listed(member: &Member, report: Bytes) -> Result<Record<App>, Malformed> {
    decode_report(member, report)
        .map(|it| if it.facts.role() == Role::UnmanagedPart { it.without_tokens() } else { it })
}

fn decode_all<T>(
    items: Vec<Bytes>,
    decode: impl Fn(Bytes) -> Result<Record<T>, Malformed>,
) -> Result<Records<T>, Malformed> {
    let mut records = Vec::with_capacity(items.len());
    work::over_items(items.len(), || items.into_iter().try_for_each(|item| decode(item).map(|it| records.push(it))))?;
    Ok(records.into())
}

/// `message` has been decoded once, so editing it cannot fail.
fn edited(message: &Bytes, edit: impl FnOnce(Fields) -> Result<Fields, Malformed>) -> Bytes {
    Fields::read(message).and_then(edit).map_or_else(|_| message.clone(), Fields::into_bytes)
}
