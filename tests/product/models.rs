//! A model with all kinds of state, driven as a library.

use std::ops::ControlFlow;
use std::path::Path;

use haloflux::prelude::*;
use haloflux::rayon::prelude::*;
use haloflux::run::*;
use haloflux::{LaunchOptions, launch_with};
use tempfile::TempDir;

/// Dust rides a wind that quickens, settles on the ground, and leaves by the far side.
#[derive(Clone, serde::Deserialize)]
struct Dust {
    end_time: f64,
    least: Option<u64>,
}

impl Model for Dust {
    const NAME: &str = "dust";

    fn register(&self) -> Result<Registry> {
        let (state, scalar) =
            (Registry::new(Domain::bounded(&[20, 6])?, &[10.0, 3.0]), FieldShape::scalar());
        let state = state
            .field::<f32>("ground", scalar)
            .field::<f64>("wind", scalar.at(Staggering::Face(Axis::X)));
        Ok(state
            .auxiliary::<f64>("spare", FieldShape::vector(5))
            .number("gusts")
            .particles("grains", 1)
            .until(self.end_time))
    }

    fn start<'a>(self, _: &Context<'a>, state: &mut Store<'a>) -> Result<Stepper<'a>> {
        state.fields.get::<f64, 1>(["wind"])?[0].fill(|[x, _, _]| 1.0 + 0.1 * x);
        state
            .particles
            .get_mut("grains")
            .unwrap()
            .seed(0..100, |id| [0.1 * id as f64, 0.03 * id as f64, 0.0])?;
        let stepper = Stepper::new(|state, clock| {
            let gusts = state.numbers.get_mut("gusts").unwrap();
            *gusts += 1.0;
            let (dt, grains) = (
                clock.take_step(0.3 / gusts.sqrt())?.length,
                state.particles.get_mut("grains").unwrap(),
            );
            grains.advect(state.fields.get::<f64, 1>(["wind"])?, |grain, [wind]| {
                grain.position[0] += dt * wind.value();
                grain.data[0] += dt;
            })?;
            grains.deposit(state.fields.get::<f32, 1>(["ground"])?[0], |grain| grain.data[0])
        });
        let stepper =
            stepper.measuring(|_, time| Ok(Diagnostics::from_iter([("twice", 2.0 * time)])));
        Ok(stepper.ending_when(move |state, _| {
            Ok(Some(state.particles["grains"].count()?) <= self.least)
        }))
    }
}

fn run(
    ranks: usize,
    folder: &Path,
    case: &str,
    set_up: impl Fn(&mut Run) + Sync,
) -> Result<Summary> {
    let summaries = in_process(ranks, |comm| {
        let case = Case::parse(
            "dust",
            &format!("output.pictures = []\noutput.plot_history = false\n{case}"),
        )?;
        let mut run =
            case.prepare(&*case.model::<Dust>()?, &Context::new(comm, Tuning::default())?)?;
        set_up(&mut run);
        run.execute(&Destination::Resuming(folder.into()), &mut Silent)
    });
    Ok(summaries?.remove(0))
}

fn result(summary: &Summary, name: &str) -> f64 {
    summary.results.iter().find(|own| own.0 == name).unwrap().1
}

#[test]
fn particles_numbers_and_fields_resume_on_any_ranks_until_none_is_left() {
    for (end_time, has_grains) in [(2.0, true), (9.0, false)] {
        let (folders, case) =
            ([(); 2].map(|()| TempDir::new().unwrap()), format!("dust.end_time = {end_time}"));
        let whole = run(1, folders[0].path(), &case, |_| {}).unwrap();
        assert_eq!(
            (whole.time, result(&whole, "twice"), result(&whole, "gusts")),
            (end_time, 2.0 * end_time, whole.steps as f64)
        );
        assert_eq!(result(&whole, "grains_count") > 0.0, has_grains);
        for (ranks, steps) in [(3, 4), (8, whole.steps - 1)] {
            run(ranks, folders[1].path(), &case, |run| run.stop_at(steps)).unwrap();
        }
        let parts = run(2, folders[1].path(), &case, |_| {}).unwrap();
        assert_eq!(
            (&parts.state_hash, &parts.results, parts.resumed_from),
            (&whole.state_hash, &whole.results, Some(whole.steps - 1))
        );
    }
}

#[test]
fn a_model_and_a_callback_on_one_rank_can_each_end_the_run() {
    let folder = TempDir::new().unwrap();
    let few =
        run(2, folder.path(), "dust = { end_time = 9, least = 60 }\nrun.check_every = 1", |_| {})
            .unwrap();
    assert!((58.0..=60.0).contains(&result(&few, "grains_count")), "{:?}", few.results);

    let folder = TempDir::new().unwrap();
    let called = run(2, folder.path(), "dust.end_time = 9", |run| {
        run.call_every(3, |solver| {
            // A cell shows the mean of its faces.
            let wind = solver.view().values("wind").unwrap();
            let is_first_rank = (wind[0] - 1.025).abs() < 1e-15;
            Ok(if is_first_rank && solver.step() > 4 {
                ControlFlow::Break(())
            } else {
                ControlFlow::Continue(())
            })
        });
    });
    assert_eq!(called.unwrap().steps, 6);
    assert!(
        std::fs::read_to_string(folder.path().join("fields.pvd")).unwrap().contains("00000006")
    );
}

#[test]
fn a_slip_of_a_shared_table_is_refused_beside_tables_of_the_program() {
    let preparing = |table: &str| {
        in_process(1, |comm| {
            let case = Case::parse("dust", &format!("[{table}]\nevery = 2"))?;
            let problem = ModelProblem::new(Dust { end_time: 1.0, least: None });
            case.prepare(&problem, &Context::new(comm, Tuning::default())?).map(drop)
        })
    };
    assert!(preparing("ouput").unwrap_err().to_string().contains("did you mean `output`"));
    assert!(["input", "sun"].into_iter().all(|table| preparing(table).is_ok()));
}

#[test]
fn parallel_iterators_share_the_threads_of_their_rank_with_its_stencils() {
    let mut options = LaunchOptions::default();
    (options.ranks, options.threads) = (Some(2), Some(3));
    let job = |comm: &dyn Comm| {
        assert_eq!(
            (haloflux::rayon::current_num_threads(), haloflux::rayon::current_thread_index()),
            (3, Some(0))
        );
        let grid = Grid::new(comm, Domain::periodic(&[100, 400])?, Split::AUTO)?;
        let mut u = grid.field::<f64>("u", FieldShape::scalar())?;
        for round in 0..50 {
            // Each of the two kinds of loop is also run inside the other.
            u.fill(
                |[x, _, _]| {
                    if x < 1.0 { (0..round).into_par_iter().sum::<u32>().into() } else { 0.0 }
                },
            );
            let team = haloflux::team::Team::current();
            let sums = (0..4_u32)
                .into_par_iter()
                .map(|_| team.map(&[1, 2, 3], |own| own * round).iter().sum::<u32>());
            assert_eq!(
                (sums.sum::<u32>(), u.sum(comm)?),
                (24 * round, 400.0 * f64::from((0..round).sum::<u32>()))
            );
        }
        Ok(())
    };
    // The thread that launches stays in the pool.
    let status = std::thread::scope(|scope| {
        scope.spawn(|| launch_with(options, job, |error| eprintln!("{error}"))).join()
    });
    assert_eq!(status.unwrap(), 0);
}
