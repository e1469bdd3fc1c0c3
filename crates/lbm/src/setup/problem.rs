//! A config, checked and put into the numbers that the solver works with.

use haloflux_core::grid::{Axis, BoxSide, Domain, Index};
use haloflux_core::space::{Bounds, difference, dot, length, scaled};
use haloflux_core::{Error, Result};
use haloflux_input::TimedInput;
use haloflux_input::phrases::short;
use haloflux_input::values::positive_if_given;
use haloflux_io::Inputs;
use haloflux_run::forces;

use super::drive::Drive;
use super::initial::InitialFlow;
use super::method::{collision, fastest_darcy_tau, magic, smagorinsky, stencil, tau};
use super::mirrors::Mirrors;
use super::sampling::{ForceSampling, SampleSteps, scene};
use super::scalars::Scalars;
use super::scales::{Scales, dimensions, level_count};
use super::sides::{Condition, Inflow, Setting, require_inflows};
use super::sponge::SpongeLayer;
use super::time_step::time_step;
use super::wall_layers::{Stream, WallLayers};
use crate::config::{Collision, LbmConfig};
use crate::model::{DEFAULT_MAGIC, Fluid, StencilKind, Units, Weight, extent, periods};
use crate::shapes::{Bodies, Body, Chord, Mover, OpeningOutline, centroid_of};

/// Force over viscosity in a Darcy flow. A pore 1000 cells wide then has a Reynolds number below
/// 1e-3. Populations are kept as their distance from rest, so a tiny force costs no digits.
const DARCY_DRIVE: f64 = 1e-13;

/// A weaker force would be lost among the smallest numbers of `f32`.
const WEAKEST_FORCE: f64 = 1e-25;

/// The scales of the flow, in lattice units.
#[derive(Clone, Copy, Debug)]
pub(crate) struct FlowScales {
    /// What `resolution` refers to.
    pub length: f64,
    /// `None` if the case has none to go by.
    pub speed: Option<f64>,
}

/// What is known before the geometry is, in lattice units.
#[derive(Clone, Debug)]
pub(crate) struct Problem {
    /// The problem's level, and how many of the finest cells and steps are as long as one of its own.
    pub level: usize,
    pub ratio: i64,
    pub domain: Domain,
    pub units: Units,
    pub reference: FlowScales,
    /// What the Reynolds number and the coefficients refer to, in the case's units, with no area.
    pub coefficients: forces::Reference,
    pub stencil: StencilKind,
    /// Never [`Collision::Auto`].
    pub collision: Collision,
    pub smagorinsky: Option<f64>,
    pub walls: WallLayers,
    /// In the order of [`BoxSide::ALL`].
    pub sides: [Condition; 6],
    /// The caps' conditions, in the order of the caps of the `bodies`.
    pub caps: Vec<Condition>,
    /// The outlines of the open sides.
    pub sections: Vec<OpeningOutline>,
    /// The formulas of those sides.
    pub inputs: Vec<TimedInput>,
    /// A few times of the case that show what those do.
    pub telling_times: Vec<f64>,
    /// The steps after which their formulas have mostly settled.
    pub opening_steps: f64,
    pub is_driven_by_pressures: bool,
    pub weight: Weight,
    /// What would accelerate a free body in a vacuum.
    pub gravity: [f64; 3],
    /// The greatest speed of any point of a body that moves.
    pub body_speed: f64,
    /// Whether only bodies that spin drive the flow, so that there is no stream for coefficients to refer to.
    pub is_stirred: bool,
    pub mirrors: Mirrors,
    pub sponge: Option<SpongeLayer>,
    pub bodies: Bodies,
    pub scalars: Scalars,
    /// `None` if no body is measured.
    pub sampling: Option<ForceSampling>,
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

impl Problem {
    /// On the finest level, which settles the defaults.
    pub fn new(config: &LbmConfig, inputs: &Inputs) -> Result<Self> {
        Self::of(config, inputs, level_count(config)? - 1, None)
    }

    /// This finest problem on a coarser level.
    pub fn on_level(&self, config: &LbmConfig, inputs: &Inputs, level: usize) -> Result<Self> {
        Self::of(config, inputs, level, Some(self))
    }

