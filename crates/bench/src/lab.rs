//! A job that measures.

use std::time::Duration;

use haloflux_core::comm::{Comm, ExchangerKind};
use haloflux_core::grid::Domain;
use haloflux_core::{Error, Result};
use haloflux_run::{Blueprint, Context, Outline, SolverConfig, Space};

use crate::machine::MachineInfo;
use crate::system::stolen_and_worked_ticks;

/// More than this shows in the timings.
const MOST_STOLEN_PERCENT: i64 = 5;

/// A node of a mesh takes the memory of so many cells of a grid, and far more time.
pub(crate) const CELLS_PER_NODE: f64 = 12.0;

/// How long measurements take.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Effort {
    /// A first look, with fewer sizes and shorter timings.
    Quick,
    /// Enough to quote.
    #[default]
    Full,
}

impl Effort {
    pub(crate) fn choose<T>(self, quick: T, full: T) -> T {
        if self == Self::Quick { quick } else { full }
    }

    /// How often each thing is timed. It is odd, so that a median is one of the timings.
    pub(crate) fn rounds(self) -> usize {
        self.choose(3, 7)
    }

    /// How long one timing of messages lasts.
    pub(crate) fn turn(self) -> Duration {
        Duration::from_millis(self.choose(1, 6))
    }

    /// How long one timing of a solver lasts.
    pub(crate) fn trial(self) -> Duration {
        Duration::from_millis(self.choose(10, 80))
    }
}

/// One solver's [benchmark cases](SolverConfig::benchmark_cases).
pub struct BenchmarkCases {
    pub(crate) solver: &'static str,
    pub(crate) blueprints: Vec<Box<dyn Blueprint + Sync>>,
}

impl BenchmarkCases {
    /// The benchmark cases of the solver of `C`.
    pub fn of<C: SolverConfig + Sync>() -> Self {
        let blueprints = C::benchmark_cases()
            .into_iter()
            .map(|config| config.proxy_problem().unwrap_or_else(|| Box::new(config)));
        Self { solver: C::NAME, blueprints: blueprints.collect() }
    }
}

/// A problem that is timed.
pub struct Subject {
    /// What it is called.
    pub name: String,
    /// What it is.
    pub blueprint: Box<dyn Blueprint>,
}

impl Subject {
    /// A case, or its [proxy problem](Blueprint::proxy_problem) if it has one.
    pub fn of_case(name: &str, blueprint: Box<dyn Blueprint>) -> Self {
        let blueprint = blueprint.proxy_problem().map_or(blueprint, |proxy| proxy);
        Self { name: name.into(), blueprint }
    }
}

/// The ranks of a job, ready to measure. All its calls are collective, and give every rank the
/// same results.
pub struct Lab<'a> {
    pub(crate) context: Context<'a>,
    pub(crate) comm: &'a dyn Comm,
    pub(crate) machine: MachineInfo,
    pub(crate) effort: Effort,
    /// The steps of one timing of a solver, in place of a time.
    pub(crate) steps: Option<u64>,
    /// The exchangers that are compared, each with its communicator.
    pub(crate) exchangers: Vec<(ExchangerKind, Box<dyn Comm + 'a>)>,
    /// What limits every measurement here.
    pub(crate) warnings: Vec<String>,
}

impl<'a> Lab<'a> {
    /// Collective. It compares every exchanger that can run here.
    pub fn new(context: &Context<'a>, effort: Effort) -> Result<Self> {
        let (comm, mut exchangers, mut warnings) = (context.comm, Vec::new(), Vec::new());
        let machine = MachineInfo::survey(comm, context.team.threads())?;
        let is_compared = |kind: &&ExchangerKind| {
            **kind != ExchangerKind::Auto && kind.needs_mpi() == comm.exchanger().needs_mpi()
        };
        for &kind in ExchangerKind::ALL.iter().filter(is_compared) {
            match share_refusal(comm, comm.with_exchanger(kind))? {
                Ok(with_kind) => exchangers.push((kind, with_kind)),
                Err(refusal) => {
                    warnings.push(format!("`{kind}` is left out: {}", refusal.replace('\n', "; ")))
                }
            }
        }
        let wanted = machine.ranks_per_node() * machine.threads;
        if wanted > machine.cores {
            warnings.push(format!(
                "a node runs {wanted} threads on only {} of its cores, so they take turns, and the timings show that more than the machine",
                machine.cores
            ));
        }
        if cfg!(debug_assertions) {
            warnings.push("this is a debug build, which is slower: add `--release`".into());
        }
        let context = context.clone();
        Ok(Self { context, comm, machine, effort, steps: None, exchangers, warnings })
    }

