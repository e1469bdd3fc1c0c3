//! A config, checked and put into the numbers that the solver works with.

use std::f64::consts::TAU;

use haloflux_core::grid::{Axis, Domain, Index};
use haloflux_core::{Error, Result};

use crate::geometry::Geometry;
use crate::{Collision, LbmConfig, StencilKind};

/// 1 / sqrt(3), in cells per step.
pub(crate) const SOUND_SPEED: f64 = 0.577_350_269_189_625_8;
/// Makes halfway bounce-back exact for Poiseuille flow (Ginzburg and d'Humières, 2003).
pub(crate) const DEFAULT_MAGIC: f64 = 3.0 / 16.0;
/// Force over viscosity in a Darcy flow. A pore 1000 cells wide then has a Reynolds number below
/// 1e-3. Populations are kept as their distance from rest, so a tiny force costs no digits.
const DARCY_DRIVE: f64 = 1e-13;

/// A weaker force would be lost among the smallest numbers of `f32`.
const WEAKEST_FORCE: f64 = 1e-25;
/// In metres: from below an atom to beyond a planet.
const CELL_SIZES: std::ops::RangeInclusive<f64> = 1e-12..=1e9;

/// The velocity of the low and the high side of each axis.
pub(crate) type WallVelocities = [[[f64; 3]; 2]; 3];

/// What is known before the geometry is.
#[derive(Clone, Debug)]
pub(crate) struct Problem {
    pub domain: Domain,
    pub stencil: StencilKind,
    pub walls: WallVelocities,
    pub initial: InitialFlow,
    /// `None` if a Darcy flow is to pick it.
    pub tau: Option<f64>,
    /// `None` for BGK.
    pub magic: Option<f64>,
    force: [f64; 3],
    darcy_flow: Option<Axis>,
}

/// The fluid, and the force on it.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Fluid {
    /// The relaxation time of the even part, which sets the viscosity.
    pub tau: f64,
    /// The relaxation time of the odd part.
    pub tau_odd: f64,
    pub force: [f64; 3],
}

impl Fluid {
    pub fn viscosity(&self) -> f64 {
        (self.tau - 0.5) / 3.0
    }

    /// Λ, which decides where walls seem to be.
    pub fn magic(&self) -> f64 {
        (self.tau - 0.5) * (self.tau_odd - 0.5)
    }

    pub fn is_forced(&self) -> bool {
        self.force != [0.0; 3]
    }
}

impl Problem {
    pub fn new(config: &LbmConfig) -> Result<Self> {
        let domain = domain(config)?;
        let default_stencil =
            if domain.dimensions() == 2 { StencilKind::D2Q9 } else { StencilKind::D3Q19 };
        let stencil = config.stencil.unwrap_or(default_stencil);
        if stencil.dimensions() != domain.dimensions() {
            let problem = format!(
                "{stencil:?} does not fit a {}D grid: use {default_stencil:?}",
                domain.dimensions()
            );
            return Err(Error::setting("stencil", problem));
        }
        if let Some(size) = config.cell_size.filter(|size| !CELL_SIZES.contains(size)) {
            let problem = format!(
                "a cell's edge must be from {:e} to {:e} metres, not {size:?}",
                CELL_SIZES.start(),
                CELL_SIZES.end()
            );
            return Err(Error::setting("cell_size", problem));
        }
        let problem = Self {
            domain,
            stencil,
            walls: walls(config, &domain)?,
            initial: InitialFlow::new(config, &domain)?,
            tau: tau(config)?,
            magic: magic(config)?,
            force: force(config, &domain)?,
            darcy_flow: config.darcy_flow,
        };
        match config.darcy_flow {
            Some(axis) if !config.periodic.contains(&axis) => Err(Error::setting(
                "darcy_flow",
                format!("the flow needs {axis} among the `periodic` axes"),
            )),
            Some(_) if config.force.is_some() || problem.wall_speed() > 0.0 => Err(Error::setting(
                "darcy_flow",
                "it drives the flow itself: leave out `force` and moving walls",
            )),
            _ => Ok(problem),
        }
    }

    pub fn fluid(&self, geometry: &Geometry) -> Fluid {
        let axis = self.darcy_flow.map(Axis::index);
        let tau = self.tau.unwrap_or_else(|| match self.magic {
            Some(_) => fastest_darcy_tau(geometry, self.domain.shape()[axis.unwrap_or(0)]),
            // BGK's Λ is (tau - 1/2)², so only this tau puts the walls where they belong.
            None => 0.5 + DEFAULT_MAGIC.sqrt(),
        });
        let tau_odd = self.magic.map_or(tau, |magic| 0.5 + magic / (tau - 0.5));
        let mut fluid = Fluid { tau, tau_odd, force: self.force };
        if let Some(axis) = axis {
            fluid.force[axis] = DARCY_DRIVE * fluid.viscosity();
        }
        fluid
    }

