//! `/conf`: the settings that a client of the gateway needs, and each member's own.

use axum::response::{IntoResponse, Response};
use heddle_runtime::work;
use http::HeaderMap;
use http::header::{ACCEPT, CONTENT_TYPE};
use yarn_api::json::Json;
use yarn_api::rest::{Format, Query, Reply, Request};
use yarn_api::{Conf, xml};

use super::call::Call;
use super::{Problem, header_text};
use crate::federation::{Answer, client_conf, from_member};

pub async fn for_clients(Call { context, rest, .. }: Call, headers: HeaderMap) -> Result<Response, Problem> {
    respond(client_conf(&context).await?, &rest.0.query, &headers)
}

/// The gateway may be reachable from where the member is not, so it hides what the member may leave readable.
pub async fn of_member(Call { context, rest, .. }: Call, headers: HeaderMap) -> Result<Response, Problem> {
    let member = context.sole_member()?;
    let document = member.read(&Request::conf(context.caller()), context.arrived).await;
    let size = document.answer().map_or(0, |document| document.len());
    let _permit = context.merge_permit(size).await?;
    work::over_bytes(size, || {
        let mut answer = from_member(member.name(), document.read(|document| Conf::read(&document)))?;
        answer.value.redact();
        respond(answer, &rest.0.query, &headers)
    })
}

/// As on an RM, it is XML unless JSON is asked for.
fn respond(mut answer: Answer<Conf>, query: &Query, headers: &HeaderMap) -> Result<Response, Problem> {
    let name = query.get("name");
    if let Some(name) = name {
        answer.value.0.retain(|key, _| key == name);
        if answer.value.0.is_empty() {
            return Err(Problem::Refused(answer.map(|_| Reply::not_found(format!("Property {name:.256} not found")))));
        }
    }
    let is_json = header_text(headers, ACCEPT).contains("json") || query.get("format") == Some("json");
    let answer = answer.map(|conf| match (is_json, conf.to_json()) {
        (true, Json::Array(mut only)) if name.is_some() => Json::object([("property", only.remove(0))]).to_string(),
        (true, all) => Json::object([("properties", all)]).to_string(),
        (false, _) => format!("{}\n<configuration>\n{}</configuration>\n", xml::DECLARATION, conf.to_xml()),
    });
    let format = if is_json { Format::Json } else { Format::Xml };
    Ok(([(CONTENT_TYPE, format.content_type())], answer.map(Reply::ok)).into_response())
}
