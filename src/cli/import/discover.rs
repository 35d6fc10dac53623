//! What the Router's store lacks: a cluster's standby RMs, and whether it speaks HTTPS. Its RM's `/conf` has both.

use std::time::Duration;

use crate::cli::Failure;
use crate::cli::connection::{self, Connection};
use crate::config::{Served, WebAddress};
use crate::import::Member;

const TIMEOUT: Duration = Duration::from_secs(10);
const MAX_BYTES: usize = 8 << 20;

/// Gives `member` all its RMs, or a note that says why not.
pub async fn complete(member: &mut Member, connection: &Connection) -> Option<String> {
    let name = &member.name;
    let registered = member.resource_managers.first()?.web.host_and_port();
    let mut causes = Vec::new();
    for scheme in ["http", "https"] {
        let web: WebAddress = format!("{scheme}://{registered}").parse().ok()?;
        match conf(&web, connection).await {
            Ok(Served { mut resource_managers, is_secured }) => {
                // One RM alone may know itself only as 0.0.0.0. The gateway asks each for its other ports.
                if resource_managers.len() < 2 {
                    resource_managers = vec![web];
                }
                member.resource_managers = resource_managers.into_iter().map(Into::into).collect();
                return is_secured.then(|| format!("The cluster {name} uses Kerberos: add [kerberos] to the config."));
            }
            Err(cause) => causes.push(format!("{scheme}: {cause}")),
        }
    }
    Some(format!(
        "The cluster {name} has only the ResourceManager that was last active, as HTTP, since {registered}/conf cannot \
         be read ({}). Add any standby, and https:// if it needs that.",
        causes.join("; ")
    ))
}

async fn conf(web: &WebAddress, connection: &Connection) -> Result<Served, Failure> {
    let url = format!("{web}/conf");
    let response = connection::send(connection.client(web.is_https())?.get(&url).timeout(TIMEOUT)).await?;
    if !response.status().is_success() {
        return Err(response.status().to_string().into());
    }
    Ok(Served::parse(&url, &connection::body(response, MAX_BYTES).await?)?)
}
