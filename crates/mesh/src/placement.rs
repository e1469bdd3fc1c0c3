//! Where the faces of a body lie, once the pieces that periodic boundaries have cut apart are put together again.

use std::collections::VecDeque;

use haloflux_core::Result;
use haloflux_core::comm::Comm;

use crate::metadata::distinct;
use crate::motion::ImageCode;
use crate::subdomain::Subdomain;
use crate::{Buckets, Motion};

/// The period in which each patch is placed. A body that goes on from period to period, as a channel's wall does, stays as it is.
#[derive(Clone, Debug)]
pub struct Placement(Vec<ImageCode>);

impl Placement {
    /// Collective. For the patches that are chosen.
    pub fn new(comm: &dyn Comm, mesh: &Subdomain, is_chosen: &[bool]) -> Result<Self> {
        let count = mesh.metadata.patches.len();
        if mesh.metadata.periods.is_empty() {
            return Ok(Self(vec![0; count]));
        }
        let faces =
            mesh.faces.iter().enumerate().filter(|(_, face)| is_chosen[face.patch as usize]);
        let touches = faces.flat_map(|(nth, face)| {
            face.corners()
                .iter()
                .map(move |&node| [node as i64, face.patch.into(), mesh.face_code(nth).into()])
        });
        let touches = distinct(touches.filter(|touch| (touch[0] as usize) < mesh.owned()));
        // Two patches, and the periods by which the second must move to meet the first.
        let joints = touches.chunk_by(|one, other| one[0] == other[0]).flat_map(|at| {
            at.iter().flat_map(|one| at.iter().map(|other| [one[1], other[1], one[2] - other[2]]))
        });
        let joints = distinct(comm.all_gather(&distinct(joints))?.into_iter().flatten());
        let joints = Buckets::new(count, |offer| {
            joints.iter().for_each(|&[one, other, code]| {
                offer(one as usize, (other as usize, code as ImageCode))
            })
        });
        let mut codes = vec![None; count];
        for first in 0..count {
            // Joints within the mesh are followed before those across its sides.
            let mut due = VecDeque::from([(first, 0)]);
            while let Some((patch, code)) = due.pop_front() {
                if codes[patch].is_none() {
                    codes[patch] = Some(code);
                    for &(other, step) in joints.of(patch) {
                        if step == 0 {
                            due.push_front((other, code))
                        } else {
                            due.push_back((other, code + step))
                        }
                    }
                }
            }
        }
        Ok(Self(codes.into_iter().flatten().collect()))
    }

    /// It takes the `nth` of a subdomain's faces to its place.
    pub fn of_face(&self, mesh: &Subdomain, nth: usize) -> Motion {
        Motion::of_code(&mesh.metadata.periods, self.code_of_face(mesh, nth))
    }

    pub(crate) fn code_of_face(&self, mesh: &Subdomain, nth: usize) -> ImageCode {
        self.0[mesh.faces[nth].patch as usize] + mesh.face_code(nth)
    }

    /// It takes those of a patch's faces that are no copies to their place.
    pub fn of_patch(&self, mesh: &Subdomain, patch: usize) -> Motion {
        Motion::of_code(&mesh.metadata.periods, self.0[patch])
    }
}
