//! The tables of a case: `[fv]`, `[flow]`, `[mesh]` and `[boundaries]`.

use std::collections::BTreeMap;

use haloflux_input::Expression;
use haloflux_mesh::MeshConfig;
use haloflux_run::forces::Forces;
use serde::Deserialize;

/// A steady flow of an ideal gas.
#[derive(Clone, Debug, PartialEq, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct FvConfig {
    /// Finite volumes: steady compressible flow on an unstructured mesh.
    #[serde(default)]
    pub fv: Settings,
    /// The free stream.
    pub flow: Flow,
    /// The mesh.
    pub mesh: MeshConfig,
    /// What each of the mesh's boundaries is, by its name.
    #[serde(default)]
    pub boundaries: BTreeMap<String, Boundary>,
}

impl FvConfig {
    /// With the default method.
    pub fn new<'a>(
        mesh: impl Into<MeshConfig>,
        flow: Flow,
        boundaries: impl IntoIterator<Item = (&'a str, Boundary)>,
    ) -> Self {
        let mut by_name = BTreeMap::new();
        by_name.extend(boundaries.into_iter().map(|(name, kind)| (name.to_owned(), kind)));
        Self { fv: Settings::default(), flow, mesh: mesh.into(), boundaries: by_name }
    }

    /// The mesh, cut open along any walls that lie between its cells.
    pub(crate) fn walled_mesh(&self) -> MeshConfig {
        let is_wall =
            |kind: &Boundary| matches!(kind, Boundary::Wall | Boundary::Slip | Boundary::Symmetry);
        let walls = self.boundaries.iter().filter(|(_, kind)| is_wall(kind));
        self.mesh.clone().with_walls(walls.map(|(name, _)| name.clone()))
    }
}

/// How the equations are put on the mesh, and solved.
#[derive(Clone, Debug, PartialEq, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(deny_unknown_fields, default)]
#[non_exhaustive]
pub struct Settings {
    /// The convective flux. Default: `jst`, or `roe` if the flow has a Reynolds number.
    pub flux: Option<Flux>,
    /// JST's coefficients of the second and the fourth differences.
    pub dissipation: [f64; 2],
    /// What keeps the states of `roe` from overshooting.
    pub limiter: Limiter,
    /// What damps the error on each level.
    pub smoother: Smoother,
    /// The order in which the levels are visited.
    pub cycle: Cycle,
    /// The most levels, with the mesh itself. 1 is a single grid. Default: as many as are of use.
    pub levels: Option<usize>,
    /// The CFL number of the local time steps. The default depends on the smoother, the flux and
    /// the Mach number.
    pub cfl: Option<f64>,
    /// The run has converged once the density's residual has fallen by so many powers of ten.
    pub residual_drop: f64,
    /// The gas at the start. Default: the free stream.
    pub initial: GasState,
    /// How forces are measured.
    pub forces: Forces,
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            flux: None,
            dissipation: [0.5, 0.02],
            limiter: Limiter::default(),
            smoother: Smoother::default(),
            cycle: Cycle::default(),
            levels: None,
            cfl: None,
            residual_drop: 8.0,
            initial: GasState::default(),
            forces: Forces::default(),
        }
    }
}

/// The convective flux.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Flux {
    /// Central, with the dissipation of Jameson, Schmidt and Turkel. It smears boundary layers.
    Jst,
    /// Roe's upwind flux, between states that MUSCL reconstructs from gradients.
    Roe,
}

/// What keeps reconstructed states from overshooting.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Limiter {
    /// Van Albada's, along each edge.
    #[default]
    VanAlbada,
    /// For flows without shocks.
    None,
}

/// What damps the error on each level. The converged flow does not depend on it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Smoother {
    /// Runge-Kutta, with Gauss-Seidel sweeps in every stage.
    #[default]
    Implicit,
    /// Plain Runge-Kutta.
    Explicit,
}

/// The order in which the levels are visited.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Cycle {
    /// Each level once.
    #[serde(alias = "V")]
    V,
    /// Each level twice as often as the one above it.
    #[default]
    #[serde(alias = "W")]
    W,
}

/// The free stream, which runs along x at no incidence.
#[derive(Clone, Debug, PartialEq, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct Flow {
    /// Its Mach number.
    pub mach: f64,
    /// The angle of attack, in degrees.
    #[serde(default)]
    pub alpha: f64,
    /// The angle of sideslip in 3D, in degrees.
    #[serde(default)]
    pub sideslip: f64,
    /// The axis of lift at no incidence. Default: y in 2D. In 3D it is z, unless the mesh shows that it is y.
    pub up: Option<Up>,
    /// The Reynolds number of `length`, for laminar flow. Without it, the gas has no friction.
    pub reynolds: Option<f64>,
    /// The ratio of specific heats. Default: 1.4.
    pub gamma: Option<f64>,
    /// The Prandtl number. Default: 0.72.
    pub prandtl: Option<f64>,
    /// Its temperature in kelvin, for Sutherland's law of the viscosity of air. Default: 288.15.
    pub temperature: Option<f64>,
    /// The length of the Reynolds number and of the moment, in the mesh's units. Default: 1.
    pub length: Option<f64>,
}

impl Flow {
    /// Air without friction, at an angle of attack in degrees.
    pub fn new(mach: f64, alpha: f64) -> Self {
        Self {
            mach,
            alpha,
            sideslip: 0.0,
            up: None,
            reynolds: None,
            gamma: None,
            prandtl: None,
            temperature: None,
            length: None,
        }
    }

    pub(crate) fn prandtl(&self) -> f64 {
        self.prandtl.unwrap_or(0.72)
    }

    pub(crate) fn temperature(&self) -> f64 {
        self.temperature.unwrap_or(288.15)
    }
}

/// The axis of lift at no incidence.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Up {
    /// The span is along z.
    Y,
    /// The span is along y.
    Z,
}

/// What a boundary is.
#[derive(Clone, Debug, PartialEq, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Boundary {
    /// No heat crosses it. The gas sticks to it if the flow has a Reynolds number, and else slides.
    Wall,
    /// The gas slides along it without friction.
    Slip,
    /// A mirror plane. It is like `slip`, but no part of the body.
    Symmetry,
    /// Waves leave, and those of the gas beyond enter. It serves for inflow and outflow at any speed.
    #[serde(alias = "far_field")]
    Farfield(GasState),
    /// The pressure is given, where the outflow is subsonic. A boundary layer may cross it.
    #[serde(alias = "outflow")]
    Outlet(Outlet),
}

impl Boundary {
    /// A far field of the free stream.
    pub fn farfield() -> Self {
        Self::Farfield(GasState::default())
    }

    /// An outlet at the free stream's pressure.
    pub fn outlet() -> Self {
        Self::Outlet(Outlet::default())
    }
}

/// A gas, in numbers or formulas in x, y and z. What is left out is as in the free stream.
#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct GasState {
    /// Over the free stream's.
    pub density: Option<Expression>,
    /// Over the free stream's speed.
    pub velocity: Option<Vec<Expression>>,
    /// Over the free stream's.
    pub pressure: Option<Expression>,
}

/// A boundary with a given pressure.
#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct Outlet {
    /// Over the free stream's: a number, or a formula in x, y and z. Default: 1.
    pub pressure: Option<Expression>,
}
