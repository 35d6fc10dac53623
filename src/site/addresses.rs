//! The settings that point clients and masters at the gateway.

use yarn_api::Conf;

use super::masters::{HISTORY_ADDRESS, HISTORY_WEB_ADDRESS, unless_set, variable_of};
use crate::model::Addresses;

/// Hadoop's 30 s would stall a job that long whenever a gateway restarts or a cluster fails over.
const RETRY_INTERVAL_MS: u32 = 2000;
/// How many of its home's RMs a master is told of.
const HOME_SLOTS: usize = 2;

/// Where masters have to do with their home, and not with the gateway.
#[derive(Clone, Copy, Debug, Default)]
pub struct MasterRoutes {
    /// They send their heartbeats straight there.
    pub direct: bool,
    /// They take it for their web proxy. A master knows its proxy by address, and a balancer's is not a replica's.
    pub home_is_proxy: bool,
}

impl MasterRoutes {
    fn knows_home(self) -> bool {
        self.direct || self.home_is_proxy
    }
}

/// Several gateways make an HA set.
pub fn address_settings(gateways: &[Addresses], routes: MasterRoutes) -> Conf {
    let mut conf = Conf::default();
    let mut set = |key: &str, value: String| conf.set(format!("yarn.resourcemanager.{key}"), value);
    set("connect.retry-interval.ms", RETRY_INTERVAL_MS.to_string());
    // A master takes its home's RMs for the HA set, so the set needs room for them all.
    let count = if routes.knows_home() { gateways.len().max(HOME_SLOTS) } else { gateways.len() };
    if count > 1 {
        set("ha.enabled", "true".to_owned());
        set("ha.rm-ids", Vec::from_iter((1..=count).map(|slot| format!("heddle{slot}"))).join(","));
    }
    for (slot, gateway) in (1..=count).zip(gateways.iter().cycle()) {
        let of_home =
            |applies, variable: String, own: &str| if applies { unless_set(&variable, own) } else { own.into() };
        let suffix = if count > 1 { format!(".heddle{slot}") } else { String::new() };
        let web = of_home(routes.knows_home(), web_variable(slot), &gateway.http);
        set(&format!("address{suffix}"), gateway.rpc.clone());
        set(&format!("admin.address{suffix}"), gateway.rpc.clone());
        set(
            &format!("scheduler.address{suffix}"),
            of_home(routes.direct, scheduler_variable(slot), &gateway.scheduler),
        );
        set(&format!("webapp.address{suffix}"), web.clone());
        if gateway.is_https {
            set(&format!("webapp.https.address{suffix}"), web);
        }
    }
    // MapReduce's client knows only one history server.
    if let Some(Addresses { rpc, http, .. }) = gateways.first() {
        for (key, address) in [(HISTORY_ADDRESS, rpc), (HISTORY_WEB_ADDRESS, http)] {
            conf.set(key, unless_set(&variable_of(key), address));
        }
    }
    conf
}

/// What tells a master of its home. `rms` has the scheduler address and the web proxy of each. A lone RM fills every
/// slot.
pub fn home_variables(rms: &[(Option<String>, String)], routes: MasterRoutes) -> Vec<(String, String)> {
    let slots = (1..=HOME_SLOTS).zip(rms.iter().cycle()).filter(|_| routes.knows_home());
    let variables = slots.flat_map(|(slot, (scheduler, web))| {
        let scheduler = scheduler.clone().filter(|_| routes.direct).map(|address| (scheduler_variable(slot), address));
        scheduler.into_iter().chain([(web_variable(slot), web.clone())])
    });
    variables.collect()
}

fn scheduler_variable(slot: usize) -> String {
    format!("HEDDLE_SCHEDULER_{slot}")
}

fn web_variable(slot: usize) -> String {
    format!("HEDDLE_WEB_{slot}")
}
