//! The checks of a member's web server, and of any proxy in front of it.

use tokio::time::Instant;
use yarn_api::error::{RemoteError, Wording};
use yarn_api::json::Json;
use yarn_api::rest::{Request, Shape};

use super::{Finding, Level, cause, read};
use crate::federation::{Error, from_member};
use crate::member::Member;

pub async fn findings(member: &Member) -> Vec<Finding> {
    let (writes, cache, names) = tokio::join!(writes(member), apps_cache(member), names(member));
    [writes, cache, names].into_iter().flatten().collect()
}

async fn writes(member: &Member) -> Option<Finding> {
    const CSRF: &str = "its CSRF filter wants a header whose name only /conf tells: let the gateway read /conf, or \
                        unset yarn.resourcemanager.webapp.rest-csrf.custom-header";
    Some(match from_member(member.name(), member.new_application(Instant::now()).await).err()? {
        Error::Refused(refusal) if refusal.value.says(Wording::NoCsrfHeader) => {
            (Level::Error, format!("it refuses new-application, since {CSRF}"))
        }
        error => {
            let advice =
                "check its yarn.webapp.enable-rest-app-submissions, and that any proxy in front lets POST pass";
            (Level::Warning, format!("its new-application fails ({}): {advice}", cause(error)))
        }
    })
}

/// The RM leaves the caller out of this cache's key.
async fn apps_cache(member: &Member) -> Option<Finding> {
    const KEY: &str = "yarn.apps.cache.enable";
    let setting = async |key| {
        let pick = |it: &Json| it.get("value").text().trim().to_owned();
        read(member, &Request::setting(&member.own_caller(), key), Shape::Wrapped("property"), pick).await
    };
    match setting(KEY).await {
        Some(value) => value.eq_ignore_ascii_case("true").then(|| {
            let effect = "it gives one caller's list of applications to the next, with what only the first may see, \
                          and a list may lack a new job";
            (Level::Warning, format!("{KEY} is on, so {effect}: set it to false in its yarn-site.xml"))
        }),
        // Every RM has this one.
        None => setting("yarn.resourcemanager.scheduler.class")
            .await
            .is_none()
            .then(|| (Level::Note, format!("its /conf cannot be read: see for yourself that {KEY} is off"))),
    }
}

/// Knox, for one, puts the name that it has authenticated in place of `user.name`. The probe proves a secured member.
async fn names(member: &Member) -> Option<Finding> {
    if member.config().kerberos.is_some() {
        return None;
    }
    let (sent, request) = (&member.config().probe.user, Request::api(&member.own_caller(), &["userinfo"]));
    let seen = read(member, &request, Shape::Bare("clusterUserInfo"), |it| it.get("requestedUser").text().to_owned());
    let seen = seen.await.filter(|seen| !seen.is_empty() && seen != sent)?;
    let advice = "have it, and any proxy in front, honour user.name; in Knox, use the HadoopAuth provider";
    Some((Level::Warning, format!("it takes {sent} for {seen:.100}, so no call over REST runs as its user: {advice}")))
}
