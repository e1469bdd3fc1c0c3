//! A flow's checkpoints. Nodes and elements are in the order of the mesh.

use std::collections::BTreeMap;

use haloflux_core::Result;
use haloflux_core::grid::{Axis, Region};
use haloflux_core::simd::LANES;
use haloflux_io::checkpoint::{Contents, Resumable, StateArray};
use haloflux_mesh::FileOrder;

use super::Flow;
use crate::newton::Course;

/// This rank's stretch of one array.
pub(super) struct Stretch {
    array: StateArray,
    values: Vec<f64>,
}

#[derive(Clone, Copy)]
enum Source {
    /// One of the unknowns, at this step or the one before.
    Nodes { is_previous: bool, nth: usize },
    /// A component of the subscales, at this step or the one before.
    Elements { age: usize, axis: usize },
}

impl Source {
    fn name<const N: usize>(self) -> String {
        let (is_previous, name) = match self {
            Self::Nodes { is_previous, nth } if nth == N - 1 => {
                (is_previous, "kinematic_pressure".into())
            }
            Self::Nodes { is_previous, nth } => {
                (is_previous, format!("velocity_{}", Axis::ALL[nth]))
            }
            Self::Elements { age, axis } => (age > 0, format!("subscale_{}", Axis::ALL[axis])),
        };
        if is_previous { format!("previous_{name}") } else { name }
    }

    fn order(self, [nodes, elements]: &[FileOrder; 2]) -> &FileOrder {
        if matches!(self, Self::Nodes { .. }) { nodes } else { elements }
    }
}

impl<const N: usize> Flow<'_, N> {
    fn sources(&self) -> Vec<Source> {
        let nodes = |is_previous| (0..N).map(move |nth| Source::Nodes { is_previous, nth });
        let elements =
            (0..2).flat_map(|age| (0..N - 1).map(move |axis| Source::Elements { age, axis }));
        let earlier = nodes(true).chain(elements).filter(|_| self.problem().time_step.is_some());
        nodes(false).chain(earlier).collect()
    }

    /// Collective. For the owned nodes, and for the lanes of all batches that have a history.
    fn orders(&self) -> Result<[FileOrder; 2]> {
        let (model, comm) = (self.model(), self.context.comm);
        let batches =
            model.elements.parts.iter().flat_map(|part| part.cells()).take(model.history.len());
        let ids = Vec::from_iter(batches.flatten().map(|cell| model.piece.cell_ids[cell]));
        let cells = model.piece.census.size.cell_count();
        Ok([FileOrder::new(comm, &model.piece)?, FileOrder::of(comm, cells, &ids)?])
    }

    /// `values` gives each array's stretch. The record of loads comes last, and is rank 0's.
    fn stage(
        &mut self,
        values: impl Fn(&Self, Source, &FileOrder) -> Result<Vec<f64>>,
    ) -> Result<()> {
        self.staged.clear();
        let orders = self.orders()?;
        let stage = |source: Source| {
            let order = source.order(&orders);
            let array = order.state_array(source.name::<N>());
            Ok(Stretch { array, values: values(self, source, order)? })
        };
        self.staged = self.sources().into_iter().map(stage).collect::<Result<_>>()?;
        if let Some(array) = self.loads.state_array(self.context.comm) {
            let values = self.loads.values[..array.owned.len()].to_vec();
            self.staged.push(Stretch { array, values });
        }
        Ok(())
    }
}

impl<const N: usize> Resumable for Flow<'_, N> {
    fn prepare_to_restore(&mut self, contents: &Contents) -> Result<()> {
        let end = self.problem().last_step.zip(self.problem().time_step);
        contents.require_not_past(end.map(|(last, step)| last as f64 * step))?;
        // Version 1 measured every listed wall, and those samples are of no use to another body.
        let is_same_body =
            !contents.progress.is_version_1() || self.body.is_measured == self.problem().is_listed;
        let has_record = self.description.report_file.is_some();
        self.loads.expect(if has_record && is_same_body { contents.step } else { 0 });
        self.stage(|_, _, order| Ok(vec![0.0; order.stretch.len()]))?;
        self.loads.expect(if has_record { contents.step } else { 0 });
        Ok(())
    }

    fn prepare_to_save(&mut self) -> Result<()> {
        self.stage(|flow, source, order| {
            let model = flow.model();
            order.collect(flow.context.comm, |place| match source {
                Source::Nodes { is_previous: false, nth } => model.state[place].0[nth],
                Source::Nodes { is_previous: true, nth } => flow.previous[place].0[nth],
                Source::Elements { age, axis } => {
                    model.history[place / LANES][age][axis].0[place % LANES]
                }
            })
        })
    }

    fn state_arrays(&self) -> Vec<StateArray> {
        self.staged.iter().map(|staged| staged.array.clone()).collect()
    }

    fn state_scalars(&self) -> BTreeMap<String, f64> {
        let mut scalars = self.newton.course.scalars();
        scalars.insert("residual".into(), self.newton.residual);
        scalars
    }

    fn save_row(&self, array: usize, row: Region, values: &mut [f64]) {
        values.copy_from_slice(&self.staged[array].values[self.staged[array].array.places(row)]);
    }

    fn restore_row(&mut self, array: usize, row: Region, values: &[f64]) {
        let places = self.staged[array].array.places(row);
        self.staged[array].values[places].copy_from_slice(values);
    }

    fn restored(&mut self, contents: &Contents) -> Result<()> {
        let (comm, orders, sources) = (self.context.comm, self.orders()?, self.sources());
        let (staged, model) = (std::mem::take(&mut self.staged), &mut self.newton.equations.model);
        for (source, Stretch { values, .. }) in sources.iter().zip(&staged) {
            source.order(&orders).spread(comm, values, |place, value| match *source {
                Source::Nodes { is_previous: false, nth } => model.state[place].0[nth] = value,
                Source::Nodes { is_previous: true, nth } => self.previous[place].0[nth] = value,
                Source::Elements { age, axis } => {
                    model.history[place / LANES][age][axis].0[place % LANES] = value
                }
            })?;
        }
        if let Some(loads) = staged.get(sources.len()) {
            self.loads.values.clone_from(&loads.values);
            self.loads.restored(comm)?;
        }
        self.newton.equations.links.ghosts.gather(&mut model.state)?;
        (self.step, self.newton.course) = (contents.step, Course::restored(contents)?);
        self.newton.residual = match model.problem.time_step {
            None => {
                self.newton.equations.impose_velocities(0.0)?;
                self.newton.equations.evaluate()?.residual
            }
            Some(_) => contents.scalars.get("residual").copied().unwrap_or_default(),
        };
        Ok(())
    }
}
