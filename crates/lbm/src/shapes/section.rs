//! The true outline of the fluid on a side of the domain, as chords far finer than the cells.

use std::array::from_fn;

use haloflux_core::grid::{BoxSide, Index, Region};
use haloflux_core::space::Bounds;

use super::bodies::Bodies;
use super::body::{Body, Form};
use crate::model::gap_to;

/// About so many lines cross the openings of a side, and at least so many each cell. They give an
/// area to 1e-4 or better.
const FINE: [i64; 2] = [8192, 15];
const ROUGH: [i64; 2] = [128, 1];
/// The narrowest section is sought in so many even planes, and in the middles and past the ends of as many solids.
const PLANES: usize = 24;
/// It is also sought on both sides of so many flats of each STL surface, as of an orifice plate.
const FLATS: usize = 6;
/// How far inside the end of a duct its section is taken, in cells.
const SKIN: f64 = 1.0 / 128.0;
/// A section that differs by more from that through the first cells is of an end that is askew.
const MOST_TAPER: f64 = 0.1;

/// A stretch of fluid along the first tangent of a side, in cells.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Chord {
    pub start: f64,
    pub end: f64,
    /// Its middle and its width along the second tangent.
    pub across: f64,
    pub width: f64,
}

impl Chord {
    pub fn area(&self) -> f64 {
        (self.end - self.start) * self.width
    }
}

pub(crate) fn area_of(chords: &[Chord]) -> f64 {
    chords.iter().map(Chord::area).sum()
}

/// The centroid of some chords, along the two tangents.
pub(crate) fn centroid_of(chords: &[Chord]) -> [f64; 2] {
    let mean = |of: fn(&Chord) -> f64| {
        chords.iter().map(|chord| of(chord) * chord.area()).sum::<f64>() / area_of(chords)
    };
    [mean(|chord| 0.5 * (chord.start + chord.end)), mean(|chord| chord.across)]
}

#[derive(Clone, Debug)]
pub(crate) struct OpeningOutline {
    pub face: BoxSide,
    /// In order, by line and then along it.
    pub chords: Vec<Chord>,
    /// Whether the chords follow shapes. Otherwise they are the whole side, and the fluid cells
    /// next to it are its true outline.
    pub is_traced: bool,
    /// Where the side lies along its own axis.
    level: f64,
    dimensions: usize,
}

impl OpeningOutline {
    pub fn area(&self) -> f64 {
        area_of(&self.chords)
    }

    pub fn centroid(&self) -> [f64; 3] {
        self.point(centroid_of(&self.chords))
    }

    /// The point of the lattice with these places along the tangents.
    pub fn point(&self, places: [f64; 2]) -> [f64; 3] {
        let mut point = [self.level; 3];
        self.face.tangents().into_iter().zip(places).for_each(|(axis, at)| point[axis] = at);
        from_fn(|axis| if axis < self.dimensions { point[axis] } else { 0.0 })
    }

    /// Calls `visit` with points of the lattice that cover the section, each with its share of the area.
    pub fn for_each_sample(&self, mut visit: impl FnMut([f64; 3], f64)) {
        /// The lines of a whole side, and about the pieces of any line.
        const SAMPLES: usize = 256;
        let first = self.chords[0];
        let lines = if self.dimensions == 3 && !self.is_traced { SAMPLES } else { 1 };
        let width = first.width / lines as f64;
        let line = |nth| Chord { across: (nth as f64 + 0.5) * width, width, ..first };
        let stride = self.chords.len().div_ceil(SAMPLES);
        let chords: Vec<_> = match self.is_traced {
            true => self.chords.iter().copied().step_by(stride).collect(),
            false => (0..lines).map(line).collect(),
        };
        let longest = chords.iter().map(|chord| chord.end - chord.start).fold(0.0, f64::max);
        self.for_each_node(&chords, longest / SAMPLES as f64, &mut visit);
    }

