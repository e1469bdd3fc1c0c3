//! What a solver tells of itself and of its solution.

use std::collections::BTreeMap;

use haloflux_core::grid::Domain;
use haloflux_input::TimedInput;

use crate::diagnostics::Diagnostics;

/// What a solver says of itself before it runs.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Description {
    /// The solver's name.
    pub solver: &'static str,
    /// Labels and their values, for people to read.
    #[doc(alias = "metadata")]
    pub facts: Vec<(&'static str, String)>,
    /// What is allowed but likely unwanted, each with its remedy.
    pub warnings: Vec<String>,
    /// Cells, nodes or points that a step updates, on all ranks.
    pub updates_per_step: u64,
    /// Results that are known from the start, such as porosity.
    pub constants: Diagnostics,
    /// The name of the diagnostic that tells when the solution is steady.
    pub monitor: String,
    /// The steps between samples, if the monitor is the last sample and not measured at each check.
    /// A check that brings no new sample then does not count towards steadiness.
    pub monitor_every: u64,
    /// Diagnostics that must settle besides the monitor. Each entry names the components of a
    /// vector, such as `cd`, `cl` and `cs`. No component may vary by more than the tolerance of the
    /// largest, or swing more than it did before, however little that is.
    pub watched: Vec<Vec<String>>,
    /// The inputs that may change in time. The run is not steady until they have settled.
    pub inputs: Vec<TimedInput>,
    /// The step before which it cannot be steady, however still the monitor is.
    pub first_steady_step: u64,
    /// Its grid and physics, in words that never change from release to release. A checkpoint is
    /// resumed only if they are all the same.
    pub settings: BTreeMap<String, String>,
    /// What its results refer to, such as the speed of a coefficient. A checkpoint is resumed only if
    /// they are all the same, or a column would change its meaning midway.
    pub references: BTreeMap<String, String>,
    /// Whether a result that is not finite is allowed. Otherwise it ends the run as a blow-up.
    pub allows_nan: bool,
    /// The name of a text file of its own, which [`take_report`](crate::solver::Hooks::take_report) fills.
    pub report_file: Option<&'static str>,
    /// What that file starts with, at whichever step it is begun.
    pub report_heading: String,
    /// The names of further files of its own, which every output replaces.
    pub attachments: Vec<&'static str>,
    /// Whether it has walls for [`surface`](crate::solver::Hooks::surface) to give.
    pub has_surface: bool,
    /// Whether those move, so that each snapshot keeps its own.
    pub surface_moves: bool,
    /// Whether a run that reaches its end leaves a checkpoint unasked, from which another can start.
    pub keeps_last_state: bool,
    /// The key of its tolerance, if it judges its own [convergence](crate::Status::convergence).
    pub tolerance_key: Option<&'static str>,
    /// For the laboratory, this rank's share of each level of its mesh, the finest first.
    pub level_sizes: Vec<LevelSize>,
}

impl Description {
    /// With nothing else to say yet.
    pub fn new(solver: &'static str, updates_per_step: u64) -> Self {
        Self { solver, updates_per_step, ..Self::default() }
    }

    /// Adds keys with their words to [`settings`](Self::settings).
    pub fn add_settings(&mut self, settings: Vec<(String, String)>) {
        self.settings.extend(settings);
    }

    /// Adds names with their values to [`references`](Self::references).
    pub fn add_references(&mut self, references: Vec<(String, String)>) {
        self.references.extend(references);
    }

    /// For a solver on the cells of `domain`, whose monitor is the root mean square of a `field`.
    pub(crate) fn of_grid(
        solver: &'static str,
        domain: &Domain,
        field: &str,
        settings: &BTreeMap<String, String>,
    ) -> Self {
        let periodic =
            Vec::from_iter((0..domain.dimensions()).map(|axis| domain.is_periodic(axis)));
        let mut settings = settings.clone();
        settings.insert("grid".into(), format!("{domain} cells, periodic {periodic:?}"));
        let (facts, monitor) = (vec![("grid", format!("{domain} cells"))], format!("{field}_rms"));
        Self { facts, monitor, settings, ..Self::new(solver, domain.region().len() as u64) }
    }
}

/// One rank's nodes on one level of a mesh.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct LevelSize {
    /// The nodes that it updates.
    pub owned: usize,
    /// The nodes that it copies from other ranks.
    pub ghosts: usize,
}
