//! The `predict` command.

use std::fs;
use std::io::ErrorKind;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use clap::Args;
use haloflux_bench::{
    Campaign, Effort, Experiment, Finding, Lab, MachineProfile, Question, Subject, predict,
};
use haloflux_comm::is_under_launcher;
use haloflux_comm::{LaunchOptions, launch_with};
use haloflux_command::console;
use haloflux_command::flags::{CaseFlags, RUNS_FOLDER, SpeedFlags, count, file_or_in_folder};
use haloflux_command::simulate::LoadedCase;
use haloflux_core::comm::Comm;
use haloflux_core::transpose::Schedule;
use haloflux_core::{Error, Result};
use haloflux_io::{names_in, replace_file, unreadable};
use haloflux_run::{Case, CaseFile, Context, Override, Tuning};
use haloflux_solvers::benchmark_cases;

use super::{ranks_that_fill, say_fact};
use crate::say;

#[derive(Args)]
#[command(after_help = "--set also changes the profile, as in machine.cores_per_node=64.")]
pub struct Predict {
    /// A TOML case, or a CloverLeaf deck
    #[arg(value_name = "CASE")]
    path: PathBuf,
    /// Rank counts, as in 24,48,96; A..B doubles from A up to B
    #[arg(long, value_name = "COUNTS", num_args = 1.., value_delimiter = ',', value_parser = parse_counts, default_value = "1..1024")]
    ranks: Vec<Vec<usize>>,
    /// Counts of full nodes, in place of --ranks
    #[arg(long, value_name = "COUNTS", num_args = 1.., value_delimiter = ',', value_parser = parse_counts, conflicts_with = "ranks")]
    nodes: Vec<Vec<usize>>,
    /// The ranks on a full node [default: its cores over --threads]
    #[arg(long, value_name = "P", value_parser = count())]
    ranks_per_node: Option<usize>,
    /// Grow the grid with the ranks, from the case's size on the fewest
    #[arg(long)]
    weak: bool,
    /// A profile from `haloflux bench`, or xe6, lima or spruce [default: the newest under runs/, or else this machine is measured]
    #[arg(long, value_name = "FILE")]
    profile: Option<PathBuf>,
    #[command(flatten)]
    case: CaseFlags,
    #[command(flatten)]
    speed: SpeedFlags,
}

fn parse_counts(text: &str) -> Result<Vec<usize>, &'static str> {
    let count = |text: &str| {
        let number: f64 = text.trim().replace('_', "").parse().ok()?;
        (number.fract() == 0.0 && (1.0..=f64::from(u32::MAX)).contains(&number))
            .then_some(number as usize)
    };
    let (first, last) = text
        .split_once("..")
        .map_or((text, text), |(first, last)| (first, last.trim_start_matches('=')));
    let (first, last) = count(first)
        .zip(count(last))
        .filter(|(first, last)| first <= last)
        .ok_or("expected a count, as in 64, or a rising range, as in 1..1024")?;
    let doublings = std::iter::successors(Some(first), |count| Some(2 * count));
    Ok(doublings.take_while(|&count| count < last).chain([last]).collect())
}

impl Predict {
    pub fn run(&self) -> ExitCode {
        let source = match self.profile.clone().map_or_else(newest_profile, |file| Ok(Some(file))) {
            Ok(source) => source,
            Err(error) => return console::exit_code(Err(error)),
        };
        let mut options = LaunchOptions::default();
        if source.is_none() && !is_under_launcher() {
            options.ranks = Some(ranks_that_fill(None).max(2));
        }
        launch_with(options, |comm| self.forecast(comm, source.as_deref()), console::print_error)
            .into()
    }

