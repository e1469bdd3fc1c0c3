//! What a checkpoint holds.

use std::collections::BTreeMap;

use haloflux_core::Result;
use haloflux_core::grid::{Region, Staggering};
use haloflux_io::checkpoint::{Contents, Element, Resumable, StateArray};

use super::Hydro;
use crate::clock::{Clock, End};
use crate::pipeline::Pass;

/// The arrays are the components of the cells, and then those of the nodes.
impl Resumable for Hydro<'_> {
    fn state_arrays(&self) -> Vec<StateArray> {
        let array = |(nth, name): (usize, &str)| {
            let domain =
                self.problem.domain.staggered([Staggering::Cell, Staggering::Node][nth / 2]);
            StateArray::new(
                name,
                Element::F64,
                domain,
                self.state.parts()[nth / 2].layout().owned(),
            )
        };
        ["density", "energy", "velocity_x", "velocity_y"]
            .into_iter()
            .enumerate()
            .map(array)
            .collect()
    }

    fn state_scalars(&self) -> BTreeMap<String, f64> {
        [("time_step".to_owned(), self.clock.time_step)].into()
    }

    fn save_row(&self, array: usize, row: Region, values: &mut [f64]) {
        values.copy_from_slice(self.state.parts()[array / 2].row(array % 2, row));
    }

    fn restore_row(&mut self, array: usize, row: Region, values: &[f64]) {
        self.state.parts_mut()[array / 2].row_mut(array % 2, row).copy_from_slice(values);
    }

    fn restored(&mut self, contents: &Contents) -> Result<()> {
        if let End::Exactly(end) = self.problem.time.end {
            contents.require_not_past(Some(end))?;
        }
        self.clock = Clock {
            step: contents.step,
            time: contents.time,
            time_step: contents.scalar("time_step")?,
        };
        self.stepper.refresh_ghosts(&mut self.state)?;
        self.pass(Pass::Limits, 0.0).map(drop)
    }
}
