use std::ffi::{c_int, c_void};
use std::ptr::NonNull;

use haloflux_core::comm::Rank;
use haloflux_core::comm::transport::ALIGNMENT;
use haloflux_core::{Error, Result};
use mpi::ffi;

use super::Peers;
use super::room::require_room;
use super::turn::wait_for_turn;
use crate::runtime::calls::{byte, call, created};
use crate::runtime::datatype::Datatype;
use crate::runtime::group::MpiGroup;
use crate::runtime::rank_groups::RankGroups;

/// Zeroed memory that other ranks can reach. It leaks unless it is freed, which is collective.
pub(crate) struct Window {
    raw: ffi::MPI_Win,
    group: MpiGroup,
    start: NonNull<u8>,
    /// Bytes skipped to align `start`.
    skipped: usize,
}

impl Window {
    /// Collective. For puts and gets. `MPI_Win_allocate` is faster than `MPI_Win_create`, and works
    /// in more places.
    pub fn allocate(groups: &RankGroups, bytes: usize) -> Result<Self> {
        let _turn = wait_for_turn(groups)?;
        // SAFETY: the call writes the base and the handle.
        unsafe {
            Self::new(groups, groups.all, bytes, |size, base, raw| {
                call!(MPI_Win_allocate(size, 1, ffi::RSMPI_INFO_NULL, groups.all.raw(), base, raw))
            })
        }
    }

    /// Collective. For loads and stores by the ranks of each node.
    pub fn allocate_shared(groups: &RankGroups, bytes: usize) -> Result<Self> {
        // SAFETY: the strings end in zero, and each call writes what it is given to.
        unsafe {
            Self::new(groups, groups.node, bytes, |size, base, raw| {
                // Each rank's part gets pages of its own, on its own NUMA node.
                let mut info = created(|info| call!(MPI_Info_create(info)))?;
                call!(MPI_Info_set(info, c"alloc_shared_noncontig".as_ptr(), c"true".as_ptr()))?;
                let made =
                    call!(MPI_Win_allocate_shared(size, 1, info, groups.node.raw(), base, raw));
                made.and(call!(MPI_Info_free(&mut info)))
            })
        }
    }

    /// # Safety
    /// When `allocate` succeeds, it has written the base of that many bytes, and the window's handle.
    unsafe fn new(
        groups: &RankGroups,
        group: &MpiGroup,
        bytes: usize,
        allocate: impl FnOnce(ffi::MPI_Aint, *mut c_void, *mut ffi::MPI_Win) -> Result<()>,
    ) -> Result<Self> {
        // MPICH misplaces puts when a size is an odd multiple of 8, and gives no base for size 0.
        let size = bytes.next_multiple_of(ALIGNMENT) + ALIGNMENT;
        groups.comm.agree(require_room(groups.node, size))?;
        let mut base = std::ptr::null_mut::<u8>();
        // SAFETY: the caller's promise.
        let made = unsafe {
            created(|raw| allocate(size as _, (&raw mut base).cast(), raw)).and_then(|raw| {
                call!(MPI_Win_set_errhandler(raw, ffi::RSMPI_ERRORS_RETURN))?;
                let (start, skipped) = aligned(base)?;
                base.write_bytes(0, size);
                Ok(Self { raw, group: *group, start, skipped })
            })
        };
        // Agreeing also keeps every rank out of the window until it is zeroed.
        groups.comm.agree(made.map_err(|cause| groups.unavailable(&cause)))
    }

    /// Whether loads and stores see the copy of the window that puts and gets do.
    pub fn is_unified(&self) -> Result<bool> {
        let (mut model, mut is_known) = (std::ptr::null::<c_int>(), 0);
        // SAFETY: the handle is live. For this key MPI writes a pointer to an `int` that lasts as long
        // as the window, and says whether it has.
        unsafe {
            let key = ffi::MPI_WIN_MODEL as c_int;
            call!(MPI_Win_get_attr(self.raw, key, (&raw mut model).cast(), &mut is_known))?;
            Ok(is_known != 0 && *model == unified_model())
        }
    }

