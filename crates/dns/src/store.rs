//! A rank's fields, all in one array.

use haloflux_core::grid::{Index, Region};
use haloflux_core::transpose::Rows;
use haloflux_core::{Pages, Result};

use crate::physics::{Conserved, FieldNumbers};

pub(crate) struct FieldStore {
    pub places: FieldNumbers,
    pub rows: Rows,
    pub values: Pages<f64>,
}

impl FieldStore {
    /// Its memory is not touched yet.
    pub fn new(places: FieldNumbers, owned: Region) -> Result<Self> {
        let rows = Rows::new(owned, places.fields());
        Ok(Self { places, rows, values: Pages::zeroed(rows.storage_len())? })
    }

    #[inline]
    pub fn state(&self, point: Index) -> Conserved {
        self.places.read(&self.values[self.rows.offset(0, point)..], self.rows.pitch())
    }

    pub fn row(&self, field: usize, row: Region) -> &[f64] {
        &self.values[self.rows.offset(field, row.lo)..][..row.len()]
    }

    pub fn row_mut(&mut self, field: usize, row: Region) -> &mut [f64] {
        &mut self.values[self.rows.offset(field, row.lo)..][..row.len()]
    }
}
