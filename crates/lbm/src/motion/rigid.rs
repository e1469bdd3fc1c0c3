//! One rigid body: what never changes of it, where it is, and its step.

use haloflux_core::grid::Domain;
use haloflux_core::space::{Bounds, cross, difference, distance, dot, length, scaled, sum};
use haloflux_core::{Error, Result};

use super::inertia::Inertia;
use super::turn::{Matrix, Turn, applied, inverse, undone};
use crate::model::{Units, periods, steps_across};
use crate::setup::Problem;
use crate::shapes::{Motion, Mover, Outline};

/// A body that starts at speed in still fluid takes hold of it while sound crosses the domain so many times, or if that is sooner while it travels so many of its own lengths.
const RAMP: [f64; 2] = [2.0, 4.0];

/// The steps for which free bodies move under one load. They bound the blocks in time.
pub(super) const INTERVAL: u64 = 2;
/// The virtual mass is a layer of fluid on the body, of so many cells for each step of the interval.
const VIRTUAL_DEPTH: f64 = 4.0;
/// The fluid sees a free body ahead by so many times the delay of its load, but by no more than so many times that delay times its mass over the virtual one.
/// With these, boxes and balls of 0.35 to 10 times the fluid's density land on each other stably, down to τ = 0.504.
const FORESIGHT: [f64; 2] = [2.0, 6.0];
/// The share of a load that joins its slow mean in an interval.
const CALMING: f64 = 0.01;

/// A force and a torque.
pub(super) type Load = [[f64; 3]; 2];

/// What only a free body has.
pub(super) struct Freedom {
    pub mass: f64,
    /// Its moments of inertia where it starts, and their inverse.
    moments: [Matrix; 2],
    /// Its weight, less its buoyancy.
    weight: [f64; 3],
    /// The shares of a newly measured force and torque that replace the ones that it moves under.
    uptake: [f64; 2],
    /// The steps by which the fluid sees its velocity and its spin ahead.
    foresight: [f64; 2],
}

pub(crate) struct Rigid {
    pub name: String,
    /// Its place among the bodies that cross cells, and among the solids of the case.
    pub(super) nth: usize,
    pub(super) number: usize,
    motion: Motion,
    pub(super) parts: Vec<Outline>,
    /// Where its pivot starts. That of a free body is its centre of mass.
    pub(super) origin: [f64; 3],
    /// How far it reaches from that.
    pub(super) radius: f64,
    /// The centre and the radius, if it is a ball.
    pub(super) ball: Option<([f64; 3], f64)>,
    /// The points by which it touches others, if any body is free.
    pub(super) points: Vec<[f64; 3]>,
    pub(super) inertia: Inertia,
    pub(super) freedom: Option<Freedom>,
    /// The steps over which it takes hold of the fluid.
    pub ramp_steps: f64,
}

#[derive(Clone, Copy, Debug, Default)]
pub(super) struct State {
    /// Of its pivot. It does not wrap round a periodic axis.
    pub position: [f64; 3],
    pub turn: Turn,
    pub velocity: [f64; 3],
    pub spin: [f64; 3],
    /// The integral of the spin.
    pub angles: [f64; 3],
    /// What the last step has added to the velocity and to the spin.
    pub gains: [[f64; 3]; 2],
    /// The sum of the fluid's loads on a free body in the present interval.
    pub felt: Load,
    /// The load of the fluid and of gravity under which a free body moves.
    pub held: Load,
    /// The slow mean of that, which its contacts may be bearing.
    pub calm: Load,
    /// What the fluid sees beyond the velocity and the spin.
    pub lead: [[f64; 3]; 2],
}

impl State {
    pub fn numbers(&mut self) -> impl Iterator<Item = &mut f64> {
        let Self { position, turn, velocity, spin, angles, gains, felt, held, calm, lead } = self;
        let vectors = [position, velocity, spin, angles]
            .into_iter()
            .chain(gains)
            .chain(felt)
            .chain(held)
            .chain(calm)
            .chain(lead);
        vectors.flatten().chain(&mut turn.0)
    }

    /// The velocity of the point at this `arm` from its pivot.
    pub fn velocity_at(&self, arm: [f64; 3]) -> [f64; 3] {
        sum(self.velocity, cross(self.spin, arm))
    }
}

