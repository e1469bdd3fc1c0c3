//! The free stream.

use haloflux_core::space::{Bounds, cross, scaled, sum};
use haloflux_core::{Error, Result};
use haloflux_input::Scene;
use haloflux_input::values::{positive, vector_if_given, within};
use haloflux_mesh::AngleOffsets;
use haloflux_run::forces::Direction;
use haloflux_run::loads::side_axis;

use crate::config::{Flow, Settings, Turbulence, Up};
use crate::discretisation::LEAST_MACH;
use crate::physics::{Closure, Gas, Model, ViscosityLaw};

/// Of air, in kelvin.
const SUTHERLAND_TEMPERATURE: f64 = 110.4;
const ALONG: [f64; 3] = [1.0, 0.0, 0.0];

/// A checked `[flow]`. Its density and its speed of sound are 1.
#[derive(Clone, Debug)]
pub(crate) struct FreeStream {
    pub dimensions: usize,
    pub mach: f64,
    pub gas: Gas,
    pub turbulence: Option<Closure>,
    pub is_steady: bool,
    /// The checked table.
    pub flow: Flow,
    /// The unit vector along which it runs.
    pub direction: [f64; 3],
    /// The directions of drag, lift and side force.
    pub axes: [[f64; 3]; 3],
    /// The direction of lift at no incidence.
    pub up: [f64; 3],
    /// The length of the Reynolds number.
    pub length: f64,
    /// The length of the moment.
    pub chord: f64,
    /// The speed of the coefficients, over the free stream's.
    pub speed: f64,
    pub area: f64,
    pub moment_center: [f64; 3],
}

impl FreeStream {
    pub fn new(flow: &Flow, method: &Settings, dimensions: usize) -> Result<Self> {
        let forces = &method.forces;
        let mach = within("flow.mach", flow.mach, 0.001..=50.0)?;
        let alpha = within("flow.alpha", flow.alpha, -360.0..=360.0)?.to_radians();
        let sideslip = within("flow.sideslip", flow.sideslip, -90.0..=90.0)?.to_radians();
        if dimensions == 2 && sideslip != 0.0 {
            return Err(Error::setting("flow.sideslip", "a 2D mesh has no sideslip"));
        }
        let in_table = |error: Error| error.within("fv");
        forces.validate(dimensions).map_err(in_table)?;
        let named_up = forces.up.iter().flat_map(|up| up.vector("", dimensions)).next();
        let named_up = named_up.filter(|up| up[1] > 0.0 && up[2] == 0.0).map(|_| Up::Y);
        let up = match (flow.up.or(named_up), dimensions) {
            (Some(Up::Z), 2) => return Err(Error::setting("flow.up", "a 2D mesh has no z")),
            (Some(Up::Y), _) | (None, 2) => [0.0, 1.0, 0.0],
            _ => [0.0, 0.0, 1.0],
        };
        let turned = |from, towards, angle| {
            sum(scaled(from, libm::cos(angle)), scaled(towards, libm::sin(angle)))
        };
        let (level, lift) = (turned(ALONG, up, alpha), turned(up, ALONG, -alpha));
        let side = side_axis(ALONG, up);
        let length = positive("flow.length", flow.length.unwrap_or(1.0))?;
        let chord = forces.length.unwrap_or(length);
        let usual_area = if dimensions == 2 { chord } else { chord * chord };
        let own_axes = [turned(level, side, sideslip), lift, turned(side, level, -sideslip)];
        let mut view = Scene::new(dimensions, Bounds::of([[0.0; 3]]));
        view.stream = Some(own_axes[0]);
        // An `up` that only names the axis of `alpha` leaves the stream's own lift, at any angle.
        let is_own_up = |given: &Direction| given.vector("", dimensions).is_ok_and(|own| own == up);
        let other_up = forces.up.as_ref().filter(|up| !is_own_up(up));
        let axes = match (&forces.drag, &forces.lift, other_up) {
            (None, None, None) => own_axes,
            _ => {
                let mut forces = forces.clone();
                forces.up.get_or_insert(Direction::Vector(up[..dimensions].into()));
                forces.axes(&view).map_err(in_table)?
            }
        };
        let moment_center = vector_if_given("fv.forces.center", &forces.center, dimensions)?
            .unwrap_or(scaled(ALONG, 0.25 * chord));
        let gas = gas(flow, length)?;
        flow.cl.map_or(Ok(0.0), |cl| within("flow.cl", cl, -100.0..=100.0))?;
        Ok(Self {
            dimensions,
            mach,
            gas,
            turbulence: closure(flow, &gas)?,
            is_steady: method.time_step.is_none(),
            flow: flow.clone(),
            direction: own_axes[0],
            axes,
            chord,
            speed: forces.speed.unwrap_or(1.0),
            up,
            length,
            area: forces.area.unwrap_or(usual_area),
            moment_center,
        })
    }

