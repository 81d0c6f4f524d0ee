//! The live page and its server.

use std::io::{BufRead, BufReader, Write};
use std::net::TcpStream;
use std::process::Command;

use crate::{Serving, Viewer};

fn status_line(serving: &Serving, path: &str, headers: &str) -> String {
    let (mut stream, mut line) = (TcpStream::connect(&serving.host).unwrap(), String::new());
    write!(stream, "GET {path} HTTP/1.1\r\n{headers}\r\n\r\n").unwrap();
    BufReader::new(stream).read_line(&mut line).unwrap();
    line
}

#[test]
fn only_the_pages_own_host_and_origin_are_served() {
    let serving = Serving::demo();
    let (host, named) = (&serving.host, serving.host.replace("127.0.0.1", "localhost"));
    let upgrade = format!(
        "Host: {host}\r\nConnection: upgrade\r\nUpgrade: websocket\r\nSec-WebSocket-Version: 13\r\n\
         Sec-WebSocket-Key: a2luZWZvbGQta2luZWZvbA=="
    );
    for (path, headers, status) in [
        ("/", format!("Host: {host}"), " 200 "),
        ("/live.js", format!("Host: {named}"), " 200 "),
        ("/live", format!("{upgrade}\r\nOrigin: http://{host}"), " 101 "),
        ("/", format!("Host: {}", host.replace("127.0.0.1", "other.example")), " 403 "),
        ("/live", format!("{upgrade}\r\nOrigin: http://other.example"), " 403 "),
        ("/live", format!("{upgrade}\r\nOrigin: http://127.0.0.1:1"), " 403 "),
        ("/live", format!("{upgrade}\r\nOrigin: null"), " 403 "),
    ] {
        assert!(status_line(&serving, path, &headers).contains(status), "{path} {headers}");
    }
}

#[test]
fn a_stalled_viewer_holds_up_nobody_and_resumes_at_the_present() {
    let serving = Serving::demo();
    let (mut stalled, mut brisk) = (Viewer::connect(&serving), Viewer::connect(&serving));
    let setup = stalled.next("setup");
    assert_eq!(setup["simulated"], true);
    assert_eq!(setup["activities"].as_array().unwrap().len(), 11);

    let stalled_s = stalled.next_time_s();
    while brisk.next_time_s() < stalled_s + 1.5 {}
    // One frame was already on its way.
    stalled.next_time_s();
    assert!(stalled.next_time_s() >= stalled_s + 1.5);

    let sensors = brisk.next("sensors");
    let sensors = sensors["sensors"].as_array().unwrap();
    assert_eq!(sensors.iter().filter(|sensor| sensor["state"] == "streaming").count(), 6);
}

#[test]
#[ignore = "needs Chromium, Node.js and `npm ci` in tests/browser"]
fn the_page_works_in_chromium() {
    let serving = Serving::demo();
    let script = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/browser/live.js");
    assert!(Command::new("node").arg(script).arg(format!("http://{}/", serving.host)).status().unwrap().success());
}
