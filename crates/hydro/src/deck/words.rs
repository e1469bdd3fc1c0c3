//! A deck's lines, as CloverLeaf cuts them into words.

use std::fmt::Display;

use haloflux_core::Error;

pub(super) struct DeckLine<'a> {
    /// From 1.
    pub number: usize,
    pub text: &'a str,
    /// In lower case.
    pub words: Vec<String>,
    /// Whether a `#` starts its comment, which CloverLeaf would have gone on reading.
    pub has_hash: bool,
    /// The column at which its last word ends.
    pub length: usize,
}

/// The lines that have words or a `#`.
pub(super) fn lines<'a>(text: &'a str) -> impl Iterator<Item = DeckLine<'a>> {
    let is_separator =
        |c: char| matches!(c, '=' | ',' | '\u{feff}') || c.is_whitespace() || c.is_control();
    let read = move |(text, number): (&'a str, usize)| {
        let (code, comment) = text.split_at(text.find(['!', ';', '#']).unwrap_or(text.len()));
        let words = code.split(is_separator).filter(|word| !word.is_empty());
        DeckLine {
            number,
            text,
            words: words.map(str::to_lowercase).collect(),
            has_hash: comment.starts_with('#'),
            length: code.trim_end_matches(is_separator).len(),
        }
    };
    let lines = text.lines().flat_map(|line| line.split('\r')).zip(1..).map(read);
    lines.filter(|line| !line.words.is_empty() || line.has_hash)
}

/// An error that points to the line or the override at `origin`.
pub(super) fn error_at(origin: &str, problem: impl Display) -> Error {
    Error::Input(format!("{problem}\n --> {origin}"))
}

/// The start of a long text, for a message.
pub(super) fn excerpt(text: &str, most: usize) -> String {
    let text = text.trim().replace(char::is_control, " ");
    match text.char_indices().nth(most) {
        Some((end, _)) => format!("{}...", &text[..end]),
        None => text,
    }
}
