//! The fields that the output shows.

use haloflux_core::Result;
use haloflux_core::comm::{ByRank, Comm, IntOp, sparse_all_to_all};
use haloflux_core::grid::{Grid, Index, Region};
use haloflux_core::reduce::ExactSum;
use haloflux_io::checkpoint::{Element, SolverState, StateArray};
use haloflux_io::{FieldInfo, FieldKind, GridFields, Placement};

use crate::network::{Quad, Solve};
use crate::pores::{Mask, Sizes, radius_of};
use crate::sample::Sample;

/// The flow that is shown is that of water, in Pa s, under a gradient of 1 Pa/m.
const VISCOSITY: f64 = 1e-3;

pub(super) const FIELDS: [FieldInfo; 4] = [
    FieldInfo::new("velocity", "m/s", FieldKind::Vector),
    FieldInfo::new("pressure", "Pa", FieldKind::Scalar),
    FieldInfo::new("solid", "", FieldKind::Mask),
    FieldInfo::new("pore_diameter", "m", FieldKind::Scalar).on_request(),
];
pub(super) const VELOCITY: usize = 0;
pub(super) const DIAMETER: usize = 3;

pub(super) fn placement(sample: &Sample) -> Placement {
    Placement::uniform(sample.crop.lo.map(|own| own as f64 * sample.voxel), [sample.voxel; 3], "m")
}

pub(super) struct Fields {
    pub pores: Mask,
    pub sizes: Sizes,
    placement: Placement,
    voxel: f64,
    /// The first flow at each of this rank's pores, in order, or nothing before it has begun.
    pub flow: Vec<Quad>,
    /// The pores before each row.
    starts: Vec<usize>,
}

/// A voxel on its way from its brick to the grid: its id in two halves, its values and its dissipation.
type Record = [u32; 7];
/// The records travel in so many batches, so that they do not set the peak of the memory.
const BATCHES: usize = 8;

impl Fields {
    pub fn new(sample: &Sample, pores: Mask, sizes: Sizes) -> Self {
        let mut starts = vec![0];
        for row in pores.grid().chunk().cells.rows() {
            starts.push(
                starts[starts.len() - 1] + pores.row(row).iter().filter(|&&own| own == 1).count(),
            );
        }
        Self {
            pores,
            sizes,
            placement: placement(sample),
            voxel: sample.voxel,
            flow: Vec::new(),
            starts,
        }
    }

    /// The place of the first pore at or after a `cell`.
    fn place_of(&self, cell: Index) -> usize {
        let owned = self.pores.grid().chunk().cells;
        let before = Region::single(cell).with_range(0, owned.lo[0]..cell[0] + 1);
        let marks = &self.pores.row(before)[..before.len() - 1];
        self.starts[owned.row_number(cell)]
            + marks.iter().map(|&own| u32::from(own)).sum::<u32>() as usize
    }

    /// Collective. Gives the diameter of the pores in which half of the work of a flow is lost, in voxels, and keeps that flow if it `is_shown`.
    pub fn take_up(&mut self, comm: &dyn Comm, solve: &mut Solve, is_shown: bool) -> Result<f64> {
        let (grid, dissipation) = (self.pores.grid().clone(), solve.dissipation()?);
        if is_shown {
            self.flow = vec![Quad::ZERO; self.starts[self.starts.len() - 1]];
        }
        let (mut heats, mut last) = (vec![ExactSum::default(); self.sizes.counts.len()], None);
        for batch in 0..BATCHES {
            let mut leaving = ByRank::<Vec<Record>>::default();
            for (node, cell, values) in solve.voxels([batch, BATCHES]) {
                let (id, [u, v, w, pressure]) =
                    (grid.domain().id(cell), values.0.map(f32::to_bits));
                let owner = if grid.chunk().cells.contains(cell) {
                    Some(comm.rank())
                } else {
                    grid.decomposition().owner(cell)
                };
                leaving.entry(owner.expect("a pore lies in the sample")).push([
                    (id >> 32) as u32,
                    id as u32,
                    u,
                    v,
                    w,
                    pressure,
                    dissipation[node].to_bits(),
                ]);
            }
            for [high, low, values @ .., heat] in
                sparse_all_to_all(comm, leaving)?.into_values().flatten()
            {
                let cell = grid.domain().index_of(u64::from(high) << 32 | u64::from(low));
                heats[usize::from(self.sizes.classes[cell])].add(f32::from_bits(heat).into());
                if is_shown {
                    let next =
                        last.filter(|&(before, _)| before == [cell[0] - 1, cell[1], cell[2]]);
                    let place = next.map_or_else(|| self.place_of(cell), |(_, place)| place + 1);
                    (self.flow[place], last) =
                        (Quad(values.map(f32::from_bits)), Some((cell, place)));
                }
            }
        }
        let heats = ExactSum::totals_by(heats, |words| comm.all_reduce(words, IntOp::Sum))?;
        Ok(median_diameter(&heats))
    }

