//! Collective writes by MPI-IO.

use std::ffi::CString;
use std::ops::Range;
use std::path::Path;

use haloflux_core::comm::CollectiveFile;
use haloflux_core::{Error, Result};
use mpi::ffi;

use super::calls::{byte, call, created};
use super::datatype::Datatype;
use super::group::MpiGroup;
use super::watchdog::Watchdog;

/// Open MPI 4 builds the names of its lock files in a buffer of 256 bytes.
const LONGEST_PATH: usize = 200;

pub(super) struct MpiFile {
    raw: ffi::MPI_File,
    watchdog: Watchdog,
}

impl MpiFile {
    /// Collective. `None` for a path that MPI-IO would misread: it takes whatever comes before a
    /// colon for the name of a file system.
    pub fn open(group: &MpiGroup, watchdog: &Watchdog, path: &Path) -> Result<Option<Self>> {
        let is_plain = |name: &&str| !name.contains(':') && name.len() <= LONGEST_PATH;
        let Some(name) = path.to_str().filter(is_plain).and_then(|name| CString::new(name).ok())
        else {
            return Ok(None);
        };
        // SAFETY: the strings end in zero, and each call writes what it is given to.
        let raw = watchdog.over(None, || unsafe {
            // The default takes up to 32 MB on some ranks.
            let mut info = created(|info| call!(MPI_Info_create(info)))?;
            call!(MPI_Info_set(info, c"cb_buffer_size".as_ptr(), c"4194304".as_ptr()))?;
            let mode = ffi::MPI_MODE_RDWR as _;
            let raw =
                created(|raw| call!(MPI_File_open(group.raw(), name.as_ptr(), mode, info, raw)));
            call!(MPI_Info_free(&mut info)).and(raw)
        })?;
        Ok(Some(Self { raw, watchdog: watchdog.clone() }))
    }
}

impl CollectiveFile for MpiFile {
    fn write(&mut self, extents: &[Range<u64>], bytes: &[u8]) -> Result<()> {
        assert_eq!(
            extents.iter().map(|extent| extent.end - extent.start).sum::<u64>(),
            bytes.len() as u64
        );
        let len = bytes
            .len()
            .try_into()
            .map_err(|_| Error::Misuse("one write holds less than 2 GiB".into()))?;
        // Not every library takes a view of nothing.
        let view =
            if bytes.is_empty() { Datatype::bytes(1)? } else { Datatype::of_extents(extents)? };
        // SAFETY: the handles are live, and `bytes` are as long as the call is told.
        self.watchdog.over(None, || unsafe {
            let (native, info) = (c"native".as_ptr(), ffi::RSMPI_INFO_NULL);
            let viewed = call!(MPI_File_set_view(self.raw, 0, byte(), view.raw(), native, info));
            // A rank that has failed must still take part.
            let len = if viewed.is_ok() { len } else { 0 };
            viewed.and(call!(MPI_File_write_all(
                self.raw,
                bytes.as_ptr().cast(),
                len,
                byte(),
                ffi::RSMPI_STATUS_IGNORE
            )))
        })
    }

    fn sync(&mut self) -> Result<()> {
        // SAFETY: the handle is live.
        self.watchdog.over(None, || unsafe { call!(MPI_File_sync(self.raw)) })
    }

    fn close(mut self: Box<Self>) -> Result<()> {
        // SAFETY: the handle is live, and is not used again.
        self.watchdog.over(None, || unsafe { call!(MPI_File_close(&mut self.raw)) })
    }
}
