//! What a run writes, against what its disk has free.

use std::path::Path;

use haloflux_io::free_bytes;

use haloflux_input::phrases::in_bytes;

#[derive(Clone, Copy, Debug)]
pub(crate) struct DiskNeeds {
    pub checkpoint_bytes: u64,
    pub output_bytes: u64,
    pub every: u64,
}

impl DiskNeeds {
    pub fn outputs(&self, first_step: u64, last_step: Option<u64>) -> Option<u64> {
        match self.every {
            0 => Some(1),
            every => Some(last_step?.saturating_sub(first_step).div_ceil(every).saturating_add(1)),
        }
    }

    /// Two checkpoints are kept while a third is written.
    pub fn total(&self, first_step: u64, last_step: Option<u64>, has_checkpoints: bool) -> u64 {
        let outputs = self.outputs(first_step, last_step).unwrap_or(1);
        let checkpoints = if has_checkpoints { self.checkpoint_bytes.saturating_mul(3) } else { 0 };
        self.output_bytes.saturating_mul(outputs).saturating_add(checkpoints)
    }
}

pub(crate) fn disk_warning(needed: u64, folder: &Path) -> Option<String> {
    let free = free_bytes(folder).filter(|&free| free < needed)?;
    let [needed, free] = [needed, free].map(in_bytes);
    Some(format!(
        "the run may write {needed}, and the disk of {} has {free} free",
        folder.display()
    ))
}
