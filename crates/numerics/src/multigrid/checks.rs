//! What multigrid needs of its fields and of its operator.

use haloflux_core::grid::{Domain, Field, Grid, Index, Split, Staggering};
use haloflux_core::simd::Real;
use haloflux_core::tuning::Executor;
use haloflux_core::{Error, Result};

use super::level::OperatorProduct;
use crate::stencil::kernel::CellUpdate;
use crate::stencil::{Reach, Stencil};

/// Fails unless the levels can be made from these fields, of which the first is the unknown.
pub(super) fn require_suitable<T: Real>(fields: &[&Field<T>], reach: Reach) -> Result<()> {
    let (unknown, name) = (fields[0], fields[0].name());
    let staggered =
        fields.iter().find(|field| field.layout().shape().staggering() != Staggering::Cell);
    let stranger = fields.iter().find(|field| !field.grid().coincides(unknown.grid()));
    let cause = if let Some(field) = staggered {
        format!("the levels of multigrid align on cells, but field `{}` is staggered", field.name())
    } else if let Some(field) = stranger {
        format!(
            "the levels of multigrid would not align, since the fields `{name}` and `{}` lie on different grids",
            field.name()
        )
    } else if unknown.layout().components() != 1 {
        format!(
            "multigrid takes one unknown in each cell, but field `{name}` has {}",
            unknown.layout().components()
        )
    } else if unknown.layout().shape().ghost_layers() < reach.depth.max(1) {
        format!(
            "field `{name}` has fewer ghosts than the operator's halo\nremedy: make it with `FieldShape::ghosts`"
        )
    } else if let Some(side) = unknown
        .bounded_sides()
        .find(|&side| unknown.images().condition(0, side).is_none_or(|own| own == [0.0; 2]))
    {
        format!(
            "multigrid needs a condition on every side, and field `{name}` has none on {side}\nremedy: call `Field::set_boundary` first"
        )
    } else {
        return Ok(());
    };
    Err(Error::Misuse(cause))
}

/// Collective. Fails if the operator joins neighbours, and gives the same on cells of two sizes. Every
/// coarse level would then be too stiff, and the cycle of little use.
pub(super) fn require_spacing<T: Real, const N: usize>(
    (on, reach): (&Executor, Reach),
    fields: &[&Field<T>],
    operator: &impl CellUpdate<T, N, Output = T>,
) -> Result<()> {
    let (axes, mut stencil) = (fields[0].grid().domain().dimensions(), Stencil::new(on, reach));
    let small =
        Grid::new(on.comm, Domain::periodic(&vec![2 * reach.depth + 2; axes])?, Split::AUTO)?;
    let mut response = |edge: f64| {
        let grid = small.clone().with_size(&vec![edge; axes])?;
        let like = |field: &&Field<T>| grid.field::<T>(field.name(), field.layout().shape());
        let (mut inputs, mut product) =
            (fields.iter().map(like).collect::<Result<Vec<_>>>()?, like(&fields[0])?);
        inputs[1..].iter_mut().for_each(|coefficient| coefficient.values_mut().fill(T::from(true)));
        inputs[0].fill_with(grid.chunk().cells, |cell| T::from(cell == [0; 3]));
        stencil.once(inputs.iter_mut().collect(), vec![&mut product], operator, OperatorProduct)?;
        let is_neighbour = |&cell: &Index| {
            cell != [0; 3] && product[cell] != T::default() && product[cell].into().is_finite()
        };
        let neighbours =
            on.comm.total(grid.chunk().cells.indices().filter(is_neighbour).count() as u64)?;
        Ok::<_, Error>((product.hash(on.comm)?, neighbours))
    };
    let [fine, coarse] = [response(1.0)?, response(2.0)?];
    match fine == coarse && fine.1 > 0 {
        true => Err(Error::Misuse(
            "the operator is the same on cells of any size, but each level of multigrid has its own\nremedy: use `Cell::laplacian`, or divide by `Cell::spacing` in place of a fixed length".into(),
        )),
        false => Ok(()),
    }
}
