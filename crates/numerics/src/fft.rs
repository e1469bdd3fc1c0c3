//! The Fourier transform of a field on a periodic grid.
//!
//! Each line is transformed whole, by the scalar planner, so the bits depend on neither the ranks nor
//! the processor. Between two axes the field moves to other ranks only if the next axis is cut.

use std::array::from_fn;
use std::f64::consts::TAU;
use std::sync::Arc;
use std::sync::atomic::AtomicPtr;
use std::sync::atomic::Ordering::Relaxed;

use haloflux_core::grid::{
    Axis, Decomposition, Domain, Field, FieldShape, Grid, Index, Redistribution, Region, Split,
};
use haloflux_core::simd::Real;
use haloflux_core::team::PerThread;
use haloflux_core::tuning::Executor;
use haloflux_core::{Error, Result};
use rustfft::FftPlannerScalar;

/// A complex number of two `f64`.
pub type Complex = num_complex::Complex<f64>;

/// Lines that lie side by side in memory are transformed together, so many at a time.
const BUNDLE: usize = 8;

/// The transform of scalar fields on one grid, and its inverse.
///
/// A mode's amplitude is the mean of the field times `exp(-i k x)`, where `x` counts from the field's
/// first point. The fields are real, so only the modes up to half of the cells along x are kept.
pub struct Fft<'a, T> {
    on: Executor<'a>,
    grid: Grid,
    /// The forward and the inverse transform along each axis.
    plans: Vec<[LineFft; 2]>,
    /// The real values in whole rows, if the grid cuts those, with the moves there and back.
    rows: Option<(Field<T>, [Redistribution<T>; 2])>,
    /// The amplitudes in each decomposition that they pass through.
    stages: Vec<AxisTransform>,
}

struct AxisTransform {
    amplitudes: Field<Complex>,
    /// The axes after x that are transformed here.
    axes: Vec<usize>,
    /// From the stage before, and back.
    moves: Option<[Redistribution<Complex>; 2]>,
}

impl<'a, T: Real> Fft<'a, T> {
    /// Collective. For fields on `grid`, which must be periodic along all of its axes.
    pub fn new(on: impl Into<Executor<'a>>, grid: &Grid) -> Result<Self> {
        let (on, domain) = (on.into(), *grid.domain());
        let (axes, [nx, ny, nz]) = (domain.dimensions(), domain.shape());
        if let Some(axis) = (0..axes).find(|&axis| !domain.is_periodic(axis)) {
            return Err(Error::Misuse(format!(
                "a Fourier transform needs a periodic grid, and this one is bounded along {}",
                Axis::ALL[axis]
            )));
        }
        let plans = domain.shape().map(|len| [LineFft::forward(len), LineFft::inverse(len)]);
        let scalar = FieldShape::scalar();
        let (mut in_rows, mut rows) = (grid.clone(), None);
        if !is_whole(grid, 0) {
            in_rows = grid.with_decomposition(whole_along(0, domain, on.comm.size())?)?;
            let (home, away) = (grid.field("values", scalar)?, in_rows.field("rows", scalar)?);
            let moves = [
                Redistribution::new(on.comm, &home, &away)?,
                Redistribution::new(on.comm, &away, &home)?,
            ];
            rows = Some((away, moves));
        }
        let (modes, mut cuts) = (
            domain.resized([nx / 2 + 1, ny, nz])?,
            from_fn(|axis| in_rows.decomposition().cuts(axis).to_vec()),
        );
        cuts[0].iter_mut().for_each(|cut| *cut = modes.region().hi[0].min(*cut));
        let amplitudes = grid
            .with_decomposition(Decomposition::from_cuts(modes, cuts)?)?
            .field("spectrum", scalar)?;
        let mut stages = vec![AxisTransform { amplitudes, axes: Vec::new(), moves: None }];
        for axis in 1..axes {
            let before = &stages[stages.len() - 1].amplitudes;
            if !is_whole(before.grid(), axis) {
                let amplitudes = grid
                    .with_decomposition(whole_along(axis, modes, on.comm.size())?)?
                    .field("spectrum", scalar)?;
                let moves = [
                    Redistribution::new(on.comm, before, &amplitudes)?,
                    Redistribution::new(on.comm, &amplitudes, before)?,
                ];
                stages.push(AxisTransform { amplitudes, axes: Vec::new(), moves: Some(moves) });
            }
            stages.last_mut().expect("there is a stage").axes.push(axis);
        }
        Ok(Self { on, grid: grid.clone(), plans: plans.into(), rows, stages })
    }

