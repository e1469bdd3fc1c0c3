//! Tables of numbers under a row of headings, as programs and spreadsheets save them.

use std::path::Path;

use haloflux_core::{Error, Result};

use crate::read_bytes;
use crate::text::decode;

/// The cells of a CSV file. They are parted by commas, semicolons or tabs, and may be quoted. Empty
/// rows and lines that start with `#` are passed over. Only the columns that are asked for have to
/// hold numbers, with a decimal point or a decimal comma.
#[derive(Clone, Debug)]
pub struct Columns {
    source: String,
    headings: Vec<String>,
    /// Each with the number of its line.
    rows: Vec<(u64, csv::StringRecord)>,
}

impl Columns {
    /// Reads a file in UTF-8 or UTF-16, plain or gzipped.
    pub fn read(path: &Path) -> Result<Self> {
        let refuse =
            |reason: &str| Error::Input(format!("cannot read {}: {reason}", path.display()));
        let bytes = read_bytes(path).map_err(|cause| refuse(&cause.to_string()))?;
        if bytes.starts_with(b"PK\x03\x04") || bytes.starts_with(&[0xd0, 0xcf, 0x11, 0xe0]) {
            return Err(refuse("it is a spreadsheet's own format: save it as CSV"));
        }
        match decode(&bytes) {
            text if text.contains('\0') => Err(refuse("it is not a text file")),
            text => Self::parse(&path.display().to_string(), &text),
        }
    }

    /// `source` names the text in messages.
    pub fn parse(source: &str, text: &str) -> Result<Self> {
        // Lines that are passed over are kept empty, so that the others keep their numbers.
        let text = text.replace("\r\n", "\n").replace(['\r', '\u{1a}'], "\n");
        let is_kept = |line: &&str| {
            let line = line.trim_start_matches(['"', ' ', '\t', '\u{feff}']);
            !(line.starts_with('#')
                || line.starts_with("sep=")
                || line.trim_matches([',', ';', '"', ' ', '\t']).is_empty())
        };
        let mut lines = (1..).zip(text.lines()).filter(|(_, line)| is_kept(line));
        let (_, first) = lines.next().ok_or_else(|| Error::Input(format!("{source} is empty")))?;
        let count = |&delimiter: &u8| first.bytes().filter(|&byte| byte == delimiter).count();
        let delimiter = b"\t;,".iter().copied().max_by_key(count).expect("there are three");
        let cells = |line: &str| {
            let mut format = csv::ReaderBuilder::new();
            format
                .has_headers(false)
                .delimiter(delimiter)
                .trim(csv::Trim::All)
                .buffer_capacity(line.len() + 1);
            format.from_reader(line.as_bytes()).into_records().flatten().next().unwrap_or_default()
        };
        Ok(Self {
            source: source.to_owned(),
            headings: cells(first)
                .iter()
                .map(|heading| heading.trim_matches('"').to_owned())
                .collect(),
            rows: lines.map(|(number, line)| (number, cells(line))).collect(),
        })
    }

    /// What messages call it.
    pub fn source(&self) -> &str {
        &self.source
    }

    /// The first row.
    pub fn headings(&self) -> &[String] {
        &self.headings
    }

    /// The finite numbers of the column with this number. An error names the line and the column.
    pub fn numbers(&self, column: usize) -> Result<Vec<f64>> {
        let filled = |cells: &mut dyn Iterator<Item = &str>| {
            cells.enumerate().filter(|cell| !cell.1.is_empty()).last().map_or(0, |cell| cell.0 + 1)
        };
        let width = filled(&mut self.headings.iter().map(String::as_str));
        let number = |(line, cells): &(u64, csv::StringRecord)| {
            let refuse =
                |fault: String| Error::Input(format!("{}, line {line}: {fault}", self.source));
            if filled(&mut cells.iter()) > width || cells.len() < width {
                let hint = match cells.len() > width {
                    true => "numbers with a decimal comma need quotes, or semicolons between them",
                    false => "the file may be cut short",
                };
                return Err(refuse(format!(
                    "it has {} cells under {width} headings: {hint}",
                    cells.len()
                )));
            }
            let (heading, cell) = (&self.headings[column], cells.get(column).unwrap_or_default());
            let plain = cell.trim_matches('"').replacen(',', ".", 1).replace('\u{2212}', "-");
            plain.parse().ok().filter(|number: &f64| number.is_finite()).ok_or_else(|| {
                refuse(match cell {
                    "" => format!("the cell under `{heading}` is empty"),
                    _ => format!("`{cell}` under `{heading}` is not a plain finite number"),
                })
            })
        };
        self.rows.iter().map(number).collect()
    }
}
