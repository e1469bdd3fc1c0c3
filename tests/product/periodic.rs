//! Periodic meshes from files, in both solvers.

use crate::harness::*;

/// A quarter of a disc of radius 1, in so many layers along z.
fn quarter_pipe(cells: usize, layers: usize) -> String {
    let (row, plane) = (cells + 1, (cells + 1) * (cells + 1));
    let point = |node: usize| {
        let [x, y] = [node % row, node / row % row].map(|nth| nth as f64 / cells as f64);
        format!(
            "{} {} {}\n",
            x * (1.0 - 0.5 * y * y).sqrt(),
            y * (1.0 - 0.5 * x * x).sqrt(),
            0.2 * (node / plane) as f64
        )
    };
    let quads = Vec::from_iter(
        (0..cells * cells)
            .map(|nth| nth + nth / cells)
            .map(|first| [first, first + 1, first + row + 1, first + row]),
    );
    let line = |kind: u8, nodes: &[usize]| {
        format!("{kind}{}\n", String::from_iter(nodes.iter().map(|node| format!(" {node}"))))
    };
    let above = |nodes: [usize; 4], layer: usize| nodes.map(|node| node + layer * plane);
    let hexes = (0..layers).flat_map(|layer| {
        quads
            .iter()
            .map(move |&quad| line(12, &[above(quad, layer), above(quad, layer + 1)].concat()))
    });
    let sides = |edges: &[[usize; 2]]| {
        let edges = edges.iter().flat_map(|&[first, step]| {
            (0..cells).map(move |nth| [first + nth * step, first + (nth + 1) * step])
        });
        Vec::from_iter(edges.flat_map(|[a, b]| {
            (0..layers).map(move |layer| line(9, &above([a, b, b + plane, a + plane], layer)))
        }))
    };
    let end = |layer| Vec::from_iter(quads.iter().map(|&quad| line(9, &above(quad, layer))));
    let markers = [
        ("start", sides(&[[0, 1]])),
        ("end", sides(&[[0, row]])),
        ("wall", sides(&[[cells, row], [cells * row, 1]])),
        ("low", end(0)),
        ("high", end(layers)),
    ];
    let markers = markers
        .map(|(name, faces)| {
            format!("MARKER_TAG= {name}\nMARKER_ELEMS= {}\n{}", faces.len(), faces.concat())
        })
        .concat();
    let (hexes, points) =
        (String::from_iter(hexes), String::from_iter((0..plane * (layers + 1)).map(point)));
    format!(
        "NDIME= 3\nNELEM= {}\n{hexes}NPOIN= {}\n{points}NMARK= 5\n{markers}",
        quads.len() * layers,
        plane * (layers + 1)
    )
}

#[test]
fn a_turning_pipe_has_its_flow_in_a_sector_that_holds_the_axis_and_resumes() {
    let scratch = Scratch::new();
    scratch.write("pipe.su2", quarter_pipe(12, 2));
    let mesh = "mesh = { file = 'pipe.su2', part_nodes = 64 }\n[boundaries]\nstart = 'periodic'\nend = 'periodic'\nhigh = 'periodic'\nwall.velocity = ['-y', 'x', 0]";
    // A mean speed of 1 takes a drop of 8 μ L / R², and carries π / 4.
    scratch.write("fem.toml", format!("fem = {{ viscosity = 0.1, time_step = 1, end_time = 16 }}\n{mesh}\nlow.periodic.flow_rate = 'pi / 4'\n{QUIET}"));
    scratch.write("fv.toml", format!("fv = {{}}\nflow = {{ mach = 0.1, reynolds = 10 }}\n{mesh}\nlow.periodic.pressure_drop = 0.00448\n{QUIET}"));
    for (case, name, expected) in
        [("fem", "low.pressure_drop", 0.32), ("fv", "high.mass_flow", std::f64::consts::FRAC_PI_4)]
    {
        let whole = scratch.summary(&format!("run {case}.toml"));
        assert!((result(&whole, name) / expected - 1.0).abs() < 0.015, "{whole}");
        for flags in ["--ranks 3 --steps 3", "--ranks 2"] {
            scratch.run(&format!("run {case}.toml --out {case} --resume {flags}")).succeeds();
        }
        assert_eq!(
            scratch.json(&format!("{case}/summary.json"))["state_hash"],
            whole["state_hash"]
        );
    }
}