    fn of(
        config: &LbmConfig,
        inputs: &Inputs,
        level: usize,
        finest: Option<&Self>,
    ) -> Result<Self> {
        let ratio = 1 << finest.map_or(0, |finest| finest.level - level);
        let dimensions = dimensions(config)?;
        let in_case = Body::all(config, &Units::lattice(dimensions), inputs)?;
        require_inflows(config, dimensions)?;
        config.forces.validate(dimensions)?;
        let scales = Scales::of(config, dimensions, &in_case)?.coarsened(ratio)?;
        let Scales { domain, mut units, .. } = scales;
        let bodies =
            Bodies::new(config, inputs, (domain, units, scales.rounding()), &scales.names)?;
        let open = BoxSide::ALL.into_iter().filter(|&face| config.side(face).is_open());
        let sections = Vec::from_iter(open.map(|face| bodies.section(face)));
        let scalars = finest.map_or_else(
            || Scalars::new(config, &bodies, &scales),
            |finest| Ok(finest.scalars.clone()),
        )?;
        let drive = Drive::of(config, (&domain, &units), (&bodies, &sections), scalars.even_lift)?;
        if let Some(port) = drive.ports.iter().find(|port| config.frozen_flow && port.is_timed()) {
            return Err(Error::setting(
                "frozen_flow",
                format!("`{}` has t in it, so the flow cannot be frozen", port.input.key()),
            ));
        }
        let rising = scalars.buoyant_speed().filter(|_| config.speed.is_none());
        let speed =
            positive_if_given("speed", config.speed)?.or(drive.speed).or(config.forces.speed);
        let mut warnings = Vec::from_iter(scales.warning.clone());
        if let Some(finest) = finest {
            (units.step, warnings) = (finest.units.step * ratio as f64, finest.warnings.clone());
        } else if units.is_si {
            let (step, warning) = time_step(config, &scales, (&drive, &scalars), [speed, rising])?;
            units.step = step;
            warnings.extend(warning);
        }
        units.base_pressure = drive.base_pressure;
        let (force, weight) = forces_on_the_fluid(&domain, &units, &drive)?;
        let setting =
            Setting { config, domain: &domain, units: &units, drive: &drive, weight: &weight };
        let (sides, tau) = (
            Condition::all(setting)?,
            finest.map_or_else(|| tau(config, &units), |finest| Ok(finest.tau_at(ratio as f64)))?,
        );
        let reference = FlowScales {
            length: scales.length / units.cell,
            speed: speed
                .into_iter()
                .chain(rising)
                .reduce(f64::max)
                .map(|speed| speed / units.speed()),
        };
        let fastest = reference
            .speed
            .map(|speed| speed.max(drive.throat_speed.max(drive.body_speed) / units.speed()));
        let body_speed = drive.body_speed / units.speed();
        for mover in bodies.moving() {
            units.require_subsonic(
                &format!("solids.{}", mover.number),
                mover.top_speeds(extent(&domain)).1 / units.speed(),
            )?;
        }
        let stream = tau.map(|tau| Stream {
            bodies: &bodies,
            sides: &sides,
            sections: &sections,
            viscosity: (tau - 0.5) / 3.0,
            speed: reference.speed,
            force: length(force),
            length: reference.length,
            ratio: ratio as f64,
        });
        let walls =
            stream.map_or(Ok(WallLayers::default()), |stream| WallLayers::new(setting, stream))?;
        let on_coarsest =
            fastest.zip(tau).map(|(speed, tau)| f64::from(1 << level) * 3.0 * speed / (tau - 0.5));
        let on_coarsest = if walls.are_modelled() { Some(f64::INFINITY) } else { on_coarsest };
        let collision = finest.map_or_else(
            || collision(config, &drive, on_coarsest, &units, level),
            |finest| finest.collision,
        );
        let stencil = stencil(config, collision, (&drive, &walls), dimensions)?;
        let sponge = config
            .sponge
            .as_ref()
            .map(|sponge| SpongeLayer::new(sponge, &sides, (&domain, &units), level));
        let scene = scene(setting, &bodies, speed);
        let mut coefficients = config.forces.reference(&scene, None)?;
        coefficients.length = config.forces.length.unwrap_or(scales.length);
        let averages =
            config.averages.map(|averages| SampleSteps::new(averages, &units, (level, ratio)));
        let problem = Self {
            caps: Condition::of_caps(&bodies.caps, setting)?,
            initial: InitialFlow::new(&config.initial, &domain, units, weight)?,
            tau,
            magic: magic(
                config,
                collision,
                tau.filter(|_| !drive.ports.is_empty() || !bodies.movers.is_empty()),
            )?,
            smagorinsky: smagorinsky(config)?,
            sponge: sponge.transpose().map_err(|error| error.within("sponge"))?,
            sampling: ForceSampling::new(config, &bodies, (&units, scene), (level, ratio))
                .filter(|_| !config.frozen_flow),
            last_step: positive_if_given("end_time", config.end_time)?
                .map(|time| units.steps_in(time)),
            averages: averages.transpose()?,
            cell_size: if units.is_si {
                Some(units.cell)
            } else {
                config.cell_size.map(|size| size * ratio as f64)
            },
            mirrors: Mirrors::new(domain, stencil, &sides),
            darcy_flow: config.darcy_flow,
            inputs: drive
                .ports
                .into_iter()
                .map(|port| port.input)
                .chain(bodies.moving().flat_map(Mover::inputs))
                .collect(),
            gravity: scaled(drive.gravity, units.step / units.speed()),
            body_speed,
            is_stirred: drive.is_stirred && config.forces.speed.is_none(),
            telling_times: drive.telling_times,
            opening_steps: drive.opening_time / units.step,
            is_driven_by_pressures: drive.is_by_pressures,
            level,
            walls,
            ratio,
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
            scalars,
        };
        let Some(axis) = config.darcy_flow else { return Ok(problem) };
        let objection = if !domain.is_periodic(axis.index()) {
            format!("the flow needs `lbm.sides.{axis} = \"periodic\"`")
        } else if config.force.is_some() || problem.is_driven_by_sides() {
            "it drives the flow itself: leave out `force`, moving walls, inlets and outlets".into()
        } else {
            return Ok(problem);
        };
        Err(Error::setting("darcy_flow", objection))
    }

