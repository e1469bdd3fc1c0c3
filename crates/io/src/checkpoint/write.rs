use std::path::Path;

use haloflux_core::comm::Comm;
use haloflux_core::reduce::StateHash;
use haloflux_core::{Error, Result};

use super::{Checkpoint, Contents, Element, Resumable, StoredArray};
use crate::shared_file::{FileArray, SharedFile, not_read_back};
use crate::{Writers, sync_folder};

/// Collective. Writes `state` as `partial`, syncs it, reads it back, and only then renames it to
/// `path`. All ranks give the same `contents`.
pub fn write(
    comm: &dyn Comm,
    (path, partial): (&Path, &Path),
    writers: Writers,
    state: &dyn Resumable,
    mut contents: Contents,
) -> Result<()> {
    let arrays = state.state_arrays();
    let stored = arrays.iter().map(|array| StoredArray {
        name: array.name.clone(),
        element: array.element,
        shape: array.domain.shape(),
        checksum: StateHash::default().to_string(),
    });
    contents.arrays = stored.collect();
    let mut len = contents.to_header().len() as u64;
    let places: Vec<FileArray> = arrays
        .iter()
        .map(|array| {
            let place = array.at(len);
            len = place.end();
            place
        })
        .collect();

    let fill = |file: &mut SharedFile| {
        let mut values = Vec::new();
        for (nth, (place, stored)) in places.iter().zip(&mut contents.arrays).enumerate() {
            let mut checksum = StateHash::default();
            file.write_array(place, |row, bytes| {
                values.resize(row.len(), 0.0);
                state.save_row(nth, row, &mut values);
                encode(stored.element, &values, bytes);
                stored.element.add_to(&mut checksum, &place.domain, row, bytes);
            })?;
            stored.checksum = checksum.global(comm)?.to_string();
        }
        file.write_header(&contents.to_header())
    };
    let approve = |()| {
        let outcome = match Checkpoint::open(comm, partial)? {
            Ok(checkpoint) => checkpoint.verify(comm)?,
            Err(fault) => Err(fault),
        };
        outcome.map_err(|fault| not_read_back(path, fault))
    };
    SharedFile::replace(comm, (path, partial), (len, writers), fill, approve)?;
    let folder = path.parent().unwrap_or(path);
    comm.on_root(|| sync_folder(folder).map_err(Error::writing(path))).map(drop)
}

fn encode(element: Element, values: &[f64], bytes: &mut [u8]) {
    match element {
        Element::F32 => bytes
            .as_chunks_mut()
            .0
            .iter_mut()
            .zip(values)
            .for_each(|(bytes, &value)| *bytes = (value as f32).to_le_bytes()),
        Element::F64 => bytes
            .as_chunks_mut()
            .0
            .iter_mut()
            .zip(values)
            .for_each(|(bytes, value)| *bytes = value.to_le_bytes()),
    }
}
