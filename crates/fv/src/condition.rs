//! The checked condition of a patch.

use std::fmt;

use haloflux_core::{Error, Result};
use haloflux_input::values::positive_if_given;

use crate::free_stream::FreeStream;
use crate::given::{Given, GivenGas, Quantity};
use crate::{Boundary, GasState};

#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Condition {
    /// With its temperature, unless it is adiabatic, and its velocity if it slides.
    NoSlip(Option<Given>, Option<Box<[Given; 3]>>),
    Slip,
    Symmetry,
    FarField(GivenGas),
    Inlet(GivenGas),
    /// `shift` is what has been added to its pressure, to reach its `mass_flow`.
    Outlet {
        gas: GivenGas,
        mass_flow: Option<f64>,
        shift: f64,
    },
}

impl Condition {
    pub fn new(name: &str, boundary: &Boundary, stream: &FreeStream) -> Result<Self> {
        let (key, is_viscous) =
            (|kind: &str| format!("boundaries.{name}.{kind}"), stream.gas.viscosity.is_some());
        Ok(match boundary {
            Boundary::Wall if is_viscous => Self::NoSlip(None, None),
            Boundary::Wall | Boundary::Slip => Self::Slip,
            Boundary::Isothermal(wall) if is_viscous => {
                let formula = wall.temperature.clone().unwrap_or(1.0.into());
                let key = key("isothermal.temperature");
                Self::NoSlip(
                    Some(Given::new(key, Quantity::Temperature, Some(&formula), stream)?),
                    None,
                )
            }
            Boundary::Isothermal(_) => {
                return Err(Error::setting(
                    key("isothermal"),
                    "a gas without `flow.reynolds` conducts no heat",
                ));
            }
            Boundary::Velocity(velocity) if is_viscous => Self::NoSlip(
                Some(Given::new(key("velocity"), Quantity::Temperature, None, stream)?),
                Some(Box::new(Given::vector(&key("velocity"), Some(velocity), stream)?)),
            ),
            Boundary::Velocity(_) => {
                return Err(Error::setting(
                    key("velocity"),
                    "a wall drags no gas along without `flow.reynolds`",
                ));
            }
            // A periodic boundary leaves no patch.
            Boundary::Symmetry | Boundary::Periodic(_) => Self::Symmetry,
            Boundary::Farfield(state) => {
                Self::FarField(GivenGas::new(&key("farfield"), state, stream)?)
            }
            Boundary::Inlet(inlet) => {
                Self::Inlet(GivenGas::of_inlet(&key("inlet"), inlet, stream)?)
            }
            Boundary::Outlet(outlet) => {
                let state = GasState { pressure: outlet.pressure.clone(), ..GasState::default() };
                let mass_flow = positive_if_given(&key("outlet.mass_flow"), outlet.mass_flow)?;
                if mass_flow.is_some() && !stream.is_steady {
                    return Err(Error::setting(
                        key("outlet.mass_flow"),
                        "only a steady flow can hold it: give the `pressure` that such a run finds",
                    ));
                }
                Self::Outlet {
                    gas: GivenGas::new(&key("outlet"), &state, stream)?,
                    mass_flow,
                    shift: 0.0,
                }
            }
        })
    }

    pub fn is_no_slip(&self) -> bool {
        matches!(self, Self::NoSlip(..))
    }

    pub fn is_open(&self) -> bool {
        matches!(self, Self::FarField(_) | Self::Inlet(_) | Self::Outlet { .. })
    }

    pub fn slides(&self) -> bool {
        matches!(self, Self::NoSlip(_, Some(_)))
    }

    pub fn varies_in_time(&self) -> bool {
        match self {
            Self::NoSlip(temperature, velocity) => temperature
                .iter()
                .chain(velocity.iter().flat_map(|own| own.iter()))
                .any(Given::varies_in_time),
            Self::Slip | Self::Symmetry => false,
            Self::FarField(gas) | Self::Inlet(gas) | Self::Outlet { gas, .. } => {
                gas.varies_in_time()
            }
        }
    }
}

/// Checkpoints hold these words.
impl fmt::Display for Condition {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::NoSlip(_, Some(velocity)) => {
                let formulas =
                    velocity.iter().filter_map(|given| Some(given.formula.as_ref()?.to_string()));
                write!(f, "wall with velocity {}", Vec::from_iter(formulas).join(", "))
            }
            Self::NoSlip(temperature, None) => {
                match temperature.as_ref().and_then(|given| given.formula.as_ref()) {
                    Some(formula) => write!(f, "no-slip wall, temperature {formula}"),
                    None => write!(f, "no-slip wall"),
                }
            }
            Self::Slip => write!(f, "slip wall"),
            Self::Symmetry => write!(f, "symmetry"),
            Self::FarField(gas) => write!(f, "far field{gas}"),
            Self::Inlet(gas) => write!(f, "inlet{gas}"),
            Self::Outlet { gas, mass_flow: None, .. } => write!(f, "outlet{gas}"),
            Self::Outlet { gas, mass_flow: Some(flow), .. } => {
                write!(f, "outlet{gas}, mass flow {flow}")
            }
        }
    }
}
