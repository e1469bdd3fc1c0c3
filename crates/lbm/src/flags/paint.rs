//! Marks the cells of one solid, and tells if it does not fit its domain.

use haloflux_core::grid::{Domain, Field, Grid};
use haloflux_core::{Error, Result};
use haloflux_input::phrases::short;
use haloflux_run::Context;

use crate::model::FLUID;
use crate::setup::Problem;
use crate::shapes::{Body, Form, voxels};

/// A surface that is so many times as long as its domain is likely in another unit. A file in
/// millimetres is a thousand times too large, and a body is seldom under a hundredth of its tunnel.
const DWARFING: f64 = 10.0;

/// Collective. Marks the body's cells, and returns their number and the warnings about it.
pub(super) fn paint(
    context: &Context,
    (grid, problem): (&Grid, &Problem),
    body: &Body,
    solid: &mut Field<u8>,
) -> Result<(u64, Vec<String>)> {
    let (domain, mut covered) = (&problem.domain, 0);
    let all_cells = domain.region().len() as u64;
    if let Form::Filling(sample) = &body.form {
        let warning = voxels::paint(context, grid, sample, body.mark, solid)?;
        return Ok((all_cells, warning.into_iter().collect()));
    }
    context.comm.agree(body.cover(domain, grid.chunk().cells, |run| {
        covered += run.len() as u64;
        for cell in solid.row_mut(0, run) {
            *cell = if body.is_duct() { FLUID } else { (*cell).max(body.mark) };
        }
    }))?;
    let (covered, mut warnings) = (context.comm.total(covered)?, Vec::new());
    if problem.level > 0 {
        return Ok((covered, warnings));
    }
    if covered == if body.is_duct() { 0 } else { all_cells } {
        let problem = format!("this solid leaves no fluid cell: {}", extent(body, domain));
        return Err(Error::setting("scale", problem));
    }
    if covered > 0 && !matches!(body.form, Form::Convex(_)) && outgrows(body, domain) {
        warnings.push(format!(
            "dwarfs the domain, and covers {:.0}% of its cells: {}",
            100.0 * covered as f64 / all_cells as f64,
            extent(body, domain)
        ));
    }
    if let Form::Stl(stl) = &body.form
        && let Some(report) = stl.surface.open_edges_report()
    {
        warnings.push(format!(
            "has {report}, in the file's lengths. Each hole is covered flat: check the preview"
        ));
    }
    Ok((covered, warnings))
}

/// Whether a body is far longer than the domain, and far wider too: a long pipe or wing is not.
fn outgrows(body: &Body, domain: &Domain) -> bool {
    let (edges, size) = (body.bounds().edges(), domain.shape().map(|cells| cells as f64));
    let longest = size.into_iter().fold(0.0, f64::max);
    let beyond = |times: f64| {
        edges[..domain.dimensions()].iter().filter(|&&edge| edge > times * longest).count()
    };
    beyond(DWARFING) >= 1 && beyond(1.0) >= 2 || beyond(DWARFING * DWARFING) >= 1
}

/// Where a body and the domain lie, in words, with the likely cause if a file's size is far off.
pub(super) fn extent(body: &Body, domain: &Domain) -> String {
    let (bounds, units) = (body.bounds(), &body.units);
    let size = domain.shape().map(|cells| cells as f64);
    let [from, to, start, end] =
        [bounds.min, bounds.max, [0.0; 3], size].map(|point| units.place(point));
    let longest = size.into_iter().fold(0.0, f64::max);
    let cause = match body.form {
        Form::Convex(_) => "",
        _ if bounds.longest_edge() > longest => {
            ". Check the unit of its file: one in millimetres needs `scale = 0.001`"
        }
        _ if bounds.longest_edge() < 2.0 => ". Check the unit of its file, and its `scale`",
        _ => "",
    };
    format!(
        "it reaches from {from} to {to}, the domain from {start} to {end}, and a cell is {}{} wide{cause}",
        short(units.cell),
        units.named(" m", "")
    )
}
