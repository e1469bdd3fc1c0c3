use std::io::Write;

use haloflux::grid::{Index, Region};

use crate::harness::*;

/// A sample with no symmetry, as pore or not.
fn is_pore([x, y, z]: Index) -> bool {
    (x * x + 3 * x * y + 7 * z + y * y * z) % 11 > 1
}

fn raw(shape: [usize; 3], voxel: impl Fn(Index) -> u8) -> Vec<u8> {
    Region::from_shape(shape).indices().map(voxel).collect()
}

#[test]
fn a_square_duct_has_the_permeability_of_theory() {
    let scratch = Scratch::new();
    scratch.write("duct.raw", [0; 2 * 24 * 24]);
    let ended =
        scratch.run("permeability duct.raw --shape 2x24x24 --voxel-size 1e-6 --out o").succeeds();
    let summary = scratch.json("o/summary.json");
    // From the series for a duct of edge a: k = 0.0351443 a^2.
    let error = result(&summary, "permeability_m2") / (0.035_144_3 * 24e-6 * 24e-6) - 1.0;
    assert!(error.abs() < 0.005 && summary["converged"] == true, "{error}");
    assert!(
        ended.stdout.contains("porosity 1.000000, permeability along x 2.0")
            && ended.stdout.contains(" mD")
    );
}

#[test]
fn the_result_ignores_packing_labels_axes_ranks_and_tau() {
    let scratch = Scratch::new();
    let sample = raw([9, 7, 6], |cell| u8::from(!is_pore(cell)));
    let mut gzipped = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
    gzipped.write_all(&sample).unwrap();
    scratch.write("a.raw", &sample);
    scratch.write("a.raw.gz", gzipped.finish().unwrap());
    scratch
        .write("white.raw", raw([9, 7, 6], |cell| if is_pore(cell) { 255 } else { cell[0] as u8 }));
    scratch.write("along_y.raw", raw([7, 9, 6], |[y, x, z]| u8::from(!is_pore([x, y, z]))));
    scratch.write("along_z.raw", raw([6, 7, 9], |[z, y, x]| u8::from(!is_pore([x, y, z]))));
    let measure =
        |arguments: &str| scratch.summary(&format!("permeability --voxel-size 1e-5 {arguments}"));

    let expected = measure("a.raw --shape 9x7x6");
    assert_eq!(
        result(&expected, "porosity"),
        sample.iter().filter(|&&voxel| voxel == 0).count() as f64 / 378.0
    );
    for same in [
        "a.raw.gz --ranks 5 --decomp 5x1x1",
        "a.raw --ranks 12 --decomp 3x2x2",
        "white.raw --pore 255",
    ] {
        let summary = measure(&format!("{same} --shape 9x7x6"));
        assert_eq!(
            (&summary["state_hash"], &summary["results"]),
            (&expected["state_hash"], &expected["results"])
        );
    }
    for alike in [
        "along_y.raw --shape 7x9x6 --axis y --ranks 3 --decomp 1x3x1",
        "along_z.raw --shape 6x7x9 --axis Z --ranks 3 --decomp 1x1x3",
        "a.raw --shape 9x7x6 --tau 2 --set run.steady_tolerance=1e-9",
        "a.raw --shape 9x7x6 --tau 2 --march",
    ] {
        let ratio =
            result(&measure(alike), "permeability_m2") / result(&expected, "permeability_m2");
        assert!((ratio - 1.0).abs() < 1e-4, "{alike}: {ratio}");
    }
}

#[test]
fn a_march_mirrors_the_sample_and_resumes_as_one_and_a_case_finds_it_from_its_own_folder() {
    let scratch = Scratch::new();
    scratch.write("half.raw", raw([9, 7, 6], |cell| u8::from(!is_pore(cell))));
    scratch.write(
        "rock/whole.raw",
        raw([18, 7, 6], |[x, y, z]| u8::from(!is_pore([x.min(17 - x), y, z]))),
    );
    let case = "[lbm]\ncells = [18, 7, 6]\nsides.x = 'periodic'\ndarcy_flow = 'x'\nsolids = [{ voxels = { file = 'whole.raw' } }]";
    scratch.write("rock/case.toml", case);
    let march = "permeability half.raw --shape 9x7x6 --voxel-size 1 --out o --resume";
    scratch.run(&format!("{march} --march --steps 4")).succeeds();
    scratch.run(&format!("{march} --steps 9")).succeeds();
    let mirrored = scratch.json("o/summary.json");
    assert_eq!(
        mirrored["state_hash"],
        scratch.summary("run rock/case.toml --steps 9")["state_hash"]
    );
    assert_eq!(mirrored["converged"], false);
}

