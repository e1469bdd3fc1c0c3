//! The shared algebraic multigrid, on the matrix of first-order fluxes.

use std::array::from_fn;
use std::ops::Range;

use haloflux_core::simd::LANES;
use haloflux_core::team::Shares;
use haloflux_core::tuning::Executor;
use haloflux_core::{Result, Timings};
use haloflux_mesh::Dual;
use haloflux_numerics::parts::{Loops, Reducer};
use haloflux_numerics::sparse::{Amg, COARSE_PART_NODES, Folding, Graph, Pattern};

use super::lines::{bond, ordered};
use crate::kernels::{Blocks, Inertia, Jacobian, Unknowns};
use crate::level::{Level, Posed};
use crate::problem::Problem;

/// Less makes the factors unstable in slow flow, and more makes them weak in 3D.
const CAUTION: f32 = 0.25;

/// An [`Amg`] with blocks of any size.
trait Cycles {
    fn values(&mut self) -> &mut [f32];
    fn factorise(&mut self) -> Result<()>;
    fn solve(
        &mut self,
        reducer: &mut Reducer,
        layout: &Layout,
        right: &[Unknowns],
        solution: &mut [Unknowns],
    ) -> Result<()>;
    fn timings(&self) -> Timings;
}

/// Where the level's values are in the matrix.
struct Layout {
    /// Over slots.
    loops: Loops,
    /// The unknowns that the flow has.
    unknowns: Vec<usize>,
    /// The slot of each row, with the weight by which its residual was divided.
    slots: Vec<(u32, f32)>,
    parts: Vec<PartLayout>,
}

/// Blocks are counted from the part's first.
struct PartLayout {
    rows: Range<usize>,
    blocks: Range<usize>,
    of_links: Vec<[u32; LANES]>,
    of_batches: Vec<[u32; LANES]>,
}

pub(super) struct Preconditioner {
    cycles: Box<dyn Cycles>,
    layout: Layout,
    /// In a periodic mesh, what makes the matrix of the links' blocks.
    folding: Option<Folding>,
    width: usize,
    pub levels: usize,
}

impl Preconditioner {
    /// Collective. `slots` has the slot on `level` of each node of `dual`.
    pub fn new(
        on: &Executor,
        problem: &Problem,
        (level, loops): (&Level, &Loops),
        (dual, slots): (&Dual, &[u32]),
    ) -> Result<Self> {
        let order =
            on.team.map(&dual.parts, |part| ordered(dual, part, problem.stream.direction)).concat();
        let first = on.comm.runs(dual.owned())?[on.comm.rank()].start as u32;
        let mut ids = vec![0; dual.owned()];
        order.iter().zip(first..).for_each(|(&node, id)| ids[node] = id);
        let ids = dual.with_ghosts(on.comm, ids)?;
        let (mut pattern, mut bonds, mut parts, mut row) =
            (Pattern::default(), Vec::new(), Vec::new(), Vec::new());
        let (mut weights, mut turns) = (Vec::with_capacity(order.len()), Vec::new());
        for (rows, batches) in dual.parts.iter().zip(level.parts()) {
            let start = bonds.len();
            let mut of_links = vec![[Blocks::NONE; LANES]; batches.links.len()];
            let mut of_batches = vec![[Blocks::NONE; LANES]; batches.batches.len()];
            for &node in &order[rows.clone()] {
                let place = slots[node] as usize - batches.first;
                let (batch, lane) = (&batches.batches[place / LANES], place % LANES);
                let links = dual.edges(node).zip(batch.links.clone());
                row.extend(links.map(|(edge, link)| {
                    (ids[edge.neighbour], Some(link), bond(dual, node, edge), edge.neighbour)
                }));
                row.push((ids[node], None, 0.0, node));
                row.sort_unstable_by_key(|entry| (entry.0, entry.1));
                pattern.push(row.iter().map(|entry| entry.0));
                for (_, link, bond, other) in row.drain(..) {
                    turns.extend(
                        dual.image(other)
                            .filter(|image| image.motion.turns())
                            .map(|image| (bonds.len(), image.motion.rotation)),
                    );
                    let places =
                        link.map_or(&mut of_batches[place / LANES], |link| &mut of_links[link]);
                    places[lane] = (bonds.len() - start) as u32;
                    bonds.push(bond as f32);
                }
                weights.push((slots[node], batch.section.0[lane] as f32));
            }
            parts.push(PartLayout {
                rows: rows.clone(),
                blocks: start..bonds.len(),
                of_links,
                of_batches,
            });
        }
        let folding = (!dual.images.is_empty())
            .then(|| Folding::new(&mut pattern, &mut bonds, |row| first + row as u32, turns));
        let graph = Graph::from_global(dual.parts.clone(), first, pattern, bonds);
        let eddies = level.scheme().turbulence.map_or(0, |closure| closure.count());
        let unknowns = Vec::from_iter((0..=dual.dimensions).chain(4..5 + eddies));
        let sizes = [dual.dimensions, COARSE_PART_NODES];
        let (cycles, width, levels) = match unknowns.len() {
            4 => boxed::<4, 4>(on, graph, sizes),
            5 => boxed::<5, 8>(on, graph, sizes),
            6 => boxed::<6, 8>(on, graph, sizes),
            _ => boxed::<7, 8>(on, graph, sizes),
        }?;
        Ok(Self {
            cycles,
            layout: Layout { loops: loops.clone(), unknowns, slots: weights, parts },
            folding,
            width,
            levels,
        })
    }

