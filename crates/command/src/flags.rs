//! The flags of every command that simulates.

use std::path::{Path, PathBuf};
use std::time::Duration;

use clap::builder::RangedU64ValueParser;
use clap::{Args, ValueEnum};
use haloflux_comm::{LaunchOptions, is_under_launcher};
use haloflux_core::Result;
use haloflux_core::comm::ExchangerKind;
use haloflux_core::grid::{Diagonals, Split};
use haloflux_core::simd::SimdLevel;
use haloflux_core::team::Team;
use haloflux_core::transpose::Schedule;
use haloflux_io::read_text;
use haloflux_run::{Case, Destination, Overlap, Override, TimeBlock, Tuning, TuningFile};

/// The last line of every help.
pub const EXIT_STATUSES: &str =
    "Exit status: 0 done, 2 bad input, 3 blow-up or no convergence, 1 anything else.";

/// Where numbered runs go.
pub const RUNS_FOLDER: &str = "runs";

/// The flags of a command that runs a case.
#[derive(Args)]
#[command(next_help_heading = "Run")]
pub struct RunFlags {
    /// Stop at step N, counted from the start of the simulation
    #[arg(long, value_name = "N")]
    pub steps: Option<u64>,
    #[command(flatten)]
    case: CaseFlags,
    /// Write a checkpoint every N steps, and at the last
    #[arg(long, value_name = "N", value_parser = RangedU64ValueParser::<u64>::new().range(1..=i64::MAX as u64))]
    checkpoint_every: Option<u64>,
    /// Write a checkpoint this often by the clock, as in 30m, and at the last step [default: 10m]
    #[arg(long, value_name = "TIME", value_parser = parse_time, allow_hyphen_values = true)]
    checkpoint_interval: Option<Duration>,
    /// Go on from the newest sound checkpoint in --out, or start there if nothing has run yet
    #[arg(long, requires = "out", conflicts_with = "force")]
    resume: bool,
    /// Write a checkpoint and stop before this much time has passed, as in 90m, 2h or 23:50:00
    #[arg(long, value_name = "TIME", value_parser = parse_time, allow_hyphen_values = true)]
    pub wall_time: Option<Duration>,
    /// Have rank 0 alone write checkpoints and exports, for file systems without sound locking
    #[arg(long)]
    single_writer: bool,
    /// How the ranks are started.
    #[command(flatten)]
    pub job: JobFlags,
}

/// The flags that change a case, and say where its files go.
#[derive(Args)]
pub struct CaseFlags {
    /// Override a key of the case, as in lbm.tau=0.6; KEY= removes it
    #[arg(long = "set", value_name = "KEY=VALUE")]
    pub overrides: Vec<Override>,
    /// Where everything is written [default: a new numbered folder under runs/]
    #[arg(long, value_name = "DIR")]
    out: Option<PathBuf>,
    /// Replace an earlier run in --out
    #[arg(long)]
    force: bool,
}

/// How the ranks of a job that really runs are started.
#[derive(Args)]
pub struct JobFlags {
    /// End the job if a rank waits this long for another, as in 90s or 10m [default: wait for ever]
    #[arg(long, value_name = "TIME", value_parser = parse_time, allow_hyphen_values = true)]
    stall_timeout: Option<Duration>,
    /// In-process ranks, when not under a launcher; for check, the ranks to plan for [default: 1, and for bench and tune one per core]
    #[arg(long, value_name = "N", value_parser = count(), help_heading = SPEED)]
    ranks: Option<usize>,
    #[command(flatten)]
    speed: SpeedFlags,
    /// Vector instructions: auto, avx512, avx2 or baseline
    #[arg(long, value_name = "NAME", default_value = "auto", help_heading = SPEED)]
    simd: SimdLevel,
    /// The settings that `haloflux tune` wrote, or their folder; the other flags win over them
    #[arg(long = "tuning", value_name = "FILE", value_parser = read_settings, help_heading = SPEED)]
    tuned: Option<TuningFile>,
}

