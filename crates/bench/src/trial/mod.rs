//! Short real runs of a solver.

mod series;
mod variety;

pub(crate) use series::{Candidate, TrialSeries};
pub(crate) use variety::decompositions;

use std::time::Instant;

use haloflux_core::comm::{Comm, ExchangerKind, with_mute_switch};
use haloflux_core::grid::Split;
use haloflux_core::team::allowed_cores;
use haloflux_core::{Error, Result};
use haloflux_run::{Blueprint, Context, Solver, Tuning};
use serde::{Deserialize, Serialize};

use crate::Lab;
use crate::lab::share_refusal;
use crate::stopwatch::SLICES;
use crate::system::{PageKind, held_bytes, huge_bytes};

/// Steps come in pairs, because solvers alternate between two kinds.
const PAIR: u64 = 2;
/// The steps after which two ways to run a problem must have the same state.
const CHECKED_STEPS: u64 = 8;

/// One way to run a problem within the laboratory's job.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Setup {
    pub ranks: usize,
    pub threads: usize,
    pub exchanger: ExchangerKind,
    /// All but its threads.
    pub tuning: Tuning,
    pub pages: PageKind,
    /// Whether it runs without communication, as a bound.
    pub is_muted: bool,
    pub batch: BatchChoice,
}

/// Which of a trial's batches of steps stands for it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum BatchChoice {
    /// The fastest quarter's slowest. Disturbances only add time, so this tells ways apart best.
    Undisturbed,
    /// The median.
    Usual,
}

impl Setup {
    /// On other ranks, to which a given decomposition does not apply.
    pub fn on(self, ranks: usize, threads: usize) -> Self {
        let split = if ranks == self.ranks { self.tuning.split } else { Split::AUTO };
        Self { ranks, threads, ..self.cut(split) }
    }

    pub fn cut(self, split: Split) -> Self {
        self.tuned(|tuning| tuning.split = split)
    }

    /// The tuning, with the threads too.
    pub fn full_tuning(&self) -> Tuning {
        self.tuned(|tuning| tuning.threads = Some(self.threads)).tuning
    }

    pub fn tuned(&self, change: impl FnOnce(&mut Tuning)) -> Self {
        let mut setup = *self;
        change(&mut setup.tuning);
        setup
    }
}

/// What one short run showed.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Trial {
    /// For a step, on the slowest rank.
    pub seconds: f64,
    /// Computing, packing, waiting and reducing in a step, each on the rank that took longest.
    pub parts: [f64; 4],
    pub updates_per_step: f64,
    pub decomposition: [usize; 3],
    /// What set-up and the steps added to the largest rank's memory, and how much of it is on huge pages.
    pub memory_bytes: Option<[f64; 2]>,
    /// Of the state after the first steps, if the trial was checked.
    pub hash: Option<String>,
}

