//! Many stencils in one pass over memory, in place.
//!
//! A [`Pipeline`] lists the stages of a step, each with the offsets at which it reads. The quantities
//! between them are never whole fields. Each tile of the grid is streamed through the stages a
//! [`Slab`] at a time, which is a row in 2D and a plane in 3D, and only a few dozen slabs are alive at
//! once. The offsets also give the depth of the halo, so a step needs one exchange, however many stages
//! it has. Your [`Formulas`] work on packs of neighbouring points, and may branch on a whole pack.
//!
//! ```
//! # use haloflux_core::{comm::in_process, grid::*, simd::Simd};
//! use haloflux_numerics::stencil::pipeline::{Beyond, Formulas, Passes, Pipeline, Placing, Runner, Slab};
//!
//! /// Heat in an insulated rod: a stage for the fluxes, and one for the temperatures.
//! struct Heat;
//!
//! impl Formulas for Heat {
//!     type Stage = &'static str;
//!     type Findings = ();
//!
//!     #[inline(always)]
//!     fn compute<S: Simd>(&self, stage: &'static str, slab: &mut Slab<S>, _: &mut ()) {
//!         match stage {
//!             "flux" => slab.map(#[inline(always)] |at| {
//!                 let [behind, ahead] = at.take();
//!                 at.put([0.25 * (behind - ahead)]);
//!             }),
//!             _ => slab.map(#[inline(always)] |at| {
//!                 let [old, entering, leaving] = at.take();
//!                 at.put([old + (entering - leaving)]);
//!             }),
//!         }
//!     }
//! }
//!
//! let insulated = Placing::new(Staggering::Cell, |_| Beyond::Even);
//! let mut step = Pipeline::default();
//! let old = step.load(0, &[insulated])[0];
//! let flux = step.add("flux", &[old.at([-1]), old.at([0])], &[Placing::COMPUTED])[0];
//! let new = step.add("gain", &[old.at([0]), flux.at([0]), flux.at([1])], &[insulated]);
//! step.store(0, &new);
//!
//! in_process(2, |comm| {
//!     let grid = Grid::new(comm, Domain::bounded(&[8])?, Split::AUTO)?;
//!     let passes = Passes::new(*grid.domain(), vec![step.clone()])?;
//!     let mut u = grid.field::<f64>("u", FieldShape::scalar().ghosts(passes.ghosts()))?;
//!     u.fill(|[x, _, _]| x);
//!     let mut runner = Runner::new(comm, passes, [&mut u])?;
//!     for _ in 0..1000 {
//!         runner.run(0, [&mut u], &Heat)?;
//!     }
//!     assert!(u.layout().owned().indices().all(|cell| (u[cell] - 4.0).abs() < 1e-12));
//!     Ok(())
//! })?;
//! # Ok::<(), haloflux_core::Error>(())
//! ```

mod frame;
mod passes;
mod placing;
mod program;
mod reach;
mod runner;
mod slab;
mod stages;
mod tiles;
mod worker;

pub use passes::{Footprint, Passes};
pub use placing::{Beyond, Placing};
pub use runner::Runner;
pub use slab::{Formulas, Points, Slab, unrolled};
pub use stages::{Pipeline, Quantity, Read};