    /// To another angle of attack, in degrees.
    pub fn turn_to(&mut self, alpha: f64, method: &Settings) -> Result<()> {
        let turned = Self::new(&Flow { alpha, ..self.flow.clone() }, method, self.dimensions)?;
        *self = Self { area: self.area, ..turned };
        Ok(())
    }

    /// Its total temperature, and its total pressure less its static one.
    pub fn totals(&self) -> [f64; 2] {
        let (gamma, rise) = (self.gas.gamma, 0.5 * (self.gas.gamma - 1.0) * self.mach * self.mach);
        [1.0 + rise, libm::expm1(gamma / (gamma - 1.0) * libm::log1p(rise)) / gamma]
    }

    pub fn dynamic_pressure(&self) -> f64 {
        0.5 * self.mach * self.mach
    }

    pub fn pressure_coefficient(&self, pressure: f64) -> f64 {
        pressure / self.dynamic_pressure()
    }

    /// The axis about which a positive moment lifts the nose.
    pub fn span(&self) -> [f64; 3] {
        cross(self.up, ALONG)
    }

    pub fn primitives(&self) -> [f64; 5] {
        let [u, v, w] = scaled(self.direction, self.mach);
        [1.0, u, v, w, 0.0]
    }
}

fn gas(flow: &Flow, length: f64) -> Result<Gas> {
    let gamma = within("flow.gamma", flow.gamma.unwrap_or(1.4), 1.01..=3.0)?;
    let prandtl = positive("flow.prandtl", flow.prandtl())?;
    let temperature = positive("flow.temperature", flow.temperature())?;
    let viscosity = |reynolds| {
        positive("flow.reynolds", reynolds).map(|reynolds| ViscosityLaw {
            free: flow.mach * length / reynolds,
            sutherland: SUTHERLAND_TEMPERATURE / temperature,
            conduction: 1.0 / (prandtl * (gamma - 1.0)),
            fastest: (gamma / prandtl).max(4.0 / 3.0),
        })
    };
    let slowing = (flow.mach / LEAST_MACH).min(1.0);
    Ok(Gas { gamma, viscosity: flow.reynolds.map(viscosity).transpose()?, slowing })
}

fn closure(flow: &Flow, gas: &Gas) -> Result<Option<Closure>> {
    let model = match flow.turbulence() {
        Turbulence::Laminar => None,
        Turbulence::Sa => Some(Model::SpalartAllmaras),
        Turbulence::Sst => Some(Model::Sst),
    };
    let ratio = flow.viscosity_ratio.map(|ratio| within("flow.viscosity_ratio", ratio, 1e-6..=1e5));
    let intensity = flow.intensity.map(|share| within("flow.intensity", share, 1e-6..=0.5));
    let given = [ratio.transpose()?, intensity.transpose()?];
    if given[1].is_some() && model != Some(Model::Sst) {
        return Err(Error::setting(
            "flow.intensity",
            "only `flow.turbulence = \"sst\"` has one; `sa` takes `flow.viscosity_ratio`",
        ));
    }
    match (model, gas.viscosity.zip(flow.reynolds)) {
        (Some(model), Some((law, reynolds))) => {
            Ok(Some(Closure::new(model, [flow.mach, law.free, reynolds], given)))
        }
        (Some(_), None) => {
            Err(Error::setting("flow.turbulence", "a turbulence model needs `flow.reynolds`"))
        }
        (None, _) if given[0].is_some() => {
            Err(Error::setting("flow.viscosity_ratio", "the flow has no turbulence model"))
        }
        (None, _) => Ok(None),
    }
}

impl Flow {
    /// The flow with the angles that a mesh's file adds. As in SU2, a 2D mesh adds no sideslip.
    pub(crate) fn offset_by(&self, offsets: AngleOffsets, dimensions: usize) -> Self {
        let mut flow = self.clone();
        flow.alpha += offsets.alpha;
        if dimensions == 3 {
            flow.sideslip += offsets.sideslip;
        }
        flow
    }
}