    /// Collective; blocks. Transforms `field`, and gives its [spectrum](Self::spectrum).
    pub fn forward(&mut self, field: &Field<T>) -> Result<&mut Field<Complex>> {
        let mut values = self.plain_like(field)?;
        let mut source = field;
        if let (Some((rows, [there, _])), Some(values)) = (&mut self.rows, &mut values) {
            values
                .for_each_row(&self.on.team, |_, row, own| own.copy_from_slice(field.row(0, row)));
            there.run(values, rows)?;
            source = rows;
        }
        let (len, share) =
            (self.grid.domain().shape()[0], 1.0 / self.grid.domain().region().len() as f64);
        let whole_row = |row: Region| row.with_range(0, 0..len as i64);
        let plan = &self.plans[0][0];
        for_each_bundle(&self.on, &mut self.stages[0].amplitudes, 0, |row, modes, scratch| {
            let [line, work] = scratch;
            line.clear();
            line.extend(
                source
                    .row(0, whole_row(row))
                    .iter()
                    .map(|&value| Complex::from(share * value.into())),
            );
            plan.transform(line, work);
            modes.copy_from_slice(&line[..modes.len()]);
        });
        for nth in 0..self.stages.len() {
            if let [.., before, AxisTransform { amplitudes, moves: Some([there, _]), .. }] =
                &mut self.stages[..=nth]
            {
                there.run(&before.amplitudes, amplitudes)?;
            }
            self.transform_stage(nth, 0);
        }
        Ok(self.spectrum())
    }

    /// Collective; blocks. Sets `field` to the sum of the spectrum's modes. That spoils the spectrum.
    pub fn inverse(&mut self, field: &mut Field<T>) -> Result<()> {
        let mut values = self.plain_like(field)?;
        for nth in (0..self.stages.len()).rev() {
            self.transform_stage(nth, 1);
            if let [.., before, AxisTransform { amplitudes, moves: Some([_, back]), .. }] =
                &mut self.stages[..=nth]
            {
                back.run(amplitudes, &mut before.amplitudes)?;
            }
        }
        let (amplitudes, plan) = (&self.stages[0].amplitudes, &self.plans[0][1]);
        let target = self.rows.as_mut().map_or(&mut *field, |rows| &mut rows.0);
        for_each_bundle(&self.on, target, 0, |row, values, scratch| {
            let ([line, work], len) = (scratch, values.len());
            let modes = amplitudes.row(0, row.with_range(0, 0..len as i64 / 2 + 1));
            line.clear();
            line.extend(
                modes
                    .iter()
                    .copied()
                    .chain(modes[1..len.div_ceil(2)].iter().rev().map(Complex::conj)),
            );
            plan.transform(line, work);
            values.iter_mut().zip(line).for_each(|(value, sum)| *value = T::from_f64(sum.re));
        });
        if let (Some((rows, [_, back])), Some(values)) = (&mut self.rows, &mut values) {
            back.run(rows, values)?;
            field
                .for_each_row(&self.on.team, |_, row, own| own.copy_from_slice(values.row(0, row)));
        }
        Ok(())
    }

    /// Collective; blocks. Multiplies each mode of `field` by a function of its wavenumbers, which may
    /// be real or [`Complex`].
    pub fn filter<R: Into<Complex>>(
        &mut self,
        field: &mut Field<T>,
        factor: impl Fn([f64; 3]) -> R + Sync,
    ) -> Result<()> {
        let (team, grid) = (self.on.team.clone(), self.grid.clone());
        self.forward(field)?.for_each_row(&team, |_, row, amplitudes| {
            for (amplitude, mode) in amplitudes.iter_mut().zip(row.indices()) {
                *amplitude *= mean_factor(&grid, mode, &|wavenumbers| factor(wavenumbers).into());
            }
        });
        self.inverse(field)
    }

    /// The amplitudes of the last transform, as a field whose indices are modes. The ranks share it in a
    /// way of their own, which its layout tells.
    pub fn spectrum(&mut self) -> &mut Field<Complex> {
        &mut self.stages.last_mut().expect("there is a stage").amplitudes
    }

    /// The wavenumbers of a mode, in radians per length. Those past the middle of an axis are negative.
    pub fn wavenumbers(&self, mode: Index) -> [f64; 3] {
        wavenumbers(&self.grid, mode)
    }

    /// Checks `field`. If it must move to other ranks, gives the field without ghosts that it moves through.
    fn plain_like(&self, field: &Field<T>) -> Result<Option<Field<T>>> {
        if !field.grid().coincides(&self.grid) || field.layout().components() != 1 {
            return Err(Error::Misuse(format!(
                "field `{}` is no scalar on the grid of the Fourier transform",
                field.name()
            )));
        }
        self.rows.as_ref().map(|_| self.grid.field("values", FieldShape::scalar())).transpose()
    }

    /// Along the stage's axes: in their order if `way` is 0, and inversely if it is 1.
    fn transform_stage(&mut self, nth: usize, way: usize) {
        let AxisTransform { amplitudes, axes, .. } = &mut self.stages[nth];
        for place in 0..axes.len() {
            let axis = axes[if way == 0 { place } else { axes.len() - 1 - place }];
            let plan = &self.plans[axis][way];
            for_each_bundle(&self.on, amplitudes, axis, |_, lines, scratch| {
                plan.transform(lines, &mut scratch[1])
            });
        }
    }
}

