//! A job's part on this member: an unmanaged application with the job's id, whose master the gateway plays.

use bytes::Bytes;
use hadoop_common::{Caller, Delivery, Exception};
use hadoop_rpc::{PoolLimits, TokenClient};
use tokio::time::{Instant, timeout_at};
use yarn_api::error::RemoteError;
use yarn_api::proto::yarn::{
    ApplicationAclMapProto, ApplicationAttemptIdProto, ApplicationIdProto, ApplicationReportTokens,
    ApplicationSubmissionContextProto, ContainerLaunchContextProto, ContainerReportProto,
    FinishApplicationMasterRequestProto, PriorityProto, RegisterApplicationMasterRequestProto, TokenProto,
};
use yarn_api::proto::{self, MASTER_PROTOCOL, Malformed, MasterMethod, Message, Method};
use yarn_api::token::Token;
use yarn_api::{App, ApplicationId, AttemptId, Resource};

use super::Member;
use crate::model::Outcome;
use crate::routing::Job;
use crate::span::{AllocateRequest, AllocateResponse, RegisterResponse, SpanRecord};

const LONGEST_REPLY: usize = 16 << 20;

pub struct PartClient(TokenClient);

impl Member {
    pub async fn submit_part(
        &self,
        owner: &Caller,
        id: ApplicationId,
        (job, queue): (&Job, String),
        record: &SpanRecord,
    ) -> Outcome<(), Exception> {
        let acl =
            |(kind, acl): (&i32, &String)| ApplicationAclMapProto { access_type: Some(*kind), acl: Some(acl.clone()) };
        let launch = ContainerLaunchContextProto {
            application_ac_ls: record.acls.iter().map(acl).collect(),
            ..Default::default()
        };
        let submission = ApplicationSubmissionContextProto {
            application_id: Some(id.into()),
            // Hadoop's Router names its parts so, and merges know them by it.
            application_name: Some(format!("UnmanagedAM-{id}")),
            queue: Some(queue),
            priority: record.priority.map(|priority| PriorityProto { priority }),
            am_container_spec: Some(proto::encode(&launch)),
            unmanaged_am: Some(true),
            resource: Some((&Resource::new(1, 1)).into()),
            application_type: Some(job.kind.clone()),
            application_tags: job.tags.clone(),
            // Only then may it register again.
            keep_containers_across_application_attempts: Some(true),
            log_aggregation_context: job.span.as_ref().and_then(|settings| settings.log_aggregation()),
            ..Default::default()
        };
        self.rpc_write(owner, Method::SubmitApplication, proto::one(&submission), Instant::now()).await.map(drop)
    }

    /// An unmanaged application's token comes along for its owner, from its launch until it registers.
    pub async fn report_with_token(
        &self,
        owner: &Caller,
        id: ApplicationId,
    ) -> Outcome<(App, Option<Token>), Exception> {
        let request = proto::one(&ApplicationIdProto::from(id));
        let reply = self.rpc_write(owner, Method::GetApplicationReport, request, Instant::now()).await;
        reply.not_here_if(Exception::is_not_found).read(|reply| {
            let report = proto::item(&reply)?.unwrap_or_default();
            let token = proto::decode::<ApplicationReportTokens>(&report)?.am_rm_token;
            let token = token.map(|token| proto::decode::<TokenProto>(&token)).transpose()?;
            Ok::<_, Malformed>((App::decode(report, None)?.facts, token.map(Token::from)))
        })
    }

    /// Of the containers that an attempt has now, its master's among them.
    pub async fn container_numbers(&self, owner: &Caller, attempt: AttemptId) -> Outcome<Vec<i64>, Exception> {
        let request = proto::one(&ApplicationAttemptIdProto::from(attempt));
        let number =
            |report: &Bytes| Ok(proto::decode::<ContainerReportProto>(report)?.container_id.unwrap_or_default().id);
        let reply = self.rpc_write(owner, Method::GetContainers, request, Instant::now()).await;
        reply.read(|reply| proto::items(&reply)?.iter().map(number).collect::<Result<_, Malformed>>())
    }
}

impl PartClient {
    pub fn new(member: &Member, owner: &Caller, token: &Token) -> Self {
        let (memory, connect) = (member.transport.memory.clone(), member.config().limits.connect_within());
        let limits = PoolLimits { memory, connect, reply_bytes: LONGEST_REPLY, ..PoolLimits::default() };
        Self(TokenClient::new(token.identifier.clone(), token.password.clone(), owner.clone(), limits))
    }

    pub async fn register(&mut self, member: &Member) -> Outcome<RegisterResponse, Exception> {
        // Without a host and a page, the RM links to its own.
        let request = RegisterApplicationMasterRequestProto {
            host: Some(String::new()),
            rpc_port: Some(-1),
            ..Default::default()
        };
        self.call(member, MasterMethod::Register, &request).await
    }

    pub async fn allocate(
        &mut self,
        member: &Member,
        request: &AllocateRequest,
    ) -> Outcome<AllocateResponse, Exception> {
        self.call(member, MasterMethod::Allocate, request).await
    }

    /// With the final status of `job`.
    pub async fn finish(&mut self, member: &Member, job: &App) -> Outcome<(), Exception> {
        let request = FinishApplicationMasterRequestProto {
            final_application_status: Some(job.final_status.into()),
            diagnostics: None,
        };
        self.call(member, MasterMethod::Finish, &request).await
    }

    async fn call<Reply: Message + Default>(
        &mut self,
        member: &Member,
        method: MasterMethod,
        request: &impl Message,
    ) -> Outcome<Reply, Exception> {
        let call = async {
            let (deadline, addresses) = (member.deadline(Instant::now())?, member.scheduler_addresses()?);
            let call = self.0.call(&addresses[0], MASTER_PROTOCOL, method.name(), proto::encode(request));
            timeout_at(deadline, call).await.unwrap_or_else(|_| Err(member.transport.late(Delivery::MaybeSent)))
        };
        match call.await {
            Ok(Ok(reply)) => Outcome::Answered(reply).read(|reply| proto::decode(&reply)),
            Ok(Err(exception)) => Outcome::Refused(exception),
            Err(failure) => failure.into(),
        }
    }
}
