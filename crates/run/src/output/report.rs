//! The text file that a solver fills, and how it goes on after a restart.

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use haloflux_core::{Error, Result};
use haloflux_io::checkpoint::LoopState;
use haloflux_io::{bare_line, if_found, set_aside, step_of_row};

use crate::Solver;

pub(super) struct ReportFile {
    file: File,
    path: PathBuf,
    pub lines: u64,
    /// Where a file with other contents was moved to.
    pub set_aside: Option<PathBuf>,
    /// Whether the lines that it had at the checkpoint are all there.
    pub is_whole: bool,
}

/// What is to become of the whole lines that a file has.
#[derive(Default)]
struct Revision<'a> {
    kept: usize,
    /// Whether the rest tells of the time before the checkpoint, and differs from what is known of that.
    conflicts: bool,
    added: Vec<&'a str>,
    is_whole: bool,
}

impl ReportFile {
    /// Brings the file to the solver's present step, at which the loop had made this `progress`.
    pub fn open(
        folder: &Path,
        name: &str,
        solver: &mut dyn Solver,
        progress: &LoopState,
    ) -> Result<Self> {
        let (path, heading) = (folder.join(name), solver.description().report_heading.clone());
        let known = solver.hooks().restart_report().then(|| solver.hooks().take_report());
        let open = || -> io::Result<Self> {
            let text = if_found(fs::read(&path))?.unwrap_or_default();
            let mut lines = Vec::from_iter(text.split_inclusive(|&byte| byte == b'\n'));
            // A crash may have cut the heading short.
            let differs = |first: &&[u8]| match first.ends_with(b"\n") {
                true => !heading.is_empty() && bare_line(first) != bare_line(heading.as_bytes()),
                false => !heading.as_bytes().starts_with(bare_line(first)),
            };
            let is_other = name.ends_with(".csv") && lines.first().is_some_and(differs);
            lines.retain(|line| line.ends_with(b"\n") && !is_other);
            let count = progress.rows.get(name).copied();
            let revision = match &known {
                Some(known) => Revision::by_rows(&lines, known, (solver.step(), count), progress),
                None => Revision::by_length(&lines, count, progress),
            };
            let moved = (is_other || revision.conflicts).then(|| set_aside(&path)).transpose()?;
            let file = File::options().append(true).create(true).open(&path)?;
            let kept = lines[..revision.kept].concat();
            file.set_len(if moved.is_some() { 0 } else { kept.len() as u64 })?;
            (&file).write_all(if moved.is_some() { &kept } else { &[] })?;
            let (lines, is_whole) = (revision.kept as u64, revision.is_whole);
            let mut report = Self { file, path: path.clone(), lines, set_aside: moved, is_whole };
            report.write(if lines == 0 { &heading } else { "" })?;
            report.write(&revision.added.concat()).map(|()| report)
        };
        open().map_err(Error::writing(&path))
    }

    fn write(&mut self, text: &str) -> io::Result<()> {
        self.lines += text.matches('\n').count() as u64;
        self.file.write_all(text.as_bytes())
    }

    pub fn append(&mut self, text: &str) -> Result<()> {
        self.write(text).map_err(Error::writing(&self.path))
    }

    pub fn sync(&self) -> Result<()> {
        self.file.sync_data().map_err(Error::writing(&self.path))
    }
}

impl<'a> Revision<'a> {
    /// For a table whose rows up to `step` are `known`, but for any that a lost journal held.
    fn by_rows(
        lines: &[&[u8]],
        known: &'a str,
        (step, count): (u64, Option<u64>),
        progress: &LoopState,
    ) -> Self {
        let known = Vec::from_iter(known.split_inclusive('\n'));
        // Version 1 does not tell what its rows referred to, so only known ones can stay.
        let first = match progress.is_version_1() {
            true => 0,
            false => known.first().and_then(|row| step_of_row(row.as_bytes())).unwrap_or(step + 1),
        };
        let rows = lines.get(1..).unwrap_or_default();
        let earlier =
            rows.iter().take_while(|row| step_of_row(row).is_some_and(|own| own < first)).count();
        let pairs = rows[earlier..].iter().zip(&known);
        let same =
            pairs.take_while(|(row, known)| bare_line(row) == bare_line(known.as_bytes())).count();
        let is_later =
            |row: &&[u8]| row.contains(&0) || step_of_row(row).is_some_and(|own| own > step);
        Self {
            kept: lines.len().min(1) + earlier + same,
            conflicts: !rows[earlier + same..].iter().all(is_later),
            is_whole: (1 + earlier + known.len()) as u64 >= count.unwrap_or(0),
            added: known[same..].into(),
        }
    }

    /// For any other text, of which the checkpoint has counted the lines, or in version 1 the bytes.
    fn by_length(lines: &[&[u8]], count: Option<u64>, progress: &LoopState) -> Self {
        let mut left = count.or(progress.report_bytes).unwrap_or(0);
        let fits = |line: &&&[u8]| {
            let size =
                count.map_or(line.iter().filter(|&&byte| byte != b'\r').count() as u64, |_| 1);
            left.checked_sub(size).map(|rest| left = rest).is_some()
        };
        let kept = lines.iter().take_while(fits).count();
        Self { kept, is_whole: left == 0, ..Self::default() }
    }
}
