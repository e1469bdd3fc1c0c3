//! The bodies that move: which solids belong to each, and how the case has it move.

use std::f64::consts::PI;

use haloflux_core::space::{Bounds, cross, difference, distance, length, sum};
use haloflux_core::{Error, Result};
use haloflux_input::values::positive_if_given;
use haloflux_input::{Expression, TimedInput, VectorExpression};

use super::body::{Body, Form, within_solid};
use crate::config::{LbmConfig, Solid};
use crate::model::Units;

/// A free body's density over the fluid's must be at least this. A lighter one is a bubble, whose own inertia cannot carry a contact.
const LEAST_DENSITY: f64 = 0.3;
/// The instants at which a formula in t is examined.
const SAMPLES: u32 = 4096;
/// Without an end, a motion is examined until it has crossed the domain so many times.
const PASSAGES: f64 = 20.0;

/// How the case has a body move, in its own units. The formulas have three components.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Motion {
    pub velocity: Vec<Expression>,
    pub spin: Vec<Expression>,
    /// Over the fluid's, if it is free. It then only starts with that velocity and spin.
    pub density: Option<f64>,
}

#[derive(Clone, Debug)]
pub(crate) struct Mover {
    pub name: String,
    /// Whether it has results of its own, and not only columns in the history of the forces.
    pub is_listed: bool,
    /// The place among the case's solids of the one that gives its motion.
    pub number: usize,
    pub motion: Motion,
    pub parts: Vec<Body>,
    /// The point that it turns about, on the lattice.
    pub pivot: [f64; 3],
    /// Even times of the case that cover its motion, or else ever longer ones.
    times: Vec<f64>,
}

impl Motion {
    /// `None` if the `solid` has no key of motion.
    fn of(solid: &Solid, units: &Units) -> Result<Option<Self>> {
        if !solid.has_motion() {
            return Ok(None);
        }
        let density = positive_if_given("density", solid.density)?.map(|own| own / units.density);
        if density.is_some_and(|ratio| ratio < LEAST_DENSITY) {
            let problem = format!(
                "it must be at least {LEAST_DENSITY} of the fluid's, which is {}: check `lbm.density`",
                units.density
            );
            return Err(Error::setting("density", problem));
        }
        let checked = |key: &str, given: &Option<Vec<Expression>>, count: usize, first: usize| {
            let mut all = vec![Expression::from(0.0); 3];
            let Some(given) = given else { return Ok(all) };
            let problem = match () {
                _ if given.len() != count && count == 1 => "in 2D give one entry, as in [2]".into(),
                _ if given.len() != count => format!("give {count} entries, one for each axis"),
                _ if given.varies_in_space() => {
                    "a body moves as a whole, so only t may be in it".into()
                }
                _ if density.is_some() && given.varies_in_time() => {
                    "a body with a `density` is free, and only starts with it: give numbers".into()
                }
                _ if !length(given.value([0.0; 3], 0.0)).is_finite() => {
                    "it must be finite at time 0".into()
                }
                _ => {
                    all[first..][..count].clone_from_slice(given);
                    return Ok(all);
                }
            };
            Err(Error::setting(key, problem))
        };
        let (count, first) = if units.dimensions == 2 { (1, 2) } else { (3, 0) };
        Ok(Some(Self {
            velocity: checked("velocity", &solid.velocity, units.dimensions, 0)?,
            spin: checked("spin", &solid.spin, count, first)?,
            density,
        }))
    }

    /// The velocity and the spin at a time.
    pub fn at(&self, time: f64) -> [[f64; 3]; 2] {
        [&self.velocity, &self.spin].map(|formulas| formulas.value([0.0; 3], time))
    }

    pub fn varies_in_time(&self) -> bool {
        self.velocity.varies_in_time() || self.spin.varies_in_time()
    }

    fn is_at_rest(&self) -> bool {
        let is_zero = |formulas: &[Expression]| formulas.constant() == Some([0.0; 3]);
        self.density.is_none() && is_zero(&self.velocity) && is_zero(&self.spin)
    }
}

