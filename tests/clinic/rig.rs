//! A running clinic, and those who talk to it. The clinic's benchmark uses it too.

use std::io::{BufRead, BufReader};
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};

use axum::http::Method;
use kinefold_clinic::Identity;
use kinefold_clinic::link::Client;
use serde_json::{Value, json};

pub const PASSWORD: &str = "a long enough password";

/// A command that serves something. Dropping it kills the process.
pub struct Serving {
    pub process: Child,
    /// The host and port in the first address that it printed.
    pub address: String,
    log: PathBuf,
}

impl Serving {
    pub fn start(folder: &Path, arguments: &str) -> Self {
        let log = tempfile::Builder::new().suffix(".log").tempfile_in(folder).unwrap().keep().unwrap();
        let mut command = Command::new(env!("CARGO_BIN_EXE_kinefold"));
        let process = command
            .current_dir(folder)
            .args(arguments.split(' '))
            .stdout(Stdio::piped())
            .stderr(log.0)
            .spawn()
            .unwrap();
        let mut serving = Self { process, address: String::new(), log: log.1 };
        let start = Instant::now();
        while serving.address.is_empty() {
            assert!(
                serving.process.try_wait().unwrap().is_none() && start.elapsed().as_secs() < 60,
                "{}",
                serving.messages()
            );
            std::thread::sleep(Duration::from_millis(20));
            serving.address =
                (|| Some(serving.messages().split_once("://")?.1.split_once('/')?.0.to_owned()))().unwrap_or_default();
        }
        serving
    }

    pub fn messages(&self) -> String {
        std::fs::read_to_string(&self.log).unwrap()
    }

    pub fn kill(&mut self) {
        let _ = self.process.kill().and_then(|()| self.process.wait());
    }
}

impl Drop for Serving {
    fn drop(&mut self) {
        self.kill();
    }
}

pub struct Clinic {
    pub server: Serving,
    /// Trusts the clinic, and has no login.
    pub stranger: Client,
}

impl Clinic {
    /// Serves the folder `clinic` inside `folder`.
    pub fn start(folder: &Path, listen: &str) -> Self {
        let server = Serving::start(folder, &format!("clinic serve --data clinic --listen {listen}"));
        let identity = Identity::read(&folder.join("clinic/certificate.pem"), &folder.join("clinic/key.pem")).unwrap();
        Self { stranger: Client::new(&server.address, identity.pin()).unwrap(), server }
    }

    /// The link that an empty clinic prints.
    pub fn invitation(&mut self) -> String {
        let line = BufReader::new(self.server.process.stdout.as_mut().unwrap()).lines().next().unwrap().unwrap();
        line.rsplit(' ').next().unwrap().into()
    }

    /// A new clinic, and its first clinician.
    pub async fn founded(folder: &Path) -> (Self, Client) {
        let mut clinic = Self::start(folder, "127.0.0.1:0");
        let invitation = clinic.invitation();
        let account =
            json!({ "name": "first", "password": PASSWORD, "invitation": invitation.split_once('=').unwrap().1 });
        let clinician = clinic.entered("/api/accounts", account).await.unwrap();
        (clinic, clinician)
    }

    /// A client with the login that a request earns, or the status that refused it.
    pub async fn entered(&self, path: &str, credentials: Value) -> Result<Client, u16> {
        let answer = self.stranger.send(Method::POST, path, credentials.to_string()).await.unwrap();
        let cookie = answer.headers().get("set-cookie").ok_or(answer.status().as_u16())?.to_str().unwrap();
        assert!(["Secure", "HttpOnly", "SameSite=Strict", "Max-Age=28800"].iter().all(|flag| cookie.contains(flag)));
        let (mut client, own) = (self.stranger.clone(), serde_json::from_slice::<Value>(answer.body()).unwrap());
        client.headers.insert("cookie", cookie.split(';').next().unwrap().parse().unwrap());
        client.headers.insert("x-csrf-token", own["csrf"].as_str().unwrap().parse().unwrap());
        Ok(client)
    }

    /// A new patient's path, and their paired home.
    pub async fn admit(&self, clinician: &Client, name: &str) -> (String, Client) {
        let (path, code) = new_patient(clinician, name).await;
        let (admission, _) = Client::pair(&self.server.address, &code.parse().unwrap()).await.unwrap();
        (path, self.stranger.clone().with_token(&admission.token))
    }
}

/// A new patient's path and pairing code.
pub async fn new_patient(clinician: &Client, name: &str) -> (String, String) {
    let id: i64 = clinician.json(Method::POST, "/api/patients", json!(name).to_string()).await.unwrap();
    let path = format!("/api/patients/{id}");
    let code = clinician.json(Method::POST, &format!("{path}/pairing"), "").await.unwrap();
    (path, code)
}

pub async fn get(client: &Client, path: &str) -> Value {
    client.json(Method::GET, path, "").await.unwrap()
}
