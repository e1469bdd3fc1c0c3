//! Anderson's acceleration of a fixed-point iteration.

use haloflux_core::Result;
use haloflux_core::tuning::Executor;

use super::Vector;
use crate::parts::Reducer;

/// A difference that keeps less than this share of its square, once the newer ones are taken out, is not used.
const LEAST_NEW: f64 = 1e-10;

/// Speeds up the iteration x ← x + f(x) by mixing its last steps (Anderson, 1965; Walker and Ni, 2011). On a linear
/// problem it is much like GMRES, but it also serves where f has no derivative, as with a limiter.
pub struct Anderson<'a, V> {
    on: Executor<'a>,
    depth: usize,
    /// The changes of f and of x + f from one iteration to the next, the newest first. The first `known` are in use.
    differences: Vec<[V; 2]>,
    known: usize,
    /// The inner products of those changes of f.
    gram: Vec<Vec<f64>>,
    /// The last f, and what was added to it to make the last step.
    last: [V; 2],
    has_begun: bool,
}

impl<'a, V: Vector> Anderson<'a, V> {
    /// Mixes up to `depth` earlier steps, of vectors like this one. Each takes the memory of two.
    pub fn new(on: impl Into<Executor<'a>>, like: &V, depth: usize) -> Result<Self> {
        let (on, last) = (on.into(), [like.zeros_like()?, like.zeros_like()?]);
        Ok(Self {
            on,
            depth: depth.max(1),
            differences: Vec::new(),
            known: 0,
            gram: Vec::new(),
            last,
            has_begun: false,
        })
    }

    /// Forgets the earlier steps, for a new problem.
    pub fn restart(&mut self) {
        (self.known, self.has_begun) = (0, false);
    }

    /// Collective. Turns f(x) into the step that is to be added to x, and gives the norm that f had.
    pub fn accelerate(&mut self, step: &mut V, reducer: &mut Reducer) -> Result<f64> {
        let (on, [last, added]) = (&self.on, &mut self.last);
        if std::mem::replace(&mut self.has_begun, true) {
            self.known = (self.known + 1).min(self.depth);
            if self.differences.len() < self.known {
                self.differences.push(
                    on.comm
                        .agree(step.zeros_like().and_then(|one| Ok([one, step.zeros_like()?])))?,
                );
            }
            self.differences[..self.known].rotate_right(1);
            let [of_f, of_both] = &mut self.differences[0];
            of_f.combine(on, [0.0, 1.0], &[(1.0, step), (-1.0, last)])?;
            of_both.combine(on, [0.0, 1.0], &[(1.0, step), (1.0, added)])?;
        }
        last.combine(on, [0.0, 1.0], &[(1.0, step)])?;
        let known = &self.differences[..self.known];
        let others = Vec::from_iter(known.iter().map(|pair| &pair[0]).chain([&*step]));
        let mut sums = step.local_dots(on, &others)?;
        if let Some([newest, _]) = known.first() {
            sums.extend(newest.local_dots(on, &others[..known.len()])?);
        }
        let sums = reducer.add_up(sums)?;
        let (shares, square, newest) =
            (&sums[..known.len()], sums[known.len()], &sums[known.len() + 1..]);
        // A row holds the products with itself and the older ones, so it stays as it is.
        self.gram.insert(0, newest.to_vec());
        self.gram.truncate(known.len());
        let factors = least_squares(&self.gram, shares);
        let terms =
            Vec::from_iter(factors.iter().zip(known).map(|(factor, pair)| (-factor, &pair[1])));
        added.combine(on, [0.0, 1.0], &terms)?;
        step.combine(on, [1.0, 1.0], &[(1.0, added)])?;
        Ok(square.sqrt())
    }
}

/// Solves the normal equations by elimination. `gram` has each row from its diagonal on.
fn least_squares(gram: &[Vec<f64>], right: &[f64]) -> Vec<f64> {
    let (mut rows, mut values, count) = (gram.to_vec(), right.to_vec(), right.len());
    for pivot in 0..count {
        if rows[pivot][0] <= LEAST_NEW * gram[pivot][0] {
            rows[pivot][0] = f64::INFINITY;
        }
        let (done, rest) = rows.split_at_mut(pivot + 1);
        for (offset, row) in (1..).zip(rest) {
            let factor = done[pivot][offset] / done[pivot][0];
            row.iter_mut()
                .zip(&done[pivot][offset..])
                .for_each(|(own, above)| *own -= factor * above);
            values[pivot + offset] -= factor * values[pivot];
        }
    }
    for (nth, row) in rows.iter().enumerate().rev() {
        let known: f64 = row[1..].iter().zip(&values[nth + 1..]).map(|(a, b)| a * b).sum();
        values[nth] = (values[nth] - known) / row[0];
    }
    values
}