#[test]
fn a_bad_sample_gets_a_clear_message() {
    let scratch = Scratch::new();
    scratch.write("plate.raw", raw([8; 3], |[x, _, _]| u8::from(x == 5)));
    let run = |flags: &str| {
        scratch.run(&format!("permeability plate.raw --voxel-size 1e-6 --ranks 2 {flags}"))
    };
    run("--shape 8x8x8").fails(2, &["does not percolate along x", "0.8750"]);
    run("--shape 8x8x9").fails(2, &["has 512 bytes", "need 576", "8x8x8"]);
    run("--shape 8000x8000x8000").fails(2, &["has 512 bytes"]);
    run("--shape 8x8x8 --pore 255").fails(2, &["pore value 255", "0, 1"]);
    run("--shape 8x0x8").fails(2, &["--shape"]);
    run("--shape 8x8x8 --tau 0.4").fails(2, &["above 0.5"]);
    scratch
        .run("permeability /dev/stdin --shape 8x8x8 --voxel-size 1")
        .fails(2, &["a regular file"]);
    scratch.run("permeability plate.raw --shape 8x8x8 --voxel-size 1e200").fails(2, &["metres"]);
    assert!(!scratch.path("runs").exists());
    run("--shape 8x8x8 --axis z").succeeds();
    assert!(scratch.path("runs/0001-plate/slice_velocity_at_y4.png").exists());
}

/// Writes a scan of this `shape`, and gives the start of its command. Its lengths are in voxels.
fn command(
    scratch: &Scratch,
    name: &str,
    shape: [usize; 3],
    is_pore: impl Fn(Index) -> bool,
) -> String {
    scratch.write(name, raw(shape, |cell| u8::from(!is_pore(cell))));
    let edges = Vec::from_iter(shape.iter().filter(|&&edge| edge > 1).map(usize::to_string));
    format!(
        "permeability {name} --shape {} --voxel-size 1m --pore 0 --set output.pictures=[]",
        edges.join("x")
    )
}

/// Grains of several sizes, with pores of some voxels between them.
fn is_between_grains(cell: Index) -> bool {
    let [x, y, z] = cell.map(|along| along as f64);
    (0.41 * x + (0.3 * y).sin()).sin() + (0.37 * y + 0.2 * z).cos() + (0.45 * z - 0.13 * x).sin()
        > 0.3
}

fn assert_within(ours: f64, theirs: f64, share: f64) {
    assert!((ours / theirs - 1.0).abs() <= share, "{ours} against {theirs}");
}

/// Poiseuille's parabola, summed over the centres of the voxels.
fn flow_of_gap(width: f64) -> f64 {
    (width.powi(3) + 0.5 * width) / 12.0
}

fn rows(scratch: &Scratch, file: &str) -> Vec<Vec<f64>> {
    let numbers = |line: &str| line.split(',').map(|own| own.parse().unwrap()).collect();
    scratch.read(file).lines().skip(1).map(numbers).collect()
}

#[test]
fn the_solve_gives_what_lattice_boltzmann_settles_on_and_knows_its_error() {
    let scratch = Scratch::new();
    let flat = |[x, y, _]: Index| is_between_grains([x, y, 4]) || y % 9 == 3;
    for (start, axis) in [
        (command(&scratch, "a.raw", [23, 20, 21], is_between_grains), "z"),
        (command(&scratch, "b.raw", [80, 31, 1], flat), "x"),
    ] {
        let measure = |flags: &str| scratch.summary(&format!("{start} --axis {axis} {flags}"));
        let marched = result(&measure("--march --tolerance 1e-8"), "permeability_m2");
        assert_within(result(&measure("--tolerance 1e-7"), "permeability_m2"), marched, 1e-6);
        for tolerance in [1e-2, 1e-4] {
            let summary = measure(&format!("--tolerance {tolerance}"));
            assert!(result(&summary, "estimated_error") <= tolerance);
            assert_within(
                result(&summary, "permeability_m2"),
                marched,
                result(&summary, "estimated_error"),
            );
        }
    }
}

