//! A side with a given pressure, by anti-bounce-back (Ginzburg and others, 2008).
//!
//! The velocity and the viscous stress are those of the cell, so a developed flow leaves undisturbed.
//! That alone leaves the velocity along the side free to drift. So it is either braked, which is
//! exact for a straight duct, or some equilibrium is mixed in, which takes the shear stress to zero.

use std::ops::Range;

use haloflux_core::Result;
use haloflux_core::grid::{Index, Region};
use haloflux_core::simd::Real;
use haloflux_io::space::dot;

use super::rule::{Note, Rules, Weights};
use super::{Slots, cells_at};
use crate::StencilKind;
use crate::by_row::ByRow;
use crate::face::Face;
use crate::kernel::{Pass, for_each_velocity};
use crate::problem::Problem;
use crate::sides::{Condition, Outflow};
use crate::stencil::SOUND_SPEED;
use crate::stencil::{Stencil, opposite, with_stencil};
use crate::storage::Site;
use crate::streaming::Parity;

/// Below this tau the rule alone lets a mode grow at the outlet, so equilibrium is mixed in, up to
/// the share below. A share of 0.05 still blew up, and one of 1 let backflow grow.
const DAMPED_BELOW: f64 = 0.56;
const MOST_DAMPING: f64 = 0.5;
/// The least share where nothing brakes the velocity along the side.
const LEAST_FREE_DAMPING: f64 = 0.1;
/// The brake is that of a wall at rest: 2 w c·u over the squared speed of sound. Twice this blew up.
const BRAKE: f64 = 6.0;

struct Cell {
    index: Index,
    /// One bit for each velocity that has a rule.
    links: u32,
    /// Its outward speed, averaged over the recent past.
    mean_outflow: Note,
}

pub(crate) struct Outlet {
    pub face: Face,
    pub(super) rules: Rules,
    cells: ByRow<Cell>,
    /// For each parity, the slots of each cell.
    slots: [Vec<usize>; 2],
    stencil: StencilKind,
    /// The density less 1.
    excess: f64,
    /// For one that absorbs sound, the share by which a step moves the mean outflow.
    memory_rate: Option<f64>,
    /// The share of equilibrium in what comes in.
    damping: f64,
    /// On each component of the momentum.
    brakes: [f64; 3],
}

/// In a developed flow the rule holds its density at the cells' centres. Where the side opposite is
/// an outlet too, that would shorten the fall between them by a cell.
fn half_a_cell_inwards(problem: &Problem, face: Face, excess: f64) -> f64 {
    match problem.side(Face { end: 1 - face.end, ..face }) {
        Condition::Outlet(Outflow { excess: far, .. }) => {
            excess + 0.5 * (far - excess) / problem.domain.shape()[face.axis] as f64
        }
        _ => excess,
    }
}

impl Outlet {
    pub(super) fn new(
        site: Site,
        face: Face,
        Outflow { excess, is_absorbing, is_normal }: Outflow,
        slots: Slots,
    ) -> Result<Self> {
        let (problem, chunk) = (site.problem, site.grid.chunk().cells);
        let sponge = problem.sponge.as_ref().filter(|sponge| sponge.faces.contains(&face));
        let tau = site.fluid.tau + sponge.map_or(0.0, |sponge| 3.0 * sponge.viscosity);
        let least = if is_normal { 0.0 } else { LEAST_FREE_DAMPING };
        let damping = (10.0 * (DAMPED_BELOW - tau)).clamp(least, MOST_DAMPING);
        let mut outlet = Self {
            face,
            rules: Rules::new(chunk),
            cells: ByRow::new(chunk),
            slots: Default::default(),
            stencil: problem.stencil,
            excess: half_a_cell_inwards(problem, face, excess),
            memory_rate: is_absorbing.then(|| 1.0 / face.crossing_steps(&problem.domain)),
            damping,
            brakes: [0, 1, 2].map(|axis| BRAKE * f64::from(is_normal && axis != face.axis)),
        };
        let half = 0.5 * (1.0 - damping);
        let weights = Weights { incoming: [half; 2], outgoing: [-half, half] };
        for (index, links) in cells_at(site, face) {
            links.iter().for_each(|&q| outlet.rules.add(site, index, q, weights, slots));
            for parity in [Parity::Local, Parity::Streaming] {
                outlet.slots[parity as usize].extend(
                    (0..problem.stencil.velocities().len()).map(|q| slots(parity, q, index)),
                );
            }
            let cell = Cell {
                index,
                links: links.iter().map(|q| 1 << q).sum(),
                mean_outflow: Note::default(),
            };
            cell.mean_outflow.set(-dot(problem.initial.at(index)?.1, face.inwards()));
            outlet.cells.push(index, cell);
        }
        Ok(outlet)
    }

