//! The `validate` command: published and exact results, reproduced through the ordinary run loop.

mod bodies;
mod cavity;
mod channels;
mod check;
mod dns;
mod fem;
mod fv;
mod heat;
mod hydro;
mod lbm;
mod motion;
mod orr_sommerfeld;
mod rans;
mod riemann;
mod rock;
mod table;
mod turbulent;

use std::path::Path;

use clap::builder::{PossibleValue, PossibleValuesParser};
use haloflux_command::simulate::{Finished, Job, LoadedCase};
use haloflux_core::{Error, Result};
use haloflux_hydro::Deck;
use haloflux_io::mesh::MeshProbes;
use haloflux_io::picture::{Figure, Panel};
use haloflux_io::{View, probe, read_text, replace_file};
use haloflux_run::{Case, Silent, Summary};

use crate::say;
use crate::templates::ShippedFiles;
use check::Check;

const REPORT_FILE: &str = "validation.json";

/// A comparison with one source.
struct Validation {
    name: &'static str,
    about: &'static str,
    run: fn(&Trials) -> Result<Vec<Check>>,
}

fn all() -> impl Iterator<Item = &'static Validation> {
    lbm::VALIDATIONS
        .iter()
        .chain(bodies::VALIDATIONS)
        .chain(heat::lbm::VALIDATIONS)
        .chain(motion::VALIDATIONS)
        .chain(rock::VALIDATIONS)
        .chain(turbulent::VALIDATIONS)
        .chain([&turbulent::CAR])
        .chain(hydro::VALIDATIONS)
        .chain(fv::VALIDATIONS)
        .chain(rans::VALIDATIONS)
        .chain([&rans::WING])
        .chain(fem::VALIDATIONS)
        .chain(heat::fem::VALIDATIONS)
        .chain(dns::VALIDATIONS)
        .chain(channels::VALIDATIONS)
}

/// Together they take under two minutes on two cores.
pub fn quick_names() -> Vec<String> {
    let lbm = ["poiseuille", "taylor-green", "sphere-cell", "cavity-100", "cavity-400", "pipe"];
    let hydro = ["sod", "toro-2", "toro-3", "toro-4", "toro-5"];
    let others = [
        "naca0012",
        "flat-plate",
        "turbulent-plate",
        "fem-cylinder",
        "pulse",
        "couette",
        "rock-layers",
    ];
    lbm.into_iter().chain(hydro).chain(others).map(str::to_owned).collect()
}

pub fn names() -> PossibleValuesParser {
    PossibleValuesParser::new(
        all().map(|validation| PossibleValue::new(validation.name).help(validation.about)),
    )
}

/// Collective. Runs the validations with these names, or all but the wing, which needs a file, and the car, which takes long.
pub fn run(job: &Job, shipped: &ShippedFiles, names: &[String]) -> Result<()> {
    if job.flags.wall_time.is_some() {
        return Err(Error::Input(
            "a validation runs to its end, so it takes no `--wall-time`".into(),
        ));
    }
    let is_chosen = |v: &&Validation| {
        names.is_empty() && ![rans::WING.name, turbulent::CAR.name].contains(&v.name)
            || names.iter().any(|name| name.eq_ignore_ascii_case(v.name))
    };
    let mut files: Vec<_> = all().filter(is_chosen).map(|chosen| plot_file(chosen.name)).collect();
    let surfaces = shipped.surfaces.iter().map(|surface| surface.0);
    files.extend(
        surfaces
            .chain([REPORT_FILE, rans::SECTION_FILE])
            .chain(motion::FILES)
            .chain(rock::FILES)
            .map(str::to_owned),
    );
    let comm = job.comm();
    let folder = job.flags.destination("validate").create(comm, &files)?;
    let (mut report, mut failed) = (serde_json::Map::new(), Vec::new());
    for Validation { name, about, run } in all().filter(is_chosen) {
        say(comm, format!("{name}: {about}"));
        let checks = run(&Trials { job, shipped, folder: &folder, name })?;
        checks.iter().for_each(|check| say(comm, format!("  {check}")));
        failed.extend((!checks.iter().all(Check::passed)).then_some(*name));
        report.insert((*name).to_owned(), serde_json::json!(checks));
    }
    let json = serde_json::to_string_pretty(&report).expect("the report has only string keys");
    comm.on_root(|| replace_file(&folder.join(REPORT_FILE), json + "\n"))?;
    let tally = format!("{} passed, {} failed", report.len() - failed.len(), failed.len());
    say(comm, format!("{tally}; the runs are in {}", folder.display()));
    match failed[..] {
        [] => Ok(()),
        _ => Err(Error::CheckFailed(format!("validation failed: {}", failed.join(", ")))),
    }
}

