//! A solver's state, registered once by name for saving, restoring and hashing.

use std::collections::BTreeMap;

use haloflux_core::comm::Comm;
use haloflux_core::grid::{Domain, Field, Region};
use haloflux_core::reduce::StateHash;
use haloflux_core::simd::Real;
use haloflux_core::sorting::sort_by;
use haloflux_core::{Error, Result};

use super::{Contents, Element, JournalState, Series, StateArray};

/// The longest axis of an array.
const RECORDS_PER_ARRAY: usize = 1 << 30;

/// Collective. Hands all of a solver's state to a [`SolverState`].
pub type Register<'r> = &'r mut dyn FnMut(&mut SolverState) -> Result<()>;

/// What is done with the rows of an array.
pub(super) type RowVisitor<'r> = &'r mut dyn FnMut(Region, StateRow);

/// The values along one owned row of an array, on their way to a checkpoint or from one.
pub enum StateRow<'r> {
    /// They are to be filled in.
    Saving(&'r mut [f64]),
    /// They are to be taken up.
    Restoring(&'r [f64]),
}

impl StateRow<'_> {
    /// Copies between the row and the solver's `own` values, whichever way is asked for.
    pub fn copy<T: Real>(self, own: &mut [T]) {
        match self {
            Self::Saving(values) => {
                values.iter_mut().zip(own).for_each(|(value, own)| *value = (*own).into())
            }
            Self::Restoring(values) => {
                own.iter_mut().zip(values).for_each(|(own, &value)| *own = T::from_f64(value))
            }
        }
    }
}

/// All that a checkpoint of some state will hold, but for the values of its arrays.
#[derive(Default)]
#[non_exhaustive]
pub struct Inventory {
    /// The arrays, in their order.
    pub arrays: Vec<StateArray>,
    /// The single numbers.
    pub scalars: BTreeMap<String, f64>,
    /// The values of each series that the journal lacks.
    pub series: Series,
}

pub(super) enum StateVisit<'p> {
    Listing(&'p mut Inventory, &'p JournalState),
    Saving,
    /// With the series that rank 0 has read of the journal.
    Restoring(&'p Contents, &'p mut Series),
    Hashing(&'p mut StateHash),
}

/// What a solver registers its state with. The same calls save it and restore it.
///
/// All calls are collective. A solver is asked several times for one checkpoint, and registers the same
/// things in the same order each time. What it does only after a restore, it does if
/// [`restoring`](Self::restoring) gives a checkpoint.
pub struct SolverState<'s> {
    pub(super) comm: &'s dyn Comm,
    pub(super) visit: StateVisit<'s>,
    /// Takes all owned rows of an array through the solver's function.
    pub(super) transfer: &'s mut dyn FnMut(&StateArray, RowVisitor) -> Result<()>,
}

impl<'s> SolverState<'s> {
    /// Collective. For the run loop: lists what `register` would save now, without the samples that
    /// `journal` has already.
    pub fn inventory(
        comm: &dyn Comm,
        journal: &JournalState,
        register: Register,
    ) -> Result<Inventory> {
        let mut inventory = Inventory::default();
        let visit = StateVisit::Listing(&mut inventory, journal);
        register(&mut SolverState { comm, visit, transfer: &mut |_, _| Ok(()) })?;
        let arrays = inventory.arrays.iter().map(|array| &array.name);
        let mut names = Vec::from_iter(arrays.chain(inventory.series.keys()));
        sort_by(&mut names, Ord::cmp);
        if let Some([name, _]) = names.windows(2).find(|pair| pair[0] == pair[1]) {
            return Err(Error::Misuse(format!("two parts of the state are called `{name}`")));
        }
        Ok(inventory)
    }

