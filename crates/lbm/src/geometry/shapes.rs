use std::array::from_fn;

use haloflux_core::grid::{Axis, Domain, Field};
use haloflux_core::{Error, Result};
use haloflux_io::picture::Sketch;

use super::SOLID;
use crate::model::{positive, vector};
use crate::{Cuboid, Cylinder, Solid, Sphere};

/// The points within `radius` of a box. A ball's box is a point, and a cylinder's is a line.
pub(super) struct Shape {
    min: [f64; 3],
    max: [f64; 3],
    radius: f64,
}

impl Shape {
    /// # Panics
    /// For a sample, which is no shape.
    pub fn of(body: &Solid, domain: &Domain) -> Result<Self> {
        match body {
            Solid::Box(cuboid) => Self::cuboid(cuboid, domain),
            Solid::Sphere(sphere) => Self::sphere(sphere, domain),
            Solid::Cylinder(cylinder) => Self::cylinder(cylinder, domain),
            Solid::Voxels(_) => unreachable!("samples are painted from their files"),
        }
    }

    fn cuboid(cuboid: &Cuboid, domain: &Domain) -> Result<Self> {
        let (min, max) =
            (vector("box.min", &cuboid.min, domain)?, vector("box.max", &cuboid.max, domain)?);
        if (0..3).any(|axis| min[axis] > max[axis]) {
            return Err(Error::setting("box.max", "must not be below `min` along any axis"));
        }
        Ok(Self { min, max, radius: 0.0 })
    }

    fn sphere(sphere: &Sphere, domain: &Domain) -> Result<Self> {
        let center = vector("sphere.center", &sphere.center, domain)?;
        Ok(Self { min: center, max: center, radius: positive("sphere.radius", sphere.radius)? })
    }

    fn cylinder(cylinder: &Cylinder, domain: &Domain) -> Result<Self> {
        let mut min = vector("cylinder.center", &cylinder.center, domain)?;
        let (mut max, axis) = (min, cylinder.axis.unwrap_or(Axis::Z).index());
        (min[axis], max[axis]) = (0.0, domain.shape()[axis] as f64);
        Ok(Self { min, max, radius: positive("cylinder.radius", cylinder.radius)? })
    }

    /// Marks the owned cells whose centres it covers, and counts them.
    pub fn paint(&self, domain: &Domain, solid: &mut Field<u8>) -> u64 {
        let (cells, reach) = (solid.layout().owned(), self.radius * self.radius);
        // Only layers that come near enough are visited, so thousands of small bodies are quick.
        let near: [Vec<(i64, f64)>; 3] = from_fn(|axis| {
            let layers =
                cells.range(axis).map(|layer| (layer, self.gap(domain, axis, layer).powi(2)));
            layers.filter(|&(_, squared)| squared <= reach).collect()
        });
        let mut covered = 0;
        for &(z, along_z) in &near[2] {
            for &(y, along_y) in &near[1] {
                for &(x, _) in
                    near[0].iter().filter(|(_, along_x)| along_x + along_y + along_z <= reach)
                {
                    solid[[x, y, z]] = SOLID;
                    covered += 1;
                }
            }
        }
        covered
    }

    /// Marks the samples whose centres it covers.
    pub fn sketch(&self, domain: &Domain, sketch: &mut Sketch) {
        let (reach, squared_gap) =
            (self.radius * self.radius, |axis, layer| self.gap(domain, axis, layer).powi(2));
        let first_column = sketch.samples(domain.region().with_range(0, 0..1));
        for [_, y, z] in
            first_column.filter(|&[_, y, z]| squared_gap(1, y) + squared_gap(2, z) <= reach)
        {
            let row = sketch.samples(domain.region().with_range(1, y..y + 1));
            row.filter(|cell| {
                squared_gap(0, cell[0]) + squared_gap(1, y) + squared_gap(2, z) <= reach
            })
            .for_each(|cell| sketch.set(cell, SOLID.into()));
        }
    }

    /// The distance along `axis` from a layer of cell centres to the nearest image of the box.
    fn gap(&self, domain: &Domain, axis: usize, layer: i64) -> f64 {
        if axis >= domain.dimensions() {
            return 0.0;
        }
        let (min, max, mut position) = (self.min[axis], self.max[axis], layer as f64 + 0.5);
        if domain.is_periodic(axis) {
            let period = domain.shape()[axis] as f64;
            position -= period * ((position - 0.5 * (min + max)) / period).round();
        }
        (min - position).max(position - max).max(0.0)
    }
}

/// The share of the domain that no shape covers, from cells that no regular packing keeps step with.
pub(super) fn open_share(shapes: &[Shape], domain: &Domain) -> f64 {
    const CELLS: usize = 8192;
    /// The powers of 1/g, where g⁴ = g + 1.
    const STEPS: [f64; 3] = [0.819_172_513_396_164, 0.671_043_606_703_789, 0.549_700_477_901_970];
    let is_open = |nth: &usize| {
        let cell: [i64; 3] = from_fn(|axis| {
            ((0.5 + STEPS[axis] * *nth as f64).fract() * domain.shape()[axis] as f64) as i64
        });
        let squared_gap = |shape: &Shape| {
            (0..3).map(|axis| shape.gap(domain, axis, cell[axis]).powi(2)).sum::<f64>()
        };
        shapes.iter().all(|shape| squared_gap(shape) > shape.radius * shape.radius)
    };
    (0..CELLS).filter(is_open).count() as f64 / CELLS as f64
}