/// The flags that change only the speed.
#[derive(Args)]
pub struct SpeedFlags {
    /// Threads per rank [default: this rank's fair share of the cores, and for predict 1]
    #[arg(long, value_name = "T", value_parser = count().range(1..=Team::MOST_THREADS as u64), help_heading = SPEED)]
    threads: Option<usize>,
    /// How messages move: auto, threads, shared, two-sided, put-fence, put-pscw, put-notify, get-fence, get-pscw or put-direct [default: auto]
    #[arg(long, value_name = "NAME", help_heading = SPEED)]
    exchanger: Option<ExchangerKind>,
    /// Ranks per axis, with 0 for "choose": 1x0x0 cuts the two slow axes [default: 0x0x0]
    #[arg(long, value_name = "AxBxC", help_heading = SPEED)]
    decomp: Option<Split>,
    /// Hide exchanges behind interior work [default: on]
    #[arg(long, ignore_case = true, help_heading = SPEED)]
    overlap: Option<Switch>,
    /// Reach edge and corner neighbours directly, or through face neighbours [default: direct]
    #[arg(long, ignore_case = true, help_heading = SPEED)]
    diagonals: Option<DiagonalRoute>,
    /// Take tiles of lbm or a stencil through several steps in the cache: auto, off, or steps by rows, as in 8x16 [default: auto]
    #[arg(long, value_name = "SIZE", help_heading = SPEED)]
    time_block: Option<TimeBlock>,
    /// Order the messages of dns's transposes: auto, collective, at-once, paired or blocking [default: auto]
    #[arg(long, value_name = "SCHEDULE", help_heading = SPEED)]
    transposes: Option<Schedule>,
}

const SPEED: &str = "Speed (results keep the same bits)";

#[derive(Clone, Copy, ValueEnum)]
enum Switch {
    On,
    Off,
}

#[derive(Clone, Copy, ValueEnum)]
enum DiagonalRoute {
    Direct,
    Relay,
}

/// Reads a number of ranks or threads.
pub fn count() -> RangedU64ValueParser<usize> {
    RangedU64ValueParser::new().range(1..=u64::from(u32::MAX))
}

/// A bare number is in seconds. Batch systems write `HH:MM:SS`, and Slurm `D-HH:MM:SS` too.
fn parse_time(text: &str) -> Result<Duration, &'static str> {
    let on_a_clock = || {
        let (days, clock) = text.trim().split_once('-').unwrap_or(("0", text.trim()));
        let parts = [days].into_iter().chain(clock.split(':'));
        let parts: Vec<u32> = parts.map(|part| part.parse().ok()).collect::<Option<_>>()?;
        let seconds =
            parts.iter().zip([86_400, 3600, 60, 1]).map(|(&part, unit)| u64::from(part) * unit);
        (parts.len() == 4).then(|| Duration::from_secs(seconds.sum()))
    };
    let time = match text.trim().parse() {
        Ok(seconds) => Duration::try_from_secs_f64(seconds).ok(),
        Err(_) => on_a_clock().or_else(|| humantime::parse_duration(text).ok()),
    };
    time.filter(|time| !time.is_zero())
        .ok_or("expected a positive time, as in 30, 90s, 1h30m or 01:30:00")
}

/// `path`, or if that is a folder, the file called `name` in it.
pub fn file_or_in_folder(path: &Path, name: &str) -> PathBuf {
    if path.is_dir() { path.join(name) } else { path.to_owned() }
}

/// Every process reads them for itself, because they decide how the job is started.
fn read_settings(path: &str) -> Result<TuningFile> {
    let file = &file_or_in_folder(Path::new(path), TuningFile::FILE);
    TuningFile::read(&Case::parse(&file.display().to_string(), &read_text(file)?)?)
}

