//! Particles that move through a grid. Each is held by the rank that owns its cell.

mod cloud;
mod ghosts;
mod migration;
mod post;

use std::sync::Mutex;

use haloflux_core::exchange::{Combine, Exchange};
use haloflux_core::grid::{BoxHalo, Field, FieldShape, Grid};
use haloflux_core::reduce::StateHash;
use haloflux_core::simd::Real;
use haloflux_core::team::locked;
use haloflux_core::tuning::Executor;
use haloflux_core::{Error, Result};

use crate::stencil::Stencil;
use cloud::Cloud;
pub use cloud::Interpolant;
use ghosts::Ghosts;
use migration::Migration;

/// A record starts with the bits of the id, and the position.
const HEAD: usize = 4;
const PARTICLES_PER_TASK: usize = 1024;
/// A deposit is added up in integers, in which the largest amount is about two to this power. That
/// leaves room for 2^45 of them.
const DEPOSIT_BITS: i32 = 80;

/// One particle, to read.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Particle<'p> {
    /// The number that it was added under.
    pub id: u64,
    /// Its place in the grid's space.
    pub position: [f64; 3],
    /// The numbers that it carries.
    pub data: &'p [f64],
}

/// One particle, to change.
#[derive(Debug)]
#[non_exhaustive]
pub struct ParticleMut<'p> {
    /// The number that it was added under.
    pub id: u64,
    /// Its place in the grid's space.
    pub position: &'p mut [f64; 3],
    /// The numbers that it carries.
    pub data: &'p mut [f64],
}

/// This rank's part of a set of particles.
///
/// Positions wrap round periodic axes. A particle that crosses a bounded side leaves the set, and is
/// among the [`departed`](Self::departed) until the next move. No result depends on the ranks, but the
/// order of the particles does.
pub struct Particles<'a> {
    on: Executor<'a>,
    grid: Grid,
    /// The numbers of a record.
    width: usize,
    records: Vec<f64>,
    departed: Vec<f64>,
    migration: Migration,
    ghosts: Ghosts,
    /// For fields of `f32` and of `f64`.
    stencils: (Stencil<'a, f32>, Stencil<'a, f64>),
    /// For each shape that has had a deposit, its sums and the exchange that brings those of ghosts home.
    deposits: Vec<(Field<i128>, Exchange<i128>)>,
}

/// `f32` or `f64`, as the values of the fields that particles read.
pub trait Carrier: Real {
    /// Picks its own out of a pair of stencils.
    fn stencil<'s, 'a>(
        both: &'s mut (Stencil<'a, f32>, Stencil<'a, f64>),
    ) -> &'s mut Stencil<'a, Self>;
}

impl Carrier for f32 {
    fn stencil<'s, 'a>(
        both: &'s mut (Stencil<'a, f32>, Stencil<'a, f64>),
    ) -> &'s mut Stencil<'a, f32> {
        &mut both.0
    }
}

impl Carrier for f64 {
    fn stencil<'s, 'a>(
        both: &'s mut (Stencil<'a, f32>, Stencil<'a, f64>),
    ) -> &'s mut Stencil<'a, f64> {
        &mut both.1
    }
}

impl<'a> Particles<'a> {
    /// An empty set on `grid`, in which each particle carries so many `numbers`.
    pub fn new(on: impl Into<Executor<'a>>, grid: &Grid, numbers: usize) -> Self {
        let (on, [records, departed]) = (on.into(), Default::default());
        let stencils = (Stencil::new(&on, BoxHalo(1)), Stencil::new(&on, BoxHalo(1)));
        Self {
            migration: Migration::new(grid),
            ghosts: Ghosts::default(),
            grid: grid.clone(),
            width: HEAD + numbers,
            on,
            records,
            departed,
            stencils,
            deposits: Vec::new(),
        }
    }

    /// Collective. Adds the particles with these ids, which all ranks give alike. Each rank asks
    /// `position` about its share of them. Their numbers are zero.
    pub fn seed(
        &mut self,
        ids: std::ops::Range<u64>,
        position: impl Fn(u64) -> [f64; 3],
    ) -> Result<()> {
        let (comm, count) = (self.on.comm, u128::from(ids.end.saturating_sub(ids.start)));
        let [first, end] = [0, 1].map(|next| {
            ids.start + (count * (comm.rank() + next) as u128 / comm.size() as u128) as u64
        });
        self.add((first..end).map(|id| (id, position(id))))
    }

