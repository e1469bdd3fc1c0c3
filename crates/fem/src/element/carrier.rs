//! The flows between the nodes of elements, which carry heat and tracers.

use haloflux_core::simd::{Four, Kernel, LANES, Simd};

use super::cell::{ElementFrame, ElementGeometry, Stabilised, corners};
use super::matrix::BlockPlaces;
use super::{BatchRun, LocalNodes, Physics};

/// Adds up the flows through the faces of the median dual. They are those of the mean velocity less the subscale, so the
/// equation of continuity says that they balance at each node. A flow between two nodes on a wall goes by way of the element's
/// other nodes, so that the walls' nodes do not feed each other.
pub(crate) struct EdgeFlows<'a, const N: usize> {
    pub physics: Physics,
    pub run: BatchRun<'a, N>,
    pub slots: &'a [BlockPlaces<N>],
    /// The `output` of a node is 1 if it lies on a wall, and otherwise 0.
    pub locals: &'a LocalNodes,
    /// Where each of the part's rows starts, and last a spare place that takes the other rows.
    pub starts: &'a [usize],
    /// The flow from each row's node to each of its columns, from the first row on.
    pub flows: &'a mut [f64],
}

impl<const N: usize> Kernel for EdgeFlows<'_, N> {
    type Output = ();

    #[inline(always)]
    fn run<S: Simd>(self, simd: S) {
        let Self { physics, run, slots, locals, starts, flows } = self;
        let mean = ElementGeometry::<S, N>::MEAN;
        let start = |local: u16| starts[usize::from(local).min(starts.len() - 1)] - starts[0];
        for (nth, (batch, slots)) in run.batches.iter().zip(slots).enumerate() {
            let Stabilised { shape, state, subscale, frame, .. } =
                Stabilised::of(simd, &physics, locals, &run, nth);
            let velocity = ElementFrame::relative(frame, state.vector_sum() * mean);
            let slopes = shape.slopes((velocity - subscale) * (shape.volume * mean));
            let shares = corners!(|k| Four::of(slopes[k]).0);
            for lane in 0..LANES {
                let mut own = corners!(|k| shares[k][lane]);
                let mut walls = corners!(|k| locals[usize::from(batch[k][lane])].output.0[0]);
                let count: f64 = walls[..N].iter().sum();
                if count == N as f64 {
                    walls = corners!(|_k| 0.0);
                } else if count > 1.0 {
                    let total: f64 = (0..N).map(|k| walls[k] * own[k]).sum();
                    own = corners!(
                        |k| own[k] + walls[k] * (count * own[k] - total) / (N as f64 - count)
                    );
                }
                for row in 0..N {
                    let first = start(batch[row][lane]);
                    for column in (0..N).filter(|&column| column != row) {
                        flows[first + usize::from(slots[row][column][lane])] +=
                            (own[column] - own[row]) * (1.0 - walls[row] * walls[column]);
                    }
                }
            }
        }
    }
}
