use std::fmt;
use std::str::FromStr;

use haloflux_core::{Error, Result};
use toml::{Table, Value};

use super::{child, spelling};

const MOST_STEPS: usize = 16;

/// `KEY=VALUE`, which replaces one key of a case, as in `lbm.solids.0.sphere.radius=4`.
///
/// The value is TOML, or else a bare word. `KEY=` removes the key.
#[derive(Clone, Debug, PartialEq)]
pub struct Override {
    key: String,
    text: String,
    value: Option<Value>,
    /// The value with each number, flag and date as it was typed.
    spelling: Option<Value>,
}

impl Override {
    /// The dotted key.
    pub fn key(&self) -> &str {
        &self.key
    }

    /// The value as it was written. It is empty for a removal.
    pub fn value_text(&self) -> &str {
        &self.text
    }

    /// The strings and the typed numbers in its value, any of which may be a path.
    pub(super) fn strings(&self) -> Vec<&str> {
        let (mut values, mut strings) =
            (Vec::from_iter(self.value.iter().chain(&self.spelling)), Vec::new());
        while let Some(value) = values.pop() {
            strings.extend(value.as_str());
            values.extend(value.as_array().into_iter().flatten());
            values.extend(value.as_table().into_iter().flat_map(Table::values));
        }
        strings
    }

    /// Changes a case's values, and their spellings with them.
    pub(super) fn apply(&self, root: &mut Value, spellings: &mut Value) -> Result<(), String> {
        self.put(root, self.value.as_ref())?;
        self.put(spellings, self.spelling.as_ref())
    }

    fn put(&self, root: &mut Value, value: Option<&Value>) -> Result<(), String> {
        let steps: Vec<&str> = self.key.split('.').collect();
        let missing = |depth: usize| format!("the case has no `{}`", steps[..=depth].join("."));
        let mut place = root;
        for (depth, &step) in steps.iter().enumerate() {
            match (&mut *place, value) {
                (Value::Table(table), Some(_)) => {
                    _ = table.entry(step).or_insert_with(|| Table::new().into())
                }
                (parent, None) if depth + 1 == steps.len() => {
                    return remove(parent, step).ok_or_else(|| missing(depth));
                }
                _ => {}
            }
            place = child(place, step).ok_or_else(|| missing(depth))?;
        }
        *place = value.expect("a removal has returned").clone();
        Ok(())
    }
}

fn remove(parent: &mut Value, step: &str) -> Option<()> {
    match parent {
        Value::Array(items) => {
            _ = items.remove(step.parse().ok().filter(|&nth| nth < items.len())?)
        }
        other => _ = other.as_table_mut()?.remove(step)?,
    }
    Some(())
}

impl FromStr for Override {
    type Err = Error;

    fn from_str(setting: &str) -> Result<Self> {
        let parts = setting.split_once('=').map(|(key, text)| (key.trim(), text.trim()));
        let Some((key, text)) = parts.filter(|(key, _)| !key.split('.').any(str::is_empty)) else {
            return Err(Error::Input("expected KEY=VALUE, as in run.steps=100".into()));
        };
        if key.split('.').count() > MOST_STEPS {
            return Err(Error::Input(format!("a key has at most {MOST_STEPS} parts")));
        }
        let (value, spelling) = (!text.is_empty()).then(|| loose_value(text)).unzip();
        Ok(Self { key: key.to_owned(), text: text.to_owned(), value, spelling })
    }
}

impl fmt::Display for Override {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{}={}", self.key, self.text)
    }
}

/// A value and its spelling. A shell strips quotes, so a word that is no TOML is a string, within a
/// flat list too.
fn loose_value(text: &str) -> (Value, Value) {
    let quoted = spelling::quote_padded_numbers(text, |text| text.parse::<Value>().err()?.span());
    let list = text.strip_prefix('[').and_then(|rest| rest.strip_suffix(']'));
    let number = || text.parse::<f64>().ok().map(|number| (number.into(), text.into()));
    let toml = quoted.parse().ok().zip(spelling::of_value(&quoted));
    toml.or_else(number).unwrap_or_else(|| match list {
        Some(items) if !items.contains(['[', '{']) => {
            let (values, spellings) = items.split(',').map(str::trim).map(loose_value).unzip();
            (Value::Array(values), Value::Array(spellings))
        }
        _ => (text.into(), text.into()),
    })
}
