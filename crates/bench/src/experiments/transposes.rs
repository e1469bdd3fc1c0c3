//! A grid's values change from lines along x to lines along z.

use haloflux_core::Result;
use haloflux_core::comm::{Comm, ExchangerKind};
use haloflux_core::grid::{Axis, Domain, Split};
use haloflux_core::transpose::{Packing, Pencils, Schedule, TransposePlan};
use haloflux_io::picture::Panel;
use haloflux_workloads::{TransposeArrays, TransposeMethod};

use crate::report::{Sheet, cells, figures};
use crate::{Finding, Lab, Quartiles};

/// The first two ways, which the notes compare with the rest.
const STUDY: [(&str, Schedule, Packing); 2] = [
    ("blocking, strided", Schedule::Blocking, Packing::Strided),
    ("blocking", Schedule::Blocking, Packing::Blocked),
];

pub(super) fn run(lab: &Lab) -> Result<Finding> {
    let mut finding = Finding::new(
        "Transposes",
        "Three fields of a cube go from lines along x to lines along z, which then run fastest in memory. \
         Blocking lets one rank after another send, as hand-written sends and receives do. Strided packs one \
         value at a time, against the order of memory. The named exchangers start all messages at once.",
    );
    let ranks = lab.comm.size();
    let edge = ((ranks << lab.effort.choose(15, 20)) as f64).cbrt().round() as usize;
    let domain = Domain::periodic(&[edge; 3])?;
    let mut shapes = vec![("slabs", Pencils::new(domain, ranks, Split([1, 1, 0]))?)];
    let pencils = Pencils::new(domain, ranks, Split([1, 0, 0]))?;
    if !pencils.is_whole(Axis::Y) && !pencils.is_whole(Axis::Z) {
        shapes.push(("pencils", pencils));
    }
    let title = format!("{edge}³ points on {ranks} ranks");
    let mut sheet = Sheet::new("times", title, &["decomposition", "way", "ms", "GB/s"]);
    let gigabytes =
        1e-9 * (TransposeArrays::FIELDS * size_of::<f64>() * domain.region().len()) as f64;
    for (shape, from) in shapes {
        let times = race(lab, domain, &from)?;
        for &(name, time) in &times {
            sheet.add(cells![shape, name, time.scaled(1e3), gigabytes / time.median]);
        }
        let bars = times.iter().map(|(name, time)| time.scaled(1e3).bar(name));
        finding.panels.push(Panel::bars("ms a transpose", bars.collect()).headed(shape));
        let fastest = times.iter().min_by(|one, other| one.1.median.total_cmp(&other.1.median));
        let (name, best) = fastest.expect("there are ways");
        let [strided, blocking] = [0, 1].map(|way| figures(times[way].1.median / best.median));
        finding.note(format!(
            "On {shape}, the fastest way is `{name}`. Blocking takes {blocking} times as long, and with strided packing {strided} times."
        ));
    }
    if !lab.comm.exchanger().needs_mpi() {
        finding.note("The collective and the one-sided ways are MPI's: run this under `mpiexec`.");
    }
    finding.sheets.push(sheet);
    Ok(finding)
}

/// Collective. Each way's name and seconds.
fn race(lab: &Lab, domain: Domain, from: &Pencils) -> Result<Vec<(&'static str, Quartiles)>> {
    let to = from.along(Axis::Z).fastest(Axis::Z);
    let plan = TransposePlan::new(from, &to, lab.comm.rank())?;
    let arrays = &TransposeArrays::new(lab.comm, domain, from, &to)?;
    let (mut names, mut ways) = (Vec::new(), Vec::new());
    for (name, comm, schedule, packing) in offered(lab) {
        let plan = plan.clone().schedule(schedule).packing(packing);
        names.push(name);
        ways.push(TransposeMethod::new(comm, plan, arrays)?);
    }
    let times = lab.race(&mut ways)?;
    ways.into_iter().try_for_each(TransposeMethod::close)?;
    Ok(names.into_iter().zip(times).collect())
}

fn offered<'l>(lab: &'l Lab) -> Vec<(&'static str, &'l (dyn Comm + 'l), Schedule, Packing)> {
    let is_two_sided = |kind| kind == ExchangerKind::TwoSided;
    let plain = lab.buffered().find(|entry| is_two_sided(entry.0)).or(lab.buffered().next());
    let (kind, plain) = plain.expect("some exchanger has buffers");
    let mut ways = STUDY.to_vec();
    ways.push(("paired", Schedule::Paired, Packing::Blocked));
    if is_two_sided(kind) {
        ways.push(("collective, strided", Schedule::Collective, Packing::Strided));
        ways.push(("collective", Schedule::Collective, Packing::Blocked));
    }
    let at_once =
        lab.buffered().map(|(kind, comm)| (kind.name(), comm, Schedule::AtOnce, Packing::Blocked));
    let ways = ways.into_iter().map(|(name, schedule, packing)| (name, plain, schedule, packing));
    ways.chain(at_once).collect()
}
