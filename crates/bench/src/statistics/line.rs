/// A message's time as `latency + bytes / bandwidth`.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct LatencyFit {
    /// In seconds.
    pub latency: f64,
    /// In bytes a second, in one direction.
    pub bandwidth: f64,
}

/// Rounds of reweighting. The weights have settled long before.
const ROUNDS: usize = 50;
/// A point that is further than this share from the line counts by its error, and not its square.
const OUTLIER: f64 = 0.05;

impl LatencyFit {
    /// The line through `[bytes, seconds]` with the least relative errors, so that short messages
    /// count as much as long ones. Huber's weights keep a few stray points from bending it.
    ///
    /// `None` unless the times are positive and grow with the size.
    pub fn fit(points: &[[f64; 2]]) -> Option<Self> {
        let mut weights: Vec<f64> = points.iter().map(|[_, seconds]| seconds.powi(-2)).collect();
        let mut line = Self::weighted(points, &weights)?;
        for _ in 0..ROUNDS {
            for (weight, &[bytes, seconds]) in weights.iter_mut().zip(points) {
                // Over the mean of the two times, because over the measured one a fit comes out low.
                let scale = 0.5 * (seconds + line.seconds(bytes));
                let error = (seconds - line.seconds(bytes)).abs() / scale;
                *weight = (OUTLIER / error).min(1.0) / (scale * scale);
            }
            line = Self::weighted(points, &weights)?;
        }
        Some(line)
    }

    /// The time of a message of this size.
    pub fn seconds(&self, bytes: f64) -> f64 {
        self.latency + bytes / self.bandwidth
    }

    /// Least squares, with a latency that is not negative.
    fn weighted(points: &[[f64; 2]], weights: &[f64]) -> Option<Self> {
        let sum = |term: &dyn Fn(f64, f64) -> f64| -> f64 {
            let terms = points.iter().map(|&[bytes, seconds]| term(bytes, seconds));
            weights.iter().zip(terms).map(|(weight, term)| weight * term).sum()
        };
        let total = sum(&|_, _| 1.0);
        let (mut middle_x, mut middle_y) = (sum(&|x, _| x) / total, sum(&|_, y| y) / total);
        let slope_about = |middle_x: f64, middle_y: f64| {
            sum(&|x, y| (x - middle_x) * (y - middle_y)) / sum(&|x, _| (x - middle_x).powi(2))
        };
        if middle_y < slope_about(middle_x, middle_y) * middle_x {
            (middle_x, middle_y) = (0.0, 0.0);
        }
        let slope = slope_about(middle_x, middle_y);
        let is_sound =
            slope.is_normal() && slope > 0.0 && points.iter().all(|point| point[1] > 0.0);
        is_sound.then(|| Self { latency: middle_y - slope * middle_x, bandwidth: 1.0 / slope })
    }
}
