//! The solver's state, as checkpoints hold it.

use std::collections::BTreeMap;

use haloflux_core::grid::{Domain, Region};
use haloflux_core::{Error, Result};
use haloflux_io::checkpoint::{Contents, Element, Resumable, StateArray};
use haloflux_run::{Averages, SolverConfig};

use super::Lbm;
use crate::averages::{EXCESS, SUMS, SampleSteps, Sums};
use crate::boundary::Memory;
use crate::gradients::Rims;
use crate::lattice::Stage;
use crate::moments::RowFlow;
use crate::recorded::is_first_release;
use crate::stencil::dot;
use crate::{LbmConfig, Precision};

/// What an array holds.
#[derive(Clone, Copy)]
enum Part {
    /// Those that the state hash sees.
    Population(usize),
    /// What the cells of an outlet keep, on a grid one cell thick.
    Outlet(usize, Memory),
    /// The accounts of the mass at the walls, which rank 0 writes and reads for all.
    Leaks,
    Sum(usize),
    /// The history of the forces, which rank 0 writes and reads for all.
    Loads,
}

/// What is needed while a checkpoint is loaded or written.
#[derive(Default)]
pub(super) struct Restoring {
    /// Whether release 0.1.0 wrote it. It then lacks the last outflows and the walls' accounts, and
    /// its densities hold the fluid's weight.
    is_first_release: bool,
    accounts: Vec<f64>,
}

impl Lbm<'_> {
    /// The averages' schedule, once they have a sample.
    fn begun_averages(&self) -> Option<SampleSteps> {
        self.problem.averages.filter(|schedule| schedule.samples(self.step) > 0)
    }

    fn parts(&self) -> impl Iterator<Item = Part> {
        let (boundaries, is_whole) = (self.lattice.boundaries(), !self.restoring.is_first_release);
        let outlets = boundaries.outlets.iter().enumerate().flat_map(move |(nth, outlet)| {
            let kept =
                [(Memory::MeanOutflow, outlet.is_absorbing()), (Memory::LastOutflow, is_whole)];
            kept.into_iter().filter(|own| own.1).map(move |own| Part::Outlet(nth, own.0))
        });
        let has_accounts = is_whole && boundaries.leaks.steps_until_due(self.step).is_some();
        (0..self.problem.stencil.velocities().len())
            .map(Part::Population)
            .chain(outlets)
            .chain(has_accounts.then_some(Part::Leaks))
            .chain(self.begun_averages().into_iter().flat_map(|_| (0..SUMS.len()).map(Part::Sum)))
            .chain(
                self.loads
                    .iter()
                    .filter(|loads| !loads.history.values.is_empty())
                    .map(|_| Part::Loads),
            )
    }

    fn part(&self, array: usize) -> Part {
        self.parts().nth(array).expect("it is one of the state's arrays")
    }

    /// The averages' numbers that a checkpoint must share with the case.
    fn averages_scalars(&self) -> impl Iterator<Item = (String, f64)> {
        let entries = |schedule: SampleSteps| {
            [("averages.every", schedule.every), ("averages.samples", schedule.samples(self.step))]
        };
        let all = self.begun_averages().into_iter().flat_map(entries);
        all.map(|(name, value)| (name.to_owned(), value as f64))
    }

    /// A row of a checkpoint of release 0.1.0, less the fluid's weight. Each value had so many times
    /// the hydrostatic density, and a `constant`.
    fn without_weight(&self, row: Region, values: &[f64], times: f64, constant: f64) -> Vec<f64> {
        let at_rest = |cell| self.problem.weight.excess_at(self.problem.units.center_of(cell));
        row.indices()
            .zip(values)
            .map(|(cell, value)| value - times * at_rest(cell) - constant)
            .collect()
    }

    /// Takes each outlet's last outflow to be the velocity in its cells.
    fn guess_last_outflows(&self) {
        let mut flow = RowFlow::default();
        for outlet in &self.lattice.boundaries().outlets {
            let (face, cells) = (outlet.face, self.grid.chunk().cells);
            for row in face.layer(self.problem.domain.region()).intersect(&cells).rows() {
                self.flow().read_row(Stage::Incoming, row, &mut flow);
                let speeds =
                    flow.velocity[face.axis].iter().map(|u| -face.inwards()[face.axis] * u);
                outlet.restore_row(Memory::LastOutflow, row, &Vec::from_iter(speeds));
            }
        }
    }

    /// The cells next to an outlet that a row of its array stands for.
    fn outlet_row(&self, outlet: usize, row: Region) -> Region {
        row.shift(
            self.lattice.boundaries().outlets[outlet].face.layer(self.problem.domain.region()).lo,
        )
    }
}