impl Mover {
    /// The bodies that move among the case's `bodies`, which have the `names` that they are measured by. `domain` is in cells.
    pub(super) fn all(
        config: &LbmConfig,
        (bodies, names): (&[Body], &[Option<String>]),
        domain: Bounds,
    ) -> Result<Vec<Self>> {
        let mut groups = Vec::<Vec<usize>>::new();
        let moving = config.moving_solids();
        for nth in (0..bodies.len()).filter(|&nth| moving[nth]) {
            let name = config.solids[nth].name.as_ref();
            let is_same = |group: &&mut Vec<usize>| config.solids[group[0]].name.as_ref() == name;
            match name.and_then(|_| groups.iter_mut().find(is_same)) {
                Some(group) => group.push(nth),
                None => groups.push(vec![nth]),
            }
        }
        let unnamed = groups.iter().filter(|own| config.solids[own[0]].name.is_none()).count();
        let mover = |group: &Vec<usize>| {
            let parts = Vec::from_iter(group.iter().map(|&nth| bodies[nth].clone()));
            let (number, motion) = shared_motion(config, &parts)?;
            let given = parts.iter().find(|part| config.solids[part.number].pivot.is_some());
            let turning = given.or(parts.first().filter(|_| parts.len() == 1)).and_then(Body::pose);
            let whole = Bounds::of(parts.iter().flat_map(|part| part.bounds().corners()));
            let mut mover = Self {
                name: names[number].clone().unwrap_or_default(),
                is_listed: unnamed == 1 || config.solids[number].name.is_some(),
                pivot: turning.map_or(whole.center(), |pose| pose.pivot),
                times: Vec::new(),
                number,
                motion,
                parts,
            };
            mover.times = mover.telling_times(config.end_time, domain);
            mover.require_movable(config, domain).map(|()| mover)
        };
        let all = groups.iter().map(mover).collect::<Result<Vec<_>>>()?;
        Ok(all.into_iter().filter(|own| !own.motion.is_at_rest()).collect())
    }

    fn require_movable(&self, config: &LbmConfig, domain: Bounds) -> Result<()> {
        let is_merged = config.forces.on.as_ref().is_some_and(|names| {
            names.len() > 1
                && config.solids[self.number].name.as_ref().is_some_and(|own| names.contains(own))
        });
        let problem = match () {
            _ if self.motion.is_at_rest() => return Ok(()),
            _ if is_merged => "a body that moves is measured by itself: take it out of `forces.on`",
            _ if self.parts.iter().any(|part| part.pose().is_none()) => {
                "a sample that fills the grid cannot move: give its `shape`"
            }
            _ if config.darcy_flow.is_some() => "nothing may move in a `darcy_flow`",
            _ if config.frozen_flow
                && (!self.keeps_its_cells() || self.motion.varies_in_time()) =>
            {
                "it keeps changing the flow, so that cannot be frozen"
            }
            _ if self.keeps_its_cells() => return Ok(()),
            _ if self.parts.iter().any(Body::is_duct) => {
                "a solid that the flow is inside can only spin, and only if it is round about that axis"
            }
            _ if self.bounds().intersect(&domain).edges()[..self.units().dimensions]
                .iter()
                .any(|&edge| edge < 0.0) =>
            {
                "it starts outside the domain"
            }
            _ => return Ok(()),
        };
        Err(Error::setting(format!("solids.{}", self.number), problem))
    }

    fn units(&self) -> &Units {
        &self.parts[0].units
    }

    fn telling_times(&self, end_time: Option<f64>, domain: Bounds) -> Vec<f64> {
        if !self.motion.varies_in_time() {
            return vec![0.0];
        }
        if let Some(end) = end_time {
            return (0..=SAMPLES).map(|nth| end * f64::from(nth) / f64::from(SAMPLES)).collect();
        }
        let (radius, mut way) = (self.radius(domain) * self.units().cell, 0.0);
        let times = (0..SAMPLES).map(|nth| 1e-9 * libm::exp2(f64::from(nth) / 64.0));
        let is_near = |&time: &f64| {
            let [speed, spin] = self.motion.at(time).map(length);
            way += (speed + spin * radius) * time * (libm::exp2(1.0 / 64.0) - 1.0);
            way < PASSAGES * domain.longest_edge() * self.units().cell
        };
        [0.0].into_iter().chain(times.take_while(is_near)).collect()
    }

    /// Whether it is round, and only spins about its own axis.
    pub fn keeps_its_cells(&self) -> bool {
        let is_round = |part: &Body| {
            let Form::Convex(convex) = &part.form else { return false };
            self.times
                .iter()
                .all(|&time| convex.is_round_about(self.pivot, self.motion.at(time)[1]))
        };
        self.motion.density.is_none()
            && self.motion.velocity.constant() == Some([0.0; 3])
            && self.parts.iter().all(is_round)
    }

