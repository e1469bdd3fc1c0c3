//! The scales of the coefficients, and the results of a load.

use haloflux_core::Result;
use haloflux_core::grid::Axis;
use haloflux_core::space::{difference, dot, scaled, sum};
use haloflux_input::phrases::nine_digits;
use haloflux_input::values::vector_if_given;
use haloflux_input::{BodySize, Scene, SideKind};

use super::Forces;
use crate::diagnostics::Diagnostics;
use crate::loads::load_statistics;

/// A body that is thinner across the stream than this share of its length along it is a flat plate.
pub const FLAT: f64 = 0.025;

/// What loads are measured against, in the units of the [`Scene`].
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct Reference {
    /// 2 or 3.
    pub dimensions: usize,
    /// The unit vectors of drag, lift and side force.
    pub axes: [[f64; 3]; 3],
    /// `None` if nothing gives a speed. There are no coefficients then.
    pub speed: Option<f64>,
    /// The length of the Reynolds and Strouhal numbers.
    pub length: f64,
    /// `None` if there is no body. There are no coefficients then.
    pub area: Option<f64>,
    /// The point about which torque is taken.
    pub center: [f64; 3],
    /// The force of the fluid at rest, which is no part of the coefficients.
    pub buoyancy: [f64; 3],
}

impl Forces {
    /// The table's values, and the defaults for the rest. Without a body there is no `size`, and
    /// the length is the domain's least width between walls.
    pub fn reference(&self, scene: &Scene, size: Option<BodySize>) -> Result<Reference> {
        let dimensions = scene.dimensions;
        self.validate(dimensions)?;
        let axes = self.axes(scene)?;
        let width = size.and_then(|size| body_width(scene, axes, size));
        let length = self.length.or(width).unwrap_or_else(|| domain_width(scene));
        let area = size.map(|BodySize { extents: [along, up, side], frontal_area }| {
            let planform = if dimensions == 2 { along } else { along * up.max(side) };
            self.area.unwrap_or(match self.length {
                Some(length) if dimensions == 2 => length,
                _ if frontal_area > FLAT * planform => frontal_area,
                Some(length) => length * up.max(side),
                None => planform,
            })
        });
        let middle = scene.body.map_or(scene.domain, |body| body.intersect(&scene.domain)).center();
        Ok(Reference {
            dimensions,
            axes,
            speed: self.speed.or(scene.speed.filter(|&speed| speed > 0.0 && speed.is_finite())),
            length,
            area: area.filter(|&area| area > 0.0),
            center: vector_if_given("forces.center", &self.center, dimensions)?.unwrap_or(middle),
            buoyancy: [0.0; 3],
        })
    }
}

/// The whole body's least width across the stream that is no span, or the length of a flat plate.
fn body_width(scene: &Scene, axes: [[f64; 3]; 3], size: BodySize) -> Option<f64> {
    let nearest_axis = |nth: usize| {
        let share = |axis: &usize| axes[nth][*axis].abs();
        (0..3).max_by(|one, other| share(one).total_cmp(&share(other))).unwrap_or(0)
    };
    let widths = (1..scene.dimensions).map(|nth| (nearest_axis(nth), size.extents[nth]));
    let own = widths.filter(|&(axis, _)| !scene.is_span(axis));
    let whole = own.map(|(axis, width)| if scene.is_halved(axis) { 2.0 * width } else { width });
    let least = whole.reduce(f64::min)?;
    Some(if least > FLAT * size.extents[0] { least } else { size.extents[0] })
        .filter(|&width| width > 0.0)
}

/// The least edge between walls, or else along which the flow does not repeat, or else of all.
fn domain_width(scene: &Scene) -> f64 {
    let least = |counts: &dyn Fn(&usize) -> bool| {
        (0..scene.dimensions).filter(counts).map(|axis| scene.domain.edges()[axis]).reduce(f64::min)
    };
    least(&|&axis| scene.sides[axis].contains(&SideKind::Wall))
        .or(least(&|&axis| !scene.repeats(axis)))
        .or(least(&|&axis| scene.sides[axis][0] != SideKind::Periodic))
        .or(least(&|_| true))
        .unwrap_or(1.0)
}

impl Reference {
    /// What its columns refer to, as [`Description::references`](crate::Description::references) lists
    /// it, for the body with this name.
    pub fn in_words(&self, body: &str) -> Vec<(String, String)> {
        let entry = |key, values: &[f64]| (format!("the {key} of {body}"), nine_digits(values));
        let of_coefficients = self.speed.zip(self.area).map(|(speed, area)| {
            [entry("speed and area", &[speed, area]), entry("axes", self.axes.as_flattened())]
        });
        of_coefficients.into_iter().flatten().chain([entry("center", &self.center)]).collect()
    }

