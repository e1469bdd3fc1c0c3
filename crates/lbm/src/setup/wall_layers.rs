//! Which walls have a turbulent boundary layer that the grid does not resolve, and how thick that is.

use std::f64::consts::{E, PI};

use haloflux_core::grid::{BoxSide, Domain};
use haloflux_core::space::{Bounds, dot, length, scaled};
use haloflux_core::{Error, Result};
use haloflux_input::values::positive_if_given;

use super::sides::{Condition, Setting};
use crate::model::{SOLID, WallLaw, WallProfile, extent};
use crate::shapes::{Bodies, Body, OpeningOutline};

/// A duct is turbulent from this Reynolds number on its width, and a layer on a body from this one on its length.
pub(super) const TURBULENT_DUCT: f64 = 4000.0;
const TURBULENT_BODY: f64 = 3e5;
/// The edge of a cell in wall units, from which the model begins to count, and counts fully.
const UNRESOLVED: [f64; 2] = [4.0, 10.0];
/// Escudier's greatest mixing length, over the layer's thickness.
const OUTER_LENGTH: f64 = 0.09;
/// The thinnest layer that the grid can hold, in cells.
const LEAST_THICKNESS: f64 = 4.0;
/// The mixing length fades out between a layer's depth and so many times that.
const FADED: f64 = 1.5;

/// The boundary layers of one kind of wall, in lattice units.
#[derive(Clone, Copy, Debug)]
pub(crate) struct WallLayer {
    /// Where it is greatest. It may be less than the grid holds.
    pub thickness: f64,
    /// How far out its eddies are modelled, if that is not through its thickness.
    depth: Option<f64>,
    /// For a layer that grows from the inlet: the share of its whole way that each cell along an axis adds, and that at the origin.
    growth: Option<([f64; 3], f64)>,
    pub profile: WallProfile,
    /// The model's share: from 0, where the finest cells resolve the wall, to 1.
    pub strength: f64,
}

/// The layers of the walls that guide the stream, and of the bodies in it.
#[derive(Clone, Debug, Default)]
pub(crate) struct WallLayers {
    pub layers: [Option<WallLayer>; 2],
    /// The place of the layer of each of the [`Bodies`] among the layers.
    pub of_solids: Vec<usize>,
    /// The diameter of a pipe whose wall is modelled.
    pub pipe_width: Option<f64>,
}

/// What the layers follow from, in lattice units.
#[derive(Clone, Copy)]
pub(super) struct Stream<'a> {
    pub bodies: &'a Bodies,
    pub sides: &'a [Condition; 6],
    pub sections: &'a [OpeningOutline],
    pub viscosity: f64,
    pub speed: Option<f64>,
    pub force: f64,
    /// What `resolution` refers to.
    pub length: f64,
    /// The finest cells along one of these.
    pub ratio: f64,
}

impl WallLayer {
    /// The farthest that it changes anything.
    pub fn reach(&self) -> f64 {
        FADED * self.depth.unwrap_or(self.thickness.max(LEAST_THICKNESS))
    }

    /// The square of the mixing length at a `point`, which is at this `distance` from the wall.
    pub fn squared_length(&self, point: [f64; 3], distance: f64) -> f64 {
        let way = self
            .growth
            .map_or(1.0, |(per_cell, start)| (start + dot(per_cell, point)).clamp(0.0, 1.0));
        let thickness = (self.thickness * libm::pow(way, 0.8)).max(LEAST_THICKNESS);
        let length = self.profile.mixing_length(distance).min(OUTER_LENGTH * thickness);
        let fading = (FADED - distance / self.depth.unwrap_or(thickness)) / (FADED - 1.0);
        self.strength * length * length * fading.clamp(0.0, 1.0)
    }
}

