//! The record of what has run in a folder: one table for each job.

use std::collections::BTreeMap;
use std::fs;
use std::path::Path;
use std::time::SystemTime;

use haloflux_core::Result;
use haloflux_io::{if_found, replace_file, unreadable};
use serde::Serialize;

pub(crate) const PROVENANCE_FILE: &str = "provenance.toml";
pub(crate) const PROGRAM: &str = concat!("haloflux ", env!("CARGO_PKG_VERSION"));

#[derive(Serialize)]
struct JobRecord<'a> {
    program: &'a str,
    command: Vec<String>,
    working_folder: Option<String>,
    started: String,
    first_step: u64,
    ranks: usize,
    case: &'a str,
}

/// Adds a job that starts now, with the text of its `case` after any overrides.
pub(crate) fn record_job(folder: &Path, case: &str, first_step: u64, ranks: usize) -> Result<()> {
    let job = JobRecord {
        program: PROGRAM,
        command: std::env::args_os().map(|word| word.to_string_lossy().into_owned()).collect(),
        working_folder: std::env::current_dir().ok().map(|place| place.display().to_string()),
        started: humantime::format_rfc3339_seconds(SystemTime::now()).to_string(),
        first_step,
        ranks,
        case,
    };
    let (path, record) = (folder.join(PROVENANCE_FILE), BTreeMap::from([("job", [job])]));
    let mut text = if_found(fs::read(&path)).map_err(unreadable(&path))?.unwrap_or_default();
    text.extend((toml::to_string(&record).expect("a step is below 2^63") + "\n").bytes());
    replace_file(&path, text)
}
