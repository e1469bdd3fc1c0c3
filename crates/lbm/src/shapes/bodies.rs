//! All the solids of a case, and what can be told of them for a grid of any size.

use std::array::from_fn;

use haloflux_core::grid::{Axis, BoxSide, Domain, Index, Levels, Patch};
use haloflux_core::sorting::sort_by_key;
use haloflux_core::space::{Bounds, difference};
use haloflux_core::{Error, Result};
use haloflux_input::values::vector_if_given;
use haloflux_io::Inputs;
use haloflux_io::picture::Sketch;
use haloflux_run::Context;

use super::body::{Body, Form, within_solid};
use super::caps::Cap;
use super::movers::Mover;
use super::{names, voxels};
use crate::config::{CurvedWalls, LbmConfig};
use crate::model::{FIRST_NAMED, FLUID, SOLID, Units, extent, gap_to};

#[derive(Clone, Debug)]
pub(crate) struct Bodies {
    /// Ducts first, which is the order of painting.
    pub(crate) all: Vec<Body>,
    /// The bodies that cross the cells, whose solids are not among `all`.
    pub movers: Vec<Mover>,
    /// The round bodies that only spin, whose solids are.
    pub spinners: Vec<Mover>,
    /// The caps, in the order of their names.
    pub caps: Vec<Cap>,
    /// The names of the measured bodies, in the order of their marks.
    pub names: Vec<String>,
    /// Whether links end on the shapes themselves, and there is a shape.
    pub are_curved: bool,
    pub(super) domain: Domain,
    /// How much longer whole cells have made the domain along each axis, in cells.
    pub(crate) rounding: [f64; 3],
    /// The point of `forces.center`, on the lattice.
    center: Option<[f64; 3]>,
}

/// What the cells of a solid hold, if it is part of the `nth` measured body.
fn mark(nth: Option<usize>, body: &Body) -> Result<u8> {
    let Some(nth) = nth else {
        let problem = "only a body with a `name` has coefficients";
        return body.given_area.map_or(Ok(SOLID), |_| Err(Error::setting("area", problem)));
    };
    let too_many = format!("at most {} bodies have names", u8::MAX - FIRST_NAMED + 1);
    u8::try_from(usize::from(FIRST_NAMED) + nth).map_err(|_| Error::setting("name", too_many))
}

impl Bodies {
    /// Checks the solids without painting them. `rounding` is what whole cells added to the domain.
    pub fn new(
        config: &LbmConfig,
        inputs: &Inputs,
        (domain, units, rounding): (Domain, Units, [f64; 3]),
        measured_as: &[Option<String>],
    ) -> Result<Self> {
        let mut all = Body::all(config, &units, inputs)?;
        let moving = Mover::all(config, (&all, measured_as), extent(&domain))?;
        let (spinners, movers): (Vec<_>, Vec<_>) =
            moving.into_iter().partition(Mover::keeps_its_cells);
        let (mut at_rest, mut crosses) = (measured_as.to_vec(), vec![false; all.len()]);
        for part in movers.iter().flat_map(|own| &own.parts) {
            (at_rest[part.number], crosses[part.number]) = (None, true);
        }
        let mut names = names::measured(config, &at_rest);
        names.retain(|name| at_rest.iter().flatten().any(|own| own == name));
        for (body, name) in all.iter_mut().zip(&at_rest) {
            let nth = names.iter().position(|own| Some(own) == name.as_ref());
            if !crosses[body.number] {
                body.mark = mark(nth, body).map_err(within_solid(body.number))?;
            }
            match &body.form {
                Form::Filling(sample) => voxels::check(inputs, &domain, sample),
                Form::Stl(stl) => stl.require_near(),
                Form::Convex(_) | Form::Scan(_) => Ok(()),
            }
            .map_err(within_solid(body.number))?;
        }
        all.retain(|body| !crosses[body.number]);
        sort_by_key(&mut all, |body| !body.is_duct());
        let is_wanted = config.curved_walls.map_or(units.is_si || !spinners.is_empty(), |walls| {
            walls == CurvedWalls::Interpolated
        });
        let are_curved =
            is_wanted && all.iter().any(|body| matches!(body.form, Form::Convex(_) | Form::Stl(_)));
        let center = vector_if_given("forces.center", &config.forces.center, units.dimensions)?;
        let center = center.map(|point| units.in_cells(point));
        let caps = Cap::all(config, &all, &units, (extent(&domain).widened(0.5), 1.0))?;
        Ok(Self { all, movers, spinners, caps, names, are_curved, domain, rounding, center })
    }

    pub fn is_empty(&self) -> bool {
        self.all.is_empty() && self.movers.is_empty()
    }

    /// The bodies that spin or cross cells.
    pub fn moving(&self) -> impl Iterator<Item = &Mover> + Clone {
        self.spinners.iter().chain(&self.movers)
    }

    /// The place among the spinners of the measured body with this number.
    pub fn spinner_of(&self, body: usize) -> Option<usize> {
        self.spinners.iter().position(|own| own.name == self.names[body])
    }