    fn forecast(&self, comm: &dyn Comm, source: Option<&Path>) -> Result<()> {
        // Rank 0 alone knows, because the nodes may not share their files.
        let source = source
            .filter(|_| comm.rank() == 0)
            .map(|path| file_or_in_folder(path, MachineProfile::FILE).display().to_string());
        let source = comm.first_text(source)?;
        let source = source.as_deref().map(Path::new);
        let is_of_machine =
            |change: &Override| change.key().split('.').next() == Some(MachineProfile::TABLE);
        let (of_machine, of_case): (Vec<_>, Vec<_>) =
            self.case.overrides.iter().cloned().partition(is_of_machine);
        let loaded = haloflux_solvers::read(comm, &self.path, &of_case)?;
        let context = loaded.admit(&Context::new(comm, Tuning::default())?)?;
        let LoadedCase { case, blueprint } = loaded;
        let subject = Subject::of_case(case.name(), blueprint);
        let destination = self.case.destination(&format!("{}-predict", case.name()));

        let measured = source.is_none().then(|| measure(&context)).transpose()?;
        let mut file = match source {
            Some(source) => open_profile(comm, source)?,
            None => Case::parse(MachineProfile::FILE, measured.as_deref().unwrap_or_default())?,
        };
        of_machine.iter().try_for_each(|change| file.set(change))?;
        let profile = MachineProfile::read(&file)?;
        let finding = predict(&context, &subject, &profile, &self.question(&profile)?)
            .map_err(|error| case.locate(error))?;

        let mut files = Finding::files("predict").to_vec();
        files.extend(measured.as_ref().map(|_| MachineProfile::FILE.into()));
        let folder = destination.create_beside(comm, &files)?;
        let saved = folder.join(MachineProfile::FILE);
        comm.on_root(|| {
            measured.iter().try_for_each(|text| replace_file(&saved, text))?;
            finding.write(&folder)
        })?;
        say(comm, &finding);
        say_fact(comm, "profile", source.unwrap_or(&saved).display());
        say_fact(comm, "output", folder.display());
        Ok(())
    }

    fn question(&self, profile: &MachineProfile) -> Result<Question> {
        let (mut question, given) = (Question::default(), self.speed.given());
        if given.transposes.is_some_and(|schedule| schedule != Schedule::Auto) {
            return Err(Error::Input(
                "a forecast is for the default order of transposes\nremedy: leave `--transposes` out; `haloflux tune` times each order".into(),
            ));
        }
        let allocation = &mut question.allocation;
        allocation.tuning = given.tuning();
        allocation.exchanger = given.exchanger.unwrap_or_default();
        allocation.ranks_per_node = self.ranks_per_node;
        let per_node = allocation.ranks_per_node(profile)?;
        question.ranks = match self.nodes.is_empty() {
            true => self.ranks.concat(),
            false => self.nodes.concat().iter().map(|nodes| nodes * per_node).collect(),
        };
        question.is_weak = self.weak;
        Ok(question)
    }
}

fn newest_profile() -> Result<Option<PathBuf>> {
    let (runs, mut found) = (Path::new(RUNS_FOLDER), Vec::new());
    for name in names_in(runs).map_err(unreadable(runs))? {
        let file = runs.join(name).join(MachineProfile::FILE);
        match fs::metadata(&file).and_then(|about| about.modified()) {
            Ok(time) => found.push((time, file)),
            Err(cause)
                if matches!(cause.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory) => {}
            Err(cause) => return Err(unreadable(&file)(cause)),
        }
    }
    Ok(found.into_iter().max().map(|(_, file)| file))
}

/// Collective. A file, or a built-in profile.
fn open_profile(comm: &dyn Comm, file: &Path) -> Result<Case> {
    let is_missing =
        comm.total((comm.rank() == 0 && matches!(file.try_exists(), Ok(false))).into())? > 0;
    match file.to_str().and_then(MachineProfile::shipped) {
        Some(shipped) if is_missing => Ok(shipped),
        _ if is_missing => Err(Error::Input(format!(
            "there is no profile {}: `haloflux bench profile` writes one, and the built-in ones are {}",
            file.display(),
            MachineProfile::shipped_names().join(", ")
        ))),
        _ => CaseFile::read(comm, file)?.parse(),
    }
}

/// Collective. The text of a quick profile of this machine.
fn measure(context: &Context) -> Result<String> {
    say(
        context.comm,
        "There is no profile yet, so this machine is measured quickly. `haloflux bench` under mpiexec does better.\n",
    );
    let (lab, benchmark_cases) = (Lab::new(context, Effort::Quick)?, benchmark_cases());
    let mut campaign = Campaign::new(&lab, &benchmark_cases, None);
    Experiment::PROFILE.iter().try_for_each(|&experiment| campaign.run(experiment).map(drop))?;
    Ok(campaign.profile().expect("all of it has run").to_toml())
}

#[cfg(test)]
mod tests {
    use super::parse_counts;

    #[test]
    fn a_range_doubles_and_ends_on_its_last_count() {
        assert_eq!(parse_counts("24..100"), Ok(vec![24, 48, 96, 100]));
        assert_eq!(parse_counts("1..=4"), Ok(vec![1, 2, 4]));
        for text in ["1e6", "1_000_000"] {
            assert_eq!(parse_counts(text), Ok(vec![1_000_000]));
        }
        for text in ["0", "8..4", "1.5", "", "many", "1..", "1e99"] {
            assert!(parse_counts(text).is_err());
        }
    }
}
