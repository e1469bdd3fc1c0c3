//! Lets a run go on from a checkpoint whose defaults were worked out in another way.
//!
//! The populations only make sense with the cell, the step and the collision that made them. So
//! where the case leaves such a choice open, the checkpoint's is kept.

use std::collections::BTreeMap;

use haloflux_core::grid::BoxSide;

use super::problem::Problem;
use crate::config::{Collision, FlowSide, LbmConfig, Shape, Side, Voxels};
use crate::model::StencilKind;
use crate::shapes::DEFAULT_NAME;

type RecordedSettings = BTreeMap<String, String>;

/// The setting that the checkpoints of release 0.1.0 lack.
pub(crate) const EQUILIBRIUM: &str = "equilibrium";

/// Whether release 0.1.0 wrote these settings. Its populations carry the fluid's weight.
pub(crate) fn is_first_release(settings: &RecordedSettings) -> bool {
    !settings.contains_key(EQUILIBRIUM)
}

/// A checkpoint's settings in today's words. Release 0.1.0 knew no cut links and found the walls
/// otherwise, so only the solid cells of its checkpoints can be compared.
pub(crate) fn upgraded(
    recorded: &RecordedSettings,
    present: &RecordedSettings,
) -> RecordedSettings {
    let mut settings = recorded.clone();
    let curved = recorded.contains_key("curved_walls").then_some("curved_walls");
    for key in [EQUILIBRIUM, "cut_links"].into_iter().chain(curved) {
        let words = present.get(key).filter(|_| is_first_release(recorded));
        settings.extend(words.map(|words| (key.to_owned(), words.clone())));
    }
    settings
}

/// The config with a checkpoint's choices, where it makes none of its own.
pub(crate) fn with_defaults(
    config: &LbmConfig,
    problem: &Problem,
    [recorded, present]: [&RecordedSettings; 2],
) -> LbmConfig {
    let mut config = config.clone();
    let number = |key: &str| recorded.get(key).and_then(|words| words.parse::<f64>().ok());
    let words = |key: &str| recorded.get(key).map_or("", String::as_str);
    // The default `length` could be a width along which the flow repeats, or that of a tunnel's wall.
    if let (Some(cells), Some(cell), None) = (config.resolution, number("cell_size"), config.length)
        && problem.ratio == 1
    {
        let is_edge = |edge: f64| (edge - cells * cell).abs() <= 0.5 * problem.units.cell.min(cell);
        let edges = problem.extent().edges().map(|cells| cells * problem.units.cell);
        let of_solids = problem.bodies.edges().map(|cells| cells * problem.units.cell);
        let mut edges = config.size.clone().unwrap_or(edges.into()).into_iter().chain(of_solids);
        if cell != problem.units.cell && edges.any(is_edge) {
            (config.resolution, config.cell_size) = (None, Some(cell));
        }
    }
    config.recorded_step = number("time_step")
        .filter(|&step| step != problem.units.step)
        .map(|step| step / problem.ratio as f64);
    if problem.walls.are_modelled() && !recorded.contains_key("wall_model") {
        config.wall_model.get_or_insert(false);
    }
    let was_trt = words("collision") == "trt";
    if was_trt && config.collision == Collision::Auto && problem.collision == Collision::Cumulant {
        config.collision = Collision::Trt;
    }
    let was_d3q27_cumulant = words("stencil") == "D3Q27" && words("collision") == "cumulant";
    if was_d3q27_cumulant && problem.stencil == StencilKind::D3Q19 {
        config.stencil.get_or_insert(StencilKind::D3Q27);
    }
    for face in BoxSide::ALL {
        let (words, mut side) = (words(&format!("sides.{face}")), config.side(face).clone());
        if let Side::Outlet(outlet) = &mut side {
            outlet.absorbing = outlet.absorbing.or(Some(words.contains("absorbing ")));
            outlet.normal = outlet.normal.or(Some(words.contains("normal ")));
            config.sides.set(face, side);
        }
    }
    // The default body could include the walls of the tunnel.
    let is_all_one = words("forces").contains(&format!(" on {DEFAULT_NAME} about "));
    let differs = ["solids", "forces"].iter().any(|&key| recorded.get(key) != present.get(key));
    if is_all_one && differs && config.solids.iter().all(|solid| solid.name.is_none()) {
        for solid in config.solids.iter_mut().filter(|solid| solid.flow == FlowSide::Around) {
            let fills_the_grid = matches!(solid.shape, Shape::Voxels(Voxels { shape: None, .. }));
            solid.name = (!fills_the_grid).then(|| DEFAULT_NAME.into());
        }
    }
    config
}
