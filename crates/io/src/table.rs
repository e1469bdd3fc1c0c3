use std::fs::{self, File, OpenOptions};
use std::io::{self, BufRead, BufReader, Write};
use std::path::{Path, PathBuf};

use haloflux_core::{Error, Result};

/// A CSV file whose rows start with a step and a time, in rising order. Rows are written at once,
/// so it can be watched.
#[derive(Debug)]
pub struct Table {
    file: File,
    path: PathBuf,
}

impl Table {
    /// Goes on from the rows before `step`, and drops the others and any that a crash has cut off.
    /// A missing file is started. One with other columns is moved aside, to end in `.old`.
    pub fn open(path: &Path, columns: &[&str], step: u64) -> Result<Self> {
        let header = [&["step", "time"], columns].concat().join(",");
        let open = || -> io::Result<File> {
            let open = || OpenOptions::new().read(true).append(true).create(true).open(path);
            let mut file = open()?;
            let kept = match bytes_to_keep(&file, &header, step)? {
                Some(kept) => kept,
                None => {
                    fs::rename(path, path.with_extension("csv.old"))?;
                    file = open()?;
                    0
                }
            };
            file.set_len(kept)?;
            if kept == 0 {
                file.write_all(format!("{header}\n").as_bytes())?;
            }
            Ok(file)
        };
        Ok(Self { file: open().map_err(Error::writing(path))?, path: path.to_owned() })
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
        let text: String = rows.into_iter().map(row).collect();
        self.file.write_all(text.as_bytes()).map_err(Error::writing(&self.path))
    }

    /// Waits until it is on the disk.
    pub fn sync(&self) -> Result<()> {
        self.file.sync_data().map_err(Error::writing(&self.path))
    }

    /// Reads back a table of numbers: at most `most` evenly spaced rows, and the last.
    pub fn thinned_rows(&self, most: usize) -> Result<Vec<Vec<f64>>> {
        let read = || -> io::Result<_> {
            let lines = || {
                Ok::<_, io::Error>(
                    BufReader::new(File::open(&self.path)?).lines().skip(1).map_while(Result::ok),
                )
            };
            let count = lines()?.count();
            let chosen = lines()?
                .enumerate()
                .filter(|(nth, _)| nth % count.div_ceil(most) == 0 || nth + 1 == count);
            Ok(chosen
                .map(|(_, line)| {
                    line.split(',').map(|cell| cell.parse().unwrap_or(f64::NAN)).collect()
                })
                .collect())
        };
        read().map_err(Error::writing(&self.path))
    }
}

/// `None` if the file has another header.
fn bytes_to_keep(file: &File, header: &str, step: u64) -> io::Result<Option<u64>> {
    let (mut reader, mut line, mut kept) = (BufReader::new(file), Vec::new(), 0);
    while reader.read_until(b'\n', &mut line)? > 0 && line.ends_with(b"\n") {
        let text = String::from_utf8_lossy(&line);
        let row = text.split(',').next().and_then(|cell| cell.parse::<u64>().ok());
        match kept {
            0 if text.trim_start_matches('\u{feff}').trim_end() != header => return Ok(None),
            1.. if row.is_some_and(|row| row >= step) => break,
            _ => kept += line.len() as u64,
        }
        line.clear();
    }
    Ok(Some(kept))
}

/// A user's one-line name as a cell that stays text. Spreadsheets would run one that starts like a
/// formula, so that gets an apostrophe.
pub fn text_cell(name: &str) -> String {
    let guard = if name.trim_start().starts_with(['=', '+', '-', '@']) { "'" } else { "" };
    format!("\"{guard}{}\"", name.replace('"', "\"\""))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn reopening_keeps_only_whole_rows_before_the_step() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("table.csv");
        for (before, after) in [
            ("step,time,a\n0,0,1\n4,4,2\n8,8,3\n", "step,time,a\n0,0,1\n4,4,2\n"),
            ("step,time,a\r\n0,0,1\r\n4,4,", "step,time,a\r\n0,0,1\r\n"),
            ("step,ti", "step,time,a\n"),
            ("step,time,b\n0,0,1\n", "step,time,a\n"),
        ] {
            fs::write(&path, before).unwrap();
            Table::open(&path, &["a"], 8).unwrap().append(8, 0.1, [(&[][..], vec![1e-7])]).unwrap();
            assert_eq!(fs::read_to_string(&path).unwrap(), format!("{after}8,0.1,1e-7\n"));
        }
        assert_eq!(
            fs::read_to_string(path.with_extension("csv.old")).unwrap(),
            "step,time,b\n0,0,1\n"
        );
    }
}
