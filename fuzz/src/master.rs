//! What a master sends to a gateway that reads its calls, and what its RM answers.

use std::fmt::Debug;

use bytes::Bytes;
use futures::executor::block_on;
use hadoop_common::Caller;
use hadoop_rpc::RelayedFrame;
use heddle_runtime::admission::memory::Memory;
use yarn_api::proto::master::{Editable, attempt_of_token};
use yarn_api::proto::yarn::{AllocateRequestProto, AllocateResponseProto, RegisterApplicationMasterResponseProto};
use yarn_api::proto::{Message, decode};

const FRAME_LIMIT: usize = 1 << 16;

pub fn check(input: &[u8]) {
    a_call_is_passed_on_with_its_new_request(input);
    // In a frame, a change of a message's length would have to be matched by two others.
    a_call_is_passed_on_with_its_new_request(&[&(input.len() as u32).to_be_bytes(), input].concat());
    let message = Bytes::copy_from_slice(input);
    edits_are_exact(&message, |call: &mut AllocateRequestProto| {
        call.release.pop();
        call.ask.push(Default::default());
    });
    edits_are_exact(&message, |reply: &mut AllocateResponseProto| {
        reply.allocated_containers.clear();
        reply.num_cluster_nodes = Some(reply.num_cluster_nodes() ^ 1);
    });
    edits_are_exact(&message, |reply: &mut RegisterApplicationMasterResponseProto| {
        reply.containers_from_previous_attempts.push(message.clone());
    });
    assert!(attempt_of_token(&message).is_none_or(|_| attempt_of_token(&input.repeat(2).into()).is_none()));
}

fn a_call_is_passed_on_with_its_new_request(mut stream: &[u8]) {
    let read = |stream: &mut &[u8]| {
        block_on(RelayedFrame::read(stream, 2 * FRAME_LIMIT, &Memory::default(), &Caller::anonymous()))
    };
    while let Ok(frame) = read(&mut stream) {
        let Ok(Some(call)) = frame.call() else { continue };
        let mut passed = Vec::new();
        block_on(frame.pass_call(&call, "new".into(), &mut passed)).expect("memory takes it");

        let again = read(&mut &passed[..]).ok().and_then(|frame| frame.call().ok()?).expect("our own call is refused");

        assert_eq!((again.method, again.request), (call.method, "new".into()));
    }
}

/// The result reads as the changed message, and a field that is unknown here is still in it.
fn edits_are_exact<M: Message + Default + Clone + PartialEq + Debug>(message: &Bytes, change: impl Fn(&mut M)) {
    const UNKNOWN: &[u8] = b"\xf2\xff\xff\xff\x0f\x02hi";
    let Ok(read) = Editable::<M>::read(&[message, UNKNOWN].concat().into()) else { return };
    let mut changed = read.message.clone();
    change(&mut changed);

    let written = read.changed_to(&changed).expect("what was read can be written");

    // Compared as bytes, since a progress may be no number.
    assert_eq!(decode::<M>(&written).map(|it| it.encode_to_vec()), Ok(changed.encode_to_vec()));
    assert!(decode::<M>(message).is_err() || written.windows(UNKNOWN.len()).any(|bytes| bytes == UNKNOWN));
}
