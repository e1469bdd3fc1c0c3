use std::fs::File;
use std::io::{self, Read};
use std::path::{Path, PathBuf};

use haloflux_core::comm::Comm;
use haloflux_core::grid::{Decomposition, Region, Split};
use haloflux_core::reduce::StateHash;
use haloflux_core::{Error, Result};

use super::header::{PREAMBLE_BYTES, Unusable, header_bytes};
use super::state::{RowVisitor, StateVisit};
use super::{Contents, Element, Register, Series, SolverState, StateArray, StateRow};
use crate::shared_file::FileArray;

/// A checkpoint whose header is sound, and whose length is right.
///
/// The outer result of each call is a failure of the job, and the inner one a fault of the file.
#[derive(Debug)]
pub struct Checkpoint {
    path: PathBuf,
    version: u64,
    contents: Contents,
    /// Where each array starts, and then the length of the file.
    starts: Vec<u64>,
}

impl Checkpoint {
    /// Collective. Rank 0 reads the header for all.
    pub fn open(comm: &dyn Comm, path: &Path) -> Result<Result<Self, Unusable>> {
        let read = (comm.rank() == 0).then(|| read_header(path)).transpose();
        if let Some(cause) = comm.first_text(read.as_ref().err().map(unreadable))? {
            return Ok(Err(Unusable::Unreadable(cause)));
        }
        let (header, len) = read.ok().flatten().unwrap_or_default();
        Ok(Self::parse(path, &comm.broadcast(&header)?, comm.total(len)?))
    }

    fn parse(path: &Path, header: &[u8], len: u64) -> Result<Self, Unusable> {
        let (version, contents) = Contents::from_header(header)?;
        let mut end = header.len() as u64;
        let mut starts = vec![end];
        for array in &contents.arrays {
            let impossible = || Unusable::Damaged("an array has an impossible shape".into());
            let points = array.domain().ok_or_else(impossible)?.region().len() as u64;
            end = end.saturating_add(points * array.element.bytes() as u64);
            starts.push(end);
        }
        if end != len {
            return Err(Unusable::Damaged(format!("it has {len} bytes, and should have {end}")));
        }
        Ok(Self { path: path.to_owned(), version, contents, starts })
    }

    /// What it says of itself.
    pub fn contents(&self) -> &Contents {
        &self.contents
    }

    /// The version of its format.
    pub fn version(&self) -> u64 {
        self.version
    }

    /// The length of the file.
    pub fn bytes(&self) -> u64 {
        self.starts[self.starts.len() - 1]
    }

    /// Collective. Checks every array against its checksum. Each rank reads a share.
    pub fn verify(&self, comm: &dyn Comm) -> Result<Result<(), Unusable>> {
        for (nth, stored) in self.contents.arrays.iter().enumerate() {
            let domain = stored.domain().expect("parsing has checked it");
            let owned =
                Decomposition::new(domain, comm.size(), Split::AUTO)?.chunk(comm.rank()).cells;
            let place = StateArray::new("", stored.element, domain, owned).at(self.starts[nth]);
            if let Err(fault) = self.read_array(comm, nth, &place, |_, _| {})? {
                return Ok(Err(fault));
            }
        }
        Ok(Ok(()))
    }

    /// Collective. Loads it into what `register` holds. `earlier` has the series that rank 0 has read of
    /// the journal. If it proves damaged, the state is spoilt until another is loaded.
    pub fn restore(
        &self,
        comm: &dyn Comm,
        register: Register,
        mut earlier: Series,
    ) -> Result<Result<(), Unusable>> {
        let (mut values, mut fault) = (Vec::new(), None);
        let transfer = &mut |array: &StateArray, rows: RowVisitor| {
            let is_same = |stored: &super::StoredArray| {
                (&stored.name, stored.element, stored.shape)
                    == (&array.name, array.element, array.domain.shape())
            };
            let Some(nth) = self.contents.arrays.iter().position(is_same) else {
                let (path, name) = (self.path.display(), &array.name);
                let problem = format!("{path} has no array `{name}` that fits this case");
                return Err(Error::Input(problem));
            };
            let outcome =
                self.read_array(comm, nth, &array.at(self.starts[nth]), |row, bytes| {
                    decode(array.element, bytes, &mut values);
                    rows(row, StateRow::Restoring(&values));
                })?;
            // The error only ends the solver's registration.
            outcome.map_err(|found| Error::Input(fault.insert(found).to_string()))
        };
        let visit = StateVisit::Restoring(&self.contents, &mut earlier);
        let outcome = register(&mut SolverState { comm, visit, transfer });
        fault.map_or(outcome.map(Ok), |fault| Ok(Err(fault)))
    }

    fn read_array(
        &self,
        comm: &dyn Comm,
        nth: usize,
        place: &FileArray,
        mut visit: impl FnMut(Region, &[u8]),
    ) -> Result<Result<(), Unusable>> {
        let (stored, mut checksum) = (&self.contents.arrays[nth], StateHash::default());
        let read = place.read(&self.path, |row, bytes| {
            stored.element.add_to(&mut checksum, &place.domain, row, bytes);
            visit(row, bytes);
        });
        if let Some(cause) = comm.first_text(read.as_ref().err().map(unreadable))? {
            return Ok(Err(Unusable::Unreadable(cause)));
        }
        let fault = || format!("its array `{}` does not match its checksum", stored.name);
        let is_sound = checksum.global(comm)?.to_string() == stored.checksum;
        Ok(if is_sound { Ok(()) } else { Err(Unusable::Damaged(fault())) })
    }
}

fn decode(element: Element, bytes: &[u8], values: &mut Vec<f64>) {
    values.clear();
    let (singles, doubles) = (bytes.as_chunks().0.iter(), bytes.as_chunks().0.iter());
    match element {
        Element::F32 => values.extend(singles.map(|&value| f64::from(f32::from_le_bytes(value)))),
        Element::F64 => values.extend(doubles.map(|&value| f64::from_le_bytes(value))),
    }
}

/// As much of the header as there is, and the length of the file.
fn read_header(path: &Path) -> io::Result<(Vec<u8>, u64)> {
    let (file, mut header) = (File::open(path)?, Vec::new());
    (&file).take(PREAMBLE_BYTES as u64).read_to_end(&mut header)?;
    if let Ok(len) = header_bytes(&header) {
        (&file).take(len - PREAMBLE_BYTES as u64).read_to_end(&mut header)?;
    }
    Ok((header, file.metadata()?.len()))
}

fn unreadable(cause: &io::Error) -> String {
    format!("it cannot be read: {cause}")
}
