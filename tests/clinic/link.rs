//! A real home and a real clinic, with everything between them failing in turn.

use std::fs::File;
use std::io::{BufRead, BufReader, Read, Write};
use std::net::{SocketAddr, TcpStream};
use std::path::Path;
use std::process::{Command, Stdio};
use std::sync::Arc;
use std::sync::atomic::{AtomicI64, Ordering};
use std::time::{Duration, Instant, SystemTime};

use axum::http::Method;
use kinefold_clinic::link::Client;
use kinefold_models::Posture;
use kinefold_recordings::SessionReader;
use serde_json::{Value, json};
use tokio::io::{AsyncReadExt, AsyncWriteExt};

use crate::records::{assert_private, below, record};
use crate::rig::{Clinic, Serving, get, new_patient};
use crate::wearer;

const PLACES: [&str; 5] = ["pelvis", "thigh_l", "thigh_r", "shank_l", "shank_r"];

/// A home that finds the wearer's cables, and looks nowhere else.
fn home(folder: &Path, options: &str) -> Serving {
    let ports = PLACES.map(|name| folder.join(name).display().to_string()).join(" ");
    Serving::start(folder, &format!("home --data home --port 0 --no-open {options}--scan {ports}"))
}

/// The patient's page, without a browser.
struct Page {
    address: String,
    socket: tungstenite::WebSocket<TcpStream>,
    view: Value,
}

impl Page {
    fn open(home: &Serving) -> Self {
        let stream = TcpStream::connect(&home.address).unwrap();
        stream.set_read_timeout(Some(Duration::from_secs(90))).unwrap();
        Self {
            address: home.address.clone(),
            socket: tungstenite::client(format!("ws://{}/live", home.address), stream).unwrap().0,
            view: Value::Null,
        }
    }

    fn until(&mut self, pointer: &str, value: Value) {
        let start = Instant::now();
        while self.view.pointer(pointer) != Some(&value) {
            assert!(start.elapsed().as_secs() < 90, "{pointer} never became {value}: {}", self.view);
            let message: Value = serde_json::from_slice(&self.socket.read().unwrap().into_data()).unwrap();
            if message["type"] == "state" {
                self.view = message;
            }
        }
    }

    fn post(&self, order: Value, headers: &str) -> String {
        let mut answer = String::new();
        self.request("/order", json!({ "turn": self.view["turn"], "order": order }), headers)
            .read_to_string(&mut answer)
            .unwrap();
        answer
    }

    fn request(&self, path: &str, body: Value, headers: &str) -> TcpStream {
        let (mut stream, body) = (TcpStream::connect(&self.address).unwrap(), body.to_string());
        let head = format!(
            "POST {path} HTTP/1.1\r\n{headers}\r\nConnection: close\r\nContent-Type: application/json\r\nContent-Length: {}",
            body.len()
        );
        stream.write_all(format!("{head}\r\n\r\n{body}").as_bytes()).unwrap();
        stream
    }

    fn press(&mut self, step: &str, order: Value) {
        self.until("/step/name", json!(step));
        assert!(self.post(order, &format!("Host: {}", self.address)).contains(" 200 "));
    }

    /// Records until the calibration asks for movement, which never comes.
    fn begin(&mut self) {
        self.press("start", json!("record_day"));
        self.press("wear", json!("next"));
        self.press("move", json!("next"));
        self.until("/step/name", json!("free"));
    }

    fn finish(&mut self) {
        self.press("free", json!("stop"));
        self.press("pain", json!({ "pain": 3 }));
        self.press("summary", json!("next"));
    }
}

/// Passes bytes on to the clinic until the budget for those from the home is spent, and cuts every connection then.
async fn line_to(clinic: String, budget: Arc<AtomicI64>) -> SocketAddr {
    let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
    let address = listener.local_addr().unwrap();
    tokio::spawn(async move {
        while let Ok((home, _)) = listener.accept().await {
            let (clinic, budget) = (clinic.clone(), Arc::clone(&budget));
            tokio::spawn(async move {
                let ((mut from_home, mut to_home), (mut from_clinic, mut to_clinic)) =
                    (home.into_split(), tokio::net::TcpStream::connect(clinic).await.ok()?.into_split());
                let outward = async {
                    let mut bytes = [0; 1 << 14];
                    loop {
                        let count = from_home.read(&mut bytes).await.ok().filter(|&count| count > 0)?;
                        (budget.fetch_sub(count as i64, Ordering::SeqCst) > 0).then_some(())?;
                        to_clinic.write_all(&bytes[..count]).await.ok()?;
                    }
                };
                tokio::select! {
                    cut = outward => cut,
                    _ = tokio::io::copy(&mut from_clinic, &mut to_home) => Some(()),
                }
            });
        }
    });
    address
}

struct Ends {
    folder: tempfile::TempDir,
    clinic: Clinic,
    clinician: Client,
    patient: String,
    home: Serving,
    page: Page,
    budget: Arc<AtomicI64>,
    _wearer: std::sync::mpsc::Sender<String>,
}

