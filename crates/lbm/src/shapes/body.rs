//! One solid of a case, on the lattice.

use std::array::from_fn;

use haloflux_core::grid::{Domain, Index, Region};
use haloflux_core::space::{Bounds, dot};
use haloflux_core::{Error, Result};
use haloflux_input::values::positive_if_given;
use haloflux_io::Inputs;
use haloflux_run::forces::FLAT;

use super::convex::Convex;
use super::pose::Pose;
use super::scan::Scan;
use super::stl_body::StlBody;
use crate::config::{FlowSide, LbmConfig, Shape, Solid, Voxels};
use crate::model::{SOLID, Units};

/// A solid touches a side if the gap is less than this share of the domain.
pub(super) const CONTACT: f64 = 1e-6;

const LONGEST_NAME: usize = 60;

#[derive(Clone, Debug)]
pub(crate) enum Form {
    Convex(Convex),
    Stl(StlBody),
    Scan(Scan),
    /// A sample that fills the grid.
    Filling(Voxels),
}

#[derive(Clone, Debug)]
pub(crate) struct Body {
    pub(crate) form: Form,
    /// Its place among the case's solids.
    pub(crate) number: usize,
    pub(super) flow: FlowSide,
    /// What its cells hold in the field of solids.
    pub(crate) mark: u8,
    /// In the case's units.
    pub(crate) given_area: Option<f64>,
    pub(crate) units: Units,
}

impl Body {
    pub fn all(config: &LbmConfig, units: &Units, inputs: &Inputs) -> Result<Vec<Self>> {
        let body =
            |(number, solid)| Self::new(number, solid, units, inputs).map_err(within_solid(number));
        config.solids.iter().enumerate().map(body).collect()
    }

    fn new(number: usize, solid: &Solid, units: &Units, inputs: &Inputs) -> Result<Self> {
        solid.name.iter().try_for_each(|name| require_plain(name))?;
        let form = match &solid.shape {
            Shape::Box(cuboid) => Form::Convex(Convex::cuboid(cuboid, solid, units)?),
            Shape::Sphere(sphere) => Form::Convex(Convex::sphere(sphere, solid, units)?),
            Shape::Cylinder(cylinder) => Form::Convex(Convex::cylinder(cylinder, solid, units)?),
            Shape::Stl(stl) => Form::Stl(StlBody::new(stl, solid, units, inputs)?),
            Shape::Voxels(sample @ Voxels { shape: Some(shape), .. }) => {
                Form::Scan(Scan::new(sample, shape, solid, units, inputs)?)
            }
            Shape::Voxels(sample) => {
                let is_moved = solid.position.is_some() || solid.pivot.is_some();
                let is_placed = is_moved || solid.scale.is_some() || solid.rotation.is_some();
                if is_placed || solid.flow == FlowSide::Inside {
                    return Err(Error::setting(
                        "voxels",
                        "without its `shape` a sample fills the grid as it is, and the flow is in its pores",
                    ));
                }
                Form::Filling(sample.clone())
            }
        };
        let given_area = positive_if_given("area", solid.area)?;
        Ok(Self { form, number, flow: solid.flow, mark: SOLID, given_area, units: *units })
    }

    /// Whether the flow is inside it.
    pub fn is_duct(&self) -> bool {
        self.flow == FlowSide::Inside
    }

    /// Whether the flow is round it, and it has a shape of its own.
    pub fn is_in_the_flow(&self) -> bool {
        !self.is_duct() && !matches!(self.form, Form::Filling(_))
    }

    /// Whether it stands in the flow, and is measured.
    pub fn is_obstacle(&self) -> bool {
        self.is_in_the_flow() && self.mark != SOLID
    }

    /// Whether it is made of voxels.
    pub fn is_sample(&self) -> bool {
        matches!(self.form, Form::Filling(_) | Form::Scan(_))
    }

    pub fn is_endless(&self) -> bool {
        matches!(&self.form, Form::Convex(convex) if convex.is_endless())
    }

    pub(super) fn pose(&self) -> Option<&Pose> {
        match &self.form {
            Form::Convex(Convex { pose, .. })
            | Form::Stl(StlBody { pose, .. })
            | Form::Scan(Scan { pose, .. }) => Some(pose),
            Form::Filling(_) => None,
        }
    }

    pub fn bounds(&self) -> Bounds {
        match &self.form {
            Form::Convex(convex) => convex.bounds(),
            Form::Stl(stl) => stl.bounds,
            Form::Scan(scan) => scan.bounds(),
            Form::Filling(_) => Bounds { min: [f64::MIN; 3], max: [f64::MAX; 3] },
        }
    }

    /// About the area of its surface, in cells. An endless one counts as long as the box that it is `within`.
    pub(super) fn rough_area(&self, within: Bounds) -> f64 {
        match &self.form {
            Form::Convex(convex) => convex.area(within),
            Form::Stl(stl) => stl.surface.area * stl.pose.zoom().powi(2) / stl.depth(),
            _ => 6.0 * self.bounds().longest_edge().powi(self.units.dimensions as i32 - 1),
        }
    }

