//! A solver of your own: Gray and Scott's reaction, which grows spots. The run loop gives it
//! progress, pictures, ParaView files, a history and checkpoints.
//!
//! `own_solver FOLDER STEPS` goes on from any checkpoint in the folder, on any number of ranks.

use haloflux::prelude::*;
use haloflux::run::{
    self, Context, Destination, FieldInfo, FieldKind, GridProblem, OutputSettings, Run,
    RunSettings, Scheme, Tuning,
};

const FEED: f64 = 0.035;
const KILL: f64 = 0.06;

struct GrayScott {
    exchange: Exchange<f64>,
    next: [Field<f64>; 2],
}

impl GrayScott {
    fn start(comm: &dyn Comm, grid: &Grid, [u, v]: &mut [Field<f64>; 2]) -> Result<Self> {
        let is_seed = |[x, y, _]: Index| (26..36).contains(&x) && (28..42).contains(&y);
        u.fill_with(grid.chunk().cells, |cell| if is_seed(cell) { 0.5 } else { 1.0 });
        v.fill_with(grid.chunk().cells, |cell| if is_seed(cell) { 0.25 } else { 0.0 });
        let spare = || grid.field("next", FieldShape::scalar().ghosts(1));
        Ok(Self {
            exchange: grid.exchange(comm, &FaceHalo(1), [u, v])?,
            next: [spare()?, spare()?],
        })
    }
}

impl Scheme<2> for GrayScott {
    fn step(&mut self, _: &dyn Comm, [u, v]: &mut [Field<f64>; 2], _time: f64) -> Result<f64> {
        self.exchange.run([u, v])?;
        let (cells, [next_u, next_v]) = (u.layout().owned(), &mut self.next);
        let reaction = |cell| u[cell] * v[cell] * v[cell];
        next_u.fill_with(cells, |cell| {
            u[cell] + 0.16 * laplacian(u, cell) - reaction(cell) + FEED * (1.0 - u[cell])
        });
        next_v.fill_with(cells, |cell| {
            v[cell] + 0.08 * laplacian(v, cell) + reaction(cell) - (FEED + KILL) * v[cell]
        });
        u.swap(next_u);
        v.swap(next_v);
        Ok(1.0) // the step's length
    }
}

fn laplacian(field: &Field<f64>, [x, y, z]: Index) -> f64 {
    let round =
        field[[x - 1, y, z]] + field[[x + 1, y, z]] + field[[x, y - 1, z]] + field[[x, y + 1, z]];
    round - 4.0 * field[[x, y, z]]
}

fn main() -> std::process::ExitCode {
    let arguments = Vec::from_iter(std::env::args().skip(1));
    launch(|comm| {
        let usage =
            || Error::Input("expected a folder and a number of steps, as in `spots 4000`".into());
        let [folder, steps] = &arguments[..] else { return Err(usage()) };
        let fields = ["u", "v"].map(|name| FieldInfo::new(name, "", FieldKind::Scalar));
        let mut problem =
            GridProblem::new("gray_scott", Domain::periodic(&[64, 64])?, fields, GrayScott::start);
        problem.settings.insert("rates".into(), format!("feed {FEED}, kill {KILL}"));

        let (mut settings, mut output) = (RunSettings::default(), OutputSettings::default());
        settings.steps = Some(steps.parse().map_err(|_| usage())?);
        (settings.checkpoint_every, output.every) = (1000, 500);
        let context = Context::new(comm, Tuning::default())?;
        let mut run = Run::new("spots", &context, &problem, settings, &output)?;
        run.execute(&Destination::Resuming(folder.into()), &mut *run::printer(comm)).map(drop)
    })
}
