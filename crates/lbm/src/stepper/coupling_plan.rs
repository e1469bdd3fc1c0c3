//! Finds which port of a parent serves each link of a patch's rim.

use std::array::from_fn;

use haloflux_core::bytemuck::{Pod, Zeroable};
use haloflux_core::comm::{Comm, Rank, ask};
use haloflux_core::exchange::{Exchange, IndexLists, Plan};
use haloflux_core::grid::{Grid, Index, Region};
use haloflux_core::reduce::ExactSum;
use haloflux_core::{Error, Result};

use super::coupling::{Coupling, MassRepair};
use super::lattice::Lattice;
use super::port_runs::{Entry, Port, PortRuns};
use crate::boundary::{Note, PortSlots, Ports, Rim};
use crate::flags::{CellFlags, handed_pushes, push};
use crate::model::stencil::{MOST_VELOCITIES, opposite, upstream};
use crate::model::streaming::Parity;
use crate::model::{ByRow, FLUID};
use crate::setup::{LinkEnd, Problem};

/// One of the two patches that an interface joins.
pub(crate) struct Shore<'a> {
    pub problem: &'a Problem,
    pub grid: &'a Grid,
    pub cells: CellFlags<'a>,
    pub lattice: &'a mut dyn Lattice,
}

/// Asks a port to serve the entry that a link has for one of its two steps.
#[derive(Clone, Copy, Pod, Zeroable)]
#[bytemuck(crate = "haloflux_core::bytemuck")]
#[repr(C)]
struct Claim {
    /// The port's [`Shore::id`].
    port: u64,
    /// Sets the order of the port's entries, whatever the ranks.
    order: u64,
    /// The rank of the link, and the place of the entry there.
    entry: [u32; 2],
    /// The offset from the middle of the port's link to that of this one, in quarters of a coarse cell.
    offset: [i16; 3],
    /// 1 if its own port is in a solid, and this is the nearest.
    is_stray: i16,
}

/// The places in a distributed list that a rank reads: its own, and after those the ghosts of other ranks'.
struct Places {
    rank: Rank,
    owned: usize,
    ghosts: Vec<u64>,
}

impl Places {
    const RANK_SHIFT: u32 = 32;

    fn of(&mut self, owner: Rank, place: u32) -> u32 {
        if owner == self.rank {
            return place;
        }
        self.ghosts.push((owner as u64) << Self::RANK_SHIFT | u64::from(place));
        (self.owned + self.ghosts.len() - 1) as u32
    }

    /// Collective. The list, and the plan that fills its ghosts.
    fn finish(self, comm: &dyn Comm) -> Result<(Vec<Note>, Plan)> {
        let count = self.owned + self.ghosts.len();
        let too_many =
            Error::Input("one rank has over 2^32 links between two levels: use more ranks".into());
        comm.agree(u32::try_from(count).map_err(|_| too_many))?;
        let owned = Vec::from_iter(((self.rank as u64) << Self::RANK_SHIFT..).take(self.owned));
        let plan = IndexLists::of_rising(comm, &owned, &self.ghosts)?.gather(1);
        Ok(((0..count).map(|_| Note::default()).collect(), plan))
    }
}

