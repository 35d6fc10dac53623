//! The little that differs between SQLite and PostgreSQL. Both take `$1` for a parameter.

use std::fmt::Write;
use std::sync::Arc;

use sqlx::postgres::PgRow;
use sqlx::sqlite::SqliteRow;
use sqlx::{AssertSqlSafe, Executor, FromRow, Sqlite, SqliteConnection, SqlitePool};

use super::{Error, postgres};

/// Readers have connections of their own, so that they cannot starve the writer.
pub enum Database {
    Sqlite {
        readers: SqlitePool,
        writer: SqlitePool,
        /// An in-memory database lives only while a connection to it does.
        _anchor: Option<parking_lot::Mutex<SqliteConnection>>,
    },
    Postgres(Arc<postgres::Pool>),
}

pub enum Transaction {
    Sqlite(sqlx::Transaction<'static, Sqlite>),
    Postgres(postgres::Transaction),
}

pub enum Rows {
    Sqlite(Vec<SqliteRow>),
    Postgres(Vec<PgRow>),
}

/// What a row of either database can be read as.
pub trait Row: for<'r> FromRow<'r, SqliteRow> + for<'r> FromRow<'r, PgRow> {}

impl<T: for<'r> FromRow<'r, SqliteRow> + for<'r> FromRow<'r, PgRow>> Row for T {}

#[derive(Clone)]
pub enum Value {
    Integer(i64),
    Text(Option<String>),
}

/// SQL that is put together from constants alone; all data goes in as parameters.
#[derive(Clone)]
pub struct Statement {
    text: String,
    values: Vec<Value>,
}

macro_rules! query {
    ($statement:expr) => {{
        let Statement { text, values } = $statement;
        values.into_iter().fold(sqlx::query(AssertSqlSafe(text)), |query, value| match value {
            Value::Integer(integer) => query.bind(integer),
            Value::Text(text) => query.bind(text),
        })
    }};
}

impl Database {
    pub async fn read(&self, statement: Statement) -> Result<Rows, Error> {
        match self {
            Self::Sqlite { readers, .. } => Ok(Rows::Sqlite(query!(statement).fetch_all(readers).await?)),
            Self::Postgres(pool) => {
                let mut transaction = Transaction::Postgres(pool.begin_read().await?);
                let rows = transaction.run(statement).await?;
                transaction.commit().await.map(|()| rows)
            }
        }
    }

    pub async fn begin(&self) -> Result<Transaction, Error> {
        Ok(match self {
            Self::Sqlite { writer, .. } => Transaction::Sqlite(writer.begin_with("BEGIN IMMEDIATE").await?),
            Self::Postgres(pool) => Transaction::Postgres(pool.begin_write().await?),
        })
    }

    /// A write that need not wait for the writer's connection, where the database has more than one.
    pub async fn begin_aside(&self) -> Result<Transaction, Error> {
        match self {
            Self::Sqlite { .. } => self.begin().await,
            Self::Postgres(pool) => Ok(Transaction::Postgres(pool.begin_aside().await?)),
        }
    }

    /// An expression whose text changes whenever the data may have been replaced. SQLite's `.restore` raises the
    /// schema's version. Loading a dump gives a PostgreSQL table a new file, and a failover or a restore of the server's
    /// files leads to another server process.
    pub fn instance(&self) -> &'static str {
        match self {
            Self::Sqlite { .. } => "(SELECT CAST(schema_version AS TEXT) FROM pragma_schema_version)",
            Self::Postgres(_) => {
                "pg_relation_filepath('heddle_store') || ' ' || extract(epoch FROM pg_postmaster_start_time())"
            }
        }
    }

    pub async fn close(&self) {
        match self {
            Self::Sqlite { readers, writer, .. } => {
                readers.close().await;
                // The last connection folds SQLite's log into the file, which a reader should not have to do.
                writer.close().await;
            }
            Self::Postgres(pool) => pool.close().await,
        }
    }
}

impl Transaction {
    pub async fn run(&mut self, statement: Statement) -> Result<Rows, Error> {
        match self {
            Self::Sqlite(transaction) => Ok(Rows::Sqlite(query!(statement).fetch_all(&mut **transaction).await?)),
            Self::Postgres(postgres::Transaction { connection, .. }) => {
                let rows = if statement.values.is_empty() {
                    // It need not be prepared, which saves a round trip.
                    connection.fetch_all(AssertSqlSafe(statement.text)).await?
                } else {
                    query!(statement).persistent(false).fetch_all(connection).await?
                };
                Ok(Rows::Postgres(rows))
            }
        }
    }