    /// Its formulas that change in time.
    pub fn inputs(&self) -> impl Iterator<Item = TimedInput> {
        let both = [("velocity", &self.motion.velocity), ("spin", &self.motion.spin)];
        both.into_iter().filter(|own| own.1.varies_in_time()).map(|(key, formulas)| {
            TimedInput::new(
                format!("lbm.solids.{}.{key}", self.number),
                formulas,
                Bounds::of([[0.0; 3]]),
            )
        })
    }

    /// The key and the words by which a checkpoint knows it.
    pub fn setting(&self) -> (String, String) {
        let Motion { velocity, spin, density } = &self.motion;
        let free = density.map(|ratio| format!(", free with {ratio} times the fluid's density"));
        let boxes =
            Vec::from_iter(self.parts.iter().map(|part| [part.bounds().min, part.bounds().max]));
        let words = format!(
            "{} and {} about {:?}{}, in {boxes:?}",
            velocity.listed(),
            spin.listed(),
            self.pivot,
            free.unwrap_or_default()
        );
        (format!("the motion of {}", self.name), words)
    }

    /// The box round it at the start.
    pub fn bounds(&self) -> Bounds {
        Bounds::of(self.parts.iter().flat_map(|part| part.bounds().corners()))
    }

    /// The box round a `part` of it, as far as that can matter to a `domain`.
    pub fn finite_bounds(part: &Body, domain: Bounds) -> Bounds {
        let bounds = part.bounds();
        if part.is_endless() {
            bounds.intersect(&domain.widened(domain.longest_edge()))
        } else {
            bounds
        }
    }

    /// How far it reaches from its pivot, in cells.
    pub fn radius(&self, domain: Bounds) -> f64 {
        self.farthest(domain, &|arm| length(arm))
    }

    /// The greatest `measure` of the arm from its pivot to any of its points.
    fn farthest(&self, domain: Bounds, measure: &dyn Fn([f64; 3]) -> f64) -> f64 {
        let dimensions = self.units().dimensions;
        let points = self.parts.iter().flat_map(|part| match &part.form {
            Form::Convex(convex) if !convex.is_endless() => convex.facets(f64::MAX).concat(),
            Form::Convex(convex) => convex.rim_points(domain.center()),
            Form::Stl(stl) => {
                Vec::from_iter(stl.surface.vertices.iter().map(|&own| stl.pose.placed(own)))
            }
            _ => part.bounds().corners().into(),
        });
        let flat = |mut arm: [f64; 3]| {
            arm[dimensions..].fill(0.0);
            arm
        };
        points.map(|point| measure(flat(difference(point, self.pivot)))).fold(0.0, f64::max)
    }

    /// Each component of its velocity and its spin through the run, and the time that they cover.
    pub fn signals(&self) -> impl Iterator<Item = (Vec<f64>, f64)> {
        let formulas =
            self.motion.velocity.iter().chain(&self.motion.spin).filter(|own| own.varies_in_time());
        let values =
            |own: &Expression| self.times.iter().map(|&time| own.value([0.0; 3], time)).collect();
        formulas.map(move |own| (values(own), self.times[self.times.len() - 1]))
    }

    /// Its fastest velocity, and the greatest speed that any of its points may reach, in the case's units.
    pub fn top_speeds(&self, domain: Bounds) -> ([f64; 3], f64) {
        let fastest = |nth: usize| {
            let all = self.times.iter().map(|&time| self.motion.at(time)[nth]);
            all.filter(|own| length(*own).is_finite())
                .fold([0.0; 3], |most, own| if length(own) > length(most) { own } else { most })
        };
        let (velocity, spin) = (fastest(0), fastest(1));
        let tip = if spin == [0.0; 3] {
            0.0
        } else {
            self.farthest(domain, &|arm| length(cross(spin, arm)))
        };
        (velocity, length(velocity) + tip * self.units().cell)
    }

