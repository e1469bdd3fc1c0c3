//! What diffuses through the closed faces of one scalar: from a boundary with a condition, or from another medium.
//!
//! A conductance counts the true distance to the surface, which is of second order (Gibou and others, 2002). A wall can be
//! as near as it likes, since its flux is that of the cell's next value.

use std::ops::Range;

use haloflux_core::Result;
use haloflux_core::grid::Layout;
use haloflux_core::simd::prefetch_all;
use haloflux_input::values::at_least;
use haloflux_run::scalars::{Scalar, ScalarCondition};

use super::arrays::{Array, step_to};
use super::census::Census;
use super::kernel::MOST_CENTRAL;
use super::media::Medium;
use crate::flags::{Crossing, CutCell, Face, Faces, Overhang};
use crate::model::{ByRow, STEPS_PER_UPDATE, TransferLaw};
use crate::setup::{Border, Problem};

/// A tracer that does not diffuse counts as having this share of the viscosity at a modelled wall.
const LEAST_DIFFUSIVITY: f64 = 1e-12;

/// Beside a medium that conducts over so many times worse, heat flows along the surface, and hardly across it.
const INSULATING: f64 = 10.0;

/// What a face passes. The inflow is `supply` − `rate` × the cell's value, or at a joint `rate` × the difference.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Passage {
    pub supply: f64,
    pub rate: f64,
    /// From the cell to the surface.
    pub resistance: f64,
}

/// A face that passes something.
struct Contact {
    face: usize,
    /// From the cell to the next one, at a joint.
    across: Option<isize>,
    /// The condition's values in the lattice's units, and the passage, unless they change.
    given: Option<[f64; 2]>,
    passage: Option<Passage>,
}

/// What an open face conducts beyond a whole one, since it ends on a wall.
struct Link {
    /// From the cell to the next one, along this axis.
    across: isize,
    axis: usize,
    rate: f64,
}

/// A cell with contacts, with links, or with a volume of its own.
pub(super) struct ContactCell {
    pub at: usize,
    pub medium: u8,
    contacts: Range<usize>,
    links: Range<usize>,
    /// Its volume, less 1.
    pub excess: f64,
    /// See [`Medium::padding`].
    pub padding: [f64; 2],
}

/// The condition of one border.
struct Entry {
    condition: ScalarCondition,
    /// From its first formula to what a face with a cosine of 1 passes in an update.
    factor: f64,
}

pub(super) struct Contacts {
    pub cells: ByRow<ContactCell>,
    all: Vec<Contact>,
    links: Vec<Link>,
    entries: Vec<Option<Entry>>,
    datum: f64,
    /// If a wall is modelled, its law and the viscosity.
    law: Option<(TransferLaw, f64)>,
}

/// What an update or a budget reads.
#[derive(Clone, Copy)]
pub(super) struct Surroundings<'a> {
    pub problem: &'a Problem,
    pub faces: &'a [Face],
    pub media: &'a [Medium],
    /// The speed of the cell at an offset.
    pub speed: &'a dyn Fn(usize) -> f64,
    pub time: f64,
}

/// How far an overhang counts. It suits heat that flows along its wall, and would shorten the way of heat that crosses a slanted one.
fn counted_share(overhang: &Overhang, media: &[Medium], entries: &[Option<Entry>]) -> f32 {
    let [own, other] = overhang.media.map(|medium| media.get(usize::from(medium)));
    match own.zip(other).filter(|_| overhang.media[0] != overhang.media[1]) {
        Some((own, other)) => {
            let factor = if overhang.is_parallel() { 1.0 } else { INSULATING };
            (1.0 - factor * other.conductance / own.conductance).max(0.0) as f32
        }
        None => f32::from(overhang.is_parallel() || entries[overhang.border as usize].is_none()),
    }
}

