//! Clinicians' accounts and logins.

use std::path::Path;

use argon2::Argon2;
use argon2::password_hash::phc::PasswordHash;
use argon2::password_hash::{PasswordHasher, PasswordVerifier};
use axum::extract::{self, State};
use axum::http::StatusCode;
use axum::response::IntoResponse;
use axum::{Extension, Json};
use rusqlite::{Connection, OptionalExtension, params};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::cookie::Cookie;
use super::listener::Peer;
use super::throttle::Suspect;
use super::{Clinic, Shared, database};
use crate::link::{digest, token};
use crate::plan::checked_name;
use crate::{Error, Result};

const LOGIN_S: i64 = 8 * 3600;
const INVITATION_S: i64 = 24 * 3600;
const PASSWORD_CHARACTERS: std::ops::RangeInclusive<usize> = 12..=256;

/// Someone who is logged in.
#[derive(Clone, Serialize)]
pub(super) struct Clinician {
    pub id: i64,
    pub name: String,
    /// Must come with every request that changes something. Another site's page cannot read it.
    pub csrf: String,
    #[serde(skip)]
    pub token_digest: String,
}

#[derive(Deserialize)]
pub(super) struct Credentials {
    name: String,
    password: String,
    #[serde(default)]
    invitation: String,
}

fn hashed(password: &str) -> Result<String> {
    let hash = Argon2::default().hash_password(password.as_bytes());
    Ok(hash.map_err(|_| Error::Internal("a password could not be hashed"))?.to_string())
}

fn new_invitation(database: &Connection, inviter: Option<i64>) -> Result<String> {
    let token = token()?;
    // Only the newest link from the server works, so that one in an old log is worth nothing.
    database.execute(
        "DELETE FROM invitations WHERE expires < unixepoch() OR (inviter IS NULL AND ?1 IS NULL)",
        [inviter],
    )?;
    database.execute(
        "INSERT INTO invitations VALUES (?, ?, unixepoch() + ?)",
        params![digest(&token), inviter, INVITATION_S],
    )?;
    Ok(format!("/#invitation={token}"))
}

impl Clinic {
    /// The path of a link that makes the first account, if there is none yet.
    pub fn first_invitation(&self) -> Result<Option<String>> {
        let database = self.database();
        let is_empty: bool = database.query_one("SELECT count(*) = 0 FROM clinicians", [], |row| row.get(0))?;
        is_empty.then(|| new_invitation(&database, None)).transpose()
    }

    /// The path of a link that makes an account or sets a forgotten password. The server may be running.
    pub fn invitation_in(folder: &Path) -> Result<String> {
        if !folder.join(database::FILE).exists() {
            let cause = std::io::Error::other("it holds no clinic; give the folder that `clinic serve` uses");
            return Err(Error::Storage { path: folder.into(), cause });
        }
        new_invitation(&database::open(folder)?, None)
    }

    /// Makes an account with a random password, and returns that.
    pub fn add_account(&self, name: &str) -> Result<String> {
        let password = token()?;
        self.database()
            .execute("INSERT INTO clinicians (name, password_hash) VALUES (?, ?)", [name, &hashed(&password)?])?;
        Ok(password)
    }

    pub(super) fn logged_in(&self, token_digest: &str) -> Result<Option<Clinician>> {
        let query = "SELECT id, name, csrf FROM logins JOIN clinicians ON id = clinician WHERE token_digest = ? AND expires > unixepoch()";
        let read = |row: &rusqlite::Row| {
            Ok(Clinician { id: row.get(0)?, name: row.get(1)?, csrf: row.get(2)?, token_digest: token_digest.into() })
        };
        Ok(database::rows(&self.database(), query, [token_digest], read)?.pop())
    }

    fn begin_login(&self, id: i64, action: &str, cookie: &Cookie) -> Result<impl IntoResponse + use<>> {
        let token = token()?;
        self.database().execute("DELETE FROM logins WHERE expires < unixepoch()", [])?;
        self.database().execute(
            "INSERT INTO logins VALUES (?, ?, ?, unixepoch() + ?)",
            params![digest(&token), id, crate::link::token()?, LOGIN_S],
        )?;
        let clinician = self.logged_in(&digest(&token))?.ok_or_else(|| Error::absent("account"))?;
        self.audit(&clinician.name, action, None, None)?;
        Ok((cookie.set(&token, LOGIN_S), Json(clinician)))
    }
}

