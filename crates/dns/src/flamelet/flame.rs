//! One planar flame, from the columns of its file.

use std::collections::BTreeMap;

use haloflux_core::sorting::sort_by;
use haloflux_core::{Error, Result};
use haloflux_io::Columns;

use super::sample::FlamePoint;
use super::soundness::{require_si_units, require_whole};
use super::species::{AIR, oxygen_demand};
use super::{MOLAR_GAS_CONSTANT, MixtureProperties, Thermal};

/// Each column's heading, and others that Cantera has given it.
const PLAIN_COLUMNS: [&[&str]; 9] = [
    &["grid", "z", "x"],
    &["velocity", "u"],
    &["T"],
    &["D", "density", "rho"],
    &["viscosity"],
    &["thermal_conductivity"],
    &["cp_mass"],
    &["mean_molecular_weight"],
    &["heat_release_rate"],
];
const FEWEST_ROWS: usize = 10;
/// A smaller mass fraction in the fresh gas is the solver's noise.
const TRACE: f64 = 1e-6;

#[derive(Clone, Debug)]
pub(super) struct Flame {
    pub name: String,
    /// From fresh to burnt, with the progress variable rising strictly.
    pub samples: Vec<FlamePoint>,
    pub mixture_fraction: f64,
    /// The mixture fraction at which this fuel and this air burn each other up.
    pub stoichiometric: Option<f64>,
    /// In Pa.
    pub pressure: f64,
    /// The volume of a kilogram of its air, as cold as its fresh gas.
    pub air_volume: f64,
    /// The rise of the temperature over its steepest slope, in metres.
    pub thickness: f64,
    /// The fresh gas that it burns, in kg/(m² s).
    pub mass_flux: f64,
}

impl Flame {
    /// `species` has the weights of the progress variable.
    pub fn new(columns: &Columns, species: &BTreeMap<String, f64>) -> Result<Self> {
        let file = File::new(columns, species)?;
        let (grid, temperature) = (file.plain("grid")?, file.plain("T")?);
        let (density, capacity) = (file.plain("D")?, file.plain("cp_mass")?);
        let viscosity = file.plain("viscosity")?;
        let conductivity = file.plain("thermal_conductivity")?;
        let release = file.plain("heat_release_rate")?;
        let (progress, source) = (file.weighted("Y", species)?, file.weighted("wdot", species)?);
        let sample = |row: usize| FlamePoint {
            progress: progress[row],
            flow: MixtureProperties {
                volume: 1.0 / density[row],
                viscosity: viscosity[row],
                diffusivity: conductivity[row] / capacity[row],
                source: source[row],
            },
            thermal: Thermal { temperature: temperature[row], heat_release: release[row] },
            heat_capacity: capacity[row],
        };
        let rows = Vec::from_iter((0..grid.len()).map(sample));
        let samples = rising(&rows).map_err(|fault| file.refuse(&fault))?;
        let mass_flux = density[0] * file.plain("velocity")?[0].abs();
        let weight = file.plain("mean_molecular_weight")?;
        require_whole(&rows, &grid, mass_flux)
            .and_then(|()| require_si_units(&rows, &grid, &weight, mass_flux))
            .map_err(|fault| file.refuse(&fault))?;

        let fresh = file.fresh_gas()?;
        let pressure = density[0] * MOLAR_GAS_CONSTANT * temperature[0] / weight[0];
        let in_air = AIR.map(|(name, _)| fresh.get(name).copied().unwrap_or(0.0));
        let air: f64 = in_air.iter().sum();
        let fuel = fresh.iter().filter(|entry| AIR.iter().all(|air| air.0 != entry.0));
        if !(in_air[0] > 0.0 && air < 1.0 - TRACE) {
            return Err(file.refuse("its fresh gas must have both oxygen and fuel"));
        }
        let listed: f64 = fuel.clone().map(|entry| entry.1).sum();
        let demand: Option<f64> =
            fuel.map(|(name, share)| Some(share * oxygen_demand(name)?)).sum();
        let demand =
            demand.filter(|&demand| demand > 0.0 && (listed / (1.0 - air) - 1.0).abs() < 0.05);
        let air_moles: f64 =
            in_air.iter().zip(AIR).map(|(share, (_, weight))| share / air / weight).sum();
        Ok(Self {
            name: columns.source().to_owned(),
            samples,
            mixture_fraction: 1.0 - air,
            stoichiometric: demand
                .map(|demand| 1.0 / (1.0 + demand / (1.0 - air) * air / in_air[0])),
            pressure,
            air_volume: MOLAR_GAS_CONSTANT * temperature[0] * air_moles / pressure,
            thickness: thickness(&grid, &temperature),
            mass_flux,
        })
    }

