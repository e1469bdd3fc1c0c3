//! Linear systems on fields, with no matrix.

use haloflux_core::Result;
use haloflux_core::grid::Field;
use haloflux_core::reduce::ExactSum;
use haloflux_core::simd::Real;
use haloflux_core::tuning::Executor;

use super::{LinearSystem, Vector, ignored_ones};

impl<T: Real> Vector for Field<T> {
    const IS_SINGLE: bool = size_of::<T>() == size_of::<f32>();

    fn zeros_like(&self) -> Result<Self> {
        let mut zeros = self.grid().field(self.name(), self.layout().shape())?;
        zeros.set_homogeneous_boundaries(self).map(|()| zeros)
    }

    fn local_dots(&self, on: &Executor, others: &[&Self]) -> Result<Vec<ExactSum>> {
        Field::local_dots(self, on, others)
    }

    fn combine(&mut self, on: &Executor, scales: [f64; 2], terms: &[(f64, &Self)]) -> Result<()> {
        Field::combine(self, on, scales, terms)
    }

    fn constrain(&mut self) {
        self.apply_boundaries();
    }
}

type Operator<'f, T> = Box<dyn FnMut(&mut Field<T>, &mut Field<T>) -> Result<()> + 'f>;

/// A [`LinearSystem`] from a function that sets its second field from its first, as by a stencil.
pub struct MatrixFree<'a, 'f, T> {
    on: Executor<'a>,
    operator: Operator<'f, T>,
    preconditioner: Option<Operator<'f, T>>,
}

impl<'a, 'f, T: Real> MatrixFree<'a, 'f, T> {
    /// With no preconditioner.
    pub fn new(
        on: impl Into<Executor<'a>>,
        operator: impl FnMut(&mut Field<T>, &mut Field<T>) -> Result<()> + 'f,
    ) -> Self {
        Self { on: on.into(), operator: Box::new(operator), preconditioner: None }
    }

    /// This system with a function that sets a correction from a residual.
    pub fn preconditioned(
        self,
        by: impl FnMut(&mut Field<T>, &mut Field<T>) -> Result<()> + 'f,
    ) -> Self {
        Self { preconditioner: Some(Box::new(by)), ..self }
    }
}

impl<'a, T: Real> LinearSystem<'a> for MatrixFree<'a, '_, T> {
    type Vector = Field<T>;

    fn executor(&self) -> Executor<'a> {
        self.on.clone()
    }

    fn apply(&mut self, vector: &mut Field<T>, product: &mut Field<T>) -> Result<()> {
        (self.operator)(vector, product)
    }

    fn ignored_constant(&mut self, solution: &Field<T>) -> Result<Option<Field<T>>> {
        ignored_ones(self, solution)
    }

    fn precondition(&mut self, residual: &mut Field<T>, correction: &mut Field<T>) -> Result<()> {
        match &mut self.preconditioner {
            Some(preconditioner) => preconditioner(residual, correction),
            None => correction.combine(&self.on, [0.0, 1.0], &[(1.0, residual)]),
        }
    }
}
