//! The RPC front ends: the protocols of clients, of administrators, of masters and of NodeManagers.

mod admin;
mod apps;
mod masters;
mod nodes;
mod queues;
mod reports;
mod reservations;
mod tracker;

use std::net::IpAddr;
use std::sync::Arc;

use bytes::Bytes;
use futures::FutureExt;
use hadoop_common::{Caller, Exception};
use hadoop_rpc::{Authenticator, Server, ServerLimits, Service};
use tokio_util::sync::CancellationToken;
use yarn_api::Resource;
use yarn_api::proto::{
    self, ADMIN_PROTOCOL, AdminMethod, CLIENT_PROTOCOL, MASTER_PROTOCOL, MasterMethod, Message, Method,
    TRACKER_PROTOCOL, yarn,
};

use self::Handler::{Administer, Change, Issue, Read};
use super::Shared;
use super::cluster::{Cluster, Refusal, Size};
use super::faults::{Effect, InjectedFailure};
use super::port::ConnectionHandler;
use super::tokens::Tokens;

struct Call {
    caller: Caller,
    peer: IpAddr,
    request: Bytes,
    /// The manager's HTTP address.
    web: String,
    tokens: Tokens,
}

impl Call {
    fn user(&self) -> &str {
        self.caller.user()
    }

    fn read<M: Message + Default>(&self) -> Result<M, Exception> {
        Ok(proto::decode(&self.request)?)
    }

    /// The record in the request's first field.
    fn item<M: Message + Default>(&self) -> Result<M, Exception> {
        Ok(proto::decode(&required(proto::item(&self.request)?)?)?)
    }
}

type Outcome = Result<Bytes, Exception>;

fn required<T>(field: Option<T>) -> Result<T, Exception> {
    field.ok_or_else(|| Exception::new("java.lang.NullPointerException", "The request lacks a field that it needs"))
}

fn size(cluster: &Cluster, resource: &yarn::ResourceProto) -> Size {
    cluster.settings.types.size(&Resource::from(resource))
}

fn resource(cluster: &Cluster, size: Size) -> yarn::ResourceProto {
    let amounts =
        cluster.settings.types.amounts(size).map(|(kind, amount)| yarn::resource_proto::ResourceInformationProto {
            key: kind.name.clone(),
            value: Some(amount),
            units: Some(kind.units.clone()),
            r#type: Some(0),
        });
    yarn::ResourceProto {
        memory: Some(size.memory()),
        virtual_cores: Some(size.cores().try_into().unwrap_or(i32::MAX)),
        resource_value_map: amounts.map(|amount| proto::encode(&amount)).collect(),
    }
}

#[derive(Clone, Copy)]
enum Handler {
    Read(fn(&Cluster, &Call) -> Outcome),
    Change(fn(&mut Cluster, &Call) -> Outcome),
    /// Hands out an id. That is safe to repeat, so faults treat it as a read.
    Issue(fn(&mut Cluster, &Call) -> Outcome),
    Administer(AdminMethod),
}

fn handler(method: Method) -> Handler {
    match method {
        Method::GetNewApplication => Issue(apps::new),
        Method::SubmitApplication => Change(apps::submit),
        Method::ForceKillApplication => Change(apps::kill),
        Method::MoveApplicationAcrossQueues => Change(apps::move_to),
        Method::UpdateApplicationPriority => Change(apps::set_priority),
        Method::UpdateApplicationTimeouts => Change(apps::set_timeouts),
        Method::FailApplicationAttempt => Change(apps::fail_attempt),
        Method::SignalToContainer => Change(apps::signal),
        Method::GetApplicationReport => Read(reports::one),
        Method::GetApplications => Read(reports::all),
        Method::GetApplicationAttempts => Read(reports::attempts),
        Method::GetApplicationAttemptReport => Read(reports::attempt),
        Method::GetContainers => Read(reports::containers),
        Method::GetContainerReport => Read(reports::container),
        Method::GetClusterMetrics => Read(nodes::counts),
        Method::GetClusterNodes => Read(nodes::all),
        Method::GetClusterNodeLabels => Read(nodes::labels),
        Method::GetLabelsToNodes => Read(nodes::by_label),
        Method::GetNodeToLabels => Read(nodes::labels_by_node),
        Method::GetClusterNodeAttributes => Read(nodes::attributes),
        Method::GetAttributesToNodes => Read(nodes::by_attribute),
        Method::GetNodesToAttributes => Read(nodes::attributes_by_host),
        Method::GetQueueInfo => Read(queues::info),
        Method::GetQueueUserAcls => Read(queues::acls),
        Method::GetResourceTypeInfo => Read(queues::resource_types),
        Method::GetResourceProfiles => Read(queues::profiles),
        Method::GetResourceProfile => Read(queues::profile),
        Method::GetNewReservation => Issue(reservations::new),
        Method::SubmitReservation => Change(reservations::submit),
        Method::UpdateReservation => Change(reservations::update),
        Method::DeleteReservation => Change(reservations::delete),
        Method::ListReservations => Read(reservations::list),
        Method::GetDelegationToken | Method::RenewDelegationToken | Method::CancelDelegationToken => {
            Read(|_, _| Err(Refusal::invalid("A simulated cluster issues no delegation tokens").into()))
        }
    }
}

