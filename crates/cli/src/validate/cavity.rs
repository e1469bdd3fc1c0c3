//! The flow under a lid, for any solver.

use haloflux_core::Result;
use haloflux_io::picture::{Curve, Panel, Stroke};

use super::table::columns;
use super::{Check, FinishedCase, Trials};

/// u along y and v along x, as positions and speeds in a unit box with a lid of speed 1.
pub(super) type CentreLines = [Vec<[f64; 2]>; 2];

pub(super) fn ghia(reynolds: u32) -> CentreLines {
    let u = columns(include_str!("reference/ghia1982_u.csv"), ["y", &format!("u_re{reynolds}")]);
    let mut v =
        columns(include_str!("reference/ghia1982_v.csv"), ["x", &format!("v_re{reynolds}")]);
    // A misprint in the paper, which breaks its smooth profile.
    v.retain(|&[x, _]| (reynolds, x) != (400, 0.9063));
    [u, v]
}

/// Collective. The worst point of each line, and the validation's plot. The
/// `tolerance` is a share of the lid's speed.
pub(super) fn compare_centre_lines(
    trials: &Trials,
    trial: &FinishedCase,
    lines: &CentreLines,
    [edge, lid_speed]: [f64; 2],
    tolerance: f64,
) -> Result<Vec<Check>> {
    let (mut checks, mut panels) = (Vec::new(), Vec::new());
    for (component, line) in lines.iter().enumerate() {
        let (speed, axis) = (["u", "v"][component], ["y", "x"][component]);
        let ours = |positions: &[f64]| {
            let point = |position: &f64| {
                [0, 1, 2].map(|along| edge * if along == 1 - component { *position } else { 0.5 })
            };
            let velocities =
                trial.probe("velocity", &Vec::from_iter(positions.iter().map(point)))?;
            Result::Ok(Vec::from_iter(velocities.iter().map(|ours| ours[component] / lid_speed)))
        };
        // The ends of a line are on the walls, where the velocity is given and not computed.
        let rows = Vec::from_iter(line.iter().copied().filter(|row| row[0] > 0.0 && row[0] < 1.0));
        let found = ours(&Vec::from_iter(rows.iter().map(|row| row[0])))?;
        checks.push(Check::worst(rows.iter().zip(found).map(|(&[position, theirs], ours)| {
            let what = format!("worst {speed}, at {axis} = {position}");
            Check::absolute(what, ours, theirs, tolerance)
        })));
        let positions = Vec::from_iter((1..100).map(|nth| f64::from(nth) / 100.0));
        let profile =
            positions.iter().zip(ours(&positions)?).map(|(&position, ours)| [position, ours]);
        let curves = vec![
            Curve::new("haloflux", Stroke::Line, profile),
            Curve::new("published", Stroke::Marks, rows),
        ];
        panels.push(Panel::new(axis, format!("{speed} over the lid's speed"), curves));
    }
    trials.draw(&format!("{}: the centre lines under a lid", trials.name), panels)?;
    Ok(checks)
}
