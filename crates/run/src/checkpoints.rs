//! A run's checkpoints: which to resume from, and which to keep.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::{Path, PathBuf};

use haloflux_core::comm::Comm;
use haloflux_core::{Error, Result};
use haloflux_io::Writers;
use haloflux_io::checkpoint::{self, Checkpoint, Contents, LoopState, Unusable};

use crate::{Blueprint, Solver};

/// What is being written. It also marks a run that is meant to be resumed, among the names of its files.
pub(crate) const PARTIAL_FILE: &str = "checkpoint.partial";

const MOST_DIFFERENCES: usize = 12;

fn file_name(step: u64) -> String {
    format!("checkpoint_{step:08}.hfx")
}

/// The step of the checkpoint with this file name.
pub(crate) fn step_of(name: &str) -> Option<u64> {
    let step = name.strip_prefix("checkpoint_")?.strip_suffix(".hfx")?.parse().ok();
    step.filter(|&step| file_name(step) == name)
}

/// Newest first.
fn steps_in(folder: &Path) -> Vec<u64> {
    let names = fs::read_dir(folder).into_iter().flatten().flatten();
    let steps: BTreeSet<_> =
        names.filter_map(|entry| step_of(entry.file_name().to_str()?)).collect();
    steps.into_iter().rev().collect()
}

/// A checkpoint that a solver has taken up.
pub(crate) struct Resumed {
    pub path: PathBuf,
    pub progress: LoopState,
    /// One for each newer checkpoint that was damaged.
    pub warnings: Vec<String>,
}

/// Collective. The solver's config with the defaults of the newest checkpoint in `folder`, if that
/// differs from the solver and such a config could mend it.
pub(crate) fn recorded_defaults(
    comm: &dyn Comm,
    folder: &Path,
    solver: &dyn Solver,
) -> Result<Option<Box<dyn Blueprint>>> {
    for path in newest_first(comm, folder)? {
        if let Ok(checkpoint) = Checkpoint::open(comm, &path)? {
            let contents = checkpoint.contents();
            let differs = contents.solver == solver.description().solver
                && require_same_case(&path, contents, solver).is_err();
            return Ok(differs
                .then(|| solver.with_recorded_defaults(&contents.settings))
                .flatten());
        }
    }
    Ok(None)
}

/// Collective.
fn newest_first(comm: &dyn Comm, folder: &Path) -> Result<Vec<PathBuf>> {
    let steps = comm.on_root(|| Ok(steps_in(folder)))?.unwrap_or_default();
    Ok(comm.broadcast(&steps)?.into_iter().map(|step| folder.join(file_name(step))).collect())
}

/// Collective. Loads the newest sound checkpoint in `folder`, if it has any. It writes nothing.
pub(crate) fn resume(
    comm: &dyn Comm,
    folder: &Path,
    solver: &mut dyn Solver,
) -> Result<Option<Resumed>> {
    let mut faults = Vec::new();
    for path in newest_first(comm, folder)? {
        let outcome = match Checkpoint::open(comm, &path)? {
            Ok(checkpoint) => {
                require_same_case(&path, checkpoint.contents(), solver)?;
                checkpoint.restore(comm, solver)?.map(|()| checkpoint.contents().progress.clone())
            }
            Err(fault) => Err(fault),
        };
        match outcome {
            Ok(progress) => return Ok(Some(Resumed { path, progress, warnings: faults })),
            Err(Unusable::Damaged(cause)) => {
                faults.push(format!("{} is damaged: {cause}", path.display()))
            }
            Err(other) => {
                return Err(Error::Input(format!(
                    "cannot resume from {}: {other}",
                    path.display()
                )));
            }
        }
    }
    match faults.is_empty() {
        true => Ok(None),
        false => Err(Error::Input(format!(
            "no checkpoint is sound:\n  {}\nremedy: restore one from a copy, or start again with `--force` in place of `--resume`",
            faults.join("\n  ")
        ))),
    }
}

fn require_same_case(path: &Path, contents: &Contents, solver: &dyn Solver) -> Result<()> {
    let (then, description) = (&solver.upgraded_settings(&contents.settings), solver.description());
    let shown = |settings: &BTreeMap<String, String>, key: &str| {
        settings.get(key).cloned().unwrap_or("none".into())
    };
    let keys: BTreeSet<_> = then.keys().chain(description.settings.keys()).collect();
    let changed = keys.into_iter().filter(|&key| then.get(key) != description.settings.get(key));
    let mut differences: Vec<_> = match contents.solver == description.solver {
        true => changed
            .map(|key| {
                format!(
                    "{key}: was {}, is now {}",
                    shown(then, key),
                    shown(&description.settings, key)
                )
            })
            .collect(),
        false => vec![format!("solver: was {}, is now {}", contents.solver, description.solver)],
    };
    if differences.len() > MOST_DIFFERENCES {
        let more = differences.drain(MOST_DIFFERENCES..).count();
        differences.push(format!("and {more} more"));
    }
    match differences.is_empty() {
        true => Ok(()),
        false => Err(Error::Input(format!(
            "{} is of another grid or other physics:\n  {}\nremedy: undo the change, or start a new run in another `--out`",
            path.display(),
            differences.join("\n  ")
        ))),
    }
}

/// Writes one run's checkpoints, and keeps the last two.
pub(crate) struct Checkpoints<'a> {
    pub comm: &'a dyn Comm,
    pub folder: &'a Path,
    pub writers: Writers,
    pub case: &'a str,
    /// The step of the last one that is known to be sound.
    pub last: Option<u64>,
}

impl Checkpoints<'_> {
    /// Collective.
    pub fn write(&mut self, solver: &dyn Solver, progress: LoopState) -> Result<()> {
        let (step, description, mut contents) =
            (solver.step(), solver.description(), Contents::default());
        contents.program = format!("haloflux {}", env!("CARGO_PKG_VERSION"));
        (contents.solver, contents.settings) =
            (description.solver.to_owned(), description.settings.clone());
        (contents.step, contents.time, contents.scalars) =
            (step, solver.time(), solver.state_scalars());
        (contents.case, contents.progress) = (self.case.to_owned(), progress);
        let paths = [file_name(step), PARTIAL_FILE.to_owned()].map(|name| self.folder.join(name));
        checkpoint::write(self.comm, (&paths[0], &paths[1]), self.writers, solver, contents)?;
        let previous = self.last.replace(step);
        if self.comm.rank() == 0 {
            // One that cannot be removed only takes space.
            let stale = steps_in(self.folder)
                .into_iter()
                .filter(|&other| other < step && Some(other) != previous);
            stale.for_each(|other| _ = fs::remove_file(self.folder.join(file_name(other))));
        }
        Ok(())
    }
}
