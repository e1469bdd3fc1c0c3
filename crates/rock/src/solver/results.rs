//! The results of the solves so far, in SI units.

use haloflux_core::grid::Axis;
use haloflux_run::Diagnostics;

use super::Rock;
use super::tasks::{Kind, Task};
use crate::pores::radius_of;

/// In m².
pub(super) const MILLIDARCY: f64 = 9.869233e-16;
/// A throat of fewer voxels is not resolved.
const LEAST_THROAT: f64 = 4.0;

/// The eigenvalues of a symmetric matrix of so many rows, the greatest first, each with its vector. By Jacobi's rotations.
fn principal_axes(mut matrix: [[f64; 3]; 3], rows: usize) -> Vec<(f64, [f64; 3])> {
    const SWEEPS: usize = 12;
    let mut vectors = [0, 1, 2].map(|row| [0, 1, 2].map(|column| f64::from(row == column)));
    for (one, other) in [(0, 1), (0, 2), (1, 2)].repeat(SWEEPS) {
        if matrix[one][other] == 0.0 {
            continue;
        }
        let (sine, cosine) = libm::sincos(
            0.5 * libm::atan(2.0 * matrix[one][other] / (matrix[one][one] - matrix[other][other])),
        );
        let turned = |[a, b]: [f64; 2]| [cosine * a + sine * b, cosine * b - sine * a];
        for nth in 0..3 {
            [matrix[one][nth], matrix[other][nth]] = turned([matrix[one][nth], matrix[other][nth]]);
            [vectors[one][nth], vectors[other][nth]] =
                turned([vectors[one][nth], vectors[other][nth]]);
        }
        matrix.iter_mut().for_each(|row| [row[one], row[other]] = turned([row[one], row[other]]));
    }
    let forwards = |own: [f64; 3]| {
        own.map(|along| {
            along
                * own
                    .into_iter()
                    .reduce(|a, b| if b.abs() > a.abs() { b } else { a })
                    .map_or(1.0, f64::signum)
                + 0.0
        })
    };
    let mut all =
        Vec::from_iter((0..rows).map(|nth| (matrix[nth][nth].max(0.0), forwards(vectors[nth]))));
    all.sort_by(|one, other| other.0.total_cmp(&one.0));
    all
}

/// The standard deviation of some values, over their mean.
fn spread(values: &[f64]) -> f64 {
    let mean = values.iter().sum::<f64>() / values.len() as f64;
    let square = values.iter().map(|own| (own - mean) * (own - mean)).sum::<f64>()
        / (values.len() - 1) as f64;
    if mean > 0.0 { square.sqrt() / mean } else { 0.0 }
}