async fn dispatch(
    shared: &Arc<Shared>,
    call: hadoop_rpc::Call<'_>,
    handler: Handler,
    effect: Effect,
) -> Result<Bytes, hadoop_rpc::CallError> {
    let call = Call {
        caller: call.caller.clone(),
        peer: call.peer.ip(),
        request: call.request,
        web: shared.web.clone(),
        tokens: shared.tokens.clone(),
    };
    let server = shared.clone();
    let run = move || {
        server.cluster().check_proxy(&call.caller)?;
        match handler {
            Read(read) => read(&server.cluster(), &call),
            Change(change) | Issue(change) => server.change(|cluster| change(cluster, &call)),
            Administer(method) => admin::answer(&server, method, &call),
        }
    };
    match shared.faults.run(effect, run).await {
        Ok(outcome) => Ok(outcome?),
        Err(InjectedFailure::HangUp) => Err(hadoop_rpc::CallError::HangUp),
        Err(InjectedFailure::ServerError) => Err(InjectedFailure::exception().into()),
    }
}

struct Clients(Arc<Shared>);

impl Service for Clients {
    const PROTOCOLS: &[&str] = &[CLIENT_PROTOCOL, ADMIN_PROTOCOL];

    async fn call(&self, call: hadoop_rpc::Call<'_>) -> Result<Bytes, hadoop_rpc::CallError> {
        let handler = match call.protocol {
            ADMIN_PROTOCOL => AdminMethod::named(call.method).map(Administer),
            _ => Method::named(call.method).map(handler),
        };
        let handler = handler.ok_or(hadoop_rpc::CallError::NoSuchMethod)?;
        let effect = if matches!(handler, Change(_) | Administer(_)) { Effect::Write } else { Effect::Read };
        dispatch(&self.0, call, handler, effect).await
    }
}

struct NodeManagers(Arc<Shared>);

impl Service for NodeManagers {
    const PROTOCOLS: &[&str] = &[TRACKER_PROTOCOL];

    async fn call(&self, call: hadoop_rpc::Call<'_>) -> Result<Bytes, hadoop_rpc::CallError> {
        let handler = match call.method {
            "registerNodeManager" => tracker::register,
            "nodeHeartbeat" => tracker::heartbeat,
            "unRegisterNodeManager" => tracker::unregister,
            _ => return Err(hadoop_rpc::CallError::NoSuchMethod),
        };
        dispatch(&self.0, call, Change(handler), Effect::Tracking).await
    }
}

struct Masters(Arc<Shared>);

impl Service for Masters {
    const PROTOCOLS: &[&str] = &[MASTER_PROTOCOL];

    fn authenticator(&self) -> Option<&dyn Authenticator> {
        Some(&*self.0)
    }

    async fn call(&self, call: hadoop_rpc::Call<'_>) -> Result<Bytes, hadoop_rpc::CallError> {
        let handler = match MasterMethod::named(call.method).ok_or(hadoop_rpc::CallError::NoSuchMethod)? {
            MasterMethod::Register => masters::register,
            MasterMethod::Allocate => masters::allocate,
            MasterMethod::Finish => masters::finish,
        };
        dispatch(&self.0, call, Change(handler), Effect::Master).await
    }
}

fn connection_handler(service: impl Service) -> ConnectionHandler {
    // The port ends a connection by dropping it, so the server is never told to wind down.
    let server = Server::new(service, ServerLimits::default(), CancellationToken::new());
    Arc::new(move |stream, peer| server.clone().serve_connection(stream, peer, Arc::default()).boxed())
}

pub(super) fn clients(shared: &Arc<Shared>) -> ConnectionHandler {
    connection_handler(Clients(shared.clone()))
}

pub(super) fn masters(shared: &Arc<Shared>) -> ConnectionHandler {
    connection_handler(Masters(shared.clone()))
}

pub(super) fn nodes(shared: &Arc<Shared>) -> ConnectionHandler {
    connection_handler(NodeManagers(shared.clone()))
}
