//! One solve, in rounds. Each finds a correction by MINRES, and then what is left of the equations.
//!
//! The equations are symmetric, so the flux less the product of the solution and its residual has an error that is only the square of theirs
//! (Pierce and Giles, 2000). That is why single precision and a few rounds are enough.

use std::time::Duration;

use haloflux_core::grid::Index;
use haloflux_core::memory::trim_heap;
use haloflux_core::reduce::ExactSum;
use haloflux_core::space::length;
use haloflux_core::tuning::Executor;
use haloflux_core::{Result, Timings};
use haloflux_numerics::krylov::{LinearSystem, NodeVector, Vector as _, minres};
use haloflux_numerics::parts::Reducer;

use super::border::Border;
use super::bricks::{Bricks, Span};
use super::laplacians::Faces;
use super::multigrid::Multigrid;
use super::quad::{PRESSURE, Quad};
use super::stokes::{self, VISCOSITY};
use super::tile::{Tile, WALL};
use crate::pores::Mask;

pub(crate) type Vector = NodeVector<Quad>;

/// The iterations of a round, at most.
const MOST_ITERATIONS: usize = 200;
/// The conductances of the preconditioner are found to this share of their residual, and this share of a throat's drag is taken off them.
const ROUGHNESS: f64 = 0.1;
const DRAG_SHARE: f32 = 0.7;
/// They are whole numbers of at most this size, so that their sums are exact, and rounding in a wide pore does not hide a throat.
const MOST_CONDUCTANCE: f32 = 100.0;

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Physics {
    Flow,
    /// The potential is in the lane of the pressure.
    Conduction,
}

struct System<'a> {
    on: Executor<'a>,
    physics: Physics,
    bricks: Bricks,
    border: Border,
    multigrid: Multigrid,
}

/// What a solution gives.
#[derive(Clone, Copy, Default)]
pub(crate) struct Measure {
    /// The mean flux along each axis, which is a permeability in voxels² or a conductivity. It is exact to second order along the driven axis and along earlier ones.
    pub flux: [f64; 3],
    /// The mean speed over that along the driven axis.
    pub tortuosity: f64,
    /// The square of the residual's norm, over the flux.
    pub imbalance: f64,
    /// Half the range of the flow through the planes across the driven axis, over its mean. Between pores in series its square bounds the error.
    pub unevenness: f64,
}

pub(crate) struct Solve<'a> {
    system: System<'a>,
    pub values: Vector,
    /// The residuals of the values and their flux, once they have been measured.
    residuals: Option<(Vector, f64)>,
}

impl<'a> LinearSystem<'a> for System<'a> {
    type Vector = Vector;

    fn executor(&self) -> Executor<'a> {
        self.on.clone()
    }

    fn apply(&mut self, vector: &mut Vector, product: &mut Vector) -> Result<()> {
        self.add_product(vector, [0.0, 1.0], product)
    }

    fn add_product(
        &mut self,
        vector: &mut Vector,
        factors: [f64; 2],
        sum: &mut Vector,
    ) -> Result<()> {
        let [kept, added] = factors.map(|own| own as f32);
        match self.physics {
            Physics::Flow => {
                stokes::add_product((&self.bricks, &mut self.border), vector, [kept, added], sum)
            }
            Physics::Conduction => self.laplacians(
                vector,
                0.0,
                sum,
                #[inline(always)]
                |sum, faces, own, tile| sum * kept + faces.product(own, tile) * added,
            ),
        }
    }

    /// The pressure of a flow answers a source as it would in open fluid, and beyond a pore's width by Darcy's law (after Cahouet and Chabard, 1988).
    fn precondition(&mut self, residual: &mut Vector, correction: &mut Vector) -> Result<()> {
        let [of_cycle, of_source] = match self.physics {
            Physics::Flow => [Quad::of(1.0 / VISCOSITY, 1.0), Quad::of(0.0, VISCOSITY)],
            Physics::Conduction => [Quad::of(1.0, 1.0), Quad::ZERO],
        };
        self.multigrid.cycle(
            (&self.on, &self.bricks, &mut self.border),
            (residual, correction),
            #[inline(always)]
            |value, source| value * of_cycle + source * of_source,
        )
    }
}

