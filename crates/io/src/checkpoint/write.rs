use std::path::Path;

use haloflux_core::comm::Comm;
use haloflux_core::reduce::StateHash;
use haloflux_core::{Error, Result};

use super::state::{RowVisitor, StateVisit};
use super::{
    Checkpoint, Contents, Element, Inventory, Register, SolverState, StateArray, StateRow,
    StoredArray,
};
use crate::shared_file::{FileArray, SharedFile, not_read_back};
use crate::{Writers, sync_folder};

/// Collective. Writes what `register` holds as `partial`, syncs it, reads it back, and only then renames it to
/// `path`. All ranks give the same `contents`, and the `inventory` that they have just taken.
pub fn write(
    comm: &dyn Comm,
    (path, partial): (&Path, &Path),
    writers: Writers,
    (register, inventory): (Register, Inventory),
    mut contents: Contents,
) -> Result<()> {
    let Inventory { mut arrays, scalars, mut series } = inventory;
    for (name, values) in &series {
        arrays.extend(StateArray::of_root(name, values.len(), comm.rank()));
    }
    contents.scalars = scalars;
    let stored = arrays.iter().map(|array| StoredArray {
        name: array.name.clone(),
        element: array.element,
        shape: array.domain.shape(),
        checksum: StateHash::default().to_string(),
    });
    contents.arrays = stored.collect();
    let mut len = contents.to_header().len() as u64;
    let mut places = Vec::new();
    for array in &arrays {
        let place = array.at(len);
        len = place.end();
        places.push(place);
    }

    let fill = |file: &mut SharedFile| {
        let (mut values, mut left) = (Vec::new(), places.iter().zip(&mut contents.arrays));
        let changed =
            || Error::Misuse("the solver has registered other arrays than a moment before".into());
        let transfer = &mut |array: &StateArray, rows: RowVisitor| {
            let is_same = |own: &(&FileArray, &mut StoredArray)| {
                (&own.1.name, own.0.owned) == (&array.name, array.owned)
            };
            let (place, stored) = left.next().filter(is_same).ok_or_else(changed)?;
            let mut checksum = StateHash::default();
            file.write_array(place, |row, bytes| {
                values.resize(row.len(), 0.0);
                rows(row, StateRow::Saving(&mut values));
                encode(stored.element, &values, bytes);
                stored.element.add_to(&mut checksum, &place.domain, row, bytes);
            })?;
            checksum.global(comm).map(|checksum| stored.checksum = checksum.to_string())
        };
        let state = &mut SolverState { comm, visit: StateVisit::Saving, transfer };
        register(state)?;
        series.iter_mut().try_for_each(|(name, values)| state.shared(name, values))?;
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
        Element::F32 => {
            let slots = bytes.as_chunks_mut().0.iter_mut();
            slots.zip(values).for_each(|(slot, &value)| *slot = (value as f32).to_le_bytes())
        }
        Element::F64 => {
            let slots = bytes.as_chunks_mut().0.iter_mut();
            slots.zip(values).for_each(|(slot, value)| *slot = value.to_le_bytes())
        }
    }
}
