//! The change that a residual makes, by symmetric Gauss-Seidel sweeps within a part.
//!
//! The matrix is that of first-order upwinding (Swanson, Turkel and Rossow, J. Comput. Phys. 224,
//! 2007). In the variables of a [`Wave`], a face's block has only three numbers and a direction.
//! Other parts count as unchanged, so the result does not depend on who owns them.

use haloflux_core::simd::{Four, Kernel, LANES, Mat3, Pack, Simd, SimdBase, Vec3};

use super::PartView;
use crate::lanes::{NodeRow, NodeSlots, store_halves};
use crate::part::{Beyond, NodeBatch};
use crate::physics::{Conserved, FacePack, Five, NodeGas, Wave, diffusion_rate};

/// The share of its new value that a sweep takes. With all of it, sound that echoes between two
/// close walls is passed round from sweep to sweep and never damped.
const RELAXATION: f64 = 0.85;

pub(crate) struct Implicit<'a> {
    pub view: PartView<'a>,
    pub cfl: f64,
    /// The matrix is this share of the upwind one. Below 1, a change overshoots.
    pub implicitness: f64,
    /// Each is forwards or backwards, in turn.
    pub sweeps: usize,
    pub residuals: &'a [Five],
    pub system: &'a mut System,
    /// A [`Wave`] for each node, and one more row that stands for all other parts.
    pub changes: &'a mut [NodeRow],
}

/// A thread's room for the equations of one part.
#[derive(Default)]
pub(crate) struct System {
    /// For each link.
    couplings: Vec<StoredCoupling>,
    /// For each batch.
    pivots: Vec<Pivot>,
}

#[derive(Clone, Copy, Default)]
struct StoredCoupling {
    /// Within the part.
    neighbours: NodeSlots,
    rates: [Four; 3],
}

/// The right-hand side of a batch, and its diagonal block, factored by eliminating the velocity.
#[derive(Clone, Copy, Default)]
struct Pivot {
    source: Five,
    /// The inverse of the velocity's block.
    velocity: [[Four; 3]; 3],
    /// The acoustic row, times that inverse.
    row: [Four; 3],
    /// The inverse of the velocity's block, times the acoustic column.
    column: [Four; 3],
    acoustic: Four,
    entropy: Four,
}

impl Kernel for Implicit<'_> {
    type Output = ();

    #[inline(always)]
    fn run<S: Simd>(mut self, simd: S) {
        let part = self.view.part;
        if self.system.couplings.len() < part.links.len() {
            self.system.couplings.resize(part.links.len(), StoredCoupling::default());
        }
        self.system.pivots.resize(part.batches.len(), Pivot::default());
        self.changes[..=part.len()].fill(NodeRow::default());
        match self.view.scheme.dimensions {
            2 => self.solve::<S, 2>(simd),
            _ => self.solve::<S, 3>(simd),
        }
    }
}

