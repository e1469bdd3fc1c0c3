//! The sides of the domain, by their axes and ends.

use std::fmt;

use haloflux_core::grid::{BoxSide, Domain, Index, Region};
use haloflux_io::space::Bounds;

use crate::stencil::SOUND_SPEED;
use crate::{LbmConfig, Side};

/// One side of the domain.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Face {
    pub axis: usize,
    /// 0 for the low side, and 1 for the high one.
    pub end: usize,
}

impl Face {
    pub const ALL: [Self; 6] = {
        let (mut all, mut nth) = ([Self { axis: 0, end: 0 }; 6], 0);
        while nth < 6 {
            all[nth] = Self { axis: nth / 2, end: nth % 2 };
            nth += 1;
        }
        all
    };

    pub fn number(self) -> usize {
        2 * self.axis + self.end
    }

    pub fn name(self) -> BoxSide {
        BoxSide::ALL[self.number()]
    }

    pub fn side(self, config: &LbmConfig) -> &Side {
        config.sides.of(self.name()).unwrap_or(&Side::Wall)
    }

    pub fn outwards(self) -> Index {
        self.name().outwards()
    }

    pub fn inwards(self) -> [f64; 3] {
        self.outwards().map(|along| -along as f64)
    }

    /// The two axes in its plane.
    pub fn tangents(self) -> [usize; 2] {
        [[1, 2], [0, 2], [0, 1]][self.axis]
    }

    pub fn layer(self, region: Region) -> Region {
        self.name().layer(region)
    }

    /// Whether a ghost lies beyond it.
    pub fn hides(self, domain: &Domain, ghost: Index) -> bool {
        !domain.is_periodic(self.axis)
            && ghost[self.axis] == [-1, domain.shape()[self.axis] as i64][self.end]
    }

    /// From it inwards to a box, in cells.
    pub fn gap(self, domain: &Domain, bounds: &Bounds) -> f64 {
        [bounds.min[self.axis], domain.shape()[self.axis] as f64 - bounds.max[self.axis]][self.end]
    }

    /// The steps that sound takes from it to the side opposite.
    pub fn crossing_steps(self, domain: &Domain) -> f64 {
        domain.shape()[self.axis] as f64 / SOUND_SPEED
    }
}

impl fmt::Display for Face {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        self.name().fmt(f)
    }
}
