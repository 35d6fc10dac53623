//! The task of one part. It submits the part, sends its heartbeats, and ends it with the job.

use std::sync::Arc;
use std::time::Duration;

use hadoop_common::{Exception, MissingReason};
use tokio::time::{Instant, sleep, timeout};
use yarn_api::token::Token;
use yarn_api::{App, AppState, Role};

use super::job::SpanningJob;
use crate::config::SecretKey;
use crate::member::{Member, PartClient};
use crate::model::{ClusterId, Outcome};
use crate::span::AllocateRequest;
use crate::store;
use crate::telemetry::SPANS;

const SHORTEST_PAUSE: Duration = Duration::from_millis(50);
/// After a failure. It doubles.
const RETRIES: std::ops::Range<Duration> = Duration::from_millis(50)..Duration::from_secs(2);

struct PartTask {
    job: Arc<SpanningJob>,
    cluster: ClusterId,
    login: Option<(Token, PartClient)>,
    /// The key that the stored token is encrypted with.
    key: Option<SecretKey>,
    state: State,
    /// Until then, a submit that got no answer may still arrive.
    submitting_until: Option<Instant>,
}

enum State {
    Unregistered {
        has_restarted: bool,
    },
    /// With the id of the last reply. A call that got none is repeated, since the RM then gives the same reply again.
    Registered {
        response_id: i32,
        unanswered: Option<Box<AllocateRequest>>,
    },
}

/// Why a step did not succeed.
enum Setback {
    Retry(String),
    /// The part will never run again.
    Ended(String),
}

pub async fn run(job: Arc<SpanningJob>, cluster: ClusterId) {
    let _counted = SPANS.part();
    let state = State::Unregistered { has_restarted: false };
    let mut task = PartTask { job: job.clone(), cluster, login: None, key: None, state, submitting_until: None };
    let cause = tokio::select! {
        cause = task.serve() => cause,
        _ = job.ended.wait() => "the job has ended".to_owned(),
    };
    // A kill reaches the parts before the job's end is seen here.
    let is_lost = !job.ended.initialized() && job.ask_for_end().await.is_none();
    if is_lost {
        tracing::warn!(id = %job.claim.id, cluster = task.cluster.as_str(), cause, "a job has lost its part");
        SPANS.lose_part();
        job.span.lock().lose_containers(&task.cluster, &format!("The job's part on this cluster has ended: {cause}"));
    }
    let mut pause = RETRIES.start;
    while !Box::pin(task.end()).await {
        sleep(pause).await;
        pause = RETRIES.end.min(2 * pause);
    }
    job.span.lock().end_part(&task.cluster, is_lost.then_some(&cause));
    job.changed.notify_waiters();
}

impl PartTask {
    /// Says why the part has ended.
    async fn serve(&mut self) -> String {
        let (job, mut retry) = (self.job.clone(), RETRIES.start);
        loop {
            let changed = job.changed.notified();
            let step = match job.member(&self.cluster) {
                Some(member) => self.step(&member).await,
                None => Err(Setback::Retry("it is not in the config".to_owned())),
            };
            match step {
                Ok(pause) => {
                    // A registration alone does not show that heartbeats work.
                    retry = if pause.is_zero() { retry } else { RETRIES.start };
                    if timeout(pause, changed).await.is_ok() {
                        sleep(SHORTEST_PAUSE.min(pause)).await;
                    }
                }
                Err(Setback::Retry(cause)) => {
                    tracing::debug!(id = %job.claim.id, cluster = self.cluster.as_str(), cause, "a part has to wait");
                    job.span.lock().part_failed(&self.cluster);
                    sleep(retry).await;
                    retry = RETRIES.end.min(2 * retry);
                }
                Err(Setback::Ended(cause)) => return cause,
            }
        }
    }

