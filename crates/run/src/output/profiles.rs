//! Tables of the fields' means over planes.

use std::path::Path;

use haloflux_core::comm::Comm;
use haloflux_core::grid::Axis;
use haloflux_core::{Error, Result};
use haloflux_io::{GridFields, profile, replace_file};

use super::checks::each;
use super::probes::column_names;
use crate::solver::{Outline, Space};

/// The axes that the planes cut.
#[derive(Debug)]
pub(super) struct Profiles(Vec<Axis>);

fn file(axis: &Axis) -> String {
    format!("profile_{axis}.csv")
}

impl Profiles {
    pub fn new(axes: &[Axis], outline: &Outline) -> Result<Self> {
        each("profiles", axes, |&axis| {
            match outline.space {
            Space::Grid(_) => Ok(axis),
            Space::Mesh { .. } => Err(Error::Input("`output.profiles` are over the planes of a grid: on a mesh, give a line in `probes`".into())),
        }
        })?;
        axes.iter()
            .try_for_each(|&axis| outline.domain.require_axis(axis))
            .map_err(|error| error.at("profiles"))?;
        Ok(Self(Axis::ALL.into_iter().filter(|axis| axes.contains(axis)).collect()))
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn files(&self) -> impl Iterator<Item = String> {
        self.0.iter().map(file)
    }

    /// Collective. Each table has a row for each layer that holds fluid.
    pub fn write(&self, comm: &dyn Comm, source: &dyn GridFields, folder: &Path) -> Result<()> {
        let (fields, dimensions) = (source.fields(), source.grid().domain().dimensions());
        let finest = source.patches().last().map_or(source.placement(), |patch| patch.placement());
        for axis in &self.0 {
            let mut rows = Vec::<Vec<f64>>::new();
            for field in 0..fields.len() {
                for (layer, means) in profile(comm, source, field, *axis)?.into_iter().enumerate() {
                    rows.extend(
                        (layer == rows.len())
                            .then(|| vec![finest.coordinate(axis.index(), layer as f64 + 0.5)]),
                    );
                    rows[layer].extend(means.into_iter().take(dimensions));
                }
            }
            let heading = Vec::from_iter(
                [axis.to_string()].into_iter().chain(column_names(fields.iter(), dimensions)),
            );
            let line = |row: &Vec<f64>| {
                Vec::from_iter(row.iter().map(|value| format!("{value:?}"))).join(",") + "\n"
            };
            let lines = String::from_iter(
                rows.iter().filter(|row| !row.iter().any(|value| value.is_nan())).map(line),
            );
            comm.on_root(|| {
                replace_file(&folder.join(file(axis)), heading.join(",") + "\n" + &lines)
            })?;
        }
        Ok(())
    }
}
