use haloflux_core::cache::Caches;
use haloflux_core::{Error, Result};
use haloflux_input::phrases::in_bytes;

use super::{
    Experiment, all_to_all, exchangers, faces, huge_pages, kernels, memory, model_check, multigrid,
    overlap, ping_pong, reductions, ring, routines, scaling, transposes,
};
use crate::lab::CELLS_PER_NODE;
use crate::system::{node_bytes, processor};
use crate::{BenchmarkCases, Finding, Lab, MachineProfile, Subject};

/// Experiments in one job, and the profile that grows from them.
pub struct Campaign<'l, 'a> {
    lab: &'l Lab<'a>,
    benchmarks: &'l [BenchmarkCases],
    case: Option<Subject>,
    profile: MachineProfile,
    done: Vec<Experiment>,
}

impl<'l, 'a> Campaign<'l, 'a> {
    /// Experiments that time a solver take `case`, or without one the first benchmark case of each solver.
    pub fn new(lab: &'l Lab<'a>, benchmarks: &'l [BenchmarkCases], case: Option<Subject>) -> Self {
        let profile = MachineProfile {
            name: processor(),
            nodes: lab.machine.nodes.len(),
            cores_per_node: lab.machine.cores,
            memory_bytes: node_bytes().map(|bytes| bytes as f64),
            vector_bytes: lab.context.tuning.simd.vector_bytes(),
            cache_bytes: Caches::here().share,
            ..MachineProfile::default()
        };
        Self { lab, benchmarks, case, profile, done: Vec::new() }
    }

    /// Labels and values that tell where it measures.
    pub fn facts(&self) -> Vec<(&'static str, String)> {
        let (machine, Caches { own, last, .. }) = (&self.lab.machine, Caches::here());
        let transport =
            if self.lab.comm.exchanger().needs_mpi() { "MPI" } else { "in one process" };
        let [own, last] = [own, last].map(|bytes| in_bytes(bytes as u64));
        vec![
            ("processor", format!("{}, {}", self.profile.name, self.lab.context.tuning.simd)),
            ("caches", format!("{own} for each core, {last} shared")),
            ("nodes", machine.nodes.len().to_string()),
            ("cores used per node", machine.cores.to_string()),
            ("ranks", format!("{}, {transport}", machine.ranks())),
            ("threads per rank", machine.threads.to_string()),
            ("version", env!("CARGO_PKG_VERSION").into()),
        ]
    }

    /// Collective. Runs one experiment, after those that [`Experiment::schedule`] puts before it.
    pub fn run(&mut self, experiment: Experiment) -> Result<Finding> {
        let (mut finding, warning) = self.lab.watched(|| self.measure(experiment))?;
        finding.name = experiment.name();
        finding.notes.extend(warning);
        self.done.push(experiment);
        Ok(finding)
    }

    fn measure(&mut self, experiment: Experiment) -> Result<Finding> {
        let (lab, profile) = (self.lab, &mut self.profile);
        Ok(match experiment {
            _ if experiment.needs_two_ranks() && lab.comm.size() < 2 => Finding {
                notes: vec!["It needs at least two ranks, and did not run.".into()],
                ..Finding::new(experiment.name(), "")
            },
            Experiment::Memory => memory::run(lab, profile)?,
            Experiment::Kernels => kernels::run(lab, self.benchmarks, profile)?,
            Experiment::Ring => ring::run(lab, profile)?,
            Experiment::Faces => faces::run(lab, profile)?,
            Experiment::Overlap => overlap::run(lab, profile)?,
            Experiment::Reductions => reductions::run(lab, profile)?,
            Experiment::PingPong => ping_pong::run(lab)?,
            Experiment::AllToAll => all_to_all::run(lab)?,
            Experiment::Transposes => transposes::run(lab)?,
            Experiment::HugePages => self.with_subjects(1 << 19, huge_pages::run)?,
            // Small blocks, on which communication shows.
            Experiment::Exchangers => self.with_subjects(1 << 15, exchangers::run)?,
            Experiment::Multigrid => self.on_levels()?,
            Experiment::Routines => self.by_routine()?,
            Experiment::Scaling => self.with_subjects(1 << 18, scaling::run)?,
            Experiment::Model => {
                let missing =
                    || Error::Misuse("the model is checked after the profile is measured".into());
                let profile = self.profile().ok_or_else(missing)?;
                model_check::run(lab, self.benchmarks, self.case.as_ref(), profile)?
            }
        })
    }

    /// The machine's profile, once all of [`Experiment::PROFILE`] have run.
    pub fn profile(&self) -> Option<&MachineProfile> {
        Experiment::PROFILE.iter().all(|needed| self.done.contains(needed)).then_some(&self.profile)
    }

    fn with_subjects(
        &self,
        cells_per_core: usize,
        run: fn(&Lab, &[Subject]) -> Result<Finding>,
    ) -> Result<Finding> {
        if let Some(case) = &self.case {
            return run(self.lab, std::slice::from_ref(case));
        }
        let cells_per_core = cells_per_core / self.lab.effort.choose(4, 1);
        run(self.lab, &self.first_benchmarks(cells_per_core as f64)?)
    }

    /// A case that has no levels gives way to the benchmark cases.
    fn on_levels(&self) -> Result<Finding> {
        if let Some(case) = self.case.as_ref().filter(|case| multigrid::has_levels(case)) {
            return multigrid::run(self.lab, &[case]);
        }
        let sizes = multigrid::NODES_PER_CORE.iter().take(self.lab.effort.choose(1, 2));
        let subjects = sizes.map(|nodes| self.first_benchmarks(CELLS_PER_NODE * nodes));
        let subjects = subjects.collect::<Result<Vec<_>>>()?;
        multigrid::run(self.lab, &Vec::from_iter(subjects.iter().flatten()))
    }

    /// A case that has no routines gives way to a benchmark case.
    fn by_routine(&self) -> Result<Finding> {
        if let Some(case) = self.case.as_ref().filter(|case| routines::has_routines(case)) {
            return routines::run(self.lab, [case; 2]);
        }
        let [large, small] = routines::NODES_PER_CORE.map(|nodes| {
            let cells = CELLS_PER_NODE * nodes / self.lab.effort.choose(10.0, 1.0);
            let subjects = self.first_benchmarks(cells)?;
            let missing = || Error::Misuse("no solver has routines".into());
            subjects.into_iter().find(routines::has_routines).ok_or_else(missing)
        });
        routines::run(self.lab, [&large?, &small?])
    }

    /// The first benchmark case of each solver, grown with the job.
    fn first_benchmarks(&self, cells_per_core: f64) -> Result<Vec<Subject>> {
        let cells = cells_per_core * (self.lab.machine.cores * self.lab.machine.nodes.len()) as f64;
        let mut subjects = Vec::new();
        for BenchmarkCases { solver, blueprints } in self.benchmarks {
            if let Some(first) = blueprints.first() {
                subjects.extend(self.lab.enlarged(solver, &**first, cells)?);
            }
        }
        Ok(subjects)
    }
}