    /// Makes the part's next call, and gives the pause after it.
    async fn step(&mut self, member: &Member) -> Result<Duration, Setback> {
        let job = self.job.clone();
        // A part may outlive the key, and another replica must still be able to read its token.
        if let Some((token, _)) = self.login.as_ref().filter(|_| self.key != self.first_key()) {
            self.store_token(&token.clone())?;
        }
        let cluster = &self.cluster;
        let must_register = job.span.lock().must_register(cluster, store::now());
        let (State::Registered { response_id, unanswered }, Some((token, client)), false) =
            (&mut self.state, &mut self.login, must_register)
        else {
            return Box::pin(self.register(member)).await.map(|()| Duration::ZERO);
        };
        let next = || job.span.lock().part_call(cluster, store::now());
        let next = || next().map(|call| Box::new(AllocateRequest { response_id: Some(*response_id), ..call }));
        let Some(call) = unanswered.take().or_else(next) else { return Ok(RETRIES.end) };
        let refusal = match client.allocate(member, &call).await {
            Outcome::Answered(mut reply) => {
                *response_id = reply.response_id();
                let renewed =
                    reply.am_rm_token.take().map(Token::from).filter(|new| new.identifier != token.identifier);
                let pause = job.span.lock().part_answered(cluster, reply, store::now());
                renewed.map_or(Ok(()), |token| self.use_token(member, token))?;
                match pause {
                    Ok(pause) => return Ok(pause),
                    Err(malformed) => malformed.into(),
                }
            }
            Outcome::Failed(failure) if failure.reason == MissingReason::Invalid => {
                Exception::new(Exception::YARN, failure.detail)
            }
            Outcome::Failed(failure) => {
                *unanswered = Some(call);
                return Err(Setback::Retry(failure.to_string()));
            }
            Outcome::Refused(refusal) | Outcome::NotHere(refusal) => refusal,
        };
        match refusal.simple_name() {
            "InvalidResourceRequestException" | "InvalidLabelResourceRequestException" => {
                job.span.lock().part_refused_ask(&self.cluster, store::now());
            }
            name => {
                self.state = State::Unregistered { has_restarted: name == "ApplicationMasterNotRegisteredException" }
            }
        }
        Err(Setback::Retry(refusal.to_string()))
    }

    async fn register(&mut self, member: &Member) -> Result<(), Setback> {
        let (job, has_restarted) =
            (self.job.clone(), matches!(self.state, State::Unregistered { has_restarted: true }));
        self.find_or_submit(member).await?;
        // A registration takes the part from any other replica, so this one must be sure that it carries the job.
        if !has_restarted || job.span.lock().is_unsaved {
            self.save().await?;
        }
        let Some((_, client)) = &mut self.login else {
            return Err(Setback::Retry("it is not yet launched".to_owned()));
        };
        let reply = match client.register(member).await {
            Outcome::Refused(refusal) if refusal.class == Exception::INVALID_TOKEN => {
                return Err(Setback::Ended(refusal.to_string()));
            }
            outcome => or_retry(outcome)?,
        };
        let (now, lost_after) = (store::now(), store::millis(job.shared.members.config().span.lost_after));
        let started = if has_restarted { now } else { member.active_since() };
        let whole_from = Some(started.saturating_add(lost_after)).filter(|time| *time > now);
        let noted = job.span.lock().part_registered(&self.cluster, reply, whole_from);
        noted.map_err(|malformed| Setback::Retry(malformed.to_string()))?;
        self.state = State::Registered { response_id: 0, unanswered: None };
        Ok(())
    }

    /// Succeeds once the part is live and its token is known.
    async fn find_or_submit(&mut self, member: &Member) -> Result<(), Setback> {
        let (job, id) = (self.job.clone(), self.job.claim.id);
        let stored = job.span.lock().record.parts.get(&self.cluster).and_then(|part| part.token.clone());
        let (app, shown) = match member.report_with_token(&job.owner_on(member), id).await {
            Outcome::NotHere(_) if stored.is_some() => {
                return Err(Setback::Ended("its ResourceManager has forgotten it".to_owned()));
            }
            Outcome::NotHere(_) => {
                return Err(self
                    .submit(member)
                    .await
                    .err()
                    .unwrap_or(Setback::Retry("it was just submitted".to_owned())));
            }
            outcome => or_retry(outcome)?,
        };
        if !self.is_own(&app) {
            return Err(Setback::Ended("the cluster has another application with the job's id".to_owned()));
        }
        let decrypted = || self.cipher().ok()?.decrypt_token(&self.context(), stored.as_ref()?);
        match (app.state, shown, &self.login) {
            (Some(state), ..) if state.has_ended() => Err(Setback::Ended(format!("it is {}", state.name()))),
            (.., Some(_)) => Ok(()),
            (_, Some(token), _) => self.use_token(member, token),
            (state, None, None) => match decrypted() {
                Some(token) => self.use_token(member, token),
                None if state == Some(AppState::Running) => {
                    Err(Setback::Ended("its token is lost, or pool.key_file lacks its key".to_owned()))
                }
                None => Err(Setback::Retry("it is not yet launched".to_owned())),
            },
        }
    }

