use hadoop_common::{Exception, MissingReason};
use indexmap::IndexMap;
use yarn_api::Resource;

use super::decision::{Certainty, Finding, Status};
use super::eligibility::{self, Closed, Fit, Obstacle};
use super::policy::{self, Contender};
use super::room::WaitReason;
use super::{Candidate, Decision, Hold, Job, Room, Route, Routes, Verdict};
use crate::model::{Health, MemberName};

/// Decides where `job` goes. `reserved_on` is the home of the reservation that it names. `chance` lies in `0.0..1.0`.
pub fn place(
    routes: &Routes,
    job: &Job,
    reserved_on: Option<&MemberName>,
    members: &[Candidate],
    hold: Option<Hold>,
    chance: f64,
) -> Decision {
    let route = routes.matching(job);
    let decide = |outcome, certainty, findings| Decision {
        route: route.name.clone(),
        policy: route.policy,
        outcome,
        pinned: false,
        certainty,
        findings,
        rooms: Vec::new(),
        would_take: Vec::new(),
        over_quota: None,
    };
    let tiers = match (routes.tiers(route, job), reserved_on) {
        (Ok(_), Some(home)) => [vec![home], Vec::new()],
        (Ok(tiers), None) => tiers,
        (Err(message), _) => {
            let refused = Verdict::Refused { class: Exception::YARN.into(), message };
            return decide(refused, Certainty::Known, Vec::new());
        }
    };
    let assess = |name: &MemberName, is_fallback| {
        let member = members.iter().find(|member| member.name == *name)?;
        Some(Assessment::of(member, routes, route, job, reserved_on.is_some(), is_fallback))
    };
    let offered = tiers.iter().zip([false, true]);
    let offered: Vec<_> = offered.flat_map(|(tier, is)| tier.iter().filter_map(move |name| assess(name, is))).collect();

    // A job waits for a member that would take it, rather than go to one that would most likely reject it.
    let worst = match offered.iter().any(Assessment::is_worth_waiting_for) {
        true => Rank::FailsSubmits,
        false => Rank::RefusesCaller,
    };
    let best =
        offered.iter().filter_map(|one| Some((one.rank().filter(|rank| *rank <= worst)?, one.is_fallback))).min();
    let is_best = |one: &&Assessment| one.rank().is_some_and(|rank| Some((rank, one.is_fallback)) == best);
    let best: Vec<_> = offered.iter().filter(is_best).collect();
    let ready = hold.map_or_else(|| best.clone(), |hold| with_room(&best, job, hold));
    let contenders: Vec<_> = ready.iter().map(|one| one.contender.clone()).collect();
    let picked = policy::pick(route, job, &contenders, chance);
    let picked = offered.iter().find(|one| Some(&one.member.name) == picked);

    let exclusion = match (reserved_on, job.asked_member()) {
        (Some(home), _) => format!("the reservation is on {home}"),
        (None, Some(asked)) if route.allow_tag => format!("a tag asks for {asked}"),
        _ => "the route does not name it".to_owned(),
    };
    let finding = |member: &Candidate| {
        let (status, reason) = match offered.iter().find(|one| one.member.name == member.name) {
            None => (Status::Excluded, exclusion.clone()),
            Some(one) => (one.status(picked.or(best.first().copied()), picked.is_some()), one.reason(job)),
        };
        Finding {
            name: member.name.clone(),
            status,
            reason,
            chance: policy::chance_of(route, &contenders, &member.name),
        }
    };
    let (outcome, certainty) = match picked {
        Some(one) => (Verdict::Placed { cluster: one.member.name.clone(), queue: one.queue.into() }, one.certainty()),
        None if !best.is_empty() => (Verdict::Held { message: why_full(&best, job) }, Certainty::Known),
        None => match unplaced(&offered, job) {
            Verdict::Wait { message } if hold.is_some() => (Verdict::Held { message }, Certainty::Known),
            outcome => (outcome, Certainty::Known),
        },
    };
    let rooms = best.iter().filter(|_| hold.is_some());
    Decision {
        rooms: rooms.filter_map(|one| Some((one.member.name.clone(), one.contender.room.clone()?))).collect(),
        would_take: offered.iter().filter(|one| one.would_take()).map(|one| one.member.name.clone()).collect(),
        ..decide(outcome, certainty, members.iter().map(finding).collect())
    }
}

