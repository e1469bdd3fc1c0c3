//! The size of a field, and the blow-up that shows in it.

use haloflux_core::grid::Field;
use haloflux_core::reduce::Peak;
use haloflux_core::simd::Real;
use haloflux_core::tuning::Executor;
use haloflux_core::{Error, Result};
use haloflux_io::Placement;

use haloflux_input::phrases;

/// Collective. The result `NAME_rms` of a field at this `step`. Fails if any of its values is not finite.
pub(crate) fn root_mean_square<T: Real>(
    on: &Executor,
    field: &Field<T>,
    placement: &Placement,
    step: u64,
) -> Result<(String, f64)> {
    let (squares, layout) = (field.dot(on, field)?, field.layout());
    let points = field.grid().domain().staggered(layout.shape().staggering());
    if squares.is_finite() {
        return Ok((
            format!("{}_rms", field.name()),
            (squares / points.region().len() as f64).sqrt(),
        ));
    }
    let mut worst = Peak::default();
    for row in layout.owned().rows() {
        for component in 0..layout.components() {
            let values = (points.id(row.lo)..).zip(field.row(component, row));
            values.for_each(|(id, &value)| worst.offer(value.into() * value.into(), id));
        }
    }
    let (cell, axes) =
        (points.index_of(worst.global(on.comm)?.map_or(0, |worst| worst.1)), points.dimensions());
    let center =
        Vec::from_iter((0..axes).map(|axis| placement.coordinate(axis, cell[axis] as f64 + 0.5)));
    let place = format!(
        "`{}` is no longer finite in {}",
        field.name(),
        phrases::cell(&cell[..axes], &center)
    );
    Err(Error::blow_up(
        step,
        place,
        "take shorter steps; a lower `run.check_every` finds where it starts",
    ))
}

/// Fails unless the `length` of this step is positive.
pub(crate) fn require_a_length(length: f64, step: u64) -> Result<()> {
    match length > 0.0 && length.is_finite() {
        true => Ok(()),
        false => Err(Error::blow_up(
            step,
            format!("the step's length is {length}"),
            "mend the rule that sets it",
        )),
    }
}
