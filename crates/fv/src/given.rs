//! Values that a case gives in the free stream's units.

use std::fmt;
use std::ops::RangeInclusive;

use haloflux_core::space::{length, scaled};
use haloflux_core::{Error, Result};
use haloflux_input::{Expression, phrases, values};

use crate::free_stream::FreeStream;
use crate::{GasState, Inlet};

/// A place, and a time of the case.
pub(crate) type Event = ([f64; 3], f64);

/// What a value is a multiple of.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Quantity {
    Density,
    Speed,
    Pressure,
    Temperature,
}

impl Quantity {
    /// Larger ratios are surely in pascals or kelvin.
    fn limits(self) -> (RangeInclusive<f64>, &'static str) {
        match self {
            Self::Density | Self::Pressure => (1e-6..=1e4, "from 1e-6 to 1e4"),
            Self::Speed => (-1e4..=1e4, "at most 1e4"),
            Self::Temperature => (0.02..=50.0, "from 0.02 to 50"),
        }
    }
}

/// A checked number or formula, if the case has one under `key`.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Given {
    pub key: String,
    quantity: Quantity,
    pub formula: Option<Expression>,
}

impl Given {
    pub fn new(
        key: String,
        quantity: Quantity,
        formula: Option<&Expression>,
        stream: &FreeStream,
    ) -> Result<Self> {
        let given = Self { key, quantity, formula: formula.cloned() };
        if stream.is_steady && given.varies_in_time() {
            return Err(Error::setting(given.key, "a steady flow has no time `t`"));
        }
        if formula.is_some_and(|formula| formula.constant().is_some()) {
            given.value(stream, None)?;
        }
        Ok(given)
    }

    /// One for each of three axes.
    pub fn vector(
        key: &str,
        formulas: Option<&[Expression]>,
        stream: &FreeStream,
    ) -> Result<[Self; 3]> {
        formulas.map_or(Ok(()), |all| values::require_axes(key, all.len(), stream.dimensions))?;
        let component = |axis| {
            Self::new(key.into(), Quantity::Speed, formulas.and_then(|all| all.get(axis)), stream)
        };
        Ok([component(0)?, component(1)?, component(2)?])
    }

    pub fn varies_in_time(&self) -> bool {
        self.formula.as_ref().is_some_and(Expression::varies_in_time)
    }

    /// In the solver's units, or `usual` if none is given. Fails unless it can be a gas's.
    pub fn at(&self, stream: &FreeStream, event: Event, usual: f64) -> Result<f64> {
        Ok(self.value(stream, Some(event))?.unwrap_or(usual))
    }

    fn value(&self, stream: &FreeStream, event: Option<Event>) -> Result<Option<f64>> {
        let Some(formula) = &self.formula else { return Ok(None) };
        let (point, time) = event.unwrap_or_default();
        let (value, (range, demand)) = (formula.value(point, time), self.quantity.limits());
        if !range.contains(&value) {
            let at = |_| format!(" at {}", phrases::point(&point[..stream.dimensions]));
            let place = event.map(at).unwrap_or_default();
            let problem = format!("must be {demand} times the free stream's, not {value}{place}");
            return Err(Error::setting(&self.key, problem));
        }
        Ok(Some(match self.quantity {
            Quantity::Speed => value * stream.mach,
            Quantity::Pressure => (value - 1.0) * stream.gas.base_pressure(),
            Quantity::Density | Quantity::Temperature => value,
        }))
    }
}

/// Five values of a gas: a scalar, a vector and a pressure.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct GivenGas {
    names: [&'static str; 5],
    values: [Given; 5],
}

impl GivenGas {
    /// Its primitives.
    pub fn new(key: &str, state: &GasState, stream: &FreeStream) -> Result<Self> {
        let [u, v, w] =
            Given::vector(&format!("{key}.velocity"), state.velocity.as_deref(), stream)?;
        let density = Given::new(
            format!("{key}.density"),
            Quantity::Density,
            state.density.as_ref(),
            stream,
        )?;
        let pressure = Given::new(
            format!("{key}.pressure"),
            Quantity::Pressure,
            state.pressure.as_ref(),
            stream,
        )?;
        Ok(Self {
            names: ["density", "u", "v", "w", "pressure"],
            values: [density, u, v, w, pressure],
        })
    }

    /// A reservoir's temperature, the direction in which its gas enters, and its pressure.
    pub fn of_inlet(key: &str, inlet: &Inlet, stream: &FreeStream) -> Result<Self> {
        let [x, y, z] =
            Given::vector(&format!("{key}.direction"), inlet.direction.as_deref(), stream)?;
        let total = |name: &str, quantity, formula: &Option<_>| {
            Given::new(format!("{key}.total_{name}"), quantity, formula.as_ref(), stream)
        };
        let temperature = total("temperature", Quantity::Temperature, &inlet.total_temperature)?;
        let pressure = total("pressure", Quantity::Pressure, &inlet.total_pressure)?;
        let names = ["total temperature", "along x", "along y", "along z", "total pressure"];
        Ok(Self { names, values: [temperature, x, y, z, pressure] })
    }

    pub fn varies_in_time(&self) -> bool {
        self.values.iter().any(Given::varies_in_time)
    }

    pub fn has_velocity(&self) -> bool {
        self.values[1].formula.is_some()
    }

    /// Gives it no velocity.
    pub fn stop(&mut self) {
        self.values[1..4].iter_mut().for_each(|given| given.formula = Some(0.0.into()));
    }

    /// The primitives of a gas.
    pub fn at(&self, stream: &FreeStream, event: Event) -> Result<[f64; 5]> {
        self.or(stream, event, stream.primitives())
    }

    /// The values of a reservoir, whose face has this outward unit `normal`.
    pub fn reservoir(
        &self,
        stream: &FreeStream,
        event: Event,
        normal: [f64; 3],
    ) -> Result<[f64; 5]> {
        let ([temperature, pressure], [x, y, z]) = (stream.totals(), scaled(normal, -1.0));
        let [temperature, x, y, z, pressure] =
            self.or(stream, event, [temperature, x, y, z, pressure])?;
        if (x * normal[0] + y * normal[1] + z * normal[2]) >= 0.0 {
            let place = phrases::point(&event.0[..stream.dimensions]);
            return Err(Error::setting(
                &self.values[1].key,
                format!("it must point into the mesh, and does not at {place}"),
            ));
        }
        let [x, y, z] = scaled([x, y, z], 1.0 / length([x, y, z]));
        Ok([temperature, x, y, z, pressure])
    }

    fn or(&self, stream: &FreeStream, event: Event, usual: [f64; 5]) -> Result<[f64; 5]> {
        let mut values = usual;
        for (value, given) in values.iter_mut().zip(&self.values) {
            *value = given.at(stream, event, *value)?;
        }
        Ok(values)
    }
}

/// What differs from the free stream, as in ", pressure 0.9".
impl fmt::Display for GivenGas {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let given = self.names.into_iter().zip(&self.values);
        let mut given = given.filter_map(|(name, given)| Some((name, given.formula.as_ref()?)));
        given.try_for_each(|(name, formula)| write!(f, ", {name} {formula}"))
    }
}
