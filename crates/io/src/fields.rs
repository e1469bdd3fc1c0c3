use haloflux_core::grid::{Grid, Index, Region};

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
    /// The mask of the cells in which it has no value, unless that is the first.
    mask: Option<&'static str>,
}

impl FieldInfo {
    /// A field that is written by default.
    pub const fn new(name: &'static str, unit: &'static str, kind: FieldKind) -> Self {
        Self { name, unit, kind, is_on_request: false, mask: None }
    }

    /// This field, written only where a case names it.
    pub const fn on_request(self) -> Self {
        Self { is_on_request: true, ..self }
    }

    /// This field, which pictures, probes and profiles leave out where the mask of this `name` is set.
    pub const fn hidden_by(self, name: &'static str) -> Self {
        Self { mask: Some(name), ..self }
    }

    /// The number of the mask that hides the `nth` of some `fields`.
    pub(crate) fn mask_of(fields: &[Self], nth: usize) -> Option<usize> {
        let is_own = |info: &Self| {
            info.kind == FieldKind::Mask && fields[nth].mask.is_none_or(|name| name == info.name)
        };
        fields.iter().position(is_own).filter(|_| fields[nth].kind != FieldKind::Mask)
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

    /// The finer grids that cover parts of this one, level by level. Each is a window of its level, and has the same fields.
    /// Writers never read a cell that a finer grid covers.
    fn patches(&self) -> Vec<&dyn GridFields> {
        Vec::new()
    }
}

/// One grid of a refined one.
pub(crate) struct Layer<'a> {
    pub source: &'a dyn GridFields,
    /// The cells that the next level covers.
    pub holes: Vec<Region>,
}

impl<'a> Layer<'a> {
    /// The whole `source`, and then its patches.
    pub fn all(source: &'a dyn GridFields) -> Vec<Self> {
        let all = Vec::from_iter([source].into_iter().chain(source.patches()));
        let layer = |&source: &&'a dyn GridFields| {
            let (domain, own) = (source.grid().domain(), source.grid().decomposition().window());
            let finer = all
                .iter()
                .map(|other| other.grid())
                .filter(|other| other.domain().shape()[0] == 2 * domain.shape()[0]);
            let holes =
                finer.map(|other| other.decomposition().window().coarsened(domain.ratios(2)));
            Self { source, holes: holes.filter(|hole| own.covers(hole)).collect() }
        };
        all.iter().map(layer).collect()
    }

    /// Whether a cell is this grid's, and under no finer one.
    pub fn shows(&self, cell: Index) -> bool {
        self.source.grid().decomposition().window().contains(cell)
            && !self.holes.iter().any(|hole| hole.contains(cell))
    }

    /// Such cells of this rank, in boxes.
    pub fn boxes(&self) -> Vec<Region> {
        let own = Vec::from_iter(
            Some(self.source.grid().chunk().cells).filter(|cells| !cells.is_empty()),
        );
        self.holes
            .iter()
            .fold(own, |boxes, hole| boxes.iter().flat_map(|cells| cells.minus(hole)).collect())
    }
}
