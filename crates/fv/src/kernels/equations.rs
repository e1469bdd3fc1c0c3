//! The equations as Newton's method sees them: all seven together, in time if the flow is unsteady,
//! and scaled to be of one size.

use haloflux_core::simd::{Four, Kernel, LANES, Pack, Simd, SimdBase};

use super::transport::Transport;
use super::{Inertia, PartView, Scales, Seven, UNKNOWNS, Unknowns};
use crate::lanes::NodeRow;
use crate::physics::{Conserved, Eddies, Five, NodeGas, Thermal, conserved_change};

/// The state of a level at some time.
#[derive(Clone, Default)]
pub(crate) struct Snapshot {
    pub state: Vec<NodeRow>,
    pub eddies: Vec<Four>,
}

/// The derivative in time: `weights` times the present state and two earlier ones.
#[derive(Clone, Copy)]
pub(crate) struct Past<'a> {
    pub weights: [f64; 3],
    pub states: [&'a Snapshot; 2],
}

/// What a change in pseudo-time stores.
#[inline(always)]
pub(super) fn stored<S: Simd>(
    view: &PartView,
    node: &NodeGas<S>,
    change: Thermal<S>,
) -> Conserved<S> {
    let gas = &view.scheme.gas;
    conserved_change(gas, node, change) + node.specific() * (node.softening(gas) * change.pressure)
}

#[inline(always)]
pub(super) fn unpacked<S: Simd>(simd: S, rows: &[Unknowns]) -> [Pack<S>; UNKNOWNS] {
    let (mut packs, rows) = ([Pack::splat(simd, 0.0); UNKNOWNS], &rows[..LANES]);
    for (nth, pack) in packs.iter_mut().enumerate() {
        let values = [rows[0][nth], rows[1][nth], rows[2][nth], rows[3][nth]];
        *pack = Pack::load_array(simd, values.map(f64::from));
    }
    packs
}

/// Completes the residuals of the gas. Those of the model are still to be divided by their scales.
pub(crate) struct Equations<'a> {
    pub view: PartView<'a>,
    pub scales: &'a Scales,
    pub past: Option<Past<'a>>,
    pub fluxes: &'a [Five],
    pub residuals: &'a mut [Seven],
}

impl Kernel for Equations<'_> {
    /// The sum of the squares of the residuals of mass.
    type Output = f64;

    #[inline(always)]
    fn run<S: Simd>(self, simd: S) -> f64 {
        let (view, zero) = (&self.view, Pack::splat(simd, 0.0));
        let mut squares = zero;
        for (nth, batch) in view.part.batches.iter().enumerate() {
            let (slots, volume) = (view.part.slots(nth), batch.volume.load(simd));
            let (mut net, mut eddy) = (Conserved::load(simd, &self.fluxes[nth]), [zero; 2]);
            if let Some(Past { weights, states }) = self.past {
                let now = view.node(simd, slots).conserved();
                for (weight, past) in weights[1..].iter().zip(states) {
                    let then = NodeGas::gather(simd, slots.pick(&past.state)).conserved();
                    net = net + (then - now) * (*weight * volume);
                }
            }
            if let Some(closure) = &view.scheme.turbulence {
                let transport = Transport::new(simd, view, closure, slots);
                eddy = transport.residuals(batch, slots);
                if let Some(Past { weights, states }) = self.past {
                    for (weight, past) in weights[1..].iter().zip(states) {
                        let then = Eddies::gather(simd, slots.pick(&past.eddies)).values;
                        eddy[0] += (then[0] - transport.eddies.values[0]) * (*weight * volume);
                        eddy[1] += (then[1] - transport.eddies.values[1]) * (*weight * volume);
                    }
                }
                if !batch.boundary_faces.is_empty() {
                    eddy = transport.held(eddy, batch.section.load(simd) * self.scales.wave);
                }
            }
            squares += net.mass * net.mass;
            let [mass, x, y, z, energy] = self.scales.rows(view, net);
            let packs = [mass, x, y, z, energy, eddy[0], eddy[1]];
            for (residual, pack) in self.residuals[nth].iter_mut().zip(packs) {
                *residual = Four::of(pack);
            }
        }
        squares.to_array().iter().sum()
    }
}

/// Weighs `factor` times the difference of two residuals, plus the pseudo-time term of a change.
pub(crate) struct Difference<'a> {
    /// Of the state at which the step began.
    pub view: PartView<'a>,
    pub scales: &'a Scales,
    /// The second may be empty, for zeros.
    pub residuals: [&'a [Seven]; 2],
    pub factor: f64,
    /// With the share of it that is taken.
    pub change: Option<(&'a [Unknowns], f64)>,
    /// The iteration's inertias, which weight the rows. Without any, each row has its usual weight.
    pub inertias: &'a [Inertia],
    pub rows: &'a mut [Unknowns],
}

impl Kernel for Difference<'_> {
    /// The sum of the squares of the rows.
    type Output = f64;

    #[inline(always)]
    fn run<S: Simd>(self, simd: S) -> f64 {
        let (view, zero) = (&self.view, Pack::splat(simd, 0.0));
        let mut squares = zero;
        for (nth, batch) in view.part.batches.iter().enumerate() {
            let (slots, mut packs) = (view.part.slots(nth), [zero; UNKNOWNS]);
            let old = self.residuals[1].get(nth).unwrap_or(&[Four([0.0; LANES]); UNKNOWNS]);
            for (row, pack) in packs.iter_mut().enumerate() {
                *pack =
                    (self.residuals[0][nth][row].load(simd) - old[row].load(simd)) * self.factor;
            }
            if let Some(closure) = &view.scheme.turbulence {
                let scales = closure.scales(view.eddies(simd, slots).values);
                (packs[5], packs[6]) = (packs[5] / scales[0], packs[6] / scales[1]);
            }
            if let Some((changes, share)) = self.change {
                let (node, change) =
                    (view.node(simd, slots), unpacked(simd, &changes[LANES * nth..]));
                let [a, b, c, d, e] =
                    self.scales.rows(view, stored(view, &node, self.scales.change(change)));
                for (row, stored) in [a, b, c, d, e, change[5], change[6]].into_iter().enumerate() {
                    packs[row] += self.inertias[nth].rate.load(simd) * share * stored;
                }
            }
            let (weight, mobility) = (1.0 / batch.section.load(simd), batch.mobility.load(simd));
            let eases = match self.inertias.get(nth) {
                Some(Inertia { weights: [first, second], .. }) => {
                    [first.load(simd), second.load(simd)]
                }
                None => [self.scales.of_model(simd, view, batch, slots); 2],
            };
            let rows = &mut self.rows[LANES * nth..][..LANES];
            for (row, pack) in packs.into_iter().enumerate() {
                let pack = pack
                    * if (1..4).contains(&row) {
                        weight * mobility
                    } else if row > 4 {
                        weight * eases[row - 5]
                    } else {
                        weight
                    };
                squares += pack * pack;
                for (lane, value) in pack.to_array().into_iter().enumerate() {
                    rows[lane][row] = value as f32;
                }
            }
        }
        squares.to_array().iter().sum()
    }
}