    /// The speed of the fastest wall.
    pub fn wall_speed(&self) -> f64 {
        self.walls.as_flattened().iter().copied().map(length).fold(0.0, f64::max)
    }

    /// The axis and velocity of the side that `cell` lies beyond, if that side moves.
    pub fn moving_wall_at(&self, cell: Index) -> Option<(usize, [f64; 3])> {
        (0..3).find_map(|axis| {
            let [low, high] = self.walls[axis];
            let beyond =
                [(cell[axis] < 0, low), (cell[axis] >= self.domain.shape()[axis] as i64, high)];
            beyond
                .into_iter()
                .find(|&(is_beyond, velocity)| is_beyond && velocity != [0.0; 3])
                .map(|side| (axis, side.1))
        })
    }
}

/// The flow at step 0.
#[derive(Clone, Copy, Debug)]
pub(crate) struct InitialFlow {
    uniform: [f64; 3],
    /// The vortices' peak speeds, and their wavenumbers, along x and y.
    vortex_speeds: [f64; 2],
    wavenumbers: [f64; 2],
}

impl InitialFlow {
    fn new(config: &LbmConfig, domain: &Domain) -> Result<Self> {
        let uniform = config.initial.velocity.as_deref();
        let uniform =
            uniform.map_or(Ok([0.0; 3]), |given| subsonic("initial.velocity", given, domain))?;
        let wavenumbers = [0, 1].map(|axis| TAU / domain.shape()[axis] as f64);
        let speed = config.initial.taylor_green.unwrap_or(0.0);
        // This ratio of the two speeds leaves the flow free of divergence.
        let flow = Self {
            uniform,
            vortex_speeds: [speed, speed * wavenumbers[0] / wavenumbers[1]],
            wavenumbers,
        };
        require_subsonic(
            "initial.taylor_green",
            if speed.is_nan() { speed } else { flow.top_speed() },
        )?;
        Ok(flow)
    }

    /// An upper bound.
    pub fn top_speed(&self) -> f64 {
        length(self.uniform) + self.vortex_speeds[0].abs().max(self.vortex_speeds[1].abs())
    }

    /// The density less 1, and the velocity.
    pub fn at(&self, cell: Index) -> (f64, [f64; 3]) {
        if self.vortex_speeds == [0.0; 2] {
            return (0.0, self.uniform);
        }
        let [x, y] = [0, 1].map(|axis| self.wavenumbers[axis] * (cell[axis] as f64 + 0.5));
        let ([a, b], [u, v, w]) = (self.vortex_speeds, self.uniform);
        let pressure = 0.25 * (a * a * libm::cos(2.0 * x) + b * b * libm::cos(2.0 * y));
        (
            3.0 * pressure,
            [u + a * libm::sin(x) * libm::cos(y), v - b * libm::cos(x) * libm::sin(y), w],
        )
    }
}

/// Viscous diffusion across a pore settles in a time k / (porosity nu), and pressure along the
/// sample in one of order L^2 porosity nu / k. This balances the two, with k from Kozeny and Carman.
fn fastest_darcy_tau(geometry: &Geometry, length: usize) -> f64 {
    // Fitted on Berea sandstone, which settles soonest near tau 0.56.
    const BALANCE: f64 = 11.0;
    let hydraulic_radius = geometry.fluid_cells as f64 / geometry.wetted_faces as f64;
    let viscosity = BALANCE * hydraulic_radius * hydraulic_radius / (5.0 * length as f64);
    (100.0 * (0.5 + 3.0 * viscosity).clamp(0.53, 3.0)).round() / 100.0
}

fn domain(config: &LbmConfig) -> Result<Domain> {
    if !(2..=3).contains(&config.cells.len()) {
        return Err(Error::setting("cells", "give 2 numbers for a 2D grid, or 3 for a 3D one"));
    }
    let domain = Domain::bounded(&config.cells)
        .map_err(|error| Error::setting("cells", error.to_string()))?;
    domain
        .with_periodic(&config.periodic)
        .map_err(|error| Error::setting("periodic", error.to_string()))
}

