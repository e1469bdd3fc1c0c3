use std::path::{Path, PathBuf};

use haloflux_core::comm::Comm;
use haloflux_core::grid::Axis;
use haloflux_core::{Error, Result};
use haloflux_io::GridFields;
use haloflux_io::picture::{Quantity, Slice};
use haloflux_io::vtk::{SERIES_FILE, Series};

use crate::{OutputSettings, PictureSettings, Solver, suggest};

/// Output settings that have been checked against a solver's fields.
#[derive(Debug)]
pub(crate) struct OutputPlan {
    pub every: u64,
    fields: Vec<usize>,
    /// Each picture's file name, and what it shows.
    pictures: Vec<(String, Slice)>,
}

impl OutputPlan {
    pub fn new(settings: &OutputSettings, source: &dyn GridFields) -> Result<Self> {
        let names: Vec<_> = source.fields().iter().map(|field| field.name).collect();
        let number_of =
            |(nth, name): (usize, &String)| find(&names, name, &format!("fields.{nth}"));
        let mut fields = match &settings.fields {
            Some(chosen) => chosen.iter().enumerate().map(number_of).collect::<Result<Vec<_>>>()?,
            None => (0..names.len()).collect(),
        };
        fields.sort_unstable();
        fields.dedup();
        let picture = |(nth, picture)| {
            plan_picture(picture, source).map_err(|e| e.within(&format!("pictures.{nth}")))
        };
        let pictures = settings.pictures.iter().enumerate().map(picture).collect::<Result<_>>()?;
        Ok(Self { every: settings.every, fields, pictures })
    }

    /// The names of the files that it writes.
    pub fn files(&self) -> impl Iterator<Item = &str> {
        let series = (!self.fields.is_empty()).then_some(SERIES_FILE);
        series.into_iter().chain(self.pictures.iter().map(|picture| picture.0.as_str()))
    }
}

fn find(names: &[&str], name: &str, key: &str) -> Result<usize> {
    names.iter().position(|known| known.eq_ignore_ascii_case(name)).ok_or_else(|| {
        Error::setting(key, format!("there is no field `{name}`{}", suggest(name, names)))
    })
}

fn plan_picture(settings: &PictureSettings, source: &dyn GridFields) -> Result<(String, Slice)> {
    let domain = source.grid().domain();
    let quantities = Quantity::all(source.fields(), domain.dimensions());
    let names: Vec<_> = quantities.iter().map(|(name, _)| name.as_str()).collect();
    let nth = settings.field.as_ref().map_or(Ok(0), |name| find(&names, name, "field"))?;
    let normal = settings.normal.unwrap_or(Axis::Z);
    if domain.dimensions() < 3 && normal != Axis::Z {
        return Err(Error::setting(
            "normal",
            "only a 3D grid can be cut across another axis than z",
        ));
    }
    let layers = domain.shape()[normal.index()];
    let layer = settings.layer.unwrap_or(layers / 2);
    if layer >= layers {
        return Err(Error::setting(
            "layer",
            format!("the layers along {normal} are 0 to {}", layers - 1),
        ));
    }
    let file = match (settings.normal, settings.layer) {
        (None, None) => format!("slice_{}.png", names[nth]),
        _ => format!("slice_{}_at_{normal}{layer}.png", names[nth]),
    };
    Ok((file, Slice { quantity: quantities[nth].1, normal, layer }))
}

/// Writes one run's fields and pictures.
pub(crate) struct Output<'a> {
    plan: &'a OutputPlan,
    series: Series,
    folder: PathBuf,
}

impl<'a> Output<'a> {
    pub fn new(plan: &'a OutputPlan, folder: &Path) -> Self {
        Self { plan, series: Series::new(folder), folder: folder.to_owned() }
    }

    /// Collective. `name` heads the pictures.
    pub fn write(&mut self, comm: &dyn Comm, solver: &dyn Solver, name: &str) -> Result<()> {
        if !self.plan.fields.is_empty() {
            self.series.write(comm, solver, &self.plan.fields, solver.step(), solver.time())?;
        }
        for (file, slice) in &self.plan.pictures {
            slice.write(
                comm,
                solver,
                &format!("{name}, step {}", solver.step()),
                &self.folder.join(file),
            )?;
        }
        Ok(())
    }
}
