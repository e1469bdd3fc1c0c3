//! The table, in mixture fraction and in progress from fresh to burnt, and its look-ups.

use std::array::from_fn;
use std::hint::select_unpredictable;

use haloflux_core::simd::{Pack, Simd, SimdBase};
use haloflux_core::sorting::sort_by;

use super::eigenvalue::mass_flux;
use super::flame::Flame;
use super::mixing::FeedGas;
use super::sample::FlamePoint;
use super::{MixtureProperties, Thermal};

/// Even steps of progress.
const STEPS: usize = 256;
/// Rows from the last flame to a pure stream.
const MIXING_ROWS: usize = 16;
/// A case means the last flame if it misses its mixture fraction by a share in this range, as figures
/// rounded to three digits do. A lesser miss slows the flame by under 0.1%.
const ROUNDING: std::ops::Range<f64> = 1e-4..5e-3;
/// A flame's own speed is uncertain by this share even on a fine grid, since Cantera's convection is of
/// first order. Within that, it keeps a Lewis number of one.
const SPEED_UNCERTAINTY: f64 = 0.0075;
/// No mixture's diffusion is further from that of heat, so a flame beyond these is at fault.
const LEWIS_NUMBERS: std::ops::Range<f64> = 0.2..5.0;
/// Burning dies out over this share of the last flame's mixture fraction, and not with a jump.
const FADE: f64 = 0.05;
/// A look-up is outside the table if it misses it by more than this share of a variable's range.
const SLACK: f64 = 1e-3;

#[derive(Debug)]
pub(crate) struct FlameletTable {
    /// Of each row, rising from 0 to 1.
    fractions: Vec<f64>,
    rows: Vec<TableRow>,
    flows: Vec<[f64; 4]>,
    thermals: Vec<[f64; 2]>,
    stoichiometric: Option<f64>,
    /// The greatest rise of the progress variable.
    widest_span: f64,
    /// The mixture fractions of the leanest and the richest flame.
    pub burning: [f64; 2],
    pub flames: usize,
    /// Of the fresh gas, in K and Pa.
    pub temperature: f64,
    pub pressure: f64,
    /// γ p of the fresh gas, in Pa.
    pub stiffness: f64,
    /// Of the thinnest flame, in metres.
    pub thickness: f64,
    /// The least and the greatest effective Lewis number of its flames.
    pub lewis_numbers: [f64; 2],
    /// Its flames, for checkpoints, in figures that outlast the rounding of their files.
    pub signature: String,
}

#[derive(Clone, Copy, Debug)]
struct TableRow {
    /// The progress variable in fresh gas, and what burning adds to it.
    fresh: f64,
    span: f64,
    /// One over the step to the next row's mixture fraction.
    per_step: f64,
}

/// Where a state lies among four entries.
#[derive(Clone, Copy, Default)]
pub(crate) struct Spot {
    first: usize,
    /// Towards the next in progress, and in mixture fraction.
    shares: [f64; 2],
    /// From 0 to 1.
    pub progress: f64,
    /// If so, it is the nearest state of the table.
    pub is_outside: bool,
}

