//! Who looked at, changed, exported or erased what.

use axum::Json;
use axum::extract::{Query, State};
use rusqlite::params;
use serde::{Deserialize, Serialize};

use super::{Clinic, PatientId, Shared, database};
use crate::Result;

/// An open page refreshes itself, so the same view is logged once in this time.
const SAME_VIEW_S: i64 = 60;
const PAGE: i64 = 200;

#[derive(Serialize)]
pub(super) struct Entry {
    id: i64,
    time: i64,
    clinician: String,
    action: String,
    patient: Option<PatientId>,
    session: Option<String>,
}

#[derive(Deserialize)]
pub(super) struct Page {
    before: Option<i64>,
}

impl Clinic {
    pub(super) fn audit(
        &self,
        clinician: &str,
        action: &str,
        patient: Option<PatientId>,
        session: Option<&str>,
    ) -> Result<()> {
        let add = "INSERT INTO audit (time, clinician, action, patient, session) SELECT unixepoch(), ?1, ?2, ?3, ?4
            WHERE ?2 NOT LIKE 'viewed %' OR NOT EXISTS (SELECT 1 FROM audit INDEXED BY audit_by_time
                WHERE time > unixepoch() - ?5 AND clinician = ?1 AND action = ?2 AND patient IS ?3 AND session IS ?4)";
        self.database().prepare_cached(add)?.execute(params![clinician, action, patient, session, SAME_VIEW_S])?;
        Ok(())
    }

    /// The entries that meet a condition, which may order and limit them too.
    pub(super) fn audited(&self, condition: &'static str, parameters: impl rusqlite::Params) -> Result<Vec<Entry>> {
        database::rows(&self.database(), &format!("SELECT * FROM audit WHERE {condition}"), parameters, |row| {
            let (id, time, clinician, action, patient, session) = row.try_into()?;
            Ok(Entry { id, time, clinician, action, patient, session })
        })
    }
}

pub(super) async fn list(State(clinic): Shared, Query(page): Query<Page>) -> Result<Json<Vec<Entry>>> {
    let before = page.before.unwrap_or(i64::MAX);
    clinic.work(move |clinic| clinic.audited("id < ? ORDER BY id DESC LIMIT ?", [before, PAGE])).await.map(Json)
}
