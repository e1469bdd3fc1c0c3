//! What every rank knows of the whole mesh.

use std::collections::{BTreeMap, BTreeSet};

use haloflux_core::comm::{Comm, Rank};
use haloflux_core::sorting::{sort_by, sort_by_key};
use haloflux_core::space::{cross, difference, dot, length, scaled};
use haloflux_core::{Error, Result};
use haloflux_input::phrases::{point, short};
use haloflux_input::suggest;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use crate::{AngleOffsets, Motion, Origin, Size};

/// The name of the boundary faces to which the mesh gives none.
pub const UNNAMED: &str = "unnamed";

const NO_GROUPS_HINT: &str = "\nnote: its faces are in no physical group. Gmsh leaves the groups out \
    of format 2.2 if it saves all elements";

/// The boundary faces that have the same names. Groups in a file may overlap, but patches do not.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Patch {
    /// One or more.
    pub names: Vec<String>,
    /// The connected region of the mesh that it bounds. This and the next two are known once the
    /// mesh is shared out, which also gives each connected piece of a patch a patch of its own.
    pub region: usize,
    /// Whether it lies on the box round the mesh, or reaches across that along two axes.
    pub is_outer: bool,
    /// The patches with which it shares a node.
    pub neighbours: BTreeSet<usize>,
    /// What lies at its faces.
    pub side: PatchSide,
    /// Twice the number of the periodic link that its file puts it in, and 1 more on the second side.
    pub(crate) link: Option<u32>,
}

/// What a patch bounds.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum PatchSide {
    /// The fluid.
    Fluid,
    /// A solid, on the outside of the mesh.
    Solid,
    /// Both: it is the wetted surface of the solid whose name it has, and faces out of the fluid.
    Between,
}

impl Patch {
    pub(crate) fn of_solid(name: Option<String>) -> Self {
        Self { side: PatchSide::Between, ..Self::new(name) }
    }

    pub(crate) fn new(names: impl IntoIterator<Item = String>) -> Self {
        let names = names.into_iter().collect();
        Self {
            names,
            region: 0,
            is_outer: false,
            neighbours: BTreeSet::new(),
            side: PatchSide::Fluid,
            link: None,
        }
    }
}

/// A mesh without its nodes and cells.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct MeshMetadata {
    /// Its counts.
    pub size: Size,
    /// Its boundary.
    pub patches: Vec<Patch>,
    /// The names of groups that have no face on the boundary.
    pub inner_names: Vec<String>,
    /// Its named volumes.
    pub zones: Vec<Zone>,
    /// A hash of its points and cells, once it is shared out. Checkpoints hold it.
    pub fingerprint: u64,
    /// What its file adds to the angles of the free stream.
    pub offsets: AngleOffsets,
    /// How much of its file it is.
    pub origin: Origin,
    /// The periodic boundaries, which are not among the `patches`.
    pub periodic: Vec<PeriodicSide>,
    /// The ways in which it repeats. These and the next two are known once it is shared out.
    pub periods: Vec<Motion>,
    /// Whether some node is on the axis of a period.
    pub has_axis: bool,
    /// The copies of cells that lie across its periodic boundaries.
    pub image_cells: usize,
    /// The motion of each periodic link of its file, if that gives one.
    pub(crate) links: Vec<Option<Motion>>,
    pub(crate) regions: usize,
    /// Whether it has walls between cells or pinches, at which it is cut open once it is shared out and refined.
    pub(crate) has_baffles: bool,
    /// The most that rank 0 takes to cut it.
    pub(crate) cutting_bytes: u64,
}

/// A boundary that is joined to another.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct PeriodicSide {
    /// The mesh's name for it.
    pub name: String,
    /// It takes the boundary to the other. It is known once the mesh is shared out.
    pub motion: Option<Motion>,
}

/// By way of a `Value`, since serde_json has compiled the parser and the writer for that already.
pub(crate) fn to_json(value: &impl Serialize) -> Result<String> {
    serde_json::to_value(value)
        .map(|value| value.to_string())
        .map_err(|cause| Error::System(cause.to_string()))
}

pub(crate) fn from_json<T: DeserializeOwned>(bytes: &[u8]) -> Result<T> {
    let value = String::from_utf8_lossy(bytes).parse().and_then(serde_json::from_value);
    value.map_err(|cause| Error::System(cause.to_string()))
}

/// Collective. Rank 0's value, on every rank.
pub(crate) fn broadcast<T: Serialize + DeserializeOwned>(
    comm: &dyn Comm,
    value: Option<T>,
) -> Result<T> {
    from_json(&comm.broadcast(to_json(&value)?.as_bytes())?)
}

impl MeshMetadata {
    pub(crate) fn new(size: Size, patches: Vec<Patch>) -> Self {
        Self { size, patches, regions: 1, ..Self::default() }
    }

    /// The number of its connected regions, once it is shared out.
    pub fn regions(&self) -> usize {
        self.regions
    }