    /// # Safety
    /// As for [`Rules::before`].
    pub(super) unsafe fn before<T: Real>(&self, pass: Pass<T>, rows: Range<usize>) {
        // SAFETY: the caller's promise.
        unsafe {
            self.rules.before(pass, rows.clone(), 0.0);
            with_stencil!(self.stencil, L => self.add_pressure::<T, L>(pass, rows));
        }
    }

    /// A wave that leaves has a density of its velocity over the speed of sound. An absorbing
    /// outlet lets the density follow that, and returns to its own in the time that sound takes to
    /// cross the domain, as Poinsot and Lele's does (1992).
    ///
    /// # Safety
    /// As for [`Rules::before`].
    unsafe fn add_pressure<T: Real, L: Stencil>(&self, pass: Pass<T>, rows: Range<usize>) {
        let (places, count, inwards) =
            (self.cells.places(rows.clone()), L::VELOCITIES.len(), self.face.inwards());
        let slots = self.slots[pass.parity as usize][places.start * count..].chunks_exact(count);
        let mut rules = self.rules.0.of_rows(rows).iter();
        let along = |q: usize| L::VELOCITIES[q].map(|along| along as f64);
        for (cell, slots) in self.cells.entries[places].iter().zip(slots) {
            // SAFETY: the caller's promise.
            let population = |q: usize| unsafe { pass.get(slots[q]) };
            let (mut excess, mut momentum) = (population(0), [0.0; 3]);
            for_each_velocity!(L, |q| {
                if q % 2 == 1 {
                    let [one, other] = [population(q), population(opposite(q))];
                    excess += one + other;
                    for axis in (0..3).filter(|&axis| L::VELOCITIES[q][axis] != 0) {
                        momentum[axis] += along(q)[axis] * (one - other);
                    }
                }
            });
            let (volume, mut held) = (1.0 / (1.0 + excess), self.excess);
            let u = momentum.map(|along| along * volume);
            if let Some(rate) = self.memory_rate {
                let surge = -dot(u, inwards) - cell.mean_outflow.get();
                cell.mean_outflow.set(cell.mean_outflow.get() + rate * surge);
                held += surge * (1.0 / SOUND_SPEED);
            }
            let squared = 1.5 * dot(u, u);
            let braking = [0, 1, 2].map(|axis| self.brakes[axis] * momentum[axis]);
            for_each_velocity!(L, |q| {
                if cell.links >> q & 1 == 1
                    && let Some(rule) = rules.next()
                {
                    let moving = 4.5 * dot(along(q), u) * dot(along(q), u) - squared;
                    let bounced = 2.0 * L::WEIGHTS[q] * (held - excess) * (1.0 + moving);
                    let equilibrium = L::WEIGHTS[q]
                        * (held + (1.0 + held) * moving + 3.0 * dot(along(q), momentum));
                    let damped = bounced + self.damping * (equilibrium - bounced);
                    rule.sum.set(rule.sum.get() + damped - L::WEIGHTS[q] * dot(along(q), braking));
                }
            });
        }
    }

    /// Whether it has a state of its own.
    pub fn is_absorbing(&self) -> bool {
        self.memory_rate.is_some()
    }

    /// Its cells in an owned row next to it, each after its place in the row.
    fn cells_in(&self, row: Region) -> impl Iterator<Item = (usize, &Cell)> {
        let cells = self.cells.entries[self.cells.places_in_row_of(row.lo)].iter();
        cells
            .filter(move |cell| row.contains(cell.index))
            .map(move |cell| ((cell.index[0] - row.lo[0]) as usize, cell))
    }

    /// That state along such a row. Solid cells get zero.
    pub fn save_row(&self, row: Region, values: &mut [f64]) {
        values.fill(0.0);
        self.cells_in(row).for_each(|(nth, cell)| values[nth] = cell.mean_outflow.get());
    }

    pub fn restore_row(&mut self, row: Region, values: &[f64]) {
        self.cells_in(row).for_each(|(nth, cell)| cell.mean_outflow.set(values[nth]));
    }
}