impl RunFlags {
    /// The overrides of `--set`, and the flags that stand for keys.
    pub fn overrides(&self) -> Vec<Override> {
        let implied = [
            self.checkpoint_every.map(|steps| format!("run.checkpoint_every={steps}")),
            self.checkpoint_interval
                .map(|time| format!("run.checkpoint_seconds={:?}", time.as_secs_f64())),
            self.single_writer.then(|| "output.single_writer=true".to_owned()),
        ];
        let implied =
            implied.into_iter().flatten().map(|change| change.parse().expect("it is KEY=VALUE"));
        self.case.overrides.iter().cloned().chain(implied).collect()
    }

    /// Where the run called `name` goes.
    pub fn destination(&self, name: &str) -> Destination {
        match &self.case.out {
            Some(folder) => self.given_folder(folder.clone()),
            None => self.case.destination(name),
        }
    }

    /// What is to be done with a folder that was named.
    pub fn given_folder(&self, folder: PathBuf) -> Destination {
        if self.resume { Destination::Resuming(folder) } else { self.case.given_folder(folder) }
    }
}

impl CaseFlags {
    /// Where the files of what is called `name` go.
    pub fn destination(&self, name: &str) -> Destination {
        match &self.out {
            Some(folder) => self.given_folder(folder.clone()),
            None => Destination::Numbered { parent: RUNS_FOLDER.into(), name: name.to_owned() },
        }
    }

    fn given_folder(&self, folder: PathBuf) -> Destination {
        if self.force { Destination::Replacing(folder) } else { Destination::Fresh(folder) }
    }
}

impl JobFlags {
    /// What the flags themselves say, without the file of `--tuning`.
    pub fn given(&self) -> TuningFile {
        TuningFile { ranks: self.ranks, ..self.speed.given() }
    }

    /// How the job is launched.
    pub fn launch_options(&self) -> LaunchOptions {
        let settings = self.given().or(self.tuned.unwrap_or_default());
        let mut options = LaunchOptions::default();
        options.threads = self.speed.threads;
        options.ranks = if is_under_launcher() { self.ranks } else { settings.ranks };
        options.comm.exchanger = settings.exchanger.unwrap_or_default();
        options.comm.stall_timeout = self.stall_timeout;
        options
    }

    /// For a job of so many ranks, with a warning if they are not the ones that were tuned.
    pub fn tuning(&self, ranks: usize) -> (Tuning, Option<String>) {
        let mut tuned = self.tuned.unwrap_or_default();
        let warning = tuned.ranks.filter(|&tuned| tuned != ranks).map(|other| {
            (tuned.decomp, tuned.threads) = (None, None);
            format!("`--tuning` is for a rank count of {other}, and this job has {ranks}, so its decomposition and threads are not used")
        });
        let mut tuning = self.given().or(tuned).tuning();
        tuning.simd = self.simd;
        (tuning, warning)
    }
}

impl SpeedFlags {
    /// What these flags say.
    pub fn given(&self) -> TuningFile {
        let Self { threads, exchanger, decomp, time_block, transposes, .. } = *self;
        let overlap = self.overlap.map(|switch| match switch {
            Switch::On => Overlap::On,
            Switch::Off => Overlap::Off,
        });
        let diagonals = self.diagonals.map(|route| match route {
            DiagonalRoute::Direct => Diagonals::Direct,
            DiagonalRoute::Relay => Diagonals::Relay,
        });
        let ranks = None;
        TuningFile { ranks, threads, exchanger, decomp, overlap, diagonals, time_block, transposes }
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn times_are_read_as_people_and_batch_systems_write_them() {
        let seconds = |text| super::parse_time(text).ok().map(|time| time.as_secs());
        assert_eq!(
            ["5400", "90m", "1h 30m", "1.5h", "01:30:00", "0-1:30:0"].map(seconds),
            [Some(5400); 6]
        );
        assert_eq!(["", "0", "-1", "1:30", "1e400", "soon", "1:2:3:4"].map(seconds), [None; 7]);
    }
}
