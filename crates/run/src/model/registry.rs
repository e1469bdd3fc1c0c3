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

    fn bytes_on(&self, grid: &Grid) -> Result<u64> {
        let layout = if self.is_single { Grid::layout::<f32> } else { Grid::layout::<f64> };
        Ok((layout(grid, self.shape)?.storage_len() * self.value_bytes()) as u64)
    }
}

impl Registry {
    /// For a grid on `domain` with these edges, one for each axis.
    pub fn new(domain: Domain, size: &[f64]) -> Self {
        let (fields, numbers, particles) = Default::default();
        let (size, origin) = (size.to_vec(), [0.0; 3]);
        Self { domain, size, origin, end_time: None, fields, numbers, particles }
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
        let is_single = size_of::<T>() == size_of::<f32>();
        self.fields.push(RegisteredField { name, shape, is_single, is_saved: true });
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
        let domain = self.domain;
        let shown = Vec::from_iter(self.fields.iter().filter_map(RegisteredField::info));
        let stored = |field: &RegisteredField| {
            let points = domain.staggered(field.shape.staggering()).region().len();
            (points * field.shape.components() * field.value_bytes()) as u64
        };
        let checkpoint_bytes = self.fields.iter().filter(|field| field.is_saved).map(stored).sum();
        let memory = move |grid: &Grid| self.fields.iter().map(|field| field.bytes_on(grid)).sum();
        let mut outline = Outline::new(description, domain, placement, &shown, memory);
        outline.checkpoint_bytes = checkpoint_bytes;
        Ok(outline)
    }

    fn description(
        &self,
        name: &'static str,
        settings: &BTreeMap<String, String>,
    ) -> Result<Description> {
        let others = self.numbers.iter().copied().chain(self.particles.iter().map(|set| set.0));
        let names =
            Vec::from_iter(self.fields.iter().map(|field| field.name).chain(others.clone()));
        if let Some(nth) = (0..names.len()).find(|&nth| names[..nth].contains(&names[nth])) {
            let problem = format!("two parts of the state are called `{}`", names[nth]);
            return Err(Error::Misuse(problem));
        }
        if let Some(name) = self.numbers.iter().find(|name| ["step", "time"].contains(name)) {
            return Err(Error::Misuse(format!(
                "a number cannot be called `{name}`, as a column of the history is"
            )));
        }
        if let Some(end) = self.end_time.filter(|end| !(end.is_finite() && *end >= 0.0)) {
            let problem = format!("must be a time from zero on, but is {end}");
            return Err(Error::setting("end_time", problem));
        }
        let Some(first) = self.fields.iter().find_map(RegisteredField::info) else {
            let problem = "a model needs a field of up to three components to show";
            return Err(Error::Misuse(problem.into()));
        };
        let mut description = Description::of_grid(name, &self.domain, first.name, settings);
        description.facts.extend(self.end_time.map(|end| ("end time", end.to_string())));
        let saved = self.fields.iter().filter(|field| field.is_saved).map(|field| field.name);
        description.settings.extend([
            ("box".into(), format!("{:?} from {:?}", self.size, self.origin)),
            ("state".into(), Vec::from_iter(saved.chain(others)).join(", ")),
        ]);
        Ok(description)
    }
}
