//! The load on the body after each time step. Every rank has all of it.

use haloflux_run::Diagnostics;
use haloflux_run::signal::{Spread, strouhal};

use crate::forces::{Load, Reference};

#[derive(Default)]
pub(crate) struct Record {
    /// The force and the torque, from the first step on.
    pub samples: Vec<[[f64; 3]; 2]>,
    /// Those that are in the file, once its heading is.
    pub reported: Option<usize>,
}

fn load(&[force, torque]: &[[f64; 3]; 2]) -> Load {
    Load { force, torque }
}

impl Record {
    pub const FILE: &str = "forces.csv";

    /// Zero before the first step.
    pub fn latest(&self) -> Load {
        self.samples.last().map(load).unwrap_or_default()
    }

    /// Means, spreads and the Strouhal number from a time on, or over the second half.
    pub fn statistics(
        &self,
        reference: &Reference,
        time_step: f64,
        from: Option<f64>,
    ) -> Diagnostics {
        let first = from.map_or(self.samples.len() / 2, |time| {
            ((time / time_step).round() as usize).saturating_sub(1)
        });
        let window = self.samples.get(first..).unwrap_or_default();
        let rows = Vec::from_iter(window.iter().map(|sample| reference.results(&load(sample)).0));
        let (mut statistics, mut coefficients) = (Diagnostics::default(), Vec::new());
        for (nth, (name, _)) in rows.first().into_iter().flatten().enumerate() {
            let signal = Vec::from_iter(rows.iter().map(|row| row[nth].1));
            let spread @ Spread { mean, deviation, least, most } = Spread::of(&signal);
            let measures = [("mean", mean), ("std", deviation), ("min", least), ("max", most)];
            let is_coefficient = nth < reference.coefficients(&Load::default()).len();
            let shown = measures.into_iter().take(if is_coefficient { 4 } else { 2 });
            statistics.extend(shown.map(|(measure, value)| (format!("{name}_{measure}"), value)));
            coefficients.extend(is_coefficient.then_some((signal, spread)));
        }
        let swinging = coefficients
            .iter()
            .skip(1)
            .max_by(|one, other| one.1.deviation.total_cmp(&other.1.deviation));
        if let Some(((signal, _), speed)) = swinging.zip(reference.speed) {
            let number =
                strouhal(signal, coefficients[0].1.mean, reference.length / (speed * time_step));
            statistics.extend(number.map(|number| ("strouhal", number)));
        }
        statistics
    }

    /// The lines that its file lacks.
    pub fn take_lines(&mut self, reference: &Reference, time_step: f64) -> String {
        let cells = |load: &Load, cell: fn((String, f64)) -> String| {
            reference.results(load).0.into_iter().map(cell).collect::<String>()
        };
        let mut lines = match self.reported {
            None => {
                format!("step,time{}\n", cells(&Load::default(), |(name, _)| format!(",{name}")))
            }
            Some(_) => String::new(),
        };
        for (step, sample) in (1..).zip(&self.samples).skip(self.reported.unwrap_or(0)) {
            let values = cells(&load(sample), |(_, value)| format!(",{value:?}"));
            lines += &format!("{step},{:?}{values}\n", f64::from(step) * time_step);
        }
        self.reported = Some(self.samples.len());
        lines
    }
}
