//! What the run loop sees. A step is one round of one solve.

mod blueprint;
mod fields;
mod report;
mod results;
mod tasks;

use std::time::Instant;

use haloflux_core::grid::{Domain, Region};
use haloflux_core::reduce::StateHash;
use haloflux_core::{Error, Result, Timings};
use haloflux_io::View;
use haloflux_io::checkpoint::{Element, SolverState, StateArray};
use haloflux_run::{Context, Convergence, Description, Diagnostics, Hooks, Solver, Status};

use crate::network::{Measure, Solve, Span, Vector};
use crate::pores::{Drainage, Mask, percolating};
use crate::sample::Sample;
use fields::Fields;
use tasks::{Kind, Outcome, Task};

/// A round leaves this share of the residual. The stencil that it solves differs from the equations by about as much.
const ROUND_SHARE: f64 = 0.03;
/// A solve has stalled once so many rounds have not halved its error.
const MOST_IDLE_ROUNDS: f64 = 6.0;

/// A scan under study. [`Solver`] makes its solves, and its results are its [`statistics`](Hooks::statistics).
pub struct Rock<'a> {
    context: Context<'a>,
    sample: Sample,
    description: Description,
    fields: Fields,
    drainage: Option<Drainage>,
    tasks: Vec<Task>,
    /// The tasks that have ended.
    done: usize,
    /// The solve of the next one, if it has begun.
    solve: Option<Solve<'a>>,
    /// The flows through a periodic sample that have ended, with their axes, until the last has.
    earlier: Vec<(usize, Vector)>,
    timings: Timings,
}

impl<'a> Rock<'a> {
    /// Collective. The solve of the next task, unless nothing percolates in it.
    fn begin(&mut self) -> Result<Option<Solve<'a>>> {
        let (comm, pores, task) =
            (self.context.comm, &self.fields.pores, &mut self.tasks[self.done]);
        let window = if let Kind::Subvolume(window) = task.kind {
            window
        } else {
            self.sample.domain.region()
        };
        let open = Mask::by_rows(comm, pores.grid(), window, |row, marks| {
            marks.copy_from_slice(pores.row(row));
            if let (Kind::Phase { class, is_wetting }, Some(drainage)) = (task.kind, &self.drainage)
            {
                let invaded = drainage.invaded.classes.row(0, row);
                marks
                    .iter_mut()
                    .zip(invaded)
                    .for_each(|(mark, &own)| *mark &= u8::from((own < class) == is_wetting));
            }
        })?;
        task.outcome.porosity = open.count(comm, window)? as f64 / window.len() as f64;
        // The flows of a tensor share their voxels.
        let is_periodic = self.sample.is_periodic();
        let mask = percolating(
            comm,
            &open,
            window,
            if is_periodic { &self.sample.axes } else { std::slice::from_ref(&task.axis) },
        )?;
        drop(open);
        let span = Span { window, axis: task.axis, is_periodic };
        (mask.count(comm, window)? > 0)
            .then(|| Solve::new((&self.context).into(), mask, span, task.physics()))
            .transpose()
    }

    /// Collective.
    fn make_round(&mut self) -> Result<()> {
        let solve = match self.solve.take() {
            None => self.begin()?,
            begun => begun,
        };
        let task = &mut self.tasks[self.done];
        let (tolerance, own) = (task.tolerance(&self.sample), &mut task.outcome);
        let Some(mut solve) = solve else {
            (own.rounds, self.done) = (1.0, self.done + 1);
            return Ok(());
        };
        if self.done == 0 {
            self.fields.flow = Vec::new();
        }
        let is_first = own.rounds == 0.0;
        let aim = if is_first { 0.0 } else { 0.5 * tolerance * own.imbalance / own.error };
        let (iterations, left) = solve.improve(ROUND_SHARE, aim)?;
        let Measure { flux, tortuosity, imbalance, unevenness } = solve.measure(&self.earlier)?;
        // MINRES gains a factor of e in about as many iterations as the condition number, which bounds the error of a given residual.
        own.slowness = own.slowness.max(1.0).max(iterations as f64 / (-libm::log(left)).max(1.0));
        (own.flux, own.tortuosity, own.imbalance) = (flux, tortuosity, imbalance);
        own.error = (own.slowness * imbalance).max(unevenness * unevenness);
        (own.rounds, own.iterations) = (own.rounds + 1.0, own.iterations + iterations as f64);
        (own.least_error, own.idle_rounds) = if is_first || own.error < 0.5 * own.least_error {
            (own.error, 0.0)
        } else {
            (own.least_error, own.idle_rounds + 1.0)
        };
        let (error, has_stalled) =
            (own.error, own.idle_rounds >= MOST_IDLE_ROUNDS || !own.error.is_finite());
        let has_ended = error <= tolerance;
        if task.kind == Kind::Flow && (has_ended || self.done == 0) {
            task.outcome.throat =
                self.fields.take_up(self.context.comm, &mut solve, self.done == 0)?;
        }
        if has_ended {
            let (axis, own) = (task.axis, solve.timings());
            self.done += 1;
            self.timings = self.timings + own;
            match self.is_in_tensor() {
                true => self.earlier.push((axis, solve.values)),
                false => self.earlier.clear(),
            }
        } else if has_stalled {
            return Err(Error::NotConverged(format!(
                "{} has not converged: its error has ceased to fall, at about {error:.1e}\nremedy: ask for no less in `rock.tolerance`",
                task.words()
            )));
        } else {
            self.solve = Some(solve);
        }
        Ok(())
    }

    /// Whether the next task is a flow through a periodic sample.
    fn is_in_tensor(&self) -> bool {
        self.sample.is_periodic()
            && self.tasks.get(self.done).is_some_and(|task| task.kind == Kind::Flow)
    }

    fn rounds(&self) -> u64 {
        self.tasks.iter().map(|task| task.outcome.rounds as u64).sum()
    }
}

