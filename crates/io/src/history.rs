use std::fs::File;
use std::io::Write;
use std::path::{Path, PathBuf};

use haloflux_core::{Error, Result};

/// A CSV file with one row per check. Each row is written at once, so it can be watched.
#[derive(Debug)]
pub struct History {
    file: File,
    path: PathBuf,
}

impl History {
    /// Starts the file. Its columns are `step`, `time` and then `quantities`.
    pub fn create(path: &Path, quantities: &[&str]) -> Result<Self> {
        let file = File::create(path).map_err(Error::writing(path))?;
        let mut history = Self { file, path: path.to_owned() };
        history.write_line([&["step", "time"], quantities].concat().join(","))?;
        Ok(history)
    }

    /// Adds a row, each number with the digits that bring back its bits.
    pub fn append(
        &mut self,
        step: u64,
        time: f64,
        values: impl Iterator<Item = f64>,
    ) -> Result<()> {
        let numbers: String =
            std::iter::once(time).chain(values).map(|v| format!(",{v:?}")).collect();
        self.write_line(format!("{step}{numbers}"))
    }

    fn write_line(&mut self, line: String) -> Result<()> {
        self.file.write_all((line + "\n").as_bytes()).map_err(Error::writing(&self.path))
    }
}
