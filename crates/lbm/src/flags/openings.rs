//! The patches in which fluid touches an inlet or an outlet.

use std::ops::Range;

use haloflux_core::comm::Comm;
use haloflux_core::grid::{BoxSide, Index};
use haloflux_core::sorting::sort_by;
use haloflux_core::{Error, Result};
use haloflux_numerics::parts::DisjointSets;

use super::cells::CellFlags;
use super::regions::Regions;
use crate::model::FLUID;
use crate::setup::Problem;
use crate::shapes::{Chord, OpeningOutline, area_of};

/// Fluid cells that follow one another along a side's first tangent, with no cut between them.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Strip {
    /// Along the second tangent.
    pub line: i64,
    pub start: i64,
    pub end: i64,
    /// The number of its patch.
    pub patch: usize,
}

/// Cells next to a side that open links in its plane join.
#[derive(Clone, Debug, Default)]
pub(crate) struct OpeningPatch {
    pub strips: Vec<Strip>,
    /// Its true outline.
    pub chords: Vec<Chord>,
    /// Whether that follows shapes, and not the cells.
    pub is_traced: bool,
    /// The label of the [region](Regions) of fluid behind it.
    pub region: u64,
}

impl OpeningPatch {
    pub fn area(&self) -> f64 {
        area_of(&self.chords)
    }

    pub fn cell_count(&self) -> f64 {
        self.strips.iter().map(|strip| (strip.end - strip.start) as f64).sum()
    }

    /// The centres of its cells, along the two tangents.
    pub fn centers(&self) -> impl Iterator<Item = [f64; 2]> {
        self.strips.iter().flat_map(|strip| {
            (strip.start..strip.end).map(|along| [along, strip.line].map(|at| at as f64 + 0.5))
        })
    }
}

/// The openings of one side. Every rank knows all of them.
#[derive(Clone, Debug)]
pub(crate) struct Openings {
    pub face: BoxSide,
    /// In order.
    strips: Vec<Strip>,
    /// In the order of their first cells.
    pub patches: Vec<OpeningPatch>,
}

impl Openings {
    /// Collective.
    pub fn new(
        comm: &dyn Comm,
        problem: &Problem,
        cells: CellFlags,
        regions: &Regions,
        section: &OpeningOutline,
    ) -> Result<Self> {
        let (face, [along, across]) = (section.face, section.face.tangents());
        // A line, a start and an end, whether the first cell is joined to the one before it,
        // whether all are joined to those in the line before, and the region.
        let mut own = Vec::<[i64; 6]>::new();
        let layer = face.layer(problem.domain.region()).intersect(&cells.solid.layout().owned());
        for cell in layer.indices().filter(|&cell| cells.solid[cell] == FLUID) {
            let [follows, rests] = [along, across].map(|axis| {
                let mut before = cell;
                before[axis] -= 1;
                i64::from(cell[axis] > 0 && cells.are_joined(cell, before))
            });
            let (line, start, region) = (cell[across], cell[along], regions.label_of(cell) as i64);
            match own.last_mut() {
                Some(last) if [last[0], last[2], 1, last[4]] == [line, start, follows, rests] => {
                    last[2] += 1
                }
                _ => own.push([line, start, start + 1, follows, rests, region]),
            }
        }
        // Every cut across a line adds a piece to it, so rank 0 joins them before the others get them.
        let mut pieces = comm.gather(&own)?.concat();
        sort_by(&mut pieces, Ord::cmp);
        let strips = comm.broadcast(&Self::joined(&pieces))?;
        if strips.is_empty() {
            let problem = "solids cover all of it, so nothing can flow there: the domain must end where the duct does, or before";
            return Err(Error::setting(format!("sides.{face}"), problem));
        }
        let mut openings = Self::of_strips(face, &strips);
        openings.trace(section);
        Ok(openings)
    }

    /// The line, start, end, patch and region of each strip that sorted `pieces` make.
    fn joined(pieces: &[[i64; 6]]) -> Vec<[i64; 5]> {
        let (mut strips, mut regions) = (Vec::<Strip>::new(), Vec::new());
        // There are at most as many strips as pieces, and the spare members get the last labels.
        let mut patches = DisjointSets::new(pieces.len());
        for &[line, start, end, follows, rests, region] in pieces {
            match strips.last_mut().filter(|_| follows == 1) {
                Some(last) => last.end = end,
                None => {
                    strips.push(Strip { line, start, end, patch: 0 });
                    regions.push(region);
                }
            }
            for below in overlapping(&strips, line - 1, start..end).filter(|_| rests == 1) {
                patches.join(below as u32, strips.len() as u32 - 1);
            }
        }
        let rows = strips.iter().zip(patches.labels().0).zip(regions);
        rows.map(|((own, patch), region)| [own.line, own.start, own.end, patch.into(), region])
            .collect()
    }

