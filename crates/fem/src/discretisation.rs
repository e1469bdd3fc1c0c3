//! One rank's mesh and state, and the loops over its elements.

use std::sync::Arc;

use haloflux_core::simd::Four;
use haloflux_core::{Pages, Result, Timings};
use haloflux_mesh::{FluidPart, Motion, ScatterAdd, Subdomain};
use haloflux_numerics::krylov::NodeValue;
use haloflux_numerics::parts::{Loops, Reducer};
use haloflux_run::Context;

use crate::boundary::Border;
use crate::conditions::Condition;
use crate::config::FemConfig;
use crate::element::residual::{NodalSum, Summation};
use crate::element::{History, LocalNode, Physics, Tangent};
use crate::elements::{ElementLoops, ElementSet};
use crate::ghosts::NodeGhosts;
use crate::node::{joined, pressure, times};
use crate::problem::{Problem, merged_parts, mesh_of};
use crate::scalars::wetted_boundaries;
use crate::work::Estimate;

/// What threads read.
pub(crate) struct Discretisation<const N: usize> {
    pub problem: Problem,
    pub subdomain: Arc<Subdomain>,
    pub loops: Loops,
    pub elements: ElementLoops<N>,
    pub border: Border,
    pub physics: Physics,
    /// With ghosts. Its pressure is counted from the border's datum.
    pub state: Vec<Four>,
    /// With ghosts, the part of ∂u/∂t − f that is known before a step. Empty if there is none.
    pub known: Vec<Four>,
    /// What a drop of pressure over a period adds to that everywhere.
    pub push: Four,
    /// Each node's temperature over the reference, with ghosts, and what a kelvin of it adds. It is empty without buoyancy.
    pub warmth: Vec<f64>,
    pub heaviness: Four,
    /// The drop that drives a given flow rate, in Pa.
    pub pressure_drop: f64,
    /// For each batch, unless the flow is steady.
    pub history: Vec<History>,
    /// For each batch, if products are formed from the elements.
    pub tangents: Pages<Tangent>,
    /// Of the owned nodes.
    pub volumes: Vec<f64>,
    /// They bring all equations to one unit, and are near the inverse roots of the Jacobian's diagonal.
    pub weights: Vec<Four>,
    /// For each region, the divergence that its boundary values force on it if it is closed.
    pub expansions: Vec<f64>,
    /// The greatest net flow that the case gives a closed region, over its flows in and out.
    pub imbalance: f64,
}

/// What communicates.
pub(crate) struct NodeExchanges<'a> {
    pub ghosts: NodeGhosts,
    pub scatter: ScatterAdd<Four>,
    pub reducer: Reducer<'a>,
}

impl NodeExchanges<'_> {
    pub fn timings(&self) -> Timings {
        (self.ghosts.timings() + self.scatter.timings()).and_reducing(self.reducer.time)
    }
}

impl<const N: usize> Discretisation<N> {
    /// With ∂u/∂t − f for its input.
    #[inline(always)]
    pub fn local(&self, node: usize) -> LocalNode {
        let known = self.known.get(node).map_or(Four::default(), |&known| known + self.push);
        let known =
            self.warmth.get(node).map_or(known, |&own| known + self.heaviness.multiple(own));
        self.local_with(node, self.state[node].multiple(self.physics.inertia) + known)
    }

    #[inline(always)]
    pub fn local_with(&self, node: usize, input: Four) -> LocalNode {
        let point = joined::<4>(self.subdomain.points[node], 0.0);
        LocalNode { point, state: self.state[node], input, output: Four::default() }
    }

    /// In Pa.
    pub fn pressure(&self, node: usize) -> f64 {
        self.problem.density * pressure::<N>(&self.state[node])
            + self.border.datum.at(&self.subdomain, node)
    }

    pub fn history_of(&self, part: usize) -> &[History] {
        self.history.get(self.elements.stretches[part].clone()).unwrap_or_default()
    }

    /// Keeps the free directions of a part's equations, and weights them.
    #[inline(always)]
    pub fn weigh_free(&self, part: usize, values: &mut [Four]) {
        let nodes = &self.loops.parts[part];
        self.border.constraints.project::<N>(nodes, values);
        for (value, &weight) in values.iter_mut().zip(&self.weights[nodes.clone()]) {
            *value = times(*value, weight);
        }
    }

