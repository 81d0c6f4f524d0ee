//! `kinefold demo` and `kinefold track`, run as a user runs them.
#![allow(clippy::unwrap_used)]

mod demo;
mod page;
mod track;

use std::io::{BufRead, BufReader};
use std::path::Path;
use std::process::{Child, ChildStderr, Command, Stdio};

fn kinefold(folder: &Path, arguments: &str) -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_kinefold"));
    command.current_dir(folder).args(arguments.split_whitespace());
    command
}

/// Runs a command that must succeed, and gives its standard output.
fn succeed(folder: &Path, arguments: &str) -> String {
    let output = kinefold(folder, arguments).output().unwrap();
    assert!(output.status.success(), "{arguments}: {}", String::from_utf8_lossy(&output.stderr));
    String::from_utf8(output.stdout).unwrap()
}

/// Runs a command that must fail, and gives its message.
fn fail(folder: &Path, arguments: &str) -> String {
    let output = kinefold(folder, arguments).output().unwrap();
    assert!(!output.status.success(), "{arguments}");
    String::from_utf8(output.stderr).unwrap()
}

/// One column of a pose table.
fn column<'a>(table: &'a str, name: &str) -> Vec<&'a str> {
    let at = table.lines().next().unwrap().split(',').position(|heading| heading == name).unwrap();
    table.lines().skip(1).map(|row| row.split(',').nth(at).unwrap()).collect()
}

/// A running command that serves the live page. Dropping it ends the process.
struct Serving {
    process: Child,
    /// Such as `127.0.0.1:8000`.
    host: String,
    _messages: BufReader<ChildStderr>,
}

impl Serving {
    fn start(folder: &Path, arguments: &str) -> Self {
        let mut process = kinefold(folder, arguments).stderr(Stdio::piped()).spawn().unwrap();
        let mut messages = BufReader::new(process.stderr.take().unwrap());
        let host_in = |line: String| Some(line.split_once("http://")?.1.split_once('/')?.0.to_owned());
        let host = (&mut messages).lines().map_while(Result::ok).find_map(host_in).unwrap();
        Self { process, host, _messages: messages }
    }

    fn demo() -> Self {
        Self::start(Path::new("."), "demo --no-open --seconds 300")
    }
}

impl Drop for Serving {
    fn drop(&mut self) {
        let _ = self.process.kill().and_then(|()| self.process.wait());
    }
}

/// A page's connection to the session.
struct Viewer(tungstenite::WebSocket<tungstenite::stream::MaybeTlsStream<std::net::TcpStream>>);

impl Viewer {
    fn connect(serving: &Serving) -> Self {
        Self(tungstenite::connect(format!("ws://{}/live", serving.host)).unwrap().0)
    }

    /// The next message of a type; frames are answered as the page answers them.
    fn next(&mut self, kind: &str) -> serde_json::Value {
        loop {
            let message: serde_json::Value = serde_json::from_slice(&self.0.read().unwrap().into_data()).unwrap();
            if message["type"] == "frame" {
                self.0.send("".into()).unwrap();
            }
            if message["type"] == kind {
                return message;
            }
        }
    }

    fn next_time_s(&mut self) -> f64 {
        self.next("frame")["time_s"].as_f64().unwrap()
    }
}