    /// The solids of the measured body with this number.
    pub(super) fn parts(&self, body: usize) -> impl Iterator<Item = &Body> + Clone {
        let mark = usize::from(FIRST_NAMED) + body;
        self.all.iter().filter(move |part| usize::from(part.mark) == mark)
    }

    /// The area that the case gives a measured body, in its own units.
    pub fn given_area(&self, body: usize) -> Option<f64> {
        self.parts(body).find_map(|part| part.given_area)
    }

    /// The box round the solids of a measured body that stand in the flow, if any does.
    pub fn bounds(&self, body: usize) -> Option<Bounds> {
        let obstacles = self.parts(body).filter(|part| part.is_obstacle());
        let mut corners = obstacles.flat_map(|part| part.bounds().corners()).peekable();
        corners.peek().is_some().then(|| Bounds::of(corners))
    }

    /// The box round the first measured body that stands in the flow.
    pub fn main_bounds(&self) -> Option<Bounds> {
        (0..self.names.len())
            .find_map(|body| self.bounds(body))
            .or(self.movers.first().map(Mover::bounds))
    }

    /// The box round that body, or else round the first solid that stands in the flow.
    pub fn first_in_the_flow(&self) -> Option<Bounds> {
        let first = || self.all.iter().find(|body| body.is_in_the_flow()).map(Body::bounds);
        self.main_bounds().or_else(first)
    }

    /// The name of the first measured body in the flow whose box passes a test.
    pub fn first_obstacle(&self, passes: impl Fn(&Bounds) -> bool) -> Option<&str> {
        let is_wanted = |body: &&Body| body.is_obstacle() && passes(&body.bounds());
        Some(&self.names[usize::from(self.all.iter().find(is_wanted)?.mark - FIRST_NAMED)])
    }

    /// The point that a measured body's torque refers to.
    pub fn pivot(&self, body: usize) -> [f64; 3] {
        let own = self.parts(body).find_map(Body::pose).map(|pose| pose.pivot);
        let of_spinner = self.spinner_of(body).map(|nth| self.spinners[nth].pivot);
        self.center.or(of_spinner).or(own).unwrap_or_default()
    }

    /// Drops the shapes, which may be large, once the solver is set up.
    pub fn release(&mut self) {
        self.all = Vec::new();
        self.spinners.iter_mut().chain(&mut self.movers).for_each(|own| own.parts = Vec::new());
    }

    /// The bytes that each rank takes for the surfaces, while it sets up.
    pub fn surface_bytes(&self) -> usize {
        /// At the peak, which is in reading: the corners, the edges, and the table that welds them.
        const BYTES_PER_TRIANGLE: usize = 220;
        let triangles = |body: &Body| {
            if let Form::Stl(stl) = &body.form { stl.surface.triangles } else { 0 }
        };
        BYTES_PER_TRIANGLE * self.all.iter().map(triangles).max().unwrap_or(0)
    }

    /// The edges of the box round each solid, in cells.
    pub fn edges(&self) -> impl Iterator<Item = f64> {
        self.all.iter().flat_map(|body| body.bounds().edges())
    }

    pub fn has_duct(&self) -> bool {
        self.background() != FLUID
    }

    /// The radius of the widest duct, if all are round.
    pub fn duct_radius(&self) -> Option<f64> {
        let radius = |body: &Body| {
            if let Form::Convex(convex) = &body.form {
                convex.diameter().map(|own| 0.5 * own)
            } else {
                None
            }
        };
        self.all
            .iter()
            .filter(|body| body.is_duct())
            .map(radius)
            .try_fold(0.0, |most: f64, own| Some(most.max(own?)))
    }

    pub fn has_sample(&self) -> bool {
        self.all.iter().any(Body::is_sample)
    }

    /// What a cell holds before any body is painted.
    pub(crate) fn background(&self) -> u8 {
        self.all.iter().filter(|body| body.is_duct()).map(|body| body.mark).max().unwrap_or(FLUID)
    }

    /// Whether there are ducts, and none reaches a whole cell past this side.
    pub(crate) fn ducts_end_by(&self, face: BoxSide) -> bool {
        let mut ducts = self.all.iter().filter(|body| body.is_duct());
        self.has_duct() && ducts.all(|duct| gap_to(face, &self.domain, &duct.bounds()) > -1.0)
    }

