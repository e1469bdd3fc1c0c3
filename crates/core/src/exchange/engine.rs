use std::ops::Add;
use std::sync::Arc;
use std::time::Duration;

use bytemuck::Pod;

use super::delivered::{Delivered, IS_TRACKED};
use super::open_stage::{Delivery, OpenStage};
use super::{Combine, Plan, Storage, StorageLayout};
use crate::comm::{Comm, MuteSwitch};
use crate::{Error, Result, Timings, timed};

/// A plan joined to exchangers. It owns every buffer, so running it allocates nothing.
///
/// Fields are read and written only inside calls that borrow them.
pub struct Exchange<T> {
    stages: Vec<OpenStage<T>>,
    layouts: Vec<StorageLayout>,
    /// In debug builds, for each field on a grid, with its slot.
    delivered: Vec<(usize, Arc<Delivered>)>,
    in_flight: bool,
    mute: Option<MuteSwitch>,
    /// Time in `begin`, `poll` and `finish`, and the part of it spent copying.
    total_time: Duration,
    pack_time: Duration,
}

impl<T: Pod> Exchange<T> {
    /// Collective. Fails on every rank if any two ranks' plans do not match.
    pub fn new(comm: &dyn Comm, plan: Plan) -> Result<Self> {
        Self::open(comm, plan, Delivery::Replace)
    }

    /// Collective. `sole` is the memory of the one field that the exchange will run on, if there is such.
    pub(crate) fn for_memory(comm: &dyn Comm, plan: Plan, sole: Option<&[T]>) -> Result<Self> {
        let direct =
            comm.direct().zip(sole).map(|(direct, memory)| Delivery::Direct(direct, memory));
        Self::open(comm, plan, direct.unwrap_or(Delivery::Replace))
    }

    /// Collective. An exchange that joins what arrives to what is there: in order of the senders'
    /// ranks, this one among them, and within a message in the plan's order.
    pub fn combining(comm: &dyn Comm, plan: Plan, combine: Combine) -> Result<Self>
    where
        T: Add<Output = T> + PartialOrd,
    {
        Self::open(comm, plan, Delivery::Combine(combine.unpack()))
    }

    fn open(comm: &dyn Comm, plan: Plan, delivery: Delivery<T>) -> Result<Self> {
        let [least, most] = comm.range(4 * plan.stages.len() as i64 + plan.mode as i64)?;
        if least != most {
            return Err(Error::Misuse(match [least / 4, most / 4] {
                [fewest, most] if fewest < most => {
                    format!("the ranks' plans have {fewest} to {most} stages")
                }
                _ => "only some ranks' plans are marked as dense, as beside fields, or as carried in words".into(),
            }));
        }
        let delivered = if IS_TRACKED { deliveries(&plan) } else { Vec::new() };
        let open = |stage| OpenStage::new(comm, stage, plan.mode, delivery);
        let stages = plan.stages.into_iter().map(open);
        Ok(Self {
            stages: stages.collect::<Result<_>>()?,
            layouts: plan.layouts,
            delivered,
            in_flight: false,
            mute: comm.mute_switch(),
            total_time: Duration::ZERO,
            pack_time: Duration::ZERO,
        })
    }

    /// Collective. Packs and sends the first stage, and holds the fields until the rest is done.
    pub fn begin<'a, S: Storage<T> + ?Sized, const N: usize>(
        &'a mut self,
        fields: [&'a mut S; N],
    ) -> Result<InFlight<'a, T, S, N>> {
        self.start(&fields)?;
        Ok(InFlight { exchange: self, fields })
    }

    /// Collective; blocks. A whole exchange of any number of fields, during which `work` runs. That
    /// is lent a function to call between its tiles, which keeps the transport moving.
    pub fn run_during<S: Storage<T> + ?Sized>(
        &mut self,
        fields: &mut [&mut S],
        work: impl FnOnce(&mut dyn FnMut()),
    ) -> Result<()> {
        self.start(fields)?;
        self.polling(work)?;
        self.complete(fields)
    }

    fn start<S: Storage<T> + ?Sized>(&mut self, fields: &[&mut S]) -> Result<()> {
        if self.in_flight {
            return Err(Error::Abandoned);
        }
        if !fields.iter().map(|field| field.layout()).eq(self.layouts.iter().copied()) {
            return Err(Error::Misuse("the fields are not laid out as the plan expects".into()));
        }
        if self.mute.as_ref().is_some_and(MuteSwitch::is_on) {
            self.stages.clear();
        }
        self.in_flight = true;
        if let Some(first) = self.stages.first_mut() {
            timed(&mut self.total_time, || first.send(fields, &mut self.pack_time))?;
        }
        Ok(())
    }

    fn polling(&mut self, work: impl FnOnce(&mut dyn FnMut())) -> Result<()> {
        let (mut first, mut polled) = (self.stages.first_mut(), Ok(false));
        work(&mut || {
            if let (Ok(false), Some(first)) = (&polled, &mut first) {
                polled = first.poll();
            }
        });
        polled.map(drop)
    }

    fn complete<S: Storage<T> + ?Sized>(&mut self, fields: &mut [&mut S]) -> Result<()> {
        let Self { stages, delivered, in_flight, total_time, pack_time, .. } = self;
        timed(total_time, || {
            for (nth, stage) in stages.iter_mut().enumerate() {
                if nth > 0 {
                    stage.send(fields, pack_time)?;
                }
                stage.receive(fields, pack_time)?;
            }
            delivered.iter().for_each(|(slot, values)| fields[*slot].note_exchange(values));
            fields.iter_mut().for_each(|field| field.finish_exchange());
            *in_flight = false;
            Ok(())
        })
    }

    /// Collective; blocks. A whole exchange, with nothing overlapped.
    pub fn run<S: Storage<T> + ?Sized, const N: usize>(
        &mut self,
        fields: [&mut S; N],
    ) -> Result<()> {
        self.begin(fields.map(|field| &mut *field))?.finish()
    }

    /// The time spent packing and waiting so far.
    pub fn timings(&self) -> Timings {
        let wait = self.total_time.saturating_sub(self.pack_time);
        Timings { pack: self.pack_time, wait, ..Timings::default() }
    }

    /// Collective. Frees the transport's buffers now. Otherwise they may last as long as the
    /// communicator, because dropping cannot be collective.
    pub fn close(self) -> Result<()> {
        if self.in_flight {
            return Err(Error::Abandoned);
        }
        self.stages.into_iter().try_for_each(OpenStage::close)
    }
}