#[test]
fn what_gmsh_calls_periodic_is_joined_unless_the_case_says_otherwise() {
    let scratch = Scratch::new();
    let nodes = String::from_iter(
        (0..18).map(|nth| format!("{} {} {} 0\n", nth + 1, nth % 2, f64::from(nth / 2) / 8.0)),
    );
    let quads = String::from_iter(
        (1..16).step_by(2).map(|n| format!("{n} 3 2 9 1 {n} {} {} {}\n", n + 1, n + 3, n + 2)),
    );
    let pairs = String::from_iter((1..18).step_by(2).map(|n| format!("{} {n}\n", n + 1)));
    let links = format!(
        "$Periodic\n1\n1 2 4\nAffine 1 0 0 1 0 1 0 0 0 0 1 0 0 0 0 1\n9\n{pairs}$EndPeriodic\n"
    );
    let head = "$MeshFormat\n2.2 0 8\n$EndMeshFormat\n$PhysicalNames\n1\n1 1 \"walls\"\n$EndPhysicalNames\n";
    scratch.write("strip.msh", format!("{head}$Nodes\n18\n{nodes}$EndNodes\n$Elements\n10\n{quads}20 1 2 1 1 1 2\n21 1 2 1 3 17 18\n$EndElements\n{links}"));
    scratch.write("strip.toml", "fem = { viscosity = 1, force = [12, 0] }\nmesh = { file = 'strip.msh', refine = 1, scale = 2 }\nboundaries.walls = 'wall'");
    // Its mean speed is f H² / 12 μ, and the mean square 1.2 times that squared.
    let energies = ["", "--set boundaries.unnamed=wall"].map(|flags| {
        result(&scratch.summary(&format!("run strip.toml {flags}")), "kinetic_energy")
    });
    assert!(
        (energies[0] / (0.6 * 16.0 * 4.0) - 1.0).abs() < 0.01 && energies[1] < 1e-12,
        "{energies:?}"
    );
}

/// The unit square in 16 by 16 cells, without a square of half its width whose low side is so many cells along x.
fn grain_at(first: usize) -> String {
    let is_fluid = |i: usize, j: usize| !((i + 16 - first) % 16 < 8 && (4..12).contains(&j));
    let cells = (0..256).filter(|nth| is_fluid(nth % 16, nth / 16)).map(|nth| nth + nth / 16);
    let cells = Vec::from_iter(
        cells.map(|node| format!("9 {node} {} {} {}\n", node + 1, node + 18, node + 17)),
    );
    let points = String::from_iter(
        (0..289)
            .map(|nth| format!("{} {}\n", f64::from(nth % 17) / 16.0, f64::from(nth / 17) / 16.0)),
    );
    let marker = |(name, start, step): (&str, usize, usize)| {
        let edges =
            (0..16).map(|nth| format!("3 {} {}\n", start + nth * step, start + (nth + 1) * step));
        format!("MARKER_TAG= {name}\nMARKER_ELEMS= 16\n{}", String::from_iter(edges))
    };
    let markers =
        [("left", 0, 17), ("right", 16, 17), ("low", 0, 1), ("high", 272, 1)].map(marker).concat();
    format!(
        "NDIME= 2\nNELEM= {}\n{}NPOIN= 289\n{points}NMARK= 4\n{markers}",
        cells.len(),
        cells.concat()
    )
}

