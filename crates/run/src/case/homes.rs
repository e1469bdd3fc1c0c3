//! Finds the table that a misplaced key belongs in.

use serde::de::DeserializeOwned;
use toml::{Table, Value};

use super::lenient::Lenient;
use super::message::known_keys;

/// The dotted keys of `T`, down to those of its tables, that are `word` or end in `_word`.
/// Exact ones hide the others.
pub(super) fn homes<T: DeserializeOwned>(word: &str) -> Vec<String> {
    let mut keys = Vec::new();
    for outer in keys_of::<T>(None) {
        keys.extend(keys_of::<T>(Some(&outer)).iter().map(|inner| format!("{outer}.{inner}")));
        keys.push(outer);
    }
    let ending_in = |joint: char| {
        let ending = format!("{joint}{word}");
        Vec::from_iter(keys.iter().filter(|key| format!(".{key}").ends_with(&ending)).cloned())
    };
    Some(ending_in('.')).filter(|exact| !exact.is_empty()).unwrap_or_else(|| ending_in('_'))
}

/// Serde lists a table's keys only when it refuses one, so it is offered one that none has.
fn keys_of<T: DeserializeOwned>(table: Option<&str>) -> Vec<String> {
    let holding = |value: Value, key: &str| Table::from_iter([(key.to_owned(), value)]).into();
    let probe = table.into_iter().fold(holding(0.into(), "?"), holding);
    let refusal = T::deserialize(Lenient::new(&probe, None)).err();
    refusal.map(|refusal| known_keys(&refusal.to_string())).unwrap_or_default()
}