    async fn submit(&mut self, member: &Member) -> Result<(), Setback> {
        let (job, context) = (&self.job, self.job.shared.members.own_context());
        // It may have been moved a moment ago.
        job.ask_home().await;
        if !job.span.lock().has_offer(&self.cluster) || context.all.get(member.name().as_str()).is_none() {
            return Err(Setback::Retry("the job wants nothing of it now".to_owned()));
        }
        // It is on record first, so that some replica ends it.
        self.save().await?;
        let described = job.with_groups(context.config()).await.map_err(|error| Setback::Retry(error.cause()))?;
        let queue = context.queue_name_on(member, &job.in_queue_on(&context, &described, member).queue).await;
        let record = job.span.lock().record.clone();
        self.submitting_until = Some(Instant::now() + 2 * member.config().limits.answer_timeout);
        match member.submit_part(&job.owner_on(member), job.claim.id, (&job.job, queue), &record).await {
            Outcome::Refused(refusal) => {
                self.submitting_until = None;
                Err(Setback::Ended(format!("it was refused: {:.500}", refusal.message)))
            }
            outcome => or_retry(outcome),
        }
    }

    /// Says whether nothing is left of the part. One that cannot be reached for good ends by itself.
    async fn end(&mut self) -> bool {
        let (job, id) = (self.job.clone(), self.job.claim.id);
        let Some(member) = job.member(&self.cluster) else { return true };
        match member.look_up(id, Instant::now()).await {
            Outcome::Answered(app) if self.is_own(&app.facts) && !app.facts.has_ended() => {}
            Outcome::Failed(failure) => return failure.reason == MissingReason::Disabled,
            Outcome::Refused(_) => return false,
            Outcome::NotHere(_) => return self.submitting_until.is_none_or(|time| time <= Instant::now()),
            Outcome::Answered(_) => return true,
        }
        let finished = job.ended.get().filter(|end| end.state == Some(AppState::Finished));
        let is_finishing = match (finished, &mut self.login) {
            (Some(end), Some((_, client))) => client.finish(&member, end).await.answer().is_some(),
            _ => false,
        };
        if !is_finishing {
            member.kill(&job.owner_on(&member), id, Instant::now()).await;
        }
        false
    }

    fn is_own(&self, app: &App) -> bool {
        app.role() == Role::UnmanagedPart && app.user == self.job.job.user
    }

    fn use_token(&mut self, member: &Member, token: Token) -> Result<(), Setback> {
        self.store_token(&token)?;
        self.login = Some((token.clone(), PartClient::new(member, &self.job.owner_on(member), &token)));
        Ok(())
    }

    fn store_token(&mut self, token: &Token) -> Result<(), Setback> {
        let (key, encrypted) = (self.first_key(), self.cipher()?.encrypt_token(&self.context(), token));
        let encrypted = encrypted.ok_or_else(|| Setback::Retry("its token cannot be encrypted".to_owned()))?;
        self.job.span.lock().set_token(&self.cluster, encrypted);
        self.key = key;
        Ok(())
    }

    fn first_key(&self) -> Option<SecretKey> {
        self.job.shared.members.config().pool.keys.first().copied()
    }

    fn cipher(&self) -> Result<store::Cipher, Setback> {
        let shared = &self.job.shared;
        shared.store.cipher(&shared.members.config().pool.keys).map_err(|error| Setback::Retry(error.to_string()))
    }

    /// What an encrypted token is bound to.
    fn context(&self) -> String {
        format!("{} {}", self.job.claim.id, self.cluster.as_str())
    }

    async fn save(&self) -> Result<(), Setback> {
        self.job.save().await.map_err(|cause| Setback::Retry(format!("its record is not saved: {cause:?}")))
    }
}

fn or_retry<T>(outcome: Outcome<T, Exception>) -> Result<T, Setback> {
    match outcome {
        Outcome::Answered(answer) => Ok(answer),
        Outcome::Refused(refusal) | Outcome::NotHere(refusal) => Err(Setback::Retry(refusal.to_string())),
        Outcome::Failed(failure) => Err(Setback::Retry(failure.to_string())),
    }
}
