//! Who gets in, and who does not.

use std::io::{Read, Write};

use axum::http::Method;
use futures_util::{SinkExt, StreamExt};
use kinefold_clinic::link::Client;
use kinefold_clinic::{Access, Loopback, routes};
use serde_json::json;

use crate::records::{record, status, upload};
use crate::rig::{Clinic, PASSWORD, get, new_patient};

#[tokio::test]
async fn every_route_refuses_no_login_another_patients_token_and_a_revoked_token() {
    let folder = tempfile::tempdir().unwrap();
    let (clinic, clinician) = Clinic::founded(folder.path()).await;
    let (patient, own) = clinic.admit(&clinician, "Simulated Zyxwv").await;
    let ((_, other), (former, revoked)) =
        (clinic.admit(&clinician, "Other").await, clinic.admit(&clinician, "Former").await);
    upload(&own, "one", &record(&folder.path().join("own.mcap"), 5.0)).await;
    let plan = json!({ "placements": ["head"], "is_seated": true, "measured_deg": [], "exercises": [] });
    assert_eq!(status(&clinician, Method::PUT, &format!("{patient}/plan"), plan.to_string()).await, 200);
    assert_eq!(status(&clinician, Method::DELETE, &format!("{former}/pairing"), "").await, 200);
    let (mut forged, mut foreign) = (clinician.clone(), clinician.clone());
    forged.headers.remove("x-csrf-token");
    foreign.headers.insert("origin", "https://other.example".parse().unwrap());
    let before = get(&clinician, &patient).await;

    let concrete = |path: &str| {
        path.replace("{patient}", "1").replace("{session}", "one").replace("{account}", "7") + "?offset=0&from_s=0"
    };
    for (method, path, access) in routes() {
        let path = concrete(&path);
        let answer = async |client: &Client| {
            let answer = client.send(method.clone(), &path, "3").await.unwrap();
            let body = String::from_utf8_lossy(answer.body());
            assert!(
                !["Zyxwv", "\"head\"", "\"is_complete\":true"].iter().any(|secret| body.contains(secret)),
                "{method} {path}: {body}"
            );
            answer.status().as_u16()
        };
        let statuses = [answer(&clinic.stranger).await, answer(&revoked).await, answer(&other).await];
        match access {
            Access::Public => assert_eq!(statuses, [statuses[0]; 3], "{method} {path}"),
            Access::Home => {
                assert_eq!([statuses[0], statuses[1], answer(&clinician).await], [401; 3], "{method} {path}")
            }
            Access::Clinician | Access::Audited(_) => {
                assert_eq!(([answer(&own).await; 3], statuses), ([401; 3], [401; 3]), "{method} {path}");
                assert!(method == Method::GET || answer(&forged).await == 403, "{method} {path}");
            }
        }
        assert_eq!(answer(&foreign).await, 403, "{method} {path}");
    }
    for (client, path) in [
        (&clinic.stranger, "/link/live"),
        (&revoked, "/link/live"),
        (&other, "/api/patients/1/live"),
        (&foreign, "/api/patients/1/live"),
    ] {
        assert!(client.socket(path).await.is_err(), "{path}");
    }
    assert_eq!(get(&clinician, &patient).await, before);

    // Whatever names a patient is logged, and a clinician is let in. The erasure comes last.
    let mut named: Vec<_> = routes().into_iter().filter(|(_, path, _)| path.starts_with("/api/patients")).collect();
    named.sort_by_key(|(method, path, _)| (method == Method::DELETE, std::cmp::Reverse(path.len())));
    for (method, path, access) in named {
        assert!(
            ![401, 403, 500].contains(&status(&clinician, method.clone(), &concrete(&path), "").await),
            "{method} {path}"
        );
        let log = get(&clinician, "/api/audit").await;
        assert!(
            log.as_array()
                .unwrap()
                .iter()
                .any(|entry| matches!(access, Access::Audited(action) if entry["action"] == action)),
            "{method} {path}"
        );
    }

    let (mut plain, mut answer) = (std::net::TcpStream::connect(&clinic.server.address).unwrap(), Vec::new());
    plain.write_all(b"GET / HTTP/1.1\r\nHost: localhost\r\n\r\n").unwrap();
    let _ = plain.read_to_end(&mut answer);
    assert!(!answer.starts_with(b"HTTP"));
}

