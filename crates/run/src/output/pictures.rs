//! Slices through a grid or a mesh.

use std::collections::BTreeSet;
use std::path::Path;

use haloflux_core::comm::Comm;
use haloflux_core::grid::Axis;
use haloflux_core::{Error, Result};
use haloflux_io::picture::{MeshSection, Quantity, Slice};
use haloflux_io::{View, replace_file};

use super::checks::{choose_layer, find};
use crate::solver::{Outline, Space};
use crate::{PictureSettings, Window};

#[derive(Debug)]
pub(super) struct Picture {
    pub file: String,
    pub quantity: Quantity,
    pub section: MeshSection,
    /// In a grid.
    layer: usize,
    range: Option<[f64; 2]>,
}

impl Picture {
    pub fn new(settings: &PictureSettings, outline: &Outline) -> Result<Self> {
        let &PictureSettings { normal: given, layer, position, window, range, .. } = settings;
        let quantities = Quantity::all(&outline.fields, outline.dimensions());
        let names: Vec<_> = quantities.iter().map(|(name, _)| name.as_str()).collect();
        let nth = settings.field.as_ref().map_or(Ok(0), |name| find(&names, name, "field"))?;
        let (normal, is_flat) = (given.unwrap_or(Axis::Z), outline.dimensions() < 3);
        let is_grid = matches!(outline.space, Space::Grid(_));
        let is_rising = |least: f64, most: f64| least < most && (most - least).is_finite();
        let is_open = |Window { min, max }| (0..2).all(|nth| is_rising(min[nth], max[nth]));
        let is_turned = normal != Axis::Z;
        let has_bad_range = range.is_some_and(|[least, most]| !is_rising(least, most));
        let faults = [
            (is_flat && is_turned, "normal", "only in 3D can a slice cut another axis than z"),
            (!is_grid && layer.is_some(), "layer", "a mesh has no layers: give a `position`"),
            (is_grid && position.is_some(), "position", "a grid is cut at a `layer`"),
            (is_flat && position.is_some(), "position", "a 2D mesh is shown whole"),
            (position.is_some_and(|at| !at.is_finite()), "position", "must be finite"),
            (is_grid && window.is_some(), "window", "a grid is shown whole"),
            (!window.is_none_or(is_open), "window", "needs finite corners, with `min` below `max`"),
            (has_bad_range, "range", "needs two finite numbers, the lower first"),
        ];
        if let Some((_, key, problem)) = faults.into_iter().find(|fault| fault.0) {
            return Err(Error::setting(key, problem));
        }
        let chosen = if is_grid { choose_layer(&outline.domain, normal, layer)? } else { 0 };
        let place = match (given, position) {
            _ if is_grid && (given.is_some() || layer.is_some()) => format!("_at_{normal}{chosen}"),
            (_, Some(position)) => format!("_at_{normal}{position:?}"),
            (Some(_), None) => format!("_across_{normal}"),
            (None, None) => String::new(),
        };
        let within = window
            .map(|Window { min: [a, b], max: [c, d] }| format!("_in_{a:?}_{b:?}_{c:?}_{d:?}"));
        let mut section = MeshSection::across(normal);
        (section.position, section.window) = (position, window.map(|own| [own.min, own.max]));
        Ok(Self {
            file: format!("slice_{}{place}{}.png", names[nth], within.unwrap_or_default()),
            quantity: quantities[nth].1,
            section,
            layer: chosen,
            range,
        })
    }

    /// Numbers its file from 2 up, if an earlier picture has `taken` the name in any letter case.
    pub fn take_free_name(&mut self, taken: &mut BTreeSet<String>) {
        let (stem, mut nth) = (self.file.trim_end_matches(".png").to_owned(), 1);
        while !taken.insert(self.file.to_lowercase()) {
            nth += 1;
            self.file = format!("{stem}_{nth}.png");
        }
    }

    /// Collective.
    pub fn write(&self, comm: &dyn Comm, view: View, title: &str, folder: &Path) -> Result<()> {
        let (&Self { quantity, section, layer, range, .. }, path) = (self, folder.join(&self.file));
        match view {
            View::Grid(grid) => Slice { quantity, normal: section.normal, layer, range }
                .write(comm, grid, title, &path),
            View::Mesh(mesh) => {
                let png = section.of_field(comm, mesh, (quantity, range), title)?;
                comm.agree(png.map_or(Ok(()), |png| replace_file(&path, png)))
            }
        }
    }
}
