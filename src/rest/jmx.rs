//! `/jmx`: the beans that monitors read from an RM.

use bytes::Bytes;
use futures::future::join_all;
use heddle_runtime::work;
use yarn_api::AppCounts;
use yarn_api::jmx::BeanQuery;
use yarn_api::json::Json;
use yarn_api::rest::{Reply, Request, Unreadable};

use super::RestResult;
use super::call::Call;
use crate::federation::{ReadKind, fan_out, from_member};
use crate::merge::rest::{held, jmx};

/// They often hold a password, and the gateway may be reachable from where the member is not.
const JVM_OPTIONS: [&str; 2] = ["InputArguments", "SystemProperties"];

pub async fn merged(Call { api, context, rest }: Call) -> RestResult {
    let query = BeanQuery::of(&rest.0.query).map_err(|error| Reply::bad_request(error.to_string()))?;
    let (context, request) = (&context, Request::jmx(context.caller()).with_parameter("qry", jmx::MERGED_BEANS));
    let pending = api.federation.pool.pending(context).await;
    let outcomes = fan_out(context, |member| member.read(&request, context.arrived)).await;
    let bytes = outcomes.answers().map(Bytes::len).sum();
    let _permit = context.merge_permit(bytes).await?;
    let mut answer =
        work::over_bytes(bytes, || outcomes.read(|document| beans(document))).check_missing(ReadKind::Total)?;
    // As in the cluster's metrics, an application counts once, however many members have parts of it.
    let mut counting = Vec::new();
    for (member, beans) in answer.value.members.iter().zip(&mut answer.value.values) {
        if let Some(all) = beans.iter().find(|bean| jmx::is_root_queue(bean)).map(AppCounts::of) {
            counting.push(api.federation.reader.subtract_parts(context, member, all, |mut parts| {
                work::over_items(beans.len(), || beans.iter_mut().for_each(|bean| parts.subtract_from(bean)));
            }));
        }
    }
    join_all(counting).await;
    let is_partial = answer.missing.has_outage();
    let merge = |each: &[Vec<Json>]| {
        let mut beans = jmx::merge(each, &query);
        if !pending.is_empty() {
            beans.iter_mut().for_each(|bean| held::add_to_bean(bean, &pending));
        }
        if is_partial {
            beans.iter_mut().for_each(jmx::remove_counters);
        }
        write(beans)
    };
    Ok(answer.map(|each| work::over_bytes(bytes, || merge(&each.values))))
}

pub async fn of_member(Call { context, rest, .. }: Call) -> RestResult {
    let (member, mut request) = (context.sole_member()?, Request::jmx(context.caller()).with_query(rest.0.query));
    request.is_personal = true;
    let document = member.read(&request, context.arrived).await;
    let size = document.answer().map_or(0, Bytes::len);
    let _permit = context.merge_permit(size).await?;
    let hide = |mut beans: Vec<Json>| {
        beans.iter_mut().for_each(|bean| JVM_OPTIONS.iter().for_each(|key| drop(bean.take_list(key))));
        write(beans)
    };
    work::over_bytes(size, || from_member(member.name(), document.as_ref().read(|it| beans(it)).map(hide)))
}

fn write(beans: Vec<Json>) -> Reply {
    Reply::ok(Json::object([("beans", Json::Array(beans))]).to_string())
}

fn beans(document: &[u8]) -> Result<Vec<Json<'_>>, Unreadable> {
    let mut document = Json::parse(str::from_utf8(document)?)?;
    document.get_mut("beans").ok_or(Unreadable::Shape("beans"))?;
    Ok(document.take_list("beans"))
}
