//! The linear system of one Newton iteration, as GMRES sees it.

use haloflux_core::simd::Four;
use haloflux_core::{Pages, Result, Timings};
use haloflux_numerics::krylov::{Arnoldi, NodeValue, add_multiple};
use haloflux_numerics::sparse::Amg;
use haloflux_run::Context;

use crate::Preconditioner;
use crate::discretisation::Discretisation;
use crate::element::residual::NodalSum;
use crate::equations::Equations;
use crate::jacobian::Jacobian;
use crate::node::{NodeSingles, Nodes, over, times};

pub(crate) struct Correction<const N: usize> {
    pub jacobian: Jacobian<N>,
    inverse: Inverse<N>,
    /// What the Jacobian is applied to, with ghosts.
    pub direction: Vec<Four>,
    /// The solution, at the owned nodes.
    pub change: Vec<Four>,
}

enum Inverse<const N: usize> {
    /// Over the diagonal and the weights.
    Diagonal(Vec<Four>),
    /// Rounding makes it differ from call to call, so what it gives is kept, as in flexible GMRES.
    Multigrid(Amg<N, 4>, Vec<Pages<NodeSingles>>),
}

/// The equations, and the solver of their correction.
pub(crate) struct Linearised<'e, 'a, const N: usize>(
    pub &'e mut Equations<'a, N>,
    pub &'e mut Correction<N>,
);

impl<const N: usize> Correction<N> {
    /// Collective.
    pub fn new(context: &Context, model: &Discretisation<N>) -> Result<Self> {
        let (problem, owned) = (&model.problem, model.loops.owned());
        let mut jacobian = context.comm.agree(Jacobian::new(model))?;
        let inverse = match problem.preconditioner {
            // A flow with buoyancy has its own multigrid.
            _ if problem.is_buoyant() => Inverse::Diagonal(Vec::new()),
            Preconditioner::Diagonal => Inverse::Diagonal(Vec::new()),
            Preconditioner::Multigrid => {
                let (graph, sizes) = (jacobian.graph(model), [N - 1, problem.part_nodes]);
                let is_closed = |node| problem.is_closed[model.subdomain.region(node)];
                let multigrid = Amg::new(&context.into(), graph, sizes, is_closed)?;
                let kept = (0..problem.restart).map(|_| Pages::zeroed(owned)).collect();
                Inverse::Multigrid(multigrid, context.comm.agree(kept)?)
            }
        };
        let [direction, change] =
            [model.state.len(), owned].map(|count| vec![Four::default(); count]);
        Ok(Self { jacobian, inverse, direction, change })
    }

    /// Collective. Brings the Jacobian up to the state of the last residual. So it does the
    /// preconditioner, if it is given the `shift` of the smoother's diagonal.
    pub fn linearise(&mut self, equations: &mut Equations<N>, shift: Option<f32>) -> Result<()> {
        let Equations { model, exchanges, .. } = equations;
        match (&mut self.inverse, shift) {
            (Inverse::Multigrid(multigrid, _), Some(shift)) => {
                self.jacobian.assemble(model, Some(multigrid.matrix()));
                return multigrid.factorise(shift);
            }
            (Inverse::Diagonal(factors), Some(_)) => {
                *factors = Vec::new();
                *factors = model.sums(exchanges, || NodalSum::Diagonal)?;
                model.loops.update(factors, |node, factor| {
                    *factor = over(Four([1.0; 4]), times(*factor, model.weights[node]));
                    factor.0[N..].fill(0.0);
                });
            }
            (_, None) => {}
        }
        self.jacobian.assemble(model, None);
        Ok(())
    }

    /// The nodes of each level of multigrid.
    pub fn levels(&self) -> &[usize] {
        match &self.inverse {
            Inverse::Multigrid(multigrid, _) => &multigrid.sizes,
            Inverse::Diagonal(_) => &[],
        }
    }

    pub fn timings(&self) -> Timings {
        match &self.inverse {
            Inverse::Multigrid(multigrid, _) => multigrid.timings(),
            Inverse::Diagonal(_) => Timings::default(),
        }
    }
}

#[inline(always)]
fn widened(short: NodeSingles) -> Four {
    Four(short.map(f64::from))
}

