//! The state of a model, by name.

use std::collections::BTreeMap;

use haloflux_core::grid::{Field, Grid};
use haloflux_core::simd::Real;
use haloflux_core::{Error, Result};
use haloflux_io::checkpoint::SolverState;
use haloflux_numerics::particles::Particles;

use super::Registry;
use crate::Context;

/// All that a [`Model`](super::Model) has registered.
#[non_exhaustive]
pub struct Store<'a> {
    /// The grid of all the fields.
    pub grid: Grid,
    /// The fields.
    pub fields: Fields,
    /// The numbers.
    pub numbers: BTreeMap<&'static str, f64>,
    /// The sets of particles.
    pub particles: BTreeMap<&'static str, Particles<'a>>,
}

/// The fields of a [`Store`].
pub struct Fields {
    pub(super) singles: Vec<Field<f32>>,
    pub(super) doubles: Vec<Field<f64>>,
}

/// `f32` or `f64`, as the values of a registered field.
pub trait Stored: Real {
    /// The fields that hold this type.
    fn among(fields: &mut Fields) -> &mut [Field<Self>];
}

impl Stored for f32 {
    fn among(fields: &mut Fields) -> &mut [Field<f32>] {
        &mut fields.singles
    }
}

impl Stored for f64 {
    fn among(fields: &mut Fields) -> &mut [Field<f64>] {
        &mut fields.doubles
    }
}

impl Fields {
    /// The fields with these names, which differ.
    pub fn get<T: Stored, const N: usize>(
        &mut self,
        names: [&str; N],
    ) -> Result<[&mut Field<T>; N]> {
        let (all, kind) = (T::among(self), std::any::type_name::<T>());
        let known = Vec::from_iter(all.iter().map(|field| field.name().to_owned()));
        let places =
            names.map(|name| known.iter().position(|own| own == name).unwrap_or(usize::MAX));
        let problem =
            || format!("{names:?} are not different fields of {kind}, which are {known:?}");
        all.get_disjoint_mut(places).map_err(|_| Error::Misuse(problem()))
    }

    /// All fields of one type, as a stencil's stages take them.
    pub fn all<T: Stored>(&mut self) -> &mut [Field<T>] {
        T::among(self)
    }
}

impl<'a> Store<'a> {
    pub(super) fn new(context: &Context<'a>, registry: &Registry) -> Result<Self> {
        let grid = registry.placed(context.grid(registry.domain)?)?;
        let of = |is_single: bool| {
            registry.fields.iter().filter(move |field| field.is_single == is_single)
        };
        let singles =
            of(true).map(|field| grid.field(field.name, field.shape)).collect::<Result<_>>()?;
        let doubles =
            of(false).map(|field| grid.field(field.name, field.shape)).collect::<Result<_>>()?;
        let set = |&(name, numbers): &(&'static str, usize)| {
            (name, Particles::new(context, &grid, numbers))
        };
        Ok(Self {
            fields: Fields { singles, doubles },
            numbers: registry.numbers.iter().map(|&name| (name, 0.0)).collect(),
            particles: registry.particles.iter().map(set).collect(),
            grid,
        })
    }

    /// Collective.
    pub(super) fn register(&mut self, registry: &Registry, state: &mut SolverState) -> Result<()> {
        for field in registry.fields.iter().filter(|field| field.is_saved) {
            match field.is_single {
                true => state.field::<f32>(self.fields.get([field.name])?[0])?,
                false => state.field::<f64>(self.fields.get([field.name])?[0])?,
            }
        }
        self.numbers.iter_mut().try_for_each(|(name, value)| state.number(name, value))?;
        for (name, particles) in &mut self.particles {
            let ([present, _], width) = particles.records_mut();
            state.records(name, present, width)?;
            if state.restoring().is_some() {
                particles.migrate()?;
            }
            state.records(&format!("{name}.departed"), particles.records_mut().0[1], width)?;
        }
        Ok(())
    }
}
