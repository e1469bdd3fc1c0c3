//! The names of the files in a run's folder that several parts must know.

/// What is being written. It also marks a run that is meant to be resumed, among the names of its files.
pub(crate) const PARTIAL_FILE: &str = "checkpoint.partial";

pub(crate) fn checkpoint_file(step: u64) -> String {
    format!("checkpoint_{step:08}.hfx")
}

/// The step of the checkpoint with this file name.
pub(crate) fn step_of(name: &str) -> Option<u64> {
    let step = name.strip_prefix("checkpoint_")?.strip_suffix(".hfx")?.parse().ok();
    step.filter(|&step| checkpoint_file(step) == name)
}

/// Whether a checkpoint, or a file that goes with them, has this name.
pub(crate) fn is_checkpoint_file(name: &str) -> bool {
    [PARTIAL_FILE, JOURNAL_FILE].contains(&name) || step_of(name).is_some()
}

pub(crate) const JOURNAL_FILE: &str = "checkpoint.journal";

pub(crate) const HISTORY_FILE: &str = "history.csv";