impl Rigid {
    pub(super) fn new(nth: usize, problem: &Problem, is_any_free: bool) -> Result<Self> {
        let mover = &problem.bodies.movers[nth];
        let (domain, dimensions) = (problem.extent(), problem.units.dimensions);
        let outline = |part| Outline::new(part, Mover::finite_bounds(part, domain));
        let parts = mover.parts.iter().map(outline).collect::<Result<Vec<_>>>()?;
        // A body may reach past the sides, as a shaft does, and wraps round a periodic axis.
        let middle = mover.bounds().center();
        let wet = |axis: usize| match problem.domain.is_periodic(axis) {
            true => [-0.5, 0.5].map(|share| middle[axis] + share * domain.max[axis]),
            false => [0.0, domain.max[axis]],
        };
        let [min, max] = [0, 1].map(|end| [0, 1, 2].map(|axis| wet(axis)[end]));
        let inertia = Inertia::of(&parts, Bounds { min, max }, dimensions);
        let origin = if mover.motion.density.is_some() { inertia.centroid } else { mover.pivot };
        let ball = parts.first().filter(|_| parts.len() == 1).and_then(Outline::ball);
        let points = Vec::from_iter(parts.iter().filter(|_| is_any_free).flat_map(Outline::points));
        let corners = parts.iter().flat_map(|part| part.bounds.corners());
        let radius = ball.map_or_else(
            || corners.map(|corner| distance(corner, origin)).fold(0.0, f64::max),
            |(center, radius)| distance(center, origin) + radius,
        );
        let mut body = Self {
            name: mover.name.clone(),
            number: mover.number,
            motion: mover.motion.clone(),
            freedom: None,
            ramp_steps: 0.0,
            nth,
            parts,
            origin,
            radius,
            ball,
            points,
            inertia,
        };
        if let Some(ratio) = mover.motion.density {
            body.freedom = Some(body.freed(ratio, problem, mover.area(domain))?);
        }
        let speed = body.top_speed(&body.start(&problem.units));
        if body.freedom.is_none() && speed > 0.0 && problem.initial.is_at_rest() {
            let crossing = steps_across(None, &problem.domain);
            body.ramp_steps = (RAMP[0] * crossing).min(RAMP[1] * 2.0 * radius / speed);
        }
        Ok(body)
    }

    /// The share of its velocity that it gives the fluid after so many `steps`. A jolt would set the whole domain ringing with sound.
    pub(super) fn grip(&self, steps: f64) -> f64 {
        if steps >= self.ramp_steps {
            return 1.0;
        }
        0.5 - 0.5 * libm::cos(std::f64::consts::PI * steps.max(0.0) / self.ramp_steps)
    }

    /// The fluid's answer to a change of speed comes up to an interval late. That would be unstable if the fluid could answer with more
    /// than the body's own inertia, so the load is smoothed as by a virtual mass (Schwarz, Kempe and Fröhlich, 2015). Sound bounds that answer.
    fn freed(&self, ratio: f64, problem: &Problem, area: f64) -> Result<Freedom> {
        let Inertia { volume, moments, .. } = self.inertia;
        if volume < 1.0 {
            let problem = "a free body needs the volume of a cell at least: use finer cells";
            return Err(Error::setting(format!("solids.{}.density", self.number), problem));
        }
        let mut moments = moments.map(|row| scaled(row, ratio));
        if problem.units.dimensions == 2 {
            moments = [0, 1, 2]
                .map(|row| [0, 1, 2].map(|column| moments[2][2] * f64::from(row == column)));
        }
        let (mass, added) = (ratio * volume, VIRTUAL_DEPTH * INTERVAL as f64 * area);
        // The least moment has the least inertia for the surface that it moves.
        let least = (0..3).map(|axis| 1.0 / inverse(&moments)[axis][axis]).fold(f64::MAX, f64::min);
        let uptake = [mass / (mass + added), least / (least + 2.0 * added * least / mass)];
        let foresight = uptake.map(|share| {
            INTERVAL as f64 / share * FORESIGHT[0].min(FORESIGHT[1] * share / (1.0 - share))
        });
        Ok(Freedom {
            foresight,
            mass,
            moments: [moments, inverse(&moments)],
            weight: scaled(problem.gravity, (ratio - 1.0) * volume),
            uptake,
        })
    }

    pub(super) fn start(&self, units: &Units) -> State {
        let [velocity, spin] = self.given(0.0, units);
        State { position: self.origin, turn: Turn::NONE, velocity, spin, ..State::default() }
    }

    /// The velocity and the spin that the case gives it after so many `steps`.
    fn given(&self, steps: f64, units: &Units) -> [[f64; 3]; 2] {
        let [velocity, spin] = self.motion.at(steps * units.step);
        [scaled(velocity, 1.0 / units.speed()), scaled(spin, units.step)]
    }

