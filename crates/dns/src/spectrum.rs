//! The spectrum of the kinetic energy, over the periodic axes.

use std::f64::consts::TAU;

use haloflux_core::Result;
use haloflux_core::comm::IntOp;
use haloflux_core::reduce::ExactSum;
use haloflux_core::transpose::Arrival;
use haloflux_io::picture::{Curve, Figure, Panel, Scale, Stroke};
use haloflux_numerics::fft::{Complex, LineFft};
use haloflux_run::{Context, Elapsed};

use crate::lines::{LineJob, Lines, SlotMap, TransposeKind};
use crate::problem::Problem;
use crate::scratch::{Ahead, GHOSTS, Point, WIDTH};
use crate::stepper::Stepper;
use crate::store::FieldStore;

pub(crate) const TABLE_FILE: &str = "spectra.csv";
pub(crate) const TABLE_HEADING: &str = "step,time,wavenumber,energy\n";
pub(crate) const PICTURE_FILE: &str = "spectrum.png";

/// Energy below this share of the peak is rounding, and is not drawn.
const FLOOR: f64 = 1e-20;
/// In a long thin box, shells are widened until there are no more than this.
const MOST_SHELLS: f64 = 4096.0;

/// The energy per mass and per unit of wavenumber, in shells round each multiple of `step`. Its sum
/// times the step is the mean of u² / 2. Along an open axis it is a mean.
pub(crate) struct Spectrum {
    step: f64,
    shells: Vec<f64>,
}

pub(crate) fn has_spectrum(problem: &Problem) -> bool {
    periodic_axes(problem).next().is_some()
}

fn periodic_axes(problem: &Problem) -> impl Iterator<Item = usize> + Clone {
    (0..3).filter(|&axis| problem.axes[axis].is_periodic)
}

impl Spectrum {
    /// Collective.
    pub fn of(problem: &Problem, stepper: &mut Stepper, context: &Context) -> Result<Self> {
        let lowest = |axis: usize| TAU / problem.length(axis);
        let highest = periodic_axes(problem)
            .map(|axis| (lowest(axis) * (problem.axes[axis].len() / 2) as f64).powi(2));
        let highest = highest.sum::<f64>().sqrt();
        let finest = periodic_axes(problem).map(lowest).fold(f64::INFINITY, f64::min);
        let step = finest.max(highest / MOST_SHELLS);
        let mut sums = vec![ExactSum::default(); (highest / step).round() as usize + 1];
        let ([real, imaginary], mut route) = (stepper.store.places.transform(), SlotMap::default());
        for (slot, field) in [real, imaginary].into_iter().enumerate() {
            route.read(field, slot);
            route.write(slot, field, Arrival::Replace);
        }
        for component in 0..problem.dimensions() {
            stepper.lines.each_block(&mut stepper.store, &|block| {
                let pitch = block.layout.pitch();
                for at in block.starts().flat_map(|start| start..start + pitch) {
                    block.values[at + real * pitch] =
                        block.values[at + (1 + component) * pitch] / block.values[at];
                    block.values[at + imaginary * pitch] = 0.0;
                }
            });
            for axis in periodic_axes(problem) {
                let job = Transform(LineFft::forward(problem.axes[axis].len()));
                let pass = (&route, TransposeKind::State);
                stepper.lines.along(axis, &mut stepper.store, pass, &job)?;
            }
            add_to_shells(problem, &stepper.store, step, &mut sums);
        }
        let totals = ExactSum::totals_by(sums, |words| context.comm.all_reduce(words, IntOp::Sum))?;
        Ok(Self { step, shells: totals.iter().map(|energy| energy / step).collect() })
    }

    pub fn rows(&self, clock: Elapsed) -> String {
        let row = |[wavenumber, energy]: [f64; 2]| {
            format!("{},{:?},{wavenumber:?},{energy:?}\n", clock.step, clock.time)
        };
        self.points().map(row).collect()
    }

    pub fn picture(&self, title: &str) -> Result<Vec<u8>> {
        let peak = self.shells.iter().copied().fold(0.0, f64::max);
        let points = Vec::from_iter(self.points().skip(1).filter(|point| point[1] > FLOOR * peak));
        let scale = if points.is_empty() { Scale::Linear } else { Scale::Log };
        let points = if points.is_empty() { self.points().skip(1).collect() } else { points };
        let curves = vec![Curve::new("", Stroke::MarkedLine, points)];
        let panel = Panel::scaled(("wavenumber", scale), ("energy per wavenumber", scale), curves);
        Figure::new(title, vec![panel]).to_png()
    }

    pub fn points(&self) -> impl Iterator<Item = [f64; 2]> {
        self.shells.iter().enumerate().map(|(nth, &energy)| [nth as f64 * self.step, energy])
    }
}

fn add_to_shells(problem: &Problem, store: &FieldStore, step: f64, sums: &mut [ExactSum]) {
    // At each point of each axis: the square of its wavenumber, and its weight.
    let [xs, ys, zs] = [0, 1, 2].map(|axis| {
        let (grid, len) = (&problem.axes[axis], problem.axes[axis].len());
        let whole: f64 = grid.widths.iter().sum();
        let wavenumber = |nth: usize| TAU / problem.length(axis) * nth.min(len - nth) as f64;
        Vec::from_iter((0..len).map(|nth| match grid.is_periodic {
            true => [wavenumber(nth).powi(2), 1.0 / (len * len) as f64],
            false => [0.0, grid.widths[nth] / whole],
        }))
    });
    for row in store.rows.region().rows() {
        let [real, imaginary] = store.places.transform().map(|field| store.row(field, row));
        let (y, z) = (ys[row.lo[1] as usize], zs[row.lo[2] as usize]);
        for ((x, real), imaginary) in xs[row.lo[0] as usize..].iter().zip(real).zip(imaginary) {
            let shell = (((x[0] + y[0] + z[0]).sqrt() / step).round() as usize).min(sums.len() - 1);
            sums[shell].add(0.5 * x[1] * y[1] * z[1] * (real * real + imaginary * imaginary));
        }
    }
}

struct Transform(LineFft);

impl LineJob for Transform {
    fn solve(&self, line: &mut [Point], _: Lines, _: &mut Ahead) {
        let (points, len) = (&mut line[GHOSTS..][..self.0.points()], self.0.points());
        let lane = |lane: usize| {
            points.iter().map(move |point| Complex::new(point[0].0[lane], point[1].0[lane]))
        };
        let mut values = Vec::from_iter((0..WIDTH).flat_map(lane));
        self.0.transform(&mut values, &mut Vec::new());
        for (lane, values) in values.chunks(len).enumerate() {
            for (point, value) in points.iter_mut().zip(values) {
                (point[0].0[lane], point[1].0[lane]) = (value.re, value.im);
            }
        }
    }
}
