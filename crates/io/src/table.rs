//! CSV tables that grow with a run, and the text in their cells.

use std::fs::File;
use std::io::{self, BufRead, BufReader, Write};
use std::path::{Path, PathBuf};

use haloflux_core::{Error, Result};

use crate::{set_aside, unreadable};

/// A CSV file whose rows start with a step and a time, in rising order. Rows are written at once,
/// so it can be watched.
#[derive(Debug)]
pub struct Table {
    file: File,
    path: PathBuf,
    rows: u64,
    /// The step of the last row that was added, and the rows before that step.
    latest: Option<[u64; 2]>,
    /// Where a file with other columns was moved to.
    pub set_aside: Option<PathBuf>,
}

impl Table {
    /// The first line of a table with these columns after the step and the time.
    pub fn heading(columns: impl IntoIterator<Item = impl AsRef<str>>) -> String {
        let is_plain = |name: &str| {
            name.starts_with(char::is_alphanumeric)
                && name.chars().all(|c| c.is_alphanumeric() || "_-. ".contains(c))
        };
        let cell = |name: &str| if is_plain(name) { name.to_owned() } else { text_cell(name) };
        let add = |line: String, name: String| line + "," + &name;
        columns.into_iter().map(|name| cell(name.as_ref())).fold("step,time".to_owned(), add) + "\n"
    }

    /// Goes on from the rows before `step`, and drops the others and any that a crash has cut off.
    /// A missing file is started, and so is one with another `heading`, which is set aside.
    pub fn open(path: &Path, heading: &str, step: u64) -> Result<Self> {
        let open = || -> io::Result<Self> {
            let open = || File::options().read(true).append(true).create(true).open(path);
            let mut file = open()?;
            let (found, mut moved) = (rows_to_keep(&file, heading, step)?, None);
            if found.is_none() {
                moved = Some(set_aside(path)?);
                file = open()?;
            }
            let [bytes, rows] = found.unwrap_or_default();
            file.set_len(bytes)?;
            if bytes == 0 {
                file.write_all(heading.as_bytes())?;
            }
            Ok(Self { file, path: path.to_owned(), rows, latest: None, set_aside: moved })
        };
        open().map_err(Error::writing(path))
    }

    /// Where it is.
    pub fn path(&self) -> &Path {
        &self.path
    }

    /// Its rows before `step`, which is not before that of the last row.
    pub fn rows_before(&self, step: u64) -> u64 {
        self.latest.filter(|latest| latest[0] >= step).map_or(self.rows, |latest| latest[1])
    }

    /// Adds a row for each pair of leading cells and numbers. Each number gets the digits that
    /// bring back its bits.
    pub fn append<'a>(
        &mut self,
        step: u64,
        time: f64,
        rows: impl IntoIterator<Item = (&'a [String], Vec<f64>)>,
    ) -> Result<()> {
        let row = |(cells, numbers): (&[String], Vec<f64>)| {
            let cells =
                cells.iter().cloned().chain(numbers.iter().map(|number| format!("{number:?}")));
            format!("{step},{time:?},{}\n", cells.collect::<Vec<_>>().join(","))
        };
        let rows = Vec::from_iter(rows.into_iter().map(row));
        self.latest = Some([step, self.rows_before(step)]);
        self.rows += rows.len() as u64;
        self.file.write_all(rows.concat().as_bytes()).map_err(Error::writing(&self.path))
    }

    /// Waits until it is on the disk.
    pub fn sync(&self) -> Result<()> {
        self.file.sync_data().map_err(Error::writing(&self.path))
    }