impl Ends {
    async fn paired() -> Self {
        let (folder, budget) = (tempfile::tempdir().unwrap(), Arc::new(AtomicI64::new(i64::MAX)));
        let ((clinic, clinician), _wearer) = (Clinic::founded(folder.path()).await, wearer::start(folder.path()));
        let (line, (patient, code)) = (
            line_to(clinic.server.address.clone(), Arc::clone(&budget)).await,
            new_patient(&clinician, "Simulated").await,
        );
        let home = home(folder.path(), &format!("--clinic {line} --code {code} "));
        let rows = PLACES.map(|name| format!("{name},witmotion,{}\n", folder.path().join(name).display())).concat();
        std::fs::write(folder.path().join("home/kit.csv"), format!("placement,device,address\n{rows}")).unwrap();
        let mut page = Page::open(&home);
        page.until("/link", json!("connected"));
        Self { folder, clinic, clinician, patient, home, page, budget, _wearer }
    }

    fn restart_home(&mut self, options: &str) {
        self.home.kill();
        self.home = home(self.folder.path(), options);
        self.page = Page::open(&self.home);
    }

    fn files(&self, part: &str) -> Vec<std::path::PathBuf> {
        below(self.folder.path())
            .into_iter()
            .filter(|path| path.parent().unwrap().ends_with(part) && path.extension().is_some_and(|own| own == "mcap"))
            .collect()
    }

    /// Waits until the clinic has the home's one session, byte for byte, and returns its record and its samples' times.
    async fn delivered(&mut self) -> (Value, Vec<f64>) {
        let start = Instant::now();
        while self.files("sent").is_empty() {
            assert!(start.elapsed().as_secs() < 90, "the session never arrived");
            tokio::time::sleep(Duration::from_millis(100)).await;
        }
        let ([sent], [filed]) = (&self.files("sent")[..], &self.files("sessions")[..]) else {
            panic!("not once: {:?}", below(self.folder.path()))
        };
        assert!(std::fs::read(sent).unwrap() == std::fs::read(filed).unwrap() && self.files("outbox").is_empty());
        let sessions = get(&self.clinician, &self.patient).await["sessions"].clone();
        assert_eq!(sessions.as_array().unwrap().len(), 1);
        (
            sessions[0].clone(),
            SessionReader::open(filed).unwrap().samples().map(|sample| sample.unwrap().time_s).collect(),
        )
    }
}

/// The recording went on for at least so long, with no gap.
fn assert_unbroken(times_s: &[f64], least_s: f64) {
    assert!(
        times_s[times_s.len() - 1] - times_s[0] >= least_s && times_s.windows(2).all(|pair| pair[1] - pair[0] < 1.0)
    );
}

#[tokio::test(flavor = "multi_thread")]
async fn a_cut_link_loses_nothing() {
    let mut ends = Ends::paired().await;
    for headers in
        ["Host: other.example".to_owned(), format!("Host: {}\r\nOrigin: http://other.example", ends.home.address)]
    {
        assert!(ends.page.post(json!("record_day"), &headers).contains(" 403 "));
    }
    ends.page.begin();
    ends.budget.store(0, Ordering::SeqCst);
    ends.page.until("/link", json!("unreachable"));
    std::thread::sleep(Duration::from_secs(2));
    ends.page.finish();
    ends.page.until("/waiting", json!(1));
    ends.budget.store(i64::MAX, Ordering::SeqCst);
    assert_unbroken(&ends.delivered().await.1, 4.5);
    while get(&ends.clinician, &ends.patient).await["sessions"][0]["pain"] != 3 {
        ends.page.until("/link", json!("connected"));
    }
    std::fs::remove_file(ends.folder.path().join("home/kit.csv")).unwrap();
    assert_private(&ends.folder.path().join("home"));
}

#[tokio::test(flavor = "multi_thread")]
async fn a_killed_server_loses_nothing() {
    let mut ends = Ends::paired().await;
    ends.page.begin();
    ends.clinic.server.kill();
    ends.page.until("/link", json!("unreachable"));
    std::thread::sleep(Duration::from_secs(2));
    ends.page.finish();
    ends.clinic = Clinic::start(ends.folder.path(), &ends.clinic.server.address);
    assert_unbroken(&ends.delivered().await.1, 4.5);
}

#[tokio::test(flavor = "multi_thread")]
async fn a_killed_home_sends_all_but_its_last_moment_and_nothing_from_a_pause() {
    let mut ends = Ends::paired().await;
    ends.page.begin();
    ends.page.press("free", json!("pause"));
    ends.page.until("/presence", json!("paused"));
    std::thread::sleep(Duration::from_secs(2));
    ends.page.press("free", json!("resume"));
    std::thread::sleep(Duration::from_secs(3));
    ends.restart_home("");
    let times_s = ends.delivered().await.1;
    let [before, after] = times_s.chunk_by(|a, b| b - a < 1.5).collect::<Vec<_>>()[..] else {
        panic!("one pause should leave one gap")
    };
    assert_unbroken(before, 2.9);
    assert_unbroken(after, 2.0);
}

