//! One stage of a plan, joined to its transport.

use std::time::Duration;

use bytemuck::Pod;

use super::combine::Unpack;
use super::{Route, Segment, Stage, Storage};
use crate::comm::direct::{DirectComm, DirectExchanger, DirectRoute};
use crate::comm::{Comm, Exchanger, Link, TransferMode};
use crate::selection::Selection;
use crate::{Error, Result, timed};

/// How elements get to their places.
#[derive(Clone, Copy)]
pub(super) enum Delivery<'a, T> {
    Replace,
    Combine(Unpack<T>),
    /// Without buffers, between these values and their like on other ranks.
    Direct(&'a dyn DirectComm, &'a [T]),
}

enum StageExchanger {
    Buffered(Box<dyn Exchanger>),
    /// All of it happens in `receive`, while nothing else can touch the field.
    Direct(Box<dyn DirectExchanger>),
}

pub(super) struct OpenStage<T> {
    /// One per link of the transport.
    remote: Vec<Route>,
    transport: StageExchanger,
    unpack: Unpack<T>,
    local: Route,
    /// The message that this rank sends to itself.
    local_message: Vec<T>,
    /// The number of links that are unpacked before it.
    links_before_local: usize,
}

impl<T: Pod> OpenStage<T> {
    /// Collective.
    pub fn new(
        comm: &dyn Comm,
        mut stage: Stage,
        mode: TransferMode,
        delivery: Delivery<T>,
    ) -> Result<Self> {
        let local = stage.routes.remove(comm.rank()).unwrap_or_default();
        comm.agree(match local.send_len() == local.receive_len() {
            true => Ok(()),
            false => Err(Error::Misuse("the two ends of a local copy differ in length".into())),
        })?;
        let transport = match delivery {
            Delivery::Direct(direct, values) => StageExchanger::Direct(direct.connect(
                bytemuck::cast_slice(values),
                size_of::<T>(),
                &direct_routes(&stage),
            )?),
            _ => StageExchanger::Buffered(comm.open_as(&links::<T>(&stage), mode)?),
        };
        let (unpack, links_before_local) = match delivery {
            Delivery::Combine(unpack) => {
                (unpack, stage.routes().filter(|route| route.0 < comm.rank()).count())
            }
            // Where order does not matter, the local copy fills the wait for the others.
            _ => (Selection::unpack as Unpack<T>, 0),
        };
        Ok(Self {
            remote: stage.routes.into_values().collect(),
            transport,
            unpack,
            local_message: vec![T::zeroed(); local.send_len()],
            local,
            links_before_local,
        })
    }

    pub fn send<S: Storage<T> + ?Sized>(
        &mut self,
        fields: &[&mut S],
        copying: &mut Duration,
    ) -> Result<()> {
        let StageExchanger::Buffered(exchanger) = &mut self.transport else { return Ok(()) };
        exchanger.send(&mut |link, bytes| {
            timed(copying, || {
                pack(&self.remote[link].send, fields, bytemuck::cast_slice_mut(bytes))
            });
        })
    }

    pub fn poll(&mut self) -> Result<bool> {
        match &mut self.transport {
            StageExchanger::Buffered(exchanger) => exchanger.poll(),
            StageExchanger::Direct(_) => Ok(true),
        }
    }

    pub fn receive<S: Storage<T> + ?Sized>(
        &mut self,
        fields: &mut [&mut S],
        copying: &mut Duration,
    ) -> Result<()> {
        let deliver = |route: &Route, message: &[T], fields: &mut [&mut S]| {
            unpack(&route.receive, message, fields, self.unpack)
        };
        if !self.local_message.is_empty() {
            timed(copying, || {
                pack(&self.local.send, fields, &mut self.local_message);
                if self.links_before_local == 0 {
                    deliver(&self.local, &self.local_message, fields);
                }
            });
        }
        match &mut self.transport {
            StageExchanger::Direct(puts) => {
                puts.run(bytemuck::cast_slice_mut(fields[0].values_mut()))
            }
            StageExchanger::Buffered(exchanger) => exchanger.receive(&mut |link, bytes| {
                timed(copying, || {
                    deliver(&self.remote[link], bytemuck::cast_slice(bytes), fields);
                    if link + 1 == self.links_before_local {
                        deliver(&self.local, &self.local_message, fields);
                    }
                });
            }),
        }
    }

    /// Collective.
    pub fn close(self) -> Result<()> {
        match self.transport {
            StageExchanger::Buffered(exchanger) => exchanger.close(),
            StageExchanger::Direct(_) => Ok(()),
        }
    }
}

fn links<T>(stage: &Stage) -> Vec<Link> {
    let link = |(peer, route): (_, &Route)| Link {
        peer,
        send_bytes: route.send_len() * size_of::<T>(),
        receive_bytes: route.receive_len() * size_of::<T>(),
    };
    stage.routes().map(link).collect()
}

fn direct_routes(stage: &Stage) -> Vec<DirectRoute> {
    let selections =
        |segments: &[Segment]| segments.iter().map(|segment| segment.selection.clone()).collect();
    let route = |(peer, route): (_, &Route)| DirectRoute {
        peer,
        send: selections(&route.send),
        receive: selections(&route.receive),
    };
    stage.routes().map(route).collect()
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
    unpack: Unpack<T>,
) {
    for Segment { slot, selection } in segments {
        let (part, rest) = message.split_at(selection.len());
        unpack(selection, part, fields[*slot].values_mut());
        message = rest;
    }
}