impl<const N: usize> Arnoldi<Nodes> for Linearised<'_, '_, N> {
    fn right_hand_side(&mut self, values: &mut Nodes) -> Result<()> {
        let Equations { model, residual, .. } = &*self.0;
        let change = model.loops.share(&mut self.1.change);
        model.loops.write(
            values,
            #[inline(always)]
            |part, values| {
                change.take(part).fill(Four::default());
                values.copy_from_slice(&residual[model.loops.parts[part].clone()]);
                model.weigh_free(part, values);
            },
        );
        Ok(())
    }

    fn expand(&mut self, nth: usize, vector: &mut Nodes, product: &mut Nodes) -> Result<()> {
        let vector: &[Four] = vector;
        let Equations { model, exchanges, .. } = &mut *self.0;
        let Correction { jacobian, inverse, direction, .. } = &mut *self.1;
        let (parts, constraints) = (&model.loops.parts, &model.border.constraints);
        match inverse {
            Inverse::Diagonal(factors) => exchanges.ghosts.write(
                direction,
                #[inline(always)]
                |part, values| {
                    for (value, node) in values.iter_mut().zip(parts[part].clone()) {
                        *value = times(vector[node], factors[node]);
                    }
                    constraints.project::<N>(&parts[part], values);
                },
            )?,
            Inverse::Multigrid(multigrid, kept) => {
                let right = |node: usize| {
                    over(vector[node], model.weights[node]).0.map(|value| value as f32)
                };
                let solution = multigrid.solve(&mut exchanges.reducer, right)?;
                let kept = model.loops.share(&mut kept[nth]);
                // The cycle has gathered its ghosts already.
                let (owned, ghosts) = direction.split_at_mut(model.loops.owned());
                model.loops.write(
                    owned,
                    #[inline(always)]
                    |part, values| {
                        let solution = &solution[parts[part].clone()];
                        kept.take(part).copy_from_slice(solution);
                        values
                            .iter_mut()
                            .zip(solution)
                            .for_each(|(value, &short)| *value = widened(short));
                        constraints.project::<N>(&parts[part], values);
                    },
                );
                for (value, &short) in ghosts.iter_mut().zip(&solution[owned.len()..]) {
                    *value = widened(short);
                }
                constraints.project::<N>(&(owned.len()..solution.len()), ghosts);
                exchanges.ghosts.fill_images(direction);
            }
        }
        jacobian.times(model, exchanges, direction, product)
    }

    fn advance(&mut self, multiples: &[f64], basis: &[Nodes]) -> Result<()> {
        let (model, Correction { inverse, change, .. }) = (&self.0.model, &mut *self.1);
        let (factors, kept) = match inverse {
            Inverse::Diagonal(factors) => (&factors[..], &[][..]),
            Inverse::Multigrid(_, kept) => (&[][..], &kept[..]),
        };
        model.loops.write(
            change,
            #[inline(always)]
            |part, values| {
                let (nodes, mut sums) =
                    (&model.loops.parts[part], vec![Four::default(); values.len()]);
                for (nth, &factor) in multiples.iter().enumerate() {
                    match kept.get(nth) {
                        None => add_multiple(&mut sums, &basis[nth][nodes.clone()], factor),
                        Some(kept) => {
                            for (sum, &short) in sums.iter_mut().zip(&kept[nodes.clone()]) {
                                *sum = *sum + widened(short).multiple(factor);
                            }
                        }
                    }
                }
                let factors = factors.get(nodes.clone()).unwrap_or_default();
                sums.iter_mut().zip(factors).for_each(|(sum, &factor)| *sum = times(*sum, factor));
                model.border.constraints.project::<N>(nodes, &mut sums);
                add_multiple(values, &sums, 1.0);
            },
        );
        Ok(())
    }

    fn residual(&mut self, values: &mut Nodes) -> Result<()> {
        let Equations { model, exchanges, residual } = &mut *self.0;
        let Correction { jacobian, direction, change, .. } = &mut *self.1;
        let parts = &model.loops.parts;
        let copy =
            |part: usize, own: &mut [Four]| own.copy_from_slice(&change[parts[part].clone()]);
        exchanges.ghosts.write(direction, copy)?;
        jacobian.times(model, exchanges, direction, values)?;
        model.loops.write(values, |part, values| {
            let mut right = residual[parts[part].clone()].to_vec();
            model.weigh_free(part, &mut right);
            add_multiple(&mut right, values, -1.0);
            values.copy_from_slice(&right);
        });
        Ok(())
    }
}
