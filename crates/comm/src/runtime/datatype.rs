//! Derived datatypes, which tell MPI where scattered elements lie.

use haloflux_core::Result;
use haloflux_core::exchange::Selection;
use mpi::ffi;

use super::calls::{byte, call, created, is_running};
use super::group::MpiGroup;

/// A committed datatype. Freeing one is local, and leaves alone the calls and types that use it.
pub(super) struct Datatype(ffi::MPI_Datatype);

impl Datatype {
    /// This many bytes in a row.
    pub fn bytes(len: usize) -> Result<Self> {
        let len = len.try_into().expect("a unit is far below 2 GiB");
        // SAFETY: the call writes the handle.
        unsafe { Self::new(|new| call!(MPI_Type_contiguous(len, byte(), new))) }
    }

    /// A datatype for these stretches of a file, which together hold less than 2 GiB.
    pub fn of_extents(extents: &[std::ops::Range<u64>]) -> Result<Self> {
        let (starts, lens): (Vec<_>, Vec<_>) = extents
            .iter()
            .map(|extent| (extent.start as ffi::MPI_Aint, (extent.end - extent.start) as i32))
            .unzip();
        // SAFETY: both lists hold as many entries as the call is told, and it writes the handle.
        unsafe {
            Self::new(|new| {
                call!(MPI_Type_create_hindexed(
                    lens.len() as _,
                    lens.as_ptr(),
                    starts.as_ptr(),
                    byte(),
                    new
                ))
            })
        }
    }

    /// The selected elements of a storage, in order. No count in it is above the group's limit.
    pub fn of_selections(
        group: &MpiGroup,
        selections: &[Selection],
        element_bytes: usize,
    ) -> Result<Self> {
        let element = Self::bytes(element_bytes)?;
        let placed = |selection: &Selection| match selection {
            Selection::Strided { start, shape, strides } => {
                let row = element.repeated(group, shape[0], strides[0] * element_bytes)?;
                let plane = row.repeated(group, shape[1], strides[1] * element_bytes)?;
                Ok((
                    start * element_bytes,
                    plane.repeated(group, shape[2], strides[2] * element_bytes)?,
                ))
            }
            Selection::Indexed { starts, width } => {
                let offsets: Vec<_> = starts.iter().map(|start| start * element_bytes).collect();
                Ok((
                    0,
                    element.repeated(group, *width, element_bytes)?.at_offsets(group, &offsets)?,
                ))
            }
        };
        let parts = selections.iter().filter(|selection| !selection.is_empty()).map(placed);
        Self::joined(group, &parts.collect::<Result<Vec<_>>>()?)
    }

    pub fn raw(&self) -> ffi::MPI_Datatype {
        self.0
    }

    fn repeated(&self, group: &MpiGroup, times: usize, stride: usize) -> Result<Self> {
        let limit = group.count_limit;
        if times > limit {
            let (blocks, rest) = (times / limit, times % limit);
            let whole =
                self.repeated(group, limit, stride)?.repeated(group, blocks, limit * stride)?;
            return match rest {
                0 => Ok(whole),
                _ => Self::joined(
                    group,
                    &[(0, whole), (blocks * limit * stride, self.repeated(group, rest, stride)?)],
                ),
            };
        }
        let times = group.count(times)?;
        // SAFETY: the handle is live, and the call writes the new one.
        unsafe {
            Self::new(|new| call!(MPI_Type_create_hvector(times, 1, stride as _, self.0, new)))
        }
    }

    fn at_offsets(&self, group: &MpiGroup, offsets: &[usize]) -> Result<Self> {
        if offsets.len() > group.count_limit {
            let parts = offsets
                .chunks(group.count_limit)
                .map(|part| Ok((0, self.at_offsets(group, part)?)));
            return Self::joined(group, &parts.collect::<Result<Vec<_>>>()?);
        }
        let count = group.count(offsets.len())?;
        let offsets: Vec<_> = offsets.iter().map(|&offset| offset as ffi::MPI_Aint).collect();
        // SAFETY: the list holds `count` offsets, the handle is live, and the call writes the new one.
        unsafe {
            Self::new(|new| {
                call!(MPI_Type_create_hindexed_block(count, 1, offsets.as_ptr(), self.0, new))
            })
        }
    }

    /// Each of `parts` at its offset.
    fn joined(group: &MpiGroup, parts: &[(usize, Self)]) -> Result<Self> {
        if parts.len() > group.count_limit {
            let parts =
                parts.chunks(group.count_limit).map(|part| Ok((0, Self::joined(group, part)?)));
            return Self::joined(group, &parts.collect::<Result<Vec<_>>>()?);
        }
        let (count, ones) = (group.count(parts.len())?, vec![1; parts.len()]);
        let (offsets, types): (Vec<_>, Vec<_>) =
            parts.iter().map(|(offset, part)| (*offset as ffi::MPI_Aint, part.0)).unzip();
        // SAFETY: each list holds `count` entries, the handles are live, and the call writes the new one.
        unsafe {
            Self::new(|new| {
                call!(MPI_Type_create_struct(
                    count,
                    ones.as_ptr(),
                    offsets.as_ptr(),
                    types.as_ptr(),
                    new
                ))
            })
        }
    }

    /// # Safety
    /// When `create` succeeds, it has written the handle of a new datatype.
    unsafe fn new(create: impl FnOnce(*mut ffi::MPI_Datatype) -> Result<()>) -> Result<Self> {
        // SAFETY: the caller's promise.
        unsafe {
            let mut datatype = Self(created(create)?);
            call!(MPI_Type_commit(&mut datatype.0))?;
            Ok(datatype)
        }
    }
}

impl Drop for Datatype {
    fn drop(&mut self) {
        if is_running() {
            // SAFETY: the handle is live, and is not used again.
            unsafe { ffi::MPI_Type_free(&mut self.0) };
        }
    }
}
