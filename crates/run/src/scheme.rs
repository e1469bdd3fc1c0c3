//! A solver of your own whose state is some fields on cells, and that the program sets up itself.

use std::collections::BTreeMap;
use std::time::Duration;

use haloflux_core::comm::Comm;
use haloflux_core::grid::{Domain, Field, FieldShape, Grid, Region};
use haloflux_core::reduce::StateHash;
use haloflux_core::tuning::Executor;
use haloflux_core::{Error, Result, Timings, timed};
use haloflux_io::checkpoint::SolverState;
use haloflux_io::{FieldInfo, GridFields, Placement, View};

use crate::diagnostics::Diagnostics;
use crate::solver::{Blueprint, Outline};
use crate::soundness::{require_a_length, root_mean_square};
use crate::{Context, Description, Solver, Status};

/// A method whose whole state is `N` fields on the cells of a grid. A checkpoint holds their owned
/// values, the step and the time, so a step must depend on nothing else that changes.
#[doc(alias = "TimeStepper")]
pub trait Scheme<const N: usize> {
    /// Collective. Takes `state` one step on from `time`, and gives that step's length, alike on
    /// every rank. It exchanges the ghosts that it needs.
    fn step(&mut self, comm: &dyn Comm, state: &mut [Field<f64>; N], time: f64) -> Result<f64>;

    /// Collective. Its own measures, for the history and the summary.
    fn measure(&self, _comm: &dyn Comm, _state: &[Field<f64>; N]) -> Result<Diagnostics> {
        Ok(Diagnostics::default())
    }

    /// The sum of its exchanges' timings, for the summary. All other time in a step counts as computing.
    fn timings(&self) -> Timings {
        Timings::default()
    }
}

type Start<'s, S, const N: usize> =
    Box<dyn Fn(&dyn Comm, &Grid, &mut [Field<f64>; N]) -> Result<S> + 's>;

/// A [`Scheme`] on a grid, as a [`Blueprint`] for a [`Run`](crate::Run). It gains output, checkpoints,
/// progress and a summary, with each field's root mean square. A value that is not finite is a blow-up.
#[non_exhaustive]
pub struct GridProblem<'s, S, const N: usize> {
    /// The ghost layers of every field. By default, 1.
    pub ghosts: usize,
    /// Where the grid lies. By default its cells are 1 wide, from the origin on.
    pub placement: Placement,
    /// Its physics, by name. A checkpoint is resumed only if these and the grid are the same.
    pub settings: BTreeMap<String, String>,
    name: &'static str,
    domain: Domain,
    fields: [FieldInfo; N],
    start: Start<'s, S, N>,
}

impl<'s, S: Scheme<N>, const N: usize> GridProblem<'s, S, N> {
    /// The solver called `name`. A vector among the `fields` has three components. `start` is
    /// collective: it fills the fields, which are zero, and sets the scheme up.
    pub fn new(
        name: &'static str,
        domain: Domain,
        fields: [FieldInfo; N],
        start: impl Fn(&dyn Comm, &Grid, &mut [Field<f64>; N]) -> Result<S> + 's,
    ) -> Self {
        const { assert!(N > 0, "a scheme needs a field") };
        let placement = Placement::uniform([0.0; 3], [1.0; 3], "cells");
        let (settings, start) = (BTreeMap::new(), Box::new(start));
        Self { ghosts: 1, placement, settings, name, domain, fields, start }
    }

    fn shape(&self, field: FieldInfo) -> FieldShape {
        FieldShape::vector(field.kind.components()).ghosts(self.ghosts)
    }

    fn description(&self) -> Result<Description> {
        let names = self.fields.map(|field| field.name);
        if let Some(nth) = (0..N).find(|&nth| names[..nth].contains(&names[nth])) {
            return Err(Error::Misuse(format!("two fields are called `{}`", names[nth])));
        }
        let mut description =
            Description::of_grid(self.name, &self.domain, names[0], &self.settings);
        description.allows_nan = true;
        let spacing = &self.placement.spacing[..self.domain.dimensions()];
        description.settings.insert("cell size".into(), format!("{spacing:?}"));
        description.settings.insert("fields".into(), names.join(", "));
        Ok(description)
    }
}