impl Resumable for Lbm<'_> {
    /// Averages may be added to a run, as long as they start after its checkpoint.
    fn prepare_to_restore(&mut self, contents: &Contents) -> Result<()> {
        contents.require_not_past(
            self.problem.last_step.map(|last| last as f64 * self.problem.units.step),
        )?;
        if self.problem.averages.is_none() && contents.scalars.contains_key("averages.samples") {
            return Err(Averages::would_be_lost(LbmConfig::NAME));
        }
        self.step = contents.step;
        self.loads.iter_mut().for_each(|loads| loads.history.expect(contents.step));
        self.averages = None;
        self.averages =
            self.problem.averages.map(|schedule| Sums::new(schedule, self.grid.chunk().cells));
        let accounts = self.lattice.boundaries().leaks.stored();
        self.restoring =
            Restoring { is_first_release: is_first_release(&contents.settings), accounts };
        match self
            .averages_scalars()
            .all(|(name, value)| contents.scalars.get(&name) == Some(&value))
        {
            true => Ok(()),
            false => Err(Error::Input(format!(
                "the checkpoint at time {} has other averages than this case\nremedy: undo the change to `lbm.averages`, or let them start `from` that time",
                contents.time
            ))),
        }
    }

    fn prepare_to_save(&mut self) -> Result<()> {
        let leaks = &mut self.lattice.boundaries_mut().leaks;
        leaks.collect(self.context.comm)?;
        self.restoring.accounts = leaks.stored();
        Ok(())
    }

    fn state_arrays(&self) -> Vec<StateArray> {
        let (domain, cells) = (self.problem.domain, self.grid.chunk().cells);
        let of_shape =
            |shape: &[usize]| Domain::bounded(shape).expect("it is no larger than a grid");
        let array = |part: Part| match part {
            Part::Population(q) => {
                let [x, y, z] = self.problem.stencil.velocities()[q];
                let element = if self.config.precision == Precision::F32 {
                    Element::F32
                } else {
                    Element::F64
                };
                StateArray::new(format!("f({x},{y},{z})"), element, domain, cells)
            }
            Part::Outlet(nth, memory) => {
                let face = self.lattice.boundaries().outlets[nth].face;
                let layer = face.layer(domain.region());
                StateArray::new(
                    format!(
                        "{}({face})",
                        if memory == Memory::MeanOutflow { "outflow" } else { "last_outflow" }
                    ),
                    Element::F64,
                    of_shape(&layer.shape()),
                    layer.intersect(&cells).shift(layer.lo.map(|first| -first)),
                )
            }
            Part::Leaks => {
                let numbers = self.lattice.boundaries().leaks.stored().len();
                let own = if self.context.comm.rank() == 0 { numbers } else { 0 };
                StateArray::new(
                    "wall_mass",
                    Element::F64,
                    of_shape(&[numbers]),
                    Region::from_shape([own, 1, 1]),
                )
            }
            Part::Sum(nth) => StateArray::new(SUMS[nth], Element::F64, domain, cells),
            Part::Loads => {
                let array = self
                    .loads
                    .as_ref()
                    .and_then(|loads| loads.history.state_array(self.context.comm));
                array.expect("it has a sample")
            }
        };
        self.parts().map(array).collect()
    }

    fn state_scalars(&self) -> BTreeMap<String, f64> {
        self.averages_scalars().chain(self.lattice.boundaries().scalars()).collect()
    }

    fn save_row(&self, array: usize, row: Region, values: &mut [f64]) {
        match self.part(array) {
            Part::Population(q) => self.read_populations(q, row, values),
            Part::Outlet(nth, memory) => self.lattice.boundaries().outlets[nth].save_row(
                memory,
                self.outlet_row(nth, row),
                values,
            ),
            Part::Leaks => {
                values.copy_from_slice(&self.restoring.accounts[row.lo[0] as usize..][..row.len()])
            }
            Part::Sum(nth) => self
                .averages
                .iter()
                .for_each(|sums| sums.with_row(nth, row, |sums| values.copy_from_slice(sums))),
            Part::Loads => self.loads.iter().for_each(|loads| {
                values.copy_from_slice(&loads.history.values[row.lo[0] as usize..][..row.len()])
            }),
        }
    }

    fn restore_row(&mut self, array: usize, row: Region, values: &[f64]) {
        let (part, stencil, weight) =
            (self.part(array), self.problem.stencil, self.problem.weight.force);
        let lightened = match part {
            _ if !self.restoring.is_first_release || weight == [0.0; 3] => None,
            Part::Population(q) => {
                let (share, velocity) = (stencil.weights()[q], stencil.velocities()[q]);
                // The velocity counted half the weight, which the populations then lacked.
                Some(self.without_weight(row, values, share, -1.5 * share * dot(velocity, weight)))
            }
            Part::Sum(EXCESS) => {
                let samples = self.begun_averages().map_or(0, |own| own.samples(self.step));
                Some(self.without_weight(row, values, samples as f64, 0.0))
            }
            _ => None,
        };
        let values = lightened.as_deref().unwrap_or(values);
        match part {
            Part::Population(q) => self.lattice.restore_row(&self.geometry.solid, q, row, values),
            Part::Outlet(nth, memory) => self.lattice.boundaries().outlets[nth].restore_row(
                memory,
                self.outlet_row(nth, row),
                values,
            ),
            Part::Leaks => {
                self.restoring.accounts[row.lo[0] as usize..][..row.len()].copy_from_slice(values)
            }
            Part::Sum(nth) => self
                .averages
                .iter()
                .for_each(|sums| sums.with_row(nth, row, |sums| sums.copy_from_slice(values))),
            Part::Loads => self.loads.iter_mut().for_each(|loads| {
                loads.history.values[row.lo[0] as usize..][..row.len()].copy_from_slice(values)
            }),
        }
    }

    fn restored(&mut self, contents: &Contents) -> Result<()> {
        (self.step, self.first_unsound, self.rims) = (contents.step, None, Rims::default());
        if let Some(loads) = &mut self.loads {
            loads.history.restored(self.context.comm)?;
        }
        let Restoring { is_first_release, accounts } = std::mem::take(&mut self.restoring);
        let accounts =
            self.context.comm.broadcast(if is_first_release { &[] } else { &accounts })?;
        let boundaries = self.lattice.boundaries_mut();
        boundaries.leaks.restore(&accounts);
        boundaries.restore_scalars(&contents.scalars, contents.time);
        self.lattice.restored()?;
        if is_first_release {
            self.guess_last_outflows();
        }
        Ok(())
    }
}
