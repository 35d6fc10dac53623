use hadoop_common::{Exception, Failure, MissingReason};

use super::*;
use crate::federation::testing::{new_store, replica};

type Report = Outcome<Record<App>, Exception>;

fn has(name: &str, unmanaged: bool) -> Report {
    Outcome::Answered(Record::new(App { name: name.into(), unmanaged, ..App::default() }, "".into()))
}

#[tokio::test]
async fn an_application_is_not_found_only_if_every_member_says_so() {
    let (federation, _members) = replica(&new_store().await, "").await;
    let context = federation.members.own_context();
    let lacks = || Report::NotHere(Exception::new(Exception::APPLICATION_NOT_FOUND, ""));
    let is_down = || Report::Failed(Failure::unsent(MissingReason::Unreachable, ""));
    let cases = [
        ([is_down(), has("job", false)], "b"),
        ([has("UnmanagedAM-1", true), has("job", false)], "b"),
        ([has("mine", true), lacks()], "a"),
        ([has("UnmanagedAM-1", true), lacks()], "not found"),
        ([lacks(), lacks()], "not found"),
        ([lacks(), is_down()], "unavailable"),
    ];

    for (sequence, (reports, expected)) in (1..).zip(cases) {
        let fetch =
            |member: &Arc<Member>| std::future::ready(reports[usize::from(member.name().as_str() == "b")].clone());
        let found = match federation.locator.locate(&context, ApplicationId { timestamp: 1, sequence }, fetch).await {
            Ok((home, _)) => home.name().as_str(),
            Err(Error::Refused(_)) => "not found",
            Err(_) => "unavailable",
        };
        assert_eq!(found, expected, "{reports:?}");
    }
}
