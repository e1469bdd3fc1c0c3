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
        "a.raw --shape 9x7x6 --tau 2",
    ] {
        let ratio =
            result(&measure(alike), "permeability_m2") / result(&expected, "permeability_m2");
        assert!((ratio - 1.0).abs() < 1e-4, "{alike}: {ratio}");
    }
}

#[test]
fn the_sample_is_mirrored_and_a_case_finds_it_from_its_own_folder() {
    let scratch = Scratch::new();
    scratch.write("half.raw", raw([9, 7, 6], |cell| u8::from(!is_pore(cell))));
    scratch.write(
        "rock/whole.raw",
        raw([18, 7, 6], |[x, y, z]| u8::from(!is_pore([x.min(17 - x), y, z]))),
    );
    let case = "[lbm]\ncells = [18, 7, 6]\nsides.x = 'periodic'\ndarcy_flow = 'x'\nsolids = [{ voxels = { file = 'whole.raw' } }]";
    scratch.write("rock/case.toml", case);
    let mirrored = scratch.summary("permeability half.raw --shape 9x7x6 --voxel-size 1 --steps 9");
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
