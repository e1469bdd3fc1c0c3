//! The fields that the solver shows, in the case's units.

use haloflux_core::grid::{Grid, Region};
use haloflux_core::{Error, Result};
use haloflux_io::{FieldInfo, FieldKind, GridFields, Placement};
use haloflux_run::scalars::Scalar;

use super::Lbm;
use super::patch::PatchFlow;
use crate::diagnostics::{EXCESS, PRODUCTS, RowFlow, SQUARES, SUMS, q_criterion, vorticity};
use crate::model::FLUID;
use crate::motion::RowScratch;
use crate::setup::Problem;
use crate::shapes::Nearest;
use crate::stepper::PopulationSet;

/// All but the first six are there only with averages, and the last three only in 3D.
const fn all_fields(is_si: bool, dimensions: usize) -> [FieldInfo; 15] {
    let [speed, density, pressure, rate, squared_rate] = match is_si {
        true => ["m/s", "kg/m³", "Pa", "1/s", "1/s²"],
        false => ["cells/step", "lattice units", "lattice units", "1/step", "1/step²"],
    };
    let squared_speed = if is_si { "m²/s²" } else { "cells²/step²" };
    let spin = if dimensions == 3 { FieldKind::Vector } else { FieldKind::Scalar };
    [
        FieldInfo::new("velocity", speed, FieldKind::Vector),
        FieldInfo::new("density", density, FieldKind::Scalar),
        FieldInfo::new("pressure", pressure, FieldKind::Scalar),
        FieldInfo::new("solid", "", FieldKind::Mask),
        FieldInfo::new("vorticity", rate, spin).on_request(),
        FieldInfo::new("q_criterion", squared_rate, FieldKind::Scalar).on_request(),
        FieldInfo::new("velocity_mean", speed, FieldKind::Vector),
        FieldInfo::new("velocity_rms", speed, FieldKind::Vector),
        FieldInfo::new("pressure_mean", pressure, FieldKind::Scalar),
        FieldInfo::new("reynolds_xx", squared_speed, FieldKind::Scalar).on_request(),
        FieldInfo::new("reynolds_yy", squared_speed, FieldKind::Scalar).on_request(),
        FieldInfo::new("reynolds_xy", squared_speed, FieldKind::Scalar),
        FieldInfo::new("reynolds_xz", squared_speed, FieldKind::Scalar),
        FieldInfo::new("reynolds_yz", squared_speed, FieldKind::Scalar),
        FieldInfo::new("reynolds_zz", squared_speed, FieldKind::Scalar).on_request(),
    ]
}

/// The solids that have no temperature, if others have.
const INSULATOR: FieldInfo = FieldInfo::new("insulator", "", FieldKind::Mask).on_request();

impl Problem {
    /// The scalars come last, after their means.
    pub(crate) fn fields(&self) -> Vec<FieldInfo> {
        let count = if self.averages.is_some() { 6 + 3 * self.units.dimensions } else { 6 };
        let mut fields = all_fields(self.units.is_si, self.units.dimensions)[..count].to_vec();
        let scalars = &self.scalars.all;
        fields.extend(scalars.iter().any(|own| !own.solids.is_empty()).then_some(INSULATOR));
        let means = scalars.iter().filter(|_| self.averages.is_some());
        let all = means
            .map(|own| (own, own.mean_field()))
            .chain(scalars.iter().map(|own| (own, own.field())));
        fields.extend(all.map(|(scalar, field)| {
            if scalar.solids.is_empty() { field } else { field.hidden_by(INSULATOR.name) }
        }));
        fields
    }

    /// Fails if a tracer has the name of one of the flow's fields.
    pub(crate) fn require_free_names(&self) -> Result<()> {
        let is_taken = |scalar: &&Scalar| {
            let means = self.scalars.all.iter().map(Scalar::mean_field);
            all_fields(true, 3)
                .into_iter()
                .chain([INSULATOR])
                .chain(means)
                .any(|field| field.name == scalar.name)
        };
        self.scalars.all.iter().find(is_taken).map_or(Ok(()), |tracer| {
            Err(Error::setting(&tracer.key, "a field has this name already"))
        })
    }

    pub(crate) fn placement(&self) -> Placement {
        let (edge, unit) = self.cell_size.map_or((self.units.cell, "cells"), |edge| (edge, "m"));
        Placement::uniform(self.units.origin, [edge; 3], unit)
    }
}

impl PatchFlow {
    /// The mean of one of the sums along a row, once there is a sample.
    fn averaged(&self, sum: usize, row: Region) -> Option<Vec<f64>> {
        let sums = self.averages.as_ref()?;
        let samples =
            Some(sums.schedule.samples(self.step) as f64).filter(|&samples| samples > 0.0)?;
        Some(sums.values.row(sum, row).iter().map(|sum| sum / samples).collect())
    }

    /// The covariance of the velocity's components along two `axes`, along a row. It is zero before any sample.
    fn covariance(&self, axes: [usize; 2], row: Region) -> Vec<f64> {
        let known = || {
            if axes[0] == axes[1] {
                let (means, squares) =
                    self.averaged(axes[0], row).zip(self.averaged(SQUARES + axes[0], row))?;
                return Some(
                    means
                        .iter()
                        .zip(squares)
                        .map(|(mean, square)| (square - mean * mean).max(0.0))
                        .collect(),
                );
            }
            let sums = self.averages.as_ref()?;
            let samples = (sums.schedule.samples(self.step) - sums.without_products).max(1) as f64;
            Some(
                sums.values
                    .row(PRODUCTS + 3 - axes[0] - axes[1], row)
                    .iter()
                    .map(|sum| sum / samples)
                    .collect(),
            )
        };
        known().unwrap_or_else(|| vec![0.0; row.len()])
    }

