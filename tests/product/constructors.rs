//! A config that a program constructs equals the one that a case spells out.

use std::fmt::Debug;

use haloflux::prelude::*;
use haloflux::run::{Case, Window};
use haloflux::{dns, fem, fv, hydro, lbm, mesh};
use serde::de::DeserializeOwned;

#[track_caller]
fn assert_spelled<T: DeserializeOwned + PartialEq + Debug>(built: T, value: &str) {
    let case = Case::parse("case.toml", &format!("value = {value}")).unwrap();
    assert_eq!(built, case.table("value").unwrap());
}

#[test]
fn constructors_have_the_defaults_of_a_case() {
    assert_spelled(lbm::Inlet::new([1.0, 0.0]), "{ velocity = [1, 0] }");
    assert_spelled(lbm::Inlet::with_flow_rate(2.0), "{ flow_rate = 2 }");
    assert_spelled(lbm::Sponge::new(0.5), "{ thickness = 0.5 }");
    assert_spelled(lbm::Voxels::new("rock.raw"), "{ file = 'rock.raw' }");
    assert_spelled(
        lbm::Solid::new(lbm::Shape::Stl(lbm::Stl::new("car.stl"))).named("car"),
        "{ name = 'car', stl.file = 'car.stl' }",
    );
    assert_spelled(hydro::Rectangle::new(&[0.0], &[1.0]), "{ min = [0], max = [1] }");
    assert_spelled(fv::Boundary::outlet(), "'outlet'");
    assert_spelled(
        fem::Inlet::with_flow_rate(2.0, fem::Profile::Parabolic),
        "{ flow_rate = 2, profile = 'parabolic' }",
    );
    assert_spelled(dns::Sutherland::new(300.0, 110.0), "{ temperature = 300, constant = 110 }");
    assert_spelled(dns::Sponge::new(0.5, 2.0), "{ thickness = 0.5, strength = 2 }");
    assert_spelled(mesh::MeshConfig::file("wing.su2"), "{ file = 'wing.su2' }");
    assert_spelled(Window::new([0.0, 1.0], [2.0, 3.0]), "{ min = [0, 1], max = [2, 3] }");
}

#[test]
fn an_update_in_place_adds_a_point_source_on_whichever_rank_has_it() {
    let sums = in_process(3, |comm| {
        let grid = Grid::new(comm, Domain::periodic(&[9, 8])?, Split::AUTO)?;
        let mut rate = grid.field::<f64>("rate", FieldShape::scalar().ghosts(1))?;
        let mut heat = rate.like("heat")?;
        rate.fill(|_| 2.0);
        heat.fill(|_| 1.0);
        Stencil::new(comm, FaceHalo(1)).update([&mut rate], [&mut heat], |[rate], [heat]| {
            [if rate.is_at([7, 6, 0]) { heat + rate.here() } else { heat }]
        })?;
        heat.sum(comm)
    });
    assert_eq!(sums.unwrap(), [74.0; 3]);
}