impl System<'_> {
    fn zeros(&self) -> Result<Vector> {
        self.on.comm.agree(Vector::zeros(self.bricks.loops.clone()))
    }

    /// Collective; blocks. Sets each of the `results` from itself, from the faces of its voxel and from `values` with this mean `gradient`.
    fn laplacians(
        &mut self,
        values: &[Quad],
        gradient: f32,
        results: &mut [Quad],
        result: impl Fn(Quad, &Faces, Quad, &Tile) -> Quad + Sync,
    ) -> Result<()> {
        let (halo, laplacians) =
            (self.border.gather_flow(&self.bricks, values, gradient)?, &self.multigrid.laplacians);
        self.bricks.write(
            results,
            #[inline(always)]
            |brick, [limits, tile], own| {
                laplacians.load(&brick, limits);
                brick.load(tile, &values[brick.own.clone()], halo);
                tile[WALL] = Quad::ZERO;
                for (&voxel, own) in brick.voxels.iter().zip(own) {
                    *own =
                        result(*own, &Faces::of(voxel, &brick, limits), tile[voxel.place()], tile);
                }
            },
        );
        Ok(())
    }

    /// Collective; blocks. Half the range of the flow through the planes across the driven axis, which these `residuals` leave.
    fn unevenness(&self, residuals: &[Quad]) -> Result<f64> {
        let (bricks, Span { window, axis, .. }) = (&self.bricks, self.bricks.span);
        let edge = bricks.shape.edges[axis] as usize;
        let outflows = bricks.loops.sums(edge, |nth, sums| {
            for node in bricks.loops.parts[nth].clone() {
                sums[bricks.shape.index_at(bricks.voxels[node].place())[axis] as usize] +=
                    f64::from(residuals[node].0[PRESSURE]);
            }
        });
        let mut layers = vec![ExactSum::default(); window.shape()[axis]];
        for (corner, outflows) in bricks.corners.iter().zip(outflows.chunks(edge)) {
            let own = &mut layers[(corner[axis] - window.lo[axis]) as usize..];
            own.iter_mut().zip(outflows).for_each(|(layer, &outflow)| layer.add(outflow));
        }
        let (mut flow, mut range) = (0.0, [0.0_f64; 2]);
        for outflow in (Reducer { comm: self.on.comm, time: Duration::ZERO }).add_up(layers)? {
            flow += outflow;
            range = [range[0].min(flow), range[1].max(flow)];
        }
        Ok(0.5 * (range[1] - range[0]))
    }

    /// Collective; blocks. Makes a system of conduction one of flow. A voxel's conductance is the speed that a unit force would give it
    /// without any pressure, which in a straight pore is Poiseuille's.
    fn start_flow(mut self) -> Result<Self> {
        let (mut speeds, mut forces, dimensions) =
            (self.zeros()?, self.zeros()?, self.bricks.shape.dimensions);
        forces.fill(Quad([1.0, 1.0, f32::from(dimensions == 3), 0.0]));
        trim_heap();
        let mut first = None;
        minres(&mut self, &mut speeds, forces, |iterations, norm| {
            iterations < MOST_ITERATIONS && norm > ROUGHNESS * *first.get_or_insert(norm)
        })?;
        let mut conductances = self.zeros()?;
        let mean =
            |Quad([x, y, z, _]): Quad| Quad::of(0.0, (x + y + z).max(0.0) / dimensions as f32);
        let halo = {
            self.bricks.loops.update(&mut speeds, |_, own| *own = mean(*own));
            self.border.gather(&self.bricks, &speeds, |own, _| own)?
        };
        self.bricks.write(&mut conductances, |brick, [tile, _], own| {
            brick.load(tile, &speeds[brick.own.clone()], halo);
            tile[WALL] = Quad::ZERO;
            for (&voxel, own) in brick.voxels.iter().zip(own) {
                let (speed, beyond) = (tile[voxel.place()].0[PRESSURE], |link| {
                    tile[voxel.beyond(link, &brick.shape)].0[PRESSURE]
                });
                // Wider pores on both sides drag the fluid in a throat along, which a pressure would not do.
                let drag = (0..3)
                    .map(|axis| beyond(2 * axis) + beyond(2 * axis + 1) - 2.0 * speed)
                    .fold(0.0, f32::max);
                *own = Quad::of(
                    0.0,
                    (1.0 + speed / (VISCOSITY * (1.0 + DRAG_SHARE * drag)))
                        .round()
                        .min(MOST_CONDUCTANCE),
                );
            }
        });
        drop(speeds);
        let Self { on, bricks, mut border, multigrid, .. } = self;
        drop(multigrid);
        let multigrid = Multigrid::new(&on, (&bricks, &mut border), &conductances)?;
        Ok(Self { on, physics: Physics::Flow, bricks, border, multigrid })
    }
}

