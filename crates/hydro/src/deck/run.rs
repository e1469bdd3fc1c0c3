//! The solver as a deck drives it: with a report of every step, and a verdict at the end.

use std::time::{Duration, Instant};

use haloflux_core::reduce::StateHash;
use haloflux_core::{Result, Timings, timed};
use haloflux_io::checkpoint::SolverState;
use haloflux_io::{GridFields, Placement, View};
use haloflux_run::{Context, Description, Diagnostics, Hooks, Solver, Status, Summary, Verdict};

use super::Deck;
use super::keywords::Scope;
use super::report::{CloverOut, REPORT_FILE};
use super::test_problems::TestProblem;
use crate::Hydro;
use crate::passes::Stage;

pub(super) struct DeckRun<'a> {
    hydro: Hydro<'a>,
    description: Description,
    report: CloverOut,
    end_step: u64,
    summary_frequency: u64,
    test_problem: Option<TestProblem>,
    is_profiled: bool,
    totals: Diagnostics,
    /// When the first step began, and the solver's timings then.
    start: Option<(Instant, Timings)>,
    /// The step of the checkpoint that it resumed from, if any.
    resumed_at: Option<u64>,
    /// The seconds of the first two steps that it made.
    first_steps: [f64; 2],
    /// The time from the start to the end of the last check.
    until_last_check: Duration,
    has_visits: bool,
    summary_time: Duration,
}

impl<'a> DeckRun<'a> {
    /// Collective.
    pub fn new(deck: &Deck, context: &Context<'a>) -> Result<Self> {
        let mut hydro = deck.set_up(context)?;
        let is_profiled = deck.settings.is_set(Scope::Deck, "profiler_on");
        if is_profiled {
            hydro.start_profile();
        }
        let mut description = hydro.description().clone();
        description.report_file = Some(REPORT_FILE);
        description.warnings.splice(..0, deck.warnings());
        Ok(Self {
            report: CloverOut::new(
                context,
                &deck.text,
                &description.warnings,
                deck.settings.dimensions() == 3,
            ),
            hydro,
            description,
            end_step: deck.end_step(),
            summary_frequency: deck.settings.count("summary_frequency"),
            test_problem: deck.settings.test_problem(),
            is_profiled,
            totals: Diagnostics::default(),
            start: None,
            resumed_at: None,
            first_steps: [0.0; 2],
            until_last_check: Duration::ZERO,
            has_visits: deck.settings.count("visit_frequency") > 0,
            summary_time: Duration::ZERO,
        })
    }

    fn elapsed(&self) -> Duration {
        self.start.map_or(Duration::ZERO, |start| start.0.elapsed())
    }

    /// Flags can end a run elsewhere, where the expected energy means nothing.
    fn is_at_own_end(&self) -> bool {
        self.step() == self.end_step
            || self.step() < self.end_step && self.status().steps_left == Some(0)
    }

    fn verdict(&self) -> Option<Verdict> {
        let problem = self.test_problem?;
        if !self.is_at_own_end() {
            let report = format!(
                "Test problem {} was not checked, because the run did not stop where the deck does\n",
                problem.number
            );
            return Some(Verdict { report, failure: None });
        }
        Some(problem.judge(self.totals.get("kinetic_energy")?))
    }

    /// Rank 0's times, under CloverLeaf's names. One loop does its viscosity and its predictor.
    fn profile(&mut self, wall_clock: Duration, summary: &Summary) {
        let before = self.start.map(|start| start.1).unwrap_or_default();
        let now = self.hydro.status().timings;
        let (frames, phases) = self.hydro.profile();
        let output = summary.seconds.iter().find(|(name, _)| *name == "output");
        let output = output.map_or(0.0, |(_, spread)| spread.most);
        let of = |name: &'static str| -> (&str, Duration) {
            (name, phases.iter().filter(|(stage, _)| kernel(*stage) == name).map(|own| own.1).sum())
        };
        let rows = [
            ("Timestep", of("Timestep").1 + (now.reduce - before.reduce)),
            ("Ideal Gas", Duration::ZERO),
            of("Viscosity"),
            of("PdV"),
            ("Revert", Duration::ZERO),
            of("Acceleration"),
            of("Fluxes"),
            of("Cell Advection"),
            of("Momentum Advection"),
            of("Reset"),
            ("Summary", self.summary_time),
            ("Visit", Duration::from_secs_f64(if self.has_visits { output } else { 0.0 })),
            ("Tile Halo Exchange", frames),
            ("Self Halo Exchange", Duration::ZERO),
            ("MPI Halo Exchange", (now.pack + now.wait).saturating_sub(before.pack + before.wait)),
        ];
        self.report.profile(wall_clock, &rows);
    }
}

