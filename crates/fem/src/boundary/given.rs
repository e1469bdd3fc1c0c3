//! The velocities of the nodes on inlets and walls.
//!
//! A node on an inlet's rim is on a wall too. It keeps only the part of its velocity that crosses no
//! wall, and the inlet's nodes then make up for that, and for what linear elements miss of a profile.

use haloflux_core::comm::{Comm, IntOp};
use haloflux_core::reduce::ExactSum;
use haloflux_core::simd::Four;
use haloflux_core::space::{difference, dot, length, scaled, sum};
use haloflux_core::{Error, Result};
use haloflux_mesh::Subdomain;

use super::constraints::{LEAST_NEW_SHARE, smooth_walls};
use super::fluxes::{PatchExtent, PatchFlux};
use super::profile::developed;
use super::sides::{Touch, unit};
use crate::conditions::Condition;
use crate::node::{joined, pressure, velocity};
use crate::problem::Problem;

/// An inlet is shut if the walls round it leave its nodes less than this share of its area.
const LEAST_OPENING: f64 = 0.1;
/// A flow that differs from the true one by a smaller share is left as it is.
const ROUNDING: f64 = 1e-13;

/// An owned node whose velocity is given.
struct HeldNode {
    node: usize,
    /// Each patch round it, with the sum of its faces' shares there.
    normals: Vec<(usize, [f64; 3])>,
    /// The patches whose mean velocity it takes, each with its profile there.
    sources: Vec<(usize, f64)>,
    /// The walls that it must not cross. Empty unless it is on a rim.
    walls: Vec<Wall>,
    /// If one patch alone gives it a velocity, the node helps to make up that patch's flow: the patch,
    /// its normal here, and the part of its unit normal that runs along the walls.
    adjustment: Option<(usize, [f64; 3], [f64; 3])>,
}

/// The faces of one smooth wall round a node.
struct Wall {
    touches: Vec<Touch>,
    normal: [f64; 3],
    /// The part of `normal` that the earlier walls' lack.
    new_part: [f64; 3],
}

pub(crate) struct GivenVelocities {
    held: Vec<HeldNode>,
    /// One for each patch.
    pub extents: Vec<PatchExtent>,
}

impl GivenVelocities {
    /// Collective. Fails if the walls round an inlet hold all of its nodes.
    pub fn new(
        comm: &dyn Comm,
        problem: &Problem,
        subdomain: &Subdomain,
        touches: &[Touch],
    ) -> Result<Self> {
        let extents = PatchExtent::of_patches(comm, problem, subdomain)?;
        let by_node = touches.chunk_by(|one, other| one.node == other.node);
        let mut held =
            Vec::from_iter(by_node.filter_map(|touches| HeldNode::new(problem, touches)));
        shape(comm, problem, subdomain, &mut held)?;
        let openings = sum_by_patch(comm, extents.len(), |add| {
            for own in &held {
                for &(patch, normal) in &own.normals {
                    add(patch, [dot(own.along_walls(unit(normal)), normal)]);
                }
            }
        })?;
        for (patch, condition) in problem.conditions.iter().enumerate() {
            if let Condition::Inlet(inflow) = condition
                && openings[patch][0] < LEAST_OPENING * extents[patch].area
            {
                let problem = "all of the inlet's nodes are on the wall round it, so no fluid can \
                    enter: refine the mesh there, or set `mesh.refine = 1`";
                return Err(Error::setting(&inflow.formulas.key, problem));
            }
        }
        Ok(Self { held, extents })
    }

