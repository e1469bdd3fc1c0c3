//! Whether one way is faster than another, from rounds in which both were timed.

/// The chance that an interval misses the true median.
const RISK: f64 = 0.02;
/// A smaller difference is a tie, however sure.
const LEAST_DIFFERENCE: f64 = 0.02;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Ranking {
    Faster,
    Tie,
    Slower,
}

/// One way's time over another's, round by round, so that a drifting machine cancels.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Comparison {
    pub median: f64,
    /// Where the true median lies, by the sign test, which assumes nothing of the noise.
    pub interval: [f64; 2],
}

impl Comparison {
    /// With fewer, even a way that wins every round could be luck.
    pub const FEWEST_ROUNDS: usize = 7;

    /// `None` if there are no rounds.
    pub fn of(times: &[f64], reference: &[f64]) -> Option<Self> {
        let mut ratios: Vec<f64> =
            times.iter().zip(reference).map(|(time, other)| time / other).collect();
        ratios.sort_by(f64::total_cmp);
        let (rounds, median) = (ratios.len(), super::Quartiles::of(ratios.iter().copied())?.median);
        if rounds < Self::FEWEST_ROUNDS {
            return Some(Self { median, interval: [0.0, f64::INFINITY] });
        }
        // The chance that exactly, and that at most, `cut` ratios lie below the true median.
        let mut exactly = 0.5_f64.powi(rounds as i32);
        let (mut at_most, mut cut) = (exactly, 0);
        loop {
            exactly *= (rounds - cut) as f64 / (cut + 1) as f64;
            at_most += exactly;
            if 2.0 * at_most > RISK {
                return Some(Self { median, interval: [ratios[cut], ratios[rounds - 1 - cut]] });
            }
            cut += 1;
        }
    }

    pub fn outcome(&self) -> Ranking {
        match self.interval {
            [_, most] if most < 1.0 && self.median < 1.0 - LEAST_DIFFERENCE => Ranking::Faster,
            [least, _] if least > 1.0 && self.median > 1.0 + LEAST_DIFFERENCE => Ranking::Slower,
            _ => Ranking::Tie,
        }
    }

    /// The rest of a sentence that starts with the way that was timed.
    pub fn in_words(&self, reference: &str) -> String {
        let verb = match self.outcome() {
            Ranking::Faster => "beats",
            Ranking::Tie => "ties with",
            Ranking::Slower => "loses to",
        };
        let Self { median, interval: [least, most] } = self;
        format!("{verb} {reference}, in {median:.2} times the time ({least:.2} to {most:.2})")
    }

    /// Whether more rounds could well show a difference.
    pub fn is_open(&self) -> bool {
        self.outcome() == Ranking::Tie && (self.median - 1.0).abs() > LEAST_DIFFERENCE
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn outcome(ratios: &[f64]) -> Ranking {
        // The machine slows down by half, and both ways with it.
        let drift: Vec<f64> =
            (0..ratios.len()).map(|round| 1.0 + 0.5 * round as f64 / ratios.len() as f64).collect();
        let times: Vec<f64> =
            ratios.iter().zip(&drift).map(|(ratio, drift)| ratio * drift).collect();
        Comparison::of(&times, &drift).unwrap().outcome()
    }

    #[test]
    fn only_a_steady_difference_wins() {
        assert_eq!(outcome(&[0.9, 0.93, 0.88, 0.97, 0.9, 0.91, 0.95]), Ranking::Faster);
        assert_eq!(outcome(&[1.1, 1.05, 1.3, 1.01, 1.1, 1.2, 1.04]), Ranking::Slower);
        assert_eq!(outcome(&[0.9, 0.93, 0.88, 1.04, 0.9, 0.91, 0.95]), Ranking::Tie);
        assert_eq!(outcome(&[0.99; 7]), Ranking::Tie);
        assert_eq!(outcome(&[0.5; 6]), Ranking::Tie);
    }

    /// Of 15 tosses, at most 2 are heads in 0.37% of trials, and at most 3 in 1.76%.
    #[test]
    fn fifteen_rounds_forgive_two_strays() {
        let with_strays =
            |strays: usize| outcome(&[vec![0.9; 15 - strays], vec![2.0; strays]].concat());
        assert_eq!([2, 3].map(with_strays), [Ranking::Faster, Ranking::Tie]);
    }
}
