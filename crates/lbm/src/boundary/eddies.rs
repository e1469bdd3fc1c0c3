//! Turbulence at an inlet: a frozen field of random Fourier modes that the stream carries in (Kraichnan, 1970).
//!
//! It is free of divergence, and depends only on the place and the step. Its net flow is taken out, since that would be sound.

use std::array::from_fn;
use std::f64::consts::TAU;
use std::ops::Range;

use haloflux_core::Result;
use haloflux_core::comm::IntOp;
use haloflux_core::grid::{Domain, Index};
use haloflux_core::reduce::{ExactSum, StateHash};
use haloflux_core::space::{cross, dot, length, scaled};

use crate::config::Turbulence;
use crate::model::ByRow;
use crate::storage::RankSetup;

const MODES: usize = 96;
/// Modes are summed in so many lanes, in an order that no vector width changes.
const LANES: usize = 8;
/// The peak of von Kármán's spectrum has about this wavenumber, over the integral length.
const PEAK: f64 = 0.747;
/// The modes reach from this share of that wavenumber, to waves of so many cells.
const LONGEST: f64 = 0.25;
const SHORTEST: f64 = 8.0;

/// The cosines and the sines of an angle of each mode.
type Angles = [[f32; MODES]; 2];

/// A link of the inlet: its cell, the mean speed there, and the mass that it brings for each velocity.
pub(super) type EddyLink = (Index, f64, [f64; 3]);

pub(super) struct Eddies {
    /// By axis. Each component has a mean square of 1.
    amplitudes: [[f32; MODES]; 3],
    /// The modes' frequencies, in radians a step.
    frequencies: [f64; MODES],
    /// Each cell's phases, and its links.
    cells: ByRow<(Angles, Range<usize>)>,
    /// What each link brings for each velocity of the modes, and its share of their net flow.
    links: Vec<([f64; 3], f64)>,
    /// The net flow of each mode, with the cosine and with the sine of its phases.
    net: Vec<f64>,
    /// How far the modes have turned at each step of the present block, and their net flow.
    block: Vec<(Angles, f64)>,
}

/// The wave vector, the amplitude and the phase of each mode. They come in sets that the axes take in turn, so all are alike.
fn modes(scale: f64, domain: &Domain) -> [([f64; 3], [f64; 3], f64); MODES] {
    let (axes, peak) = (domain.dimensions(), PEAK / scale);
    let random = |nth: usize, purpose: u64| {
        let mut hash = StateHash::default();
        hash.add_bits(nth as u64, purpose);
        (hash.value() >> 11) as f64 / (1_u64 << 53) as f64
    };
    let modes: [_; MODES] = from_fn(|nth| {
        let (set, turn) = (nth / axes, nth % axes);
        let wavenumber = LONGEST
            * peak
            * libm::pow(
                TAU / SHORTEST / (LONGEST * peak),
                (set as f64 + 0.5) / (MODES / axes) as f64,
            );
        // A wave that ran along the inlet would never change, so no component is small.
        let vector = |first: u64| {
            let along =
                |axis: usize| 2.0 * random(set, first + ((axis + turn) % axes) as u64) - 1.0;
            from_fn(|axis| if axis < axes { along(axis) + 0.2 * along(axis).signum() } else { 0.0 })
        };
        let mut wave = scaled(vector(0), wavenumber / length(vector(0)));
        for axis in (0..axes).filter(|&axis| domain.is_periodic(axis)) {
            let least = TAU / domain.shape()[axis] as f64;
            wave[axis] = (wave[axis] / least).round() * least;
        }
        let across = cross(wave, if axes == 3 { vector(3) } else { [0.0, 0.0, 1.0] });
        let ratio = wavenumber / peak;
        let energy = libm::pow(ratio, 5.0) / libm::pow(1.0 + ratio * ratio, 17.0 / 6.0);
        (
            wave,
            scaled(across, energy.sqrt() / length(across).max(f64::MIN_POSITIVE)),
            TAU * random(nth, 6),
        )
    });
    let mean_square = modes.iter().map(|mode| 0.5 * dot(mode.1, mode.1)).sum::<f64>() / axes as f64;
    modes.map(|(wave, amplitude, phase)| (wave, scaled(amplitude, 1.0 / mean_square.sqrt()), phase))
}