    /// Compares no exchanger but the communicator's own.
    pub fn keep_to_own_exchanger(&mut self) {
        // Most experiments need buffers, so `put-direct` keeps its buffered twin.
        let own = self.comm.exchanger();
        self.exchangers.retain(|&(kind, _)| {
            kind == own || (own, kind) == (ExchangerKind::PutDirect, ExchangerKind::PutPscw)
        });
    }

    /// Makes each timing of a solver this many steps long.
    pub fn time_steps(&mut self, steps: u64) {
        self.steps = Some(steps.max(1));
    }

    /// What limits every measurement here.
    pub fn warnings(&self) -> &[String] {
        &self.warnings
    }

    /// Collective. The result of `measure`, and a warning if a virtual machine's host disturbed it.
    pub(crate) fn watched<R>(
        &self,
        measure: impl FnOnce() -> Result<R>,
    ) -> Result<(R, Option<String>)> {
        let (before, result) = (stolen_and_worked_ticks(), measure()?);
        let percent = stolen_and_worked_ticks().zip(before).map_or(0, |(now, before)| {
            let [stolen, worked] = [0, 1].map(|nth| now[nth].saturating_sub(before[nth]));
            100 * stolen / (stolen + worked).max(1)
        });
        let [_, percent] = self.comm.range(percent as i64)?;
        let warning = format!(
            "This machine's host held back its cores for {percent}% of the time: measure again when it is calmer."
        );
        Ok((result, (percent >= MOST_STOLEN_PERCENT).then_some(warning)))
    }

    /// The exchangers that have buffers, and so carry any plan.
    pub(crate) fn buffered(&self) -> impl Iterator<Item = (ExchangerKind, &(dyn Comm + 'a))> {
        self.all_exchangers().filter(|entry| entry.0 != ExchangerKind::PutDirect)
    }

    pub(crate) fn all_exchangers(&self) -> impl Iterator<Item = (ExchangerKind, &(dyn Comm + 'a))> {
        self.exchangers.iter().map(|(kind, comm)| (*kind, &**comm))
    }

    /// Collective. `blueprint` with about this many cells, on a grid of the same proportions.
    pub(crate) fn rescaled(
        &self,
        blueprint: &dyn Blueprint,
        cells: f64,
    ) -> Result<Option<Box<dyn Blueprint>>> {
        Ok(blueprint.with_cells(scaled_shape(&blueprint.outline(&self.context)?.domain, cells)))
    }

    /// Collective. `case` on a square or a cube of about this many cells, or on a mesh of as much memory.
    pub(crate) fn enlarged(
        &self,
        name: &str,
        case: &dyn Blueprint,
        cells: f64,
    ) -> Result<Option<Subject>> {
        let outline = case.outline(&self.context)?;
        let (shape, dimensions) = (enlarged_shape(&outline, cells)?, outline.dimensions());
        if let Space::Mesh { .. } = outline.space {
            let Some(blueprint) = case.with_cells(shape) else { return Ok(None) };
            let nodes = blueprint.outline(&self.context)?.domain.region().len();
            return Ok(Some(Subject { name: format!("{name} {nodes} nodes"), blueprint }));
        }
        let name = format!("{name} {}{}", shape[0], ["", "²", "³"][dimensions - 1]);
        Ok(case.with_cells(shape).map(|blueprint| Subject { name, blueprint }))
    }
}

/// A cube of about so many `cells`, or a row of as many nodes as cost the same.
pub(crate) fn enlarged_shape(outline: &Outline, cells: f64) -> Result<[usize; 3]> {
    Ok(match outline.space {
        Space::Mesh { .. } => [(cells / CELLS_PER_NODE) as usize, 1, 1],
        _ => scaled_shape(&Domain::bounded(&vec![2; outline.dimensions()])?, cells),
    })
}

/// The shape with about this many cells and the proportions of `domain`. Axes that are one cell
/// thick stay so.
pub(crate) fn scaled_shape(domain: &Domain, cells: f64) -> [usize; 3] {
    let axes = domain.shape().iter().filter(|&&edge| edge > 1).count().max(1);
    let factor = (cells / domain.region().len() as f64).powf(1.0 / axes as f64);
    let scale = |edge: usize| (edge as f64 * factor).round().max(1.0) as usize;
    domain.shape().map(|edge| if edge > 1 { scale(edge) } else { 1 })
}

/// Collective. Turns a refusal, which all ranks of a collective call meet together, into its words
/// on every rank. Any other error ends the job.
pub(crate) fn share_refusal<T>(comm: &dyn Comm, outcome: Result<T>) -> Result<Result<T, String>> {
    let own = match &outcome {
        Ok(_) | Err(Error::PeerFailed(_)) => None,
        Err(refusal @ (Error::Input(_) | Error::Setting { .. })) => Some(refusal.to_string()),
        Err(_) => return outcome.map(Ok),
    };
    comm.first_text(own)?.map_or_else(|| outcome.map(Ok), |refusal| Ok(Err(refusal)))
}
