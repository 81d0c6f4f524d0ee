//! A clinic and a home in a temporary folder, with weeks of a simulated patient's sessions.

use std::path::Path;
use std::sync::Arc;

use anyhow::Result;
use kinefold_clinic::{Clinic, Exercise, Home, Loopback, Plan, Sides, Wearer};
use kinefold_models::{MotionModel, Preparation};
use kinefold_pipeline::{Provenance, Recorder, Session};
use kinefold_tracker::Tracker;
use kinefold_trainer::{Options, Take, generated, train};

use super::wearer::{self, ACTIVITIES, Patient};
use super::{TAKE_S, TEACHERS};

const ACCOUNT: &str = "demo";
const SESSIONS: u32 = 9;
const DAYS_APART: f64 = 3.0;

/// The links to both pages, and the work that fills and runs them. Dropping that removes the folder.
pub async fn start() -> Result<(Vec<(&'static str, String)>, impl Future<Output = Result<()>>)> {
    let folder = Arc::new(tempfile::tempdir()?);
    let clinic = Clinic::open(&folder.path().join("clinic"), "localhost", None)?;
    let (address, clinic_port, home_port) =
        (clinic.serve("127.0.0.1:0").await?, Loopback::bind(0).await?, Loopback::bind(0).await?);
    let links = vec![
        ("The patient's page", home_port.url()),
        ("The clinic", format!("{}#name={ACCOUNT}&password={}", clinic_port.url(), clinic.add_account(ACCOUNT)?)),
    ];
    let [recovering, idle] = ["Simulated patient A", "Simulated patient B"].map(|name| clinic.add_patient(name));
    let (recovering, idle) = (recovering?, idle?);
    clinic.serve_locally(clinic_port);

    let running = async move {
        let (own_clinic, own_folder) = (Arc::clone(&clinic), Arc::clone(&folder));
        let model = tokio::task::spawn_blocking(move || {
            prescribe(&own_clinic, [recovering, idle]).inspect(|_| drop(own_folder))
        })
        .await??;
        let home = Home::open(&folder.path().join("home"), Wearer::Simulated(Box::new(wearer::emulate)))?;
        home.pair(&address.to_string(), &clinic.pairing_code(recovering)?).await?;
        let history = async {
            let visits = (0..SESSIONS).map(|number| (recovering, number)).chain([(idle, 3)]);
            for (patient, number) in visits {
                let (clinic, folder, model) = (Arc::clone(&clinic), Arc::clone(&folder), Arc::clone(&model));
                tokio::task::spawn_blocking(move || add_session(&clinic, folder.path(), model, patient, number))
                    .await??;
            }
            std::future::pending().await
        };
        tokio::select! {
            () = home.run(home_port, std::future::pending()) => Ok(()),
            outcome = history => outcome,
        }
    };
    Ok((links, running))
}

fn prescribe(clinic: &Clinic, patients: [i64; 2]) -> Result<Arc<MotionModel>> {
    let worn = Plan::default().placements.into_iter().collect();
    let takes = TEACHERS.into_iter().flat_map(|seed| ACTIVITIES.map(|activity| (seed, activity)));
    let take = |((seed, activity), noise)| {
        Some(Take::simulated(
            activity,
            &format!("simulated_{seed}"),
            generated::take(seed, activity, TAKE_S)?,
            worn,
            noise,
        ))
    };
    let takes: Vec<Take> = takes.zip(1..).filter_map(take).collect();
    let model = Arc::new(train(&takes.iter().collect::<Vec<_>>(), &Options::default(), &|_| ())?.model);
    let exercise = |activity: &str, side, amount| Exercise {
        activity: activity.into(),
        side,
        sets: 1,
        amount,
        is_hold: false,
        joint: "knee_flexion".into(),
    };
    let plan = Plan {
        exercises: vec![exercise("knee_bends", Sides::Right, 5), exercise("sit_to_stand", Sides::Both, 5)],
        ..Plan::default()
    };
    for patient in patients {
        clinic.send_model(patient, Arc::clone(&model))?;
        clinic.prescribe(patient, &plan)?;
    }
    Ok(model)
}

/// Tracks and files one of the past sessions, in which the right knee is a little freer each time.
fn add_session(clinic: &Clinic, folder: &Path, model: Arc<MotionModel>, patient: i64, number: u32) -> Result<()> {
    let recovered = f64::from(number) / f64::from(SESSIONS);
    let samples =
        Patient { knee_freedom: 0.6 + 0.3 * recovered + 0.02 * f64::from(number * 7 % 3), day: number.into() }.visit();
    let (preparation, mut provenance) =
        (Preparation { calibrates: true, ..Preparation::default() }, Provenance::now(true));
    provenance.started_unix_s -= (f64::from(SESSIONS - number) * DAYS_APART - 2.0) * 86_400.0;
    let (tracker, path) = (Tracker::prepared(Some(model), &preparation), folder.join("past.mcap"));
    let recorder = Recorder::create(&path, &tracker, &preparation, provenance)?;
    let mut session = Session::new(tracker);
    session.add_listener(recorder);
    session.replay(samples.into_iter().map(Ok))?;
    Ok(clinic.file_session(patient, &format!("simulated-{number}"), &path, Some((6.0 - 4.5 * recovered) as u8))?)
}
