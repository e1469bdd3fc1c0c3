//! A config that has been checked against its mesh.

use std::ops::Range;

use haloflux_core::space::{scaled, sum};
use haloflux_core::team::Team;
use haloflux_core::{Error, Result};
use haloflux_input::values::{positive, positive_if_given, within};
use haloflux_mesh::{Dual, MeshMetadata, RotatingFrame, Subdomain};
use haloflux_run::steps_in;

use crate::condition::Condition;
use crate::discretisation::{Convection, Discretisation, Muscl, usual_cfl};
use crate::fallback::stall_window;
use crate::free_stream::FreeStream;
use crate::given::GivenGas;
use crate::{Boundary, Cycle, Flux, FvConfig, Limiter, Method, Periodic, Smoother};

/// Van Albada's limiter lets changes pass that are well below this share of the speed of sound.
/// With a smaller share it stalls the iteration, and smears slow flows.
const UNLIMITED_CHANGE: f64 = 0.03;
/// A threshold that no change comes near.
const NO_LIMIT: f64 = 1e30;

#[derive(Clone, Debug)]
pub(crate) struct Problem {
    pub metadata: MeshMetadata,
    pub stream: FreeStream,
    /// For each patch.
    pub conditions: Vec<Condition>,
    /// For each patch, the name under which the case has its condition.
    pub names: Vec<String>,
    /// For each patch, whether its forces count: the body's, or if there is none, every wall's.
    pub is_measured: Vec<bool>,
    /// Whether there are coefficients. It is known once the mesh is set up.
    pub has_body: bool,
    pub initial: GivenGas,
    pub frame: Option<RotatingFrame>,
    /// For each patch, whether it turns with that. It is known once the mesh is set up.
    pub is_turning: Vec<bool>,
    /// What the drops of pressure over periods do to each unit of volume.
    pub force: [f64; 3],
    /// Their force on the body, and its moment about the origin. It is known once the mesh is set up.
    pub drop_loads: [f64; 6],
    /// On the finest level.
    pub convection: Convection,
    pub smoother: Smoother,
    pub cycle: Cycle,
    pub most_levels: usize,
    /// Whether Newton's method solves it from the start, and whether that may take over from multigrid.
    pub starts_with_newton: bool,
    pub allows_newton: bool,
    /// The cycles without progress after which multigrid gives way. `None` if the case fixes the levels.
    pub stall_window: Option<u32>,
    /// Multigrid's, and the case's own limit on that of Newton's method.
    pub cfl: f64,
    pub most_cfl: Option<f64>,
    /// In the case's units.
    pub time_step: Option<f64>,
    pub last_step: Option<u64>,
    pub residual_drop: f64,
    /// The levels on which a step only forms gradients and fluxes, if it is for the laboratory.
    pub survey: Option<Range<usize>>,
}

impl Problem {
    /// With a `survey`, a step only forms gradients and unlimited fluxes, on those levels.
    pub fn new(
        config: &FvConfig,
        metadata: MeshMetadata,
        survey: Option<Range<usize>>,
    ) -> Result<Self> {
        let (method, dimensions) = (&config.fv, metadata.size.dimensions);
        let flow = config.flow.offset_by(metadata.offsets, dimensions);
        let stream = FreeStream::new(&flow, method, dimensions)?;
        let assigned = metadata.assign(&config.boundaries)?;
        let condition = |&(name, kind): &(&str, &Boundary)| Condition::new(name, kind, &stream);
        let mut conditions: Vec<_> = assigned.iter().map(condition).collect::<Result<_>>()?;
        if method.levels == Some(0) {
            return Err(Error::setting("fv.levels", "must be at least 1, for the mesh itself"));
        }
        let convection = convection(config)?;
        let cfl = method.cfl.unwrap_or(usual_cfl(method.smoother, convection, stream.mach));
        let unlimited = Convection::Muscl(Muscl::new(NO_LIMIT, stream.mach));
        let [starts_with_newton, allows_newton] = match survey {
            Some(_) => [false; 2],
            None => newton(config, &stream, &conditions)?,
        };
        let (time_step, last_step) = clock(config)?;
        let levels = survey.as_ref().map(|levels| levels.end).or(method.levels);
        let is_solid = |kind: &Condition| matches!(kind, Condition::NoSlip(..) | Condition::Slip);
        let mut names = Vec::from_iter(assigned.iter().map(|(name, _)| (*name).to_owned()));
        let mut is_measured = match &method.forces.on {
            None => conditions.iter().map(is_solid).collect(),
            Some(names) => metadata.select(names, "fv.forces.on")?,
        };
        if metadata.has_axis {
            names.push("the sector's axis".into());
            conditions.push(Condition::Symmetry);
            is_measured.push(false);
        }
        Ok(Self {
            frame: method.frame.as_ref().map(|own| own.on(&metadata, "fv.frame")).transpose()?,
            is_turning: vec![false; names.len()],
            names,
            is_measured,
            force: periodic_force(config, &metadata, &stream)?,
            has_body: false,
            drop_loads: [0.0; 6],
            initial: GivenGas::new("fv.initial", &method.initial, &stream)?,
            convection: if survey.is_some() { unlimited } else { convection },
            smoother: method.smoother,
            cycle: method.cycle,
            most_levels: if starts_with_newton { 1 } else { levels.unwrap_or(usize::MAX) },
            starts_with_newton,
            allows_newton,
            most_cfl: method.cfl,
            time_step,
            last_step,
            stall_window: method.levels.is_none().then_some(stall_window(method.smoother)),
            cfl: positive("fv.cfl", cfl)?,
            residual_drop: positive("fv.residual_drop", method.residual_drop)?,
            survey,
            metadata,
            stream,
            conditions,
        })
    }

