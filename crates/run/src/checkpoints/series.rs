//! The lists that grow with a run: its samples of the forces, its outputs and its checks.
//!
//! A checkpoint holds them whole while they are small beside its state. Then they move to the
//! journal, and later checkpoints hold only what has come since, so no value is written often.

use std::collections::BTreeMap;
use std::path::Path;

use haloflux_core::comm::Comm;
use haloflux_core::grid::Region;
use haloflux_core::{Error, Result};
use haloflux_io::checkpoint::{Contents, JournalState, LoopState, Resumable, Series, StateArray};
use haloflux_io::unreadable;

pub(super) const JOURNAL_FILE: &str = "checkpoint.journal";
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
    all.extend([
        (OUTPUTS.into(), outputs),
        (MONITOR.into(), std::mem::take(&mut progress.monitor)),
    ]);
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

/// A solver's state, less the values that the journal holds.
pub(super) struct Recent<'a> {
    comm: &'a dyn Comm,
    state: &'a mut dyn Resumable,
    journal: JournalState,
    /// Each array that is left, after its number in the state and its first value.
    arrays: Vec<(usize, i64, StateArray)>,
    /// What rank 0 has read of the journal.
    earlier: Series,
}

impl<'a> Recent<'a> {
    /// Collective. Moves the series to the `journal` if they have grown large, and leaves the rest
    /// of the loop's in `progress`.
    pub fn to_save(
        (comm, folder): (&'a dyn Comm, &Path),
        state: &'a mut dyn Resumable,
        progress: &mut LoopState,
        journal: &mut JournalState,
    ) -> Result<Self> {
        let mut later = take_series(progress);
        later.iter_mut().for_each(|(name, values)| drop(values.drain(..journal.length(name))));
        let mut recent = Self {
            comm,
            state,
            journal: journal.clone(),
            arrays: Vec::new(),
            earlier: Series::new(),
        };
        recent.list_arrays();
        let bytes_of = |is_series: bool| -> usize {
            let arrays = recent.state_arrays().into_iter().filter(|own| own.is_series == is_series);
            arrays.map(|array| array.domain.region().len() * array.element.bytes()).sum()
        };
        let of_loop: usize = later.values().map(|values| size_of_val(&values[..])).sum();
        if of_loop + bytes_of(true) > LEAST_ROOM.max(bytes_of(false) / 2) {
            let (path, mut added) = (folder.join(JOURNAL_FILE), std::mem::take(&mut later));
            let appended = comm.on_root(|| {
                for (nth, array) in
                    recent.state_arrays().into_iter().enumerate().filter(|own| own.1.is_series)
                {
                    let values = added.entry(array.name).or_insert(vec![0.0; array.owned.len()]);
                    recent.save_row(nth, array.owned, values);
                }
                recent.journal.append(&path, &added).map_err(Error::writing(&path))?;
                Ok(serde_json::to_vec(&recent.journal).expect("it has only string keys"))
            })?;
            let text = comm.broadcast(&appended.unwrap_or_default())?;
            *journal = serde_json::from_slice(&text).expect("rank 0 has just written it");
            recent.journal = journal.clone();
            recent.list_arrays();
        }
        put_series(progress, later);
        progress.journal = journal.clone();
        Ok(recent)
    }

    /// Collective. Makes the loop's series in `progress` whole. Tells too whether the journal was
    /// sound: if not, `progress` starts another.
    pub fn to_restore(
        (comm, folder): (&'a dyn Comm, &Path),
        state: &'a mut dyn Resumable,
        progress: &mut LoopState,
    ) -> Result<(Self, bool)> {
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
        Ok((Self { comm, state, journal, arrays: Vec::new(), earlier }, is_sound))
    }

    fn list_arrays(&mut self) {
        let rest = |(nth, array): (usize, StateArray)| {
            let first = self.journal.length(&array.name);
            let len = array.domain.region().len().saturating_sub(first);
            match array.is_series {
                true => Some((
                    nth,
                    first as i64,
                    StateArray::series(array.name, len, self.comm.rank())?,
                )),
                false => Some((nth, 0, array)),
            }
        };
        self.arrays = self.state.state_arrays().into_iter().enumerate().filter_map(rest).collect();
    }
}

impl Resumable for Recent<'_> {
    fn prepare_to_restore(&mut self, contents: &Contents) -> Result<()> {
        self.state.prepare_to_restore(contents)?;
        for (nth, array) in self.state.state_arrays().into_iter().enumerate() {
            let len = self.journal.length(&array.name).min(array.owned.len());
            if array.is_series && len > 0 {
                let values =
                    self.earlier.remove(&array.name).unwrap_or_else(|| vec![f64::NAN; len]);
                self.state.restore_row(nth, Region::from_shape([len, 1, 1]), &values[..len]);
            }
        }
        self.list_arrays();
        Ok(())
    }

    fn state_arrays(&self) -> Vec<StateArray> {
        self.arrays.iter().map(|own| own.2.clone()).collect()
    }

    fn state_scalars(&self) -> BTreeMap<String, f64> {
        self.state.state_scalars()
    }

    fn save_row(&self, array: usize, row: Region, values: &mut [f64]) {
        let (nth, first, _) = self.arrays[array];
        self.state.save_row(nth, row.shift([first, 0, 0]), values);
    }

    fn restore_row(&mut self, array: usize, row: Region, values: &[f64]) {
        let (nth, first, _) = self.arrays[array];
        self.state.restore_row(nth, row.shift([first, 0, 0]), values);
    }

    fn restored(&mut self, contents: &Contents) -> Result<()> {
        self.state.restored(contents)
    }
}
