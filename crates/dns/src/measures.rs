//! Vorticity, and the measures of the whole flow.

use std::array::from_fn;

use haloflux_core::Result;
use haloflux_core::comm::Comm;
use haloflux_core::grid::Index;
use haloflux_core::reduce::{ExactSum, Peak};
use haloflux_core::simd::{Eight, SimdLevel};
use haloflux_core::space::{dot, length};
use haloflux_core::transpose::Arrival;
use haloflux_run::{Context, Diagnostics};

use crate::compact::FirstDerivative;
use crate::lines::{LineJob, Lines, SlotMap, TransposeKind};
use crate::physics::FluidModel;
use crate::problem::{Problem, SideKind, has_planar_flame};
use crate::scratch::{Ahead, Point};
use crate::stepper::Stepper;
use crate::store::FieldStore;

/// Collective. Fills the vorticity's fields.
pub(crate) fn find_vorticity(stepper: &mut Stepper) -> Result<()> {
    let places = stepper.store.places;
    stepper.lines.each_block(&mut stepper.store, &|block| {
        let pitch = block.layout.pitch();
        block.starts().for_each(|start| {
            block.values[start + places.vorticity(0) * pitch..][..3 * pitch].fill(0.0)
        });
    });
    for axis in (0..places.dimensions).filter(|_| places.dimensions > 1) {
        let (mut route, mut signs) = (SlotMap::default(), Vec::new());
        route.read(0, 0);
        for (slot, other) in (1..).zip((0..places.dimensions).filter(|&other| other != axis)) {
            route.read(1 + other, slot);
            route.write(slot, places.vorticity(3 - axis - other), Arrival::Add);
            signs.push(if other == (axis + 1) % 3 { 1.0 } else { -1.0 });
        }
        let job = Curl { simd: stepper.simd, operator: &stepper.schemes[axis].first, signs };
        stepper.lines.along(axis, &mut stepper.store, (&route, TransposeKind::State), &job)?;
    }
    Ok(())
}

/// The derivatives of the velocities across an axis, with their signs in the curl.
struct Curl<'a> {
    simd: SimdLevel,
    operator: &'a FirstDerivative,
    signs: Vec<f64>,
}

impl LineJob for Curl<'_> {
    fn prepare(&self, points: &mut [Point]) {
        for point in points {
            for (slot, sign) in (1..).zip(&self.signs) {
                point[slot] = Eight(from_fn(|lane| sign * point[slot].0[lane] / point[0].0[lane]));
            }
        }
    }

    fn solve(&self, line: &mut [Point], _: Lines, ahead: &mut Ahead) {
        self.operator.apply::<0>(self.simd, line, 1..1 + self.signs.len(), ahead);
    }
}

/// Integrals over the domain, and extremes in it.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Measures {
    mass: f64,
    kinetic_energy: f64,
    enstrophy: f64,
    dissipation: f64,
    /// A gas's total energy, or a mixture's heat release.
    heat: f64,
    /// The volume of fresh gas that burns in a unit of time.
    consumption: f64,
    pub most_mach: f64,
    most_temperature: f64,
    /// Of a mixture, the greatest share by which its density is off that of the table.
    pub most_squeeze: f64,
    /// The least and the most, from 0 for fresh to 1 for burnt.
    progress: [f64; 2],
    /// The greatest source on an open end of x, over the greatest anywhere.
    pub source_at_ends: f64,
    /// About the share of a flame's products that diffuses out through an inlet along x.
    pub loss_at_inlet: f64,
}

const SUMS: usize = 6;
const PEAKS: usize = 8;

impl Measures {
    /// Collective. The vorticity must have been found.
    pub fn of(problem: &Problem, store: &FieldStore, context: &Context) -> Result<Self> {
        let (owned, simd) = (store.rows.region(), context.tuning.simd);
        let start =
            || (from_fn(|_| ExactSum::default()), [f64::MIN; PEAKS], from_fn(|_| Vec::new()));
        type Part = ([ExactSum; SUMS], [f64; PEAKS], [Vec<f64>; SUMS]);
        let add_row = |(sums, peaks, terms): &mut Part, row| {
            terms.iter_mut().for_each(Vec::clear);
            for point in owned.row(row).indices() {
                let (densities, values) = at_point(problem, store, point);
                let volume = problem.volume(point);
                for (terms, density) in terms.iter_mut().zip(densities) {
                    terms.push(density * volume);
                }
                *peaks = from_fn(|nth| peaks[nth].max(values[nth]));
            }
            sums.iter_mut().zip(terms).for_each(|(sum, terms)| sum.add_all(simd, terms));
        };
        let (mut sums, mut peaks, _): Part = start();
        for part in context.team.fold(owned.row_count(), start, add_row) {
            sums.iter_mut().zip(part.0).for_each(|(sum, own)| sum.merge(own));
            peaks = from_fn(|nth| peaks[nth].max(part.1[nth]));
        }
        let [mass, kinetic_energy, enstrophy, dissipation, heat, consumption] =
            ExactSum::totals(sums, context.comm)?;
        // Adding zero makes two zeros one.
        let peaks = context.comm.greatest(peaks.map(|peak| peak + 0.0))?;
        let [most_mach, most_temperature, most_squeeze, of_flame @ ..] = peaks;
        let [below, above, source, at_ends, loss_at_inlet] = of_flame;
        Ok(Self {
            mass,
            kinetic_energy,
            enstrophy,
            dissipation,
            heat,
            consumption,
            most_mach,
            most_temperature,
            most_squeeze,
            progress: [-below, above],
            loss_at_inlet,
            source_at_ends: if source > 0.0 { at_ends / source } else { 0.0 },
        })
    }

