//! Pressure and shear on the triangles of a body, as any solver hands them to the output.

use haloflux_core::space::{cross, difference, dot, length, scaled};

use crate::{FieldInfo, FieldKind};

/// What the flow does to a piece of a wall, in the case's units.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct WallLoad {
    /// The pressure.
    pub pressure: f64,
    /// The pressure over that of the undisturbed stream at the same height.
    pub overpressure: f64,
    /// The shear stress, in the direction in which it pulls the wall.
    pub shear: [f64; 3],
    /// The wall's temperature, if the flow has heat.
    pub temperature: f64,
    /// The heat that enters the fluid, in W/m².
    pub heat_flux: f64,
}

/// A triangle of a wall. In 2D it is a line, and its third corner does not count.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct WallFacet {
    /// Anticlockwise, as seen from the fluid. In 2D the fluid is on the right.
    pub corners: [[f64; 3]; 3],
    /// The distance from the wall to the first values in the fluid.
    pub height: f64,
    /// The load now, and its mean over time.
    pub loads: [WallLoad; 2],
}

/// One rank's share of the walls of a flow.
#[derive(Clone, Debug)]
pub struct WallSurface {
    /// 2 or 3.
    pub dimensions: usize,
    /// Each is on one rank.
    pub facets: Vec<WallFacet>,
    /// Whether the facets have means.
    pub has_means: bool,
    /// Whether they have a temperature and a heat flux.
    pub has_heat: bool,
    /// The fluid's density.
    pub density: f64,
    /// The fluid's kinematic viscosity.
    pub viscosity: f64,
    /// The speed to which cp refers, if there is one.
    pub speed: Option<f64>,
    /// The directions of the drag and of the lift.
    pub axes: [[f64; 3]; 2],
    /// Whether it is in SI units.
    pub is_si: bool,
}

/// The names of the fields, now and as means.
const NAMES: [[&str; 6]; 2] = [
    ["pressure", "cp", "wall_shear", "y_plus", "temperature", "heat_flux"],
    [
        "pressure_mean",
        "cp_mean",
        "wall_shear_mean",
        "y_plus_mean",
        "temperature_mean",
        "heat_flux_mean",
    ],
];

/// One of the fields on a wall.
#[derive(Clone, Copy)]
pub(crate) struct WallField {
    pub info: FieldInfo,
    /// The field's row and column in [`NAMES`].
    place: [usize; 2],
}

impl WallSurface {
    /// The file for ParaView, and the picture.
    pub const FILES: [&str; 2] = ["surface.vtu", "surface.png"];

    pub(crate) fn fields(&self) -> Vec<WallField> {
        let stress = if self.is_si { "Pa" } else { "lattice units" };
        let field = |[moment, nth]: [usize; 2]| {
            let kind = if nth == 2 { FieldKind::Vector } else { FieldKind::Scalar };
            WallField {
                info: FieldInfo::new(
                    NAMES[moment][nth],
                    [stress, "", stress, "", "K or °C", "W/m²"][nth],
                    kind,
                ),
                place: [moment, nth],
            }
        };
        let places = (0..=usize::from(self.has_means)).flat_map(|moment| {
            (0..if self.has_heat { 6 } else { 4 }).map(move |nth| [moment, nth])
        });
        places.filter(|place| place[1] != 1 || self.speed.is_some()).map(field).collect()
    }

    /// The fields that a picture shows: cp or else the pressure, and the shear, or with heat the temperature and the flux. They are the means, if there are such.
    pub(crate) fn pictured_fields(&self) -> [WallField; 2] {
        let fields = self.fields();
        let first = fields.len() - if self.has_heat { 2 } else { 3 };
        [fields[first], fields[first + 1]]
    }

    /// A scalar is the first of the three.
    pub(crate) fn value(
        &self,
        WallField { place: [moment, nth], .. }: WallField,
        facet: &WallFacet,
    ) -> [f64; 3] {
        let WallLoad { pressure, overpressure, shear, temperature, heat_flux } =
            facet.loads[moment];
        let scalar = match nth {
            0 => pressure,
            1 => {
                overpressure / (0.5 * self.density * self.speed.map_or(1.0, |speed| speed * speed))
            }
            2 => return shear,
            3 => (length(shear) / self.density).sqrt() * facet.height / self.viscosity,
            4 => temperature,
            _ => heat_flux,
        };
        [scalar, 0.0, 0.0]
    }
}

impl WallFacet {
    /// The normal into the fluid of a facet with these `corners`, as long as that is large.
    pub fn normal([a, b, c]: [[f64; 3]; 3], dimensions: usize) -> [f64; 3] {
        match dimensions {
            2 => cross(difference(b, a), [0.0, 0.0, 1.0]),
            _ => scaled(cross(difference(b, a), difference(c, a)), 0.5),
        }
    }

    /// The middle of a facet with these `corners`.
    pub fn center(corners: [[f64; 3]; 3], dimensions: usize) -> [f64; 3] {
        let weights = [1.0, 1.0, f64::from(dimensions == 3)];
        [0, 1, 2].map(|axis| dot(corners.map(|corner| corner[axis]), weights) / dimensions as f64)
    }
}
