//! The history of model calls, in one SQLite file that several dsh processes share.

mod branches;
mod health;
mod read;
mod schema;
mod survey;
#[cfg(test)]
mod tests;
mod worker;

use std::path::{Path, PathBuf};
use std::time::Duration;

pub use health::Times;
use medic_core::record::{Attempt, Record, TroubledTurn};
use medic_core::text;
use medic_core::text::Text;
use rusqlite::{Connection, ErrorCode, OpenFlags, TransactionBehavior, params};
pub use worker::{News, Worker};

use crate::owner_only;

const MAX_AGE_MS: u64 = 90 * 24 * 3_600_000;
const MAX_ATTEMPTS: u64 = 200_000;
/// A verdict's text is some twenty times the size of an attempt's row, so fewer are kept.
const MAX_VERDICTS: u64 = 20_000;
const BUSY_TIMEOUT: Duration = Duration::from_secs(2);

/// Why history can't be used.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// A later release wrote the file.
    #[error("it has format {found}, and this release reads up to {}", schema::VERSION)]
    Newer {
        /// The file's version.
        found: u32,
    },
    /// The folder can't be made.
    #[error(transparent)]
    Io(#[from] std::io::Error),
    /// SQLite refused.
    #[error(transparent)]
    Sqlite(#[from] rusqlite::Error),
}

impl Error {
    fn code(&self) -> Option<ErrorCode> {
        if let Self::Sqlite(error) = self { error.sqlite_error_code() } else { None }
    }

    fn is_busy(&self) -> bool {
        matches!(self.code(), Some(ErrorCode::DatabaseBusy | ErrorCode::DatabaseLocked))
    }

    /// What went wrong with the file at `path`, and what to do.
    pub fn advice(&self, path: &Path) -> Text {
        let remedy = match self.code() {
            _ if matches!(self, Self::Newer { .. }) => text!("Update dsh-medic.", "请更新 dsh-medic。"),
            _ if self.is_busy() => text!("Close the program that holds it.", "请关闭占用它的程序。"),
            Some(ErrorCode::DatabaseCorrupt | ErrorCode::NotADatabase) => {
                text!("Move it away to start a new one.", "把它移走即可重新开始记录。")
            }
            _ => text!("Check the free space and permissions.", "请检查磁盘空间和权限。"),
        };
        let path = path.display();
        text!(
            "The history at {path} can't be used ({self}) and is left as it is.",
            "无法使用历史记录 {path}（{self}），文件保持原样。"
        )
        .then(&remedy)
    }
}

/// The history file in the plugin's state folder.
pub fn path_in(state_dir: &Path) -> PathBuf {
    state_dir.join("history.db")
}

/// An open history.
#[derive(Debug)]
pub struct History {
    connection: Connection,
    trouble: Option<Text>,
}

impl History {
    /// Opens the file for writing, creating or migrating it as needed.
    pub fn open(path: &Path) -> Result<Self, Error> {
        owner_only::prepare_folder_of(path)?;
        // SQLite would make the file readable by all, and gives its other files the same mode. An existing file isn't
        // opened here, because closing it would drop this process's locks. SQLite reports any other failure.
        drop(owner_only::write_options().create_new(true).open(path));
        Self::prepare(Connection::open(path)?)
    }

    /// Opens the file without changing it. `None` when there is no history yet.
    pub fn open_read_only(path: &Path) -> Result<Option<Self>, Error> {
        if !path.try_exists()? {
            return Ok(None);
        }
        let connection = Connection::open_with_flags(path, OpenFlags::SQLITE_OPEN_READ_ONLY)?;
        connection.busy_timeout(BUSY_TIMEOUT)?;
        Ok((schema::version(&connection)? > 0).then_some(Self { connection, trouble: None }))
    }

    /// A history that lasts as long as the value.
    pub fn in_memory() -> Result<Self, Error> {
        Self::prepare(Connection::open_in_memory()?)
    }

    /// Holds the records that wait for a file which can't be used.
    fn stand_in<'a>(records: impl IntoIterator<Item = &'a Record>, trouble: Option<Text>) -> Result<Self, Error> {
        let mut history = Self { trouble, ..Self::in_memory()? };
        history.write(records)?;
        Ok(history)
    }

    /// Why the file can't be used, if this history only stands in for it.
    pub fn trouble(&self) -> Option<&Text> {
        self.trouble.as_ref()
    }

    fn prepare(mut connection: Connection) -> Result<Self, Error> {
        connection.busy_timeout(BUSY_TIMEOUT)?;
        // First, so that a file which isn't ours to change stays untouched.
        let version = schema::version(&connection)?;
        // With WAL, NORMAL loses nothing when a process is killed, and spares a disk flush for each write.
        connection
            .execute_batch("PRAGMA journal_mode = WAL; PRAGMA synchronous = NORMAL; PRAGMA foreign_keys = ON;")?;
        if version < schema::VERSION {
            schema::migrate(&mut connection)?;
        }
        Ok(Self { connection, trouble: None })
    }

    /// Adds records, all or none.
    pub fn write<'a>(&mut self, records: impl IntoIterator<Item = &'a Record>) -> Result<(), Error> {
        let transaction = self.connection.transaction_with_behavior(TransactionBehavior::Immediate)?;
        for record in records {
            match record {
                Record::Attempt(attempt) => insert_attempt(&transaction, attempt)?,
                Record::Turn(turn) => insert_turn(&transaction, turn)?,
            }
        }
        Ok(transaction.commit()?)
    }

    /// Drops what is past the limits of age and size. SQLite reuses the freed pages, which bounds the file.
    pub fn prune(&mut self, now_ms: u64) -> Result<(), Error> {
        let oldest = now_ms.saturating_sub(MAX_AGE_MS);
        Ok(self.connection.execute_batch(&format!(
            "DELETE FROM attempts WHERE at_ms < {oldest};
             DELETE FROM attempts WHERE id <= (SELECT max(id) FROM attempts) - {MAX_ATTEMPTS};
             DELETE FROM verdicts WHERE attempt_id <=
                 (SELECT id FROM attempts WHERE cause IS NOT NULL ORDER BY id DESC LIMIT 1 OFFSET {MAX_VERDICTS});
             DELETE FROM turns WHERE at_ms < {oldest} OR id <= (SELECT max(id) FROM turns) - {MAX_ATTEMPTS};
             DELETE FROM answered WHERE at_ms < {oldest};"
        ))?)
    }
}

