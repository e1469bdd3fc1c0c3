//! A table of results.

use std::fmt;

use serde::Serialize;
use serde_json::{Map, Value, json};

use crate::Quartiles;

/// A table with more timings in a row than this shows only their medians as text.
const MOST_SPREADS_SHOWN: usize = 3;

#[derive(Clone, Debug, PartialEq, Serialize)]
#[serde(untagged)]
pub(crate) enum TableCell {
    Text(String),
    Flag(bool),
    Count(usize),
    Number(f64),
    Spread(Quartiles),
    Empty,
}

impl TableCell {
    /// Its value, and the ends of its spread if it has one.
    pub fn texts(&self) -> (String, Option<String>) {
        match self {
            Self::Text(text) => (text.clone(), None),
            Self::Flag(flag) => (if *flag { "yes" } else { "no" }.into(), None),
            Self::Count(count) => (count.to_string(), None),
            Self::Number(number) => (figures(*number), None),
            Self::Spread(Quartiles { low, median, high }) => {
                (figures(*median), Some(format!("{} to {}", figures(*low), figures(*high))))
            }
            Self::Empty => (String::new(), None),
        }
    }
}

macro_rules! cell_from {
    ($($source:ty => $variant:ident),*) => {$(
        impl From<$source> for TableCell {
            fn from(value: $source) -> Self {
                Self::$variant(value.into())
            }
        }
    )*};
}
cell_from!(&str => Text, &String => Text, String => Text);
cell_from!(bool => Flag, usize => Count, f64 => Number, Quartiles => Spread);

/// A row of [`TableCell`]s, from values of different types.
macro_rules! cells {
    ($($value:expr),* $(,)?) => { vec![$($crate::report::TableCell::from($value)),*] };
}
pub(crate) use cells;

impl<T: Into<TableCell>> From<Option<T>> for TableCell {
    fn from(value: Option<T>) -> Self {
        value.map_or(Self::Empty, Into::into)
    }
}

/// A number to three digits, or from 100 on to four.
pub(crate) fn figures(number: f64) -> String {
    match number.abs() {
        0.0 => "0".into(),
        1e9.. | ..1e-4 => format!("{number:.2e}"),
        999.95.. => format!("{number:.0}"),
        99.95.. => format!("{number:.1}"),
        size => format!("{number:.0$}", (2 - (size * 1.0005).log10().floor() as i32) as usize),
    }
}

#[derive(Clone, Debug)]
pub(crate) struct Sheet {
    /// Its name in JSON.
    key: String,
    pub title: String,
    pub headings: Vec<String>,
    pub rows: Vec<Vec<TableCell>>,
}

impl Sheet {
    /// `name` is its key in JSON, once it is in snake case.
    pub fn new(name: &str, title: impl Into<String>, headings: &[&str]) -> Self {
        Self { key: snake_case(name), title: title.into(), headings: Vec::new(), rows: Vec::new() }
            .with_columns(headings)
    }

    pub fn with_columns(mut self, headings: impl IntoIterator<Item = impl ToString>) -> Self {
        self.headings.extend(headings.into_iter().map(|heading| heading.to_string()));
        self
    }

    /// Adds a row that starts with the cells of `row`, and goes on with values of one type.
    pub fn add_with(
        &mut self,
        mut row: Vec<TableCell>,
        values: impl IntoIterator<Item = impl Into<TableCell>>,
    ) {
        row.extend(values.into_iter().map(Into::into));
        self.add(row);
    }

    /// Adds a row. A short one ends in empty cells.
    pub fn add(&mut self, mut row: Vec<TableCell>) {
        assert!(row.len() <= self.headings.len(), "every cell has a heading");
        row.resize(self.headings.len(), TableCell::Empty);
        self.rows.push(row);
    }

    /// Whether a column holds words, which are set flush left.
    pub fn is_text(&self, column: usize) -> bool {
        self.rows.iter().any(|row| matches!(row[column], TableCell::Text(_)))
    }

    pub fn to_json(&self) -> (String, Value) {
        let object = |row: &Vec<TableCell>| -> Map<_, _> {
            let keys = self.headings.iter().map(|heading| snake_case(heading));
            keys.zip(row.iter().map(|cell| json!(cell))).collect()
        };
        (self.key.clone(), self.rows.iter().map(object).collect())
    }
}

impl fmt::Display for Sheet {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let spreads = |row: &Vec<TableCell>| {
            row.iter().filter(|cell| matches!(cell, TableCell::Spread(_))).count()
        };
        let shows_spreads = self.rows.iter().all(|row| spreads(row) <= MOST_SPREADS_SHOWN);
        let text = |cell: &TableCell| match cell.texts() {
            (value, Some(spread)) if shows_spreads => format!("{value} ({spread})"),
            (value, _) => value,
        };
        let rows = self.rows.iter().map(|row| row.iter().map(text).collect());
        let lines: Vec<Vec<String>> = std::iter::once(self.headings.clone()).chain(rows).collect();
        writeln!(f, "{}", self.title)?;
        for line in &lines {
            let padded = line.iter().enumerate().map(|(column, text)| {
                let width =
                    lines.iter().map(|line| line[column].chars().count()).max().unwrap_or(0);
                match self.is_text(column) {
                    true => format!("  {text:<width$}"),
                    false => format!("  {text:>width$}"),
                }
            });
            writeln!(f, "{}", padded.collect::<String>().trim_end())?;
        }
        Ok(())
    }
}

/// `bandwidth (GB/s)` becomes `bandwidth_gb_per_s`.
fn snake_case(words: &str) -> String {
    let spelled =
        words.replace('µ', "u").replace('/', " per ").replace('%', " percent ").to_lowercase();
    let words = spelled.split(|letter: char| !letter.is_ascii_alphanumeric());
    words.filter(|word| !word.is_empty()).collect::<Vec<_>>().join("_")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn numbers_keep_their_digits_where_they_round_up() {
        let numbers = [0.012345, 0.99996, 9.9996, 85.307, 99.96, 113.816, 12345.6, -3.14159e-7];
        assert_eq!(
            numbers.map(figures),
            ["0.0123", "1.00", "10.0", "85.3", "100.0", "113.8", "12346", "-3.14e-7"]
        );
    }

    #[test]
    fn a_sheet_is_aligned_as_text_and_keyed_as_json() {
        let mut sheet =
            Sheet::new("two-sided", "Rings", &["way", "latency (µs)", "bandwidth (GB/s)"]);
        sheet.add(cells!["put", Quartiles { low: 1.0, median: 1.5, high: 2.0 }]);
        assert_eq!(
            sheet.to_string(),
            "Rings\n  way         latency (µs)  bandwidth (GB/s)\n  put  1.50 (1.00 to 2.00)\n"
        );
        let row = json!({ "way": "put", "latency_us": { "low": 1.0, "median": 1.5, "high": 2.0 }, "bandwidth_gb_per_s": null });
        assert_eq!(sheet.to_json(), ("two_sided".into(), json!([row])));
    }
}
