//! Streams the elements of an XML file.

use std::io::{BufReader, Read};
use std::path::Path;

use quick_xml::events::{BytesStart, Event};

use crate::{Error, Result, text};

const MAX_ELEMENT_BYTES: u64 = 1 << 20;
const MAX_DEPTH: usize = 64;

/// A step through the file.
pub(crate) enum Step<'a> {
    /// An element's name, and its attributes by their names.
    Open(&'a str, &'a dyn Fn(&str) -> Option<String>),
    /// An element's name, and its text if it has no children.
    Close(&'a str, &'a str),
}

/// Hands each step to `visit`, whose error is a cause and a remedy.
pub(crate) fn walk(path: &Path, mut visit: impl FnMut(Step) -> std::result::Result<(), String>) -> Result<()> {
    let mut reader = quick_xml::Reader::from_reader(BufReader::new(text::open(path)?).take(0));
    reader.config_mut().expand_empty_elements = true;
    let (mut buffer, mut content, mut depth) = (Vec::new(), String::new(), 0);
    let damaged = |cause: String| Error::in_file(path, format!("{cause}; copy or export the file again"));
    loop {
        buffer.clear();
        reader.get_mut().set_limit(MAX_ELEMENT_BYTES);
        let event = reader.read_event_into(&mut buffer);
        if reader.get_ref().limit() == 0 || content.len() as u64 > MAX_ELEMENT_BYTES || depth > MAX_DEPTH {
            return Err(damaged(format!("an element is longer than 1 MiB or nested over {MAX_DEPTH} deep")));
        }
        let visited = match event.map_err(|cause| damaged(format!("it is not well-formed XML ({cause})")))? {
            Event::Start(tag) => {
                depth += 1;
                content.clear();
                visit(Step::Open(tag.local_name().as_ref(), &|name| attribute(&tag, name)))
            }
            Event::End(tag) => {
                depth -= 1;
                visit(Step::Close(tag.local_name().as_ref(), std::mem::take(&mut content).trim()))
            }
            Event::Text(text) => {
                content.push_str(&text);
                Ok(())
            }
            Event::Eof if depth == 0 => return Ok(()),
            Event::Eof => return Err(damaged("it is cut short".into())),
            _ => Ok(()),
        };
        visited.map_err(|problem| Error::in_file(path, problem))?;
    }
}

fn attribute(tag: &BytesStart, name: &str) -> Option<String> {
    Some(tag.try_get_attribute(name).ok()??.value.trim().into())
}
