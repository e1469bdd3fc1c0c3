//! The area that a body shows to the flow: that of its shadow, as far as it is in the domain.

use std::array::from_fn;

use haloflux_core::Result;
use haloflux_core::comm::{Comm, IntOp};
use haloflux_core::grid::{Field, Region};
use haloflux_core::space::{Bounds, difference, dot};

use super::bodies::Bodies;
use super::body::{Body, Form};
use super::convex::slabs;

/// Rays along each edge of the shadow. They give a disc's area to 1e-4.
const RAYS: [[usize; 2]; 2] = [[1 << 18, 1], [1024, 1024]];

impl Bodies {
    /// Collective. The frontal area of a measured body, in cells. `axes` are at right angles, the first along the flow.
    pub fn frontal_area(
        &self,
        comm: &dyn Comm,
        solids: &[&Field<u8>],
        body: usize,
        axes: &[[f64; 3]; 3],
    ) -> Result<f64> {
        let parts: Vec<&Body> = self.parts(body).filter(|part| !part.is_duct()).collect();
        match parts.iter().any(|part| part.is_sample()) {
            true => self.shadow_of_cells(comm, solids, parts[0].mark, axes[0]),
            false => self.shadow(comm, &parts, axes),
        }
    }

    /// Collective. That of some `parts`, but for voxels. Each rank casts its share of the rays.
    pub fn shadow(&self, comm: &dyn Comm, parts: &[&Body], axes: &[[f64; 3]; 3]) -> Result<f64> {
        let dimensions = self.domain.dimensions();
        let visible = |part: &Body| {
            let mut bounds = part.bounds().intersect(&part.window(&self.domain));
            (dimensions..3).for_each(|axis| (bounds.min[axis], bounds.max[axis]) = (0.0, 0.0));
            Some(bounds).filter(|bounds| bounds.edges().iter().all(|&edge| edge >= 0.0))
        };
        if let [part @ Body { form: Form::Convex(convex), .. }] = parts
            && let Some(section) =
                convex.ball_section().filter(|_| visible(part) == Some(part.bounds()))
        {
            return Ok(section);
        }
        let parts: Vec<_> = parts.iter().filter_map(|&part| Some((part, visible(part)?))).collect();
        let corners = parts.iter().flat_map(|part| part.1.corners());
        let seen = Bounds::of(corners.map(|corner| axes.map(|axis| dot(axis, corner))));
        let [columns, rows] = RAYS[dimensions - 2];
        let [_, width, height] = seen.edges();
        let row_spacing = if dimensions == 3 { height / rows as f64 } else { 1.0 };
        let spacing = [1.0, width / columns as f64, row_spacing];
        if parts.is_empty() || spacing.contains(&0.0) {
            return Ok(0.0);
        }
        // The rays form a lattice, whose first axis is along the flow.
        let middle = |axis: usize| seen.min[axis] + 0.5 * spacing[axis];
        let first = from_fn(|axis| if axis < dimensions { middle(axis) } else { 0.0 });
        let point = |place: [f64; 3]| {
            let offset: [f64; 3] = from_fn(|axis| first[axis] + place[axis] * spacing[axis]);
            from_fn(|along| (0..3).map(|axis| offset[axis] * axes[axis][along]).sum())
        };
        let place = |point: [f64; 3]| {
            let offset = difference(axes.map(|axis| dot(axis, point)), first);
            from_fn(|axis| offset[axis] / spacing[axis])
        };
        let [first_own, end] =
            [0, 1].map(|next| (columns * (comm.rank() + next) / comm.size()) as i64);
        let own = Region::from_shape([1, columns, rows]).with_range(1, first_own..end);
        let mut is_dark = vec![false; own.len()];
        for (part, bounds) in parts {
            let near = Bounds::of(bounds.corners().map(place));
            let lo = near.min.map(|along| along.floor() as i64);
            let hi = near.max.map(|along| along.ceil() as i64 + 1);
            let rays = own.intersect(&Region { lo, hi }.with_range(0, 0..1));
            if rays.is_empty() {
                continue;
            }
            let within = |start| slabs(&bounds, 0..dimensions, start, axes[0], 1e-3);
            match &part.form {
                Form::Convex(convex) => {
                    for ray in rays.indices() {
                        let start = point(ray.map(|along| along as f64));
                        let spans = convex.span(start, axes[0]).zip(within(start));
                        is_dark[own.row_number(ray)] |= spans
                            .is_some_and(|(one, other)| one[0] <= other[1] && other[0] <= one[1]);
                    }
                }
                Form::Stl(stl) => {
                    let lines = rays.with_range(0, lo[0] - 1..hi[0] + 1);
                    stl.snapped_by(place).crossings(&[[1, 0, 0]], lines, |_, _, crossing| {
                        let [_, column, row] = crossing.cell.map(|along| along as f64);
                        let dark = &mut is_dark[own.row_number(crossing.cell)];
                        *dark = *dark || within(point([0.0, column, row])).is_some();
                    });
                }
                Form::Scan(_) | Form::Filling(_) => {}
            }
        }
        let dark = comm.total(is_dark.into_iter().filter(|&is_dark| is_dark).count() as u64)?;
        Ok(dark as f64 * spacing[1] * spacing[2])
    }

    /// Collective. Along the axis that is nearest to the flow.
    fn shadow_of_cells(
        &self,
        comm: &dyn Comm,
        solids: &[&Field<u8>],
        mark: u8,
        flow: [f64; 3],
    ) -> Result<f64> {
        let flow = flow.map(f64::abs);
        let axis = (0..3).max_by(|&one, &other| flow[one].total_cmp(&flow[other])).unwrap_or(0);
        let (shape, [first, second]) = (self.domain.shape(), [(axis + 1) % 3, (axis + 2) % 3]);
        let mut is_dark = vec![0; shape[first] * shape[second]];
        for cell in solids
            .iter()
            .flat_map(|solid| solid.layout().owned().indices().filter(|&cell| solid[cell] == mark))
        {
            is_dark[cell[first] as usize * shape[second] + cell[second] as usize] = 1;
        }
        comm.all_reduce(&mut is_dark, IntOp::Max)?;
        Ok(is_dark.iter().sum::<i64>() as f64)
    }
}
