//! A step that is made of several updates in turn.

use haloflux_core::grid::Field;
use haloflux_core::simd::Real;
use haloflux_core::{Error, Result};

use super::kernel::{Assign, Compiled, ErasedUpdate, InPlaceUpdate, Unchanged};
use super::pass::UpdateStage;
use super::{Cell, Stencil, Values};

/// The updates of one step, each of which sees what those before it wrote. Each names its fields.
#[must_use = "nothing is computed until `repeat` is called"]
pub struct Stages<'s, 'a, T> {
    stencil: &'s mut Stencil<'a, T>,
    fields: Vec<&'s mut Field<T>>,
    stages: Result<Vec<UpdateStage<'s, T>>>,
}

impl<'s, 'a, T: Real> Stages<'s, 'a, T> {
    pub(super) fn new(stencil: &'s mut Stencil<'a, T>, fields: Vec<&'s mut Field<T>>) -> Self {
        Self { stencil, fields, stages: Ok(Vec::new()) }
    }

    /// Adds a stage that gives `outputs` new values, from `inputs` and their neighbours. An output
    /// may be an input too, and is then read as it was before the stage.
    pub fn assign<V: Values<T, Terms = ()>, const N: usize>(
        self,
        inputs: [&str; N],
        outputs: &[&str],
        update: impl Fn([Cell<'_, T>; N]) -> V + Sync + 's,
    ) -> Self {
        self.and(&inputs, outputs, false, Box::new(Compiled(Assign(update), Unchanged)))
    }

    /// Adds a stage that changes `outputs` in place, which saves their second storage. `update` gets
    /// the inputs, and the outputs' old values at the cell.
    pub fn update<const N: usize, const M: usize>(
        self,
        inputs: [&str; N],
        outputs: &[&str],
        update: impl Fn([Cell<'_, T>; N], [T; M]) -> [T; M] + Sync + 's,
    ) -> Self {
        self.and(&inputs, outputs, true, Box::new(Compiled(InPlaceUpdate(update), Unchanged)))
    }

    /// Collective; blocks. Makes so many steps, tiled in time across all the stages.
    pub fn repeat(mut self, steps: u64) -> Result<()> {
        match self.stages? {
            stages if stages.is_empty() => Ok(()),
            stages => self.stencil.timed_sweep(&mut self.fields, &stages, steps).map(drop),
        }
    }

    fn and(
        mut self,
        inputs: &[&str],
        outputs: &[&str],
        is_in_place: bool,
        kernel: Box<dyn ErasedUpdate<T> + 's>,
    ) -> Self {
        let stage = self.places(inputs).and_then(|inputs| Ok((inputs, self.places(outputs)?)));
        self.stages = self.stages.and_then(|mut stages| {
            let (inputs, places) = stage?;
            let is_repeated = |&nth: &usize| places[..nth].contains(&places[nth]);
            if let Some(nth) = (0..places.len()).find(is_repeated) {
                return Err(Error::Misuse(format!("a stage writes field `{}` twice", outputs[nth])));
            }
            if let Some(nth) = places.iter().position(|place| is_in_place && inputs.contains(place)) {
                return Err(Error::Misuse(format!(
                    "field `{}` cannot be changed in place while its neighbours are read\nremedy: use `assign`, or take its old value from the update's second argument",
                    outputs[nth]
                )));
            }
            stages.push(UpdateStage { inputs, outputs: places, kernel });
            Ok(stages)
        });
        self
    }

    fn places(&self, names: &[&str]) -> Result<Vec<usize>> {
        let known = Vec::from_iter(self.fields.iter().map(|field| field.name()));
        let place = |name: &&str| match known.iter().filter(|own| *own == name).count() {
            1 => Ok(known.iter().take_while(|own| *own != name).count()),
            count => Err(Error::Misuse(format!(
                "a stage names `{name}`, but {count} of the fields {known:?} are called that"
            ))),
        };
        names.iter().map(place).collect()
    }
}
