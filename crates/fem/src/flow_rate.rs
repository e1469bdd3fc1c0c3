//! The flow along the period of a mesh.
//!
//! A given flow rate has a drop of pressure for a further unknown. The state is made to carry that flow before Newton's method
//! begins, and each iteration then adds the multiple of the response to the drop that keeps it so.

use haloflux_core::Result;
use haloflux_core::comm::Comm;
use haloflux_core::reduce::ExactSum;
use haloflux_core::simd::Four;
use haloflux_core::space::{dot, length, scaled, sum};
use haloflux_numerics::krylov::add_multiple;
use haloflux_run::Diagnostics;

use crate::discretisation::Discretisation;
use crate::node::{joined, velocity};

impl<const N: usize> Discretisation<N> {
    /// Collective. The flow of some `values` into the periodic boundary that has this `gradient`.
    pub fn flow_along(&self, comm: &dyn Comm, gradient: [f64; 3], values: &[Four]) -> Result<f64> {
        ExactSum::from_iter(
            self.volumes
                .iter()
                .zip(values)
                .map(|(volume, own)| volume * dot(velocity::<N>(own), gradient)),
        )
        .total(comm)
    }

    /// Sets the drop that drives the given flow rate, in Pa.
    pub fn set_pressure_drop(&mut self, drop: f64) {
        let drive = &self.problem.drive;
        self.pressure_drop = drop;
        self.border.datum.drive = sum(
            drive.force,
            scaled(drive.held.as_ref().map_or([0.0; 3], |held| held.gradient), drop),
        );
        self.push = joined::<N>(scaled(self.border.datum.drive, -1.0 / self.problem.density), 0.0);
    }

    /// Collective. Gives the owned nodes the flow rate of `time`, by a uniform velocity in their free directions.
    pub fn hold_flow(&mut self, comm: &dyn Comm, time: f64) -> Result<()> {
        let Some(held) = &self.problem.drive.held else { return Ok(()) };
        let mut uniform = vec![joined::<N>(held.gradient, 0.0); self.volumes.len()];
        self.border.constraints.project::<N>(&(0..uniform.len()), &mut uniform);
        let lack =
            held.rate.at([0.0; 3], time)?[0] - self.flow_along(comm, held.gradient, &self.state)?;
        let factor = lack / self.flow_along(comm, held.gradient, &uniform)?;
        add_multiple(&mut self.state, &uniform, factor);
        Ok(())
    }

    /// Collective. The mean velocity that the given flow rate has, over the fluid's volume.
    pub fn held_velocity(&self, comm: &dyn Comm) -> Result<Option<[f64; 3]>> {
        let Some(held) = &self.problem.drive.held else { return Ok(None) };
        let volume = ExactSum::from_iter(self.volumes.iter().copied()).total(comm)?;
        let rate = held.rate.at([0.0; 3], self.problem.end_time.unwrap_or(0.0))?[0];
        Ok(Some(scaled(held.gradient, rate / (volume * dot(held.gradient, held.gradient)))))
    }

    /// Collective. A drop of pressure that is large enough for its effect to stand out from rounding.
    pub fn trial_drop(&self, comm: &dyn Comm) -> Result<Option<f64>> {
        let Some((held, mean)) = self.problem.drive.held.as_ref().zip(self.held_velocity(comm)?)
        else {
            return Ok(None);
        };
        let speed = length(mean) + self.problem.viscosity * length(held.gradient);
        Ok(Some(self.pressure_drop.abs() + self.problem.density * speed * speed))
    }

    /// Collective. `NAME.outflow` for each side of a translation, and the `NAME.pressure_drop` of a given flow rate.
    pub fn periodic_results(&self, comm: &dyn Comm) -> Result<Diagnostics> {
        let mut results = Diagnostics::default();
        for (name, gradient) in self.problem.metadata.period_gradients() {
            results
                .0
                .push((format!("{name}.outflow"), -self.flow_along(comm, gradient, &self.state)?));
        }
        results.0.extend(
            self.problem
                .drive
                .held
                .iter()
                .map(|held| (format!("{}.pressure_drop", held.name), self.pressure_drop)),
        );
        Ok(results)
    }
}
