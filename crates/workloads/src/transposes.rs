//! A transpose of fields whose values name their places.

use std::cell::RefCell;

use haloflux_core::comm::Comm;
use haloflux_core::grid::Domain;
use haloflux_core::transpose::{Pencils, Transpose, TransposePlan};
use haloflux_core::{Error, Pages, Result};

use crate::exercise::Exercise;

const FIELDS: usize = TransposeArrays::FIELDS;

/// The arrays that all methods share. Each holds one field after another.
pub struct TransposeArrays {
    sources: Pages<f64>,
    expected: Pages<f64>,
    targets: RefCell<Pages<f64>>,
}

impl TransposeArrays {
    /// The fields that are transposed together.
    pub const FIELDS: usize = 3;

    /// Collective.
    pub fn new(comm: &dyn Comm, domain: Domain, from: &Pencils, to: &Pencils) -> Result<Self> {
        let labels = |pencils: &Pencils| -> Result<Pages<f64>> {
            let frame = pencils.frame(comm.rank());
            let mut values = comm.agree(Pages::zeroed(FIELDS * frame.len()))?;
            let label = |field| {
                frame.indices().map(move |at| (FIELDS as u64 * domain.id(at) + field) as f64)
            };
            let labels = (0..FIELDS as u64).flat_map(label);
            values.iter_mut().zip(labels).for_each(|(value, label)| *value = label);
            Ok(values)
        };
        Ok(Self {
            sources: labels(from)?,
            expected: labels(to)?,
            targets: RefCell::new(labels(to)?),
        })
    }
}

/// One way to transpose the arrays.
pub struct TransposeMethod<'a> {
    transpose: Transpose<f64>,
    arrays: &'a TransposeArrays,
}

impl<'a> TransposeMethod<'a> {
    /// Collective.
    pub fn new(comm: &dyn Comm, plan: TransposePlan, arrays: &'a TransposeArrays) -> Result<Self> {
        Ok(Self { transpose: Transpose::new(comm, plan.fields(FIELDS))?, arrays })
    }

    /// Collective.
    pub fn close(self) -> Result<()> {
        self.transpose.close()
    }
}

impl Exercise for TransposeMethod<'_> {
    fn repeat(&mut self) -> Result<()> {
        let (sources, targets) = (&self.arrays.sources, &mut self.arrays.targets.borrow_mut()[..]);
        let (from, to) = (sources.len() / FIELDS, targets.len() / FIELDS);
        let sources: [_; FIELDS] = std::array::from_fn(|field| &sources[field * from..][..from]);
        let targets = targets.get_disjoint_mut::<_, FIELDS>(std::array::from_fn(|field| {
            field * to..(field + 1) * to
        }));
        self.transpose.run(&sources, &mut targets.expect("the fields follow one another"))
    }

    fn verify(&mut self) -> Result<()> {
        self.arrays.targets.borrow_mut().fill(f64::NAN);
        self.repeat()?;
        match self.arrays.targets.borrow()[..] == self.arrays.expected[..] {
            true => Ok(()),
            false => Err(Error::System("a transpose left a value in the wrong place".into())),
        }
    }
}