    pub fn fluid(&self, hydraulic_radius: f64) -> Fluid {
        let axis = self.darcy_flow.map(Axis::index);
        let tau = self.tau.unwrap_or_else(|| match self.magic {
            Some(_) => fastest_darcy_tau(hydraulic_radius, self.domain.shape()[axis.unwrap_or(0)]),
            // BGK's Λ is (tau - 1/2)², so only this tau puts the walls where they belong.
            None => 0.5 + DEFAULT_MAGIC.sqrt(),
        });
        let tau_odd = self.magic.map_or(tau, |magic| 0.5 + magic / (tau - 0.5));
        let lift =
            self.scalars.heat().and_then(|heat| heat.buoyancy).map_or([0.0; 3], |own| own.lift);
        let lift = scaled(lift, self.units.step / self.units.speed());
        let mut fluid = Fluid {
            tau,
            tau_odd,
            force: self.force,
            lift,
            neutral: self.scalars.neutral - self.scalars.datum,
        };
        if let Some(axis) = axis {
            fluid.force[axis] = DARCY_DRIVE * fluid.viscosity();
        }
        fluid
    }

    /// The tau of the same viscosity, on cells that are so many times as wide.
    pub fn tau_at(&self, ratio: f64) -> Option<f64> {
        self.tau.map(|tau| if ratio == 1.0 { tau } else { 0.5 + (tau - 0.5) / ratio })
    }

    /// Whether the collision is TRT or BGK, at the same rates in every cell.
    pub fn has_fixed_rates(&self) -> bool {
        self.collision != Collision::Cumulant && !self.has_eddies() && self.sponge.is_none()
    }

    /// What heat and tracers keep in each cell: the velocity, any eddy viscosity, two potentials, and three values of each.
    pub fn scalar_bytes(&self) -> usize {
        let count = self.scalars.all.len();
        if count > 0 { (self.tapped_lists() + 2 + 3 * count) * size_of::<f64>() } else { 0 }
    }

    /// What the collision hands to heat and tracers: the velocity's components, and any eddy viscosity.
    pub fn tapped_lists(&self) -> usize {
        self.units.dimensions + usize::from(self.has_eddies())
    }

    /// Whether fluid that enters by an outlet comes from rest at that outlet's pressure. Otherwise it would get its speed for nothing,
    /// and a plume between outlets would draw a gale across the domain.
    pub fn draws_from_rest(&self) -> bool {
        self.scalars.convection.is_some() && !self.is_driven_by_pressures
    }

    pub fn has_eddies(&self) -> bool {
        self.smagorinsky.is_some() || self.walls.are_modelled()
    }

    /// The direction in which a force alone drives the fluid through a periodic domain, or else zero.
    pub fn periodic_drive(&self) -> [f64; 3] {
        let is_driven = self.force != [0.0; 3] && !self.has_openings();
        if is_driven { scaled(self.force, 1.0 / length(self.force)) } else { [0.0; 3] }
    }

    pub fn side(&self, face: BoxSide) -> &Condition {
        &self.sides[face.number()]
    }

