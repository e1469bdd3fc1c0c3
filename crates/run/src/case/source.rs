use std::ops::Range;

use haloflux_core::Error;
use toml::Spanned;
use toml::de::{DeTable, DeValue};

use super::Override;

/// Characters of a line that an error shows.
const LONGEST_EXCERPT: usize = 200;

/// Where a case's values came from, kept to point at them in errors.
#[derive(Clone, Debug, Default)]
pub(super) struct CaseSource {
    /// The file's name and text, unless a program made the case.
    file: Option<(String, String)>,
    overrides: Vec<Override>,
}

impl CaseSource {
    pub fn of_text(name: &str, text: &str) -> Self {
        Self { file: Some((name.to_owned(), text.to_owned())), overrides: Vec::new() }
    }

    pub fn add_override(&mut self, change: &Override) {
        self.overrides.push(change.clone());
    }

    pub fn error_in(&self, span: Option<Range<usize>>, problem: &str) -> Error {
        Error::Input(format!("{problem}{}", self.excerpt(span)))
    }

    /// A value that a solver refused. A user who wrote no case has no use for its key.
    pub fn setting_error(&self, key: &str, problem: &str) -> Error {
        match (&self.file, self.override_of(key)) {
            (None, None) => Error::Input(problem.to_owned()),
            _ => self.error_at(key, &Error::setting(key, problem).to_string()),
        }
    }

    /// `problem`, with the line or override that set `key`, or else the nearest table round it.
    pub fn error_at(&self, key: &str, problem: &str) -> Error {
        match self.override_of(key) {
            Some(change) => Error::Input(format!("{problem}\n --> --set {change}")),
            None => self.error_in(self.trail(key).pop(), problem),
        }
    }

    /// The last override that set `key`, a table round it, or a table on the way to its own key.
    fn override_of(&self, key: &str) -> Option<&Override> {
        let is_within =
            |inner: &str, outer: &str| format!("{inner}.").starts_with(&format!("{outer}."));
        let is_in_file = self.trail(key).len() == key.split('.').count();
        self.overrides.iter().rfind(|change| {
            is_within(key, change.key()) || !is_in_file && is_within(change.key(), key)
        })
    }

    fn excerpt(&self, span: Option<Range<usize>>) -> String {
        let Some((name, text)) = &self.file else { return String::new() };
        let Some((before, rest)) = span.as_ref().and_then(|span| text.split_at_checked(span.start))
        else {
            return format!("\n --> {name}");
        };
        let number = (before.matches('\n').count() + 1).to_string();
        let (before, rest) =
            (before.rsplit('\n').next().unwrap_or(""), rest.lines().next().unwrap_or(""));
        let column = before.chars().count();
        let len = span.map_or(0, |span| span.len());
        let marked = rest.char_indices().take_while(|(at, _)| *at < len).count();
        let skipped = column.saturating_sub(LONGEST_EXCERPT / 2);
        let line: String =
            before.chars().chain(rest.chars()).skip(skipped).take(LONGEST_EXCERPT).collect();
        format!(
            "\n --> {name}, line {number}\n {number} | {}\n {} | {}{}",
            line.replace('\t', " "),
            " ".repeat(number.len()),
            " ".repeat(column - skipped),
            "^".repeat(marked.clamp(1, LONGEST_EXCERPT / 2)),
        )
    }

    /// The place of each step of the dotted `key`, as far as the file has them.
    fn trail(&self, key: &str) -> Vec<Range<usize>> {
        let Some((_, text)) = &self.file else { return Vec::new() };
        let Ok(root) = DeTable::parse(text) else { return Vec::new() };
        let root = Spanned::new(root.span(), DeValue::Table(root.into_inner()));
        let (mut node, mut spans) = (&root, Vec::new());
        for step in key.split('.') {
            let found = match node.get_ref() {
                DeValue::Table(table) => {
                    table.get_key_value(step).map(|(name, value)| (name.span(), value))
                }
                other => {
                    let item = step.parse().ok().and_then(|nth: usize| other.get(nth));
                    item.map(|item| (item.span(), item))
                }
            };
            let Some((span, value)) = found else { break };
            spans.push(span);
            node = value;
        }
        spans
    }
}
