use std::time::Duration;

use bytemuck::Pod;

use super::{Plan, Route, Segment, Stage};
use crate::comm::{Comm, Exchanger, Link};
use crate::grid::{Field, Layout, Owned};
use crate::{Error, Result, Timings, timed};

/// Memory that a plan can select from.
pub trait Storage<T> {
    /// Its layout, which must be the one that the plan was made for.
    fn layout(&self) -> Layout;
    /// Its elements.
    fn values(&self) -> &[T];
    /// Its elements, to write to.
    fn values_mut(&mut self) -> &mut [T];
}

/// A plan joined to exchangers. It owns every buffer, so running it allocates nothing.
///
/// The transport never sees field memory: fields are read and written only inside calls that
/// borrow them.
pub struct Exchange<T> {
    stages: Vec<OpenStage<T>>,
    layouts: Vec<Layout>,
    in_flight: bool,
    /// Time in `begin`, `poll` and `finish`, and the part of it spent copying.
    total_time: Duration,
    pack_time: Duration,
}

impl<T: Pod> Exchange<T> {
    /// Collective. Fails on every rank if any two ranks' plans do not match.
    pub fn new(comm: &dyn Comm, plan: Plan) -> Result<Self> {
        let [fewest, most] = comm.range(plan.stages.len() as i64)?;
        if fewest != most {
            return Err(Error::Misuse(format!("the ranks' plans have {fewest} to {most} stages")));
        }
        let stages = plan.stages.into_iter().map(|stage| OpenStage::new(comm, stage));
        Ok(Self {
            stages: stages.collect::<Result<_>>()?,
            layouts: plan.layouts,
            in_flight: false,
            total_time: Duration::ZERO,
            pack_time: Duration::ZERO,
        })
    }

    /// Collective. Packs and sends the first stage, and holds the fields until the rest is done.
    pub fn begin<'a, S: Storage<T> + ?Sized, const N: usize>(
        &'a mut self,
        fields: [&'a mut S; N],
    ) -> Result<InFlight<'a, T, S, N>> {
        if self.in_flight {
            return Err(Error::Abandoned);
        }
        if !fields.iter().map(|field| field.layout()).eq(self.layouts.iter().copied()) {
            return Err(Error::Misuse("the fields are not laid out as the plan expects".into()));
        }
        self.in_flight = true;
        if let Some(first) = self.stages.first_mut() {
            timed(&mut self.total_time, || first.send(&fields, &mut self.pack_time))?;
        }
        Ok(InFlight { exchange: self, fields })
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
        self.stages.into_iter().try_for_each(|stage| stage.exchanger.close())
    }
}

/// An exchange that has begun. It borrows the fields, so that their ghosts cannot be used early.
#[must_use = "an exchange that is never finished leaves its peers waiting"]
pub struct InFlight<'a, T, S: ?Sized, const N: usize> {
    exchange: &'a mut Exchange<T>,
    fields: [&'a mut S; N],
}

impl<T: Pod, S: Storage<T> + ?Sized, const N: usize> InFlight<'_, T, S, N> {
    /// Lets the transport make progress, and tells whether the first stage has arrived. Call it
    /// between tiles of work. It never touches the fields.
    pub fn poll(&mut self) -> Result<bool> {
        let Exchange { stages, total_time, .. } = &mut *self.exchange;
        stages.first_mut().map_or(Ok(true), |first| timed(total_time, || first.exchanger.poll()))
    }

    /// Lends `work` the fields' whole storage, for in-place schemes that work between the plan's
    /// elements, and a function to call between tiles, which keeps the transport moving.
    ///
    /// The first stage's messages have left. Local copies and later stages read their elements in
    /// [`finish`](Self::finish), which also overwrites all that the plan receives.
    pub fn overlap(&mut self, work: impl FnOnce([&mut [T]; N], &mut dyn FnMut())) -> Result<()> {
        let mut first = self.exchange.stages.first_mut().filter(|stage| !stage.remote.is_empty());
        let mut polled = Ok(false);
        work(self.fields.each_mut().map(|field| field.values_mut()), &mut || {
            if let (Ok(false), Some(first)) = (&polled, &mut first) {
                polled = first.exchanger.poll();
            }
        });
        polled.map(drop)
    }

    /// Collective; blocks. Runs the plan to its end and gives the fields back.
    pub fn finish(mut self) -> Result<()> {
        let Exchange { stages, in_flight, total_time, pack_time, .. } = self.exchange;
        timed(total_time, || {
            for (nth, stage) in stages.iter_mut().enumerate() {
                if nth > 0 {
                    stage.send(&self.fields, pack_time)?;
                }
                stage.receive(&mut self.fields, pack_time)?;
            }
            *in_flight = false;
            Ok(())
        })
    }
}