    /// Λ, if there is an inlet or an outlet.
    pub fn open_magic(&self) -> Option<f64> {
        let viscous = self.tau.filter(|_| self.has_openings())? - 0.5;
        let odd = if self.collision == Collision::Cumulant { 0.5 } else { viscous };
        Some(self.magic.unwrap_or(viscous * odd))
    }

    /// Λ of any collision, in this `fluid`. The cumulant collision relaxes its odd part at once.
    pub fn odd_product(&self, fluid: &Fluid) -> f64 {
        if self.collision == Collision::Cumulant { 0.5 * (fluid.tau - 0.5) } else { fluid.magic() }
    }

    /// An `arm`, less the whole periods that make it shortest.
    pub fn nearest_image(&self, arm: [f64; 3]) -> [f64; 3] {
        [0, 1, 2].map(|axis| arm[axis] - periods(&self.domain, axis, arm[axis]))
    }

    /// The outline of an open side.
    pub fn section(&self, face: BoxSide) -> &OpeningOutline {
        self.sections.iter().find(|section| section.face == face).expect("the side is open")
    }

    /// The centroid of some chords of an open side, for a message.
    pub fn place_of(&self, face: BoxSide, chords: &[Chord]) -> String {
        self.units.place(self.section(face).point(centroid_of(chords)))
    }

    /// The density that the hydrostatic pressure would add at the centre of a cell.
    pub fn hydrostatic_excess(&self, cell: Index) -> f64 {
        self.weight.excess_at(self.units.center_of(cell))
    }

    /// The inlets and the outlets.
    pub fn open_sides(&self) -> impl Iterator<Item = BoxSide> {
        self.sections.iter().map(|section| section.face)
    }

    pub fn inflows(&self) -> impl Iterator<Item = &Inflow> {
        self.conditions().filter_map(Condition::inflow)
    }

    /// The conditions of the sides, and then of the caps.
    pub fn conditions(&self) -> impl Iterator<Item = &Condition> {
        self.sides.iter().chain(&self.caps)
    }

    /// The domain, in cells.
    pub fn extent(&self) -> Bounds {
        extent(&self.domain)
    }

    /// Whether the inlets rise before the time starts.
    pub fn is_spun_up(&self) -> bool {
        self.inflows().any(|inflow| inflow.is_spun_up)
    }

    /// The steps of the slowest inlet's ramp.
    pub fn ramp_steps(&self) -> f64 {
        self.inflows().map(|inflow| inflow.ramp_steps).fold(0.0, f64::max)
    }

    /// The speed of the fastest wall.
    pub fn wall_speed(&self) -> f64 {
        self.sides.iter().map(|side| length(side.sliding())).fold(0.0, f64::max)
    }

    pub fn has_openings(&self) -> bool {
        self.conditions().any(Condition::is_open)
    }

    pub fn is_driven_by_sides(&self) -> bool {
        self.wall_speed() > 0.0 || self.has_openings() || self.bodies.moving().next().is_some()
    }

    /// The point half way along the link by which `q` comes to `cell`.
    pub fn middle_of(&self, cell: Index, q: usize) -> [f64; 3] {
        difference(
            self.units.center_of(cell),
            self.stencil.velocities()[q].map(|along| 0.5 * along as f64),
        )
    }

    /// The sides that a ghost lies beyond.
    pub fn sides_hiding(&self, ghost: Index) -> impl Iterator<Item = (BoxSide, &Condition)> {
        let sides = BoxSide::ALL.into_iter().zip(&self.sides);
        sides.filter(move |(face, _)| face.hides(&self.domain, ghost))
    }

    /// The inlet or outlet through which a link from this ghost comes. At an edge an inlet wins.
    pub fn opening_to(&self, ghost: Index) -> Option<BoxSide> {
        let open = self.sides_hiding(ghost).filter(|side| side.1.is_open());
        open.min_by_key(|side| side.1.is_open_to_pressure()).map(|side| side.0)
    }
}

/// The force that drives the fluid along the periodic axes, and its weight along the others.
fn forces_on_the_fluid(
    domain: &Domain,
    units: &Units,
    drive: &Drive,
) -> Result<([f64; 3], Weight)> {
    let in_lattice = |force: [f64; 3]| force.map(|along| along * units.cell / units.pressure());
    let (whole, weight) = (in_lattice(drive.force), in_lattice(drive.weight));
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
        let problem = format!("{cause} its size must be 0, or from {WEAKEST_FORCE:e} to below 1");
        return Err(Error::setting("force", problem));
    }
    Ok((driving, Weight { force: weight, offset }))
}
