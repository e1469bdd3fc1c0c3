//! The way between two levels.

use std::ops::Range;

use bytemuck::Pod;
use haloflux_core::comm::Comm;
use haloflux_core::exchange::{Exchange, Plan, Segment, Selection, Stage, StorageLayout};
use haloflux_core::team::Shares;
use haloflux_core::{Result, Timings};

use crate::parts::Loops;
use crate::sparse::Pattern;
use crate::sparse::block::{Block, Short, plus};
use crate::sparse::graph::{Graph, Staged};

/// A coarse node takes the sum of its children's residuals, and gives each its correction.
pub(super) struct Transfer<const N: usize, const W: usize> {
    staged: Staged,
    values: Vec<Short<W>>,
    blocks: Vec<Block<N, W>>,
    down: Exchange<Short<W>>,
    up: Exchange<Short<W>>,
    blocks_down: Exchange<Block<N, W>>,
}

/// The corrections of a level, as the one above reads them.
#[derive(Clone, Copy)]
pub(super) struct Corrections<'a, const W: usize>(&'a Staged, &'a [Short<W>]);

impl<const N: usize, const W: usize> Transfer<N, W> {
    /// Collective.
    pub fn new(comm: &dyn Comm, staged: Staged, coarse: &Graph) -> Result<Self> {
        let [nodes, blocks] =
            [&staged.nodes, &staged.blocks].map(|all| all.last().map_or(0, |last| last.end));
        let plan = shift(comm, nodes, coarse.owned())?;
        Ok(Self {
            staged,
            values: vec![[0.0; W]; nodes],
            blocks: vec![[[0.0; W]; N]; blocks],
            down: Exchange::new(comm, plan.clone())?,
            up: Exchange::new(comm, plan.reversed())?,
            blocks_down: Exchange::new(comm, shift(comm, blocks, coarse.pattern.columns.len())?)?,
        })
    }

    /// Collective. Galerkin's product: each coarse block is the sum of those between the children.
    pub fn coarsen(
        &mut self,
        loops: &Loops,
        pattern: &Pattern,
        fine: &[Block<N, W>],
        coarse: &mut [Block<N, W>],
    ) -> Result<()> {
        let (staged, blocks) =
            (&self.staged, Shares::new(&mut self.blocks, self.staged.blocks.iter().cloned()));
        loops.each(
            #[inline(always)]
            |_, part| {
                let (sums, span) = (blocks.take(part), pattern.span(&loops.parts[part]));
                sums.fill([[0.0; W]; N]);
                for (block, &target) in fine[span.clone()].iter().zip(&staged.targets[span]) {
                    for (sum, &column) in sums[target as usize].iter_mut().zip(block) {
                        *sum = plus(*sum, column);
                    }
                }
            },
        );
        run(&mut self.blocks_down, &mut self.blocks, coarse)
    }

    /// Collective. Sums the `residual` of each node into the coarse level's right-hand side.
    pub fn restrict(
        &mut self,
        loops: &Loops,
        residual: impl Fn(usize) -> Short<W> + Sync,
        coarse: &mut [Short<W>],
    ) -> Result<()> {
        let (staged, values) =
            (&self.staged, Shares::new(&mut self.values, self.staged.nodes.iter().cloned()));
        loops.each(
            #[inline(always)]
            |_, part| {
                let sums = values.take(part);
                sums.fill([0.0; W]);
                for node in loops.parts[part].clone() {
                    let sum = &mut sums[staged.parents[node] as usize];
                    *sum = plus(*sum, residual(node));
                }
            },
        );
        run(&mut self.down, &mut self.values, coarse)
    }

    /// Collective. Fetches the solution at the coarse level's owned nodes.
    pub fn fetch(&mut self, coarse: &mut [Short<W>]) -> Result<Corrections<'_, W>> {
        run(&mut self.up, &mut self.values, coarse)?;
        Ok(Corrections(&self.staged, &self.values))
    }

    pub fn timings(&self) -> Timings {
        self.down.timings() + self.up.timings() + self.blocks_down.timings()
    }
}

impl<const W: usize> Corrections<'_, W> {
    #[inline(always)]
    pub fn at(&self, part: usize, node: usize) -> Short<W> {
        self.1[self.0.nodes[part].start + self.0.parents[node] as usize]
    }
}

fn run<T: Pod>(exchange: &mut Exchange<T>, staged: &mut [T], owned: &mut [T]) -> Result<()> {
    exchange.run([staged, owned])
}

/// Collective. Moves a list that the ranks hold in runs of `held` items into runs of `wanted`.
fn shift(comm: &dyn Comm, held: usize, wanted: usize) -> Result<Plan> {
    let (sources, targets, mut stage) = (comm.runs(held)?, comm.runs(wanted)?, Stage::default());
    let segment = |slot, own: &Range<usize>, other: &Range<usize>| {
        let shared = own.start.max(other.start)..own.end.min(other.end);
        let places = || shared.start - own.start..shared.end - own.start;
        (!shared.is_empty()).then(|| Segment { slot, selection: Selection::contiguous(places()) })
    };
    for peer in 0..comm.size() {
        segment(0, &sources[comm.rank()], &targets[peer])
            .into_iter()
            .for_each(|sent| stage.add_send(peer, sent));
        segment(1, &targets[comm.rank()], &sources[peer])
            .into_iter()
            .for_each(|received| stage.add_receive(peer, received));
    }
    Plan::new(vec![stage], [held, wanted].map(StorageLayout::Flat))
}
