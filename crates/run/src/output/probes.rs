//! Points and lines at which every field is sampled.

use std::array::from_fn;
use std::cell::OnceCell;
use std::path::Path;

use haloflux_core::comm::Comm;
use haloflux_core::grid::Axis;
use haloflux_core::space::difference;
use haloflux_core::{Error, Result};
use haloflux_io::mesh::{MeshFields, MeshProbes};
use haloflux_io::{FieldInfo, FieldKind, Placement, Table, View, probe, text_cell};

use super::checks::{each, require_plain};
use crate::solver::{Outline, Space};
use crate::{ProbeSettings, Solver};

pub(super) const POINTS_FILE: &str = "probes.csv";
pub(super) const LINES_FILE: &str = "lines.csv";

const MOST_SAMPLES: usize = 20_000;

#[derive(Debug, Default)]
pub(super) struct Probes {
    pub points: Samples,
    pub lines: Samples,
}

/// Points, each with the cell that names its probe.
#[derive(Debug, Default)]
pub(super) struct Samples {
    names: Vec<[String; 1]>,
    points: Vec<[f64; 3]>,
    /// Of each of those, the key of its probe if that is a single point.
    keys: Vec<String>,
    in_mesh: OnceCell<MeshProbes>,
}

impl Probes {
    pub fn new(settings: &[ProbeSettings], outline: &Outline) -> Result<Self> {
        let (mut probes, mut names) = (Self::default(), Vec::new());
        each("probes", settings, |probe| {
            let name = probe.name.clone().unwrap_or_else(|| format!("probe {}", names.len()));
            require_plain(&name)?;
            if names.contains(&name) {
                return Err(Error::setting("name", format!("another probe is called `{name}`")));
            }
            probes.add(probe, &name, outline)?;
            let Samples { points, keys, .. } = &mut probes.points;
            keys.resize(points.len(), format!("probes.{}.point", names.len()));
            names.push(name);
            Ok(())
        })?;
        Ok(probes)
    }

    fn add(&mut self, probe: &ProbeSettings, name: &str, outline: &Outline) -> Result<()> {
        let (samples, points) = match (&probe.point, &probe.from, &probe.to, probe.samples) {
            (Some(point), None, None, None) => {
                (&mut self.points, vec![place("point", point, outline)?])
            }
            (None, Some(from), Some(to), count) => {
                let (from, to) = (place("from", from, outline)?, place("to", to, outline)?);
                let count = count.unwrap_or(101);
                if !(2..=MOST_SAMPLES - self.lines.points.len()).contains(&count) {
                    let problem = format!(
                        "a line has at least 2, and all lines together at most {MOST_SAMPLES}"
                    );
                    return Err(Error::setting("samples", problem));
                }
                let (span, gaps) = (difference(to, from), (count - 1) as f64);
                let along =
                    |nth: usize| from_fn(|axis| from[axis] + span[axis] * nth as f64 / gaps);
                (&mut self.lines, (0..count).map(along).collect())
            }
            _ => {
                let problem = "a probe has a `point`, or else `from`, `to` and perhaps `samples`";
                return Err(Error::setting("point", problem));
            }
        };
        samples.names.extend(points.iter().map(|_| [text_cell(name)]));
        samples.points.extend(points);
        Ok(())
    }
}