#[tokio::test(flavor = "multi_thread")]
async fn an_upload_goes_on_where_it_was_cut_and_never_to_another_patient() {
    const CHUNK: i64 = 4 << 20;
    let mut ends = Ends::paired().await;
    let folder = ends.folder.path().to_owned();
    let outbox = below(&folder.join("home"))
        .into_iter()
        .find(|path| path.ends_with("outbox") && !path.ends_with("unpaired/outbox"))
        .unwrap();
    ends.home.kill();
    let size = record(&outbox.join("long.mcap"), 130.0).len() as i64;
    assert!(size > 2 * CHUNK);
    ends.budget.store(CHUNK * 3 / 2, Ordering::SeqCst);
    ends.restart_home("");
    while ends.budget.load(Ordering::SeqCst) > 0 {
        tokio::time::sleep(Duration::from_millis(50)).await;
    }
    ends.clinic.server.kill();
    ends.clinic = Clinic::start(&folder, &ends.clinic.server.address);
    ends.budget.store(size - CHUNK / 2, Ordering::SeqCst);
    ends.delivered().await;

    ends.home.kill();
    record(&outbox.join("unsent.mcap"), 3.0);
    let unsent = File::options().write(true).open(outbox.join("unsent.mcap")).unwrap();
    let sent = File::options().write(true).open(&ends.files("sent")[0]).unwrap();
    for file in [unsent, sent] {
        file.set_modified(SystemTime::now() - Duration::from_secs(15 * 86_400)).unwrap();
    }
    let (next, code) = new_patient(&ends.clinician, "The next user").await;
    ends.restart_home(&format!("--clinic {} --code {code} ", ends.clinic.server.address));
    ends.page.until("/link", json!("connected"));
    ends.page.until("/waiting", json!(0));
    assert!(outbox.join("unsent.mcap").exists() && get(&ends.clinician, &next).await["sessions"] == json!([]));
    ends.clinician.fetch(Method::DELETE, &format!("{next}/pairing"), "").await.unwrap();
    ends.page.until("/link", json!("refused"));
    let start = Instant::now();
    while !ends.files("sent").is_empty() {
        assert!(start.elapsed().as_secs() < 60, "the earlier patient's sent sessions stay for good");
        tokio::time::sleep(Duration::from_millis(50)).await;
    }
    assert!(outbox.join("unsent.mcap").exists());
}

#[tokio::test(flavor = "multi_thread")]
async fn no_session_starts_while_the_computer_is_being_paired_to_someone_else() {
    let mut ends = Ends::paired().await;
    let slow = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    let typed = json!({ "address": slow.local_addr().unwrap(), "code": new_patient(&ends.clinician, "Next").await.1 });
    let mut pairing = ends.page.request("/pair", typed, &format!("Host: {}", ends.home.address));
    let unanswered = slow.accept().unwrap();
    ends.page.press("start", json!("record_day"));
    ends.page
        .until("/problem", json!("This computer is still connecting to your clinic. Please try again in a moment."));
    drop(unanswered);
    pairing.read_to_end(&mut Vec::new()).unwrap();
    ends.page.press("start", json!("record_day"));
    ends.page.until("/step/name", json!("wear"));
}

#[tokio::test(flavor = "multi_thread")]
async fn a_recording_knows_its_prescribed_posture_and_ends_before_the_clinic_would_refuse_it() {
    let mut ends = Ends::paired().await;
    let plan = json!({ "placements": PLACES, "is_seated": true, "measured_deg": [], "exercises": [] });
    ends.clinician.fetch(Method::PUT, &format!("{}/plan", ends.patient), plan.to_string()).await.unwrap();
    ends.page.until("/is_seated", json!(true));
    ends.page.begin();
    let path = &ends.files("recording")[0];
    let last = SessionReader::open(path).unwrap().estimates().last().unwrap().unwrap();
    assert_eq!(last.origin.posture, Some(Posture::Sitting));

    // A hole in the file, which takes no room, stands in for days of recording. None of it must be sent.
    ends.clinic.server.kill();
    File::options().write(true).open(path).unwrap().set_len(39 << 29).unwrap();
    ends.page.until("/step/name", json!("pain"));
    assert_eq!(ends.files("outbox").len(), 1);
}

#[test]
#[ignore = "needs Chromium, Node.js and `npm ci` in tests/browser"]
fn both_journeys_work_in_chromium() {
    let folder = tempfile::tempdir().unwrap();
    let (mut clinic, wearer) = (Clinic::start(folder.path(), "127.0.0.1:0"), wearer::start(folder.path()));
    let (home, mut node) = (home(folder.path(), ""), Command::new("node"));
    node.arg(concat!(env!("CARGO_MANIFEST_DIR"), "/tests/browser/journeys.js"))
        .args([clinic.invitation(), format!("http://{}/", home.address)]);
    let mut node = node.stdout(Stdio::piped()).spawn().unwrap();
    BufReader::new(node.stdout.take().unwrap()).lines().for_each(|order| wearer.send(order.unwrap()).unwrap());
    assert!(node.wait().unwrap().success());
    assert_private(&folder.path().join("home"));
    assert!(!clinic.server.messages().contains("ERROR"), "{}", clinic.server.messages());
}
