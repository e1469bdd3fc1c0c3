//! The `[lbm]` table of a case, with its sides and its solids, as given and not yet checked.
//! Vectors have one number per axis of the grid.

mod sides;
mod solids;

pub use sides::{Inlet, Opening, Outlet, Profile, Side, Sponge, Turbulence};
pub use solids::{CurvedWalls, Cylinder, FlowSide, Shape, Solid, Stl, Voxels};

use std::collections::{BTreeMap, BTreeSet};

use haloflux_core::grid::{Axis, BoxSide};
use haloflux_input::{Cuboid, Expression};
use haloflux_run::forces::Forces;
use haloflux_run::scalars::{Heat, Tracer};
use haloflux_run::{Averages, Context, Sides};
use serde::Deserialize;

use crate::model::StencilKind;

/// A lattice Boltzmann problem. With `cells` it is in lattice units, and otherwise in SI units.
#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct LbmConfig {
    /// Cells along x and y, and in 3D along z, for a case in lattice units.
    #[serde(default)]
    pub cells: Vec<usize>,
    /// The domain in metres, for a case in SI units. By default, the box round the solids that
    /// the flow is inside.
    pub size: Option<Vec<f64>>,
    /// The domain's low corner in metres. By default, zero.
    pub origin: Option<Vec<f64>>,
    /// Cells along `length`. A case in SI units has this or `cell_size`.
    pub resolution: Option<f64>,
    /// What the Reynolds and Strouhal numbers refer to. By default the first measured body's least
    /// width across the flow, or else the domain's shortest edge. It is never a periodic width.
    pub length: Option<f64>,
    /// What those and the coefficients refer to. By default, the fastest inlet after any ramp, wall
    /// or initial flow.
    pub speed: Option<f64>,
    /// `speed` in cells per step, which sets the time step in SI units. By default 0.05, or
    /// 0.02 for laminar flow inside a solid, or less where that would take tau above 1.
    pub lattice_speed: Option<f64>,
    /// In kg/m^3. By default, 1.
    pub density: Option<f64>,
    /// The time at which the run ends.
    pub end_time: Option<f64>,
    /// The relaxation time of shear, above 1/2. In lattice units give this or `viscosity`. In SI
    /// units it sets the time step, in place of `lattice_speed`.
    pub tau: Option<f64>,
    /// The kinematic viscosity: in m^2/s, or in lattice units (tau - 1/2) / 3.
    pub viscosity: Option<f64>,
    /// By default D2Q9 in 2D, and in 3D D3Q19, or D3Q27 with the wall model and for the cumulant collision round bodies.
    pub stencil: Option<StencilKind>,
    /// The collision operator.
    #[serde(default)]
    pub collision: Collision,
    /// TRT's Λ. The default, 3/16, puts straight walls exactly half way between cells. With an
    /// inlet or an outlet the default is at most (tau - 1/2) / 2, which is more stable.
    pub magic: Option<f64>,
    /// Smagorinsky's constant, such as 0.1, for an eddy viscosity. By default there is none.
    pub smagorinsky: Option<f64>,
    /// Whether walls follow the law of the wall, where the grid does not resolve them. By default they do if their
    /// Reynolds number makes them turbulent.
    pub wall_model: Option<bool>,
    /// How far from such a wall a mixing length stands for the eddies. By default, through the boundary layer.
    pub wall_layer: Option<f64>,
    /// The type in which populations are kept and collided.
    #[serde(default)]
    pub precision: Precision,
    /// Which cells take memory. It changes no bit of the results.
    #[serde(default)]
    pub storage: Storage,
    /// The force on the fluid per volume: in N/m^3, or on each cell.
    pub force: Option<Vec<f64>>,
    /// In m/s^2. Free bodies fall by it, and the fluid has its hydrostatic pressure.
    pub gravity: Option<Vec<f64>>,
    /// Measures permeability along this periodic axis: checks that the pores connect, drives the
    /// flow with a tiny force, and unless a viscosity is given, picks one that settles quickly.
    pub darcy_flow: Option<Axis>,
    /// The edge of a cell in metres. With `cells` it scales only permeability, and lengths in the
    /// output.
    pub cell_size: Option<f64>,
    /// Levels of cells, each half as wide as the last, round the solids in the flow and their wakes. `cells`,
    /// `resolution`, `cell_size` and `tau` are those of the finest. By default 1, or what `refine` needs.
    pub levels: Option<usize>,
    /// Further boxes of finer cells.
    #[serde(default)]
    pub refine: Vec<Refinement>,
    /// What the sides of the domain are. By default walls, half a cell past the last cell centre.
    #[serde(default)]
    pub sides: Sides<Side>,
    /// Inlets and outlets on the caps of solids, by their names.
    #[serde(default)]
    pub openings: BTreeMap<String, Opening>,
    /// A viscous layer before the outlets.
    pub sponge: Option<Sponge>,
    /// Bodies, which may move. A cell is solid if its centre lies in any of them, and thinner parts cut links.
    #[serde(default)]
    pub solids: Vec<Solid>,
    /// By default `interpolated` in SI units, and `staircase` in lattice units.
    pub curved_walls: Option<CurvedWalls>,
    /// The flow at step 0.
    #[serde(default)]
    pub initial: Initial,
    /// How the forces on named bodies are measured.
    #[serde(default)]
    pub forces: Forces,
    /// Gathers `velocity_mean`, `velocity_rms`, `pressure_mean` and the Reynolds stresses. A sample costs about three steps.
    pub averages: Option<Averages>,
    /// The temperature, with its boundaries, sources and solids.
    pub heat: Option<Heat>,
    /// Substances that the flow carries, by their names.
    #[serde(default)]
    pub tracers: BTreeMap<String, Tracer>,
    /// Finds the steady flow first, and then lets only heat and tracers go on in time.
    #[serde(default)]
    pub frozen_flow: bool,
    /// Whether the run has a steady tolerance, which the run loop tells.
    #[serde(skip)]
    pub(crate) is_steady: bool,
    /// The default time step of a run that is resumed, which is the one in its checkpoint.
    #[serde(skip)]
    pub(crate) recorded_step: Option<f64>,
}

