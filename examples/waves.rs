//! Sound in a box, to fourth order on a staggered grid: `waves run examples/waves.toml`.
use haloflux::prelude::{Staggering::Face, *};
use haloflux::run::{Context, Expression, Model, Registry, Stepper, Store};

#[derive(Clone, serde::Deserialize)]
struct Waves {
    cells: Vec<usize>,
    size: Vec<f64>,
    sound_speed: Expression,
    pressure: Expression,
    end_time: f64,
}

/// The slope half a point below the one that lies `k` points along an axis.
#[inline(always)]
fn slope(u: haloflux::stencil::Cell<f32>, axis: usize, k: i64) -> f32 {
    let [near, far] =
        [(u.along(axis, k), u.along(axis, k - 1)), (u.along(axis, k + 1), u.along(axis, k - 2))];
    (1.125 * (near.0 - near.1) - (1.0 / 24.0) * (far.0 - far.1)) * (1.0 / u.spacing()[axis]) as f32
}

impl Model for Waves {
    const NAME: &str = "waves";

    fn register(&self) -> Result<Registry> {
        let (shape, domain) = (FieldShape::scalar().ghosts(2), Domain::bounded(&self.cells)?);
        let mut state = Registry::new(domain, &self.size).field::<f32>("p", shape);
        for (name, axis) in ["u", "v", "w"].into_iter().zip(Axis::ALL) {
            state = state.field::<f32>(name, shape.at(Face(axis)));
        }
        Ok(state.auxiliary::<f32>("c", shape).until(self.end_time))
    }

    fn start<'a>(self, context: &Context<'a>, state: &mut Store<'a>) -> Result<Stepper<'a>> {
        state
            .fields
            .all::<f32>()
            .iter_mut()
            .try_for_each(|field| field.set_boundaries(Condition::mirror()))?;
        let [p, c] = state.fields.get::<f32, 2>(["p", "c"])?;
        p.fill(|point| self.pressure.value(point, 0.0));
        c.fill(|point| self.sound_speed.value(point, 0.0));
        let dt = (0.45 * state.grid.least_spacing() / c.max_norm(context)?) as f32;
        let mut stencil = Stencil::new(context, FaceHalo(2));
        Ok(Stepper::new(move |state, clock| {
            let stages = stencil.stages(state.fields.all::<f32>());
            stages
                .update(["p"], &["u", "v", "w"], |[p], [u, v, w]| {
                    [u - dt * slope(p, 0, 0), v - dt * slope(p, 1, 0), w - dt * slope(p, 2, 0)]
                })
                .update(["u", "v", "w", "c"], &["p"], |[u, v, w, c], [p]| {
                    [p - dt * c.here().powi(2) * (slope(u, 0, 1) + slope(v, 1, 1) + slope(w, 2, 1))]
                })
                .repeat(clock.take_steps(dt.into())?.steps)
        }))
    }
}

fn main() -> std::process::ExitCode {
    haloflux::main::<Waves>()
}