#[tokio::test]
async fn logins_links_and_codes_work_once_expire_and_cannot_be_guessed_at_speed() {
    let folder = tempfile::tempdir().unwrap();
    let (clinic, clinician) = Clinic::founded(folder.path()).await;
    let database = rusqlite::Connection::open(folder.path().join("clinic/clinic.db")).unwrap();
    let join = async |name: &str, password: &str, link: &str| {
        clinic
            .entered(
                "/api/accounts",
                json!({ "name": name, "password": password, "invitation": link.trim().rsplit('=').next() }),
            )
            .await
    };
    let link: String = clinician.json(Method::POST, "/api/invitations", "").await.unwrap();
    assert_eq!(
        [join("FIRST", "another long password", &link).await.err(), join("second", "short", &link).await.err()],
        [Some(422); 2]
    );
    let second = join("second", PASSWORD, &link).await.unwrap();
    assert_eq!(join("third", PASSWORD, &link).await.err(), Some(401));
    assert!(
        database
            .query_one("SELECT max(password_hash) FROM clinicians", [], |row| row.get::<_, String>(0))
            .unwrap()
            .starts_with("$argon2id$")
    );

    // A link from the server sets a forgotten password, and ends the old logins.
    let mut invite = std::process::Command::new(env!("CARGO_BIN_EXE_kinefold"));
    let link = String::from_utf8(
        invite.current_dir(&folder).args(["clinic", "invite", "--data", "clinic"]).output().unwrap().stdout,
    )
    .unwrap();
    let renewed = join("second", "another long password", &link).await.unwrap();
    assert_eq!(
        [
            status(&second, Method::GET, "/api/patients", "").await,
            status(&renewed, Method::GET, "/api/patients", "").await
        ],
        [401, 200]
    );
    assert_eq!(status(&clinician, Method::DELETE, "/api/accounts/2", "").await, 200);
    assert_eq!(status(&renewed, Method::GET, "/api/patients", "").await, 401);

    let pair = async |code: &str| {
        Client::pair(&clinic.server.address, &code.parse().unwrap()).await.map(drop).map_err(|error| error.to_string())
    };
    let ((_, code), (_, late)) = (new_patient(&clinician, "One").await, new_patient(&clinician, "Two").await);
    assert!(pair(&format!("{}0000-0000-0000-0000", &code[..10])).await.unwrap_err().contains("not the clinic"));
    assert!(pair(&code).await.is_ok() && pair(&code).await.unwrap_err().contains("used"));
    database
        .execute_batch(
            "UPDATE patients SET code_expires = code_expires - 1801; UPDATE logins SET expires = expires - 8 * 3600",
        )
        .unwrap();
    assert!(pair(&late).await.unwrap_err().contains("too old"));
    assert_eq!(status(&clinician, Method::GET, "/api/patients", "").await, 401);

    for expected in [401, 401, 401, 401, 401, 429] {
        assert_eq!(
            clinic.entered("/api/login", json!({ "name": "first", "password": "wrong" })).await.err(),
            Some(expected)
        );
    }
    assert_eq!(clinic.entered("/api/login", json!({ "name": "First", "password": PASSWORD })).await.err(), Some(429));
    for _ in 0..20 {
        assert!(pair(&late).await.is_err());
    }
    assert!(pair(&late).await.unwrap_err().contains("Too many"));
}

#[tokio::test]
async fn a_live_view_shows_one_patient_tells_their_home_and_ends_with_its_login() {
    let folder = tempfile::tempdir().unwrap();
    let (clinic, clinician) = Clinic::founded(folder.path()).await;
    let ((patient, own), (_, other)) = (clinic.admit(&clinician, "One").await, clinic.admit(&clinician, "Two").await);
    let (mut home, mut elsewhere) =
        (own.socket("/link/live").await.unwrap(), other.socket("/link/live").await.unwrap());
    let until = async |socket: &mut kinefold_clinic::link::Socket, wanted: &str| loop {
        let Some(Ok(message)) = socket.next().await else { break false };
        assert!(!message.to_string().contains("elsewhere"));
        if message.to_string().contains(wanted) {
            break true;
        }
    };
    let mut viewer = clinician.socket(&format!("{patient}/live")).await.unwrap();
    assert!(until(&mut home, "\"watchers\":1").await && until(&mut viewer, "offline").await);
    elsewhere.send("3\"elsewhere\"".into()).await.unwrap();
    home.send("3\"own\"".into()).await.unwrap();
    assert!(until(&mut viewer, "own").await);

    elsewhere.send("3".repeat(20_000).into()).await.unwrap();
    assert!(!until(&mut elsewhere, "never").await, "a message over the limit ends the link");
    assert_eq!(status(&clinician, Method::DELETE, &format!("{patient}/pairing"), "").await, 200);
    assert!(!until(&mut home, "never").await);
    assert_eq!(status(&clinician, Method::DELETE, "/api/login", "").await, 200);
    assert!(!until(&mut viewer, "never").await);
}

#[tokio::test(flavor = "multi_thread")]
async fn the_demos_login_needs_no_secure_cookie_and_that_opens_nothing_over_tls() {
    let folder = tempfile::tempdir().unwrap();
    let clinic = kinefold_clinic::Clinic::open(folder.path(), "localhost", None).unwrap();
    let (port, address) = (Loopback::bind(0).await.unwrap(), clinic.serve("127.0.0.1:0").await.unwrap());
    let host = port.url().trim_start_matches("http://").trim_end_matches('/').to_owned();
    clinic.serve_locally(port);
    let ask = |request: &str, header: &str, body: &str| {
        let (mut stream, mut answer) = (std::net::TcpStream::connect(&host).unwrap(), String::new());
        let head = format!("Host: {host}\r\n{header}\r\nConnection: close\r\nContent-Length: {}", body.len());
        stream.write_all(format!("{request} HTTP/1.1\r\n{head}\r\n\r\n{body}").as_bytes()).unwrap();
        stream.read_to_string(&mut answer).unwrap();
        answer
    };
    let account = json!({ "name": "demo", "password": clinic.add_account("demo").unwrap() }).to_string();
    let answer = ask("POST /api/login", "Content-Type: application/json", &account);
    let line = answer.lines().find_map(|line| line.strip_prefix("set-cookie: ")).unwrap();
    assert!(!line.contains("Secure") && !line.starts_with("__") && line.contains("HttpOnly; SameSite=Strict"));
    let cookie = line.split(';').next().unwrap();
    assert!(ask("GET /api/patients", &format!("Cookie: {cookie}"), "").contains(" 200 "));

    let mut client = Client::new(&address.to_string(), clinic.identity().pin()).unwrap();
    client.headers.insert("cookie", cookie.parse().unwrap());
    assert_eq!(status(&client, Method::GET, "/api/patients", "").await, 401);
}
