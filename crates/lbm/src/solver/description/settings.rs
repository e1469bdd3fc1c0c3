//! The words by which a checkpoint knows its case. They never change, and what is not in use is left out.

use std::collections::BTreeMap;

use haloflux_core::grid::{Axis, BoxSide, Region};
use haloflux_core::space::sum;
use haloflux_input::{Expression, VectorExpression};
use haloflux_run::scalars::Scalar;

use crate::config::LbmConfig;
use crate::setup::recorded::EQUILIBRIUM;
use crate::setup::{Condition, Outflow};
use crate::shapes::Mover;
use crate::solver::built::Built;
use crate::solver::patch::PatchFlow;

pub(super) fn settings(config: &LbmConfig, built: Built) -> BTreeMap<String, String> {
    let (PatchFlow { problem, fluid, geometry, .. }, surfaces) =
        (&built.patches[0], &built.surfaces[0]);
    let (domain, units) = (&problem.domain, &problem.units);
    let vector = |vector: &[f64]| {
        let is_used = vector.iter().any(|&along| along != 0.0);
        is_used.then(|| format!("{:?}", &vector[..domain.dimensions()]))
    };
    let formulas = |formulas: &[Expression]| match formulas.constant() {
        Some(numbers) => vector(&numbers),
        None => Some(formulas.listed()),
    };
    let periodic =
        Axis::ALL.iter().filter(|axis| domain.is_periodic(axis.index())).map(Axis::to_string);
    let solid_cells = built.hierarchy.levels.uncovered_cells(0) as u64 - geometry.fluid_cells;
    let sponge = problem.sponge.as_ref().map(|sponge| {
        let faces = Vec::from_iter(sponge.faces.iter().map(BoxSide::to_string)).join(", ");
        format!("{} cells at {faces}, with the viscosity {}", sponge.thickness, sponge.viscosity)
    });
    let forces = problem.sampling.as_ref().map(|sampling| {
        let body = |(nth, name)| {
            format!("{name} about {:?}", &problem.bodies.pivot(nth)[..domain.dimensions()])
        };
        let bodies = Vec::from_iter(problem.bodies.names.iter().enumerate().map(body));
        format!("every {} steps on {}", sampling.every, bodies.join(", "))
    });
    let solids = format!("{solid_cells} cells, with the hash {}", geometry.hash);
    let curved_walls = format!("interpolated, with the hash {}", surfaces.hash);
    let settings = [
        ("cells", Some(domain.to_string())),
        ("periodic", Some(periodic.collect::<Vec<_>>().join(", ")).filter(|axes| !axes.is_empty())),
        ("stencil", Some(format!("{:?}", problem.stencil))),
        ("precision", Some(format!("{:?}", config.precision).to_lowercase())),
        ("collision", Some(format!("{:?}", problem.collision).to_lowercase())),
        (EQUILIBRIUM, Some("incompressible".into())),
        ("tau", Some(fluid.tau.to_string())),
        ("magic", problem.magic.map(|magic| magic.to_string())),
        ("smagorinsky", problem.smagorinsky.map(|constant| constant.to_string())),
        (
            "wall_model",
            problem.walls.are_modelled().then(|| {
                config.wall_layer.map_or("on".into(), |depth| format!("to a depth of {depth}"))
            }),
        ),
        ("force", vector(&sum(fluid.force, problem.weight.force))),
        ("gravity", vector(&problem.gravity).filter(|_| !problem.bodies.movers.is_empty())),
        ("darcy_flow", config.darcy_flow.map(|axis| axis.to_string())),
        ("cell_size", problem.cell_size.map(|size| format!("{size:?}"))),
        ("time_step", units.is_si.then(|| format!("{:?}", units.step))),
        ("density", units.is_si.then(|| units.density.to_string())),
        ("origin", vector(&units.origin)),
        ("initial.velocity", config.initial.velocity.as_deref().and_then(formulas)),
        ("initial.pressure", config.initial.pressure.as_ref().map(Expression::to_string)),
        ("initial.taylor_green", config.initial.taylor_green.map(|speed| speed.to_string())),
        ("solids", (solid_cells > 0).then_some(solids)),
        ("curved_walls", problem.bodies.are_curved.then_some(curved_walls)),
        ("cut_links", surfaces.hash_of_cuts.map(|hash| format!("with the hash {hash}"))),
        ("sponge", sponge),
        ("forces", forces),
        ("frozen_flow", config.frozen_flow.then(|| "true".into())),
        (
            "ambient",
            problem.scalars.heat().map(|_| {
                format!(
                    "{:?}, with no lift at {:?}",
                    problem.scalars.datum, problem.scalars.neutral
                )
            }),
        ),
    ];
    let round_trip = |pressure| units.pressure_at(units.excess_at(pressure)).to_string();
    let keys = BoxSide::ALL.map(|face| format!("sides.{face}")).into_iter();
    let keys = keys.chain(
        problem
            .bodies
            .caps
            .iter()
            .map(|cap| format!("{} at {}", cap.key(), units.place(cap.centroid))),
    );
    let sides = keys.zip(problem.conditions()).map(|(key, condition)| {
        let words = match condition {
            Condition::Wall(velocity) => {
                return (format!("{key}.velocity"), vector(velocity));
            }
            Condition::Slip => "slip".into(),
            Condition::Inlet(inflow) => format!(
                "{:?} inlet of {}{}, with a ramp of {} steps",
                inflow.profile,
                if inflow.is_flow_rate { "the flow rate " } else { "" },
                formulas(&inflow.velocity).unwrap_or("0".into()),
                inflow.ramp_steps
            )
            .to_lowercase(),
            Condition::Outlet(Outflow { pressure, is_absorbing, is_normal, .. }) => format!(
                "{}{}outlet at {}",
                if *is_absorbing { "absorbing " } else { "" },
                if *is_normal { "normal " } else { "" },
                pressure.constant().map_or(pressure.to_string(), round_trip)
            ),
        };
        let eddies = condition.inflow().and_then(|inflow| inflow.turbulence);
        let eddies =
            eddies.map(|own| format!(", and eddies of {} on {} cells", own.intensity, own.scale));
        (key, Some(words + &eddies.unwrap_or_default()))
    });
    let patches = built.patches.iter().zip(built.surfaces).enumerate().skip(1).map(
        |(nth, (patch, surfaces))| {
            let (Region { lo, hi }, level) =
                (patch.grid.decomposition().window(), patch.problem.level);
            let hashes = format!("{} and {}", patch.geometry.hash, surfaces.hash);
            (
                format!("patch {nth}"),
                Some(format!("level {level} from {lo:?} to {hi:?}, with the hashes {hashes}")),
            )
        },
    );
    let all = settings
        .into_iter()
        .map(|(key, value)| (key.to_owned(), value))
        .chain(sides)
        .chain(patches);
    let mut by_key = BTreeMap::new();
    by_key.extend(all.filter_map(|(key, value)| Some((key, value?))));
    by_key.extend(problem.scalars.all.iter().flat_map(Scalar::settings));
    by_key.extend(problem.bodies.moving().map(Mover::setting));
    by_key
}
