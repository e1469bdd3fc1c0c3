//! Arithmetic on whole fields. It takes every component of every owned point, on all threads, and
//! gives the same bits on any ranks.

use super::Field;
use super::field::CELLS_PER_TASK;
use crate::geometry::Region;
use crate::reduce::ExactSum;
use crate::simd::Real;
use crate::team::Team;
use crate::tuning::Executor;
use crate::{Error, Result};

/// Products are summed in batches of about this many, which stay in the nearest cache.
const BATCH: usize = 1024;

impl<T: Real> Field<T> {
    /// Sets the first component of every owned point to a function of its place in space, on the
    /// threads that `launch` gave the rank.
    pub fn fill(&mut self, value: impl Fn([f64; 3]) -> f64 + Sync) {
        self.fill_component(0, value);
    }

    /// As [`fill`](Self::fill), for any component.
    pub fn fill_component(&mut self, component: usize, value: impl Fn([f64; 3]) -> f64 + Sync) {
        assert!(
            component < self.layout.components(),
            "field `{}` has no component {component}",
            self.name()
        );
        let (grid, staggering) = (self.grid().clone(), self.layout.shape().staggering);
        let first = self.layout.owned().lo[0];
        let xs = Vec::from_iter(
            self.layout.owned().range(0).map(|x| grid.point(staggering, [x, 0, 0])[0]),
        );
        self.for_each_row(&Team::current(), |own, row, values| {
            let [_, y, z] = grid.point(staggering, row.lo);
            let slots = values.iter_mut().zip(&xs[(row.lo[0] - first) as usize..]);
            slots
                .filter(|_| own == component)
                .for_each(|(slot, &x)| *slot = T::from_f64(value([x, y, z])));
        });
    }

