//! A side or a cap with a given velocity: a wall that moves through itself (Ladd, 1994).

use std::array::from_fn;
use std::ops::Range;

use haloflux_core::Result;
use haloflux_core::grid::{BoxSide, Index};
use haloflux_core::simd::{Real, prefetch_all};
use haloflux_core::space::{length, scaled};
use haloflux_input::{Expression, VectorExpression};

use super::eddies::Eddies;
use super::rule::{SlotFinder, cells_at};
use super::supply::Supply;
use crate::collision::StepPass;
use crate::flags::{CapCell, Openings};
use crate::model::ByRow;
use crate::model::stencil::{dot, upstream};
use crate::model::streaming::Parity;
use crate::setup::{Inflow, Problem, at_place};
use crate::storage::RankSetup;

pub(super) struct InletRules {
    pub inflow: Inflow,
    /// The length of a step in the case.
    step: f64,
    /// Each link's slot, and what is added to it before the factors in time.
    pushes: ByRow<(usize, f64)>,
    /// The [port](InletLink::crossed) and the patch that each push's mass crosses.
    patches: Vec<[usize; 2]>,
    pub eddies: Option<Eddies>,
    /// The factor in t of the formulas, if they are a product with one.
    pulse: Option<Expression>,
    /// Otherwise, each link's place in the case, and what it gets of each component there.
    points: Vec<[[f64; 3]; 2]>,
}

/// The part of the velocity `q` along which the inlet at `face` pushes a link, if it does. A link
/// through an edge between inlets gets from each its own normal part, so each delivers its flow.
fn pushed_part(problem: &Problem, face: BoxSide, cell: Index, q: usize) -> Option<Index> {
    let velocity = problem.stencil.velocities()[q];
    let sides = problem.sides_hiding(upstream(cell, velocity));
    let inlets = Vec::from_iter(sides.filter(|side| side.1.inflow().is_some()).map(|side| side.0));
    let is_own = |axis: usize| {
        axis == face.axis().index()
            || inlets[0] == face && inlets.iter().all(|other| other.axis().index() != axis)
    };
    inlets.contains(&face).then(|| from_fn(|axis| if is_own(axis) { velocity[axis] } else { 0 }))
}

/// The parts of that push, each after the opening that it crosses. At an edge with an outlet, the part
/// along the inlet leaves by the outlet.
fn pushes<'a>(
    problem: &Problem,
    (own, all): (&'a Openings, &'a [Openings]),
    cell: Index,
    q: usize,
) -> Vec<(&'a Openings, Index)> {
    let Some(mut rest) = pushed_part(problem, own.face, cell, q) else { return Vec::new() };
    let (source, mut parts) = (upstream(cell, problem.stencil.velocities()[q]), Vec::new());
    let is_crossed = |other: &&Openings| {
        problem.side(other.face).is_open_to_pressure() && other.face.hides(&problem.domain, source)
    };
    for outlet in all.iter().filter(is_crossed) {
        let (axis, mut part) = (outlet.face.axis().index(), [0; 3]);
        part[axis] = std::mem::take(&mut rest[axis]);
        parts.push((outlet, part));
    }
    parts.push((own, rest));
    parts
}

/// A push on the link along which `q` comes to `cell`.
pub(super) struct InletLink {
    cell: Index,
    q: usize,
    /// The part of the link's velocity that counts.
    pushed: Index,
    /// The factor on the inlet's formulas.
    gain: f64,
    /// The number of the opening's condition among the problem's, and its patch.
    crossed: [usize; 2],
}

impl InletLink {
    /// The links of an inlet on a side, which has these `openings` among `all`.
    pub fn of_side(
        setup: RankSetup,
        (openings, all): (&Openings, &[Openings]),
        supplies: &[Supply],
    ) -> Vec<Self> {
        let (problem, units, face, mut links) =
            (setup.problem, &setup.problem.units, openings.face, Vec::new());
        let in_plane = |point: [f64; 3]| {
            face.tangents().map(|axis| if axis < units.dimensions { point[axis] } else { 0.5 })
        };
        for cell in cells_at(setup, face) {
            for q in 1..problem.stencil.velocities().len() {
                for (crossed, pushed) in pushes(problem, (openings, all), cell, q) {
                    let gain = supplies[openings.patch_of(cell)]
                        .at(in_plane(units.center_of(cell)), in_plane(problem.middle_of(cell, q)));
                    links.push(Self {
                        cell,
                        q,
                        pushed,
                        gain,
                        crossed: [crossed.face.number(), crossed.patch_of(cell)],
                    });
                }
            }
        }
        links
    }