impl FlameletTable {
    pub(super) fn new(mut flames: Vec<Flame>) -> Result<Self, String> {
        sort_by(&mut flames, |one, other| one.mixture_fraction.total_cmp(&other.mixture_fraction));
        let (Some(lean), Some(rich)) = (flames.first(), flames.last()) else {
            return Err("needs at least one flame".into());
        };
        flames.windows(2).try_for_each(|pair| require_alike(&pair[0], &pair[1]))?;
        let (fuel, fresh) = (FeedGas::fuel(rich), rich.fresh());
        let gas_constant = rich.pressure * fresh.flow.volume / fresh.thermal.temperature;
        if !fuel.is_sound() || fresh.heat_capacity <= gas_constant {
            return Err(format!(
                "{}: `cp_mass` and `mean_molecular_weight` do not fit its fresh gas: are they in J/(kg K) and kg/kmol?",
                rich.name
            ));
        }
        let lewis_numbers = flames.iter().map(lewis_number).collect::<Result<Vec<_>, _>>()?;
        let own = flames.iter().zip(&lewis_numbers).map(|(flame, lewis_number)| {
            let mut samples = resampled(flame);
            samples.iter_mut().for_each(|sample| sample.flow.diffusivity /= lewis_number);
            (flame.mixture_fraction, samples)
        });
        let leaner = mixed(lean, FeedGas::air(lean)).rev();
        let rows = Vec::from_iter(leaner.chain(own).chain(mixed(rich, fuel)));
        let row = |(nth, (fraction, samples)): (usize, &(f64, Vec<FlamePoint>))| TableRow {
            fresh: samples[0].progress,
            span: samples[STEPS].progress - samples[0].progress,
            per_step: rows.get(nth + 1).map_or(0.0, |next| 1.0 / (next.0 - fraction)),
        };
        let samples = || rows.iter().flat_map(|row| &row.1);
        let flow = |&FlamePoint { flow, .. }: &FlamePoint| {
            [flow.volume, flow.viscosity, flow.diffusivity, flow.source]
        };
        let thermal = |own: &FlamePoint| [own.thermal.temperature, own.thermal.heat_release];
        let span = |flame: &Flame| flame.burnt().progress - flame.fresh().progress;
        Ok(Self {
            fractions: rows.iter().map(|row| row.0).collect(),
            rows: rows.iter().enumerate().map(row).collect(),
            flows: samples().map(flow).collect(),
            thermals: samples().map(thermal).collect(),
            stoichiometric: rich.stoichiometric,
            widest_span: flames.iter().map(span).fold(0.0, f64::max),
            burning: [lean.mixture_fraction, rich.mixture_fraction],
            flames: flames.len(),
            temperature: fresh.thermal.temperature,
            pressure: rich.pressure,
            lewis_numbers: [f64::min, f64::max]
                .map(|pick| lewis_numbers.iter().copied().fold(lewis_numbers[0], pick)),
            signature: Vec::from_iter(flames.iter().map(Flame::signature)).join("; "),
            stiffness: rich.pressure / (1.0 - gas_constant / fresh.heat_capacity),
            thickness: flames.iter().map(|flame| flame.thickness).fold(f64::INFINITY, f64::min),
        })
    }

    /// Of an equivalence ratio, if the fuel's formula is known.
    pub fn mixture_fraction(&self, ratio: f64) -> Option<f64> {
        self.stoichiometric.map(|own| ratio * own / (ratio * own + 1.0 - own))
    }

    /// The mixture fraction that a case means by a number. Burning fades quickly beyond the last
    /// flame, so a figure that misses it only by rounding is taken for it.
    pub fn as_meant(&self, fraction: f64) -> f64 {
        let nearest = fraction.clamp(self.burning[0], self.burning[1]);
        if ROUNDING.contains(&(fraction / nearest - 1.0).abs()) { nearest } else { fraction }
    }

    /// A mixture fraction for people to read, with its equivalence ratio if that is known.
    pub fn in_words(&self, fraction: f64) -> String {
        let ratio = self.stoichiometric.map(|own| fraction / (1.0 - fraction) * (1.0 - own) / own);
        let aside = ratio.map(|ratio| format!(" (equivalence ratio {ratio:.2})"));
        format!("{fraction:.4}{}", aside.unwrap_or_default())
    }

    /// The progress variable and the mixture fraction at a `progress` from 0 to 1.
    pub fn scalars(&self, progress: f64, fraction: f64) -> [f64; 2] {
        let (_, _, [[fresh], [span]]) = self.between_rows([fraction]);
        [fresh + progress * span, fraction]
    }

    #[inline(always)]
    pub fn spot(&self, [variable, fraction]: [f64; 2]) -> Spot {
        self.spots([variable], [fraction])[0]
    }

