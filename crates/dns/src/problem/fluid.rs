//! The keys that say what flows.

use std::sync::Arc;

use haloflux_core::{Error, Result};
use haloflux_input::values::{at_least, positive, within};
use haloflux_run::Context;

use crate::flamelet::FlameletTable;
use crate::physics::{FluidModel, Gas, Mixture, ViscosityLaw};
use crate::{DnsConfig, Flamelets, IdealGas};

/// Collective.
pub(super) fn fluid(config: &DnsConfig, context: &Context) -> Result<FluidModel> {
    let refuse = |problem: &str| Err(Error::setting("gas", problem));
    match (&config.gas, &config.flamelets) {
        (Some(given), None) => gas(given).map(FluidModel::Gas).map_err(|error| error.within("gas")),
        (None, Some(given)) => mixture(given, context)
            .map(FluidModel::Mixture)
            .map_err(|error| error.within("flamelets")),
        (Some(_), Some(_)) => {
            refuse("cannot go with `flamelets`, whose flames say what the fluid is like")
        }
        (None, None) => {
            refuse("is missing: give it with its `dynamic_viscosity`, or give `flamelets`")
        }
    }
}

fn gas(config: &IdealGas) -> Result<Gas> {
    let gamma = config.gamma.unwrap_or(1.4);
    if !(gamma > 1.0 && gamma.is_finite()) {
        return Err(Error::setting("gamma", format!("must be finite and over 1, not {gamma}")));
    }
    let specific_heat =
        positive("gas_constant", config.gas_constant.unwrap_or(287.05))? / (gamma - 1.0);
    let given = at_least("dynamic_viscosity", config.dynamic_viscosity, 0.0)?;
    let viscosity = match (config.sutherland, config.power_law) {
        (None, None) => ViscosityLaw::Constant(given),
        (Some(_), Some(_)) => {
            return Err(Error::setting("power_law", "cannot go with `sutherland`: give one law"));
        }
        (None, Some(law)) => ViscosityLaw::Power {
            viscosity: given,
            energy: specific_heat * positive("power_law.temperature", law.temperature)?,
            exponent: within("power_law.exponent", law.exponent, 0.0..=1.0)?,
        },
        (Some(law), None) => {
            let energy = specific_heat * at_least("sutherland.constant", law.constant, 0.0)?;
            let reference = specific_heat * positive("sutherland.temperature", law.temperature)?;
            let scale = given / ViscosityLaw::Sutherland { scale: 1.0, energy }.at(reference);
            ViscosityLaw::Sutherland { scale, energy }
        }
    };
    let prandtl = positive("prandtl", config.prandtl.unwrap_or(0.72))?;
    Ok(Gas { gamma, specific_heat, viscosity, prandtl })
}

fn mixture(config: &Flamelets, context: &Context) -> Result<Mixture> {
    let reduction =
        at_least("sound_speed_reduction", config.sound_speed_reduction.unwrap_or(1.0), 1.0)?;
    let table = context.comm.agree(FlameletTable::read(config, &context.inputs))?;
    let stiffness = table.stiffness / (reduction * reduction);
    Ok(Mixture { table: Arc::new(table), stiffness, reduction })
}