    /// The links of an inlet on a cap, whose condition has the number `port`. Those on its rim are patch 1.
    pub fn of_cap(
        problem: &Problem,
        port: usize,
        cells: &[CapCell],
        gain: impl Fn(Index, usize) -> f64,
    ) -> Vec<Self> {
        let of_link = |(own, q): (CapCell, usize)| {
            let (cell, pushed) = (own.cell, problem.stencil.velocities()[q]);
            Self { cell, q, pushed, gain: gain(cell, q), crossed: [port, own.is_on_rim.into()] }
        };
        cells.iter().flat_map(|&own| own.velocities().map(move |q| (own, q))).map(of_link).collect()
    }
}

impl InletRules {
    /// Collective. The inlet is at `key`, and faces `inwards`. A block has at most `depth` steps.
    pub fn new(
        setup: RankSetup,
        (key, inflow, inwards): (&str, &Inflow, [f64; 3]),
        links: &[InletLink],
        depth: usize,
        slots: SlotFinder,
    ) -> Result<Self> {
        let (problem, units) = (setup.problem, &setup.problem.units);
        let (shapes, pulse) = inflow.velocity.separated().unzip();
        let (key, mut eddy_links) = (format!("{key}.inlet.{}", inflow.key()), Vec::new());
        let mut inlet = Self {
            inflow: inflow.clone(),
            step: units.step,
            pushes: ByRow::new(setup.grid.chunk().cells),
            patches: Vec::new(),
            eddies: None,
            pulse,
            points: Vec::new(),
        };
        let add = |&InletLink { cell, q, pushed, gain, crossed }: &InletLink| {
            let (weight, middle, gain) = (
                6.0 * problem.stencil.weights()[q],
                problem.middle_of(cell, q),
                gain / units.speed(),
            );
            let (point, first_time) = (units.in_case(middle), 0.5 * units.step);
            let at = |formulas: &[Expression]| scaled(formulas.value(point, first_time), gain);
            let is_sound = units.require_subsonic(&key, length(at(&inflow.velocity)));
            is_sound.map_err(|error| at_place(error, units, middle))?;
            let amount = shapes.as_deref().map_or(1.0, |shapes| weight * dot(pushed, at(shapes)));
            inlet.pushes.push(cell, (slots(Parity::Local, q, cell), amount));
            inlet.patches.push(crossed);
            inlet.points.extend(
                shapes.is_none().then(|| [point, pushed.map(|along| weight * gain * along as f64)]),
            );
            eddy_links.extend(inflow.turbulence.map(|_| {
                (cell, length(at(&inflow.settled)), pushed.map(|along| weight * along as f64))
            }));
            Ok(())
        };
        setup.context.comm.agree(links.iter().try_for_each(add))?;
        inlet.eddies = inflow
            .turbulence
            .map(|given| Eddies::new(setup, given, (&eddy_links, inwards), depth))
            .transpose()?;
        Ok(inlet)
    }

    /// Calls `visit` with the place of each of some links, and the mass that it brings in a step.
    /// `step` counts the steps before that one, half way through which the populations arrive.
    #[inline]
    fn for_each_push(&self, step: u64, places: Range<usize>, mut visit: impl FnMut(usize, f64)) {
        let steps = step as f64 + 0.5;
        let (time, ramp) = (steps * self.step, self.inflow.ramp(steps));
        if let Some(pulse) = self.pulse.as_ref().filter(|_| !places.is_empty()) {
            let factor = ramp * pulse.value([0.0; 3], time);
            return places.for_each(|place| visit(place, factor * self.pushes.entries[place].1));
        }
        for place in places {
            let [point, gains] = &self.points[place];
            let parts = self.inflow.velocity.iter().zip(gains).filter(|part| *part.1 != 0.0);
            let sum: f64 = parts.map(|(formula, gain)| gain * formula.value(*point, time)).sum();
            visit(place, ramp * sum);
        }
    }

    /// Asks for the pushes of some rows, which then arrive while those collide.
    pub fn prefetch(&self, rows: Range<usize>) {
        prefetch_all(self.pushes.of_rows(rows));
    }

    /// # Safety
    /// The populations are those of the storage, and nothing else uses these cells' slots meanwhile.
    pub unsafe fn push<T: Real>(&self, pass: StepPass<T>, step: u64, rows: Range<usize>) {
        let push = |place: usize, amount: f64| {
            let slot = self.pushes.entries[place].0;
            // SAFETY: the caller's promise.
            unsafe { pass.set(slot, pass.get(slot) + amount) }
        };
        self.for_each_push(step, self.pushes.places(rows.clone()), push);
        if let Some(eddies) = &self.eddies {
            let ramp = self.inflow.ramp(step as f64 + 0.5);
            eddies.for_each_push(pass.step, rows, |place, amount| push(place, ramp * amount));
        }
    }

    /// Calls `visit` with each of its pushes that crosses a `port`: the patch, and what left by it in the
    /// step after `step` others.
    pub fn outflows(&self, port: usize, step: u64, visit: &mut dyn FnMut(usize, f64)) {
        self.for_each_push(step, 0..self.patches.len(), |place, amount| {
            if self.patches[place][0] == port {
                visit(self.patches[place][1], -amount);
            }
        });
    }
}
