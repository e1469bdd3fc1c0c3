//! Profiles across a channel or a boundary layer: means over its periodic axes, also in wall units.

mod picture;
mod planes;

use std::array::from_fn;

use haloflux_core::Result;
use haloflux_core::comm::Comm;
use haloflux_core::grid::Axis;
use haloflux_core::space::{cross, dot, length};

use crate::problem::{Problem, WallRule};
use crate::statistics::Statistics;
use crate::store::FieldStore;
use crate::wall_loads::{WallLoads, WallMean};
use planes::{PlaneMean, plane_means};

pub(crate) const TABLE_FILE: &str = "profiles.csv";
pub(crate) const PICTURE_FILE: &str = "profiles.png";

/// The one axis that is not periodic, if it has a wall and others are.
pub(crate) fn normal_axis(problem: &Problem) -> Option<usize> {
    let axis = problem.walls.first()?.side.axis().index();
    let is_uniform = |other: usize| other == axis || problem.axes[other].is_periodic;
    (problem.dimensions() > 1 && (0..problem.dimensions()).all(is_uniform)).then_some(axis)
}

pub(crate) struct Profiles {
    axis: Axis,
    dimensions: usize,
    coordinates: Vec<f64>,
    planes: Vec<PlaneMean>,
    /// Each plane in the units of the nearer no-slip wall. It is empty if there is none.
    scaled: Vec<ScaledPlane>,
}

/// Velocities are over the friction velocity. Stresses are over the wall's shear, so they are
/// weighted by the mean density, as Morkovin's hypothesis has it.
#[derive(Clone, Copy, Debug, Default)]
struct ScaledPlane {
    /// The end of the axis at which its wall lies.
    end: usize,
    distance: f64,
    /// The distance in units of the plane's own density and viscosity.
    semi_local_distance: f64,
    /// The velocity along the wall's shear, relative to the wall.
    velocity: f64,
    /// Van Driest's integral of that, weighted by the root of the density.
    transformed_velocity: f64,
    /// The roots of the stresses along the shear, away from the wall, and across both.
    rms: [f64; 3],
    shear_stress: f64,
}

impl Profiles {
    /// Collective. They are also means over time if there are `statistics`, as the `loads` must then be.
    pub fn of(
        problem: &Problem,
        (store, statistics): (&FieldStore, Option<&Statistics>),
        loads: &WallLoads,
        comm: &dyn Comm,
    ) -> Result<Option<Self>> {
        let Some(axis) = normal_axis(problem) else { return Ok(None) };
        let planes = plane_means(problem, axis, (store, statistics), comm)?;
        let coordinates = problem.axes[axis].coordinates.clone();
        let walls = Vec::from_iter(loads.each(problem).filter(|(wall, _)| !wall.is_slip));
        let mut scaled = Vec::new();
        for (nth, &(wall, mean)) in walls.iter().enumerate() {
            let mut own = scale(problem, (wall, mean), &planes);
            if wall.side.end() == 1 {
                own.reverse();
            }
            let share = |nth: usize| (nth * planes.len()).div_ceil(walls.len());
            scaled.extend(&own[share(nth)..share(nth + 1)]);
        }
        let (axis, dimensions) = (Axis::ALL[axis], problem.dimensions());
        Ok(Some(Self { axis, dimensions, coordinates, planes, scaled }))
    }

    /// The name and the values of each column.
    pub fn columns(&self) -> Vec<(String, Vec<f64>)> {
        let mut all = vec![(self.axis.to_string(), self.coordinates.clone())];
        let mut add = |name: String, value: &dyn Fn(&PlaneMean) -> f64| {
            all.push((name, self.planes.iter().map(value).collect()));
        };
        let axes = || Axis::ALL.into_iter().take(self.dimensions);
        axes().for_each(|axis| add(format!("velocity_{axis}"), &|own| own.velocity[axis.index()]));
        add("density".into(), &|own| own.density);
        add("pressure".into(), &|own| own.pressure);
        add("temperature".into(), &|own| own.temperature);
        add("temperature_variance".into(), &|own| own.temperature_variance);
        for (one, other) in
            axes().flat_map(|one| axes().skip(one.index()).map(move |other| (one, other)))
        {
            let name = format!("velocity_covariance_{one}{other}");
            add(name, &|own| own.covariance[one.index()][other.index()]);
        }
        let mut add = |name: &str, value: fn(&ScaledPlane) -> f64| {
            all.push((name.into(), self.scaled.iter().map(value).collect()));
        };
        add("y_plus", |own| own.distance);
        add("y_star", |own| own.semi_local_distance);
        add("u_plus", |own| own.velocity);
        add("u_van_driest", |own| own.transformed_velocity);
        add("u_rms_plus", |own| own.rms[0]);
        add("v_rms_plus", |own| own.rms[1]);
        add("w_rms_plus", |own| own.rms[2]);
        add("uv_plus", |own| own.shear_stress);
        all.retain(|(_, values)| !values.is_empty());
        all
    }

    pub fn table(&self) -> String {
        let (names, columns): (Vec<_>, Vec<_>) = self.columns().into_iter().unzip();
        let line = |row: usize| Vec::from_iter(columns.iter().map(|own| format!("{:?}", own[row])));
        [names]
            .into_iter()
            .chain((0..self.planes.len()).map(line))
            .map(|cells| cells.join(",") + "\n")
            .collect()
    }
}

/// All `planes` in the units of one wall, from that wall on. Without friction they are zero.
fn scale(
    problem: &Problem,
    (wall, mean): (&WallRule, WallMean),
    planes: &[PlaneMean],
) -> Vec<ScaledPlane> {
    let (axis, end) = (wall.side.axis().index(), wall.side.end());
    let (shear, friction) = (length(mean.shear), mean.friction_velocity());
    let mut last = ScaledPlane { end, ..ScaledPlane::default() };
    if friction == 0.0 {
        return vec![last; planes.len()];
    }
    let along = mean.shear.map(|part| part / shear);
    let away = from_fn(|nth| if nth == axis { wall.step_inwards.signum() } else { 0.0 });
    let mut last_weight = 1.0;
    let scaled = |nth: usize| {
        let point = [nth, planes.len() - 1 - nth][end];
        let (plane, coordinate) = (&planes[point], problem.axes[axis].coordinates[point]);
        let distance = mean.plus((coordinate - problem.ends(axis)[end]).abs());
        let stress = |one: [f64; 3], other: [f64; 3]| {
            plane.density * dot(one, plane.covariance.map(|row| dot(row, other))) / shear
        };
        let velocity = (dot(plane.velocity, along) - dot(mean.velocity, along)) / friction;
        let weight = (plane.density / mean.density).sqrt();
        let gain = 0.5 * (weight + last_weight) * (velocity - last.velocity);
        last_weight = weight;
        last = ScaledPlane {
            end,
            distance,
            semi_local_distance: distance * weight * mean.viscosity / plane.viscosity,
            velocity,
            transformed_velocity: last.transformed_velocity + gain,
            rms: [along, away, cross(along, away)].map(|way| stress(way, way).max(0.0).sqrt()),
            shear_stress: stress(along, away),
        };
        last
    };
    (0..planes.len()).map(scaled).collect()
}
