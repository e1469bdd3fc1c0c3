//! One level of the multigrid: its parts, its state, and the passes over them.

mod assembly;
mod batching;
mod boundaries;
mod halo;
mod newton_passes;
mod passes;
mod turning;

use std::ops::Range;
use std::sync::{Arc, Mutex};

use haloflux_core::simd::{Four, LANES};
use haloflux_core::team::locked;
use haloflux_core::{Result, Timings};
use haloflux_mesh::{Dual, Image};
use haloflux_run::{Context, LevelSize};

use crate::discretisation::{Convection, Discretisation};
use crate::kernels::PartView;
use crate::lanes::NodeRow;
use crate::part::{Parent, PartBatches};
use crate::physics::{Five, WallLaw};
use crate::problem::Problem;
use crate::walls::Walls;
use assembly::{LevelBuilder, layer};
use halo::{RowGather, Turn, turn_derived, turn_state};

pub(crate) use assembly::surface;
pub(crate) use batching::NodeOrder;
pub(crate) use halo::ROW_VALUES;
pub(crate) use newton_passes::Posed;
pub(crate) use passes::Workspace;

pub(crate) struct Level {
    pub size: LevelSize,
    /// At each slot, and then at each ghost. Its ghosts are always up to date.
    pub state: Vec<NodeRow>,
    /// A turbulence model's [`Eddies`](crate::physics::Eddies) at the same places, if there is one.
    pub eddies: Vec<Four>,
    /// The states of multigrid's stages within a step.
    stages: [Vec<NodeRow>; 2],
    /// What [`derive`](Self::derive) last made of the state.
    pub derived: Vec<NodeRow>,
    geometry: LevelGeometry,
    /// For each part.
    part_states: Vec<Mutex<PartState>>,
    /// Whether the forcing is still the residual that came down.
    is_forcing_due: bool,
    state_halo: RowGather,
    derived_halo: Option<RowGather>,
    eddy_halo: Option<RowGather>,
}

/// What never changes.
struct LevelGeometry {
    scheme: Discretisation,
    parts: Vec<PartBatches>,
    /// Empty if the scheme needs none.
    points: Vec<Four>,
    /// The [`layer`] of each node and ghost. Empty unless MUSCL meets flat cells.
    layers: Vec<Four>,
    wall_law: WallLaw,
}

/// What a part keeps from pass to pass. Only the thread that has the part takes its lock.
#[derive(Default)]
struct PartState {
    /// For each batch. Empty on the finest level.
    forcing: Vec<Five>,
    /// The state that came down. Empty on the finest level.
    restricted: Vec<NodeRow>,
    /// The sums of squares of the residuals at the start of the last step: mass, and all five.
    squares: [f64; 2],
}

impl LevelGeometry {
    fn view<'a>(
        &'a self,
        part: usize,
        state: &'a [NodeRow],
        derived: &'a [NodeRow],
    ) -> PartView<'a> {
        let Self { scheme, parts, points, layers, wall_law } = self;
        PartView {
            scheme,
            part: &parts[part],
            state,
            derived,
            points,
            layers,
            eddies: &[],
            wall_law,
        }
    }
}