    /// `cd`, `cl` and in 3D `cs`, if there is a body and a speed.
    pub fn coefficients(&self, density: f64, force: [f64; 3]) -> Vec<(&'static str, f64)> {
        let Some((speed, area)) = self.speed.zip(self.area) else { return Vec::new() };
        let force = difference(force, self.buoyancy);
        let values =
            self.axes.map(|axis| dot(force, axis) / (0.5 * density * speed * speed * area));
        ["cd", "cl", "cs"].into_iter().zip(values).take(self.dimensions).collect()
    }

    /// The coefficients, forces and torques of a `load`: three forces, and then three torques.
    pub fn results(&self, density: f64, load: &[f64; 6]) -> Diagnostics {
        let [x, y, z, torque @ ..] = *load;
        let mut results = Diagnostics::from_iter(self.coefficients(density, [x, y, z]));
        let forces = ["force_x", "force_y", "force_z"].into_iter().zip([x, y, z]);
        results.extend(forces.take(self.dimensions));
        let torques = ["torque_x", "torque_y", "torque_z"].into_iter().zip(torque);
        results.extend(torques.skip(if self.dimensions == 2 { 2 } else { 0 }));
        results
    }

    /// The parts that pressure and friction make of the drag and the force, in the last of some `samples`, and if there are
    /// several their means. Each sample is a force and its friction. Those with NaN in them have been lost.
    pub fn split(&self, density: f64, samples: impl Iterator<Item = [[f64; 3]; 2]>) -> Diagnostics {
        let known = Vec::from_iter(
            samples.filter(|sample| !sample.as_flattened().iter().any(|part| part.is_nan())),
        );
        let mean = [0, 1].map(|part| {
            scaled(
                known.iter().map(|sample| sample[part]).fold([0.0; 3], sum),
                1.0 / known.len() as f64,
            )
        });
        let mut results = Diagnostics::default();
        for (suffix, [force, friction]) in [""]
            .into_iter()
            .zip(known.last().copied())
            .chain((known.len() > 1).then_some(("_mean", mean)))
        {
            let parts = [
                ("pressure", difference(force, friction), [0.0; 3]),
                ("friction", friction, self.buoyancy),
            ];
            for (name, part, at_rest) in parts {
                let drag =
                    self.coefficients(density, sum(part, at_rest)).first().map(|drag| drag.1);
                results.extend(drag.map(|drag| (format!("cd_{name}{suffix}"), drag)));
                let forces = Axis::ALL.into_iter().zip(part).take(self.dimensions);
                results.extend(
                    forces.map(|(axis, along)| (format!("{name}_force_{axis}{suffix}"), along)),
                );
            }
        }
        results
    }

    /// The means, spreads and Strouhal number of `loads` that are `interval` apart in time.
    pub fn statistics(
        &self,
        density: f64,
        loads: impl Iterator<Item = [f64; 6]>,
        interval: f64,
    ) -> Diagnostics {
        let names = self.results(density, &[0.0; 6]).0.into_iter();
        let mut signals = Vec::from_iter(names.map(|(name, _)| (name, Vec::new())));
        for load in loads {
            let values = self.results(density, &load).0;
            signals.iter_mut().zip(values).for_each(|(signal, value)| signal.1.push(value.1));
        }
        let transit = self.speed.map(|speed| self.length / (speed * interval));
        load_statistics(&signals, self.coefficients(density, [0.0; 3]).len(), transit)
    }
}

#[cfg(test)]
mod tests {
    use haloflux_core::space::Bounds;

    use super::*;

    #[test]
    fn the_length_is_no_periodic_width_and_a_channel_has_no_coefficients() {
        let mut scene = Scene::new(3, Bounds { min: [0.0; 3], max: [40.0, 10.0, 1.0] });
        scene.sides = [[SideKind::Open; 2], [SideKind::Wall; 2], [SideKind::Periodic; 2]];
        scene.speed = Some(1.0);
        let reference = Forces::default().reference(&scene, None).unwrap();
        assert_eq!(reference.length, 10.0);
        assert_eq!(reference.coefficients(1.0, [1.0; 3]), []);
    }

    #[test]
    fn half_a_body_has_the_length_of_the_whole_and_half_its_area() {
        let mut scene = Scene::new(2, Bounds { min: [0.0; 3], max: [40.0, 10.0, 0.0] });
        let (forces, half) =
            (Forces::default(), Bounds { min: [5.0, 0.0, 0.0], max: [7.0, 1.0, 0.0] });
        (scene.sides[1][0], scene.body) = (SideKind::Mirror, Some(half));
        let size = BodySize::of_box(&half, forces.axes(&scene).unwrap());
        let reference = forces.reference(&scene, Some(size)).unwrap();
        assert_eq!((reference.length, reference.area), (2.0, Some(1.0)));
    }
}