    pub fn diagnostics(&self, problem: &Problem) -> Diagnostics {
        let mut all = Diagnostics::default();
        all.extend(self.burning_velocity(problem).map(|speed| ("burning_velocity", speed)));
        let heat = if problem.places().is_mixture { "heat_release" } else { "total_energy" };
        all.extend([
            ("kinetic_energy", self.kinetic_energy / self.mass),
            ("enstrophy", self.enstrophy / self.mass),
            ("dissipation", self.dissipation / self.mass),
            ("mass", self.mass),
            (heat, self.heat),
            ("max_mach", self.most_mach),
            ("max_temperature", self.most_temperature),
        ]);
        all
    }

    /// The speed of fresh gas that a flame across x consumes. It is zero if no flame is left.
    pub fn burning_velocity(&self, problem: &Problem) -> Option<f64> {
        let area: f64 = (1..problem.dimensions()).map(|axis| problem.length(axis)).product();
        // The last of the burning is slow, and may take place beyond the outlet.
        let rise = self.progress[1] - self.progress[0];
        has_planar_flame(problem)
            .then(|| if rise > 0.1 { self.consumption / (rise * area) } else { 0.0 })
    }
}

/// Collective. How far the mean speed across the inlets is from theirs, over their greatest speed.
pub(crate) fn inlet_lag(
    problem: &Problem,
    store: &FieldStore,
    comm: &dyn Comm,
    time: f64,
) -> Result<f64> {
    let ([mut lag, mut area], mut fastest) = (<[ExactSum; 2]>::default(), Peak::default());
    for (axis, end) in problem.inlets() {
        for point in problem.side(axis, end).intersect(&store.rows.region()).indices() {
            let wanted = problem.inlet_state(point, time).map_or(0.0, |state| state.velocity[axis]);
            let state = problem.fluid.primitive(&store.state(point));
            let speed = state.velocity[axis];
            let face = problem.volume(point) / problem.axes[axis].edges[point[axis] as usize];
            lag.add([1.0, -1.0][end] * (speed - wanted) * face);
            area.add(face);
            // An inlet that is all but shut is judged against a thousandth of the speed of sound.
            fastest.offer(wanted.abs().max(1e-3 * problem.fluid.sound(&state)), 0);
        }
    }
    let [lag, area] = ExactSum::totals([lag, area], comm)?;
    let fastest = fastest.global(comm)?.filter(|peak| peak.0 > 0.0);
    Ok(fastest.map_or(0.0, |(speed, _)| lag / (area * speed)))
}

/// The integrands, and the values whose peaks are sought.
#[inline]
fn at_point(problem: &Problem, store: &FieldStore, point: Index) -> ([f64; SUMS], [f64; PEAKS]) {
    let (fluid, conserved) = (&problem.fluid, store.state(point));
    let state = fluid.primitive(&conserved);
    let vorticity =
        from_fn(|axis| store.values[store.rows.offset(store.places.vorticity(axis), point)]);
    let (density, spin) = (state.density, dot(vorticity, vorticity));
    let mut sums = [
        density,
        0.5 * density * dot(state.velocity, state.velocity),
        0.5 * density * spin,
        fluid.viscosity(&state) * spin,
        conserved[4],
        0.0,
    ];
    let mut peaks = [0.0; PEAKS];
    peaks[0] = length(state.velocity) / fluid.sound(&state);
    peaks[1] = fluid.temperature(&state);
    if let FluidModel::Mixture(mixture) = fluid {
        let (table, spot) = (&mixture.table, mixture.table.spot(state.scalars));
        let [fresh, burnt] = [0.0, 1.0].map(|progress| table.scalars(progress, state.scalars[1]));
        let source = table.flow_at(spot).source;
        let consumption = if source == 0.0 {
            0.0
        } else {
            source * table.flow(fresh).volume / (burnt[0] - fresh[0])
        };
        sums[4..].copy_from_slice(&[table.thermal(state.scalars).heat_release, consumption]);
        let is_end = point[0] == 0 || point[0] + 1 == problem.axes[0].len() as i64;
        // An inlet holds its own point fresh, so the next one shows the slope there.
        let beside = [1, problem.axes[0].len() as i64 - 2];
        let is_beside_inlet =
            (0..2).any(|end| problem.sides[0][end] == SideKind::Inlet && point[0] == beside[end]);
        let slope = spot.progress * (1.0 - spot.progress) / problem.widths(point)[0];
        let squeeze = (state.pressure / mixture.stiffness).abs();
        peaks[2..].copy_from_slice(&[
            squeeze,
            -spot.progress,
            spot.progress,
            source,
            if is_end { source } else { 0.0 },
            if is_beside_inlet { slope * table.thickness } else { 0.0 },
        ]);
    }
    (sums, peaks)
}
