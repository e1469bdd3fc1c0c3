//! The values that a run has had at its checks, and whether they have settled.

use std::collections::BTreeMap;

/// A swing of less than this share of a vector is rounding, whether it grows or not.
const ROUNDING: f64 = 1e-13;
/// The monitor, and a watched vector, count as at least these shares of their peaks, so that a flow can
/// come to rest.
const AT_REST: [f64; 2] = [1e-12, 1e-7];
/// Fewer checks than this cannot tell a steady value from the turning point of a swing.
const FEWEST_CHECKS: usize = 4;

/// Tells when a monitored value has settled.
///
/// It looks at the spread over the last quarter of the run, not at the last change. A slow drift or
/// a long swing changes little from check to check, but cannot hide in a window that grows.
#[derive(Debug, Default)]
pub struct Steadiness {
    pub(crate) values: Vec<f64>,
}

impl Steadiness {
    /// Takes in the value at the next of evenly spaced checks.
    pub fn record(&mut self, value: f64) {
        self.values.push(value);
    }

    /// The spread as a share of the value, once there are enough checks.
    pub fn variation(&self) -> Option<f64> {
        variation(&self.values)
    }

    /// The number of checks over which the variation is taken.
    pub fn window(&self) -> usize {
        window(self.values.len())
    }

    /// A guess at the checks still needed, if the variation goes on falling at its recent rate.
    pub fn checks_left(&self, tolerance: f64) -> Option<f64> {
        let recent = self.values.len() / 3;
        let (then, now) =
            (variation(&self.values[..self.values.len() - recent])?, self.variation()?);
        (now < then).then(|| recent as f64 * (now / tolerance).ln().max(0.0) / (then / now).ln())
    }
}

fn window(checks: usize) -> usize {
    (checks / 4 + 1).max(FEWEST_CHECKS)
}

/// The least and the greatest of the last so many values.
fn range(values: &[f64], last: usize) -> Option<[f64; 2]> {
    let recent = values[values.len().checked_sub(last)?..].iter().copied();
    Some([recent.clone().reduce(f64::min)?, recent.reduce(f64::max)?])
}

fn peak(values: &[f64]) -> f64 {
    values.iter().fold(0.0, |most, value| value.abs().max(most))
}

fn variation(values: &[f64]) -> Option<f64> {
    let [least, most] = range(values, window(values.len()))?;
    let size = most.max(-least).max(AT_REST[0] * peak(values));
    Some(if least == most { 0.0 } else { (most - least) / size })
}

/// What keeps a vector from being steady, if anything does. `history` has its `components`.
///
/// An instability shows first as a swing that is far below any tolerance, but wider in the last
/// window than in the one before.
pub(crate) fn unsettled_component(
    history: &BTreeMap<String, Vec<f64>>,
    components: &[String],
    tolerance: f64,
) -> Option<String> {
    let series = || components.iter().filter_map(|name| history.get_key_value(name));
    let highest = series().map(|(_, values)| peak(values)).fold(0.0, f64::max);
    let latest = series().filter_map(|(_, values)| values.last());
    let size = latest.fold(AT_REST[1] * highest, |most, value| value.abs().max(most));
    series().find_map(|(name, values)| {
        let checks = window(values.len());
        let swing = |values: &[f64]| range(values, checks).map(|[least, most]| most - least);
        let earlier = &values[..values.len().saturating_sub(checks - 1)];
        match (swing(earlier), swing(values)) {
            (_, Some(now)) if now > tolerance * size => Some(format!(
                "{name} still varies by {:.1e}, against a tolerance of {tolerance:e}",
                now / size
            )),
            (_, Some(now)) if now <= ROUNDING * highest => None,
            (Some(before), Some(now)) => (now > before)
                .then(|| format!("the swing of {name} is growing, from {before:.1e} to {now:.1e}")),
            _ => Some(format!("{name} has been checked too few times to tell")),
        }
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The true error of a series that tends to 1, at the check where it is called steady.
    fn error_when_steady(series: impl Fn(f64) -> f64) -> f64 {
        let mut steadiness = Steadiness::default();
        let mut values = (0..).map(f64::from).map(series);
        let last = values.find(|&value| {
            steadiness.record(value);
            steadiness.variation().is_some_and(|variation| variation <= 1e-4)
        });
        (last.unwrap() - 1.0).abs()
    }

    #[test]
    fn a_faint_swing_is_steady_only_if_it_fades() {
        let objections = |rate: f64| {
            let objection = |checks: i32| {
                let lift = (0..checks).map(f64::from).map(|t| 1e-9 * (rate * t).exp() * t.sin());
                let history = [("cd", vec![1.2; checks as usize]), ("cl", lift.collect())];
                let history = BTreeMap::from(history.map(|(name, values)| (name.into(), values)));
                unsettled_component(&history, &["cd".into(), "cl".into()], 1e-3)
            };
            (30..130).filter_map(objection).count()
        };
        assert_eq!([0.05, -0.05].map(objections), [100, 0]);
    }

    #[test]
    fn slow_and_swinging_series_are_not_called_steady_early() {
        assert!(error_when_steady(|t| 1.0 - (-t / 2.0).exp()) < 1e-4);
        assert!(error_when_steady(|t| 1.0 - (-t / 1000.0).exp()) < 1e-4);
        assert!(error_when_steady(|t| 1.0 - (-t / 300.0).exp() * (t / 40.0).cos()) < 1e-4);
        assert!(error_when_steady(|t| 1.0 - 0.99 * (-t).exp() - 0.01 * (-t / 200.0).exp()) < 1e-4);
    }
}
