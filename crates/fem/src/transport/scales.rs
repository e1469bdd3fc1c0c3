//! The sizes that buoyancy will bring, and the state from which it starts.

use haloflux_core::Result;
use haloflux_core::comm::Comm;
use haloflux_core::reduce::ExactSum;
use haloflux_run::scalars::Boussinesq;

use super::carried::{Carried, given_values, range_of};
use super::network::Network;
use crate::problem::Problem;

/// The inputs of a flow in time are looked at so often.
const LOOKS: u32 = 8;
/// A creeping flow has about this share of the speed g β ΔT L² / ν. It is the heated cavity's.
const CREEPING: f64 = 0.004;

/// Rough sizes, which weight the equations and start the pseudo-time.
#[derive(Clone, Copy, Debug)]
pub(super) struct BuoyantScales {
    /// The difference of temperature, in K.
    pub difference: f64,
    /// The height, in m.
    pub height: f64,
    /// In m/s.
    pub speed: f64,
    /// The time in which the flow takes shape, in s.
    pub time: f64,
}

impl BuoyantScales {
    /// Collective. It leaves the `heat` posed at the start.
    pub fn new(
        comm: &dyn Comm,
        (network, problem): (&Network, &Problem),
        heat: &mut Carried,
        buoyancy: Boussinesq,
    ) -> Result<Self> {
        let height = buoyancy.height(&network.mesh.domain(comm)?);
        let (mut difference, mut power) = (0.0, 0.0);
        let end = problem.end_time.or(problem.time_step.map(|step| 1e3 * step));
        for look in (0..=end.map_or(0, |_| LOOKS)).rev() {
            // A formula that fails later is reported at that step.
            if heat
                .pose(comm, network, end.unwrap_or(0.0) * f64::from(look) / f64::from(LOOKS))
                .is_ok()
            {
                let given = heat.contacts.iter().flat_map(given_values);
                let [low, high] = range_of(
                    comm,
                    given.chain(heat.values[..network.loops.owned()].iter().copied()),
                )?;
                let fluxes =
                    heat.contacts.iter().filter(|own| own.rate == 0.0).map(|own| &own.supply);
                let supplies = fluxes.chain(&heat.loads[heat.medium_place()]).map(|own| own.abs());
                (difference, power) = (
                    (high - low).max(difference),
                    ExactSum::from_iter(supplies).total(comm)?.max(power),
                );
            }
        }
        let (flux, diffusivity) =
            (power / height.powi(problem.dimensions() as i32 - 1), heat.scalar.diffusivity);
        let warming = buoyancy.warming(flux, height, diffusivity);
        let difference = Some(difference.max(warming)).filter(|&own| own > 0.0).unwrap_or(1.0);
        let falling = buoyancy.falling_speed(difference, height);
        let speed = falling.min(CREEPING * falling * falling * height / problem.viscosity);
        Ok(Self { difference, height, speed, time: height / speed })
    }
}

impl Carried {
    /// Adds the buoyancy's disturbance with this `amplitude`, and no energy.
    pub fn seed(&mut self, comm: &dyn Comm, network: &Network, amplitude: f64) -> Result<()> {
        let (domain, volumes) = (network.mesh.domain(comm)?, &network.media[0].capacities);
        let Some(buoyancy) = self.scalar.buoyancy else { return Ok(()) };
        let wave =
            |node: usize| amplitude * buoyancy.disturbance(&domain, network.mesh.points[node]);
        let free = || {
            (0..volumes.len()).filter(|&node| {
                !self.is_held[node] && self.medium(network).capacities[node] == volumes[node]
            })
        };
        let sums = [
            ExactSum::from_iter(free().map(|node| volumes[node] * wave(node))),
            free().map(|node| volumes[node]).collect(),
        ];
        let [amount, volume] = ExactSum::totals(sums, comm)?;
        Vec::from_iter(free())
            .into_iter()
            .for_each(|node| self.values[node] += wave(node) - amount / volume);
        Ok(())
    }
}
