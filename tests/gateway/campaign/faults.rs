//! What goes wrong, and when.

use std::convert::Infallible;
use std::time::Duration;

use nix::sys::signal::Signal;
use rand::RngExt;
use rand::seq::SliceRandom;
use serde_json::json;
use tokio::time::sleep;

use super::Campaign;
use crate::support::{Process, Sim};

/// Longer than the gateways' deadline, so that they give up on a submit that the member will still take.
const FREEZE: Duration = Duration::from_millis(3300);
const MOMENT: Duration = Duration::from_millis(150);

#[derive(Clone, Copy)]
enum Fault {
    KillGateway,
    FreezeMember,
    LoseReplies,
    /// The worst order: a member takes submits, says nothing, and then refuses connections.
    LoseRepliesAndCrash,
    /// A gateway dies with submits on their way, and its successor gets the repeats.
    KillGatewayMidSubmit,
    Standby,
    RestartStore,
}

impl Campaign {
    /// Deals the faults from a shuffled deck, so that a short campaign has each of them too.
    pub async fn make_faults(&self, replicas: &mut [Process], jobs_per_fault: usize) -> Infallible {
        use Fault::*;
        let mut random = self.random(0);
        let mut deck =
            [KillGateway, FreezeMember, LoseReplies, LoseRepliesAndCrash, KillGatewayMidSubmit, Standby, RestartStore];
        let mut due = 0;
        loop {
            deck.shuffle(&mut random);
            for fault in deck {
                due += jobs_per_fault;
                _ = self.known.subscribe().wait_for(|known| known.len() >= due).await;
                let member = &self.members[random.random_range(0..self.members.len())];
                let index = random.random_range(0..replicas.len());
                self.inflict(fault, member, index, &mut replicas[index]).await;
            }
        }
    }

    async fn inflict(&self, fault: Fault, member: &Sim, index: usize, replica: &mut Process) {
        match fault {
            Fault::KillGateway => self.kill(index, replica).await,
            Fault::FreezeMember => {
                self.count("member frozen");
                member.process.signal(Signal::SIGSTOP);
                sleep(FREEZE).await;
                member.process.signal(Signal::SIGCONT);
            }
            Fault::LoseReplies => self.lose_replies(member).await,
            Fault::LoseRepliesAndCrash => {
                self.lose_replies(member).await;
                self.count("member down");
                member.fail("refuse").await;
                sleep(4 * MOMENT).await;
            }
            Fault::KillGatewayMidSubmit => {
                member.fail_with(json!({ "fault": "hang", "calls": "writes" })).await;
                sleep(MOMENT).await;
                self.kill(index, replica).await;
                sleep(MOMENT).await;
            }
            Fault::Standby => {
                self.count("member standby");
                member.fail("standby").await;
                sleep(MOMENT).await;
            }
            Fault::RestartStore => {
                if self.database.crash_and_restart().await {
                    self.count("store restarted");
                }
            }
        }
        member.fail("none").await;
    }

    async fn lose_replies(&self, member: &Sim) {
        self.count("replies lost");
        member.fail_with(json!({ "fault": "lose-reply", "calls": "writes" })).await;
        // The last jobs may all go elsewhere, so it cannot wait for a hit for ever.
        _ = tokio::time::timeout(8 * MOMENT, member.await_hits(3)).await;
    }

    async fn kill(&self, index: usize, replica: &mut Process) {
        self.count("gateway killed");
        // The system may give its port to another test's server, which clients must not call.
        self.addresses.lock()[index] = "127.0.0.1:0".to_owned();
        replica.child.kill().await.unwrap();
        *replica = self.start_replica(index).await;
    }
}