    /// Collective. For the level's state, which has been derived.
    pub fn update(&mut self, level: &Level, posed: Posed, inertias: &[Inertia]) -> Result<()> {
        let (Layout { unknowns, parts, .. }, width) = (&self.layout, self.width);
        let (size, vector, folding) =
            (unknowns.len() * width, 1..1 + level.scheme().dimensions, &self.folding);
        let level = level.shared();
        let values = Shares::new(
            self.cycles.values(),
            parts
                .iter()
                .map(|part| {
                    folding.as_ref().map_or(part.blocks.clone(), |own| own.span(&part.blocks))
                })
                .map(|span| size * span.start..size * span.end),
        );
        let assemble = |nth: usize| {
            let PartLayout { of_links, of_batches, blocks: span, .. } = &parts[nth];
            let (own, mut unfolded) = (
                values.take(nth),
                vec![0.0; if folding.is_some() { size * span.len() } else { 0 }],
            );
            let blocks = Blocks {
                values: if folding.is_some() { &mut unfolded } else { &mut *own },
                unknowns,
                width,
                of_links,
                of_batches,
            };
            let rate = posed.past.map_or(0.0, |past| past.weights[0]);
            let view = level.view(nth);
            let inertias = &inertias[view.part.first / LANES..];
            posed.workspace.simd.run(Jacobian {
                view,
                scales: posed.scales,
                inertias,
                rate,
                blocks,
            });
            folding.iter().for_each(|folding| {
                folding.fold(span.clone(), &mut unfolded, own, (width, vector.clone()))
            });
        };
        posed.workspace.team.for_each(parts.len(), assemble, || {});
        self.cycles.factorise()
    }

    /// Collective.
    pub fn apply(
        &mut self,
        reducer: &mut Reducer,
        right: &[Unknowns],
        solution: &mut [Unknowns],
    ) -> Result<()> {
        self.cycles.solve(reducer, &self.layout, right, solution)
    }

    pub fn timings(&self) -> Timings {
        self.cycles.timings()
    }
}

/// With the width of its columns, and its levels.
fn boxed<const N: usize, const W: usize>(
    on: &Executor,
    graph: Graph,
    sizes: [usize; 2],
) -> Result<(Box<dyn Cycles>, usize, usize)> {
    let mut multigrid = Amg::<N, W>::new(on, graph, sizes, |_| false)?;
    multigrid.caution = CAUTION;
    let levels = multigrid.sizes.len();
    Ok((Box::new(multigrid), W, levels))
}

impl<const N: usize, const W: usize> Cycles for Amg<N, W> {
    fn values(&mut self) -> &mut [f32] {
        self.matrix().as_flattened_mut().as_flattened_mut()
    }

    fn factorise(&mut self) -> Result<()> {
        Amg::factorise(self, 0.0)
    }

    fn solve(
        &mut self,
        reducer: &mut Reducer,
        layout: &Layout,
        right: &[Unknowns],
        solution: &mut [Unknowns],
    ) -> Result<()> {
        // The last of a node's values is always zero.
        let unknowns: [usize; W] = from_fn(|nth| layout.unknowns.get(nth).map_or(7, |&own| own));
        let values = Amg::solve(self, reducer, |row| {
            let (slot, weight) = layout.slots[row];
            unknowns.map(|nth| weight * right[slot as usize][nth & 7])
        })?;
        layout.loops.write(solution, |part, own| {
            let first = layout.loops.parts[part].start;
            for row in layout.parts[part].rows.clone() {
                let own = &mut own[layout.slots[row].0 as usize - first];
                (0..N).for_each(|nth| own[unknowns[nth] & 7] = values[row][nth]);
            }
        });
        Ok(())
    }

    fn timings(&self) -> Timings {
        Amg::timings(self)
    }
}