#[test]
fn a_grain_takes_the_whole_drop_wherever_the_period_is_cut() {
    let scratch = Scratch::new();
    let mesh = "mesh = { file = 'grain.su2', refine = 2 }\n[boundaries]\nunnamed = 'wall'\nlow.periodic.with = 'high'\nright = 'periodic'\nleft.periodic";
    scratch.write(
        "fem.toml",
        format!("fem = {{ viscosity = 1, forces.speed = 1 }}\n{mesh}.pressure_drop = 1\n{QUIET}"),
    );
    scratch.write("fv.toml", format!("fv = {{}}\nflow = {{ mach = 0.1, reynolds = 100 }}\n{mesh}.pressure_drop = 0.007\n{QUIET}"));
    let drags = [4, 12].map(|first| {
        scratch.write("grain.su2", grain_at(first));
        ["fem", "fv"].map(|case| result(&scratch.summary(&format!("run {case}.toml")), "cd"))
    });
    // In fem the reference is the grain's width. In fv the drop is the dynamic pressure, and friction comes from coarse gradients.
    assert!(
        drags.iter().all(|[fem, fv]| (fem - 4.0).abs() < 1e-6 && (fv - 1.0).abs() < 0.1),
        "{drags:?}"
    );
    assert!((drags[0][1] - drags[1][1]).abs() < 1e-6, "{drags:?}");
}

/// One layer of a wedge of so many `degrees` about x, with a radius and a length of 1.
fn wedge(degrees: f64) -> String {
    let (sine, cosine) = (0.5 * degrees).to_radians().sin_cos();
    // Each station has a node on the axis, and then the two sides of eight rings.
    let point = |nth: u32| {
        let radius = f64::from((nth % 17).div_ceil(2)) / 8.0;
        format!(
            "{} {} {}\n",
            f64::from(nth / 17) / 6.0,
            radius * cosine,
            radius * sine * (2.0 * f64::from(nth % 17 % 2) - 1.0)
        )
    };
    let ring = |nth: u32| {
        if nth == 0 { vec![0, 1, 2] } else { vec![2 * nth - 1, 2 * nth + 1, 2 * nth + 2, 2 * nth] }
    };
    let line = |kind: u32, nodes: Vec<u32>| {
        format!("{kind}{}\n", String::from_iter(nodes.iter().map(|node| format!(" {node}"))))
    };
    let at =
        |station: u32, nodes: &[u32]| Vec::from_iter(nodes.iter().map(|node| node + 17 * station));
    let cells = String::from_iter((0..48).map(|nth| {
        line(
            if nth % 8 == 0 { 13 } else { 12 },
            [0, 1].map(|next| at(nth / 8 + next, &ring(nth % 8))).concat(),
        )
    }));
    let end = |station| {
        Vec::from_iter(
            (0..8).map(|nth| line(if nth == 0 { 5 } else { 9 }, at(station, &ring(nth)))),
        )
    };
    let wall = Vec::from_iter((0..6).map(|station| line(9, at(station, &[15, 16, 33, 32]))));
    let markers = [("in", end(0)), ("out", end(6)), ("wall", wall)].map(|(name, faces)| {
        format!("MARKER_TAG= {name}\nMARKER_ELEMS= {}\n{}", faces.len(), faces.concat())
    });
    format!(
        "NDIME= 3\nNELEM= 48\n{cells}NPOIN= 119\n{}NMARK= 3\n{}",
        String::from_iter((0..119).map(point)),
        markers.concat()
    )
}

#[test]
fn no_fluid_leaves_through_the_edge_of_a_thin_wedge() {
    let scratch = Scratch::new();
    scratch.write("wedge.su2", wedge(4.0));
    let boundaries =
        "in.inlet.flow_rate = 0.03, out = 'outlet', wall = 'wall', unnamed = 'symmetry'";
    scratch.write(
        "wedge.toml",
        format!(
            "fem.viscosity = 0.1\nmesh.file = 'wedge.su2'\nboundaries = {{ {boundaries} }}\n{QUIET}"
        ),
    );
    assert!((result(&scratch.summary("run wedge.toml"), "out.outflow") - 0.03).abs() < 1e-8);
}
