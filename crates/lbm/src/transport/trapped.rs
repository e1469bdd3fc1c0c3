//! What a steady case releases where it can never leave.

use haloflux_core::Result;
use haloflux_core::comm::Comm;
use haloflux_core::reduce::ExactSum;
use haloflux_run::scalars::ScalarCondition;

use super::patch::Transport;
use crate::flags::{Face, Pockets};

impl Transport {
    /// Collective. What the `nth` scalar gains in a second in those `pockets` that have no opening and no boundary that sets its level,
    /// and the sum of the sizes of its terms.
    pub fn trapped(&self, comm: &dyn Comm, nth: usize, pockets: &Pockets) -> Result<[f64; 2]> {
        let (scalars, layout) = (&self.problem.scalars, self.values.layout());
        let (scalar, carried) = (&scalars.all[nth], &self.scalars[nth]);
        let faces =
            self.faces.entries.iter().enumerate().filter(|(_, face)| match scalar.is_heat {
                true => face.joint.is_none(),
                false => face.medium == 0,
            });
        let is_exit = |face: &&Face| {
            let border = &scalars.borders.all[face.crossing.border as usize];
            let condition = scalar.condition_on(&border.name);
            border.is_open()
                || matches!(
                    condition,
                    Some(ScalarCondition::Value(_) | ScalarCondition::Transfer(_))
                )
        };
        let exits = faces.clone().map(|own| own.1).filter(is_exit).map(|face| face.cell);
        let (is_trapped, mut sums) = (pockets.without(comm, exits)?, <[ExactSum; 2]>::default());
        let mut add = |amount: f64| {
            sums[0].add(amount);
            sums[1].add(amount.abs());
        };
        let [_, before, now] = self.history(nth);
        self.with_surroundings(nth, |around| {
            for (place, face) in faces.filter(|own| is_trapped(own.1.cell)) {
                let at = layout.offset(0, face.cell);
                add(carried.contacts.crossed(around, [before, now], (place, at))[0]);
            }
            for (row, cells) in self.cells().rows().enumerate() {
                let ([x, y, z], first) = (cells.lo, layout.offset(0, cells.lo));
                for source in &carried.sources {
                    source.for_each(row..row + 1, around.time, |dose, amount| {
                        let own = (dose.at..dose.at + dose.cells).map(|at| x + (at - first) as i64);
                        own.filter(|&x| is_trapped([x, y, z])).for_each(|_| add(amount));
                    });
                }
            }
        });
        Ok(ExactSum::totals(sums, comm)?.map(|sum| sum * self.rate() * scalar.capacity))
    }
}
