//! Checkpoints: a solver's whole state in one file, in global order, so that any number of ranks
//! can read it. `docs/formats.md` gives the format.

mod header;
mod journal;
mod read;
mod write;

pub use header::{Contents, FORMAT_VERSION, LoopState, StoredArray};
pub use journal::{JournalState, Series};
pub use read::{Checkpoint, Unusable};
pub use write::write;

use std::collections::BTreeMap;

use haloflux_core::Result;
use haloflux_core::comm::Rank;
use haloflux_core::grid::{Domain, Region};
use haloflux_core::reduce::StateHash;
use serde::{Deserialize, Serialize};

use crate::shared_file::FileArray;

/// How the values of an array are kept.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Element {
    /// IEEE binary32. It must hold every value exactly.
    F32,
    /// IEEE binary64.
    F64,
}

impl Element {
    /// Its size.
    pub fn bytes(self) -> usize {
        if self == Self::F32 { 4 } else { 8 }
    }

    /// Takes the stored values of `row` into their array's checksum.
    fn add_to(self, checksum: &mut StateHash, domain: &Domain, row: Region, bytes: &[u8]) {
        let ids = domain.id(row.lo)..;
        match self {
            Self::F32 => ids
                .zip(bytes.as_chunks().0)
                .for_each(|(id, &value)| checksum.add_bits(id, u32::from_le_bytes(value).into())),
            Self::F64 => ids
                .zip(bytes.as_chunks().0)
                .for_each(|(id, &value)| checksum.add_bits(id, u64::from_le_bytes(value))),
        }
    }
}

/// One number per point of a grid, as part of a solver's state.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct StateArray {
    /// Its name in the file.
    pub name: String,
    /// How it is kept there.
    pub element: Element,
    /// All of its points.
    pub domain: Domain,
    /// Those that this rank owns.
    pub owned: Region,
    /// Whether it is a [series](Self::series).
    pub is_series: bool,
}

impl StateArray {
    /// An array with these parts.
    pub fn new(name: impl Into<String>, element: Element, domain: Domain, owned: Region) -> Self {
        Self { name: name.into(), element, domain, owned, is_series: false }
    }

    /// A row of `len` numbers that only ever grows at its end, and that rank 0 writes and reads for
    /// all. Checkpoints store each value once, and restore as NaN those that have been lost. `None`
    /// if it is empty.
    pub fn series(name: impl Into<String>, len: usize, rank: Rank) -> Option<Self> {
        let (domain, own) = (Domain::bounded(&[len]).ok()?, if rank == 0 { len } else { 0 });
        let array = Self::new(name, Element::F64, domain, Region::from_shape([own, 1, 1]));
        Some(Self { is_series: true, ..array })
    }

    /// For an array of one row, the places of `row` among the values that this rank owns.
    #[doc(hidden)]
    pub fn places(&self, row: Region) -> std::ops::Range<usize> {
        let start = (row.lo[0] - self.owned.lo[0]) as usize;
        start..start + row.len()
    }

    fn at(&self, start: u64) -> FileArray {
        FileArray {
            start,
            item_bytes: self.element.bytes(),
            domain: self.domain,
            owned: self.owned,
        }
    }
}

/// All that a solver needs, beside its config, to go on with the bits of an unbroken run.
pub trait Resumable {
    /// Collective. Called before a checkpoint is loaded, to make room for arrays that grow during a run.
    fn prepare_to_restore(&mut self, _contents: &Contents) -> Result<()> {
        Ok(())
    }

    /// Collective. Called before a checkpoint is written, to bring values into the order of the file.
    fn prepare_to_save(&mut self) -> Result<()> {
        Ok(())
    }

    /// Its arrays.
    fn state_arrays(&self) -> Vec<StateArray>;

    /// Its single numbers other than the step and the time. They are finite.
    fn state_scalars(&self) -> BTreeMap<String, f64> {
        BTreeMap::new()
    }

    /// Gives the array with this number along an owned row.
    fn save_row(&self, array: usize, row: Region, values: &mut [f64]);

    /// Sets that. It is called for every row, and then [`restored`](Self::restored) is.
    fn restore_row(&mut self, array: usize, row: Region, values: &[f64]);

    /// Collective. Takes up the step, the time and the scalars, and makes the rest agree.
    fn restored(&mut self, contents: &Contents) -> Result<()>;
}
