//! A run's checkpoints: which to resume from, and which to keep.

mod series;

pub(crate) use series::forget_checks;

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::{Path, PathBuf};

use haloflux_core::comm::Comm;
use haloflux_core::{Error, Result};
use haloflux_io::checkpoint::{
    self, Checkpoint, Contents, JournalState, LoopState, SolverState, Unusable,
};
use haloflux_io::{Writers, if_found, names_in, set_aside, unreadable};

use crate::folder::{JOURNAL_FILE, PARTIAL_FILE, PROGRAM, checkpoint_file, step_of};
use crate::solver::Blueprint;
use crate::{Description, Solver};
use series::{journal_if_large, read_journal};

const MOST_DIFFERENCES: usize = 12;

/// Newest first.
fn steps_in(folder: &Path) -> Result<Vec<u64>> {
    let names = names_in(folder).map_err(unreadable(folder))?;
    let steps = BTreeSet::from_iter(names.iter().filter_map(|name| step_of(name)));
    Ok(steps.into_iter().rev().collect())
}

/// A checkpoint that a solver has taken up.
pub(crate) struct Resumed {
    pub path: PathBuf,
    pub progress: LoopState,
    /// One for each newer checkpoint that was damaged, and for a journal that is.
    pub warnings: Vec<String>,
    has_lost_journal: bool,
}

impl Resumed {
    /// Moves a damaged journal out of the way of the next.
    pub fn set_journal_aside(&self, folder: &Path) -> Result<()> {
        let path = folder.join(JOURNAL_FILE);
        let moved = self.has_lost_journal.then(|| if_found(set_aside(&path))).transpose();
        moved.map(drop).map_err(Error::writing(&path))
    }
}

/// Collective. The solver's config with the defaults of the newest checkpoint in `folder`, if that
/// differs from the solver and such a config could mend it.
pub(crate) fn recorded_defaults(
    comm: &dyn Comm,
    folder: &Path,
    solver: &mut dyn Solver,
) -> Result<Option<Box<dyn Blueprint>>> {
    for path in newest_first(comm, folder)? {
        let checkpoint = match Checkpoint::open(comm, &path)? {
            Ok(checkpoint) => checkpoint,
            Err(Unusable::Damaged(_)) => continue,
            Err(other) => return Err(unusable(&path, other)),
        };
        let contents = checkpoint.contents();
        let differs = contents.solver == solver.description().solver
            && require_same_case(&path, contents, solver).is_err();
        return Ok(differs
            .then(|| solver.hooks().with_recorded_defaults(&contents.settings))
            .flatten());
    }
    Ok(None)
}

/// Collective. Hands `register` the checkpoint at `path`, or the newest in that folder, whatever its case.
/// It lets a run start from the solution of another.
pub fn take_state(
    comm: &dyn Comm,
    path: &Path,
    register: &mut dyn FnMut(&mut SolverState) -> Result<()>,
) -> Result<()> {
    let is_folder = comm.on_root(|| {
        let found = if_found(fs::metadata(path)).map_err(unreadable(path))?;
        let missing = || Error::Input(format!("{} does not exist", path.display()));
        found.map(|entry| entry.is_dir()).ok_or_else(missing)
    })?;
    let file = match comm.total(u64::from(is_folder == Some(true)))? {
        0 => path.to_owned(),
        _ => newest_first(comm, path)?.into_iter().next().ok_or_else(|| {
            let remedy = "run its case again with `run.checkpoint_every`";
            Error::Input(format!("{} holds no checkpoint\nremedy: {remedy}", path.display()))
        })?,
    };
    let checkpoint = Checkpoint::open(comm, &file)?.map_err(|fault| unusable(&file, fault))?;
    checkpoint.restore(comm, register, Default::default())?.map_err(|fault| unusable(&file, fault))
}

