//! The one row of `heddle_store`: the counters, and the lock that makes writes serial.

use super::sql::{Database, Row, Statement, Transaction};
use super::{Error, Key, Millis, Store, schema};
use crate::model::ApplicationId;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Ledger {
    pub timestamp: i64,
    /// The last that was issued.
    pub sequence: i64,
    pub audit_sequence: i64,
}

impl Ledger {
    /// Begins a transaction that no other writer, on any replica, can overlap.
    pub async fn lock(database: &Database) -> Result<(Transaction, Self), Error> {
        let mut transaction = database.begin().await?;
        let lock = "UPDATE heddle_store SET format = format \
                    RETURNING format, oldest_format, id_timestamp, id_sequence, audit_sequence";
        let rows = transaction.run(Statement::new(lock)).await?;
        let row = sole_row(&rows)?;
        if row.integer(1)? > schema::FORMAT {
            return Err(Error::Newer(row.integer(0)?));
        }
        let ledger = Self { timestamp: row.integer(2)?, sequence: row.integer(3)?, audit_sequence: row.integer(4)? };
        Ok((transaction, ledger))
    }

    pub fn save(self) -> Statement {
        Statement::new("UPDATE heddle_store SET (id_timestamp, id_sequence, audit_sequence) = ")
            .tuple([self.timestamp, self.sequence, self.audit_sequence].map(Into::into))
    }

    /// Ids must rise even if the clock falls: an RM silently drops a job whose id it knows.
    fn start_timestamp(&mut self, now: Millis) {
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

impl Store {
    /// An id greater than every one before it, on any replica. Reservations draw on the same counter.
    pub async fn issue(&self) -> Result<ApplicationId, Error> {
        self.write(None, |batch| batch.ledger.issue(batch.now)).await
    }

    pub async fn start_timestamp(&self) -> Result<(), Error> {
        self.write(None, |batch| batch.ledger.start_timestamp(batch.now)).await
    }
}

/// The row of a statement that reads `heddle_store`.
pub fn sole_row(rows: &[Row]) -> Result<&Row, Error> {
    match rows {
        [row] => Ok(row),
        _ => Err(Error::Damaged("heddle_store has lost its row".into())),
    }
}
