//! The flags of every command that simulates.

use std::path::PathBuf;
use std::time::Duration;

use clap::builder::RangedU64ValueParser;
use clap::{Args, ValueEnum};
use haloflux::LaunchOptions;
use haloflux::comm::ExchangerKind;
use haloflux::grid::{Diagonals, Split};
use haloflux::run::{Destination, Overlap, Override, Tuning};
use haloflux::simd::SimdLevel;

/// Where numbered runs go.
const RUNS_FOLDER: &str = "runs";

#[derive(Args)]
#[command(next_help_heading = "Run")]
pub struct RunFlags {
    /// Stop at step N, counted from the start of the simulation
    #[arg(long, value_name = "N")]
    pub steps: Option<u64>,
    /// Override a key of the case, as in lbm.tau=0.6; KEY= removes it
    #[arg(long = "set", value_name = "KEY=VALUE")]
    overrides: Vec<Override>,
    /// Where everything is written [default: a new numbered folder under runs/]
    #[arg(long, value_name = "DIR")]
    out: Option<PathBuf>,
    /// Replace an earlier run in --out
    #[arg(long)]
    force: bool,
    /// Write a checkpoint every N steps, and at the last
    #[arg(long, value_name = "N", value_parser = RangedU64ValueParser::<u64>::new().range(1..=i64::MAX as u64))]
    checkpoint_every: Option<u64>,
    /// Go on from the newest sound checkpoint in --out, or start there if nothing has run yet
    #[arg(long, requires = "out", conflicts_with = "force")]
    resume: bool,
    /// Write a checkpoint and stop before this much time has passed, as in 90m, 2h or 23:50:00
    #[arg(long, value_name = "TIME", value_parser = parse_time, allow_hyphen_values = true)]
    pub wall_time: Option<Duration>,
    /// Have rank 0 alone write checkpoints and exports, for file systems without sound locking
    #[arg(long)]
    single_writer: bool,
    /// End the job if a rank waits this long for another, as in 90s or 10m [default: wait for ever]
    #[arg(long, value_name = "TIME", value_parser = parse_time, allow_hyphen_values = true)]
    stall_timeout: Option<Duration>,

    /// In-process ranks, when not under a launcher; for check, the ranks to plan for [default: 1]
    #[arg(long, value_name = "N", value_parser = count(), help_heading = SPEED)]
    pub ranks: Option<usize>,
    /// Threads per rank [default: this rank's fair share of the cores]
    #[arg(long, value_name = "T", value_parser = count().range(1..=4096), help_heading = SPEED)]
    threads: Option<usize>,
    /// How messages move: auto, threads, shared, two-sided, put-fence, put-pscw, put-notify, get-fence, get-pscw or put-direct
    #[arg(long, value_name = "NAME", default_value = "auto", help_heading = SPEED)]
    exchanger: ExchangerKind,
    /// Ranks per axis, with 0 for "choose": 1x0x0 cuts the two slow axes
    #[arg(long, value_name = "AxBxC", default_value = "0x0x0", help_heading = SPEED)]
    decomp: Split,
    /// Hide exchanges behind interior work
    #[arg(long, default_value = "on", ignore_case = true, help_heading = SPEED)]
    overlap: Switch,
    /// Reach edge and corner neighbours directly, or through face neighbours
    #[arg(long, default_value = "direct", ignore_case = true, help_heading = SPEED)]
    diagonals: Route,
    /// Vector instructions: auto, avx512, avx2 or baseline
    #[arg(long, value_name = "NAME", default_value = "auto", help_heading = SPEED)]
    simd: SimdLevel,
}

const SPEED: &str = "Speed (results keep the same bits)";

#[derive(Clone, Copy, ValueEnum)]
enum Switch {
    On,
    Off,
}

#[derive(Clone, Copy, ValueEnum)]
enum Route {
    Direct,
    Relay,
}

fn count() -> RangedU64ValueParser<usize> {
    RangedU64ValueParser::new().range(1..=u64::from(u32::MAX))
}

/// A bare number is in seconds. Batch systems write `HH:MM:SS`, and Slurm `D-HH:MM:SS` too.
fn parse_time(text: &str) -> Result<Duration, &'static str> {
    let on_a_clock = || {
        let (days, clock) = text.trim().split_once('-').unwrap_or(("0", text.trim()));
        let parts: Vec<u32> = [days]
            .into_iter()
            .chain(clock.split(':'))
            .map(|part| part.parse().ok())
            .collect::<Option<_>>()?;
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

impl RunFlags {
    pub fn launch_options(&self) -> LaunchOptions {
        let mut options = LaunchOptions::default();
        options.ranks = self.ranks;
        (options.comm.exchanger, options.comm.stall_timeout) = (self.exchanger, self.stall_timeout);
        options
    }

    /// Those of `--set`, and the flags that stand for keys.
    pub fn overrides(&self) -> Vec<Override> {
        let implied = [
            self.checkpoint_every.map(|steps| format!("run.checkpoint_every={steps}")),
            self.single_writer.then(|| "output.single_writer=true".to_owned()),
        ];
        let implied =
            implied.into_iter().flatten().map(|change| change.parse().expect("it is KEY=VALUE"));
        self.overrides.iter().cloned().chain(implied).collect()
    }

    pub fn tuning(&self) -> Tuning {
        let mut tuning = Tuning::default();
        (tuning.threads, tuning.split, tuning.simd) = (self.threads, self.decomp, self.simd);
        tuning.overlap = match self.overlap {
            Switch::On => Overlap::On,
            Switch::Off => Overlap::Off,
        };
        tuning.diagonals = match self.diagonals {
            Route::Direct => Diagonals::Direct,
            Route::Relay => Diagonals::Relay,
        };
        tuning
    }

    /// Where the run called `name` goes.
    pub fn destination(&self, name: &str) -> Destination {
        match &self.out {
            Some(folder) => self.given_folder(folder.clone()),
            None => Destination::Numbered { parent: RUNS_FOLDER.into(), name: name.to_owned() },
        }
    }

    pub fn given_folder(&self, folder: PathBuf) -> Destination {
        match (self.resume, self.force) {
            (true, _) => Destination::Resuming(folder),
            (_, true) => Destination::Replacing(folder),
            _ => Destination::Fresh(folder),
        }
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