/// Those of the `best` members on which the master would start at once, or else those that would make room for it.
fn with_room<'o, 'a>(best: &[&'o Assessment<'a>], job: &Job, hold: Hold) -> Vec<&'o Assessment<'a>> {
    let is_ready = |one: &&Assessment| match (&one.fit, &one.contender.room) {
        // A queue that was stopped while the job waited may be started again.
        (Fit::NeedsMapping(Obstacle::Stopped(_)), _) => !hold.is_in_line,
        (Fit::Takes | Fit::MayTake(_), Some(room)) => room.is_ready() && !hold.kept.bars(&one.member.name, job, room),
        // The RM's refusal is better heard at once, and a member that tells no load may never do so.
        _ => true,
    };
    let makes_room = |one: &&Assessment| {
        one.would_take() && one.contender.room.iter().flat_map(|room| &room.wait).any(|wait| wait.is_guaranteed)
    };
    let ready: Vec<_> = best.iter().copied().filter(is_ready).collect();
    if ready.is_empty() { best.iter().copied().filter(makes_room).collect() } else { ready }
}

/// Members with the same reason are named together.
fn why_full(members: &[&Assessment], job: &Job) -> String {
    let mut by_reason = IndexMap::<_, Vec<_>>::new();
    for one in members {
        let reason = match &one.contender.room {
            _ if !one.would_take() => one.reason(job),
            Some(Room { wait: Some(wait), .. }) => wait.reason.to_string(),
            Some(Room { may_be_taken: true, .. }) => "the jobs that it has just got may take its room".to_owned(),
            _ => "its room is kept for a job that is ahead in line".to_owned(),
        };
        by_reason.entry(reason).or_default().push(one.member.name.as_str());
    }
    let reasons: Vec<_> = by_reason.iter().map(|(reason, names)| format!("{}: {reason}", names.join(", "))).collect();
    format!("No cluster has room for this job. {}", reasons.join("; "))
}

fn unplaced(offered: &[Assessment], job: &Job) -> Verdict {
    let reasons: Vec<_> = offered.iter().map(|one| format!("{}: {}", one.member.name, one.reason(job))).collect();
    let reasons = reasons.join("; ");
    let refusals = offered.iter().map(|one| if let Fit::Refuses(obstacle) = &one.fit { Some(obstacle) } else { None });
    match refusals.collect::<Option<Vec<_>>>().as_deref() {
        Some([first, ..]) => {
            Verdict::Refused { class: first.class().into(), message: format!("{} {reasons}", Decision::REFUSED) }
        }
        _ => Verdict::Wait { message: format!("No cluster can take this job now. {reasons}") },
    }
}

/// The policy picks only among the members of the best rank. The last ranks leave the decision to an RM.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Rank {
    Takes,
    MayTake,
    Unanswered,
    FailsSubmits,
    DeniesQueue,
    NeedsMapping,
    /// No mapping rule helped this caller's last job.
    DidNotMap,
    RefusesCaller,
}

/// One member that the route offers.
struct Assessment<'a> {
    member: &'a Candidate,
    contender: Contender<'a>,
    queue: &'a str,
    is_fallback: bool,
    closed: Option<Closed>,
    fit: Fit,
}

impl<'a> Assessment<'a> {
    fn of(
        member: &'a Candidate,
        routes: &Routes,
        route: &'a Route,
        job: &'a Job,
        reserved: bool,
        is_fallback: bool,
    ) -> Self {
        let queue = route.queue_on(&member.name, job);
        let named = Job::named_or_default(queue);
        let contender = Contender {
            name: &member.name,
            weight: routes.weight(route, &member.name),
            room: member.room_for(job, named),
            recent_picks: member.recent_picks.all,
            nearness: job.near.iter().position(|place| member.inventory.places.contains(place)),
        };
        let fit = match member.missed {
            Some(MissingReason::Denied) => Fit::Refuses(Obstacle::CallerDenied),
            _ if reserved => Fit::Takes,
            _ => eligibility::fit(member, job, named),
        };
        let (queue, closed) = (member.queues.name_for(queue), eligibility::closed(member));
        Self { member, contender, queue, is_fallback, closed, fit }
    }

