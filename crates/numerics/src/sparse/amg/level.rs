//! One level's matrix, its vectors, and what is done to them.

use std::ops::Range;

use haloflux_core::team::Shares;
use haloflux_core::tuning::Executor;
use haloflux_core::{Pages, Result};

use crate::parts::{Ghosts, Loops, Reducer, stretches};
use crate::sparse::Pattern;
use crate::sparse::block::{Block, Short, minus, plus, scaled};
use crate::sparse::graph::Graph;
use crate::sparse::ilu::{Factorisation, Factors};

/// How far the nodes of a level are spread.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Extent {
    Parts,
    /// Its sums need no other rank.
    OnePart,
    /// And it is solved exactly.
    FewNodes,
}

pub(super) struct Level<const N: usize, const W: usize> {
    pub loops: Loops,
    pub ghosts: Ghosts<Short<W>>,
    pub pattern: Pattern,
    pub matrix: Pages<Block<N, W>>,
    pub right: Vec<Short<W>>,
    /// With ghosts.
    pub solution: Vec<Short<W>>,
    next: Vec<Short<W>>,
    /// On a coarse level, the solution of the first of two cycles, and its product with the matrix.
    first: Vec<[Short<W>; 2]>,
    extent: Extent,
    layouts: Vec<Factors>,
    stretches: Vec<Range<usize>>,
    factors: Pages<Block<N, W>>,
}

impl<const N: usize, const W: usize> Level<N, W> {
    pub fn new(
        on: &Executor,
        graph: Graph,
        ghosts: Ghosts<Short<W>>,
        extent: Extent,
    ) -> Result<Self> {
        let layouts = on.team.map(&graph.parts, |part| {
            Factors::new(&graph, part.clone(), extent == Extent::FewNodes)
        });
        Ok(Self {
            matrix: Pages::zeroed(graph.pattern.columns.len())?,
            factors: Pages::zeroed(layouts.iter().map(Factors::blocks).sum())?,
            stretches: stretches(layouts.iter().map(Factors::blocks)),
            right: vec![[0.0; W]; graph.owned()],
            solution: vec![[0.0; W]; graph.ids.len()],
            next: vec![[0.0; W]; graph.ids.len()],
            first: Vec::new(),
            loops: Loops::new(on, graph.parts),
            pattern: graph.pattern,
            extent,
            layouts,
            ghosts,
        })
    }

    pub fn factorise(&mut self, shift: f32, caution: f32) {
        let Self { loops, pattern, matrix, layouts, stretches, factors, .. } = self;
        let factors = Shares::new(factors, stretches.iter().cloned());
        loops.each(|_, part| {
            let (layout, matrix) = (&layouts[part], &matrix[pattern.span(&loops.parts[part])]);
            loops.simd.run(Factorisation {
                layout,
                matrix,
                shift,
                caution,
                factors: factors.take(part),
            });
        });
    }

    /// Collective. Takes this `share` of the smoother's correction, to the solution or if `is_zero` to zero.
    pub fn smooth(&mut self, is_zero: bool, share: f32) -> Result<()> {
        let Self {
            loops,
            ghosts,
            pattern,
            matrix,
            layouts,
            stretches,
            factors,
            right,
            solution,
            next,
            ..
        } = self;
        ghosts.write(
            next,
            #[inline(always)]
            |part, values| {
                let nodes = loops.parts[part].clone();
                for (node, value) in nodes.clone().zip(&mut *values) {
                    *value = if is_zero {
                        right[node]
                    } else {
                        minus(right[node], pattern.row_times(node, matrix, solution))
                    };
                }
                layouts[part].solve(&factors[stretches[part].clone()], values);
                for (value, &old) in values.iter_mut().zip(&solution[nodes]) {
                    *value = plus(scaled(*value, share), if is_zero { [0.0; W] } else { old });
                }
            },
        )?;
        std::mem::swap(solution, next);
        Ok(())
    }

    /// Keeps the solution as the first of two, and makes its residual the right-hand side.
    pub fn set_aside(&mut self) {
        let Self { loops, pattern, matrix, right, solution, first, .. } = self;
        first.resize(right.len(), [[0.0; W]; 2]);
        let rights = loops.share(right);
        loops.write(
            first,
            #[inline(always)]
            |part, firsts| {
                for ((node, first), right) in
                    loops.parts[part].clone().zip(firsts).zip(rights.take(part))
                {
                    *first = [solution[node], pattern.row_times(node, matrix, solution)];
                    *right = minus(*right, first[1]);
                }
            },
        );
    }

    /// Collective. Combines both solutions at the owned nodes, so that the residual is orthogonal to each.
    pub fn combine(&mut self, reducer: &mut Reducer) -> Result<()> {
        let Self { loops, pattern, matrix, right, solution, first, extent, .. } = self;
        let mut sums = loops.sums(
            6,
            #[inline(always)]
            |part, sums| {
                let mut lanes = [[0.0; W]; 6];
                for node in loops.parts[part].clone() {
                    let tests = [first[node][0], solution[node]];
                    let terms =
                        [first[node][1], pattern.row_times(node, matrix, solution), right[node]];
                    for (nth, lanes) in lanes.iter_mut().enumerate() {
                        for (lane, sum) in lanes.iter_mut().enumerate() {
                            *sum +=
                                f64::from(tests[nth / 3][lane]) * f64::from(terms[nth % 3][lane]);
                        }
                    }
                }
                sums.iter_mut().zip(lanes).for_each(|(sum, lanes)| *sum = lanes.iter().sum());
            },
        );
        if *extent == Extent::Parts {
            sums = reducer.totals(&sums, 6)?;
        }
        // A rank without nodes has no sums.
        let [a, b, e, c, d, f] = sums[..] else { return Ok(()) };
        let shares = [e * d - b * f, a * f - c * e].map(|share| (share / (a * d - b * c)) as f32);
        let [more, second] =
            if shares.iter().all(|share| share.is_finite()) { shares } else { [0.0; 2] };
        self.mix([1.0 + more, second]);
        Ok(())
    }

    /// Adds up these multiples of both solutions, at the owned nodes.
    pub fn mix(&mut self, shares: [f32; 2]) {
        let Self { loops, solution, first, .. } = self;
        loops.update(
            solution,
            #[inline(always)]
            |node, value| {
                *value = plus(scaled(first[node][0], shares[0]), scaled(*value, shares[1]))
            },
        );
    }
}
