//! A config, checked and put into the numbers that the solver works with.

use haloflux_core::grid::{Axis, Domain, Index};
use haloflux_core::{Error, Result};
use haloflux_io::Inputs;
use haloflux_io::space::{Bounds, difference, dot, length, scaled};
use haloflux_run::forces;
use haloflux_run::phrases::short;
use haloflux_run::steady::TimedInput;
use haloflux_run::values::{positive, positive_if_given, vector_if_given};

use crate::averages::SampleSteps;
use crate::drive::Drive;
use crate::face::Face;
use crate::forces::Sampling;
use crate::geometry::{Bodies, Body, Geometry, Section};
use crate::initial::InitialFlow;
use crate::mirrors::Mirrors;
use crate::scales::{Scales, dimensions};
use crate::sides::{Condition, Setting, require_inflows};
use crate::sponge::SpongeLayer;
use crate::time_step::{require_tau, time_step};
use crate::units::Units;
use crate::weight::Weight;
use crate::{Collision, LbmConfig, StencilKind};

/// Makes halfway bounce-back exact for Poiseuille flow (Ginzburg and d'Humières, 2003).
pub(crate) const DEFAULT_MAGIC: f64 = 3.0 / 16.0;
/// Force over viscosity in a Darcy flow. A pore 1000 cells wide then has a Reynolds number below
/// 1e-3. Populations are kept as their distance from rest, so a tiny force costs no digits.
const DARCY_DRIVE: f64 = 1e-13;

/// A weaker force would be lost among the smallest numbers of `f32`.
const WEAKEST_FORCE: f64 = 1e-25;
/// Twice the greatest that is in use.
const MOST_SMAGORINSKY: f64 = 0.5;

/// The most peak speed over viscosity at which TRT keeps a flow between two pressures smooth. At 45 a
/// channel settled on wiggles, with a sixth less flow.
const MOST_CELL_REYNOLDS_BETWEEN_PRESSURES: f64 = 20.0;
/// In a duct that an inlet feeds, TRT lasts longer, and has half the error of the cumulant collision.
const MOST_CELL_REYNOLDS_IN_A_DUCT: f64 = 30.0;

/// The scales of the flow, in lattice units.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Reference {
    /// What `resolution` refers to.
    pub length: f64,
    /// `None` if the case has none to go by.
    pub speed: Option<f64>,
}

/// What is known before the geometry is, in lattice units.
#[derive(Clone, Debug)]
pub(crate) struct Problem {
    pub domain: Domain,
    pub units: Units,
    pub reference: Reference,
    /// What the Reynolds number and the coefficients refer to, in the case's units, with no area.
    pub coefficients: forces::Reference,
    pub stencil: StencilKind,
    /// Never [`Collision::Auto`].
    pub collision: Collision,
    pub smagorinsky: Option<f64>,
    /// In the order of [`Face::ALL`].
    pub sides: [Condition; 6],
    /// The outlines of the open sides.
    pub sections: Vec<Section>,
    /// The formulas of those sides.
    pub inputs: Vec<TimedInput>,
    /// A few times of the case that show what those do.
    pub telling_times: Vec<f64>,
    /// The steps after which their formulas have mostly settled.
    pub opening_steps: f64,
    pub is_driven_by_pressures: bool,
    pub weight: Weight,
    pub mirrors: Mirrors,
    pub sponge: Option<SpongeLayer>,
    pub bodies: Bodies,
    /// `None` if no body is measured.
    pub sampling: Option<Sampling>,
    pub averages: Option<SampleSteps>,
    pub last_step: Option<u64>,
    /// In metres, if it is known.
    pub cell_size: Option<f64>,
    pub warnings: Vec<String>,
    pub initial: InitialFlow,
    /// `None` if a Darcy flow is to pick it.
    pub tau: Option<f64>,
    /// Only TRT has it.
    pub magic: Option<f64>,
    /// Along the periodic axes. The rest is the weight.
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

    /// About the mean speed that the force would drive if the flow stayed laminar: that of a channel.
    pub fn laminar_speed(&self, geometry: &Geometry) -> f64 {
        let radius = if self.is_forced() { geometry.hydraulic_radius() } else { 0.0 };
        length(self.force) * radius * radius / (3.0 * self.viscosity())
    }
}

