//! Puts the keys of a config's errors under its table.

use std::ops::Range;

use haloflux_core::Result;

use crate::solver::{Blueprint, Outline};
use crate::{Context, RunSettings, Solver};

/// A config whose keys are those of the table with this name.
pub(super) struct InTable<C>(pub C, pub &'static str);

impl<C: Blueprint> Blueprint for InTable<C> {
    fn outline(&self, context: &Context) -> Result<Outline<'_>> {
        let mut outline = self.0.outline(context).map_err(|error| error.within(self.1))?;
        outline.sketch = outline
            .sketch
            .map(|sketch| Box::new(move || sketch().map_err(|error| error.within(self.1))) as _);
        Ok(outline)
    }

    fn build<'a>(&self, context: &Context<'a>) -> Result<Box<dyn Solver + 'a>> {
        self.0.build(context).map_err(|error| error.within(self.1))
    }

    fn with_cells(&self, cells: [usize; 3]) -> Option<Box<dyn Blueprint>> {
        self.0.with_cells(cells)
    }

    fn on_levels(&self, levels: Range<usize>) -> Option<Box<dyn Blueprint>> {
        self.0.on_levels(levels)
    }

    fn proxy_problem(&self) -> Option<Box<dyn Blueprint + Sync>> {
        self.0.proxy_problem()
    }

    fn routines(&self) -> Vec<crate::solver::Routine> {
        self.0.routines()
    }

    fn usual_run(&self) -> RunSettings {
        self.0.usual_run()
    }
}