    /// Collective; blocks. The sum of the products with `other`.
    pub fn dot<'a>(&self, on: impl Into<Executor<'a>>, other: &Self) -> Result<f64> {
        let on = on.into();
        self.local_dots(&on, &[other])?.remove(0).total(on.comm)
    }

    /// Collective; blocks. The root of the sum of the squares.
    pub fn norm<'a>(&self, on: impl Into<Executor<'a>>) -> Result<f64> {
        let on = on.into();
        let squares = self.dot(&on, self)?;
        if (1e-290..f64::INFINITY).contains(&squares) {
            return Ok(squares.sqrt());
        }
        // The squares have left the range of numbers, unless the field is zero or not finite.
        match self.max_norm(&on)? {
            most if most == 0.0 || !most.is_finite() => Ok(most),
            most => {
                let shares = self
                    .local_sums(&on, &[self], |value, _| (value / most) * (value / most))
                    .remove(0);
                Ok(most * shares.total(on.comm)?.sqrt())
            }
        }
    }

    /// Collective; blocks. The sum of all values.
    pub fn sum<'a>(&self, on: impl Into<Executor<'a>>) -> Result<f64> {
        let on = on.into();
        self.local_sums(&on, &[self], |value, _| value).remove(0).total(on.comm)
    }

    /// Collective; blocks. The greatest magnitude, or NaN if any value is that.
    pub fn max_norm<'a>(&self, on: impl Into<Executor<'a>>) -> Result<f64> {
        let (on, (tasks, piece)) = (on.into(), self.layout.owned().pieces(CELLS_PER_TASK));
        // Magnitudes have the order of their bits, and NaN comes last.
        let parts = on.team.fold(
            tasks,
            || 0,
            |most: &mut u64, task| {
                for (component, row) in self.rows_of(piece(task)) {
                    let bits =
                        self.row(component, row).iter().map(|&value| value.into().abs().to_bits());
                    *most = bits.fold(*most, u64::max);
                }
            },
        );
        Ok(on.comm.greatest([f64::from_bits(parts.max().unwrap_or(0))])?[0])
    }

    /// Adds `factor` times `other`.
    pub fn axpy<'a>(
        &mut self,
        on: impl Into<Executor<'a>>,
        factor: f64,
        other: &Self,
    ) -> Result<()> {
        self.combine(on, [1.0; 2], &[(factor, other)])
    }

    /// Becomes `after` times the sum of `before` times itself and each term times its factor, in one
    /// pass. If `before` is zero, its own values are not read.
    pub fn combine<'a>(
        &mut self,
        on: impl Into<Executor<'a>>,
        [before, after]: [f64; 2],
        terms: &[(f64, &Self)],
    ) -> Result<()> {
        terms.iter().try_for_each(|term| self.require_alike(term.1))?;
        let on = on.into();
        let simd = on.tuning.simd;
        self.for_each_row(&on.team, |component, row, values| {
            simd.vectorise(
                #[inline(always)]
                || {
                    match before {
                        0.0 => values.fill(T::default()),
                        _ => scale(values, before),
                    }
                    for &(factor, other) in terms {
                        let (factor, others) = (T::from_f64(factor), other.row(component, row));
                        values
                            .iter_mut()
                            .zip(others)
                            .for_each(|(value, &other)| *value += factor * other);
                    }
                    scale(values, after);
                },
            );
        });
        Ok(())
    }

    /// This rank's part of the [`dot`](Self::dot) product with each of `others`, from one pass.
    pub fn local_dots(&self, on: &Executor, others: &[&Self]) -> Result<Vec<ExactSum>> {
        others.iter().try_for_each(|other| self.require_alike(other))?;
        Ok(self.local_sums(on, others, |value, other| value * other))
    }

    fn local_sums(
        &self,
        on: &Executor,
        others: &[&Self],
        term: impl Fn(f64, f64) -> f64 + Sync,
    ) -> Vec<ExactSum> {
        let ((tasks, piece), simd) = (self.layout.owned().pieces(CELLS_PER_TASK), on.tuning.simd);
        let start = || (vec![ExactSum::default(); others.len()], Vec::new());
        let parts = on.team.fold(tasks, start, |(sums, terms), task| {
            for (sum, other) in sums.iter_mut().zip(others) {
                for (component, row) in self.rows_of(piece(task)) {
                    let (own, others) = (self.row(component, row), other.row(component, row));
                    let first = terms.len();
                    terms.resize(first + own.len(), 0.0);
                    simd.vectorise(
                        #[inline(always)]
                        || {
                            for (slot, (&own, &other)) in
                                terms[first..].iter_mut().zip(own.iter().zip(others))
                            {
                                *slot = term(own.into(), other.into());
                            }
                        },
                    );
                    if terms.len() >= BATCH {
                        sum.add_all(simd, terms);
                        terms.clear();
                    }
                }
                sum.add_all(simd, terms);
                terms.clear();
            }
        });
        let mut totals = start().0;
        parts.for_each(|(sums, _)| {
            totals.iter_mut().zip(sums).for_each(|(total, sum)| total.merge(sum))
        });
        totals
    }

    fn rows_of(&self, region: Region) -> impl Iterator<Item = (usize, Region)> + use<T> {
        (0..self.layout.components())
            .flat_map(move |component| region.rows().map(move |row| (component, row)))
    }

    /// Fails unless `other` has the same points on the same ranks, with as many components.
    pub fn require_alike(&self, other: &Self) -> Result<()> {
        let kind = |field: &Self| (field.layout.components(), field.layout.shape().staggering);
        let cause = if self.grid().decomposition() != other.grid().decomposition() {
            "lie on different grids"
        } else if kind(self) != kind(other) {
            "differ in their components or their staggering"
        } else {
            return Ok(());
        };
        Err(Error::Misuse(format!("the fields `{}` and `{}` {cause}", self.name(), other.name())))
    }
}

#[inline(always)]
fn scale<T: Real>(values: &mut [T], factor: f64) {
    if factor != 1.0 {
        values.iter_mut().for_each(|value| *value *= T::from_f64(factor));
    }
}
