//! What stops a run, in words.

use haloflux_core::Error;
use haloflux_core::grid::Index;

use crate::Control;
use crate::problem::{Dialect, Problem};

/// What is wrong with a cell.
#[derive(Clone, Copy, Debug)]
pub(crate) enum CellFault {
    Inverted,
    Unsound { density: f64, energy: f64 },
    Stagnant { time_step: f64, floor: f64, control: Control },
}

impl CellFault {
    pub fn error(self, problem: &Problem, step: u64, cell: Index) -> Error {
        let at = problem.mesh.place(cell);
        let [first, rise, longest] = match problem.dialect {
            Dialect::Deck => ["`initial_timestep`", "`timestep_rise`", "`max_timestep`"],
            Dialect::Case => {
                ["`hydro.initial_time_step`", "`hydro.time_step_rise`", "`hydro.max_time_step`"]
            }
        };
        let place = match self {
            Self::Inverted => format!("the volume of {at} is negative"),
            Self::Unsound { density, .. } if density <= 0.0 => {
                format!("the density is negative, {density:.3e}, in {at}")
            }
            Self::Unsound { energy, .. } if energy < 0.0 => {
                format!("the energy is negative, {energy:.3e}, in {at}")
            }
            Self::Unsound { .. } => format!("the gas is no longer finite in {at}"),
            Self::Stagnant { time_step, floor, control } => {
                let cause = match control {
                    Control::Sound => format!("the speed of sound in {at}"),
                    Control::VelocityX | Control::VelocityY | Control::VelocityZ => {
                        format!("the velocity of {at}")
                    }
                    Control::Compression => format!("the compression of {at}"),
                    Control::Maximum => longest.to_owned(),
                    Control::Rise | Control::EndTime => format!("{first} and {rise}"),
                };
                format!(
                    "the time step, set by {cause}, is {time_step:.3e}, below the floor of {floor:.3e}"
                )
            }
        };
        let remedy = match (self, problem.dialect) {
            (Self::Stagnant { .. }, Dialect::Deck) => {
                "CloverLeaf's floor is fixed, so choose units in which steps are longer, or use a TOML case"
            }
            (Self::Stagnant { .. }, Dialect::Case) => {
                "a near vacuum does this, so raise the lowest density, or soften the start"
            }
            (_, Dialect::Deck) => {
                "lower `initial_timestep`, `timestep_rise` or `max_timestep`, or give the coldest state more energy"
            }
            (_, Dialect::Case) => {
                "lower `hydro.cfl` or `hydro.time_step_rise`, or give the coldest state more pressure"
            }
        };
        Error::blow_up(step, place, remedy)
    }
}
