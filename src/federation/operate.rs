//! What an operator does to members. It is kept in the store, so every replica follows.

use std::sync::Arc;

use hadoop_common::Exception;
use http::StatusCode;
use schemars::JsonSchema;
use serde::Serialize;
use yarn_api::rest::{Reply, Request, Shape};

use super::audit::{Action, Origin};
use super::clusters::cluster_of;
use super::{Answer, Error, Scope};
use crate::member::Member;
use crate::model::{Clusters, Intent, MemberName, Outcome};

/// What keeps a member from being empty.
#[derive(Debug, Serialize, JsonSchema)]
pub struct Occupancy {
    /// Applications that have not ended. None if the member does not say.
    pub live: Option<i64>,
    /// Submits that may still reach it.
    pub in_flight: i64,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Command {
    Drain,
    Disable,
    /// Disable even a member that may hold live jobs.
    ForceDisable,
    Resume,
    Forget,
}

type Refusable<T> = Result<T, Error<Reply>>;

impl Scope<'_> {
    pub async fn occupancy(&self, name: &str) -> Refusable<Occupancy> {
        self.occupancy_of(self.existing(name)?).await
    }

    /// Carries out an order, and says what came of it.
    pub async fn operate(&self, origin: &Origin, name: &str, command: Command) -> Refusable<String> {
        let action = match command {
            Command::Drain => Action::Drain,
            Command::Disable | Command::ForceDisable => Action::Disable,
            Command::Resume => Action::Resume,
            Command::Forget => Action::Forget,
        };
        let result = async {
            self.admit_operator(origin).await?;
            let value = match command {
                Command::Drain => self.intend(name, Intent::Draining).await?,
                Command::Disable => self.disable_if_empty(name).await?,
                Command::ForceDisable => self.intend(name, Intent::Disabled).await?,
                Command::Resume => self.intend(name, Intent::Active).await?,
                Command::Forget => self.forget(name).await?,
            };
            Ok(Answer { home: name.parse().ok(), ..Answer::local(value) })
        };
        Ok(self.federation.auditing(origin.begin(action, name), result).await?.value)
    }

    async fn intend(&self, name: &str, intent: Intent) -> Refusable<String> {
        let cluster = cluster_of(self.existing(name)?)?;
        self.federation.store.change_clusters(|clusters| clusters.set_intent(&cluster.id, intent)).await?;
        self.federation.follow_intents().await?;
        Ok(format!("{name} is {intent}"))
    }

    async fn disable_if_empty(&self, name: &str) -> Refusable<String> {
        let member = self.existing(name)?;
        self.federation.follow_intents().await?;
        if member.intent() == Intent::Active {
            self.check_empty(member).await?;
            // No job can be placed between the next look and the disabling.
            self.intend(name, Intent::Draining).await?;
        }
        if member.intent() == Intent::Draining {
            self.check_empty(member).await?;
        }
        self.intend(name, Intent::Disabled).await
    }

    async fn check_empty(&self, member: &Member) -> Refusable<()> {
        let problem = match self.occupancy_of(member).await? {
            Occupancy { live: Some(0), in_flight: 0 } => return Ok(()),
            Occupancy { live: Some(live), in_flight } => format!("has live applications ({})", live + in_flight),
            Occupancy { live: None, .. } => "does not answer, and may have live applications".to_owned(),
        };
        Err(conflict(format!("{} {problem}. Drain it first, or cut their clients off with --force", member.name())))
    }

    async fn forget(&self, name: &str) -> Refusable<String> {
        let store = &self.federation.store;
        let name: MemberName = name.parse().map_err(|error| Error::refused(Reply::bad_request(format!("{error}"))))?;
        let (member, clusters) = (self.member(name.as_str()), store.clusters().await?);
        let id = match member {
            Some(member) => cluster_of(member)?.id.clone(),
            None => clusters.id_for(&name),
        };
        // Another replica's config may have given this name to a cluster that is a member here.
        let member = self.member_of(&id);
        if let Some(member) = member.filter(|_| clusters.intent(&id) != Intent::Disabled) {
            return Err(conflict(format!(
                "{} is in use. Disable it first, or remove it from the config",
                member.name()
            )));
        }
        let mut records = 0;
        for id in clusters.ids_of(&id) {
            records += store.forget(&id).await?;
        }
        if records == 0 && clusters.get(&id).is_none() && clusters.intent(&id) == Intent::Active {
            self.existing(name.as_str())?;
        }
        let forget = |clusters: &mut Clusters| match member {
            Some(_) => clusters.update(&id, |cluster| cluster.is_forgotten = true),
            None => clusters.remove(&id),
        };
        store.change_clusters(forget).await?;
        self.federation.follow_intents().await?;
        Ok(match member {
            Some(_) => format!("forgot {records} records of {name}; it stays disabled while it is in the config"),
            None => format!("forgot {name} and its {records} records"),
        })
    }

    async fn occupancy_of(&self, member: &Member) -> Refusable<Occupancy> {
        // In this order, so that a submit that lands in between is counted twice rather than not at all.
        let in_flight = self.federation.store.in_flight(&*cluster_of(member)?).await?;
        let mut request = Request::api(&member.own_caller(), &["appstatistics"]);
        request.query.set("states", "NEW,NEW_SAVING,SUBMITTED,ACCEPTED,RUNNING");
        let counted = member.read(&request, self.arrived).await.read(|document| {
            let statistics = Shape::STATISTICS.open(&document);
            statistics.map(|it| {
                it.list("statItem").filter_map(|item| item.get("count").as_i64()).fold(0, i64::saturating_add)
            })
        });
        Ok(Occupancy { live: if let Outcome::Answered(live) = counted { Some(live) } else { None }, in_flight })
    }

    fn existing(&self, name: &str) -> Refusable<&Arc<Member>> {
        self.member(name).ok_or_else(|| Error::refused(Reply::not_found(self.no_such_member(name))))
    }
}

fn conflict(message: String) -> Error<Reply> {
    Error::refused(Reply::error(StatusCode::CONFLICT, &Exception::new("java.lang.IllegalStateException", message)))
}
