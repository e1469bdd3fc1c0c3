//! The terms of the Navier-Stokes equations whose outer derivative is along one axis.
//!
//! The axes are taken from z to x, each once. So a viscous term with derivatives along two axes a
//! and n, where n comes later, is rewritten: ∂a(f ∂n g) = ∂n(f ∂a g) + ∂a f ∂n g - ∂n f ∂a g. The
//! first part joins the flux along n, and the rest needs no further derivative.

use haloflux_core::simd::{Eight, Kernel, Native, Simd, SimdFloat, SimdLevel};
use haloflux_core::transpose::Arrival;

use crate::lines::{LineJob, Lines, SlotMap};
use crate::physics::{FieldNumbers, FluidModel, Gas, ViscosityLaw, power};
use crate::problem::{Problem, WallRule};
use crate::schemes::Schemes;
use crate::scratch::{Ahead, GHOSTS, Lanes, Point, SLOTS};

// Slots. The state comes first, and its momenta and scalars are turned into values per mass.
const PRESSURE: usize = 6;
const VISCOSITY: usize = 7;
/// A mixture's λ / c_p. For a gas, the derivative of its viscosity by its internal energy.
const DIFFUSIVITY: usize = 8;
/// For each earlier axis a: ∂a u_a, ∂a u_n and ∂a μ.
const CROSS: usize = 9;
/// The flux of each variable, then its derivative, and then the variable's rate.
const FLUX: usize = 15;
/// Added to the slot of a velocity, a scalar or a property, that of its first derivative.
const FIRST: usize = 20;
const VISCOSITY_SLOPE: usize = FIRST + VISCOSITY;
const DIFFUSIVITY_SLOPE: usize = FIRST + DIFFUSIVITY;
/// Added to the slot of a velocity or a scalar, that of its second derivative.
const SECOND: usize = 28;
const _: () = assert!(SECOND + 5 < SLOTS);

const fn cross(axis: usize, earlier: usize) -> usize {
    CROSS + 3 * (earlier - axis - 1)
}

pub(crate) fn rates_route(places: FieldNumbers, axis: usize) -> SlotMap {
    let mut route = SlotMap::default();
    for variable in 0..places.variables() {
        route.read(variable, variable);
        route.write(FLUX + variable, places.rate(variable), Arrival::Add);
    }
    places.properties().zip(PRESSURE..).for_each(|(field, slot)| route.read(field, slot));
    for earlier in axis + 1..places.dimensions {
        for (slot, of) in (cross(axis, earlier)..).zip([earlier, axis, earlier + 1]) {
            route.read(places.gradient(earlier, of), slot);
        }
    }
    if axis > 0 {
        let slopes = (1..axis + 2).map(|slot| FIRST + slot).chain([VISCOSITY_SLOPE]);
        for (of, slot) in slopes.enumerate() {
            route.write(slot, places.gradient(axis, of), Arrival::Replace);
        }
    }
    route
}

#[derive(Clone, Copy)]
pub(crate) struct RateJob<'a> {
    pub simd: SimdLevel,
    pub problem: &'a Problem,
    pub axis: usize,
    pub time: f64,
    pub schemes: &'a Schemes,
}

impl LineJob for RateJob<'_> {
    fn prepare(&self, points: &mut [Point]) {
        self.dispatch(points, None);
    }

    fn solve(&self, line: &mut [Point], lines: Lines, ahead: &mut Ahead) {
        let (Self { problem, axis, simd, schemes, .. }, places) = (*self, self.problem.places());
        for wall in problem.walls.iter().filter(|wall| wall.side.axis().index() == axis) {
            self.set_wall(wall, line, lines);
        }
        for (run, first) in &schemes.fluxes {
            first.apply::<0>(simd, line, FLUX + run.start..FLUX + run.end, ahead);
        }
        for (run, first, second) in &schemes.diffusing {
            second.apply::<SECOND>(simd, line, run.clone(), ahead);
            first.apply::<FIRST>(simd, line, run.clone(), ahead);
        }
        if places.is_mixture {
            schemes.first.apply::<FIRST>(simd, line, VISCOSITY..DIFFUSIVITY + 1, ahead);
        }
        // Diffusion needs a condition of its own at an open side: the gradients there are uniform.
        let grid = &problem.axes[axis];
        for (side, end) in problem.sides[axis].into_iter().zip([0, grid.len() - 1]) {
            let (point, skew) = (&mut line[GHOSTS + end], grid.skew[end]);
            for slot in (1..places.variables()).filter(|_| side.is_open()) {
                point[SECOND + slot] = Eight(point[FIRST + slot].0.map(|slope| -skew * slope));
            }
        }
    }

    fn combine(&self, first: usize, points: &mut [Point]) {
        self.dispatch(points, Some(&self.problem.axes[self.axis].skew[first..]));
    }
}