fn tau(config: &LbmConfig) -> Result<Option<f64>> {
    let (key, tau) = match (config.tau, config.viscosity) {
        (Some(tau), None) => ("tau", tau),
        (None, Some(viscosity)) => ("viscosity", 0.5 + 3.0 * positive("viscosity", viscosity)?),
        (None, None) if config.darcy_flow.is_some() => return Ok(None),
        (None, None) => return Err(Error::setting("tau", "give `tau` or `viscosity`")),
        (Some(_), Some(_)) => {
            let problem = "give `tau` or `viscosity`, not both; `--set KEY=` removes a key";
            return Err(Error::setting("tau", problem));
        }
    };
    match tau > 0.5 && tau.is_finite() {
        true => Ok(Some(tau)),
        false => Err(Error::setting(
            key,
            format!("tau must be above 0.5, where the viscosity is zero, but is {tau}"),
        )),
    }
}

fn magic(config: &LbmConfig) -> Result<Option<f64>> {
    match (config.collision, config.magic) {
        (Collision::Trt, magic) => positive("magic", magic.unwrap_or(DEFAULT_MAGIC)).map(Some),
        (Collision::Bgk, None) => Ok(None),
        (Collision::Bgk, Some(_)) => {
            Err(Error::setting("magic", "only the `trt` collision has it"))
        }
    }
}

fn force(config: &LbmConfig, domain: &Domain) -> Result<[f64; 3]> {
    let force =
        config.force.as_deref().map_or(Ok([0.0; 3]), |force| vector("force", force, domain))?;
    if force != [0.0; 3] && !(WEAKEST_FORCE..1.0).contains(&length(force)) {
        let problem = format!(
            "it is in lattice units, so its size must be 0, or from {WEAKEST_FORCE:e} to below 1"
        );
        return Err(Error::setting("force", problem));
    }
    Ok(force)
}

fn walls(config: &LbmConfig, domain: &Domain) -> Result<WallVelocities> {
    let sides = &config.walls;
    let sides =
        [[&sides.x_min, &sides.x_max], [&sides.y_min, &sides.y_max], [&sides.z_min, &sides.z_max]];
    let mut velocities = WallVelocities::default();
    for (axis, end) in Axis::ALL.into_iter().flat_map(|axis| [(axis, 0), (axis, 1)]) {
        let Some(given) = &sides[axis.index()][end].velocity else { continue };
        let key = format!("walls.{axis}_{}.velocity", ["min", "max"][end]);
        domain.require_axis(axis).map_err(|error| Error::setting(&key, error.to_string()))?;
        let velocity = subsonic(&key, given, domain)?;
        if domain.is_periodic(axis.index()) {
            return Err(Error::setting(key, format!("{axis} is periodic, so it has no walls")));
        }
        if velocity[axis.index()] != 0.0 {
            return Err(Error::setting(
                key,
                format!("a wall slides in its own plane, so its {axis} component must be 0"),
            ));
        }
        velocities[axis.index()][end] = velocity;
    }
    Ok(velocities)
}

/// The numbers at `key`, one per axis of the domain, padded with zero.
pub(crate) fn vector(key: &str, numbers: &[f64], domain: &Domain) -> Result<[f64; 3]> {
    let dimensions = domain.dimensions();
    if numbers.len() != dimensions {
        let problem =
            format!("a {dimensions}D grid needs {dimensions} numbers here, not {}", numbers.len());
        return Err(Error::setting(key, problem));
    }
    if !numbers.iter().all(|number| number.is_finite()) {
        return Err(Error::setting(key, "every number must be finite"));
    }
    Ok([0, 1, 2].map(|axis| numbers.get(axis).copied().unwrap_or(0.0)))
}

pub(crate) fn positive(key: &str, number: f64) -> Result<f64> {
    match number > 0.0 && number.is_finite() {
        true => Ok(number),
        false => Err(Error::setting(key, format!("must be a positive number, not {number}"))),
    }
}

pub(crate) fn length(vector: [f64; 3]) -> f64 {
    vector.iter().map(|v| v * v).sum::<f64>().sqrt()
}

fn subsonic(key: &str, numbers: &[f64], domain: &Domain) -> Result<[f64; 3]> {
    let velocity = vector(key, numbers, domain)?;
    require_subsonic(key, length(velocity)).map(|()| velocity)
}

fn require_subsonic(key: &str, speed: f64) -> Result<()> {
    match speed < SOUND_SPEED {
        true => Ok(()),
        false => Err(Error::setting(
            key,
            format!(
                "speeds are in cells per step, and {speed} is not below that of sound, 0.577: try 0.1 or less"
            ),
        )),
    }
}
