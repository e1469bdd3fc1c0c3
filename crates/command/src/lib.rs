//! What a program shows on the terminal, and with the feature `flags`, the command line that all
//! solvers share.

#![forbid(unsafe_code)]

#[cfg(feature = "flags")]
pub mod check;
pub mod console;
#[cfg(feature = "flags")]
pub mod flags;
#[cfg(feature = "flags")]
mod own;
mod progress;
#[cfg(feature = "flags")]
pub mod signals;
#[cfg(feature = "flags")]
pub mod simulate;

#[cfg(feature = "flags")]
pub use own::{main, main_of_solver};
pub use progress::printer;
