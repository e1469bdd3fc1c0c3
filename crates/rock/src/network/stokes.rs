//! The steady state of lattice Boltzmann with two relaxation times and bounce-back, in creeping flow.
//!
//! It depends on Λ alone, and can be written without populations (after Ginzburg's recurrence equations, 2008). An open link along c carries
//! φ = mean(c·u) - Δ(p + (1/4 - Λ) Δφ), and a closed one nothing. The weighted fluxes conserve mass, and their weighted mean is u.
//! The equations are symmetric. Without the last term they are a stencil of 19 points, which is what each round solves for a correction.

use haloflux_core::Result;

use super::border::Border;
use super::bricks::{Brick, Bricks};
use super::links::{DIRECTIONS, of_plane};
use super::quad::{PRESSURE, Quad};
use super::tile::{Shape, Tile, Voxel, WALL};

/// The product of the relaxation times at which bounce-back puts a plane wall half way, whatever the flow along it.
const LAMBDA: f32 = 3.0 / 16.0;
/// In the units of these equations.
pub(super) const VISCOSITY: f32 = LAMBDA / 3.0;
/// The factors of the stencil that is nearest to the equations. Those would be Λ and 1 for long waves, and up to a third more for short ones.
const NEAREST: [f32; 2] = [1.1 * LAMBDA, 1.1];
/// The weights of an axis and of both diagonals in a plane.
const WEIGHTS: [f32; 3] = [1.0 / 3.0, 1.0 / 6.0, 1.0 / 6.0];
/// Chebyshev's sweeps for Δφ. Each leaves a fourteenth of its error, and a third of that shows in a permeability.
const SWEEPS: usize = 6;

/// A voxel in its tile, where a wall reverses the velocity.
struct Site<'t> {
    voxel: Voxel,
    shape: &'t Shape,
    tile: &'t Tile,
    own: Quad,
}

impl<'t> Site<'t> {
    #[inline(always)]
    fn new(voxel: Voxel, shape: &'t Shape, tile: &'t mut Tile) -> Self {
        let own = tile[voxel.place()];
        tile[WALL] = own * Quad::of(-1.0, 1.0);
        Self { voxel, shape, tile, own }
    }

    /// The sum and the difference of the changes along both links of a `direction`.
    #[inline(always)]
    fn changes(&self, direction: usize) -> [Quad; 2] {
        let ahead = self.tile[self.voxel.beyond(2 * direction, self.shape)] - self.own;
        let behind = self.tile[self.voxel.beyond(2 * direction + 1, self.shape)] - self.own;
        [ahead + behind, ahead - behind]
    }

    /// The stencil of 19 points, with these factors on the second differences of the velocity and of the pressure.
    #[inline(always)]
    fn stencil(&self, factors: [f32; 2]) -> Quad {
        (self.terms(0, factors) + self.terms(1, factors) + self.terms(2, factors)) * WEIGHTS[1]
    }

    /// The terms of the directions in the plane of `one` axis and the next.
    #[inline(always)]
    fn terms(&self, one: usize, [friction, leak]: [f32; 2]) -> Quad {
        let (other, [axis, rising, falling], lane) = ((one + 1) % 3, of_plane(one), Quad::only);
        let (axis, rising, falling) =
            (self.changes(axis), self.changes(rising), self.changes(falling));
        let (both, across) = (rising[0] + falling[0], rising[0] - falling[0]);
        // The central differences along each of the two axes give the pressure's gradient and the divergence.
        let (along_one, along_other) =
            (axis[1] + axis[1] + (rising[1] + falling[1]), rising[1] - falling[1]);
        let of_pair = lane(one, -friction) + lane(other, -friction);
        let second = axis[0] * ((lane(one, -friction) + lane(PRESSURE, leak)) * 2.0)
            + both * (of_pair + lane(PRESSURE, leak))
            + across.swapped(one, other) * of_pair;
        let first = along_one.swapped(one, PRESSURE) * (lane(one, 0.5) + lane(PRESSURE, -0.5))
            + along_other.swapped(other, PRESSURE) * (lane(other, 0.5) + lane(PRESSURE, -0.5));
        second + first
    }

    /// What the flux along a `direction` would carry out of it, without its last term.
    #[inline(always)]
    fn outflow(&self, direction: usize) -> f32 {
        let [sum, difference] = self.changes(direction);
        0.5 * along(direction, difference) - sum.0[PRESSURE]
    }

    /// The squares of the changes of the velocity along the directions in the plane of an `axis`.
    #[inline(always)]
    fn strain(&self, axis: usize) -> f32 {
        let [axis, rising, falling] = of_plane(axis);
        let square = |direction: usize| {
            let [sum, difference] = self.changes(direction);
            along(direction, sum) * along(direction, sum)
                + along(direction, difference) * along(direction, difference)
        };
        WEIGHTS[0] * square(axis) + WEIGHTS[1] * (square(rising) + square(falling))
    }
}

#[inline(always)]
fn along(direction: usize, Quad(values): Quad) -> f32 {
    let [x, y, z] = DIRECTIONS[direction];
    x as f32 * values[0] + y as f32 * values[1] + z as f32 * values[2]
}

/// Collective; blocks. Adds to `products` that of a correction with the stencil that is nearest to the equations.
pub(super) fn add_product(
    (bricks, border): (&Bricks, &mut Border),
    values: &[Quad],
    [kept, added]: [f32; 2],
    products: &mut [Quad],
) -> Result<()> {
    let halo = border.gather_flow(bricks, values, 0.0)?;
    bricks.write(
        products,
        #[inline(always)]
        |brick, [tile, _], own| {
            brick.load(tile, &values[brick.own.clone()], halo);
            for (&voxel, own) in brick.voxels.iter().zip(own) {
                *own = *own * kept + Site::new(voxel, &brick.shape, tile).stencil(NEAREST) * added;
            }
        },
    );
    Ok(())
}

