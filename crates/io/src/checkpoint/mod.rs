//! Checkpoints: a solver's whole state in one file, in global order, so that any number of ranks
//! can read it. `docs/formats.md` gives the format.

mod header;
mod journal;
mod read;
mod state;
mod write;

pub use header::{Contents, FORMAT_VERSION, LoopState, StoredArray, Unusable};
pub use journal::{JournalState, Series};
pub use read::Checkpoint;
pub use state::{Inventory, Register, SolverState, StateRow};
pub use write::write;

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
    /// The points that this rank owns.
    pub owned: Region,
}

impl StateArray {
    /// An array with these parts.
    pub fn new(name: impl Into<String>, element: Element, domain: Domain, owned: Region) -> Self {
        Self { name: name.into(), element, domain, owned }
    }

    /// One row of `len` numbers that rank 0 holds for all. `None` if it is empty.
    fn of_root(name: &str, len: usize, rank: usize) -> Option<Self> {
        let (domain, own) = (Domain::bounded(&[len]).ok()?, if rank == 0 { len } else { 0 });
        Some(Self::new(name, Element::F64, domain, Region::from_shape([own, 1, 1])))
    }

    /// For an array of one row, the places of `row` among the values that this rank owns.
    pub fn places(&self, row: Region) -> std::ops::Range<usize> {
        let start = (row.lo[0] - self.owned.lo[0]) as usize;
        start..start + row.len()
    }

    fn at(&self, start: u64) -> FileArray {
        let Self { element, domain, owned, .. } = *self;
        FileArray { start, item_bytes: element.bytes(), domain, owned }
    }
}
