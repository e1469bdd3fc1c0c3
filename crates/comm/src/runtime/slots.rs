//! Where each link's message lies in a block of memory.

use std::mem::ManuallyDrop;
use std::ops::Range;
use std::ptr::NonNull;

use haloflux_core::comm::Link;
use haloflux_core::comm::transport::{ALIGNMENT, Buffer};

/// One aligned range of bytes per link.
pub(super) struct Slots(Vec<Range<usize>>);

impl Slots {
    pub fn new(lengths: impl IntoIterator<Item = usize>) -> Self {
        let place = |end: &mut usize, len: usize| {
            let start = end.next_multiple_of(ALIGNMENT);
            *end = start + len;
            Some(start..*end)
        };
        Self(lengths.into_iter().scan(0, place).collect())
    }

    pub fn outgoing(links: &[Link]) -> Self {
        Self::new(links.iter().map(|link| link.send_bytes))
    }

    pub fn incoming(links: &[Link]) -> Self {
        Self::new(links.iter().map(|link| link.receive_bytes))
    }

    /// The length of the whole block.
    pub fn bytes(&self) -> usize {
        self.0.last().map_or(0, |slot| slot.end)
    }

    pub fn start(&self, link: usize) -> usize {
        self.0[link].start
    }

    /// A link's bytes in the block that begins at `block`.
    pub fn message(&self, block: NonNull<u8>, link: usize) -> *mut [u8] {
        std::ptr::slice_from_raw_parts_mut(
            block.as_ptr().wrapping_add(self.start(link)),
            self.0[link].len(),
        )
    }
}

/// Slots in memory of our own. It leaks unless it is freed, because MPI may still use it.
pub(super) struct Staging {
    slots: Slots,
    memory: ManuallyDrop<Buffer>,
}

impl Staging {
    pub fn new(slots: Slots) -> Self {
        Self { memory: ManuallyDrop::new(Buffer::zeroed(slots.bytes())), slots }
    }

    pub fn message(&self, link: usize) -> *mut [u8] {
        self.slots.message(self.memory.start(), link)
    }

    /// # Safety
    /// MPI has finished with the memory.
    pub unsafe fn free(self) {
        ManuallyDrop::into_inner(self.memory);
    }
}