    pub fn signature(&self) -> String {
        let (fraction, burnt) = (self.mixture_fraction, self.burnt());
        let peak = self.samples.iter().map(|sample| sample.flow.source).fold(0.0, f64::max);
        let FlamePoint { flow, thermal, .. } = self.fresh();
        let MixtureProperties { viscosity, diffusivity, .. } = flow;
        format!(
            "Z {fraction:.4} to Y {:.4} and from {:.0} to {:.0} K at {peak:.1e}, with {:.1e} Pa, viscosity {viscosity:.1e} and diffusivity {diffusivity:.1e}",
            burnt.progress, thermal.temperature, burnt.thermal.temperature, self.pressure
        )
    }

    pub fn fresh(&self) -> FlamePoint {
        self.samples[0]
    }

    pub fn burnt(&self) -> FlamePoint {
        self.samples[self.samples.len() - 1]
    }

    /// Where `measure`, which rises through the flame, has this value. Beyond an end, that end.
    pub fn sample_at(&self, measure: fn(&FlamePoint) -> f64, value: f64) -> FlamePoint {
        let above = self.samples.partition_point(|sample| measure(sample) < value);
        let above = above.clamp(1, self.samples.len() - 1);
        let (low, high) = (self.samples[above - 1], self.samples[above]);
        let share = (value - measure(&low)) / (measure(&high) - measure(&low));
        low.towards(high, if share > 0.0 { share.min(1.0) } else { 0.0 })
    }
}

/// Whether a flame's file has the mass fraction of this species.
pub(super) fn has_species(columns: &Columns, name: &str) -> bool {
    File { columns, order: Vec::new() }.find(&format!("Y_{name}")).is_some()
}

/// The columns, with their rows in order from the fresh side.
struct File<'a> {
    columns: &'a Columns,
    order: Vec<usize>,
}

impl<'a> File<'a> {
    fn new(columns: &'a Columns, species: &BTreeMap<String, f64>) -> Result<Self> {
        let mut file = Self { columns, order: Vec::new() };
        let of_species =
            species.keys().flat_map(|name| [format!("Y_{name}"), format!("wdot_{name}")]);
        let plain = PLAIN_COLUMNS.iter().map(|names| names[0].to_owned());
        let needed = plain.chain(of_species).chain(["Y_O2".to_owned()]);
        let missing = Vec::from_iter(needed.filter(|name| file.find(name).is_none()));
        if !missing.is_empty() {
            let basis = if file.find("X_O2").is_some() {
                "It has mole fractions, and mass fractions are needed. "
            } else {
                ""
            };
            return Err(file.refuse(&format!(
                "it has no column {}. {basis}`scripts/make_flames.py` writes flames with such columns",
                missing.join(", ")
            )));
        }
        let column = |name| columns.numbers(file.find(name).expect("none is missing"));
        let (grid, temperature) = (column("grid")?, column("T")?);
        let rows = grid.len();
        if rows < FEWEST_ROWS {
            let fault = format!("it has {rows} rows, and a flame needs at least {FEWEST_ROWS}");
            return Err(file.refuse(&fault));
        }
        // Rows may have been sorted by any column, and their places rounded until some are alike.
        let ends = [f64::min, f64::max].map(|pick| grid.iter().copied().reduce(pick));
        let [low, high] = ends
            .map(|end| grid.iter().position(|&own| Some(own) == end).map(|row| temperature[row]));
        let way = if low <= high { 1.0 } else { -1.0 };
        file.order = (0..rows).collect();
        sort_by(&mut file.order, |&one, &other| {
            let by_place = (way * grid[one]).total_cmp(&(way * grid[other]));
            by_place.then(temperature[one].total_cmp(&temperature[other]))
        });
        Ok(file)
    }

