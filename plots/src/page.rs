//! A self-contained page that prints on A4.

use maud::{DOCTYPE, Markup, PreEscaped, html};

use crate::Chart;

/// A report, built from top to bottom.
pub struct Page {
    title: String,
    parts: Vec<Markup>,
}

impl Page {
    /// An empty page.
    pub fn new(title: &str) -> Self {
        Self { title: title.into(), parts: Vec::new() }
    }

    /// Starts a section.
    pub fn heading(&mut self, text: &str) {
        self.parts.push(html! { h2 { (text) } });
    }

    /// Adds a paragraph.
    pub fn text(&mut self, text: &str) {
        self.parts.push(html! { p { (text) } });
    }

    /// Adds something that the reader must not miss.
    pub fn notice(&mut self, text: &str) {
        self.parts.push(html! { p.notice { (text) } });
    }

    /// Adds a table, unless it has no rows. Its first column names the rows, and the others are set as figures.
    pub fn table(&mut self, header: &[&str], rows: &[Vec<String>]) {
        if rows.is_empty() {
            return;
        }
        self.parts.push(html! {
            table {
                thead { tr { @for name in header { th { (name) } } } }
                tbody { @for row in rows { tr { @for cell in row { td { (cell) } } } } }
            }
        });
    }

    /// Adds a chart under its caption.
    pub fn figure(&mut self, caption: &str, chart: Chart) {
        self.parts.push(html! { figure { figcaption { (caption) } (chart.0) } });
    }

    /// The whole file.
    pub fn html(&self) -> String {
        let page = html! {
            (DOCTYPE)
            html lang="en" {
                head {
                    meta charset="utf-8";
                    meta name="viewport" content="width=device-width, initial-scale=1";
                    meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'; img-src data:";
                    link rel="icon" href="data:,";
                    title { (self.title) }
                    style { (PreEscaped(include_str!("page.css"))) }
                }
                body {
                    h1 { (self.title) }
                    @for part in &self.parts { (part) }
                    footer { "Made by kinefold, which is not a certified medical device." }
                }
            }
        };
        page.into_string()
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{Line, bars, heat_map, lines};

    #[test]
    fn labels_stay_text_everywhere() {
        let hostile = "<script>\"&";
        let labels = [hostile.to_owned()];
        let mut page = Page::new(hostile);
        page.table(&[hostile], &[labels.to_vec()]);
        page.figure(hostile, bars(&labels, &[(hostile, vec![1.0]), (hostile, vec![f64::NAN])], hostile));
        page.figure(hostile, heat_map(&labels, &labels, |_, _| 50.0));
        page.figure(
            hostile,
            lines(&[Line { name: hostile.into(), points: vec![[0.0, f64::NAN, 0.0]] }], hostile, hostile),
        );
        let html = page.html();
        assert!(!html.contains("<script") && !html.contains("NaN"));
        assert!(html.contains("&lt;script&gt;&quot;&amp;"));
    }
}