    /// The tables that could be ours. PostgreSQL's schema may be shared with other programs; a file is not.
    pub async fn tables(&mut self) -> Result<Vec<String>, Error> {
        let list = match self {
            Self::Sqlite(_) => "SELECT name FROM sqlite_schema WHERE type = 'table'",
            Self::Postgres(_) => {
                "SELECT tablename::text FROM pg_tables WHERE schemaname = current_schema() AND tablename LIKE 'heddle\\_%'"
            }
        };
        self.run(Statement::new(list)).await?.column()
    }

    /// Keeps out other replicas while there may be no row to lock yet. SQLite's transactions do that by themselves.
    pub async fn exclude_others(&mut self) -> Result<(), Error> {
        if let Self::Postgres(_) = self {
            self.run(Statement::new("SELECT pg_advisory_xact_lock(hashtext('heddle'))")).await?;
        }
        Ok(())
    }

    pub async fn commit(self) -> Result<(), Error> {
        match self {
            Self::Sqlite(transaction) => Ok(transaction.commit().await?),
            Self::Postgres(transaction) => transaction.commit().await,
        }
    }
}

impl Rows {
    pub fn count(&self) -> usize {
        match self {
            Self::Sqlite(rows) => rows.len(),
            Self::Postgres(rows) => rows.len(),
        }
    }

    pub fn decode<T: Row>(&self) -> Result<Vec<T>, Error> {
        match self {
            Self::Sqlite(rows) => rows.iter().map(|row| Ok(T::from_row(row)?)).collect(),
            Self::Postgres(rows) => rows.iter().map(|row| Ok(T::from_row(row)?)).collect(),
        }
    }

    /// The first value of each.
    pub fn column<T>(&self) -> Result<Vec<T>, Error>
    where
        (T,): Row,
    {
        Ok(self.decode()?.into_iter().map(|(value,)| value).collect())
    }
}

impl Statement {
    pub fn new(text: &'static str) -> Self {
        Self { text: text.to_owned(), values: Vec::new() }
    }

    pub fn sql(mut self, text: &'static str) -> Self {
        self.text.push_str(text);
        self
    }

    /// Appends a parameter.
    pub fn value(mut self, value: impl Into<Value>) -> Self {
        self.values.push(value.into());
        let _ = write!(self.text, "${}", self.values.len());
        self
    }

    /// Appends `($1, $2)`.
    pub fn tuple(self, values: impl IntoIterator<Item = Value>) -> Self {
        self.sql("(").list(values, Self::value).sql(")")
    }

    /// Appends `VALUES ($1, $2), ($3, $4)`.
    pub fn rows<R: IntoIterator<Item = Value>>(self, rows: impl IntoIterator<Item = R>) -> Self {
        self.sql(" VALUES ").list(rows, Self::tuple)
    }

    fn list<T>(self, items: impl IntoIterator<Item = T>, append: fn(Self, T) -> Self) -> Self {
        let separated = |list: Self, (index, item)| append(list.sql(if index == 0 { "" } else { ", " }), item);
        items.into_iter().enumerate().fold(self, separated)
    }
}

impl From<i64> for Value {
    fn from(integer: i64) -> Self {
        Self::Integer(integer)
    }
}

impl From<Option<&str>> for Value {
    /// PostgreSQL refuses NUL, and one client's text must not fail a transaction that others share.
    fn from(text: Option<&str>) -> Self {
        Self::Text(text.map(|text| text.replace('\0', "\u{FFFD}")))
    }
}

impl From<&str> for Value {
    fn from(text: &str) -> Self {
        Some(text).into()
    }
}

impl From<sqlx::Error> for Error {
    fn from(error: sqlx::Error) -> Self {
        // SQLite's CORRUPT and NOTADB; PostgreSQL's corrupt data and index, and missing table and column.
        const DAMAGE: &[&str] = &["11", "26", "XX001", "XX002", "42P01", "42703"];
        // SQLite's READONLY; PostgreSQL's lack of a right, and of a schema to create tables in.
        const FORBIDDEN: &[&str] = &["8", "42501", "3F000"];
        match &error {
            sqlx::Error::Database(cause) => match (&*cause.code().unwrap_or_default(), cause.message()) {
                (code, message) if FORBIDDEN.contains(&code) => {
                    Self::Misnamed(format!("cannot use the store: {message}"))
                }
                (code, message) if DAMAGE.contains(&code) => Self::Damaged(message.to_owned()),
                (_, message) => Self::Unavailable(message.to_owned()),
            },
            sqlx::Error::ColumnDecode { .. } => Self::Damaged(error.to_string()),
            _ => Self::Unavailable(error.to_string()),
        }
    }
}
