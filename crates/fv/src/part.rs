//! The geometry of one part, laid out for kernels: batches of four nodes, and their faces.

use std::ops::Range;

use haloflux_core::simd::{Four, LANES, Pack, Simd, SimdBase};
use haloflux_core::space::length;

use crate::lanes::NodeSlots;
use crate::physics::{FacePack, Five, StoredFace};

/// The nodes of a part. Idle ones, with no faces, fill its last batch.
#[derive(Default)]
pub(crate) struct PartBatches {
    /// The slot of its first node.
    pub first: usize,
    pub batches: Vec<NodeBatch>,
    pub links: Vec<FaceLink>,
    pub boundary_faces: Vec<BoundaryBatch>,
    /// For each link, the speed at which a rotating frame moves its face outwards. Empty without a frame.
    pub sweeps: Vec<Four>,
    /// For each batch. Empty without a frame.
    pub turning: Vec<TurningBatch>,
    /// For each batch, what turns sums over faces into gradients. Empty if there are none.
    pub gradient_weights: Vec<[[Four; 3]; 3]>,
    /// For each node but the idle ones, its volume on the next level. Empty on the last.
    pub parents: Vec<Parent>,
}

pub(crate) struct NodeBatch {
    pub links: Range<usize>,
    pub boundary_faces: Range<usize>,
    /// 1, or 0 where the gas sticks to a wall.
    pub mobility: Four,
    /// Three over the number of neighbours.
    pub scale: Four,
    /// Zero for an idle node.
    pub volume: Four,
    /// A face of a cube of that volume. Newton's method scales residuals and steps by it, so that flat cells take long steps.
    pub section: Four,
}

/// What a rotating frame does to the volumes of a batch.
#[derive(Default)]
pub(crate) struct TurningBatch {
    /// The spin, times the volume that has it.
    pub spin: [Four; 3],
    /// What all faces of a volume sweep. It would be zero but for their quadrature, and is made up for, so that still gas stays still.
    pub growth: Four,
}

/// One face of each node of a batch. A node that has no more is linked to itself, with no area.
#[derive(Clone, Copy, Default)]
pub(crate) struct FaceLink {
    pub face: StoredFace,
    pub neighbours: NodeSlots,
    /// JST's factor for narrow faces, or else 1. It is negative if the neighbour is to be left out
    /// of the Laplacian.
    pub stretch: [f32; LANES],
}

/// Where the nodes of a batch meet one patch. Those that do not have no area.
pub(crate) struct BoundaryBatch {
    pub face: StoredFace,
    /// As [`PartBatches::sweeps`].
    pub sweep: Four,
    pub beyond: Beyond,
    pub patch: usize,
    /// Where each node is, if it meets the patch.
    pub points: [Option<[f64; 3]>; LANES],
}

/// What lies beyond a patch.
pub(crate) enum Beyond {
    /// Nothing crosses it.
    Wall,
    /// A wall whose friction and heat flow follow from its law, for first cells of this height.
    Surface { height: Four, temperature: Option<Four>, velocity: [Four; 3] },
    /// A gas with these primitives.
    Gas(Five),
    /// The gas inside, at this pressure.
    Pressure(Four),
    /// Gas at rest: its temperature, the direction in which it enters, and its pressure.
    Reservoir(Five),
}

#[derive(Clone, Copy)]
pub(crate) struct Parent {
    /// Its place in the coarse part.
    pub node: u32,
    /// The share of its volume that the child has.
    pub share: f64,
}

impl PartBatches {
    /// Its nodes, with the idle ones.
    pub fn len(&self) -> usize {
        LANES * self.batches.len()
    }

    #[inline(always)]
    pub fn slots(&self, batch: usize) -> NodeSlots {
        NodeSlots::from(self.first + LANES * batch)
    }

    #[inline(always)]
    pub fn links_of(&self, batch: &NodeBatch) -> &[FaceLink] {
        &self.links[batch.links.clone()]
    }

    /// The place of one of its links.
    #[inline(always)]
    pub fn place_of(&self, link: &FaceLink) -> usize {
        (std::ptr::from_ref(link).addr() - self.links.as_ptr().addr()) / size_of::<FaceLink>()
    }

    /// The face of one of its links, as a frame moves it.
    #[inline(always)]
    pub fn moving_face<S: Simd>(&self, simd: S, link: &FaceLink) -> FacePack<S> {
        let face = FacePack::load(simd, &link.face);
        match self.sweeps.get(self.place_of(link)) {
            Some(sweep) => FacePack { sweep: sweep.load(simd), ..face },
            None => face,
        }
    }

    #[inline(always)]
    pub fn boundary_faces_of(&self, batch: &NodeBatch) -> &[BoundaryBatch] {
        &self.boundary_faces[batch.boundary_faces.clone()]
    }

    /// The velocity of the fastest wall that the node at a slot is on, and the height of its first cell.
    pub fn wall_at(&self, slot: usize) -> ([f64; 3], f64) {
        let faces = self.boundary_faces_of(&self.batches[(slot - self.first) / LANES]).iter();
        let walls =
            faces.filter(|faces| faces.points[slot % LANES].is_some()).filter_map(|faces| {
                match faces.beyond {
                    Beyond::Surface { velocity, height, .. } => {
                        Some((velocity.map(|pack| pack.0[slot % LANES]), height.0[slot % LANES]))
                    }
                    _ => None,
                }
            });
        walls.max_by(|one, other| length(one.0).total_cmp(&length(other.0))).unwrap_or_default()
    }
}

impl BoundaryBatch {
    #[inline(always)]
    pub fn moving_face<S: Simd>(&self, simd: S) -> FacePack<S> {
        FacePack { sweep: self.sweep.load(simd), ..FacePack::load(simd, &self.face) }
    }
}

impl NodeBatch {
    /// The least that a volume over its time step may be. A coarse volume can lose all its faces.
    #[inline(always)]
    pub fn least_rate<S: Simd>(&self, simd: S) -> Pack<S> {
        self.section.load(simd) * 1e-3
    }
}

impl FaceLink {
    #[inline(always)]
    pub fn signed_stretch<S: Simd>(&self, simd: S) -> Pack<S> {
        let [a, b, c, d] = self.stretch;
        Pack::load_array(simd, [a.into(), b.into(), c.into(), d.into()])
    }
}
