//! The Jacobian: applied from the elements, or assembled.

use std::ops::Range;

use haloflux_core::Result;
use haloflux_core::simd::{Four, LANES};
use haloflux_core::team::{PerThread, Shares};
use haloflux_mesh::{Buckets, Motion};
use haloflux_numerics::sparse::{Folding, Graph, Pattern};

use crate::Mode;
use crate::boundary::BoundaryCoupling;
use crate::discretisation::{Discretisation, NodeExchanges};
use crate::element::LocalNode;
use crate::element::carrier::EdgeFlows;
use crate::element::matrix::{BlockPlaces, MatrixAssembly};
use crate::element::product::JacobianProduct;
use crate::elements::{ElementSet, PartElements};
use crate::graph::graph_of;
use crate::matrix::Matrix;
use crate::node::{NodeSingles, joined};

pub(crate) struct Jacobian<const N: usize> {
    /// Empty unless a matrix is assembled.
    pattern: Pattern,
    /// For each batch of each part.
    slots: Vec<Vec<BlockPlaces<N>>>,
    /// `None` if products are formed from the elements.
    blocks: Option<Matrix<N>>,
    /// In a periodic mesh, what makes multigrid's matrix of it.
    folding: Option<Folding>,
    /// Where each thread assembles the rows of a part.
    scratches: PerThread<Vec<[Four; N]>>,
}

impl<const N: usize> Jacobian<N> {
    pub fn new(model: &Discretisation<N>) -> Result<Self> {
        let (mut pattern, mut slots) = (Pattern::default(), Vec::new());
        if model.problem.assembles() {
            let rows = |part: &PartElements<N>| rows_of(part, &model.subdomain.ordinals);
            for (rows, own) in model.loops.team.map(&model.elements.parts, rows) {
                pattern.append(&rows);
                slots.push(own);
            }
        }
        let is_kept = model.problem.mode == Mode::Sparse;
        Ok(Self {
            blocks: is_kept.then(|| Matrix::new(&pattern)).transpose()?,
            scratches: PerThread::new(&model.loops.team, Vec::new),
            pattern,
            folding: None,
            slots,
        })
    }

    /// The finest level of multigrid. From then on, copies of the matrix are folded to fit it.
    pub fn graph(&mut self, model: &Discretisation<N>) -> Graph {
        let graph;
        (graph, self.folding) = graph_of(&model.subdomain, &self.pattern, &|_| 1.0);
        graph
    }

    pub fn pattern(&self) -> &Pattern {
        &self.pattern
    }

    /// Hands `take` each part's number, the places of its blocks, and the flow from the row's node to the column's at each.
    pub fn edge_flows(
        &self,
        model: &Discretisation<N>,
        is_on_wall: impl Fn(usize) -> bool + Sync,
        take: impl Fn(usize, Range<usize>, &[f64]) + Sync,
    ) {
        model.loops.each(|thread, nth| {
            let (part, physics) = (&model.elements.parts[nth], model.physics);
            let (runs, span) = (part.runs(model.history_of(nth)), self.pattern.span(&part.nodes));
            let (own, foreign) = self.slots[nth].split_at(runs[0].batches.len());
            let (starts, flows) = (
                &self.pattern.starts[part.nodes.start..=part.nodes.end],
                &mut vec![0.0; span.len() + 1],
            );
            model.elements.with_locals(
                (thread, nth),
                ElementSet::All,
                |node| LocalNode {
                    output: Four([is_on_wall(node).into(); 4]),
                    ..model.local(node)
                },
                |locals| {
                    for (run, slots) in runs.into_iter().zip([own, foreign]) {
                        model.loops.simd.run(EdgeFlows {
                            physics,
                            run,
                            slots,
                            locals,
                            starts,
                            flows,
                        });
                    }
                },
            );
            take(nth, span, flows);
        });
    }

    /// Brings the stored matrix up to the state, and a `copy` in single precision.
    pub fn assemble(&mut self, model: &Discretisation<N>, copy: Option<&mut [[NodeSingles; N]]>) {
        if self.blocks.is_none() && copy.is_none() {
            return;
        }
        let Self { pattern, slots, blocks, folding, scratches } = self;
        let spans = || model.loops.parts.iter().map(|nodes| pattern.span(nodes));
        let kept = blocks.as_mut().map(|blocks| blocks.writer(spans()));
        let copy = copy.map(|copy| {
            Shares::new(
                copy,
                spans().map(|span| {
                    folding.as_ref().map_or(span.clone(), |folding| folding.span(&span))
                }),
            )
        });
        model.loops.each(
            #[inline(always)]
            |thread, part| {
                let mut scratch = scratches.of(thread);
                let nodes = &model.loops.parts[part];
                let count = pattern.span(nodes).len();
                scratch.clear();
                scratch.resize(count + 1, [Four::default(); N]);
                add_elements(model, (thread, part), pattern, &slots[part], &mut scratch);
                add_boundary(model, nodes, pattern, &mut scratch[..count]);
                if let Some(kept) = &kept {
                    kept.write(part, &scratch[..count]);
                }
                let shorts = scratch[..count]
                    .as_flattened()
                    .iter()
                    .map(|long| long.0.map(|value| value as f32));
                match (copy.as_ref().map(|copy| copy.take(part).as_flattened_mut()), &folding) {
                    (None, _) => {}
                    (Some(copy), None) => {
                        copy.iter_mut().zip(shorts).for_each(|(own, short)| *own = short)
                    }
                    (Some(copy), Some(folding)) => {
                        folding.fold(
                            pattern.span(nodes),
                            Vec::from_iter(shorts).as_flattened_mut(),
                            copy.as_flattened_mut(),
                            (LANES, 0..N - 1),
                        );
                    }
                }
            },
        );
    }

