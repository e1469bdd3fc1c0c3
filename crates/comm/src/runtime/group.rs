use std::ffi::c_int;
use std::mem::ManuallyDrop;
use std::ops::Range;

use haloflux_core::comm::{IntOp, Rank};
use haloflux_core::{Error, Result};
use mpi::ffi;

use super::calls::{Request, byte, call, created};
use super::timeout::{Awaited, Timeout};
use crate::CommOptions;

/// An MPI communicator of our own, on which errors are returned. Copies name the same one. It
/// leaks unless it is freed, because freeing is collective.
#[derive(Clone, Copy)]
pub(super) struct MpiGroup {
    raw: ffi::MPI_Comm,
    pub rank: Rank,
    pub size: usize,
    /// In the numbering of the whole job, even for one of its nodes.
    pub timeout: Timeout,
    pub count_limit: usize,
    /// The bytes of one transfer. No more than the limit on counts.
    pub piece_limit: usize,
}

impl MpiGroup {
    /// Collective. A copy of `comm` whose messages cannot meet the original's.
    pub fn duplicate(comm: &impl mpi::traits::Communicator, options: CommOptions) -> Result<Self> {
        let (rank, size) = (comm.rank() as Rank, comm.size() as usize);
        let timeout = Timeout { rank, size, limit: options.stall_timeout };
        let count_limit = options.count_limit.clamp(64, c_int::MAX as usize);
        let original =
            Self { raw: comm.as_raw(), rank, size, timeout, count_limit, piece_limit: count_limit };
        // SAFETY: rsmpi's handle is live, and the call writes the new one.
        unsafe { original.derive(|copy| call!(MPI_Comm_dup(original.raw, copy))) }
    }

    /// Collective. The ranks that can share memory with this one, in the same order.
    pub fn node(&self) -> Result<Self> {
        // SAFETY: the handle is live, and the call writes the new one.
        unsafe {
            let (shared, info) = (ffi::RSMPI_COMM_TYPE_SHARED, ffi::RSMPI_INFO_NULL);
            self.derive(|node| call!(MPI_Comm_split_type(self.raw, shared, 0, info, node)))
        }
    }

    /// Collective. The ranks that give the same `colour`, in the same order, as a job of their own.
    pub fn split(&self, colour: c_int) -> Result<Self> {
        // SAFETY: the handle is live, and the call writes the new one.
        let part = unsafe { self.derive(|part| call!(MPI_Comm_split(self.raw, colour, 0, part)))? };
        Ok(Self { timeout: Timeout { rank: part.rank, size: part.size, ..part.timeout }, ..part })
    }

    /// # Safety
    /// When `create` succeeds, it has written the handle of a new communicator.
    unsafe fn derive(&self, create: impl FnOnce(*mut ffi::MPI_Comm) -> Result<()>) -> Result<Self> {
        let (mut rank, mut size) = (0, 0);
        // SAFETY: the caller's promise.
        unsafe {
            let raw = created(create)?;
            call!(MPI_Comm_set_errhandler(raw, ffi::RSMPI_ERRORS_RETURN))?;
            call!(MPI_Comm_rank(raw, &mut rank))?;
            call!(MPI_Comm_size(raw, &mut size))?;
            Ok(Self { raw, rank: rank as Rank, size: size as usize, ..*self })
        }
    }

    pub fn raw(&self) -> ffi::MPI_Comm {
        self.raw
    }

    /// A length as the count of one call.
    pub fn count(&self, len: usize) -> Result<c_int> {
        match len <= self.count_limit {
            true => Ok(len as c_int),
            false => Err(Error::System(format!("{len} elements are too many for one MPI call"))),
        }
    }

    /// Cuts `0..len` into pieces that one call can take. An empty range is one piece.
    pub fn pieces(&self, len: usize) -> impl Iterator<Item = Range<usize>> + use<> {
        let limit = self.piece_limit;
        (0..len.max(1)).step_by(limit).map(move |start| start..len.min(start + limit))
    }

    /// Whether a message with this tag has come from `peer`. Asking also lets MPI make progress.
    pub fn has_message(&self, peer: Rank, tag: c_int) -> Result<bool> {
        let mut found = 0;
        // SAFETY: the communicator is live.
        unsafe {
            call!(MPI_Iprobe(peer as c_int, tag, self.raw, &mut found, ffi::RSMPI_STATUS_IGNORE))?
        };
        Ok(found != 0)
    }