/// Each pinhole passes what it would alone, so their resistances add up.
#[test]
fn throats_between_wide_chambers_are_not_lost_in_rounding() {
    let scratch = Scratch::new();
    let conductance = |walls: usize| {
        let is_pore = |[x, y, z]: Index| x % 30 != 14 || [y, z] == [12 + x / 30 % 2; 2];
        let summary = scratch.summary(&command(&scratch, "a.raw", [30 * walls, 26, 26], is_pore));
        result(&summary, "permeability_m2")
    };
    assert_within(conductance(7), conductance(1), 2e-4);
}

#[test]
fn a_slit_has_the_whole_report_of_theory_and_its_closed_axis_has_no_permeability() {
    let scratch = Scratch::new();
    let start = command(&scratch, "a<b>.raw", [6, 20, 5], |cell| (4..16).contains(&cell[1]));
    scratch.run(&format!("{start} --periodic --transport --out o")).succeeds();
    let summary = scratch.json("o/summary.json");
    let slit = flow_of_gap(12.0) / 20.0;
    for (name, value) in [
        ("permeability_xx_m2", slit),
        ("permeability_zz_m2", slit),
        ("permeability_m2", slit * 2.0 / 3.0),
        ("principal_2_m2", slit),
        ("principal_3_y", 1.0),
        ("formation_factor_xx", 1.0 / 0.6),
        ("tortuosity_zz", 1.0),
        ("hydraulic_tortuosity_xx", 1.0),
        ("connected_porosity", 0.6),
        ("specific_surface_per_m", 0.1),
        ("median_pore_diameter_m", 12.0),
        ("throat_voxels_xx", 12.0),
    ] {
        assert!((result(&summary, name) / value - 1.0).abs() < 1e-4, "{name} in {summary}");
    }
    assert_eq!(
        ["permeability_yy_m2", "permeability_xy_m2"].map(|name| result(&summary, name)),
        [0.0; 2]
    );
    assert!(summary["results"].get("formation_factor_yy").is_none());
    let page = scratch.read("o/report.html");
    assert!(
        page.contains("<h1>a&lt;b&gt;.raw</h1>")
            && page.contains("does not percolate along y")
            && page.contains("data:image/png")
    );
}

#[test]
fn a_periodic_sample_percolates_only_where_a_pore_meets_its_own_image() {
    let scratch = Scratch::new();
    // The band touches both ends of y, and ends beside itself.
    let start = command(&scratch, "a.raw", [24, 10, 1], |[x, y, _]| (2..6).contains(&(x - y)));
    assert!(result(&scratch.summary(&format!("{start} --axis y")), "permeability_m2") > 0.0);
    scratch.run(&format!("{start} --axis y --periodic")).fails(2, &["does not percolate along y"]);
    let start = command(&scratch, "b.raw", [40, 40, 1], |[x, y, _]| (x + y) % 40 < 20);
    let summary = scratch.summary(&format!("{start} --periodic --ranks 3"));
    for (name, value) in [("xx", 1.0), ("xy", -1.0), ("yx", -1.0), ("yy", 1.0)] {
        assert_within(
            result(&summary, &format!("permeability_{name}_m2")),
            value * 100.0 / 24.0,
            2e-3,
        );
    }
}