    /// The integral over the chords of an opening. Those that are not traced are rows of cells, which
    /// are cut finely enough for a formula that jumps, as that of a slot does.
    pub fn integral(&self, chords: &[Chord], is_traced: bool, of: impl Fn([f64; 3]) -> f64) -> f64 {
        /// About the pieces of a whole opening in 2D, and in 3D.
        const PIECES: [f64; 2] = [8192.0, 32768.0];
        let per_area = PIECES[self.dimensions - 2] / area_of(chords);
        let (longest, lines) = match (is_traced, self.dimensions) {
            (true, 3) => (2.0, 1.0),
            (_, 3) => (1.0 / per_area.sqrt().ceil(), per_area.sqrt().ceil()),
            _ => (1.0 / per_area.ceil(), 1.0),
        };
        let strips = Vec::from_iter(chords.iter().flat_map(|&chord| {
            let (first, width) = (chord.across - 0.5 * chord.width, chord.width / lines);
            let across = move |nth: usize| first + (nth as f64 + 0.5) * width;
            (0..lines as usize).map(move |nth| Chord { across: across(nth), width, ..chord })
        }));
        let mut sum = 0.0;
        self.for_each_node(&strips, longest, &mut |point, weight| sum += weight * of(point));
        sum
    }

    /// Two Gauss points along each piece of each chord, and two across one that is not fine.
    fn for_each_node(&self, chords: &[Chord], longest: f64, visit: &mut dyn FnMut([f64; 3], f64)) {
        let gauss = [-0.5, 0.5].map(|side| side / 3_f64.sqrt());
        let across: &[f64] = if self.is_traced { &[0.0] } else { &gauss };
        for chord in chords {
            let pieces = ((chord.end - chord.start) / longest).ceil().max(1.0);
            let length = (chord.end - chord.start) / pieces;
            let weight = length * chord.width / (2 * across.len()) as f64;
            for along in (0..pieces as usize).flat_map(|nth| gauss.map(|at| nth as f64 + 0.5 + at))
            {
                for at in across {
                    let places = [chord.start + along * length, chord.across + at * chord.width];
                    visit(self.point(places), weight);
                }
            }
        }
    }
}

impl Bodies {
    /// The outline of the fluid on a side. Every rank finds the same.
    pub fn section(&self, face: BoxSide) -> OpeningOutline {
        let size = self.domain.shape().map(|cells| cells as f64);
        let [along, across] = face.tangents();
        let level = face.end() as f64 * size[face.axis().index()];
        let whole =
            Chord { start: 0.0, end: size[along], across: 0.5 * size[across], width: size[across] };
        let dimensions = self.domain.dimensions();
        let mut section =
            OpeningOutline { face, chords: vec![whole], is_traced: false, level, dimensions };
        let reaches = |body: &&Body| gap_to(face, &self.domain, &body.bounds()) < 0.5;
        let near = Vec::from_iter(self.all.iter().filter(reaches));
        if near.is_empty() || near.iter().any(|body| body.is_sample()) {
            return section;
        }
        let ducts = near.iter().filter(|body| body.is_duct());
        let gap = ducts.map(|duct| gap_to(face, &self.domain, &duct.bounds())).fold(0.0, f64::max);
        let [outer, inner] =
            [(gap + SKIN).min(0.5), 0.5].map(|depth| self.chords(&near, face, depth, FINE));
        let is_square = (area_of(&outer) / area_of(&inner) - 1.0).abs() < MOST_TAPER;
        let chords = if is_square { outer } else { inner };
        if !chords.is_empty() {
            (section.chords, section.is_traced) = (chords, true);
        }
        section
    }

    /// About the least open area of the planes parallel to a side, in cells. Voxels do not count.
    pub fn narrowest(&self, face: BoxSide) -> Option<f64> {
        let (axis, length) = (face.axis().index(), self.domain.shape()[face.axis().index()] as f64);
        let even = (0..PLANES).map(|nth| length * (nth as f64 + 0.5) / PLANES as f64);
        let boxes = self.all.iter().take(PLANES).map(Body::bounds);
        let own =
            boxes.flat_map(|own| [own.min[axis] - SKIN, own.center()[axis], own.max[axis] + SKIN]);
        let faces = self.all.iter().take(PLANES).flat_map(|body| match &body.form {
            Form::Stl(stl) => stl.flats(axis, FLATS),
            _ => Vec::new(),
        });
        let own = own.chain(faces.flat_map(|level| [level - SKIN, level + SKIN]));
        let area_at = |level: f64| {
            let is_cut = |body: &&Body| {
                let Bounds { min, max } = body.bounds();
                !body.is_sample() && (min[axis]..=max[axis]).contains(&level)
            };
            let near = Vec::from_iter(self.all.iter().filter(is_cut));
            area_of(&self.chords(&near, BoxSide::at(axis, 0), level, ROUGH))
        };
        let levels = even.chain(own).filter(|level| (0.5..=length - 0.5).contains(level));
        // A passage of less than a cell carries no flow.
        levels.map(area_at).filter(|&area| area >= 1.0).reduce(f64::min)
    }

