//! The boundary's share of the equations. A node's owner has all faces round it, so nothing is scattered.

mod constraints;
mod datum;
pub(crate) mod fluxes;
mod given;
mod inputs;
mod outlets;
mod profile;
pub(crate) mod sides;

use std::ops::Range;

use haloflux_core::Result;
use haloflux_core::comm::Comm;
use haloflux_core::simd::Four;
use haloflux_core::space::{difference, dot, length, scaled, sum};
use haloflux_mesh::Subdomain;

use crate::conditions::Condition;
use crate::ghosts::NodeGhosts;
use crate::node::{joined, velocity};
use crate::problem::Problem;
use constraints::{Constraints, basis, within};
use datum::PressureDatum;
use given::GivenVelocities;
use inputs::BoundaryInputs;
use sides::{ColumnMatrix, Touch, applied, touches, unit};

pub(crate) struct Border {
    pub touches: Vec<Touch>,
    pub constraints: Constraints,
    /// For each patch, whether fluid crosses it: an inlet, an outlet, or a `velocity` that does not only slide.
    pub is_open: Vec<bool>,
    pub given: GivenVelocities,
    pub inputs: BoundaryInputs,
    pub datum: PressureDatum,
    /// What frees curved slip walls of shear, by row.
    couplings: Vec<BoundaryCoupling>,
    /// Where backflow is damped.
    exits: Vec<Touch>,
    /// The outlets' forces over the density, by node.
    loads: Vec<(usize, [f64; 3])>,
}

/// What the velocity of one node adds to the momentum equation of another.
#[derive(Clone, Copy)]
pub(crate) struct BoundaryCoupling {
    pub row: usize,
    pub column: usize,
    pub tensor: ColumnMatrix,
}

impl Border {
    /// Collective.
    pub fn new(
        comm: &dyn Comm,
        problem: &Problem,
        subdomain: &Subdomain,
        ghosts: &mut NodeGhosts,
    ) -> Result<Self> {
        let touches = touches(subdomain);
        let mut couplings: Vec<BoundaryCoupling> = Vec::new();
        let is_slip = |touch: &&Touch| problem.conditions[touch.patch] == Condition::Slip;
        for touch in touches.iter().filter(is_slip) {
            for (column, tensor) in touch.transposed_shear(subdomain) {
                let tensor = tensor.map(|column| scaled(column, problem.viscosity));
                let row = couplings.iter_mut().rev().take_while(|known| known.row == touch.node);
                match { row }.find(|known| known.column == column) {
                    Some(known) => {
                        known.tensor = [0, 1, 2].map(|axis| sum(known.tensor[axis], tensor[axis]))
                    }
                    None => couplings.push(BoundaryCoupling { row: touch.node, column, tensor }),
                }
            }
        }
        let given = GivenVelocities::new(comm, problem, subdomain, &touches)?;
        let inputs = BoundaryInputs::new(comm, (problem, subdomain), &given.extents)?;
        let patches = problem.conditions.iter().zip(&inputs.fluxes);
        let is_open = Vec::from_iter(patches.map(|(kind, flux)| {
            kind.is_inlet() || kind.is_outlet() || flux.is_through() || flux.lets_in()
        }));
        let (damps, is_normal) = (outlets::damping(problem), outlets::normality(problem, &is_open));
        let constraints = Constraints::new((problem, &is_normal), &touches, ghosts, subdomain)?;
        let integrals = (&given.extents[..], &inputs.fluxes[..]);
        let datum = PressureDatum::new(comm, (problem, subdomain), &touches, integrals)?;
        let exits = touches.iter().filter(|touch| damps[touch.patch]).copied().collect();
        let loads = Vec::new();
        Ok(Self { touches, constraints, is_open, given, inputs, datum, couplings, exits, loads })
    }

    /// Takes up the outlets' tractions at `time`.
    pub fn load_outlets<const N: usize>(
        &mut self,
        problem: &Problem,
        subdomain: &Subdomain,
        time: f64,
    ) -> Result<()> {
        self.loads.clear();
        for touch in &self.touches {
            let Condition::Outlet { traction, .. } = &problem.conditions[touch.patch] else {
                continue;
            };
            let mut load = [0.0; 3];
            for &corner in subdomain.faces[touch.face].corners() {
                let point = subdomain.points[corner as usize];
                let pressure = self.datum.on_outlet(problem, touch.patch, point, time)?;
                let at_rest = self.datum.at(subdomain, corner as usize);
                let push = scaled(unit(touch.normal), pressure - at_rest);
                // Exact for a traction that is linear on the face.
                let weight = if corner as usize == touch.node { 2.0 } else { 1.0 } / N as f64;
                load = sum(load, scaled(difference(traction.at(point, time)?, push), weight));
            }
            self.loads.push((touch.node, scaled(load, length(touch.normal) / problem.density)));
        }
        Ok(())
    }

    /// The Jacobian of the boundary's terms in the rows of some `nodes`.
    #[inline(always)]
    pub fn couplings<const N: usize>(
        &self,
        nodes: &Range<usize>,
        state: &[Four],
        newton: f64,
    ) -> impl Iterator<Item = BoundaryCoupling> {
        // The force is −½ (u·n) u wherever u·n < 0 (Braack and Mucha, 2014).
        let backflow = within(&self.exits, nodes, |exit| exit.node).iter().filter_map(
            move |&Touch { node, normal, .. }| {
                let velocity = velocity::<N>(&state[node]);
                let flow = dot(velocity, normal);
                let column = |axis: usize| {
                    scaled(
                        sum(scaled(basis(axis), flow), scaled(velocity, newton * normal[axis])),
                        -0.5,
                    )
                };
                (flow < 0.0).then(|| BoundaryCoupling {
                    row: node,
                    column: node,
                    tensor: [0, 1, 2].map(column),
                })
            },
        );
        within(&self.couplings, nodes, |coupling| coupling.row).iter().copied().chain(backflow)
    }

    /// Adds that Jacobian times `vector` to the `values` of some `nodes`.
    #[inline(always)]
    pub fn add_product<const N: usize>(
        &self,
        nodes: &Range<usize>,
        (state, newton): (&[Four], f64),
        vector: &[Four],
        values: &mut [Four],
    ) {
        for BoundaryCoupling { row, column, tensor } in self.couplings::<N>(nodes, state, newton) {
            let value = &mut values[row - nodes.start];
            *value = *value + joined::<N>(applied(&tensor, velocity::<N>(&vector[column])), 0.0);
        }
    }

    /// Adds the boundary's terms to the residuals of some `nodes`.
    #[inline(always)]
    pub fn add_residual<const N: usize>(
        &self,
        nodes: &Range<usize>,
        state: &[Four],
        values: &mut [Four],
    ) {
        self.add_product::<N>(nodes, (state, 0.0), state, values);
        for &(node, load) in within(&self.loads, nodes, |load| load.0) {
            values[node - nodes.start] =
                values[node - nodes.start] + joined::<N>(scaled(load, -1.0), 0.0);
        }
    }
}