    /// The least edge of the box round it, but for the one most nearly along `direction`, and any
    /// that spans the `domain`. A sheet along the flow has its length.
    pub fn width_across(&self, direction: [f64; 3], domain: &Bounds) -> Option<f64> {
        if let Form::Convex(convex) = &self.form
            && let Some(diameter) = convex.diameter()
        {
            return Some(diameter);
        }
        let edges = self.bounds().edges();
        let is_own = |&axis: &usize| edges[axis] < (1.0 - CONTACT) * domain.edges()[axis];
        let is_across = |axis: &usize| {
            dot(direction, direction) > 2.0 * direction[*axis] * direction[*axis] - 1e-9
        };
        let own = (0..self.units.dimensions).filter(is_own);
        let least = own.clone().filter(is_across).map(|axis| edges[axis]).reduce(f64::min)?;
        let along = own.filter(|axis| !is_across(axis)).map(|axis| edges[axis]).next();
        Some(along.filter(|along| least < FLAT * along).unwrap_or(least))
            .filter(|&width| width > 0.0)
    }

    /// The part of space in which it counts: the domain, but along a periodic axis one period about
    /// its middle. What is beyond the domain then wraps round.
    pub(crate) fn window(&self, domain: &Domain) -> Bounds {
        let (bounds, size) = (self.bounds(), domain.shape().map(|cells| cells as f64));
        // The nearest image of an upright convex shape holds all that the others do.
        let is_symmetric = matches!(&self.form, Form::Convex(convex) if !convex.pose.is_turned());
        let min: [f64; 3] = from_fn(|axis| {
            let spans_domain = bounds.min[axis] <= 0.0 && bounds.max[axis] >= size[axis];
            if domain.is_periodic(axis) && (is_symmetric || !spans_domain) {
                bounds.center()[axis] - 0.5 * size[axis]
            } else {
                0.0
            }
        });
        Bounds { min, max: from_fn(|axis| min[axis] + size[axis]) }
    }

    /// The parts of `region` that lie within `reach` cells of it, each as it sees them, and the
    /// shift that takes that back.
    pub(crate) fn images(
        &self,
        domain: &Domain,
        region: Region,
        reach: f64,
    ) -> Vec<(Region, Index)> {
        let (bounds, window) = (self.bounds(), self.window(domain));
        let mut images = vec![(region, [0; 3])];
        for axis in 0..domain.dimensions() {
            // The first cell whose centre is there or beyond.
            let cell = |place: f64| (place - 0.5).ceil().clamp(-1e18, 1e18) as i64;
            let mut near =
                cell(bounds.min[axis] - reach - 1.0)..cell(bounds.max[axis] + reach + 1.0);
            let (period, mut periods) = (domain.shape()[axis] as i64, 0..=0);
            if domain.is_periodic(axis) {
                let (first, reach) = (cell(window.min[axis]), reach as i64);
                near = near.start.max(first - reach)..near.end.min(first + period + reach);
                periods = (region.lo[axis] - near.end).div_euclid(period)
                    ..=(region.hi[axis] - near.start).div_euclid(period);
            }
            let pieces = |(part, shift): (Region, Index)| {
                let near = near.clone();
                periods.clone().map(move |periods| {
                    let offset = periods * period;
                    let start = (part.lo[axis] - offset).max(near.start);
                    let end = (part.hi[axis] - offset).min(near.end);
                    let shift = from_fn(|own| if own == axis { offset } else { shift[own] });
                    (part.with_range(axis, start..end), shift)
                })
            };
            images =
                images.into_iter().flat_map(pieces).filter(|(part, _)| !part.is_empty()).collect();
        }
        images
    }

    /// Calls `visit` with each run of cells in `region` that it covers.
    ///
    /// # Panics
    /// For a sample that fills the grid.
    pub(crate) fn cover(
        &self,
        domain: &Domain,
        region: Region,
        mut visit: impl FnMut(Region),
    ) -> Result<()> {
        let mut snapped = None;
        for (part, shift) in self.images(domain, region, 0.0) {
            let visit = &mut |run: Region| visit(run.shift(shift));
            match &self.form {
                Form::Convex(convex) => convex.cover(part, visit),
                Form::Stl(stl) => snapped.get_or_insert_with(|| stl.snapped()).cover(part, visit),
                Form::Scan(scan) => scan.cover(part, visit)?,
                Form::Filling(_) => unreachable!("it is read row by row"),
            }
        }
        Ok(())
    }
}

/// Fails unless the `name` of a body or an opening can head columns.
pub(super) fn require_plain(name: &str) -> Result<()> {
    let is_plain = (1..=LONGEST_NAME).contains(&name.len())
        && name.chars().all(|c| c.is_alphanumeric() || "_- ".contains(c))
        && name.starts_with(char::is_alphanumeric);
    let problem = format!(
        "it heads columns, so it starts with a letter or digit, and has up to {LONGEST_NAME} of those, spaces, `_` and `-`"
    );
    if is_plain { Ok(()) } else { Err(Error::setting("name", problem)) }
}

pub(crate) fn within_solid(nth: usize) -> impl Fn(Error) -> Error {
    move |error| error.within(&format!("solids.{nth}"))
}
