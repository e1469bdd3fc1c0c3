//! Whether a mesh fits in memory. An allocation that fails aborts the process, and one that the system
//! only promises gets it killed, so each stage asks first.

use std::fmt::Display;

use haloflux_core::memory::available_bytes;
use haloflux_core::{Error, Pages, Result};
use haloflux_input::phrases::in_bytes;

/// Less than this is not worth asking for.
pub(crate) const LEAST_ASKED: u64 = 8 << 20;

/// Fails unless this process can take so many more `bytes` for a `task`, such as "reading the mesh".
pub(crate) fn require_room(bytes: u64, task: impl Display) -> Result<()> {
    if bytes < LEAST_ASKED {
        return Ok(());
    }
    let shortage = match available_bytes().filter(|&available| available < bytes) {
        Some(available) => format!("this machine has {} available", in_bytes(available)),
        // A list that grows reserves up to twice what it holds.
        None if can_reserve([bytes, bytes]) => return Ok(()),
        None => "the limits on this process, such as `ulimit -v`, allow too little".into(),
    };
    Err(Error::Input(format!(
        "{task} needs about {} more memory on one rank, and {shortage}\n\
         remedy: use a coarser mesh or more memory. Rank 0 holds the whole of a file, unless `haloflux partition` has cut it",
        in_bytes(bytes)
    )))
}

/// Whether the process may map blocks of these sizes at once. Untouched pages cost nothing, but they
/// meet a limit on its address space.
pub(crate) fn can_reserve(blocks: [u64; 2]) -> bool {
    let reserve = |bytes: u64| Pages::<u8>::zeroed(bytes.try_into().unwrap_or(usize::MAX));
    blocks.map(reserve).iter().all(Result::is_ok)
}

/// Counts what a reader has stored. The counts in a file's headers are never trusted with an allocation.
#[derive(Default)]
pub(crate) struct ReadBudget {
    bytes: u64,
    asked_at: u64,
}

impl ReadBudget {
    /// Call it before storing `bytes` more. Each time that the total has grown by a quarter, it fails
    /// unless there is room for as much again, which finishing the mesh would take anyway.
    #[inline]
    pub fn add(&mut self, bytes: usize) -> Result<()> {
        self.bytes += bytes as u64;
        if self.bytes < self.asked_at + self.asked_at / 4 {
            return Ok(());
        }
        self.asked_at = self.bytes;
        require_room(self.bytes, "reading the rest of the mesh")
    }
}