    /// What cutting the mesh costs a rank: only rank 0 ever holds more than its share.
    pub fn cutting_bytes_on(&self, rank: Rank) -> u64 {
        if rank == 0 { self.cutting_bytes } else { 0 }
    }

    /// What a run says of it.
    pub fn facts(&self) -> Vec<(&'static str, String)> {
        let mut facts = vec![("mesh", format!("{}{}", self.size, self.origin))];
        let how = |motion: &Motion| match motion.turns() {
            true => format!("; by {} degrees", short(motion.angle().to_degrees())),
            false => format!("; by {}", point(&motion.shift[..self.size.dimensions])),
        };
        if !self.periodic.is_empty() {
            facts.push((
                "periodic",
                self.periodic_names().join(", ") + &String::from_iter(self.periods.iter().map(how)),
            ));
        }
        facts
    }

    /// What is left of a vector without its components along the translations by which the mesh repeats.
    pub fn across_periods(&self, vector: [f64; 3]) -> [f64; 3] {
        across(vector, self.periods.iter())
    }

    /// Each name of a boundary that repeats by a translation, with its [`period_gradient`](Self::period_gradient).
    pub fn period_gradients(&self) -> Vec<(&str, [f64; 3])> {
        self.periodic_names()
            .into_iter()
            .filter_map(|name| Some((name, self.period_gradient(name, "").ok()?)))
            .collect()
    }

    fn periodic_names(&self) -> Vec<&str> {
        distinct(self.periodic.iter().map(|side| side.name.as_str()))
    }

    /// The gradient of a function that rises by 1 from a periodic boundary to its partner, and repeats in all other ways. A drop of
    /// pressure times it is a force, and the velocity times it, over the volume, is the flow into that boundary.
    /// It is zero until the mesh is shared out. `key` is where the case drives a flow along it.
    pub fn period_gradient(&self, name: &str, key: &str) -> Result<[f64; 3]> {
        let mut motions =
            self.periodic.iter().filter(|side| side.name == name).filter_map(|side| side.motion);
        match motions.next() {
            None => Ok([0.0; 3]),
            Some(first) if first.turns() => Err(Error::setting(
                key,
                "only a boundary that repeats by a translation can drive a flow",
            )),
            Some(first) if motions.all(|other| other == first) => {
                let is_other = |period: &&Motion| {
                    length(cross(period.shift, first.shift))
                        > 1e-3 * length(period.shift) * length(first.shift)
                };
                let across = across(first.shift, self.periods.iter().filter(is_other));
                Ok(scaled(across, 1.0 / dot(across, first.shift)))
            }
            _ => Err(Error::setting(
                key,
                format!(
                    "`{name}` is on several sides, so the flow has no direction: give each side its own name"
                ),
            )),
        }
    }

    /// Removes the marked patches, and gives the new place of each of the others.
    pub(crate) fn remove_patches(&mut self, is_removed: &[bool]) -> Vec<Option<usize>> {
        let mut next = 0..;
        let places =
            Vec::from_iter(is_removed.iter().map(|&is| if is { None } else { next.next() }));
        let mut kept = places.iter();
        self.patches.retain(|_| kept.next().is_some_and(Option::is_some));
        for patch in &mut self.patches {
            let old = std::mem::take(&mut patch.neighbours);
            patch.neighbours.extend(old.into_iter().filter_map(|other| places[other]));
        }
        places
    }

    /// The names of the chosen patches, in their order. Checkpoints hold these words.
    pub fn names_of(&self, is_chosen: &[bool]) -> String {
        let chosen = self.patches.iter().zip(is_chosen).filter(|pair| *pair.1);
        let mut names = Vec::from_iter(chosen.map(|(patch, _)| patch.names.join("+")));
        names.dedup();
        names.join(", ")
    }

    /// The names of its boundaries, in the alphabet's order.
    pub fn names(&self) -> Vec<&str> {
        let names = self.patches.iter().flat_map(|patch| &patch.names).map(String::as_str);
        distinct(names)
    }

