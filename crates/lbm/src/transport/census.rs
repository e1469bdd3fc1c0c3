//! The areas and volumes of a case's borders, media and sources, over all ranks and patches.

use haloflux_core::comm::{Comm, IntOp};
use haloflux_core::reduce::ExactSum;
use haloflux_core::{Error, Result};
use haloflux_run::scalars::ScalarCondition;

use super::shares::shares_in;
use crate::flags::Faces;
use crate::setup::{BorderKind, Problem, Scalars};

/// The shares of a conductor's surface at which it may be too thin for the cells: without a warning, and at all.
const MOST_THIN: [f64; 2] = [0.04, 0.2];

/// In the case's units.
#[derive(Clone, Debug, Default)]
pub(crate) struct Census {
    /// For each border: its area, the part of that which is wet, and what turns a face's cosine into its part of the area.
    pub areas: Vec<[f64; 3]>,
    /// The volume of each medium.
    pub volumes: Vec<f64>,
    /// The fluid's volume in each local source of each scalar.
    pub source_volumes: Vec<Vec<f64>>,
    /// The volume of all conductors over their wet area, and their longest edge.
    pub solid_depth: f64,
    pub solid_length: f64,
    /// For each conductor, what its boundaries take up for a kelvin, over its conductivity.
    pub holds: Vec<f64>,
    /// Four times the fluid's volume over the area of the walls that guide it, if there are any.
    pub hydraulic_diameter: Option<f64>,
    pub warnings: Vec<String>,
}

/// Collective. The totals of all ranks' `sums`.
pub(super) fn totals(comm: &dyn Comm, sums: Vec<ExactSum>) -> Result<Vec<f64>> {
    ExactSum::totals_by(sums, |words| comm.all_reduce(words, IntOp::Sum))
}

