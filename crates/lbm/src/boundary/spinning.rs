//! What the wall of a round body adds to its links while that spins (Ladd, 1994).

use std::ops::Range;

use haloflux_core::space::{cross, difference, dot, scaled};
use haloflux_input::{Expression, VectorExpression};

use super::rule::Rule;
use crate::flags::WallLink;
use crate::model::ByRow;
use crate::setup::Problem;
use crate::storage::RankSetup;

struct SpinningLink {
    rule: usize,
    spinner: usize,
    /// What it gains for each unit of spin.
    lever: [f64; 3],
}

pub(super) struct Spinning {
    links: ByRow<SpinningLink>,
    /// The spin of each spinner in the case's units, and the length of a step.
    formulas: Vec<Vec<Expression>>,
    step: f64,
    /// For each step of the block, the spin of each spinner.
    spins: Vec<[f64; 3]>,
}

/// The spinner on which a `link` ends, and the arm from its pivot to that end.
pub(super) fn spinner_at(problem: &Problem, link: &WallLink) -> Option<(usize, [f64; 3])> {
    let (bodies, velocity) = (&problem.bodies, problem.stencil.velocities()[usize::from(link.q)]);
    let spinner = bodies.spinner_of(link.body?.into())?;
    let end = difference(
        problem.units.center_of(link.cell),
        velocity.map(|along| f64::from(link.fraction) * along as f64),
    );
    Some((spinner, problem.nearest_image(difference(end, bodies.spinners[spinner].pivot))))
}

impl Spinning {
    /// `rules` has one for each of the `links`.
    pub fn new(
        RankSetup { grid, problem, .. }: RankSetup,
        links: &[WallLink],
        rules: &[Rule],
    ) -> Self {
        let mut own = ByRow::new(grid.chunk().cells);
        for (rule, link) in links.iter().enumerate() {
            let Some((spinner, arm)) = spinner_at(problem, link) else { continue };
            let q = usize::from(link.q);
            let factor = 6.0 * problem.stencil.weights()[q] * rules[rule].share_of_sliding();
            let lever =
                cross(arm, problem.stencil.velocities()[q].map(|along| factor * along as f64));
            own.push(link.cell, SpinningLink { rule, spinner, lever });
        }
        let formulas = problem.bodies.spinners.iter().map(|own| own.motion.spin.clone()).collect();
        Self { links: own, formulas, step: problem.units.step, spins: Vec::new() }
    }

    /// The populations meet the wall half way through each step of a `block`.
    pub fn begin_block(&mut self, block: Range<u64>) {
        self.spins.clear();
        for time in block.map(|step| (step as f64 + 0.5) * self.step) {
            self.spins.extend(
                self.formulas.iter().map(|own| scaled(own.value([0.0; 3], time), self.step)),
            );
        }
    }

    /// The spins in a `step` of the block.
    #[inline]
    pub fn spins(&self, step: usize) -> &[[f64; 3]] {
        &self.spins[step * self.formulas.len()..][..self.formulas.len()]
    }

    /// Adds to the `rules` of some rows, whose sums have been started.
    #[inline]
    pub fn before(&self, step: usize, rows: Range<usize>, rules: &[Rule]) {
        for &SpinningLink { rule, spinner, lever } in self.links.of_rows(rows) {
            rules[rule].sum.set(rules[rule].sum.get() + dot(self.spins(step)[spinner], lever));
        }
    }
}