    /// The first byte, aligned.
    pub fn start(&self) -> NonNull<u8> {
        self.start
    }

    /// The [`start`](Self::start) of another rank of a shared window, in this process.
    pub fn start_of(&self, rank: Rank) -> Result<NonNull<u8>> {
        let mut base = std::ptr::null_mut::<u8>();
        // SAFETY: the handle is live, and the call writes the three values.
        unsafe {
            call!(MPI_Win_shared_query(
                self.raw,
                rank as c_int,
                &mut 0,
                &mut 0,
                (&raw mut base).cast()
            ))?
        };
        // Memory is mapped in whole pages, so every process finds the same padding.
        aligned(base).map(|(start, _)| start)
    }

    /// What other ranks call the byte at `offset` from [`start`](Self::start).
    pub fn displacement(&self, offset: usize) -> usize {
        self.skipped + offset
    }

    /// Collective. Opens an epoch between all ranks.
    pub fn opening_fence(&self) -> Result<()> {
        // SAFETY: the handle is live.
        unsafe { call!(MPI_Win_fence(ffi::MPI_MODE_NOPRECEDE as c_int, self.raw)) }
    }

    /// Collective. Ends that epoch, and every transfer in it.
    pub fn closing_fence(&self) -> Result<()> {
        // SAFETY: the handle is live.
        unsafe { call!(MPI_Win_fence(ffi::MPI_MODE_NOSUCCEED as c_int, self.raw)) }
    }

    /// Lets `origins` in until [`exposure_has_ended`](Self::exposure_has_ended).
    pub fn post(&self, origins: &Peers) -> Result<()> {
        // SAFETY: both handles are live.
        unsafe { call!(MPI_Win_post(origins.raw(), 0, self.raw)) }
    }

    /// Opens access to `targets`. It may wait for them to post.
    pub fn start_access(&self, targets: &Peers) -> Result<()> {
        // SAFETY: both handles are live.
        unsafe { call!(MPI_Win_start(targets.raw(), 0, self.raw)) }
    }

    /// Ends the access, after which its transfers have let go of this rank's memory.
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

    /// Opens access to all ranks, as passive targets. Nobody takes an exclusive lock, and without
    /// that assertion MPICH can deadlock.
    pub fn lock_all(&self) -> Result<()> {
        // SAFETY: the handle is live.
        unsafe { call!(MPI_Win_lock_all(ffi::MPI_MODE_NOCHECK as c_int, self.raw)) }
    }

    pub fn unlock_all(&self) -> Result<()> {
        // SAFETY: the handle is live.
        unsafe { call!(MPI_Win_unlock_all(self.raw)) }
    }

    /// Waits until all that was sent to a passive `target` is in its memory.
    pub fn flush(&self, target: Rank) -> Result<()> {
        // SAFETY: the handle is live.
        unsafe { call!(MPI_Win_flush(target as c_int, self.raw)) }
    }

    /// Makes what passive-target calls have written visible to loads.
    pub fn sync(&self) -> Result<()> {
        // SAFETY: the handle is live.
        unsafe { call!(MPI_Win_sync(self.raw)) }
    }

    /// # Safety
    /// `bytes` stay unchanged until the transfer ends, and fit the target's window at
    /// `displacement`, where nothing else reads or writes meanwhile.
    pub unsafe fn put(&self, bytes: *const [u8], target: Rank, displacement: usize) -> Result<()> {
        for piece in self.group.pieces(bytes.len()).filter(|piece| !piece.is_empty()) {
            let (len, to) = (self.group.count(piece.len())?, (displacement + piece.start) as _);
            // SAFETY: the caller's promise.
            unsafe {
                let from = bytes.cast::<c_void>().byte_add(piece.start);
                call!(MPI_Put(from, len, byte(), target as c_int, to, len, byte(), self.raw))?;
            }
        }
        Ok(())
    }

