//! Which boundaries are periodic.

use std::collections::BTreeMap;

use haloflux_core::{Error, Result};

use crate::metadata::{MeshMetadata, Patch, PeriodicSide, distinct};

/// What a case says of its boundaries.
#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct PeriodicRequest {
    /// The periodic boundaries, each with its partner if the case names one.
    pub partners: BTreeMap<String, Option<String>>,
    /// The boundaries that have another condition, in order.
    pub others: Vec<String>,
}

impl PeriodicRequest {
    /// Of a periodic patch: those of its names that the case calls periodic, or else all.
    pub fn names_of<'a>(&self, patch: &'a Patch) -> Vec<&'a String> {
        let asked =
            Vec::from_iter(patch.names.iter().filter(|name| self.partners.contains_key(*name)));
        if asked.is_empty() { patch.names.iter().collect() } else { asked }
    }

    /// For each patch, whether the case calls it periodic, or its file does and the case says nothing else of either side.
    pub fn selection(&self, metadata: &MeshMetadata) -> Result<Vec<bool>> {
        metadata.require_names(self.partners.keys(), |name| format!("boundaries.{name}"))?;
        let is_asked =
            |patch: &Patch| patch.names.iter().any(|name| self.partners.contains_key(name));
        let other = |patch: &Patch| {
            patch.names.iter().find(|name| self.others.binary_search(name).is_ok()).cloned()
        };
        let mut is_free = vec![None; 2 * metadata.links.len()];
        for patch in &metadata.patches {
            if let Some(name) = other(patch).filter(|_| is_asked(patch)) {
                return Err(Error::setting(
                    format!("boundaries.{name}"),
                    "it is a side of a periodic boundary, so it can only be `periodic`",
                ));
            }
            if let Some(side) = patch.link {
                *is_free[side as usize].get_or_insert(true) &= other(patch).is_none();
            }
        }
        let is_linked =
            |side: u32| [side, side ^ 1].map(|side| is_free[side as usize]) == [Some(true); 2];
        Ok(metadata
            .patches
            .iter()
            .map(|patch| is_asked(patch) || patch.link.is_some_and(is_linked))
            .collect())
    }
}

impl MeshMetadata {
    /// Lists the chosen patches as periodic, and gives the new place of each of the others.
    pub(crate) fn remove_periodic(
        &mut self,
        request: &PeriodicRequest,
        is_joined: &[bool],
    ) -> Vec<Option<usize>> {
        let joined = self.patches.iter().zip(is_joined).filter(|own| *own.1);
        let names = joined.flat_map(|(patch, _)| request.names_of(patch));
        let side = |name: &String| PeriodicSide { name: name.clone(), motion: None };
        self.periodic = distinct(names).into_iter().map(side).collect();
        self.remove_patches(is_joined)
    }
}