impl Implicit<'_> {
    /// In `D` dimensions. In 2D the entropy has the place of the velocity along z until the last sweep, so
    /// that a neighbour's change is one vector.
    #[inline(always)]
    fn solve<S: Simd, const D: usize>(&mut self, simd: S) {
        let batches = &self.view.part.batches;
        for (nth, batch) in batches.iter().enumerate() {
            self.assemble(simd, nth, batch);
        }
        for sweep in 0..self.sweeps {
            for step in 0..batches.len() {
                let nth = if sweep % 2 == 0 { step } else { batches.len() - 1 - step };
                self.relax::<S, D>(simd, nth, &batches[nth]);
            }
        }
        if D == 2 {
            for NodeRow([first, second]) in &mut self.changes[..LANES * batches.len()] {
                second.0[0] = std::mem::take(&mut first.0[2]);
            }
        }
    }

    #[inline(always)]
    fn gathered<S: Simd, const D: usize>(&self, simd: S, slots: NodeSlots) -> Wave<S> {
        let wave = Wave::gather(simd, slots.pick(self.changes));
        if D == 2 { Wave { entropy: wave.velocity.z, ..wave } } else { wave }
    }

    #[inline(always)]
    fn assemble<S: Simd>(&mut self, simd: S, nth: usize, batch: &NodeBatch) {
        let (view, part) = (&self.view, self.view.part);
        let own = view.node(simd, part.slots(nth));
        let least_speed = view.scheme.least_implicit_speed();
        let mut diagonal = Diagonal::zero(simd);
        let stored = &mut self.system.couplings[batch.links.clone()];
        for (link, stored) in part.links_of(batch).iter().zip(stored) {
            let other = view.node(simd, link.neighbours);
            let face = FacePack::load(simd, &link.face);
            let least_speed = least_speed * link.signed_stretch(simd).abs();
            let mut coupling = FaceJacobian::new([&own, &other], face, least_speed);
            if let Some(law) = &view.scheme.gas.viscosity {
                let offset = view.point(simd, link.neighbours) - view.point(simd, part.slots(nth));
                coupling.drift += diffusion_rate(law, [&own, &other], offset, face);
            }
            diagonal.add(&coupling);
            for lane in 0..LANES {
                let place = link.neighbours.0[lane].wrapping_sub(part.first as u32);
                stored.neighbours.0[lane] = place.min(part.len() as u32);
            }
            let FaceJacobian { drift, even, odd, .. } = coupling;
            stored.rates = [Four::of(drift), Four::of(even), Four::of(odd)];
        }
        for boundary_faces in part.boundary_faces_of(batch) {
            let face = FacePack::load(simd, &boundary_faces.face);
            match boundary_faces.beyond {
                Beyond::Wall | Beyond::Surface { .. } => diagonal.add_wall(own.sound, face),
                _ => diagonal.add(&FaceJacobian::new(
                    [&own, &own],
                    face,
                    Pack::splat(simd, least_speed),
                )),
            }
        }
        let inertia = diagonal.rate * (1.0 / (self.cfl * self.implicitness));
        diagonal.drift += inertia + batch.least_rate(simd);
        let source = Conserved::load(simd, &self.residuals[nth]) * (-1.0 / self.implicitness);
        let source = own.wave_of(&view.scheme.gas, source);
        self.system.pivots[nth] = diagonal.factored(source, batch.mobility.load(simd));
    }

    #[inline(always)]
    fn relax<S: Simd, const D: usize>(&mut self, simd: S, nth: usize, batch: &NodeBatch) {
        let pivot = &self.system.pivots[nth];
        let mut sum = Wave::load(simd, &pivot.source);
        let couplings = &self.system.couplings[batch.links.clone()];
        for (link, coupling) in self.view.part.links_of(batch).iter().zip(couplings) {
            let other = self.gathered::<S, D>(simd, coupling.neighbours);
            let [drift, even, odd] = &coupling.rates;
            let (drift, even, odd) = (drift.load(simd), even.load(simd), odd.load(simd));
            let unit = FacePack::load(simd, &link.face).unit;
            let speed = other.velocity.dot_in(unit, D);
            let mut inflow = other * drift;
            inflow.acoustic += even * other.acoustic + odd * speed;
            inflow.velocity = inflow.velocity + unit * (even * speed + odd * other.acoustic);
            sum = sum + inflow;
        }
        let acoustic = (sum.acoustic - Vec3::load(simd, &pivot.row).dot_in(sum.velocity, D))
            * pivot.acoustic.load(simd);
        let Mat3 { x, y, z } = Mat3::load(simd, &pivot.velocity);
        let pushed =
            [x.dot_in(sum.velocity, D), y.dot_in(sum.velocity, D), z.dot_in(sum.velocity, D)];
        let velocity = Vec3::new(pushed) - Vec3::load(simd, &pivot.column) * acoustic;
        let change = Wave { acoustic, velocity, entropy: sum.entropy * pivot.entropy.load(simd) };
        let old = self.gathered::<S, D>(simd, NodeSlots::from(LANES * nth));
        let (new, rows) =
            (change * RELAXATION + old * (1.0 - RELAXATION), &mut self.changes[LANES * nth..]);
        match D {
            2 => store_halves(
                [new.velocity.x, new.velocity.y, new.entropy, new.acoustic],
                rows,
                1,
                0,
            ),
            _ => new.scatter(rows),
        }
    }
}

