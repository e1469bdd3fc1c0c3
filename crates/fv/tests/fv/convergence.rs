use super::*;

#[test]
fn every_way_to_converge_ends_on_one_flow() {
    let (usual, _) = converged(&[AEROFOIL], 150);
    for (method, most) in [
        ("fv.cycle = 'v'", 400),
        ("fv.levels = 1", 2000),
        ("fv.smoother = 'explicit'", 2000),
        ("mesh.part_nodes = 40", 400),
        ("fv.method = 'newton'", 60),
    ] {
        let (other, _) = converged(&[AEROFOIL, method], most);
        assert!(
            (other.cl - usual.cl).abs() < 1e-6 && (other.cd - usual.cd).abs() < 1e-7,
            "{method}"
        );
    }
}

#[test]
fn multigrid_saves_most_cycles_of_the_explicit_smoother() {
    let method = "fv = { smoother = 'explicit', residual_drop = 5 }";
    let [many, one] =
        ["", "fv.levels = 1"].map(|levels| converged(&[AEROFOIL, method, levels], 20_000).1);
    assert!(6 * many < one, "{many} against {one}");
}

#[test]
fn the_defaults_converge_from_slow_to_supersonic_streams() {
    for flow in [
        "mach = 0.15, alpha = 5",
        "mach = 0.5, alpha = 0",
        "mach = 0.85, alpha = 1",
        "mach = 0.95, alpha = 0",
        "mach = 1.2, alpha = 7",
        "mach = 3, alpha = 2",
        "mach = 0.8, alpha = 10, reynolds = 500",
        "mach = 0.5, alpha = 0, reynolds = 5000",
    ] {
        for shape in ["triangles", "quads"] {
            let case = format!("flow = {{ {flow} }}\nmesh.shape = '{shape}'");
            converged(&[AEROFOIL, &case, "fv.residual_drop = 6"], 500);
        }
    }
}

#[test]
fn both_fluxes_and_smoothers_converge_on_a_strong_bow_shock() {
    for flux in ["jst", "roe"] {
        for smoother in ["implicit", "explicit"] {
            let method = format!("fv = {{ flux = '{flux}', smoother = '{smoother}' }}");
            converged(&[AEROFOIL, "flow.mach = 3\nfv.residual_drop = 6", &method], 1000);
        }
    }
}

#[test]
fn multigrid_converges_on_flat_cells_and_between_close_mirrors() {
    for mesh in [
        "naca.cells = [48, 16, 6], shape = 'tets'",
        "naca = { cells = [64, 24, 2], span = 3 }, shape = 'hexes'",
        "naca = { cells = [64, 24, 2], span = 0.2 }, shape = 'prisms'",
    ] {
        let case = format!("mesh = {{ {mesh} }}\nfv.residual_drop = 5");
        converged(&[AEROFOIL, MIRRORS, &case], 500);
    }
}

#[test]
fn a_blow_up_names_its_place_and_a_remedy() {
    let config = config(&[AEROFOIL, "flow = { mach = 20, alpha = 40 }\nfv.cfl = 1000"]);
    let error = alone(&config, |flow| {
        flow.advance(2000)?;
        flow.diagnose().map(drop)
    });
    let message = error.unwrap_err().to_string();
    assert!(message.contains("density") && message.contains("fv.cfl"), "{message}");
}

#[test]
fn a_stall_on_crude_levels_is_overcome() {
    let case = "flow = { mach = 0.5, alpha = 0, reynolds = 5000 }
        mesh = { naca.cells = [192, 64], shape = 'quads' }
        fv = { residual_drop = 5, method = 'multigrid' }";
    let (forces, _) = converged(&[AEROFOIL, case], 200);
    assert!(forces.cl.abs() < 1e-4, "{forces:?}");
}

#[test]
fn slow_flow_has_the_drag_and_the_cycles_of_mach_three_tenths() {
    let run = |mach: f64| {
        let case = format!(
            "flow = {{ mach = {mach}, alpha = 2 }}\nmesh = {{ naca.cells = [96, 32], shape = 'quads' }}"
        );
        converged(&[AEROFOIL, &case], 200)
    };
    let (fast, cycles) = run(0.3);
    for mach in [0.02, 0.002] {
        let (slow, own) = run(mach);
        assert!(slow.cd < 1.1 * fast.cd && 2 * own < 3 * cycles, "{slow:?} in {own} cycles");
        // Prandtl and Glauert's rule.
        assert!((slow.cl / fast.cl / 0.91_f64.sqrt() - 1.0).abs() < 0.01, "{slow:?} {fast:?}");
    }
}

#[test]
fn a_blunt_body_converges_up_to_mach_ten() {
    let cylinder = "mesh.ring = { cells = [48, 24], radii = [0.5, 6] }
        boundaries = { inner = 'wall', outer.farfield = {} }
        fv.residual_drop = 6";
    for flow in ["mach = 10", "mach = 3, reynolds = 1000", "mach = 10, reynolds = 1000"] {
        let (forces, _) = converged(&[cylinder, &format!("flow = {{ {flow} }}")], 600);
        // Newton's law of impact gives 1.22, and friction and the wake add to it.
        assert!((1.15..1.55).contains(&forces.cd) && forces.cl.abs() < 1e-2, "{flow}: {forces:?}");
    }
}

#[test]
fn a_bow_shock_that_is_still_forming_is_no_stall() {
    let cylinder = "mesh.ring = { cells = [96, 48], radii = [0.5, 6] }
        boundaries = { inner = 'wall', outer.farfield = {} }
        flow.mach = 5
        fv.residual_drop = 4";
    // Fixed levels rule out every fallback.
    let [usual, plain] = ["", "fv.levels = 9"].map(|method| converged(&[cylinder, method], 400));
    assert_eq!((usual.0.cd, usual.1), (plain.0.cd, plain.1));
}

#[test]
fn a_lift_is_held_by_both_methods() {
    for method in ["multigrid", "newton"] {
        let case = format!("flow = {{ mach = 0.5, cl = 0.6 }}\nfv.method = '{method}'");
        let outcome = results(&[AEROFOIL, &case], 600);
        let plain = format!("flow = {{ mach = 0.5, alpha = {:?} }}", outcome["alpha"]);
        let (forces, _) = converged(&[AEROFOIL, &plain], 300);
        assert!(
            (forces.cl - 0.6).abs() < 1e-5 && (forces.cd - outcome["cd"]).abs() < 1e-7,
            "{forces:?}"
        );
    }
}