/// The gaps are 12 and 6 voxels wide, and a third of 10 lies behind a neck of 4.
#[test]
fn slits_drain_by_laplace_s_law_and_each_phase_keeps_its_own() {
    let scratch = Scratch::new();
    let is_pore = |[x, y, _]: Index| {
        (1..13).contains(&y)
            || (15..21).contains(&y)
            || (23..33).contains(&y) && (x >= 6 || (26..30).contains(&y))
    };
    let start = command(&scratch, "a.raw", [400, 34, 1], is_pore);
    scratch.run(&format!("{start} --drainage --set rock.contact_angle=60 --out o")).succeeds();
    let summary = scratch.json("o/summary.json");
    assert_within(result(&summary, "breakthrough_pressure_pa"), 0.036 / 6.0, 1e-12);
    for row in rows(&scratch, "o/drainage.csv") {
        let gaps = [(6.0, 12.0), (3.0, 6.0), (2.0, 10.0)].into_iter().filter(|own| own.0 < row[0]);
        assert!((row[2] - gaps.map(|own| own.1 / 28.0).sum::<f64>()).abs() < 0.005, "{row:?}");
    }
    let phases = rows(&scratch, "o/relative_permeability.csv");
    assert_within(
        phases[1][2] * result(&summary, "permeability_m2"),
        flow_of_gap(12.0) / 34.0,
        3e-3,
    );
    assert_within(phases[2][2] - phases[1][2], phases[1][2] / 8.0, 0.03);
    assert!(phases.iter().all(|row| (row[1] + row[2] - 1.0).abs() < 5e-3), "{phases:?}");
}

#[test]
fn subvolumes_are_the_halves_of_the_sample() {
    let scratch = Scratch::new();
    let start = command(&scratch, "a.raw", [32, 33, 35], is_between_grains);
    scratch.run(&format!("{start} --out o --ranks 2")).succeeds();
    let table = scratch.read("o/subvolumes.csv");
    let last =
        table.lines().nth(8).unwrap().strip_prefix("x,16,16,17,").unwrap().split_once(',').unwrap();
    let alone = scratch.summary(&format!("{start} --crop 16:,16:,17:"));
    assert_eq!(last.0.parse(), Ok(result(&alone, "porosity")));
    assert_within(last.1.parse().unwrap(), result(&alone, "permeability_m2"), 1e-2);
    assert!(result(&scratch.json("o/summary.json"), "permeability_spread") > 0.01);
}

#[test]
fn a_report_has_the_same_bits_however_it_is_run_or_resumed() {
    let scratch = Scratch::new();
    let start = command(&scratch, "a.raw", [40, 37, 38], is_between_grains);
    for (nth, flags) in
        ["--axis y --drainage --transport", "--periodic --transport"].into_iter().enumerate()
    {
        let run = format!("{start} {flags} --resume");
        scratch.run(&format!("{run} --out whole{nth} --threads 1 --simd baseline")).succeeds();
        for (steps, others) in [
            (1, "--ranks 3"),
            (4, "--ranks 8 --decomp 2x2x2"),
            (7, "--threads 2"),
            (11, "--ranks 30"),
        ] {
            scratch.run(&format!("{run} --out parts{nth} --steps {steps} {others}")).succeeds();
            assert_eq!(scratch.json(&format!("parts{nth}/summary.json"))["converged"], false);
        }
        scratch.run(&format!("{run} --out parts{nth} --ranks 2")).succeeds();
        let [whole, parts] =
            ["whole", "parts"].map(|name| scratch.json(&format!("{name}{nth}/summary.json")));
        assert_eq!(
            (&parts["state_hash"], &parts["results"]),
            (&whole["state_hash"], &whole["results"])
        );
        assert_eq!(
            scratch.read(&format!("parts{nth}/report.html")),
            scratch.read(&format!("whole{nth}/report.html"))
        );
    }
}

#[test]
fn a_pore_with_many_dead_ends_takes_few_iterations() {
    let scratch = Scratch::new();
    let is_pore = |[x, y, z]: Index| {
        ((x + 40 * (y + 40 * z)) as u64)
            .wrapping_mul(0x9e37_79b9_7f4a_7c15)
            .rotate_left(29)
            .wrapping_mul(0x9e37_79b9_7f4a_7c15)
            >> 57
            < 48
    };
    let summary = scratch.summary(&format!(
        "{} --set rock.subvolumes=false",
        command(&scratch, "a.raw", [40; 3], is_pore)
    ));
    assert!(result(&summary, "iterations") < 120.0, "{summary}");
    assert!(summary["warnings"].to_string().contains("only about 2 voxels wide"), "{summary}");
}
