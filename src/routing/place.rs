use super::decision::{Finding, Status};
use super::eligibility::{self, Obstacle};
use super::policy::{self, Contender};
use super::{Candidate, Decision, Job, Route, Routes, Verdict};
use crate::model::{Exception, MemberName};

/// Decides where `job` goes. `reserved_on` is the home of the reservation that it names. `chance` lies in `0.0..1.0`.
pub fn place(
    routes: &Routes,
    job: &Job,
    reserved_on: Option<&MemberName>,
    members: &[Candidate],
    chance: f64,
) -> Decision {
    let route = routes.matching(job);
    let decide = |outcome, findings| Decision { route: route.name.clone(), policy: route.policy, outcome, findings };
    let tiers = match (routes.tiers(route, job), reserved_on) {
        (Ok(_), Some(home)) => [vec![home], Vec::new()],
        (Ok(tiers), None) => tiers,
        (Err(message), _) => return decide(Verdict::Refused { class: Exception::YARN.into(), message }, Vec::new()),
    };
    let assess = |name: &&MemberName| {
        let member = members.iter().find(|member| member.name == **name)?;
        Some(Assessment::of(member, routes, route, job, reserved_on.is_some()))
    };
    let tiers = tiers.map(|tier| tier.iter().filter_map(assess).collect::<Vec<_>>());
    let pick_among = |wanted: fn(&Assessment) -> bool| {
        tiers.iter().find_map(|tier| {
            let contenders: Vec<_> = tier.iter().filter(|one| wanted(one)).map(|one| one.contender.clone()).collect();
            policy::pick(route, job, &contenders, chance)
        })
    };
    let offered = || tiers.iter().flatten();
    let may_pass = offered().any(|one| one.obstacle.as_ref().is_some_and(Obstacle::passes));
    // Only an RM knows for certain whom it denies, and clients know its wording. So it gets the last word.
    let denying = || pick_among(|one| matches!(one.obstacle, Some(Obstacle::Denied(_)))).filter(|_| !may_pass);
    let picked = pick_among(|one| one.obstacle.is_none()).or_else(denying);

    let outcome = match offered().find(|one| Some(one.contender.name) == picked) {
        Some(one) => Verdict::Placed { cluster: one.contender.name.clone(), queue: one.queue.to_owned() },
        None => unplaced(&offered().collect::<Vec<_>>(), may_pass),
    };
    let exclusion = match (reserved_on, job.asked_member()) {
        (Some(home), _) => format!("the reservation is on {home}"),
        (None, Some(asked)) if route.allow_tag => format!("a tag asks for {asked}"),
        _ => "the route does not name it".to_owned(),
    };
    let finding = |member: &Candidate| {
        let (status, reason) = match offered().find(|one| *one.contender.name == member.name) {
            None => (Status::Excluded, exclusion.clone()),
            Some(one) => {
                let is_fallback = tiers[1].iter().any(|other| *other.contender.name == member.name);
                (one.status(picked), one.reason(job, is_fallback))
            }
        };
        Finding { name: member.name.clone(), status, reason }
    };
    decide(outcome, members.iter().map(finding).collect())
}

fn unplaced(offered: &[&Assessment], may_pass: bool) -> Verdict {
    let obstacles = || offered.iter().filter_map(|one| Some((one.contender.name, one.obstacle.as_ref()?)));
    let reasons = obstacles().map(|(name, obstacle)| format!("{name}: {obstacle}")).collect::<Vec<_>>().join("; ");
    match obstacles().next() {
        Some((_, first)) if !may_pass => {
            Verdict::Refused { class: first.class().into(), message: format!("No cluster can run this job. {reasons}") }
        }
        _ => Verdict::Wait { message: format!("No cluster can take this job now. {reasons}") },
    }
}

/// One member that the route offers.
struct Assessment<'a> {
    contender: Contender<'a>,
    queue: &'a str,
    obstacle: Option<Obstacle>,
}

impl<'a> Assessment<'a> {
    fn of(member: &'a Candidate, routes: &Routes, route: &'a Route, job: &'a Job, reserved: bool) -> Self {
        let queue = route.queue_on(&member.name, job);
        let checked = if reserved { eligibility::check_open(member) } else { eligibility::check(member, job, queue) };
        let contender = Contender {
            name: &member.name,
            weight: routes.weight(route, &member.name),
            room: eligibility::room(member, job, queue),
            recent_picks: member.recent_picks,
            nearness: job.near.iter().position(|place| member.equipment.places.contains(place)),
        };
        Self { contender, queue: member.queues.spell(queue), obstacle: checked.err() }
    }

    fn status(&self, picked: Option<&MemberName>) -> Status {
        match self.obstacle {
            _ if picked == Some(self.contender.name) => Status::Picked,
            Some(_) => Status::Dropped,
            None => Status::Kept,
        }
    }

    fn reason(&self, job: &Job, is_fallback: bool) -> String {
        let Contender { weight, room, recent_picks, nearness, .. } = self.contender;
        if let Some(obstacle) = &self.obstacle {
            return obstacle.to_string();
        }
        let room = match room {
            None => "load unknown".to_owned(),
            Some(room) if room.free_mb < 0.0 => format!("{:.0} MB short", -room.free_mb),
            Some(room) => format!("{:.0} MB free", room.free_mb),
        };
        let facts = [
            is_fallback.then(|| "fallback".to_owned()),
            nearness.map(|index| format!("has {}", job.near[index])),
            Some(room),
            (recent_picks > 0).then(|| format!("{recent_picks} picked since")),
            (weight != 1.0).then(|| format!("weight {weight}")),
        ];
        facts.into_iter().flatten().collect::<Vec<_>>().join(", ")
    }
}
