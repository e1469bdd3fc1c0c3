//! The `forces` table that lbm, fv and fem share, and its defaults.
//!
//! A solver describes its case in a [`Scene`], all in one system of units. The table and the scene
//! give the directions. The solver measures its body along them, and gets the [`Reference`] that
//! turns a load into results. An error's key starts with `forces`.
//!
//! ```
//! use haloflux_core::space::Bounds;
//! use haloflux_run::forces::{BodySize, Forces, Scene, SideKind};
//!
//! // A square bar 4 wide, across a period of 1 along y.
//! let mut scene = Scene::new(3, Bounds { min: [0.0; 3], max: [100.0, 1.0, 40.0] });
//! let bar = Bounds { min: [20.0, 0.0, 18.0], max: [24.0, 1.0, 22.0] };
//! scene.sides[1] = [SideKind::Periodic; 2];
//! (scene.body, scene.stream, scene.speed) = (Some(bar), Some([2.0, 0.0, 0.0]), Some(2.0));
//!
//! let forces = Forces::default();
//! let axes = forces.axes(&scene)?;
//! let reference = forces.reference(&scene, Some(BodySize::of_box(&bar, axes)))?;
//! assert_eq!((axes[1], reference.length, reference.area), ([0.0, 0.0, 1.0], 4.0, Some(4.0)));
//! let results = reference.results(1.0, &[16.0, 0.0, 4.0, 0.0, 0.0, 0.0]);
//! assert_eq!((results.get("cd"), results.get("cl")), (Some(2.0), Some(0.5)));
//! # Ok::<(), haloflux_core::Error>(())
//! ```

mod config;
mod directions;
mod reference;

pub use config::{Direction, Forces};
pub use haloflux_input::{BodySize, Scene, SideKind};
pub use reference::{FLAT, Reference};
