//! What each quantity holds beyond a side of the domain.

use haloflux_core::grid::{Axis, BoxSide, Staggering};
use haloflux_numerics::stencil::pipeline::{Beyond, Placing};

/// How a bounded side fills its ghosts.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum GhostRule {
    Mirror,
    /// CloverLeaf's wall, whose image of a flux along the wall skips a row. It leaks a little.
    SkewedMirror,
    /// Nothing varies across the side but the stress, which lets waves out.
    Outlet,
    /// The ghosts of the state hold the gas that enters, and the scheme runs on them too.
    Inlet,
}

/// The rule of each side, in the order of [`BoxSide::ALL`]. A periodic side has none.
#[derive(Clone, Copy, Debug)]
pub(crate) struct SideRules(pub [Option<GhostRule>; 6]);

/// What a quantity is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Kind {
    Cell,
    /// A cell's stress, in a stage that next writes its impedance along each axis.
    Stress,
    /// It crosses the faces across the axis with this index.
    Flux(usize),
    Velocity(usize),
}

impl SideRules {
    pub fn of(&self, axis: usize, end: usize) -> Option<GhostRule> {
        self.0[2 * axis + end]
    }

    pub fn has(&self, rule: GhostRule) -> bool {
        self.0.contains(&Some(rule))
    }

    pub fn placing(&self, kind: Kind) -> Placing {
        let staggering = match kind {
            Kind::Cell | Kind::Stress => Staggering::Cell,
            Kind::Flux(axis) => Staggering::Face(Axis::ALL[axis]),
            Kind::Velocity(_) => Staggering::Node,
        };
        Placing::new(staggering, |side| self.beyond(kind, side))
    }

    pub fn beyond(&self, kind: Kind, side: BoxSide) -> Beyond {
        let normal = side.axis().index();
        match (self.of(normal, side.end()), kind) {
            (None | Some(GhostRule::Inlet), _) => Beyond::Computed,
            (Some(GhostRule::Outlet), Kind::Stress) => Beyond::NearestPlus(1 + normal),
            (Some(GhostRule::Outlet), _) => Beyond::Nearest,
            (_, Kind::Flux(axis) | Kind::Velocity(axis)) if axis == normal => Beyond::Odd,
            (Some(GhostRule::SkewedMirror), Kind::Flux(_)) => Beyond::EvenAboutLast,
            _ => Beyond::Even,
        }
    }
}
