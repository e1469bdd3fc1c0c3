//! Moves a field from one decomposition of a domain to another.

use bytemuck::Pod;

use super::Field;
use crate::comm::Comm;
use crate::exchange::{Exchange, Plan, Segment, Stage, Storage, StorageLayout};
use crate::geometry::Region;
use crate::selection::Selection;
use crate::{Error, Result, Timings};

/// Copies the owned values of a field into one of the same domain whose ranks own other boxes.
///
/// ```
/// # use haloflux_core as haloflux;
/// use haloflux::grid::{Domain, FieldShape, Grid, Redistribution, Split};
///
/// haloflux::comm::in_process(3, |comm| {
///     let even = Grid::new(comm, Domain::bounded(&[8, 90])?, Split::AUTO)?;
///     let weighted = even.balanced(comm, |[_, y, _]| if y < 30 { 4 } else { 1 })?;
///     assert_eq!(weighted.decomposition().cuts(1), [0, 15, 30, 90]);
///     let mut from = even.field::<f64>("u", FieldShape::scalar())?;
///     let mut to = weighted.field("u", FieldShape::scalar())?;
///     from.fill(|[x, y, _]| x * y);
///     Redistribution::new(comm, &from, &to)?.run(&from, &mut to)?;
///     assert_eq!(to.hash(comm)?, from.hash(comm)?);
///     Ok(())
/// })?;
/// # Ok::<(), haloflux::Error>(())
/// ```
pub struct Redistribution<T>(Exchange<T>);

/// A plan only reads the first of its two fields.
enum FieldAccess<'f, T> {
    Source(&'f Field<T>),
    Target(&'f mut Field<T>),
}

impl<T: Pod> Redistribution<T> {
    /// Collective. Plans the move between fields that are laid out as these are.
    pub fn new(comm: &dyn Comm, from: &Field<T>, to: &Field<T>) -> Result<Self> {
        let kind = |field: &Field<T>| {
            let (domain, shape) = (field.grid().domain(), field.layout().shape());
            (domain.staggered(shape.staggering).shape(), shape.components)
        };
        if kind(from) != kind(to) {
            let [(points, components), (other_points, others)] = [from, to].map(kind);
            return Err(Error::Misuse(format!(
                "field `{}` has {components} values on {points:?} points, which cannot move into `{}` with {others} on {other_points:?}",
                from.name(),
                to.name()
            )));
        }
        let mut stage = Stage::default();
        for (slot, [own, other]) in [[from, to], [to, from]].into_iter().enumerate() {
            let (layout, add) = (own.layout(), [Stage::add_send, Stage::add_receive][slot]);
            let others = other.grid().decomposition().staggered(other.layout().shape().staggering);
            for chunk in others.chunks_in(layout.owned()) {
                let shared: Region = chunk.cells.intersect(&layout.owned());
                for start in
                    (0..layout.components()).map(|component| layout.offset(component, shared.lo))
                {
                    let selection = Selection::Strided {
                        start,
                        shape: shared.shape(),
                        strides: layout.strides(),
                    };
                    add(&mut stage, chunk.rank, Segment { slot, selection });
                }
            }
        }
        Exchange::new(comm, Plan::new(vec![stage], [*from.layout(), *to.layout()])?).map(Self)
    }

    /// Collective; blocks. Copies the owned values. The ghosts of `to` are then stale.
    pub fn run(&mut self, from: &Field<T>, to: &mut Field<T>) -> Result<()> {
        self.0.run([&mut FieldAccess::Source(from), &mut FieldAccess::Target(to)])
    }

    /// The time spent packing and waiting so far.
    pub fn timings(&self) -> Timings {
        self.0.timings()
    }
}

impl<T> FieldAccess<'_, T> {
    fn field(&self) -> &Field<T> {
        match self {
            Self::Source(field) => field,
            Self::Target(field) => field,
        }
    }
}

impl<T: Pod> Storage<T> for FieldAccess<'_, T> {
    fn layout(&self) -> StorageLayout {
        (*self.field().layout()).into()
    }

    fn values(&self) -> &[T] {
        self.field().values()
    }

    fn values_mut(&mut self) -> &mut [T] {
        match self {
            Self::Source(_) => unreachable!("nothing is received into the source"),
            Self::Target(field) => field.values_mut(),
        }
    }
}
