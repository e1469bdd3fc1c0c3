//! What a cell is: fluid, solid, or part of a measured body.

pub(crate) const FLUID: u8 = 0;

pub(crate) const SOLID: u8 = 1;

/// This and those above are the marks of the measured bodies.
pub(crate) const FIRST_NAMED: u8 = 2;
