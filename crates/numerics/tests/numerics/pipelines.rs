//! Pipelines of random stencils, against the same stages on whole arrays.

use std::collections::HashMap;

use haloflux_core::comm::in_process;
use haloflux_core::grid::{BoxSide, Domain, FieldShape, Grid, Index, Split, Staggering};
use haloflux_core::simd::{Simd, SimdLevel};
use haloflux_core::tuning::{Executor, Tuning};
use haloflux_numerics::stencil::pipeline::{
    Beyond, Formulas, Passes, Pipeline, Placing, Runner, Slab,
};
use proptest::prelude::*;
use proptest::sample::select;
use proptest::test_runner::{Config, RngSeed};

/// Every stage mixes two reads.
struct Mix;

impl Formulas for Mix {
    type Stage = ();
    type Findings = ();

    fn compute<S: Simd>(&self, (): (), slab: &mut Slab<S>, (): &mut ()) {
        slab.map(|at| {
            let [one, other] = at.take();
            at.put([0.75 * one - 0.5 * other]);
        });
    }
}

/// The two reads of each stage: how many quantities back each is, and its offset.
type Stages = Vec<[(usize, Index); 2]>;

/// The stages as recursive functions of a point. Quantity 0 is the field.
struct Reference<'a> {
    domain: Domain,
    staggering: Staggering,
    rule: Beyond,
    stages: &'a Stages,
    known: HashMap<(usize, Index), f64>,
}

fn start([x, y, z]: Index) -> f64 {
    ((x * 31 + y * 17 + z * 7) % 23) as f64
}

impl Reference<'_> {
    fn value(&mut self, quantity: usize, point: Index) -> f64 {
        let (mut image, mut sign) = (point, 1.0);
        for (axis, index) in image.iter_mut().enumerate().take(self.domain.dimensions()) {
            let (cells, half) =
                (self.domain.shape()[axis] as i64, i64::from(!self.staggering.is_shifted(axis)));
            *index = match *index {
                own if self.domain.is_periodic(axis) => own.rem_euclid(cells),
                own if (0..=cells - half).contains(&own) => continue,
                own if self.rule == Beyond::Nearest => own.clamp(0, cells - half),
                own => {
                    sign *= if self.rule == Beyond::Odd { -1.0 } else { 1.0 };
                    if own < 0 { -half - own } else { 2 * cells - half - own }
                }
            };
        }
        if quantity == 0 {
            return sign * start(image);
        }
        if !self.known.contains_key(&(quantity, image)) {
            let [one, other] = self.stages[quantity - 1].map(|(back, offset)| {
                self.value(
                    (quantity - 1).saturating_sub(back),
                    [0, 1, 2].map(|axis| image[axis] + offset[axis]),
                )
            });
            self.known.insert((quantity, image), 0.75 * one - 0.5 * other);
        }
        sign * self.known[&(quantity, image)]
    }
}

/// Thin blocks, and blocks of several tiles along each axis.
fn shapes() -> impl Strategy<Value = Vec<usize>> {
    let large = vec![vec![1100], vec![530, 70], vec![270, 50, 3], vec![3, 3, 1100]];
    prop_oneof![6 => prop::collection::vec(2..14_usize, 1..4), 1 => select(large)]
}

proptest! {
    #![proptest_config(Config { cases: 96, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() })]

    #[test]
    fn a_pipeline_gives_what_its_stages_do_on_whole_arrays(
        shape in shapes(),
        mut stages in prop::collection::vec([(0..2_usize, [-2..3_i64, -2..3, -2..3]), (0..4_usize, [-2..3_i64, -2..3, -2..3])], 1..5),
        (is_periodic, staggering) in (any::<bool>(), select(&[Staggering::Cell, Staggering::Node][..])),
        rule in select(&[Beyond::Even, Beyond::Odd, Beyond::Nearest][..]),
        (ranks, threads, simd) in (1..5_usize, 1..4_usize, select(SimdLevel::available())),
    ) {
        let domain = if is_periodic { Domain::periodic(&shape) } else { Domain::bounded(&shape) }.unwrap();
        stages.iter_mut().flatten().for_each(|(_, offset)| offset[shape.len()..].fill(0));
        let (mut pipeline, placing) = (Pipeline::default(), Placing::new(staggering, |_: BoxSide| rule));
        let mut quantities = pipeline.load(0, &[placing]);
        for reads in &stages {
            let reads = reads.map(|(back, offset)| quantities[(quantities.len() - 1).saturating_sub(back)].at(offset));
            quantities.extend(pipeline.add((), &reads, &[placing]));
        }
        pipeline.store(0, &quantities[stages.len()..]);
        let mut tuning = Tuning::default();
        (tuning.threads, tuning.simd) = (Some(threads), simd);
        let misses = in_process(ranks, |comm| {
            let (grid, passes) = (Grid::new(comm, domain, Split::AUTO)?, Passes::new(domain, vec![pipeline.clone()])?);
            let mut field = grid.field::<f64>("u", FieldShape::scalar().ghosts(passes.ghosts()).at(staggering))?;
            let owned = field.layout().owned();
            field.fill_with(owned, start);
            Runner::new(Executor::new(comm, tuning)?, passes, [&mut field])?.run(0, [&mut field], &Mix)?;
            let mut reference = Reference { domain, staggering, rule, stages: &stages, known: HashMap::new() };
            Ok(owned.indices().filter(|&point| field[point] != reference.value(stages.len(), point)).count())
        });
        prop_assert_eq!(misses.unwrap(), vec![0; ranks]);
    }
}

/// A chain of stages that each read at these offsets.
fn chain(stages: usize, offsets: &[Index]) -> Pipeline<()> {
    let (mut pipeline, placing) =
        (Pipeline::default(), Placing::new(Staggering::Cell, |_| Beyond::Even));
    let mut last = pipeline.load(0, &[placing]);
    for _ in 0..stages {
        last = pipeline.add(
            (),
            &Vec::from_iter(offsets.iter().map(|&offset| last[0].at(offset))),
            &[placing],
        );
    }
    pipeline.store(0, &last);
    pipeline
}

#[test]
fn misuse_of_a_pipeline_is_named() {
    let run = |pipeline: Pipeline<()>, ghosts: usize| {
        let outcome = in_process(1, |comm| {
            let grid = Grid::new(comm, Domain::periodic(&[40, 4])?, Split::AUTO)?;
            let mut field = grid.field::<f64>("u", FieldShape::scalar().ghosts(ghosts))?;
            let passes = Passes::new(*grid.domain(), vec![pipeline.clone()])?;
            Runner::new(comm, passes, [&mut field])?.run(0, [&mut field], &Mix)
        });
        outcome.unwrap_err().to_string()
    };
    assert!(run(chain(3, &[[0; 3], [1, 0, 0]]), 2).contains("with 3 ghost layers"));
    assert!(run(chain(9, &[[0; 3], [2, 0, 0]]), 18).contains("reach 18 points"));
    assert!(run(chain(1, &[[0; 3], [0, 0, 1]]), 1).contains("an axis that the grid lacks"));
    assert!(run(chain(1, &[[0; 3]; 65]), 1).contains("65 reads"));
    assert!(
        run(chain(1, &[[0; 3]; 3]), 1)
            .contains("takes 2 values and puts 1, but its stage has 3 reads")
    );
}
