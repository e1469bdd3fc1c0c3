//! Packing and unpacking with no transport between them: one rank fills its own periodic ghosts.

use std::time::Duration;

use criterion::{BenchmarkId, Criterion, Throughput};
use haloflux_core::Result;
use haloflux_core::comm::{Comm, in_process};
use haloflux_core::exchange::{Exchange, Plan, Segment, Selection, Stage, StorageLayout};
use haloflux_core::grid::{Axis, Domain, FaceHalo, FieldShape, Grid, Split};

/// As many as cross a face in D3Q19.
const COMPONENTS: usize = 5;

fn main() -> Result<()> {
    let time_all = |comm: &dyn Comm| {
        let criterion = Criterion::default().warm_up_time(Duration::from_millis(200));
        let mut criterion = criterion
            .measurement_time(Duration::from_secs(1))
            .sample_size(20)
            .configure_from_args();
        faces(&mut criterion, comm)?;
        lists(&mut criterion, comm)?;
        criterion.final_summary();
        Ok(())
    };
    in_process(1, time_all).map(drop)
}

fn faces(criterion: &mut Criterion, comm: &dyn Comm) -> Result<()> {
    let mut group = criterion.benchmark_group("pack a face");
    for (edge, axis) in [32, 128].into_iter().flat_map(|edge| Axis::ALL.map(|axis| (edge, axis))) {
        let grid =
            Grid::new(comm, Domain::bounded(&[edge; 3])?.with_periodic(&[axis])?, Split::AUTO)?;
        let mut field = grid.field::<f64>("faces", FieldShape::vector(COMPONENTS).ghosts(1))?;
        field.values_mut().fill(1.0);
        let plan = grid.halo_plan(&FaceHalo(1), &[*field.layout()])?;
        group.throughput(Throughput::BytesDecimal((plan.cost(0).copied * size_of::<f64>()) as u64));
        let mut exchange = Exchange::new(comm, plan)?;
        group.bench_function(BenchmarkId::new(format!("across {axis}"), edge), |bencher| {
            bencher.iter(|| exchange.run([&mut field]).expect("a local copy cannot fail"))
        });
    }
    Ok(())
}

/// Scattered points, as the ghosts of a mesh are.
fn lists(criterion: &mut Criterion, comm: &dyn Comm) -> Result<()> {
    const POINTS: usize = 100_003;
    const GHOSTS: usize = 10_000;
    let mut group = criterion.benchmark_group("pack a list");
    for width in [1, COMPONENTS] {
        let (mut values, mut stage) = (vec![1.0_f64; (POINTS + GHOSTS) * width], Stage::default());
        let starts = (0..GHOSTS).map(|nth| nth * 7919 % POINTS * width).collect();
        stage.add_send(0, Segment { slot: 0, selection: Selection::Indexed { starts, width } });
        stage.add_receive(
            0,
            Segment { slot: 0, selection: Selection::contiguous(POINTS * width..values.len()) },
        );
        let mut exchange =
            Exchange::new(comm, Plan::new(vec![stage], [StorageLayout::Flat(values.len())])?)?;
        group.throughput(Throughput::BytesDecimal((GHOSTS * width * size_of::<f64>()) as u64));
        group.bench_function(BenchmarkId::new("values a point", width), |bencher| {
            bencher.iter(|| exchange.run([&mut values]).expect("a local copy cannot fail"))
        });
    }
    Ok(())
}