/// The waves that enter through a face: drift I + even (aaᵀ + nnᵀ) + odd (anᵀ + naᵀ), where a is
/// the acoustic variable and n the velocity along `unit`.
struct FaceJacobian<S: Simd> {
    drift: Pack<S>,
    even: Pack<S>,
    odd: Pack<S>,
    unit: Vec3<S>,
    /// The face's part of the volume over its time step, at a CFL number of 1.
    rate: Pack<S>,
}

impl<S: Simd> FaceJacobian<S> {
    /// No wave counts as slower than `least_speed` times the fastest.
    #[inline(always)]
    fn new([own, other]: [&NodeGas<S>; 2], face: FacePack<S>, least_speed: Pack<S>) -> Self {
        let quarter = 0.25 * face.area;
        let flow = (own.velocity + other.velocity).dot(face.unit) * quarter;
        let sound = (own.sound + other.sound) * quarter;
        let rate = flow.abs() + sound;
        let least = least_speed * rate;
        let drift = flow.abs().max(least) - flow;
        let fast = (flow + sound).abs().max(least) - (flow + sound);
        let slow = (flow - sound).abs().max(least) - (flow - sound);
        let (even, odd) = (0.5 * (fast + slow) - drift, 0.5 * (fast - slow));
        Self { drift, even, odd, unit: face.unit, rate }
    }
}

/// The sum of a volume's blocks.
struct Diagonal<S: Simd> {
    drift: Pack<S>,
    acoustic: Pack<S>,
    velocity: Mat3<S>,
    /// What the acoustic variable does to the velocity. The reverse is this less `walls`.
    column: Vec3<S>,
    walls: Vec3<S>,
    rate: Pack<S>,
}

impl<S: Simd> Diagonal<S> {
    #[inline(always)]
    fn zero(simd: S) -> Self {
        let (zero, none) = (Pack::splat(simd, 0.0), Vec3::zero(simd));
        let velocity = Mat3::diagonal(zero);
        Self { drift: zero, acoustic: zero, velocity, column: none, walls: none, rate: zero }
    }

    #[inline(always)]
    fn add(&mut self, coupling: &FaceJacobian<S>) {
        let FaceJacobian { drift, even, odd, unit, rate } = *coupling;
        self.drift += drift;
        self.acoustic += even;
        self.velocity = self.velocity + Mat3::outer(unit * even, unit);
        self.column = self.column + unit * odd;
        self.rate += rate;
    }

    /// Gas that runs into a wall raises its own pressure, and is slowed.
    #[inline(always)]
    fn add_wall(&mut self, sound: Pack<S>, FacePack { area, unit, .. }: FacePack<S>) {
        let push = unit * (sound * area);
        self.velocity = self.velocity + Mat3::outer(push, unit);
        self.walls = self.walls + push;
        self.rate += 0.5 * sound * area;
    }

    #[inline(always)]
    fn factored(&self, source: Wave<S>, mobility: Pack<S>) -> Pivot {
        // The block is symmetric, so the compiler drops the sums below its diagonal.
        let Mat3 { x, y, z } = self.velocity + Mat3::diagonal(self.drift);
        let block = Mat3 { x, y: Vec3 { x: x.y, ..y }, z: Vec3 { x: x.z, y: y.z, ..z } };
        let inverse = block.inverse() * mobility;
        let (row, column) = (self.column - self.walls, inverse.times(self.column));
        Pivot {
            source: source.stored(),
            velocity: inverse.stored(),
            row: inverse.transpose_times(row).stored(),
            column: column.stored(),
            acoustic: Four::of(1.0 / (self.drift + self.acoustic - row.dot(column))),
            entropy: Four::of(1.0 / self.drift),
        }
    }
}
