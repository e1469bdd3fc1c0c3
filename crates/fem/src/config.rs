//! The tables of a case: `[fem]`, `[mesh]` and `[boundaries]`. All values are in SI units.

use std::collections::BTreeMap;

use haloflux_input::Expression;
use haloflux_mesh::{Frame, MeshConfig};
use haloflux_run::forces::Forces;
use haloflux_run::scalars::{Heat, Tracer};
use serde::Deserialize;

/// A flow of an incompressible fluid.
#[derive(Clone, Debug, PartialEq, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct FemConfig {
    /// Finite elements: incompressible flow on an unstructured mesh, in SI units.
    pub fem: Settings,
    /// The mesh.
    pub mesh: MeshConfig,
    /// What each of the mesh's boundaries is, by its name.
    #[serde(default)]
    pub boundaries: BTreeMap<String, Boundary>,
}

impl FemConfig {
    /// A steady flow, with a kinematic viscosity in m²/s.
    pub fn new<'a>(
        mesh: impl Into<MeshConfig>,
        viscosity: f64,
        boundaries: impl IntoIterator<Item = (&'a str, Boundary)>,
    ) -> Self {
        let mut by_name = BTreeMap::new();
        by_name.extend(boundaries.into_iter().map(|(name, kind)| (name.to_owned(), kind)));
        let fem = Settings { viscosity, ..Settings::default() };
        Self { fem, mesh: mesh.into(), boundaries: by_name }
    }
}

/// The fluid, the time, and how the equations are solved.
#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct Settings {
    /// The kinematic viscosity, in m^2/s.
    pub viscosity: f64,
    /// In kg/m^3. Default: 1.
    pub density: Option<f64>,
    /// The force on the fluid per volume, in N/m^3: numbers, or formulas in x, y, z and t.
    pub force: Option<Vec<Expression>>,
    /// A frame that rotates with a fan or a stirrer.
    pub frame: Option<Frame>,
    /// In seconds. Without it the flow is steady, and a step is one Newton iteration.
    pub time_step: Option<f64>,
    /// The run ends with the first step that reaches this time.
    pub end_time: Option<f64>,
    /// The flow at the start. Default: at rest.
    #[serde(default)]
    pub initial: Initial,
    /// The temperature, in the fluid and in solids.
    pub heat: Option<Heat>,
    /// Substances that the flow carries, by their names.
    #[serde(default)]
    pub tracers: BTreeMap<String, Tracer>,
    /// Finds the steady flow first, and then takes only heat and tracers through time.
    #[serde(default)]
    pub frozen_flow: bool,
    /// How forces are measured.
    #[serde(default)]
    pub forces: Forces,
    /// How the Jacobian is applied. The answer does not depend on it.
    #[serde(default)]
    pub mode: Mode,
    /// What speeds GMRES up.
    #[serde(default)]
    pub preconditioner: Preconditioner,
    /// The iterations after which GMRES starts anew. Each that is made takes the memory of a field.
    /// Default: 150, or 30 with `diagonal`.
    pub gmres_restart: Option<usize>,
    /// The powers of ten by which the residual must fall. Default: 8, or 4 in each time step.
    pub residual_drop: Option<f64>,
    /// The most Newton iterations in a time step. Default: 20.
    pub newton_iterations: Option<u32>,
    /// The most GMRES iterations in a Newton iteration. Default: 300, or 3000 with `diagonal`.
    pub gmres_iterations: Option<usize>,
}

/// How the Jacobian is applied.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Mode {
    /// From the elements, each time. It takes less memory.
    #[default]
    #[serde(alias = "matrix-free")]
    MatrixFree,
    /// From a stored matrix, with a block for each pair of neighbouring nodes.
    Sparse,
}

/// What speeds GMRES up.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Preconditioner {
    /// Algebraic multigrid on velocity and pressure together.
    #[default]
    Multigrid,
    /// The Jacobian's diagonal. It takes little memory, and many iterations.
    Diagonal,
}

/// The flow at the start, in numbers or formulas in x, y and z.
#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct Initial {
    /// In m/s.
    pub velocity: Option<Vec<Expression>>,
    /// In Pa. It is only a first guess.
    pub pressure: Option<Expression>,
}

