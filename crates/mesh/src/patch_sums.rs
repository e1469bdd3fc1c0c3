//! Sums over the faces of each patch.

use haloflux_core::Result;
use haloflux_core::comm::{Comm, IntOp};
use haloflux_core::reduce::ExactSum;
use haloflux_core::space::{cross, difference};

use crate::Face;
use crate::subdomain::Subdomain;

impl Subdomain {
    /// The outward normal of a boundary face, as long as the face is large.
    pub fn normal(&self, face: &Face) -> [f64; 3] {
        let corners = face.corners();
        let from = |start: usize, end: usize| {
            let [start, end] =
                [start, end].map(|nth| self.points[corners[nth % corners.len()] as usize]);
            difference(end, start)
        };
        match corners.len() {
            2 => cross(from(0, 1), [0.0, 0.0, 1.0]),
            _ => cross(from(0, 2), from(1, 3)).map(|along| 0.5 * along),
        }
    }

    /// Collective. For each patch, the exact sums of `terms` over its faces in the whole mesh.
    pub fn sum_by_patch<const K: usize>(
        &self,
        comm: &dyn Comm,
        mut terms: impl FnMut(&Face) -> [f64; K],
    ) -> Result<Vec<[f64; K]>> {
        let mut sums = vec![ExactSum::default(); K * self.metadata.patches.len()];
        for face in self.own_faces() {
            let own = sums[K * face.patch as usize..].iter_mut();
            own.zip(terms(face)).for_each(|(sum, term)| sum.add(term));
        }
        let totals = ExactSum::totals_by(sums, |words| comm.all_reduce(words, IntOp::Sum))?;
        Ok(totals.as_chunks().0.to_vec())
    }

    /// The boundary faces whose first corner this rank owns. Each face is one rank's.
    pub fn own_faces(&self) -> impl Iterator<Item = &Face> {
        self.faces[..self.faces.len() - self.face_codes.len()]
            .iter()
            .filter(|face| self.source(face.corners()[0] as usize) < self.owned())
    }
}
