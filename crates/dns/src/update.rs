//! The end of a stage, on one block of rows.

use std::sync::atomic::{AtomicU64, Ordering};

use haloflux_core::simd::{Eight, Kernel, Simd, SimdBase, SimdLevel, by_node, f64x8};

use crate::lines::RowBlock;
use crate::margins::{Margin, Moment};
use crate::physics::{FieldNumbers, FluidModel, Mixture};
use crate::problem::Problem;
use crate::runge_kutta::RungeKuttaStage;
use crate::scratch::WIDTH;

pub(crate) struct StageUpdate<'a> {
    pub problem: &'a Problem,
    pub simd: SimdLevel,
}

impl StageUpdate<'_> {
    /// Advances the state by its rates, which are whole, and starts those of the next stage. Adds the
    /// look-ups that miss the table to `outside`.
    pub fn advance(
        &self,
        mut block: RowBlock,
        margin: &mut Margin,
        (stage, moment): (RungeKuttaStage, &Moment),
        outside: &AtomicU64,
    ) {
        margin.open_sides(self.problem, &mut block, moment, stage.carry);
        let len = self.problem.places().variables() * block.layout.pitch();
        let gain = stage.weight * moment.time_step;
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
    pub fn restart(&self, mut block: RowBlock, margin: &Margin) {
        let len = self.problem.places().variables() * block.layout.pitch();
        block.starts().for_each(|start| block.values[start + len..][..len].fill(0.0));
        self.add_local_terms(&mut block, margin);
    }

    /// Adds the terms that need no derivative. Gives the look-ups that missed the table.
    fn add_local_terms(&self, block: &mut RowBlock, margin: &Margin) -> u64 {
        margin.damp(self.problem, block);
        match &self.problem.fluid {
            FluidModel::Gas(_) => 0,
            FluidModel::Mixture(mixture) => {
                self.simd.run(LookUp { mixture, places: self.problem.places(), block })
            }
        }
    }
}

/// Sets a mixture's properties, and adds its source to its rates.
struct LookUp<'a, 'b> {
    mixture: &'a Mixture,
    places: FieldNumbers,
    block: &'a mut RowBlock<'b>,
}

impl Kernel for LookUp<'_, '_> {
    /// The look-ups that missed the table.
    type Output = u64;

    #[inline(always)]
    fn run<S: Simd>(self, simd: S) -> u64 {
        let Self { mixture, places, block } = self;
        let (pitch, len, mut missed) =
            (block.layout.pitch() / WIDTH, block.layout.region().shape()[0], 0);
        let (table, first) = (&*mixture.table, places.properties().start);
        for start in block.starts() {
            let row: &mut [Eight] = bytemuck::cast_slice_mut(
                &mut block.values[start..][..places.fields() * pitch * WIDTH],
            );
            for x in 0..pitch {
                let density = row[x].load(simd);
                let volume = f64x8::splat(simd, 1.0) / density;
                let progress = row[places.scalar(0) * pitch + x].load(simd) * volume;
                let fuel = row[places.scalar(1) * pitch + x].load(simd) * volume;
                let (spots, mut flows) =
                    (table.spots(progress.to_array(), fuel.to_array()), [Eight([0.0; WIDTH]); 4]);
                for (half, [a, b, c, d]) in spots.as_chunks().0.iter().enumerate() {
                    let (a, b) = (table.packed_flow_at(simd, *a), table.packed_flow_at(simd, *b));
                    let (c, d) = (table.packed_flow_at(simd, *c), table.packed_flow_at(simd, *d));
                    for (flow, pack) in flows.iter_mut().zip(by_node([a, b, c, d])) {
                        pack.store_slice(&mut flow.0[4 * half..][..4]);
                    }
                }
                let [volume, viscosity, diffusivity, source] = flows;
                let rate = &mut row[places.rate(places.scalar(0)) * pitch + x];
                *rate = Eight::of(rate.load(simd) + source.load(simd));
                row[first * pitch + x] =
                    Eight::of((density * volume.load(simd) - 1.0) * mixture.stiffness);
                (row[(first + 1) * pitch + x], row[(first + 2) * pitch + x]) =
                    (viscosity, diffusivity);
                // The last lanes may be the row's padding.
                missed += spots.iter().take(len - x * WIDTH).filter(|spot| spot.is_outside).count()
                    as u64;
            }
        }
        missed
    }
}
