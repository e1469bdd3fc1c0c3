//! The flow under a lid, for any solver.

use haloflux::Result;

use super::table::columns;
use super::{Check, Trial};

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

/// Collective. The worst point of each line. The `tolerance` is a share of the lid's speed.
pub(super) fn compare_centre_lines(
    trial: &Trial,
    lines: &CentreLines,
    [edge, lid_speed]: [f64; 2],
    tolerance: f64,
) -> Result<Vec<Check>> {
    let line = |component: usize| {
        let along = 1 - component;
        // The ends of a line are on the walls, where the velocity is given and not computed.
        let rows: Vec<_> =
            lines[component].iter().filter(|row| row[0] > 0.0 && row[0] < 1.0).collect();
        let point =
            |row: &&[f64; 2]| [0, 1, 2].map(|axis| edge * if axis == along { row[0] } else { 0.5 });
        let ours = trial.probe("velocity", &rows.iter().map(point).collect::<Vec<_>>())?;
        Ok(Check::worst(rows.iter().zip(ours).map(|(&&[position, theirs], velocity)| {
            let what =
                format!("worst {}, at {} = {position}", ["u", "v"][component], ["x", "y"][along]);
            Check::new(what, velocity[component] / lid_speed, theirs, 1.0, tolerance)
        })))
    };
    (0..2).map(line).collect()
}