    /// Collective. Adds the particles that each rank gives, anywhere in the domain. Their ids should
    /// differ. Their numbers are zero.
    pub fn add(&mut self, particles: impl IntoIterator<Item = (u64, [f64; 3])>) -> Result<()> {
        let (before, mut stray) = (self.records.len(), None);
        for (id, position @ [x, y, z]) in particles {
            stray = stray.or(migration::cell_of(&self.grid, &mut { position })
                .is_none()
                .then_some((id, position)));
            self.records.extend(
                [f64::from_bits(id), x, y, z]
                    .into_iter()
                    .chain(std::iter::repeat_n(0.0, self.width - HEAD)),
            );
        }
        let outside = |(id, position)| {
            Err(Error::Input(format!("particle {id} starts at {position:?}, outside the domain")))
        };
        self.on
            .comm
            .agree(stray.map_or(Ok(()), outside))
            .inspect_err(|_| self.records.truncate(before))?;
        self.migrate()
    }

    /// The particles on this rank.
    pub fn iter(&self) -> impl ExactSizeIterator<Item = Particle<'_>> {
        self.records.chunks_exact(self.width).map(read)
    }

    /// The particles on this rank, to change. They keep their rank and their ghosts until the next [`migrate`](Self::migrate).
    pub fn iter_mut(&mut self) -> impl ExactSizeIterator<Item = ParticleMut<'_>> {
        self.records.chunks_exact_mut(self.width).map(open)
    }

    /// Collective; blocks. Gives a copy of each particle to every other rank that has a cell within its `reach`, also across periodic sides.
    /// These [`ghosts`](Self::ghosts) last until the particles next move between ranks.
    pub fn share(&mut self, reach: impl Fn(Particle) -> f64) -> Result<()> {
        let reaches = Vec::from_iter(self.iter().map(|own| (own.position, reach(own))));
        self.ghosts.choose((self.on.comm, &self.grid), &reaches)?;
        self.refresh_ghosts()
    }

    /// The copies that [`share`](Self::share) has brought to this rank. Each comes once, with the position that its owner has.
    pub fn ghosts(&self) -> impl Iterator<Item = Particle<'_>> {
        self.ghosts.records.iter().flat_map(|own| own.chunks_exact(self.width)).map(read)
    }

    /// Collective; blocks. Gives the ghosts the present values of their particles, by one exchange. Their order stays.
    pub fn refresh_ghosts(&mut self) -> Result<()> {
        self.ghosts.refresh(self.on.comm, &self.records, self.width)
    }

    /// Collective; blocks. `sums` has an entry for each particle on this rank, and then for each ghost. Adds those of the ghosts to
    /// their particles' entries. They are integers, so that no total depends on the ranks.
    pub fn add_from_ghosts<const N: usize>(&mut self, sums: &mut [[i64; N]]) -> Result<()> {
        let (own, ghosts) = (self.iter().len(), self.ghosts().count());
        if sums.len() != own + ghosts {
            return Err(Error::Misuse(format!(
                "there are {} sums for {own} particles and {ghosts} ghosts",
                sums.len()
            )));
        }
        let (own, of_ghosts) = sums.split_at_mut(own);
        self.ghosts.add_home((self.on.comm, self.width), own, of_ghosts)
    }

    /// The particles that have left the domain from this rank in the last move.
    pub fn departed(&self) -> impl ExactSizeIterator<Item = Particle<'_>> {
        self.departed.chunks_exact(self.width).map(read)
    }

    /// Drops the particles on this rank that `keeps` refuses.
    pub fn retain(&mut self, mut keeps: impl FnMut(Particle) -> bool) {
        self.ghosts.clear();
        migration::retain(&mut self.records, self.width, |record| keeps(read(record)));
    }

    /// Collective. The number of particles on all ranks.
    pub fn count(&self) -> Result<u64> {
        self.on.comm.total(self.iter().len() as u64)
    }

    /// Collective. A hash of every particle with its id.
    pub fn hash(&self) -> Result<StateHash> {
        let mut hash = StateHash::default();
        for record in self.records.chunks_exact(self.width) {
            let mut own = StateHash::default();
            (0..).zip(record).for_each(|(nth, &number)| own.add(nth, number));
            hash.add_bits(record[0].to_bits(), own.value());
        }
        hash.global(self.on.comm)
    }

    /// Collective; blocks. Calls `change` with each particle, on all threads, and then moves each to the
    /// rank of its new place, however far that is.
    pub fn update(&mut self, change: impl Fn(ParticleMut) + Sync) -> Result<()> {
        self.advect::<f64, 0>([], |particle, []| change(particle))
    }

    /// Collective; blocks. As [`update`](Self::update), with `fields` interpolated linearly at each
    /// particle. They need a layer of ghosts. Beside a side without a condition the nearest value holds.
    pub fn advect<T: Carrier, const N: usize>(
        &mut self,
        mut fields: [&mut Field<T>; N],
        change: impl Fn(ParticleMut, [Interpolant<T>; N]) + Sync,
    ) -> Result<()> {
        fields.iter().try_for_each(|field| self.require_own(field, 1))?;
        T::stencil(&mut self.stencils).refresh(&mut fields)?;
        let (width, clouds) = (self.width, fields.each_ref().map(|field| Cloud::of(field, true)));
        let tasks =
            Vec::from_iter(self.records.chunks_mut(PARTICLES_PER_TASK * width).map(Mutex::new));
        let task = |nth: usize| {
            for particle in locked(&tasks[nth]).chunks_exact_mut(width).map(open) {
                let values = std::array::from_fn(|nth| {
                    Interpolant::new(fields[nth], &clouds[nth], *particle.position)
                });
                change(particle, values);
            }
        };
        self.on.team.for_each(tasks.len(), task, || {});
        self.migrate()
    }

    /// Collective; blocks. Shares each particle's `amount` among the nearest points, with the weights of
    /// the interpolation, and adds the shares to the first component of `field`. None is lost at a side.
    pub fn deposit<T: Real>(
        &mut self,
        field: &mut Field<T>,
        amount: impl Fn(Particle) -> f64,
    ) -> Result<()> {
        self.require_own(field, 0)?;
        let amounts = Vec::from_iter(self.iter().map(amount));
        let [largest] = self.on.comm.greatest([f64::from_bits(
            amounts.iter().map(|own| own.abs().to_bits()).max().unwrap_or(0),
        )])?;
        if !largest.is_finite() {
            return Err(Error::Misuse(format!(
                "a particle would deposit {largest} in field `{}`",
                field.name()
            )));
        }
        let (bits, shape) = (
            DEPOSIT_BITS - libm::frexp(largest).1,
            FieldShape::scalar().ghosts(1).at(field.layout().shape().staggering()),
        );
        if self.deposits.iter().all(|own| own.0.layout().shape() != shape) {
            let sums = self.grid.field("deposit", shape)?.allow_stale_ghosts();
            let home = self.grid.halo_plan(&BoxHalo(1), &[*sums.layout()])?.reversed();
            self.deposits.push((sums, Exchange::combining(self.on.comm, home, Combine::Add)?));
        }
        let (sums, home) = self
            .deposits
            .iter_mut()
            .find(|own| own.0.layout().shape() == shape)
            .expect("it has been added");
        let (cloud, values) = (Cloud::of(sums, false), sums.values_mut());
        values.fill(0);
        for (record, amount) in self.records.chunks_exact(self.width).zip(amounts) {
            let amount = libm::scalbn(amount, bits);
            cloud
                .corners(read(record).position)
                .into_iter()
                .filter(|corner| corner.1 != 0.0)
                .for_each(|(offset, weight)| values[offset] += (weight * amount) as i128);
        }
        home.run([&mut *sums])?;
        field.for_each_row(&self.on.team, |component, row, values| {
            for (value, &sum) in values.iter_mut().zip(sums.row(0, row)).filter(|_| component == 0)
            {
                *value += T::from_f64(libm::scalbn(sum as f64, -bits));
            }
        });
        Ok(())
    }

    /// The records of this rank's particles and of its departed ones, and the numbers in each: the bits of
    /// the id, the position and the data. Whoever changes the first calls [`migrate`](Self::migrate) next.
    pub fn records_mut(&mut self) -> ([&mut Vec<f64>; 2], usize) {
        ([&mut self.records, &mut self.departed], self.width)
    }

    /// Collective; blocks. Moves each particle to the rank that owns its cell.
    pub fn migrate(&mut self) -> Result<()> {
        self.departed.clear();
        self.ghosts.clear();
        self.migration.run(
            (self.on.comm, &self.grid),
            self.width,
            &mut self.records,
            &mut self.departed,
        )
    }

    fn require_own<T: Real>(&self, field: &Field<T>, ghosts: usize) -> Result<()> {
        let cause = if !field.grid().coincides(&self.grid) {
            "lies on another grid than the particles"
        } else if field.layout().shape().ghost_layers() < ghosts {
            "has no ghosts to interpolate from\nremedy: make it with `FieldShape::ghosts`"
        } else {
            return Ok(());
        };
        Err(Error::Misuse(format!("field `{}` {cause}", field.name())))
    }
}

fn open(record: &mut [f64]) -> ParticleMut<'_> {
    let ([id, position @ ..], data) =
        record.split_first_chunk_mut::<HEAD>().expect("a record has its head");
    ParticleMut { id: id.to_bits(), position, data }
}

fn read(record: &[f64]) -> Particle<'_> {
    let ([id, position @ ..], data) =
        record.split_first_chunk::<HEAD>().expect("a record has its head");
    Particle { id: id.to_bits(), position: *position, data }
}
