//! The text of `clover.out`, in the words and columns that people's scripts look for.

use std::fmt::Write;
use std::time::Duration;

use haloflux_run::{Context, Diagnostics};

use super::fortran::{exponential, listed, scientific};
use crate::Control;
use crate::time_step::StepRecord;

pub(super) const REPORT_FILE: &str = "clover.out";

const COLUMNS: [&str; 7] =
    ["Volume", "Mass", "Density", "Pressure", "Internal Energy", "Kinetic Energy", "Total Energy"];

/// The text that is not yet in the file. Only rank 0 keeps any.
pub(super) struct CloverOut {
    text: Option<String>,
    /// The digits of a total.
    digits: usize,
}

impl CloverOut {
    pub fn new(context: &Context, deck: &str, warnings: &[String], is_3d: bool) -> Self {
        let (theirs, digits) = if is_3d { ("1.100", 8) } else { ("1.300", 4) };
        let mut report = Self { text: (context.comm.rank() == 0).then(String::new), digits };
        let (version, deck) = (env!("CARGO_PKG_VERSION"), deck.trim_end());
        let (tasks, threads) = (context.comm.size(), context.team.threads());
        report.line(format_args!("\nClover Version    {theirs}, as haloflux {version}"));
        report.line(format_args!("   Task Count {tasks:6}\n Thread Count: {threads:5}"));
        report.line(format_args!("\n Clover will run from the following input:-\n\n{deck}\n"));
        warnings.iter().for_each(|warning| report.line(format_args!(" Warning: {warning}")));
        report.line(" Problem initialised and generated");
        report
    }

    pub fn take(&mut self) -> String {
        self.text.as_mut().map(std::mem::take).unwrap_or_default()
    }

    pub fn line(&mut self, line: impl std::fmt::Display) {
        if let Some(text) = &mut self.text {
            writeln!(text, "{line}").expect("a string can grow");
        }
    }

    pub fn totals(&mut self, step: u64, time: f64, totals: &Diagnostics) {
        let header: String = COLUMNS.iter().map(|title| format!("{title:>16}")).collect();
        let values: String = totals
            .0
            .iter()
            .map(|&(_, value)| format!("{:>16}", exponential(value, self.digits)))
            .collect();
        let time = listed(time);
        self.line(format_args!("\n Time {time}\n{:13}{header}\n step:{step:7}{values}\n", ""));
    }

    /// CloverLeaf counts cells from 1.
    pub fn step(&mut self, record: &StepRecord, centre: [f64; 2]) {
        if self.text.is_none() {
            return;
        }
        let control = match record.control {
            Control::Sound => "sound",
            Control::VelocityX => "xvel",
            Control::VelocityY => "yvel",
            Control::VelocityZ => "zvel",
            Control::Compression => "div",
            Control::Rise => "rise",
            Control::Maximum | Control::EndTime => "max",
        };
        let [i, j] = record.cell.map(|index| index + 1);
        let [x, y] = centre.map(|along| scientific(along, 2));
        self.line(format_args!(
            " Step {:7} time {:11.7} control    {control:<8} timestep  {:>9}{i:8},{j:8} x {x:>9} y {y:>9}",
            record.step,
            record.start_time,
            scientific(record.time_step, 2),
        ));
    }

    /// The seconds so far, and per cell those of a mean step and of the last.
    pub fn speed(&mut self, wall_clock: f64, [mean, last]: [f64; 2]) {
        if self.text.is_some() {
            let [wall_clock, mean, last] = [wall_clock, mean, last].map(listed);
            self.line(format_args!(" Wall clock {wall_clock}\n Average time per cell {mean}\n Step time per cell    {last}"));
        }
    }

    pub fn completion(&mut self, wall_clock: Duration, first_step_overhead: f64) {
        self.line("\n Calculation complete\n Clover is finishing");
        let [wall_clock, overhead] = [wall_clock.as_secs_f64(), first_step_overhead].map(listed);
        self.line(format_args!(" Wall clock {wall_clock}\n First step overhead {overhead}"));
    }

    pub fn profile(&mut self, wall_clock: Duration, rows: &[(&str, Duration)]) {
        let total: Duration = rows.iter().map(|row| row.1).sum();
        self.line("\nProfiler Output                 Time            Percentage");
        let sums = [("Total", total), ("The Rest", wall_clock.saturating_sub(total))];
        for (name, time) in rows.iter().chain(&sums) {
            let percent = 100.0 * time.div_duration_f64(wall_clock);
            self.line(format_args!("{name:<22}:{:16.4}{percent:16.4}", time.as_secs_f64()));
        }
    }
}
