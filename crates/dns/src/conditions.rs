//! States as a case gives them.

use std::fmt;

use haloflux_core::{Error, Result};
use haloflux_input::values::require_axes;
use haloflux_input::{Expression, VectorExpression};

use crate::State;
use crate::physics::{FluidModel, Primitive};

/// Formulas such as a hyperbolic tangent overshoot their ends by rounding.
const SLACK: f64 = 1e-9;

/// [`State`] with one complete set of keys for their fluid.
#[derive(Clone, Debug)]
pub(crate) struct StateFormulas(State);

/// A state in the terms in which a jet is blended into it.
#[derive(Clone, Copy, Debug)]
pub(crate) struct BlendedState {
    pub velocity: [f64; 3],
    pub pressure: f64,
    /// A gas's temperature, or a mixture's progress from 0 to 1 and its mixture fraction.
    pub scalars: [f64; 2],
}

impl BlendedState {
    pub fn state(self, fluid: &FluidModel) -> Primitive {
        let Self { velocity, pressure, scalars: [first, second] } = self;
        let (density, scalars) = match fluid {
            FluidModel::Gas(gas) => {
                let energy = gas.specific_heat * first;
                (pressure / ((gas.gamma - 1.0) * energy), [energy, 0.0])
            }
            FluidModel::Mixture(mixture) => {
                let scalars = mixture.table.scalars(first, second);
                ((1.0 + pressure / mixture.stiffness) / mixture.table.flow(scalars).volume, scalars)
            }
        };
        Primitive { density, velocity, scalars, pressure }
    }
}

impl StateFormulas {
    pub fn initial(given: &State, fluid: &FluidModel, dimensions: usize) -> Result<Self> {
        let state = Self(given.clone()).checked(fluid, dimensions)?;
        let timed = state.formulas().find(|entry| entry.1.varies_in_time()).map(|entry| entry.0);
        timed.map_or(Ok(state), |key| {
            Err(Error::setting(key, "is for time zero, so it cannot use t"))
        })
    }

    /// `given`, and this where that is silent.
    pub fn overlaid(&self, given: &State, fluid: &FluidModel, dimensions: usize) -> Result<Self> {
        let (mut own, mut all) = (self.0.clone(), given.clone());
        // A new temperature or density alone is meant at the same pressure.
        if let (FluidModel::Gas(gas), Some(density), Some(temperature)) =
            (fluid, &own.density, &own.temperature)
            && thermal_keys(given) > 0
        {
            let constant = (gas.gamma - 1.0) * gas.specific_heat;
            own.pressure = Some(format!("({density}) * {constant:e} * ({temperature})").parse()?);
        }
        all.velocity = all.velocity.or(own.velocity);
        all.progress = all.progress.or(own.progress);
        if all.mixture_fraction.is_none() && all.equivalence_ratio.is_none() {
            (all.mixture_fraction, all.equivalence_ratio) =
                (own.mixture_fraction, own.equivalence_ratio);
        }
        let mut count = thermal_keys(&all);
        let state = [&mut all.pressure, &mut all.temperature, &mut all.density];
        for (key, own) in state.into_iter().zip([own.pressure, own.temperature, own.density]) {
            if count < 2 && key.is_none() && own.is_some() {
                (*key, count) = (own, count + 1);
            }
        }
        Self(all).checked(fluid, dimensions)
    }

    pub fn varies_in_time(&self) -> bool {
        self.formulas().any(|(_, formula)| formula.varies_in_time())
    }

