//! Slices through a grid or a mesh.

use std::collections::BTreeSet;
use std::path::Path;

use haloflux_core::comm::Comm;
use haloflux_core::grid::{Axis, Domain, Region};
use haloflux_core::space::Bounds;
use haloflux_core::{Error, Result};
use haloflux_input::phrases::short;
use haloflux_io::picture::{MeshSection, Quantity, Slice, axes_across};
use haloflux_io::{Placement, View, replace_file};

use super::checks::{choose_layer, find};
use crate::solver::{Outline, Space};
use crate::{PictureSettings, Window};

#[derive(Debug)]
pub(super) struct Picture {
    pub file: String,
    pub quantity: Quantity,
    pub section: MeshSection,
    /// The layer and the cells of a grid that are shown.
    cells: Option<(usize, Region)>,
    range: Option<[f64; 2]>,
}

impl Picture {
    pub fn new(settings: &PictureSettings, outline: &Outline) -> Result<Self> {
        let &PictureSettings { normal: given, layer, position, window, range, .. } = settings;
        let quantities = Quantity::all(&outline.fields, outline.dimensions());
        let names: Vec<_> = quantities.iter().map(|(name, _)| name.as_str()).collect();
        let nth = settings.field.as_ref().map_or(Ok(0), |name| find(&names, name, "field"))?;
        let (normal, is_flat) = (given.unwrap_or(Axis::Z), outline.dimensions() < 3);
        let (grid, is_grid) = (outline.finest_grid(), matches!(outline.space, Space::Grid(_)));
        let is_rising = |least: f64, most: f64| least < most && (most - least).is_finite();
        let is_open = |Window { min, max }| (0..2).all(|nth| is_rising(min[nth], max[nth]));
        let is_turned = normal != Axis::Z;
        let has_bad_range = range.is_some_and(|[least, most]| !is_rising(least, most));
        let faults = [
            (is_flat && is_turned, "normal", "only in 3D can a slice cut another axis than z"),
            (!is_grid && layer.is_some(), "layer", "a mesh has no layers: give a `position`"),
            (
                layer.is_some() && position.is_some(),
                "position",
                "give `position` or `layer`, not both",
            ),
            (is_flat && position.is_some(), "position", "only in 3D has a slice a position"),
            (position.is_some_and(|at| !at.is_finite()), "position", "must be finite"),
            (!window.is_none_or(is_open), "window", "needs finite corners, with `min` below `max`"),
            (has_bad_range, "range", "needs two finite numbers, the lower first"),
        ];
        if let Some((_, key, problem)) = faults.into_iter().find(|fault| fault.0) {
            return Err(Error::setting(key, problem));
        }
        let cells = grid.map(|grid| cells_of(grid, normal, settings, outline.focus)).transpose()?;
        let place = match (given, position) {
            (_, None) if is_grid && (given.is_some() || layer.is_some()) => {
                format!("_at_{normal}{}", cells.map_or(0, |own| own.0))
            }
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
            cells,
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
        let (&Self { quantity, section, cells, range, .. }, path) = (self, folder.join(&self.file));
        match view {
            View::Grid(grid) => {
                let (layer, window) = cells.unwrap_or((0, grid.grid().domain().region()));
                Slice { quantity, normal: section.normal, layer, window, range }
                    .write(comm, grid, title, &path)
            }
            View::Mesh(mesh) => {
                let png = section.of_field(comm, mesh, (quantity, range), title)?;
                comm.agree(png.map_or(Ok(()), |png| replace_file(&path, png)))
            }
        }
    }
}

/// The layer of a grid that a picture cuts across its `normal`, and the cells that it shows.
fn cells_of(
    (domain, placement): (Domain, Placement),
    normal: Axis,
    settings: &PictureSettings,
    focus: Option<Bounds>,
) -> Result<(usize, Region)> {
    let mut shown = domain.region();
    let outside = |key: &str, axis: Axis| {
        let [from, to] = [0, domain.shape()[axis.index()]]
            .map(|cells| short(placement.coordinate(axis.index(), cells as f64)));
        Error::setting(
            key,
            format!(
                "lies outside the domain, whose {axis} runs from {from} to {to} {}",
                placement.unit
            )
            .trim_end(),
        )
    };
    for (nth, axis) in axes_across(normal)
        .into_iter()
        .enumerate()
        .filter(|own| own.1.index() < domain.dimensions())
    {
        let Some(Window { min, max }) = settings.window else { break };
        let [from, to] = [min[nth], max[nth]].map(|along| placement.cells_to(axis.index(), along));
        shown =
            shown.intersect(&shown.with_range(axis.index(), from.floor() as i64..to.ceil() as i64));
        if shown.is_empty() {
            return Err(outside("window", axis));
        }
    }
    let layers = domain.shape()[normal.index()];
    match settings.position.map(|position| placement.cells_to(normal.index(), position)) {
        None => {
            let in_cells =
                |point: [f64; 3]| placement.cells_to(normal.index(), point[normal.index()]);
            let missed = focus.filter(|body| {
                !(in_cells(body.min)..in_cells(body.max)).contains(&((layers / 2) as f64 + 0.5))
            });
            let through_body =
                missed.map(|body| (in_cells(body.center()) as usize).min(layers - 1));
            Ok((choose_layer(&domain, normal, settings.layer.or(through_body))?, shown))
        }
        Some(cells) if (-0.5..=layers as f64 + 0.5).contains(&cells) => {
            Ok(((cells as usize).min(layers - 1), shown))
        }
        Some(_) => Err(outside("position", normal)),
    }
}
