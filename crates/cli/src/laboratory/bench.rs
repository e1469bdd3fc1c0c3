//! The `bench` command.

use std::path::PathBuf;
use std::process::ExitCode;
use std::time::Instant;

use clap::Args;
use clap::builder::{PossibleValue, PossibleValuesParser};
use haloflux_bench::{Campaign, Experiment, Finding, HtmlReport, MachineProfile};
use haloflux_comm::is_under_launcher;
use haloflux_command::console::clock;
use haloflux_command::simulate::launch;
use haloflux_core::comm::ExchangerKind;
use haloflux_core::grid::Split;
use haloflux_core::{Error, Result};
use haloflux_io::replace_file;
use haloflux_run::Context;
use haloflux_solvers::benchmark_cases;

use super::{LabFlags, ranks_that_fill, say_fact};
use crate::say;

#[derive(Args)]
pub struct Bench {
    /// What to measure
    #[arg(value_parser = names(), ignore_case = true, default_value = "all")]
    what: Vec<String>,
    /// The case for exchangers, scaling, huge-pages and model [default: one of each solver]
    #[arg(long = "case", value_name = "CASE")]
    path: Option<PathBuf>,
    #[command(flatten)]
    flags: LabFlags,
}

fn names() -> PossibleValuesParser {
    let groups =
        [("all", "Everything below"), ("profile", "What `predict` needs: memory to reductions")];
    let each = Experiment::ALL.iter().map(|experiment| (experiment.name(), experiment.summary()));
    let value = |(name, help)| PossibleValue::new(name).help(help);
    PossibleValuesParser::new(groups.into_iter().chain(each).map(value))
}

impl Bench {
    pub fn run(&self) -> ExitCode {
        let (job, mut options) = (&self.flags.job, self.flags.job.launch_options());
        if !is_under_launcher() {
            options.ranks.get_or_insert(ranks_that_fill(job.given().threads).max(2));
        }
        launch(job, options, |context| self.measure(context))
    }

    fn experiments(&self, context: &Context) -> Result<Vec<Experiment>> {
        let is_named = |name: &str| self.what.iter().any(|word| word.eq_ignore_ascii_case(name));
        let is_wanted = |one: &Experiment| {
            is_named("all")
                || is_named(one.name())
                || is_named("profile") && Experiment::PROFILE.contains(one)
        };
        let wanted: Vec<_> = Experiment::ALL.iter().copied().filter(is_wanted).collect();
        let needs_more = |one: &&Experiment| context.comm.size() < 2 && one.needs_two_ranks();
        let refusal = match wanted.iter().filter(needs_more).find(|one| is_named(one.name())) {
            Some(lonely) => format!(
                "`bench {}` needs at least two ranks: use `--ranks 2` or `mpiexec -n 2`",
                lonely.name()
            ),
            None if self.path.is_some() && !wanted.iter().any(|one| one.takes_a_case()) => {
                "`--case` is only for `bench exchangers`, `scaling`, `huge-pages` and `model`"
                    .into()
            }
            None if self.path.is_none() && !self.flags.case.overrides.is_empty() => {
                "`--set` changes a case: give one with `--case`".into()
            }
            None if self.path.is_none() && context.tuning.split != Split::AUTO => {
                "a decomposition is for a case: give one with `--case`".into()
            }
            None => return Ok(Experiment::schedule(&wanted)),
        };
        Err(Error::Input(refusal))
    }

    fn measure(&self, context: Context) -> Result<()> {
        let (comm, start) = (context.comm, Instant::now());
        let experiments = self.experiments(&context)?;
        let (case, context) = match &self.path {
            Some(path) => {
                self.flags.subject(path, &context).map(|(case, context)| (Some(case), context))?
            }
            None => (None, context),
        };
        let mut lab = self.flags.lab(&context)?;
        if self.flags.job.given().exchanger.is_some_and(|kind| kind != ExchangerKind::Auto) {
            lab.keep_to_own_exchanger();
        }
        let mut files: Vec<_> =
            experiments.iter().flat_map(|one| Finding::files(one.name())).collect();
        files.push(HtmlReport::FILE.into());
        if Experiment::PROFILE.iter().all(|one| experiments.contains(one)) {
            files.push(MachineProfile::FILE.into());
        }
        let folder = self.flags.case.destination("bench").create_beside(comm, &files)?;

        let (benchmark_cases, mut report) = (benchmark_cases(), HtmlReport::default());
        let mut campaign = Campaign::new(&lab, &benchmark_cases, case);
        (report.facts, report.warnings) = (campaign.facts(), lab.warnings().to_vec());
        report.facts.iter().for_each(|(label, value)| say_fact(comm, label, value));
        let date = humantime::format_rfc3339_seconds(std::time::SystemTime::now());
        report.facts.push(("date", date.to_string()));
        let (profile_file, mut has_profile) = (folder.join(MachineProfile::FILE), false);
        for experiment in experiments {
            let finding = campaign.run(experiment)?;
            say(comm, format_args!("\n{}", finding.to_string().trim_end()));
            // Each is saved at once, so that a job that is cut off leaves what it has measured.
            comm.on_root(|| finding.write(&folder))?;
            if let Some(profile) = campaign.profile().filter(|_| !has_profile) {
                has_profile = true;
                comm.on_root(|| replace_file(&profile_file, profile.to_toml()))?;
            }
            report.findings.push(finding);
            comm.on_root(|| report.write(&folder))?;
        }
        say(comm, "");
        say_fact(comm, "time", clock(start.elapsed().as_secs_f64()));
        if has_profile {
            say_fact(comm, "profile", profile_file.display());
        }
        say_fact(comm, "report", folder.join(HtmlReport::FILE).display());
        Ok(())
    }
}
