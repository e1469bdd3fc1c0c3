use haloflux_core::grid::{Grid, Region};

use crate::Placement;

/// What a field's values are.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum FieldKind {
    /// One number per cell.
    Scalar,
    /// Three numbers per cell, in any number of dimensions.
    Vector,
    /// 1 in cells that hold no fluid, and 0 elsewhere.
    Mask,
}

impl FieldKind {
    /// Numbers per cell.
    pub fn components(self) -> usize {
        if self == Self::Vector { 3 } else { 1 }
    }
}

/// A field that a solver can show.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct FieldInfo {
    /// Its name in files and cases.
    pub name: &'static str,
    /// Its unit, for labels.
    pub unit: &'static str,
    /// What its values are.
    pub kind: FieldKind,
    /// Whether it is costly, and so is written only where a case names it, and never probed.
    pub is_on_request: bool,
}

impl FieldInfo {
    /// A field that is written by default.
    pub const fn new(name: &'static str, unit: &'static str, kind: FieldKind) -> Self {
        Self { name, unit, kind, is_on_request: false }
    }

    /// This field, written only where a case names it.
    pub const fn on_request(self) -> Self {
        Self { is_on_request: true, ..self }
    }
}

/// Named fields on a distributed grid, which writers read a row at a time.
pub trait GridFields {
    /// This rank's view of the grid.
    fn grid(&self) -> &Grid;

    /// Where the grid lies.
    fn placement(&self) -> Placement;

    /// The fields. The first is the one that a picture shows by default.
    fn fields(&self) -> &[FieldInfo];

    /// Writes the field with this number along an owned row, a cell's components together.
    fn read_row(&self, field: usize, row: Region, values: &mut [f64]);
}
