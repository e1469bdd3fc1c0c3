//! A gas that has no opening. Local steps in pseudo-time conserve neither its mass nor its energy, and
//! the steady equations fix neither, so both are put back after each step.

use haloflux_core::Result;
use haloflux_core::reduce::ExactSum;
use haloflux_core::simd::LANES;

use super::Fv;
use crate::lanes::NodeRow;

impl Fv<'_> {
    /// Collective. Over the volume, of what `terms` makes of the primitives.
    pub(super) fn integrals<const K: usize>(
        &self,
        terms: impl Fn([f64; 5]) -> [f64; K],
    ) -> Result<[f64; K]> {
        let (level, mut sums) = (self.level(), std::array::from_fn(|_| ExactSum::default()));
        for part in level.parts() {
            for (nth, row) in level.state[part.first..][..part.len()].iter().enumerate() {
                let volume = part.batches[nth / LANES].volume.0[nth % LANES];
                sums.iter_mut()
                    .zip(terms(row.primitives()))
                    .for_each(|(sum, term)| sum.add(volume * term));
            }
        }
        ExactSum::totals(sums, self.context.comm)
    }

    /// Collective. If the gas is closed in: its volume, its mass, and the integrals of the pressure's excess, without and with that which its motion would add as heat.
    pub(super) fn contents(&self) -> Result<Option<[f64; 4]>> {
        let heat = 0.5 * (self.problem.stream.gas.gamma - 1.0);
        let terms = |[density, u, v, w, pressure]: [f64; 5]| {
            [1.0, density, pressure, pressure + heat * density * (u * u + v * v + w * w)]
        };
        self.problem.is_closed().then(|| self.integrals(terms)).transpose()
    }

    /// Collective. Scales the gas at its temperature to the mass that it had `before`. Between adiabatic walls it gets that energy too.
    pub(super) fn restore_contents(&mut self, before: [f64; 4]) -> Result<()> {
        let Some([volume, mass, pressure, energy]) = self.contents()? else { return Ok(()) };
        let gain = before[1] / mass - 1.0;
        let rise = match self.problem.has_heated_wall() {
            true => gain * (self.problem.stream.gas.base_pressure() + pressure / volume),
            false => (before[3] - energy - gain * (energy - pressure)) / volume,
        };
        let level = &mut self.multigrid.levels[0];
        for &slot in &self.slots[..self.subdomain.owned()] {
            let [density, u, v, w, pressure] = level.state[slot as usize].primitives();
            level.state[slot as usize] =
                NodeRow::of_primitives([density + gain * density, u, v, w, pressure + rise]);
        }
        self.newton.iter_mut().for_each(|newton| newton.forget_norms());
        level.set(&self.multigrid.workspace)?;
        self.derive_friction()
    }
}