/// An exchange that has begun. It borrows the fields, so that their ghosts cannot be used early.
///
/// ```
/// # use haloflux_core::{Result, exchange::Exchange, grid::Field};
/// # fn step(exchange: &mut Exchange<f64>, mut field: Field<f64>) -> Result<f64> {
/// let flight = exchange.begin([&mut field])?;
/// let owned = flight.owned()[0][[0, 0, 0]];
/// flight.finish()?;
/// field[[0, 0, 0]] = owned + field[[-1, 0, 0]];
/// # Ok(owned) }
/// ```
///
/// Until it is finished, a field cannot be written,
///
/// ```compile_fail,E0499
/// # use haloflux_core::{Result, exchange::Exchange, grid::Field};
/// # fn step(exchange: &mut Exchange<f64>, mut field: Field<f64>) -> Result<()> {
/// let flight = exchange.begin([&mut field])?;
/// field[[0, 0, 0]] = 1.0;
/// flight.finish()
/// # }
/// ```
///
/// read past the guard,
///
/// ```compile_fail,E0502
/// # use haloflux_core::{Result, exchange::Exchange, grid::Field};
/// # fn step(exchange: &mut Exchange<f64>, mut field: Field<f64>) -> Result<()> {
/// let flight = exchange.begin([&mut field])?;
/// let ghost = field[[-1, 0, 0]];
/// flight.finish()
/// # }
/// ```
///
/// written through the guard's view,
///
/// ```compile_fail,E0594
/// # use haloflux_core::{Result, exchange::Exchange, grid::Field};
/// # fn step(exchange: &mut Exchange<f64>, mut field: Field<f64>) -> Result<()> {
/// let flight = exchange.begin([&mut field])?;
/// flight.owned()[0][[0, 0, 0]] = 1.0;
/// flight.finish()
/// # }
/// ```
///
/// or freed.
///
/// ```compile_fail,E0505
/// # use haloflux_core::{Result, exchange::Exchange, grid::Field};
/// # fn step(exchange: &mut Exchange<f64>, mut field: Field<f64>) -> Result<()> {
/// let flight = exchange.begin([&mut field])?;
/// drop(field);
/// flight.finish()
/// # }
/// ```
#[must_use = "an exchange that is never finished leaves its peers waiting"]
pub struct InFlight<'a, T, S: ?Sized, const N: usize> {
    exchange: &'a mut Exchange<T>,
    fields: [&'a mut S; N],
}

impl<T: Pod, S: Storage<T> + ?Sized, const N: usize> InFlight<'_, T, S, N> {
    /// Lets the transport make progress, and tells whether that is all done. Call it
    /// between tiles of work. It never touches the fields.
    pub fn poll(&mut self) -> Result<bool> {
        let Exchange { stages, total_time, .. } = &mut *self.exchange;
        stages.first_mut().map_or(Ok(true), |first| timed(total_time, || first.poll()))
    }

    /// Lends `work` the fields' whole storage, for in-place schemes that work between the plan's
    /// elements, and a function to call between tiles, which keeps the transport moving.
    ///
    /// `work` must leave the plan's own elements alone: some are read only in
    /// [`finish`](Self::finish), which also overwrites all that the plan receives.
    pub fn overlap(&mut self, work: impl FnOnce([&mut [T]; N], &mut dyn FnMut())) -> Result<()> {
        let values = self.fields.each_mut().map(|field| field.values_mut());
        self.exchange.polling(|poll| work(values, poll))
    }

    /// Collective; blocks. Runs the plan to its end and gives the fields back.
    pub fn finish(mut self) -> Result<()> {
        self.exchange.complete(&mut self.fields)
    }

    #[inline(always)]
    pub(crate) fn fields(&self) -> [&S; N] {
        self.fields.each_ref().map(|field| &**field)
    }
}

fn deliveries(plan: &Plan) -> Vec<(usize, Arc<Delivered>)> {
    let of_field = |(slot, layout): (usize, &StorageLayout)| {
        let StorageLayout::Field(layout) = layout else { return None };
        let routes = plan.stages.iter().flat_map(|stage| stage.routes.values());
        let segments =
            routes.flat_map(|route| &route.receive).filter(|segment| segment.slot == slot);
        let selections = segments.map(|segment| segment.selection.clone()).collect();
        Some((slot, Arc::new(Delivered::new(layout, selections))))
    };
    plan.layouts.iter().enumerate().filter_map(of_field).collect()
}