impl Bricks {
    /// The pressure at a `cell` that falls evenly along an `axis`.
    fn ramp(&self, cell: Index, axis: usize) -> f32 {
        0.5 * (self.span.window.lo[axis] + self.span.window.hi[axis] - 2 * cell[axis] - 1) as f32
    }
}

impl<'a> Solve<'a> {
    /// Collective. Starts at rest, with a pressure that falls evenly. The `mask` has voxels, and all of them percolate.
    pub fn new(on: Executor<'a>, mask: Mask, span: Span, physics: Physics) -> Result<Self> {
        let (mut bricks, atlas) = Bricks::new(&on, &mask, span)?;
        let mut border = Border::new(&on, &mut bricks, &atlas)?;
        drop((mask, atlas));
        let multigrid = Multigrid::new(
            &on,
            (&bricks, &mut border),
            &vec![Quad::of(0.0, 1.0); bricks.voxels.len()],
        )?;
        let system = System { on, physics: Physics::Conduction, bricks, border, multigrid };
        let system = if physics == Physics::Flow { system.start_flow()? } else { system };
        let (mut values, bricks) = (system.zeros()?, &system.bricks);
        bricks.write(&mut values, |brick, _, own| {
            for (voxel, own) in brick.voxels.iter().zip(own) {
                *own =
                    Quad::of(0.0, bricks.ramp(bricks.cell_at(brick.nth, voxel.place()), span.axis));
            }
        });
        Ok(Self { system, values, residuals: None })
    }