impl Shore<'_> {
    /// The links of one velocity follow one another along a row, as their slots do.
    fn id(&self, cell: Index, q: usize) -> u64 {
        let (number, row) = (self.problem.domain.id(cell), self.problem.domain.shape()[0] as u64);
        (number / row * MOST_VELOCITIES as u64 + q as u64) * row + number % row
    }

    fn link(&self, id: u64) -> (Index, usize) {
        let (count, row) = (MOST_VELOCITIES as u64, self.problem.domain.shape()[0] as u64);
        (
            self.problem.domain.index_of(id / row / count * row + id % row),
            (id / row % count) as usize,
        )
    }

    fn owner(&self, id: u64) -> Rank {
        self.grid
            .decomposition()
            .owner(self.link(id).0)
            .expect("a patch lies well within its parent")
    }

    /// The cell and the velocity that some beyond mirrors and periodic sides stand for. `None` beyond any other side.
    fn folded(&self, mut cell: Index, mut velocity: Index) -> Option<(Index, Index)> {
        for axis in 0..3 {
            let (edge, [low, high]) =
                (self.problem.domain.region().hi[axis], self.problem.mirrors.is_mirror[axis]);
            if low && cell[axis] < 0 || high && cell[axis] >= edge {
                cell[axis] = if cell[axis] < 0 { -1 } else { 2 * edge - 1 } - cell[axis];
                velocity[axis] = -velocity[axis];
            }
        }
        Some((self.problem.domain.wrap(cell)?, velocity))
    }

    /// The claim of the link along which `q` comes to a fine cell, in its first or second `step`.
    fn claim(&self, parent: &Shore, (cell, q): (Index, usize), step: i64) -> Option<Claim> {
        let (velocity, ratios) =
            (self.problem.stencil.velocities()[q], self.problem.domain.ratios(2));
        let (child, velocity) =
            self.folded(upstream(cell, velocity.map(|along| (step + 1) * along)), velocity)?;
        let offset = |axis: usize| {
            (ratios[axis] - 1) * (2 * (child[axis] % 2) - 1) + velocity[axis] * (2 * step - 1)
        };
        Some(Claim {
            port: parent.id(
                from_fn(|axis| child[axis] / ratios[axis]),
                self.problem.stencil.number_of(velocity),
            ),
            order: 2 * self.id(cell, q) + step as u64,
            offset: from_fn(|axis| offset(axis) as i16),
            entry: [0; 2],
            is_stray: 0,
        })
    }

    /// Collective. The links of this patch's rim that the `parent` has fluid for, and the two claims of each.
    fn claims(&self, comm: &dyn Comm, parent: &Shore) -> Result<(Vec<LinkEnd>, Vec<Claim>)> {
        let window = self.grid.decomposition().window();
        let (mut links, mut wishes) = (Vec::new(), Vec::new());
        let mut handed = Vec::from_iter(self.cells.cuts.handed_links(self.grid.chunk().cells));
        handed.sort_unstable_by_key(|&([x, y, z], q)| (z, y, q, x));
        for link @ (cell, q) in handed {
            let velocity = self.problem.stencil.velocities()[q];
            let is_outer = self
                .folded(upstream(cell, velocity), velocity)
                .is_some_and(|end| !window.contains(end.0));
            if let Some(near) = self.claim(parent, link, 0).filter(|_| is_outer) {
                links.push(link);
                wishes.extend([near, self.claim(parent, link, 1).unwrap_or(near.strayed())]);
            }
        }
        let ports = Vec::from_iter(wishes.iter().map(|wish| wish.port));
        let is_fluid = |&port: &u64| u8::from(parent.cells.solid[parent.link(port).0] == FLUID);
        let are_fluid = ask(comm, &ports, &|&port| parent.owner(port), &mut |all| {
            Ok(all.iter().map(is_fluid).collect())
        })?;
        let (mut served, mut claims) = (Vec::new(), Vec::new());
        for ((link, wishes), are_fluid) in
            links.into_iter().zip(wishes.chunks(2)).zip(are_fluid.chunks(2))
        {
            if are_fluid[0] == 1 {
                served.push(link);
                claims.extend([
                    wishes[0],
                    if are_fluid[1] == 1 { wishes[1] } else { wishes[0].strayed() },
                ]);
            }
        }
        for (nth, claim) in claims.iter_mut().enumerate() {
            claim.entry = [comm.rank(), nth % 2 * served.len() + nth / 2].map(|own| own as u32);
        }
        Ok((served, claims))
    }

    /// Whether the link of a port is open, and is handed to a finer patch.
    fn kind_of(&self, (cell, q): (Index, usize)) -> [bool; 2] {
        let (CellFlags { solid, cuts }, mirrors) = (self.cells, &self.problem.mirrors);
        let (end, _) =
            mirrors.reflected_end(cell, opposite(q), mirrors.reflected_axes(cell, opposite(q)));
        [solid[end] == FLUID && !cuts.is_cut(cell, opposite(q)), cuts.is_handed(cell, opposite(q))]
    }
}

