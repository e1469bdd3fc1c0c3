//! The share of the volumes and their faces that lies in a rotating frame.

use haloflux_core::space::{dot, scaled, sum};
use haloflux_core::team::Team;

use super::Dual;
use crate::{RotatingFrame, Rotation, Subdomain};

/// The dual of the cells that rotate.
#[derive(Clone, Debug)]
pub(super) struct Turning {
    rotation: Rotation,
    /// `None` if they are all.
    region: Option<Box<Dual>>,
}

impl Dual {
    /// Sets the cells of a `frame` turning. The subdomain is the one that the dual was made of.
    pub fn turn(&mut self, subdomain: &Subdomain, team: &Team, frame: &RotatingFrame) {
        let is_inside = |cell: usize| frame.zones[subdomain.zone(cell)];
        let region = || Box::new(Self::of_cells(subdomain, team, self.centres, &is_inside));
        let region = frame.zones.contains(&false).then(region);
        self.turning = Some(Turning { rotation: frame.rotation, region });
    }

    /// The part of an owned node's volume that rotates.
    pub fn turning_volume(&self, node: usize) -> f64 {
        self.turning.as_ref().map_or(0.0, |own| own.region.as_deref().unwrap_or(self).volumes[node])
    }

    /// The volume that the face between an owned node and a neighbour sweeps in a unit of time, towards the neighbour.
    pub fn sweep(&self, node: usize, neighbour: usize) -> f64 {
        let Some(Turning { rotation, region }) = &self.turning else { return 0.0 };
        let middle = scaled(sum(self.points[node], self.points[neighbour]), 0.5);
        let mut edges = region.as_deref().unwrap_or(self).edges(node);
        let edge = edges.find(|edge| edge.neighbour == neighbour);
        edge.map_or(0.0, |edge| dot(rotation.velocity(middle), edge.normal))
    }
}
