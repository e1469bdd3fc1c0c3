//! Where the cells of a grid lie in space.

use std::f64::consts::TAU;

use libm::{asinh, cos, cosh, exp, log, sin, sinh};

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

/// Cells whose widths change smoothly along an axis.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Stretch(Law);

/// Rates are per cell, and amplitudes are in mean cells.
#[derive(Clone, Copy, Debug, PartialEq)]
enum Law {
    /// The narrowest place is so many cells from the low side.
    Sinh { rate: f64, amplitude: f64, narrowest: f64 },
    /// The widths follow a cosine, so they go on smoothly in a mirror at either end.
    Sine { rate: f64, amplitude: f64 },
}

impl Stretch {
    /// So many cells, narrowest at this `share` of the axis' length, from 0 to 1. The widest is
    /// `ratio` times as wide, which is over 1. The law is a hyperbolic sine.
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
        Self(Law::Sinh { rate: span / cells, amplitude, narrowest: below * cells })
    }

    /// So many cells, narrowest at both ends. Those in the middle are `ratio` times as wide.
    pub fn towards_both_ends(cells: usize, ratio: f64) -> Self {
        let rate = TAU / cells as f64;
        Self(Law::Sine { rate, amplitude: (ratio - 1.0) / (ratio + 1.0) / rate })
    }

    /// From the low side, in mean cells.
    fn distance(self, cells: f64) -> f64 {
        match self.0 {
            Law::Sinh { rate, amplitude, narrowest } => {
                amplitude * (sinh(rate * (cells - narrowest)) + sinh(rate * narrowest))
            }
            Law::Sine { rate, amplitude } => cells - amplitude * sin(rate * cells),
        }
    }

    fn cells_to(self, distance: f64) -> f64 {
        match self.0 {
            Law::Sinh { rate, amplitude, narrowest } => {
                narrowest + asinh(distance / amplitude - sinh(rate * narrowest)) / rate
            }
            // By bisection, to the last bit.
            Law::Sine { amplitude, .. } => (0..54).fold(distance, |guess, halvings| {
                let miss = distance - self.distance(guess);
                guess + (amplitude / (2_u64 << halvings) as f64).copysign(miss)
            }),
        }
    }

    fn slopes(self, cells: f64) -> [f64; 2] {
        match self.0 {
            Law::Sinh { rate, amplitude, narrowest } => {
                let (argument, scale) = (rate * (cells - narrowest), amplitude * rate);
                [scale * cosh(argument), scale * rate * sinh(argument)]
            }
            Law::Sine { rate, amplitude } => {
                let (argument, scale) = (rate * cells, amplitude * rate);
                [1.0 - scale * cos(argument), scale * rate * sin(argument)]
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_stretch_spans_its_axis_with_the_ratio_and_the_place_asked_for() {
        for (share, ratio) in [(0.5, 4.0), (0.0, 3.0), (1.0, 100.0), (0.2, 1.001)] {
            let stretch = Stretch::new(80, share, ratio);
            let Law::Sinh { narrowest, .. } = stretch.0 else { unreachable!() };
            let widths = [0.0, narrowest, 80.0].map(|at| stretch.slopes(at)[0]);
            let pairs = [
                (stretch.distance(0.0), 0.0),
                (stretch.distance(80.0), 80.0),
                (stretch.distance(narrowest), 80.0 * share),
                (stretch.cells_to(stretch.distance(33.5)), 33.5),
                (widths[0].max(widths[2]) / widths[1], ratio),
            ];
            assert!(pairs.iter().all(|(ours, right)| (ours - right).abs() < 1e-9), "{pairs:?}");
        }
    }

    #[test]
    fn a_stretch_towards_both_ends_is_symmetric_and_has_its_ratio() {
        let stretch = Stretch::towards_both_ends(80, 12.0);
        let pairs = [
            (stretch.distance(80.0), 80.0),
            (stretch.distance(7.0) + stretch.distance(73.0), 80.0),
            (stretch.cells_to(stretch.distance(3.5)), 3.5),
            (stretch.cells_to(stretch.distance(60.0)), 60.0),
            (stretch.slopes(40.0)[0] / stretch.slopes(0.0)[0], 12.0),
        ];
        assert!(pairs.iter().all(|(ours, right)| (ours - right).abs() < 1e-12), "{pairs:?}");
    }
}
