//! Opens, writes and prunes the history file. The methods that read it are in `queries`.

use std::path::{Path, PathBuf};
use std::time::Duration;

use medic_core::record::Record;
use medic_core::text::Text;
use rusqlite::{Connection, OpenFlags, TransactionBehavior};

use super::error::Error;
use super::rows::{insert_attempt, insert_turn};
use super::schema;
use crate::owner_only;

pub(super) const MAX_AGE_MS: u64 = 90 * 24 * 3_600_000;
pub(super) const MAX_ATTEMPTS: u64 = 200_000;
/// A verdict's text is some twenty times the size of an attempt's row, so fewer are kept.
pub(super) const MAX_VERDICTS: u64 = 20_000;
const BUSY_TIMEOUT: Duration = Duration::from_secs(2);

/// The history file in the plugin's state folder.
pub fn path_in(state_dir: &Path) -> PathBuf {
    state_dir.join("history.db")
}

/// An open history.
#[derive(Debug)]
pub struct History {
    pub(super) connection: Connection,
    trouble: Option<Text>,
}

impl History {
    /// Opens the file for writing, creating or migrating it as needed.
    pub fn open(path: &Path) -> Result<Self, Error> {
        owner_only::prepare_folder_of(path)?;
        // We create the file ourselves, because SQLite would let all users read it and its `-wal` and `-shm` files.
        // We don't open a file that exists, because closing it would release this process's locks on it.
        // If creating it fails, SQLite reports the error.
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
        if schema::version(&connection)? == 0 {
            return Ok(None);
        }
        Ok(Some(Self { connection, trouble: None }))
    }

    /// A history with no file.
    pub fn in_memory() -> Result<Self, Error> {
        Self::prepare(Connection::open_in_memory()?)
    }

    /// A history in memory, with the records that could not be written to the file.
    pub(super) fn of_unwritten<'a>(
        records: impl IntoIterator<Item = &'a Record>,
        trouble: Option<Text>,
    ) -> Result<Self, Error> {
        let mut history = Self { trouble, ..Self::in_memory()? };
        history.write(records)?;
        Ok(history)
    }

    /// Why the file can't be used, if this history holds only the records that could not be written.
    pub fn trouble(&self) -> Option<&Text> {
        self.trouble.as_ref()
    }

    fn prepare(mut connection: Connection) -> Result<Self, Error> {
        connection.busy_timeout(BUSY_TIMEOUT)?;
        // Check the version first, so that we never change a file from a later release.
        let version = schema::version(&connection)?;
        // With WAL, NORMAL loses nothing when a process is killed, and avoids a disk flush for each write.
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

    /// Deletes the rows that are too old or too many. SQLite reuses their space, so the file stops growing.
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
