//! Every solver's kernels on one core, at each instruction set, in the cache and beyond it.

use std::time::Duration;

use criterion::{BenchmarkId, Criterion, Throughput};
use haloflux_core::Result;
use haloflux_core::comm::{Comm, in_process};
use haloflux_core::simd::SimdLevel;
use haloflux_dns::DnsConfig;
use haloflux_fem::FemConfig;
use haloflux_fv::FvConfig;
use haloflux_hydro::HydroConfig;
use haloflux_lbm::LbmConfig;
use haloflux_run::{Blueprint, Context, SolverConfig, Space, Tuning};

/// Solvers alternate between two kinds of step.
const STEPS: u64 = 2;

fn main() -> Result<()> {
    let time_all = |comm: &dyn Comm| {
        let criterion = Criterion::default().warm_up_time(Duration::from_millis(300));
        let mut criterion = criterion
            .measurement_time(Duration::from_secs(2))
            .sample_size(10)
            .configure_from_args();
        time_solver::<LbmConfig>(&mut criterion, comm)?;
        time_solver::<HydroConfig>(&mut criterion, comm)?;
        time_solver::<FvConfig>(&mut criterion, comm)?;
        time_solver::<FemConfig>(&mut criterion, comm)?;
        time_solver::<DnsConfig>(&mut criterion, comm)?;
        criterion.final_summary();
        Ok(())
    };
    in_process(1, time_all).map(drop)
}

fn time_solver<C: SolverConfig + Sync>(criterion: &mut Criterion, comm: &dyn Comm) -> Result<()> {
    let context = |simd| {
        let mut tuning = Tuning::default();
        (tuning.threads, tuning.simd) = (Some(1), simd);
        Context::new(comm, tuning)
    };
    let widest = context(SimdLevel::default())?;
    for benchmark_case in C::benchmark_cases() {
        let benchmark_case =
            benchmark_case.proxy_problem().unwrap_or_else(|| Box::new(benchmark_case));
        let outline = benchmark_case.outline(&widest)?;
        let kernel = outline.work_alone(SimdLevel::default())?.kernel;
        let large = benchmark_case.with_cells(match (&outline.space, outline.dimensions()) {
            (Space::Mesh { .. }, _) => [150_000, 1, 1],
            (_, 3) => [128; 3],
            _ => [1500, 1500, 1],
        });
        let cached = SimdLevel::available()
            .into_iter()
            .map(|simd| ("cache", &*benchmark_case as &dyn Blueprint, simd));
        let mut group = criterion.benchmark_group(kernel);
        for (place, blueprint, simd) in
            cached.chain(large.as_deref().map(|large| ("memory", large, SimdLevel::default())))
        {
            let (context, mut solver) = (context(simd)?, None);
            group.throughput(Throughput::Elements(
                STEPS * blueprint.outline(&context)?.domain.region().len() as u64,
            ));
            group.bench_function(BenchmarkId::new(place, simd), |bencher| {
                // Only now, so that what a filter leaves out is never set up.
                let solver = solver
                    .get_or_insert_with(|| blueprint.build(&context).expect("a specimen is sound"));
                bencher.iter(|| solver.advance(STEPS).expect("a specimen is stable"));
            });
        }
    }
    Ok(())
}
