//! A deck's lines, as CloverLeaf cuts them into words.

/// CloverLeaf drops whatever follows this column.
pub(super) const LAST_COLUMN: usize = 100;

pub(super) struct DeckLine<'a> {
    /// From 1.
    pub number: usize,
    pub text: &'a str,
    /// In lower case.
    pub words: Vec<String>,
    /// Whether a `#` starts its comment, which CloverLeaf would have gone on reading.
    pub has_hash: bool,
    /// Whether it has words after the last column.
    pub is_long: bool,
}

/// The lines that have words or a `#`.
pub(super) fn lines(text: &str) -> impl Iterator<Item = DeckLine<'_>> {
    let is_separator =
        |c: char| matches!(c, '=' | ',' | '\u{feff}') || c.is_whitespace() || c.is_control();
    let lines =
        text.lines().flat_map(|line| line.split('\r')).zip(1..).map(move |(text, number)| {
            let (code, comment) = text.split_at(text.find(['!', ';', '#']).unwrap_or(text.len()));
            DeckLine {
                number,
                text,
                words: code
                    .split(is_separator)
                    .filter(|word| !word.is_empty())
                    .map(str::to_lowercase)
                    .collect(),
                has_hash: comment.starts_with('#'),
                is_long: code.trim_end_matches(is_separator).len() > LAST_COLUMN,
            }
        });
    lines.filter(|line| !line.words.is_empty() || line.has_hash)
}

/// The start of a long text, for a message.
pub(super) fn excerpt(text: &str, most: usize) -> String {
    let text = text.trim().replace(char::is_control, " ");
    match text.char_indices().nth(most) {
        Some((end, _)) => format!("{}...", &text[..end]),
        None => text,
    }
}