    fn refuse(&self, fault: &str) -> Error {
        Error::Input(format!("{}: {fault}", self.columns.source()))
    }

    /// A heading may be an alias, have another case, and have a unit in brackets after a space.
    fn find(&self, name: &str) -> Option<usize> {
        let bare = |heading: &'a String| heading.split(' ').next().unwrap_or_default();
        let place = |name: &&str| {
            self.columns.headings().iter().position(|own| bare(own).eq_ignore_ascii_case(name))
        };
        let aliases = PLAIN_COLUMNS.into_iter().find(|names| names[0] == name);
        aliases.unwrap_or(&[name]).iter().find_map(place)
    }

    fn column(&self, column: usize) -> Result<Vec<f64>> {
        let numbers = self.columns.numbers(column)?;
        Ok(self.order.iter().map(|&row| numbers[row]).collect())
    }

    fn plain(&self, name: &str) -> Result<Vec<f64>> {
        let numbers = self.column(self.find(name).expect("none is missing"))?;
        let is_signed = ["grid", "velocity", "heat_release_rate"].contains(&name);
        match numbers.iter().find(|&&number| number <= 0.0 && !is_signed) {
            Some(number) => Err(self.refuse(&format!(
                "`{name}` must be positive, and is {number}: was it saved with too few decimals?"
            ))),
            None => Ok(numbers),
        }
    }

    fn weighted(&self, prefix: &str, species: &BTreeMap<String, f64>) -> Result<Vec<f64>> {
        let mut sums = vec![0.0; self.order.len()];
        for (name, weight) in species {
            let numbers =
                self.column(self.find(&format!("{prefix}_{name}")).expect("none is missing"))?;
            sums.iter_mut().zip(numbers).for_each(|(sum, number)| *sum += weight * number);
        }
        Ok(sums)
    }

    /// The mass fraction of each species that it has, by its name in capitals.
    fn fresh_gas(&self) -> Result<BTreeMap<String, f64>> {
        let mut shares = BTreeMap::new();
        for (column, heading) in self.columns.headings().iter().enumerate() {
            let heading = heading.to_uppercase();
            if let Some(name) = heading.split(' ').next().and_then(|own| own.strip_prefix("Y_")) {
                shares.insert(name.to_owned(), self.column(column)?[0]);
            }
        }
        shares.retain(|_, share| *share > TRACE);
        match shares.values().sum::<f64>() {
            0.99..1.01 => Ok(shares),
            sum => Err(self.refuse(&format!("the mass fractions of its fresh gas add up to {sum:.3}: it needs a Y_ column for each of those species"))),
        }
    }
}

/// The rows at which the progress variable is higher than ever before.
fn rising(rows: &[FlamePoint]) -> Result<Vec<FlamePoint>, String> {
    let (span, mut kept) = (rows[rows.len() - 1].progress - rows[0].progress, vec![rows[0]]);
    for row in rows {
        let highest = kept[kept.len() - 1].progress;
        if span <= 0.0 || row.progress < highest - 0.01 * span {
            return Err(format!(
                "its progress variable does not rise throughout, as at {:.0} K: choose other `progress_species`",
                row.thermal.temperature
            ));
        }
        kept.extend((row.progress > highest).then_some(row));
    }
    Ok(kept)
}

/// From the middle of the rise, so that rounded places do no harm.
fn thickness(grid: &[f64], temperature: &[f64]) -> f64 {
    let (cold, hot) = (temperature[0], temperature[temperature.len() - 1]);
    let place = |share: f64| {
        let wanted = cold + share * (hot - cold);
        let above = temperature.iter().position(|&own| own >= wanted).unwrap_or(0).max(1);
        let part =
            (wanted - temperature[above - 1]) / (temperature[above] - temperature[above - 1]);
        grid[above - 1] + part * (grid[above] - grid[above - 1])
    };
    (place(0.4) - place(0.2)).abs() / 0.2
}