    /// The chords that `bodies` leave in the plane so many cells inside a side.
    fn chords(
        &self,
        bodies: &[&Body],
        face: BoxSide,
        depth: f64,
        [lines, least]: [i64; 2],
    ) -> Vec<Chord> {
        let axis = face.axis().index();
        let level = [depth, self.domain.shape()[axis] as f64 - depth][face.end()];
        let layer = self.domain.region().with_range(axis, level as i64..level as i64 + 1);
        let [along, across] = face.tangents();
        let images = Vec::from_iter(bodies.iter().flat_map(|&body| {
            body.images(&self.domain, layer, 0.0).into_iter().map(move |image| (body, image))
        }));
        let has_ducts = self.has_duct();
        let ducts = images.iter().filter(|image| image.0.is_duct());
        let rows = match has_ducts {
            true => ducts.map(|(_, (part, _))| part.shape()[across]).max().unwrap_or(1),
            false => layer.shape()[across],
        };
        // An odd number puts one line through the centres of each row of cells.
        let per_cell = match self.domain.dimensions() {
            3 => (lines / rows as i64).max(least) | 1,
            _ => 1,
        };
        let lines = ScanLines { face, level, per_cell };
        // By line: where the count of ducts and that of obstacles change, and by how much.
        let mut changes = Vec::<(i64, f64, [i32; 2])>::new();
        let mut add = |line: i64, [start, end]: [f64; 2], is_duct: bool| {
            let change = [i32::from(is_duct), i32::from(!is_duct)];
            changes.extend([(line, start, change), (line, end, change.map(|count| -count))]);
        };
        for line in (0..layer.hi[across] * per_cell).filter(|_| !has_ducts) {
            add(line, [0.0, layer.hi[along] as f64], true);
        }
        for (body, (part, shift)) in images {
            lines.spans(body, part, &mut |line, ends| {
                let [first, last] = [part.lo[along], part.hi[along]].map(|end| end as f64);
                if ends[0] <= last && first <= ends[1] {
                    let ends = ends.map(|end| end.clamp(first, last) + shift[along] as f64);
                    add(line + shift[across] * per_cell, ends, body.is_duct());
                }
            });
        }
        let rise = |change: [i32; 2]| change[0] + change[1];
        changes.sort_by(|a, b| {
            a.0.cmp(&b.0).then(a.1.total_cmp(&b.1)).then(rise(b.2).cmp(&rise(a.2)))
        });
        let (mut chords, mut counts, mut start) = (Vec::new(), [0; 2], None);
        for (line, place, change) in changes {
            counts = [counts[0] + change[0], counts[1] + change[1]];
            if counts[0] > 0 && counts[1] == 0 {
                start = start.or(Some(place));
            } else if let Some(start) = start.take().filter(|&start| start < place) {
                let width = 1.0 / per_cell as f64;
                let across = (line as f64 + 0.5) * width;
                chords.push(Chord { start, end: place, across, width });
            }
        }
        chords
    }
}

/// Lines along the first tangent of a side, in a plane next to it.
struct ScanLines {
    face: BoxSide,
    level: f64,
    per_cell: i64,
}

impl ScanLines {
    /// Calls `visit` with each line that crosses `part`, and each stretch of it that is in `body`.
    fn spans(&self, body: &Body, part: Region, visit: &mut dyn FnMut(i64, [f64; 2])) {
        let ([along, across], per_cell) = (self.face.tangents(), self.per_cell as f64);
        let lines = part.lo[across] * self.per_cell..part.hi[across] * self.per_cell;
        // The one line of a 2D side lies at a z of zero.
        let first = if body.units.dimensions == 3 { 0.5 / per_cell } else { 0.0 };
        match &body.form {
            Form::Convex(convex) => {
                let direction = from_fn(|axis| f64::from(axis == along));
                for line in lines {
                    let mut start = [self.level; 3];
                    (start[along], start[across]) = (0.0, first + line as f64 / per_cell);
                    convex.span(start, direction).into_iter().for_each(|ends| visit(line, ends));
                }
            }
            Form::Stl(stl) => {
                let snapped = stl.snapped_by(|point| {
                    let height = (point[self.face.axis().index()] - self.level) * per_cell;
                    [point[along], (point[across] - first) * per_cell, height]
                });
                let rows = Region::from_shape([1; 3]).with_range(1, lines);
                snapped.chords(rows, |[_, line, _]: Index, ends| visit(line, ends));
            }
            Form::Scan(_) | Form::Filling(_) => {}
        }
    }
}
