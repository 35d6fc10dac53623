//! Takes an application in. A bad request leaves nothing behind; a queue's refusal leaves a FAILED application.

use hadoop_common::Exception;
use yarn_api::{ApplicationId, ReservationId};

use super::access::{Acl, AppRight};
use super::app::{App, AppState, FinalStatus};
use super::asks::Ask;
use super::job::Job;
use super::metrics::Event;
use super::queue::{Kind, Queue, ROOT};
use super::{Cluster, Partition, QueuePath, Refusal, Size, Timer};

const MAX_TAGS: usize = 10;
const MAX_TAG_LENGTH: usize = 100;
const MAX_TYPE_LENGTH: usize = 20;
/// The most bytes in any other text that is kept.
pub const MAX_TEXT: usize = 4096;
const MAX_PLACES: usize = 100;

pub(super) const BAD_REQUEST: &str = "org.apache.hadoop.yarn.exceptions.InvalidResourceRequestException";
const BAD_LABEL: &str = "org.apache.hadoop.yarn.exceptions.InvalidLabelResourceRequestException";

#[derive(Clone, Debug, Default)]
pub struct Submission {
    pub name: String,
    pub kind: String,
    pub queue: String,
    pub tags: Vec<String>,
    pub priority: Option<i32>,
    pub unmanaged: bool,
    pub keeps_containers: bool,
    pub max_attempts: i32,
    pub master: Option<Size>,
    pub master_label: Option<String>,
    pub near: Vec<String>,
    pub label: Option<String>,
    pub reservation: Option<ReservationId>,
    pub lifetime_seconds: Option<i64>,
    pub acls: Vec<(AppRight, String)>,
}

impl Submission {
    fn check(&self, user: &str) -> Result<(), Refusal> {
        let illegal = |cause: String| Err(Refusal::Invalid(format!("{}: {cause}", Exception::ILLEGAL_ARGUMENT)));
        if self.tags.len() > MAX_TAGS {
            return illegal(format!("Too many applicationTags, a maximum of only {MAX_TAGS} are allowed!"));
        }
        for tag in &self.tags {
            if tag.len() > MAX_TAG_LENGTH {
                return illegal(format!("Tag {tag} is too long, maximum allowed length of a tag is {MAX_TAG_LENGTH}"));
            }
            if !tag.chars().all(|c| c == ' ' || c.is_ascii_graphic()) {
                return illegal(format!("A tag can only have ASCII characters! Invalid tag - {tag}"));
            }
        }
        let texts =
            [&self.name, &self.queue].into_iter().chain(&self.label).chain(&self.master_label).chain(&self.near);
        let mut lengths = texts.chain(self.acls.iter().map(|(_, acl)| acl)).map(String::len).chain([user.len()]);
        if self.near.len().max(self.acls.len()) > MAX_PLACES || lengths.any(|length| length > MAX_TEXT) {
            return illegal(format!("Names and ACLs may have {MAX_TEXT} bytes, and a master {MAX_PLACES} places"));
        }
        match self.lifetime_seconds {
            Some(seconds @ ..=0) => {
                Err(Refusal::Invalid(format!("Invalid application timeout, value={seconds} for type=LIFETIME")))
            }
            _ => Ok(()),
        }
    }
}

impl Cluster {
    pub fn new_application(&mut self) -> ApplicationId {
        self.last_application = self.last_application.wrapping_add(1);
        ApplicationId { timestamp: self.started, sequence: self.last_application }
    }

