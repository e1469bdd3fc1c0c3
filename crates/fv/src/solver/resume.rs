//! What a checkpoint holds: the gas at the nodes, in the order of the mesh.

use std::collections::BTreeMap;

use haloflux_core::Result;
use haloflux_core::grid::Region;
use haloflux_io::checkpoint::{Contents, Resumable, StateArray};

use super::Fv;
use crate::lanes::Row;
use crate::retreat::Retreat;

/// The arrays of a checkpoint, in units of the free stream's density and speed of sound.
const PRIMITIVES: [&str; 5] = ["density", "velocity_x", "velocity_y", "velocity_z", "pressure"];
impl Resumable for Fv<'_> {
    fn prepare_to_restore(&mut self, _contents: &Contents) -> Result<()> {
        self.staged = vec![vec![0.0; self.file_order.stretch.len()]; PRIMITIVES.len()];
        Ok(())
    }

    fn prepare_to_save(&mut self) -> Result<()> {
        let array = |nth: usize| {
            self.file_order.collect(self.context.comm, |node| self.row(node).primitives()[nth])
        };
        self.staged = (0..PRIMITIVES.len()).map(array).collect::<Result<_>>()?;
        Ok(())
    }

    fn state_arrays(&self) -> Vec<StateArray> {
        PRIMITIVES.map(|name| self.file_order.state_array(name)).into()
    }

    fn state_scalars(&self) -> BTreeMap<String, f64> {
        self.progress.scalars().into_iter().chain(self.multigrid.retreat.scalars()).collect()
    }

    fn save_row(&self, array: usize, row: Region, values: &mut [f64]) {
        values.copy_from_slice(&self.staged[array][self.file_order.places(row)]);
    }

    fn restore_row(&mut self, array: usize, row: Region, values: &[f64]) {
        self.staged[array][self.file_order.places(row)].copy_from_slice(values);
    }

    fn restored(&mut self, contents: &Contents) -> Result<()> {
        self.progress.restore(contents)?;
        if self.problem.patience.is_some() {
            self.multigrid.retreat = Retreat::restored(&contents.scalars);
        }
        self.step = contents.step;
        let level = &mut self.multigrid.levels[0];
        for (nth, stretch) in std::mem::take(&mut self.staged).iter().enumerate() {
            self.file_order.spread(self.context.comm, stretch, |node, value| {
                let row = &mut level.state[self.slots[node] as usize];
                let mut primitives = row.primitives();
                primitives[nth] = value;
                *row = Row::of_primitives(primitives);
            })?;
        }
        level.set(&self.multigrid.shop)
    }
}
