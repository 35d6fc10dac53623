//! The config in force and its members, and how a reload replaces them.

use std::collections::BTreeMap;
use std::net::Ipv4Addr;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use futures::future::join_all;
use hadoop_common::{Caller, Exception};

use super::audit::{Action, Origin};
use super::member_state::MemberState;
use super::{Answer, Error, Federation};
use crate::config::Config;
use crate::member::Member;
use crate::model::MemberName;
use crate::security::tls;

/// How long a start or a reload waits for a new member's first health check. One that is slower is not yet known.
pub const FIRST_PROBES: Duration = Duration::from_millis(500);

/// A call keeps the member set that it began with.
#[derive(Default)]
pub(super) struct MemberSet {
    pub config: Arc<Config>,
    pub members: Vec<Arc<Member>>,
    /// One for each member.
    pub member_states: BTreeMap<MemberName, MemberState>,
}

impl MemberSet {
    /// The member set for `config`. A member whose settings are the same keeps its connections and all that is known of it.
    pub fn renewed(&self, config: Config) -> Result<Self, tls::Error> {
        let (mut members, mut member_states) = (Vec::new(), BTreeMap::new());
        for wanted in &config.members {
            let (member, member_state) = match self.members.iter().find(|member| member.config() == wanted) {
                Some(member) => (member.clone(), self.member_states[&wanted.name].clone()),
                None => {
                    let member = Arc::new(Member::start(wanted.clone())?);
                    let is_same = |old: &&Arc<Member>| {
                        let known = &old.config().resource_managers;
                        wanted.resource_managers.iter().any(|rm| known.iter().any(|known| known.web == rm.web))
                    };
                    let member_state = match self.members.iter().find(is_same) {
                        Some(old) => self.member_states[old.name()].continued_by(member.clone()),
                        None => MemberState::new(member.clone()),
                    };
                    (member, member_state)
                }
            };
            members.push(member);
            member_states.insert(wanted.name.clone(), member_state);
        }
        Ok(Self { config: Arc::new(config), members, member_states })
    }

    /// Reads what placement needs of each member that has not told it yet.
    pub async fn learn(self: Arc<Self>) {
        join_all(self.member_states.values().map(|member_state| member_state.learn(&self.config)).collect::<Vec<_>>())
            .await;
    }
}

impl Federation {
    /// Puts all of a new config in force, or none of it. A config that did not load is recorded as refused too.
    pub async fn reload(&self, loaded: Result<Config, String>) -> Result<(), String> {
        let result = self.replace_member_set(loaded).await;
        self.reload_refused.store(result.is_err(), Relaxed);
        let origin = Origin::new(Caller::named("SIGHUP"), Ipv4Addr::LOCALHOST.into());
        let recorded =
            result.clone().map(Answer::local).map_err(|why| Error::<Exception>::exception(Exception::YARN, why));
        _ = self.audited(&origin, Action::Reload, "config", recorded).await;
        result
    }

    async fn replace_member_set(&self, loaded: Result<Config, String>) -> Result<(), String> {
        let (old, config) = (self.member_set.load_full(), loaded?);
        if let Some(key) = old.config.needs_restart_for(&config) {
            return Err(format!("{key} has changed, which needs a restart"));
        }
        let member_set = old.renewed(config).map_err(|error| error.to_string())?;
        _ = tokio::time::timeout(FIRST_PROBES, join_all(member_set.members.iter().map(|member| member.probed()))).await;
        let mut registered = self.registered.lock().await;
        // A store that is down is told of the members when it is back.
        _ = self.register(&member_set, &mut registered).await;
        self.member_set.store(Arc::new(member_set));
        self.follow_limits();
        tokio::spawn(self.member_set.load_full().learn());
        Ok(())
    }
}