impl Level {
    /// Collective. Its state is still to be [`set`](Self::set). For each part, `parents` has its
    /// nodes' volumes on the next level, if there is one.
    pub fn new(
        context: &Context,
        (problem, scheme): (&Problem, Discretisation),
        (dual, walls): (Dual, Walls),
        numbering: &NodeOrder,
        parents: Vec<Vec<Parent>>,
    ) -> Result<Self> {
        let comm = context.comm;
        let builder = LevelBuilder::new(comm, (problem, &scheme), (&dual, numbering), &walls)?;
        let mut parts =
            context.team.map(&Vec::from_iter(0..dual.parts.len()), |&nth| builder.part(nth));
        parts.iter_mut().zip(parents).for_each(|(part, parents)| part.parents = parents);
        let size = LevelSize { owned: dual.owned(), ghosts: dual.ids.len() - dual.owned() };
        let slots = numbering.owned() + size.ghosts;
        let mut points = vec![Four::default(); if scheme.needs_points() { slots } else { 0 }];
        let mut flat = Vec::new();
        if matches!(scheme.convection, Convection::Muscl(_)) {
            let of_part = |nodes: &Range<usize>| {
                Vec::from_iter(
                    nodes.clone().map(|node| layer(&dual, node, scheme.gas.viscosity.is_some())),
                )
            };
            flat = dual.with_ghosts(comm, context.team.map(&dual.parts, of_part).concat())?;
            Image::fill(&dual.images, &mut flat, |motion, layer| motion.turned_four(Four(layer)).0);
        }
        let mut layers =
            vec![Four::default(); if flat.iter().any(|own| own[3] > 0.0) { slots } else { 0 }];
        let free =
            scheme.turbulence.map(|closure| Four([closure.free[0], closure.free[1], 1.0, 0.0]));
        let mut eddies = free.map_or_else(Vec::new, |free| vec![free; slots]);
        for (node, &slot) in numbering.slots.iter().enumerate() {
            if let Some(layer) = layers.get_mut(slot as usize) {
                *layer = Four(flat[node]);
            }
            if let (Some(eddies), Some(&distance)) =
                (eddies.get_mut(slot as usize), walls.distances.get(node))
            {
                eddies.0[2..].copy_from_slice(&[distance, walls.heights[node]]);
            }
            if let (Some(point), [x, y, z]) = (points.get_mut(slot as usize), dual.points[node]) {
                *point = Four([x, y, z, 0.0]);
            }
        }
        let mut images = dual.images.clone();
        images.iter_mut().for_each(|image| image.source = numbering.slots[image.source] as usize);
        let images = Arc::<[Image]>::from(images);
        let lists = dual
            .ghost_lists(comm)?
            .rearranged(slots - images.len(), |node| numbering.slots[node] as usize);
        // The dual is as large as the parts, so it goes before the state comes.
        drop(dual);
        let state = NodeRow::of_primitives(problem.stream.primitives());
        let rows = scheme.derived_rows();
        let gather = |values, turn: Turn| {
            RowGather::new(context, (&lists, &images), &parts, values, (turn, scheme))
        };
        let wall_law = WallLaw::new(problem.stream.flow.prandtl(), scheme.turbulence.is_some());
        let stage = || vec![state; if problem.starts_with_newton { 0 } else { slots }];
        Ok(Self {
            size,
            state: vec![state; slots],
            eddies,
            stages: [stage(), stage()],
            derived: vec![NodeRow::default(); rows * slots],
            part_states: parts.iter().map(|_| Mutex::default()).collect(),
            is_forcing_due: false,
            state_halo: gather(ROW_VALUES, turn_state)?,
            derived_halo: (rows > 0)
                .then(|| gather(rows * ROW_VALUES, turn_derived))
                .transpose()?,
            eddy_halo: free.map(|_| gather(LANES, |_, _, _| {})).transpose()?,
            geometry: LevelGeometry { scheme, parts, points, layers, wall_law },
        })
    }

    pub fn scheme(&self) -> &Discretisation {
        &self.geometry.scheme
    }

    pub fn parts(&self) -> &[PartBatches] {
        &self.geometry.parts
    }

    pub fn wall_law(&self) -> &WallLaw {
        &self.geometry.wall_law
    }

    /// As [`PartBatches::wall_at`], for any owned slot.
    pub fn wall_at(&self, slot: usize) -> ([f64; 3], f64) {
        self.parts()[self.parts().partition_point(|part| part.first <= slot) - 1].wall_at(slot)
    }

    /// Gives its boundaries the problem's values at this time of the case.
    pub fn pose(&mut self, problem: &Problem, time: f64) -> Result<()> {
        let mut batches = self.geometry.parts.iter_mut().flat_map(|part| &mut part.boundary_faces);
        batches.try_for_each(|batch| batch.pose(problem, time))
    }

    /// For each part, the sums of squares of the residuals at the start of the last step: that of
    /// mass, and that of all five.
    pub fn squares(&self) -> impl Iterator<Item = [f64; 2]> {
        self.part_states.iter().map(|state| locked(state).squares)
    }

    /// Of its exchanges.
    pub fn timings(&self) -> Timings {
        let others = [&self.derived_halo, &self.eddy_halo].into_iter().flatten();
        others.fold(self.state_halo.timings(), |sum, halo| sum + halo.timings())
    }
}