    /// Collective.
    pub fn register(&mut self, state: &mut SolverState) -> Result<()> {
        self.flow.resize(self.starts[self.starts.len() - 1], Quad::ZERO);
        let (domain, owned) = (*self.grid().domain(), self.grid().chunk().cells);
        for (lane, name) in
            ["velocity_x", "velocity_y", "velocity_z", "pressure"].into_iter().enumerate()
        {
            state.array(StateArray::new(name, Element::F32, domain, owned), |row, stored| {
                let mut values = Vec::from_iter(self.flow_along(row).map(|own| own.0[lane]));
                stored.copy(&mut values);
                let (first, pores) = (
                    self.place_of(row.lo),
                    values.into_iter().zip(self.pores.row(row)).filter(|own| *own.1 == 1),
                );
                self.flow[first..]
                    .iter_mut()
                    .zip(pores)
                    .for_each(|(own, (value, _))| own.0[lane] = value);
            })?;
        }
        Ok(())
    }

    pub fn flow_along(&self, row: Region) -> impl Iterator<Item = Quad> {
        let mut flow = self.flow.get(self.place_of(row.lo)..).unwrap_or_default().iter();
        self.pores.row(row).iter().map(move |&own| {
            if own == 1 { flow.next().copied().unwrap_or_default() } else { Quad::ZERO }
        })
    }
}

/// In voxels, if each class has this weight.
pub(super) fn median_diameter(weights: &[f64]) -> f64 {
    let mut left = 0.5 * weights.iter().sum::<f64>();
    let median = weights.iter().position(|weight| {
        left -= weight;
        left < 0.0
    });
    median.map_or(0.0, |class| 2.0 * radius_of(class as u8))
}

impl GridFields for Fields {
    fn grid(&self) -> &Grid {
        self.pores.grid()
    }

    fn placement(&self) -> Placement {
        self.placement
    }

    fn fields(&self) -> &[FieldInfo] {
        &FIELDS
    }

    fn read_row(&self, field: usize, row: Region, values: &mut [f64]) {
        let (voxel, speed) = (self.voxel, self.voxel * self.voxel / VISCOSITY);
        match FIELDS[field].name {
            "velocity" => values.as_chunks_mut().0.iter_mut().zip(self.flow_along(row)).for_each(
                |(own, Quad([u, v, w, _]))| *own = [u, v, w].map(|own| speed * f64::from(own)),
            ),
            "pressure" => values
                .iter_mut()
                .zip(self.flow_along(row))
                .for_each(|(own, Quad([.., pressure]))| *own = voxel * f64::from(pressure)),
            "solid" => values
                .iter_mut()
                .zip(self.pores.row(row))
                .for_each(|(own, &is_pore)| *own = f64::from(1 - is_pore)),
            _ => values.iter_mut().zip(self.sizes.classes.row(0, row)).for_each(|(own, &class)| {
                *own = if class == 0 { 0.0 } else { 2.0 * voxel * radius_of(class) }
            }),
        }
    }
}