    /// One thing at a time for all the states, because each is a long chain of dependent steps.
    #[inline(always)]
    pub fn spots<const N: usize>(&self, variables: [f64; N], fractions: [f64; N]) -> [Spot; N] {
        let (rows, across, [fresh, span]) = self.between_rows(fractions);
        let (mut progress, mut spots, slack) =
            ([0.0; N], [Spot::default(); N], SLACK * self.widest_span);
        for nth in 0..N {
            // A pure stream has no span, and the comparisons turn its NaN into zero.
            progress[nth] = within_unit((variables[nth] - fresh[nth]) / span[nth]);
        }
        for nth in 0..N {
            let (risen, steps) = (variables[nth] - fresh[nth], progress[nth] * STEPS as f64);
            let step = (steps as i32).min(STEPS as i32 - 1);
            let is_beyond = (fractions[nth] - 0.5).abs() > 0.5 + SLACK * self.burning[1];
            spots[nth] = Spot {
                first: rows[nth] * (STEPS + 1) + step as usize,
                shares: [steps - f64::from(step), across[nth]],
                progress: progress[nth],
                is_outside: (risen < -slack) | (risen > span[nth] + slack) | is_beyond,
            };
        }
        spots
    }

    /// What [`flow_at`](Self::flow_at) gives, in that order in one register.
    #[inline(always)]
    pub fn packed_flow_at<S: Simd>(&self, simd: S, Spot { first, shares, .. }: Spot) -> Pack<S> {
        let entries = &self.flows[first..first + STEPS + 3];
        let [a, b, c, d] = [&entries[0], &entries[1], &entries[STEPS + 1], &entries[STEPS + 2]];
        let (a, b) = (Pack::load_array_ref(simd, a), Pack::load_array_ref(simd, b));
        let (c, d) = (Pack::load_array_ref(simd, c), Pack::load_array_ref(simd, d));
        let (lean, rich) = (a + (b - a) * shares[0], c + (d - c) * shares[0]);
        lean + (rich - lean) * shares[1]
    }

    #[inline(always)]
    pub fn flow_at(&self, spot: Spot) -> MixtureProperties {
        let [volume, viscosity, diffusivity, source] = interpolate(&self.flows, spot);
        MixtureProperties { volume, viscosity, diffusivity, source }
    }

    #[inline(always)]
    pub fn flow(&self, scalars: [f64; 2]) -> MixtureProperties {
        self.flow_at(self.spot(scalars))
    }

    pub fn thermal(&self, scalars: [f64; 2]) -> Thermal {
        let [temperature, heat_release] = interpolate(&self.thermals, self.spot(scalars));
        Thermal { temperature, heat_release }
    }

    /// The derivatives of the volume by the two scalars.
    pub fn volume_slopes(&self, scalars: [f64; 2]) -> [f64; 2] {
        const NUDGE: f64 = 1e-7;
        let moved = |nth, by: f64| {
            self.flow(from_fn(|own| scalars[own] + if own == nth { by } else { 0.0 })).volume
        };
        from_fn(|nth| (moved(nth, NUDGE) - moved(nth, -NUDGE)) / (2.0 * NUDGE))
    }

    /// The fastest rate, per second, at which the source pulls the progress variable back.
    pub fn stiffest_rate(&self) -> f64 {
        let of_row = |(row, flows): (&TableRow, &[[f64; 4]])| {
            let rate = |pair: &[[f64; 4]]| {
                (pair[0][3] - pair[1][3]) * pair[1][0] * STEPS as f64 / row.span
            };
            flows.windows(2).map(rate).fold(0.0, f64::max)
        };
        self.rows.iter().zip(self.flows.chunks(STEPS + 1)).map(of_row).fold(0.0, f64::max)
    }

    /// The row below, the share of the way to the next, and the progress variable's start and span.
    #[inline(always)]
    fn between_rows<const N: usize>(
        &self,
        fractions: [f64; N],
    ) -> ([usize; N], [f64; N], [[f64; N]; 2]) {
        // A binary search without branches, since a mixture often sits right on a row.
        let (mut rows, mut left) = ([0; N], self.fractions.len() - 1);
        while left > 1 {
            for (row, &fraction) in rows.iter_mut().zip(&fractions) {
                *row = select_unpredictable(
                    self.fractions[*row + left / 2] <= fraction,
                    *row + left / 2,
                    *row,
                );
            }
            left -= left / 2;
        }
        let [mut shares, mut fresh, mut span] = [[0.0; N]; 3];
        for (nth, &row) in rows.iter().enumerate() {
            let (low, high) = (self.rows[row], self.rows[row + 1]);
            shares[nth] = within_unit((fractions[nth] - self.fractions[row]) * low.per_step);
            fresh[nth] = low.fresh + shares[nth] * (high.fresh - low.fresh);
            span[nth] = low.span + shares[nth] * (high.span - low.span);
        }
        (rows, shares, [fresh, span])
    }
}

