//! Systems whose solution is known only up to a constant, such as the pressure in a closed box.
//!
//! Rounding alone gives such a source a mean that no solution can meet, and a method that tries to runs
//! away. So the mean is taken out of every product and correction.

use haloflux_core::Result;
use haloflux_core::grid::Field;
use haloflux_core::simd::Real;
use haloflux_core::tuning::Executor;

use super::{LinearSystem, Vector, dots};

/// A vector of ones, as the direction that is taken out of others.
pub(super) struct Constant<V> {
    ones: V,
    pub count: f64,
}

impl<V: Vector> Constant<V> {
    /// Collective.
    pub fn new(on: &Executor, ones: V) -> Result<Self> {
        Ok(Self { count: dots(on, &ones, [&ones])?[0], ones })
    }

    /// Collective. Takes the mean out of `vector`, and gives it.
    pub fn remove(&self, on: &Executor, vector: &mut V) -> Result<f64> {
        let mean = dots(on, vector, [&self.ones])?[0] / self.count;
        vector.combine(on, [1.0; 2], &[(-mean, &self.ones)]).map(|()| mean)
    }
}

/// A system among the vectors that have no mean.
pub(super) struct Projected<'s, S, V>(pub &'s mut S, pub &'s Constant<V>);

impl<'a, V: Vector, S: LinearSystem<'a, Vector = V>> LinearSystem<'a> for Projected<'_, S, V> {
    type Vector = V;

    fn executor(&self) -> Executor<'a> {
        self.0.executor()
    }

    fn apply(&mut self, vector: &mut V, product: &mut V) -> Result<()> {
        self.0.apply(vector, product)?;
        self.1.remove(&self.executor(), product).map(drop)
    }

    fn precondition(&mut self, residual: &mut V, correction: &mut V) -> Result<()> {
        self.1.remove(&self.executor(), residual)?;
        self.0.precondition(residual, correction)?;
        self.1.remove(&self.executor(), correction).map(drop)
    }
}

/// Collective. A field of ones like `solution`, if the operator makes nothing of it but rounding.
pub(crate) fn ignored_ones<'a, T: Real>(
    system: &mut impl LinearSystem<'a, Vector = Field<T>>,
    solution: &Field<T>,
) -> Result<Option<Field<T>>> {
    let is_free =
        |side| solution.images().condition(0, side).is_none_or(|[a, b]| a == 0.0 && b != 0.0);
    if solution.layout().components() != 1 || !solution.bounded_sides().all(is_free) {
        return Ok(None);
    }
    let (on, mut probe, mut product) =
        (system.executor(), solution.zeros_like()?, solution.zeros_like()?);
    let mut response = |period: i64| {
        probe.for_each_row(&on.team, |_, row, values| {
            for (value, x) in values.iter_mut().zip(row.range(0)) {
                *value = T::from((x + row.lo[1] + row.lo[2]) & (period - 1) == 0);
            }
        });
        system.apply(&mut probe, &mut product).and_then(|()| product.max_norm(&on))
    };
    // The second probe leaves the ones.
    let (rough, level) = (response(4)?, response(1)?);
    let rounding =
        if size_of::<T>() == size_of::<f32>() { f32::EPSILON.into() } else { f64::EPSILON };
    Ok((level <= 4.0 * rounding * rough && rough.is_finite()).then_some(probe))
}