fn angles(angle: impl Fn(usize) -> f64) -> Angles {
    [libm::cos, libm::sin].map(|of| from_fn(|nth| of(angle(nth)) as f32))
}

impl Eddies {
    /// Collective. `links` are in the order of their cells. A block has at most `depth` steps.
    pub fn new(
        setup: RankSetup,
        Turbulence { intensity, scale }: Turbulence,
        (links, inwards): (&[EddyLink], [f64; 3]),
        depth: usize,
    ) -> Result<Self> {
        let (comm, problem) = (setup.context.comm, setup.problem);
        let (modes, mut cells, mut first) =
            (modes(scale, &problem.domain), ByRow::new(setup.grid.chunk().cells), 0);
        // The modes' net flows, the mean flow, and the area.
        let mut sums = vec![ExactSum::default(); 2 * MODES + 2];
        for own in links.chunk_by(|one, other| one.0 == other.0) {
            let phases =
                angles(|nth| dot(modes[nth].0, problem.units.center_of(own[0].0)) + modes[nth].2);
            for &(_, speed, gain) in own {
                let of_modes = phases
                    .iter()
                    .flat_map(|own| own.iter().zip(&modes))
                    .map(|(&phase, mode)| speed * dot(gain, mode.1) * f64::from(phase));
                let terms = of_modes.chain([speed * dot(gain, inwards), dot(gain, inwards)]);
                sums.iter_mut().zip(terms).for_each(|(sum, term)| sum.add(term));
            }
            cells.push(own[0].0, (phases, first..first + own.len()));
            first += own.len();
        }
        let mut net = ExactSum::totals_by(sums, |words| comm.all_reduce(words, IntOp::Sum))?;
        let (flow, area) = (net[2 * MODES], net[2 * MODES + 1]);
        net.truncate(2 * MODES);
        let of_link = |&(_, speed, gain): &EddyLink| {
            (
                scaled(gain, intensity * speed),
                intensity * speed * dot(gain, inwards) / flow.max(f64::MIN_POSITIVE),
            )
        };
        Ok(Self {
            amplitudes: from_fn(|axis| modes.map(|mode| mode.1[axis] as f32)),
            frequencies: modes.map(|mode| -dot(mode.0, inwards) * flow / area),
            cells,
            links: links.iter().map(of_link).collect(),
            net,
            block: Vec::with_capacity(depth),
        })
    }

    pub fn begin_block(&mut self, steps: Range<u64>) {
        self.block.clear();
        for step in steps {
            let [cosines, sines] = angles(|nth| self.frequencies[nth] * step as f64);
            let of_mode = |nth: usize| {
                self.net[nth] * f64::from(cosines[nth])
                    - self.net[MODES + nth] * f64::from(sines[nth])
            };
            self.block.push(([cosines, sines], (0..MODES).map(of_mode).sum()));
        }
    }

    /// Calls `visit` with the place of each link of some rows, and the mass that the eddies bring by it in a `step` of the block.
    pub fn for_each_push(
        &self,
        step: usize,
        rows: Range<usize>,
        mut visit: impl FnMut(usize, f64),
    ) {
        let (turns, net) = &self.block[step];
        for (phases, places) in self.cells.of_rows(rows) {
            let waves: [f32; MODES] =
                from_fn(|nth| phases[0][nth] * turns[0][nth] - phases[1][nth] * turns[1][nth]);
            let velocity = self.amplitudes.each_ref().map(|amplitudes| {
                let chunks =
                    amplitudes.as_chunks::<LANES>().0.iter().zip(waves.as_chunks::<LANES>().0);
                let lanes = chunks.fold([0.0; LANES], |sums, (a, b)| {
                    from_fn(|lane| sums[lane] + a[lane] * b[lane])
                });
                f64::from(lanes.iter().sum::<f32>())
            });
            places.clone().for_each(|place| {
                visit(place, dot(self.links[place].0, velocity) - self.links[place].1 * net)
            });
        }
    }
}
