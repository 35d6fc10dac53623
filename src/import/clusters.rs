//! Puts the members on record in the store, and keeps new jobs off those that the Router gives none.

use std::collections::HashMap;

use super::{Error, Member, Notes};
use crate::config::{Config, MemberConfig};
use crate::model::{Clusters, Intent, MemberName, Observed, Registration};
use crate::store::{Store, TransactionEnd};

/// `counterparts` gives the member for each of the Router's clusters. One that an operator has disabled stays so.
pub async fn record_clusters(
    members: &[Member],
    counterparts: &HashMap<String, MemberName>,
    config: &Config,
    store: &Store,
    then: TransactionEnd,
) -> Result<Notes, Error> {
    let draining = members.iter().filter(|member| member.is_draining).filter_map(|member| counterparts.get(&member.id));
    let record = |clusters: &mut Clusters| {
        // With its addresses, a cluster keeps its homes and its intent if it is renamed before a gateway has seen it.
        // Only a gateway can find the addresses of a cluster that is on record by its name alone.
        if clusters.by_id.values().all(|cluster| !cluster.addresses.is_empty()) {
            clusters.register(&config.members.iter().map(observed).collect::<Vec<_>>(), Registration::First);
        }
        draining.filter_map(|name| drain(clusters, name)).collect()
    };
    Ok(match then {
        TransactionEnd::Commit => store.change_clusters(record).await?.0,
        TransactionEnd::RollBack => record(&mut store.clusters().await?),
    })
}

fn observed(member: &MemberConfig) -> Observed {
    let addresses = member.resource_managers.iter().map(|rm| rm.web.to_string()).collect();
    Observed {
        name: member.name.clone(),
        addresses,
        issued: <_>::default(),
        found: <_>::default(),
        id: None,
        first_intent: member.intent,
    }
}

fn drain(clusters: &mut Clusters, name: &MemberName) -> Option<String> {
    let id = Some(clusters.id_for(name)).filter(|id| clusters.intent(id) == Intent::Active)?;
    clusters.set_intent(&id, Intent::Draining);
    Some(format!(
        "The Router gives {name} no jobs, so it is imported as draining. To undo: `heddle cluster resume {name}`."
    ))
}
