//! Sweeps against plain loops over global arrays, to the bit.

use std::collections::HashMap;

use haloflux_core::Result;
use haloflux_core::comm::in_process;
use haloflux_core::grid::*;
use haloflux_core::reduce::ExactSum;
use haloflux_core::simd::SimdLevel;
use haloflux_core::tuning::{Executor, Overlap, TimeBlock, Tuning};
use haloflux_numerics::stencil::{Cell, Max, Stencil, Sum};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use crate::{noise, on_any_ranks, unit_grid};

/// A domain, and every choice that must not change the bits.
#[derive(Clone, Debug)]
struct Setting {
    domain: Domain,
    ranks: usize,
    split: Split,
    tuning: Tuning,
    steps: u64,
}

fn settings() -> impl Strategy<Value = Setting> {
    let shapes = prop_oneof![
        (2..3000_usize).prop_map(|x| vec![x]),
        (2..40_usize, 2..70_usize).prop_map(|(x, y)| vec![x, y]),
        (2..12_usize, 2..30_usize, 2..30_usize).prop_map(|(x, y, z)| vec![x, y, z]),
    ];
    let speed = (1..4_usize, 0..7_usize, 1..12_usize, any::<[bool; 3]>(), 0..3_usize);
    (shapes, any::<[bool; 3]>(), 1..7_usize, speed, 0..8_u64).prop_map(
        |(shape, wraps, ranks, speed, steps)| {
            let (threads, depth, rows, [overlaps, relays, cuts_x], level) = speed;
            let periodic = Vec::from_iter(
                Axis::ALL[..shape.len()].iter().copied().filter(|axis| wraps[axis.index()]),
            );
            let (mut tuning, levels) = (Tuning::default(), SimdLevel::available());
            (tuning.threads, tuning.simd) = (Some(threads), levels[level % levels.len()]);
            tuning.time_block =
                if depth == 0 { TimeBlock::Auto } else { TimeBlock::Tiles { steps: depth, rows } };
            tuning.overlap = if overlaps { Overlap::On } else { Overlap::Off };
            tuning.diagonals = if relays { Diagonals::Relay } else { Diagonals::Direct };
            let split = Split([usize::from(shape.len() > 1 && !cuts_x), 0, 0]);
            Setting {
                domain: Domain::bounded(&shape).unwrap().with_periodic(&periodic).unwrap(),
                ranks,
                split,
                tuning,
                steps,
            }
        },
    )
}

impl Setting {
    fn run(&self, job: impl Fn(&Executor, &Grid) -> Result<()> + Sync) {
        in_process(self.ranks, |comm| {
            let grid =
                Grid::new(comm, self.domain, self.split)?.with_diagonals(self.tuning.diagonals);
            job(&Executor::new(comm, self.tuning)?, &grid)
        })
        .unwrap();
    }
}

/// A global field between mirrors.
#[derive(Clone)]
struct Plain {
    cells: Domain,
    staggering: Staggering,
    values: HashMap<Index, f64>,
}

impl Plain {
    fn new(cells: Domain, staggering: Staggering, value: impl Fn(Index) -> f64) -> Self {
        let values =
            cells.staggered(staggering).region().indices().map(|index| (index, value(index)));
        Self { cells, staggering, values: values.collect() }
    }

    fn at(&self, index: Index, offset: Index) -> f64 {
        let (mut index, mut sign) = (Region::single(index).shift(offset).lo, 1.0);
        for (axis, at) in index.iter_mut().enumerate() {
            let (cells, is_face) = (self.cells.region().hi[axis], self.staggering.is_shifted(axis));
            if self.cells.is_periodic(axis) || axis >= self.cells.dimensions() {
                *at = at.rem_euclid(cells);
            } else if is_face && (*at == 0 || *at == cells) {
                sign = 0.0;
            } else if !(0..cells).contains(at) {
                *at = if *at < 0 { -*at } else { 2 * cells - *at } - i64::from(!is_face);
                sign *= if is_face { -1.0 } else { 1.0 };
            }
        }
        sign * self.values[&index]
    }

    fn distributed(&self, grid: &Grid, name: &str) -> Result<Field<f64>> {
        let mut field = grid.field(name, FieldShape::scalar().ghosts(2).at(self.staggering))?;
        field.fill_with(field.layout().owned(), |index| self.values[&index]);
        field.with_boundaries(Condition::mirror())
    }

    fn assert_is(&self, field: &Field<f64>) {
        for index in field.layout().owned().indices() {
            assert_eq!(field[index], self.at(index, [0; 3]), "{} at {index:?}", field.name());
        }
    }
}

#[inline(always)]
fn lopsided(at: impl Fn(Index) -> f64, factor: f64, [x, _, z]: Index, step: u64) -> f64 {
    let upwind = if at([0; 3]) > 0.0 { at([-2, 1, 0]) } else { at([1, 2, -2]) };
    0.3 * upwind + factor * at([2, -2, 1]) - 0.2 * at([0, -1, 2])
        + 0.01 * (x - z + step as i64) as f64
}

#[inline(always)]
fn slope(at: impl Fn(i64) -> f64) -> f64 {
    0.3 * (at(0) - at(-1)) - 0.02 * (at(1) - at(-2))
}

