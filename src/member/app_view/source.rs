//! The calls of a round.

use bytes::Bytes;
use hadoop_common::Caller;
use heddle_runtime::work;
use tokio::time::Instant;
use yarn_api::error::RemoteError;
use yarn_api::proto::{self, Malformed, Method};
use yarn_api::rest::{Request, Shape, Unreadable, list};
use yarn_api::{App, AppFilter, AppState, Encoding, Record};

use super::Problem;
use super::snapshot::Source;
use crate::member::transport::{Purpose, Transport};
use crate::model::{Outcome, ViewRules};
use crate::telemetry::CallMeter;

pub struct Rm<'t> {
    pub transport: &'t Transport,
    pub encoding: Encoding,
    pub rules: &'t ViewRules,
}

impl Rm<'_> {
    fn caller(&self) -> &Caller {
        &self.transport.config.view_caller
    }

    async fn get(&self, request: Request) -> Result<Bytes, Problem> {
        answer(&self.transport.meter.rest, self.transport.get(&request)).await
    }
}

impl Source for Rm<'_> {
    fn encoding(&self) -> Encoding {
        self.encoding
    }

    fn sees_all(&self) -> bool {
        // A secured RM knows the gateway itself by its principal, whatever `probe.user` is.
        let has_its_name = self.transport.config.kerberos.is_none() || self.caller().acts_for().is_some();
        self.rules.is_open || (has_its_name && self.rules.shows_all_to(self.caller().user()))
    }

    async fn count(&self) -> Result<(usize, usize), Problem> {
        counts(&self.get(Request::api(self.caller(), &["appstatistics"])).await?).map_err(unreadable)
    }

    async fn list(&self, filter: AppFilter) -> Result<Vec<Record<App>>, Problem> {
        let transport = self.transport;
        if self.encoding == Encoding::Protobuf {
            let (deadline, request) = (transport.deadline(Instant::now()), filter.to_viewable_request());
            let call = transport.rpc(Purpose::Read, deadline, self.caller(), Method::GetApplications.into(), &request);
            let reply = answer(&transport.meter.rpc, call).await?;
            let decode = |report| Ok(App::decode(report, transport.config.gateway_url.as_deref())?.without_tokens());
            let decode_all = || proto::items(&reply)?.into_iter().map(decode).collect::<Result<_, Malformed>>();
            return work::over_bytes(reply.len(), decode_all).map_err(unreadable);
        }
        let document = self.get(Request::api(self.caller(), &["apps"]).with_query(filter.to_query())).await?;
        let records =
            work::offload_if_large(document.len(), || list::scan::<App>(document)).await.map_err(unreadable)?;
        if records.iter().any(|record| record.facts.started == 0) { Err(Problem::no_admin()) } else { Ok(records) }
    }
}

async fn answer<R: RemoteError>(
    meter: &CallMeter,
    call: impl Future<Output = Outcome<Bytes, R>>,
) -> Result<Bytes, Problem> {
    let started = Instant::now();
    let outcome = call.await;
    meter.record(&outcome, started.elapsed());
    match outcome {
        Outcome::Answered(answer) => Ok(answer),
        Outcome::Failed(failure) => Err(Problem::Failed(failure)),
        Outcome::Refused(refusal) | Outcome::NotHere(refusal) => {
            let cause = refusal.message();
            Err(Problem::Unshared(format!("it refuses view.user: {:.200}", cause.lines().next().unwrap_or_default())))
        }
    }
}

fn counts(document: &[u8]) -> Result<(usize, usize), Unreadable> {
    let (statistics, mut counts) = (Shape::STATISTICS.open(document)?, [0_usize; 2]);
    for item in statistics.list("statItem") {
        let has_ended = AppState::from_name(item.get("state").text()).is_some_and(AppState::has_ended);
        let total = &mut counts[usize::from(has_ended)];
        *total = total.saturating_add(item.get("count").text().parse().map_err(|_| Unreadable::Shape("count"))?);
    }
    Ok(counts.into())
}

fn unreadable(error: impl std::fmt::Display) -> Problem {
    Problem::Failed(hadoop_common::Failure::maybe_sent(hadoop_common::MissingReason::Invalid, error))
}
