//! The manual and `--help` agree with the program.

use std::path::{Path, PathBuf};

use crate::lab::Lab;

/// The words of a command and of all its subcommands, each with its help.
fn commands(lab: &Lab, words: &str) -> Vec<(String, String)> {
    let help = lab.run(format!("{words} --help").trim());
    let listed = help.lines().skip_while(|line| *line != "Commands:").skip(1).take_while(|line| !line.is_empty());
    let names = listed.filter_map(|line| line.split_whitespace().next()).filter(|name| *name != "help");
    let below: Vec<_> = names.flat_map(|name| commands(lab, format!("{words} {name}").trim())).collect();
    [vec![(words.into(), help)], below].concat()
}

fn pages(folder: &Path) -> Vec<PathBuf> {
    let paths = folder.read_dir().unwrap().map(|entry| entry.unwrap().path());
    let below = paths.flat_map(|path| if path.is_dir() { pages(&path) } else { vec![path] });
    below.filter(|path| path.extension().is_some_and(|end| end == "md")).collect()
}

fn manual() -> Vec<(PathBuf, String)> {
    let root = Path::new(env!("CARGO_MANIFEST_DIR"));
    let paths = pages(&root.join("docs")).into_iter().chain(["README.md", "CHANGELOG.md"].map(|name| root.join(name)));
    paths.map(|path| (path.clone(), std::fs::read_to_string(path).unwrap())).collect()
}

#[test]
fn every_command_has_an_example_and_every_example_uses_real_options() {
    let commands = commands(&Lab::new(), "");
    assert!(commands.len() > 20);
    for (words, help) in &commands {
        let examples = help.split_once("\nExample").map_or("", |(_, examples)| examples);
        assert!(examples.contains(&format!("kinefold {words}")), "{words} has no example");
    }
    let texts = manual().into_iter().map(|(_, text)| text).chain(commands.iter().map(|(_, help)| help.clone()));
    for text in texts {
        for line in text.lines().filter_map(|line| line.trim().strip_prefix("kinefold ")) {
            let (_, help) = commands.iter().rfind(|(words, _)| line.starts_with(words)).unwrap();
            for option in line.split([' ', '[', ']', '(', '`']).filter(|word| word.starts_with("--")) {
                assert!(help.split_whitespace().any(|word| word == option), "{option} in {line}");
            }
        }
    }
}

#[test]
fn every_link_leads_to_a_file_and_a_heading() {
    for (path, text) in manual() {
        let targets = text.split("](").skip(1).filter_map(|rest| Some(rest.split_once(')')?.0));
        for target in targets.filter(|target| !target.contains("://")) {
            let (file, anchor) = target.split_once('#').unwrap_or((target, ""));
            let other = if file.is_empty() { path.clone() } else { path.with_file_name(file) };
            assert!(other.exists(), "{target} in {path:?}");
            let is_named = |line: &str| {
                line.starts_with('#') && line.trim_start_matches(['#', ' ']).to_lowercase().replace(' ', "-") == anchor
            };
            let has_heading = || std::fs::read_to_string(&other).unwrap().lines().any(is_named);
            assert!(anchor.is_empty() || has_heading(), "{target} in {path:?}");
        }
    }
}