    fn would_take(&self) -> bool {
        matches!(self.fit, Fit::Takes | Fit::MayTake(_) | Fit::Unanswered)
    }

    /// One that an operator has closed may never be read, and must not hold up jobs for that long.
    fn is_worth_waiting_for(&self) -> bool {
        match self.closed {
            None => false,
            Some(Closed::Draining | Closed::Disabled) => self.would_take() && self.fit != Fit::Unanswered,
            Some(_) => self.would_take(),
        }
    }

    /// `None` if it must not get the job.
    fn rank(&self) -> Option<Rank> {
        Some(match self.fit {
            _ if self.closed.is_some() => return None,
            _ if self.would_take() && self.member.health == Health::Degraded => Rank::FailsSubmits,
            Fit::Takes => Rank::Takes,
            Fit::MayTake(_) => Rank::MayTake,
            Fit::Unanswered => Rank::Unanswered,
            Fit::NeedsMapping(Obstacle::QueueDenied(_)) => Rank::DeniesQueue,
            Fit::NeedsMapping(_) if self.member.did_not_map => Rank::DidNotMap,
            Fit::NeedsMapping(_) => Rank::NeedsMapping,
            Fit::Refuses(Obstacle::CallerDenied) => Rank::RefusesCaller,
            Fit::Refuses(_) => return None,
        })
    }

    fn certainty(&self) -> Certainty {
        match self.fit {
            Fit::Takes => Certainty::Known,
            Fit::MayTake(_) => Certainty::Likely,
            Fit::Unanswered => Certainty::Unanswered,
            Fit::NeedsMapping(_) | Fit::Refuses(_) => Certainty::Unlikely,
        }
    }

    /// `best` is the member that was picked, or else one that the job waits for.
    fn status(&self, best: Option<&Self>, is_picked: bool) -> Status {
        match best {
            Some(best) if is_picked && best.member.name == self.member.name => Status::Picked,
            Some(best) if best.rank() == self.rank() && self.would_take() => Status::Kept,
            _ => Status::Dropped,
        }
    }

    fn reason(&self, job: &Job) -> String {
        let doubt = match (&self.fit, self.closed) {
            (Fit::NeedsMapping(obstacle), Some(closed)) => return format!("{closed}, and {obstacle}"),
            (Fit::NeedsMapping(obstacle) | Fit::Refuses(obstacle), _) => return obstacle.to_string(),
            (_, Some(closed)) => return closed.to_string(),
            _ if self.member.health == Health::Degraded => Some("it fails or stalls submits"),
            (Fit::MayTake(doubt), _) => Some(*doubt),
            (Fit::Unanswered, _) => Some("it has not yet told whether it would take the job"),
            (Fit::Takes, _) => None,
        };
        let Contender { weight, ref room, recent_picks, nearness, .. } = self.contender;
        let wait = room.as_ref().and_then(|room| Some(&room.wait.as_ref()?.reason));
        let wait = wait.filter(|reason| match reason {
            WaitReason::Resource(name) | WaitReason::QueueMaximum(name) => name != Resource::MEMORY,
            _ => true,
        });
        let room = match room {
            None => "load unknown".to_owned(),
            Some(room) if room.free_mb < 0.0 => format!("{:.0} MB short", -room.free_mb),
            Some(room) => format!("{:.0} MB free", room.free_mb),
        };
        let facts = [
            doubt.map(str::to_owned),
            self.is_fallback.then(|| "fallback".to_owned()),
            nearness.map(|index| format!("has {}", job.near[index])),
            Some(room),
            wait.map(WaitReason::to_string),
            (recent_picks > 0).then(|| format!("{recent_picks} picked since")),
            (weight != 1.0).then(|| format!("weight {weight}")),
        ];
        facts.into_iter().flatten().collect::<Vec<_>>().join(", ")
    }
}
