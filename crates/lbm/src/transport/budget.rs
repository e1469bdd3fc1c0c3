//! The totals of a scalar over all patches. Each flux is the one that the last update used, so they balance.

use haloflux_core::Result;
use haloflux_core::grid::Index;
use haloflux_core::reduce::{ExactSum, Peak};
use haloflux_core::team::locked;
use haloflux_run::Context;
use haloflux_run::scalars::{BoundaryBudget, Budget};

use super::census::{Census, totals};
use super::contacts::{ContactCell, Surroundings};
use super::media::Medium;
use super::patch::Transport;
use crate::flags::{Face, MediumRun};
use crate::model::{SOLID, STEPS_PER_UPDATE};
use crate::setup::BorderKind;

/// The sums of each border, and those of the volumes.
const OF_BORDER: usize = 10;
const OF_VOLUMES: usize = 2;
/// The runs of cells that one task adds up.
const RUNS_PER_TASK: usize = 64;

/// A scalar's budget, and what only a check needs.
#[derive(Clone, Debug, Default)]
pub(crate) struct Measured {
    pub budget: Budget,
    /// The most by which a border's mean differs from that of the cells at it, where no wall model stands for the layer between.
    pub first_difference: f64,
    /// A point at which the scalar is not finite, if there is any.
    pub unsound: Option<[f64; 3]>,
}

/// What one thread adds up of the volumes.
struct VolumeSums {
    /// What is stored, what decays, their sizes and the fluid's amount. Then come the flow along a periodic duct, and that times the scalar.
    sums: [ExactSum; 6],
    /// The least value, negated, and then each medium's greatest.
    peaks: Vec<Peak>,
    terms: Vec<f64>,
}

impl Transport {
    /// Calls `visit` with what the last update of the `nth` scalar read.
    pub(super) fn with_surroundings<R>(
        &self,
        nth: usize,
        visit: impl FnOnce(Surroundings) -> R,
    ) -> R {
        let speed = |at: usize| {
            (0..self.arrays.dimensions).map(|axis| self.array(axis)[at].powi(2)).sum::<f64>().sqrt()
        };
        let time = ((self.turn() * STEPS_PER_UPDATE).max(2) - 1) as f64 * self.problem.units.step;
        visit(Surroundings {
            problem: &self.problem,
            faces: &self.faces.entries,
            media: &self.scalars[nth].media,
            speed: &speed,
            time,
        })
    }

    /// The values before the last two updates, before the last one, and now.
    pub(super) fn history(&self, nth: usize) -> [&[f64]; 3] {
        [1, 2, 3].map(|later| self.array(self.arrays.values(nth, self.turn() + later)))
    }

    /// From an amount in an update to one in a second, for a capacity of 1.
    pub(super) fn rate(&self) -> f64 {
        self.problem.units.volume() / (STEPS_PER_UPDATE as f64 * self.problem.units.step)
    }

    /// The area of a face, in the case's units.
    fn area(&self, face: &Face, census: &Census) -> f64 {
        f64::from(face.crossing.cosine)
            * census.areas[face.crossing.border as usize][2]
            * self.problem.units.area()
    }

    /// The area of a fluid cell's solid walls, that times their temperature, and the watts that enter by them.
    pub fn wall_heat(&self, cell: Index, census: &Census) -> [f64; 3] {
        let (heat, at, [_, before, now]) =
            (&self.scalars[0], self.values.layout().offset(0, cell), self.history(0));
        let (first_solid, capacity) =
            (self.problem.scalars.borders.of_mark(SOLID), self.problem.scalars.all[0].capacity);
        let own = self.faces.places_in_row_of(cell).map(|nth| (nth, &self.faces.entries[nth]));
        own.filter(|(_, face)| face.cell == cell && face.crossing.border as usize >= first_solid)
            .fold([0.0; 3], |sums, (nth, face)| {
                let [inflow, value] = self.with_surroundings(0, |around| {
                    heat.contacts.crossed(around, [before, now], (nth, at))
                });
                let area = self.area(face, census);
                [
                    sums[0] + area,
                    sums[1] + area * (value + heat.datum),
                    sums[2] + inflow * self.rate() * capacity,
                ]
            })
    }

