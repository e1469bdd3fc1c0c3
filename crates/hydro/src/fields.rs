//! The fields that files and pictures show, all at the cells' centres.

use haloflux_core::grid::{Index, Region};
use haloflux_core::simd::{Kernel, Simd, WidePack};
use haloflux_io::{FieldInfo, FieldKind};

use crate::physics::{Corners, GasAndGrid, Neighbourhood, each_of, lagrange};
use crate::problem::Problem;
use crate::sides::GhostRule;
use crate::state::{DENSITY, ENERGY, HydroState};

const fn field(name: &'static str, kind: FieldKind) -> FieldInfo {
    FieldInfo::new(name, "", kind)
}

pub(crate) static FIELDS: [FieldInfo; 5] = [
    field("density", FieldKind::Scalar),
    field("energy", FieldKind::Scalar),
    field("pressure", FieldKind::Scalar),
    field("artificial_viscosity", FieldKind::Scalar),
    field("velocity", FieldKind::Vector),
];

/// All that the fields are worked out from.
#[derive(Clone, Copy)]
pub(crate) struct FieldSource<'a> {
    pub state: &'a HydroState,
    pub constants: &'a GasAndGrid,
    pub problem: &'a Problem,
}

/// Reads one of the [`FIELDS`] along an owned row.
pub(crate) struct FieldRow<'a> {
    pub gas: FieldSource<'a>,
    pub field: usize,
    pub row: Region,
    pub values: &'a mut [f64],
}

/// A cell at a time, but through the formulas of the step.
impl Kernel for FieldRow<'_> {
    type Output = ();

    #[inline(always)]
    fn run<S: Simd>(self, simd: S) {
        if self.gas.problem.mesh.axes() == 2 {
            self.read::<S, 2>(simd)
        } else {
            self.read::<S, 3>(simd)
        }
    }
}

impl FieldRow<'_> {
    #[inline(always)]
    fn read<S: Simd, const D: usize>(self, simd: S) {
        let (gas, FieldInfo { name, kind, .. }) = (self.gas, FIELDS[self.field]);
        for (cell, values) in self.row.indices().zip(self.values.chunks_mut(kind.components())) {
            let [density, energy] = [DENSITY, ENERGY].map(|part| gas.state.cells[(part, cell)]);
            match name {
                "density" => values[0] = density,
                "energy" => values[0] = energy,
                "pressure" => {
                    let (density, energy) =
                        (WidePack::splat(simd, density), WidePack::splat(simd, energy));
                    values[0] = lagrange::pressure(gas.constants.gamma, density, energy).lanes()[0]
                }
                "artificial_viscosity" => {
                    let cell = gas.neighbourhood::<S, D>(simd, cell);
                    values[0] =
                        density * lagrange::specific_viscosity(gas.constants, &cell).lanes()[0]
                }
                _ => {
                    values[2] = 0.0;
                    for (axis, value) in values.iter_mut().enumerate().take(D) {
                        *value = gas.velocity::<S, D>(simd, axis, cell).mean().lanes()[0];
                    }
                }
            }
        }
    }
}

impl FieldSource<'_> {
    /// One component of the cell before or after this one. Beyond a wall or an outlet it is the cell's own.
    #[inline(always)]
    fn beside(self, component: usize, cell: Index, axis: usize, end: usize) -> f64 {
        let (rule, mut next) = (self.problem.side_at(axis, cell[axis] + end as i64), cell);
        if rule.is_none_or(|rule| rule == GhostRule::Inlet) {
            next[axis] += [-1, 1][end];
        }
        self.state.cells[(component, next)]
    }

    #[inline(always)]
    fn velocity<S: Simd, const D: usize>(self, simd: S, axis: usize, cell: Index) -> Corners<S, D> {
        Corners::new(
            #[inline(always)]
            |place| {
                let node = [0, 1, 2].map(|along| cell[along] + (place >> along & 1) as i64);
                WidePack::splat(simd, self.state.nodes[(axis, node)])
            },
        )
    }

    #[inline(always)]
    fn neighbourhood<S: Simd, const D: usize>(self, simd: S, cell: Index) -> Neighbourhood<S, D> {
        let [densities, energies] =
            each_of!(|part| each_of!(|axis| each_of!(|end| WidePack::splat(
                simd,
                self.beside(part, cell, axis, end)
            ))));
        let (mesh, mut radial_areas) = (&self.problem.mesh, None);
        if let Some(curvature) = mesh.curvature() {
            let area = |end: usize| {
                curvature.area((cell[0] + end as i64) as f64) / mesh.relative_volume(cell[0])
            };
            radial_areas = Some(each_of!(|end| WidePack::splat(simd, area(end))));
        }
        Neighbourhood {
            velocity: each_of!(|axis| self.velocity(simd, axis, cell)),
            densities,
            energies,
            radial_areas,
        }
    }
}