fn unit(axis: usize, length: i64) -> Index {
    [0, 1, 2].map(|own| if own == axis { length } else { 0 })
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 120, rng_seed: RngSeed::Fixed(23), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn a_repeated_stencil_with_corners_and_a_coefficient_is_a_plain_loop(setting in settings()) {
        let [first, factor] = [1, 2].map(|seed| Plain::new(setting.domain, Staggering::Cell, |index| noise(seed, index)));
        let mut last = first.clone();
        for step in 0..setting.steps {
            let next = |index| lopsided(|offset| last.at(index, offset), factor.values[&index], index, step);
            last = Plain::new(setting.domain, Staggering::Cell, next);
        }
        setting.run(|on, grid| {
            let (mut u, mut k) = (first.distributed(grid, "u")?, grid.field("k", FieldShape::scalar())?);
            k.fill_with(grid.chunk().cells, |index| factor.values[&index]);
            let (sum, most) = Stencil::new(on, BoxHalo(2)).repeat([&mut u, &mut k], setting.steps, |[u, k]| {
                let value = lopsided(|offset| u.at(offset), k.here(), u.index(), u.step());
                (value, (Sum(value), Max(value)))
            })?;
            last.assert_is(&u);
            if setting.steps > 0 {
                assert_eq!(sum, ExactSum::from_iter(last.values.values().copied()).value());
                assert_eq!(most, last.values.values().copied().fold(f64::MIN, f64::max));
            }
            Ok(())
        });
    }

    #[test]
    fn staggered_stages_in_place_are_a_plain_leapfrog(setting in settings()) {
        let places = [Staggering::Cell, Staggering::Face(Axis::X), Staggering::Face(Axis::Y), Staggering::Face(Axis::Z)];
        let first = [0, 1, 2, 3].map(|nth| Plain::new(setting.domain, places[nth], |index| noise(nth, index)));
        let [mut p, mut velocities @ ..] = first.clone();
        for _ in 0..setting.steps {
            for (axis, u) in velocities.iter_mut().enumerate() {
                let next = |index| u.at(index, [0; 3]) - slope(|k| p.at(index, unit(axis, k)));
                *u = Plain::new(setting.domain, u.staggering, next);
            }
            let along = |index, axis: usize| slope(|k| velocities[axis].at(index, unit(axis, k + 1)));
            p = Plain::new(setting.domain, Staggering::Cell, |index| p.values[&index] - (along(index, 0) + along(index, 1) + along(index, 2)));
        }
        setting.run(|on, grid| {
            let named = first.iter().zip(["p", "u", "v", "w"]);
            let mut fields = named.map(|(plain, name)| plain.distributed(grid, name)).collect::<Result<Vec<_>>>()?;
            let along = |u: Cell<f64>, axis, shift| slope(|k| u.along(axis, k + shift));
            Stencil::new(on, FaceHalo(2))
                .stages(&mut fields)
                .update(["p"], &["u", "v", "w"], |[p], [u, v, w]| [u - along(p, 0, 0), v - along(p, 1, 0), w - along(p, 2, 0)])
                .update(["u", "v", "w"], &["p"], |[u, v, w], [p]| [p - (along(u, 0, 1) + along(v, 1, 1) + along(w, 2, 1))])
                .repeat(setting.steps)?;
            [&p].into_iter().chain(&velocities).zip(&fields).for_each(|(plain, field)| plain.assert_is(field));
            Ok(())
        });
    }
}

#[test]
fn components_in_single_precision_know_their_places() {
    let errors = on_any_ranks(|on| {
        let grid = unit_grid(on, Domain::bounded(&[12, 9])?)?.with_origin([1.0, -2.0, 0.0]);
        let mut nodes =
            grid.field::<f32>("nodes", FieldShape::vector(2).at(Staggering::Node).ghosts(1))?;
        let [mut divergence, mut x] =
            ["divergence", "x"].map(|name| grid.field::<f32>(name, FieldShape::scalar()).unwrap());
        nodes.fill_component(0, |[x, _, _]| x * x);
        nodes.fill_component(1, |[_, y, _]| 3.0 * y);
        x.fill(|[x, _, _]| x);
        let mut stencil = Stencil::new(on, FaceHalo(1));
        stencil.apply([&mut nodes], [&mut divergence], |[u]| {
            let (v, [dx, dy, _]) = (u.component(1), u.spacing());
            (u.at([1, 0]) - u.here()) / dx as f32 + (v.at([0, 1]) - v.here()) / dy as f32
        })?;
        stencil.apply([&mut divergence, &mut x], [], |[divergence, x]| {
            let errors = (
                Max((divergence.here() - 2.0 * x.here() - 3.0).abs()),
                Max((x.point()[0] - f64::from(x.here())).abs()),
            );
            ([], errors)
        })
    });
    assert!(errors.0 < 1e-4 && errors.1 < 1e-7, "{errors:?}");
}

#[test]
fn a_stage_that_reads_its_own_output_sees_the_values_before_it() {
    let hashes = on_any_ranks(|on| {
        let grid = unit_grid(on, Domain::periodic(&[17, 23])?)?;
        let mut u = grid.field::<f64>("u", FieldShape::scalar().ghosts(1))?;
        u.fill_with(grid.chunk().cells, |index| noise(0, index));
        let (mut moved, mut stencil) = (u.like("moved")?, Stencil::new(on, FaceHalo(1)));
        moved.fill_with(grid.chunk().cells, |[x, y, z]| noise(0, [(x + 5) % 17, (y + 5) % 23, z]));
        let stages = stencil.stages([&mut u]).assign(["u"], &["u"], |[u]| u.at([1, 0]));
        stages.assign(["u"], &["u"], |[u]| u.at([0, 1])).repeat(5)?;
        Ok([u.hash(on.comm)?, moved.hash(on.comm)?])
    });
    assert_eq!(hashes[0], hashes[1]);
}
