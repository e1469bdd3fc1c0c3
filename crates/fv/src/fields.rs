//! The fields that files and pictures show. All are ratios to the free stream.

use haloflux_core::space::{length, scaled};
use haloflux_io::{FieldInfo, FieldKind};

use crate::free_stream::FreeStream;
use crate::lanes::NodeRow;

/// The last two are a turbulent flow's.
static FIELDS: [FieldInfo; 8] = [
    FieldInfo::new("mach", "", FieldKind::Scalar),
    FieldInfo::new("cp", "", FieldKind::Scalar),
    FieldInfo::new("density", "", FieldKind::Scalar),
    FieldInfo::new("velocity", "", FieldKind::Vector),
    FieldInfo::new("pressure", "", FieldKind::Scalar),
    FieldInfo::new("temperature", "", FieldKind::Scalar),
    FieldInfo::new("eddy_viscosity", "", FieldKind::Scalar),
    FieldInfo::new("wall_distance", "", FieldKind::Scalar),
];

pub(crate) fn fields(stream: &FreeStream) -> &'static [FieldInfo] {
    &FIELDS[..if stream.turbulence.is_some() { 8 } else { 6 }]
}

/// The gas at a node, over that of the free stream.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct NodeState {
    /// Where it is.
    pub point: [f64; 3],
    /// Over the free stream's.
    pub density: f64,
    /// Over the free stream's speed.
    pub velocity: [f64; 3],
    /// Over the free stream's.
    pub pressure: f64,
    /// Over the free stream's.
    pub temperature: f64,
    /// The pressure coefficient.
    pub cp: f64,
    /// The Mach number.
    pub mach: f64,
    /// Over the free stream's own viscosity. It is zero without a turbulence model.
    pub eddy_viscosity: f64,
    /// To the nearest no-slip wall. It is zero without a turbulence model.
    pub wall_distance: f64,
}

impl NodeState {
    pub(crate) fn of(stream: &FreeStream, row: &NodeRow, point: [f64; 3]) -> Self {
        let [density, u, v, w, pressure] = row.primitives();
        Self {
            point,
            density,
            velocity: scaled([u, v, w], 1.0 / stream.mach),
            pressure: 1.0 + stream.gas.gamma * pressure,
            temperature: row.temperature(&stream.gas),
            cp: stream.pressure_coefficient(pressure),
            mach: length([u, v, w]) / row.temperature(&stream.gas).sqrt(),
            eddy_viscosity: 0.0,
            wall_distance: 0.0,
        }
    }

    /// One of the [`FIELDS`].
    pub(crate) fn field(&self, field: usize) -> [f64; 3] {
        let scalar = match FIELDS[field].name {
            "mach" => self.mach,
            "cp" => self.cp,
            "density" => self.density,
            "velocity" => return self.velocity,
            "pressure" => self.pressure,
            "eddy_viscosity" => self.eddy_viscosity,
            "wall_distance" => self.wall_distance,
            _ => self.temperature,
        };
        [scalar, 0.0, 0.0]
    }
}