    /// Collective. Puts the velocities of `time` into `state`, and gives the flow through each patch.
    pub fn impose<const N: usize>(
        &self,
        comm: &dyn Comm,
        (problem, subdomain): (&Problem, &Subdomain),
        time: f64,
        state: &mut [Four],
    ) -> Result<Vec<PatchFlux>> {
        comm.agree(self.held.iter().try_for_each(|own| {
            let given = own.velocity(problem, &self.extents, subdomain.points[own.node], time)?;
            state[own.node] = joined::<N>(given, pressure::<N>(&state[own.node]));
            Ok(())
        }))?;
        let fluxes =
            PatchFlux::of_patches(comm, subdomain, (&problem.conditions, &self.extents), time)?;
        let nodal = sum_by_patch(comm, fluxes.len(), |add| {
            for own in &self.held {
                let given = velocity::<N>(&state[own.node]);
                for &(patch, normal) in &own.normals {
                    add(patch, [dot(given, normal), 0.0]);
                }
                if let Some((patch, normal, free)) = own.adjustment {
                    add(patch, [0.0, dot(given, unit(normal)).abs() * dot(free, normal)]);
                }
            }
        })?;
        let shares = Vec::from_iter(fluxes.iter().zip(nodal).enumerate().map(|(patch, own)| {
            let (flux, [outflow, capacity]) = own;
            let error = flux.outflow - outflow;
            let is_made_up = is_metered(problem, patch, flux) && capacity > 0.0;
            if is_made_up && error.abs() > ROUNDING * flux.sweep { error / capacity } else { 0.0 }
        }));
        for own in &self.held {
            if let Some((patch, normal, free)) = own.adjustment {
                let given = velocity::<N>(&state[own.node]);
                let change = scaled(free, shares[patch] * dot(given, unit(normal)).abs());
                state[own.node] = joined::<N>(sum(given, change), pressure::<N>(&state[own.node]));
            }
        }
        Ok(fluxes)
    }
}

/// Whether a patch is to deliver its true flow: an inlet, or a `velocity` whose rim a wall holds.
fn is_metered(problem: &Problem, patch: usize, flux: &PatchFlux) -> bool {
    let is_wall = |other: &usize| {
        matches!(
            problem.conditions[*other],
            Condition::Wall | Condition::Turning(_) | Condition::Slip
        )
    };
    problem.conditions[patch].is_inlet()
        || flux.is_through() && problem.metadata.patches[patch].neighbours.iter().any(is_wall)
}

/// Collective. Gives the nodes of the inlets that ask for it their developed profiles.
fn shape(
    comm: &dyn Comm,
    problem: &Problem,
    subdomain: &Subdomain,
    held: &mut [HeldNode],
) -> Result<()> {
    let asks = |kind: &Condition| matches!(kind, Condition::Inlet(inflow) if inflow.is_developed);
    let is_developed = Vec::from_iter(problem.conditions.iter().map(asks));
    if !is_developed.contains(&true) {
        return Ok(());
    }
    let sticks = |patch: usize| {
        matches!(
            problem.conditions[patch],
            Condition::Wall | Condition::Moving(_) | Condition::Turning(_)
        )
    };
    let (mut rims, mut wanted) = (Vec::new(), Vec::new());
    for own in &*held {
        let on =
            |patch: usize| is_developed[patch].then_some([patch as u64, subdomain.ids[own.node]]);
        if own.normals.iter().any(|normal| sticks(normal.0)) {
            rims.extend(own.normals.iter().filter_map(|normal| on(normal.0)));
        }
        wanted.extend(own.sources.iter().filter_map(|source| on(source.0)));
    }
    let sources = held.iter_mut().flat_map(|own| &mut own.sources);
    let sources = sources.filter(|source| is_developed[source.0]);
    let values = developed(comm, subdomain, &is_developed, &rims, &wanted)?;
    sources.zip(values).for_each(|(source, value)| source.1 = value);
    Ok(())
}

