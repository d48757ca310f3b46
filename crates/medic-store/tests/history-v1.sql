-- A history as version 1 wrote it. Never change this file.
PRAGMA user_version = 1;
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
INSERT INTO attempts VALUES (1, 1800000000000, 'child', 'root', 2, 'local', 'm', 3, 4, 'step', 'http://127.0.0.1:1', 200, 5, 6, 7, 8, 9, 'idle-watchdog');
INSERT INTO verdicts VALUES (1,
    '{"cause":"idle-watchdog","also":"sdk-timeout","retry":"yes","waitMs":10,"certainty":"likely","verdict":{"en":"v","zh":"结论"},"evidence":{"en":"e","zh":"证据"},"fix":{"en":"f","zh":"修复"},"changes":[{"scope":"route","key":"timeoutMs","from":11,"to":12}],"quote":"q"}',
    '{"en":"n","zh":"下一步"}');
INSERT INTO turns VALUES (1, 1800000000001, 'child', 'root', 2, 'local', 'm', 'saved', 'idle-watchdog', 13);
INSERT INTO answered VALUES ('http://127.0.0.1:1', 1800000000000);