    /// Any id is accepted. A known one succeeds and changes nothing, whoever sends it.
    pub fn submit(&mut self, id: ApplicationId, user: &str, mut submission: Submission) -> Result<(), Refusal> {
        if self.apps.contains_key(&id) {
            return Ok(());
        }
        submission.check(user)?;
        submission.queue = self.queues.mapped(user, self.settings.access.groups(user), &submission.queue);
        if submission.queue.is_empty() {
            return Err(Refusal::Invalid(format!(
                "Failed to place application {id} in a queue and submit context queue is null or empty"
            )));
        }
        let mut app = self.describe(id, user, &submission)?;
        if self.queues.get(&app.queue).is_some() && !self.may_submit(user, &app.queue) {
            return Err(Refusal::Invalid(format!(
                "org.apache.hadoop.security.AccessControlException: User {user} does not have permission to submit \
                 {id} to queue {}",
                submission.queue
            )));
        }
        match self.admit(&app, &submission) {
            Ok(leaf) => {
                app.queue = leaf;
                self.metrics.count(&app.origin(), Event::Accepted);
                self.reset_timer(Timer::Lifetime(id), None, app.expires);
                self.apps.insert(id, Box::new(app));
                self.start_attempt(id);
            }
            Err(rejection) => {
                self.apps.insert(id, Box::new(app));
                self.end(id, AppState::Failed, FinalStatus::Failed, &rejection);
            }
        }
        Ok(())
    }

    fn describe(&self, id: ApplicationId, user: &str, submission: &Submission) -> Result<App, Refusal> {
        let queue = self.queues.find(&submission.queue);
        let job = Job::idle(self.default_run_ms).with_tags(&submission.tags, &self.settings.types);
        let mut job = job.map_err(Refusal::Invalid)?;
        let label = submission.label.as_deref();
        let master = match submission.master {
            _ if submission.unmanaged => None,
            None => {
                return Err(Refusal::Exception(BAD_REQUEST, "Invalid resource request, no resources requested".into()));
            }
            Some(size) => {
                let label = submission.master_label.as_deref().filter(|label| !label.is_empty()).or(label);
                let size = self.granted(queue, size)?;
                Some(Ask { size, partition: self.partition(queue, label)?, is_master: true })
            }
        };
        if job.containers > 0 {
            job.size = self.granted(queue, job.size)?;
        }
        let lifetime = queue.map_or(submission.lifetime_seconds, |q| q.rules.lifetime(submission.lifetime_seconds));
        let priority =
            submission.priority.or(queue.map(|queue| queue.rules.limits.default_priority as i32)).unwrap_or(0);
        let max_attempts = u32::try_from(submission.max_attempts).ok().filter(|attempts| *attempts > 0);
        let mut tags = submission.tags.clone();
        tags.sort();
        tags.dedup();
        Ok(App {
            id,
            user: user.into(),
            name: submission.name.clone(),
            kind: submission.kind.chars().take(MAX_TYPE_LENGTH).collect(),
            tags,
            queue: queue.map_or_else(|| submission.queue.as_str().into(), |queue| queue.path.clone()),
            priority: priority.min(self.settings.max_priority),
            acls: submission.acls.iter().map(|(right, acl)| (*right, Acl::parse(acl))).collect(),
            label: submission.label.clone(),
            master,
            near: submission.near.clone(),
            partition: if job.containers > 0 { self.partition(queue, label)? } else { Partition::default() },
            job,
            max_attempts: max_attempts.unwrap_or(u32::MAX).min(self.settings.max_attempts),
            keeps_containers: submission.keeps_containers,
            failures: 0,
            state: AppState::New,
            final_status: FinalStatus::Undefined,
            diagnostics: String::new(),
            started: self.now,
            launched: 0,
            finished: 0,
            expires: lifetime.map(|seconds| self.now.saturating_add(seconds.saturating_mul(1000))),
            attempts: Vec::new(),
            run: None,
            spent: Size::ZERO,
            preemptions: None,
        })
    }