/// Collective.
fn newest_first(comm: &dyn Comm, folder: &Path) -> Result<Vec<PathBuf>> {
    let steps = comm.on_root(|| steps_in(folder))?.unwrap_or_default();
    Ok(comm.broadcast(&steps)?.into_iter().map(|step| folder.join(checkpoint_file(step))).collect())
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
                let mut progress = checkpoint.contents().progress.clone();
                require_same_references(&progress, solver)?;
                let (earlier, is_whole) = read_journal(comm, folder, &mut progress)?;
                checkpoint
                    .restore(comm, &mut |state| solver.state(state), earlier)?
                    .map(|()| (progress, !is_whole))
            }
            Err(fault) => Err(fault),
        };
        match outcome {
            Ok((progress, has_lost_journal)) => {
                faults.extend(has_lost_journal.then(|| format!(
                    "{} is missing or damaged, so the statistics, the series for ParaView and the search for a steady state have a gap where it held their earlier part",
                    folder.join(JOURNAL_FILE).display()
                )));
                return Ok(Some(Resumed { path, progress, warnings: faults, has_lost_journal }));
            }
            Err(Unusable::Damaged(cause)) => {
                faults.push(format!("{} is damaged: {cause}", path.display()))
            }
            Err(other) => return Err(unusable(&path, other)),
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

/// A checkpoint that could not be read is never passed over, since that would drop all after the one before.
fn unusable(path: &Path, fault: Unusable) -> Error {
    let problem = format!("cannot resume from {}: {fault}", path.display());
    match fault {
        Unusable::Unreadable(_) => Error::System(format!(
            "{problem}\nremedy: try again, or move it away to resume from the one before"
        )),
        _ => Error::Input(problem),
    }
}

type Words = BTreeMap<String, String>;

/// One indented line for each key whose value has changed, if any has.
fn differences(then: &Words, now: &Words) -> Option<String> {
    let keys: BTreeSet<_> = then.keys().chain(now.keys()).collect();
    let changed = Vec::from_iter(keys.into_iter().filter(|&key| then.get(key) != now.get(key)));
    let line = |&key: &&String| {
        let [then, now] = [then, now].map(|words| words.get(key).map_or("none", String::as_str));
        format!("\n  {key}: was {then}, is now {now}")
    };
    let unlisted = changed.len().saturating_sub(MOST_DIFFERENCES);
    let more = (unlisted > 0).then(|| format!("\n  and {unlisted} more"));
    let text = String::from_iter(changed.iter().take(MOST_DIFFERENCES).map(line).chain(more));
    (!text.is_empty()).then_some(text)
}

const UNDO: &str = "remedy: undo the change, or start a new run in another `--out`";

fn require_same_case(path: &Path, contents: &Contents, solver: &mut dyn Solver) -> Result<()> {
    let recorded = solver.hooks().upgraded_settings(&contents.settings);
    let Description { solver: name, settings, .. } = solver.description();
    let found = match contents.solver == *name {
        true => differences(&recorded, settings),
        false => Some(format!("\n  solver: was {}, is now {name}", contents.solver)),
    };
    let Some(found) = found else { return Ok(()) };
    let path = path.display();
    Err(Error::Input(format!("{path} is of another grid or other physics:{found}\n{UNDO}")))
}

/// Version 1 has no record of them.
fn require_same_references(progress: &LoopState, solver: &dyn Solver) -> Result<()> {
    let found = differences(&progress.references, &solver.description().references);
    found.filter(|_| !progress.is_version_1()).map_or(Ok(()), |found| {
        Err(Error::Input(format!(
            "the columns of the run's tables would change their meaning midway:{found}\n{UNDO}"
        )))
    })
}

/// Writes one run's checkpoints, and keeps the last two.
pub(crate) struct Checkpoints<'a> {
    pub comm: &'a dyn Comm,
    pub folder: &'a Path,
    pub writers: Writers,
    pub case: &'a str,
    /// The step of the last one that is known to be sound.
    pub last: Option<u64>,
    pub journal: JournalState,
}

impl Checkpoints<'_> {
    /// Collective.
    pub fn write(&mut self, solver: &mut dyn Solver, progress: LoopState) -> Result<()> {
        let Self { comm, folder, writers, .. } = *self;
        let mut inventory =
            SolverState::inventory(comm, &self.journal, &mut |state| solver.state(state))?;
        let (step, description) = (solver.step(), solver.description());
        let mut contents = Contents::default();
        (contents.program, contents.solver) = (PROGRAM.to_owned(), description.solver.to_owned());
        (contents.step, contents.time) = (step, solver.time());
        (contents.case, contents.progress) = (self.case.to_owned(), progress);
        contents.settings = description.settings.clone();
        contents.progress.references = description.references.clone();
        journal_if_large(comm, folder, &mut inventory, &mut contents.progress, &mut self.journal)?;
        let (path, partial) = (folder.join(checkpoint_file(step)), folder.join(PARTIAL_FILE));
        let register = &mut |state: &mut SolverState| solver.state(state);
        checkpoint::write(comm, (&path, &partial), writers, (register, inventory), contents)?;
        let previous = self.last.replace(step);
        // One that cannot be found or removed now only takes space until the next.
        if let Some(Ok(steps)) = (comm.rank() == 0).then(|| steps_in(folder)) {
            let stale = steps.into_iter().filter(|&other| other < step && Some(other) != previous);
            stale.for_each(|other| _ = fs::remove_file(folder.join(checkpoint_file(other))));
        }
        Ok(())
    }
}
