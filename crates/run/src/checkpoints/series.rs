//! The lists that grow with a run: its samples of the forces, its outputs and its checks.
//!
//! A checkpoint holds them whole while they are small beside its state. Then they move to the
//! journal, and later checkpoints hold only what has come since, so no value is written often.

use std::path::Path;

use haloflux_core::comm::Comm;
use haloflux_core::{Error, Result};
use haloflux_io::checkpoint::{Inventory, JournalState, LoopState, Series};
use haloflux_io::unreadable;

use crate::folder::JOURNAL_FILE;

/// A checkpoint holds series of up to half the size of its state, or at least of so many bytes.
const LEAST_ROOM: usize = 1 << 16;

const OUTPUTS: &str = "progress.outputs";
const MONITOR: &str = "progress.monitor";
const WATCHED: &str = "progress.watched.";

/// Takes the loop's series out of its state. A step below 2^53 is exact as a number.
fn take_series(progress: &mut LoopState) -> Series {
    let outputs = progress.outputs.drain(..).flat_map(|(step, time)| [step as f64, time]).collect();
    let watched = std::mem::take(&mut progress.watched).into_iter();
    let mut all =
        Series::from_iter(watched.map(|(name, values)| (format!("{WATCHED}{name}"), values)));
    all.insert(OUTPUTS.into(), outputs);
    all.insert(MONITOR.into(), std::mem::take(&mut progress.monitor));
    all
}

fn put_series(progress: &mut LoopState, all: Series) {
    for (name, values) in all {
        if name == OUTPUTS {
            progress.outputs.extend(values.chunks_exact(2).map(|pair| (pair[0] as u64, pair[1])));
        } else if name == MONITOR {
            progress.monitor = values;
        } else if let Some(name) = name.strip_prefix(WATCHED) {
            progress.watched.insert(name.into(), values);
        }
    }
}

/// For a run that starts its search for a steady state anew.
pub(crate) fn forget_checks(journal: &mut JournalState) {
    journal.lengths.retain(|name, _| name != MONITOR && !name.starts_with(WATCHED));
}

/// Collective. Moves the series of the loop and of the solver's `inventory` to the `journal`, if they have
/// grown large. It leaves the rest of the loop's in `progress`.
pub(super) fn journal_if_large(
    comm: &dyn Comm,
    folder: &Path,
    inventory: &mut Inventory,
    progress: &mut LoopState,
    journal: &mut JournalState,
) -> Result<()> {
    let mut later = take_series(progress);
    later.iter_mut().for_each(|(name, values)| drop(values.drain(..journal.length(name))));
    let arrays = inventory.arrays.iter();
    let array_bytes: usize =
        arrays.map(|array| array.domain.region().len() * array.element.bytes()).sum();
    let series = later.values().chain(inventory.series.values());
    let series_bytes: usize = series.map(|values| size_of_val(&values[..])).sum();
    if series_bytes > LEAST_ROOM.max(array_bytes / 2) {
        let (path, mut added) = (folder.join(JOURNAL_FILE), std::mem::take(&mut later));
        added.append(&mut inventory.series);
        let appended = comm.on_root(|| {
            let mut longer = journal.clone();
            longer.append(&path, &added).map_err(Error::writing(&path))?;
            Ok(serde_json::to_vec(&longer).expect("it has only string keys"))
        })?;
        let text = comm.broadcast(&appended.unwrap_or_default())?;
        *journal = serde_json::from_slice(&text).expect("rank 0 has just written it");
    }
    put_series(progress, later);
    progress.journal = journal.clone();
    Ok(())
}

/// Collective. Makes the loop's series in `progress` whole, and gives what rank 0 has read of the
/// solver's. Tells too whether the journal was sound: if not, `progress` starts another.
pub(super) fn read_journal(
    comm: &dyn Comm,
    folder: &Path,
    progress: &mut LoopState,
) -> Result<(Series, bool)> {
    let (path, journal) = (folder.join(JOURNAL_FILE), progress.journal.clone());
    let found = comm.on_root(|| match journal.bytes {
        0 => Ok(Some(Series::new())),
        _ => journal.read(&path).map_err(unreadable(&path)),
    })?;
    let is_sound = comm.total(u64::from(found == Some(None)))? == 0;
    let (mut earlier, mut all) = (found.flatten().unwrap_or_default(), take_series(progress));
    let is_of_loop =
        |name: &&String| [OUTPUTS, MONITOR, WATCHED].iter().any(|own| name.starts_with(own));
    for name in journal.lengths.keys().filter(is_of_loop) {
        let values = comm.broadcast(&earlier.remove(name).unwrap_or_default())?;
        all.entry(name.clone()).or_default().splice(..0, values);
    }
    put_series(progress, all);
    if !is_sound {
        progress.journal = JournalState::default();
    }
    Ok((earlier, is_sound))
}
