//! Tests on third-party files, which lie in the folder that `HALOFLUX_TEST_DATA` names.

use crate::harness::*;

fn data_file(name: &str) -> String {
    format!("{}/{name}", std::env::var("HALOFLUX_TEST_DATA").expect("HALOFLUX_TEST_DATA is set"))
}

#[test]
#[ignore = "needs HALOFLUX_TEST_DATA"]
fn berea_sandstone_has_its_known_pores_and_permeability() {
    let (scratch, flags) =
        (Scratch::new(), "--voxel-size 5.345e-6 --ranks 2 --set output.fields=[]");
    let large = scratch.summary(&format!(
        "permeability {} --shape 200x200x200 --axis z --steps 0 {flags}",
        data_file("berea_200.raw.gz")
    ));
    assert_eq!(
        ["porosity", "connected_porosity"].map(|name| (result(&large, name) * 8e6).round()),
        [1_589_722.0, 1_581_946.0]
    );

    let crop = scratch.summary(&format!(
        "permeability {} --shape 128x128x128 {flags}",
        data_file("berea_128.raw")
    ));
    assert_eq!(result(&crop, "connected_porosity") * 128_f64.powi(3), 405_761.0);
    assert!((result(&crop, "permeability_m2") / 2.459e-12 - 1.0).abs() < 0.005);
}