impl Claim {
    /// A first step's claim, for the second.
    fn strayed(self) -> Self {
        Self { order: self.order + 1, is_stray: 1, ..self }
    }
}

impl Coupling {
    /// Collective. Gives the `patch` its rim, and its `parent` the ports round that `hole`.
    pub fn new(comm: &dyn Comm, parent: Shore, patch: Shore, hole: Region) -> Result<Self> {
        let ((links, wishes), mut claims) = (patch.claims(comm, &parent)?, Vec::<Claim>::new());
        ask(comm, &wishes, &|wish| parent.owner(wish.port), &mut |all| {
            claims = all.to_vec();
            Ok(vec![0_u8; all.len()])
        })?;
        claims.sort_unstable_by_key(|claim| (claim.port, claim.order));
        let mut places = Places { rank: comm.rank(), owned: wishes.len(), ghosts: Vec::new() };
        let mut plan = PortPlan::new(&parent, &claims, hole, &mut places);
        let (entries, up) = places.finish(comm)?;
        let (sent, sideways) = plan.find_slopes(comm, &parent)?;
        let repair = plan.repair(comm, (&parent, &patch), hole)?;
        let exchanges = [
            Exchange::new(comm, sideways.beside_fields())?,
            Exchange::new(comm, up.clone().reversed().beside_fields())?,
            Exchange::new(comm, up.beside_fields())?,
        ];
        let slot =
            |(cell, q)| (cell, patch.lattice.slot(patch.cells.solid, (Parity::Local, q), cell));
        let rim = Rim::new(
            patch.grid.chunk().cells,
            &Vec::from_iter(links.into_iter().map(slot)),
            entries,
        );
        patch.lattice.boundaries_mut().rim = rim;
        let PortPlan { ports, slots, entries, children, .. } = plan;
        let all = &mut parent.lattice.boundaries_mut().ports;
        all.push(Ports { slots, sent });
        Ok(Self {
            child: all.len() - 1,
            ports: PortRuns::new(&ports, &entries, children),
            exchanges,
            repair,
            timings: Default::default(),
        })
    }
}

/// A rank's ports to one patch, as they are set up.
struct PortPlan {
    ports: Vec<Port>,
    ids: Vec<u64>,
    slots: ByRow<PortSlots>,
    entries: Vec<Entry>,
    children: usize,
    /// The ports whose entries lie evenly round them on one face of the hole, with the axes of that face.
    sloped: Vec<(usize, [usize; 2])>,
    /// The ports that do not balance by themselves, and the cells of those among them that a wall disturbs.
    uneven: Vec<u32>,
    rough: Vec<Index>,
}

impl PortPlan {
    /// `claims` are in order.
    fn new(parent: &Shore, claims: &[Claim], hole: Region, places: &mut Places) -> Self {
        let (ports, ids, entries, sloped, uneven, rough) = Default::default();
        let (slots, children) =
            (ByRow::new(parent.grid.chunk().cells), 1 << parent.problem.units.dimensions);
        let mut plan = Self { ports, ids, slots, entries, children, sloped, uneven, rough };
        for own in claims.chunk_by(|one, other| one.port == other.port) {
            let (link @ (cell, q), nth) = (parent.link(own[0].port), plan.ports.len());
            let ([is_open, is_covered], has_strays) =
                (parent.kind_of(link), own.iter().any(|claim| claim.is_stray == 1));
            let is_whole = is_covered && own.len() == children;
            plan.uneven.extend((!is_whole).then_some(nth as u32));
            plan.rough.extend((!is_whole && (has_strays || !is_open)).then_some(cell));
            let is_even =
                (0..3).all(|axis| own.iter().map(|claim| claim.offset[axis]).sum::<i16>() == 0);
            let across =
                Vec::from_iter((0..3).filter(|&axis| !hole.range(axis).contains(&cell[axis])));
            let mut axes = [0; 2];
            if let ([normal], true) = (&across[..], is_whole && is_even && !has_strays) {
                axes = [(normal + 1) % 3, (normal + 2) % 3];
                plan.sloped.push((nth, axes));
            }
            let first = plan.entries.len();
            plan.entries.extend(own.iter().map(
                |&Claim { entry: [rank, place], offset, .. }| Entry {
                    place: places.of(rank as Rank, place),
                    offsets: axes.map(|axis| offset[axis] as i8),
                    stride: 0,
                },
            ));
            let (entries, slopes) = (first..plan.entries.len(), [([nth as u32; 2], 0.0); 2]);
            plan.ports.push(Port { entries, is_covered, slopes });
            plan.ids.push(own[0].port);
            let slot =
                |parity| parent.lattice.slot(parent.cells.solid, (parity, opposite(q)), cell);
            let push = push(parent.problem, parent.cells, cell, opposite(q)).unwrap_or(0.0);
            plan.slots.push(
                cell,
                PortSlots { slots: [Parity::Local, Parity::Streaming].map(slot), push },
            );
        }
        plan
    }