impl Census {
    /// Collective. Fails if a boundary with a condition, a conductor or a source has no cells. The first of the `patches` is on level 0.
    pub fn new(comm: &dyn Comm, patches: &[(&Problem, &Faces)]) -> Result<Self> {
        let scalars = &patches[0].0.scalars;
        let (borders, solids) =
            (&scalars.borders.all, scalars.heat().map_or(&[][..], |heat| &heat.solids));
        let (mut sums, mut volumes) = (vec![[0.0; 4]; borders.len()], vec![0.0; 1 + solids.len()]);
        let mut holds = vec![ExactSum::default(); solids.len()];
        let mut source_volumes =
            Vec::from_iter(scalars.all.iter().map(|own| vec![0.0; own.sources.len()]));
        for &(problem, faces) in patches {
            let (area, volume) = (problem.units.area(), problem.units.volume());
            let own = totals(comm, faces.sums.concat())?;
            sums.as_flattened_mut().iter_mut().zip(own).for_each(|(sum, own)| *sum += own * area);
            let mut cells = vec![ExactSum::default(); volumes.len()];
            let whole = faces.runs.entries.iter().map(|run| (run.medium, run.cells.len() as f64));
            let cut = faces.cut.all.entries.iter().map(|own| (own.medium, own.excess.into()));
            whole.chain(cut).for_each(|(medium, count)| cells[usize::from(medium)].add(count));
            volumes
                .iter_mut()
                .zip(totals(comm, cells)?)
                .for_each(|(sum, own)| *sum += own * volume);
            for face in
                faces.closed.entries.iter().filter(|face| face.medium > 0 && face.joint.is_none())
            {
                let (heat, solid) = (&scalars.all[0], usize::from(face.medium) - 1);
                let conductivity = solids[solid].conductivity * heat.diffusivity * heat.capacity;
                let nearest = 2.0 / problem.units.cell;
                holds[solid].add(
                    area * match heat.condition_on(&borders[face.crossing.border as usize].name) {
                        Some(ScalarCondition::Value(_)) => nearest,
                        Some(ScalarCondition::Transfer([given, _])) => {
                            (given.components[0].value(face.point(problem), 0.0) / conductivity)
                                .clamp(0.0, nearest)
                        }
                        _ => 0.0,
                    },
                );
            }
            let regions = scalars.all.iter().flat_map(|own| &own.sources);
            for (sum, (region, _)) in source_volumes.iter_mut().flatten().zip(regions) {
                *sum += volume
                    * ExactSum::from_iter(shares_in(problem, faces, region).map(|own| own.1))
                        .total(comm)?;
            }
        }
        let of_border = |&[cosines, area, wet, ..]: &[f64; 4]| {
            let factor = if cosines > 0.0 { area / cosines } else { 1.0 };
            [area, wet * factor, factor]
        };
        let mut census = Self {
            areas: sums.iter().map(of_border).collect(),
            volumes,
            source_volumes,
            holds: totals(comm, holds)?,
            ..Self::default()
        };
        let root = patches[0].0;
        for mover in &root.bodies.movers {
            let area = mover.area(root.extent()) * root.units.area();
            let own = borders.iter().rposition(|own| own.name == mover.name);
            own.into_iter().for_each(|nth| census.areas[nth] = [area, area, 1.0]);
        }
        let guiding: f64 = borders
            .iter()
            .zip(&census.areas)
            .filter(|own| own.0.kind == BorderKind::Wall)
            .map(|own| own.1[1])
            .sum();
        census.hydraulic_diameter = (guiding > 0.0).then(|| 4.0 * census.volumes[0] / guiding);
        let mut wet = 0.0;
        for (border, sums) in borders
            .iter()
            .zip(&sums)
            .filter(|own| solids.iter().any(|solid| solid.name == own.0.name))
        {
            (wet, census.solid_length) =
                (wet + sums[2], census.solid_length.max(border.bounds.longest_edge()));
            let [is_marked, is_wrong] = MOST_THIN.map(|most| sums[3] > most * sums[2]);
            let (name, remedy) = (
                &border.name,
                "use cells of under 0.6 of its thickness, or refine them there with `levels`",
            );
            if is_wrong {
                let problem = format!(
                    "much of it is too thin for the cells to conduct heat along it: {remedy}"
                );
                return Err(Error::setting(
                    format!("{}.solids.{name}", scalars.all[0].key),
                    problem,
                ));
            }
            census.warnings.extend(is_marked.then(|| {
                format!("the edges of `{name}` are too thin for the cells to conduct heat along them: {remedy}")
            }));
        }
        census.solid_depth =
            census.volumes[1..].iter().sum::<f64>() / wet.max(patches[0].0.units.area());
        census.require_cells(patches[0].0).map(|()| census)
    }

    fn require_cells(&self, Problem { scalars, .. }: &Problem) -> Result<()> {
        for (scalar, source_volumes) in scalars.all.iter().zip(&self.source_volumes) {
            if let Some(nth) = scalar
                .boundaries
                .iter()
                .position(|own| self.area_of(scalars, scalar.is_heat, &own.0) == 0.0)
            {
                return Err(Error::setting(scalar.key_of(nth), "it does not touch the fluid"));
            }
            if let Some((solid, _)) =
                scalar.solids.iter().zip(&self.volumes[1..]).find(|own| *own.1 == 0.0)
            {
                let problem = "it has no cells: it is thinner than one, or a solid that is named later covers it";
                return Err(Error::setting(
                    format!("{}.solids.{}", scalar.key, solid.name),
                    problem,
                ));
            }
            if let Some(((_, power), _)) =
                scalar.sources.iter().zip(source_volumes).find(|own| *own.1 == 0.0)
            {
                return Err(Error::setting(
                    &power.key,
                    "it holds no fluid, or is far smaller than a cell",
                ));
            }
        }
        Ok(())
    }

    /// The area of the borders of one `name`: for heat all of it, and for a tracer what is wet.
    pub(super) fn area_of(&self, scalars: &Scalars, is_heat: bool, name: &str) -> f64 {
        let own = scalars.borders.all.iter().zip(&self.areas).filter(|own| own.0.name == name);
        own.map(|own| own.1[usize::from(!is_heat)]).sum()
    }
}
