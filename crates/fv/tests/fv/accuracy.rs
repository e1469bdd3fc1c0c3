use super::*;

#[test]
fn a_uniform_stream_stays_so_on_every_element_type() {
    let flat = ["triangles", "quads", "mixed"].map(|shape| (shape, &[23, 17][..]));
    let solid =
        ["tets", "pyramids", "prisms", "hexes", "mixed"].map(|shape| (shape, &[7, 6, 5][..]));
    for (shape, cells) in flat.into_iter().chain(solid) {
        let mut case = format!(
            "flow = {{ mach = 0.7, alpha = 21, sideslip = {} }}
             mesh = {{ box = {{ cells = {cells:?}, jitter = 0.2 }}, shape = '{shape}', part_nodes = 100 }}\n",
            13 * (cells.len() - 2)
        );
        for axis in &["x", "y", "z"][..cells.len()] {
            case += &format!(
                "boundaries.{axis}_min.farfield = {{}}\nboundaries.{axis}_max.farfield = {{}}\n"
            );
        }
        for method in ["", "fv.flux = 'roe'", "flow.reynolds = 100", "fv.smoother = 'explicit'"] {
            let drift = alone(&config(&[&case, method]), |flow| {
                let start = flow.nodes().next().unwrap().velocity;
                (0..10).try_for_each(|_| flow.cycle())?;
                let drifts = flow.nodes().flat_map(|gas| {
                    let [u, v, w] = [0, 1, 2].map(|axis| gas.velocity[axis] - start[axis]);
                    [gas.density - 1.0, gas.pressure - 1.0, u, v, w]
                });
                Ok(drifts.map(f64::abs).max_by(f64::total_cmp).unwrap())
            });
            assert!(*drift.as_ref().unwrap() < 2e-14, "{shape} {method}: {drift:?}");
        }
    }
}

#[test]
fn a_subsonic_aerofoil_has_the_lift_of_potential_flow_and_next_to_no_drag() {
    for flux in ["jst", "roe"] {
        let case = format!(
            "flow = {{ mach = 0.5, alpha = 1.25 }}
             mesh = {{ naca.cells = [256, 96], shape = 'quads' }}
             fv = {{ flux = '{flux}', residual_drop = 6 }}"
        );
        let (forces, _) = converged(&[AEROFOIL, &case], 300);
        // Vassberg and Jameson, J. Aircraft 47, 2010.
        assert!((forces.cl / 0.18 - 1.0).abs() < 0.03, "{flux}: {forces:?}");
        assert!(forces.cd.abs() < 1e-3 && forces.cm.abs() < 5e-3, "{flux}: {forces:?}");
    }
}

#[test]
fn a_mirrored_stream_has_mirrored_forces() {
    let [up, down] = [2, -2].map(|alpha| {
        converged(&[AEROFOIL, &format!("flow.alpha = {alpha}\nmesh.shape = 'quads'")], 400).0
    });
    assert!(up.cl > 0.3 && up.cm < -0.01, "{up:?}");
    let misses = [up.cl + down.cl, up.cd - down.cd, up.cm + down.cm];
    assert!(misses.iter().all(|miss| miss.abs() < 1e-6), "{up:?} {down:?}");
}

#[test]
fn a_wing_between_mirrors_has_the_forces_of_its_section() {
    let method = "fv = { flux = 'roe', residual_drop = 7 }\nflow.mach = 0.5";
    let (section, _) = converged(&[AEROFOIL, method, "mesh.shape = 'quads'"], 400);
    let span =
        "mesh = { naca = { cells = [64, 24, 2], span = 3 }, shape = 'hexes' }\nfv.forces.area = 3";
    let (wing, _) = converged(&[AEROFOIL, method, MIRRORS, span], 400);
    let misses = [wing.cl - section.cl, wing.cd - section.cd, wing.cm - section.cm, wing.cs];
    assert!(misses.iter().all(|miss| miss.abs() < 1e-5), "{wing:?} {section:?}");
}

#[test]
fn a_bow_shock_leaves_rayleighs_pitot_pressure() {
    let case = "flow.mach = 2\nflow.alpha = 0\nmesh = { naca = { cells = [192, 64], radius = 3 }, shape = 'quads' }";
    let config = config(&[AEROFOIL, case, "fv = { flux = 'roe', residual_drop = 4 }"]);
    let most = alone(&config, |flow| {
        flow.advance(300)?;
        Ok(flow.surface()?.iter().map(|at| at.cp).fold(0.0, f64::max))
    });
    let exact = (5.6404 - 1.0) / (0.7 * 4.0);
    assert!((most.as_ref().unwrap() / exact - 1.0).abs() < 0.03, "{most:?} against {exact}");
}

#[test]
fn the_units_of_the_mesh_do_not_matter() {
    let [small, large] = [1e-3, 1e3].map(|radius| {
        let case = format!(
            "flow = {{ mach = 0.3, reynolds = 20, length = {} }}
             mesh.ring = {{ cells = [96, 64], radii = [{radius:?}, {:?}] }}
             boundaries = {{ inner = 'wall', outer.farfield = {{}} }}",
            2.0 * radius,
            100.0 * radius
        );
        converged(&[&case], 400).0
    });
    // Dennis and Chang (J. Fluid Mech. 42, 1970) have 2.045 without compression.
    assert!((small.cd / 2.045 - 1.0).abs() < 0.05, "{small:?}");
    assert!((small.cd / large.cd - 1.0).abs() < 1e-6, "{small:?} {large:?}");
}

#[test]
fn a_coarse_cylinder_has_no_thrust_and_keeps_its_drag_in_slow_flow() {
    let cylinder = "flow.length = 2
        mesh.ring = { cells = [48, 32], radii = [1, 60] }
        boundaries = { inner = 'wall', outer.farfield = {} }
        fv.residual_drop = 6";
    let (inviscid, _) = converged(&[cylinder, "flow.mach = 0.3"], 300);
    assert!((0.0..0.05).contains(&inviscid.cd), "{inviscid:?}");
    let slow = "flow = { mach = 0.1, reynolds = 20 }\nmesh.shape = 'triangles'";
    let (viscous, _) = converged(&[cylinder, slow], 300);
    assert!((viscous.cd / 2.045 - 1.0).abs() < 0.05, "{viscous:?}");
}