    /// The solids on a layer across `normal`: through the first in the flow, or else in the middle. Round them it shows the `levels`, if there are several.
    pub fn sketch(&self, inputs: &Inputs, normal: Axis, levels: &Levels) -> Result<Sketch> {
        let (domain, axis, is_refined) = (&self.domain, normal.index(), levels.count() > 1);
        let centre = self
            .first_in_the_flow()
            .filter(|_| domain.dimensions() == 3)
            .map(|own| own.center()[axis] as usize);
        let middle =
            centre.map_or(domain.shape()[axis] / 2, |centre| centre.min(domain.shape()[axis] - 1));
        let shade = |cell: Index, is_solid: bool| {
            let holds = |patch: &&Patch| {
                patch
                    .cells
                    .refined(domain.ratios(1 << (levels.count() - 1 - patch.level)))
                    .contains(cell)
            };
            match is_refined {
                true if is_solid => f64::NAN,
                true => {
                    levels.patches().iter().rfind(holds).map_or(0.0, |patch| patch.level as f64)
                }
                false => is_solid.into(),
            }
        };
        let label = if is_refined { "level" } else { "solid" };
        let mut sketch =
            Sketch::across(domain, (normal, middle), label, |cell| shade(cell, self.has_duct()));
        let layer = domain.region().with_range(axis, middle as i64..middle as i64 + 1);
        for body in self.all.iter().chain(self.movers.iter().flat_map(|own| &own.parts)) {
            match &body.form {
                Form::Filling(sample) => voxels::sketch(inputs, domain, sample, layer, &mut sketch),
                _ => body.cover(domain, layer, |run| {
                    sketch
                        .samples(run)
                        .for_each(|cell| sketch.set(cell, shade(cell, !body.is_duct())))
                }),
            }
            .map_err(within_solid(body.number))?;
        }
        Ok(sketch)
    }

    /// Collective. About the share of fluid cells.
    pub fn estimate_porosity(&self, context: &Context) -> Result<f64> {
        if self.all.is_empty() {
            return Ok(1.0);
        }
        let cells = self.domain.region().len() as f64;
        let estimate = context.comm.on_root(|| {
            let (mut in_ducts, mut unblocked) = (0.0, 1.0);
            for body in &self.all {
                let share = match &body.form {
                    Form::Filling(sample) => {
                        1.0 - voxels::pore_share(&context.inputs, &self.domain, sample)
                            .map_err(within_solid(body.number))?
                    }
                    Form::Stl(stl) => {
                        let volume = stl.surface.volume * stl.pose.zoom().powi(3) / stl.depth();
                        (volume * self.share_within(body) / cells).min(1.0)
                    }
                    Form::Convex(_) | Form::Scan(_) => 0.0,
                };
                if body.is_duct() { in_ducts += share } else { unblocked *= 1.0 - share }
            }
            let [in_convex_ducts, outside_convex] = self.convex_shares();
            let is_open = !self.has_duct()
                || self.all.iter().any(|body| body.is_duct() && matches!(body.form, Form::Scan(_)));
            let open = if is_open { 1.0 } else { f64::min(in_ducts + in_convex_ducts, 1.0) };
            Ok(open * unblocked * outside_convex)
        })?;
        Ok(f64::from_bits(context.comm.total(estimate.map_or(0, f64::to_bits))?))
    }

    /// About the area, in cells, of the shapes whose links are listed.
    pub fn listed_area(&self) -> f64 {
        let area = |body: &Body| match &body.form {
            Form::Convex(convex) => convex.area(body.window(&self.domain)),
            Form::Stl(stl) => {
                stl.surface.area * stl.pose.zoom().powi(2) * self.share_within(body) / stl.depth()
            }
            Form::Scan(_) | Form::Filling(_) => 0.0,
        };
        let listed = self.all.iter().filter(|body| self.are_curved || body.mark != SOLID);
        listed.map(area).filter(|area| area.is_finite()).sum()
    }

    /// Of the box round a body, the share that counts.
    fn share_within(&self, body: &Body) -> f64 {
        let whole = body.bounds().edges();
        let part = body.bounds().intersect(&body.window(&self.domain)).edges();
        (0..self.domain.dimensions())
            .map(|axis| if whole[axis] > 0.0 { part[axis].max(0.0) / whole[axis] } else { 1.0 })
            .product()
    }

    /// The shares of the domain in convex ducts, and in no other convex shape, from cells that no
    /// regular packing keeps step with.
    fn convex_shares(&self) -> [f64; 2] {
        const CELLS: usize = 8192;
        /// The powers of 1/g, where g⁴ = g + 1.
        const STEPS: [f64; 3] =
            [0.819_172_513_396_164, 0.671_043_606_703_789, 0.549_700_477_901_970];
        let size = self.domain.shape().map(|cells| cells as f64);
        let windows: Vec<Bounds> = self.all.iter().map(|body| body.window(&self.domain)).collect();
        let is_in = |nth: usize, is_duct: bool| {
            let cell =
                from_fn(|axis| ((0.5 + STEPS[axis] * nth as f64).fract() * size[axis]) as i64);
            self.all.iter().zip(&windows).any(|(body, window)| {
                let Form::Convex(convex) = &body.form else { return false };
                let center = body.units.center_of(cell);
                let periods = from_fn(|axis| {
                    size[axis] * ((center[axis] - window.min[axis]) / size[axis]).floor()
                });
                body.is_duct() == is_duct && convex.contains(difference(center, periods))
            })
        };
        let share =
            |is_duct| (0..CELLS).filter(|&nth| is_in(nth, is_duct)).count() as f64 / CELLS as f64;
        [share(true), 1.0 - share(false)]
    }
}