impl WallLayers {
    pub(super) fn new(
        Setting { config, domain, units, drive, .. }: Setting,
        stream: Stream,
    ) -> Result<Self> {
        let depth =
            positive_if_given("wall_layer", config.wall_layer)?.map(|depth| depth / units.cell);
        let is_through = stream.has_openings() || stream.force > 0.0;
        if !config.wall_model.unwrap_or(is_through) {
            return Ok(Self::default());
        }
        let (law, is_wanted, Stream { bodies, viscosity, .. }) =
            (WallLaw::new(), config.wall_model == Some(true), stream);
        let along = |bounds: Bounds| {
            dot(bounds.intersect(&extent(domain)).edges(), drive.direction.map(f64::abs))
        };
        let has_inlet = config.has_inlet();
        let guides = |body: &Body| {
            body.is_duct()
                || has_inlet && body.mark == SOLID
                || along(body.bounds()) >= along(extent(domain))
        };
        let obstacles = bodies
            .all
            .iter()
            .filter(|body| !guides(body))
            .map(|body| along(body.bounds()))
            .reduce(f64::max);

        let (half_width, is_enclosed) = stream.half_width(domain, drive.direction);
        let is_pipe = bodies.has_duct() && units.dimensions == 3;
        let is_clear = obstacles.is_none() && !bodies.has_sample() && !stream.has_openings();
        // A force alone is held by the walls' stress. The mean speed of a logarithmic profile is that at 1/e of its height.
        let hydraulic_radius = half_width * if is_pipe { 0.5 } else { 1.0 };
        let forced = (is_clear && stream.force > 0.0 && half_width.is_finite())
            .then(|| law.speed(stream.force * hydraulic_radius, half_width / E, viscosity));
        let Some(speed) = forced.or(stream.speed) else {
            let problem = "it needs the flow's typical speed, from which the boundary layers follow: give `speed`";
            return if is_wanted {
                Err(Error::setting("wall_model", problem))
            } else {
                Ok(Self::default())
            };
        };
        let layer = |run: f64, most: f64| {
            // Prandtl's thickness of a turbulent layer at the end of a plate.
            let thickness =
                (0.37 * libm::pow(run, 0.8) * libm::pow(viscosity / speed, 0.2)).min(most);
            let viscous_length = viscosity / law.stress(speed, thickness / E, viscosity).sqrt();
            let share = (1.0 / (viscous_length * stream.ratio) - UNRESOLVED[0])
                / (UNRESOLVED[1] - UNRESOLVED[0]);
            let strength = share.clamp(0.0, 1.0);
            (strength > 0.0).then(|| WallLayer {
                thickness,
                depth,
                growth: None,
                profile: WallProfile::new(&law, viscous_length),
                strength,
            })
        };
        let is_long = |run: f64| is_wanted || speed * run >= TURBULENT_BODY * viscosity;
        let run = if stream.has_openings() { along(extent(domain)) } else { f64::INFINITY };
        let is_wide = is_wanted || 2.0 * speed * half_width >= TURBULENT_DUCT * viscosity;
        let is_turbulent = half_width.is_finite() && is_wide && (is_enclosed || is_long(run));
        let of_bodies =
            obstacles.filter(|&run| is_long(run)).and_then(|run| layer(run, half_width));
        // A floor's layer starts at the inlet. One that meets another has no such simple shape.
        let start = extent(domain)
            .corners()
            .map(|corner| dot(corner, drive.direction))
            .into_iter()
            .fold(0.0, f64::min);
        let growth = (!is_enclosed && run.is_finite())
            .then(|| (scaled(drive.direction, 1.0 / run), -start / run));
        let of_walls = is_turbulent
            .then(|| layer(run, half_width))
            .flatten()
            .map(|own| WallLayer { growth, ..own });
        Ok(Self {
            layers: [of_walls, of_bodies],
            of_solids: bodies.all.iter().map(|body| usize::from(!guides(body))).collect(),
            pipe_width: (is_pipe && of_walls.is_some()).then_some(2.0 * half_width),
        })
    }

    pub fn are_modelled(&self) -> bool {
        self.layers.iter().any(Option::is_some)
    }
}

impl Stream<'_> {
    fn has_openings(&self) -> bool {
        !self.sections.is_empty() || !self.bodies.caps.is_empty()
    }

    /// The most that a layer on the guiding walls can grow to, and whether it then meets another. It is infinite without such walls.
    fn half_width(&self, domain: &Domain, direction: [f64; 3]) -> (f64, bool) {
        if self.bodies.has_duct() {
            let of_area =
                |area: f64| if domain.dimensions() == 3 { (area / PI).sqrt() } else { 0.5 * area };
            let of_openings = self
                .sections
                .iter()
                .map(OpeningOutline::area)
                .chain(self.bodies.caps.iter().map(|cap| cap.area))
                .map(of_area)
                .reduce(f64::max);
            return (self.bodies.duct_radius().or(of_openings).unwrap_or(0.5 * self.length), true);
        }
        let is_across = |&axis: &usize| {
            !domain.is_periodic(axis) && 2.0 * direction[axis].abs() < length(direction)
        };
        let gaps = (0..domain.dimensions()).filter(is_across).map(|axis| {
            let walls =
                (0..2).filter(|&end| self.sides[BoxSide::at(axis, end).number()].is_wall()).count();
            (domain.shape()[axis] as f64 / walls as f64, walls == 2)
        });
        let (least, is_enclosed) = gaps
            .fold((f64::INFINITY, false), |(least, any), (gap, is)| (gap.min(least), any || is));
        let has_walls =
            self.bodies.all.iter().any(|body| body.is_in_the_flow() && body.mark == SOLID);
        (
            if least.is_infinite() && has_walls && self.has_openings() {
                0.5 * self.length
            } else {
                least
            },
            is_enclosed,
        )
    }
}