    /// Collective; blocks. Measures its values. `earlier` has the flows that were driven along other axes through the same voxels.
    pub fn measure(&mut self, earlier: &[(usize, Vector)]) -> Result<Measure> {
        let (system, values) = (&mut self.system, &self.values);
        let (mut residuals, mut corrected) = (system.zeros()?, system.zeros()?);
        match system.physics {
            Physics::Flow => {
                let mut outflows = system.zeros()?;
                stokes::residuals(
                    (&system.bricks, &mut system.border),
                    values,
                    &mut residuals,
                    [&mut corrected, &mut outflows],
                )?
            }
            // The flux stands where a flow has the residual of its velocity.
            Physics::Conduction => {
                system.laplacians(values, 1.0, &mut residuals, |_, faces, own, tile| {
                    let out = |face: usize| {
                        (faces.weights[face] * (own - tile[faces.places[face]])).0[PRESSURE]
                    };
                    let [x, y, z] = [0, 2, 4].map(|face| 0.5 * (out(face) - out(face + 1)));
                    Quad([x, y, z, -(0..6).map(out).sum::<f32>()])
                })?
            }
        }
        let (bricks, is_flow) = (&system.bricks, system.physics == Physics::Flow);
        let solutions = Vec::from_iter(
            earlier.iter().map(|own| (own.0, &own.1)).chain([(bricks.span.axis, values)]),
        );
        let sums = Reducer { comm: system.on.comm, time: Duration::ZERO }.sums(
            &bricks.loops,
            5,
            |nth, sums| {
                for node in bricks.loops.parts[nth].clone() {
                    let (residual, cell) = (
                        residuals[node].0.map(f64::from),
                        bricks.cell_at(nth, bricks.voxels[node].place()),
                    );
                    let flux =
                        [0, 1, 2].map(|axis| f64::from(values[node].0[axis]) + residual[axis]);
                    (0..3).for_each(|axis| sums[axis] += flux[axis]);
                    sums[3] += length(flux);
                    sums[4] += flux[bricks.span.axis];
                    for &(axis, solution) in &solutions {
                        let mut own = solution[node].0.map(f64::from);
                        own[PRESSURE] -= f64::from(bricks.ramp(cell, axis));
                        let sign = if is_flow { 1.0 } else { -1.0 };
                        sums[axis] +=
                            sign * (0..4).map(|lane| own[lane] * residual[lane]).sum::<f64>();
                    }
                }
            },
        )?;
        if !is_flow {
            bricks.loops.update(&mut residuals, |_, own| *own = *own * Quad::of(0.0, 1.0));
        }
        let (axis, unit) = (
            bricks.span.axis,
            if is_flow { f64::from(VISCOSITY) } else { 1.0 } / bricks.span.window.len() as f64,
        );
        system.precondition(&mut residuals, &mut corrected)?;
        let unevenness = system.unevenness(&residuals)?
            * system.bricks.span.window.shape()[axis] as f64
            / sums[axis].abs();
        let [square] = ExactSum::totals(
            [corrected.local_dots(&system.on, &[&residuals])?.remove(0)],
            system.on.comm,
        )?;
        self.residuals = Some((residuals, sums[axis].abs()));
        Ok(Measure {
            flux: [0, 1, 2].map(|axis| unit * sums[axis]),
            tortuosity: sums[3] / sums[4],
            unevenness,
            imbalance: square.abs() / sums[axis].abs(),
        })
    }

    /// Collective; blocks. One round, which ends once it has left a `share` of the residual or has reached an `imbalance`.
    /// Gives its iterations, and the share that it has left.
    pub fn improve(&mut self, share: f64, imbalance: f64) -> Result<(usize, f64)> {
        if self.residuals.is_none() {
            self.measure(&[])?;
        }
        let (residuals, flux) = self.residuals.take().expect("it has been measured");
        trim_heap();
        let (mut first, mut outcome) = (None, (0, 1.0));
        minres(&mut self.system, &mut self.values, residuals, |iterations, norm| {
            outcome = (iterations, norm / *first.get_or_insert(norm));
            iterations < MOST_ITERATIONS
                && outcome.1 > share
                && (norm * norm > imbalance * flux || iterations == 0)
        })?;
        Ok(outcome)
    }

    /// Collective; blocks. How much of the flow's work turns into heat in each voxel, up to a factor.
    pub fn dissipation(&mut self) -> Result<Vec<f32>> {
        stokes::dissipation((&self.system.bricks, &mut self.system.border), &self.values)
    }

    /// The voxels of the `nth` of so many `batches`, each with its number, its cell, and its values for a viscosity of 1.
    pub fn voxels(&self, [nth, batches]: [usize; 2]) -> impl Iterator<Item = (usize, Index, Quad)> {
        let bricks = &self.system.bricks;
        let nodes = bricks
            .loops
            .parts
            .iter()
            .enumerate()
            .skip(nth)
            .step_by(batches)
            .flat_map(|(brick, nodes)| nodes.clone().map(move |node| (brick, node)));
        nodes.map(|(brick, node)| {
            (
                node,
                bricks.cell_at(brick, bricks.voxels[node].place()),
                self.values[node] * Quad::of(VISCOSITY, 1.0),
            )
        })
    }

    /// Collective. Zeros for its voxels.
    pub fn zeros(&self) -> Result<Vector> {
        self.system.zeros()
    }

    pub fn timings(&self) -> Timings {
        self.system.border.exchange.timings()
    }
}
