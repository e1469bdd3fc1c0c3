//! The solve for a scalar that does not act on the flow: multigrid on the first-order matrix, with Anderson's acceleration.

use haloflux_core::team::Shares;
use haloflux_core::{Result, Timings};
use haloflux_numerics::krylov::{Anderson, NodeValue, NodeVector, add_multiple};
use haloflux_numerics::parts::Reducer;
use haloflux_numerics::sparse::{Amg, Folding, Graph};
use haloflux_run::Context;

use super::carried::Carried;
use super::network::Network;
use super::slopes::Gradients;
use crate::graph::graph_of;

/// The earlier iterations that are mixed.
const DEPTH: usize = 20;
/// The iterations over which progress is judged.
const ROUND: usize = 16;
/// A correction below this share of the values is rounding.
const ROUNDING: f64 = 1e-13;
/// The share of multigrid's usual caution that an upwind matrix needs.
const CAUTION: f32 = 0.3;

pub(super) struct PassiveSolver<'a> {
    multigrid: Amg<1, 1>,
    folding: Option<Folding>,
    /// The scalar and the inertia of the matrix that multigrid has, while the flow is the same.
    pub factorised: Option<(usize, f64)>,
    anderson: Anderson<'a, NodeVector<f64>>,
    step: NodeVector<f64>,
    /// The iterations of the whole run.
    pub iterations: f64,
}

impl Network {
    /// The finest level of multigrid. The nodes of a good conductor join each other before they join the fluid's.
    pub fn graph(&self, heat: Option<&Carried>) -> (Graph, Option<Folding>) {
        let mut strengths = Vec::new();
        if let Some(heat) = heat.filter(|heat| !heat.scalar.solids.is_empty()) {
            strengths = Vec::from_iter(self.is_wet.iter().map(|&is_wet| f64::from(is_wet)));
            for (cell, solid) in
                self.cells().filter_map(|own| Some((own.0, &heat.scalar.solids[own.1?])))
            {
                for row in
                    cell.iter().map(|&row| row as usize).filter(|&row| row < self.loops.owned())
                {
                    for &column in cell {
                        let own = &mut strengths
                            [self.pattern.starts[row] + self.pattern.slot(row, column as usize)];
                        *own = own.max(solid.conductivity);
                    }
                }
            }
        }
        graph_of(&self.mesh, &self.pattern, &|place| strengths.get(place).copied().unwrap_or(1.0))
    }

    /// Fills a `matrix` of multigrid, whose blocks have `size` entries in columns of `width`. `rows` writes those of a part.
    pub fn assemble(
        &self,
        (matrix, folding): (&mut [f32], &Option<Folding>),
        [size, width, axes]: [usize; 3],
        rows: &(dyn Fn(usize, &mut [f32]) + Sync),
    ) {
        let spans = self.loops.parts.iter().map(|nodes| self.pattern.span(nodes));
        let spans =
            spans.map(|span| folding.as_ref().map_or(span.clone(), |folding| folding.span(&span)));
        let shares = Shares::new(matrix, spans.map(|span| size * span.start..size * span.end));
        self.loops.each(|_, part| match folding {
            None => rows(part, shares.take(part)),
            Some(folding) => {
                let span = self.pattern.span(&self.loops.parts[part]);
                let mut unfolded = vec![0.0; size * span.len()];
                rows(part, &mut unfolded);
                folding.fold(span, &mut unfolded, shares.take(part), (width, 0..axes));
            }
        });
    }
}

impl<'a> PassiveSolver<'a> {
    /// Collective.
    pub fn new(
        context: &Context<'a>,
        network: &Network,
        first: &Carried,
        part_nodes: usize,
    ) -> Result<Self> {
        let (graph, folding) = network.graph(Some(first));
        let sizes = [network.mesh.metadata.size.dimensions, part_nodes];
        let mut multigrid = Amg::new(&context.into(), graph, sizes, |_| false)?;
        multigrid.caution = CAUTION;
        let step = context.comm.agree(NodeVector::zeros(network.loops.clone().into()))?;
        let anderson = context.comm.agree(Anderson::new(context, &step, DEPTH))?;
        Ok(Self { multigrid, folding, factorised: None, anderson, step, iterations: 0.0 })
    }

