//! The history's tables, and the steps from each released version to the next.

use rusqlite::{Connection, TransactionBehavior};

use super::error::Error;

/// Entry `n` takes a database from version `n` to `n + 1`. Released entries never change.
const MIGRATIONS: [&str; 1] = ["
    CREATE TABLE attempts (
        id INTEGER PRIMARY KEY,
        at_ms INTEGER NOT NULL,
        session TEXT NOT NULL,
        conversation TEXT NOT NULL,
        turn INTEGER NOT NULL,
        provider TEXT NOT NULL,
        model TEXT NOT NULL,
        step INTEGER NOT NULL,
        attempt INTEGER NOT NULL,
        purpose TEXT NOT NULL,
        origin TEXT,
        status INTEGER,
        headers_ms INTEGER,
        first_byte_ms INTEGER,
        first_content_ms INTEGER,
        longest_silence_ms INTEGER,
        total_ms INTEGER,
        cause TEXT
    );
    CREATE INDEX attempts_by_time ON attempts (at_ms);
    CREATE INDEX failures_by_session ON attempts (session) WHERE cause IS NOT NULL;
    CREATE INDEX failures_by_conversation ON attempts (conversation) WHERE cause IS NOT NULL;

    -- Apart from attempts, so that statistics never read past these long texts.
    CREATE TABLE verdicts (
        attempt_id INTEGER PRIMARY KEY REFERENCES attempts ON DELETE CASCADE,
        verdict TEXT NOT NULL,
        next TEXT NOT NULL
    );

    CREATE TABLE turns (
        id INTEGER PRIMARY KEY,
        at_ms INTEGER NOT NULL,
        session TEXT NOT NULL,
        conversation TEXT NOT NULL,
        turn INTEGER NOT NULL,
        provider TEXT NOT NULL,
        model TEXT NOT NULL,
        outcome TEXT NOT NULL,
        cause TEXT NOT NULL,
        waited_ms INTEGER NOT NULL
    );

    CREATE TABLE answered (origin TEXT PRIMARY KEY, at_ms INTEGER NOT NULL) WITHOUT ROWID;
"];

/// The version that this build writes.
pub(super) const VERSION: u32 = {
    #[expect(clippy::cast_possible_truncation, reason = "there are only a few")]
    let count = MIGRATIONS.len() as u32;
    count
};

/// The database's version, unless a later release wrote it.
pub(super) fn version(connection: &Connection) -> Result<u32, Error> {
    let found = connection.pragma_query_value(None, "user_version", |row| row.get(0))?;
    if found > VERSION { Err(Error::Newer { found, supported: VERSION }) } else { Ok(found) }
}

pub(super) fn migrate(connection: &mut Connection) -> Result<(), Error> {
    let transaction = connection.transaction_with_behavior(TransactionBehavior::Immediate)?;
    // Read the version again under the lock, because another process may have migrated the file meanwhile.
    for migration in MIGRATIONS.iter().skip(version(&transaction)? as usize) {
        transaction.execute_batch(migration)?;
    }
    transaction.pragma_update(None, "user_version", VERSION)?;
    Ok(transaction.commit()?)
}
