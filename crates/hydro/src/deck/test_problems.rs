//! The final kinetic energies that CloverLeaf's `test_problem` keyword checks.

use haloflux_run::Verdict;

use super::fortran::{exponential, listed};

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

/// CloverLeaf3D's only one.
const KINETIC_ENERGIES_IN_3D: [(u64, f64); 1] = [(1, 3.645_607_371_912_57)];

#[derive(Clone, Copy, Debug)]
pub(super) struct TestProblem {
    pub number: u64,
    kinetic_energy: f64,
    is_3d: bool,
}

impl TestProblem {
    pub fn numbered(number: u64, dimensions: usize) -> Option<Self> {
        let is_3d = dimensions == 3;
        let all: &[_] = if is_3d { &KINETIC_ENERGIES_IN_3D } else { &KINETIC_ENERGIES };
        let known = all.iter().find(|known| known.0 == number);
        known.map(|&(number, kinetic_energy)| Self { number, kinetic_energy, is_3d })
    }

    /// In the words that CloverLeaf prints.
    pub fn judge(&self, kinetic_energy: f64) -> Verdict {
        let percent = (100.0 * (kinetic_energy / self.kinetic_energy) - 100.0).abs();
        let passed = percent < TOLERANCE;
        let within = match self.is_3d {
            true => format!(" Test problem {} is within{} ", self.number, listed(percent)),
            false => {
                format!("Test problem{:4} is within{:>16}", self.number, exponential(percent, 7))
            }
        };
        let verdict = if passed { "PASSED" } else { "NOT PASSED" };
        let mut report =
            format!("{within}% of the expected solution\n This test is considered {verdict}\n");
        if !passed && self.number == 3 {
            report += " Test problem 3 amplifies rounding: CloverLeaf itself, on two ranks, misses it by 0.018%, and other\n \
                       builds of it by up to 0.03%. A miss of that size shows no fault. Problems 2 and 4 are sharp tests.\n";
        }
        if !passed && self.is_3d {
            report += " The expected energy is that of the deck which CloverLeaf3D writes if it finds none: 10 x 2 x 2 cells in a\n \
                       box of 10 x 2 x 2. The deck of 96 cubed cells that comes with it misses by 228% there too.\n";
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