    /// The flow along a row: now, or on average if that is wanted and known.
    pub(super) fn flow_along(&self, row: Region, is_averaged: bool) -> RowFlow {
        let mut flow = RowFlow::default();
        match self.averaged(EXCESS, row).filter(|_| is_averaged) {
            Some(excess) => {
                flow.excess = excess;
                flow.velocity = [0, 1, 2].map(|axis| self.averaged(axis, row).unwrap_or_default());
            }
            None => self.flow().read_row(PopulationSet::Incoming, row, &mut flow),
        }
        flow
    }
}

impl GridFields for Lbm<'_> {
    fn grid(&self) -> &Grid {
        &self.patches[0].grid
    }

    fn placement(&self) -> Placement {
        self.problem().placement()
    }

    fn fields(&self) -> &[FieldInfo] {
        &self.patches[0].fields
    }

    fn read_row(&self, field: usize, row: Region, values: &mut [f64]) {
        self.patches[0].read_row(field, row, values);
    }

    fn patches(&self) -> Vec<&dyn GridFields> {
        self.patches[1..].iter().map(|patch| patch as _).collect()
    }
}

impl GridFields for PatchFlow {
    fn grid(&self) -> &Grid {
        &self.grid
    }

    fn placement(&self) -> Placement {
        self.problem.placement()
    }

    fn fields(&self) -> &[FieldInfo] {
        &self.fields
    }

    /// Solid cells show fluid at rest.
    fn read_row(&self, field: usize, row: Region, values: &mut [f64]) {
        let FieldInfo { name, kind, .. } = self.fields()[field];
        if let Some(transport) = self.lattice.transport() {
            let (scalars, from_last) = (&self.problem.scalars, self.fields.len() - 1 - field);
            let (count, kinds) = (scalars.all.len(), 1 + usize::from(self.averages.is_some()));
            if from_last < kinds * count {
                let nth = count - 1 - from_last % count;
                let mean = self.averaged(SUMS.len() + nth, row).filter(|_| from_last >= count);
                let (datum, own) = (
                    scalars.datum_of(&scalars.all[nth]),
                    mean.as_deref().unwrap_or(transport.row(nth, row)),
                );
                return values.iter_mut().zip(own).for_each(|(value, own)| *value = datum + own);
            } else if name == INSULATOR.name {
                return values
                    .iter_mut()
                    .zip(row.indices())
                    .for_each(|(value, cell)| *value = transport.medium_at(cell).is_none().into());
            }
        }
        let (units, solid) = (&self.problem.units, self.geometry.solid.row(0, row));
        // A scalar takes the last of three numbers.
        let mut fill = |at_rest: f64, value: &dyn Fn(usize) -> [f64; 3]| {
            for (x, values) in values.chunks_mut(kind.components()).enumerate().take(row.len()) {
                let value = if solid[x] == FLUID { value(x) } else { [at_rest; 3] };
                values.copy_from_slice(&value[3 - values.len()..]);
            }
        };
        let gradients = || self.velocity_halo.gradients(&self.grid, &self.flow(), row);
        let flow = || self.flow_along(row, name.ends_with("_mean"));
        let rate = 1.0 / units.step;
        match name {
            "solid" => {
                fill(1.0, &|_| [0.0; 3]);
                let mark = |_, _: &_, (first, _): (i64, _), nearest: &[Nearest]| {
                    let cells = values[(first - row.lo[0]) as usize..].iter_mut().zip(nearest);
                    cells
                        .filter(|own| own.1.distance.min(own.1.clearance) < 0.0)
                        .for_each(|own| *own.0 = 1.0);
                };
                if let Some(plan) = self.plan() {
                    plan.for_each_run((self.step, row), &mut RowScratch::default(), mark);
                }
            }
            "vorticity" => {
                let gradients = gradients();
                fill(0.0, &|x| vorticity(&gradients[x]).map(|along| along * rate));
            }
            "q_criterion" => {
                let gradients = gradients();
                fill(0.0, &|x| [q_criterion(&gradients[x]) * rate * rate; 3]);
            }
            "velocity_rms" => {
                let variances = [0, 1, 2].map(|axis| self.covariance([axis; 2], row));
                fill(0.0, &|x| variances.each_ref().map(|own| own[x].sqrt() * units.speed()));
            }
            _ if name.starts_with("reynolds_") => {
                let axes =
                    [2, 1].map(|back| usize::from(name.as_bytes()[name.len() - back] - b'x'));
                let covariance = self.covariance(axes, row);
                fill(0.0, &|x| [covariance[x] * units.speed() * units.speed(); 3]);
            }
            "density" => {
                let excess = flow().excess;
                fill(units.density, &|x| [units.density * (1.0 + excess[x]); 3]);
            }
            "pressure" | "pressure_mean" => {
                let excess = flow().excess;
                let cell = |x: usize| [row.lo[0] + x as i64, row.lo[1], row.lo[2]];
                let whole = |x: usize| excess[x] + self.problem.hydrostatic_excess(cell(x));
                fill(units.base_pressure, &|x| [units.pressure_at(whole(x)); 3]);
            }
            _ => {
                let velocity = flow().velocity;
                fill(0.0, &|x| velocity.each_ref().map(|along| along[x] * units.speed()));
            }
        }
    }
}
