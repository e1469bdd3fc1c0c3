//! A mesh that does not fit in memory is refused, and its headers are not trusted.

use haloflux::comm::in_process;
use haloflux::fem::FemConfig;
use haloflux::fv::FvConfig;
use haloflux::grid::{Decomposition, Grid, Split};
use haloflux::run::{Blueprint, Context, Tuning};
use haloflux_mesh::Mesh;

use crate::harness::{Scratch, with_time_limit};

#[test]
fn absurd_counts_in_a_header_allocate_nothing() {
    let count = 1_u64 << 60;
    let (two, four) =
        ("$MeshFormat\n2.2 0 8\n$EndMeshFormat\n", "$MeshFormat\n4.1 0 8\n$EndMeshFormat\n");
    let files = [
        format!("NDIME= 2\nNELEM= {count}\n5 0 1 2\n"),
        format!("NDIME= 2\nNPOIN= {count} {count}\n0 0\n"),
        format!("NDIME= 2\nNMARK= {count}\nMARKER_TAG= a\nMARKER_ELEMS= {count}\n3 0 1\n"),
        format!("NDIME= 2\nNELEM= 1\n5 0 1 {count}\nNPOIN= 1\n0 0\n"),
        format!("{two}$Nodes\n{count}\n{count} 0 0 0\n$EndNodes\n"),
        format!("{two}$Elements\n{count}\n1 2 {count} 0\n$EndElements\n"),
        format!("{two}$PhysicalNames\n{count}\n1 1 \"a\"\n$EndPhysicalNames\n"),
        format!("{four}$Entities\n{count} 0 0 0\n1 0 0 0 {count} 1\n$EndEntities\n"),
        format!("{four}$Nodes\n{count} {count} 1 {count}\n2 1 0 {count}\n1\n$EndNodes\n"),
        format!("{four}$Elements\n{count} {count} 1 {count}\n2 1 2 {count}\n$EndElements\n"),
    ];
    for file in files {
        let heap = allocation_counter::measure(|| {
            assert_eq!(Mesh::parse(file.clone().into()).unwrap_err().exit_status(), 2);
        });
        assert!(heap.bytes_total < 4096, "{heap:?} for {file}");
    }
}

/// Runs the command in 400 MB of address space, as some batch systems would.
#[cfg(target_os = "linux")]
#[test]
fn a_mesh_that_does_not_fit_is_refused() {
    let scratch = Scratch::new();
    let run = |arguments: &str| {
        let mut command = with_time_limit(100, "sh");
        command.args([
            "-c",
            "ulimit -v 400000 && exec \"$0\" \"$@\"",
            env!("CARGO_BIN_EXE_haloflux"),
        ]);
        scratch.run_by(command, arguments)
    };
    scratch.write("quad.su2", "NDIME= 2\nNELEM= 1\n9 0 1 2 3\nNPOIN= 4\n0 0\n1 0\n1 1\n0 1\n");
    let case = |mesh: &str, boundaries: &str| {
        format!("mesh = {mesh}\nflow.mach = 0.5\nboundaries = {{ {boundaries} }}\n[fv]\n")
    };
    let sides = "x_min = 'wall', x_max = 'wall', y_min = 'wall', y_max = 'wall'";
    scratch.write("generated.toml", case("{ box.cells = [1500, 1500] }", sides));
    scratch.write("refined.toml", case("{ file = 'quad.su2', refine = 11 }", "unnamed = 'wall'"));
    scratch.write("solved.toml", case("{ box.cells = [750, 750] }", sides));
    for (name, task) in [("generated", "cutting"), ("refined", "cutting"), ("solved", "solving on")]
    {
        run(&format!("run {name}.toml --threads 1")).fails(2, &[task, "memory"]);
    }
    let points = 20_000_000;
    scratch.write("points.su2", format!("NDIME= 2\nNPOIN= {points}\n{}", "0 0\n".repeat(points)));
    run("inspect points.su2")
        .fails(2, &["points.su2: reading the rest of the mesh needs", "remedy"]);
}

/// A run adds up the needs of a node's ranks, and would be refused if each were charged the whole mesh.
#[test]
fn no_rank_is_charged_for_the_whole_of_a_generated_mesh() {
    const RANKS: usize = 1024;
    let mesh = "mesh.box.cells = [3000, 3000]
        boundaries = { x_min = 'wall', x_max = 'wall', y_min = 'wall', y_max = 'wall' }";
    let fv: FvConfig = toml::from_str(&format!("flow.mach = 0.5\n{mesh}")).unwrap();
    let fem: FemConfig = toml::from_str(&format!("fem.viscosity = 1\n{mesh}")).unwrap();
    for config in [&fv as &(dyn Blueprint + Sync), &fem] {
        let needs = in_process(1, |comm| {
            let outline = config.outline(&Context::new(comm, Tuning::default())?)?;
            let ranks = Decomposition::new(outline.domain, RANKS, Split::AUTO)?;
            let need = |rank| (outline.memory)(&Grid::of_rank(ranks.clone(), rank));
            Ok([need(0)?, need(1)?])
        });
        let [first, second] = needs.unwrap()[0];
        assert!(first < 100 << 20 && second < first, "{first} and {second} bytes");
    }
}
