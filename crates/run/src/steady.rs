/// Fewer checks than this cannot tell a steady value from the turning point of a swing.
const FEWEST_CHECKS: usize = 4;

/// Tells when a monitored value has settled.
///
/// It looks at the spread over the last quarter of the run, not at the last change. A slow drift or
/// a long swing changes little from check to check, but cannot hide in a window that grows.
#[derive(Debug, Default)]
pub(crate) struct Steadiness {
    pub values: Vec<f64>,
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

    /// A guess at the checks still needed, if the variation goes on falling at its recent rate.
    pub fn checks_left(&self, tolerance: f64) -> Option<f64> {
        let recent = self.values.len() / 3;
        let (then, now) =
            (variation(&self.values[..self.values.len() - recent])?, self.variation()?);
        (now < then).then(|| recent as f64 * (now / tolerance).ln().max(0.0) / (then / now).ln())
    }
}

fn variation(values: &[f64]) -> Option<f64> {
    let window = (values.len() / 4 + 1).max(FEWEST_CHECKS);
    let recent = values[values.len().checked_sub(window)?..].iter().copied();
    let (least, most) = (recent.clone().reduce(f64::min)?, recent.reduce(f64::max)?);
    Some(if least == most { 0.0 } else { (most - least) / most.max(-least) })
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
    fn slow_and_swinging_series_are_not_called_steady_early() {
        assert!(error_when_steady(|t| 1.0 - (-t / 2.0).exp()) < 1e-4);
        assert!(error_when_steady(|t| 1.0 - (-t / 1000.0).exp()) < 1e-4);
        assert!(error_when_steady(|t| 1.0 - (-t / 300.0).exp() * (t / 40.0).cos()) < 1e-4);
        assert!(error_when_steady(|t| 1.0 - 0.99 * (-t).exp() - 0.01 * (-t / 200.0).exp()) < 1e-4);
    }
}