    pub fn dimensions(&self) -> usize {
        self.metadata.size.dimensions
    }

    pub fn has_surface(&self) -> bool {
        self.is_measured.contains(&true)
    }

    /// Without friction there is no boundary layer, and so no need for more than the median dual.
    pub fn dual(&self, subdomain: &Subdomain, team: &Team) -> Dual {
        match self.stream.gas.viscosity {
            Some(_) => Dual::containing(subdomain, team),
            None => Dual::median(subdomain, team),
        }
    }

    /// Whether a period or a moving wall keeps a gas going that has no opening.
    pub fn is_closed(&self) -> bool {
        (!self.metadata.periodic.is_empty()
            || (0..self.conditions.len()).any(|patch| self.moves(patch)))
            && !self.conditions.iter().any(Condition::is_open)
    }

    pub fn has_heated_wall(&self) -> bool {
        self.conditions.iter().any(|kind| matches!(kind, Condition::NoSlip(Some(_), _)))
    }

    pub fn scheme(&self, level: usize) -> Discretisation {
        let is_fine = level == 0 || self.survey.is_some();
        let convection = if is_fine { self.convection } else { self.convection.coarser() };
        let turbulence = self.stream.turbulence.filter(|_| self.survey.is_none());
        Discretisation {
            gas: self.stream.gas,
            convection,
            turbulence,
            force: self.force,
            dimensions: self.dimensions(),
        }
    }
}

/// It does no work: in a duct that its pressure drives, the total enthalpy repeats too.
fn periodic_force(
    config: &FvConfig,
    metadata: &MeshMetadata,
    stream: &FreeStream,
) -> Result<[f64; 3]> {
    let mut force = [0.0; 3];
    for (name, boundary) in &config.boundaries {
        let Boundary::Periodic(Periodic { pressure_drop: Some(drop), .. }) = boundary else {
            continue;
        };
        let key = format!("boundaries.{name}.periodic.pressure_drop");
        let drop = within(&key, *drop, -1.0..=1.0)? * stream.gas.base_pressure();
        force = sum(force, scaled(metadata.period_gradient(name, &key)?, drop));
    }
    Ok(force)
}

fn convection(config: &FvConfig) -> Result<Convection> {
    let (method, flow) = (&config.fv, &config.flow);
    let [second, fourth] = method.dissipation;
    within("fv.dissipation", second, 0.0..=4.0)?;
    within("fv.dissipation", positive("fv.dissipation", fourth)?, 0.0..=0.25)?;
    let usual = if flow.reynolds.is_some() { Flux::Roe } else { Flux::Jst };
    let threshold = match method.limiter {
        Limiter::None => NO_LIMIT,
        Limiter::VanAlbada => UNLIMITED_CHANGE * UNLIMITED_CHANGE,
    };
    Ok(match method.flux.unwrap_or(usual) {
        Flux::Jst => Convection::Jst(method.dissipation),
        Flux::Roe => Convection::Muscl(Muscl::new(threshold, flow.mach)),
    })
}

/// Whether Newton's method is used from the start, and whether it may take over later.
fn newton(config: &FvConfig, stream: &FreeStream, conditions: &[Condition]) -> Result<[bool; 2]> {
    let method = &config.fv;
    let has = |is_it: fn(&Condition) -> bool| conditions.iter().any(is_it);
    let needs = [
        (stream.turbulence.is_some(), "a turbulence model"),
        (!stream.is_steady, "a time step"),
        (method.frame.is_some(), "a rotating frame"),
        (
            has(|kind| matches!(kind, Condition::NoSlip(Some(_), _))),
            "an isothermal or a sliding wall",
        ),
        (has(|kind| matches!(kind, Condition::Inlet(_))), "an inlet"),
    ];
    let is_tuned =
        method.levels.is_some() || method.cfl.is_some() || method.smoother == Smoother::Explicit;
    match (method.method, needs.into_iter().find(|need| need.0)) {
        (Method::Multigrid, Some((_, need))) => Err(Error::setting(
            "fv.method",
            format!("multigrid cannot solve a flow with {need}: leave the method out"),
        )),
        (Method::Newton, _) | (_, Some(_)) => Ok([true; 2]),
        (Method::Multigrid, None) => Ok([false; 2]),
        (Method::Auto, None) => Ok([!is_tuned && stream.gas.viscosity.is_some(), !is_tuned]),
    }
}

/// The step, and the number of the last if there is an end.
fn clock(config: &FvConfig) -> Result<(Option<f64>, Option<u64>)> {
    let step = positive_if_given("fv.time_step", config.fv.time_step)?;
    if step.is_some() && config.flow.cl.is_some() {
        return Err(Error::setting(
            "flow.cl",
            "only a steady flow can hold it: give the `alpha` that such a run finds",
        ));
    }
    match (step, positive_if_given("fv.end_time", config.fv.end_time)?) {
        (None, Some(_)) => Err(Error::setting("fv.end_time", "it needs `fv.time_step` too")),
        (step, end) => Ok((step, step.zip(end).map(|(step, end)| steps_in(end, step)))),
    }
}
