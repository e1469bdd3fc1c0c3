//! Direct simulation of compressible flow in 1D, 2D and 3D, by sixth-order compact differences: an
//! ideal gas, or a burning mixture whose chemistry comes from a table of flames.
//!
//! ```
//! # mod haloflux { pub use {haloflux_core::*, haloflux_dns as dns, haloflux_run as run}; }
//! use haloflux::comm::in_process;
//! use haloflux::dns::{Dns, DnsConfig, IdealGas};
//! use haloflux::run::{Context, Solver, Tuning};
//!
//! // A wave of shear decays as exp(-ν t), and its energy twice as fast.
//! let mut shear = DnsConfig::new(&[16, 16], &[std::f64::consts::TAU; 2]);
//! shear.gas = Some(IdealGas::with_viscosity(0.1));
//! shear.initial.velocity = Some(vec!["0.01 * sin(y)".parse()?, 0.0.into()]);
//! (shear.initial.density, shear.initial.pressure) = (Some(1.0.into()), Some(1.0.into()));
//! shear.end_time = Some(1.0);
//! in_process(2, |comm| {
//!     let mut flow = Dns::new(&shear, &Context::new(comm, Tuning::default())?)?;
//!     flow.advance(u64::MAX)?;
//!     let energy = flow.diagnose()?.get("kinetic_energy").unwrap();
//!     assert!((energy / 0.25e-4 - (-0.2_f64).exp()).abs() < 1e-5);
//!     Ok(())
//! })?;
//! # Ok::<(), haloflux::Error>(())
//! ```

mod axes;
mod blueprint;
mod compact;
mod conditions;
mod config;
mod description;
mod drive;
mod fields;
mod filtering;
mod flamelet;
mod lines;
mod margins;
mod measures;
mod observed;
mod physics;
mod problem;
mod profiles;
mod rates;
mod runge_kutta;
mod schemes;
mod scratch;
mod solver;
mod spectrum;
mod stability;
mod statistics;
mod stepper;
mod store;
mod swing;
mod time_step;
mod update;
mod wall_loads;
mod work;

pub use config::{
    DnsConfig, Filter, Flamelets, IdealGas, Jet, PowerLaw, Side, Sponge, State, Stretches,
    Stretching, Sutherland, Wall,
};
pub use solver::Dns;
