//! One level of the multigrid: its parts, its state, and the passes over them.

mod assembly;
mod batching;
mod halo;
mod passes;

use std::sync::Mutex;

use haloflux_core::exchange::IndexLists;
use haloflux_core::simd::Four;
use haloflux_core::team::locked;
use haloflux_core::{Result, Timings};
use haloflux_mesh::Dual;
use haloflux_run::{Context, LevelSize};

use crate::discretisation::Discretisation;
use crate::kernels::PartView;
use crate::lanes::NodeRow;
use crate::part::{Parent, PartBatches};
use crate::physics::Five;
use crate::problem::Problem;
use assembly::LevelBuilder;
use halo::RowGather;

pub(crate) use assembly::surface;
pub(crate) use batching::NodeOrder;
pub(crate) use halo::ROW_VALUES;
pub(crate) use passes::Workspace;

/// No id of a node has this bit.
const IDLE: u64 = 1 << 63;

pub(crate) struct Level {
    pub size: LevelSize,
    /// At each slot, and then at each ghost. Its ghosts are always up to date.
    pub state: Vec<NodeRow>,
    /// The states of the stages within a step.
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
}

/// What never changes.
struct LevelGeometry {
    scheme: Discretisation,
    parts: Vec<PartBatches>,
    /// Empty if the scheme needs none.
    points: Vec<Four>,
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
        let Self { scheme, parts, points } = self;
        PartView { scheme, part: &parts[part], state, derived, points }
    }
}

impl Level {
    /// Collective. Its state is still to be [`set`](Self::set). For each part, `parents` has its
    /// nodes' volumes on the next level, if there is one.
    pub fn new(
        context: &Context,
        (problem, scheme): (&Problem, Discretisation),
        dual: Dual,
        numbering: &NodeOrder,
        parents: Vec<Vec<Parent>>,
    ) -> Result<Self> {
        let comm = context.comm;
        let builder = LevelBuilder::new(comm, (problem, &scheme), (&dual, numbering))?;
        let parts =
            context.team.map(&Vec::from_iter(0..dual.parts.len()), |&nth| builder.part(nth));
        let mut parts: Vec<PartBatches> = comm.agree(parts.into_iter().collect())?;
        parts.iter_mut().zip(parents).for_each(|(part, parents)| part.parents = parents);
        let size = LevelSize { owned: dual.owned(), ghosts: dual.ids.len() - dual.owned() };
        let slots = numbering.owned() + size.ghosts;
        let idle = IDLE | (comm.rank() as u64) << u32::BITS;
        let mut ids = Vec::from_iter((0..slots as u64).map(|slot| idle | slot));
        let mut points = vec![Four::default(); if scheme.needs_points() { slots } else { 0 }];
        for (node, &slot) in numbering.slots.iter().enumerate() {
            ids[slot as usize] = dual.ids[node];
            if let (Some(point), [x, y, z]) = (points.get_mut(slot as usize), dual.points[node]) {
                *point = Four([x, y, z, 0.0]);
            }
        }
        // The dual is as large as the parts, so it goes before the state comes.
        drop(dual);
        let lists = IndexLists::new(comm, &ids[..numbering.owned()], &ids[numbering.owned()..])?;
        let state = NodeRow::of_primitives(problem.stream.primitives());
        let rows = scheme.derived_rows();
        let gather = |rows| RowGather::new(context, &lists, &parts, rows);
        Ok(Self {
            size,
            state: vec![state; slots],
            stages: [vec![state; slots], vec![state; slots]],
            derived: vec![NodeRow::default(); rows * slots],
            part_states: parts.iter().map(|_| Mutex::default()).collect(),
            is_forcing_due: false,
            state_halo: gather(1)?,
            derived_halo: (rows > 0).then(|| gather(rows)).transpose()?,
            geometry: LevelGeometry { scheme, parts, points },
        })
    }

    pub fn scheme(&self) -> &Discretisation {
        &self.geometry.scheme
    }

    /// For each part, the sums of squares of the residuals at the start of the last step: that of
    /// mass, and that of all five.
    pub fn squares(&self) -> impl Iterator<Item = [f64; 2]> {
        self.part_states.iter().map(|state| locked(state).squares)
    }

    /// Of its exchanges.
    pub fn timings(&self) -> Timings {
        let derived = self.derived_halo.as_ref().map(RowGather::timings);
        self.state_halo.timings() + derived.unwrap_or_default()
    }
}