    /// Takes up the mean load of the fluid over the last interval. A late answer would feed the sound in a narrow gap, so the fluid sees the body ahead of time.
    pub(super) fn feel(&self, state: &mut State) {
        let [force, torque] =
            std::mem::take(&mut state.felt).map(|part| scaled(part, 1.0 / INTERVAL as f64));
        let Some(Freedom { mass, moments, weight, uptake, foresight }) = &self.freedom else {
            return;
        };
        for ((held, new), share) in
            state.held.iter_mut().zip([sum(force, *weight), torque]).zip(uptake)
        {
            *held = sum(*held, scaled(difference(new, *held), *share));
        }
        let swift = [0, 1].map(|nth| difference(state.held[nth], state.calm[nth]));
        let rows = state.turn.matrix();
        let rates = [
            scaled(swift[0], 1.0 / mass),
            applied(&rows, applied(&moments[1], undone(&rows, swift[1]))),
        ];
        for nth in 0..2 {
            let lead = scaled(rates[nth], foresight[nth]);
            state.gains[nth] = sum(state.gains[nth], difference(lead, state.lead[nth]));
            (state.lead[nth], state.calm[nth]) =
                (lead, sum(state.calm[nth], scaled(swift[nth], CALMING)));
        }
    }

    /// The speed that a unit impulse along a `normal` gives to the point at this `arm`. It is 0 unless the body is free.
    pub(super) fn mobility(&self, rows: &Matrix, arm: [f64; 3], normal: [f64; 3]) -> f64 {
        self.freedom.as_ref().map_or(0.0, |Freedom { mass, moments, .. }| {
            let lever = undone(rows, cross(arm, normal));
            1.0 / mass + dot(lever, applied(&moments[1], lever))
        })
    }

    /// Makes the step after so many others, under the load of its `contacts`.
    pub(super) fn step(&self, state: &mut State, (steps, units): (u64, &Units), contacts: Load) {
        let before = [state.velocity, state.spin];
        let (during, after) = match &self.freedom {
            None => (self.given(steps as f64 + 0.5, units), self.given(steps as f64 + 1.0, units)),
            Some(Freedom { mass, moments, .. }) => {
                let [force, torque] = [0, 1].map(|nth| sum(state.held[nth], contacts[nth]));
                let in_space = |turn: Turn, matrix: &Matrix, vector| {
                    let rows = turn.matrix();
                    applied(&rows, applied(matrix, undone(&rows, vector)))
                };
                let momentum = sum(in_space(state.turn, &moments[0], state.spin), torque);
                let (velocity, spin) = (
                    sum(state.velocity, scaled(force, 1.0 / mass)),
                    in_space(state.turn, &moments[1], momentum),
                );
                let spin = in_space(state.turn.then(scaled(spin, 0.5)), &moments[1], momentum);
                (
                    [velocity, spin],
                    [velocity, in_space(state.turn.then(spin), &moments[1], momentum)],
                )
            }
        };
        (state.position, state.angles) =
            (sum(state.position, during[0]), sum(state.angles, during[1]));
        (state.turn, [state.velocity, state.spin]) = (state.turn.then(during[1]), after);
        state.gains = [0, 1].map(|nth| difference(after[nth], before[nth]));
    }

    /// The box round each of its parts.
    pub(super) fn boxes(&self, state: &State) -> impl Iterator<Item = Bounds> {
        let (rows, position) = (state.turn.matrix(), state.position);
        let placed = move |point| sum(position, applied(&rows, difference(point, self.origin)));
        self.parts.iter().map(move |part| match part.ball() {
            Some((center, radius)) => Bounds::of([placed(center)]).widened(radius),
            None => Bounds::of(part.bounds.corners().map(placed)),
        })
    }

    /// The box round all of it, moved by whole periods so that its middle is in the `domain`, and that move.
    pub(super) fn whereabouts(&self, state: &State, domain: &Domain) -> (Bounds, [f64; 3]) {
        let whole = Bounds::of(self.boxes(state).flat_map(|own| [own.min, own.max]));
        let shift = [0, 1, 2].map(|axis| {
            -periods(domain, axis, whole.center()[axis] - 0.5 * domain.shape()[axis] as f64)
        });
        (Bounds { min: sum(whole.min, shift), max: sum(whole.max, shift) }, shift)
    }

    /// The greatest speed that any of its points may have.
    pub(super) fn top_speed(&self, state: &State) -> f64 {
        length(state.velocity) + length(state.spin) * self.radius
    }
}
