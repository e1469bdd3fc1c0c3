//! What the laboratory times: the same work in every step, and no end.

use std::time::Instant;

use haloflux_core::comm::IntOp;
use haloflux_core::reduce::{ExactSum, PairwiseReduce, StateHash};
use haloflux_core::simd::Four;
use haloflux_core::{Pages, Result};
use haloflux_io::View;
use haloflux_io::checkpoint::SolverState;
use haloflux_run::{Description, Diagnostics, Solver, Status};

use crate::correction::Correction;
use crate::equations::Equations;
use crate::flow::FemState;
use crate::task::{Task, cycle_length};

/// The sums of a reduction half way through a cycle of 20 iterations.
const SUMS: usize = 11;

pub(crate) struct ProxyProblem<'a, const N: usize> {
    flow: FemState<'a, N>,
    task: Task,
    step: u64,
    /// What a routine gives, at the owned nodes.
    output: Pages<Four>,
    totals: Vec<f64>,
    pairwise: Option<PairwiseReduce>,
}

impl<'a, const N: usize> ProxyProblem<'a, N> {
    /// Collective.
    pub fn boxed(mut flow: FemState<'a, N>, task: Task) -> Result<Box<dyn Solver + 'a>> {
        if flow.model().problem.time_step.is_some() {
            flow.predict()?;
        }
        flow.newton.linearise(false)?;
        let (comm, newton) = (flow.context.comm, &mut flow.newton);
        let (residual, direction) = (&newton.equations.residual, &mut newton.correction.direction);
        direction[..residual.len()].copy_from_slice(residual);
        newton.equations.exchanges.ghosts.gather(direction)?;
        let output = comm.agree(Pages::zeroed(residual.len()))?;
        let pairwise = || PairwiseReduce::new(comm, SUMS * ExactSum::WORDS);
        let pairwise = (task == Task::PairwiseReduction).then(pairwise).transpose()?;
        Ok(Box::new(Self { flow, task, step: 0, output, totals: Vec::new(), pairwise }))
    }

    fn steps_at_once(&self) -> u64 {
        let problem = &self.flow.model().problem;
        if self.task == Task::Iteration { cycle_length(problem) as u64 } else { 1 }
    }

    fn make_step(&mut self) -> Result<()> {
        let (comm, length) = (self.flow.context.comm, self.steps_at_once());
        let newton = &mut self.flow.newton;
        let Equations { model, exchanges, residual } = &mut newton.equations;
        let Correction { jacobian, direction, .. } = &mut newton.correction;
        match self.task {
            Task::Iteration if self.step.is_multiple_of(length) => newton.rehearse(length as usize),
            Task::Iteration => Ok(()),
            Task::Product => jacobian.times(model, exchanges, direction, &mut self.output),
            Task::Gather => exchanges.ghosts.gather(direction),
            Task::Scatter => exchanges.scatter.run(|_, _, _| {}).map(|totals| {
                model.loops.write(&mut self.output, |part, values| totals.write(part, values));
            }),
            Task::Reduction | Task::PairwiseReduction => {
                let terms = || model.loops.parts.iter().map(|part| residual[part.start].0[0]);
                let add_up = |words: &mut [i64]| match &mut self.pairwise {
                    Some(pairwise) => pairwise.all_reduce(words, IntOp::Sum),
                    None => comm.all_reduce(words, IntOp::Sum),
                };
                ExactSum::totals_by((0..SUMS).map(|_| terms().collect()), add_up)
                    .map(|totals| self.totals = totals)
            }
        }
    }
}

impl<const N: usize> Solver for ProxyProblem<'_, N> {
    fn description(&self) -> &Description {
        self.flow.description()
    }

    fn view(&self) -> View<'_> {
        self.flow.view()
    }

    fn status(&self) -> Status {
        let mut status = Status::new(self.step, self.step as f64, self.flow.status().timings);
        status.steps_at_once = self.steps_at_once();
        status
    }

    fn advance(&mut self, steps: u64) -> Result<()> {
        let start = Instant::now();
        let outcome = (0..steps).try_for_each(|_| self.make_step().map(|()| self.step += 1));
        self.flow.busy += start.elapsed();
        outcome
    }

    fn diagnose(&mut self) -> Result<Diagnostics> {
        self.flow.diagnose()
    }

    /// Of what the steps have computed, as the state stays the same.
    fn state_hash(&self) -> Result<StateHash> {
        let change = &self.flow.newton.correction.change;
        let values = if self.task == Task::Iteration { change } else { &self.output[..] };
        let mut hash = self.flow.hash_of(values)?;
        (0..).zip(&self.totals).for_each(|(nth, &total)| hash.add(nth, total));
        Ok(hash)
    }

    fn state(&mut self, state: &mut SolverState) -> Result<()> {
        // Nothing else ever changes.
        self.step = state.restoring().map_or(self.step, |contents| contents.step);
        Ok(())
    }
}
