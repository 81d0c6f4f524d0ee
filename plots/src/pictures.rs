//! Pictures, carried inside the page.

use base64::prelude::{BASE64_STANDARD, Engine};
use jpeg_encoder::{ColorType, Encoder};
use maud::html;

use crate::Chart;

/// A picture for [`pictures`], held as JPEG so that thousands fit in memory.
#[derive(Clone, Debug)]
pub struct Picture(Vec<u8>);

impl Picture {
    /// Draws the red, green and blue of each `(x, y)`, counted from the top left. A picture of no size is blank.
    pub fn new(width: u16, height: u16, colour: impl Fn(usize, usize) -> [u8; 3]) -> Self {
        let mut pixels = Vec::new();
        for y in 0..usize::from(height) {
            pixels.extend((0..usize::from(width)).map(|x| colour(x, y)));
        }
        let mut jpeg = Vec::new();
        let encoded = Encoder::new(&mut jpeg, 88).encode(pixels.as_flattened(), width, height, ColorType::Rgb);
        Self(if encoded.is_ok() { jpeg } else { Vec::new() })
    }
}

/// Pictures in rows of `columns`, each over its label.
pub fn pictures(columns: usize, labelled: impl IntoIterator<Item = (String, Picture)>) -> Chart {
    Chart(html! {
        div.pictures style={"grid-template-columns:repeat(" (columns) ",minmax(0,1fr))"} {
            @for (label, picture) in labelled {
                div { img alt=(label) src={"data:image/jpeg;base64," (BASE64_STANDARD.encode(picture.0))}; (label) }
            }
        }
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_picture_is_embedded_and_its_label_stays_text() {
        let html = pictures(2, [("\"><script>".to_owned(), Picture::new(3, 2, |_, _| [9; 3]))]).0.into_string();
        assert!(html.contains("src=\"data:image/jpeg;base64,/9j/") && !html.contains("<script"));
    }
}