    /// Or else the key at fault, and what it gives.
    pub fn at(
        &self,
        fluid: &FluidModel,
        position: [f64; 3],
        time: f64,
    ) -> Result<BlendedState, (&'static str, String)> {
        let value =
            |key, formula: &Option<Expression>, is_fit: &dyn Fn(f64) -> bool, wanted: &str| {
                match formula.as_ref().map(|formula| formula.value(position, time)) {
                    Some(value) if !(value.is_finite() && is_fit(value)) => {
                        Err((key, format!("must be {wanted}, not {value}")))
                    }
                    value => Ok(value),
                }
            };
        let keys = &self.0;
        let velocity = keys.velocity.as_deref().unwrap_or_default().value(position, time);
        if !velocity.iter().all(|speed| speed.is_finite()) {
            return Err(("velocity", format!("must be finite, not {velocity:?}")));
        }
        let positive = |key, formula| value(key, formula, &|value| value > 0.0, "positive");
        let share = |key, formula| {
            value(key, formula, &|value| (-SLACK..=1.0 + SLACK).contains(&value), "from 0 to 1")
        };
        let (pressure, scalars) = match fluid {
            FluidModel::Gas(gas) => {
                let constant = (gas.gamma - 1.0) * gas.specific_heat;
                let pressure = positive("pressure", &keys.pressure)?;
                let temperature = positive("temperature", &keys.temperature)?;
                let density = positive("density", &keys.density)?.unwrap_or_default();
                let pressure = pressure
                    .unwrap_or_else(|| density * constant * temperature.unwrap_or_default());
                (pressure, [temperature.unwrap_or_else(|| pressure / (density * constant)), 0.0])
            }
            FluidModel::Mixture(mixture) => {
                let is_slight = |pressure: f64| pressure.abs() < 0.5 * mixture.stiffness;
                let slight = "small, since it is counted from the flames' own";
                let pressure = value("pressure", &keys.pressure, &is_slight, slight)?;
                let is_ratio = |ratio: f64| ratio >= -SLACK;
                let ratio =
                    value("equivalence_ratio", &keys.equivalence_ratio, &is_ratio, "at least 0")?;
                let fuel = share("mixture_fraction", &keys.mixture_fraction)?;
                let fuel = fuel.or(ratio.and_then(|ratio| mixture.table.mixture_fraction(ratio)));
                // A formula is left alone, or it would jump where it passes the last flame.
                let mut mixtures = keys.mixture_fraction.iter().chain(&keys.equivalence_ratio);
                let is_number = mixtures.all(|formula| formula.constant().is_some());
                let fuel =
                    fuel.map(|own| if is_number { mixture.table.as_meant(own) } else { own });
                let progress = share("progress", &keys.progress)?;
                (pressure.unwrap_or(0.0), [progress, fuel].map(Option::unwrap_or_default))
            }
        };
        Ok(BlendedState { velocity, pressure, scalars })
    }

    fn formulas(&self) -> impl Iterator<Item = (&'static str, &Expression)> {
        let keys = &self.0;
        let scalars = [
            ("pressure", &keys.pressure),
            ("temperature", &keys.temperature),
            ("density", &keys.density),
            ("progress", &keys.progress),
            ("mixture_fraction", &keys.mixture_fraction),
            ("equivalence_ratio", &keys.equivalence_ratio),
        ];
        let velocity = keys.velocity.iter().flatten().map(|formula| ("velocity", formula));
        velocity
            .chain(scalars.into_iter().filter_map(|(key, formula)| Some((key, formula.as_ref()?))))
    }

    fn checked(self, fluid: &FluidModel, dimensions: usize) -> Result<Self> {
        let keys = &self.0;
        keys.velocity
            .iter()
            .try_for_each(|velocity| require_axes("velocity", velocity.len(), dimensions))?;
        require_keys_of(fluid, self.formulas().map(|entry| entry.0))?;
        let has_fuel = keys.mixture_fraction.is_some() || keys.equivalence_ratio.is_some();
        let (key, problem) = match fluid {
            FluidModel::Gas(_) if thermal_keys(keys) != 2 => {
                ("pressure", "a gas needs exactly two of `pressure`, `temperature` and `density`")
            }
            FluidModel::Mixture(_) if !has_fuel => {
                ("equivalence_ratio", "is missing: give it, or `mixture_fraction`")
            }
            _ => return Ok(self),
        };
        Err(Error::setting(key, problem))
    }
}

/// Its keys and their formulas.
impl fmt::Display for StateFormulas {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let entries = self.formulas().map(|(key, formula)| format!("{key} {formula}"));
        f.write_str(&Vec::from_iter(entries).join("; "))
    }
}

/// Fails if the `given` keys of a state do not suit the fluid, or each other.
pub(crate) fn require_keys_of<'a>(
    fluid: &FluidModel,
    given: impl Iterator<Item = &'a str>,
) -> Result<()> {
    let mut has_fraction = false;
    for key in given {
        let problem = match (fluid, key) {
            (FluidModel::Gas(_), "progress" | "mixture_fraction" | "equivalence_ratio") => {
                "is for a case with `flamelets`"
            }
            (FluidModel::Mixture(_), "temperature" | "density") => {
                "comes from the flames: give `progress`, from 0 for fresh to 1 for burnt"
            }
            (_, "equivalence_ratio") if has_fraction => {
                "says the same as `mixture_fraction`: give one of them"
            }
            (FluidModel::Mixture(mixture), "equivalence_ratio")
                if mixture.table.mixture_fraction(1.0).is_none() =>
            {
                "the names of the fuel's species are not formulas in C, H, O and N: give `mixture_fraction`"
            }
            _ => "",
        };
        if !problem.is_empty() {
            return Err(Error::setting(key, problem));
        }
        has_fraction |= key == "mixture_fraction";
    }
    Ok(())
}

fn thermal_keys(keys: &State) -> usize {
    [&keys.pressure, &keys.temperature, &keys.density].into_iter().flatten().count()
}
