//! A config, checked and put into the numbers that the solver works with.

use haloflux_core::grid::{Axis, Domain, Index};
use haloflux_core::{Error, Result};
use haloflux_io::Inputs;
use haloflux_io::space::length;
use haloflux_run::phrases::short;
use haloflux_run::values::{positive, positive_if_given, vector_if_given};

use crate::averages::SampleSteps;
use crate::face::Face;
use crate::forces::Sampling;
use crate::geometry::{Bodies, Body, Geometry};
use crate::initial::InitialFlow;
use crate::mirrors::Mirrors;
use crate::scales::{Reference, Scales, dimensions, require_tau};
use crate::sides::Condition;
use crate::sponge::SpongeLayer;
use crate::units::Units;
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

/// What is known before the geometry is, in lattice units.
#[derive(Clone, Debug)]
pub(crate) struct Problem {
    pub domain: Domain,
    pub units: Units,
    pub reference: Reference,
    pub stencil: StencilKind,
    pub collision: Collision,
    pub smagorinsky: Option<f64>,
    /// In the order of [`Face::ALL`].
    pub sides: [Condition; 6],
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
    pub fn new(config: &LbmConfig, inputs: &Inputs) -> Result<Self> {
        let dimensions = dimensions(config)?;
        let in_case = Body::all(config, &Units::lattice(dimensions), inputs)?;
        let Scales { domain, units, reference, warning } =
            Scales::of(config, dimensions, &in_case)?;
        let (stencil, sides) =
            (stencil(config, dimensions)?, Condition::all(config, &domain, &units)?);
        let sponge =
            config.sponge.as_ref().map(|sponge| SpongeLayer::new(sponge, &sides, &domain, &units));
        let bodies = Bodies::new(config, domain, units, inputs)?;
        let tau = tau(config, &units)?;
        let problem = Self {
            initial: InitialFlow::new(&config.initial, &domain, units)?,
            tau,
            magic: magic(config, tau.filter(|_| sides.iter().any(Condition::is_open)))?,
            smagorinsky: smagorinsky(config)?,
            force: force(config, &units)?,
            sponge: sponge.transpose().map_err(|error| error.within("sponge"))?,
            sampling: Sampling::new(config, &bodies, &units, &reference)?,
            last_step: positive_if_given("end_time", config.end_time)?
                .map(|time| units.steps_in(time)),
            averages: config
                .averages
                .map(|averages| SampleSteps::new(averages, &units))
                .transpose()?,
            cell_size: if units.is_si { Some(units.cell) } else { config.cell_size },
            mirrors: Mirrors::new(domain, stencil, &sides),
            collision: config.collision,
            darcy_flow: config.darcy_flow,
            warnings: warning.into_iter().collect(),
            domain,
            units,
            reference,
            stencil,
            sides,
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

    /// Those of the slowest inlet's ramp.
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

/// Viscous diffusion across a pore settles in a time k / (porosity nu), and pressure along the
/// sample in one of order L^2 porosity nu / k. This balances the two, with k from Kozeny and Carman.
fn fastest_darcy_tau(geometry: &Geometry, length: usize) -> f64 {
    // Fitted on Berea sandstone, which settles soonest near tau 0.56.
    const BALANCE: f64 = 11.0;
    let hydraulic_radius = geometry.fluid_cells as f64 / geometry.wetted_faces as f64;
    let viscosity = BALANCE * hydraulic_radius * hydraulic_radius / (5.0 * length as f64);
    (100.0 * (0.5 + 3.0 * viscosity).clamp(0.53, 3.0)).round() / 100.0
}

fn stencil(config: &LbmConfig, dimensions: usize) -> Result<StencilKind> {
    let default = match (dimensions, config.collision) {
        (2, _) => StencilKind::D2Q9,
        (_, Collision::Cumulant) => StencilKind::D3Q27,
        _ => StencilKind::D3Q19,
    };
    let problem = match config.stencil.unwrap_or(default) {
        stencil if stencil.dimensions() != dimensions => format!("{stencil:?} does not fit a {dimensions}D grid: use {default:?}"),
        StencilKind::D3Q19 if config.collision == Collision::Cumulant => {
            "D3Q19 lacks the moments of the `cumulant` collision: use D3Q27, or else `bgk` or `trt`, which every stencil has".into()
        }
        stencil => return Ok(stencil),
    };
    Err(Error::setting("stencil", problem))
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
fn magic(config: &LbmConfig, open_tau: Option<f64>) -> Result<Option<f64>> {
    let default = open_tau.map_or(DEFAULT_MAGIC, |tau| DEFAULT_MAGIC.min(0.5 * (tau - 0.5)));
    match (config.collision, config.magic) {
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

fn force(config: &LbmConfig, units: &Units) -> Result<[f64; 3]> {
    let force = vector_if_given("force", &config.force, units.dimensions)?.unwrap_or_default();
    let force = force.map(|along| along * units.cell / units.pressure());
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
    Ok(force)
}