impl RateJob<'_> {
    /// Puts what a wall gives the schemes into the ghost beyond it: its velocity, its internal energy,
    /// and the slope of the pressure that bears the body force.
    fn set_wall(&self, wall: &WallRule, line: &mut [Point], lines: Lines) {
        let (Self { problem, axis, time, .. }, end) = (*self, wall.side.end());
        let (len, body) = (problem.axes[axis].len(), &problem.body);
        let [ghost, last, next] =
            [[GHOSTS - 1, GHOSTS, GHOSTS + 1], [GHOSTS + len, GHOSTS + len - 1, GHOSTS + len - 2]]
                [end];
        for (lane, start) in lines.starts().enumerate() {
            let foot = problem.foot(wall.side, start);
            let values = wall.at(&problem.fluid, foot, time);
            for (slot, speed) in (1..=problem.dimensions()).zip(values.velocity) {
                line[ghost][slot].0[lane] = speed;
            }
            line[ghost][1 + problem.dimensions()].0[lane] = values.energy.unwrap_or_default();
            let density = 1.5 * line[last][0].0[lane] - 0.5 * line[next][0].0[lane];
            let force = body.force.get(axis).map_or(0.0, |force| force.value(foot, time));
            line[ghost][FLUX + 1 + axis].0[lane] =
                (force + density * body.gravity[axis]) * wall.step_inwards;
        }
    }

    /// Forms the fluxes, or given the grid's `skew` at the points, the rates.
    fn dispatch(&self, points: &mut [Point], skew: Option<&[f64]>) {
        let gas = if let FluidModel::Gas(gas) = &self.problem.fluid { Some(*gas) } else { None };
        match (self.problem.dimensions(), self.axis) {
            (1, _) => self.simd.run(RateFormulas::<1, 0> { gas, points, skew }),
            (2, 0) => self.simd.run(RateFormulas::<2, 0> { gas, points, skew }),
            (2, _) => self.simd.run(RateFormulas::<2, 1> { gas, points, skew }),
            (_, 0) => self.simd.run(RateFormulas::<3, 0> { gas, points, skew }),
            (_, 1) => self.simd.run(RateFormulas::<3, 1> { gas, points, skew }),
            _ => self.simd.run(RateFormulas::<3, 2> { gas, points, skew }),
        }
    }
}

struct RateFormulas<'a, const DIMENSIONS: usize, const AXIS: usize> {
    /// Or else a mixture.
    gas: Option<Gas>,
    points: &'a mut [Point],
    skew: Option<&'a [f64]>,
}

impl<const DIMENSIONS: usize, const AXIS: usize> Kernel for RateFormulas<'_, DIMENSIONS, AXIS> {
    type Output = ();

    /// A loop for each case, so that none has a choice inside.
    #[inline(always)]
    fn run<S: Simd>(self, simd: S) {
        macro_rules! each {
            ($skews:expr, |$lanes:ident, $skew:pat_param| $formulas:expr) => {
                for (point, $skew) in self.points.iter_mut().zip($skews) {
                    Lanes::each(
                        simd,
                        point,
                        #[inline(always)]
                        |$lanes| $formulas,
                    );
                }
            };
        }
        match (self.skew, &self.gas) {
            (None, Some(gas)) => each!(0.., |lanes, _| Self::fluxes(lanes, Some(gas))),
            (None, None) => each!(0.., |lanes, _| Self::fluxes(lanes, None)),
            (Some(skews), Some(gas)) => {
                let conduction = gas.gamma / gas.prandtl;
                each!(skews, |lanes, &skew| Self::rates(lanes, Some(conduction), skew))
            }
            (Some(skews), None) => each!(skews, |lanes, &skew| Self::rates(lanes, None, skew)),
        }
    }
}

