//! Draws profiles, and those of a turbulent channel beside a reference.

use haloflux_core::Result;
use haloflux_io::Columns;
use haloflux_io::picture::{Curve, Figure, Panel, Scale, Stroke};

use super::{Profiles, ScaledPlane};

/// Incompressible channels, from Lee and Moser, J. Fluid Mech. 774 (2015) 395.
const REFERENCE: &str = include_str!("lee_moser.csv");
/// A flow whose Reynolds stress reaches this share of the wall's shear is turbulent.
const TURBULENT_STRESS: f64 = 0.1;

impl Profiles {
    pub fn picture(&self, title: &str) -> Result<Vec<u8>> {
        let axis = self.axis.to_string();
        let curve = |name: &str, values: &mut dyn Iterator<Item = f64>| {
            Curve::new(
                name,
                Stroke::Line,
                self.coordinates.iter().zip(values).map(|(&at, value)| [at, value]),
            )
        };
        let tangents = ["x", "y", "z"].into_iter().enumerate().take(self.dimensions);
        let velocities =
            tangents.filter(|(nth, _)| *nth != self.axis.index()).map(|(nth, name)| {
                curve(
                    &format!("along {name}"),
                    &mut self.planes.iter().map(|own| own.velocity[nth]),
                )
            });
        let temperature = curve("", &mut self.planes.iter().map(|own| own.temperature));
        let mut panels = vec![
            Panel::new(&axis, "mean velocity", velocities.collect()),
            Panel::new(&axis, "mean temperature", vec![temperature]),
        ];
        let end = self.scaled.first().map(|plane| plane.end);
        let near = self.scaled.iter().filter(|own| Some(own.end) == end && own.distance > 0.0);
        let near = Vec::from_iter(near.copied());
        if !near.is_empty() {
            panels.extend(in_wall_units(&near)?);
        }
        Figure::new(title, panels).to_png()
    }
}

/// The velocity and the stresses of the planes beside one wall.
fn in_wall_units(planes: &[ScaledPlane]) -> Result<[Panel; 2]> {
    let ours = |name: &str, point: fn(&ScaledPlane) -> [f64; 2]| {
        Curve::new(name, Stroke::Line, planes.iter().map(point))
    };
    let mut velocities = vec![ours("haloflux", |own| [own.distance, own.transformed_velocity])];
    let mut stresses = vec![
        ours("u rms", |own| [own.semi_local_distance, own.rms[0]]),
        ours("v rms", |own| [own.semi_local_distance, own.rms[1]]),
        ours("w rms", |own| [own.semi_local_distance, own.rms[2]]),
        ours("uv", |own| [own.semi_local_distance, own.shear_stress]),
    ];
    if planes.iter().any(|own| -own.shear_stress > TURBULENT_STRESS) {
        let reynolds = planes.iter().map(|own| own.semi_local_distance).fold(0.0, f64::max);
        let table = Columns::parse("the reference channels", REFERENCE)?;
        let columns = (0..7).map(|column| table.numbers(column)).collect::<Result<Vec<_>>>()?;
        let gap = |theirs: &f64| libm::log(theirs / reynolds).abs();
        let nearest =
            columns[0].iter().copied().min_by(|one, other| gap(one).total_cmp(&gap(other)));
        let rows = (0..columns[0].len()).filter(|&row| Some(columns[0][row]) == nearest);
        let theirs = |column: usize| {
            Vec::from_iter(rows.clone().map(|row| [columns[1][row], columns[column][row]]))
        };
        let name = format!("Lee and Moser, Re_tau {}", nearest.unwrap_or_default());
        velocities.push(Curve::new(name, Stroke::Dots, theirs(2)));
        stresses.push(Curve::new("Lee and Moser", Stroke::Dots, (3..7).flat_map(theirs)));
    }
    Ok([
        Panel::scaled(("y+", Scale::Log), ("u+, by van Driest", Scale::Linear), velocities),
        Panel::new("y*", "Reynolds stresses in wall units", stresses),
    ])
}