/// Collective; blocks. What a flow leaves of the equations themselves: the mean of the fluxes less the velocity, and the outflow.
pub(super) fn residuals(
    (bricks, border): (&Bricks, &mut Border),
    flow: &[Quad],
    residuals: &mut [Quad],
    [sources, outflows]: [&mut [Quad]; 2],
) -> Result<()> {
    let quarter = 0.25 - LAMBDA;
    for axis in 0..3 {
        let (plane, halo) = (of_plane(axis), border.gather_flow(bricks, flow, 1.0)?);
        let shares = bricks.loops.share(residuals);
        bricks.write(
            sources,
            #[inline(always)]
            |brick, [tile, _], own| {
                brick.load(tile, &flow[brick.own.clone()], halo);
                for ((&voxel, own), residual) in
                    brick.voxels.iter().zip(own).zip(shares.take(brick.nth))
                {
                    let site = Site::new(voxel, &brick.shape, tile);
                    *own = Quad([
                        site.outflow(plane[0]),
                        site.outflow(plane[1]),
                        site.outflow(plane[2]),
                        0.0,
                    ]);
                    if axis == 0 {
                        *residual = site.stencil([0.25, 0.0]) * Quad::of(-1.0, 0.0);
                    }
                }
            },
        );
        drop(shares);
        // The eigenvalues of 1 + (1/4 - Λ) Δ² lie between 4Λ and 1.
        let share = |sweep: usize| {
            1.0 / (1.0
                - 2.0
                    * quarter
                    * (1.0
                        + libm::cosf(std::f32::consts::PI * (sweep as f32 + 0.5) / SWEEPS as f32)))
        };
        let first = share(0);
        bricks.loops.update(outflows, |nth, own| *own = sources[nth] * first);
        for share in (1..SWEEPS).map(share) {
            let halo = gather_outflows((bricks, border), axis, outflows)?;
            bricks.write(
                outflows,
                #[inline(always)]
                |brick, [tile, _], own| {
                    brick.load(tile, own, halo);
                    for ((&voxel, own), &source) in
                        brick.voxels.iter().zip(own).zip(&sources[brick.own.clone()])
                    {
                        let [ahead, behind] = beside(voxel, (&brick, plane), tile);
                        *own = *own
                            + (source - *own - (ahead + behind - *own * 2.0) * quarter) * share;
                    }
                },
            );
        }
        let halo = gather_outflows((bricks, border), axis, outflows)?;
        bricks.write(
            residuals,
            #[inline(always)]
            |brick, [tile, _], own| {
                brick.load(tile, &outflows[brick.own.clone()], halo);
                for (&voxel, Quad(own)) in brick.voxels.iter().zip(own) {
                    let ([ahead, behind], weights) = (
                        beside(voxel, (&brick, plane), tile),
                        Quad([WEIGHTS[0], WEIGHTS[1], WEIGHTS[2], 0.0]),
                    );
                    let ([a, b, c, _], [d, e, f, _]) = (
                        ((ahead - behind) * weights * (0.5 * quarter)).0,
                        (tile[voxel.place()] * weights).0,
                    );
                    own[axis] -= a + b + c;
                    own[(axis + 1) % 3] -= b - c;
                    own[PRESSURE] += d + e + f;
                }
            },
        );
    }
    Ok(())
}

/// Collective; blocks. The halo of the outflows along the directions of the plane of an `axis`. A mirror across that plane swaps its diagonals.
fn gather_outflows<'b>(
    (bricks, border): (&Bricks, &'b mut Border),
    axis: usize,
    outflows: &[Quad],
) -> Result<&'b [Quad]> {
    let span = bricks.span;
    border.gather(bricks, outflows, |own @ Quad([a, b, c, _]), _| {
        match span.axis == (axis + 2) % 3 {
            _ if span.is_periodic => own,
            true => own * -1.0,
            false => Quad([-a, -c, -b, 0.0]),
        }
    })
}

/// The outflows ahead and behind, each along its own direction of a `plane`.
#[inline(always)]
fn beside(voxel: Voxel, (brick, plane): (&Brick, [usize; 3]), tile: &mut Tile) -> [Quad; 2] {
    tile[WALL] = tile[voxel.place()];
    let at =
        |lane: usize, way: usize| tile[voxel.beyond(2 * plane[lane] + way, &brick.shape)].0[lane];
    [Quad([at(0, 0), at(1, 0), at(2, 0), 0.0]), Quad([at(0, 1), at(1, 1), at(2, 1), 0.0])]
}

/// Collective; blocks. How much of a `flow`'s work turns into heat in each voxel, up to a factor.
pub(super) fn dissipation(
    (bricks, border): (&Bricks, &mut Border),
    flow: &[Quad],
) -> Result<Vec<f32>> {
    let (halo, mut heats) = (border.gather_flow(bricks, flow, 1.0)?, vec![0.0; flow.len()]);
    bricks.write(&mut heats, |brick, [tile, _], own| {
        brick.load(tile, &flow[brick.own.clone()], halo);
        for (&voxel, own) in brick.voxels.iter().zip(own) {
            let site = Site::new(voxel, &brick.shape, tile);
            *own = site.strain(0) + site.strain(1) + site.strain(2);
        }
    });
    Ok(heats)
}