impl Lab<'_> {
    /// The job as it was started.
    pub(crate) fn setup(&self) -> Setup {
        Setup {
            ranks: self.comm.size(),
            threads: self.machine.threads,
            exchanger: self.comm.exchanger(),
            tuning: self.context.tuning,
            pages: PageKind::default(),
            is_muted: false,
            batch: BatchChoice::Undisturbed,
        }
    }

    /// Collective. Sets the solver up anew and times it, or tells why it cannot run that way.
    pub(crate) fn trial(
        &self,
        blueprint: &dyn Blueprint,
        setup: Setup,
        is_checked: bool,
    ) -> Result<Result<Trial, String>> {
        let Setup { ranks, threads, .. } = setup;
        let (leaders, merged) = self.machine.leaders(threads);
        let Some(members) = leaders.get(..ranks) else {
            return Ok(Err(format!("the job has no room for {ranks} ranks of {threads} threads")));
        };
        let mut outcome = Vec::new();
        setup.pages.during(|| {
            self.comm.among(members.contains(&self.comm.rank()), &mut |group| {
                let trial = self.machine.borrowing(merged, || {
                    share_refusal(group, self.trial_among(group, blueprint, setup, is_checked))
                });
                outcome = serde_json::to_vec(&trial?).expect("it has only string keys");
                Ok(())
            })
        })?;
        serde_json::from_slice(&self.comm.broadcast(&outcome)?)
            .map_err(|cause| Error::System(format!("a timing is no number: {cause}")))
    }

    fn trial_among(
        &self,
        group: &dyn Comm,
        blueprint: &dyn Blueprint,
        setup: Setup,
        is_checked: bool,
    ) -> Result<Trial> {
        if setup.threads > self.machine.threads
            && group.range(allowed_cores().len() as i64)?[0] < setup.threads as i64
        {
            return Err(Error::Input(format!("a rank may not use {} cores here", setup.threads)));
        }
        let with_exchanger = group.with_exchanger(setup.exchanger)?;
        let (comm, switch) = with_mute_switch(&*with_exchanger);
        let mut context = Context::new(&*comm, setup.full_tuning())?;
        context.inputs = self.context.inputs.clone();
        let outline = group.agree(blueprint.outline(&context))?;
        outline.require_memory(&context)?;

        let before = memory(group)?;
        let mut solver = group.agree(blueprint.build(&context))?;
        solver.advance(if is_checked { CHECKED_STEPS } else { PAIR })?;
        let hash =
            is_checked.then(|| solver.state_hash()).transpose()?.map(|hash| hash.to_string());
        let added = memory(group)?
            .zip(before)
            .map(|(now, before)| [0, 1].map(|nth| (now[nth] - before[nth]).max(0.0)));
        if setup.is_muted {
            switch.mute();
        }
        let [seconds, parts @ ..] = self.time_solver(group, &mut *solver, setup)?;
        if is_checked && !setup.is_muted {
            // A flow that has blown up would take another time than a sound one.
            solver.diagnose()?;
        }
        Ok(Trial {
            seconds,
            parts,
            updates_per_step: solver.description().updates_per_step as f64,
            decomposition: outline.decomposition(setup.ranks, setup.tuning.split)?.parts(),
            memory_bytes: added.and(Some(group.greatest(added.unwrap_or_default())?)),
            hash,
        })
    }

    /// The seconds of a step, and of its parts, in one of some short batches.
    fn time_solver(
        &self,
        group: &dyn Comm,
        solver: &mut dyn Solver,
        setup: Setup,
    ) -> Result<[f64; 5]> {
        let wanted = self.effort.trial().as_secs_f64();
        let unit = solver.status().steps_at_once.next_multiple_of(PAIR);
        let mut steps = self.steps.unwrap_or(unit);
        let (mut batches, mut spent) = (Vec::new(), 0.0);
        while let Some(times) = time_batch(group, solver, steps, setup.is_muted)? {
            batches.push(times);
            spent += times[0] * steps as f64;
            let is_enough = spent > wanted && (batches.len() >= 3 || spent > 5.0 * wanted);
            if self.steps.is_some() || is_enough {
                break;
            }
            let in_a_slice = (wanted / f64::from(SLICES) / times[0]).ceil() as u64;
            steps = in_a_slice.next_multiple_of(unit).min(8 * steps);
        }
        batches.sort_by(|one, other| one[0].total_cmp(&other[0]));
        let divisor = if setup.batch == BatchChoice::Usual { 2 } else { 4 };
        let refusal = match batches.get(batches.len().saturating_sub(1) / divisor) {
            Some(&times) => return Ok(times),
            None if setup.is_muted => "without communication it ends or blows up at once".into(),
            None => {
                format!("the case ends within {CHECKED_STEPS} steps, which are too few to time")
            }
        };
        Err(Error::Input(refusal))
    }
}

/// Collective. Times one batch of steps, unless the solver has come to its end.
fn time_batch(
    group: &dyn Comm,
    solver: &mut dyn Solver,
    steps: u64,
    is_muted: bool,
) -> Result<Option<[f64; 5]>> {
    group.barrier()?;
    let (first, before, start) = (solver.step(), solver.status().timings, Instant::now());
    let made = match solver.advance(steps) {
        // Without its neighbours a block's flow may go wrong, and on one rank alone.
        Err(Error::BlowUp { .. }) if is_muted => 0,
        outcome => outcome.map(|()| solver.step() - first)?,
    };
    let (elapsed, spent) = (start.elapsed(), solver.status().timings.since(before));
    let times = [elapsed, spent.compute, spent.pack, spent.wait, spent.reduce];
    let per_step = group.greatest(times.map(|time| time.as_secs_f64() / made.max(1) as f64))?;
    Ok((group.range(made as i64)?[0] > 0).then_some(per_step))
}

/// Collective. A rank's memory, and the part of it on huge pages.
fn memory(group: &dyn Comm) -> Result<Option<[f64; 2]>> {
    group.barrier()?;
    let both = held_bytes().zip(huge_bytes());
    group.barrier()?;
    let per_rank = |bytes: u64| bytes as f64 / group.ranks_in_process() as f64;
    Ok(both.map(|(held, huge)| [held, huge].map(per_rank)))
}
