use crate::{CAVITY, CHANNEL, config, on, threads};
use haloflux_run::Solver;

#[test]
fn each_fault_is_named() {
    for (case, old, new, expected) in [
        (
            CHANNEL,
            "walls = 'wall'",
            "",
            "no condition for `walls`; the mesh's boundaries are `cylinder`, `inlet`",
        ),
        (CHANNEL, "walls =", "wals =", "no boundary `wals`"),
        (
            CHANNEL,
            "['cylinder']",
            "['sphere']",
            "`fem.forces.on`: the mesh has no boundary `sphere`",
        ),
        (CHANNEL, "outlet.outlet = {}", "outlet = 'wall'", "more enters than leaves"),
        (CHANNEL, "^2', 0]", "^2', 0, 0]", "one entry for each axis: 2, not 3"),
        (CHANNEL, "'1.2 *", "'t *", "it has t in it, so the case needs `fem.time_step`"),
        (
            CHANNEL,
            "'1.2 *",
            "'1 / y +",
            "`boundaries.inlet.inlet.velocity`: must be finite, not inf at [0, 0",
        ),
        (CHANNEL, "1e-3", "0", "`fem.viscosity`: must be positive"),
        (CHANNEL, "1e-3", "1e-3, end_time = 1", "it needs `fem.time_step`"),
        (CHANNEL, "1e-3", "1e-3, gmres_restart = 0", "`fem.gmres_restart`: must be from 1"),
        (CHANNEL, "radius = 0.05", "radius = 0.3", "must lie inside the channel"),
        (CAVITY, "[1, 0]", "[0, 1]", "more leaves than enters"),
        (
            CAVITY,
            "'wall', x_max = 'wall', y_min = 'wall', y_max.velocity = [1, 0]",
            "'slip', x_max = 'slip', y_min.outlet = {}, y_max.outlet.pressure = 1",
            "nothing holds the fluid back",
        ),
    ] {
        assert!(case.contains(old), "{old}");
        let error = on(&config(&case.replace(old, new)), 3, threads(1), |_| Ok(())).unwrap_err();
        assert!(error.to_string().contains(expected), "{error}");
        assert_eq!(error.exit_status(), 2);
    }
}

#[test]
fn a_formula_that_fails_later_names_its_step() {
    let mut config = config(&CHANNEL.replace("'1.2 *", "'sqrt(0.15 - t) *"));
    config.fem.time_step = Some(0.1);
    let error = on(&config, 2, threads(1), |flow| flow.advance(3)).unwrap_err();
    assert!(
        error.exit_status() == 3 && error.to_string().contains("at step 2: `boundaries.inlet"),
        "{error}"
    );
}

#[test]
fn a_flow_that_overflows_names_its_step_and_place() {
    let mut config = config(&CHANNEL.replace("'1.2 *", "'1.2 * exp(400 * (t > 0.15)) *"));
    config.fem.time_step = Some(0.1);
    let error = on(&config, 2, threads(1), |flow| flow.advance(3)).unwrap_err().to_string();
    assert!(
        error.contains("blew up at step 2: the speed")
            && error.contains("Pa at [0, ")
            && error.contains("remedy"),
        "{error}"
    );
}