impl Rock<'_> {
    fn task(&self, kind: Kind, axis: usize) -> Option<&Task> {
        self.tasks.iter().find(|task| (task.kind, task.axis) == (kind, axis))
    }

    /// In voxels², once it is known. An axis that does not percolate has none.
    pub(super) fn permeability(&self, axis: usize) -> Option<f64> {
        self.task(Kind::Flow, axis).map_or(self.sample.has_flow.then_some(0.0), Task::value)
    }

    /// The sub-volumes along an `axis`, once all have ended.
    pub(super) fn subvolumes(&self, axis: usize) -> Vec<&Task> {
        let all = Vec::from_iter(
            self.tasks[..self.done]
                .iter()
                .filter(|task| matches!(task.kind, Kind::Subvolume(_)) && task.axis == axis),
        );
        if all.len() == 1 << self.sample.domain.dimensions() { all } else { Vec::new() }
    }

    /// The saturation of the wetting phase once balls of a `class` have invaded, and the capillary pressure in pascals.
    pub(super) fn drained(&self, class: u8) -> Option<[f64; 2]> {
        let (drainage, pressure) = self.drainage.as_ref().zip(self.sample.capillarity)?;
        Some([
            1.0 - drainage.invaded.at_least(class) as f64 / self.fields.sizes.at_least(1) as f64,
            pressure / radius_of(class),
        ])
    }

    /// The saturation of the wetting phase, its relative permeability and that of the other, at each point that has been solved.
    pub(super) fn relative_permeabilities(&self) -> Vec<[f64; 3]> {
        let phases = Vec::from_iter(
            self.tasks[..self.done].iter().filter(|task| matches!(task.kind, Kind::Phase { .. })),
        );
        let point = |[wetting, other]: &[&Task; 2]| {
            let Kind::Phase { class, .. } = wetting.kind else { return None };
            let whole = self.permeability(wetting.axis)?;
            Some([self.drained(class)?[0], wetting.value()? / whole, other.value()? / whole])
        };
        [[1.0, 1.0, 0.0]].into_iter().chain(phases.as_chunks().0.iter().filter_map(point)).collect()
    }

    /// In voxels², once the flows of a periodic sample have ended. Of two flows, the later gives what couples them.
    pub(super) fn tensor(&self) -> Option<[[f64; 3]; 3]> {
        let entry = |one: usize, other: usize| {
            let later =
                self.task(Kind::Flow, one.min(other)).and(self.task(Kind::Flow, one.max(other)));
            later.map_or(0.0, |task| task.outcome.flux[one.min(other)])
        };
        let is_known = self.sample.has_flow
            && self.sample.is_periodic()
            && self.sample.has_all_axes
            && !self.is_in_tensor();
        is_known.then(|| [0, 1, 2].map(|row| [0, 1, 2].map(|column| entry(row, column))))
    }

    pub(super) fn principal_axes(&self) -> Vec<(f64, [f64; 3])> {
        self.tensor().map_or(Vec::new(), |own| principal_axes(own, self.sample.domain.dimensions()))
    }

    pub(super) fn results(&self) -> Diagnostics {
        let (sample, mut all) = (&self.sample, Diagnostics::default());
        let (area, porosity) = (
            sample.voxel * sample.voxel,
            self.description.constants.get("porosity").unwrap_or(0.0),
        );
        let units = |name: String, own: f64| {
            [(format!("{name}_m2"), own * area), (format!("{name}_md"), own * area / MILLIDARCY)]
        };
        let each: Option<Vec<f64>> =
            sample.axes.iter().map(|&axis| self.permeability(axis)).collect();
        if let Some(mean) = each.map(|each| each.iter().sum::<f64>() / each.len() as f64) {
            all.extend([("permeability_cells2", mean)]);
            all.extend(units("permeability".into(), mean));
        }
        for &axis in &sample.axes {
            let suffix = if sample.has_all_axes {
                format!("_{0}{0}", Axis::ALL[axis])
            } else {
                String::new()
            };
            let (flow, conduction) = (
                self.task(Kind::Flow, axis).filter(|own| own.value().is_some()),
                self.task(Kind::Conduction, axis).and_then(Task::value),
            );
            all.extend(
                self.permeability(axis)
                    .filter(|_| sample.has_all_axes)
                    .into_iter()
                    .flat_map(|own| units(format!("permeability{suffix}"), own)),
            );
            let parts = Vec::from_iter(self.subvolumes(axis).into_iter().filter_map(Task::value));
            let others = [
                ("hydraulic_tortuosity", flow.map(|task| task.outcome.tortuosity)),
                ("throat_voxels", flow.map(|task| task.outcome.throat).filter(|&own| own > 0.0)),
                ("permeability_spread", (!parts.is_empty()).then(|| spread(&parts))),
                ("formation_factor", conduction.map(f64::recip)),
                ("tortuosity", conduction.map(|own| porosity / own)),
            ];
            all.extend(
                others
                    .into_iter()
                    .filter_map(|(name, value)| Some((format!("{name}{suffix}"), value?))),
            );
        }
        let parts =
            sample.axes.iter().map(|&axis| self.subvolumes(axis)).find(|own| !own.is_empty());
        all.extend(parts.map(|own| {
            (
                "porosity_spread",
                spread(&Vec::from_iter(own.iter().map(|task| task.outcome.porosity))),
            )
        }));
        let axes = &Axis::ALL[..sample.domain.dimensions()];
        for (tensor, row) in
            self.tensor().into_iter().flat_map(|own| axes.iter().map(move |row| (own, row)))
        {
            let others = axes.iter().filter(|column| *column != row);
            all.extend(others.map(|column| {
                (
                    format!("permeability_{row}{column}_m2"),
                    area * tensor[row.index()][column.index()],
                )
            }));
        }
        for (nth, (value, vector)) in (1..).zip(self.principal_axes()) {
            all.extend([(format!("principal_{nth}_m2"), area * value)]);
            all.extend(
                axes.iter().map(|axis| (format!("principal_{nth}_{axis}"), vector[axis.index()])),
            );
        }
        let entry = self.drainage.as_ref().and_then(|own| self.drained(own.breakthrough));
        all.extend(entry.into_iter().flat_map(|[saturation, pressure]| {
            [("breakthrough_pressure_pa", pressure), ("breakthrough_saturation", saturation)]
        }));
        all
    }

    /// A warning if the throats are too narrow to trust.
    pub(super) fn doubts(&self) -> Vec<String> {
        let throats = self.tasks.iter().map(|task| task.outcome.throat).filter(|&own| own > 0.0);
        let narrowest = throats.reduce(f64::min).filter(|&own| own < LEAST_THROAT);
        Vec::from_iter(narrowest.map(|own| format!(
            "the throats that carry the flow are only about {own:.0} voxels wide, so the permeability depends on the resolution and on the segmentation: use a finer scan"
        )))
    }
}
