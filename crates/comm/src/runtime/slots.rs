//! Where each link's message lies in a block of memory.

use std::mem::ManuallyDrop;
use std::ops::Range;
use std::ptr::NonNull;

use haloflux_core::comm::Link;
use haloflux_core::comm::transport::{ALIGNMENT, Buffer};

/// One aligned range of bytes per link.
pub(super) struct LinkRanges {
    ranges: Vec<Range<usize>>,
    bytes: usize,
}

impl LinkRanges {
    pub fn new(lengths: impl IntoIterator<Item = usize>) -> Self {
        Self::aligned_to(ALIGNMENT, lengths)
    }

    pub fn aligned_to(alignment: usize, lengths: impl IntoIterator<Item = usize>) -> Self {
        let place = |end: &mut usize, len: usize| {
            let start = end.next_multiple_of(alignment);
            *end = start + len;
            Some(start..*end)
        };
        let ranges: Vec<_> = lengths.into_iter().scan(0, place).collect();
        Self { bytes: ranges.last().map_or(0, |slot| slot.end.next_multiple_of(alignment)), ranges }
    }

    pub fn outgoing(links: &[Link]) -> Self {
        Self::new(links.iter().map(|link| link.send_bytes))
    }

    pub fn incoming(links: &[Link]) -> Self {
        Self::new(links.iter().map(|link| link.receive_bytes))
    }

    /// The length of the whole block, with the last slot's padding.
    pub fn bytes(&self) -> usize {
        self.bytes
    }

    pub fn start(&self, link: usize) -> usize {
        self.ranges[link].start
    }

    /// A link's bytes in the block that begins at `block`.
    pub fn message(&self, block: NonNull<u8>, link: usize) -> *mut [u8] {
        std::ptr::slice_from_raw_parts_mut(
            block.as_ptr().wrapping_add(self.start(link)),
            self.ranges[link].len(),
        )
    }
}

/// Slots in memory of our own. It leaks unless it is freed, because MPI may still use it.
pub(super) struct Staging {
    slots: LinkRanges,
    memory: ManuallyDrop<Buffer>,
}

impl Staging {
    pub fn new(slots: LinkRanges) -> Self {
        Self { memory: ManuallyDrop::new(Buffer::zeroed(slots.bytes())), slots }
    }

    pub fn message(&self, link: usize) -> *mut [u8] {
        self.slots.message(self.memory.start(), link)
    }

    pub fn start(&self) -> *mut u8 {
        self.memory.start().as_ptr()
    }

    /// # Safety
    /// MPI has finished with the memory.
    pub unsafe fn free(self) {
        ManuallyDrop::into_inner(self.memory);
    }
}