    /// Adds what crosses each border to its `sums`, and what is released to the two that follow them.
    fn add_borders(&self, nth: usize, census: &Census, sums: &mut [ExactSum], is_whole: bool) {
        let (carried, [_, before, now], rate) =
            (&self.scalars[nth], self.history(nth), self.rate());
        let (of_borders, [released, turnover, ..]) = sums.split_at_mut(sums.len() - OF_VOLUMES)
        else {
            return;
        };
        let (edges, is_heat) =
            (self.problem.extent().edges(), self.problem.scalars.all[nth].is_heat);
        let mut add = |border: usize, first: usize, terms: &[f64]| {
            of_borders[OF_BORDER * border + first..]
                .iter_mut()
                .zip(terms)
                .for_each(|(sum, &term)| sum.add(term));
        };
        self.with_surroundings(nth, |around| {
            for (place, face) in self
                .faces
                .entries
                .iter()
                .enumerate()
                .filter(|own| own.1.medium == 0 || is_heat && own.1.joint.is_none())
            {
                let (at, area) =
                    (self.values.layout().offset(0, face.cell), self.area(face, census));
                let [inflow, value] = carried.contacts.crossed(around, [before, now], (place, at));
                if is_whole || inflow != 0.0 {
                    let depth = edges[face.side.axis().index()] * self.problem.units.volume();
                    let gap = if face.medium == 0 && face.crossing.height == 0.0 {
                        (value - now[at]).abs()
                    } else {
                        0.0
                    };
                    add(
                        face.crossing.border as usize,
                        0,
                        &[area, area * value, inflow * rate, depth, area * gap],
                    );
                    turnover
                        .add(f64::from(face.joint.is_none() || !is_heat) * (inflow * rate).abs());
                }
            }
            for own @ (_, gate) in self.gates.all.entries.iter().enumerate() {
                let (inflow, value) =
                    (gate.inflow.get() * rate, carried.crossing(own, before[gate.at], around.time));
                let [into, out] = [inflow.max(0.0), (-inflow).max(0.0)];
                add(gate.border, 5, &[inflow * value, into, out, into * value, out * value]);
                turnover.add((inflow * value).abs());
            }
            for source in &carried.sources {
                source.for_each(0..self.cells().row_count(), around.time, |dose, amount| {
                    // Cell by cell, since the ranks' cuts part the doses.
                    (0..dose.cells).for_each(|_| {
                        released.add(amount * rate);
                        turnover.add((amount * rate).abs());
                    });
                });
            }
        });
    }

    /// This rank's sums of the `nth` scalar over its cells, in the lattice's units.
    fn volume_sums(&self, context: &Context, nth: usize) -> VolumeSums {
        let (carried, layout, [earlier, before, now]) =
            (&self.scalars[nth], self.values.layout(), self.history(nth));
        let stream = self.problem.periodic_drive();
        let start = || VolumeSums {
            sums: Default::default(),
            peaks: vec![Peak::default(); 1 + carried.media.len()],
            terms: Vec::new(),
        };
        let add = |own: &mut VolumeSums, task: usize| {
            for &MediumRun { cells, medium } in
                self.runs.entries[task * RUNS_PER_TASK..].iter().take(RUNS_PER_TASK)
            {
                let Some(&Medium { gain, momentum, keep, .. }) =
                    carried.media.get(usize::from(medium))
                else {
                    continue;
                };
                let all = layout.offset(0, cells.lo)..layout.offset(0, cells.lo) + cells.len();
                let stored = |at: usize| {
                    (now[at] - before[at] - momentum * (before[at] - earlier[at])) / gain
                };
                let decayed = |at: usize| now[at] * (1.0 / keep - 1.0) / gain;
                let flow = |at: usize| {
                    (0..self.arrays.dimensions)
                        .map(|axis| stream[axis] * self.array(axis)[at])
                        .sum::<f64>()
                };
                let terms: [&dyn Fn(usize) -> f64; 6] = [
                    &stored,
                    &decayed,
                    &|at| stored(at).abs() + decayed(at).abs(),
                    &|at| now[at],
                    &flow,
                    &|at| flow(at) * now[at],
                ];
                let is_streaming = medium == 0 && stream != [0.0; 3];
                for (place, (sum, term)) in own.sums.iter_mut().zip(terms).enumerate() {
                    if [true, keep != 1.0, true, medium == 0, is_streaming, is_streaming][place] {
                        own.terms.clear();
                        own.terms.extend(all.clone().map(term));
                        sum.add_all(self.simd, &own.terms);
                    }
                }
                for (id, &value) in (self.problem.domain.id(cells.lo)..).zip(&now[all]) {
                    own.peaks[0].offer(-value, id);
                    own.peaks[1 + usize::from(medium)].offer(value, id);
                }
            }
        };
        let mut all = start();
        for part in context.team.fold(self.runs.entries.len().div_ceil(RUNS_PER_TASK), start, add) {
            all.sums.iter_mut().zip(part.sums).for_each(|(sum, part)| sum.merge(part));
            all.peaks.iter_mut().zip(part.peaks).for_each(|(peak, part)| peak.merge(part));
        }
        for &ContactCell { at, medium, excess, padding, .. } in &carried.contacts.cells.entries {
            let Medium { gain, keep, .. } = carried.media[usize::from(medium)];
            let stored =
                padding[0] * (now[at] - before[at]) - padding[1] * (before[at] - earlier[at]);
            all.sums[0].add(stored / gain);
            all.sums[1].add(excess * now[at] * (1.0 / keep - 1.0) / gain);
            all.sums[3].add(f64::from(medium == 0) * excess * now[at]);
        }
        all
    }
}

