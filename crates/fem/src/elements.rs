//! A rank's elements, in batches, part by part.

use std::ops::Range;

use haloflux_core::simd::{Four, LANES};
use haloflux_core::team::PerThread;
use haloflux_core::{Error, Pages, Result};
use haloflux_mesh::{ScatterAdd, Shape, Subdomain};
use haloflux_run::Context;

use crate::element::{BatchRun, ElementBatch, History, LocalNode, LocalNodes};

pub(crate) struct ElementLoops<const N: usize> {
    pub parts: Vec<PartElements<N>>,
    /// The batches of each part among those of all.
    pub stretches: Vec<Range<usize>>,
    /// For each thread.
    locals: PerThread<Pages<LocalNode>>,
}

/// A part sums its own elements, and scatters the sums. Its rows of a matrix also take in the
/// foreign elements that touch its nodes.
pub(crate) struct PartElements<const N: usize> {
    pub nodes: Range<usize>,
    /// The nodes whose local numbers follow those: first the ones that its own elements touch.
    others: Vec<u32>,
    borrowed: usize,
    /// Its own, and then the foreign ones.
    pub batches: Vec<ElementBatch<N>>,
    /// For each of those, 1 where an element is in the rotating frame. Empty if there is none.
    turning: Vec<Four>,
    /// The places in the subdomain of its own elements, and of the foreign ones.
    own: Range<usize>,
    foreign: Vec<u32>,
}

/// Which of a part's elements a loop visits.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum ElementSet {
    Own,
    All,
}

impl<const N: usize> ElementLoops<N> {
    pub fn new(
        context: &Context,
        subdomain: &Subdomain,
        scatter: &ScatterAdd<Four>,
        reach: ElementSet,
    ) -> Result<Self> {
        let cells = subdomain.cells[Shape::simplex(N - 1)].as_chunks::<N>().0;
        let count = |nodes| subdomain.cells_of(Shape::simplex(N - 1), nodes).len() / N;
        let first = cells.len() - count(0..subdomain.owned());
        let own = Vec::from_iter(subdomain.parts.iter().map(|part| {
            let start = first + count(0..part.start);
            start..start + count(part.clone())
        }));
        let foreign = match reach {
            ElementSet::All => foreign_cells(subdomain, cells, &own),
            ElementSet::Own => vec![Vec::new(); own.len()],
        };
        let borrowed = Vec::from_iter((0..own.len()).map(|nth| (nth, scatter.borrowed(nth))));
        let parts = context.team.map(&borrowed, |&(nth, borrowed)| {
            let nodes = subdomain.parts[nth].clone();
            PartElements::new(cells, nodes, borrowed, own[nth].clone(), foreign[nth].clone())
        });
        let parts: Vec<_> = parts.into_iter().collect::<Result<_>>()?;
        let stretches = haloflux_numerics::parts::stretches(parts.iter().map(|p| p.batches.len()));
        let locals = PerThread::try_new(&context.team, || Pages::zeroed(1 << 16))?;
        Ok(Self { parts, stretches, locals })
    }

    /// Notes which elements are in the rotating frame, by their places in the subdomain.
    pub fn mark_turning(&mut self, is_turning: impl Fn(usize) -> bool) {
        for part in &mut self.parts {
            part.turning =
                part.cells().map(|cells| Four(cells.map(|cell| is_turning(cell).into()))).collect();
        }
    }

    pub fn batches(&self) -> usize {
        self.stretches.last().map_or(0, |last| last.end)
    }

    /// Lends `work` a thread's local nodes, as copies of a part's.
    #[inline(always)]
    pub fn with_locals<R>(
        &self,
        (thread, part): (usize, usize),
        reach: ElementSet,
        local: impl Fn(usize) -> LocalNode,
        work: impl FnOnce(&mut LocalNodes) -> R,
    ) -> R {
        let mut locals = self.locals.of(thread);
        let PartElements { nodes, others, borrowed, .. } = &self.parts[part];
        let others = if reach == ElementSet::Own { &others[..*borrowed] } else { others };
        let (first, rest) = locals.split_at_mut(nodes.len());
        for (place, node) in first.iter_mut().zip(nodes.clone()) {
            *place = local(node);
        }
        for (place, &node) in rest.iter_mut().zip(others) {
            *place = local(node as usize);
        }
        work((&mut **locals).try_into().expect("there is a local node for every u16"))
    }
}

