use std::f64::consts::TAU;

use haloflux_core::grid::Index;
use haloflux_core::{Error, Result};
use haloflux_input::Expression;
use haloflux_input::phrases::{self, exact};
use haloflux_io::Placement;

use crate::Geometry;
use crate::ranges::POSITIVE;

/// Where the cells lie. A 1D problem is one square cell high.
#[derive(Clone, Copy, Debug)]
pub(crate) struct CellGeometry {
    pub dimensions: usize,
    pub geometry: Geometry,
    pub origin: [f64; 3],
    pub width: [f64; 3],
}

/// How areas and volumes grow along a radius r, which is in widths of a cell. The area across it
/// is r (`linear` + `square` r).
#[derive(Clone, Copy, Debug)]
pub(crate) struct Curvature {
    /// The radius of the first node.
    pub first: f64,
    pub linear: f64,
    pub square: f64,
}

impl CellGeometry {
    /// The axes of the scheme, which runs a 1D problem as a 2D one.
    pub fn axes(&self) -> usize {
        self.dimensions.max(2)
    }

    pub fn node(&self, axis: usize, index: i64) -> f64 {
        self.origin[axis] + self.width[axis] * index as f64
    }

    pub fn centre(&self, axis: usize, index: i64) -> f64 {
        0.5 * (self.node(axis, index) + self.node(axis, index + 1))
    }

    /// A cell's centre. It is zero along the axes that the problem lacks.
    pub fn position(&self, cell: Index) -> [f64; 3] {
        [0, 1, 2]
            .map(|axis| if axis < self.dimensions { self.centre(axis, cell[axis]) } else { 0.0 })
    }

    /// What a formula without time gives for a cell.
    #[inline]
    pub fn value(&self, formula: &Expression, cell: Index) -> f64 {
        formula.constant().unwrap_or_else(|| formula.value(self.position(cell), 0.0))
    }

    /// A cell, for messages.
    pub fn place(&self, cell: Index) -> String {
        phrases::cell(&cell[..self.dimensions], &self.position(cell)[..self.dimensions])
    }

    pub fn placement(&self) -> Placement {
        Placement::uniform(self.origin, self.width, "")
    }

    pub fn curvature(&self) -> Option<Curvature> {
        let square = f64::from(self.geometry == Geometry::Spherical);
        let first = self.origin[0] / self.width[0];
        (self.geometry != Geometry::Planar).then_some(Curvature {
            first,
            linear: 1.0 - square,
            square,
        })
    }

    /// The volume of a cell in this column, over the [`unit_volume`](Self::unit_volume).
    pub fn relative_volume(&self, column: i64) -> f64 {
        self.curvature().map_or(1.0, |own| own.area(column as f64 + 0.5) + own.square / 12.0)
    }

    /// The sum of those over so many columns from the first. Simpson's rule is exact for it.
    pub fn relative_volume_of_row(&self, columns: usize) -> f64 {
        let length = columns as f64;
        let mean = |own: Curvature| {
            (own.area(0.0) + 4.0 * own.area(0.5 * length) + own.area(length)) / 6.0
        };
        length * self.curvature().map_or(1.0, mean)
    }

    /// The volume of a planar cell, or of a ring or a shell of radius one cell. It is per unit of
    /// length along any straight axis that the problem lacks.
    pub fn unit_volume(&self) -> f64 {
        let sweep = match self.geometry {
            Geometry::Planar => 1.0,
            Geometry::Axisymmetric => TAU * self.width[0],
            Geometry::Spherical => 2.0 * TAU * self.width[0] * self.width[0],
        };
        sweep * self.width[..self.dimensions].iter().product::<f64>()
    }
}

impl Curvature {
    /// The area so many cells from the first node.
    pub fn area(&self, cells: f64) -> f64 {
        let radius = self.first + cells;
        radius * (self.linear + self.square * radius)
    }
}

/// Far from zero, small cells cannot be told apart, and shapes would paint the wrong ones.
pub(crate) fn require_distinct_nodes(key: &str, mesh: &CellGeometry, axis: usize) -> Result<()> {
    let (width, origin) = (mesh.width[axis], mesh.origin[axis]);
    if width >= (1e-13 * origin.abs()).max(*POSITIVE.start()) {
        return Ok(());
    }
    let problem = format!("cells {width:e} wide are lost to rounding at {}", exact(origin));
    Err(Error::setting(key, problem))
}
