//! The one row of `heddle_store`: the counters, and the lock that makes writes serial.
//!
//! A restore, or a failover to a standby that was behind, sets the counters back and loses homes. There are two signs of
//! it: the counters are below what this replica has seen, or the row names another [`Database::instance`] than the one
//! that it is in, which shows even to a replica that saw nothing. Either starts a new timestamp. Then no id is issued
//! twice, and an older id with no record is looked for on the members.

use yarn_api::ApplicationId;

use super::sql::{Database, Row, Rows, Statement, Transaction};
use super::{Backend, Error, Key, Millis, Store, schema};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, sqlx_macros::FromRow)]
pub struct IdCounter {
    #[sqlx(rename = "id_timestamp")]
    pub timestamp: i64,
    /// The last that was issued.
    #[sqlx(rename = "id_sequence")]
    pub sequence: i64,
    pub audit_sequence: i64,
    /// When a replica last found that the store may have lost writes.
    pub restored_at: Millis,
    /// It was last saved in another instance of the database.
    is_copy: bool,
}

impl IdCounter {
    /// Begins a transaction that no other writer, on any replica, can overlap.
    pub async fn lock(database: &Database) -> Result<(Transaction, Self), Error> {
        let mut transaction = database.begin().await?;
        let lock = Self::columns(Statement::new("UPDATE heddle_store SET format = format RETURNING "), database);
        let id_counter = Self::decode(&transaction.run(lock).await?)?;
        Ok((transaction, id_counter))
    }

    pub fn select(database: &Database) -> Statement {
        Self::columns(Statement::new("SELECT "), database).sql(" FROM heddle_store")
    }

    fn columns(statement: Statement, database: &Database) -> Statement {
        let plain = "format, oldest_format, id_timestamp, id_sequence, audit_sequence, restored_at, ";
        is_copy(statement.sql(plain), database)
    }

    pub fn decode(rows: &Rows) -> Result<Self, Error> {
        let (format, oldest_format): (i64, i64) = sole_row(rows)?;
        if oldest_format > schema::FORMAT { Err(Error::Newer(format)) } else { sole_row(rows) }
    }

    /// A copy stays marked as one until [`Backend::notice_restore`] has dealt with it.
    pub fn save(self, database: &Database) -> Statement {
        Statement::new("UPDATE heddle_store SET (id_timestamp, id_sequence, audit_sequence, restored_at) = ")
            .tuple([self.timestamp, self.sequence, self.audit_sequence, self.restored_at].map(Into::into))
            .sql(", instance = ")
            .sql(if self.is_copy { "instance" } else { database.instance() })
    }

    /// `highest` must have been seen before this was read.
    pub fn was_restored(self, highest: Self) -> bool {
        self.is_copy || self.counters() < highest.counters()
    }

    /// In this order they only rise.
    fn counters(self) -> [i64; 3] {
        [self.timestamp, self.sequence, self.audit_sequence]
    }

    /// Ids must rise even if the clock falls: an RM silently drops a job whose id it knows.
    pub fn start_timestamp(&mut self, now: Millis) {
        (self.timestamp, self.sequence) = (now.max(self.timestamp + 1), 0);
    }

    fn issue(&mut self, now: Millis) -> ApplicationId {
        loop {
            self.sequence += 1;
            match self.sequence.try_into() {
                Ok(sequence) => return ApplicationId { timestamp: self.timestamp, sequence },
                Err(_) => self.start_timestamp(now),
            }
        }
    }

    /// A client may make up an id that the counter has yet to reach. It must then never be issued.
    pub fn skip_past(&mut self, key: Key) {
        if key.timestamp() == self.timestamp {
            self.sequence = self.sequence.max(key.sequence().min(i32::MAX.into()));
        }
    }
}

impl Backend {
    /// The counter that a transaction goes on from, given the one that it has locked.
    pub fn notice_restore(&self, stored: IdCounter, now: Millis) -> IdCounter {
        let highest = *self.highest.lock();
        if !stored.was_restored(highest) {
            return stored;
        }
        tracing::warn!(
            "the store was restored, or its server restarted or failed over, so it may have lost writes. Ids get a new \
             timestamp, and older ids are looked for on the members. Check drains, disables and cancelled tokens"
        );
        let timestamp = stored.timestamp.max(highest.timestamp);
        let mut id_counter = IdCounter { timestamp, restored_at: now, is_copy: false, ..stored };
        id_counter.start_timestamp(now);
        id_counter
    }

    pub fn note_committed(&self, id_counter: IdCounter) {
        let mut highest = self.highest.lock();
        if id_counter.counters() > highest.counters() {
            *highest = id_counter;
        }
    }
}

impl Store {
    /// An id greater than every one before it, on any replica. Reservations draw on the same counter.
    pub async fn issue(&self) -> Result<ApplicationId, Error> {
        self.write(None, |batch| batch.id_counter.issue(batch.now)).await
    }

    pub async fn start_timestamp(&self) -> Result<(), Error> {
        self.write(None, |batch| batch.id_counter.start_timestamp(batch.now)).await
    }
}

/// Appends whether the row of `heddle_store` was saved in another instance. A new or upgraded store names none.
pub fn is_copy(statement: Statement, database: &Database) -> Statement {
    statement.sql("instance NOT IN ('', ").sql(database.instance()).sql(") AS is_copy")
}

/// The row of a statement that reads `heddle_store`.
pub fn sole_row<T: Row>(rows: &Rows) -> Result<T, Error> {
    let [row] = rows.decode()?.try_into().map_err(|_| Error::Damaged("heddle_store has lost its row".into()))?;
    Ok(row)
}