    pub fn sum_part(&self, place: (usize, usize), sum: NodalSum, sums: &mut [Four]) {
        let [run, _] = self.elements.parts[place.1].runs(self.history_of(place.1));
        let local = |node| self.local(node);
        let turn_back: fn(&Motion, Four) -> Four = match sum {
            NodalSum::VolumeAndVorticity if N == 3 => |_, scalar| scalar,
            NodalSum::Diagonal => |back, diagonal| {
                let [x, y, z] = back
                    .rotation
                    .map(|row| (0..3).map(|axis| row[axis] * row[axis] * diagonal.0[axis]).sum());
                Four([x, y, z, diagonal.0[3]])
            },
            _ => Motion::turned_four,
        };
        self.elements.with_locals(place, ElementSet::Own, local, |locals| {
            self.loops.simd.run(Summation { sum, physics: self.physics, run, locals });
            sums.iter_mut().zip(locals).for_each(|(sum, local)| *sum = local.output);
        });
        self.turn_back(place.1, sums, turn_back);
    }

    /// Turns a part's `sums` at the images of nodes to the axes of their sources. Those are its last.
    pub fn turn_back(&self, part: usize, sums: &mut [Four], turned: fn(&Motion, Four) -> Four) {
        for (local, sum) in sums.iter_mut().enumerate().rev() {
            let Some(image) = self.subdomain.image(self.elements.parts[part].node(local as u16))
            else {
                break;
            };
            *sum = turned(&image.motion.inverse(), *sum);
        }
    }

    /// Collective. A sum over the elements, at each owned node.
    pub fn sums(
        &self,
        exchanges: &mut NodeExchanges,
        sum: fn() -> NodalSum<'static>,
    ) -> Result<Vec<Four>> {
        let work = |thread, part, sums: &mut [Four]| self.sum_part((thread, part), sum(), sums);
        let totals = exchanges.scatter.run(work)?;
        let mut sums = vec![Four::default(); self.loops.owned()];
        self.loops.write(&mut sums, |part, sums| totals.write(part, sums));
        Ok(sums)
    }
}

/// How the mesh that has the solids lies round the flow's own.
pub(crate) struct WholeMesh {
    pub subdomain: Arc<Subdomain>,
    /// The node that each of the flow's is.
    pub nodes: Vec<u32>,
    /// The flow's patch for each of its own, unless that bounds a solid.
    pub patches: Vec<Option<usize>>,
}

/// A checked config, the fluid's share of its mesh, and with solids the whole mesh's.
pub(crate) type Distributed = (Problem, Subdomain, Option<WholeMesh>);

/// Collective. Checks the config, and then shares its mesh out.
pub(crate) fn distribute(config: &FemConfig, context: &Context) -> Result<Distributed> {
    let (comm, mesh) = (context.comm, mesh_of(config));
    let Problem { part_nodes, metadata, .. } =
        Problem::outlined(config, mesh.metadata(comm, &context.inputs)?)?;
    let all = mesh.merging(merged_parts(config, &metadata)).distribute(comm, &context.inputs)?;
    let (subdomain, whole) = match all.fluid_part(comm)? {
        None => (all, None),
        Some(FluidPart { subdomain, nodes, patches }) => {
            (subdomain, Some(WholeMesh { subdomain: all.into(), nodes, patches }))
        }
    };
    let boundaries = wetted_boundaries(config, &subdomain.metadata, &metadata);
    let mut problem =
        Problem { part_nodes, ..Problem::new(config, &boundaries, subdomain.metadata.clone())? };
    problem.turn_walls(comm, &subdomain)?;
    let is_slip = Vec::from_iter(problem.conditions.iter().map(|kind| *kind == Condition::Slip));
    problem.extrusion = subdomain.extrusion(comm, &is_slip)?;
    subdomain.require_room(comm, |grid| Estimate::new(&problem, 0, grid).solving_bytes())?;
    Ok((problem, subdomain, whole))
}
