//! The fluid cells along a wall, each with the plane that its links meet.

use haloflux_core::grid::Index;
use haloflux_core::space::{dot, length, scaled, sum};

use super::wall_links::WallLink;
use crate::model::StencilKind;

/// The links of a cell in a gap or a sharp corner have a shorter mean normal, and no one wall.
const LEAST_AGREEMENT: f64 = 0.5;

#[derive(Clone, Copy, Debug)]
pub(crate) struct WallPlane {
    pub cell: Index,
    /// The unit normal, into the fluid.
    pub normal: [f64; 3],
    /// The distance from the cell's centre.
    pub distance: f64,
}

impl WallPlane {
    /// The mean plane of some `links` of one cell, unless they meet walls that face each other.
    pub fn of<'a>(stencil: StencilKind, links: impl Iterator<Item = &'a WallLink>) -> Option<Self> {
        let (mut cell, mut normal, mut distance, mut area) = (None, [0.0; 3], 0.0, 0.0);
        for link in links {
            let (q, own) = (usize::from(link.q), link.normal.map(f64::from));
            let rise = dot(stencil.velocities()[q].map(|along| along as f64), own);
            let share = 6.0 * stencil.weights()[q] * rise;
            (cell, normal) = (Some(link.cell), sum(normal, scaled(own, share)));
            (distance, area) = (distance + share * rise * f64::from(link.fraction), area + share);
        }
        let size = Some(length(normal)).filter(|&size| size > LEAST_AGREEMENT * area)?;
        Some(Self { cell: cell?, normal: scaled(normal, 1.0 / size), distance: distance / area })
    }
}
