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
    pub overrides: Vec<Override>,
    /// Where everything is written [default: a new numbered folder under runs/]
    #[arg(long, value_name = "DIR")]
    out: Option<PathBuf>,
    /// Replace an earlier run in --out
    #[arg(long)]
    force: bool,
    /// End the job if a rank waits this long for another, as in 90s or 10m [default: wait for ever]
    #[arg(long, value_name = "TIME", value_parser = parse_time, allow_hyphen_values = true)]
    stall_timeout: Option<Duration>,

    /// In-process ranks, when not under a launcher [default: 1]
    #[arg(long, value_name = "N", value_parser = count(), help_heading = SPEED)]
    ranks: Option<usize>,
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

/// A bare number is in seconds.
fn parse_time(text: &str) -> Result<Duration, &'static str> {
    let time = match text.trim().parse() {
        Ok(seconds) => Duration::try_from_secs_f64(seconds).ok(),
        Err(_) => humantime::parse_duration(text).ok(),
    };
    time.filter(|time| !time.is_zero())
        .ok_or("expected a positive time, as in 30, 90s, 10m or 1h30m")
}

impl RunFlags {
    pub fn launch_options(&self) -> LaunchOptions {
        let mut options = LaunchOptions::default();
        options.ranks = self.ranks;
        (options.comm.exchanger, options.comm.stall_timeout) = (self.exchanger, self.stall_timeout);
        options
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
        if self.force { Destination::Replacing(folder) } else { Destination::Fresh(folder) }
    }
}
