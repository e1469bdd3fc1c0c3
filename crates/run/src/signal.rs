//! Measures of a signal that is sampled at even times.

use std::f64::consts::TAU;

/// The latest so many points are searched for a frequency.
const MOST_POINTS: usize = 8192;
/// With fewer periods in the window, a swing cannot be told from a drift.
const FEWEST_PERIODS: f64 = 2.0;
/// A cross force that varies by less than this share of the drag sheds no vortices.
const LEAST_SWING: f64 = 1e-3;
/// No wake is looked for beyond this Strouhal number.
const MOST_STROUHAL: f64 = 8.0;

/// The Strouhal number of a force across the stream, if it keeps swinging. The stream passes the
/// reference length in `samples_per_transit`.
pub(crate) fn strouhal(across: &[f64], mean_drag: f64, samples_per_transit: f64) -> Option<f64> {
    let swings = Spread::of(across).deviation > LEAST_SWING * mean_drag.abs() && !dies_away(across);
    let frequency = swings.then(|| frequency(across, MOST_STROUHAL / samples_per_transit))??;
    Some(frequency * samples_per_transit)
}

/// How a signal is distributed.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Spread {
    /// Its mean.
    pub mean: f64,
    /// Its standard deviation.
    pub deviation: f64,
    /// Its least value.
    pub least: f64,
    /// Its greatest value.
    pub most: f64,
}

impl Spread {
    /// The spread of one sample or more.
    pub fn of(signal: &[f64]) -> Self {
        let (mean, values) = (mean(signal), signal.iter().copied());
        let variance = values.clone().map(|value| (value - mean) * (value - mean)).sum::<f64>()
            / signal.len() as f64;
        Self {
            mean,
            deviation: variance.sqrt(),
            least: values.clone().fold(f64::INFINITY, f64::min),
            most: values.fold(f64::NEG_INFINITY, f64::max),
        }
    }
}

fn mean(values: &[f64]) -> f64 {
    values.iter().sum::<f64>() / values.len() as f64
}

/// Whether its second half swings less than half as far as its first, as the sound of a start does.
fn dies_away(signal: &[f64]) -> bool {
    let (early, late) = signal.split_at(signal.len() / 2);
    Spread::of(late).deviation < 0.5 * Spread::of(early).deviation
}

/// The highest peak of the spectrum, in cycles per sample. Those above `highest` may be missed.
fn frequency(signal: &[f64], highest: f64) -> Option<f64> {
    let stride = ((0.5 / highest) as usize).max(1);
    let mut points: Vec<f64> = signal.rchunks_exact(stride).take(MOST_POINTS).map(mean).collect();
    taper(&mut points);
    // Half the spacing of the discrete transform, so that no peak falls between two trials.
    let spacing = 0.5 / points.len() as f64;
    let trials = (1..points.len()).map(|nth| nth as f64 * spacing);
    let (mut best, _) = trials
        .map(|trial| (trial, power(&points, trial)))
        .max_by(|one, other| one.1.total_cmp(&other.1))?;
    for halving in 1..30 {
        let step = spacing / f64::from(1 << halving);
        let rises = power(&points, best + step / 64.0) > power(&points, best - step / 64.0);
        best += if rises { step } else { -step };
    }
    (best * points.len() as f64 >= FEWEST_PERIODS).then_some(best / stride as f64)
}

/// Takes off the straight line that fits best, and applies Hann's window.
fn taper(points: &mut [f64]) {
    let (count, level) = (points.len() as f64, mean(points));
    let place = |nth: usize| (nth as f64 + 0.5) / count - 0.5;
    let moments = points.iter().enumerate().map(|(nth, point)| place(nth) * (point - level));
    let slope = 12.0 * moments.sum::<f64>() / count;
    for (nth, point) in points.iter_mut().enumerate() {
        *point = (*point - level - slope * place(nth)) * (1.0 + libm::cos(TAU * place(nth)));
    }
}

/// By Goertzel's recurrence.
fn power(points: &[f64], frequency: f64) -> f64 {
    let factor = 2.0 * libm::cos(TAU * frequency);
    let (last, before) = points
        .iter()
        .fold((0.0, 0.0), |(last, before), point| (point - before + factor * last, last));
    last * last + before * before - factor * last * before
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_frequency_is_found_beside_a_drift_and_an_overtone() {
        for (samples, cycles) in [(400, 0.013_37), (90_000, 0.000_71), (64, 0.2)] {
            let at = |nth: i32| {
                3.0 + 2.0 * f64::from(nth) / f64::from(samples)
                    + (TAU * cycles * f64::from(nth)).sin()
                    + 0.3 * (2.0 * TAU * cycles * f64::from(nth)).cos()
            };
            let found =
                frequency(&(0..samples).map(at).collect::<Vec<_>>(), 20.0 * cycles).unwrap();
            assert!((found / cycles - 1.0).abs() < 1e-3, "{found} against {cycles}");
        }
    }

    #[test]
    fn a_decay_has_no_frequency() {
        let decay: Vec<_> = (0..500).map(|nth| (-f64::from(nth) / 200.0).exp()).collect();
        assert_eq!(frequency(&decay, 0.5), None);
        assert_eq!(frequency(&[1.0], 0.01), None);
    }
}
