use std::marker::PhantomData;
use std::ops::{Deref, DerefMut, Range};

use bytemuck::Pod;
use memmap2::MmapMut;

use crate::{Error, Result};

const HUGE_PAGE: usize = 2 << 20;

/// Zeroed, page-aligned elements that cost no memory until they are touched.
#[derive(Debug)]
pub(super) struct Pages<T> {
    map: MmapMut,
    bytes: Range<usize>,
    element: PhantomData<T>,
}

impl<T: Pod> Pages<T> {
    pub(super) fn zeroed(len: usize) -> Result<Self> {
        let bytes = len * size_of::<T>();
        // Dozens of streams through small pages would overrun the TLB.
        let alignment = if bytes >= HUGE_PAGE { HUGE_PAGE } else { 1 };
        let map = MmapMut::map_anon(bytes.saturating_add(alignment)).map_err(|cause| {
            Error::Input(format!(
                "cannot allocate {:.1} GB on one rank ({cause}): use fewer cells or more nodes",
                bytes as f64 / 1e9
            ))
        })?;
        let start = map.as_ptr().addr().next_multiple_of(alignment) - map.as_ptr().addr();
        #[cfg(target_os = "linux")]
        if alignment == HUGE_PAGE {
            // Only advice: a kernel without huge pages refuses, and small pages work too.
            let _ = map.advise_range(memmap2::Advice::HugePage, start, bytes);
        }
        Ok(Self { map, bytes: start..start + bytes, element: PhantomData })
    }
}

impl<T: Pod> Deref for Pages<T> {
    type Target = [T];

    #[inline]
    fn deref(&self) -> &[T] {
        bytemuck::cast_slice(&self.map[self.bytes.clone()])
    }
}

impl<T: Pod> DerefMut for Pages<T> {
    #[inline]
    fn deref_mut(&mut self) -> &mut [T] {
        bytemuck::cast_slice_mut(&mut self.map[self.bytes.clone()])
    }
}
