//! An administrator's command to several members. Each carries it out or not by itself, so a failure names them all.

use std::sync::Arc;

use futures::future::join_all;
use hadoop_common::{Delivery, Exception, MissingReason};

use super::{Action, Audit, Error, RequestContext, from_member};
use crate::member::Member;
use crate::model::{Intent, Outcome};

/// Gives the answers of all, or an error that no client repeats. With `audit`, each member's part leaves a record.
pub async fn on_members<T, Call: Future<Output = Outcome<T, Exception>>>(
    context: &RequestContext,
    audit: Option<&Audit>,
    command: &str,
    calls: Vec<(&Arc<Member>, Call)>,
) -> Result<Vec<T>, Error> {
    let is_for_all = calls.len() == context.members().len();
    let run = async |member: &Member, call: Call| {
        let mut report = None;
        let attempt = async {
            let outcome = call.await;
            report = describe(&outcome, is_for_all && context.only.is_none());
            from_member(member.name(), outcome).map_err(|error| error.at(member.name()))
        };
        let result = match audit.filter(|_| member.intent() != Intent::Disabled || !is_for_all) {
            Some(audit) => audit.around(&context.origin, Action::Configure, command, attempt).await,
            None => attempt.await,
        };
        (member.name().clone(), result, report)
    };
    let results = join_all(Vec::from_iter(calls.into_iter().map(|(member, call)| run(member, call)))).await;
    let (mut answers, mut done, mut failures) = (Vec::new(), Vec::new(), Vec::new());
    for (name, result, report) in results {
        if let Ok(answer) = result {
            answers.push(answer.value);
            done.push(name.to_string());
        }
        failures.extend(report.map(|(verdict, cause)| format!("It {verdict} on {name}: {cause}.")));
    }
    for (name, _) in context.unconfigured().missing.iter().filter(|_| is_for_all) {
        failures.push(format!("It was not sent to {name}, which the config of this replica lacks."));
    }
    if failures.is_empty() && !answers.is_empty() {
        return Ok(answers);
    }
    let done = if done.is_empty() { "no cluster".to_owned() } else { done.join(", ") };
    Err(Error::rejected(format!("{command} succeeded on {done}. {}", failures.join(" "))))
}

/// `None` if it is no failure. A command for every member passes over one that is out of service.
fn describe<T>(outcome: &Outcome<T, Exception>, is_for_all: bool) -> Option<(&'static str, String)> {
    let is_out_of_service = |reason| matches!(reason, MissingReason::Disabled | MissingReason::NotYetUp);
    match outcome {
        Outcome::Answered(_) => None,
        Outcome::Failed(failure) if is_for_all && is_out_of_service(failure.reason) => None,
        Outcome::Failed(failure) => {
            let verdict = if failure.delivery == Delivery::MaybeSent { "may have failed" } else { "failed" };
            Some((verdict, failure.to_string()))
        }
        Outcome::Refused(refusal) | Outcome::NotHere(refusal) => {
            // The rest is a stack trace.
            let first_line = refusal.message.lines().next().unwrap_or_default();
            Some(("failed", format!("{:.500}", first_line.trim_end_matches('.'))))
        }
    }
}
