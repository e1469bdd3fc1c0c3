//! What the filter adds to the state along one axis.

use std::array::from_fn;

use haloflux_core::simd::{Eight, SimdLevel};

use crate::compact::CompactFilter;
use crate::lines::{LineJob, Lines};
use crate::problem::Problem;
use crate::scratch::{Ahead, GHOSTS, Point, WIDTH};

pub(crate) struct Filtering<'a> {
    pub simd: SimdLevel,
    pub filter: &'a CompactFilter,
    pub problem: &'a Problem,
    pub axis: usize,
}

impl LineJob for Filtering<'_> {
    fn solve(&self, line: &mut [Point], _: Lines, ahead: &mut Ahead) {
        let variables = self.problem.places().variables();
        self.filter.apply::<0>(self.simd, line, 0..variables, ahead);
        if self.problem.sides[self.axis].iter().all(|side| side.is_wall()) {
            let widths = &self.problem.axes[self.axis].widths;
            for slot in 0..variables {
                self.simd.vectorise(
                    #[inline(always)]
                    || conserve(&mut line[GHOSTS..], slot, widths),
                );
            }
        }
    }
}

/// The changes between walls add up to zero, so they are the differences of fluxes. Each flux is
/// weighed by the spacing at its face, and the integral is then kept on a stretched grid too.
#[inline(always)]
fn conserve(points: &mut [Point], slot: usize, widths: &[f64]) {
    let (mut sum, mut behind) = ([0.0; WIDTH], [0.0; WIDTH]);
    for (nth, (point, width)) in points.iter_mut().zip(widths).enumerate() {
        let (face, inverse) =
            (widths.get(nth + 1).map_or(0.0, |next| 0.5 * (width + next)), 1.0 / width);
        sum = from_fn(|lane| sum[lane] + point[slot].0[lane]);
        let ahead = sum.map(|sum| sum * face);
        point[slot] = Eight(from_fn(|lane| (ahead[lane] - behind[lane]) * inverse));
        behind = ahead;
    }
}
