//! The heat and the tracers of a case, checked, with what they ask of the time step.

use haloflux_core::grid::{BoxSide, Domain};
use haloflux_core::space::{Bounds, length, scaled};
use haloflux_core::{Error, Result};
use haloflux_input::KeyedFormula;
use haloflux_run::scalars::{Scalar, ScalarCondition};

use super::borders::{Border, BorderKind, Borders};
use super::sampling::in_case;
use super::scales::Scales;
use super::warming::{Convection, Survey, range};
use crate::config::{LbmConfig, Side};
use crate::model::{FIRST_NAMED, FLUID, MOST_EXCHANGED, STEPS_PER_UPDATE, extent};
use crate::shapes::Bodies;

/// A solid that conducts too fast for the step lags behind. That is kept below this share of a run in time.
const MOST_LAG: f64 = 0.002;
/// Between two walls that are W apart, an endless rising flow has up to about this share of g β ΔT W² / ν as its mean speed.
const ENDLESS_RISE: f64 = 0.06;

#[derive(Clone, Debug, Default)]
pub(crate) struct Scalars {
    /// The temperature comes first. There may be none.
    pub all: Vec<Scalar>,
    pub borders: Borders,
    /// The temperature from which the lattice counts, and the one at which its fluid has no lift.
    pub datum: f64,
    pub neutral: f64,
    /// The lift of the fluid at `neutral`, for each volume. A pressure at rest balances it.
    pub even_lift: [f64; 3],
    pub convection: Option<Convection>,
    /// Whether only the steady state matters.
    pub is_steady: bool,
    pub is_frozen: bool,
}

impl Scalars {
    pub fn new(
        config: &LbmConfig,
        bodies: &Bodies,
        Scales { domain, units, length: width, .. }: &Scales,
    ) -> Result<Self> {
        let given = (&config.heat, &config.tracers);
        let all = Scalar::all("", given, units.density, units.dimensions, !config.is_steady)?;
        let borders = Borders::new(config, bodies, domain, units);
        all.iter().try_for_each(|scalar| borders.require_names(scalar))?;
        let mut scalars = Self {
            all,
            borders,
            is_steady: config.is_steady,
            is_frozen: config.frozen_flow,
            ..Self::default()
        };
        scalars.require_freezable()?;
        let Some(heat) = scalars.all.first().filter(|own| own.is_heat) else { return Ok(scalars) };
        let (whole, end_time) = (in_case(units, extent(domain)), config.end_time);
        let survey = Survey {
            heat,
            borders: &scalars.borders,
            domain: whole,
            dimensions: units.dimensions,
            end_time,
        };
        scalars.require_known_inflows(heat)?;
        scalars.datum = ambient_temperature(survey, config.is_steady)?;
        let Some(buoyancy) = heat.buoyancy else { return Ok(scalars) };
        let (reference, is_endless) =
            (buoyancy.reference.unwrap_or(scalars.datum), rises_endlessly(buoyancy.lift, domain));
        // An even lift moves fluid only between two outlets, or round a periodic axis.
        scalars.neutral =
            if is_endless || outlet_count(config) > 1 { reference } else { scalars.datum };
        scalars.even_lift = scaled(buoyancy.lift, units.density * (scalars.neutral - reference));
        let mut convection = survey.convection(buoyancy, scalars.neutral);
        if let Some(viscosity) = config.viscosity.filter(|_| is_endless) {
            let speed =
                ENDLESS_RISE * length(buoyancy.lift) * convection.difference * width * width
                    / viscosity;
            convection.speed = convection.speed.max(speed);
        }
        Ok(Self { convection: Some(convection), ..scalars })
    }

    fn require_freezable(&self) -> Result<()> {
        let problem = match self.all.first() {
            _ if !self.is_frozen => return Ok(()),
            None => "it needs heat or a tracer",
            Some(heat) if heat.buoyancy.is_some() => {
                "buoyancy changes the flow, so that cannot be frozen"
            }
            Some(_) => return Ok(()),
        };
        Err(Error::setting("frozen_flow", problem))
    }

    /// Fails if the case has temperatures in it, and none for the fluid that enters somewhere.
    fn require_known_inflows(&self, heat: &Scalar) -> Result<()> {
        let is_given = |border: &&Border| {
            matches!(heat.condition_on(&border.name), Some(ScalarCondition::Value(_)))
        };
        let is_fed = self.borders.all.iter().filter(is_given).any(Border::is_open);
        let is_unknown = |border: &&Border| {
            self.takes_ambient(border)
                && !is_given(border)
                && (border.kind == BorderKind::Inlet || !is_fed)
        };
        match self.borders.all.iter().find(is_unknown) {
            Some(Border { name, .. })
                if heat.ambient().is_none() && heat.levels().next().is_some() =>
            {
                Err(heat.unknown_inflow(name))
            }
            _ => Ok(()),
        }
    }