    /// Collective. The weighted product with a `vector` that has its ghosts, and only free directions.
    pub fn times(
        &self,
        model: &Discretisation<N>,
        exchanges: &mut NodeExchanges,
        vector: &[Four],
        product: &mut [Four],
    ) -> Result<()> {
        let Discretisation { loops, elements, physics, .. } = model;
        if let Some(blocks) = &self.blocks {
            loops.write(
                product,
                #[inline(always)]
                |part, values| {
                    let nodes = &loops.parts[part];
                    blocks.times(&self.pattern, nodes.clone(), [vector, &model.weights], values);
                    model.border.constraints.project::<N>(nodes, values);
                },
            );
            return Ok(());
        }
        let totals = exchanges.scatter.run(|thread, part, sums| {
            let [run, _] = elements.parts[part].runs(&[]);
            let tangents = &model.tangents[elements.stretches[part].clone()];
            let local = |node| model.local_with(node, vector[node]);
            elements.with_locals((thread, part), ElementSet::Own, local, |locals| {
                loops.simd.run(JacobianProduct { physics: *physics, run, tangents, locals });
                sums.iter_mut().zip(locals).for_each(|(sum, local)| *sum = local.output);
            });
            model.turn_back(part, sums, Motion::turned_four);
        })?;
        loops.write(
            product,
            #[inline(always)]
            |part, values| {
                totals.write(part, values);
                model.border.add_product::<N>(
                    &loops.parts[part],
                    (&model.state, physics.newton),
                    vector,
                    values,
                );
                model.weigh_free(part, values);
            },
        );
        Ok(())
    }
}

/// A part's rows, and where its elements' blocks go in them.
fn rows_of<const N: usize>(
    part: &PartElements<N>,
    ordinals: &[u64],
) -> (Pattern, Vec<BlockPlaces<N>>) {
    let corners = Buckets::new(part.nodes.len(), |offer| {
        for (nth, batch) in (0u32..).zip(&part.batches) {
            let locals = (0u8..).zip(batch.as_flattened());
            let own = locals.filter(|(_, local)| usize::from(**local) < part.nodes.len());
            own.for_each(|(place, &local)| offer(local.into(), (nth, place)));
        }
    });
    let (mut pattern, mut row) = (Pattern::default(), Vec::new());
    let mut slots = vec![[[[0; LANES]; N]; N]; part.batches.len()];
    let (mut last_row, mut places) = (vec![usize::MAX; part.locals()], vec![0; part.locals()]);
    for node in 0..part.nodes.len() {
        let cells = corners.of(node).iter().map(|&(nth, place)| {
            (nth as usize, usize::from(place) / LANES, usize::from(place) % LANES)
        });
        row.clear();
        for (nth, _, lane) in cells.clone() {
            for local in part.batches[nth].map(|corner| corner[lane]) {
                if std::mem::replace(&mut last_row[usize::from(local)], node) != node {
                    row.push((ordinals[part.node(local)], local));
                }
            }
        }
        row.sort_unstable();
        (0..).zip(&row).for_each(|(place, &(_, local))| places[usize::from(local)] = place);
        pattern.push(row.iter().map(|&(_, local)| part.node(local) as u32));
        for (nth, corner, lane) in cells {
            for (slots, locals) in slots[nth][corner].iter_mut().zip(&part.batches[nth]) {
                slots[lane] = places[usize::from(locals[lane])];
            }
        }
    }
    (pattern, slots)
}

#[inline(always)]
fn add_elements<const N: usize>(
    model: &Discretisation<N>,
    place: (usize, usize),
    pattern: &Pattern,
    slots: &[BlockPlaces<N>],
    blocks: &mut [[Four; N]],
) {
    let part = &model.elements.parts[place.1];
    let (runs, starts) =
        (part.runs(model.history_of(place.1)), &pattern.starts[part.nodes.start..=part.nodes.end]);
    let (own, foreign) = slots.split_at(runs[0].batches.len());
    model.elements.with_locals(
        place,
        ElementSet::All,
        |node| model.local(node),
        |locals| {
            for (run, slots) in runs.into_iter().zip([own, foreign]) {
                model.loops.simd.run(MatrixAssembly {
                    physics: model.physics,
                    run,
                    slots,
                    locals,
                    starts,
                    blocks,
                });
            }
        },
    );
}

#[inline(always)]
fn add_boundary<const N: usize>(
    model: &Discretisation<N>,
    nodes: &Range<usize>,
    pattern: &Pattern,
    blocks: &mut [[Four; N]],
) {
    for BoundaryCoupling { row, column, tensor } in
        model.border.couplings::<N>(nodes, &model.state, model.physics.newton)
    {
        let block = &mut blocks
            [pattern.starts[row] - pattern.starts[nodes.start] + pattern.slot(row, column)];
        for (column, added) in block[..N - 1].iter_mut().zip(tensor) {
            *column = *column + joined::<N>(added, 0.0);
        }
    }
    model.border.constraints.project_blocks(pattern, nodes, blocks);
}
