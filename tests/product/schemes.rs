//! What the run loop does for a scheme of a user's own, on in-process ranks.

use std::path::Path;

use haloflux::prelude::*;
use haloflux::run::{
    Context, Destination, Diagnostics, FieldInfo, FieldKind, GridProblem, OutputSettings, Run,
    RunSettings, Scheme, Silent, Summary, Tuning,
};

use crate::harness::Scratch;

/// Carries a vector one cell along x in each step of 0.5, and multiplies it.
struct Drift {
    exchange: Exchange<f64>,
    next: Field<f64>,
    growth: f64,
}

impl Scheme<1> for Drift {
    fn step(&mut self, _: &dyn Comm, [wind]: &mut [Field<f64>; 1], _: f64) -> Result<f64> {
        self.exchange.run([wind])?;
        for cell @ [x, y, z] in wind.layout().owned().indices() {
            (0..3).for_each(|axis| {
                self.next[(axis, cell)] = self.growth * wind[(axis, [x - 1, y, z])]
            });
        }
        wind.swap(&mut self.next);
        Ok(0.5)
    }

    fn measure(&self, comm: &dyn Comm, [wind]: &[Field<f64>; 1]) -> Result<Diagnostics> {
        let moments = wind.layout().owned().indices().map(|cell| cell[0] as f64 * wind[(2, cell)]);
        Ok(Diagnostics::from_iter([("moment", ExactSum::from_iter(moments).total(comm)?)]))
    }
}

fn drift(ranks: usize, growth: f64, steps: u64, folder: &Path) -> Result<Summary> {
    let start = |comm: &dyn Comm, grid: &Grid, [wind]: &mut [Field<f64>; 1]| {
        if grid.chunk().cells.contains([1, 2, 0]) {
            wind[(2, [1, 2, 0])] = 1.0;
        }
        let next = grid.field("next", FieldShape::vector(3).ghosts(1))?;
        Ok(Drift { exchange: grid.exchange(comm, &FaceHalo(1), [wind])?, next, growth })
    };
    let summaries = in_process(ranks, |comm| {
        let fields = [FieldInfo::new("wind", "m/s", FieldKind::Vector)];
        let mut problem = GridProblem::new("drift", Domain::periodic(&[11, 7])?, fields, start);
        problem.settings.insert("growth".into(), growth.to_string());
        let mut settings = RunSettings::default();
        (settings.steps, settings.check_every) = (Some(steps), 1);
        let mut run = Run::new(
            "drift",
            &Context::new(comm, Tuning::default())?,
            &problem,
            settings,
            &OutputSettings::default(),
        )?;
        run.execute(&Destination::Resuming(folder.into()), &mut Silent)
    });
    Ok(summaries?.remove(0))
}

#[test]
fn it_resumes_on_other_ranks_and_only_with_the_same_physics() {
    let scratch = Scratch::new();
    let whole = drift(1, 2.0, 8, &scratch.path("whole")).unwrap();
    assert_eq!((whole.time, whole.result("moment")), (4.0, Some(9.0 * 256.0)));
    drift(3, 2.0, 3, &scratch.path("parts")).unwrap();
    let refusal = drift(3, 3.0, 8, &scratch.path("parts")).unwrap_err().to_string();
    assert!(refusal.contains("growth: was 2, is now 3"), "{refusal}");
    assert_eq!(drift(4, 2.0, 8, &scratch.path("parts")).unwrap().state_hash, whole.state_hash);
    assert_eq!(scratch.read("parts/history.csv"), scratch.read("whole/history.csv"));
}

#[test]
fn a_value_that_overflows_is_a_blow_up_with_its_field_and_its_cell() {
    let error = drift(4, 1e100, 8, &Scratch::new().path("o")).unwrap_err();
    let place = "step 2: `wind` is no longer finite in cell [3, 2] at [3.5, 2.5]";
    assert!(error.exit_status() == 3 && error.to_string().contains(place), "{error}");
}
