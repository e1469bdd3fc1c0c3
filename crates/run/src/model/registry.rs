//! The grid and the state of a model, before they take any memory.

use std::collections::BTreeMap;

use haloflux_core::grid::{Domain, FieldShape, Grid, Staggering};
use haloflux_core::simd::Real;
use haloflux_core::{Error, Result};
use haloflux_io::{FieldInfo, FieldKind, Placement};

use crate::Description;
use crate::solver::Outline;

/// What a [`Model`](super::Model) holds, by name.
#[derive(Clone, Debug)]
pub struct Registry {
    pub(super) domain: Domain,
    pub(super) size: Vec<f64>,
    pub(super) origin: [f64; 3],
    pub(super) end_time: Option<f64>,
    pub(super) fields: Vec<RegisteredField>,
    pub(super) numbers: Vec<&'static str>,
    /// Each set with the numbers that a particle carries.
    pub(super) particles: Vec<(&'static str, usize)>,
}

/// One registered field.
#[derive(Clone, Copy, Debug)]
pub(super) struct RegisteredField {
    pub name: &'static str,
    pub shape: FieldShape,
    pub is_single: bool,
    pub is_saved: bool,
}

impl RegisteredField {
    /// How it is shown, unless it has more components than a vector.
    pub fn info(&self) -> Option<FieldInfo> {
        let kind = match self.shape.components() {
            1 => FieldKind::Scalar,
            2 | 3 => FieldKind::Vector,
            _ => return None,
        };
        Some(FieldInfo::new(self.name, "", kind))
    }

    fn value_bytes(&self) -> usize {
        if self.is_single { size_of::<f32>() } else { size_of::<f64>() }
    }
}

impl Registry {
    /// For a grid on `domain` with these edges, one for each axis.
    pub fn new(domain: Domain, size: &[f64]) -> Self {
        let (fields, numbers, particles) = Default::default();
        Self {
            domain,
            size: size.to_vec(),
            origin: [0.0; 3],
            end_time: None,
            fields,
            numbers,
            particles,
        }
    }

    /// Puts the grid's low corner here, and not at zero.
    pub fn origin(self, origin: [f64; 3]) -> Self {
        Self { origin, ..self }
    }

    /// Ends the run at this time.
    pub fn until(self, end_time: f64) -> Self {
        Self { end_time: Some(end_time), ..self }
    }

    /// Adds a field of `f32` or `f64` to the state. Output shows it at the cells' centres if it has up to
    /// three components, and pictures show the first field.
    pub fn field<T: Real>(mut self, name: &'static str, shape: FieldShape) -> Self {
        // The mean over a cell's faces needs the next one.
        let least = usize::from(shape.staggering() != Staggering::Cell);
        let shape = shape.ghosts(shape.ghost_layers().max(least));
        self.fields.push(RegisteredField {
            name,
            shape,
            is_single: size_of::<T>() == size_of::<f32>(),
            is_saved: true,
        });
        self
    }

    /// Adds a field that is shown but never saved: a coefficient that the start fills, or one that follows
    /// from the state.
    pub fn auxiliary<T: Real>(self, name: &'static str, shape: FieldShape) -> Self {
        let mut registry = self.field::<T>(name, shape);
        registry.fields.last_mut().expect("it has been added").is_saved = false;
        registry
    }

    /// Adds a number to the state, which all ranks keep alike. It is a result too.
    pub fn number(mut self, name: &'static str) -> Self {
        self.numbers.push(name);
        self
    }

    /// Adds a set of particles to the state, each with so many `numbers`. Their count is a result.
    pub fn particles(mut self, name: &'static str, numbers: usize) -> Self {
        self.particles.push((name, numbers));
        self
    }

    /// `grid` in this registry's place.
    pub(super) fn placed(&self, grid: Grid) -> Result<Grid> {
        Ok(grid.with_size(&self.size)?.with_origin(self.origin))
    }

    pub(super) fn placement(&self) -> Result<Placement> {
        let grid = self.placed(Grid::alone(self.domain)?)?;
        Ok(Placement::uniform(grid.origin(), grid.spacing(), ""))
    }

    pub(super) fn outline(
        self,
        name: &'static str,
        settings: &BTreeMap<String, String>,
    ) -> Result<Outline<'static>> {
        let (description, placement) = (self.description(name, settings)?, self.placement()?);
        let (domain, shown) =
            (self.domain, Vec::from_iter(self.fields.iter().filter_map(RegisteredField::info)));
        let stored = |entry: &RegisteredField| {
            domain.staggered(entry.shape.staggering()).region().len()
                * entry.shape.components()
                * entry.value_bytes()
        };
        let checkpoint_bytes: usize =
            self.fields.iter().filter(|entry| entry.is_saved).map(stored).sum();
        let memory = move |grid: &Grid| {
            let bytes = |entry: &RegisteredField| {
                let layout = if entry.is_single {
                    grid.layout::<f32>(entry.shape)
                } else {
                    grid.layout::<f64>(entry.shape)
                };
                Ok((layout?.storage_len() * entry.value_bytes()) as u64)
            };
            self.fields.iter().map(bytes).sum()
        };
        let mut outline = Outline::new(description, domain, placement, &shown, memory);
        outline.checkpoint_bytes = checkpoint_bytes as u64;
        Ok(outline)
    }

    fn description(
        &self,
        name: &'static str,
        settings: &BTreeMap<String, String>,
    ) -> Result<Description> {
        let others = self.numbers.iter().copied().chain(self.particles.iter().map(|set| set.0));
        let names = Vec::from_iter(self.fields.iter().map(|entry| entry.name).chain(others));
        if let Some(nth) = (0..names.len()).find(|&nth| names[..nth].contains(&names[nth])) {
            return Err(Error::Misuse(format!(
                "two parts of the state are called `{}`",
                names[nth]
            )));
        }
        if let Some(name) = self.numbers.iter().find(|name| ["step", "time"].contains(name)) {
            return Err(Error::Misuse(format!(
                "a number cannot be called `{name}`, as a column of the history is"
            )));
        }
        if let Some(end) = self.end_time.filter(|end| !(end.is_finite() && *end >= 0.0)) {
            return Err(Error::setting(
                "end_time",
                format!("must be a time from zero on, but is {end}"),
            ));
        }
        let first = self.fields.iter().find_map(RegisteredField::info);
        let first = first.ok_or_else(|| {
            Error::Misuse("a model needs a field of up to three components to show".into())
        })?;
        let mut description = Description::new(name, self.domain.region().len() as u64);
        description.facts.push(("grid", format!("{} cells", self.domain)));
        description.facts.extend(self.end_time.map(|end| ("end time", end.to_string())));
        description.monitor = format!("{}_rms", first.name);
        let periodic =
            Vec::from_iter((0..self.domain.dimensions()).map(|axis| self.domain.is_periodic(axis)));
        let saved = names
            .iter()
            .copied()
            .filter(|&name| self.fields.iter().all(|entry| entry.name != name || entry.is_saved));
        description.settings = settings.clone();
        description.settings.extend([
            ("grid".into(), format!("{} cells, periodic {periodic:?}", self.domain)),
            ("box".into(), format!("{:?} from {:?}", self.size, self.origin)),
            ("state".into(), Vec::from_iter(saved).join(", ")),
        ]);
        Ok(description)
    }
}
