//! Every misuse gets a message that names its cause.

use haloflux_core::Result;
use haloflux_core::grid::*;
use haloflux_core::tuning::Executor;
use haloflux_numerics::multigrid::Multigrid;
use haloflux_numerics::stencil::Stencil;

use crate::{refusal, unit_grid};

fn field(on: &Executor, name: &str, domain: Result<Domain>, ghosts: usize) -> Result<Field<f64>> {
    unit_grid(on, domain?)?.field(name, FieldShape::scalar().ghosts(ghosts))
}

#[test]
fn a_read_that_is_out_of_reach_names_its_field_and_its_remedy() {
    let reading =
        |domain: fn(&[usize]) -> Result<Domain>, ghosts, depth, offset: Index, component| {
            refusal(|on| {
                let mut u = field(on, "heat", domain(&[8, 8]), ghosts)?;
                // Only one cell reads it.
                Stencil::new(on, FaceHalo(depth)).repeat([&mut u], 2, |[u]| match u.index() {
                    [7, 7, 0] => u.component(component).at(offset),
                    _ => 0.0,
                })
            })
        };
    for (message, expected) in [
        (
            reading(Domain::periodic, 2, 1, [0, -2, 0], 0),
            "`heat` farther than 1 towards y_min, beyond its halo",
        ),
        (
            reading(Domain::periodic, 1, 2, [2, 0, 0], 0),
            "`heat` farther than 1 towards x_max, beyond its ghosts",
        ),
        (reading(Domain::periodic, 1, 1, [-30000, 0, 0], 0), "towards x_min"),
        (reading(Domain::periodic, 1, 1, [i64::MIN, 0, 0], 0), "more than 4096 points away"),
        (reading(Domain::periodic, 1, 1, [0, 1 << 21, 0], 0), "more than 4096 points away"),
        (reading(Domain::periodic, 0, 1, [1, 0, 0], 0), "`heat`, which has no ghosts"),
        (reading(Domain::periodic, 1, 1, [1, 1, 0], 0), "use a `BoxHalo`"),
        (reading(Domain::periodic, 1, 1, [0; 3], 1), "a component of field `heat` beyond its 1"),
        (
            reading(Domain::bounded, 1, 1, [0, 1, 0], 0),
            "`heat` beyond y_max, where it has no boundary condition",
        ),
    ] {
        assert!(message.contains(expected), "{message}");
    }
}

#[test]
fn fields_that_do_not_fit_a_stencil_are_refused() {
    let square = || Domain::periodic(&[8, 8]);
    let copying = |other: fn(&Executor) -> Result<Field<f64>>| {
        refusal(|on| {
            Stencil::new(on, FaceHalo(1)).apply(
                [&mut field(on, "u", square(), 1)?],
                [&mut other(on)?],
                |[u]| u.here(),
            )
        })
    };
    let staged = |inputs: [&'static str; 1], outputs: &'static [&'static str]| {
        refusal(|on| {
            let mut fields = [field(on, "u", square(), 1)?, field(on, "v", square(), 1)?];
            Stencil::new(on, FaceHalo(1))
                .stages(&mut fields)
                .update(inputs, outputs, |[u], [v]| [u.here() + v])
                .repeat(1)
        })
    };
    for (message, expected) in [
        (
            copying(|on| field(on, "v", Domain::periodic(&[8, 9]), 1)),
            "`u` and `v` lie on different grids",
        ),
        (
            copying(|on| {
                unit_grid(on, Domain::periodic(&[8, 8])?)?.field("v", FieldShape::vector(2))
            }),
            "its outputs [\"v\"] take 2",
        ),
        (staged(["w"], &["v"]), "a stage names `w`"),
        (staged(["u"], &["u"]), "`u` cannot be changed in place"),
        (staged(["u"], &["v", "v"]), "writes field `v` twice"),
    ] {
        assert!(message.contains(expected), "{message}");
    }
}

#[test]
fn a_condition_that_cannot_hold_is_refused() {
    let declaring = |domain: fn(&[usize]) -> Result<Domain>, ghosts, side, value| {
        refusal(|on| {
            field(on, "u", domain(&[8, 2]), ghosts)?.set_boundary(side, Condition::dirichlet(value))
        })
    };
    for (message, expected) in [
        (declaring(Domain::periodic, 1, BoxSide::XMin, 0.0), "not bounded along x"),
        (declaring(Domain::bounded, 1, BoxSide::ZMax, 0.0), "not bounded along z"),
        (declaring(Domain::bounded, 0, BoxSide::XMin, 0.0), "no ghosts"),
        (declaring(Domain::bounded, 3, BoxSide::YMin, 0.0), "deeper than the domain's 2 cells"),
        (declaring(Domain::bounded, 1, BoxSide::XMin, f64::NAN), "its value is not finite"),
    ] {
        assert!(message.contains(expected), "{message}");
    }
}

#[test]
fn multigrid_refuses_levels_that_would_not_align() {
    let with = |domain: fn(&[usize]) -> Result<Domain>, k: fn(&Executor) -> Result<Field<f64>>| {
        refusal(|on| {
            Multigrid::new(
                on,
                FaceHalo(1),
                [&field(on, "u", domain(&[8, 8]), 1)?, &k(on)?],
                |[u, _]| u.laplacian(),
            )
            .map(drop)
        })
    };
    let on_faces = |on: &Executor| {
        unit_grid(on, Domain::periodic(&[8, 8])?)?
            .field("k", FieldShape::scalar().at(Staggering::Node))
    };
    for (message, expected) in [
        (
            with(Domain::periodic, |on| field(on, "k", Domain::periodic(&[4, 4]), 0)),
            "would not align",
        ),
        (with(Domain::periodic, on_faces), "`k` is staggered"),
        (
            with(Domain::bounded, |on| field(on, "k", Domain::bounded(&[8, 8]), 0)),
            "`u` has none on x_min",
        ),
    ] {
        assert!(message.contains(expected), "{message}");
    }
}

#[test]
fn multigrid_refuses_an_operator_that_ignores_the_spacing() {
    let message = refusal(|on| {
        let u = field(on, "u", Domain::periodic(&[8, 8]), 1)?;
        Multigrid::new(on, FaceHalo(1), [&u], |[u]| 64.0 * (6.0 * u.here() - u.face_sum()))
            .map(drop)
    });
    assert!(message.contains("divide by `Cell::spacing`"), "{message}");
}
