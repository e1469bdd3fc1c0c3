//! What holds on each boundary, and the formulas of a case.

use std::fmt;

use haloflux_core::space::scaled;
use haloflux_core::{Error, Result};
use haloflux_input::KeyedFormula;
use haloflux_mesh::Rotation;

use crate::{Boundary, Inlet, Outlet, Profile};

#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Condition {
    Inlet(Inflow),
    Wall,
    Moving(KeyedFormula),
    /// A wall that turns with the frame.
    Turning(Rotation),
    Slip,
    Outlet {
        pressure: KeyedFormula,
        traction: KeyedFormula,
        damps_backflow: Choice,
        is_normal: Choice,
    },
}

/// An option of an outlet.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Choice {
    /// The case's own value. An outlet with a traction has `false` unless it says otherwise.
    pub given: Option<bool>,
    /// The `given` value, or what the boundaries' kinds suggest before the mesh is known.
    pub nominal: bool,
}

impl Choice {
    fn new(given: Option<bool>, outlet: &Outlet, usual: bool) -> Self {
        let given = given.or(outlet.traction.as_ref().map(|_| false));
        Self { given, nominal: given.unwrap_or(usual) }
    }
}

/// What an inlet delivers.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Inflow {
    /// Its velocity, or its flow rate.
    pub formulas: KeyedFormula,
    is_flow_rate: bool,
    pub is_developed: bool,
}

impl Inflow {
    fn new(key: &str, inlet: &Inlet, dimensions: usize) -> Result<Self> {
        let formulas = match (&inlet.flow_rate, inlet.velocity.is_empty()) {
            (None, false) => {
                KeyedFormula::vector(&format!("{key}.velocity"), Some(&inlet.velocity), dimensions)?
            }
            (Some(_), true) => KeyedFormula::scalar(&format!("{key}.flow_rate"), &inlet.flow_rate),
            (None, true) => return Err(Error::setting(key, "it needs `velocity` or `flow_rate`")),
            (Some(_), false) => {
                return Err(Error::setting(key, "give `velocity` or `flow_rate`, not both"));
            }
        };
        let is_flow_rate = inlet.flow_rate.is_some();
        if is_flow_rate && formulas.vary_in_space() {
            let problem =
                "it is the flow through the whole inlet, so it may have t in it, but not x, y or z";
            return Err(Error::setting(formulas.key, problem));
        }
        Ok(Self { formulas, is_flow_rate, is_developed: inlet.profile == Profile::Parabolic })
    }
}

/// What moves the fluid, which sets the defaults of outlets.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Drive {
    Inlet,
    /// Between outlets, with no velocity given anywhere.
    Pressure,
    Other,
}

impl Drive {
    pub fn of<'a>(boundaries: impl Iterator<Item = &'a Boundary> + Clone) -> Self {
        let count = |is_kind: fn(&&Boundary) -> bool| boundaries.clone().filter(is_kind).count();
        let inlets = count(|kind| matches!(kind, Boundary::Inlet(_)));
        let velocities = count(|kind| matches!(kind, Boundary::Velocity(_)));
        let outlets = count(|kind| matches!(kind, Boundary::Outlet(_)));
        match (inlets, velocities, outlets) {
            (1.., _, _) => Self::Inlet,
            (0, 0, 2..) => Self::Pressure,
            _ => Self::Other,
        }
    }
}

impl Condition {
    pub fn new(name: &str, boundary: &Boundary, dimensions: usize, drive: Drive) -> Result<Self> {
        let key = |rest: &str| format!("boundaries.{name}.{rest}");
        let vector = |rest, given| KeyedFormula::vector(&key(rest), given, dimensions);
        Ok(match boundary {
            Boundary::Wall => Self::Wall,
            // A periodic boundary leaves no patch.
            Boundary::Slip | Boundary::Symmetry | Boundary::Periodic(_) => Self::Slip,
            Boundary::Inlet(inlet) => Self::Inlet(Inflow::new(&key("inlet"), inlet, dimensions)?),
            Boundary::Velocity(velocity) => Self::Moving(vector("velocity", Some(velocity))?),
            Boundary::Outlet(outlet) => Self::Outlet {
                pressure: KeyedFormula::scalar(&key("outlet.pressure"), &outlet.pressure),
                traction: vector("outlet.traction", outlet.traction.as_deref())?,
                damps_backflow: Choice::new(outlet.damps_backflow, outlet, drive == Drive::Inlet),
                is_normal: Choice::new(outlet.normal, outlet, drive == Drive::Pressure),
            },
        })
    }

    /// Where patches meet, those with the least have their way. An inlet keeps its speed along the
    /// walls, and a lid moves no fluid through them.
    pub fn precedence(&self) -> u8 {
        match self {
            Self::Inlet(_) => 0,
            Self::Wall => 1,
            Self::Moving(_) | Self::Turning(_) => 2,
            Self::Slip => 3,
            Self::Outlet { .. } => 4,
        }
    }

    pub fn fixes_velocity(&self) -> bool {
        matches!(self, Self::Inlet(_) | Self::Wall | Self::Moving(_) | Self::Turning(_))
    }

    pub fn gives_velocity(&self) -> bool {
        matches!(self, Self::Inlet(_) | Self::Moving(_) | Self::Turning(_))
    }

    /// The velocity that it gives before any profile, where its outward unit `normal` is this. A
    /// flow rate is spread over `area`.
    pub fn velocity(
        &self,
        point: [f64; 3],
        normal: [f64; 3],
        area: f64,
        time: f64,
    ) -> Result<[f64; 3]> {
        match self {
            Self::Inlet(Inflow { formulas, is_flow_rate: true, .. }) => {
                Ok(scaled(normal, -formulas.at(point, time)?[0] / area))
            }
            Self::Inlet(Inflow { formulas, .. }) | Self::Moving(formulas) => {
                formulas.at(point, time)
            }
            Self::Turning(rotation) => Ok(rotation.velocity(point)),
            _ => Ok([0.0; 3]),
        }
    }

    pub fn formulas_mut(&mut self) -> Vec<&mut KeyedFormula> {
        match self {
            Self::Inlet(Inflow { formulas, .. }) | Self::Moving(formulas) => vec![formulas],
            Self::Outlet { pressure, traction, .. } => vec![pressure, traction],
            Self::Wall | Self::Turning(_) | Self::Slip => Vec::new(),
        }
    }

    pub fn is_inlet(&self) -> bool {
        matches!(self, Self::Inlet(_))
    }

    pub fn is_outlet(&self) -> bool {
        matches!(self, Self::Outlet { .. })
    }
}

/// Checkpoints hold these words.
impl fmt::Display for Condition {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Inlet(Inflow { formulas, is_flow_rate, is_developed }) => {
                let kind = if *is_flow_rate { "with flow rate " } else { "" };
                let profile = if *is_developed { ", parabolic" } else { "" };
                write!(f, "inlet {kind}{formulas}{profile}")
            }
            Self::Wall => write!(f, "wall"),
            Self::Moving(velocity) => write!(f, "velocity {velocity}"),
            Self::Turning(_) => write!(f, "turning wall"),
            Self::Slip => write!(f, "slip"),
            Self::Outlet { pressure, traction, damps_backflow, is_normal } => {
                write!(f, "outlet at {pressure} Pa")?;
                if !traction.is_zero() {
                    write!(f, ", traction {traction}")?;
                }
                f.write_str(if is_normal.nominal { ", at right angles" } else { "" })?;
                f.write_str(if damps_backflow.nominal { ", backflow damped" } else { "" })
            }
        }
    }
}