    /// Reads back a table of numbers: at most `most` evenly spaced rows, and the last.
    pub fn thinned_rows(&self, most: u64) -> Result<Vec<Vec<f64>>> {
        let read = || -> io::Result<_> {
            let (mut nth, mut rows) = (0, Vec::new());
            for line in BufReader::new(File::open(&self.path)?).split(b'\n') {
                let line = line?;
                if step_of_row(&line).is_none() {
                    continue;
                }
                if nth % self.rows.div_ceil(most).max(1) == 0 || nth + 1 == self.rows {
                    let number = |cell: &str| cell.trim().parse().unwrap_or(f64::NAN);
                    rows.push(String::from_utf8_lossy(&line).split(',').map(number).collect());
                }
                nth += 1;
            }
            Ok(rows)
        };
        read().map_err(unreadable(&self.path))
    }
}

/// A line without its end, or the byte-order mark that an editor may have put before it.
pub fn bare_line(line: &[u8]) -> &[u8] {
    line.strip_prefix("\u{feff}".as_bytes()).unwrap_or(line).trim_ascii_end()
}

/// The step with which a row starts. A crash can leave zero bytes in place of rows.
pub fn step_of_row(line: &[u8]) -> Option<u64> {
    let cell = line.split(|&byte| byte == b',').next().filter(|_| !line.contains(&0))?;
    str::from_utf8(cell).ok()?.parse().ok()
}

/// The bytes and the number of the whole rows before `step`. `None` if the file has another heading.
fn rows_to_keep(file: &File, heading: &str, step: u64) -> io::Result<Option<[u64; 2]>> {
    let (mut reader, mut line, heading) = (BufReader::new(file), Vec::new(), heading.trim_end());
    let (mut bytes, mut rows) = (reader.read_until(b'\n', &mut line)? as u64, 0);
    if !line.ends_with(b"\n") || bare_line(&line) != heading.as_bytes() {
        let is_cut = !line.ends_with(b"\n") && heading.as_bytes().starts_with(bare_line(&line));
        return Ok(is_cut.then_some([0; 2]));
    }
    loop {
        line.clear();
        reader.read_until(b'\n', &mut line)?;
        let row = step_of_row(&line);
        if !line.ends_with(b"\n") || row.is_some_and(|row| row >= step) {
            return Ok(Some([bytes, rows]));
        }
        (bytes, rows) = (bytes + line.len() as u64, rows + u64::from(row.is_some()));
    }
}

/// A user's name as a cell that stays text, on one line. Spreadsheets would run one that starts like
/// a formula, so that gets an apostrophe.
pub fn text_cell(name: &str) -> String {
    let name = name.replace(char::is_control, " ");
    let guard = if name.trim_start().starts_with(['=', '+', '-', '@']) { "'" } else { "" };
    format!("\"{guard}{}\"", name.replace('"', "\"\""))
}

#[cfg(test)]
mod tests {
    use std::fs;

    use super::*;

    #[test]
    fn reopening_keeps_only_whole_rows_before_the_step() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("table.csv");
        for (before, after, rows) in [
            ("step,time,a\n0,0,1\n4,4,2\n8,8,3\n", "step,time,a\n0,0,1\n4,4,2\n", 2),
            ("step,time,a\r\n0,0,1\r\n4,4,", "step,time,a\r\n0,0,1\r\n", 1),
            ("step,ti", "step,time,a\n", 0),
            ("step,time,b\n0,0,1\n", "step,time,a\n", 0),
            ("step,time,a\r0,0,1\r", "step,time,a\n", 0),
        ] {
            fs::write(&path, before).unwrap();
            let mut table = Table::open(&path, &Table::heading(["a"]), 8).unwrap();
            table.append(8, 0.1, [(&[][..], vec![1e-7])]).unwrap();
            assert_eq!(fs::read_to_string(&path).unwrap(), format!("{after}8,0.1,1e-7\n"));
            assert_eq!([8, 9].map(|step| table.rows_before(step)), [rows, rows + 1]);
        }
        let old = ["csv.old", "csv.2.old"].map(|end| fs::read_to_string(path.with_extension(end)));
        assert_eq!(old.map(Result::unwrap), ["step,time,b\n0,0,1\n", "step,time,a\r0,0,1\r"]);
    }
}