fn foreign_cells<const N: usize>(
    subdomain: &Subdomain,
    cells: &[[u32; N]],
    own: &[Range<usize>],
) -> Vec<Vec<u32>> {
    let parts = subdomain.parts.iter().zip(0u32..);
    let part_of = Vec::from_iter(parts.flat_map(|(nodes, part)| nodes.clone().map(move |_| part)));
    let mut foreign: Vec<Vec<u32>> = vec![Vec::new(); own.len()];
    for (cell, nth) in cells.iter().zip(0..) {
        let parts = cell.iter().filter_map(|&node| part_of.get(node as usize));
        for part in parts.map(|&part| part as usize) {
            if !own[part].contains(&(nth as usize)) && foreign[part].last() != Some(&nth) {
                foreign[part].push(nth);
            }
        }
    }
    foreign
}

impl<const N: usize> PartElements<N> {
    fn new(
        cells: &[[u32; N]],
        nodes: Range<usize>,
        borrowed: &[u32],
        own: Range<usize>,
        foreign: Vec<u32>,
    ) -> Result<Self> {
        let is_new = |node: &u32| {
            !nodes.contains(&(*node as usize)) && borrowed.binary_search(node).is_err()
        };
        let mut further =
            Vec::from_iter(foreign.iter().flat_map(|&nth| cells[nth as usize]).filter(is_new));
        further.sort_unstable();
        further.dedup();
        if nodes.len() + borrowed.len() + further.len() > 1 << 16 {
            let problem = "a part touches more than 65536 nodes: make it smaller";
            return Err(Error::setting("mesh.part_nodes", problem));
        }
        let other = |node: u32| match borrowed.binary_search(&node) {
            Ok(place) => place,
            Err(_) => borrowed.len() + further.partition_point(|&other| other < node),
        };
        let local = |node: u32| match nodes.contains(&(node as usize)) {
            true => node as usize - nodes.start,
            false => nodes.len() + other(node),
        };
        let (others, borrowed) = ([borrowed, &further].concat(), borrowed.len());
        let mut part = Self {
            nodes: nodes.clone(),
            others,
            borrowed,
            batches: Vec::new(),
            turning: Vec::new(),
            own,
            foreign,
        };
        let batch = |lanes: [usize; LANES]| {
            std::array::from_fn(|corner| lanes.map(|nth| local(cells[nth][corner]) as u16))
        };
        part.batches = part.cells().map(batch).collect();
        Ok(part)
    }

    /// The places in the subdomain of the elements of each batch.
    pub fn cells(&self) -> impl Iterator<Item = [usize; LANES]> {
        let own = self.own.clone().step_by(LANES);
        let own = own.map(|first| std::array::from_fn(|lane| (first + lane).min(self.own.end - 1)));
        let padded =
            |some: &[u32]| std::array::from_fn(|lane| some[lane.min(some.len() - 1)] as usize);
        own.chain(self.foreign.chunks(LANES).map(padded))
    }

    pub fn locals(&self) -> usize {
        self.nodes.len() + self.others.len()
    }

    /// The node that has a local number.
    pub fn node(&self, local: u16) -> usize {
        match usize::from(local).checked_sub(self.nodes.len()) {
            None => self.nodes.start + usize::from(local),
            Some(other) => self.others[other] as usize,
        }
    }

    /// Its own elements and the foreign ones. `history` is that of all its batches, or empty.
    pub fn runs<'a>(&'a self, history: &'a [History]) -> [BatchRun<'a, N>; 2] {
        let own = self.own.len().div_ceil(LANES);
        let batches = self.batches.split_at(own);
        let history = history.split_at(own.min(history.len()));
        let turning = self.turning.split_at(own.min(self.turning.len()));
        let run = |batches, history, turning, count: usize| BatchRun {
            turning,
            batches,
            idle_lanes: count.next_multiple_of(LANES) - count,
            history,
        };
        [
            run(batches.0, history.0, turning.0, self.own.len()),
            run(batches.1, history.1, turning.1, self.foreign.len()),
        ]
    }
}
