//! The solver's state, as checkpoints hold it.

use std::collections::BTreeMap;

use haloflux_core::grid::{Domain, Region};
use haloflux_core::{Error, Result};
use haloflux_io::checkpoint::{Contents, Element, Resumable, StateArray};
use haloflux_run::{Averages, SolverConfig};

use super::Lbm;
use crate::averages::{SUMS, SampleSteps, Sums};
use crate::boundary::Leak;
use crate::gradients::Rims;
use crate::{LbmConfig, Precision};

/// What an array holds.
#[derive(Clone, Copy)]
enum Part {
    /// Those that the state hash sees.
    Population(usize),
    /// The mean outflow of an absorbing outlet, on a grid one cell thick.
    Outlet(usize),
    Sum(usize),
    /// The history of the forces, which rank 0 writes and reads for all.
    Loads,
}

impl Lbm<'_> {
    /// The averages' schedule, once they have a sample.
    fn begun_averages(&self) -> Option<SampleSteps> {
        self.problem.averages.filter(|schedule| schedule.samples(self.step) > 0)
    }

    fn parts(&self) -> impl Iterator<Item = Part> {
        let outlets = self
            .lattice
            .boundaries()
            .outlets
            .iter()
            .enumerate()
            .filter(|outlet| outlet.1.is_absorbing());
        (0..self.problem.stencil.velocities().len())
            .map(Part::Population)
            .chain(outlets.map(|outlet| Part::Outlet(outlet.0)))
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
        self.leak.iter_mut().for_each(|leak| leak.restore(&contents.scalars));
        match self
            .state_scalars()
            .iter()
            .all(|(name, value)| contents.scalars.get(name) == Some(value))
        {
            true => Ok(()),
            false => Err(Error::Input(format!(
                "the checkpoint at time {} has other averages than this case\nremedy: undo the change to `lbm.averages`, or let them start `from` that time",
                contents.time
            ))),
        }
    }

    fn state_arrays(&self) -> Vec<StateArray> {
        let (domain, cells) = (self.problem.domain, self.grid.chunk().cells);
        let of_shape =
            |shape: &[usize]| Domain::bounded(shape).expect("it is no larger than a grid");
        let array = |part: Part| match part {
            Part::Population(q) => {
                let [x, y, z] = self.problem.stencil.velocities()[q];
                let element =
                    if self.precision == Precision::F32 { Element::F32 } else { Element::F64 };
                StateArray::new(format!("f({x},{y},{z})"), element, domain, cells)
            }
            Part::Outlet(nth) => {
                let face = self.lattice.boundaries().outlets[nth].face;
                let layer = face.layer(domain.region());
                StateArray::new(
                    format!("outflow({face})"),
                    Element::F64,
                    of_shape(&layer.shape()),
                    layer.intersect(&cells).shift(layer.lo.map(|first| -first)),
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
        let entries = |schedule: SampleSteps| {
            [("averages.every", schedule.every), ("averages.samples", schedule.samples(self.step))]
        };
        let averages = self
            .begun_averages()
            .into_iter()
            .flat_map(entries)
            .map(|(name, value)| (name.to_owned(), value as f64));
        averages.chain(self.leak.iter().flat_map(Leak::scalars)).collect()
    }

    fn save_row(&self, array: usize, row: Region, values: &mut [f64]) {
        match self.part(array) {
            Part::Population(q) => self.read_populations(q, row, values),
            Part::Outlet(nth) => {
                self.lattice.boundaries().outlets[nth].save_row(self.outlet_row(nth, row), values)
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
        match self.part(array) {
            Part::Population(q) => self.lattice.restore_row(&self.geometry.solid, q, row, values),
            Part::Outlet(nth) => {
                let row = self.outlet_row(nth, row);
                self.lattice.boundaries_mut().outlets[nth].restore_row(row, values);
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
        self.lattice.restored()
    }
}
