//! Output settings, checked against a solver's grid and fields.

use std::collections::{BTreeMap, BTreeSet};

use haloflux_core::comm::Comm;
use haloflux_core::grid::Axis;
use haloflux_core::{Error, Result};
use haloflux_io::checkpoint::LoopState;
use haloflux_io::export::{Export, Format};
use haloflux_io::mesh::MeshFields;
use haloflux_io::picture::{CAN_DRAW, MeshSection};
use haloflux_io::{WallSurface, Writers, vtk};

use super::HISTORY_PLOT;
use super::checks::{choose_layer, each, find, require_plain};
use super::pictures::Picture;
use super::probes::{LINES_FILE, POINTS_FILE, Probes};
use super::profiles::Profiles;
use crate::folder::{HISTORY_FILE, IN_SNAPSHOTS, SNAPSHOTS};
use crate::solver::{Outline, Space};
use crate::{Description, ExportFormat, ExportSettings, OutputSettings};

#[derive(Debug)]
pub(crate) struct OutputPlan {
    pub every: u64,
    pub writers: Writers,
    /// The bytes of the fields of one output.
    pub bytes: u64,
    pub(super) fields: Vec<usize>,
    pub(super) pictures: Vec<Picture>,
    pub(super) exports: Vec<Export>,
    /// The names of their files in the folder of each snapshot.
    export_files: Vec<String>,
    /// What each of those holds, by its name and format. Checkpoints keep these words.
    pub(super) export_contents: BTreeMap<String, String>,
    pub(super) probes: Probes,
    pub(super) profiles: Profiles,
    pub(super) writes_surface: bool,
    pub(super) plots_history: bool,
    /// About pictures that this build cannot draw.
    pub warning: Option<String>,
}

impl OutputPlan {
    pub fn new(settings: &OutputSettings, outline: &Outline) -> Result<Self> {
        let fields = choose_fields(settings.fields.as_deref(), outline)?;
        let exports = each("exports", &settings.exports, |export| plan_export(export, outline))?;
        for (nth, export) in exports.iter().enumerate() {
            // Some file systems ignore letter case.
            let name = export.name.to_lowercase();
            let clashes =
                |other: &Export| other.format == export.format && other.name.to_lowercase() == name;
            if exports[..nth].iter().any(clashes) {
                let problem = format!("another export of this format is called `{}`", export.name);
                return Err(Error::setting(format!("exports.{nth}.name"), problem));
            }
        }
        let exported = exports.iter().flat_map(|export| {
            export.fields.iter().map(move |&field| (export, outline.fields[field]))
        });
        let export_files = exported.clone().map(|(export, info)| export.file_name(info)).collect();
        let mut pictures = each("pictures", &settings.pictures, |own| Picture::new(own, outline))?;
        let has_own_pictures = !pictures.is_empty() && settings.pictures != [Default::default()];
        let warning = (has_own_pictures && !CAN_DRAW).then(|| {
            "no picture is drawn: build this program with haloflux's feature `pictures`".into()
        });
        pictures.retain(|_| CAN_DRAW);
        let mut taken = BTreeSet::new();
        pictures.iter_mut().for_each(|picture| picture.take_free_name(&mut taken));
        let cells = outline.cells();
        let geometry_bytes = match outline.space {
            Space::Mesh { snapshot_bytes, .. } if !fields.is_empty() => snapshot_bytes,
            _ if outline.levels.is_some() && !fields.is_empty() => {
                vtk::geometry_bytes(cells, outline.dimensions())
            }
            _ => 0,
        };
        let in_snapshot =
            fields.iter().map(|&field| vtk::field_bytes(outline.fields[field], cells));
        let in_exports = exported.map(|(export, info)| export.bytes(&outline.domain, info));
        Ok(Self {
            every: settings.every,
            writers: if settings.single_writer { Writers::One } else { Writers::All },
            bytes: in_snapshot.chain(in_exports).fold(geometry_bytes, u64::saturating_add),
            fields,
            pictures,
            export_files,
            export_contents: exports.iter().map(|export| contents_of(export, outline)).collect(),
            exports,
            probes: Probes::new(&settings.probes, outline)?,
            profiles: Profiles::new(&settings.profiles, outline)?,
            writes_surface: settings.surface,
            plots_history: settings.plot_history && CAN_DRAW,
            warning,
        })
    }

    /// Collective. Finds the probes in a solver's mesh, and fails if any lies outside.
    pub fn locate(&self, comm: &dyn Comm, mesh: &dyn MeshFields) -> Result<()> {
        let mut both = [&self.probes.points, &self.probes.lines].into_iter();
        both.try_for_each(|samples| samples.locate(comm, mesh))
            .map_err(|error| error.within("output"))
    }

    /// Where the first picture cuts a mesh.
    pub fn first_section(&self) -> MeshSection {
        self.pictures.first().map_or(MeshSection::across(Axis::Z), |picture| picture.section)
    }

    /// An export's index describes all of its files alike, so its contents cannot change midway.
    pub fn require_same_exports(&self, progress: &LoopState) -> Result<()> {
        for (name, now) in &self.export_contents {
            if let Some(then) = progress.exports.get(name).filter(|&then| then != now) {
                return Err(Error::Input(format!(
                    "the export {name} has held {then}, and would now hold {now}: undo the change, or give it another `name`"
                )));
            }
        }
        Ok(())
    }

