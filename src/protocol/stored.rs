//! A submit as it is stored while its job is held: a byte that names its protocol, and then the request.

use bytes::Bytes;
use hadoop_common::{Caller, Exception};
use tokio::time::Instant;
use yarn_api::error::RemoteError;
use yarn_api::proto::Method;

use super::rest::{RestPayload, RestWrite};
use super::rpc::Rpc;
use super::{Changes, Payload, Submission};
use crate::member::Member;
use crate::model::Outcome;
use crate::pool::JobSettings;

pub(super) const REST: u8 = b'H';
pub(super) const RPC: u8 = b'R';

/// A request that can wait at the gateway.
pub trait Storable: Payload {
    /// What the client is told when its job is held, as when an RM takes it.
    fn accepted() -> Self::Answer;

    /// A lifetime counts from `now`.
    fn terms(&self, now: i64) -> JobSettings;

    fn to_stored(&self) -> Vec<u8>;
}

/// It goes to its member by the protocol that it came in.
pub enum Stored {
    Rest(RestPayload),
    Rpc(Rpc),
}

impl Stored {
    pub fn read(stored: Vec<u8>, caller: &Caller) -> Option<Submission<Self>> {
        let (protocol, request) = (*stored.first()?, Bytes::from(stored).slice(1..));
        match protocol {
            REST => Some(RestWrite::of_stored(&request, caller)?.into_application().ok()?.map(Self::Rest)),
            RPC => Some(Rpc::new(caller, Method::SubmitApplication, request).into_application().ok()?.map(Self::Rpc)),
            _ => None,
        }
    }
}

/// An RM's refusal, in either protocol.
fn as_exception<T, R: RemoteError>(outcome: Outcome<T, R>) -> Outcome<(), Exception> {
    let exception = |refusal: R| {
        let class = match refusal {
            _ if refusal.denies_caller() => Exception::ACCESS_DENIED,
            _ if refusal.is_server_error() => "java.io.IOException",
            _ => Exception::YARN,
        };
        Exception::new(class, refusal.message())
    };
    match outcome {
        Outcome::Answered(_) => Outcome::Answered(()),
        Outcome::NotHere(refusal) => Outcome::NotHere(exception(refusal)),
        Outcome::Refused(refusal) => Outcome::Refused(exception(refusal)),
        Outcome::Failed(failure) => Outcome::Failed(failure),
    }
}

impl Payload for Stored {
    type Answer = ();
    type Refusal = Exception;

    async fn send(&self, member: &Member, changes: &Changes, arrived: Instant) -> Outcome<(), Exception> {
        match self {
            Self::Rest(payload) => as_exception(payload.send(member, changes, arrived).await),
            Self::Rpc(call) => as_exception(call.send(member, changes, arrived).await),
        }
    }
}

impl<P> Submission<P> {
    fn map<Q>(self, convert: fn(P) -> Q) -> Submission<Q> {
        let Self { id, job, tokens, cancels_tokens, payload } = self;
        Submission { id, job, tokens, cancels_tokens, payload: convert(payload) }
    }
}
