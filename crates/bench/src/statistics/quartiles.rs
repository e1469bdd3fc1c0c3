use haloflux_io::picture::Bar;
use serde::Serialize;

/// The middle of some measurements, and their spread.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
pub struct Quartiles {
    /// A quarter lie below this.
    pub low: f64,
    /// Half lie below this.
    pub median: f64,
    /// A quarter lie above this.
    pub high: f64,
}

impl Quartiles {
    /// `None` if there are no samples.
    pub fn of(samples: impl IntoIterator<Item = f64>) -> Option<Self> {
        let mut sorted: Vec<f64> = samples.into_iter().collect();
        sorted.sort_by(f64::total_cmp);
        let last = sorted.len().checked_sub(1)?;
        let [low, median, high] = [0.25, 0.5, 0.75].map(|share| {
            let place = share * last as f64;
            let [below, above] = [place.floor(), place.ceil()].map(|nth| sorted[nth as usize]);
            below + place.fract() * (above - below)
        });
        Some(Self { low, median, high })
    }

    /// The quartiles of the samples after a `change` that keeps their order, or reverses it.
    pub fn map(self, change: impl Fn(f64) -> f64) -> Self {
        let [low, median, high] = [self.low, self.median, self.high].map(change);
        Self { low: low.min(high), median, high: low.max(high) }
    }

    pub(crate) fn scaled(self, factor: f64) -> Self {
        self.map(|sample| factor * sample)
    }

    pub(crate) fn bar(self, name: impl ToString) -> Bar {
        Bar { name: name.to_string(), value: self.median, spread: [self.low, self.high] }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn quartiles_lie_between_the_sorted_samples() {
        assert_eq!(
            Quartiles::of([9.0, 1.0, 5.0, 3.0]),
            Some(Quartiles { low: 2.5, median: 4.0, high: 6.0 })
        );
        assert_eq!(Quartiles::of([]), None);
    }
}
