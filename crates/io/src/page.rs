//! A page of HTML that needs no other file.

use base64::Engine;
use base64::engine::general_purpose::STANDARD;

use crate::xml::xml_text;

const STYLE: &str = "body{font:16px/1.5 system-ui,sans-serif;max-width:62em;margin:2em auto;padding:0 1em;color:#222;background:#fff}\
table{border-collapse:collapse;margin:1em 0}td,th{padding:.2em 1.5em .2em 0;text-align:left;border-bottom:1px solid #ddd}\
img{max-width:100%;display:block;margin:1em 0}h2{margin-top:1.6em}.warning{background:#fff3cd;padding:.5em 1em}";

/// A report for a browser. All text that it is given stays text.
pub struct Page(String);

impl Page {
    /// A page that has only its title.
    pub fn new(title: &str) -> Self {
        let title = xml_text(title);
        Self(format!(
            "<!DOCTYPE html>\n<html lang=\"en\">\n<meta charset=\"utf-8\">\n<meta name=\"viewport\" content=\"width=device-width\">\n\
             <title>{title}</title>\n<style>{STYLE}</style>\n<h1>{title}</h1>\n"
        ))
    }

    /// Begins a section.
    pub fn heading(&mut self, text: &str) {
        self.0 += &format!("<h2>{}</h2>\n", xml_text(text));
    }

    /// Adds a paragraph.
    pub fn paragraph(&mut self, text: &str) {
        self.0 += &format!("<p>{}</p>\n", xml_text(text));
    }

    /// Adds a paragraph that stands out.
    pub fn warning(&mut self, text: &str) {
        self.0 += &format!("<p class=\"warning\">Warning: {}</p>\n", xml_text(text));
    }

    /// Adds a table. The first cell of each row is its heading.
    pub fn table(&mut self, rows: &[Vec<String>]) {
        self.0 += "<table>\n";
        for row in rows {
            self.0 += "<tr>";
            for (nth, text) in row.iter().enumerate() {
                let tag = if nth == 0 { "th" } else { "td" };
                self.0 += &format!("<{tag}>{}</{tag}>", xml_text(text));
            }
            self.0 += "</tr>\n";
        }
        self.0 += "</table>\n";
    }

    /// Adds a picture, with words for those who cannot see it.
    pub fn picture(&mut self, png: &[u8], words: &str) {
        self.0 += &format!(
            "<img alt=\"{}\" src=\"data:image/png;base64,{}\">\n",
            xml_text(words),
            STANDARD.encode(png)
        );
    }

    /// The contents of its file.
    pub fn into_bytes(self) -> Vec<u8> {
        (self.0 + "</html>\n").into_bytes()
    }
}
