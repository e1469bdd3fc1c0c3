//! What haloflux's benchmarks are made of.

mod ring;
mod spread;

pub use ring::{Ring, RingPayload};
pub use spread::Quartiles;
