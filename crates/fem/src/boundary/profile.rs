//! The developed profile of an inlet of any shape: −∇²w = 1 on its faces, and w = 0 at the walls.

use bytemuck::{Pod, Zeroable};
use haloflux_core::Result;
use haloflux_core::comm::{Comm, sparse_all_to_all};
use haloflux_core::sorting::{sort_by, sort_by_key};
use haloflux_core::space::{cross, difference, dot, length};
use haloflux_mesh::Subdomain;

/// Conjugate gradients stop when the squared residual has fallen to this share.
const TOLERANCE: f64 = 1e-24;

/// A line or a triangle of an inlet, by its nodes' places in the whole mesh.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct InletFace {
    patch: u64,
    ids: [u64; 3],
    points: [[f64; 3]; 3],
}

/// A patch, and the id of a node on it.
pub(super) type PatchNode = [u64; 2];

/// Collective. The profile at each of the `wanted` nodes, for all patches that are `is_developed` at once.
/// `held` has this rank's nodes that stick to a wall. A patch's profile has a mean of 1, and is 1
/// everywhere if none of its nodes is held, or all are.
pub(super) fn developed(
    comm: &dyn Comm,
    subdomain: &Subdomain,
    is_developed: &[bool],
    held: &[PatchNode],
    wanted: &[PatchNode],
) -> Result<Vec<f64>> {
    let faces = subdomain.own_faces().filter(|face| is_developed[face.patch as usize]);
    let elements = faces.map(|face| {
        let nodes = [0, 1, 2].map(|nth| face.corners()[nth % face.corners().len()] as usize);
        let ids = nodes.map(|node| subdomain.ids[node]);
        InletFace { patch: face.patch.into(), ids, points: nodes.map(|n| subdomain.points[n]) }
    });
    let mut elements = comm.gather(&Vec::from_iter(elements))?.concat();
    sort_by_key(&mut elements, |element| (element.patch, element.ids));
    let mut held_on = vec![Vec::new(); is_developed.len()];
    for [patch, id] in comm.gather(held)?.concat() {
        held_on[patch as usize].push(id);
    }
    // In order of patches and ids, as the elements are.
    let mut profiles = Vec::new();
    for elements in elements.chunk_by(|one, other| one.patch == other.patch) {
        let patch = elements[0].patch;
        let profile = solve(elements, subdomain.metadata.size.dimensions, &held_on[patch as usize]);
        profiles.extend(profile.into_iter().map(|(id, value)| ([patch, id], value)));
    }
    let value = |node: &PatchNode| {
        profiles.binary_search_by_key(node, |known| known.0).map_or(1.0, |nth| profiles[nth].1)
    };
    let answers =
        comm.gather(wanted)?.into_iter().map(|nodes| Vec::from_iter(nodes.iter().map(value)));
    Ok(sparse_all_to_all(comm, answers.enumerate())?.remove(0).unwrap_or_default())
}

/// Linear elements with so many corners. Gives each node's id and value.
fn solve(elements: &[InletFace], corners: usize, held: &[u64]) -> Vec<(u64, f64)> {
    let mut ids = Vec::from_iter(elements.iter().flat_map(|element| element.ids));
    sort_by(&mut ids, Ord::cmp);
    ids.dedup();
    let place = |id: u64| ids.partition_point(|&known| known < id);
    let mut is_free = vec![true; ids.len()];
    held.iter().for_each(|&id| is_free[place(id)] = false);
    if held.is_empty() || !is_free.contains(&true) {
        return Vec::new();
    }
    let (mut areas, mut entries) = (vec![0.0; ids.len()], Vec::new());
    for InletFace { ids, points, .. } in elements {
        // Each corner's shape function has a gradient across the opposite edge, or along the line.
        let opposite = |n: usize| difference(points[(n + 2) % 3], points[(n + 1) % 3]);
        let (edges, size) = match corners {
            2 => ([opposite(0), opposite(2), [0.0; 3]], length(opposite(0))),
            _ => ([0, 1, 2].map(opposite), 0.5 * length(cross(opposite(0), opposite(1)))),
        };
        for (row, column) in (0..corners).flat_map(|row| (0..corners).map(move |n| (row, n))) {
            let scale = if corners == 2 { size * size * size } else { 4.0 * size };
            let nodes = [place(ids[row]), place(ids[column])];
            areas[nodes[0]] += size / (corners * corners) as f64;
            if is_free[nodes[0]] {
                entries.push((nodes, dot(edges[row], edges[column]) / scale));
            }
        }
    }
    let loads = areas.iter().zip(&is_free).map(|(area, &is_free)| area * f64::from(is_free));
    let values = conjugate_gradients(&entries, loads.collect());
    let mean = inner(&values, &areas) / areas.iter().sum::<f64>();
    ids.iter().zip(values).map(|(&id, value)| (id, value / mean)).collect()
}

fn inner(one: &[f64], other: &[f64]) -> f64 {
    one.iter().zip(other).map(|(a, b)| a * b).sum()
}

/// Solves from zero. `entries` has the row, column and value of each term of the matrix.
fn conjugate_gradients(entries: &[([usize; 2], f64)], mut residual: Vec<f64>) -> Vec<f64> {
    let (mut solution, mut direction) = (vec![0.0; residual.len()], residual.clone());
    let mut square = inner(&residual, &residual);
    let target = TOLERANCE * square;
    for _ in 0..10 * residual.len() {
        let mut product = vec![0.0; residual.len()];
        for &([row, column], value) in entries {
            product[row] += value * direction[column];
        }
        let step = square / inner(&direction, &product);
        solution.iter_mut().zip(&direction).for_each(|(value, along)| *value += step * along);
        residual.iter_mut().zip(&product).for_each(|(value, along)| *value -= step * along);
        let before = std::mem::replace(&mut square, inner(&residual, &residual));
        if square <= target {
            break;
        }
        let ratio = square / before;
        direction.iter_mut().zip(&residual).for_each(|(own, new)| *own = new + ratio * *own);
    }
    solution
}
