//! Values as they were typed, for a key that takes text and is given `2412`, `0012` or `1.10`.

use std::borrow::Cow;
use std::ops::Range;

use toml::de::{DeTable, DeValue};
use toml::{Spanned, Value};
use toml_parser::lexer::TokenKind;

/// Any more in one text are left as syntax errors, since each costs a parse.
const MOST_PADDED_NUMBERS: usize = 100;

/// The tables and lists of a TOML `document`, with each number, flag and date as its own text.
pub(super) fn of_document(document: &str) -> Option<Value> {
    let table = DeTable::parse(document).ok()?;
    Some(spelled(document, &Spanned::new(table.span(), DeValue::Table(table.into_inner()))))
}

/// One TOML value, with each number, flag and date as its own text.
pub(super) fn of_value(text: &str) -> Option<Value> {
    Some(spelled(text, &DeValue::parse(text).ok()?))
}

fn spelled(text: &str, value: &Spanned<DeValue>) -> Value {
    match value.get_ref() {
        DeValue::Table(table) => {
            let keys = table.keys().map(|key| key.get_ref().to_string());
            Value::Table(keys.zip(table.values().map(|value| spelled(text, value))).collect())
        }
        DeValue::Array(items) => {
            Value::Array(items.iter().map(|item| spelled(text, item)).collect())
        }
        _ => text.get(value.span()).unwrap_or_default().into(),
    }
}

/// `text` with a plain space for each no-break or other special one outside its strings and comments,
/// as a line that is pasted from a web page has them.
pub(super) fn with_plain_spaces(text: &str) -> String {
    let is_special =
        |c: char| !c.is_ascii() && c.is_whitespace() || matches!(c, '\u{200b}' | '\u{feff}');
    let text = text.trim_start_matches(is_special);
    let (mut plain, mut rest) = (String::with_capacity(text.len()), text);
    // A special space hides a quote that follows it from the lexer, which is therefore started anew.
    while !rest.is_empty() {
        let mut words =
            toml_parser::Source::new(rest).lex().filter(|token| token.kind() == TokenKind::Atom);
        let special = words.find_map(|word| {
            let span = word.span();
            Some(span.start() + rest[span.start()..span.end()].find(is_special)?)
        });
        let (before, after) = rest.split_at(special.unwrap_or(rest.len()));
        rest = after.trim_start_matches(is_special);
        plain.extend([before, if special.is_some() { " " } else { "" }]);
    }
    plain
}

/// The place of the first byte outside a comment that was not UTF-8.
pub(super) fn undecodable(text: &str) -> Option<Range<usize>> {
    let mut tokens =
        toml_parser::Source::new(text).lex().filter(|token| token.kind() != TokenKind::Comment);
    tokens.find_map(|token| {
        let span = token.span();
        let start =
            span.start() + text[span.start()..span.end()].find(char::REPLACEMENT_CHARACTER)?;
        Some(start..start + 1)
    })
}

/// Whether `word` is a whole number with a zero in front, which TOML forbids.
pub(super) fn is_padded_number(word: &str) -> bool {
    word.len() > 1 && word.starts_with('0') && word.bytes().all(|byte| byte.is_ascii_digit())
}

/// `text` with quotes round each padded number at which `fault` finds a syntax error.
pub(super) fn quote_padded_numbers(
    text: &str,
    fault: impl Fn(&str) -> Option<Range<usize>>,
) -> Cow<'_, str> {
    let mut text = Cow::from(text);
    for _ in 0..MOST_PADDED_NUMBERS {
        let Some((before, rest)) = fault(&text).and_then(|span| text.split_at_checked(span.start))
        else {
            break;
        };
        let ends_a_value = |letter: char| letter.is_whitespace() || ",]}#".contains(letter);
        let (word, after) = rest.split_at(rest.find(ends_a_value).unwrap_or(rest.len()));
        if !is_padded_number(word) {
            break;
        }
        text = format!("{before}\"{word}\"{after}").into();
    }
    text
}
