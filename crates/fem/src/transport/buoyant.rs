//! Newton's method for a flow with buoyancy. A steady one is approached in pseudo-time, so that it ends in a state that is stable
//! against slow disturbances: a layer that is heated from below overturns.

use haloflux_core::Result;
use haloflux_core::reduce::ExactSum;
use haloflux_core::space::scaled;
use haloflux_numerics::krylov::{Gmres, Vector};
use haloflux_numerics::parts::Reducer;
use haloflux_run::Context;
use haloflux_run::scalars::Boussinesq;

use super::carried::range_of;
use super::coupled::{CoupledWork, Nodes, Pair, of_flow};
use super::scales::BuoyantScales;
use crate::node::joined;

/// An iteration changes no temperature by more than this share of their range.
const MOST_CHANGE: f64 = 0.5;
/// An iteration that multiplies the residual by more is undone.
const MOST_RISE: f64 = 4.0;
/// The least and the greatest factor by which the step in pseudo-time changes.
const GROWTH: [f64; 2] = [0.25, 4.0];
/// With steps in pseudo-time this much longer than the first, a residual that does not halve has stalled.
const SETTLED: f64 = 100.0;
/// The longest step in pseudo-time, over the first.
const LONGEST: f64 = 1e8;

pub(super) struct Buoyant<'a, const N: usize> {
    pub scales: BuoyantScales,
    pub work: CoupledWork<N>,
    gmres: Gmres<'a, Nodes>,
}

impl<'a, const N: usize> Buoyant<'a, N> {
    /// Collective.
    pub fn new(
        context: &Context<'a>,
        (newton, network, _, heat): Pair<'_, 'a, N>,
        buoyancy: Boussinesq,
    ) -> Result<Self> {
        let (comm, equations) = (context.comm, &mut newton.equations);
        let scales = BuoyantScales::new(comm, (network, &equations.model.problem), heat, buoyancy)?;
        equations.model.heaviness = joined::<N>(scaled(buoyancy.lift, -1.0), 0.0);
        let fastest = equations.weigh(scales.speed)?;
        let (problem, medium) = (&equations.model.problem, heat.medium(network));
        let mut work = CoupledWork::new(context, (network, heat), problem.part_nodes)?;
        let rate = problem.time_step.map_or(0.0, f64::recip);
        work.weights = Vec::from_iter((0..network.loops.owned()).map(|node| {
            let conductance: f64 = medium.conductances[network.pattern.places(node)].iter().sum();
            let area = libm::pow(network.media[0].capacities[node], 1.0 - 1.0 / (N - 1) as f64);
            let diagonal = area * fastest
                + heat.scalar.diffusivity * conductance / N as f64
                + rate * medium.capacities[node];
            scales.speed / (scales.difference * diagonal.sqrt())
        }));
        let terms = work.weights.iter().map(|weight| (scales.difference / weight).powi(2));
        work.least_terms = ExactSum::from_iter(terms).total(comm)?.sqrt();
        work.inertia = if problem.time_step.is_none() { 1.0 / scales.time } else { 0.0 };
        let gmres = Gmres::new(context, comm.agree(work.residual.zeros_like())?, problem.restart);
        Ok(Self { scales, work, gmres })
    }

    /// Collective. Forms the residual at the state, and if it `is_first`, starts Newton's method from it.
    pub fn evaluate(
        &mut self,
        context: &Context<'a>,
        (newton, network, gradients, heat): Pair<'_, 'a, N>,
        is_first: bool,
    ) -> Result<()> {
        let norms = self.work.system(context, (newton, network, gradients, heat)).evaluate()?;
        newton.residual = norms.residual;
        if is_first {
            newton.begin_at(norms);
        }
        Ok(())
    }

    /// Collective. One iteration. With `is_lagged` it keeps the last preconditioner.
    pub fn iterate(
        &mut self,
        context: &Context<'a>,
        (newton, network, gradients, heat): Pair<'_, 'a, N>,
        is_lagged: bool,
    ) -> Result<()> {
        let (before, tolerance, shift) =
            (newton.residual, newton.tolerance(), newton.smoother_shift(is_lagged));
        let (reducer, most) = (
            &mut Reducer { comm: context.comm, time: Default::default() },
            newton.equations.model.problem.gmres_iterations,
        );
        let drop = newton.drop();
        newton.equations.model.physics.newton = 1.0;
        let mut system = self.work.system(context, (newton, network, gradients, heat));
        system.linearise(shift)?;
        let outcome = self.gmres.solve(&mut system, reducer, tolerance.min(0.03), most)?;
        let mut change = system.work.change.to_vec();
        system.shift(&change, 0.0)?;
        // A step in pseudo-time that outlasts the growth of a disturbance turns that disturbance round.
        let along = (0..change.len())
            .map(|node| change[node][4] * system.work.residual[node][4] / system.weights(node)[4]);
        let is_backwards = ExactSum::from_iter(along).total(context.comm)? < 0.0;

        let [low, high] = range_of(context.comm, heat.values[..change.len()].iter().copied())?;
        let [largest] =
            context.comm.greatest([change.iter().fold(0.0, |most, own| own[4].abs().max(most))])?;
        let mut share = (MOST_CHANGE * (high - low).max(self.scales.difference) / largest).min(1.0);
        let rows = || network.nodes.iter().map(|&node| node as usize);
        newton
            .correction
            .change
            .iter_mut()
            .zip(rows())
            .for_each(|(own, node)| *own = of_flow(change[node]));
        let moved = newton.survey_change()?;
        newton
            .correction
            .change
            .iter()
            .zip(rows())
            .for_each(|(own, node)| change[node][..4].copy_from_slice(&own.0));

        let mut system = self.work.system(context, (newton, network, gradients, heat));
        let is_steady = system.work.inertia > 0.0;
        let mut after = f64::NAN;
        for attempt in 0..4 {
            share *= [1.0, 0.5, 0.5, if is_steady { 0.0 } else { 0.5 }][attempt];
            change.iter_mut().filter(|_| share == 0.0).for_each(|own| *own = Default::default());
            system.shift(&change, -share)?;
            after = system.evaluate()?.residual;
            if after < before * if is_steady { MOST_RISE } else { 1.0 } {
                break;
            }
        }
        let is_settled = !is_steady || system.work.inertia * self.scales.time < 1.0 / SETTLED;
        if is_settled && drop > 2.0 && after > 0.5 * before && system.heat.frozen.is_none() {
            system.heat.freeze_limiter(&system.gradients.slopes);
            after = system.evaluate()?.residual;
        }
        if is_steady {
            let growth = match share {
                _ if is_backwards || share < 1.0 || !outcome.has_converged => {
                    share.clamp(GROWTH[0], 0.5)
                }
                _ => (1.5 * before / after).clamp(0.5, GROWTH[1]),
            };
            self.work.inertia =
                (self.work.inertia / growth).max(1.0 / (LONGEST * self.scales.time));
        }
        newton.count(outcome);
        newton.conclude(after, moved.max(largest / self.scales.difference));
        Ok(())
    }
}
