//! Brings each brick the values of its guests, from this rank or from others.

use haloflux_core::Result;
use haloflux_core::comm::{ByRank, sparse_all_to_all};
use haloflux_core::exchange::{Exchange, IndexLists};
use haloflux_core::tuning::Executor;
use haloflux_numerics::parts::stretches;

use super::bricks::{Atlas, Bricks, Guest, Span};
use super::links::LINKS;
use super::quad::Quad;
use super::tile::WALL;

/// A voxel's key has its brick's number above so many bits of its place.
const PLACE_BITS: u32 = 16;

pub(super) struct Border {
    /// The voxels that other ranks read.
    lent: Vec<u32>,
    /// The values of the lent voxels, and then of the voxels that this rank reads.
    values: Vec<Quad>,
    pub exchange: Exchange<Quad>,
    /// The values of all guests, from the last [`gather`](Self::gather).
    pub halo: Vec<Quad>,
}

/// The guests of the `nth` brick, each with the key of the voxel that it shows.
fn guests_of(bricks: &Bricks, atlas: &Atlas, nth: usize) -> Vec<(Guest, u64)> {
    let (voxels, mut is_guest) =
        (&bricks.voxels[bricks.loops.parts[nth].clone()], vec![false; WALL + 1]);
    voxels.iter().for_each(|voxel| {
        (0..LINKS).for_each(|link| is_guest[voxel.beyond(link, &bricks.shape)] = true)
    });
    voxels.iter().for_each(|voxel| is_guest[voxel.place()] = false);
    let Span { window, axis: driven, is_periodic } = bricks.span;
    let guest = |place: usize| {
        let cell = bricks.cell_at(nth, place);
        let within = |axis: usize| match is_periodic {
            true => cell[axis].rem_euclid(window.hi[axis]),
            false => cell[axis].clamp(window.lo[axis], window.hi[axis] - 1),
        };
        let (brick, source) = atlas.locate([0, 1, 2].map(within));
        let end = i8::from(cell[driven] >= window.hi[driven])
            - i8::from(cell[driven] < window.lo[driven]);
        (
            Guest { source: 0, place: place as u16, end },
            (brick as u64) << PLACE_BITS | source as u64,
        )
    };
    (0..WALL).filter(|&place| is_guest[place]).map(guest).collect()
}

impl Border {
    /// Collective. Gives the `bricks` their guests.
    pub fn new(on: &Executor, bricks: &mut Bricks, atlas: &Atlas) -> Result<Self> {
        let local = |bricks: &Bricks, key: u64| {
            let own = bricks
                .loops
                .parts
                .get(((key >> PLACE_BITS) as usize).checked_sub(bricks.first)?)?;
            Some(
                (own.start
                    + bricks.voxels[own.clone()]
                        .partition_point(|voxel| voxel.place() < usize::from(key as u16)))
                    as u32,
            )
        };
        let lists = on.team.map(&Vec::from_iter(0..bricks.corners.len()), |&nth| {
            let mut foreign = Vec::new();
            let guests = Vec::from_iter(guests_of(bricks, atlas, nth).into_iter().enumerate().map(
                |(nth, (guest, key))| {
                    let source = local(bricks, key);
                    foreign.extend(source.is_none().then_some((nth, key)));
                    Guest { source: source.unwrap_or(0), ..guest }
                },
            ));
            (guests, foreign)
        });
        let distinct = |mut keys: Vec<u64>| {
            keys.sort_unstable();
            keys.dedup();
            keys
        };
        let (read, mut wanted) = (
            distinct(lists.iter().flat_map(|own| &own.1).map(|own| own.1).collect()),
            ByRank::<Vec<u64>>::default(),
        );
        read.iter()
            .for_each(|&key| wanted.entry(atlas.owner((key >> PLACE_BITS) as usize)).push(key));
        let lent = distinct(sparse_all_to_all(on.comm, wanted)?.into_values().flatten().collect());
        let plan = IndexLists::of_rising(on.comm, &lent, &read)?.gather(1);
        bricks.guests_of = stretches(lists.iter().map(|own| own.0.len()));
        bricks.guests.reserve_exact(bricks.guests_of.last().map_or(0, |own| own.end));
        for (mut guests, foreign) in lists {
            for (nth, key) in foreign {
                guests[nth].source =
                    (bricks.voxels.len() + lent.len() + read.partition_point(|&own| own < key))
                        as u32;
            }
            bricks.guests.extend(guests);
        }
        Ok(Self {
            values: vec![Quad::ZERO; lent.len() + read.len()],
            lent: lent.into_iter().filter_map(|key| local(bricks, key)).collect(),
            exchange: Exchange::new(on.comm, plan)?,
            halo: vec![Quad::ZERO; bricks.guests.len()],
        })
    }

    /// Collective; blocks. `image` gives the value beyond an end of the driven axis, from that of the voxel that it shows.
    pub fn gather(
        &mut self,
        bricks: &Bricks,
        values: &[Quad],
        image: impl Fn(Quad, f32) -> Quad + Sync,
    ) -> Result<&[Quad]> {
        self.values
            .iter_mut()
            .zip(&self.lent)
            .for_each(|(own, &place)| *own = values[place as usize]);
        self.exchange.run([&mut self.values])?;
        let exchanged = &self.values;
        bricks.write_spans(
            &mut self.halo,
            &bricks.guests_of,
            #[inline(always)]
            |brick, _, halo| {
                for (own, guest) in halo.iter_mut().zip(&bricks.guests[brick.visiting]) {
                    let source = guest.source as usize;
                    let value = values
                        .get(source)
                        .copied()
                        .unwrap_or_else(|| exchanged[source - values.len()]);
                    *own = if guest.end == 0 { value } else { image(value, guest.end.into()) };
                }
            },
        );
        Ok(&self.halo)
    }

    /// Collective; blocks. As [`gather`](Self::gather), for a velocity and a pressure that falls by `gradient` in each voxel, to 0 in the middle.
    /// The mirror image of a flow has the same velocity along the axis, and the opposite across it.
    pub fn gather_flow(
        &mut self,
        bricks: &Bricks,
        values: &[Quad],
        gradient: f32,
    ) -> Result<&[Quad]> {
        let Span { window, axis, .. } = bricks.span;
        let (signs, fall) = (bricks.span.signs(), gradient * window.shape()[axis] as f32);
        self.gather(
            bricks,
            values,
            #[inline(always)]
            |value, end| value * signs - Quad::of(0.0, end * fall),
        )
    }
}

impl Span {
    /// The factors between a flow and its image beyond an end.
    pub(super) fn signs(&self) -> Quad {
        Quad(
            [0, 1, 2, 3].map(|lane| if self.is_periodic || lane == self.axis { 1.0 } else { -1.0 }),
        )
    }
}
