//! The end of a stage, on one block of rows.

use std::sync::atomic::{AtomicU64, Ordering};

use haloflux_core::simd::SimdLevel;

use crate::clock::Stage;
use crate::lines::Block;
use crate::margins::{Margin, Moment};
use crate::physics::{Fluid, Mixture};
use crate::problem::Problem;

pub(crate) struct Update<'a> {
    pub problem: &'a Problem,
    pub simd: SimdLevel,
}

impl Update<'_> {
    /// Advances the state by its rates, which are whole, and starts those of the next stage. Adds the
    /// look-ups that miss the table to `outside`.
    pub fn advance(
        &self,
        mut block: Block,
        margin: &mut Margin,
        (stage, moment): (Stage, &Moment),
        outside: &AtomicU64,
    ) {
        margin.open_sides(self.problem, &mut block, moment, stage.carry);
        let (len, gain) = (
            self.problem.places().variables() * block.layout.pitch(),
            stage.weight * moment.timestep,
        );
        self.simd.vectorise(
            #[inline(always)]
            || {
                for start in block.starts() {
                    let (state, rates) = block.values[start..][..2 * len].split_at_mut(len);
                    for (value, rate) in state.iter_mut().zip(rates) {
                        *value += *rate * gain;
                        // Adding zero drops the sign of a zero, which a restart would not know.
                        *rate = *rate * stage.carry + 0.0;
                    }
                }
            },
        );
        match self.add_local_terms(&mut block, margin) {
            0 => {}
            missed => _ = outside.fetch_add(missed, Ordering::Relaxed),
        }
    }

    /// Starts the rates of a step's first stage, after the state was changed.
    pub fn restart(&self, mut block: Block, margin: &Margin) {
        let len = self.problem.places().variables() * block.layout.pitch();
        block.starts().for_each(|start| block.values[start + len..][..len].fill(0.0));
        self.add_local_terms(&mut block, margin);
    }

    /// Those that need no derivative. Gives the look-ups that missed the table.
    fn add_local_terms(&self, block: &mut Block, margin: &Margin) -> u64 {
        margin.damp(self.problem, block);
        match &self.problem.fluid {
            Fluid::Gas(_) => 0,
            Fluid::Mixture(mixture) => self.simd.vectorise(
                #[inline(always)]
                || self.look_up(mixture, block),
            ),
        }
    }

    #[inline(always)]
    fn look_up(&self, mixture: &Mixture, block: &mut Block) -> u64 {
        let (places, pitch, table) = (self.problem.places(), block.layout.pitch(), &*mixture.table);
        let (len, mut missed) = (block.layout.region().shape()[0], 0);
        let first = places.properties().start;
        let fields = [
            0,
            places.scalar(0),
            places.scalar(1),
            places.rate(places.scalar(0)),
            first,
            first + 1,
            first + 2,
        ];
        for start in block.starts() {
            let rows = block.values[start..]
                .get_disjoint_mut(fields.map(|field| field * pitch..field * pitch + len));
            let [density, progress, fuel, source, pressure, viscosity, diffusivity] =
                rows.expect("the fields differ").map(|row| &mut row[..len]);
            for x in 0..len {
                let volume = 1.0 / density[x];
                let spot = table.spot([progress[x] * volume, fuel[x] * volume]);
                let flow = table.flow_at(spot);
                source[x] += flow.source;
                pressure[x] = mixture.stiffness * (density[x] * flow.volume - 1.0);
                (viscosity[x], diffusivity[x]) = (flow.viscosity, flow.diffusivity);
                missed += u64::from(spot.is_outside);
            }
        }
        missed
    }
}