impl Problem {
    pub fn new(config: &LbmConfig, inputs: &Inputs) -> Result<Self> {
        let dimensions = dimensions(config)?;
        let in_case = Body::all(config, &Units::lattice(dimensions), inputs)?;
        require_inflows(config, dimensions)?;
        config.forces.validate(dimensions)?;
        let scales = Scales::of(config, dimensions, &in_case)?;
        let Scales { domain, mut units, .. } = scales;
        let bodies = Bodies::new(config, &scales, inputs)?;
        let open = Face::ALL.into_iter().filter(|face| face.side(config).is_open());
        let sections = Vec::from_iter(open.map(|face| bodies.section(face)));
        let drive = Drive::of(config, &domain, &units, (&bodies, &sections))?;
        let speed =
            positive_if_given("speed", config.speed)?.or(drive.speed).or(config.forces.speed);
        let mut warnings = Vec::from_iter(scales.warning.clone());
        if units.is_si {
            let (step, warning) = time_step(config, &scales, &drive, speed)?;
            units.step = step;
            warnings.extend(warning);
        }
        units.base_pressure = drive.base_pressure;
        let (force, weight) = forces_on_the_fluid(config, &domain, &units, &drive)?;
        let setting =
            Setting { config, domain: &domain, units: &units, drive: &drive, weight: &weight };
        let (sides, tau) = (Condition::all(setting)?, tau(config, &units)?);
        let reference = Reference {
            length: scales.length / units.cell,
            speed: speed.map(|speed| speed / units.speed()),
        };
        let fastest = reference.speed.map(|speed| speed.max(drive.throat_speed / units.speed()));
        let collision = collision(config, &drive, fastest.zip(tau), dimensions);
        let stencil = stencil(config, collision, &drive, dimensions)?;
        let sponge =
            config.sponge.as_ref().map(|sponge| SpongeLayer::new(sponge, &sides, &domain, &units));
        let scene = crate::forces::scene(setting, &bodies, speed);
        let mut coefficients = config.forces.reference(&scene, None)?;
        coefficients.length = config.forces.length.unwrap_or(scales.length);
        let problem = Self {
            initial: InitialFlow::new(&config.initial, &domain, units, weight)?,
            tau,
            magic: magic(config, collision, tau.filter(|_| !sections.is_empty()))?,
            smagorinsky: smagorinsky(config)?,
            sponge: sponge.transpose().map_err(|error| error.within("sponge"))?,
            sampling: Sampling::new(config, &bodies, &units, scene),
            last_step: positive_if_given("end_time", config.end_time)?
                .map(|time| units.steps_in(time)),
            averages: config
                .averages
                .map(|averages| SampleSteps::new(averages, &units))
                .transpose()?,
            cell_size: if units.is_si { Some(units.cell) } else { config.cell_size },
            mirrors: Mirrors::new(domain, stencil, &sides),
            darcy_flow: config.darcy_flow,
            inputs: drive.ports.into_iter().map(|port| port.input).collect(),
            telling_times: drive.telling_times,
            opening_steps: drive.opening_time / units.step,
            is_driven_by_pressures: drive.is_by_pressures,
            collision,
            warnings,
            force,
            weight,
            domain,
            units,
            reference,
            coefficients,
            stencil,
            sides,
            sections,
            bodies,
        };
        match config.darcy_flow {
            Some(axis) if !domain.is_periodic(axis.index()) => Err(Error::setting(
                "darcy_flow",
                format!("the flow needs `lbm.sides.{axis} = \"periodic\"`"),
            )),
            Some(_) if config.force.is_some() || problem.is_driven_by_sides() => {
                Err(Error::setting(
                    "darcy_flow",
                    "it drives the flow itself: leave out `force`, moving walls, inlets and outlets",
                ))
            }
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

    /// Whether the collision is TRT or BGK, at the same rates in every cell.
    pub fn has_fixed_rates(&self) -> bool {
        self.collision != Collision::Cumulant && self.smagorinsky.is_none() && self.sponge.is_none()
    }

    pub fn side(&self, face: Face) -> &Condition {
        &self.sides[face.number()]
    }

    /// Λ, if there is an inlet or an outlet.
    pub fn open_magic(&self) -> Option<f64> {
        let viscous = self.tau.filter(|_| self.has_openings())? - 0.5;
        let odd = if self.collision == Collision::Cumulant { 0.5 } else { viscous };
        Some(self.magic.unwrap_or(viscous * odd))
    }

    /// The outline of an open side.
    pub fn section(&self, face: Face) -> &Section {
        self.sections.iter().find(|section| section.face == face).expect("the side is open")
    }

    /// The domain, in cells.
    pub fn extent(&self) -> Bounds {
        extent(&self.domain)
    }

    /// The steps of the slowest inlet's ramp.
    pub fn ramp_steps(&self) -> f64 {
        self.sides
            .iter()
            .filter_map(Condition::inflow)
            .map(|inflow| inflow.ramp_steps)
            .fold(0.0, f64::max)
    }

    /// The speed of the fastest wall.
    pub fn wall_speed(&self) -> f64 {
        self.sides.iter().map(|side| length(side.sliding())).fold(0.0, f64::max)
    }

    pub fn has_openings(&self) -> bool {
        self.sides.iter().any(Condition::is_open)
    }

    pub fn is_driven_by_sides(&self) -> bool {
        self.wall_speed() > 0.0 || self.has_openings()
    }

    /// The sides that a ghost lies beyond.
    pub fn sides_hiding(&self, ghost: Index) -> impl Iterator<Item = (Face, &Condition)> {
        Face::ALL
            .into_iter()
            .zip(&self.sides)
            .filter(move |(face, _)| face.hides(&self.domain, ghost))
    }

    /// The inlet or outlet through which a link from this ghost comes. At an edge an inlet wins.
    pub fn opening_to(&self, ghost: Index) -> Option<Face> {
        let open = self.sides_hiding(ghost).filter(|side| side.1.is_open());
        open.min_by_key(|side| side.1.is_open_to_pressure()).map(|side| side.0)
    }
}

/// The box round a domain, in cells. A 2D one has no depth.
pub(crate) fn extent(domain: &Domain) -> Bounds {
    let edge = |axis| if axis < domain.dimensions() { domain.shape()[axis] as f64 } else { 0.0 };
    Bounds { min: [0.0; 3], max: [0, 1, 2].map(edge) }
}

/// Viscous diffusion across a pore settles in a time k / (porosity nu), and pressure along the
/// sample in one of order L^2 porosity nu / k. This balances the two, with k from Kozeny and Carman.
fn fastest_darcy_tau(geometry: &Geometry, length: usize) -> f64 {
    // Fitted on Berea sandstone, which settles soonest near tau 0.56.
    const BALANCE: f64 = 11.0;
    let hydraulic_radius = geometry.hydraulic_radius();
    let viscosity = BALANCE * hydraulic_radius * hydraulic_radius / (5.0 * length as f64);
    (100.0 * (0.5 + 3.0 * viscosity).clamp(0.53, 3.0)).round() / 100.0
}

/// `flow` is the greatest mean speed and tau, if both are known.
fn collision(
    config: &LbmConfig,
    drive: &Drive,
    flow: Option<(f64, f64)>,
    dimensions: usize,
) -> Collision {
    // The core of a channel is 1.5 times as fast as its mean, and that of a pipe twice.
    let peak = [1.5, 2.0][dimensions - 2];
    let limit = match drive.is_by_pressures {
        true => MOST_CELL_REYNOLDS_BETWEEN_PRESSURES,
        false if config.has_duct() && !drive.ports.is_empty() => MOST_CELL_REYNOLDS_IN_A_DUCT,
        false => f64::INFINITY,
    };
    let is_rough = flow.is_some_and(|(speed, tau)| 3.0 * peak * speed / (tau - 0.5) > limit);
    let is_free = config.magic.is_none() && config.smagorinsky.is_none();
    match config.collision {
        Collision::Auto if is_rough && is_free => Collision::Cumulant,
        Collision::Auto => Collision::Trt,
        chosen => chosen,
    }
}

fn stencil(
    config: &LbmConfig,
    collision: Collision,
    drive: &Drive,
    dimensions: usize,
) -> Result<StencilKind> {
    let default = match (dimensions, collision) {
        (2, _) => StencilKind::D2Q9,
        // The corners' links rub on a duct's wall: a pipe 12 cells wide had 12% too much friction at Re 100.
        (_, Collision::Cumulant) if !config.has_duct() && !drive.is_by_pressures => {
            StencilKind::D3Q27
        }
        _ => StencilKind::D3Q19,
    };
    match config.stencil.unwrap_or(default) {
        stencil if stencil.dimensions() == dimensions => Ok(stencil),
        stencil => Err(Error::setting(
            "stencil",
            format!("{stencil:?} does not fit a {dimensions}D grid: use {default:?}"),
        )),
    }
}

fn tau(config: &LbmConfig, units: &Units) -> Result<Option<f64>> {
    let (key, tau) = match (config.tau, config.viscosity) {
        (Some(_), Some(_)) if !units.is_si => {
            let problem = "give `tau` or `viscosity`, not both; `--set KEY=` removes a key";
            return Err(Error::setting("tau", problem));
        }
        (Some(tau), _) => ("tau", tau),
        (None, Some(viscosity)) => {
            ("viscosity", 0.5 + 3.0 * positive("viscosity", viscosity)? / units.viscosity())
        }
        (None, None) if config.darcy_flow.is_some() => return Ok(None),
        (None, None) => return Err(Error::setting("tau", "give `tau` or `viscosity`")),
    };
    require_tau(key, tau).map(Some)
}

/// `open_tau` is the tau of a flow with an inlet or an outlet. By default its odd part relaxes at a
/// rate of at least 1: a slower one blows up at the inlet, once speed over viscosity is about 15.
fn magic(config: &LbmConfig, collision: Collision, open_tau: Option<f64>) -> Result<Option<f64>> {
    let default = open_tau.map_or(DEFAULT_MAGIC, |tau| DEFAULT_MAGIC.min(0.5 * (tau - 0.5)));
    match (collision, config.magic) {
        (Collision::Trt, magic) => positive("magic", magic.unwrap_or(default)).map(Some),
        (_, None) => Ok(None),
        (_, Some(_)) => Err(Error::setting("magic", "only the `trt` collision has it")),
    }
}

fn smagorinsky(config: &LbmConfig) -> Result<Option<f64>> {
    match config.smagorinsky {
        None | Some(0.0) => Ok(None),
        Some(constant @ 0.0..=MOST_SMAGORINSKY) => Ok(Some(constant)),
        Some(_) => Err(Error::setting(
            "smagorinsky",
            format!("must be from 0 to {MOST_SMAGORINSKY}, and is usually 0.1 to 0.17"),
        )),
    }
}

/// The force that drives the fluid along the periodic axes, and its weight along the others.
fn forces_on_the_fluid(
    config: &LbmConfig,
    domain: &Domain,
    units: &Units,
    drive: &Drive,
) -> Result<([f64; 3], Weight)> {
    let in_lattice = |force: [f64; 3]| force.map(|along| along * units.cell / units.pressure());
    let whole =
        in_lattice(vector_if_given("force", &config.force, units.dimensions)?.unwrap_or_default());
    let weight = in_lattice(drive.weight);
    // Without an outlet, the pressure is zero in the middle of the domain.
    let offset = match drive.base_head {
        Some(head) => units.excess_at(head),
        None => dot(scaled(weight, -3.0), extent(domain).center()),
    };
    let driving = difference(whole, weight);
    let force = if units.is_si { driving } else { whole };
    if force != [0.0; 3] && !(WEAKEST_FORCE..1.0).contains(&length(force)) {
        let cause = match units.is_si {
            true => format!("in lattice units it is {}, and there", short(length(force))),
            false => "it is in lattice units, so".into(),
        };
        return Err(Error::setting(
            "force",
            format!("{cause} its size must be 0, or from {WEAKEST_FORCE:e} to below 1"),
        ));
    }
    Ok((driving, Weight { force: weight, offset }))
}
