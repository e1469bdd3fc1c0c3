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
        let mean_square = squares / points.region().len() as f64;
        return Ok((format!("{}_rms", field.name()), mean_square.sqrt()));
    }
    let mut worst = Peak::default();
    for row in layout.owned().rows() {
        for component in 0..layout.components() {
            let values = (points.id(row.lo)..).zip(field.row(component, row));
            values.for_each(|(id, &value)| worst.offer(value.into() * value.into(), id));
        }
    }
    let cell = points.index_of(worst.global(on.comm)?.map_or(0, |worst| worst.1));
    let axes = points.dimensions();
    let center = (0..axes).map(|axis| placement.coordinate(axis, cell[axis] as f64 + 0.5));
    let cell = phrases::cell(&cell[..axes], &Vec::from_iter(center));
    let remedy = "take shorter steps; a lower `run.check_every` finds where it starts";
    Err(Error::blow_up(step, format!("`{}` is no longer finite in {cell}", field.name()), remedy))
}

/// Fails unless the `length` of this step is positive.
pub(crate) fn require_a_length(length: f64, step: u64) -> Result<()> {
    if length > 0.0 && length.is_finite() {
        return Ok(());
    }
    let place = format!("the step's length is {length}");
    Err(Error::blow_up(step, place, "mend the rule that sets it"))
}