    /// Collective. Iterates on the `nth` scalar until its corrections have fallen by `drop` powers of ten, or `most` times.
    pub fn solve(
        &mut self,
        (network, gradients, reducer): (&Network, &mut Gradients, &mut Reducer),
        (nth, carried): (usize, &mut Carried),
        (drop, most): (f64, usize),
    ) -> Result<()> {
        let (loops, comm) = (&network.loops, reducer.comm);
        gradients.update(network, carried)?;
        if self.factorised.replace((nth, carried.inertia)) != self.factorised
            || carried.has_timed_transfer()
        {
            let matrix = self.multigrid.matrix().as_flattened_mut().as_flattened_mut();
            network.assemble((matrix, &self.folding), [1, 1, 0], &|part, entries| {
                carried.rows((network, &gradients.slopes), part, 0.0, entries)
            });
            self.multigrid.factorise(0.0)?;
        }
        self.anderson.restart();
        let (mut scale, mut floor, mut before) = (0.0, 0.0, carried.drop());
        for iteration in 0..most {
            if iteration > 0 {
                gradients.update(network, carried)?;
            }
            if iteration > 0 && iteration % ROUND == 0 && carried.frozen.is_none() {
                let gain = carried.drop() - std::mem::replace(&mut before, carried.drop());
                // Powers of ten. Far from the solution, only a true stall freezes the limiter.
                if gain < if before > 3.0 { 1.0 } else { 0.1 } {
                    carried.freeze_limiter(&gradients.slopes);
                    self.anderson.restart();
                }
            }
            let (known, slopes) = (&*carried, &gradients.slopes[..]);
            loops.write(
                &mut self.step,
                #[inline(always)]
                |part, residuals| known.residuals((network, slopes), part, residuals),
            );
            if iteration == 0 {
                // Single precision could not hold the residuals of a faint tracer in a small mesh.
                [scale] = comm.greatest([self
                    .step
                    .iter()
                    .fold(f64::MIN_POSITIVE, |most, own| own.abs().max(most))])?;
                let square = |part: usize, sums: &mut [f64]| {
                    let values = &known.values[loops.parts[part].clone()];
                    sums[0] = f64::inner_product(values, values);
                };
                floor = ROUNDING * reducer.sums(loops, 1, square)?[0].sqrt();
            }
            let residuals: &[f64] = &self.step;
            let solution =
                self.multigrid.solve(reducer, |node| [(residuals[node] / scale) as f32])?;
            loops.update(
                &mut self.step,
                #[inline(always)]
                |node, step| {
                    *step = if known.is_held[node] {
                        0.0
                    } else {
                        -scale * f64::from(solution[node][0])
                    }
                },
            );
            let size = self.anderson.accelerate(&mut self.step, reducer)?;
            let step: &[f64] = &self.step;
            loops.write(&mut carried.values, |part, values| {
                add_multiple(values, &step[loops.parts[part].clone()], 1.0)
            });
            self.iterations += 1.0;
            let first = if carried.corrections[0] < 0.0 { size } else { carried.corrections[0] };
            carried.corrections = [first, if size <= floor { 0.0 } else { size }];
            if carried.has_converged(drop) || !size.is_finite() {
                break;
            }
        }
        carried.floating.restore(
            comm,
            &network.media[usize::from(!carried.scalar.solids.is_empty())].capacities,
            &mut carried.values,
        )?;
        gradients.gather(&network.mesh, &mut carried.values)
    }

    pub fn timings(&self) -> Timings {
        self.multigrid.timings()
    }
}

impl Carried {
    /// The powers of ten by which its corrections have fallen.
    pub fn drop(&self) -> f64 {
        match self.corrections {
            [_, 0.0] => f64::INFINITY,
            [first, last] => libm::log10(first / last),
        }
    }

    pub fn has_converged(&self, drop: f64) -> bool {
        self.drop() >= drop
    }
}