/// Collective. The voxels of all bricks are one row, whatever the ranks.
fn register_vector(
    context: &Context,
    state: &mut SolverState,
    name: &str,
    values: &mut Vector,
) -> Result<()> {
    let values: &mut [f32] = bytemuck::cast_slice_mut(values);
    let runs = context.comm.runs(values.len())?;
    let own = &runs[context.comm.rank()];
    let owned = Region::from_ranges([own.start as i64..own.end as i64, 0..1, 0..1]);
    let array =
        StateArray::new(name, Element::F32, Domain::bounded(&[runs[runs.len() - 1].end])?, owned);
    state.array(array, |row, stored| {
        stored.copy(&mut values[row.lo[0] as usize - own.start..][..row.len()])
    })
}

impl Solver for Rock<'_> {
    fn description(&self) -> &Description {
        &self.description
    }

    fn status(&self) -> Status {
        let timings = self.timings + self.solve.as_ref().map(Solve::timings).unwrap_or_default();
        let mut status = Status::new(self.rounds(), self.rounds() as f64, timings);
        status.convergence = Some(self.tasks.get(self.done).map_or(Convergence::Reached, |task| {
            Convergence::Short {
                share: (self.done as f64 + 0.5 * f64::from(self.solve.is_some()))
                    / self.tasks.len() as f64,
                account: format!(
                    "{} is still to be solved\nremedy: raise `run.steps`",
                    task.words()
                ),
            }
        }));
        status
    }

    fn advance(&mut self, steps: u64) -> Result<()> {
        let (start, before) = (Instant::now(), self.status().timings);
        for _ in 0..steps {
            if self.done == self.tasks.len() {
                break;
            }
            self.make_round()?;
        }
        let after = self.status().timings;
        self.timings.compute +=
            start.elapsed().saturating_sub((after.pack + after.wait) - (before.pack + before.wait));
        Ok(())
    }

    fn diagnose(&mut self) -> Result<Diagnostics> {
        let iterations = self.tasks.iter().map(|task| task.outcome.iterations).sum();
        let begun = self.tasks.iter().filter(|task| {
            matches!(task.kind, Kind::Flow | Kind::Conduction) && task.value().is_some()
        });
        let error = begun.map(|task| task.outcome.error).reduce(f64::max);
        Ok(Diagnostics::from_iter([
            ("estimated_error", error.unwrap_or(f64::from(self.done < self.tasks.len()))),
            ("solves", self.done as f64),
            ("iterations", iterations),
        ]))
    }

    fn view(&self) -> View<'_> {
        View::Grid(&self.fields)
    }

    fn state(&mut self, state: &mut SolverState) -> Result<()> {
        let (mut outcomes, mut done) =
            (Vec::from_iter(self.tasks.iter().map(|task| task.outcome)), self.done as f64);
        state.number("solves", &mut done)?;
        state.shared("outcomes", bytemuck::cast_slice_mut::<Outcome, _>(&mut outcomes))?;
        self.fields.register(state)?;
        if state.restoring().is_some() {
            self.tasks.iter_mut().zip(outcomes).for_each(|(task, outcome)| task.outcome = outcome);
            (self.done, self.solve, self.earlier) =
                ((done as usize).min(self.tasks.len()), None, Vec::new());
            let has_begun = self.tasks.get(self.done).is_some_and(|task| task.value().is_some());
            let solve = if has_begun || self.is_in_tensor() { self.begin()? } else { None };
            if let Some(solve) = solve.as_ref().filter(|_| self.is_in_tensor()) {
                self.earlier = self.tasks[..self.done]
                    .iter()
                    .map(|task| Ok((task.axis, solve.zeros()?)))
                    .collect::<Result<_>>()?;
            }
            self.solve = solve.filter(|_| has_begun);
        }
        for (axis, values) in &mut self.earlier {
            register_vector(&self.context, state, &format!("flow {axis}"), values)?;
        }
        self.solve.iter_mut().try_for_each(|solve| {
            register_vector(&self.context, state, "solution", &mut solve.values)
        })
    }

    fn state_hash(&self) -> Result<StateHash> {
        let (grid, mut hash) = (self.fields.pores.grid(), StateHash::default());
        for row in grid.chunk().cells.rows() {
            let pores = (grid.domain().id(row.lo)..)
                .zip(self.fields.flow_along(row))
                .zip(self.fields.pores.row(row));
            for ((id, values), _) in pores.filter(|own| *own.1 == 1) {
                (4 * id..).zip(values.0).for_each(|(place, value)| hash.add(place, value.into()));
            }
        }
        let (mut hash, outcomes) = (
            hash.global(self.context.comm)?,
            Vec::from_iter(self.tasks.iter().map(|task| task.outcome)),
        );
        (1 << 63..)
            .zip(bytemuck::cast_slice(&outcomes))
            .for_each(|(place, &value)| hash.add(place, value));
        Ok(hash)
    }

    fn hooks(&mut self) -> &mut dyn Hooks {
        self
    }
}

impl Hooks for Rock<'_> {
    fn statistics(&self) -> Diagnostics {
        self.results()
    }

    fn warnings(&self) -> Vec<String> {
        self.doubts()
    }

    fn attachments(&mut self, _: &str) -> Result<Vec<Vec<u8>>> {
        self.report()
    }
}