    /// The tag of the oldest message from `peer` that has not been received.
    pub fn first_tag_from(&self, peer: Rank) -> Result<Option<c_int>> {
        let mut found = 0;
        // SAFETY: the communicator is live, and zeros are a valid status.
        unsafe {
            let mut status: ffi::MPI_Status = std::mem::zeroed();
            call!(MPI_Iprobe(
                peer as c_int,
                ffi::RSMPI_ANY_TAG,
                self.raw,
                &mut found,
                &mut status
            ))?;
            Ok((found != 0).then_some(status.MPI_TAG))
        }
    }

    /// Lets MPI serve other ranks, which it does only inside its own calls.
    pub fn make_progress(&self) -> Result<()> {
        self.has_message(self.rank, 0).map(drop)
    }

    /// Begins to send an empty message.
    pub fn signal(&self, peer: Rank, tag: c_int) -> Result<Request> {
        // SAFETY: an empty message has no buffer.
        unsafe {
            Request::new(|request| {
                call!(MPI_Isend(std::ptr::null(), 0, byte(), peer as c_int, tag, self.raw, request))
            })
        }
    }

    /// Begins to receive an empty message.
    pub fn await_signal(&self, peer: Rank, tag: c_int) -> Result<Request> {
        // SAFETY: an empty message has no buffer.
        unsafe {
            Request::new(|request| {
                call!(MPI_Irecv(
                    std::ptr::null_mut(),
                    0,
                    byte(),
                    peer as c_int,
                    tag,
                    self.raw,
                    request
                ))
            })
        }
    }

    /// Collective. Begins to combine each word over all ranks.
    pub fn begin_reduce(&self, words: &[i64], op: IntOp) -> Result<Pending> {
        let len = self.count(words.len())?;
        // SAFETY: both buffers hold `len` words, and `Pending` keeps them.
        unsafe {
            let op = match op {
                IntOp::Sum => ffi::RSMPI_SUM,
                IntOp::Min => ffi::RSMPI_MIN,
                IntOp::Max => ffi::RSMPI_MAX,
            };
            Pending::begin(words, words.len(), |from, to, request| {
                call!(MPI_Iallreduce(
                    from.cast(),
                    to.cast(),
                    len,
                    ffi::RSMPI_INT64_T,
                    op,
                    self.raw,
                    request
                ))
            })
        }
    }

    /// Collective. Combines each word over all ranks.
    pub fn all_reduce(&self, words: &mut [i64], op: IntOp) -> Result<()> {
        for words in words.chunks_mut(self.count_limit) {
            words.copy_from_slice(&self.begin_reduce(words, op)?.wait(self.timeout)?);
        }
        Ok(())
    }

    /// Collective. Every rank's `word` on rank 0, in rank order, and none elsewhere.
    pub fn gather_word(&self, word: i64) -> Result<Vec<i64>> {
        let words = if self.rank == 0 { self.size } else { 0 };
        // SAFETY: the input is one word. Only rank 0's output is written, with one word per rank.
        let gathering = unsafe {
            let kind = ffi::RSMPI_INT64_T;
            Pending::begin(&[word], words, |from, to, request| {
                call!(MPI_Igather(from.cast(), 1, kind, to.cast(), 1, kind, 0, self.raw, request))
            })?
        };
        gathering.wait(self.timeout)
    }

    /// Collective.
    ///
    /// # Safety
    /// No copy of it is used again.
    pub unsafe fn free(mut self) -> Result<()> {
        // SAFETY: the handle is live, and the caller's promise.
        unsafe { call!(MPI_Comm_free(&mut self.raw)) }
    }
}

/// A collective call that has begun. If it is dropped unfinished, its buffers leak, because MPI
/// may still use them.
pub(super) struct Pending {
    request: Request,
    input_and_output: ManuallyDrop<[Vec<i64>; 2]>,
}

impl Pending {
    /// # Safety
    /// `start` begins one request that reads only the input and writes only an output of `len` words.
    unsafe fn begin(
        input: &[i64],
        len: usize,
        start: impl FnOnce(*const i64, *mut i64, *mut ffi::MPI_Request) -> Result<()>,
    ) -> Result<Self> {
        let (input, mut output) = (input.to_vec(), vec![0; len]);
        // SAFETY: the buffers are on the heap, and are not freed before the request is done.
        let request =
            unsafe { Request::new(|request| start(input.as_ptr(), output.as_mut_ptr(), request))? };
        Ok(Self { request, input_and_output: ManuallyDrop::new([input, output]) })
    }

    pub fn is_done(&mut self) -> Result<bool> {
        self.request.is_done()
    }

    /// Blocks, and returns the output.
    pub fn wait(mut self, timeout: Timeout) -> Result<Vec<i64>> {
        timeout.wait(Awaited::Everyone, || self.is_done())?;
        let [_, output] = ManuallyDrop::into_inner(self.input_and_output);
        Ok(output)
    }
}
