//! Puts an answer in its client's format, and counts what that adds to the gateway's memory.

use std::num::NonZero;
use std::sync::LazyLock;
use std::thread::available_parallelism;

use axum::response::{IntoResponse, Response};
use hadoop_common::Caller;
use heddle_runtime::admission::memory::{Full, MemoryPermit, SHORT};
use heddle_runtime::admission::{CallKind, Quota};
use heddle_runtime::overload::Limit;
use heddle_runtime::work;
use tokio::time::Instant;
use yarn_api::rest::{Body, Format, Reply};

use crate::config::Limits;
use crate::federation::{Answer, Error};

/// Writing XML costs about this many times as much as scanning JSON.
const XML_COST: usize = 16;

/// More at once would be no faster, and each takes several times its answer's memory.
static CONVERSIONS: LazyLock<Quota> =
    LazyLock::new(|| Quota::new(Limit::XmlConversions, 2 * available_parallelism().map_or(1, NonZero::get)));

pub async fn within_limits(
    answer: Answer<Reply>,
    format: Format,
    caller: &Caller,
    limits: &Limits,
) -> Result<Response, Error<Reply>> {
    let size = answer.value.body.size();
    let mut response = if format == Format::Xml && size > SHORT {
        let turn = CONVERSIONS.take_by(Instant::now() + limits.answer_timeout, caller, CallKind::Read).await;
        let turn =
            turn.ok_or_else(|| Error::unavailable("too many answers are being turned into XML; JSON costs less"))?;
        // The turn lasts as long as the work, which goes on if the client leaves.
        work::sized(XML_COST * size, move || (answer.into_response(format), turn).0).await
    } else {
        answer.into_response(format)
    };
    permit_for_copies(response.body_mut(), caller)?;
    Ok(response.into_response())
}

/// Slices of a member's answer are paid for already, however many clients share them.
fn permit_for_copies(body: &mut Body, caller: &Caller) -> Result<(), Full> {
    for piece in body.pieces_mut().filter(|piece| piece.len() > SHORT && piece.is_unique()) {
        *piece = MemoryPermit::for_answer(caller).of(piece.len())?.attach(std::mem::take(piece));
    }
    Ok(())
}
