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
    /// What a filter of tenth order adds to the values. Towards an open end its order falls to two,
    /// and the end itself stays as it is. The nearer `alpha` is to a half, the less it removes.
    Filter { alpha: f64 },
}

/// What is known of the values at one end of a line. A wall lies half a cell beyond the last point.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum LineEnd {
    /// Nothing.
    Open,
    /// They go on as their mirror image in a wall.
    Even,
    /// They go on as the negative of that image. Their derivatives then add up to zero.
    Odd,
    /// They are even but for a given slope at the wall, per cell and away from it.
    Sloped,
    /// They have a given value at the wall.
    Held,
}

/// A row near the low end.
#[derive(Default)]
pub(super) struct Equation {
    /// Of the unknown on the side of the end, and of that on the other.
    pub outer: f64,
    pub inner: f64,
    /// The weights of the values from the end on, each less the row's own.
    pub weights: Vec<f64>,
    /// The weights of the row's own value, and of what is given at the wall.
    pub own: f64,
    pub given: f64,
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

    pub(super) fn closures(self, end: LineEnd) -> Vec<Equation> {
        match (self, end) {
            (_, LineEnd::Open) => self.open_closures(),
            (Self::Filter { alpha }, _) => conservative_filter(alpha),
            (_, LineEnd::Held) => {
                // Polynomials through the wall's value. One of higher degree in the second
                // derivative would shorten the stable step.
                let (given, weights): (f64, &[f64]) = match self {
                    Self::First => (-32.0 / 35.0, &[1.0 / 6.0, 1.0, -0.3, 1.0 / 21.0]),
                    _ => (3.2, &[-5.0, 2.0, -0.2]),
                };
                let mut rows = self.open_closures();
                rows[0] = Equation { own: -given, given, ..row(0.0, 0.0, weights) };
                rows
            }
            _ => vec![self.mirrored(0, end), self.mirrored(1, end)],
        }
    }

    /// The interior scheme at this point, with the values beyond the wall folded back.
    fn mirrored(self, point: usize, end: LineEnd) -> Equation {
        let (alpha, interior) = self.interior();
        let parity = if end == LineEnd::Odd { -1.0 } else { 1.0 };
        let behind = if self == Self::First { -1.0 } else { 1.0 };
        let mut folded = row(alpha, alpha, &[0.0; 4]);
        for (away, weight) in (1..3).zip(interior) {
            folded.weights[point + away] += weight;
            match point.checked_sub(away) {
                Some(source) => folded.weights[source] += behind * weight,
                None => {
                    let source = away - point - 1;
                    folded.weights[source] += parity * behind * weight;
                    folded.own += (parity - 1.0) * behind * weight;
                    folded.given -= (2 * source + 1) as f64 * behind * weight;
                }
            }
        }
        if point == 0 {
            // The unknown beyond the wall is an image too.
            let diagonal = 1.0 + alpha * parity * behind;
            folded.weights.iter_mut().for_each(|weight| *weight /= diagonal);
            (folded.outer, folded.inner) = (0.0, alpha / diagonal);
            folded.own /= diagonal;
            folded.given = (folded.given - alpha * (1.0 - behind)) / diagonal;
        }
        Equation { given: if end == LineEnd::Sloped { folded.given } else { 0.0 }, ..folded }
    }

    fn open_closures(self) -> Vec<Equation> {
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

fn row(outer: f64, inner: f64, weights: &[f64]) -> Equation {
    Equation { outer, inner, weights: weights.to_vec(), ..Equation::default() }
}

/// The filter is a fifth difference followed by its transpose. Beside a wall, the differences that
/// would cross it are dropped (Mattsson, Svärd and Nordström, 2004). It then keeps the sum of the
/// values, still only damps, and leaves polynomials of fourth degree alone.
fn conservative_filter(alpha: f64) -> Vec<Equation> {
    const DIFFERENCE: [f64; 6] = [1.0, -5.0, 10.0, -10.0, 5.0, -1.0];
    let equation = |point: usize| {
        let diagonal = if point == 0 { 1.0 + alpha } else { 1.0 };
        let scale = -(1.0 - 2.0 * alpha) / 1024.0 / diagonal;
        let mut weights = vec![0.0; point + DIFFERENCE.len()];
        for first in 0..=point {
            for (weight, term) in weights[first..].iter_mut().zip(DIFFERENCE) {
                *weight += scale * DIFFERENCE[point - first] * term;
            }
        }
        row(if point == 0 { 0.0 } else { alpha }, alpha / diagonal, &weights)
    };
    (0..5).map(equation).collect()
}

/// In the stencil whose symbol is -(1 - 2 alpha) sin(k / 2) to the power of twice its `reach`.
fn filter_weight(alpha: f64, reach: usize, away: usize) -> f64 {
    let binomial =
        (0..reach - away).fold(1, |product, nth| product * (2 * reach - nth) / (nth + 1));
    let sign = if away % 2 == 1 { 1.0 } else { -1.0 };
    sign * (1.0 - 2.0 * alpha) * binomial as f64 / (1 << (2 * reach)) as f64
}
