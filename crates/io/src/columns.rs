//! Tables of numbers under a row of headings, as programs and spreadsheets save them.

use std::path::Path;

use haloflux_core::{Error, Result};

use crate::files::{bad_input, read_bytes};
use crate::text::decode;

/// The cells of a CSV file. They are parted by commas, semicolons or tabs, and may be quoted. Empty
/// rows, titles, a row of units and lines that start with `# ` are passed over. Only the columns that are asked
/// for have to hold numbers, with a decimal point or a decimal comma, and perhaps with their thousands set apart.
#[derive(Clone, Debug)]
pub struct Columns {
    source: String,
    headings: Vec<String>,
    rows: Vec<csv::StringRecord>,
    delimiter: u8,
}

/// A flame of a thousand species on ten thousand points has less.
const MOST_BYTES: u64 = 256 << 20;

impl Columns {
    /// Reads a file in UTF-8 or UTF-16, plain or gzipped.
    pub fn read(path: &Path) -> Result<Self> {
        let bytes = read_bytes(path, MOST_BYTES).map_err(|cause| bad_input(path, cause))?;
        if bytes.starts_with(b"PK\x03\x04") || bytes.starts_with(&[0xd0, 0xcf, 0x11, 0xe0]) {
            return Err(bad_input(path, "it is a spreadsheet's own format: save it as CSV"));
        }
        match decode(&bytes) {
            text if text.contains('\0') => Err(bad_input(path, "it is not a text file")),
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
        // A line that is passed over stays as an empty cell, so that the reader counts it.
        let lines = Vec::from_iter(text.lines().map(|line| if is_kept(line) { line } else { " " }));
        let kept = Vec::from_iter(lines.iter().filter(|line| **line != " "));
        let middle =
            kept.get(kept.len() / 2).ok_or_else(|| Error::Input(format!("{source} is empty")))?;
        let delimiter =
            b";\t".iter().copied().find(|byte| middle.as_bytes().contains(byte)).unwrap_or(b',');
        let (text, mut format) = (lines.join("\n"), csv::ReaderBuilder::new());
        format.has_headers(false).flexible(true).delimiter(delimiter).trim(csv::Trim::All);
        let filled =
            |cells: &csv::StringRecord| cells.iter().filter(|cell| !cell.is_empty()).count();
        let mut rows = Vec::from_iter(format.from_reader(text.as_bytes()).into_records().flatten());
        rows.retain(|cells| filled(cells) > 0);
        // A title has few cells. Decimal commas without quotes give a row twice as many as its headings.
        let width = rows.last().map_or(0, filled);
        let start = rows.iter().position(|cells| 3 * filled(cells) > width).unwrap_or(0);
        let first = rows.drain(..rows.len().min(start + 1)).next_back().unwrap_or_default();
        let is_unit = |cell: &str| !cell.starts_with('#') && readings(cell) == [None; 2];
        if rows.first().is_some_and(|cells| cells.iter().all(is_unit)) {
            rows.remove(0);
        }
        let headings = first.iter().map(|heading| heading.trim_matches('"').to_owned()).collect();
        Ok(Self { source: source.to_owned(), headings, rows, delimiter })
    }

    /// The decimal mark of the first cell that can have only one, in this column or else in any.
    /// Without such a cell, a file whose cells are parted by commas has points.
    fn decimal_mark(&self, column: usize) -> Option<char> {
        let shown = |cell: &str| match readings(cell) {
            [Some(_), None] => Some('.'),
            [None, Some(_)] => Some(','),
            _ => None,
        };
        let own = self.rows.iter().filter_map(|cells| cells.get(column));
        let first = own.chain(self.rows.iter().flatten()).find_map(shown);
        first.or((self.delimiter == b',').then_some('.'))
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
        let mark = self.decimal_mark(column);
        let number = |cells: &csv::StringRecord| {
            let line = cells.position().map_or(0, csv::Position::line);
            let refuse =
                |fault: String| Error::Input(format!("{}, line {line}: {fault}", self.source));
            if filled(&mut cells.iter()) > width || cells.len() < width {
                let hint = match cells.len() > width {
                    true => "numbers with a decimal comma need quotes, or semicolons between them",
                    false => "the file may be cut short",
                };
                let count = cells.len();
                return Err(refuse(format!("it has {count} cells under {width} headings: {hint}")));
            }
            let (heading, cell) = (&self.headings[column], cells.get(column).unwrap_or_default());
            let problem = match (mark, readings(cell)) {
                (Some('.'), [Some(number), _]) | (Some(','), [_, Some(number)]) => {
                    return Ok(number);
                }
                (None, [Some(number), other]) if other == Some(number) => return Ok(number),
                _ if cell.is_empty() => {
                    return Err(refuse(format!("the cell under `{heading}` is empty")));
                }
                (_, [None, None]) => "is not a plain finite number".into(),
                (Some(mark), _) => {
                    format!("has another decimal mark than other cells, which have `{mark}`")
                }
                (None, _) => {
                    "may have decimals or thousands: save the numbers with more digits".into()
                }
            };
            Err(refuse(format!("`{cell}` under `{heading}` {problem}")))
        };
        self.rows.iter().map(number).collect()
    }
}

/// What a cell means if its decimal mark is a point, and if it is a comma.
fn readings(cell: &str) -> [Option<f64>; 2] {
    ['.', ','].map(|mark| parse_number(cell, mark))
}

fn parse_number(cell: &str, mark: char) -> Option<f64> {
    let cell = cell.trim_matches('"').replace('\u{2212}', "-");
    let (whole, fraction) = cell.split_once(mark).unwrap_or((&cell, ""));
    // U+FFFD stands for the no-break space or the apostrophe of a file that is not UTF-8.
    let separators = [',', '.', ' ', '\'', '\u{a0}', '\u{202f}', '\u{2019}', '\u{fffd}'];
    let groups = Vec::from_iter(whole.split(separators));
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
    fn a_mark_that_no_cell_settles_is_refused_unless_commas_part_the_cells() {
        let first = |text| Columns::parse("t.csv", text).unwrap().numbers(0);
        assert_eq!(first("a,b\n1.500,2\n").unwrap(), [1.5]);
        assert_eq!(first("a;b\n1.500;0,5\n").unwrap(), [1500.0]);
        assert_eq!(first("a;b\n15;2\n").unwrap(), [15.0]);
        let message = first("# made up\n\na;b\n1.500;2\n").unwrap_err().to_string();
        assert!(message.contains("line 4: `1.500` under `a` may have decimals or"), "{message}");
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
