//! A file that all ranks write together.

use std::ops::Range;

use crate::Result;

/// An open file, of which each rank writes its own parts. A call that fails may fail on some ranks
/// only, and a transport may miss a failure: check what was written.
pub trait CollectiveFile {
    /// Collective; blocks. Spreads `bytes` over `extents`, which rise and are no other rank's.
    fn write(&mut self, extents: &[Range<u64>], bytes: &[u8]) -> Result<()>;

    /// Collective; blocks. Waits until all that was written is on the disk.
    fn sync(&mut self) -> Result<()>;

    /// Collective. Dropping it cannot be, and may leak it.
    fn close(self: Box<Self>) -> Result<()>;
}
