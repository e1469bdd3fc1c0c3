//! The files of the surface: its table, and the plot of its pressure.

use std::fmt::Write;

use haloflux_core::Result;
use haloflux_core::comm::Comm;
use haloflux_core::sorting::sort_by;
use haloflux_core::space::{Bounds, dot};
use haloflux_io::picture::{Curve, Figure, Panel, Scale, Stroke};
use haloflux_io::text_cell;
use haloflux_mesh::Subdomain;

use crate::SurfacePoint;
use crate::problem::Problem;

pub(crate) const FILES: [&str; 2] = ["surface.csv", "cp.png"];

/// Where a 3D body is cut, in shares of its span.
const STATIONS: [f64; 4] = [0.2, 0.45, 0.7, 0.9];

/// Collective. The points of all ranks on rank 0, part by part.
pub(crate) fn gathered(comm: &dyn Comm, own: &[SurfacePoint]) -> Result<Vec<SurfacePoint>> {
    let flat = |at: &SurfacePoint| {
        [[at.patch as f64, at.cp, 0.0], [at.y_plus, at.heat_flux, 0.0], at.point, at.normal, at.cf]
    };
    let mut points = Vec::new();
    for list in comm.gather(&Vec::from_iter(own.iter().map(flat)))? {
        for [[patch, cp, _], [y_plus, heat_flux, _], point, normal, cf] in list {
            points.push(SurfacePoint {
                patch: patch as usize,
                point,
                normal,
                cp,
                cf,
                y_plus,
                heat_flux,
            });
        }
    }
    Ok(points)
}

pub(crate) fn table(problem: &Problem, points: &[SurfacePoint], has_heading: bool) -> String {
    let axes = problem.dimensions();
    let frictions = if problem.stream.gas.viscosity.is_some() { axes } else { 0 };
    let named =
        |prefix, count| ["x", "y", "z"].map(|axis| format!(",{prefix}{axis}"))[..count].concat();
    let [position, cf, area] = [named("", axes), named("cf_", frictions), named("area_", axes)];
    let turbulent = usize::from(problem.stream.turbulence.is_some());
    let heated = usize::from(problem.has_heated_wall());
    let (y_plus, heat_flux) = (",y_plus".repeat(turbulent), ",heat_flux".repeat(heated));
    let mut text =
        format!("boundary{position},cp{cf}{area}{y_plus}{heat_flux}\n").repeat(has_heading.into());
    for at in points {
        text += &text_cell(&problem.names[at.patch]);
        let columns = [
            &at.point[..axes],
            &[at.cp],
            &at.cf[..frictions],
            &at.normal[..axes],
            &[at.y_plus][..turbulent],
            &[at.heat_flux][..heated],
        ];
        for value in columns.concat() {
            write!(text, ",{:e}", value + 0.0).expect("a string takes all");
        }
        text.push('\n');
    }
    text
}

/// Collective. For each station of a 3D body, on rank 0: x and cp where the edges of its surface
/// cross that plane.
pub(crate) fn sections(
    comm: &dyn Comm,
    (problem, subdomain, body): (&Problem, &Subdomain, Bounds),
    cp: impl Fn(usize) -> f64,
) -> Result<Vec<Panel>> {
    let axis = if problem.stream.up[1] == 0.0 { 1 } else { 2 };
    let faces = subdomain.faces.iter().filter(|face| problem.is_measured[face.patch as usize]);
    let edges = faces.flat_map(|face| {
        let corners = face.corners();
        (0..corners.len()).map(|nth| [nth, (nth + 1) % corners.len()].map(|n| corners[n] as usize))
    });
    let section = |share: f64| {
        let plane = body.min[axis] + share * body.edges()[axis];
        let crossing = |[from, to]: [usize; 2]| {
            let [start, end] = [from, to].map(|node| subdomain.points[node]);
            let share = (plane - start[axis]) / (end[axis] - start[axis]);
            let between = |start: f64, end: f64| start + share * (end - start);
            (from < subdomain.owned() && (0.0..1.0).contains(&share))
                .then(|| [between(start[0], end[0]), between(cp(from), cp(to))])
        };
        let mut points = comm.gather(&Vec::from_iter(edges.clone().filter_map(crossing)))?.concat();
        sort_by(&mut points, |one, other| {
            one[0].total_cmp(&other[0]).then(one[1].total_cmp(&other[1]))
        });
        let name = format!("{} = {plane:.3}", ["x", "y", "z"][axis]);
        Ok(pressure_panel(vec![Curve::new("", Stroke::Marks, points)]).headed(name))
    };
    STATIONS.into_iter().map(section).collect()
}

/// A 3D body is shown by its `sections`, and a 2D one by its upper and lower sides.
pub(crate) fn plot(
    title: &str,
    problem: &Problem,
    points: &[SurfacePoint],
    sections: Vec<Panel>,
) -> Result<Vec<u8>> {
    let sides = |value: fn(&SurfacePoint) -> f64| {
        let side = |(name, is_upper)| {
            let own =
                points.iter().filter(|at| (dot(at.normal, problem.stream.up) >= 0.0) == is_upper);
            let own = Vec::from_iter(own.map(|at| [at.point[0], value(at)]));
            (!own.is_empty()).then(|| Curve::new(name, Stroke::Marks, own))
        };
        Vec::from_iter([("upper side", true), ("lower side", false)].into_iter().filter_map(side))
    };
    let mut panels = sections;
    if panels.is_empty() {
        panels.push(pressure_panel(sides(|at| at.cp)));
        if problem.stream.gas.viscosity.is_some() {
            panels.push(Panel::new("x", "cf along x", sides(|at| at.cf[0])));
        }
    }
    Figure::new(title, panels).to_png()
}

fn pressure_panel(curves: Vec<Curve>) -> Panel {
    Panel::scaled(("x", Scale::Linear), ("cp", Scale::Falling), curves)
}
