//! The shape of an inlet or an outlet, whether it is a side of the domain or a cap.

use haloflux_core::grid::BoxSide;

use crate::config::{LbmConfig, Side};
use crate::shapes::{Cap, OpeningOutline};

/// Calls its argument with points that cover an opening, each with its share of the area.
type Samples<'a> = Box<dyn Fn(&mut dyn FnMut([f64; 3], f64)) + 'a>;

/// The shape of an opening, in cells.
pub(super) struct Aperture<'a> {
    /// `None` for a cap.
    pub face: Option<BoxSide>,
    pub key: String,
    pub side: &'a Side,
    pub inwards: [f64; 3],
    pub area: f64,
    pub centroid: [f64; 3],
    /// Two opposite corners of a box round it.
    pub corners: [[f64; 3]; 2],
    pub samples: Samples<'a>,
}

impl<'a> Aperture<'a> {
    /// `size` is that of the domain.
    pub fn of_side(config: &'a LbmConfig, section: &'a OpeningOutline, size: [f64; 3]) -> Self {
        let face = section.face;
        Self {
            face: Some(face),
            key: config.sides.key(face),
            side: config.side(face),
            inwards: face.inwards(),
            area: section.area(),
            centroid: section.centroid(),
            corners: [[0.0; 2], face.tangents().map(|axis| size[axis])].map(|at| section.point(at)),
            samples: Box::new(|visit| section.for_each_sample(visit)),
        }
    }

    pub fn of_cap(cap: &'a Cap) -> Self {
        Self {
            face: None,
            key: cap.key(),
            side: &cap.side,
            inwards: cap.inwards,
            area: cap.area,
            centroid: cap.centroid,
            corners: [cap.bounds.min, cap.bounds.max],
            samples: Box::new(|visit| cap.samples().for_each(|(point, area)| visit(point, area))),
        }
    }
}
