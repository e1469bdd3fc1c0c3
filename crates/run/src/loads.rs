//! The forces on bodies through a run: their directions, their record and their statistics.

use haloflux_core::Result;
use haloflux_core::space::cross;
use haloflux_io::Table;
use haloflux_io::checkpoint::SolverState;

use crate::diagnostics::Diagnostics;
use crate::signal::{Spread, strouhal};

/// The direction across the drag and the lift, and towards rising coordinates: z if y is up, and y if z is.
pub fn side_axis(drag: [f64; 3], lift: [f64; 3]) -> [f64; 3] {
    let across = cross(drag, lift);
    let largest = across.into_iter().max_by(|one, other| one.abs().total_cmp(&other.abs()));
    across.map(|along| along * largest.map_or(1.0, f64::signum) + 0.0)
}

/// Samples at even steps. Every rank has all of them.
#[derive(Clone, Debug)]
pub struct LoadHistory {
    /// Sample after sample. The first is after `every` steps. Those that have been lost are NaN.
    pub values: Vec<f64>,
    /// What checkpoints call it.
    name: &'static str,
    width: usize,
    every: u64,
    /// The file has one of so many samples.
    stride: usize,
    /// The samples that are in the file.
    reported: usize,
}

impl LoadHistory {
    /// Where the samples are written.
    pub const FILE: &str = "forces.csv";

    /// For samples of `width` numbers, `every` so many steps.
    pub fn new(width: usize, every: u64) -> Self {
        Self { values: Vec::new(), name: "loads", width, every, stride: 1, reported: 0 }
    }

    /// For the part of each of so many `bodies`' forces that friction makes, beside the history of their loads.
    pub fn of_friction(bodies: usize, every: u64) -> Self {
        Self { name: "friction", ..Self::new(3 * bodies, every) }
    }

    /// Makes the history's file list only the last of every so many samples.
    pub fn listing_every(self, samples: u64) -> Self {
        Self { stride: samples as usize, ..self }
    }

    /// The oldest first.
    pub fn samples(&self) -> std::slice::ChunksExact<'_, f64> {
        self.values.chunks_exact(self.width)
    }

    /// The samples that are known, from the one with this number on.
    pub fn known_from(&self, first: usize) -> impl Iterator<Item = &[f64]> {
        self.samples().skip(first).skip_while(|sample| sample[0].is_nan())
    }

    /// The first line of the file.
    pub fn heading(names: impl Iterator<Item = String>) -> String {
        Table::heading(names)
    }

    /// Takes the file to lack all of its lines.
    pub fn restart_lines(&mut self) {
        self.reported = 0;
    }

    /// The lines that the file lacks. `columns` gives those of a sample.
    pub fn take_lines(&mut self, time_step: f64, columns: impl Fn(&[f64]) -> Vec<f64>) -> String {
        let line = |(nth, sample): (u64, &[f64])| {
            let step = nth * self.every;
            let cells = columns(sample).into_iter().map(|value| format!(",{value:?}"));
            format!("{step},{:?}{}\n", step as f64 * time_step, String::from_iter(cells))
        };
        let new = (self.reported as u64 + 1..).zip(self.samples().skip(self.reported));
        let new = new.skip_while(|(_, sample)| sample[0].is_nan());
        let lines = new.filter(|(nth, _)| nth % self.stride as u64 == 0).map(line).collect();
        self.reported = self.samples().len();
        lines
    }

    /// Collective. Registers the samples. After a restore they are in the file already. Those that a
    /// checkpoint lacks are lost.
    pub fn state(&mut self, state: &mut SolverState) -> Result<()> {
        state.series(self.name, &mut self.values)?;
        if let Some(contents) = state.restoring() {
            self.reported = (contents.step / self.every) as usize;
            self.values.resize(self.reported * self.width, f64::NAN);
        }
        Ok(())
    }
}

/// The means and spreads of one body's named `signals`, of which the first so many are its
/// coefficients, drag first. With the samples in which the stream passes it, also its Strouhal number.
pub fn load_statistics(
    signals: &[(String, Vec<f64>)],
    coefficients: usize,
    samples_per_transit: Option<f64>,
) -> Diagnostics {
    let mut statistics = Diagnostics::default();
    if signals.iter().any(|signal| signal.1.is_empty()) {
        return statistics;
    }
    let spreads = Vec::from_iter(signals.iter().map(|signal| Spread::of(&signal.1)));
    for (nth, ((name, _), spread)) in signals.iter().zip(&spreads).enumerate() {
        let &Spread { mean, deviation, least, most } = spread;
        let measures = [("mean", mean), ("std", deviation), ("min", least), ("max", most)];
        let shown = measures.into_iter().take(if nth < coefficients { 4 } else { 2 });
        statistics.extend(shown.map(|(measure, value)| (format!("{name}_{measure}"), value)));
    }
    let swinging = (1..coefficients)
        .max_by(|&one, &other| spreads[one].deviation.total_cmp(&spreads[other].deviation));
    let number = swinging
        .zip(samples_per_transit)
        .and_then(|(nth, transit)| strouhal(&signals[nth].1, spreads[0].mean, transit));
    statistics.extend(number.map(|number| ("strouhal", number)));
    statistics
}
