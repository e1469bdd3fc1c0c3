//! Multigrid for the four [`Laplacians`]. Gauss-Seidel smooths each brick, and the framework's algebraic multigrid takes the aggregates of its voxels.

use std::ops::Range;
use std::time::Duration;

use haloflux_core::Result;
use haloflux_core::tuning::Executor;
use haloflux_numerics::parts::{DisjointSets, Reducer, stretches};
use haloflux_numerics::sparse::{Amg, COARSE_PART_NODES, Graph, Pattern};

use super::border::Border;
use super::bricks::{Brick, Bricks};
use super::laplacians::{Faces, Laplacians};
use super::quad::{PRESSURE, Quad};
use super::tile::{Tile, WALL};

/// An aggregate is what is joined within a block of so many voxels along each axis.
const BLOCK: i64 = 3;
/// Voxels are not joined if one conducts less than this share of the other, or an aggregate would bridge a throat.
const WEAKEST: f32 = 0.2;
/// An aggregate's value is flat, so its correction falls short by about these factors.
const BOOST: Quad = Quad::of(1.4, 2.4);
/// The aggregates are paired in so many rounds, and their smoother needs only this share of its usual caution.
const PAIRING_ROUNDS: usize = 2;
const CAUTION: f32 = 0.3;

pub(super) struct Multigrid {
    pub laplacians: Laplacians,
    /// The aggregate of each voxel, among those of its brick.
    parents: Vec<u16>,
    aggregates: Vec<Range<usize>>,
    residuals: Vec<Quad>,
    amg: Amg<1, 4>,
}

/// Numbers the aggregates of a `brick` from 0.
fn aggregate(brick: &Brick, conductances: &[f32], parents: &mut [u16]) {
    let (mut numbers, mut sets) = (vec![u32::MAX; WALL + 1], DisjointSets::new(parents.len()));
    for (nth, voxel) in (0..).zip(brick.voxels) {
        numbers[voxel.place()] = nth;
        let index = brick.shape.index_at(voxel.place());
        let below = (0..3)
            .filter(|&axis| index[axis] % BLOCK > 0)
            .map(|axis| numbers[voxel.beyond(2 * axis + 1, &brick.shape)]);
        let own = conductances[nth as usize];
        let is_alike = |other: &f32| own.min(*other) >= WEAKEST * own.max(*other);
        below
            .filter(|&other| conductances.get(other as usize).is_some_and(is_alike))
            .for_each(|other| sets.join(nth, other));
    }
    parents.iter_mut().zip(sets.labels().0).for_each(|(own, label)| *own = label as u16);
}

/// An aggregate's number as values that survive an exchange, with a lane that tells a mirror image.
fn as_values(number: usize) -> Quad {
    Quad([(number >> 16) as f32, (number & 0xffff) as f32, 0.0, 0.0])
}

fn number_of(Quad([high, low, ..]): Quad) -> u32 {
    (high as u32) << 16 | low as u32
}

/// The rows of a `brick`'s aggregates, which are sums of those of its voxels. `numbers` has their own and those of its guests.
fn rows_of(
    brick: &Brick,
    [limits, numbers]: [&mut Tile; 2],
    signs: Quad,
    parents: &[u16],
) -> Vec<Vec<(u32, Quad)>> {
    let mut rows = vec![Vec::new(); parents.iter().max().map_or(0, |&last| usize::from(last) + 1)];
    for (&voxel, &parent) in brick.voxels.iter().zip(parents) {
        let (Faces { weights, places }, own) =
            (Faces::of(voxel, brick, limits), number_of(numbers[voxel.place()]));
        let row: &mut Vec<(u32, Quad)> = &mut rows[usize::from(parent)];
        row.extend(row.is_empty().then_some((own, Quad::ZERO)));
        for (weight, place) in weights.into_iter().zip(places) {
            let (other, is_image) = (number_of(numbers[place]), numbers[place].0[2] != 0.0);
            if place == WALL || is_image {
                row[0].1 = row[0].1 + if place == WALL { weight } else { weight - weight * signs };
            } else if other != own {
                row[0].1 = row[0].1 + weight;
                match row.iter_mut().find(|entry| entry.0 == other) {
                    Some(entry) => entry.1 = entry.1 - weight,
                    None => row.push((other, Quad::ZERO - weight)),
                }
            }
        }
    }
    for row in &mut rows {
        row.sort_unstable_by_key(|entry| entry.0);
    }
    rows
}

