//! What every rank knows of the whole mesh.

use std::collections::{BTreeMap, BTreeSet};

use haloflux_core::comm::Comm;
use haloflux_core::sorting::{sort_by, sort_by_key};
use haloflux_core::{Error, Result};
use haloflux_input::suggest;
use serde::{Deserialize, Serialize};

use crate::size::Size;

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
}

impl Patch {
    pub(crate) fn new(names: impl IntoIterator<Item = String>) -> Self {
        let names = names.into_iter().collect();
        Self { names, region: 0, is_outer: false, neighbours: BTreeSet::new() }
    }
}

/// A mesh without its nodes and cells.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct MeshMetadata {
    /// Its counts.
    pub size: Size,
    /// Its boundary.
    pub patches: Vec<Patch>,
    /// The names of groups that have no face on the boundary.
    pub inner_names: Vec<String>,
    /// A hash of its points and cells. Checkpoints hold it.
    pub fingerprint: u64,
    /// What its file adds to the angles of the free stream.
    pub offsets: crate::offsets::AngleOffsets,
}

impl MeshMetadata {
    /// The metadata of a mesh that a generator will make.
    pub(crate) fn generated(size: Size, patches: Vec<Patch>) -> Self {
        Self { size, patches, inner_names: Vec::new(), fingerprint: 0, offsets: Default::default() }
    }

    /// Collective. Rank 0's metadata, on every rank.
    pub(crate) fn broadcast(comm: &dyn Comm, metadata: Option<Self>) -> Result<Self> {
        let failed = |cause: serde_json::Error| Error::System(cause.to_string());
        // By way of a `Value`, since serde_json has compiled the parser and the writer for that already.
        let text = serde_json::to_value(&metadata).map_err(failed)?.to_string();
        let bytes = comm.broadcast(text.as_bytes())?;
        String::from_utf8_lossy(&bytes).parse().and_then(serde_json::from_value).map_err(failed)
    }

    /// The number of its connected regions, once it is shared out.
    pub fn regions(&self) -> usize {
        self.patches.iter().map(|patch| patch.region + 1).max().unwrap_or(1)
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
    fn require_names<'a>(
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
        words.chain([("mesh".to_owned(), mesh)]).collect()
    }

    /// The condition of each patch, with the name under which `conditions` has it. Fails if a
    /// patch has none, or two that differ, or if a condition is for no boundary.
    pub fn assign<'a, T: PartialEq>(
        &self,
        conditions: &'a BTreeMap<String, T>,
    ) -> Result<Vec<(&'a str, &'a T)>> {
        self.require_names(conditions.keys(), |name| format!("boundaries.{name}"))?;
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

/// The patches under each name, in order of the names. `names` has the name of each patch, as
/// [`MeshMetadata::assign`] chose it.
pub fn patches_by_name(names: &[String]) -> Vec<(&str, Vec<usize>)> {
    let mut patches = Vec::from_iter(0..names.len());
    sort_by_key(&mut patches, |&patch| &names[patch]);
    let groups = patches.chunk_by(|&one, &other| names[one] == names[other]);
    groups.map(|group| (names[group[0]].as_str(), group.to_vec())).collect()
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
