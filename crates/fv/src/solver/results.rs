//! The results of a check: coefficients, and what crosses each boundary.

use haloflux_core::Result;
use haloflux_core::comm::IntOp;
use haloflux_core::reduce::ExactSum;
use haloflux_core::space::{dot, length};
use haloflux_mesh::patches_by_name;
use haloflux_run::Diagnostics;

use super::Fv;
use crate::condition::Condition;
use crate::lanes::TINY;
use crate::{Coefficients, SurfacePoint};

/// Where first cells are higher than this in wall units, they hold much of the boundary layer.
const MOST_Y_PLUS: f64 = 500.0;
/// A cylinder sheds vortices from this Reynolds number, and the gas then runs backwards over a third of it.
const SHEDDING_REYNOLDS: f64 = 47.0;
const MOST_REVERSED: f64 = 0.25;

impl Fv<'_> {
    /// Collective.
    pub(super) fn results(&mut self) -> Result<Diagnostics> {
        self.derive_friction()?;
        let (problem, comm, surface) = (&self.problem, self.context.comm, self.own_surface());
        let mut results = Diagnostics::from_iter([("residual_drop", self.residual_drop())]);
        if problem.has_body {
            let Coefficients { cd, cd_friction, cl, cs, cm, torque, power } =
                Coefficients::of(comm, problem, &surface)?;
            results.extend([("cl", cl), ("cd", cd), ("cm", cm)]);
            results.extend((problem.dimensions() == 3).then_some(("cs", cs)));
            results.extend(problem.stream.gas.viscosity.map(|_| ("cd_friction", cd_friction)));
            results.extend(
                [("torque", torque), ("power", power)].into_iter().filter(|_| problem.has_rotor()),
            );
            let alpha = problem.stream.flow.alpha - problem.metadata.offsets.alpha;
            results.extend(problem.stream.flow.cl.map(|_| ("alpha", alpha)));
        }
        let mut warnings = Vec::new();
        if problem.stream.turbulence.is_some() {
            let [y_plus] = comm.greatest([self.greatest_y_plus()])?;
            results.extend([("y_plus_max", y_plus)]);
            warnings.extend((y_plus > MOST_Y_PLUS && self.has_converged()).then(|| format!(
                "y+ is above {MOST_Y_PLUS} on some walls, so their first cells hold much of the boundary layer, and the drag is rough: make those cells thinner"
            )));
        }
        warnings.extend(self.separation(&surface)?);
        results.extend(self.flows()?.0);
        for (name, gradient) in problem.metadata.period_gradients() {
            let [inflow] =
                self.integrals(|[density, u, v, w, _]| [density * dot([u, v, w], gradient)])?;
            results.extend([(format!("{name}.mass_flow"), -inflow / problem.stream.mach)]);
        }
        let levels =
            self.newton.as_ref().map_or(self.multigrid.used_levels(), |newton| newton.levels());
        results.extend([("levels", levels as f64)]);
        self.warnings = warnings;
        Ok(results)
    }

    /// Collective. Newton's method also finds a steady flow that nature would never keep.
    fn separation(&self, surface: &[SurfacePoint]) -> Result<Option<String>> {
        let stream = &self.problem.stream;
        let may_shed = stream.mach < 1.0
            && self.problem.frame.is_none()
            && stream.flow.reynolds.is_some_and(|reynolds| reynolds > SHEDDING_REYNOLDS);
        if !(may_shed && self.problem.has_body && self.history.is_none() && self.has_converged()) {
            return Ok(None);
        }
        let areas = |counts: &dyn Fn(&&SurfacePoint) -> bool| {
            surface.iter().filter(counts).map(|at| length(at.normal)).collect()
        };
        let [reversed, all] = ExactSum::totals(
            [areas(&|at| dot(at.cf, stream.direction) < 0.0), areas(&|_| true)],
            self.context.comm,
        )?;
        Ok((reversed > MOST_REVERSED * all).then(|| {
            format!(
                "the gas runs backwards over {:.0}% of the body, and such a flow often sheds vortices, with more drag: compare a run with `fv.time_step`",
                100.0 * reversed / all
            )
        }))
    }

    /// On this rank's walls.
    fn greatest_y_plus(&self) -> f64 {
        let (level, law) = (self.level(), self.level().wall_law());
        let slots = self.slots[..self.subdomain.owned()].iter().map(|&slot| slot as usize);
        let y_plus = |slot: usize| law.y_plus(level.state[slot].beside_wall(level.wall_at(slot)));
        slots.filter(|&slot| level.eddies[slot].0[3] > 0.0).map(y_plus).fold(0.0, f64::max)
    }

    /// The heat flow over this is that of the results.
    fn heat_unit(&self) -> f64 {
        self.problem.stream.mach * self.problem.stream.gas.heat_capacity()
    }

    /// Collective. For the openings of a duct and for heated walls.
    fn flows(&self) -> Result<Diagnostics> {
        const TERMS: usize = 5;
        let (problem, level, mut results) = (&self.problem, self.level(), Diagnostics::default());
        let is_duct = problem
            .conditions
            .iter()
            .any(|kind| matches!(kind, Condition::Inlet(_) | Condition::Outlet { .. }));
        if !is_duct && !problem.has_heated_wall() {
            return Ok(results);
        }
        let (gas, names) = (&problem.stream.gas, patches_by_name(&problem.names));
        let mut places = vec![0; problem.names.len()];
        (0..)
            .zip(&names)
            .for_each(|(nth, name)| name.1.iter().for_each(|&patch| places[patch] = nth));
        let mut sums = vec![ExactSum::default(); TERMS * names.len()];
        level.boundary_fluxes(
            &self.multigrid.workspace,
            |patch, slot, area, [mass, .., energy]| {
                let ([_, u, v, w, pressure], temperature) =
                    (level.state[slot].primitives(), level.state[slot].temperature(gas));
                let (pressure, rise) = (
                    1.0 + gas.gamma * pressure,
                    0.5 * (gas.gamma - 1.0) * dot([u, v, w], [u, v, w]),
                );
                let total =
                    pressure * libm::pow(1.0 + rise / temperature, gas.gamma * gas.heat_capacity());
                let terms = [mass, energy, mass * total, area, area * pressure];
                sums[TERMS * places[patch]..]
                    .iter_mut()
                    .zip(terms)
                    .for_each(|(sum, term)| sum.add(term));
            },
        );
        let totals =
            ExactSum::totals_by(sums, |words| self.context.comm.all_reduce(words, IntOp::Sum))?;
        for ((name, patches), &[mass, energy, total, area, push]) in
            names.iter().zip(totals.as_chunks::<TERMS>().0)
        {
            let mean = |sum: f64| if mass == 0.0 { 0.0 } else { sum / mass };
            let own: &[_] = match &problem.conditions[patches[0]] {
                Condition::NoSlip(Some(_), _) => &[("heat_flow", -energy / self.heat_unit())],
                Condition::FarField(_) if is_duct => &[("mass_flow", mass / problem.stream.mach)],
                Condition::Inlet(_) | Condition::Outlet { .. } => &[
                    ("mass_flow", mass / problem.stream.mach),
                    ("pressure", push / area),
                    ("total_pressure", mean(total)),
                    ("total_temperature", mean(energy) / gas.heat_capacity()),
                ],
                _ => &[],
            };
            results.extend(own.iter().map(|(result, value)| (format!("{name}.{result}"), *value)));
        }
        Ok(results)
    }

    /// For the `points` of this rank's boundary faces.
    pub(super) fn add_heat_fluxes(&self, points: &mut [SurfacePoint]) {
        let mut fluxes = std::collections::HashMap::new();
        self.level().boundary_fluxes(
            &self.multigrid.workspace,
            |patch, slot, area, [.., energy]| {
                fluxes.insert((slot, patch), -energy / (area + TINY));
            },
        );
        for (point, (face, _)) in
            points.iter_mut().zip(&self.boundary_faces).filter(|own| length(own.0.normal) > 0.0)
        {
            point.heat_flux =
                fluxes[&(self.slots[face.node] as usize, face.patch)] / self.heat_unit();
        }
    }
}
