//! A user's groups: those of the config, and those of the operating system.

use std::ffi::CString;
use std::sync::Arc;
use std::time::Duration;

use nix::unistd::{Group, User, getgrouplist};
use tokio::sync::Semaphore;

use super::Error;
use crate::config::Groups;

const LIFETIME: Duration = Duration::from_mins(5);
const USERS_REMEMBERED: u64 = 10_000;
/// The system may have to ask a directory server.
const TIMEOUT: Duration = Duration::from_secs(2);
/// A lookup cannot be cancelled. If that server hung, each new user would take one more of the threads for long work.
const LOOKUPS_AT_ONCE: usize = 32;

#[derive(Clone)]
pub struct SystemGroups {
    known: moka::sync::Cache<String, Arc<[String]>>,
    lookups: Arc<Semaphore>,
}

impl Default for SystemGroups {
    fn default() -> Self {
        let known = moka::sync::Cache::builder().max_capacity(USERS_REMEMBERED).time_to_live(LIFETIME).build();
        Self { known, lookups: Arc::new(Semaphore::new(LOOKUPS_AT_ONCE)) }
    }
}

impl SystemGroups {
    /// A failure is an error, since "no groups" would send the job down another route.
    pub async fn of<R>(&self, user: &str, configured: &Groups) -> Result<Vec<String>, Error<R>> {
        let of_system = match self.known.get(user) {
            Some(groups) => groups,
            None => {
                let (cache, name) = (self.known.clone(), user.to_owned());
                let lookup = async {
                    let turn = self.lookups.clone().acquire_owned().await;
                    let ask = move || (cache.try_get_with_by_ref(&name, || ask_system(&name)), turn).0;
                    tokio::task::spawn_blocking(ask).await
                };
                match tokio::time::timeout(TIMEOUT, lookup).await {
                    Ok(Ok(Ok(groups))) => groups,
                    _ => return Err(Error::unavailable(format!("the system did not tell the groups of {user}"))),
                }
            }
        };
        let configured = configured.iter().filter(|(_, users)| users.iter().any(|name| name == user));
        Ok(configured.map(|(group, _)| group).chain(of_system.iter()).cloned().collect())
    }
}

fn ask_system(name: &str) -> nix::Result<Arc<[String]>> {
    let (Some(user), Ok(name)) = (User::from_name(name)?, CString::new(name)) else { return Ok(Arc::default()) };
    let groups = getgrouplist(&name, user.gid)?.into_iter().map(Group::from_gid);
    groups.filter_map(Result::transpose).map(|group| Ok(group?.name)).collect()
}
