//! The short way to a solver of your own: register its state by name, and say how it steps.

mod clock;
mod registry;
mod solver;
mod store;

pub use clock::{Clock, Span};
pub use registry::Registry;
pub use store::{Fields, Store, Stored};

use std::collections::BTreeMap;

use haloflux_core::Result;
use serde::de::DeserializeOwned;

use crate::diagnostics::Diagnostics;
use crate::solver::{Blueprint, Outline};
use crate::{Context, Solver};

/// A solver whose config is one table of a case. Its state is [registered](Self::register) once, which
/// gives it checkpoints, a hash, output, pictures, a history and the test for a blow-up.
///
/// A bad value is an [`Error::setting`](haloflux_core::Error::setting) with its key, and is then shown
/// with its line. A key that the type lacks is refused.
pub trait Model: Clone + DeserializeOwned + 'static {
    /// The name of the table, and of the solver.
    const NAME: &'static str;

    /// The keys that may change when a run resumes.
    const FREE_KEYS: &'static [&'static str] = &["end_time"];

    /// Checks the config, and tells the grid and the state. It takes no memory for them.
    fn register(&self) -> Result<Registry>;

    /// Collective. Fills the `state`, which is zero, and gives what steps it. A run that resumes starts
    /// in the same way, and then has its state overwritten.
    fn start<'a>(self, context: &Context<'a>, state: &mut Store<'a>) -> Result<Stepper<'a>>;
}

type Advance<'a> = Box<dyn FnMut(&mut Store<'a>, &mut Clock) -> Result<()> + 'a>;
type Look<'a, R> = Box<dyn FnMut(&mut Store<'a>, f64) -> Result<R> + 'a>;

/// What a [`Model`] does with its state. All of its functions are collective.
pub struct Stepper<'a> {
    advance: Advance<'a>,
    measure: Option<Look<'a, Diagnostics>>,
    is_done: Option<Look<'a, bool>>,
}

impl<'a> Stepper<'a> {
    /// `advance` takes one or more steps from the clock, and makes them. It must depend on nothing that
    /// changes but the state and the clock.
    pub fn new(advance: impl FnMut(&mut Store<'a>, &mut Clock) -> Result<()> + 'a) -> Self {
        Self { advance: Box::new(advance), measure: None, is_done: None }
    }

    /// Adds measures of the state at a time to the history and the summary. `measure` runs before every
    /// output, so it may also fill auxiliary fields.
    pub fn measuring(
        self,
        measure: impl FnMut(&mut Store<'a>, f64) -> Result<Diagnostics> + 'a,
    ) -> Self {
        Self { measure: Some(Box::new(measure)), ..self }
    }

    /// Ends the run at the first regular check at which `is_done` holds for the state and the time on any rank.
    pub fn ending_when(
        self,
        is_done: impl FnMut(&mut Store<'a>, f64) -> Result<bool> + 'a,
    ) -> Self {
        Self { is_done: Some(Box::new(is_done)), ..self }
    }
}

/// A [`Model`], as a [`Blueprint`] for a [`Run`](crate::Run).
#[non_exhaustive]
pub struct ModelProblem<M> {
    /// Its physics, by name. A checkpoint is resumed only if these, the grid and the state are the same.
    pub settings: BTreeMap<String, String>,
    model: M,
}

impl<M: Model> ModelProblem<M> {
    /// With no settings yet.
    pub fn new(model: M) -> Self {
        Self { settings: BTreeMap::new(), model }
    }
}

impl<M: Model> Blueprint for ModelProblem<M> {
    fn outline(&self, _context: &Context) -> Result<Outline<'_>> {
        self.model.register()?.outline(M::NAME, &self.settings)
    }

    fn build<'a>(&self, context: &Context<'a>) -> Result<Box<dyn Solver + 'a>> {
        let registry = self.model.register()?;
        let mut store = context.comm.agree(Store::new(context, &registry))?;
        let stepper = self.model.clone().start(context, &mut store)?;
        let outline = registry.clone().outline(M::NAME, &self.settings)?;
        Ok(Box::new(solver::ModelSolver::new(context, registry, outline, store, stepper)))
    }
}
