//! Where the cells of a grid lie in space.

use libm::{asinh, cosh, exp, log, sinh};

/// Where a grid lies in space.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct Placement {
    /// The low corner of the first cell.
    pub origin: [f64; 3],
    /// The edges of a cell, or their mean along an axis that is stretched.
    pub spacing: [f64; 3],
    /// The unit of both, for labels.
    pub unit: &'static str,
    /// Along each axis whose cells differ.
    pub stretch: [Option<Stretch>; 3],
}

impl Placement {
    /// Cells that are all alike.
    pub fn uniform(origin: [f64; 3], spacing: [f64; 3], unit: &'static str) -> Self {
        Self { origin, spacing, unit, stretch: [None; 3] }
    }

    /// Whether its cells are all alike.
    pub fn is_uniform(&self) -> bool {
        self.stretch == [None; 3]
    }

    /// The coordinate so many cells from the low side. The middle of the first is at 0.5.
    pub fn coordinate(&self, axis: usize, cells: f64) -> f64 {
        let mean_cells = self.stretch[axis].map_or(cells, |stretch| stretch.distance(cells));
        self.origin[axis] + self.spacing[axis] * mean_cells
    }

    /// The inverse of [`coordinate`](Self::coordinate).
    pub fn cells_to(&self, axis: usize, coordinate: f64) -> f64 {
        let mean_cells = (coordinate - self.origin[axis]) / self.spacing[axis];
        self.stretch[axis].map_or(mean_cells, |stretch| stretch.cells_to(mean_cells))
    }

    /// The first and the second derivative of [`coordinate`](Self::coordinate).
    pub fn slopes(&self, axis: usize, cells: f64) -> [f64; 2] {
        let slopes = self.stretch[axis].map_or([1.0, 0.0], |stretch| stretch.slopes(cells));
        slopes.map(|slope| self.spacing[axis] * slope)
    }
}

/// Cells that are narrowest at one place and widen smoothly from there, by a hyperbolic sine.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Stretch {
    /// Per cell.
    rate: f64,
    /// Cells from the low side to the narrowest place.
    narrowest: f64,
    /// In mean cells.
    amplitude: f64,
}

impl Stretch {
    /// So many cells, narrowest at this `share` of the axis' length, from 0 to 1. The widest is
    /// `ratio` times as wide, which is over 1.
    pub fn new(cells: usize, share: f64, ratio: f64) -> Self {
        // The share of the cells that lie below the narrowest, if the argument runs over `span`.
        let below = |span: f64| {
            log((1.0 + (exp(span) - 1.0) * share)
                / (1.0 + (exp(-span) - 1.0) * share).max(exp(-span)))
                / (2.0 * span)
        };
        let (mut least, mut most) = (0.0, 2.0 * log(2.0 * ratio));
        for _ in 0..60 {
            let span = 0.5 * (least + most);
            match cosh(span * below(span).max(1.0 - below(span))) < ratio {
                true => least = span,
                false => most = span,
            }
        }
        let (span, below, cells) = (most, below(most), cells as f64);
        let amplitude = cells / (sinh(span * below) + sinh(span * (1.0 - below)));
        Self { rate: span / cells, narrowest: below * cells, amplitude }
    }

    /// From the low side, in mean cells.
    fn distance(self, cells: f64) -> f64 {
        self.amplitude
            * (sinh(self.rate * (cells - self.narrowest)) + sinh(self.rate * self.narrowest))
    }

    fn cells_to(self, distance: f64) -> f64 {
        self.narrowest
            + asinh(distance / self.amplitude - sinh(self.rate * self.narrowest)) / self.rate
    }

    fn slopes(self, cells: f64) -> [f64; 2] {
        let (argument, scale) = (self.rate * (cells - self.narrowest), self.amplitude * self.rate);
        [scale * cosh(argument), scale * self.rate * sinh(argument)]
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_stretch_spans_its_axis_with_the_ratio_and_the_place_asked_for() {
        for (share, ratio) in [(0.5, 4.0), (0.0, 3.0), (1.0, 100.0), (0.2, 1.001)] {
            let stretch = Stretch::new(80, share, ratio);
            let widths = [0.0, stretch.narrowest, 80.0].map(|at| stretch.slopes(at)[0]);
            let pairs = [
                (stretch.distance(0.0), 0.0),
                (stretch.distance(80.0), 80.0),
                (stretch.distance(stretch.narrowest), 80.0 * share),
                (stretch.cells_to(stretch.distance(33.5)), 33.5),
                (widths[0].max(widths[2]) / widths[1], ratio),
            ];
            assert!(pairs.iter().all(|(ours, right)| (ours - right).abs() < 1e-9), "{pairs:?}");
        }
    }
}
