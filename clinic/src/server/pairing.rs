//! Admitting a patient's home computer, and what it may fetch.

use axum::extract::{Path, State};
use axum::http::StatusCode;
use axum::{Extension, Json};
use rusqlite::{OptionalExtension, params};

use super::guard::{Named, Paired};
use super::listener::Peer;
use super::throttle::Suspect;
use super::{Clinic, PatientId, Shared, database};
use crate::link::{Admission, Assignment, Code, digest, token};
use crate::{Error, Result, private};

const CODE_S: i64 = 30 * 60;

impl Clinic {
    /// A code that pairs one computer within half an hour. It replaces any earlier code.
    pub fn pairing_code(&self, patient: i64) -> Result<Code> {
        let code = Code::new(&self.identity.pin)?;
        let offer = "UPDATE patients SET code_digest = ?, code_expires = unixepoch() + ? WHERE id = ?";
        self.database().execute(offer, params![digest(&code.secret), CODE_S, patient])?;
        Ok(code)
    }

    pub(super) fn paired(&self, token_digest: &str) -> Result<Option<PatientId>> {
        Ok(database::rows(&self.database(), "SELECT id FROM patients WHERE token_digest = ?", [token_digest], |row| {
            row.get(0)
        })?
        .pop())
    }

    pub(super) fn unpair(&self, patient: PatientId) -> Result<()> {
        self.database()
            .execute("UPDATE patients SET token_digest = NULL, code_digest = NULL WHERE id = ?", [patient])?;
        self.hub.room(patient).hang_up();
        Ok(())
    }
}

pub(super) async fn offer(State(clinic): Shared, Path(named): Path<Named>) -> Result<Json<String>> {
    clinic.work(move |clinic| Ok(Json(clinic.pairing_code(named.patient)?.to_string()))).await
}

pub(super) async fn revoke(State(clinic): Shared, Path(named): Path<Named>) -> Result<()> {
    clinic.work(move |clinic| clinic.unpair(named.patient)).await
}

/// A patient has one home computer, so the token replaces any earlier one.
pub(super) async fn pair(
    State(clinic): Shared,
    peer: Option<Extension<Peer>>,
    Json(secret): Json<String>,
) -> Result<Json<Admission>> {
    let suspect = Suspect::at(peer);
    clinic.throttle.admit(&suspect)?;
    let admitted = clinic.work(move |clinic| {
        let token = token()?;
        let spend = "UPDATE patients SET token_digest = ?, code_digest = NULL WHERE code_digest = ? AND code_expires > unixepoch() RETURNING id, key";
        let found = clinic.database().query_one(spend, [digest(&token), digest(secret)], |row| row.try_into()).optional()?;
        let (patient, patient_key): (PatientId, String) =
            found.ok_or_else(|| Error::Refused(StatusCode::UNAUTHORIZED, "That code is wrong, used or too old. Ask the clinic for a new one.".into()))?;
        clinic.throttle.forgive(&suspect);
        clinic.hub.room(patient).hang_up();
        clinic.audit("the home computer", "paired", Some(patient), None)?;
        Ok(Admission { token, patient_key })
    });
    admitted.await.map(Json)
}

pub(super) async fn assignment(State(clinic): Shared, Extension(home): Extension<Paired>) -> Result<Json<Assignment>> {
    let patient = clinic.work(move |clinic| clinic.patient(home.patient)).await?;
    Ok(Json(Assignment { plan: patient.plan, model: patient.model.map(|model| model.checksum) }))
}

pub(super) async fn model(State(clinic): Shared, Extension(home): Extension<Paired>) -> Result<Vec<u8>> {
    clinic
        .work(move |clinic| private::read(&clinic.model_path(home.patient))?.ok_or_else(|| Error::absent("model")))
        .await
}
