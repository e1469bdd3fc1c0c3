//! What the flow must know of its no-slip walls, and the boundary layer from which it starts.

use haloflux_core::Result;
use haloflux_core::comm::Comm;
use haloflux_core::simd::Four;
use haloflux_core::space::{Bounds, difference, distance, length, scaled, sum};
use haloflux_mesh::{BoundaryLayer, Dual, Subdomain};
use haloflux_run::Context;

use crate::condition::Condition;
use crate::lanes::NodeRow;
use crate::physics::{Closure, WallGas, WallLaw};
use crate::problem::Problem;

/// The mean of the unit normals round a sharp edge is shorter than this, so its wedge is under 60°.
const SHARP: f64 = 0.5;

/// The lists are empty where multigrid starts, which has no use for them.
#[derive(Default)]
pub(crate) struct Walls {
    /// From each owned node to the nearest no-slip wall, in turbulent flow.
    pub distances: Vec<f64>,
    /// At each owned node on such a wall, the distance to the nearest neighbour that is not. It is zero at the others.
    pub heights: Vec<f64>,
    /// Whether each owned node is on a sharp edge of such walls, as a trailing edge is.
    pub is_sharp: Vec<bool>,
}

impl Walls {
    /// Collective.
    pub fn new(
        context: &Context,
        problem: &Problem,
        subdomain: &Subdomain,
        dual: &Dual,
    ) -> Result<Self> {
        if !problem.starts_with_newton {
            return Ok(Self::default());
        }
        let is_wall = Vec::from_iter(problem.conditions.iter().map(Condition::is_no_slip));
        let distances =
            problem.stream.turbulence.map(|_| subdomain.distances_to(context, &is_wall));
        let mut distances = distances.transpose()?.unwrap_or_default();
        // Without walls, any great distance serves.
        distances
            .iter_mut()
            .for_each(|distance| *distance = distance.min(1e12 * problem.stream.length));
        let mut sums = vec![([0.0; 3], 0.0); subdomain.points.len()];
        for face in subdomain.faces.iter().filter(|face| is_wall[face.patch as usize]) {
            let unit = scaled(subdomain.normal(face), 1.0 / length(subdomain.normal(face)));
            for &node in face.corners() {
                let (normals, count) = sums[node as usize];
                sums[node as usize] = (sum(normals, unit), count + 1.0);
            }
        }
        let is_sharp = sums[..dual.owned()]
            .iter()
            .map(|&(normals, count)| length(normals) < SHARP * count)
            .collect();
        Ok(Self { distances, heights: first_heights(context.comm, problem, dual)?, is_sharp })
    }
}

/// Collective.
fn first_heights(comm: &dyn Comm, problem: &Problem, dual: &Dual) -> Result<Vec<f64>> {
    let mut is_wall = vec![0_u8; dual.owned()];
    let walls =
        dual.boundary_faces.iter().filter(|face| problem.conditions[face.patch].is_no_slip());
    walls.for_each(|face| is_wall[face.node] = 1);
    let is_wall = dual.with_ghosts(comm, is_wall)?;
    let height = |node: usize| {
        let least = |walls: u8| {
            let others = dual.edges(node).filter(|edge| is_wall[edge.neighbour] == walls);
            others
                .map(|edge| distance(dual.points[node], dual.points[edge.neighbour]))
                .reduce(f64::min)
        };
        least(0).or(least(1)).unwrap_or_default()
    };
    Ok((0..dual.owned()).map(|node| if is_wall[node] == 1 { height(node) } else { 0.0 }).collect())
}

impl NodeRow {
    /// With the wall's own velocity, and the height of its first cell.
    pub fn beside_wall(&self, (wall, height): ([f64; 3], f64)) -> WallGas {
        WallGas {
            density: self.primitives()[0],
            viscosity: self.viscosity(),
            speed: length(self.slip(wall)),
            height,
        }
    }
}

/// The first layer is this share of a plate's at its end. Its eddies grow to so many times that height.
const INNER_SHARE: f64 = 0.4;
const EDDY_DEPTH: f64 = 5.0;

/// A plate's turbulent boundary layer, laid on every wall, with its largest eddy viscosity all through the outer flow.
/// The stream washes the excess out while the flow stays attached. Eddies that had to grow would let it stall first.
pub(crate) struct FirstLayer {
    closure: Closure,
    law: WallLaw,
    viscosity: f64,
    speed: f64,
    friction: f64,
    thickness: f64,
    /// The time in which the stream reaches the middle of the mesh.
    age: f64,
}

impl FirstLayer {
    /// `None` in laminar flow.
    pub fn new(problem: &Problem, law: &WallLaw, domain: Bounds) -> Option<Self> {
        let (stream, law) = (&problem.stream, law.clone());
        let (closure, viscosity, speed) =
            (problem.scheme(0).turbulence?, stream.gas.viscosity?.free, stream.mach);
        let layer = BoundaryLayer::new(speed / viscosity, true);
        let (friction, thickness) =
            (speed * layer.friction(stream.length), INNER_SHARE * layer.thickness(stream.length));
        Some(Self {
            closure,
            law,
            viscosity,
            speed,
            friction,
            thickness,
            age: 0.5 * domain.longest_edge() / speed,
        })
    }

    /// The primitives of a node whose gas would be `outer`, beside a `wall` of this velocity, and its eddies. Its first cell has a `height` if it is on a wall.
    pub fn at(
        &self,
        (outer, wall): ([f64; 5], [f64; 3]),
        distance: f64,
        height: f64,
    ) -> ([f64; 5], Four) {
        let units = self.friction / self.viscosity;
        let in_units = if height > 0.0 {
            self.law.profile(height * units)[1]
        } else {
            self.law.profile(distance * units)[0]
        };
        let depth = distance / self.thickness;
        let inside = libm::exp(-depth * depth);
        let share = 1.0 - inside * (1.0 - (in_units * self.friction / self.speed).min(1.0));
        let [density, u, v, w, pressure] = outer;
        let [u, v, w] = difference(scaled([u, v, w], share), scaled(wall, share - 1.0));
        let [first, second] = match height > 0.0 {
            true => self.closure.wall_values(
                WallGas { density, viscosity: self.viscosity, speed: 0.0, height },
                self.friction,
            ),
            false => self.closure.layer_values(
                [self.viscosity, self.age],
                [distance, self.friction, distance / (1.0 + depth / EDDY_DEPTH)],
            ),
        };
        ([density, u, v, w, pressure], Four([first, second, distance, height]))
    }
}