    /// From the rows of [`joined`](Self::joined).
    fn of_strips(face: BoxSide, rows: &[[i64; 5]]) -> Self {
        let (mut strips, mut patches) = (Vec::new(), Vec::<OpeningPatch>::new());
        for &[line, start, end, patch, region] in rows {
            let strip = Strip { line, start, end, patch: patch as usize };
            if strip.patch == patches.len() {
                patches.push(OpeningPatch { region: region as u64, ..OpeningPatch::default() });
            }
            patches[strip.patch].strips.push(strip);
            strips.push(strip);
        }
        Self { face, strips, patches }
    }

    /// Gives each patch its chords: those through the centres of its cells, and those that a chain
    /// of overlapping chords joins to them. A patch that gets none keeps the outline of its cells.
    fn trace(&mut self, section: &OpeningOutline) {
        let chords = section.chords.iter().filter(|_| section.is_traced);
        let mut labelled = Vec::from_iter(chords.flat_map(|&chord| self.through_centers(chord)));
        let mut lines = Vec::from_iter(labelled.chunk_by_mut(|a, b| a.0.across == b.0.across));
        for _ in ["upwards", "downwards"] {
            for nth in 1..lines.len() {
                let [known, line] = &mut lines[nth - 1..=nth] else { unreachable!() };
                for (chord, patch) in line.iter_mut().filter(|chord| chord.1.is_none()) {
                    let first = known.partition_point(|other| other.0.end <= chord.start);
                    let beside = known[first..].iter().take_while(|other| {
                        other.0.start < chord.end
                            && (other.0.across - chord.across).abs() < 1.5 * chord.width
                    });
                    *patch = beside.filter_map(|other| other.1).next();
                }
            }
            lines.reverse();
        }
        for (chord, patch) in labelled {
            patch.into_iter().for_each(|patch| self.patches[patch].chords.push(chord));
        }
        for patch in &mut self.patches {
            patch.is_traced = !patch.chords.is_empty();
            let chord = |strip: &Strip| {
                let [start, end, line] = [strip.start, strip.end, strip.line].map(|at| at as f64);
                Chord { start, end, across: line + 0.5, width: 1.0 }
            };
            patch.chords.extend(patch.strips.iter().filter(|_| !patch.is_traced).map(chord));
        }
    }

    /// A chord in pieces, each with the patch of the cells whose centres it passes through.
    fn through_centers(&self, chord: Chord) -> Vec<(Chord, Option<usize>)> {
        let is_central = (chord.across.fract() - 0.5).abs() < 0.25 * chord.width;
        let cells = (chord.start - 0.5).ceil() as i64..(chord.end + 0.5).floor() as i64;
        let strips = &self.strips[overlapping(&self.strips, chord.across as i64, cells.clone())];
        if !is_central || cells.is_empty() || strips.is_empty() {
            return vec![(chord, None)];
        }
        let border = |next: usize| 0.5 * (strips[next - 1].end + strips[next].start) as f64;
        let piece = |nth: usize| {
            let start = if nth == 0 { chord.start } else { border(nth) };
            let end = if nth + 1 == strips.len() { chord.end } else { border(nth + 1) };
            (Chord { start, end, ..chord }, Some(strips[nth].patch))
        };
        (0..strips.len()).map(piece).collect()
    }

    /// The patch of a fluid cell next to the side.
    pub fn patch_of(&self, cell: Index) -> usize {
        let [along, line] = self.face.tangents().map(|axis| cell[axis]);
        self.strips[overlapping(&self.strips, line, along..along + 1).start].patch
    }
}

/// The places of the strips in a line that hold any of some cells.
fn overlapping(strips: &[Strip], line: i64, cells: Range<i64>) -> Range<usize> {
    let first = strips.partition_point(|strip| (strip.line, strip.end) <= (line, cells.start));
    first..first.max(strips.partition_point(|strip| (strip.line, strip.start) < (line, cells.end)))
}
