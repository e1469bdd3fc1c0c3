//! The fields that files and pictures show, all at the cells' centres.

use haloflux_core::grid::{Index, Region};
use haloflux_core::simd::{Kernel, Simd, WidePack};
use haloflux_io::{FieldInfo, FieldKind};

use crate::physics::{GasAndGrid, Neighbourhood, Quad, lagrange};
use crate::sides::{Centring, Ends};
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
    pub ends: [Ends; 2],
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
        let (gas, FieldInfo { name, kind, .. }) = (self.gas, FIELDS[self.field]);
        for (cell, values) in self.row.indices().zip(self.values.chunks_mut(kind.components())) {
            let at = |component| gas.state.cells[(component, cell)];
            match name {
                "density" => values[0] = at(DENSITY),
                "energy" => values[0] = at(ENERGY),
                "pressure" => values[0] = gas.pressure(simd, cell).lanes()[0],
                "artificial_viscosity" => {
                    values[0] = at(DENSITY) * gas.specific_viscosity(simd, cell).lanes()[0]
                }
                _ => {
                    values[0] = 0.25 * gas.velocity(simd, 0, cell).sum().lanes()[0];
                    values[1] = 0.25 * gas.velocity(simd, 1, cell).sum().lanes()[0];
                    values[2] = 0.0;
                }
            }
        }
    }
}

impl FieldSource<'_> {
    /// One component of a cell, which may lie beyond a side.
    #[inline(always)]
    fn value<S: Simd>(self, simd: S, component: usize, [x, y, _]: Index) -> WidePack<S> {
        let image = |axis: usize, index| {
            self.ends[axis].image(Centring::Cell, index).map_or(index, |image| image.source)
        };
        WidePack::splat(simd, self.state.cells[(component, [image(0, x), image(1, y), 0])])
    }

    #[inline(always)]
    fn pressure<S: Simd>(self, simd: S, cell: Index) -> WidePack<S> {
        let [density, energy] = [DENSITY, ENERGY].map(|part| self.value(simd, part, cell));
        lagrange::pressure(self.constants.gamma, density, energy)
    }

    #[inline(always)]
    fn velocity<S: Simd>(self, simd: S, axis: usize, [x, y, _]: Index) -> Quad<S> {
        let nodes = [[x, y, 0], [x + 1, y, 0], [x, y + 1, 0], [x + 1, y + 1, 0]];
        Quad::new(nodes.map(|node| WidePack::splat(simd, self.state.nodes[(axis, node)])))
    }

    #[inline(always)]
    fn specific_viscosity<S: Simd>(self, simd: S, cell @ [x, y, _]: Index) -> WidePack<S> {
        let sides = [[x - 1, y, 0], [x + 1, y, 0], [x, y - 1, 0], [x, y + 1, 0]];
        let [densities, energies] =
            [DENSITY, ENERGY].map(|part| sides.map(|cell| self.value(simd, part, cell)));
        let (u, v) = (self.velocity(simd, 0, cell), self.velocity(simd, 1, cell));
        lagrange::specific_viscosity(self.constants, &Neighbourhood { u, v, densities, energies })
    }
}
