//! What a peer sends on an RPC connection: the handshake, the frames, and the protobuf in them.

use std::fmt::Debug;

use bytes::{Buf, Bytes};
use futures::executor::block_on;
use hadoop_rpc::messages;
use hadoop_rpc::readers::{Frame, Messages, read_context, skip_login, trust_claimed_user};
use yarn_api::Resource;
use yarn_api::proto::{Fields, Message, QueueInfoTree, decode, master, yarn};
use yarn_api::queue::is_path;

const FRAME_LIMIT: usize = 1 << 16;
const PREAMBLE: &[u8] = b"hrpc\x09\0\0";

pub fn check(input: &[u8]) {
    let frames = if input.starts_with(b"hrpc") { input.get(PREAMBLE.len()..).unwrap_or_default() } else { input };
    a_handshake_names_a_user(input);
    a_handshake_names_a_user(&[PREAMBLE, frames].concat());
    frames_are_cut_at_their_lengths(frames);
    // In a frame, a change of a message's length would have to be matched by two others.
    fields_are_kept(&Bytes::copy_from_slice(input));
}

fn a_handshake_names_a_user(mut stream: &[u8]) {
    let caller = block_on(async {
        skip_login(&mut stream, &mut Vec::new()).await?;
        trust_claimed_user(read_context(&mut stream).await?)
    });
    if let Ok(caller) = caller {
        assert!((1..=1024).contains(&caller.user().len()) && !caller.is_authenticated(), "{caller:?}");
    }
}

fn frames_are_cut_at_their_lengths(mut stream: &[u8]) {
    loop {
        let size = stream.first_chunk().map(|size| u32::from_be_bytes(*size) as usize);
        let expected = size.filter(|size| *size <= FRAME_LIMIT).and_then(|size| stream.split_at_checked(4 + size));
        let frame = block_on(Messages::read(&mut stream, FRAME_LIMIT)).ok();
        assert_eq!(frame.as_ref().map(|frame| (frame.to_frame(), stream)), expected.map(|(a, b)| (a.to_vec(), b)));

        let Some(mut frame) = frame else { return };
        while let Ok(message) = frame.next_bytes() {
            survives_framing(&message);
            fields_are_kept(&message);
        }
    }
}

fn survives_framing(message: &Bytes) {
    let header = decode::<messages::RpcRequestHeaderProto>(message).unwrap_or_default();
    let mut sent = Frame::new(&header).ending_in(message.clone()).into_bytes().expect("it is small");
    let sent = sent.copy_to_bytes(sent.remaining());

    let mut frame = block_on(Messages::read(&mut &sent[..], usize::MAX)).expect("our own frame is refused");

    assert_eq!((frame.next_message(), frame.next_bytes()), (Ok(header), Ok(message.clone())));
    assert!(frame.next_bytes().is_err(), "there is more in the frame than was put there");
}

/// The reference is prost, which decodes what [`Fields`] only walks.
fn fields_are_kept(message: &Bytes) {
    let fields = Fields::read(message);
    assert_eq!(fields.is_ok(), decode::<()>(message).is_ok());
    let Ok(rewritten) = fields.map(Fields::into_bytes) else { return };
    assert_eq!(rewritten.len(), message.len());
    decode_alike::<messages::RpcSaslProto>(message, &rewritten);
    decode_alike::<yarn::GetApplicationsRequestProto>(message, &rewritten);

    let sum = Fields::sum([message, &Bytes::new()]).expect("counters that can be read can be added").into_bytes();
    if decode::<yarn::YarnClusterMetricsProto>(message).is_ok() {
        decode_alike::<yarn::YarnClusterMetricsProto>(message, &sum);
    }
    if let Ok(resource) = decode::<yarn::ResourceProto>(message) {
        let resource = Resource::from(&resource);
        let again = Resource::from(&yarn::ResourceProto::from(&resource));
        assert!(resource.iter().all(|(name, amount)| name == Resource::VCORES || again.get(name) == amount));
    }
    if let Ok(Some(tree)) = QueueInfoTree::read(message) {
        let paths = tree.paths();
        assert!(paths.iter().filter(|(path, _)| is_path(path)).all(|(path, _)| paths.path_of(path) == Ok(Some(path))));
    }
    if let Ok(changed) = master::with_credentials(message, "tokens".into()) {
        let rest = |message| {
            decode(message)
                .map(|job| yarn::ApplicationSubmissionContextProto { am_container_spec: None, ..job }.encode_to_vec())
        };
        assert_eq!(rest(&changed), rest(message));
        assert!(master::credentials(&changed).is_none_or(|credentials| credentials == "tokens"));
    }
}

fn decode_alike<M: Message + Default + PartialEq + Debug>(message: &Bytes, rewritten: &Bytes) {
    assert_eq!(decode::<M>(message).ok(), decode::<M>(rewritten).ok());
}
