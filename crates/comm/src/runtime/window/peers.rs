use std::ffi::c_int;

use haloflux_core::Result;
use haloflux_core::comm::Rank;
use mpi::ffi;

use crate::runtime::calls::{call, created, is_running};
use crate::runtime::group::MpiGroup;

/// Some ranks of a group, as MPI names them. Freeing them is local.
pub(crate) struct Peers {
    raw: ffi::MPI_Group,
    ranks: Vec<Rank>,
}

impl Peers {
    /// `ranks` holds no rank twice: Open MPI 5 hangs otherwise.
    pub fn new(group: &MpiGroup, ranks: impl IntoIterator<Item = Rank>) -> Result<Self> {
        let ranks: Vec<Rank> = ranks.into_iter().collect();
        let numbers: Vec<_> = ranks.iter().map(|&rank| rank as c_int).collect();
        // SAFETY: the communicator is live, and each call writes its handle.
        unsafe {
            let mut all = created(|all| call!(MPI_Comm_group(group.raw(), all)))?;
            let raw = created(|peers| {
                call!(MPI_Group_incl(all, numbers.len() as c_int, numbers.as_ptr(), peers))
            })?;
            call!(MPI_Group_free(&mut all))?;
            Ok(Self { raw, ranks })
        }
    }

    pub fn raw(&self) -> ffi::MPI_Group {
        self.raw
    }

    pub fn ranks(&self) -> &[Rank] {
        &self.ranks
    }

    /// Each one's rank in `part`, if it is in it.
    pub fn ranks_in(&self, part: &MpiGroup) -> Result<Vec<Option<Rank>>> {
        let members = Self::new(part, 0..part.size)?;
        let own: Vec<_> = (0..self.ranks.len() as c_int).collect();
        let mut translated = own.clone();
        // SAFETY: both handles are live, and both lists are as long as the count.
        unsafe {
            let (count, out) = (own.len() as c_int, translated.as_mut_ptr());
            call!(MPI_Group_translate_ranks(self.raw, count, own.as_ptr(), members.raw, out))?;
            Ok(translated
                .iter()
                .map(|&rank| (rank != ffi::RSMPI_UNDEFINED).then_some(rank as Rank))
                .collect())
        }
    }
}

impl Drop for Peers {
    fn drop(&mut self) {
        if is_running() {
            // SAFETY: the handle is live, and is not used again.
            unsafe { ffi::MPI_Group_free(&mut self.raw) };
        }
    }
}