pub(super) async fn log_in(
    State(clinic): Shared,
    cookie: Cookie,
    peer: Option<Extension<Peer>>,
    Json(given): Json<Credentials>,
) -> Result<impl IntoResponse> {
    let suspects = [Suspect::at(peer), Suspect::Name(digest(given.name.trim().to_lowercase()))];
    suspects.iter().try_for_each(|suspect| clinic.throttle.admit(suspect))?;
    let _turn = clinic.hashing.acquire().await;
    let login = clinic.work(move |clinic| {
        let query = "SELECT id, password_hash FROM clinicians WHERE name = ?";
        let account: Option<(i64, String)> =
            clinic.database().query_one(query, [given.name.trim()], |row| row.try_into()).optional()?;
        let matches = |hash: &str| {
            PasswordHash::new(hash)
                .is_ok_and(|hash| Argon2::default().verify_password(given.password.as_bytes(), &hash).is_ok())
        };
        match account {
            Some((id, hash)) if matches(&hash) => {
                suspects.iter().for_each(|suspect| clinic.throttle.forgive(suspect));
                return clinic.begin_login(id, "logged in", &cookie);
            }
            Some(_) => {}
            // An unknown name takes as long as a wrong password.
            None => drop(hashed(&given.password)),
        }
        Err(Error::Refused(StatusCode::UNAUTHORIZED, "The name or the password is wrong.".into()))
    });
    login.await
}

pub(super) async fn join(
    State(clinic): Shared,
    cookie: Cookie,
    peer: Option<Extension<Peer>>,
    Json(given): Json<Credentials>,
) -> Result<impl IntoResponse> {
    checked_name(&given.name)?;
    if !PASSWORD_CHARACTERS.contains(&given.password.chars().count()) {
        return Err(Error::invalid("A password has 12 to 256 characters."));
    }
    let suspect = Suspect::at(peer);
    clinic.throttle.admit(&suspect)?;
    let _turn = clinic.hashing.acquire().await;
    let joined = clinic.work(move |clinic| {
        let (name, hash, mut database) = (given.name.trim(), hashed(&given.password)?, clinic.database());
        let step = database.transaction()?;
        let spend = "DELETE FROM invitations WHERE token_digest = ? AND expires > unixepoch() RETURNING inviter IS NULL";
        let may_reset: Option<bool> = step.query_one(spend, [digest(&given.invitation)], |row| row.get(0)).optional()?;
        let may_reset = may_reset.ok_or_else(|| Error::Refused(StatusCode::UNAUTHORIZED, "This link has been used or has expired. Ask for a new one.".into()))?;
        let add = "INSERT INTO clinicians (name, password_hash) VALUES (?1, ?2) ON CONFLICT DO UPDATE SET password_hash = ?2 WHERE ?3 RETURNING id";
        let id: Option<i64> = step.query_one(add, params![name, hash, may_reset], |row| row.get(0)).optional()?;
        let id = id.ok_or_else(|| Error::invalid("That name is taken. Choose another."))?;
        step.execute("DELETE FROM logins WHERE clinician = ?", [id])?;
        step.commit()?;
        drop(database);
        clinic.throttle.forgive(&suspect);
        clinic.begin_login(id, "set a password", &cookie)
    });
    joined.await
}

/// Who is logged in, or null.
pub(super) async fn current(State(clinic): Shared, cookie: Cookie) -> Result<Json<Option<Clinician>>> {
    clinic.work(move |clinic| clinic.logged_in(&cookie.token_digest)).await.map(Json)
}

pub(super) async fn log_out(
    State(clinic): Shared,
    cookie: Cookie,
    Extension(own): Extension<Clinician>,
) -> Result<impl IntoResponse> {
    clinic
        .work(move |clinic| {
            Ok(clinic.database().execute("DELETE FROM logins WHERE token_digest = ?", [own.token_digest])?)
        })
        .await?;
    Ok(cookie.set("", 0))
}

pub(super) async fn list(State(clinic): Shared) -> Result<Json<Vec<Value>>> {
    let read = |row: &rusqlite::Row| Ok(json!({ "id": row.get::<_, i64>(0)?, "name": row.get::<_, String>(1)? }));
    clinic
        .work(move |clinic| {
            database::rows(&clinic.database(), "SELECT id, name FROM clinicians ORDER BY name", [], read)
        })
        .await
        .map(Json)
}

pub(super) async fn invite(State(clinic): Shared, Extension(own): Extension<Clinician>) -> Result<Json<String>> {
    clinic.work(move |clinic| new_invitation(&clinic.database(), Some(own.id))).await.map(Json)
}

pub(super) async fn remove(
    State(clinic): Shared,
    Extension(own): Extension<Clinician>,
    extract::Path(account): extract::Path<i64>,
) -> Result<()> {
    if account == own.id {
        return Err(Error::invalid("You cannot remove your own account. Ask a colleague."));
    }
    clinic
        .work(move |clinic| {
            Ok(clinic.database().execute("DELETE FROM clinicians WHERE id = ?", [account]).map(drop)?)
        })
        .await
}