/// Collective. The budget of the `nth` scalar. Unless it `is_whole`, it has only what crosses the borders and what is released.
pub(crate) fn budget(
    context: &Context,
    patches: &[&Transport],
    census: &Census,
    nth: usize,
    is_whole: bool,
) -> Result<Measured> {
    let (comm, scalars) = (context.comm, &patches[0].problem.scalars);
    let (scalar, borders, datum) =
        (&scalars.all[nth], &scalars.borders.all, patches[0].scalars[nth].datum);
    let mut sums = vec![ExactSum::default(); OF_BORDER * borders.len() + OF_VOLUMES];
    patches.iter().for_each(|patch| patch.add_borders(nth, census, &mut sums, is_whole));
    for holder in patches.iter().flat_map(|patch| patch.scalars[nth].immersed.holders()) {
        let own = locked(&holder.sums).clone();
        sums[OF_BORDER * holder.border..].iter_mut().zip(own).for_each(|(sum, own)| sum.merge(own));
    }
    let (mut sums, mut measured) = (totals(comm, sums)?, Measured::default());
    // A body that crosses cells has a weight in place of its area.
    for place in (0..borders.len()).filter(|&own| scalars.borders.crosses_cells(&borders[own].name))
    {
        if let [weight, moment, inflow, depth, ..] = &mut sums[OF_BORDER * place..]
            && scalar.condition_on(&borders[place].name).is_some()
        {
            let (area, turnover) = (census.areas[place][0], inflow.abs());
            (*weight, *moment) = (area, *moment * area / weight.max(f64::MIN_POSITIVE));
            *depth =
                area * patches[0].problem.extent().longest_edge() * patches[0].problem.units.cell;
            sums[OF_BORDER * borders.len() + 1] += turnover;
        }
    }
    let (budget, (of_borders, rest)) =
        (&mut measured.budget, sums.split_at(OF_BORDER * borders.len()));
    for (border, sums) in borders.iter().zip(of_borders.as_chunks::<OF_BORDER>().0) {
        let [area, moment, diffused, depth, gap, carried, into, out, mixed_in, mixed_out] = *sums;
        if !border.name.is_empty() && (area > 0.0 || border.is_open()) {
            let (mut own, area) = (BoundaryBudget::new(&border.name), area.max(f64::MIN_POSITIVE));
            (own.area, own.mean, own.depth) = (area, datum + moment / area, depth / area);
            (own.diffused, own.carried) = (diffused * scalar.capacity, carried * scalar.capacity);
            (own.flows, own.mixtures) =
                ([into, out], [mixed_in + datum * into, mixed_out + datum * out]);
            (own.is_open, own.is_body) = (border.is_open(), border.kind == BorderKind::Body);
            own.is_inner = scalar.solids.iter().any(|solid| solid.name == border.name);
            measured.first_difference =
                measured.first_difference.max(if own.is_open { 0.0 } else { gap / area });
            budget.boundaries.push(own);
        }
    }
    (budget.released, budget.turnover) = (rest[0] * scalar.capacity, rest[1] * scalar.capacity);
    (budget.datum, budget.volume, budget.mean) = (datum, census.volumes[0], datum);
    let mut stream = [0.0; 2];
    let mut peaks = vec![(f64::NEG_INFINITY, [0.0; 3]); 2 + scalar.solids.len()];
    for patch in patches.iter().filter(|_| is_whole) {
        let (VolumeSums { sums, peaks: own, .. }, units) =
            (patch.volume_sums(context, nth), &patch.problem.units);
        let ([stored, decayed, size, amount, flow, mixture], rate) =
            (ExactSum::totals(sums, comm)?, patch.rate() * scalar.capacity);
        (budget.stored, budget.decayed) =
            (budget.stored + stored * rate, budget.decayed + decayed * rate);
        (budget.turnover, budget.mean) =
            (budget.turnover + size * rate, budget.mean + amount * units.volume() / budget.volume);
        stream = [stream[0] + flow * units.volume(), stream[1] + mixture * units.volume()];
        for (peak, own) in peaks.iter_mut().zip(own) {
            let Some((value, id)) = own.global(comm)? else { continue };
            let point = units.in_case(units.center_of(patch.problem.domain.index_of(id)));
            measured.unsound = measured.unsound.or((!value.is_finite()).then_some(point));
            *peak = if value > peak.0 { (value, point) } else { *peak };
        }
    }
    let is_streaming = patches[0].problem.periodic_drive() != [0.0; 3];
    budget.bulk = is_streaming
        .then(|| if stream[0] > 0.0 { datum + stream[1] / stream[0] } else { budget.mean });
    budget.range = [
        datum - peaks[0].0,
        datum + peaks[1..].iter().fold(f64::NEG_INFINITY, |most, peak| peak.0.max(most)),
    ];
    budget.peaks = peaks[2..].iter().map(|&(value, point)| (datum + value, point)).collect();
    if patches[0].turn() == 0 {
        // No update has been made, so this is what the first will store.
        budget.stored = budget.net_inflow();
    }
    Ok(measured)
}
