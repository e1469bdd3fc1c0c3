//! What stops a run, in words.

use haloflux_core::Error;

use crate::Control;
use crate::problem::{Dialect, Problem};

/// What is wrong with a cell.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Fault {
    Inverted,
    Unsound { density: f64, energy: f64 },
    Stagnant { timestep: f64, floor: f64, control: Control },
}

impl Fault {
    pub fn error(self, problem: &Problem, step: u64, cell: [i64; 2]) -> Error {
        let dimensions = problem.mesh.dimensions;
        let centre = [0, 1].map(|axis| {
            format!("{} = {:.6e}", ["x", "y"][axis], problem.mesh.centre(axis, cell[axis]))
        });
        let at = format!(
            "cell {:?} (counted from 0, at {})",
            &cell[..dimensions],
            centre[..dimensions].join(", ")
        );
        let place = match self {
            Self::Inverted => format!("the volume of {at} is negative"),
            Self::Unsound { density, .. } if density <= 0.0 => {
                format!("the density is negative, {density:.3e}, in {at}")
            }
            Self::Unsound { energy, .. } if energy < 0.0 => {
                format!("the energy is negative, {energy:.3e}, in {at}")
            }
            Self::Unsound { .. } => format!("the gas is no longer finite in {at}"),
            Self::Stagnant { timestep, floor, control } => {
                let cause = match control {
                    Control::Sound => format!("the speed of sound in {at}"),
                    Control::VelocityX | Control::VelocityY => format!("the velocity of {at}"),
                    Control::Compression => format!("the compression of {at}"),
                    Control::Maximum => "`max_timestep`".to_owned(),
                    Control::Rise | Control::EndTime => {
                        "`initial_timestep` and `timestep_rise`".to_owned()
                    }
                };
                format!(
                    "the time step, set by {cause}, is {timestep:.3e}, below the floor of {floor:.3e}"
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
                "lower `hydro.courant` or `hydro.timestep_rise`, or give the coldest state more pressure"
            }
        };
        Error::BlowUp { step, place, remedy: remedy.to_owned() }
    }
}
