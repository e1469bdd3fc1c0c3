//! Tells how a run goes.

use std::io::{IsTerminal, stderr};
use std::path::PathBuf;
use std::time::{Duration, Instant};

use haloflux_comm::pinning_remedy;
use haloflux_core::comm::Comm;
use haloflux_core::grid::Split;
use haloflux_run::{Observer, Overview, Progress, RankPlace, Silent, Summary};
use indicatif::{ProgressBar, ProgressStyle};

use crate::console::{clock, counted, number, print, print_description, print_fact, warn};

/// Plain lines start this far apart, and thin out so that a week's log stays short.
const FIRST_LINE_AFTER: Duration = Duration::from_secs(2);
const MOST_TIME_BETWEEN_LINES: Duration = Duration::from_secs(60);

/// Prints a run's overview, progress and results on rank 0, as the command does. The other ranks are silent.
pub fn printer(comm: &dyn Comm) -> Box<dyn Observer> {
    if comm.rank() == 0 { Box::new(Console::default()) } else { Box::new(Silent) }
}

#[derive(Default)]
struct Console(Option<Running>);

struct Running {
    /// On a terminal.
    bar: Option<ProgressBar>,
    started: Instant,
    next_line_at: Duration,
    steady_tolerance: Option<f64>,
    monitor: String,
    /// The first so many of the summary's.
    warnings_shown: usize,
    updates_per_step: u64,
    folder: PathBuf,
}

impl Observer for Console {
    fn started(&mut self, overview: &Overview) {
        let Overview { description, context, steady_tolerance, folder, .. } = *overview;
        print_description(description);
        let ranks = counted(context.comm.size(), "rank");
        let threads = counted(context.team.threads(), "thread");
        let (split, exchanger) = (Split(overview.decomposition), context.comm.exchanger());
        let layout = format!("{ranks} as {split}, {threads} each, exchanger {exchanger}");
        print_fact("parallel", format_args!("{layout}, {}", context.tuning.simd));
        print_placement(overview.placement);
        overview.resumed_from.iter().for_each(|path| print_fact("resumed from", path.display()));
        let warnings = description.warnings.iter().chain(overview.warnings);
        warnings.chain(&crowding(overview.placement)).for_each(|warning| warn(warning));
        self.0 = Some(Running {
            bar: stderr().is_terminal().then(new_bar),
            started: Instant::now(),
            next_line_at: FIRST_LINE_AFTER,
            steady_tolerance,
            monitor: description.monitor.clone(),
            warnings_shown: description.warnings.len(),
            updates_per_step: description.updates_per_step,
            folder: folder.to_owned(),
        });
    }

    fn progressed(&mut self, progress: &Progress) {
        let Some(running) = &mut self.0 else { return };
        let elapsed = running.started.elapsed();
        if let Some(bar) = &running.bar {
            bar.set_length(progress.expected_end.unwrap_or(u64::MAX));
            bar.set_position(progress.step);
            bar.set_message(running.status(progress));
        } else if elapsed >= running.next_line_at {
            running.next_line_at =
                elapsed + (elapsed / 4).clamp(FIRST_LINE_AFTER, MOST_TIME_BETWEEN_LINES);
            print(running.status(progress));
        }
    }

    fn warned(&mut self, warning: &str) {
        warn(warning);
    }

    fn ended(&mut self, summary: &Summary) {
        let Some(running) = self.0.take() else { return };
        let outcome = match (summary.converged, &summary.error) {
            (_, Some(_)) => ", failed",
            (Some(true), _) => ", steady",
            (Some(false), _) => ", NOT yet steady",
            (None, _) => "",
        };
        let time = clock(running.started.elapsed().as_secs_f64());
        let folder = running.folder.display().to_string();
        let warnings = summary.warnings.iter().skip(running.warnings_shown);
        drop(running);
        let own = summary.resumed_from.map(|first| format!(", the last {}", summary.steps - first));
        let (own, speed) = (own.unwrap_or_default(), speed(summary.updates_per_second));
        print_fact("steps", format_args!("{}{own} in {time} at {speed}{outcome}", summary.steps));
        // Steady solvers, and lattice units, count time in steps.
        if summary.time != summary.steps as f64 {
            print_fact("time reached", number(summary.time));
        }
        if summary.error.is_none() {
            summary.results.iter().for_each(|(name, value)| print_fact(name, number(*value)));
        }
        print_fact("output", &folder);
        if let Some(cause) = summary.stopped {
            let remedy = format!("go on with `--resume --out {folder}`");
            print_fact("stopped", format_args!("by {cause}, with a checkpoint: {remedy}"));
        }
        warnings.for_each(|warning| warn(warning));
        summary.verdict.iter().for_each(|verdict| print(verdict.report.trim_end()));
    }
}

impl Running {
    fn status(&self, progress: &Progress) -> String {
        let Progress { step, expected_end, updates_per_second, monitor, variation, .. } = *progress;
        let about = if progress.is_end_a_guess { "about " } else { "" };
        let of_end = expected_end.map_or(String::new(), |end| format!(" of {about}{end}"));
        let mut parts = vec![format!("step {step}{of_end}"), speed(updates_per_second)];
        if let Some(end) = expected_end.filter(|_| updates_per_second > 0.0) {
            let updates_left = end.saturating_sub(step) as f64 * self.updates_per_step as f64;
            parts.push(format!("{about}{} left", clock(updates_left / updates_per_second)));
        }
        parts.push(format!("{} {}", self.monitor, number(monitor)));
        if let Some((variation, tolerance)) = variation.zip(self.steady_tolerance) {
            parts.push(format!("varies by {variation:.1e} (steady at {tolerance:e})"));
        }
        parts.join(", ")
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        self.bar.iter().for_each(ProgressBar::finish_and_clear);
    }
}

/// One line for each run of ranks that share their cores.
fn print_placement(places: &[RankPlace]) {
    const MOST_LINES: usize = 4;
    let groups =
        places.chunk_by(|one, other| (&one.host, &one.cores) == (&other.host, &other.cores));
    for (nth, group) in groups.take(MOST_LINES + 1).enumerate() {
        let RankPlace { rank, host, cores, .. } = &group[0];
        let line = match group {
            _ if nth == MOST_LINES => "and so on: summary.json lists every rank".to_owned(),
            [_, .., last] => format!("{cores} of {host} for ranks {rank} to {}", last.rank),
            _ => format!("{cores} of {host} for rank {rank}"),
        };
        print_fact(if nth == 0 { "cores" } else { "" }, line);
    }
}

/// A warning, if a rank has more threads than cores.
fn crowding(places: &[RankPlace]) -> Option<String> {
    let place = places.iter().find(|place| place.threads > place.core_count)?;
    let remedy = pinning_remedy(place.threads).filter(|_| place.pinned);
    Some(format!(
        "rank {} has {} threads but may use only {}, so they take turns: {}",
        place.rank,
        place.threads,
        counted(place.core_count, "core"),
        remedy.unwrap_or("lower `--threads`".into()),
    ))
}

fn new_bar() -> ProgressBar {
    let style = ProgressStyle::with_template("{wide_bar} {percent:>3}%\n{msg}");
    ProgressBar::no_length().with_style(style.expect("the template is sound"))
}

fn speed(updates_per_second: f64) -> String {
    format!("{:.1} M updates/s", updates_per_second / 1e6)
}
