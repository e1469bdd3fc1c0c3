//! What a case says of the volumes of its mesh: those that it marks by boxes, and those that are solid.

use haloflux_core::comm::Comm;
use haloflux_core::space::{Bounds, scaled, sum};
use haloflux_core::{Error, Result};
use haloflux_input::{Cuboid, phrases, suggest, values};

use crate::metadata::{MeshMetadata, distinct};
use crate::{Group, MeshConfig, RegionShape, Subdomain, Zone};

/// A node is on a face of a box if it is nearer than this share of its cell.
const CONTACT: f64 = 1e-3;

impl MeshMetadata {
    /// Whether the case calls any of its zones a solid.
    pub fn has_solids(&self) -> bool {
        self.zones.iter().any(|zone| zone.solid.is_some())
    }

    /// For each zone, whether it is in the volume of this `name`, which a case gives under `key`.
    pub fn select_zones(&self, name: &str, key: &str) -> Result<Vec<bool>> {
        let names = distinct(self.zones.iter().flat_map(|zone| &zone.names).map(String::as_str));
        let hint = match names.is_empty() {
            true => {
                ", nor any other: mark it in `mesh.regions`, or name it in the mesh's file".into()
            }
            false => suggest(name, &names),
        };
        if !names.contains(&name) {
            return Err(Error::setting(key, format!("the mesh has no region `{name}`{hint}")));
        }
        Ok(self.zones.iter().map(|zone| zone.names.iter().any(|own| own == name)).collect())
    }
}

impl MeshConfig {
    /// Adds a zone for each of the `regions` to those of the file, and marks the solids.
    pub(crate) fn name_zones(&self, metadata: &mut MeshMetadata) -> Result<()> {
        metadata.zones.resize(metadata.zones.len().max(1), Zone::default());
        metadata.zones.extend(
            self.regions.keys().map(|name| Zone { names: vec![name.clone()], solid: None }),
        );
        for (name, key) in &self.solids {
            if metadata.names().contains(&name.as_str()) {
                let problem = format!(
                    "the mesh also has an outer boundary `{name}`, and their results would have the same names: rename one"
                );
                return Err(Error::setting(key, problem));
            }
            let is_in = metadata.select_zones(name, key)?;
            for (zone, _) in metadata.zones.iter_mut().zip(is_in).filter(|own| own.1) {
                if let Some(other) = zone.solid.replace(name.clone()) {
                    return Err(Error::setting(
                        key,
                        format!("it shares cells with the solid `{other}`"),
                    ));
                }
            }
        }
        Ok(())
    }

    /// The walls along which a mesh with these `groups` and `zones` is cut open. Heat crosses those on a solid, so they stay closed.
    pub(crate) fn baffles(&self, groups: &[Group], zones: &[Zone]) -> Result<Vec<String>> {
        let is_solid = |&zone: &u32| {
            self.solids.iter().any(|solid| zones[zone as usize].names.contains(&solid.0))
        };
        let mut walls = self.walls.clone();
        for group in groups.iter().filter(|group| self.walls.contains(&group.name)) {
            match group.between.iter().filter(|pair| pair.iter().any(is_solid)).count() {
                0 => {}
                count if count == group.between.len() => walls.retain(|name| *name != group.name),
                _ => {
                    let problem = "it lies both on a solid and between cells of the fluid: give those two their own names";
                    return Err(Error::setting(format!("boundaries.{}", group.name), problem));
                }
            }
        }
        Ok(walls)
    }

    /// Each box of the `regions`, with the place and the key of its region.
    pub(crate) fn boxes(&self, dimensions: usize) -> Result<Vec<(Bounds, usize, String)>> {
        let mut boxes = Vec::new();
        for (nth, (name, shapes)) in self.regions.iter().enumerate() {
            for (place, RegionShape::Box(Cuboid { min, max, .. })) in shapes.iter().enumerate() {
                let key = format!("mesh.regions.{name}.{place}.box");
                let corner =
                    |end, given| values::vector(&format!("{key}.{end}"), given, dimensions);
                let mut bounds = Bounds { min: corner("min", min)?, max: corner("max", max)? };
                if dimensions == 2 {
                    (bounds.min[2], bounds.max[2]) = (f64::MIN, f64::MAX);
                }
                boxes.push((bounds, nth, key));
            }
        }
        Ok(boxes)
    }

    /// Collective. Puts the cells within the `regions` into their zones. Of regions that overlap, the one with the smaller box has the cell.
    pub(crate) fn mark_regions(&self, comm: &dyn Comm, subdomain: &mut Subdomain) -> Result<()> {
        let dimensions = subdomain.metadata.size.dimensions;
        let (boxes, first) =
            (self.boxes(dimensions)?, subdomain.metadata.zones.len() - self.regions.len());
        if self.regions.is_empty() {
            return Ok(());
        }
        let (mut zones, mut counts, mut cut) = (Vec::new(), vec![0; self.regions.len()], None);
        for (nth, (_, cell)) in subdomain.cells.iter().enumerate() {
            let corners = || cell.iter().map(|&node| subdomain.points[node as usize]);
            let middle = scaled(corners().fold([0.0; 3], sum), 1.0 / cell.len() as f64);
            let edges = Bounds::of(corners()).edges();
            let margin = CONTACT * edges[..dimensions].iter().copied().fold(f64::MAX, f64::min);
            let within = boxes.iter().filter(|own| own.0.contains(middle));
            let size = |bounds: &Bounds| bounds.edges()[..dimensions].iter().product::<f64>();
            let chosen = within.min_by(|one, other| size(&one.0).total_cmp(&size(&other.0)));
            let is_cut = |(bounds, ..): &&(Bounds, _, _)| match bounds.contains(middle) {
                true => !corners().all(|corner| bounds.widened(margin).contains(corner)),
                false => corners().any(|corner| bounds.widened(-margin).contains(corner)),
            };
            cut = cut.or(boxes.iter().find(is_cut).map(|own| (&own.2, middle)));
            chosen.iter().for_each(|own| counts[own.1] = 1);
            zones.push(chosen.map_or(subdomain.zone(nth), |own| first + own.1) as u32);
        }
        comm.agree(cut.map_or(Ok(()), |(key, middle)| {
            let place = phrases::point(&middle[..dimensions]);
            Err(Error::setting(
                key,
                format!("it cuts the cell at {place}: put its faces on those of cells"),
            ))
        }))?;
        for (name, count) in self.regions.keys().zip(counts) {
            if comm.total(count)? == 0 {
                return Err(Error::setting(format!("mesh.regions.{name}"), "it holds no cell"));
            }
        }
        subdomain.cell_zones = zones;
        Ok(())
    }
}