    /// The size that a request is rounded to, if it is allowed.
    pub(super) fn granted(&self, queue: Option<&Queue>, asked: Size) -> Result<Size, Refusal> {
        let types = &self.settings.types;
        let largest = queue.map_or_else(|| self.largest_container(), |queue| self.largest_container_in(queue));
        let mut amounts = types.amounts(asked).zip(largest.0);
        let Some(((kind, amount), _)) = amounts.find(|((_, amount), most)| !(0..=*most).contains(amount)) else {
            return Ok(self.scale("").normalize(asked, largest));
        };
        let request = format!("Requested resource type=[{}], Requested resource={}", kind.name, types.show(asked));
        let cause = match amount {
            ..0 => format!("requested resource is less than 0! {request}"),
            _ => format!(
                "requested resource is greater than maximum allowed allocation. {request}, maximum allowed \
                 allocation={}",
                types.show(largest)
            ),
        };
        Err(Refusal::Exception(BAD_REQUEST, format!("Invalid resource request! Cannot allocate containers as {cause}")))
    }

    pub(super) fn partition(&self, queue: Option<&Queue>, label: Option<&str>) -> Result<Partition, Refusal> {
        let label = label.or(queue.and_then(|queue| queue.rules.default_label.as_deref())).unwrap_or_default().trim();
        let refuse = |message: String| Err(Refusal::Exception(BAD_LABEL, message));
        if label.is_empty() {
            return Ok(Partition::default());
        }
        if !self.settings.labels {
            return refuse(
                "Invalid resource request, node label not enabled but request contains label expression".into(),
            );
        }
        if let Some(queue) = queue.filter(|queue| !queue.rules.may_access(label)) {
            return refuse(format!(
                "Invalid resource request, queue={} doesn't have permission to access all labels in resource request. \
                 labelExpression of resource request={label}. Queue labels={}",
                queue.name,
                queue.rules.labels.join(",")
            ));
        }
        match self.labels.known.get_key_value(label) {
            Some((partition, _)) => Ok(partition.clone()),
            None => refuse(format!("Invalid label resource request, cluster do not contain , label= {label}")),
        }
    }

    /// The leaf that takes the application, or why none does.
    fn admit(&self, app: &App, submission: &Submission) -> Result<QueuePath, String> {
        let (id, user, name) = (app.id, &app.user, &submission.queue);
        if self.metrics.of(ROOT).own.apps.live() >= self.queues.tree().max_applications {
            return Err(format!(
                "Maximum system application limit reached,cannot accept submission of application: {id}"
            ));
        }
        let queue = self.queues.find(name).ok_or_else(|| match self.queues.is_ambiguous(name) {
            true => format!(
                "Application {id} submitted by user {user} to ambiguous queue: {name} please use full queue path \
                 instead."
            ),
            false => format!("Application {id} submitted by user {user} to unknown queue: {name}"),
        })?;
        let leaf = match (queue.kind, submission.reservation) {
            (Kind::Parent, _) => Err(format!("Application {id} submitted by user : {user} to non-leaf queue : {name}")),
            (Kind::Plan, Some(reservation)) => {
                self.queues.get(&format!("{}.{reservation}", queue.path)).ok_or_else(|| {
                    format!("Application {id} submitted to a reservation which is not currently active: {reservation}")
                })
            }
            _ => Ok(self.queues.leaf_for(queue)),
        }?;
        self.check_room(leaf, app).map(|()| leaf.path.clone())
    }

    pub(super) fn check_room(&self, leaf: &Queue, app: &App) -> Result<(), String> {
        let (metrics, id, user) = (self.metrics.of(&leaf.path), app.id, &app.user);
        let (all, own) = (metrics.own.apps.live(), metrics.users.get(user).map_or(0, |user| user.apps.live()));
        let (max, max_per_user) = leaf.max_applications;
        let cause = if leaf.rules.stopped {
            "is STOPPED. Cannot".to_owned()
        } else if all >= max {
            format!("already has {all} applications, cannot")
        } else if own >= max_per_user {
            format!("already has {own} applications from user {user} cannot")
        } else {
            return Ok(());
        };
        Err(format!(
            "org.apache.hadoop.security.AccessControlException: Queue {} {cause} accept submission of application: \
             {id}",
            leaf.path
        ))
    }
}