    /// # Safety
    /// Nothing uses `bytes` until the transfer ends. As many lie in the target's window at
    /// `displacement`, where nothing writes meanwhile.
    pub unsafe fn get(&self, bytes: *mut [u8], target: Rank, displacement: usize) -> Result<()> {
        for piece in self.group.pieces(bytes.len()).filter(|piece| !piece.is_empty()) {
            let (len, from) = (self.group.count(piece.len())?, (displacement + piece.start) as _);
            // SAFETY: the caller's promise.
            unsafe {
                let to = bytes.cast::<c_void>().byte_add(piece.start);
                call!(MPI_Get(to, len, byte(), target as c_int, from, len, byte(), self.raw))?;
            }
        }
        Ok(())
    }

    /// Puts the elements of `from`, counted from `origin`, to those of `to`, counted from `displacement`.
    ///
    /// # Safety
    /// As for [`put`](Self::put), and the two types hold as many bytes.
    pub unsafe fn put_scattered(
        &self,
        (origin, from): (*const u8, &Datatype),
        target: Rank,
        (displacement, to): (usize, &Datatype),
    ) -> Result<()> {
        let (target, displacement) = (target as c_int, displacement as _);
        // SAFETY: the caller's promise.
        unsafe {
            call!(MPI_Put(
                origin.cast(),
                1,
                from.raw(),
                target,
                displacement,
                1,
                to.raw(),
                self.raw
            ))
        }
    }

    /// Atomically raises a counter to `value`. The greater of two stands in for `MPI_REPLACE` and
    /// `MPI_NO_OP`, which rsmpi does not export.
    ///
    /// # Safety
    /// `value` stays unchanged until the next flush. The counter is an aligned word of the target's
    /// window, which only this call and [`read_counter`](Self::read_counter) use.
    pub unsafe fn raise_counter(
        &self,
        value: *const i64,
        target: Rank,
        displacement: usize,
    ) -> Result<()> {
        let (target, displacement) = (target as c_int, displacement as _);
        // SAFETY: the caller's promise.
        unsafe {
            let (word, max) = (ffi::RSMPI_INT64_T, ffi::RSMPI_MAX);
            call!(MPI_Accumulate(
                value.cast(),
                1,
                word,
                target,
                displacement,
                1,
                word,
                max,
                self.raw
            ))
        }
    }

    /// Atomically reads a counter of this rank, which must not be negative, into `value`.
    ///
    /// # Safety
    /// `value` stays valid and unused until this succeeds, and the counter is as for
    /// [`raise_counter`](Self::raise_counter).
    pub unsafe fn read_counter(&self, value: *mut i64, offset: usize) -> Result<()> {
        static ZERO: i64 = 0;
        let (rank, displacement) = (self.group.rank as c_int, self.displacement(offset) as _);
        // SAFETY: the caller's promise.
        unsafe {
            let (zero, word, max) = ((&raw const ZERO).cast(), ffi::RSMPI_INT64_T, ffi::RSMPI_MAX);
            call!(MPI_Fetch_and_op(zero, value.cast(), word, rank, displacement, max, self.raw))?;
        }
        self.flush(self.group.rank)
    }

    /// Collective.
    pub fn free(mut self) -> Result<()> {
        // SAFETY: the handle is live, and is not used again.
        unsafe { call!(MPI_Win_free(&mut self.raw)) }
    }
}

/// The first aligned byte from `base` on, and how far on it is.
fn aligned(base: *mut u8) -> Result<(NonNull<u8>, usize)> {
    let skipped = base.addr().next_multiple_of(ALIGNMENT) - base.addr();
    let start = NonNull::new(base.wrapping_add(skipped));
    Ok((start.ok_or_else(|| Error::System("MPI gave a window no memory".into()))?, skipped))
}

/// `MPI_WIN_UNIFIED`. Open MPI defines it as a macro. MPICH and its relatives have it in an enum, whose name
/// bindgen puts before it. So the import hides the constant here if it can, and otherwise MPICH's value stands.
#[allow(dead_code, unused_imports, reason = "which of the two is used depends on the MPI library")]
fn unified_model() -> c_int {
    const MPI_WIN_UNIFIED: u32 = 2;
    {
        use mpi::ffi::*;
        MPI_WIN_UNIFIED as c_int
    }
}
