//! How a rotating frame moves the faces of a part. Velocities stay those of the room (Holmes and Tong, J. Eng. Gas Turbines Power 107, 1985).

use haloflux_core::simd::{Four, LANES};
use haloflux_core::space::{dot, length, scaled};
use haloflux_mesh::{BoundaryFace, Dual};

use crate::lanes::TINY;
use crate::part::{PartBatches, TurningBatch};
use crate::problem::Problem;

/// The volume that a boundary face sweeps in a unit of the solver's time. A wall at rest is round, so it sweeps none.
pub(super) fn boundary_sweep(problem: &Problem, dual: &Dual, face: &BoundaryFace) -> f64 {
    let Some(rotation) = problem.rotation() else { return 0.0 };
    let share = match problem.conditions[face.patch].is_open() {
        true => dual.turning_volume(face.node) / dual.volumes[face.node],
        false => f64::from(problem.is_turning[face.patch]),
    };
    share * dot(rotation.velocity(dual.points[face.node]), face.normal)
}

/// Adds what a frame does to the last batch of a `part`, which has these `nodes`.
pub(super) fn add_batch(problem: &Problem, dual: &Dual, part: &mut PartBatches, nodes: &[usize]) {
    let Some(rotation) = problem.rotation() else { return };
    let (start, mut batch) = (part.sweeps.len(), TurningBatch::default());
    part.sweeps.resize(part.links.len(), Four([0.0; LANES]));
    for (lane, &node) in nodes.iter().enumerate() {
        let faces = dual.boundary_faces_of(node).iter();
        let mut growth: f64 = faces.map(|face| boundary_sweep(problem, dual, face)).sum();
        for (speeds, edge) in part.sweeps[start..].iter_mut().zip(dual.edges(node)) {
            let sweep = problem.stream.mach * dual.sweep(node, edge.neighbour);
            speeds.0[lane] = sweep / (length(edge.normal) + TINY);
            growth += sweep;
        }
        batch.growth.0[lane] = growth;
        let spin = scaled(rotation.spin, dual.turning_volume(node));
        batch.spin.iter_mut().zip(spin).for_each(|(pack, value)| pack.0[lane] = value);
    }
    part.turning.push(batch);
}