impl Multigrid {
    /// Collective. `conductances` has that of each voxel, in the lane of the pressure.
    pub fn new(
        on: &Executor,
        (bricks, border): (&Bricks, &mut Border),
        conductances: &[Quad],
    ) -> Result<Self> {
        let lane = |values: &[Quad]| Vec::from_iter(values.iter().map(|own| own.0[PRESSURE]));
        let laplacians = Laplacians {
            conductances: [
                lane(conductances),
                lane(border.gather(bricks, conductances, |own, _| own)?),
            ],
        };
        let mut parents = vec![0; bricks.voxels.len()];
        bricks.write(&mut parents, |brick, _, own| {
            aggregate(&brick, &laplacians.conductances[0][brick.own.clone()], own)
        });
        let count = |own: &Range<usize>| {
            parents[own.clone()].iter().max().map_or(0, |&last| usize::from(last) + 1)
        };
        let aggregates = stretches(bricks.loops.parts.iter().map(count));
        let owned = aggregates.last().map_or(0, |own| own.end);
        let (first, mut numbers) =
            (on.comm.runs(owned)?[on.comm.rank()].start, vec![Quad::ZERO; parents.len()]);
        bricks.write(&mut numbers, |brick, _, own| {
            let start = first + aggregates[brick.nth].start;
            own.iter_mut()
                .zip(&parents[brick.own])
                .for_each(|(own, &parent)| *own = as_values(start + usize::from(parent)));
        });
        let mark = Quad([0.0, 0.0, f32::from(!bricks.span.is_periodic), 0.0]);
        let (halo, mut rows) =
            (border.gather(bricks, &numbers, |own, _| own + mark)?, vec![Vec::new(); owned]);
        bricks.write_spans(&mut rows, &aggregates, |brick, [limits, tile], own| {
            laplacians.load(&brick, limits);
            brick.load(tile, &numbers[brick.own.clone()], halo);
            own.swap_with_slice(&mut rows_of(
                &brick,
                [limits, tile],
                bricks.span.signs(),
                &parents[brick.own.clone()],
            ));
        });
        drop(numbers);
        let mut pattern = Pattern::default();
        rows.iter().for_each(|row| pattern.push(row.iter().map(|entry| entry.0)));
        let entries = Vec::from_iter(rows.into_iter().flatten().map(|entry| entry.1));
        let bonds = entries.iter().map(|own| own.0[PRESSURE].abs()).collect();
        let graph = Graph::from_global(aggregates.clone(), first as u32, pattern, bonds);
        let mut amg =
            Amg::new(on, graph, [PAIRING_ROUNDS, COARSE_PART_NODES], |_| bricks.span.is_periodic)?;
        amg.matrix().iter_mut().zip(entries).for_each(|(block, entry)| *block = [entry.0]);
        amg.is_linear = true;
        amg.caution = CAUTION;
        amg.factorise(0.0)?;
        Ok(Self { laplacians, parents, aggregates, residuals: vec![Quad::ZERO; owned], amg })
    }

    /// Collective; blocks. One cycle from zero, which is linear and symmetric. Each `solution` is then given to `finish` with its source.
    pub fn cycle(
        &mut self,
        (on, bricks, border): (&Executor, &Bricks, &mut Border),
        (sources, solution): (&[Quad], &mut [Quad]),
        finish: impl Fn(Quad, Quad) -> Quad + Sync,
    ) -> Result<()> {
        let Self { laplacians, parents, aggregates, residuals, amg } = self;
        bricks.write(
            solution,
            #[inline(always)]
            |brick, [limits, tile], own| {
                laplacians.load(&brick, limits);
                brick.lay_out(tile, std::iter::empty(), std::iter::repeat(Quad::ZERO));
                tile[WALL] = Quad::ZERO;
                for ((&voxel, &source), own) in
                    brick.voxels.iter().zip(&sources[brick.own.clone()]).zip(own)
                {
                    *own = Faces::of(voxel, &brick, limits).relaxed(source, [5, 3, 1], tile);
                    tile[voxel.place()] = *own;
                }
            },
        );
        let halo = border.gather_flow(bricks, solution, 0.0)?;
        bricks.write_spans(
            residuals,
            aggregates,
            #[inline(always)]
            |brick, [limits, tile], sums| {
                laplacians.load(&brick, limits);
                brick.load(tile, &solution[brick.own.clone()], halo);
                tile[WALL] = Quad::ZERO;
                sums.fill(Quad::ZERO);
                for ((&voxel, &source), &parent) in brick
                    .voxels
                    .iter()
                    .zip(&sources[brick.own.clone()])
                    .zip(&parents[brick.own.clone()])
                {
                    let sum = &mut sums[usize::from(parent)];
                    *sum = *sum
                        + (source
                            - Faces::of(voxel, &brick, limits).product(tile[voxel.place()], tile));
                }
            },
        );
        let coarse = amg
            .solve(&mut Reducer { comm: on.comm, time: Duration::ZERO }, |nth| residuals[nth].0)?;
        bricks.write(
            solution,
            #[inline(always)]
            |brick, _, own| {
                let coarse = &coarse[aggregates[brick.nth].clone()];
                own.iter_mut().zip(&parents[brick.own]).for_each(|(own, &parent)| {
                    *own = *own + Quad(coarse[usize::from(parent)]) * BOOST
                });
            },
        );
        let halo = border.gather_flow(bricks, solution, 0.0)?;
        bricks.write(
            solution,
            #[inline(always)]
            |brick, [limits, tile], own| {
                laplacians.load(&brick, limits);
                brick.load(tile, own, halo);
                tile[WALL] = Quad::ZERO;
                for ((&voxel, &source), own) in
                    brick.voxels.iter().zip(&sources[brick.own.clone()]).zip(own).rev()
                {
                    let value =
                        Faces::of(voxel, &brick, limits).relaxed(source, [5, 3, 1, 4, 2, 0], tile);
                    (tile[voxel.place()], *own) = (value, finish(value, source));
                }
            },
        );
        Ok(())
    }
}