    /// The box that it sweeps by `end_time`, in cells. A free one is taken to fall through the whole `domain`, along `gravity`.
    pub fn swept_bounds(&self, domain: Bounds, end_time: Option<f64>, gravity: [f64; 3]) -> Bounds {
        let (start, cell) = (self.bounds().intersect(&domain), self.units().cell);
        let spin = self.times.iter().map(|&time| self.motion.at(time)[1]);
        let spin = spin.fold([0.0; 3], |all, own| sum(all, own.map(f64::abs)));
        let own = match spin.iter().filter(|&&along| along != 0.0).count() {
            _ if self.motion.density.is_some() => {
                Bounds::of([self.pivot]).widened(self.radius(domain))
            }
            0 => start,
            1 => {
                let reach = self.farthest(domain, &|arm| length(cross(spin, arm))) / length(spin);
                let ends = |sign: f64, of_start: [f64; 3]| {
                    [0, 1, 2].map(|axis| {
                        if spin[axis] == 0.0 {
                            self.pivot[axis] + sign * reach
                        } else {
                            of_start[axis]
                        }
                    })
                };
                Bounds { min: ends(-1.0, start.min), max: ends(1.0, start.max) }
            }
            _ => Bounds::of([self.pivot]).widened(self.radius(domain)),
        };
        let across = |direction: [f64; 3]| {
            direction.map(|along| {
                along / length(direction).max(f64::MIN_POSITIVE) * length(domain.edges())
            })
        };
        let mut shifts = vec![[0.0; 3]];
        match (self.motion.density, &self.times[..]) {
            (Some(ratio), _) => shifts.push(across(gravity.map(|along| along * (ratio - 1.0)))),
            (None, [_]) => {
                let velocity = self.motion.at(0.0)[0];
                shifts.push(
                    end_time
                        .map_or(across(velocity), |end| velocity.map(|along| along * end / cell)),
                );
            }
            (None, times) => {
                for pair in times.windows(2) {
                    let velocity = self.motion.at(pair[0].midpoint(pair[1]))[0];
                    shifts.push(sum(
                        shifts[shifts.len() - 1],
                        velocity.map(|along| along * (pair[1] - pair[0]) / cell),
                    ));
                }
            }
        }
        Bounds::of(shifts.iter().flat_map(|&shift| [sum(own.min, shift), sum(own.max, shift)]))
    }

    /// About its volume in cells, in which overlaps count twice.
    pub fn rough_volume(&self, domain: Bounds) -> f64 {
        let volume = |part: &Body| match &part.form {
            Form::Convex(convex) => convex.volume(domain),
            Form::Stl(stl) => stl.surface.volume * stl.pose.zoom().powi(3) / stl.depth(),
            _ => part.bounds().edges()[..part.units.dimensions].iter().product(),
        };
        self.parts.iter().map(volume).sum()
    }

    /// About the area of its surface, in cells.
    pub fn area(&self, domain: Bounds) -> f64 {
        self.parts.iter().map(|part| part.rough_area(domain)).sum()
    }

    /// About the speed at which it would settle in open fluid of this `viscosity`, in the case's units. It counts as a ball, or a disc.
    pub fn settling_speed(&self, domain: Bounds, gravity: f64, viscosity: f64) -> f64 {
        let Some(ratio) = self.motion.density else { return 0.0 };
        let (volume, is_flat) = (self.rough_volume(domain), self.units().dimensions == 2);
        let diameter = self.units().cell
            * if is_flat { (4.0 * volume / PI).sqrt() } else { libm::cbrt(6.0 * volume / PI) };
        let pull =
            (ratio - 1.0).abs() * gravity * diameter * if is_flat { 0.5 * PI } else { 4.0 / 3.0 };
        // Schiller and Naumann's drag of a sphere, and White's of a cylinder.
        let drag = |reynolds: f64| match is_flat {
            true => 1.0 + 10.0 * libm::pow(reynolds, -2.0 / 3.0),
            false => (24.0 / reynolds * (1.0 + 0.15 * libm::pow(reynolds, 0.687))).max(0.44),
        };
        let speed = (0..40)
            .fold(pull.sqrt(), |speed, _| (pull / drag(speed * diameter / viscosity)).sqrt());
        // A heavy body meets the floor before it is that fast.
        let way = distance(domain.min, domain.max) * self.units().cell;
        speed.min((2.0 * gravity * way * (ratio - 1.0).abs() / ratio).sqrt())
    }
}

/// The number of the first of some `parts` that gives a motion, and that motion. Fails if another gives a different one.
fn shared_motion(config: &LbmConfig, parts: &[Body]) -> Result<(usize, Motion)> {
    let mut first: Option<(usize, Motion)> = None;
    for Body { number, units, .. } in parts {
        let own = Motion::of(&config.solids[*number], units).map_err(within_solid(*number))?;
        match (&first, own) {
            (Some((earlier, known)), Some(own)) if *known != own => {
                let problem = format!(
                    "it has the name of solid {earlier}, so they are one body, but it moves differently"
                );
                return Err(Error::setting(format!("solids.{number}"), problem));
            }
            (None, own) => first = own.map(|own| (*number, own)),
            _ => {}
        }
    }
    Ok(first.expect("a group has a solid with a key of motion"))
}
