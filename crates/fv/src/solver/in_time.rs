//! Steps in time, by backward differences of the second order. Newton's method solves each.

use haloflux_core::space::sum;
use haloflux_core::{Error, Result};
use haloflux_run::Diagnostics;
use haloflux_run::loads::{LoadHistory, load_statistics};
use haloflux_run::steady::Seed;

use super::Fv;
use crate::kernels::{Past, Snapshot};
use crate::lanes::NodeRow;
use crate::multigrid::FasCycle;
use crate::problem::Problem;
use crate::{Coefficients, Forces};

/// The share to which the residual of the first guess falls. That guess is of the second order already.
const TOLERANCE: f64 = 0.01;
/// The iterations in a step, of which the first so many share one preconditioner.
const MOST_ITERATIONS: usize = 200;
const SHARING_ITERATIONS: usize = 4;
/// The first steps hold the sound of the start, and are no guide to the next.
const UNGUIDED_STEPS: u64 = 3;

pub(super) struct History {
    /// The state at the start of the last step, and at the start of the one before.
    pub past: [Snapshot; 2],
    /// The coefficients after each step.
    pub loads: LoadHistory,
    /// The powers of ten by which the residual fell in the last step.
    pub drop: f64,
    time_step: f64,
    seed: Option<(Seed, u64)>,
    /// The time from which statistics are taken.
    from: Option<f64>,
}

impl History {
    pub fn new(
        problem: &Problem,
        time_step: f64,
        seed: Option<(Seed, u64)>,
        forces: &Forces,
    ) -> Self {
        let loads = LoadHistory::new(Coefficients::names(problem.dimensions()).len(), 1)
            .listing_every(forces.every_or(1));
        Self { past: Default::default(), loads, drop: 0.0, time_step, seed, from: forces.from }
    }

    pub fn seed_step(&self) -> Option<u64> {
        self.seed.map(|seed| seed.1)
    }

    pub fn take_lines(&mut self) -> String {
        self.loads.take_lines(self.time_step, <[f64]>::to_vec)
    }

    pub fn statistics(&self, problem: &Problem) -> Diagnostics {
        let after = |time: f64| ((time / self.time_step).round() as usize).saturating_sub(1);
        let first = self.from.map_or(self.loads.samples().len() / 2, after);
        let signal = |(nth, name): (usize, &&str)| {
            ((*name).to_owned(), self.loads.known_from(first).map(|sample| sample[nth]).collect())
        };
        let signals = Vec::from_iter(
            Coefficients::names(problem.dimensions()).iter().enumerate().map(signal),
        );
        let transit = problem.stream.chord / (problem.stream.speed * self.time_step);
        load_statistics(&signals, problem.dimensions(), Some(transit))
    }
}

impl Fv<'_> {
    /// Collective.
    pub(super) fn step_in_time(&mut self) -> Result<()> {
        self.step += 1;
        self.predict()?;
        let (Some(history), Some(newton)) = (&mut self.history, &mut self.newton) else {
            return Ok(());
        };
        let FasCycle { levels, workspace, .. } = &mut self.multigrid;
        let weights = if self.step == 1 { [1.0, -1.0, 0.0] } else { [1.5, -2.0, 0.5] };
        let weights = weights.map(|weight| weight * self.problem.stream.mach / history.time_step);
        let past = Some(Past { weights, states: history.past.each_ref() });
        newton.begin_anew();
        let first = newton.norms(&mut levels[0], workspace, past)?.all;
        let (target, mut last) = ((TOLERANCE * first).max(self.progress.settled()), first);
        for iteration in 0..MOST_ITERATIONS {
            if last <= target || !last.is_finite() || newton.pacing.has_failed() {
                break;
            }
            let is_fresh = iteration == 0 || iteration >= SHARING_ITERATIONS;
            last = newton.iterate(&mut levels[0], workspace, past, is_fresh)?.all;
        }
        history.drop = if last > 0.0 { libm::log10(first / last) } else { 0.0 };
        if last > target || !last.is_finite() {
            self.require_sound()?;
            let (step, drop, remedy) = (self.step, self.residual_drop(), self.remedy());
            return Err(Error::NotConverged(format!(
                "step {step} has not converged: its residual has fallen by only {drop:.2} powers of ten\nremedy: {remedy}"
            )));
        }
        if self.problem.has_body {
            let sample = self.coefficients()?.sample(self.problem.dimensions());
            self.history.iter_mut().for_each(|history| history.loads.values.extend(&sample));
        }
        Ok(())
    }

    /// Collective. Poses the next step, and guesses its state from the last two.
    fn predict(&mut self) -> Result<()> {
        if self.problem.conditions.iter().any(|kind| kind.varies_in_time()) {
            // An error of input would say that nothing had been run.
            let posed = self.pose(self.step as f64 * self.problem.time_step.unwrap_or_default());
            posed.map_err(|error| match error {
                Error::Setting { .. } => {
                    Error::blow_up(self.step, error.to_string(), "mend that formula")
                }
                other => other,
            })?;
        }
        let (Some(history), FasCycle { levels, workspace, .. }) =
            (&mut self.history, &mut self.multigrid)
        else {
            return Ok(());
        };
        let (level, base) = (&mut levels[0], self.problem.stream.gas.base_pressure());
        if let Some((seed, _)) = history.seed.filter(|seed| seed.1 == self.step) {
            for (&point, &slot) in self.subdomain.points.iter().zip(&self.slots) {
                let [density, u, v, w, pressure] = level.state[slot as usize].primitives();
                // The slip at a turbulent wall follows its friction.
                let is_wall =
                    level.eddies.get(slot as usize).is_some_and(|eddies| eddies.0[3] > 0.0);
                let [u, v, w] =
                    sum([u, v, w], if is_wall { [0.0; 3] } else { seed.velocity(point) });
                level.state[slot as usize] = NodeRow::of_primitives([density, u, v, w, pressure]);
            }
            level.set(workspace)?;
        }
        history.past.swap(0, 1);
        level.save(&mut history.past[0]);
        if self.step > UNGUIDED_STEPS {
            for (row, older) in level.state.iter_mut().zip(&history.past[1].state) {
                let (now, then) = (row.primitives(), older.primitives());
                // Where a shock has just passed, the trend would overshoot.
                if (now[0] - then[0]).abs() < 0.1 * now[0]
                    && (now[4] - then[4]).abs() < 0.1 * (now[4] + base)
                {
                    *row = NodeRow::of_primitives(std::array::from_fn(|nth| {
                        2.0 * now[nth] - then[nth]
                    }));
                }
            }
            level.set(workspace)?;
        }
        Ok(())
    }
}
