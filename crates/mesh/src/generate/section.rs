//! The outline of an aerofoil, in chords, with a sharp trailing edge at (1, 0).

use std::f64::consts::PI;

use haloflux_core::{Error, Result};
use num_complex::Complex64;

/// For each second digit of five, where the camber line's cubic ends and its factor at a design lift of
/// 0.3 (Jacobs and Pinkerton, NACA Report 537). The third number is the reflex's share (Ladson et al., NASA TM 4741).
const PLAIN_LINES: [[f64; 3]; 5] = [
    [0.0580, 361.4, 0.0],
    [0.1260, 51.64, 0.0],
    [0.2025, 15.957, 0.0],
    [0.2900, 6.643, 0.0],
    [0.3910, 3.230, 0.0],
];
#[expect(clippy::approx_constant, reason = "0.318 is a published place, and not 1 / π")]
const REFLEXED_LINES: [[f64; 3]; 4] = [
    [0.130, 51.99, 0.000_764],
    [0.217, 15.793, 0.006_77],
    [0.318, 6.520, 0.0303],
    [0.441, 3.191, 0.1355],
];

#[derive(Clone)]
pub(crate) enum Section {
    Naca { line: CamberLine, thickness: f64 },
    Points(Spline),
}

#[derive(Clone, Copy)]
pub(crate) enum CamberLine {
    /// Two parabolas.
    FourDigits { camber: f64, crest: f64 },
    /// Two cubics.
    FiveDigits { joint: f64, factor: f64, reflex: f64 },
}

impl CamberLine {
    /// Its point at `x`, and its slope.
    fn at(self, x: f64) -> (Complex64, f64) {
        match self {
            Self::FourDigits { camber, crest } => {
                let reach = if x < crest { crest } else { 1.0 - crest };
                let offset = (x - crest) / reach;
                (
                    Complex64::new(x, camber * (1.0 - offset * offset)),
                    -2.0 * camber * offset / reach,
                )
            }
            Self::FiveDigits { joint, factor, reflex } => {
                let (offset, share) = (x - joint, if x < joint { 1.0 } else { reflex });
                let (cube, rest) = (joint * joint * joint, 1.0 - joint);
                let fall = reflex * rest * rest * rest + cube;
                let height = share * offset * offset * offset - fall * x + cube;
                (
                    Complex64::new(x, factor / 6.0 * height),
                    factor / 6.0 * (3.0 * share * offset * offset - fall),
                )
            }
        }
    }

    /// From the digits before the thickness.
    fn new(digits: &[u8]) -> Option<Self> {
        match *digits {
            [camber, crest] if camber == 0 || crest > 0 => Some(Self::FourDigits {
                camber: f64::from(camber) / 100.0,
                crest: f64::from(crest) / 10.0,
            }),
            [lift @ 1..=6, crest, is_reflexed @ 0..=1] => {
                let lines = [&PLAIN_LINES[..], &REFLEXED_LINES][usize::from(is_reflexed)];
                let [joint, factor, reflex] =
                    *lines.get(usize::from(crest.checked_sub(1 + is_reflexed)?))?;
                Some(Self::FiveDigits { joint, factor: factor * f64::from(lift) / 2.0, reflex })
            }
            _ => None,
        }
    }
}

impl Section {
    pub fn of_digits(name: &str) -> Result<Self> {
        let section = || {
            let name = name.to_ascii_lowercase();
            let digits = name.trim_start_matches("naca").trim_start_matches([' ', '-']).chars();
            let digits: Vec<u8> =
                digits.map(|digit| Some(digit.to_digit(10)? as u8)).collect::<Option<_>>()?;
            let (line, &[tens, ones]) = digits.split_last_chunk()?;
            let thickness = Some(10 * tens + ones).filter(|percent| (4..=40).contains(percent))?;
            Some(Self::Naca {
                line: CamberLine::new(line)?,
                thickness: f64::from(thickness) / 100.0,
            })
        };
        let problem = "it must be the four or five digits of a NACA section, such as \"2412\" or \"23012\", \
                       with a thickness from 04 to 40. Give any other section as a `file`";
        section().ok_or_else(|| Error::setting("digits", problem))
    }

