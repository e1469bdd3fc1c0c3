use super::*;

#[test]
fn a_bad_setting_is_named() {
    for (change, parts) in [
        ("flow.mach = 0", &["flow.mach"][..]),
        ("flow.mach = nan", &["flow.mach"]),
        ("flow.alpha = inf", &["flow.alpha"]),
        ("flow.sideslip = 2", &["flow.sideslip"]),
        ("flow.reynolds = -1", &["flow.reynolds"]),
        ("flow.gamma = 1", &["flow.gamma"]),
        ("fv.forces.area = 0", &["fv.forces.area"]),
        ("fv.forces.center = [0, 0, 0, 0]", &["fv.forces.center"]),
        ("fv.forces.on = ['airfol']", &["fv.forces.on", "did you mean `airfoil`"]),
        ("fv.levels = 0", &["fv.levels"]),
        ("fv.cfl = 0", &["fv.cfl"]),
        ("fv.dissipation = [0.5, 0]", &["fv.dissipation"]),
        ("fv.residual_drop = -8", &["fv.residual_drop"]),
        ("fv.initial.velocity = [1, 0, 0]", &["fv.initial.velocity", "each axis: 2, not 3"]),
        ("fv.initial.pressure = 101325", &["fv.initial.pressure", "times the free stream's"]),
        ("fv.initial.density = 'x'", &["fv.initial.density", " at ["]),
        ("boundaries.farfield.farfield.pressure = '1 + t'", &["pressure", "no time"]),
        ("flow.turbulence = 'sa'", &["flow.turbulence", "needs `flow.reynolds`"]),
        ("flow = { reynolds = 1e6, intensity = 0.01 }", &["flow.intensity", "sst"]),
        ("flow = { reynolds = 1e6, turbulence = 'sst', intensity = 5 }", &["flow.intensity"]),
        ("flow.viscosity_ratio = 3", &["flow.viscosity_ratio", "no turbulence model"]),
        ("flow.reynolds = 1e6\nfv.method = 'multigrid'", &["fv.method", "turbulence model"]),
        ("flow.cl = 0.5\nfv.time_step = 0.1", &["flow.cl", "steady"]),
        ("fv.end_time = 3", &["fv.end_time", "fv.time_step"]),
        ("fv.time_step = 0", &["fv.time_step"]),
        ("fv.start_from = 'nowhere'", &["nowhere"]),
        ("boundaries.airfoil = { isothermal = {} }", &["isothermal", "flow.reynolds"]),
        (
            "flow.reynolds = 99\nboundaries.airfoil = { isothermal.temperature = 300 }",
            &["isothermal.temperature", "times the free stream's"],
        ),
        (
            "boundaries.airfoil = { inlet.direction = [1, 0] }",
            &["inlet.direction", "into the mesh"],
        ),
        ("boundaries.airfoil = { outlet.mass_flow = -1 }", &["outlet.mass_flow"]),
        ("mesh.naca.digits = '26012'", &["mesh.naca.digits", "five digits"]),
        ("boundaries.wing = 'wall'", &["no boundary `wing`", "airfoil"]),
        ("mesh = { naca.cells = [16, 8, 2], shape = 'hexes' }", &["no condition for `y_"]),
    ] {
        let error = alone(&config(&[AEROFOIL, change]), |_| Ok(())).expect_err(change).to_string();
        assert!(parts.iter().all(|part| error.contains(part)), "{change}: {error}");
    }
}