    /// Collective. A slope is a central difference, or one-sided where a neighbour has no such port. Gives the list
    /// of what the ports send, and the plan that brings in the neighbours on other ranks.
    fn find_slopes(&mut self, comm: &dyn Comm, parent: &Shore) -> Result<(Vec<Note>, Plan)> {
        let (stencil, mut wanted, mut ids) = (parent.problem.stencil, Vec::new(), Vec::new());
        for &(nth, axes) in &self.sloped {
            let (cell, q) = parent.link(self.ids[nth]);
            for (slope, end) in [(0, 0), (0, 1), (1, 0), (1, 1)] {
                let beside = from_fn(|axis| {
                    cell[axis] + i64::from(axis == axes[slope]) * (2 * end as i64 - 1)
                });
                if let Some((cell, velocity)) = parent.folded(beside, stencil.velocities()[q]) {
                    wanted.push((nth, slope, end));
                    ids.push(parent.id(cell, stencil.number_of(velocity)));
                }
            }
        }
        let place = |id: &u64| self.ids.binary_search(id).map_or(u32::MAX, |place| place as u32);
        let found = ask(comm, &ids, &|&id| parent.owner(id), &mut |all| {
            Ok(all.iter().map(place).collect())
        })?;
        let mut places = Places { rank: comm.rank(), owned: self.ports.len(), ghosts: Vec::new() };
        for (((nth, slope, end), id), place) in
            wanted.into_iter().zip(ids).zip(found).filter(|own| own.1 != u32::MAX)
        {
            let (ends, factor) = &mut self.ports[nth].slopes[slope];
            (ends[end], *factor) =
                (places.of(parent.owner(id), place), if *factor == 0.0 { 0.25 } else { 0.125 });
        }
        places.finish(comm)
    }

    /// Collective. `None` if no wall crosses the interface.
    fn repair(
        &mut self,
        comm: &dyn Comm,
        (parent, patch): (&Shore, &Shore),
        hole: Region,
    ) -> Result<Option<MassRepair>> {
        self.rough.sort_unstable();
        self.rough.dedup();
        let (count, window) =
            (comm.total(self.rough.len() as u64)?, patch.grid.decomposition().window());
        let pushes = |shore: &Shore, is_across: &dyn Fn(Index) -> bool| {
            handed_pushes(shore.problem, shore.cells, shore.grid.chunk().cells, is_across)
        };
        let of_patch = pushes(patch, &|cell| !window.contains(cell))
            .into_iter()
            .map(|push| 2.0 * push / self.children as f64);
        let pushed =
            ExactSum::from_iter(of_patch.chain(pushes(parent, &|cell| hole.contains(cell))));
        let slot =
            |&cell: &Index| parent.lattice.slot(parent.cells.solid, (Parity::Local, 0), cell);
        let (ports, slots) =
            (std::mem::take(&mut self.uneven), self.rough.iter().map(slot).collect());
        Ok((count > 0).then_some(MassRepair { ports, pushed, slots, count }))
    }
}
