//! The pressure from which that of the state is counted.

use haloflux_core::Result;
use haloflux_core::comm::Comm;
use haloflux_core::reduce::Peak;
use haloflux_io::space::dot;
use haloflux_mesh::Piece;

use super::sides::Touch;
use crate::conditions::Condition;
use crate::problem::Problem;

/// That of the fluid at rest, in Pa. An atmosphere, or the fluid's weight, would swamp a slow flow's.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Gauge {
    /// At the origin.
    pub level: f64,
    /// It balances the components of the force that are constant.
    pub gradient: [f64; 3],
}

impl Gauge {
    /// Collective. Its level is the middle of those that the outlets ask for at the start.
    pub fn new(
        comm: &dyn Comm,
        problem: &Problem,
        piece: &Piece,
        touches: &[Touch],
    ) -> Result<Self> {
        let (gradient, [mut highest, mut lowest]) =
            (problem.force.constants(), [(); 2].map(|()| Peak::default()));
        comm.agree(touches.iter().try_for_each(|touch| {
            if let Condition::Outlet { pressure, .. } = &problem.conditions[touch.patch] {
                let point = piece.points[touch.node];
                let level = pressure.at(point, 0.0)?[0] - dot(gradient, point);
                highest.offer(level, 0);
                lowest.offer(-level, 0);
            }
            Ok(())
        }))?;
        let range = highest.global(comm)?.zip(lowest.global(comm)?);
        Ok(Self {
            level: range.map_or(0.0, |(highest, lowest)| 0.5 * (highest.0 - lowest.0)),
            gradient,
        })
    }

    pub fn at(&self, point: [f64; 3]) -> f64 {
        self.level + dot(self.gradient, point)
    }
}