impl HeldNode {
    /// `None` if no face round the node fixes its velocity.
    fn new(problem: &Problem, touches: &[Touch]) -> Option<Self> {
        let condition = |patch: usize| &problem.conditions[patch];
        let first =
            touches.iter().map(|touch| condition(touch.patch)).min_by_key(|c| c.precedence())?;
        let mut normals: Vec<(usize, [f64; 3])> = Vec::new();
        for touch in touches.iter().filter(|touch| !condition(touch.patch).is_outlet()) {
            let place = normals.partition_point(|normal| normal.0 < touch.patch);
            if normals.get(place).is_none_or(|normal| normal.0 != touch.patch) {
                normals.insert(place, (touch.patch, [0.0; 3]));
            }
            normals[place].1 = sum(normals[place].1, touch.normal);
        }
        // The two sides of a moving baffle cancel at its free end.
        let has_normal = |(_, normal): &(usize, [f64; 3])| length(*normal) > 0.0;
        let prevails = |patch: &usize| condition(*patch).precedence() == first.precedence();
        let sources = normals
            .iter()
            .map(|normal| normal.0)
            .filter(prevails)
            .map(|patch| (patch, 1.0))
            .collect();
        let is_on_rim = first.gives_velocity() && normals.len() > 1;
        let walls = if is_on_rim { walls(problem, touches) } else { Vec::new() };
        let normals = normals.into_iter().filter(has_normal).collect();
        let mut own = Self { node: touches[0].node, normals, sources, walls, adjustment: None };
        let mut givers = own.normals.iter().filter(|(patch, _)| condition(*patch).gives_velocity());
        if let (Some(&(patch, normal)), None, true) =
            (givers.next(), givers.next(), first.gives_velocity())
        {
            own.adjustment = Some((patch, normal, own.along_walls(unit(normal))));
        }
        first.fixes_velocity().then_some(own)
    }

    fn along_walls(&self, vector: [f64; 3]) -> [f64; 3] {
        self.walls.iter().fold(vector, |vector, wall| wall.with_flow(vector, 0.0))
    }

    /// The mean of its sources' velocities, with the flow through each wall that the wall itself asks for.
    fn velocity(
        &self,
        problem: &Problem,
        extents: &[PatchExtent],
        point: [f64; 3],
        time: f64,
    ) -> Result<[f64; 3]> {
        let given = |patch: usize| {
            let normal = self.normals.iter().find(|own| own.0 == patch).map(|own| unit(own.1));
            let area = extents[patch].named_area;
            problem.conditions[patch].velocity(point, normal.unwrap_or_default(), area, time)
        };
        let mut velocity = [0.0; 3];
        for &(patch, profile) in &self.sources {
            velocity = sum(velocity, scaled(given(patch)?, profile / self.sources.len() as f64));
        }
        for wall in &self.walls {
            let flows = wall.touches.iter().map(|touch| Ok(dot(given(touch.patch)?, touch.normal)));
            velocity = wall.with_flow(velocity, flows.sum::<Result<f64>>()?);
        }
        Ok(velocity)
    }
}

impl Wall {
    /// `vector`, changed along `new_part` so that this is its flow through the wall.
    fn with_flow(&self, vector: [f64; 3], flow: f64) -> [f64; 3] {
        let excess = dot(vector, self.normal) - flow;
        difference(vector, scaled(self.new_part, excess / dot(self.new_part, self.normal)))
    }
}

/// The smooth walls round a node, without those whose normals the others nearly have.
fn walls(problem: &Problem, touches: &[Touch]) -> Vec<Wall> {
    let is_wall = |kind: &Condition| !kind.is_inlet() && !kind.is_outlet();
    let on_walls = touches.iter().filter(|touch| is_wall(&problem.conditions[touch.patch]));
    let mut walls: Vec<Wall> = Vec::new();
    for (normal, touches) in smooth_walls(on_walls.copied()) {
        let without = |part, known| difference(part, scaled(known, dot(known, part)));
        let new_part = walls.iter().map(|known| unit(known.new_part)).fold(normal, without);
        if length(new_part) > LEAST_NEW_SHARE * length(normal) {
            walls.push(Wall { touches, normal, new_part });
        }
    }
    walls
}

/// Collective. For each of so many patches, the exact sums of the terms that `offer` adds to it.
fn sum_by_patch<const K: usize>(
    comm: &dyn Comm,
    patches: usize,
    offer: impl FnOnce(&mut dyn FnMut(usize, [f64; K])),
) -> Result<Vec<[f64; K]>> {
    let mut sums = vec![ExactSum::default(); K * patches];
    offer(&mut |patch, terms| {
        sums[K * patch..].iter_mut().zip(terms).for_each(|(sum, t)| sum.add(t))
    });
    let totals = ExactSum::totals_by(sums, |words| comm.all_reduce(words, IntOp::Sum))?;
    Ok(totals.as_chunks().0.to_vec())
}
