//! The `tune` command.

use std::path::PathBuf;
use std::process::ExitCode;

use clap::Args;
use haloflux_bench::{Choices, Finding, tune};
use haloflux_comm::is_under_launcher;
use haloflux_command::simulate::launch;
use haloflux_core::Result;
use haloflux_core::comm::ExchangerKind;
use haloflux_io::replace_file;
use haloflux_run::{Context, TuningFile};

use super::{LabFlags, ranks_that_fill, say_fact};
use crate::say;

#[derive(Args)]
#[command(after_help = "A setting that is given as a flag stays as it is.")]
pub struct Tune {
    /// A TOML case, or a CloverLeaf deck
    #[arg(value_name = "CASE")]
    path: PathBuf,
    #[command(flatten)]
    flags: LabFlags,
}

impl Tune {
    pub fn run(&self) -> ExitCode {
        let (mut options, mut choices) = (self.flags.job.launch_options(), Choices::default());
        choices.fixed = self.flags.job.given();
        choices.fixed.exchanger.take_if(|kind| *kind == ExchangerKind::Auto);
        let TuningFile { threads, decomp, .. } = choices.fixed;
        if !is_under_launcher() && options.ranks.is_none() && !options.comm.exchanger.needs_mpi() {
            options.ranks = Some(ranks_that_fill(threads));
            choices.may_merge_ranks = threads.is_none() && decomp.is_none();
        }
        launch(&self.flags.job, options, |context| self.search(&context, choices))
    }

    fn search(&self, context: &Context, choices: Choices) -> Result<()> {
        let (subject, context) = self.flags.subject(&self.path, context)?;
        let (comm, lab) = (context.comm, self.flags.lab(&context)?);
        let files = [&Finding::files("tune")[..], &[TuningFile::FILE.into()]].concat();
        let destination = self.flags.case.destination(&format!("{}-tune", subject.name));
        let folder = destination.create_beside(comm, &files)?;
        let (finding, settings) = tune(&lab, &subject, choices, &mut |line| say(comm, line))?;
        let file = folder.join(TuningFile::FILE);
        comm.on_root(|| {
            replace_file(&file, settings.to_toml()).and_then(|()| finding.write(&folder))
        })?;
        say(comm, format_args!("\n{}", finding.tables()));
        say_fact(comm, "settings", settings.to_flags());
        let mpiexec = format!("mpiexec -n {} ", comm.size());
        let launcher = if is_under_launcher() { &mpiexec } else { "" };
        let changes: String =
            self.flags.case.overrides.iter().map(|change| format!(" --set '{change}'")).collect();
        let (case, file) = (self.path.display(), file.display());
        let command = format!("{launcher}haloflux run {case}{changes} --tuning {file}");
        say_fact(comm, "use them with", command);
        Ok(())
    }
}
