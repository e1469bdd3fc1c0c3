//! Memory of MPI's that safe code can reach: an exposed field, or a window's buffer during a callback.
//!
//! `MPI_Finalize` frees every window, and a host can call it at any time by dropping its `Universe`.
//! But it first runs the delete callbacks of `MPI_COMM_SELF` (MPI 3.1, section 8.7.1), and one of those
//! aborts the job if any such memory is still lent.

use std::ffi::{c_int, c_void};
use std::ptr::null_mut;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};

use haloflux_core::{Error, Result};
use mpi::ffi;

use super::calls::{abort_with, call, created};

static LOANS: AtomicUsize = AtomicUsize::new(0);

/// While one lives, `MPI_Finalize` does not return. Forgetting one errs on the safe side.
pub(super) struct WindowLease(());

impl WindowLease {
    pub fn new() -> Self {
        LOANS.fetch_add(1, Ordering::Relaxed);
        Self(())
    }
}

impl Drop for WindowLease {
    fn drop(&mut self) {
        // A field may be dropped on any thread, and its last use must come before the window is freed.
        LOANS.fetch_sub(1, Ordering::Release);
    }
}

/// Makes `MPI_Finalize` check the loans. Only MPI's main thread calls it.
pub(super) fn guard_finalize() -> Result<()> {
    static IS_GUARDED: AtomicBool = AtomicBool::new(false);
    if IS_GUARDED.load(Ordering::Relaxed) {
        return Ok(());
    }
    // SAFETY: MPI is running, the first call writes the key, and neither callback uses its pointers
    // but as MPI prescribes.
    unsafe {
        let key = created(|key| {
            call!(MPI_Comm_create_keyval(Some(never_copy), Some(check_loans), key, null_mut()))
        })?;
        call!(MPI_Comm_set_attr(ffi::RSMPI_COMM_SELF, key, null_mut()))?;
    }
    IS_GUARDED.store(true, Ordering::Relaxed);
    Ok(())
}

/// # Safety
/// `is_copied` can be written.
unsafe extern "C" fn never_copy(
    _: ffi::MPI_Comm,
    _: c_int,
    _: *mut c_void,
    _: *mut c_void,
    _: *mut c_void,
    is_copied: *mut c_int,
) -> c_int {
    // SAFETY: the caller's promise.
    unsafe { *is_copied = 0 };
    ffi::MPI_SUCCESS as c_int
}

extern "C" fn check_loans(_: ffi::MPI_Comm, _: c_int, _: *mut c_void, _: *mut c_void) -> c_int {
    if LOANS.load(Ordering::Acquire) > 0 {
        abort_with(&Error::Misuse(
            "MPI is ending while an exposed field or an exchange still uses its memory\n\
             remedy: drop the fields and solvers, and call `MpiComm::close`, before the `Universe`"
                .into(),
        ));
    }
    ffi::MPI_SUCCESS as c_int
}