    /// Collective. A hash of all that `register` holds, which is the same on any ranks.
    pub fn hash(comm: &dyn Comm, register: Register) -> Result<StateHash> {
        let (mut own, mut shared) = (StateHash::default(), StateHash::default());
        let (mut first, mut values) = (0, Vec::new());
        let transfer = &mut |array: &StateArray, rows: RowVisitor| {
            for row in array.owned.rows() {
                values.resize(row.len(), 0.0);
                rows(row, StateRow::Saving(&mut values));
                let ids = first + array.domain.id(row.lo)..;
                ids.zip(&values).for_each(|(id, &value)| own.add(id, value));
            }
            first += array.domain.region().len() as u64;
            Ok(())
        };
        register(&mut SolverState { comm, visit: StateVisit::Hashing(&mut shared), transfer })?;
        shared.merge(own.global(comm)?);
        Ok(shared)
    }

    /// The checkpoint that is being restored, if one is. It has the step and the time.
    pub fn restoring(&self) -> Option<&'s Contents> {
        if let StateVisit::Restoring(contents, _) = self.visit { Some(contents) } else { None }
    }

    /// Whether the values of arrays are to be given now. Work that only prepares them can be skipped otherwise.
    pub fn is_saving(&self) -> bool {
        matches!(self.visit, StateVisit::Saving | StateVisit::Hashing(_))
    }

    /// The owned values of a field, under its own name.
    pub fn field<T: Real>(&mut self, field: &mut Field<T>) -> Result<()> {
        let name = field.name().to_owned();
        self.components(field, |component| format!("{name}({component})"))
    }

    /// The owned values of a field, with a name for each component.
    pub fn components<T: Real>(
        &mut self,
        field: &mut Field<T>,
        name: impl Fn(usize) -> String,
    ) -> Result<()> {
        let layout = *field.layout();
        let element = if size_of::<T>() == 4 { Element::F32 } else { Element::F64 };
        let points = field.grid().domain().staggered(layout.shape().staggering());
        (0..layout.components()).try_for_each(|component| {
            let array = StateArray::new(name(component), element, points, layout.owned());
            self.array(array, |row, values| match values {
                StateRow::Saving(values) => {
                    let own = field.row(component, row);
                    values.iter_mut().zip(own).for_each(|(value, &own)| *value = own.into())
                }
                restoring => restoring.copy(field.row_mut(component, row)),
            })
        })
    }

    /// Any distributed array. `rows` is called with each owned row, or piece of a long one.
    pub fn array(
        &mut self,
        array: StateArray,
        mut rows: impl FnMut(Region, StateRow),
    ) -> Result<()> {
        (self.transfer)(&array, &mut rows)?;
        if let StateVisit::Listing(inventory, _) = &mut self.visit {
            inventory.arrays.push(array);
        }
        Ok(())
    }

    /// A finite number that all ranks have alike.
    pub fn number(&mut self, name: &str, value: &mut f64) -> Result<()> {
        self.notes([(name, *value)])?;
        self.restoring()
            .map_or(Ok(()), |contents| contents.scalar(name).map(|stored| *value = stored))
    }

    /// Finite numbers that are saved only. On a restore the solver finds them in [`Contents::scalars`],
    /// and decides what their absence means.
    pub fn notes(
        &mut self,
        numbers: impl IntoIterator<Item = (impl Into<String>, f64)>,
    ) -> Result<()> {
        numbers.into_iter().try_for_each(|(name, value)| self.note_named(name.into(), value))
    }

    fn note_named(&mut self, name: String, value: f64) -> Result<()> {
        match &mut self.visit {
            StateVisit::Listing(..) if !value.is_finite() => {
                return Err(Error::Misuse(format!("the number `{name}` of the state is {value}")));
            }
            StateVisit::Listing(inventory, _) => drop(inventory.scalars.insert(name, value)),
            StateVisit::Hashing(hash) => chain(hash, value.to_bits()),
            _ => {}
        }
        Ok(())
    }

    /// Numbers that all ranks have alike. For a restore there must be room for as many as were saved.
    pub fn shared(&mut self, name: &str, values: &mut [f64]) -> Result<()> {
        let Some(array) = StateArray::of_root(name, values.len(), self.comm.rank()) else {
            return Ok(());
        };
        self.array(array, |row, stored| {
            stored.copy(&mut values[row.lo[0] as usize..][..row.len()])
        })?;
        if self.restoring().is_some() {
            values.copy_from_slice(&self.comm.broadcast(values)?);
        }
        Ok(())
    }

    /// Numbers that all ranks have alike, and that only ever grow at their end. Checkpoints store each
    /// once, and restore as NaN those that have been lost.
    pub fn series(&mut self, name: &str, values: &mut Vec<f64>) -> Result<()> {
        match &mut self.visit {
            StateVisit::Listing(inventory, journal) => {
                let later = values.get(journal.length(name)..).filter(|later| !later.is_empty());
                inventory.series.extend(later.map(|later| (name.to_owned(), later.to_vec())));
            }
            StateVisit::Saving => {}
            StateVisit::Hashing(hash) => {
                values.iter().for_each(|value| chain(hash, value.to_bits()))
            }
            StateVisit::Restoring(contents, earlier) => {
                let first = contents.progress.journal.length(name);
                *values = self.comm.broadcast(&earlier.remove(name).unwrap_or_default())?;
                let later = stored_shape(contents, name).map_or(0, |shape| shape[0]);
                values.resize(first + later, f64::NAN);
                return self.shared(name, &mut values[first..]);
            }
        }
        Ok(())
    }

    /// A list of records of `width` numbers each, of which every rank holds some, in no order. A restore
    /// shares them out evenly.
    pub fn records(&mut self, name: &str, records: &mut Vec<f64>, width: usize) -> Result<()> {
        let (comm, rank) = (self.comm, self.comm.rank());
        let (own, count) = match &mut self.visit {
            StateVisit::Hashing(hash) => {
                let mut all = StateHash::default();
                for record in records.chunks(width) {
                    let mut own = StateHash::default();
                    record.iter().for_each(|value| chain(&mut own, value.to_bits()));
                    all.merge(own);
                }
                return all.global(comm).map(|all| chain(hash, all.value()));
            }
            StateVisit::Restoring(contents, _) => {
                let shapes = (0..).map_while(|nth| stored_shape(contents, &volume(name, nth)));
                let count: usize = shapes.map(|shape| shape[1]).sum();
                (count * rank / comm.size()..count * (rank + 1) / comm.size(), count)
            }
            _ => {
                let runs = comm.runs(records.len() / width)?;
                (runs[rank].clone(), runs[comm.size() - 1].end)
            }
        };
        records.resize(own.len() * width, 0.0);
        for (nth, first) in (0..count).step_by(RECORDS_PER_ARRAY).enumerate() {
            let domain = Domain::bounded(&[width, RECORDS_PER_ARRAY.min(count - first)])?;
            let [start, end] = [own.start, own.end]
                .map(|at| (at.saturating_sub(first)).min(domain.shape()[1]) as i64);
            let owned = domain.region().with_range(1, start..end);
            let array = StateArray::new(volume(name, nth), Element::F64, domain, owned);
            self.array(array, |row, values| {
                let offset = domain.id(row.lo) as usize + first * width - own.start * width;
                values.copy(&mut records[offset..][..row.len()]);
            })?;
        }
        Ok(())
    }
}

/// The name of one of the arrays of a list of records.
fn volume(name: &str, nth: usize) -> String {
    format!("{name}({nth})")
}

fn stored_shape(contents: &Contents, name: &str) -> Option<[usize; 3]> {
    contents.arrays.iter().find(|array| array.name == name).map(|array| array.shape)
}

/// Takes a word into a hash that depends on the order of its words.
fn chain(hash: &mut StateHash, bits: u64) {
    hash.add_bits(hash.value(), bits);
}
