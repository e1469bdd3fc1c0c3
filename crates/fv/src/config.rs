//! The tables of a case: `[fv]`, `[flow]`, `[mesh]` and `[boundaries]`.

use std::collections::BTreeMap;
use std::path::PathBuf;

use haloflux_input::Expression;
use haloflux_mesh::{BoundaryLayer, Frame, MeshConfig};
use haloflux_run::forces::Forces;
use serde::Deserialize;

/// The boundary layer of a smooth plate turns turbulent near this Reynolds number.
pub(crate) const TRANSITION_REYNOLDS: f64 = 5e5;

/// A flow of an ideal gas.
#[derive(Clone, Debug, PartialEq, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct FvConfig {
    /// Finite volumes: compressible flow on an unstructured mesh.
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

    /// The mesh, fit for the flow, and cut open along any walls that lie between its cells.
    pub(crate) fn walled_mesh(&self) -> MeshConfig {
        let is_wall = |kind: &Boundary| {
            matches!(
                kind,
                Boundary::Wall
                    | Boundary::Isothermal(_)
                    | Boundary::Velocity(_)
                    | Boundary::Slip
                    | Boundary::Symmetry
            )
        };
        let walls = self.boundaries.iter().filter(|(_, kind)| is_wall(kind));
        let is_turbulent = self.flow.turbulence() != Turbulence::Laminar;
        let per_length = self.flow.reynolds.map(|all| all / self.flow.length.unwrap_or(1.0));
        // Other numbers are refused later, by the name of their key.
        let layer = per_length
            .filter(|reynolds| reynolds.is_finite() && *reynolds > 0.0)
            .map(|reynolds| BoundaryLayer::new(reynolds, is_turbulent));
        let mesh =
            self.mesh.clone().fitted_to(layer).with_walls(walls.map(|(name, _)| name.clone()));
        mesh.with_periodic(&self.boundaries, |kind| match kind {
            Boundary::Periodic(periodic) => Some(&periodic.with),
            _ => None,
        })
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
    /// How the equations are solved.
    pub method: Method,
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
    /// A frame that rotates with a fan. Its unit of time is that of `time_step`.
    pub frame: Option<Frame>,
    /// The folder or a checkpoint of another run on the same mesh, whose flow takes the place of `initial`.
    pub start_from: Option<PathBuf>,
    /// In units in which the free stream travels one unit of the mesh. Without it the flow is steady.
    pub time_step: Option<f64>,
    /// The run ends with the first step that reaches this time.
    pub end_time: Option<f64>,
    /// How forces are measured.
    pub forces: Forces,
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            flux: None,
            dissipation: [0.5, 0.02],
            limiter: Limiter::default(),
            method: Method::default(),
            smoother: Smoother::default(),
            cycle: Cycle::default(),
            levels: None,
            cfl: None,
            residual_drop: 8.0,
            initial: GasState::default(),
            frame: None,
            start_from: None,
            time_step: None,
            end_time: None,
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

/// How the equations are solved. The converged flow does not depend on it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Method {
    /// Multigrid where it serves and for as long as it converges, and otherwise Newton's method.
    #[default]
    Auto,
    /// Nonlinear multigrid alone. It needs the least memory.
    Multigrid,
    /// Newton's method, with GMRES and algebraic multigrid.
    Newton,
}

/// What stands for the eddies of a turbulent flow.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Turbulence {
    /// Nothing.
    #[serde(alias = "none")]
    Laminar,
    /// Spalart and Allmaras's model, in its negative form.
    #[serde(alias = "spalart_allmaras")]
    Sa,
    /// Menter's shear-stress transport model.
    Sst,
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
    /// The Reynolds number of `length`. Without it, the gas has no friction.
    pub reynolds: Option<f64>,
    /// Default: `sa` from a Reynolds number of 500,000 up, and `laminar` below.
    pub turbulence: Option<Turbulence>,
    /// The free stream's eddy viscosity over its own. Default: 0.21 for `sa`, and 0.009 for `sst`.
    pub viscosity_ratio: Option<f64>,
    /// For `sst`, the speed of the free stream's eddies over its own. Default: 0.00052.
    pub intensity: Option<f64>,
    /// The lift coefficient that a steady run holds. `alpha` is then only its first guess.
    pub cl: Option<f64>,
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
            turbulence: None,
            viscosity_ratio: None,
            intensity: None,
            cl: None,
            gamma: None,
            prandtl: None,
            temperature: None,
            length: None,
        }
    }

    pub(crate) fn turbulence(&self) -> Turbulence {
        let is_fast = self.reynolds.is_some_and(|reynolds| reynolds >= TRANSITION_REYNOLDS);
        self.turbulence.unwrap_or(if is_fast { Turbulence::Sa } else { Turbulence::Laminar })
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
    /// A wall at a given temperature, to which the gas sticks.
    Isothermal(Isothermal),
    /// The gas slides along it without friction.
    Slip,
    /// A mirror plane. It is like `slip`, but no part of the body.
    Symmetry,
    /// Waves leave, and those of the gas beyond enter. It serves for inflow and outflow at any speed.
    #[serde(alias = "far_field")]
    Farfield(GasState),
    /// Gas enters from a reservoir, at no more than the speed of sound.
    #[serde(alias = "inflow")]
    Inlet(Inlet),
    /// The pressure or the flow is given, where the outflow is subsonic. A boundary layer may cross it.
    #[serde(alias = "outflow")]
    Outlet(Outlet),
    /// A wall at the free stream's temperature that slides with this velocity, over the free stream's speed: numbers, or formulas.
    Velocity(Vec<Expression>),
    /// What leaves here enters by another boundary, of which this is a shifted or turned copy.
    Periodic(Periodic),
}

/// One side of a period.
#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct Periodic {
    /// The name of the other side. Default: the periodic boundary that matches it.
    pub with: Option<String>,
    /// How much higher the pressure is here than on the other side, over the free stream's. Default: 0.
    pub pressure_drop: Option<f64>,
}

impl Boundary {
    /// A far field of the free stream.
    pub fn farfield() -> Self {
        Self::Farfield(GasState::default())
    }

    /// An inlet at the free stream's total pressure and temperature.
    pub fn inlet() -> Self {
        Self::Inlet(Inlet::default())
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

/// A boundary with a given pressure, or a given flow.
#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct Outlet {
    /// Over the free stream's: a number, or a formula in x, y and z. Default: 1.
    pub pressure: Option<Expression>,
    /// The mass that leaves in a steady flow, over the free stream's density and speed. So it is an area, in the
    /// mesh's units. `pressure` is then only a first guess.
    pub mass_flow: Option<f64>,
}

/// A reservoir, in numbers or formulas in x, y and z.
#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct Inlet {
    /// Over the free stream's static pressure. Default: the free stream's total pressure.
    pub total_pressure: Option<Expression>,
    /// Over the free stream's static temperature. Default: the free stream's total temperature.
    pub total_temperature: Option<Expression>,
    /// Along which the gas enters. Default: at right angles to the boundary.
    pub direction: Option<Vec<Expression>>,
}

/// A wall at a given temperature.
#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct Isothermal {
    /// Over the free stream's: a number, or a formula in x, y and z. Default: 1.
    pub temperature: Option<Expression>,
}
