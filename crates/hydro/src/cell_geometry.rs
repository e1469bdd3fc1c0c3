use haloflux_core::{Error, Result};
use haloflux_input::phrases::exact;
use haloflux_io::Placement;

use crate::ranges::POSITIVE;

/// Where the cells lie. A 1D problem is one square cell high.
#[derive(Clone, Copy, Debug)]
pub(crate) struct CellGeometry {
    pub dimensions: usize,
    pub origin: [f64; 2],
    pub width: [f64; 2],
}

impl CellGeometry {
    pub fn node(&self, axis: usize, index: i64) -> f64 {
        self.origin[axis] + self.width[axis] * index as f64
    }

    pub fn centre(&self, axis: usize, index: i64) -> f64 {
        0.5 * (self.node(axis, index) + self.node(axis, index + 1))
    }

    pub fn placement(&self) -> Placement {
        let ([x, y], [hx, hy]) = (self.origin, self.width);
        Placement::uniform([x, y, 0.0], [hx, hy, hx], "")
    }

    /// Per unit of length along the axes that the problem lacks.
    pub fn cell_volume(&self) -> f64 {
        self.width[..self.dimensions].iter().product()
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
