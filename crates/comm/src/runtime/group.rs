use std::ffi::c_int;
use std::mem::ManuallyDrop;

use haloflux_core::Result;
use haloflux_core::comm::{IntOp, Rank};
use mpi::ffi;

use super::calls::{Request, byte, call, count, created};

/// An MPI communicator of our own, on which errors are returned. It leaks unless it is freed,
/// because freeing is collective.
pub(super) struct Group {
    raw: ffi::MPI_Comm,
    pub rank: Rank,
    pub size: usize,
}

impl Group {
    /// Collective. A copy of `comm` whose messages cannot meet the original's.
    pub fn duplicate(comm: &impl mpi::traits::Communicator) -> Result<Self> {
        // SAFETY: rsmpi's handle is live, and the call writes the new one.
        unsafe { Self::adopt(created(|copy| call!(MPI_Comm_dup(comm.as_raw(), copy)))?) }
    }

    /// Collective. The ranks that can share memory with this one, in the same order.
    pub fn node(&self) -> Result<Self> {
        // SAFETY: the handle is live, and the call writes the new one.
        unsafe {
            let (shared, info) = (ffi::RSMPI_COMM_TYPE_SHARED, ffi::RSMPI_INFO_NULL);
            Self::adopt(created(|node| {
                call!(MPI_Comm_split_type(self.raw, shared, 0, info, node))
            })?)
        }
    }

    /// # Safety
    /// `raw` is a live communicator that nothing else owns.
    unsafe fn adopt(raw: ffi::MPI_Comm) -> Result<Self> {
        let (mut rank, mut size) = (0, 0);
        // SAFETY: the caller's promise.
        unsafe {
            call!(MPI_Comm_set_errhandler(raw, ffi::RSMPI_ERRORS_RETURN))?;
            call!(MPI_Comm_rank(raw, &mut rank))?;
            call!(MPI_Comm_size(raw, &mut size))?;
        }
        Ok(Self { raw, rank: rank as Rank, size: size as usize })
    }

    pub fn raw(&self) -> ffi::MPI_Comm {
        self.raw
    }

    /// Collective. Begins to combine each word over all ranks.
    pub fn begin_reduce(&self, words: &[i64], op: IntOp) -> Result<Pending<i64>> {
        let len = count(words.len())?;
        // SAFETY: both buffers hold `len` words, and `Pending` keeps them.
        unsafe {
            let op = match op {
                IntOp::Sum => ffi::RSMPI_SUM,
                IntOp::Min => ffi::RSMPI_MIN,
                IntOp::Max => ffi::RSMPI_MAX,
            };
            Pending::begin(words.to_vec(), words.len(), |from, to, request| {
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
        words.copy_from_slice(&self.begin_reduce(words, op)?.wait()?);
        Ok(())
    }

    /// Collective. Sends `parts[r]` to rank `r`, and returns what each rank sent here.
    pub fn all_to_all(&self, parts: &[&[u8]]) -> Result<Vec<Vec<u8>>> {
        assert_eq!(parts.len(), self.size, "all_to_all takes one part per rank");
        let send_counts = parts.iter().map(|part| count(part.len())).collect::<Result<Vec<_>>>()?;
        // SAFETY: both buffers hold one count per rank, and `Pending` keeps them.
        let receive_counts = unsafe {
            let int = ffi::RSMPI_INT32_T;
            Pending::begin(send_counts.clone(), self.size, |from, to, request| {
                call!(MPI_Ialltoall(from.cast(), 1, int, to.cast(), 1, int, self.raw, request))
            })?
        }
        .wait()?;
        let (send_starts, receive_starts) = (starts(&send_counts)?, starts(&receive_counts)?);
        // SAFETY: the counts and starts describe the two buffers, and outlive the wait.
        let received = unsafe {
            Pending::begin(
                parts.concat(),
                receive_starts[self.size] as usize,
                |from, to, request| {
                    call!(MPI_Ialltoallv(
                        from.cast(),
                        send_counts.as_ptr(),
                        send_starts.as_ptr(),
                        byte(),
                        to.cast(),
                        receive_counts.as_ptr(),
                        receive_starts.as_ptr(),
                        byte(),
                        self.raw,
                        request,
                    ))
                },
            )?
        }
        .wait()?;
        Ok(receive_starts
            .windows(2)
            .map(|ends| received[ends[0] as usize..ends[1] as usize].to_vec())
            .collect())
    }

    /// Collective.
    pub fn free(mut self) -> Result<()> {
        // SAFETY: the handle is live, and is not used again.
        unsafe { call!(MPI_Comm_free(&mut self.raw)) }
    }
}

/// Where each part starts, and then the total.
fn starts(counts: &[c_int]) -> Result<Vec<c_int>> {
    let ends = counts.iter().scan(0, |end, &len| {
        *end += len as usize;
        Some(*end)
    });
    std::iter::once(0).chain(ends).map(count).collect()
}

/// A collective call that has begun. If it is dropped unfinished, its buffers leak, because MPI
/// may still use them.
pub(super) struct Pending<T> {
    request: Request,
    input_and_output: ManuallyDrop<[Vec<T>; 2]>,
}

impl<T: Clone + Default> Pending<T> {
    /// # Safety
    /// `start` begins one request that reads only the input and writes only the output.
    unsafe fn begin(
        mut input: Vec<T>,
        output_len: usize,
        start: impl FnOnce(*const T, *mut T, *mut ffi::MPI_Request) -> Result<()>,
    ) -> Result<Self> {
        // An empty vector's address is 1, which MPI libraries take for `MPI_IN_PLACE`.
        input.reserve(1);
        let mut output = Vec::with_capacity(output_len + 1);
        output.resize(output_len, T::default());
        // SAFETY: the buffers are on the heap, and are not freed before the request is done.
        let request =
            unsafe { Request::new(|request| start(input.as_ptr(), output.as_mut_ptr(), request))? };
        Ok(Self { request, input_and_output: ManuallyDrop::new([input, output]) })
    }

    pub fn is_done(&mut self) -> Result<bool> {
        self.request.is_done()
    }

    /// Blocks, and returns the output.
    pub fn wait(mut self) -> Result<Vec<T>> {
        self.request.wait()?;
        let [_, output] = ManuallyDrop::into_inner(self.input_and_output);
        Ok(output)
    }
}
