//! MPI-3 windows, which rsmpi lacks.

use std::ffi::c_int;
use std::ptr::NonNull;

use haloflux_core::comm::Rank;
use haloflux_core::comm::transport::ALIGNMENT;
use haloflux_core::{Error, Result};
use mpi::ffi;

use super::calls::{byte, call, count, created};
use super::group::Group;

/// Zeroed memory that other ranks can write. It leaks unless it is freed, which is collective.
pub(super) struct Window {
    raw: ffi::MPI_Win,
    start: NonNull<u8>,
    /// Bytes skipped to align `start`.
    skipped: usize,
}

impl Window {
    /// Collective. `MPI_Win_allocate` is faster than `MPI_Win_create`, and works in more places.
    pub fn allocate(group: &Group, bytes: usize) -> Result<Self> {
        // MPICH misplaces puts when a size is an odd multiple of 8, and gives no base for size 0.
        let size = bytes.next_multiple_of(ALIGNMENT) + ALIGNMENT;
        let mut base = std::ptr::null_mut::<u8>();
        // SAFETY: the call writes the handle, and a base with `size` bytes that are ours.
        unsafe {
            let (info, base_out) = (ffi::RSMPI_INFO_NULL, (&raw mut base).cast());
            let raw = created(|raw| {
                call!(MPI_Win_allocate(size as _, 1, info, group.raw(), base_out, raw))
            })?;
            call!(MPI_Win_set_errhandler(raw, ffi::RSMPI_ERRORS_RETURN))?;
            let base = NonNull::new(base)
                .ok_or_else(|| Error::System("MPI gave a window no memory".into()))?;
            base.write_bytes(0, size);
            let skipped = base.addr().get().next_multiple_of(ALIGNMENT) - base.addr().get();
            Ok(Self { raw, start: base.add(skipped), skipped })
        }
    }

    /// The first byte, aligned.
    pub fn start(&self) -> NonNull<u8> {
        self.start
    }

    /// What other ranks call the byte at `offset` from [`start`](Self::start).
    pub fn displacement(&self, offset: usize) -> usize {
        self.skipped + offset
    }

    /// Lets `origins` write here until [`exposure_has_ended`](Self::exposure_has_ended).
    pub fn post(&self, origins: &Peers) -> Result<()> {
        // SAFETY: both handles are live.
        unsafe { call!(MPI_Win_post(origins.0, 0, self.raw)) }
    }

    /// Opens access to `targets`. It may wait for them to post.
    pub fn start_access(&self, targets: &Peers) -> Result<()> {
        // SAFETY: both handles are live.
        unsafe { call!(MPI_Win_start(targets.0, 0, self.raw)) }
    }

    /// Ends the access, and frees the memory that its puts read.
    pub fn complete_access(&self) -> Result<()> {
        // SAFETY: the handle is live.
        unsafe { call!(MPI_Win_complete(self.raw)) }
    }

    /// Whether every origin has completed. Once it says so, it must not be asked again.
    pub fn exposure_has_ended(&self) -> Result<bool> {
        let mut ended = 0;
        // SAFETY: the handle is live.
        unsafe { call!(MPI_Win_test(self.raw, &mut ended))? };
        Ok(ended != 0)
    }

    /// # Safety
    /// `bytes` stay unchanged until the access ends, and fit the target's window at `displacement`,
    /// where nothing else reads or writes in this epoch.
    pub unsafe fn put(&self, bytes: *const [u8], target: Rank, displacement: usize) -> Result<()> {
        let (len, target) = (count(bytes.len())?, target as c_int);
        // SAFETY: the caller's promise.
        unsafe {
            call!(MPI_Put(
                bytes.cast(),
                len,
                byte(),
                target,
                displacement as _,
                len,
                byte(),
                self.raw
            ))
        }
    }

    /// Collective.
    pub fn free(mut self) -> Result<()> {
        // SAFETY: the handle is live, and is not used again.
        unsafe { call!(MPI_Win_free(&mut self.raw)) }
    }
}

/// The ranks with which a window synchronises.
pub(super) struct Peers(ffi::MPI_Group);

impl Peers {
    /// `ranks` holds no rank twice: Open MPI 5 hangs otherwise.
    pub fn new(group: &Group, ranks: impl Iterator<Item = Rank>) -> Result<Self> {
        let ranks: Vec<c_int> = ranks.map(|rank| rank as c_int).collect();
        // SAFETY: the communicator is live, and each call writes its handle.
        unsafe {
            let mut all = created(|all| call!(MPI_Comm_group(group.raw(), all)))?;
            let peers = created(|peers| {
                call!(MPI_Group_incl(all, count(ranks.len())?, ranks.as_ptr(), peers))
            })?;
            call!(MPI_Group_free(&mut all))?;
            Ok(Self(peers))
        }
    }

    pub fn free(mut self) -> Result<()> {
        // SAFETY: the handle is live, and is not used again.
        unsafe { call!(MPI_Group_free(&mut self.0)) }
    }
}
