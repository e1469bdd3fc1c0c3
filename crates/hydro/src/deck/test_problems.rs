//! The final kinetic energies that CloverLeaf's `test_problem` keyword checks.

use haloflux_run::Verdict;

use super::fortran::exponential;

/// In percent.
const TOLERANCE: f64 = 0.001;

/// 1 to 5 are CloverLeaf's own. The others are from the University of Bristol's port, to 7 digits.
const KINETIC_ENERGIES: [(u64, f64); 8] = [
    (1, 1.822_803_673_102_58),
    (2, 1.193_168_987_563_07),
    (3, 2.589_840_035_039_94),
    (4, 0.307_475_452_287_895),
    (5, 4.853_503_157_837_19),
    (168, 0.024_650_82),
    (287, 0.606_260_9),
    (487, 0.608_828_8),
];

#[derive(Clone, Copy, Debug)]
pub(super) struct TestProblem {
    pub number: u64,
    kinetic_energy: f64,
}

impl TestProblem {
    pub fn numbered(number: u64) -> Option<Self> {
        let known = KINETIC_ENERGIES.iter().find(|known| known.0 == number);
        known.map(|&(number, kinetic_energy)| Self { number, kinetic_energy })
    }

    /// In the words that CloverLeaf prints.
    pub fn judge(&self, kinetic_energy: f64) -> Verdict {
        let percent = (100.0 * (kinetic_energy / self.kinetic_energy) - 100.0).abs();
        let passed = percent < TOLERANCE;
        let mut report = format!(
            "Test problem{:4} is within{:>16}% of the expected solution\n This test is considered {}\n",
            self.number,
            exponential(percent, 7),
            if passed { "PASSED" } else { "NOT PASSED" },
        );
        if !passed && self.number == 3 {
            report += " Test problem 3 amplifies rounding: CloverLeaf itself, on two ranks, misses it by 0.018%, and other\n \
                       builds of it by up to 0.03%. A miss of that size shows no fault. Problems 2 and 4 are sharp tests.\n";
        }
        let failure = (!passed).then(|| {
            format!(
                "test problem {} failed: the kinetic energy is {kinetic_energy}, which is {percent:.2e}% from {}, and the limit is {TOLERANCE}%\n\
                 remedy: if you have changed the deck's grid, states or end, take out its `test_problem`",
                self.number, self.kinetic_energy,
            )
        });
        Verdict { report, failure }
    }
}
