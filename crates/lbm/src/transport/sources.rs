//! What is released in the cells of the fluid and of the solids.

use std::ops::Range;

use haloflux_core::Result;
use haloflux_core::grid::{Index, Layout};
use haloflux_input::{Expression, KeyedFormula};
use haloflux_run::scalars::Scalar;

use super::census::Census;
use super::shares::shares_in;
use crate::flags::Faces;
use crate::model::{ByRow, STEPS_PER_UPDATE};
use crate::setup::Problem;

/// Cells of one medium that follow one another, and get the same.
#[derive(Clone, Copy)]
pub(super) struct Dose {
    pub at: usize,
    pub cells: usize,
    /// What each gets in an update, before the formula in time.
    amount: f64,
}

pub(super) struct Source {
    pub medium: u8,
    doses: ByRow<Dose>,
    /// A factor in t alone, or else a formula that needs each dose's point.
    formula: Expression,
    points: Vec<[f64; 3]>,
}

impl Source {
    /// The sources of the `nth` scalar that are not zero.
    pub fn all(
        (problem, faces, layout): (&Problem, &Faces, &Layout),
        nth: usize,
        census: &Census,
    ) -> Result<Vec<Self>> {
        let scalar = &problem.scalars.all[nth];
        let whole = |medium: u8| {
            faces
                .runs
                .entries
                .iter()
                .filter(move |run| run.medium == medium)
                .flat_map(|run| run.cells.indices())
                .map(|cell| (cell, faces.cut.volume_of(cell)))
        };
        let mut all = Vec::new();
        let mut add = |formula: &KeyedFormula,
                       medium: u8,
                       volume: f64,
                       cells: &mut dyn Iterator<Item = (Index, f64)>| {
            let given = (!formula.is_zero())
                .then(|| Self::new((problem, scalar, layout), formula, (medium, volume), cells));
            given.transpose().map(|source| all.extend(source))
        };
        add(&scalar.source, 0, 1.0, &mut whole(0))?;
        for ((region, power), &volume) in scalar.sources.iter().zip(&census.source_volumes[nth]) {
            add(power, 0, volume, &mut shares_in(problem, faces, region))?;
        }
        for (medium, solid) in (1..).zip(&scalar.solids) {
            add(&solid.source, medium, 1.0, &mut whole(medium))?;
            add(&solid.power, medium, census.volumes[usize::from(medium)], &mut whole(medium))?;
        }
        Ok(all)
    }

    /// The `formula` is what a `volume` gets in a second, and each of the `cells` has a share of its own volume in that.
    fn new(
        (problem, scalar, layout): (&Problem, &Scalar, &Layout),
        formula: &KeyedFormula,
        (medium, volume): (u8, f64),
        cells: &mut dyn Iterator<Item = (Index, f64)>,
    ) -> Result<Self> {
        let (units, whole) = (&problem.units, &formula.components[0]);
        let (shape, in_time) =
            whole.separated().map_or((None, whole.clone()), |[shape, pulse]| (Some(shape), pulse));
        let mut source = Self {
            medium,
            doses: ByRow::new(layout.owned()),
            formula: in_time,
            points: Vec::new(),
        };
        let factor = STEPS_PER_UPDATE as f64 * units.step / (scalar.capacity * volume);
        for (cell, share) in cells {
            let (at, point) = (layout.offset(0, cell), units.in_case(units.center_of(cell)));
            formula.at(point, units.step)?;
            let amount =
                factor * share * shape.as_ref().map_or(1.0, |shape| shape.value(point, 0.0));
            source.points.extend(shape.is_none().then_some(point));
            source.add_dose(cell, at, amount);
        }
        Ok(source)
    }

    /// Gives each of some `cells` of the fluid its amount in every update.
    pub fn fixed(layout: &Layout, cells: impl Iterator<Item = (Index, f64)>) -> Self {
        let mut source = Self {
            medium: 0,
            doses: ByRow::new(layout.owned()),
            formula: 1.0.into(),
            points: Vec::new(),
        };
        cells.for_each(|(cell, amount)| source.add_dose(cell, layout.offset(0, cell), amount));
        source
    }

    fn add_dose(&mut self, cell: Index, at: usize, amount: f64) {
        let is_shared = self.points.is_empty();
        match self.doses.entries.last_mut() {
            Some(last) if is_shared && (last.at + last.cells, last.amount) == (at, amount) => {
                last.cells += 1
            }
            _ if is_shared && amount == 0.0 => {}
            _ => self.doses.push(cell, Dose { at, cells: 1, amount }),
        }
    }

    /// Calls `visit` with each dose in some `rows`, and what each of its cells gets at `time`.
    #[inline]
    pub fn for_each(&self, rows: Range<usize>, time: f64, mut visit: impl FnMut(Dose, f64)) {
        let places = self.doses.places(rows);
        let shared = if places.is_empty() || !self.points.is_empty() {
            0.0
        } else {
            self.formula.value([0.0; 3], time)
        };
        for place in places {
            let dose = self.doses.entries[place];
            visit(
                dose,
                dose.amount
                    * self
                        .points
                        .get(place)
                        .map_or(shared, |&point| self.formula.value(point, time)),
            );
        }
    }
}