    /// The surface from the trailing edge, over the top and back, as `turn` goes from 0 to 2π.
    pub fn surface(&self, turn: f64) -> Complex64 {
        let x = 0.5 * (1.0 + libm::cos(turn));
        match self {
            Self::Naca { line, thickness } => {
                let polynomial = x * (-0.1260 + x * (-0.3516 + x * (0.2843 - 0.1036 * x)));
                let half = 5.0 * thickness * (0.2969 * x.sqrt() + polynomial);
                let (spine, slope) = line.at(x);
                spine
                    + Complex64::new(-slope, 1.0) * half.copysign(PI - turn)
                        / libm::hypot(slope, 1.0)
            }
            Self::Points(spline) if turn < PI => spline.at(spline.front * (1.0 - x)),
            Self::Points(spline) => spline.at(spline.front + (spline.length() - spline.front) * x),
        }
    }

    /// The angle between the two sides at the trailing edge.
    pub fn wedge(&self) -> f64 {
        match self {
            Self::Naca { thickness, .. } => 2.0 * libm::atan(1.21125 * thickness),
            Self::Points(spline) => {
                let turn = (spline.at(spline.length() - 1e-3) - 1.0) / (spline.at(1e-3) - 1.0);
                libm::atan2(turn.im, turn.re).max(0.0)
            }
        }
    }

    /// The point half a nose radius behind the leading edge.
    pub fn nose(&self) -> Complex64 {
        match self {
            Self::Naca { line, thickness } => line.at(0.5 * 1.1019 * thickness * thickness).0,
            Self::Points(spline) => {
                // Half-way to the centre of the circle through three close points.
                let (front, step) = (spline.at(spline.front), 3e-3);
                let [one, other] = [-step, step].map(|step| spline.at(spline.front + step) - front);
                let centre = (other * one.norm_sqr() - one * other.norm_sqr())
                    / (one.conj() * other - one * other.conj());
                front + 0.5 * centre / (centre.norm_sqr().sqrt() / 0.2).max(1.0)
            }
        }
    }
}

/// A natural cubic spline through the points of an outline, by the length of their polygon.
#[derive(Clone)]
pub(crate) struct Spline {
    lengths: Vec<f64>,
    points: Vec<Complex64>,
    bends: Vec<Complex64>,
    /// The length at which it is farthest from the trailing edge.
    front: f64,
}

impl Spline {
    /// No point is the same as the one before.
    pub fn new(points: Vec<Complex64>) -> Self {
        let steps =
            Vec::from_iter(points.windows(2).map(|pair| (pair[1] - pair[0]).norm_sqr().sqrt()));
        let mut lengths = vec![0.0];
        steps.iter().for_each(|step| lengths.push(lengths[lengths.len() - 1] + step));
        let slope = |nth: usize| (points[nth + 1] - points[nth]) / steps[nth];
        // Thomas's algorithm.
        let (mut bends, mut shares) =
            (vec![Complex64::ZERO; points.len()], vec![0.0; points.len()]);
        for nth in 1..steps.len() {
            let pivot = 2.0 * (steps[nth - 1] + steps[nth]) - steps[nth - 1] * shares[nth - 1];
            shares[nth] = steps[nth] / pivot;
            bends[nth] =
                (6.0 * (slope(nth) - slope(nth - 1)) - steps[nth - 1] * bends[nth - 1]) / pivot;
        }
        (1..steps.len())
            .rev()
            .for_each(|nth| bends[nth] = bends[nth] - shares[nth] * bends[nth + 1]);
        let mut spline = Self { lengths, points, bends, front: 0.0 };
        let trials = (0..10_000).map(|nth| spline.length() * f64::from(nth) / 1e4);
        let reach = |length: &f64| (spline.at(*length) - 1.0).norm_sqr();
        spline.front =
            trials.max_by(|one, other| reach(one).total_cmp(&reach(other))).unwrap_or_default();
        spline
    }

    fn length(&self) -> f64 {
        self.lengths[self.lengths.len() - 1]
    }

    fn at(&self, length: f64) -> Complex64 {
        let nth =
            self.lengths.partition_point(|&known| known <= length).clamp(1, self.points.len() - 1);
        let step = self.lengths[nth] - self.lengths[nth - 1];
        let after = (length - self.lengths[nth - 1]) / step;
        let end = |nth: usize, share: f64| {
            share * (self.points[nth] + self.bends[nth] * (share * share - 1.0) * step * step / 6.0)
        };
        end(nth - 1, 1.0 - after) + end(nth, after)
    }
}