    /// Whether fluid that enters by a `border` is ambient, unless the case says otherwise. What flows back by an outlet is not.
    pub fn takes_ambient(&self, border: &Border) -> bool {
        let has_inlet = self.borders.all.iter().any(|own| own.kind == BorderKind::Inlet);
        border.kind == BorderKind::Inlet || border.kind == BorderKind::Outlet && !has_inlet
    }

    pub fn heat(&self) -> Option<&Scalar> {
        self.all.first().filter(|own| own.is_heat)
    }

    /// The value from which the lattice counts a `scalar`.
    pub fn datum_of(&self, scalar: &Scalar) -> f64 {
        if scalar.is_heat { self.datum } else { 0.0 }
    }

    /// The value of a `scalar` in fluid that enters where the case gives none.
    pub fn ambient(&self, scalar: &Scalar) -> KeyedFormula {
        scalar.ambient().unwrap_or_else(|| {
            KeyedFormula::scalar(&scalar.key, &Some(self.datum_of(scalar).into()))
        })
    }

    /// Whether anything sets the level of a `scalar`.
    pub fn is_anchored(&self, scalar: &Scalar) -> bool {
        scalar.decay > 0.0
            || scalar.levels().next().is_some()
            || self.borders.all.iter().any(Border::is_open)
    }

    /// For each mark of a cell, 0 for the fluid, 1 and up for the solids that conduct, or nothing.
    pub fn media(&self) -> [Option<u8>; 256] {
        let (mut media, solids) = ([None; 256], self.heat().map_or(&[][..], |heat| &heat.solids));
        media[usize::from(FLUID)] = Some(0);
        for (medium, border) in
            media[usize::from(FIRST_NAMED)..].iter_mut().zip(self.borders.solids())
        {
            *medium =
                solids.iter().position(|solid| solid.name == border.name).map(|nth| nth as u8 + 1);
        }
        media
    }

    /// The speed that buoyancy will bring, if it brings any.
    pub fn buoyant_speed(&self) -> Option<f64> {
        self.convection.map(|own| own.speed).filter(|&speed| speed > 0.0)
    }

    /// The longest step on cells of this edge, at which diffusion in the fluid needs no lag, and that in the solids little.
    pub fn longest_step(&self, cell: f64, dimensions: usize, end_time: Option<f64>) -> f64 {
        let per_diffusivity =
            MOST_EXCHANGED * cell * cell / (2 * dimensions) as f64 / STEPS_PER_UPDATE as f64;
        let of_scalar = |scalar: &Scalar| {
            let in_fluid = per_diffusivity / scalar.diffusivity;
            let allowed =
                end_time.filter(|_| !self.is_steady).map_or(f64::INFINITY, |time| MOST_LAG * time);
            // A step that is n times too long lags by about n steps.
            let in_solids = scalar.solids.iter().map(|solid| {
                let exact = in_fluid * solid.capacity / solid.conductivity;
                exact.max((allowed * exact).sqrt())
            });
            in_solids.fold(in_fluid, f64::min)
        };
        self.all.iter().map(of_scalar).fold(f64::INFINITY, f64::min)
    }
}

fn rises_endlessly(lift: [f64; 3], domain: &Domain) -> bool {
    (0..3).any(|axis| lift[axis] != 0.0 && domain.is_periodic(axis))
}

fn outlet_count(config: &LbmConfig) -> usize {
    let sides =
        BoxSide::ALL.into_iter().filter(|&face| matches!(config.side(face), Side::Outlet(_)));
    sides.count() + config.openings.values().filter(|own| own.outlet.is_some()).count()
}

/// The temperature of the inlets, or else the initial one, the reference of the buoyancy, or the middle of those given.
fn ambient_temperature(
    survey @ Survey { heat, domain, .. }: Survey,
    is_steady: bool,
) -> Result<f64> {
    let middle = |values: Vec<f64>| range(values).map(|[low, high]| low.midpoint(high));
    let at = |kind: BorderKind| middle(survey.levels(|border| border.kind == kind, false));
    let initial = || middle(survey.values(&heat.ambient()?, Bounds::of([domain.center()]), false));
    if let Some(known) = at(BorderKind::Inlet).or_else(initial).or_else(|| at(BorderKind::Outlet)) {
        return Ok(known);
    }
    let is_idle = heat.supplies().all(KeyedFormula::is_zero)
        && heat.solids.iter().all(|solid| solid.initial.is_absent());
    match range(survey.levels(|_| true, true)) {
        Some([low, high]) if low == high && is_idle && !is_steady => Err(heat.unknown_start()),
        _ => Ok(middle(survey.levels(|_| true, false)).unwrap_or(0.0)),
    }
}