impl LbmConfig {
    /// What a side is. One that is not given is a wall.
    pub(crate) fn side(&self, face: BoxSide) -> &Side {
        self.sides.of(face).unwrap_or(&Side::Wall)
    }

    /// The sides that are inlets.
    pub(crate) fn inlet_sides(&self) -> impl Iterator<Item = BoxSide> {
        BoxSide::ALL.into_iter().filter(|&face| matches!(self.side(face), Side::Inlet(_)))
    }

    /// Whether a side or a cap is an inlet.
    pub(crate) fn has_inlet(&self) -> bool {
        self.inlet_sides().count() > 0
            || self.openings.values().any(|opening| opening.inlet.is_some())
    }

    /// A closed box of fluid at rest, in lattice units. It still needs a viscosity.
    pub fn new(cells: &[usize]) -> Self {
        Self { cells: cells.to_vec(), ..Self::default() }
    }

    /// This config, for the run that a `context` is of.
    pub(crate) fn for_run(&self, context: &Context) -> Self {
        Self { is_steady: context.seeks_steady_state, ..self.clone() }
    }

    /// For each solid, whether it or another of its name has a key of motion.
    pub(crate) fn moving_solids(&self) -> Vec<bool> {
        let mut names = BTreeSet::new();
        names.extend(self.solids.iter().filter(|own| own.has_motion()).flat_map(|own| &own.name));
        let moves = |own: &Solid| {
            own.has_motion() || own.name.as_ref().is_some_and(|name| names.contains(name))
        };
        self.solids.iter().map(moves).collect()
    }

    /// Whether the flow is inside some solid.
    pub(crate) fn has_duct(&self) -> bool {
        self.solids.iter().any(|solid| solid.flow == FlowSide::Inside)
    }
}

/// A box whose cells are at least as fine as those of a level.
#[derive(Clone, Debug, PartialEq, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct Refinement {
    /// The box's corners, in the case's units.
    #[serde(rename = "box")]
    pub bounds: Cuboid,
    /// Level 0 is the coarsest. A box may be finer than the `levels` round the solids.
    pub level: usize,
}

impl Refinement {
    /// Refines `bounds` to `level`.
    pub fn new(bounds: Cuboid, level: usize) -> Self {
        Self { bounds, level }
    }
}

/// How populations relax to equilibrium.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Collision {
    /// One rate for all. Where walls seem to be then depends on the viscosity.
    Bgk,
    /// TRT, or the cumulant collision for a flow that is too fast for TRT.
    #[default]
    Auto,
    /// One rate for the even part, and another for the odd part.
    Trt,
    /// Relaxes cumulants. It stays stable at any viscosity.
    Cumulant,
}

/// The floating-point type of the populations.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Precision {
    /// 32 bits: half the memory, and up to twice the speed.
    F32,
    /// 64 bits.
    #[default]
    F64,
}

/// Which cells have populations.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Storage {
    /// Sparse if the porosity is below 0.5, and otherwise dense.
    #[default]
    Auto,
    /// All of them, which is fastest for open fluid.
    Dense,
    /// The fluid cells alone, which the ranks then share evenly.
    Sparse,
}

/// The flow at step 0: the sum of these parts, at equilibrium.
#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct Initial {
    /// Numbers, or formulas in x, y and z.
    pub velocity: Option<Vec<Expression>>,
    /// A number or a formula. By default, that of the lowest outlet, or 0. Under gravity a number is
    /// the level of a hydrostatic pressure.
    pub pressure: Option<Expression>,
    /// The peak speed along x of Taylor-Green vortices in the x-y plane, one wave along each axis.
    pub taylor_green: Option<f64>,
}