/// What a boundary is. Where two meet, an inlet prevails over a wall, and that over the others.
/// None of them blows through a wall beside it.
#[derive(Clone, Debug, PartialEq, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(rename_all = "snake_case")]
#[cfg_attr(feature = "schema", schemars(rename = "FemBoundary"))]
#[non_exhaustive]
pub enum Boundary {
    /// The fluid sticks to it.
    #[serde(alias = "no_slip", alias = "no-slip")]
    Wall,
    /// The fluid slides along it without friction.
    Slip,
    /// A mirror plane, which is the same as `slip`.
    Symmetry,
    /// The fluid enters with a given velocity or flow rate.
    #[serde(alias = "inflow")]
    Inlet(Inlet),
    /// The velocity is given, as on a wall that slides or turns: numbers, or formulas in x, y, z and t.
    Velocity(Vec<Expression>),
    /// The traction is given. Fluid may enter through it too.
    #[serde(alias = "outflow")]
    Outlet(Outlet),
    /// What leaves here enters by another boundary, of which this is a shifted or turned copy.
    Periodic(Periodic),
}

/// One side of a period.
#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(deny_unknown_fields)]
#[cfg_attr(feature = "schema", schemars(rename = "FemPeriodic"))]
#[non_exhaustive]
pub struct Periodic {
    /// The name of the other side. Default: the periodic boundary that matches it.
    pub with: Option<String>,
    /// The flow that enters here, in m^3/s or in 2D m^2/s: a number, or a formula in t. The run finds the drop of pressure that drives it.
    pub flow_rate: Option<Expression>,
    /// In place of `flow_rate`: how much higher the pressure is here than on the other side, in Pa.
    pub pressure_drop: Option<f64>,
}

impl Boundary {
    /// An inlet with this velocity.
    pub fn inlet(velocity: impl IntoIterator<Item = Expression>) -> Self {
        Self::Inlet(Inlet::new(velocity))
    }

    /// An outlet with no traction.
    pub fn outlet() -> Self {
        Self::Outlet(Outlet::default())
    }
}

/// A boundary through which fluid enters.
#[derive(Clone, Debug, PartialEq, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(deny_unknown_fields)]
#[cfg_attr(feature = "schema", schemars(rename = "FemInlet"))]
#[non_exhaustive]
pub struct Inlet {
    /// In m/s: numbers, or formulas in x, y, z and t.
    #[serde(default)]
    pub velocity: Vec<Expression>,
    /// In place of `velocity`: the flow that enters at right angles, in m^3/s or in 2D m^2/s. A number, or a formula in t.
    pub flow_rate: Option<Expression>,
    /// How the velocity varies over the inlet. With `parabolic`, `velocity` is its mean.
    #[serde(default)]
    pub profile: Profile,
}

/// How an inlet's velocity varies over it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(rename_all = "snake_case")]
#[cfg_attr(feature = "schema", schemars(rename = "FemProfile"))]
#[non_exhaustive]
pub enum Profile {
    /// Not at all.
    #[default]
    Uniform,
    /// As in a long duct of the inlet's shape: a parabola in a channel, and a paraboloid in a pipe.
    #[serde(alias = "developed")]
    Parabolic,
}

impl Inlet {
    /// One with this velocity.
    pub fn new(velocity: impl IntoIterator<Item = Expression>) -> Self {
        let velocity = velocity.into_iter().collect();
        Self { velocity, flow_rate: None, profile: Profile::Uniform }
    }

    /// One with this flow rate, in m³/s or m²/s.
    pub fn with_flow_rate(flow_rate: impl Into<Expression>, profile: Profile) -> Self {
        Self { velocity: Vec::new(), flow_rate: Some(flow_rate.into()), profile }
    }
}

/// A boundary on which μ ∂u/∂n − p n is `traction` − `pressure` n. A developed flow leaves unchanged.
#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(deny_unknown_fields)]
#[cfg_attr(feature = "schema", schemars(rename = "FemOutlet"))]
#[non_exhaustive]
pub struct Outlet {
    /// In Pa: a number, or a formula in x, y, z and t. Default: 0. Under a `force`, one without x, y and z
    /// holds at the outlet's middle, and the rest of the outlet is hydrostatic.
    pub pressure: Option<Expression>,
    /// In Pa: numbers, or formulas. Default: 0.
    pub traction: Option<Vec<Expression>>,
    /// Whether fluid that comes back in loses its kinetic energy, which keeps vortices from blowing
    /// up as they leave. By default it does, if it has no `traction`, and its region has an inlet or buoyancy draws fluid
    /// between outlets of one pressure.
    pub damps_backflow: Option<bool>,
    /// Whether the flow crosses it at right angles, as at the end of a duct. By default it does, if
    /// it has no `traction`, and several outlets are the only openings of its region.
    pub normal: Option<bool>,
}
