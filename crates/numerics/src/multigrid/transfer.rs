//! Linear interpolation between two levels, and its transpose. The cells need not nest, so an axis may
//! have any number of them.

use std::array::from_fn;
use std::cell::RefCell;

use haloflux_core::grid::{Axis, BoxSide, Field, Grid, Region};
use haloflux_core::simd::Real;
use haloflux_core::tuning::Executor;

/// The fine cells of a restriction lie at most this far beyond a rank's own.
pub(super) const RESTRICTION_DEPTH: usize = 2;

/// The weights of some cells that follow one another along an axis.
#[derive(Clone, Copy, Default)]
struct Taps {
    first: i64,
    count: usize,
    weights: [f64; 4],
}

impl Taps {
    fn add(&mut self, cell: i64, weight: f64) {
        if self.count == 0 {
            self.first = cell;
        }
        self.count = self.count.max((cell - self.first) as usize + 1);
        self.weights[(cell - self.first) as usize] += weight;
    }

    fn iter(&self) -> impl Iterator<Item = (i64, f64)> + use<> {
        (self.first..).zip(self.weights).take(self.count)
    }
}

/// One axis of a pair of levels.
#[derive(Clone, Copy)]
struct AxisWeights {
    fine: i64,
    coarse: i64,
    /// For a bounded axis, the coarse ghost at each end over the cell next to it.
    ends: Option<[f64; 2]>,
}

impl AxisWeights {
    /// The coarse cells from which a fine one is interpolated.
    fn interpolation(self, cell: i64) -> Taps {
        let (place, unit, mut taps) =
            ((2 * cell + 1) * self.coarse - self.fine, 2 * self.fine, Taps::default());
        let (below, rest) = (place.div_euclid(unit), place.rem_euclid(unit));
        for (coarse, share) in
            [(below, unit - rest), (below + 1, rest)].into_iter().filter(|tap| tap.1 > 0)
        {
            let weight = share as f64 / unit as f64;
            match self.ends {
                Some([low, _]) if coarse < 0 => taps.add(0, low * weight),
                Some([_, high]) if coarse >= self.coarse => {
                    taps.add(self.coarse - 1, high * weight)
                }
                _ => taps.add(coarse, weight),
            }
        }
        taps
    }

    /// The fine cells that are interpolated from a coarse one, with the same weights times a cell's share.
    fn restriction(self, cell: i64) -> Taps {
        let (middle, mut taps) = ((2 * cell + 1) * self.fine / (2 * self.coarse), Taps::default());
        for fine in (middle - 3..middle + 4)
            .filter(|fine| self.ends.is_none() || (0..self.fine).contains(fine))
        {
            let own = self.interpolation(fine).iter().filter(|tap| tap.0 == cell);
            own.for_each(|(_, weight)| {
                taps.add(fine, weight * self.coarse as f64 / self.fine as f64)
            });
        }
        taps
    }
}

/// Sets each owned cell of one level to a weighted sum of cells of another.
pub(super) struct Transfer {
    /// Along each axis, for each owned cell.
    taps: [Vec<Taps>; 3],
}

impl Transfer {
    /// The interpolation to `fine`, and its transpose, for a correction with the conditions of `like`.
    pub fn pair<T: Real>([fine, coarse]: [&Grid; 2], like: &Field<T>) -> [Self; 2] {
        let ghost = |side: BoxSide| {
            let [a, b] = like.images().condition(0, side).unwrap_or([0.0, 1.0]);
            let slope = b / coarse.spacing()[side.axis().index()];
            (slope - 0.5 * a) / (slope + 0.5 * a)
        };
        let lines = lines([fine, coarse], ghost);
        [
            Self::new(fine, lines, AxisWeights::interpolation),
            Self::new(coarse, lines, AxisWeights::restriction),
        ]
    }

    /// The mean of the fine cells round each coarse one, for a coefficient.
    pub fn mean(grids: [&Grid; 2]) -> Self {
        Self::new(grids[1], lines(grids, |_| 1.0), |line, cell| {
            let taps = line.restriction(cell);
            let sum: f64 = taps.weights.iter().sum();
            Taps { weights: taps.weights.map(|weight| weight / sum), ..taps }
        })
    }

    fn new(
        target: &Grid,
        lines: [AxisWeights; 3],
        taps: impl Fn(AxisWeights, i64) -> Taps,
    ) -> Self {
        Self {
            taps: from_fn(|axis| {
                target.chunk().cells.range(axis).map(|cell| taps(lines[axis], cell)).collect()
            }),
        }
    }

    /// Sets `to`, or if `adds`, adds an interpolation to it, which has two taps. The ghosts of `from` are up to date.
    pub fn run<T: Real>(&self, on: &Executor, from: &Field<T>, to: &mut Field<T>, adds: bool) {
        thread_local! {
            /// The rows of the source that one row needs, summed along y and z.
            static SUMS: RefCell<Vec<f64>> = const { RefCell::new(Vec::new()) };
        }
        let (corner, simd, layout) = (to.layout().owned().lo, on.tuning.simd, from.layout());
        to.for_each_row(&on.team, |component, row: Region, values| {
            let [xs, ys, zs]: [&[Taps]; 3] =
                from_fn(|axis| &self.taps[axis][(row.lo[axis] - corner[axis]) as usize..]);
            let (first, last) = (xs[0].first, xs[values.len() - 1]);
            let len = (last.first - first) as usize + last.count;
            SUMS.with_borrow_mut(|sums| {
                sums.clear();
                // With zeros after its end, every cell can take as many taps.
                sums.resize(len + 4, 0.0);
                for (z, high) in zs[0].iter() {
                    for (y, deep) in ys[0].iter() {
                        let source =
                            &from.values()[layout.offset(component, [first, y, z])..][..len];
                        simd.vectorise(
                            #[inline(always)]
                            || {
                                sums.iter_mut()
                                    .zip(source)
                                    .for_each(|(sum, &value)| *sum += high * deep * value.into())
                            },
                        );
                    }
                }
                for (value, taps) in values.iter_mut().zip(xs) {
                    let ([a, b, c, d], near) =
                        (taps.weights, &sums[(taps.first - first) as usize..][..4]);
                    let sum = a * near[0] + b * near[1];
                    let sum = if adds {
                        sum + (*value).into()
                    } else {
                        sum + (c * near[2] + d * near[3])
                    };
                    // The sign of a zero would tell where the row was cut.
                    *value = T::from_f64(sum + 0.0);
                }
            });
        });
    }
}

fn lines([fine, coarse]: [&Grid; 2], ghost: impl Fn(BoxSide) -> f64) -> [AxisWeights; 3] {
    from_fn(|axis| AxisWeights {
        fine: fine.domain().region().hi[axis],
        coarse: coarse.domain().region().hi[axis],
        ends: (!fine.domain().is_periodic(axis))
            .then(|| BoxSide::both(Axis::ALL[axis]).map(&ghost)),
    })
}