    /// The fields that an output reads, some of them more than once.
    pub(super) fn used_fields(&self) -> impl Iterator<Item = usize> {
        let exported = self.exports.iter().flat_map(|export| &export.fields);
        let pictured = self.pictures.iter().map(|picture| picture.quantity.field());
        self.fields.iter().chain(exported).copied().chain(pictured)
    }

    pub fn has_pictures(&self) -> bool {
        !self.pictures.is_empty()
    }

    /// Whether each snapshot of a solver of this `description` has its walls.
    pub(super) fn keeps_surfaces(&self, description: &Description) -> bool {
        self.writes_surface && description.surface_moves && !self.fields.is_empty()
    }

    /// The names of what it writes into the run's folder, for a solver of this `description`.
    pub fn files(&self, description: &Description) -> Vec<String> {
        let has_surface = self.writes_surface && description.has_surface;
        let optional = [
            (WallSurface::FILES[0], has_surface),
            (WallSurface::FILES[1], has_surface && CAN_DRAW),
            (vtk::WALL_SERIES_FILE, self.keeps_surfaces(description)),
            (&format!("{IN_SNAPSHOTS}{}", WallSurface::FILES[0]), self.keeps_surfaces(description)),
            (HISTORY_FILE, true),
            (HISTORY_PLOT, self.plots_history),
            (vtk::SERIES_FILE, !self.fields.is_empty()),
            (SNAPSHOTS, !self.fields.is_empty() || !self.exports.is_empty()),
            (POINTS_FILE, !self.probes.points.is_empty()),
            (LINES_FILE, !self.probes.lines.is_empty()),
        ];
        let fixed = optional.into_iter().filter(|file| file.1).map(|file| file.0.to_owned());
        fixed
            .chain(self.pictures.iter().map(|picture| picture.file.clone()))
            .chain(self.profiles.files())
            .chain(self.exports.iter().filter_map(Export::index_file))
            .chain(self.export_files.iter().map(|file| format!("{IN_SNAPSHOTS}{file}")))
            .collect()
    }
}

fn choose_fields(chosen: Option<&[String]>, outline: &Outline) -> Result<Vec<usize>> {
    let names: Vec<_> = outline.fields.iter().map(|field| field.name).collect();
    let Some(chosen) = chosen else {
        let is_usual = |&field: &usize| !outline.fields[field].is_on_request;
        return Ok((0..names.len()).filter(is_usual).collect());
    };
    let find = |(nth, name): (usize, &String)| find(&names, name, &format!("fields.{nth}"));
    let fields: BTreeSet<_> = chosen.iter().enumerate().map(find).collect::<Result<_>>()?;
    Ok(fields.into_iter().collect())
}

fn contents_of(export: &Export, outline: &Outline) -> (String, String) {
    let fields: Vec<_> = export.fields.iter().map(|&field| outline.fields[field].name).collect();
    let place =
        export.slice.map(|(normal, layer)| format!(" at {normal} = {layer}")).unwrap_or_default();
    let format = if export.format == Format::Npy { "npy" } else { "xdmf" };
    let contents = format!("{}{place} with stride {}", fields.join(", "), export.stride);
    (format!("`{}` ({format})", export.name), contents)
}

fn plan_export(settings: &ExportSettings, outline: &Outline) -> Result<Export> {
    if let Space::Mesh { .. } = outline.space {
        return Err(Error::setting("format", "exports are of grids: a mesh is written as VTU"));
    }
    if outline.levels.is_some() {
        return Err(Error::setting(
            "format",
            "exports are of uniform grids: a refined one is written as VTU",
        ));
    }
    let slice = match (settings.normal, settings.layer) {
        (None, None) => None,
        (None, Some(_)) => return Err(Error::setting("layer", "a slice needs its `normal` too")),
        (Some(normal), layer) => {
            outline.domain.require_axis(normal).map_err(|error| error.at("normal"))?;
            Some((normal, choose_layer(&outline.domain, normal, layer)?))
        }
    };
    let name = settings.name.clone().unwrap_or_else(|| {
        slice.map_or("grid".into(), |(normal, layer)| format!("{normal}{layer}"))
    });
    require_plain(&name)?;
    if name.contains(['/', '\\', ':']) || name.starts_with('.') {
        let problem = "it names files, so it has no slash or colon, and does not start with a dot";
        return Err(Error::setting("name", problem));
    }
    let format = match settings.format {
        ExportFormat::Npy => Format::Npy,
        ExportFormat::Xdmf => Format::Xdmf,
    };
    let mut export = Export::new(name, format, choose_fields(settings.fields.as_deref(), outline)?);
    (export.stride, export.slice) = (settings.stride.unwrap_or(1), slice);
    match (export.stride, export.fields.len()) {
        (1..=0x4000_0000, 1..) => Ok(export),
        (_, 0) => Err(Error::setting("fields", "an export needs at least one field")),
        _ => Err(Error::setting("stride", "must be from 1 to 2^30")),
    }
}
