//! Tables of numbers under a row of headings, as programs and spreadsheets save them.

use std::path::Path;

use haloflux_core::{Error, Result};

use crate::read_bytes;
use crate::text::decode;

/// The cells of a CSV file. They are parted by commas, semicolons or tabs, and may be quoted. Empty
/// rows, titles, a row of units and lines that start with `# ` are passed over. Only the columns that are asked
/// for have to hold numbers, with a decimal point or a decimal comma, and perhaps with their thousands set apart.
#[derive(Clone, Debug)]
pub struct Columns {
    source: String,
    headings: Vec<String>,
    /// Each with the number of its line.
    rows: Vec<(u64, csv::StringRecord)>,
    /// The decimal mark: whichever of a point and a comma more cells have.
    mark: char,
}

/// A flame of a thousand species on ten thousand points has less.
const MOST_BYTES: u64 = 256 << 20;

impl Columns {
    /// Reads a file in UTF-8 or UTF-16, plain or gzipped.
    pub fn read(path: &Path) -> Result<Self> {
        let refuse =
            |reason: &str| Error::Input(format!("cannot read {}: {reason}", path.display()));
        let bytes = read_bytes(path, MOST_BYTES).map_err(|cause| refuse(&cause.to_string()))?;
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
        let text = text.replace("\r\n", "\n").replace(['\r', '\u{1a}'], "\n");
        // A spreadsheet's errors start with `#` too, but no space follows it.
        let is_kept = |line: &str| {
            let line = line.trim_matches([',', ';', '"', ' ', '\t', '\u{feff}']);
            !(line.is_empty() || line == "#" || line.starts_with("# ") || line.starts_with("sep="))
        };
        let lines = Vec::from_iter((1..).zip(text.lines()).filter(|(_, line)| is_kept(line)));
        let (_, last) = lines.last().ok_or_else(|| Error::Input(format!("{source} is empty")))?;
        // A title has few cells. Decimal commas without quotes give a row twice as many as its headings.
        let filled = |line: &str, delimiter| {
            split(line, delimiter).iter().filter(|cell| !cell.is_empty()).count()
        };
        let is_wide =
            |line: &str| 3 * filled(line, delimiter_of(line)) > filled(last, delimiter_of(last));
        let start = lines.iter().position(|(_, line)| is_wide(line)).unwrap_or(0);
        let (first, delimiter) = (lines[start].1, delimiter_of(lines[start].1));
        let cells = |line: &str| split(line, delimiter);
        let mut rows =
            Vec::from_iter(lines[start + 1..].iter().map(|&(number, line)| (number, cells(line))));
        let is_unit = |cell: &str| {
            !cell.starts_with('#')
                && ['.', ','].iter().all(|&mark| parse_number(cell, mark).is_none())
        };
        if rows.first().is_some_and(|row| row.1.iter().all(is_unit)) {
            rows.remove(0);
        }
        let having = |&mark: &char| {
            rows.iter().flat_map(|row| &row.1).filter(|cell| cell.contains(mark)).count()
        };
        Ok(Self {
            mark: [',', '.'].into_iter().max_by_key(having).expect("there are two"),
            source: source.to_owned(),
            headings: cells(first)
                .iter()
                .map(|heading| heading.trim_matches('"').to_owned())
                .collect(),
            rows,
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
            parse_number(cell, self.mark).ok_or_else(|| {
                refuse(match cell {
                    "" => format!("the cell under `{heading}` is empty"),
                    _ if ['.', ','].iter().any(|&mark| parse_number(cell, mark).is_some()) => format!(
                        "`{cell}` under `{heading}` has another decimal mark than most cells, which have `{}`",
                        self.mark
                    ),
                    _ => format!("`{cell}` under `{heading}` is not a plain finite number"),
                })
            })
        };
        self.rows.iter().map(number).collect()
    }
}

fn delimiter_of(line: &str) -> u8 {
    let count = |&delimiter: &u8| line.bytes().filter(|&byte| byte == delimiter).count();
    b",\t;".iter().copied().max_by_key(count).expect("there are three")
}

fn split(line: &str, delimiter: u8) -> csv::StringRecord {
    let mut format = csv::ReaderBuilder::new();
    format
        .has_headers(false)
        .delimiter(delimiter)
        .trim(csv::Trim::All)
        .buffer_capacity(line.len() + 1);
    format.from_reader(line.as_bytes()).into_records().flatten().next().unwrap_or_default()
}

fn parse_number(cell: &str, mark: char) -> Option<f64> {
    let cell = cell.trim_matches('"').replace('\u{2212}', "-");
    let (whole, fraction) = cell.split_once(mark).unwrap_or((&cell, ""));
    let groups =
        Vec::from_iter(whole.split([',', '.', ' ', '\'', '\u{a0}', '\u{202f}', '\u{2019}']));
    let is_thousand =
        |group: &&str| group.len() == 3 && group.bytes().all(|byte| byte.is_ascii_digit());
    let is_grouped =
        groups[1..].iter().all(is_thousand) && !groups[0].trim_start_matches('-').starts_with('0');
    let point = if cell.contains(mark) { "." } else { "" };
    let number: f64 = format!("{}{point}{fraction}", groups.concat()).parse().ok()?;
    (number.is_finite() && (groups.len() == 1 || is_grouped)).then_some(number)
}

#[cfg(test)]
mod tests {
    use super::{Columns, parse_number};

    #[test]
    fn a_stray_decimal_mark_is_named() {
        let table = Columns::parse("t.csv", "a;b\n0,5;1,5\n0.25;2,5\n").unwrap();
        let message = table.numbers(0).unwrap_err().to_string();
        assert!(message.contains("line 3: `0.25` under `a` has another decimal mark"), "{message}");
    }

    #[test]
    fn thousands_are_told_from_decimals() {
        for (cell, mark, right) in [
            ("2,376", '.', Some(2376.0)),
            ("2,376", ',', Some(2.376)),
            ("-1.234.567,5", ',', Some(-1234567.5)),
            ("1\u{a0}175,25", ',', Some(1175.25)),
            ("1,5E-03", ',', Some(0.0015)),
            ("1e5", '.', Some(1e5)),
            ("2,37", '.', None),
            ("0,125", '.', None),
            ("12%", '.', None),
            ("NaN", '.', None),
        ] {
            assert_eq!(parse_number(cell, mark), right, "{cell}");
        }
    }
}
