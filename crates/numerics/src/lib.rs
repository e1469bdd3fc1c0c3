//! What solvers build on the exchange layer: stencils and their tiling in time, linear solvers,
//! Fourier transforms, particles and clusters. It knows no MPI and no files.

pub mod averages;
pub mod clusters;
pub mod fft;
pub mod krylov;
pub mod multigrid;
pub mod particles;
pub mod parts;
pub mod sparse;
pub mod stencil;
pub mod tiling;
