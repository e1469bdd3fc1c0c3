//! Checked forms of the raw calls that several modules make.

use std::ffi::{CStr, c_char, c_int};
use std::io::Write;
use std::mem::MaybeUninit;
use std::time::Duration;

use haloflux_core::{Error, Result};
use mpi::ffi;

/// Calls an MPI function, and turns its status into a `Result` that names it.
macro_rules! call {
    ($function:ident($($argument:expr),* $(,)?)) => {
        $crate::runtime::calls::check(stringify!($function), mpi::ffi::$function($($argument),*))
    };
}
pub(super) use call;

pub(super) fn check(function: &str, status: c_int) -> Result<()> {
    if status == ffi::MPI_SUCCESS as c_int {
        return Ok(());
    }
    let mut text = [0 as c_char; ffi::MPI_MAX_ERROR_STRING as usize + 1];
    // SAFETY: the buffer is as long as MPI requires, and its last byte stays zero.
    let reason = unsafe {
        ffi::MPI_Error_string(status, text.as_mut_ptr(), &mut 0);
        CStr::from_ptr(text.as_ptr()).to_string_lossy()
    };
    Err(Error::System(format!("{function} failed: {reason}")))
}

/// The handle that `create` writes.
///
/// # Safety
/// When `create` succeeds, it has written the handle.
pub(super) unsafe fn created<H>(create: impl FnOnce(*mut H) -> Result<()>) -> Result<H> {
    let mut handle = MaybeUninit::uninit();
    create(handle.as_mut_ptr())?;
    // SAFETY: the caller's promise.
    Ok(unsafe { handle.assume_init() })
}

/// The datatype of every message.
pub(super) fn byte() -> ffi::MPI_Datatype {
    // SAFETY: a constant of the library.
    unsafe { ffi::RSMPI_UINT8_T }
}

/// Whether MPI may be called. A host program can end it while our objects still live.
pub(super) fn is_running() -> bool {
    let (mut started, mut ended) = (0, 0);
    // SAFETY: these two may be called at any time.
    unsafe {
        ffi::MPI_Initialized(&mut started);
        ffi::MPI_Finalized(&mut ended);
    }
    started != 0 && ended == 0
}

/// Fails unless this thread may call MPI while others of the process compute.
pub(super) fn require_main_thread() -> Result<()> {
    let mut is_main = 0;
    // SAFETY: MPI is running, and any thread may ask this, whatever the level.
    unsafe { call!(MPI_Is_thread_main(&mut is_main))? };
    if is_main == 0 {
        return Err(Error::Misuse("only the thread that started MPI can make an `MpiComm`".into()));
    }
    match mpi::environment::threading_support() {
        mpi::Threading::Single => Err(Error::Misuse(
            "MPI was started for a process of one thread, and haloflux has threads of its own\n\
             remedy: start it with `Threading::Funneled`, on an MPI library that supports threads"
                .into(),
        )),
        _ => Ok(()),
    }
}

/// Long enough for a message to reach every rank, or the launcher's terminal.
pub(super) const TIME_TO_DELIVER: Duration = Duration::from_millis(200);

/// Ends the whole job, once what has been printed has had time to arrive.
pub(super) fn abort(status: u8) -> ! {
    std::thread::sleep(TIME_TO_DELIVER);
    // SAFETY: MPI is running.
    unsafe { ffi::MPI_Abort(ffi::RSMPI_COMM_WORLD, status.into()) };
    std::process::abort()
}

/// Prints `error` and ends the whole job, for where it would be unsound to return.
pub(super) fn abort_with(error: &Error) -> ! {
    // One write, so that the lines of several ranks do not mix. Nothing can be done if it fails.
    let _ = std::io::stderr().write_all(format!("error: {error}\n").as_bytes());
    abort(error.exit_status())
}

/// An operation that MPI carries out in the background. Its buffers belong to whoever made it.
pub(super) struct Request(ffi::MPI_Request);

impl Request {
    /// # Safety
    /// When `create` succeeds, it has written the handle, and the buffers that it names stay
    /// valid and unused whenever the request is active.
    pub unsafe fn new(create: impl FnOnce(*mut ffi::MPI_Request) -> Result<()>) -> Result<Self> {
        // SAFETY: the caller's promise.
        unsafe { created(create).map(Self) }
    }

    /// Activates a persistent request.
    pub fn start(&mut self) -> Result<()> {
        // SAFETY: the handle is live, and its maker answers for the buffers.
        unsafe { call!(MPI_Start(&mut self.0)) }
    }

    /// Makes progress. A request that is not active counts as done.
    pub fn is_done(&mut self) -> Result<bool> {
        let mut done = 0;
        // SAFETY: the handle is live, inactive or null, and MPI accepts all three.
        unsafe { call!(MPI_Test(&mut self.0, &mut done, ffi::RSMPI_STATUS_IGNORE))? };
        Ok(done != 0)
    }

    /// Frees a persistent request.
    pub fn free(mut self) -> Result<()> {
        // SAFETY: the handle is live, and is not used again.
        unsafe { call!(MPI_Request_free(&mut self.0)) }
    }
}
