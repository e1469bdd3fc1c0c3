//! A flow's checkpoints. Nodes and elements are in the order of the mesh.

use std::collections::BTreeMap;

use haloflux_core::Result;
use haloflux_core::grid::{Domain, Region};
use haloflux_core::simd::LANES;
use haloflux_io::checkpoint::{Contents, Element, Resumable, StateArray};
use haloflux_mesh::FileOrder;

use super::Flow;
use crate::newton::Course;

const AXES: [&str; 3] = ["x", "y", "z"];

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
            Self::Nodes { is_previous, nth } => (is_previous, format!("velocity_{}", AXES[nth])),
            Self::Elements { age, axis } => (age > 0, format!("subscale_{}", AXES[axis])),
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
            let array =
                StateArray::new(source.name::<N>(), Element::F64, order.domain, order.stretch);
            Ok(Stretch { array, values: values(self, source, order)? })
        };
        self.staged = self.sources().into_iter().map(stage).collect::<Result<_>>()?;
        let loads = self.record.samples.as_flattened().as_flattened();
        if !loads.is_empty() {
            let values = if self.context.comm.rank() == 0 { loads.to_vec() } else { Vec::new() };
            let owned = Region::from_shape([values.len(), 1, 1]);
            let array =
                StateArray::new("loads", Element::F64, Domain::bounded(&[loads.len()])?, owned);
            self.staged.push(Stretch { array, values });
        }
        Ok(())
    }
}

impl Stretch {
    fn places(&self, row: Region) -> std::ops::Range<usize> {
        let start = (row.lo[0] - self.array.owned.lo[0]) as usize;
        start..start + row.len()
    }
}

impl<const N: usize> Resumable for Flow<'_, N> {
    fn expect(&mut self, contents: &Contents) -> Result<()> {
        if self.description.report_file.is_some() {
            self.record.samples = vec![Default::default(); contents.step as usize];
            self.record.reported = Some(contents.step as usize);
        }
        self.stage(|_, _, order| Ok(vec![0.0; order.stretch.len()]))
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
        values.copy_from_slice(&self.staged[array].values[self.staged[array].places(row)]);
    }

    fn restore_row(&mut self, array: usize, row: Region, values: &[f64]) {
        let places = self.staged[array].places(row);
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
            let bytes = comm.broadcast(bytemuck::cast_slice(&loads.values))?;
            bytemuck::cast_slice_mut(&mut self.record.samples).copy_from_slice(&bytes);
        }
        self.newton.equations.links.ghosts.gather(&mut model.state)?;
        (self.step, self.newton.course) = (contents.step, Course::restored(&contents.scalars)?);
        self.newton.residual = match model.problem.time_step {
            None => self.newton.equations.evaluate()?.residual,
            Some(_) => contents.scalars.get("residual").copied().unwrap_or_default(),
        };
        Ok(())
    }
}
