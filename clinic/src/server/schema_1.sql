-- Times are seconds since 1970. Every token is stored as its SHA-256.
CREATE TABLE clinicians (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    name TEXT NOT NULL UNIQUE COLLATE NOCASE,
    password_hash TEXT NOT NULL
) STRICT;

CREATE TABLE logins (
    token_digest TEXT PRIMARY KEY,
    clinician INTEGER NOT NULL REFERENCES clinicians ON DELETE CASCADE,
    csrf TEXT NOT NULL,
    expires INTEGER NOT NULL
) STRICT;

-- One with no inviter was made at the server, and may also set an existing account's password.
CREATE TABLE invitations (
    token_digest TEXT PRIMARY KEY,
    inviter INTEGER REFERENCES clinicians ON DELETE CASCADE,
    expires INTEGER NOT NULL
) STRICT;

CREATE TABLE patients (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    key TEXT NOT NULL UNIQUE,
    name TEXT NOT NULL,
    plan TEXT NOT NULL,
    model TEXT,
    code_digest TEXT UNIQUE,
    code_expires INTEGER,
    token_digest TEXT UNIQUE
) STRICT;

CREATE TABLE sessions (
    patient INTEGER NOT NULL REFERENCES patients ON DELETE CASCADE,
    id TEXT NOT NULL,
    sha256 TEXT NOT NULL,
    bytes INTEGER NOT NULL,
    started INTEGER NOT NULL,
    has_exercise INTEGER NOT NULL,
    summary TEXT NOT NULL,
    pain INTEGER,
    marks TEXT NOT NULL DEFAULT '[]',
    PRIMARY KEY (patient, id)
) STRICT;

-- It outlives an erased patient, whom it knows by number alone.
CREATE TABLE audit (
    id INTEGER PRIMARY KEY,
    time INTEGER NOT NULL,
    clinician TEXT NOT NULL,
    action TEXT NOT NULL,
    patient INTEGER,
    session TEXT
) STRICT;
CREATE INDEX audit_by_time ON audit (time);
CREATE INDEX audit_by_patient ON audit (patient);