impl<S: Scheme<N> + 'static, const N: usize> Blueprint for GridProblem<'_, S, N> {
    fn outline(&self, _context: &Context) -> Result<Outline<'_>> {
        let bytes = |grid: &Grid, field| {
            Ok(grid.layout::<f64>(self.shape(field))?.storage_len() as u64 * 8)
        };
        let memory = move |grid: &Grid| self.fields.iter().map(|&field| bytes(grid, field)).sum();
        let mut outline =
            Outline::new(self.description()?, self.domain, self.placement, &self.fields, memory);
        let components: usize = self.fields.iter().map(|field| field.kind.components()).sum();
        outline.checkpoint_bytes =
            (components * size_of::<f64>() * self.domain.region().len()) as u64;
        Ok(outline)
    }

    fn build<'a>(&self, context: &Context<'a>) -> Result<Box<dyn Solver + 'a>> {
        let (comm, grid) = (context.comm, context.grid(self.domain)?);
        let state =
            self.fields.iter().map(|&field| comm.agree(grid.field(field.name, self.shape(field))));
        let mut state: [_; N] = state.collect::<Result<Vec<_>>>()?.try_into().expect("there are N");
        Ok(Box::new(Stepping {
            scheme: (self.start)(comm, &grid, &mut state)?,
            description: self.description()?,
            placement: self.placement,
            fields: self.fields,
            on: context.into(),
            grid,
            state,
            step: 0,
            time: 0.0,
            busy: Duration::ZERO,
        }))
    }
}

struct Stepping<'a, S, const N: usize> {
    on: Executor<'a>,
    grid: Grid,
    description: Description,
    placement: Placement,
    fields: [FieldInfo; N],
    state: [Field<f64>; N],
    scheme: S,
    step: u64,
    time: f64,
    busy: Duration,
}

impl<S: Scheme<N>, const N: usize> Solver for Stepping<'_, S, N> {
    fn description(&self) -> &Description {
        &self.description
    }

    fn view(&self) -> View<'_> {
        View::Grid(self)
    }

    fn status(&self) -> Status {
        Status::new(self.step, self.time, self.scheme.timings().out_of(self.busy))
    }

    fn advance(&mut self, steps: u64) -> Result<()> {
        for _ in 0..steps {
            let length = timed(&mut self.busy, || {
                self.scheme.step(self.on.comm, &mut self.state, self.time)
            })?;
            self.step += 1;
            require_a_length(length, self.step)?;
            self.time += length;
        }
        Ok(())
    }

    fn diagnose(&mut self) -> Result<Diagnostics> {
        let size = |field| root_mean_square(&self.on, field, &self.placement, self.step);
        let mut measures: Diagnostics = self.state.iter().map(size).collect::<Result<_>>()?;
        measures.extend(self.scheme.measure(self.on.comm, &self.state)?.0);
        Ok(measures)
    }

    fn state_hash(&self) -> Result<StateHash> {
        let mut hash = StateHash::default();
        for (nth, field) in (0..).zip(&self.state) {
            hash.add_bits(nth, field.hash(self.on.comm)?.value());
        }
        Ok(hash)
    }

    fn state(&mut self, state: &mut SolverState) -> Result<()> {
        if let Some(contents) = state.restoring() {
            (self.step, self.time) = (contents.step, contents.time);
        }
        let mut fields = self.state.iter_mut().zip(&self.fields);
        fields.try_for_each(|(field, info)| {
            state.components(field, |nth| format!("{}({nth})", info.name))
        })
    }
}

impl<S, const N: usize> GridFields for Stepping<'_, S, N> {
    fn grid(&self) -> &Grid {
        &self.grid
    }

    fn placement(&self) -> Placement {
        self.placement
    }

    fn fields(&self) -> &[FieldInfo] {
        &self.fields
    }

    fn read_row(&self, field: usize, row: Region, values: &mut [f64]) {
        let components = self.fields[field].kind.components();
        for component in 0..components {
            let slots = values.iter_mut().skip(component).step_by(components);
            let own = self.state[field].row(component, row);
            slots.zip(own).for_each(|(slot, value)| *slot = *value);
        }
    }
}
