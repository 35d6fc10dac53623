//! What follows from the settings of all members together.

use hadoop_common::{Exception, MissingReason};
use yarn_api::Conf;

use super::{Answer, Error, ReadKind, RequestContext, fan_out};
use crate::model::{Intent, Outcome};
use crate::site::{self, Comparison, Principals};

/// The settings that a client of the gateway needs.
pub async fn client_conf(context: &RequestContext) -> Result<Answer<Conf>, Error> {
    let outcomes = fan_out(context, |member| async move {
        match member.settled_site().await {
            Ok(site) => Outcome::<_, Exception>::Answered(site),
            // It will come back, and the logs of its jobs can be read meanwhile.
            Err(_) if member.intent() == Intent::Disabled && member.site().unread.is_none() => {
                Outcome::Answered(member.site())
            }
            Err(failure) => failure.into(),
        }
    });
    let config = context.config();
    let mut answer = outcomes.await.check_missing(ReadKind::Total)?;
    for site in answer.value.values.iter().filter(|site| site.conf.0.is_empty()) {
        answer.missing.push(site.name.clone(), MissingReason::Denied);
    }
    Ok(answer.map(|sites| {
        let kerberos = config.kerberos.as_ref().map(|kerberos| Principals {
            rpc: &kerberos.accept.rpc_principal,
            protections: kerberos.accept.rpc_protection.iter().flatten().map(ToString::to_string).collect(),
        });
        let (mut conf, gateway) =
            (site::client_settings(&sites.values, kerberos), std::slice::from_ref(&config.addresses));
        // The plain names come first, for readers that know nothing of HA.
        for routes in [<_>::default(), config.master_routes()] {
            conf.0.extend(site::address_settings(gateway, routes).0);
        }
        conf
    }))
}

pub fn comparison(context: &RequestContext) -> Comparison {
    site::compare(&context.all.sites())
}
