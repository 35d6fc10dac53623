//! What a master has said and been told, up to one reply.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};
use yarn_api::proto::master::ANYWHERE;
use yarn_api::proto::yarn::allocate_request_proto::ResourceBlacklistRequestProto;

use super::asks::Asks;
use super::containers::Containers;

const MOST_BLACKLISTED: usize = 4096;
pub const LONGEST_HOST: usize = 255;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Known {
    pub asks: Asks,
    pub containers: Containers,
    pub blacklist: BTreeSet<String>,
    /// The attempt and the number of each container that the home has granted and must get back.
    pub withheld: Vec<(i32, i64)>,
}

impl Known {
    pub fn update_blacklist(&mut self, change: &ResourceBlacklistRequestProto) {
        // An RM refuses a call that bars every node.
        for place in change.blacklist_additions.iter().filter(|place| place.len() <= LONGEST_HOST && *place != ANYWHERE)
        {
            if self.blacklist.len() < MOST_BLACKLISTED {
                self.blacklist.insert(place.clone());
            }
        }
        change.blacklist_removals.iter().for_each(|place| _ = self.blacklist.remove(place));
    }
}