impl Contacts {
    pub fn new(
        (problem, faces, layout): (&Problem, &Faces, &Layout),
        scalar: &Scalar,
        media: &[Medium],
        census: &Census,
    ) -> Result<Self> {
        let (scalars, units) = (&problem.scalars, &problem.units);
        let entry = |(border, areas): (&Border, &[f64; 3])| {
            let condition = scalar.condition_on(&border.name)?.clone();
            let is_total = matches!(condition, ScalarCondition::Flow(_));
            let area =
                if is_total { census.area_of(scalars, scalar.is_heat, &border.name) } else { 1.0 };
            Some(Entry {
                condition,
                factor: STEPS_PER_UPDATE as f64 * areas[2]
                    / (units.speed() * scalar.capacity * area),
            })
        };
        let viscosity =
            problem.tau.filter(|_| problem.walls.are_modelled()).map(|tau| (tau - 0.5) / 3.0);
        let law = |viscosity: f64| {
            (
                TransferLaw::new(
                    (scalar.diffusivity / units.viscosity() / viscosity).max(LEAST_DIFFUSIVITY),
                ),
                viscosity,
            )
        };
        let mut contacts = Self {
            cells: ByRow::new(layout.owned()),
            all: Vec::new(),
            links: Vec::new(),
            entries: scalars.borders.all.iter().zip(&census.areas).map(entry).collect(),
            datum: scalars.datum_of(scalar),
            law: viscosity.map(law),
        };
        let at_rest = Surroundings {
            problem,
            faces: &faces.closed.entries,
            media,
            speed: &|_| 0.0,
            time: units.step,
        };
        for own @ CutCell { cell, medium, excess, closed, .. } in &faces.cut.all.entries {
            let Some(substance) = media.get(usize::from(*medium)) else { continue };
            let (at, starts) =
                (layout.offset(0, *cell), (contacts.all.len(), contacts.links.len()));
            let mut total = f64::from(faces.open[*cell].count_ones()) * substance.conductance;
            for (nth, face) in closed.clone().zip(&faces.closed.entries[closed.clone()]) {
                let across = face
                    .joint
                    .filter(|_| scalar.is_heat)
                    .map(|_| step_to(layout.strides(), face.side.outwards()));
                let Some(mut contact) = contacts.contact(at_rest, nth, across)? else { continue };
                let passage = contacts.passage(&at_rest, at, &contact);
                total += across.map_or(0.0, |_| passage.rate);
                contact.passage = Some(passage)
                    .filter(|_| contact.given.is_some() && face.crossing.height == 0.0);
                contacts.all.push(contact);
            }
            let share = |overhang: &Overhang| counted_share(overhang, media, &contacts.entries);
            // Beside a modelled wall, the eddies carry far more.
            let gains = faces.cut.gains(own, share).filter(|_| *medium > 0 || viscosity.is_none());
            for (side, gain) in gains.filter(|own| own.1 * substance.conductance != 0.0) {
                let (across, rate) =
                    (step_to(layout.strides(), side.outwards()), gain * substance.conductance);
                contacts.links.push(Link { across, axis: side.axis().index(), rate });
                total += rate;
            }
            let (own, links) = (starts.0..contacts.all.len(), starts.1..contacts.links.len());
            if !own.is_empty() || !links.is_empty() || *excess != 0.0 {
                let (medium, excess) = (*medium, f64::from(*excess));
                let padding = substance.padding(excess, total, medium == 0);
                contacts
                    .cells
                    .push(*cell, ContactCell { at, medium, contacts: own, links, excess, padding });
            }
        }
        Ok(contacts)
    }

    /// The contact of the `nth` face, unless that passes nothing. Fails if its condition has no sound value there.
    fn contact(
        &self,
        around: Surroundings,
        nth: usize,
        across: Option<isize>,
    ) -> Result<Option<Contact>> {
        let (face, mut contact) = (
            &around.faces[nth],
            Contact { face: nth, across, given: Some([0.0; 2]), passage: None },
        );
        let Some(entry) = self.entry(face).filter(|_| across.is_none()) else {
            return Ok(across.map(|_| contact));
        };
        let (formulas, point) = (entry.condition.formulas(), face.point(around.problem));
        formulas.iter().try_for_each(|formula| formula.at(point, around.time).map(drop))?;
        if let [coefficient, _] = formulas {
            at_least(&coefficient.key, coefficient.at(point, around.time)?[0], 0.0)?;
        }
        contact.given = formulas
            .iter()
            .all(|formula| !formula.vary_in_time())
            .then(|| self.given(around, face));
        Ok(Some(contact))
    }

    fn entry(&self, face: &Face) -> Option<&Entry> {
        self.entries[face.crossing.border as usize].as_ref()
    }

    /// The conductance beyond the surface and the value there, or else 0 and the flux.
    fn given(&self, around: Surroundings, face: &Face) -> [f64; 2] {
        let Some(Entry { condition, factor }) = self.entry(face) else { return [0.0; 2] };
        let (point, area) = (face.point(around.problem), factor * f64::from(face.crossing.cosine));
        let value = |nth: usize| condition.formulas()[nth].components[0].value(point, around.time);
        match condition {
            ScalarCondition::Value(_) => [f64::INFINITY, value(0) - self.datum],
            ScalarCondition::Flux(_) | ScalarCondition::Flow(_) => [0.0, area * value(0)],
            ScalarCondition::Transfer(_) => {
                [(area * value(0)).max(f64::MIN_POSITIVE), value(1) - self.datum]
            }
        }
    }

