//! Compact schemes along one axis: a stencil, and then a tridiagonal solve.

mod schemes;
mod sweep;

pub(crate) use schemes::{FIRST_WAVENUMBER, LineEnd, SECOND_WAVENUMBER};

use schemes::{CompactFormula, Equation};

/// Of a periodic line's corner entries, those below this no longer change a sum.
const NEGLIGIBLE: f64 = f64::EPSILON / 16.0;

/// The low and the high end of a line, unless it is periodic.
pub(crate) type LineEnds = Option<[LineEnd; 2]>;

pub(crate) type FirstDerivative = CompactOperator<2, true>;
pub(crate) type SecondDerivative = CompactOperator<2, false>;
/// It gives what the filter adds to the values.
pub(crate) type CompactFilter = CompactOperator<5, false>;

/// A scheme, factorised for lines of one length. Its stencil reaches so many points each way, and
/// is odd or even about its middle.
#[derive(Clone, Debug)]
pub(crate) struct CompactOperator<const REACH: usize, const IS_ODD: bool> {
    /// The interior stencil by distance, over its first weight.
    weights: [f64; 5],
    /// The stencils at the low and the high end, in order of their points.
    closures: [Vec<Closure>; 2],
    factors: Vec<TridiagonalFactors>,
    wrap: Option<Wrap>,
}

/// The weights of the points from `first` on. Each is taken less the row's own point.
#[derive(Clone, Debug)]
struct Closure {
    first: usize,
    weights: Vec<f64>,
    /// The weights of the row's own value, and of what is given in the ghost beyond the nearer end.
    own: f64,
    given: f64,
}

/// Forwards, y = b - lower y⁻. Backwards, x = scale y - upper x⁺.
#[derive(Clone, Copy, Debug)]
struct TridiagonalFactors {
    lower: f64,
    scale: f64,
    upper: f64,
}

/// What the corners of a periodic matrix fill in: its last row and its last column.
#[derive(Clone, Debug)]
struct Wrap {
    row: Vec<f64>,
    /// Over the last pivot.
    column: Vec<f64>,
}

impl FirstDerivative {
    /// `widths` has the spacing at each point.
    pub fn new(ends: LineEnds, widths: &[f64]) -> Self {
        let metric = Vec::from_iter(widths.iter().map(|width| 1.0 / width));
        Self::of(CompactFormula::First, ends, &metric)
    }
}

impl SecondDerivative {
    /// It leaves out the term that comes from the change of the spacing.
    pub fn new(ends: LineEnds, widths: &[f64]) -> Self {
        let metric = Vec::from_iter(widths.iter().map(|width| 1.0 / (width * width)));
        Self::of(CompactFormula::Second, ends, &metric)
    }
}

impl CompactFilter {
    pub fn new(ends: LineEnds, points: usize, alpha: f64) -> Self {
        Self::of(CompactFormula::Filter { alpha }, ends, &vec![1.0; points])
    }
}

impl<const REACH: usize, const IS_ODD: bool> CompactOperator<REACH, IS_ODD> {
    /// The result at each point is multiplied by its entry of `metric`, at no cost.
    fn of(scheme: CompactFormula, ends: LineEnds, metric: &[f64]) -> Self {
        let (len, (alpha, weights)) = (metric.len(), scheme.interior());
        let [lows, highs] =
            ends.map(|ends| ends.map(|end| scheme.closures(end))).unwrap_or_default();
        let neighbours = |row: usize| match (lows.get(row), highs.get(len - 1 - row)) {
            (Some(low), _) => [low.outer, low.inner],
            (_, Some(high)) => [high.inner, high.outer],
            _ => [alpha; 2],
        };
        let (mut lowers, mut pivots) = (vec![0.0], vec![1.0]);
        for row in 1..len {
            lowers.push(neighbours(row)[0] / pivots[row - 1]);
            pivots.push(1.0 - lowers[row] * neighbours(row - 1)[1]);
        }
        let wrap = ends.is_none().then(|| Wrap::new(alpha, &lowers, &mut pivots));
        let factors = |row: usize| TridiagonalFactors {
            lower: lowers[row],
            scale: metric[row] * weights[0] / pivots[row],
            upper: metric
                .get(row + 1)
                .map_or(0.0, |next| neighbours(row)[1] / pivots[row] * (metric[row] / next)),
        };
        let low = |end: &Equation| Closure {
            first: 0,
            weights: end.weights.iter().map(|weight| weight / weights[0]).collect(),
            own: end.own / weights[0],
            given: end.given / weights[0],
        };
        let sign = if IS_ODD { -1.0 } else { 1.0 };
        let high = |end: &Equation| Closure {
            first: len - end.weights.len(),
            weights: end.weights.iter().rev().map(|weight| sign * weight / weights[0]).collect(),
            own: sign * end.own / weights[0],
            given: sign * end.given / weights[0],
        };
        Self {
            weights: weights.map(|weight| weight / weights[0]),
            closures: [lows.iter().map(low).collect(), highs.iter().rev().map(high).collect()],
            factors: (0..len).map(factors).collect(),
            wrap,
        }
    }

    /// The points of its lines.
    pub fn len(&self) -> usize {
        self.factors.len()
    }
}

impl Wrap {
    /// Corrects the last pivot.
    fn new(alpha: f64, lowers: &[f64], pivots: &mut [f64]) -> Self {
        let last = pivots.len() - 1;
        let (mut row, mut column, mut entry) = (Vec::new(), Vec::new(), alpha);
        // The matrix is symmetric, so one sequence gives both.
        while row.len() < last && entry.abs() > NEGLIGIBLE {
            let nth = row.len();
            row.push(entry / pivots[nth]);
            column.push(entry);
            pivots[last] -= row[nth] * (entry + if nth + 1 == last { 2.0 * alpha } else { 0.0 });
            entry *= -lowers[nth + 1];
        }
        column.iter_mut().for_each(|entry| *entry /= pivots[last]);
        Self { row, column }
    }
}

#[cfg(test)]
mod tests;