impl<T: Pod, const N: usize> InFlight<'_, T, Field<T>, N> {
    /// The fields without their ghosts, to read.
    pub fn owned(&self) -> [Owned<'_, T>; N] {
        self.fields.each_ref().map(|field| Owned(field))
    }
}

struct OpenStage<T> {
    /// One per link of the exchanger.
    remote: Vec<Route>,
    exchanger: Box<dyn Exchanger>,
    local: Route,
    /// The message that this rank sends to itself.
    local_message: Vec<T>,
}

impl<T: Pod> OpenStage<T> {
    fn new(comm: &dyn Comm, mut stage: Stage) -> Result<Self> {
        let local = stage.routes.remove(&comm.rank()).unwrap_or_default();
        comm.agree(match local.send_len() == local.receive_len() {
            true => Ok(()),
            false => Err(Error::Misuse("the two ends of a local copy differ in length".into())),
        })?;
        let link = |(peer, route): (_, &Route)| Link {
            peer,
            send_bytes: route.send_len() * size_of::<T>(),
            receive_bytes: route.receive_len() * size_of::<T>(),
        };
        Ok(Self {
            exchanger: comm.open(&stage.routes().map(link).collect::<Vec<_>>())?,
            remote: stage.routes.into_values().collect(),
            local_message: vec![T::zeroed(); local.send_len()],
            local,
        })
    }

    fn send<S: Storage<T> + ?Sized>(
        &mut self,
        fields: &[&mut S],
        copying: &mut Duration,
    ) -> Result<()> {
        self.exchanger.send(&mut |link, bytes| {
            timed(copying, || {
                pack(&self.remote[link].send, fields, bytemuck::cast_slice_mut(bytes))
            });
        })
    }

    fn receive<S: Storage<T> + ?Sized>(
        &mut self,
        fields: &mut [&mut S],
        copying: &mut Duration,
    ) -> Result<()> {
        if !self.local_message.is_empty() {
            timed(copying, || {
                pack(&self.local.send, fields, &mut self.local_message);
                unpack(&self.local.receive, &self.local_message, fields);
            });
        }
        self.exchanger.receive(&mut |link, bytes| {
            timed(copying, || {
                unpack(&self.remote[link].receive, bytemuck::cast_slice(bytes), fields)
            });
        })
    }
}

fn pack<T: Pod, S: Storage<T> + ?Sized>(
    segments: &[Segment],
    fields: &[&mut S],
    mut message: &mut [T],
) {
    for Segment { slot, selection } in segments {
        let (part, rest) = message.split_at_mut(selection.len());
        selection.pack(fields[*slot].values(), part);
        message = rest;
    }
}

fn unpack<T: Pod, S: Storage<T> + ?Sized>(
    segments: &[Segment],
    mut message: &[T],
    fields: &mut [&mut S],
) {
    for Segment { slot, selection } in segments {
        let (part, rest) = message.split_at(selection.len());
        selection.unpack(part, fields[*slot].values_mut());
        message = rest;
    }
}
