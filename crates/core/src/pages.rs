use std::alloc::{Layout, alloc_zeroed, dealloc};
use std::any::Any;
use std::ops::{Deref, DerefMut};
use std::ptr::NonNull;

use bytemuck::Pod;
use memmap2::MmapMut;

use crate::comm::direct::ExposedMemory;
use crate::{Error, Result};

const HUGE_PAGE: usize = 2 << 20;

/// A large array that starts as zeros, is aligned to 64 bytes, and lies on huge pages if it can.
#[derive(Debug)]
pub struct Pages<T> {
    values: NonNull<[T]>,
    /// Keeps the memory valid.
    _owner: Box<dyn Any + Send + Sync>,
}

// SAFETY: it owns its elements, as a `Vec` does.
unsafe impl<T: Send> Send for Pages<T> {}
// SAFETY: as above.
unsafe impl<T: Sync> Sync for Pages<T> {}

impl<T: Pod> Pages<T> {
    /// Costs no memory until it is touched.
    pub fn zeroed(len: usize) -> Result<Self> {
        // No map is as long as a product that saturates.
        let bytes = len.saturating_mul(size_of::<T>());
        if cfg!(haloflux_sanitize)
            && let Some(block) = HeapBlock::zeroed(bytes)
        {
            let values = NonNull::slice_from_raw_parts(block.start.cast(), len);
            return Ok(Self { values, _owner: Box::new(block) });
        }
        // Dozens of streams through small pages would overrun the TLB.
        let alignment = if bytes >= HUGE_PAGE { HUGE_PAGE } else { 1 };
        let mut map = MmapMut::map_anon(bytes.saturating_add(alignment)).map_err(|cause| {
            Error::Input(format!(
                "cannot allocate {:.1} GB on one rank ({cause}): use fewer cells or more nodes",
                len as f64 * size_of::<T>() as f64 / 1e9
            ))
        })?;
        let start = map.as_ptr().addr().next_multiple_of(alignment) - map.as_ptr().addr();
        #[cfg(target_os = "linux")]
        if alignment == HUGE_PAGE {
            // Only advice: a kernel without huge pages refuses, and small pages work too.
            let _ = map.advise_range(memmap2::Advice::HugePage, start, bytes);
        }
        let values = NonNull::from(bytemuck::cast_slice_mut(&mut map[start..start + bytes]));
        Ok(Self { values, _owner: Box::new(map) })
    }

    /// With no elements.
    pub fn empty() -> Self {
        Self { values: NonNull::from(&mut [][..]), _owner: Box::new(()) }
    }

    pub(crate) fn exposed(mut memory: ExposedMemory, len: usize) -> Self {
        // SAFETY: the memory is valid and ours while its lease lives.
        let bytes = unsafe { &mut memory.bytes.as_mut()[..len * size_of::<T>()] };
        Self {
            values: NonNull::from(bytemuck::cast_slice_mut(bytes)),
            _owner: Box::new(memory.lease),
        }
    }
}

impl<T> Deref for Pages<T> {
    type Target = [T];

    #[inline]
    fn deref(&self) -> &[T] {
        // SAFETY: the owner keeps the elements valid, and lends them to nobody else.
        unsafe { self.values.as_ref() }
    }
}

impl<T> DerefMut for Pages<T> {
    #[inline]
    fn deref_mut(&mut self) -> &mut [T] {
        // SAFETY: as above.
        unsafe { self.values.as_mut() }
    }
}

/// Stands in for a map under AddressSanitizer, which guards the ends of heap blocks and not of maps.
struct HeapBlock {
    start: NonNull<u8>,
    layout: Layout,
}

// SAFETY: it owns its memory, and never reads or writes it.
unsafe impl Send for HeapBlock {}
// SAFETY: it owns its memory, and never reads or writes it.
unsafe impl Sync for HeapBlock {}

impl HeapBlock {
    /// Aligned as a map is.
    fn zeroed(bytes: usize) -> Option<Self> {
        let layout = Layout::from_size_align(bytes.max(1), 4096).ok()?;
        // SAFETY: the size is not zero.
        Some(Self { start: NonNull::new(unsafe { alloc_zeroed(layout) })?, layout })
    }
}

impl Drop for HeapBlock {
    fn drop(&mut self) {
        // SAFETY: the block was allocated with this layout, and is freed once.
        unsafe { dealloc(self.start.as_ptr(), self.layout) };
    }
}
