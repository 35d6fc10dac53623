//! Which of the Router's clusters become members, and under what names.

use std::cmp::Reverse;
use std::collections::HashMap;

use super::Findings;
use super::records::{Membership, State};
use crate::config::{Config, MemberConfig, ResourceManager, WebAddress};
use crate::model::MemberName;

#[derive(Clone, Debug)]
pub struct Member {
    /// The Router's name for it.
    pub id: String,
    pub name: MemberName,
    /// Never empty. The Router knows only the one that was last active.
    pub resource_managers: Vec<ResourceManager>,
    /// The Router gives it no new jobs, though it is running.
    pub is_draining: bool,
}

/// The members, in the order of their names.
pub fn members(mut registered: Vec<Membership>, findings: &mut Findings) -> Vec<Member> {
    let Findings { notes, unreadable } = findings;
    // A cluster that changed its id leaves its old entry behind.
    registered.sort_by_key(|entry| Reverse(entry.heartbeat));
    let mut addressed: Vec<(Membership, WebAddress)> = Vec::new();
    for entry in registered {
        let left_out = match entry.web.parse::<WebAddress>() {
            _ if entry.state() == State::Decommissioned => "it is decommissioned".to_owned(),
            _ if State::try_from(entry.state).is_err() => {
                unreadable.push(format!("The cluster {:?} is in the unknown state {}.", entry.cluster.id, entry.state));
                continue;
            }
            Err(problem) => {
                unreadable.push(format!("The cluster {:?} has no usable address: {problem}.", entry.cluster.id));
                continue;
            }
            Ok(web) => match addressed.iter().find(|(_, other)| *other == web) {
                Some((newer, _)) => format!("{:?} has registered its address since", newer.cluster.id),
                None => {
                    addressed.push((entry, web));
                    continue;
                }
            },
        };
        notes.push(format!("The cluster {:?} is left out: {left_out}.", entry.cluster.id));
    }

    // Those that can keep their names choose first.
    addressed.sort_by_key(|(entry, _)| (entry.cluster.id.parse::<MemberName>().is_err(), entry.cluster.id.clone()));
    let mut members = Vec::new();
    for (entry, web) in addressed {
        let Some(name) = free_name(&entry.cluster.id, &members) else { continue };
        if name.as_str() != entry.cluster.id {
            notes.push(format!("The cluster {:?} is called {name} here.", entry.cluster.id));
        }
        // Such a cluster stays a member: it may only be restarting, and its jobs must not seem gone.
        if let state @ (State::Lost | State::Unregistered) = entry.state() {
            notes.push(format!(
                "The Router ignores {name} ({state:?}). Application lists fail while a member is down: if it is gone \
                 for good, remove it from the config."
            ));
        }
        let is_draining = matches!(entry.state(), State::Decommissioning | State::Unhealthy);
        let given = |address: String| Some(address).filter(|address| !address.is_empty());
        let rm = ResourceManager { web, rpc: given(entry.rpc), scheduler: given(entry.scheduler), admin: None };
        members.push(Member { id: entry.cluster.id, name, resource_managers: vec![rm], is_draining });
    }
    members.sort_by(|one, other| one.name.cmp(&other.name));
    members
}

fn free_name(id: &str, taken: &[Member]) -> Option<MemberName> {
    let plain: String = id.chars().take(56).map(|c| if c.is_ascii_alphanumeric() { c } else { '-' }).collect();
    let plain = Some(plain.trim_matches('-')).filter(|plain| !plain.is_empty()).unwrap_or("cluster");
    let numbered = (2..=taken.len() + 2).map(|number| format!("{plain}-{number}"));
    let mut names = [id.to_owned(), plain.to_owned()].into_iter().chain(numbered).filter_map(|name| name.parse().ok());
    names.find(|name| taken.iter().all(|member| member.name != *name))
}

/// The member for each of the Router's clusters. In a config that was edited, it may have another name or address.
pub fn counterparts(members: &[Member], config: &Config) -> HashMap<String, MemberName> {
    let counterpart = |member: &Member| {
        let addresses: Vec<_> = member.resource_managers.iter().map(|rm| rm.web.host_and_port()).collect();
        let shares_an_rm = |other: &&MemberConfig| {
            other.resource_managers.iter().any(|rm| addresses.contains(&rm.web.host_and_port()))
        };
        let by_name = || config.members.iter().find(|other| other.name == member.name);
        Some((member.id.clone(), config.members.iter().find(shares_an_rm).or_else(by_name)?.name.clone()))
    };
    members.iter().filter_map(counterpart).collect()
}