fn plot_file(validation: &str) -> String {
    format!("{validation}.png")
}

/// Runs a validation's cases, each in a folder of its own.
struct Trials<'a> {
    job: &'a Job<'a>,
    shipped: &'a ShippedFiles,
    folder: &'a Path,
    /// The validation's name.
    name: &'static str,
}

/// A case that has run.
struct FinishedCase<'a> {
    job: &'a Job<'a>,
    finished: Finished<'a>,
}

impl<'a> Trials<'a> {
    /// Collective.
    fn run(&self, name: &str, case: toml::Table) -> Result<FinishedCase<'a>> {
        let case = Case::from_table(name, case);
        self.solve(&haloflux_solvers::of_case(case, &self.job.flags.overrides())?)
    }

    /// Collective. A shipped case under another name, with some keys changed.
    fn run_shipped(&self, name: &str, case: &str, changes: &[&str]) -> Result<FinishedCase<'a>> {
        let mut case = Case::parse(name, self.shipped.case(case)?.1)?;
        changes.iter().try_for_each(|change| case.set(&change.parse()?))?;
        self.solve(&haloflux_solvers::of_case(case, &self.job.flags.overrides())?)
    }

    /// Collective. Writes the shipped surface called `file`, and gives the change that makes a case's first solid use it.
    fn surface(&self, file: &str) -> Result<String> {
        let (path, found) = (
            self.folder.join(file),
            self.shipped.surfaces.iter().find(|surface| surface.0 == file),
        );
        self.job.comm().on_root(|| replace_file(&path, found.expect("the binary holds it").1))?;
        Ok(format!("lbm.solids.0.stl.file={}", toml::Value::from(path.to_string_lossy().as_ref())))
    }

    /// Collective. Writes a `file` that a case needs, and gives its path.
    fn write(&self, file: &str, text: &str) -> Result<String> {
        let path = self.folder.join(file);
        self.job.comm().on_root(|| replace_file(&path, text))?;
        Ok(path.to_string_lossy().into())
    }

    /// Collective.
    fn run_deck(&self, name: &str, deck: &str) -> Result<FinishedCase<'a>> {
        let deck = Deck::parse(name, deck)?;
        self.solve(&haloflux_solvers::of_deck(deck, name, &self.job.flags.overrides())?)
    }

    fn solve(&self, problem: &LoadedCase) -> Result<FinishedCase<'a>> {
        let destination = self.job.flags.given_folder(self.folder.join(problem.case.name()));
        let finished = self.job.simulate(problem, &destination, &mut Silent)?;
        Ok(FinishedCase { job: self.job, finished })
    }

    /// Collective. The text of a file that the trial called `name` wrote.
    fn read(&self, name: &str, file: &str) -> Result<String> {
        let comm = self.job.comm();
        let text = comm.on_root(|| read_text(&self.folder.join(name).join(file)))?;
        Ok(comm.first_text(text)?.unwrap_or_default())
    }

    /// Collective. Saves the validation's plot.
    fn draw(&self, title: &str, panels: Vec<Panel>) -> Result<()> {
        let (figure, file) = (Figure::new(title, panels), self.folder.join(plot_file(self.name)));
        self.job.comm().on_root(|| figure.write(&file)).map(drop)
    }
}

impl FinishedCase<'_> {
    fn summary(&self) -> &Summary {
        &self.finished.summary
    }

    /// NaN if there is none of that name, which fails any check.
    fn result(&self, name: &str) -> f64 {
        self.summary().result(name).unwrap_or(f64::NAN)
    }

    /// Collective. The components of the field called `name` at each point.
    fn probe(&self, name: &str, points: &[[f64; 3]]) -> Result<Vec<Vec<f64>>> {
        let (comm, view) = (self.job.comm(), self.finished.run.solver().view());
        let field = view.fields().iter().position(|field| field.name == name);
        let field = field.expect("the solver has the field");
        match view {
            View::Grid(grid) => probe(comm, grid, field, points),
            View::Mesh(mesh) => {
                let (share, mut points) = (mesh.share(), points.to_vec());
                points.iter_mut().for_each(|point| point[share.dimensions..].fill(0.0));
                MeshProbes::new(&share, &points).read(comm, mesh, field)
            }
        }
    }
}