/// Last axes that are one cell thick may be left out.
fn place(key: &str, numbers: &[f64], outline: &Outline) -> Result<[f64; 3]> {
    let (domain, dimensions) = (&outline.domain, outline.dimensions());
    let Space::Grid(placement) = outline.space else {
        return match numbers.len() == dimensions && numbers.iter().all(|x| x.is_finite()) {
            true => Ok(from_fn(|axis| numbers.get(axis).copied().unwrap_or(0.0))),
            false => Err(Error::setting(key, format!("needs {dimensions} finite numbers"))),
        };
    };
    let (given, shape) = (numbers.len(), domain.shape());
    if given > dimensions || shape[given..].iter().any(|&cells| cells > 1) {
        let problem = format!("needs one number for each axis of the {domain} grid, not {given}");
        return Err(Error::setting(key, problem));
    }
    let Placement { origin, spacing, unit, .. } = placement;
    for (nth, (axis, number)) in Axis::ALL.into_iter().zip(numbers).enumerate() {
        let (low, length) = (origin[nth], spacing[nth] * shape[nth] as f64);
        if !(low - 1e-9 * length..=low + (1.0 + 1e-9) * length).contains(number) {
            let range = format!("from {low} to {} {unit}", low + length);
            let problem = format!("{axis} = {number} lies outside the domain, which runs {range}");
            return Err(Error::setting(key, problem.trim_end()));
        }
    }
    Ok(from_fn(|axis| numbers.get(axis).copied().unwrap_or(origin[axis] + 0.5 * spacing[axis])))
}

/// The columns of a table of these `fields`.
pub(super) fn column_names<'a>(
    fields: impl Iterator<Item = &'a FieldInfo>,
    dimensions: usize,
) -> Vec<String> {
    let of_field = |field: &FieldInfo| match field.kind {
        FieldKind::Vector => {
            Axis::ALL[..dimensions].iter().map(|axis| format!("{}_{axis}", field.name)).collect()
        }
        _ => vec![field.name.to_owned()],
    };
    fields.flat_map(of_field).collect()
}

impl Samples {
    pub fn is_empty(&self) -> bool {
        self.points.is_empty()
    }

    /// Collective. A line may pass through a body, where its values are NaN, but a point may not.
    pub fn locate(&self, comm: &dyn Comm, mesh: &dyn MeshFields) -> Result<()> {
        match self.located(mesh).first_outside(comm)?.and_then(|nth| self.keys.get(nth)) {
            Some(key) => Err(Error::setting(key, "lies outside the mesh")),
            None => Ok(()),
        }
    }

    fn located(&self, mesh: &dyn MeshFields) -> &MeshProbes {
        self.in_mesh.get_or_init(|| MeshProbes::new(&mesh.share(), &self.points))
    }

    /// Their table, with the rows before `step`, unless there are none of them.
    pub fn open(&self, path: &Path, source: View, step: u64) -> Result<Option<Table>> {
        let axes = &Axis::ALL[..source.dimensions()];
        let place = ["probe".to_owned()].into_iter().chain(axes.iter().map(Axis::to_string));
        let columns = place.chain(column_names(
            source.fields().iter().filter(|field| !field.is_on_request),
            source.dimensions(),
        ));
        (!self.is_empty()).then(|| Table::open(path, &Table::heading(columns), step)).transpose()
    }

    /// Collective. Adds a row for each to the `table` that rank 0 has.
    pub fn record(
        &self,
        comm: &dyn Comm,
        solver: &dyn Solver,
        table: &mut Option<Table>,
    ) -> Result<()> {
        if self.is_empty() {
            return Ok(());
        }
        let (view, dimensions) = (solver.view(), solver.view().dimensions());
        let mut rows: Vec<_> =
            self.points.iter().map(|point| point[..dimensions].to_vec()).collect();
        for field in (0..view.fields().len()).filter(|&field| !view.fields()[field].is_on_request) {
            let values = match view {
                View::Grid(grid) => probe(comm, grid, field, &self.points)?,
                View::Mesh(mesh) => self.located(mesh).read(comm, mesh, field)?,
            };
            for (row, values) in rows.iter_mut().zip(values) {
                row.extend(values.into_iter().take(dimensions));
            }
        }
        let rows = self.names.iter().map(|name| &name[..]).zip(rows);
        let append = |table: &mut Table| table.append(solver.step(), solver.time(), rows);
        comm.agree(table.as_mut().map_or(Ok(()), append))
    }
}