/// The name of CloverLeaf's kernel that does the work of a deck's stage, or copies in place of one.
fn kernel(stage: Option<Stage>) -> &'static str {
    match stage {
        None => "Reset",
        Some(Stage::Limits) => "Timestep",
        Some(Stage::Stress { .. }) => "Viscosity",
        Some(Stage::Expand) => "PdV",
        Some(Stage::Accelerate) => "Acceleration",
        Some(Stage::VolumeFlux { .. } | Stage::SkewedVolumeFlux) => "Fluxes",
        Some(Stage::CellFluxes | Stage::AdvectCell | Stage::LastAdvectCell) => "Cell Advection",
        Some(_) => "Momentum Advection",
    }
}

impl Solver for DeckRun<'_> {
    fn view(&self) -> View<'_> {
        self.hydro.view()
    }

    fn description(&self) -> &Description {
        &self.description
    }

    fn status(&self) -> Status {
        self.hydro.status()
    }

    fn advance(&mut self, steps: u64) -> Result<()> {
        // CloverLeaf3D too divides its times by the cells along x and y alone.
        let [nx, ny, _] = self.hydro.grid().domain().shape();
        let cells = (nx * ny) as f64;
        let Placement { origin, spacing, .. } = self.hydro.placement();
        let (start, _) =
            *self.start.get_or_insert_with(|| (Instant::now(), self.hydro.status().timings));
        for _ in 0..steps {
            let before = start.elapsed().as_secs_f64();
            let Some(record) = self.hydro.make_step()? else { break };
            let after = start.elapsed().as_secs_f64();
            let made = record.step - self.resumed_at.unwrap_or(0);
            if let Some(first) = self.first_steps.get_mut(made as usize - 1) {
                *first = after - before;
            }
            let centre =
                |axis: usize| origin[axis] + (record.cell[axis] as f64 + 0.5) * spacing[axis];
            self.report.step(&record, [0, 1].map(centre));
            self.report.speed(after, [after / (made as f64 * cells), (after - before) / cells]);
        }
        Ok(())
    }

    fn diagnose(&mut self) -> Result<Diagnostics> {
        self.totals = timed(&mut self.summary_time, || self.hydro.diagnose())?;
        let is_reported = self.resumed_at == Some(self.step());
        if self.step().is_multiple_of(self.summary_frequency) && !is_reported {
            self.report.totals(self.step(), self.time(), &self.totals);
        }
        if self.start.is_none() {
            self.summary_time = Duration::ZERO;
            self.report.line(" Starting the calculation");
        }
        self.until_last_check = self.elapsed();
        Ok(self.totals.clone())
    }

    fn state_hash(&self) -> Result<StateHash> {
        self.hydro.state_hash()
    }

    fn state(&mut self, state: &mut SolverState) -> Result<()> {
        self.hydro.state(state)?;
        if let Some(step) = state.restoring().map(|contents| contents.step) {
            // The report goes on in a file that has its heading already.
            self.report.take();
            self.report.line(format_args!(" Resumed from the checkpoint of step {step}"));
            self.resumed_at = Some(step);
        }
        Ok(())
    }

    fn hooks(&mut self) -> &mut dyn Hooks {
        self
    }
}

impl Hooks for DeckRun<'_> {
    fn take_report(&mut self) -> String {
        self.report.take()
    }

    fn conclude(&mut self, summary: &Summary) -> Option<Verdict> {
        if let Some(error) = &summary.error {
            self.report
                .line(format_args!("\n Error from haloflux:\n {error}\n\n CLOVER is terminating."));
            return None;
        }
        if let Some(cause) = &summary.stopped {
            let step = self.step();
            self.report.line(format!("\n Stopped by {cause} after step {step}, with a checkpoint"));
            return None;
        }
        // Scripts take this for the run time, so a picture that the deck never asked for is left out.
        let wall_clock = if self.has_visits { self.elapsed() } else { self.until_last_check };
        let verdict = self.verdict();
        self.report.totals(self.step(), self.time(), &self.totals);
        if let Some(verdict) = &verdict {
            // CloverLeaf's file has this slip, and scripts may match it.
            let (correct, slip) = ("This test is considered NOT", "This is test is considered NOT");
            self.report.line(verdict.report.trim_end().replace(correct, slip));
        }
        self.report.completion(wall_clock, self.first_steps[0] - self.first_steps[1]);
        if self.is_profiled && self.start.is_some() {
            self.profile(wall_clock, summary);
        }
        verdict
    }
}
