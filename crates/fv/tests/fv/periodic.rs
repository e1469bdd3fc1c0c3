use super::*;

/// A mean speed of 1 takes a drop of 12 γ M² L / Re.
pub const CHANNEL: &str = "
    flow = { mach = 0.1, reynolds = 10 }
    mesh = { box = { cells = [6, 32], size = [2, 1] }, part_nodes = 40 }
    boundaries = { x_min.periodic = { with = 'x_max', pressure_drop = 0.0336 }, y_min = 'wall', y_max = 'wall' }";

pub const RING: &str = "
    flow = { mach = 0.1, reynolds = 10 }
    mesh = { ring = { radii = [1, 2], cells = [96, 16] }, part_nodes = 64 }
    boundaries = { inner.velocity = ['-y', 'x'], outer = 'wall' }";

pub const SECTOR: &str =
    "mesh.ring = { cells = [16, 16], angle = 60 }\nboundaries.start.periodic.with = 'end'";

fn nodes(texts: &[&str], most: u64) -> Vec<haloflux_fv::NodeState> {
    let outcome = alone(&config(texts), |flow| {
        flow.advance(most)?;
        assert_eq!(flow.status().convergence, Some(Convergence::Reached), "{texts:?}");
        Ok(flow.nodes().collect())
    });
    outcome.unwrap()
}

#[test]
fn a_channel_has_poiseuilles_flow_and_keeps_its_mass() {
    for (change, most) in
        [("", 30), ("mesh.shape = 'triangles'", 30), ("fv.method = 'multigrid'", 400)]
    {
        for node in nodes(&[CHANNEL, change], most) {
            let y = node.point[1];
            assert!(
                (node.velocity[0] - 6.0 * y * (1.0 - y)).abs() < 3e-3
                    && (node.density - 1.0).abs() < 3e-3,
                "{change}: {node:?}"
            );
        }
    }
    assert_near(results(&[CHANNEL], 30)["x_max.mass_flow"], 1.0, 2e-3);
}

#[test]
fn a_sector_has_the_whole_rings_couette_flow() {
    let (whole, sector) = (nodes(&[RING], 40), nodes(&[RING, SECTOR], 40));
    assert_eq!(6 * sector.len(), whole.len());
    for node in sector {
        let ([x, y, _], [u, v, _]) = (node.point, node.velocity);
        let spin = (4.0 / (x * x + y * y) - 1.0) / 3.0;
        assert!((u + spin * y).hypot(v - spin * x) < 3e-3, "{node:?}");
        let same =
            whole.iter().find(|own| (own.point[0] - x).hypot(own.point[1] - y) < 1e-9).unwrap();
        assert!(
            (same.velocity[0] - u).hypot(same.velocity[1] - v) < 1e-6
                && (same.density - node.density).abs() < 1e-7,
            "{node:?} and {same:?}"
        );
    }
}

#[test]
fn a_node_on_the_seam_has_a_share_of_the_load_on_each_side() {
    let on = "fv.forces = { on = ['outer'], center = [0, 0] }";
    let surface =
        alone(&config(&[RING, SECTOR, on]), |flow| flow.advance(40).and_then(|()| flow.surface()))
            .unwrap();
    let (forces, at) = (converged(&[RING, SECTOR, on], 40).0, surface[0]);
    // The load is alike all round, so it acts on the chord of the arc, whose length is the radius.
    let friction = at.cf[0].hypot(at.cf[1]);
    assert_eq!(surface.len(), 17);
    let (sine, cosine) = 30f64.to_radians().sin_cos();
    assert_near(forces.cd, 2.0 * (at.cp * cosine - friction * sine), 2e-3);
    assert_near(forces.cl, 2.0 * (at.cp * sine + friction * cosine), 2e-3);

    // The pressure on a flat wall has no moment about its middle.
    let wall = "fv.forces = { on = ['y_min'], center = [1, 0] }
        boundaries = { x_min.periodic.pressure_drop = 0, y_max = { velocity = [3, 0] } }";
    let forces = converged(&[CHANNEL, wall], 40).0;
    assert!(forces.cl.abs() > 0.1 && forces.cm.abs() < 1e-6, "{forces:?}");
}
