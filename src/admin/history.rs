//! The ended applications, and what they used.

use std::ops::Range;
use std::time::SystemTime;

use aide::axum::routing::get_with;
use aide::generate::GenContext;
use aide::openapi::{MediaType, Operation, Response as Described, StatusCode};
use aide::operation::OperationOutput;
use axum::Json;
use axum::response::{IntoResponse, Response};
use http::header::CONTENT_TYPE;
use jiff::Timestamp;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use yarn_api::rest::{Reply, application_id};

use super::extract::{LONGEST_PAGE, bounded, search_words};
use super::usage_report::UsageReport;
use super::{Asker, JsonResult, Parameters, Problem, Routes, summary};
use crate::federation::{EndedJob, HistoryGap, JobFilter, UsageKey, UsageQuery};

const LONGEST_USAGE: u32 = 100_000;

pub fn routes() -> Routes {
    Routes::new()
        .api_route("/heddle/v1/history", get_with(history, summary("Search the ended applications, the latest first")))
        .api_route("/heddle/v1/usage", get_with(usage, summary("Jobs and resource-seconds of the ended applications")))
}

/// Of the applications' finish.
#[derive(Deserialize, JsonSchema)]
struct Period {
    /// Milliseconds since the epoch, a day in UTC like `2026-03-01`, a time like `2026-03-01T12:00:00Z`, or an age like
    /// `7d`. The default is the start of the history.
    from: Option<String>,
    /// The same. The period ends just before it, and by default has no end.
    to: Option<String>,
    /// Only this user's. Only an operator may name another.
    user: Option<String>,
}

#[derive(Deserialize, JsonSchema)]
struct Search {
    /// Words, in any case. An application must have them all.
    #[serde(default)]
    q: String,
    /// Only those that ended before the one with this id.
    before: Option<String>,
    /// The most to give. The default is 100.
    #[schemars(range(min = 1, max = LONGEST_PAGE))]
    limit: Option<u32>,
}

#[derive(Deserialize, JsonSchema)]
struct Grouping {
    #[serde(default)]
    by: UsageKey,
    #[serde(default)]
    format: Format,
    /// The most rows to give. The default is 10,000.
    #[schemars(range(min = 1, max = LONGEST_USAGE))]
    limit: Option<u32>,
}

#[derive(Clone, Copy, Default, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
enum Format {
    #[default]
    Json,
    Csv,
}

#[derive(Serialize, JsonSchema)]
struct EndedJobs {
    applications: Vec<EndedJob>,
    gaps: Vec<HistoryGap>,
}

struct Formatted(UsageReport, Format);

async fn history(
    Asker(federation, origin): Asker,
    Parameters(asked): Parameters<Period>,
    Parameters(search): Parameters<Search>,
) -> JsonResult<EndedJobs> {
    let filter = JobFilter { user: asked.user(), words: search_words(&search.q)?, period: asked.read()?, after: None };
    let before = search.before.as_deref().map(application_id).transpose()?;
    let limit = bounded("limit", search.limit, 100, LONGEST_PAGE)?;
    let applications = federation.history.ended_jobs(&origin, filter, before, limit).await?;
    Ok(Json(EndedJobs { applications, gaps: federation.history.gaps(&origin, asked.read()?).await? }))
}

async fn usage(
    Asker(federation, origin): Asker,
    Parameters(asked): Parameters<Period>,
    Parameters(Grouping { by, format, limit }): Parameters<Grouping>,
) -> Result<Formatted, Problem> {
    let (period, limit) = (asked.read()?, bounded("limit", limit, 10_000, LONGEST_USAGE)?);
    let query = UsageQuery { by, period: period.clone(), user: asked.user() };
    let rows = federation.history.usage(&origin, query, limit + 1).await?;
    Ok(Formatted(UsageReport::new(by, rows, limit as usize, federation.history.gaps(&origin, period).await?), format))
}

impl Period {
    fn user(&self) -> Option<&str> {
        self.user.as_deref().filter(|user| !user.is_empty())
    }

    fn read(&self) -> Result<Range<i64>, Reply> {
        let read = |name, text: &Option<String>, unset| {
            match text.as_deref().unwrap_or_default().trim() {
            "" => Ok(unset),
            text => moment(text).ok_or_else(|| {
                let forms = "milliseconds since 1970, a day like 2026-03-01, a time like 2026-03-01T12:00:00Z, or an age like 7d";
                Reply::bad_request(format!("{name} is {text:.100}, and must be {forms}"))
            }),
        }
        };
        let (from, to) = (read("from", &self.from, 0)?, read("to", &self.to, i64::MAX)?);
        if from > to { Err(Reply::bad_request("from must not be later than to")) } else { Ok(from..to) }
    }
}

fn moment(text: &str) -> Option<i64> {
    let day = || format!("{text}T00:00Z").parse().ok();
    let age = || Timestamp::try_from(SystemTime::now().checked_sub(humantime::parse_duration(text).ok()?)?).ok();
    let time = || text.parse().ok().or_else(day).or_else(age);
    text.parse()
        .ok()
        .filter(|millis| *millis >= 0)
        .or_else(|| time().map(|time: Timestamp| time.as_millisecond().max(0)))
}

impl IntoResponse for Formatted {
    fn into_response(self) -> Response {
        match self {
            Self(report, Format::Json) => Json(report).into_response(),
            Self(report, Format::Csv) => ([(CONTENT_TYPE, "text/csv; charset=utf-8")], report.to_csv()).into_response(),
        }
    }
}

impl OperationOutput for Formatted {
    type Inner = UsageReport;

    fn inferred_responses(context: &mut GenContext, operation: &mut Operation) -> Vec<(Option<StatusCode>, Described)> {
        let mut response = Json::<UsageReport>::operation_response(context, operation).unwrap_or_default();
        response.content.insert("text/csv".to_owned(), MediaType::default());
        vec![(Some(StatusCode::Code(200)), response)]
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_moment_is_read_only_where_it_is_clear() {
        for (text, millis) in [
            ("86400000", Some(86_400_000)),
            ("1970-01-02", Some(86_400_000)),
            ("1970-01-02T01:00:00+01:00", Some(86_400_000)),
            ("100years", Some(0)),
            ("1970-01-02T01:00:00", None),
            ("1970-02-30", None),
            ("-1", None),
            ("yesterday", None),
        ] {
            assert_eq!(moment(text), millis, "{text}");
        }
    }
}