#[inline(always)]
fn within_unit(value: f64) -> f64 {
    let positive = if value > 0.0 { value } else { 0.0 };
    if positive < 1.0 { positive } else { 1.0 }
}

#[inline(always)]
fn interpolate<const N: usize>(entries: &[[f64; N]], Spot { first, shares, .. }: Spot) -> [f64; N] {
    let entries = &entries[first..first + STEPS + 3];
    let mix = |low: [f64; N], high: [f64; N], share: f64| {
        from_fn(|nth| low[nth] + share * (high[nth] - low[nth]))
    };
    let (lean, rich) = (
        mix(entries[0], entries[1], shares[0]),
        mix(entries[STEPS + 1], entries[STEPS + 2], shares[0]),
    );
    mix(lean, rich, shares[1])
}

/// Nothing burns at either end, or fresh gas would light by itself.
fn resampled(flame: &Flame) -> Vec<FlamePoint> {
    let (fresh, burnt) = (flame.fresh().progress, flame.burnt().progress);
    let at = |step: usize| {
        flame.sample_at(|own| own.progress, fresh + (burnt - fresh) * step as f64 / STEPS as f64)
    };
    let mut samples = Vec::from_iter((0..=STEPS).map(at));
    for end in [0, STEPS] {
        (samples[end].flow.source, samples[end].thermal.heat_release) = (0.0, 0.0);
    }
    samples
}

/// The Lewis number with which the progress variable burns at the flame's own speed. It stands for
/// whatever transport the flame was computed with. The speed goes as the root of the diffusivity.
fn lewis_number(flame: &Flame) -> Result<f64, String> {
    let ratio = mass_flux(&resampled(flame)) / flame.mass_flux;
    match ratio * ratio {
        _ if (ratio - 1.0).abs() < SPEED_UNCERTAINTY => Ok(1.0),
        number if LEWIS_NUMBERS.contains(&number) => Ok(number),
        _ => Err(format!(
            "{}: its rates and its `thermal_conductivity` give {ratio:.2} times its `velocity`, which no Lewis number of a gas explains. It must be a free laminar flame in SI units",
            flame.name
        )),
    }
}

/// The rows from beside `flame` to the pure `feed`, each with its mixture fraction.
fn mixed(flame: &Flame, feed: FeedGas) -> impl DoubleEndedIterator<Item = (f64, Vec<FlamePoint>)> {
    let (samples, way) = (resampled(flame), feed.mixture_fraction - flame.mixture_fraction);
    let first = (FADE * flame.mixture_fraction / way.abs()).min(0.5);
    // The rows crowd towards the flame, where the temperature changes fastest.
    let share = move |row: usize| first + (1.0 - first) * (row as f64 / MIXING_ROWS as f64).powi(2);
    (0..MIXING_ROWS).map(share).chain([1.0]).map(move |share| {
        let fraction = (1.0 - share) * flame.mixture_fraction + share * feed.mixture_fraction;
        (fraction, samples.iter().map(|&sample| feed.diluted(flame, sample, share)).collect())
    })
}

fn require_alike(leaner: &Flame, richer: &Flame) -> Result<(), String> {
    let differ = |measure: fn(&Flame) -> f64, share: f64| {
        (measure(leaner) / measure(richer) - 1.0).abs() > share
    };
    let fault = if differ(|flame| flame.stoichiometric.unwrap_or(1.0), 0.02) {
        "burn different fuels"
    } else if differ(|flame| flame.pressure, 0.02) {
        "are at different pressures"
    } else if differ(|flame| flame.fresh().thermal.temperature, 0.02) {
        "start from different temperatures"
    } else if !differ(|flame| flame.mixture_fraction, 1e-3) {
        "are of the same mixture"
    } else {
        return Ok(());
    };
    Err(format!(
        "{} and {} {fault}: a table takes flames that differ in their equivalence ratio alone",
        leaner.name, richer.name
    ))
}