    /// `at` is the offset of its cell.
    fn passage(&self, around: &Surroundings, at: usize, contact: &Contact) -> Passage {
        let face = &around.faces[contact.face];
        let (Crossing { share, cosine, height, .. }, joint) =
            (face.crossing, face.joint.zip(contact.across));
        let conductance = |medium: u8| around.media[usize::from(medium)].conductance;
        let resistance = match self.law.as_ref().filter(|_| height > 0.0) {
            Some((law, viscosity)) => {
                let wet = joint
                    .filter(|own| own.0.is_mirrored)
                    .map_or(at, |own| at.wrapping_add_signed(own.1));
                law.resistance((around.speed)(wet), height.into(), *viscosity)
                    / (STEPS_PER_UPDATE as f64 * f64::from(cosine))
            }
            None => f64::from(share) / conductance(joint.map_or(face.medium, |own| own.0.media[0])),
        };
        if let Some((joint, _)) = joint {
            let rate = 1.0 / (resistance + f64::from(1.0 - share) / conductance(joint.media[1]));
            return Passage { supply: 0.0, rate, resistance };
        }
        match contact.given.unwrap_or_else(|| self.given(*around, face)) {
            [0.0, supply] => Passage { supply, rate: 0.0, resistance },
            [outer, value] => {
                let rate = 1.0 / (resistance + 1.0 / outer);
                Passage { supply: rate * value, rate, resistance }
            }
        }
    }

    /// Asks for the lists of some `rows`, which then arrive while the kernel runs.
    #[inline]
    pub fn prefetch(&self, rows: Range<usize>) {
        let cells = self.cells.of_rows(rows);
        prefetch_all(cells);
        if let Some((first, last)) = cells.first().zip(cells.last()) {
            prefetch_all(&self.all[first.contacts.start..last.contacts.end]);
            prefetch_all(&self.links[first.links.start..last.links.end]);
        }
    }

    /// Completes the next values of some `rows`, once all else has been added to them.
    ///
    /// # Safety
    /// The `values` are the scalar's last, present and next ones, and the rows are this thread's alone.
    #[inline]
    pub unsafe fn settle(
        &self,
        around: Surroundings,
        [last, now, next]: [Array; 3],
        (velocity, potential, openness): ([Array; 3], Array, Option<Array>),
        rows: Range<usize>,
    ) {
        for &ContactCell { at, medium, ref contacts, ref links, excess, padding } in
            self.cells.of_rows(rows)
        {
            // SAFETY: the caller's promise. A joint's other cell is a neighbour.
            unsafe {
                let (Medium { conductance, gain, keep, .. }, value) =
                    (around.media[usize::from(medium)], now.get(at));
                let (mut supply, mut rate) = (0.0, 0.0);
                for contact in &self.all[contacts.clone()] {
                    let own = contact.passage.unwrap_or_else(|| self.passage(&around, at, contact));
                    match contact.across {
                        Some(across) => {
                            supply += own.rate * (now.get(at.wrapping_add_signed(across)) - value)
                        }
                        None => (supply, rate) = (supply + own.supply, rate + own.rate),
                    }
                }
                for &Link { across, axis, mut rate } in &self.links[links.clone()] {
                    let other = at.wrapping_add_signed(across);
                    let open = openness
                        .filter(|_| medium == 0)
                        .map_or(1.0, |own| own.get(at).min(own.get(other)));
                    if rate < 0.0 && medium == 0 {
                        // The kernel counts on a face's whole conductance to keep a fast flow within bounds.
                        let [low, high] = [at.min(other), at.max(other)];
                        let flow = (velocity[axis].get(low) + velocity[axis].get(high))
                            + (potential.get(low) - potential.get(high));
                        rate *= (1.0 - flow.abs() / (MOST_CENTRAL * open * conductance)).max(0.0);
                    }
                    supply += open * rate * (now.get(other) - value);
                }
                let held = padding[0] * value + padding[1] * (value - last.get(at)) + gain * supply;
                next.set(
                    at,
                    (next.get(at) + keep * held)
                        / (1.0 + keep * (padding[0] + gain * rate) + (1.0 - keep) * excess),
                );
            }
        }
    }

    /// What entered by the `nth` face in the update that took the values from the first of two to the second, and the value on its surface.
    pub fn crossed(
        &self,
        around: Surroundings,
        [before, now]: [&[f64]; 2],
        (nth, at): (usize, usize),
    ) -> [f64; 2] {
        let Ok(place) = self.all.binary_search_by_key(&nth, |own| own.face) else {
            return [0.0, now[at]];
        };
        let (contact, face) = (&self.all[place], &around.faces[nth]);
        let Passage { supply, rate, resistance } = self.passage(&around, at, contact);
        let inflow = contact.across.map_or(supply - rate * now[at], |across| {
            rate * (before[at.wrapping_add_signed(across)] - before[at])
        });
        match self.given(around, face) {
            [f64::INFINITY, value] if contact.across.is_none() => [inflow, value],
            _ => [inflow, now[at] + if resistance.is_finite() { inflow * resistance } else { 0.0 }],
        }
    }
}
