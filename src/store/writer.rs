//! Group commit: the writes that queue up during one transaction all go into the next.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use heddle_runtime::overload::{self, Limit};
use tokio::sync::{mpsc, oneshot};
use yarn_api::ApplicationId;

use super::id_counter::IdCounter;
use super::spans::SpanWrites;
use super::sql::{Rows, Statement};
use super::{AuditRecord, Backend, Error, Home, Intents, Key, Millis, Store, admitted, audit, homes, intents};
use crate::pool::{Admitted, HeldJob, QuotaUse};
use crate::telemetry::StoreUse;

const QUEUE: usize = 8192;
const BATCH: usize = 128;

/// The part of the store that a transaction's writes may see and change.
#[derive(Default)]
pub struct Batch {
    pub now: Millis,
    pub id_counter: IdCounter,
    /// The records that the writes named, where they exist.
    pub homes: BTreeMap<Key, Home>,
    /// Read only if a write names a record.
    pub intents: Intents,
    pub audit: Vec<AuditRecord>,
    /// The jobs of the homes that are held, and the encrypted requests of those that are new.
    pub held: BTreeMap<Key, HeldJob>,
    pub requests: Vec<(Key, String)>,
    /// Read only if a home is held.
    pub lease_holder: Option<String>,
    /// Read only if a write is under a quota.
    pub admitted: Vec<Admitted>,
    pub spans: SpanWrites,
}

/// Called once the change is durable, and dropped if it may not be.
type Acknowledge = Box<dyn FnOnce() + Send>;

/// What a write must see.
#[derive(Default)]
struct Reads {
    key: Option<Key>,
    quota_use: Option<Arc<QuotaUse>>,
    span: Option<ApplicationId>,
}

pub struct Write {
    reads: Reads,
    apply: Box<dyn FnOnce(&mut Batch) -> Acknowledge + Send>,
}

impl Store {
    /// Applies `change` atomically and durably. After an error it may or may not have been applied, so it is never
    /// tried again here.
    pub(super) async fn write<T: Send + 'static>(
        &self,
        key: Option<Key>,
        change: impl FnOnce(&mut Batch) -> T + Send + 'static,
    ) -> Result<T, Error> {
        self.write_under(key, None, change).await
    }

    /// The same for a change that must see the jobs that were admitted under quotas since `quota_use` was counted.
    pub(super) async fn write_under<T: Send + 'static>(
        &self,
        key: Option<Key>,
        quota_use: Option<Arc<QuotaUse>>,
        change: impl FnOnce(&mut Batch) -> T + Send + 'static,
    ) -> Result<T, Error> {
        self.enqueue(Reads { key, quota_use, span: None }, change).await
    }

    /// The same for a change that must see the claim on a job that spans members.
    pub(super) async fn write_span<T: Send + 'static>(
        &self,
        id: ApplicationId,
        change: impl FnOnce(&mut Batch) -> T + Send + 'static,
    ) -> Result<T, Error> {
        self.enqueue(Reads { span: Some(id), ..Reads::default() }, change).await
    }

    async fn enqueue<T: Send + 'static>(
        &self,
        reads: Reads,
        change: impl FnOnce(&mut Batch) -> T + Send + 'static,
    ) -> Result<T, Error> {
        self.write_outage().map_or(Ok(()), Err)?;
        let (sender, receiver) = oneshot::channel();
        let apply = Box::new(move |batch: &mut Batch| -> Acknowledge {
            let result = change(batch);
            Box::new(move || drop(sender.send(result)))
        });
        let full = |_| Error::Unavailable(format!("{QUEUE} writes are waiting for it"));
        self.writes
            .try_send(Write { reads, apply })
            .map_err(full)
            .inspect_err(|_| overload::count(Limit::StoreWrites))?;
        receiver.await.map_err(|_| self.write_outage().unwrap_or_else(|| Error::Unavailable("a write failed".into())))
    }

    /// Runs a rare write in a transaction of its own.
    pub(super) async fn execute(&self, statement: Statement) -> Result<Rows, Error> {
        self.write_outage().map_or(Ok(()), Err)?;
        let work = async {
            let (mut transaction, _) = IdCounter::lock(&self.backend.database).await?;
            let rows = transaction.run(statement).await?;
            transaction.commit().await.map(|()| rows)
        };
        self.backend.watch(StoreUse::Write, work).await
    }
}

/// The task ends with the last [`Store`].
pub fn spawn(backend: Arc<Backend>) -> mpsc::Sender<Write> {
    let (sender, mut queue) = mpsc::channel(QUEUE);
    tokio::spawn(heddle_runtime::work::essential("the store's writer", async move {
        let mut writes = Vec::new();
        while queue.recv_many(&mut writes, BATCH).await > 0 {
            let mut acknowledgements = Vec::new();
            match backend.watch(StoreUse::Write, commit(&backend, &mut writes, &mut acknowledgements)).await {
                Ok(()) => acknowledgements.into_iter().for_each(|acknowledge| acknowledge()),
                Err(_) => {
                    // Those behind have waited as long, and would each wait as long again.
                    writes.clear();
                    while queue.try_recv().is_ok() {}
                }
            }
        }
    }));
    sender
}

/// The number of statements does not grow with the batch, so a distant database costs latency but not throughput.
async fn commit(
    backend: &Backend,
    writes: &mut Vec<Write>,
    acknowledgements: &mut Vec<Acknowledge>,
) -> Result<(), Error> {
    let (mut transaction, stored) = IdCounter::lock(&backend.database).await?;
    let now = super::now();
    let id_counter = backend.notice_restore(stored, now);
    let mut batch = Batch { now, id_counter, ..Batch::default() };
    let keys: BTreeSet<_> = writes.iter().filter_map(|write| write.reads.key).collect();
    if !keys.is_empty() {
        batch.homes = homes::decode(&transaction.run(homes::select(keys)).await?)?.into_iter().collect();
        batch.intents = intents::decode(&transaction.run(intents::select()).await?)?;
        batch.load_held(&mut transaction).await?;
    }
    let mut listed_at = BTreeMap::new();
    for (cluster, time) in writes.iter().flat_map(|write| &write.reads.quota_use).flat_map(|usage| &usage.listed_at) {
        listed_at
            .entry(cluster.clone())
            .and_modify(|earliest| *earliest = Millis::min(*time, *earliest))
            .or_insert(*time);
    }
    if !listed_at.is_empty() {
        batch.admitted = admitted::decode(&transaction.run(admitted::select(&listed_at)).await?)?;
    }
    batch.spans = SpanWrites::load(&mut transaction, writes.iter().filter_map(|it| it.reads.span).collect()).await?;

    acknowledgements.extend(writes.drain(..).map(|write| (write.apply)(&mut batch)));

    if !batch.homes.is_empty() {
        transaction.run(homes::save(&batch.homes)).await?;
    }
    batch.save_held(&mut transaction).await?;
    batch.spans.save(&mut transaction).await?;
    if !batch.audit.is_empty() {
        transaction.run(audit::save(&batch.audit)).await?;
    }
    if batch.id_counter != stored {
        transaction.run(batch.id_counter.save(&backend.database)).await?;
    }
    transaction.commit().await?;
    backend.note_committed(batch.id_counter);
    Ok(())
}
