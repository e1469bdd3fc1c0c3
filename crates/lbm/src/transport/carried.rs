//! One scalar on one rank's part of a patch.

use haloflux_core::Result;
use haloflux_core::grid::Layout;
use haloflux_input::Expression;
use haloflux_run::scalars::ScalarCondition;

use super::census::Census;
use super::contacts::Contacts;
use super::gates::{Gate, Gates};
use super::immersed::Immersed;
use super::media::Medium;
use super::sources::Source;
use crate::flags::Faces;
use crate::setup::Problem;

/// The value of the fluid that enters by a gate.
enum Entering {
    /// It is that of the cell.
    Own,
    Fixed(f64),
    /// Its border's formula has t in it.
    Timed,
}

pub(super) struct Carried {
    pub media: Vec<Medium>,
    pub contacts: Contacts,
    pub sources: Vec<Source>,
    pub immersed: Immersed,
    /// For each gate.
    entering: Vec<Entering>,
    /// For each border, the formula of its given value.
    values: Vec<Option<Expression>>,
    pub datum: f64,
}

impl Carried {
    /// The `nth` scalar.
    pub fn new(
        place @ (problem, ..): (&Problem, &Faces, &Layout),
        nth: usize,
        gates: &Gates,
        census: &Census,
    ) -> Result<Self> {
        let (scalars, scalar) = (&problem.scalars, &problem.scalars.all[nth]);
        let (media, datum, ambient) = (
            Medium::all(problem, scalar, census),
            scalars.datum_of(scalar),
            scalars.ambient(scalar),
        );
        let values = Vec::from_iter(scalars.borders.all.iter().map(|border| {
            match scalar.condition_on(&border.name) {
                Some(ScalarCondition::Value(formula)) => Some(formula),
                _ => None,
            }
        }));
        let entering = |gate: &Gate| match values[gate.border] {
            Some(formula) if formula.vary_in_time() => Ok(Entering::Timed),
            None if !scalars.takes_ambient(&scalars.borders.all[gate.border]) => Ok(Entering::Own),
            given => Ok(Entering::Fixed(given.unwrap_or(&ambient).at(gate.point, 0.0)?[0] - datum)),
        };
        Ok(Self {
            contacts: Contacts::new(place, scalar, &media, census)?,
            sources: Source::all(place, nth, census)?,
            immersed: Immersed::new(problem, scalar),
            entering: gates.all.entries.iter().map(entering).collect::<Result<_>>()?,
            values: values.into_iter().map(|own| Some(own?.components[0].clone())).collect(),
            media,
            datum,
        })
    }

    /// The value of the fluid that crosses the `nth` gate at `time`, whose cell has the value `own`.
    #[inline]
    pub fn crossing(&self, (nth, gate): (usize, &Gate), own: f64, time: f64) -> f64 {
        match (&self.entering[nth], &self.values[gate.border]) {
            _ if gate.inflow.get() <= 0.0 => own,
            (Entering::Fixed(value), _) => *value,
            (Entering::Timed, Some(formula)) => formula.value(gate.point, time) - self.datum,
            _ => own,
        }
    }
}