fn json(value: &impl serde::Serialize) -> rusqlite::Result<String> {
    serde_json::to_string(value).map_err(|error| rusqlite::Error::ToSqlConversionFailure(error.into()))
}

fn insert_attempt(connection: &Connection, attempt: &Attempt) -> rusqlite::Result<()> {
    let (place, timings) = (&attempt.place, &attempt.timings);
    let mut insert =
        connection.prepare_cached("INSERT INTO attempts VALUES (NULL, ?,?,?,?,?,?, ?,?,?,?,?, ?,?,?,?,?, ?)")?;
    let id = insert.insert(params![
        place.at_ms,
        place.session,
        place.conversation,
        place.turn,
        place.provider,
        place.model,
        attempt.step,
        attempt.attempt,
        <&str>::from(attempt.purpose),
        attempt.origin,
        attempt.status,
        timings.headers_ms,
        timings.first_byte_ms,
        timings.first_content_ms,
        timings.longest_silence_ms,
        timings.total_ms,
        attempt.verdict.as_ref().map(|verdict| verdict.cause.id()),
    ])?;
    if let Some(verdict) = &attempt.verdict {
        connection.prepare_cached("INSERT INTO verdicts VALUES (?,?,?)")?.execute(params![
            id,
            json(verdict)?,
            json(&attempt.next)?
        ])?;
    }
    if let (Some(origin), Some(_)) = (&attempt.origin, attempt.status) {
        connection.prepare_cached("REPLACE INTO answered VALUES (?,?)")?.execute(params![origin, place.at_ms])?;
    }
    Ok(())
}

fn insert_turn(connection: &Connection, turn: &TroubledTurn) -> rusqlite::Result<()> {
    let TroubledTurn { place, outcome, cause, waited_ms } = turn;
    let (who, outcome) = ((&place.session, &place.conversation), <&str>::from(outcome));
    let row =
        params![place.at_ms, who.0, who.1, place.turn, place.provider, place.model, outcome, cause.id(), waited_ms];
    connection.prepare_cached("INSERT INTO turns VALUES (NULL, ?,?,?,?,?,?, ?,?,?)")?.execute(row).map(drop)
}
