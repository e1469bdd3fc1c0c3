//! A config that has been checked against its mesh.

use std::fmt;
use std::ops::Range;

use haloflux_core::{Error, Result};
use haloflux_input::values::{positive, within};
use haloflux_mesh::MeshMetadata;

use crate::discretisation::{Convection, Discretisation, Muscl, usual_cfl};
use crate::fallback::stall_window;
use crate::free_stream::FreeStream;
use crate::given::GivenGas;
use crate::{Boundary, Cycle, Flux, FvConfig, GasState, Limiter, Smoother};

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
    /// On the finest level.
    pub convection: Convection,
    pub smoother: Smoother,
    pub cycle: Cycle,
    pub most_levels: usize,
    /// The cycles without progress after which multigrid gives way. `None` if the case fixes the levels.
    pub stall_window: Option<u32>,
    pub cfl: f64,
    pub residual_drop: f64,
    /// The levels on which a step only forms gradients and fluxes, if it is for the laboratory.
    pub survey: Option<Range<usize>>,
}

#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Condition {
    NoSlip,
    Slip,
    Symmetry,
    FarField(GivenGas),
    Outlet(GivenGas),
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
        let stream = FreeStream::new(&flow, &method.forces, dimensions)?;
        let assigned = metadata.assign(&config.boundaries)?;
        let condition = |&(name, kind): &(&str, &Boundary)| Condition::new(name, kind, &stream);
        let conditions: Vec<_> = assigned.iter().map(condition).collect::<Result<_>>()?;
        if method.levels == Some(0) {
            return Err(Error::setting("fv.levels", "must be at least 1, for the mesh itself"));
        }
        let convection = convection(config)?;
        let cfl = method.cfl.unwrap_or(usual_cfl(method.smoother, convection, stream.mach));
        let unlimited = Convection::Muscl(Muscl { threshold: NO_LIMIT, least_mach: stream.mach });
        let levels = survey.as_ref().map(|levels| levels.end).or(method.levels);
        let is_solid = |kind: &Condition| matches!(kind, Condition::NoSlip | Condition::Slip);
        Ok(Self {
            names: assigned.iter().map(|(name, _)| (*name).to_owned()).collect(),
            is_measured: match &method.forces.on {
                None => conditions.iter().map(is_solid).collect(),
                Some(names) => metadata.select(names, "fv.forces.on")?,
            },
            has_body: false,
            initial: GivenGas::new("fv.initial".into(), &method.initial, &stream)?,
            convection: if survey.is_some() { unlimited } else { convection },
            smoother: method.smoother,
            cycle: method.cycle,
            most_levels: levels.unwrap_or(usize::MAX),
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

    pub fn scheme(&self, level: usize) -> Discretisation {
        let is_fine = level == 0 || self.survey.is_some();
        let convection = if is_fine { self.convection } else { self.convection.coarser() };
        Discretisation { gas: self.stream.gas, convection }
    }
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
        Flux::Roe => Convection::Muscl(Muscl { threshold, least_mach: flow.mach }),
    })
}

impl Condition {
    fn new(name: &str, boundary: &Boundary, stream: &FreeStream) -> Result<Self> {
        let given = |kind: &str, state: &GasState| {
            GivenGas::new(format!("boundaries.{name}.{kind}"), state, stream)
        };
        Ok(match boundary {
            Boundary::Wall if stream.gas.viscosity.is_some() => Self::NoSlip,
            Boundary::Wall | Boundary::Slip => Self::Slip,
            Boundary::Symmetry => Self::Symmetry,
            Boundary::Farfield(state) => Self::FarField(given("farfield", state)?),
            Boundary::Outlet(outlet) => {
                let state = GasState { pressure: outlet.pressure.clone(), ..GasState::default() };
                Self::Outlet(given("outlet", &state)?)
            }
        })
    }
}

/// Checkpoints hold these words.
impl fmt::Display for Condition {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::NoSlip => write!(f, "no-slip wall"),
            Self::Slip => write!(f, "slip wall"),
            Self::Symmetry => write!(f, "symmetry"),
            Self::FarField(gas) => write!(f, "far field{gas}"),
            Self::Outlet(gas) => write!(f, "outlet{gas}"),
        }
    }
}
