//! The parts of the domain between which a scalar cannot pass, over all ranks and patches.

use std::collections::BTreeSet;

use haloflux_core::Result;
use haloflux_core::comm::{Comm, ask};
use haloflux_core::grid::{Index, Levels};
use haloflux_numerics::parts::DisjointSets;

use super::patch::Transport;
use super::seam::beyond_rim;
use crate::flags::{Faces, Regions};

/// A patch's place, and the label of a region in it. The least one in a pocket is its name.
pub(super) type Pocket = [u64; 2];

pub(super) struct Pockets<'a> {
    /// The connected regions of each patch.
    regions: Vec<&'a Regions>,
    /// The regions that are joined to others, in order, each with its pocket.
    joined: Vec<[Pocket; 2]>,
}

impl<'a> Pockets<'a> {
    /// Collective. For the heat if it `is_heat`, and otherwise for a tracer. `None` unless the case is steady.
    pub fn find(
        comm: &dyn Comm,
        levels: &Levels,
        (patches, faces): (&[&mut Transport], &'a [Faces]),
        is_heat: bool,
    ) -> Result<Option<Self>> {
        let of_patch = |own: &'a Faces| Some(&own.regions.as_ref()?[usize::from(is_heat)]);
        let Some(regions) = faces.iter().map(of_patch).collect::<Option<Vec<_>>>() else {
            return Ok(None);
        };
        let (is_reached, mut pairs) = (|medium: u8| is_heat || medium == 0, BTreeSet::new());
        // Each of the `ways` leads from a cell of one patch to a cell of the other, which any rank may own.
        let mut join = |[from, to]: [usize; 2], ways: Vec<[Index; 2]>| -> Result<()> {
            let (beyond, split) = (&patches[to], patches[to].values.grid().decomposition());
            let label = |&cell: &Index| match beyond.medium_at(cell).is_some_and(is_reached) {
                true => regions[to].label_of(cell),
                false => u64::MAX,
            };
            let (ends, owner) = (Vec::from_iter(ways.iter().map(|way| way[1])), |&cell: &Index| {
                split.owner(cell).unwrap_or(0)
            });
            let labels = ask(comm, &ends, &owner, &mut |all| Ok(all.iter().map(label).collect()))?;
            for (way, label) in ways.iter().zip(labels).filter(|own| own.1 < u64::MAX) {
                pairs.insert([[from as u64, regions[from].label_of(way[0])], [to as u64, label]]);
            }
            Ok(())
        };
        for (nth, (patch, faces)) in levels.patches().iter().zip(faces).enumerate() {
            let domain = &patches[nth].problem.domain;
            let joints = faces.closed.entries.iter().filter(|face| is_heat && face.joint.is_some());
            let ways = joints.filter_map(|face| Some([face.cell, domain.wrap(face.neighbour())?]));
            join([nth, nth], ways.collect())?;
            if let Some(parent) = patch.parent {
                let rim = faces.rim.iter().filter(|own| is_reached(own.2));
                join(
                    [nth, parent],
                    rim.map(|&(cell, side, _)| [cell, beyond_rim(domain, cell, side)[1]]).collect(),
                )?;
            }
        }
        let pairs = Vec::from_iter(pairs.into_iter().filter(|pair| pair[0] != pair[1]));
        let pairs = comm.all_gather(&pairs)?.concat();
        let all = Vec::from_iter(BTreeSet::from_iter(pairs.iter().flatten().copied()));
        let mut sets = DisjointSets::new(all.len());
        for pair in pairs {
            let [one, other] = pair.map(|own| all.partition_point(|&other| other < own) as u32);
            sets.join(one, other);
        }
        let joined =
            (0..).zip(&all).map(|(nth, &own)| [own, all[sets.find(nth) as usize]]).collect();
        Ok(Some(Self { regions, joined }))
    }

    /// The pocket of an owned cell of a `patch`, which the scalar reaches.
    pub fn of(&self, patch: usize, cell: Index) -> Pocket {
        let own = [patch as u64, self.regions[patch].label_of(cell)];
        self.joined
            .binary_search_by_key(&own, |pair| pair[0])
            .map_or(own, |nth| self.joined[nth][1])
    }
}
