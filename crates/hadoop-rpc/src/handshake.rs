//! What comes before the first call: the preamble, authentication, and the context that names the user.

use bytes::Bytes;
use hadoop_common::Caller;
use hadoop_common::proto::Malformed;
use tokio::io::{AsyncRead, AsyncReadExt, AsyncWrite};

use super::error::FatalError;
use super::frame::{self, AUTH_NONE, AUTH_SASL, Frame, IPC_VERSION, MAGIC, Messages, id};
use crate::messages::ipc_connection_context_proto::UserInformationProto;
use crate::messages::rpc_response_header_proto::Code;
use crate::messages::{IpcConnectionContextProto, RpcRequestHeaderProto, RpcSaslProto, rpc_sasl_proto};

/// Room for a Kerberos ticket that lists many groups.
pub const FRAME_LIMIT: usize = 64 << 10;
const USER_NAME_LIMIT: usize = 1024;

pub type Preamble = [u8; 7];

pub fn preamble(authentication: u8) -> Vec<u8> {
    [&MAGIC[..], &[IPC_VERSION, 0, authentication]].concat()
}

/// The server answers it only if it refuses.
pub fn context(client_id: &Bytes, users: UserInformationProto, protocol: &str) -> Frame {
    let context = IpcConnectionContextProto { user_info: Some(users), protocol: Some(protocol.to_owned()) };
    Frame::new(&frame::request_header(id::CONTEXT, client_id)).and(&context)
}

/// How a server without Kerberos is told of a caller. It judges a proxy, unless the gateway has.
pub fn claim(caller: &Caller) -> UserInformationProto {
    let proxy = caller.acts_for().filter(|_| !caller.is_authenticated()).map(|_| never_empty(caller.login()));
    UserInformationProto { effective_user: Some(never_empty(Some(caller.user()))), real_user: proxy }
}

/// An RM runs the calls of a context with no user as the login, or as its own user, who administers the cluster.
pub fn never_empty(user: Option<&str>) -> String {
    user.filter(|user| !user.is_empty()).unwrap_or(Caller::ANONYMOUS).to_owned()
}

/// The side of a server without Kerberos, up to the context.
pub async fn skip_login(
    from: &mut (impl AsyncRead + Unpin),
    to: &mut (impl AsyncWrite + Unpin),
) -> Result<(), FatalError> {
    if wants_sasl(&read_preamble(from).await?) {
        // Success at once tells the client to go on with simple authentication.
        let (header, _) = sasl_step(Messages::read(from, FRAME_LIMIT).await?, &[rpc_sasl_proto::State::Negotiate])?;
        let success = RpcSaslProto { state: rpc_sasl_proto::State::Success.into(), ..Default::default() };
        Frame::new(&frame::reply_header(&header)).and(&success).write(to).await?;
    }
    Ok(())
}

pub async fn read_context(from: &mut (impl AsyncRead + Unpin)) -> Result<UserInformationProto, FatalError> {
    let mut messages = Messages::read(from, FRAME_LIMIT).await?;
    let header = read_header(&mut messages)?;
    if header.call_id() != id::CONTEXT {
        return Err(FatalError::invalid_header(&header, "Connection context not established"));
    }
    Ok(messages.next_message::<IpcConnectionContextProto>()?.user_info.unwrap_or_default())
}

/// The caller that a context claims to be.
pub fn trust_claimed_user(users: UserInformationProto) -> Result<Caller, FatalError> {
    let valid = |name: Option<String>| {
        name.filter(|name| (1..=USER_NAME_LIMIT).contains(&name.len())).ok_or_else(|| {
            let message = format!("The connection context must name a user, in at most {USER_NAME_LIMIT} bytes");
            FatalError::access_denied(id::CONTEXT, message)
        })
    };
    let effective = valid(users.effective_user)?;
    Ok(match users.real_user {
        None => Caller::named(&effective),
        real => Caller::named(&valid(real)?).acting_for(&effective),
    })
}

pub async fn read_preamble(from: &mut (impl AsyncRead + Unpin)) -> Result<Preamble, FatalError> {
    let mut preamble = Preamble::default();
    from.read_exact(&mut preamble).await?;
    let [magic @ .., version, _service_class, auth] = preamble;
    match (&magic, version, auth) {
        (b"GET ", ..) => Err(FatalError::Http),
        (&MAGIC, IPC_VERSION, AUTH_NONE | AUTH_SASL) => Ok(preamble),
        (&MAGIC, IPC_VERSION, _) => {
            let message = format!("Unknown auth protocol: {auth}");
            Err(FatalError::new(id::UNKNOWN, Code::Unauthorized, "org.apache.hadoop.ipc.IpcException", message))
        }
        (&MAGIC, ..IPC_VERSION, _) => Err(FatalError::Ancient(version)),
        _ => Err(FatalError::version(version)),
    }
}

pub fn wants_sasl([.., auth]: &Preamble) -> bool {
    *auth == AUTH_SASL
}

pub fn sasl_step(
    mut messages: Messages,
    expected: &[rpc_sasl_proto::State],
) -> Result<(RpcRequestHeaderProto, RpcSaslProto), FatalError> {
    let header = read_header(&mut messages)?;
    let step = if header.call_id() == id::SASL { Some(messages.next_message::<RpcSaslProto>()?) } else { None };
    match step.filter(|step| expected.iter().any(|state| step.state == i32::from(*state))) {
        Some(step) => Ok((header, step)),
        None => Err(FatalError::invalid_header(&header, format!("Expected SASL {}", expected[0].as_str_name()))),
    }
}

pub fn read_header(messages: &mut Messages) -> Result<RpcRequestHeaderProto, FatalError> {
    let header: RpcRequestHeaderProto = messages.next_message()?;
    if header.call_id.is_none() || header.client_id.as_ref().is_none_or(|id| id.len() > 16) {
        return Err(Malformed::new("a header needs a call id, and a client id of up to 16 bytes").into());
    }
    if (header.rpc_kind, header.rpc_op) != (Some(frame::KIND_PROTOBUF), Some(frame::OPERATION_WHOLE)) {
        return Err(FatalError::invalid_header(&header, "Only whole protobuf calls are served"));
    }
    Ok(header)
}