impl<const DIMENSIONS: usize, const AXIS: usize> RateFormulas<'_, DIMENSIONS, AXIS> {
    const SCALAR: usize = 1 + DIMENSIONS;

    #[inline(always)]
    fn fluxes<S: Simd>(lanes: &mut Lanes<S>, gas: Option<&Gas>) {
        let volume = lanes.splat(1.0) / lanes.get(0);
        let (mass_flux, mut velocity) = (lanes.get(1 + AXIS), [volume; DIMENSIONS]);
        let (mut fluxes, mut twice_kinetic) = (velocity, volume);
        for axis in 0..DIMENSIONS {
            velocity[axis] = lanes.get(1 + axis) * volume;
            let term = lanes.get(1 + axis) * velocity[axis];
            twice_kinetic = if axis == 0 { term } else { twice_kinetic + term };
            fluxes[axis] = mass_flux * velocity[axis];
            lanes.set(1 + axis, velocity[axis]);
        }
        lanes.set(FLUX, mass_flux);
        let (pressure, viscosity, mut scalar_flux);
        if let Some(gas) = gas {
            let total = lanes.get(Self::SCALAR);
            let internal = total - twice_kinetic * 0.5;
            pressure = internal * (gas.gamma - 1.0);
            scalar_flux = (total + pressure) * velocity[AXIS];
            lanes.set(Self::SCALAR, internal * volume);
            viscosity = Self::viscosity(lanes, gas.viscosity);
        } else {
            (pressure, viscosity) = (lanes.get(PRESSURE), lanes.get(VISCOSITY));
            let (progress, fuel) = (lanes.get(Self::SCALAR), lanes.get(Self::SCALAR + 1));
            scalar_flux = progress * velocity[AXIS];
            lanes.set(FLUX + Self::SCALAR + 1, fuel * velocity[AXIS]);
            lanes.set(Self::SCALAR, progress * volume);
            lanes.set(Self::SCALAR + 1, fuel * volume);
        }
        fluxes[AXIS] += pressure;
        let third = viscosity * (1.0 / 3.0);
        for earlier in AXIS + 1..DIMENSIONS {
            let normal = third * lanes.get(cross(AXIS, earlier));
            let shear = third * lanes.get(cross(AXIS, earlier) + 1);
            fluxes[AXIS] -= normal;
            fluxes[earlier] -= shear;
            if gas.is_some() {
                scalar_flux -= velocity[AXIS] * normal + velocity[earlier] * shear;
            }
        }
        for (axis, flux) in fluxes.into_iter().enumerate() {
            lanes.set(FLUX + 1 + axis, flux);
        }
        lanes.set(FLUX + Self::SCALAR, scalar_flux);
    }

    /// Sets a gas's viscosity and its derivative, and gives the first.
    #[inline(always)]
    fn viscosity<S: Simd>(lanes: &mut Lanes<S>, law: ViscosityLaw) -> Native<f64, S> {
        let (viscosity, slope) = match law {
            ViscosityLaw::Constant(viscosity) => (lanes.splat(viscosity), lanes.splat(0.0)),
            ViscosityLaw::Sutherland { scale, energy } => {
                let internal = lanes.get(Self::SCALAR);
                let inverse = lanes.splat(1.0) / (internal + energy);
                let per_energy = internal.sqrt() * inverse * scale;
                (per_energy * internal, per_energy * (internal * 0.5 + 1.5 * energy) * inverse)
            }
            ViscosityLaw::Power { viscosity, energy, exponent } => {
                let internal = lanes.get(Self::SCALAR);
                let own = power::<S>(internal * (1.0 / energy), exponent) * viscosity;
                (own, own * exponent / internal)
            }
        };
        lanes.set(VISCOSITY, viscosity);
        lanes.set(DIFFUSIVITY, slope);
        viscosity
    }

    /// A gas conducts its internal energy with `conduction` times its viscosity.
    #[inline(always)]
    fn rates<S: Simd>(lanes: &mut Lanes<S>, conduction: Option<f64>, skew: f64) {
        let viscosity = lanes.get(VISCOSITY);
        if conduction.is_some() {
            lanes.set(VISCOSITY_SLOPE, lanes.get(DIFFUSIVITY) * lanes.get(FIRST + Self::SCALAR));
        }
        let slope = lanes.get(VISCOSITY_SLOPE);
        let drift = slope + viscosity * skew;
        let (mut forces, mut strain) = ([drift; DIMENSIONS], drift);
        for (axis, sum) in forces.iter_mut().enumerate() {
            let gradient = lanes.get(FIRST + 1 + axis);
            let (mut force, mut square) =
                (viscosity * lanes.get(SECOND + 1 + axis) + drift * gradient, gradient * gradient);
            if axis == AXIS {
                (force, square) = (force * (4.0 / 3.0), square * (4.0 / 3.0));
            }
            (*sum, strain) = (force, if axis == 0 { square } else { strain + square });
        }
        for earlier in AXIS + 1..DIMENSIONS {
            let slot = cross(AXIS, earlier);
            let (normal, shear, other_slope) =
                (lanes.get(slot), lanes.get(slot + 1), lanes.get(slot + 2));
            let (own_normal, own_shear) =
                (lanes.get(FIRST + 1 + AXIS), lanes.get(FIRST + 1 + earlier));
            forces[AXIS] += other_slope * own_shear - slope * normal;
            forces[earlier] -= (other_slope * own_normal - slope * shear) * (2.0 / 3.0);
            strain -= (normal * own_normal - own_shear * shear) * (5.0 / 3.0);
        }
        lanes.set(FLUX, -lanes.get(FLUX));
        for (axis, force) in forces.into_iter().enumerate() {
            lanes.set(FLUX + 1 + axis, force - lanes.get(FLUX + 1 + axis));
        }
        if let Some(conduction) = conduction {
            let diffusion = viscosity * lanes.get(SECOND + Self::SCALAR)
                + drift * lanes.get(FIRST + Self::SCALAR);
            let mut heating = diffusion * conduction + viscosity * strain;
            for (axis, force) in forces.into_iter().enumerate() {
                heating += lanes.get(1 + axis) * force;
            }
            return lanes.set(FLUX + Self::SCALAR, heating - lanes.get(FLUX + Self::SCALAR));
        }
        let diffusivity = lanes.get(DIFFUSIVITY);
        let drift = lanes.get(DIFFUSIVITY_SLOPE) + diffusivity * skew;
        for slot in [Self::SCALAR, Self::SCALAR + 1] {
            let diffusion =
                diffusivity * lanes.get(SECOND + slot) + drift * lanes.get(FIRST + slot);
            lanes.set(FLUX + slot, diffusion - lanes.get(FLUX + slot));
        }
    }
}
