//! The patches in which fluid touches an inlet or an outlet.

use haloflux_core::comm::Comm;
use haloflux_core::grid::{Field, Index};
use haloflux_core::{Error, Result};

use super::FLUID;
use crate::face::Face;
use crate::problem::Problem;

/// Fluid cells that follow one another along a side's first tangent.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Strip {
    /// Along the second tangent.
    pub line: i64,
    pub start: i64,
    pub end: i64,
    /// The number of its patch.
    pub patch: usize,
}

/// Those of one side. Every rank knows all of them.
#[derive(Clone, Debug)]
pub(crate) struct Openings {
    pub face: Face,
    /// In order. Patches are numbered by their first cell, and cells that share a corner are in one.
    pub strips: Vec<Strip>,
    pub patches: usize,
}

impl Openings {
    /// Collective. Those of each open side.
    pub fn all(comm: &dyn Comm, problem: &Problem, solid: &Field<u8>) -> Result<Vec<Self>> {
        Face::ALL
            .into_iter()
            .filter(|&face| problem.side(face).is_open())
            .map(|face| Self::new(comm, problem, solid, face))
            .collect()
    }

    fn new(comm: &dyn Comm, problem: &Problem, solid: &Field<u8>, face: Face) -> Result<Self> {
        let ([along, across], mut own) = (face.tangents(), Vec::<[i64; 3]>::new());
        for cell in face
            .layer(problem.domain.region())
            .intersect(&solid.layout().owned())
            .indices()
            .filter(|&cell| solid[cell] == FLUID)
        {
            match own.last_mut() {
                Some([line, _, end]) if [*line, *end] == [cell[across], cell[along]] => *end += 1,
                _ => own.push([cell[across], cell[along], cell[along] + 1]),
            }
        }
        let mut all = comm.all_gather(&own)?.concat();
        all.sort_unstable();
        all.dedup_by(|next, last| {
            let is_joined = [next[0], next[1]] == [last[0], last[2]];
            last[2] = if is_joined { next[2] } else { last[2] };
            is_joined
        });
        if all.is_empty() {
            let problem = "solids cover all of it, so nothing can flow there: the domain must end where the duct does, or before";
            return Err(Error::setting(format!("sides.{face}"), problem));
        }
        let mut strips: Vec<_> = all
            .into_iter()
            .map(|[line, start, end]| Strip { line, start, end, patch: usize::MAX })
            .collect();
        let patches = label(&mut strips);
        Ok(Self { face, strips, patches })
    }

    /// That of a fluid cell next to the side.
    pub fn patch_of(&self, cell: Index) -> usize {
        let [along, line] = self.face.tangents().map(|axis| cell[axis]);
        self.strips[self.strips.partition_point(|strip| (strip.line, strip.end) <= (line, along))]
            .patch
    }

    /// The cells of each patch.
    pub fn areas(&self) -> Vec<f64> {
        let mut areas = vec![0.0; self.patches];
        self.strips.iter().for_each(|strip| areas[strip.patch] += (strip.end - strip.start) as f64);
        areas
    }
}

/// Numbers the patches by flooding each in turn, and counts them.
fn label(strips: &mut [Strip]) -> usize {
    let mut patches = 0;
    for seed in 0..strips.len() {
        let mut front = vec![seed];
        let is_new = strips[seed].patch == usize::MAX;
        while let Some(nth) = front.pop() {
            if strips[nth].patch != usize::MAX {
                continue;
            }
            strips[nth].patch = patches;
            let Strip { line, start, end, .. } = strips[nth];
            for line in [line - 1, line + 1] {
                let first = strips.partition_point(|other| (other.line, other.end) < (line, start));
                front.extend(
                    first..strips.partition_point(|other| (other.line, other.start) <= (line, end)),
                );
            }
        }
        patches += usize::from(is_new);
    }
    patches
}
