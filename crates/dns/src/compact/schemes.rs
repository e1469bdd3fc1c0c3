//! The coefficients, for a spacing of one: Lele (1992), and for the filter Gaitonde and Visbal (2000).

/// The greatest modified wavenumber of the first derivative, rounded up.
pub(crate) const FIRST_WAVENUMBER: f64 = 1.99;
/// The greatest modified wavenumber of the second derivative, which is a square.
pub(crate) const SECOND_WAVENUMBER: f64 = 48.0 / 7.0;

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum CompactFormula {
    /// Of sixth order. At an end it is of third order, and beside it of fourth.
    First,
    /// Of the same orders.
    Second,
    /// What a filter of tenth order adds to the values. Towards an end its order falls to two, and
    /// the end itself stays as it is. The nearer `alpha` is to a half, the less it removes.
    Filter { alpha: f64 },
}

/// A row near the low end.
pub(super) struct Equation {
    /// Of the unknown on the side of the end, and of that on the other.
    pub outer: f64,
    pub inner: f64,
    /// Of the values from the end on.
    pub weights: Vec<f64>,
}

impl CompactFormula {
    /// The weight of the unknown's neighbours, and those of the differences across 1, 2 and more
    /// points each way. They are central first differences, or else second differences.
    pub(super) fn interior(self) -> (f64, [f64; 5]) {
        match self {
            Self::First => (1.0 / 3.0, [7.0 / 9.0, 1.0 / 36.0, 0.0, 0.0, 0.0]),
            Self::Second => (2.0 / 11.0, [12.0 / 11.0, 3.0 / 44.0, 0.0, 0.0, 0.0]),
            Self::Filter { alpha } => {
                (alpha, [1, 2, 3, 4, 5].map(|away| filter_weight(alpha, 5, away)))
            }
        }
    }

    pub(super) fn closures(self) -> Vec<Equation> {
        let row =
            |outer, inner, weights: &[f64]| Equation { outer, inner, weights: weights.to_vec() };
        match self {
            Self::First => {
                vec![row(0.0, 2.0, &[-2.5, 2.0, 0.5]), row(0.25, 0.25, &[-0.75, 0.0, 0.75])]
            }
            Self::Second => {
                vec![row(0.0, 11.0, &[13.0, -27.0, 15.0, -1.0]), row(0.1, 0.1, &[1.2, -2.4, 1.2])]
            }
            Self::Filter { alpha } => {
                let centred = |reach: usize| {
                    let weights =
                        (0..=2 * reach).map(|nth| filter_weight(alpha, reach, nth.abs_diff(reach)));
                    row(alpha, alpha, &Vec::from_iter(weights))
                };
                [row(0.0, 0.0, &[])].into_iter().chain((1..5).map(centred)).collect()
            }
        }
    }
}

/// In the stencil whose symbol is -(1 - 2 alpha) sin(k / 2) to the power of twice its `reach`.
fn filter_weight(alpha: f64, reach: usize, away: usize) -> f64 {
    let binomial =
        (0..reach - away).fold(1, |product, nth| product * (2 * reach - nth) / (nth + 1));
    let sign = if away % 2 == 1 { 1.0 } else { -1.0 };
    sign * (1.0 - 2.0 * alpha) * binomial as f64 / (1 << (2 * reach)) as f64
}