fn wavenumbers(grid: &Grid, mode: Index) -> [f64; 3] {
    from_fn(|axis| {
        let cells = grid.domain().region().hi[axis];
        let waves = if 2 * mode[axis] > cells { mode[axis] - cells } else { mode[axis] };
        TAU * waves as f64 / (cells as f64 * grid.spacing()[axis])
    })
}

/// A wave of two cells has either sign of its wavenumber, so it gets the mean of their factors.
#[inline]
fn mean_factor(grid: &Grid, mode: Index, factor: &impl Fn([f64; 3]) -> Complex) -> Complex {
    let (k, cells) = (wavenumbers(grid, mode), grid.domain().region().hi);
    let signs =
        Region::from_shape([0, 1, 2].map(|axis| 1 + usize::from(2 * mode[axis] == cells[axis])));
    let signed = |flips: Index| {
        factor([0, 1, 2].map(|axis| if flips[axis] == 1 { -k[axis] } else { k[axis] }))
    };
    if signs.len() == 1 {
        factor(k)
    } else {
        signs.indices().map(signed).sum::<Complex>() / signs.len() as f64
    }
}

/// Whether no line along `axis` is cut.
fn is_whole(grid: &Grid, axis: usize) -> bool {
    grid.decomposition().cuts(axis).iter().rev().skip(1).all(|&cut| cut == 0)
}

/// In 1D the last rank gets the one line.
fn whole_along(axis: usize, domain: Domain, ranks: usize) -> Result<Decomposition> {
    match domain.dimensions() {
        1 => Decomposition::from_cuts(
            domain,
            [[vec![0; ranks], vec![domain.region().hi[0]]].concat(), vec![0, 1], vec![0, 1]],
        ),
        _ => Decomposition::new(domain, ranks, Split(from_fn(|own| usize::from(own == axis)))),
    }
}

/// The transform of whole lines of one length, with the same bits on every processor.
pub struct LineFft(Arc<dyn rustfft::Fft<f64>>);

impl LineFft {
    /// From values to amplitudes, which are not divided by the number of `points`.
    #[inline]
    pub fn forward(points: usize) -> Self {
        Self(FftPlannerScalar::new().plan_fft_forward(points))
    }

    /// From amplitudes to values.
    #[inline]
    pub fn inverse(points: usize) -> Self {
        Self(FftPlannerScalar::new().plan_fft_inverse(points))
    }

    /// The length of a line.
    pub fn points(&self) -> usize {
        self.0.len()
    }

    /// Transforms each of some `lines` in place.
    pub fn transform(&self, lines: &mut [Complex], scratch: &mut Vec<Complex>) {
        scratch.resize(self.0.get_inplace_scratch_len(), Complex::default());
        self.0.process_with_scratch(lines, scratch);
    }
}

/// Calls `work` on all threads with the box of some whole lines along `axis`, their values line after
/// line, and scratch. Along x it gets one line at a time.
fn for_each_bundle<V: bytemuck::Pod + Send>(
    on: &Executor,
    field: &mut Field<V>,
    axis: usize,
    work: impl Fn(Region, &mut [V], &mut [Vec<Complex>; 2]) + Sync,
) {
    let (layout, start) = (*field.layout(), AtomicPtr::new(field.values_mut().as_mut_ptr()));
    let (owned, stride) = (layout.owned(), layout.strides()[axis]);
    let (len, firsts) = (
        owned.shape()[axis],
        owned.with_range(axis, owned.lo[axis]..owned.hi[axis].min(owned.lo[axis] + 1)),
    );
    let buffers = PerThread::new(&on.team, || (Vec::new(), Default::default()));
    let (tasks, piece) = firsts.pieces(BUNDLE);
    let task = |thread: usize, nth: usize| {
        let (lines, scratch) = &mut *buffers.of(thread);
        for row in piece(nth).rows() {
            let (first, width) =
                (start.load(Relaxed).wrapping_add(layout.offset(0, row.lo)), row.len());
            // SAFETY: the field is borrowed, these lines are owned, and no other task has them.
            let across = |place: usize| unsafe {
                std::slice::from_raw_parts_mut(first.add(place * stride), width)
            };
            lines.resize(width * len, V::zeroed());
            for place in 0..len {
                across(place)
                    .iter()
                    .enumerate()
                    .for_each(|(line, &value)| lines[line * len + place] = value);
            }
            work(row.with_range(axis, owned.range(axis)), lines, scratch);
            for place in 0..len {
                across(place)
                    .iter_mut()
                    .enumerate()
                    .for_each(|(line, value)| *value = lines[line * len + place]);
            }
        }
    };
    on.team.for_each_with_thread(tasks, task, || {});
}
