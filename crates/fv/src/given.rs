//! Gases that a case gives in the free stream's units.

use std::fmt;

use haloflux_core::{Error, Result};
use haloflux_input::{Expression, phrases, values};

use crate::GasState;
use crate::free_stream::FreeStream;

/// A checked [`GasState`], with the key under which the case has it.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct GivenGas {
    key: String,
    /// Density, three components of velocity, and pressure.
    formulas: [Option<Expression>; 5],
}

impl GivenGas {
    const NAMES: [&str; 5] = ["density", "velocity", "velocity", "velocity", "pressure"];

    pub fn new(key: String, state: &GasState, stream: &FreeStream) -> Result<Self> {
        let mut formulas = [state.density.clone(), None, None, None, state.pressure.clone()];
        if let Some(velocity) = &state.velocity {
            values::require_axes(&format!("{key}.velocity"), velocity.len(), stream.dimensions)?;
            formulas[1..].iter_mut().zip(velocity).for_each(|(to, from)| *to = Some(from.clone()));
        }
        let gas = Self { key, formulas };
        for (nth, formula) in gas.formulas.iter().enumerate() {
            match formula {
                Some(formula) if formula.varies_in_time() => {
                    return Err(gas.fault(nth, "a steady flow has no time `t`".into()));
                }
                Some(formula) if formula.constant().is_some() => {
                    gas.primitive(nth, stream, None)?;
                }
                _ => {}
            }
        }
        Ok(gas)
    }

    /// Its primitives. Fails unless they are those of a gas.
    pub fn at(&self, stream: &FreeStream, point: [f64; 3]) -> Result<[f64; 5]> {
        let mut primitives = [0.0; 5];
        for (nth, value) in primitives.iter_mut().enumerate() {
            *value = self.primitive(nth, stream, Some(point))?;
        }
        Ok(primitives)
    }

    fn primitive(&self, nth: usize, stream: &FreeStream, point: Option<[f64; 3]>) -> Result<f64> {
        let Some(formula) = &self.formulas[nth] else { return Ok(stream.primitives()[nth]) };
        let value = formula.value(point.unwrap_or_default(), 0.0);
        let (unit, least, demand) = match nth {
            0 => (1.0, 1e-6, "from 1e-6 to 1e4"),
            4 => (stream.pressure(), 1e-6, "from 1e-6 to 1e4"),
            _ => (stream.mach, -1e4, "at most 1e4"),
        };
        // More is surely in pascals.
        if (least..=1e4).contains(&value) {
            return Ok(unit * value);
        }
        let at = |point: [f64; 3]| format!(" at {}", phrases::point(&point[..stream.dimensions]));
        let place = point.map(at).unwrap_or_default();
        let problem = format!("must be {demand} times the free stream's, not {value}{place}");
        Err(self.fault(nth, problem))
    }

    fn fault(&self, nth: usize, problem: String) -> Error {
        Error::setting(format!("{}.{}", self.key, Self::NAMES[nth]), problem)
    }
}

/// What differs from the free stream, as in ", pressure 0.9".
impl fmt::Display for GivenGas {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let given = ["density", "u", "v", "w", "pressure"].into_iter().zip(&self.formulas);
        let mut given = given.filter_map(|(name, formula)| Some((name, formula.as_ref()?)));
        given.try_for_each(|(name, formula)| write!(f, ", {name} {formula}"))
    }
}