    /// Fails, with the names that there are, unless boundaries have all the `wanted` ones. `key` says
    /// where the case gives each.
    pub fn require_names<'a>(
        &self,
        wanted: impl IntoIterator<Item = &'a String>,
        key: impl FnOnce(&str) -> String,
    ) -> Result<()> {
        let names = self.names();
        let is_unknown = |name: &&String| names.binary_search(&name.as_str()).is_err();
        let Some(name) = wanted.into_iter().find(is_unknown) else { return Ok(()) };
        let is_entity = |name: &&str| name.starts_with("curve_") || name.starts_with("surface_");
        let hint = if names.iter().all(is_entity) { NO_GROUPS_HINT } else { "" };
        let problem = match self.inner_names.contains(name) {
            true => format!(
                "`{name}` has no face on the boundary, and only a wall can lie between two cells; \
                 the boundaries are {}",
                listed(&names)
            ),
            false if self.periodic_names().contains(&name.as_str()) => {
                format!("`{name}` is periodic, and so no boundary of the fluid")
            }
            false => format!("the mesh has no boundary `{name}`{}{hint}", suggest(name, &names)),
        };
        Err(Error::setting(key(name), problem))
    }

    /// For each patch, whether it has one of these `names`, which a case gives under `key`.
    pub fn select(&self, names: &[String], key: &str) -> Result<Vec<bool>> {
        self.require_names(names, |_| key.to_owned())?;
        let names = distinct(names.iter().map(String::as_str));
        let is_named = |patch: &Patch| {
            patch.names.iter().any(|own| names.binary_search(&own.as_str()).is_ok())
        };
        Ok(self.patches.iter().map(is_named).collect())
    }

    /// The words by which a checkpoint knows this mesh, and the condition under each name. They never change.
    pub fn settings(&self, conditions: &[(&str, String)]) -> Vec<(String, String)> {
        let words =
            conditions.iter().map(|(name, kind)| (format!("boundaries.{name}"), kind.clone()));
        let mesh = format!("{}, hash {:016x}", self.size, self.fingerprint);
        let periodic = self
            .periodic_names()
            .into_iter()
            .map(|name| (format!("periodic.{name}"), "joined".to_owned()));
        words.chain([("mesh".to_owned(), mesh)]).chain(periodic).collect()
    }

    /// The condition of each patch, with the name under which `conditions` has it. Fails if a
    /// patch has none, or two that differ, or if a condition is for no boundary.
    pub fn assign<'a, T: PartialEq>(
        &self,
        conditions: &'a BTreeMap<String, T>,
    ) -> Result<Vec<(&'a str, &'a T)>> {
        let periodic = self.periodic_names();
        let others =
            conditions.keys().filter(|name| periodic.binary_search(&name.as_str()).is_err());
        self.require_names(others, |name| format!("boundaries.{name}"))?;
        let (mut assigned, mut missing) = (Vec::new(), Vec::new());
        for patch in &self.patches {
            let mut given = patch.names.iter().filter_map(|name| conditions.get_key_value(name));
            let Some((name, condition)) = given.next() else {
                missing.push(patch.names[0].as_str());
                continue;
            };
            if let Some((other, _)) = given.find(|other| other.1 != condition) {
                let problem = format!("it shares faces with `{name}`, whose condition differs");
                return Err(Error::setting(format!("boundaries.{other}"), problem));
            }
            assigned.push((name.as_str(), condition));
        }
        if missing.is_empty() {
            return Ok(assigned);
        }
        missing.dedup();
        let mut problem = format!(
            "there is no condition for {}; the mesh's boundaries are {}",
            listed(&missing),
            listed(&self.names())
        );
        if missing.contains(&UNNAMED) {
            problem += &format!(". `{UNNAMED}` stands for the faces that are in no group");
        }
        Err(Error::setting("boundaries", problem))
    }
}

/// By Gram and Schmidt's method. Rotations are left out.
fn across<'a>(vector: [f64; 3], periods: impl Iterator<Item = &'a Motion>) -> [f64; 3] {
    let without = |vector, unit: &[f64; 3]| difference(vector, scaled(*unit, dot(*unit, vector)));
    let mut units = Vec::new();
    for period in periods.filter(|period| !period.turns()) {
        let new = units.iter().fold(period.shift, without);
        units.extend(
            (length(new) > 1e-6 * length(period.shift)).then(|| scaled(new, 1.0 / length(new))),
        );
    }
    units.iter().fold(vector, without)
}

/// The patches under each name, in order of the names. `names` has the name of each patch, as
/// [`MeshMetadata::assign`] chose it.
pub fn patches_by_name(names: &[String]) -> Vec<(&str, Vec<usize>)> {
    let mut patches = Vec::from_iter(0..names.len());
    sort_by_key(&mut patches, |&patch| &names[patch]);
    let groups = patches.chunk_by(|&one, &other| names[one] == names[other]);
    groups.map(|group| (names[group[0]].as_str(), group.to_vec())).collect()
}

/// The cells that have the same names. Volumes in a file may overlap, but zones do not.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Zone {
    /// The names of the volumes that it is in, which may be none.
    pub names: Vec<String>,
    /// The one of those that the case calls a solid.
    pub solid: Option<String>,
}

/// Each once, in order.
pub(crate) fn distinct<T: Ord>(values: impl Iterator<Item = T>) -> Vec<T> {
    let mut values = Vec::from_iter(values);
    sort_by(&mut values, Ord::cmp);
    values.dedup();
    values
}

fn listed(names: &[&str]) -> String {
    const MOST_LISTED: usize = 100;
    let quoted = Vec::from_iter(names.iter().take(MOST_LISTED).map(|name| format!("`{name}`")));
    match names.len() - quoted.len() {
        0 => quoted.join(", "),
        rest => format!("{} and {rest} more", quoted.join(", ")),
    }
}
