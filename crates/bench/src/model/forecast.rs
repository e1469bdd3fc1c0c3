//! A problem's predicted scaling, as tables and plots.

use haloflux_core::grid::Domain;
use haloflux_core::{Error, Result};
use haloflux_input::phrases::in_bytes;
use haloflux_io::picture::{Curve, Panel, Scale, Stroke};
use haloflux_run::{Blueprint, Context};

use super::{Allocation, MachineProfile, StepCost, StudyModel};
use crate::lab::scaled_shape;
use crate::report::{Sheet, cells, figures};
use crate::{Finding, Subject};

/// What is to be predicted.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Question {
    /// The rank counts.
    pub ranks: Vec<usize>,
    /// Whether the grid grows with the ranks, from its own size on the fewest.
    pub is_weak: bool,
    /// How the ranks use the machine.
    pub allocation: Allocation,
}

/// Collective. Prices the steps of `subject` on the machine of `profile`. It sets nothing up.
pub fn predict(
    context: &Context,
    subject: &Subject,
    profile: &MachineProfile,
    question: &Question,
) -> Result<Finding> {
    let mut counts = question.ranks.clone();
    counts.sort_unstable();
    counts.dedup();
    let &fewest = counts.first().ok_or_else(|| Error::Input("no rank count is given".into()))?;
    let outline = subject.blueprint.outline(context)?;
    let price = |ranks: usize, allocation: &Allocation| match question.is_weak {
        false => StepCost::by_decomposition(&outline, profile, allocation, ranks),
        true => {
            let grown = grown(&*subject.blueprint, &outline.domain, ranks as f64 / fewest as f64)?;
            StepCost::by_decomposition(&grown.outline(context)?, profile, allocation, ranks)
        }
    };
    let (mut costs, mut choices) = (Vec::new(), Vec::new());
    for &ranks in &counts {
        choices = price(ranks, &question.allocation)?;
        costs.push(choices[0].clone());
    }
    // Memory-bound codes scale by nodes and not by cores, so a full node is the measure.
    let per_node = question.allocation.ranks_per_node(profile)?;
    let mut any_cut = question.allocation;
    any_cut.tuning.split = Default::default();
    let has_nodes = counts.last().is_some_and(|&most| most > per_node);
    let node = if has_nodes { Some(price(per_node, &any_cut)?.swap_remove(0)) } else { None };
    let first = (fewest < per_node || !has_nodes).then(|| costs[0].clone());
    let bases = Bases(first.into_iter().chain(node).collect());

    let kind = if question.is_weak { "Weak" } else { "Strong" };
    let mut finding = Finding {
        name: "predict",
        sheets: vec![steps(&costs, &bases), parts(&costs), decompositions(&choices)],
        notes: notes(&costs, profile, per_node),
        ..Finding::new(
            format!("{kind} scaling of {} on {}, predicted", subject.name, profile.name),
            "The solver's own exchange plans, memory traffic and arithmetic, priced with the profile. Checks and output are left out.",
        )
    };
    if !subject.blueprint.routines().is_empty() {
        finding.note("A step here is one iteration of the linear solver, with its share of the work between solves.");
    }
    let certain = costs.iter().take_while(|cost| cost.extrapolations.is_empty()).count();
    let curve = |name: &str, value: &dyn Fn(&StepCost) -> f64| {
        let points = costs.iter().map(|cost| [cost.ranks as f64, value(cost)]);
        Curve::new(name, Stroke::MarkedLine, points).dashed_after(certain)
    };
    let base = &bases.0[bases.0.len() - 1];
    let ideal = costs.iter().map(|cost| {
        [cost.ranks as f64, 1e-6 * base.speed() * cost.ranks as f64 / base.ranks as f64]
    });
    let mut speeds = vec![
        curve("haloflux", &|cost| 1e-6 * cost.speed()),
        Curve::new("ideal", Stroke::Line, ideal),
    ];
    if outline.description.solver == "lbm" && outline.domain.dimensions() == 3 {
        let models =
            costs.iter().map(|cost| StudyModel::of(profile, &question.allocation, cost.ranks));
        let study: Vec<_> = costs.iter().zip(models.collect::<Result<Vec<_>>>()?).collect();
        let points = study.iter().map(|(cost, model)| {
            [cost.ranks as f64, 1e-6 * cost.cells / model.step_seconds(cost.cells, cost.ranks)]
        });
        speeds.push(Curve::new("the study's code", Stroke::MarkedLine, points).dashed_after(0));
        finding.sheets.push(closed_form(&study));
    }
    let remark = if certain < costs.len() { " (dashed or hollow: extrapolated)" } else { "" };
    let across = (&format!("ranks{remark}"), Scale::Doubling);
    let parts = PARTS[..5].iter().filter(|(_, part)| costs.iter().any(|cost| part(cost) > 0.0));
    let times = parts.map(|(name, part)| curve(name, &|cost| 1e3 * part(cost)));
    let efficiencies = (0..bases.0.len()).map(|nth| {
        curve(&bases.name(nth), &|cost| bases.efficiency(nth, cost).unwrap_or(f64::NAN))
    });
    let memory = vec![curve("", &|cost| 1e-6 * cost.memory_bytes as f64)];
    finding.panels = vec![
        Panel::scaled(across, ("million updates/s", Scale::Log), speeds),
        Panel::scaled(across, ("ms a step", Scale::Log), times.collect()),
        Panel::scaled(across, ("efficiency (%)", Scale::FromZero), efficiencies.collect()),
        Panel::scaled(across, ("memory a rank (MB)", Scale::Log), memory),
    ];
    Ok(finding)
}

fn grown(blueprint: &dyn Blueprint, domain: &Domain, factor: f64) -> Result<Box<dyn Blueprint>> {
    let shape = scaled_shape(domain, factor * domain.region().len() as f64);
    Domain::bounded(&shape).map_err(|cause| {
        Error::Input(format!("the case cannot grow {} times: {cause}", figures(factor)))
    })?;
    blueprint.with_cells(shape).ok_or_else(|| {
        Error::Input("the case has no weak scaling, because its bodies fix its size".into())
    })
}

type CostPart = (&'static str, fn(&StepCost) -> f64);

const PARTS: [CostPart; 6] = [
    ("computing", |cost| cost.computing),
    ("packing", |cost| cost.packing),
    ("within nodes", |cost| cost.within_nodes),
    ("between nodes", |cost| cost.between_nodes),
    ("reducing", |cost| cost.reducing),
    ("hidden", |cost| cost.hidden),
];

/// The jobs against which efficiency is measured: the smallest, or one full node, or both.
struct Bases(Vec<StepCost>);

impl Bases {
    fn name(&self, nth: usize) -> String {
        match self.0[nth].ranks {
            1 => "against one rank".into(),
            ranks => format!("against {ranks} ranks"),
        }
    }

    /// In percent, unless the job is smaller than the base.
    fn efficiency(&self, nth: usize, cost: &StepCost) -> Option<f64> {
        let base = self.0.get(nth).filter(|base| base.ranks <= cost.ranks)?;
        Some(100.0 * (cost.speed() / cost.ranks as f64) / (base.speed() / base.ranks as f64))
    }
}

fn steps(costs: &[StepCost], bases: &Bases) -> Sheet {
    let mut headings =
        vec!["ranks", "nodes", "decomposition", "step (ms)", "steps/s", "million updates/s"];
    headings.extend(&["efficiency (%)", "by nodes (%)"][..bases.0.len()]);
    headings.extend(["memory a rank (MB)", "extrapolated"]);
    let title = format!("With the best decomposition, and efficiency {}", bases.name(0));
    let mut sheet = Sheet::new("steps", title, &headings);
    for cost in costs {
        let mut row = cells![cost.ranks, cost.nodes, cost.decomposition.to_string()];
        row.extend(cells![1e3 * cost.seconds(), 1.0 / cost.seconds(), 1e-6 * cost.speed()]);
        row.extend((0..bases.0.len()).map(|nth| bases.efficiency(nth, cost).into()));
        row.extend(cells![1e-6 * cost.memory_bytes as f64, !cost.extrapolations.is_empty()]);
        sheet.add(row);
    }
    sheet
}

fn parts(costs: &[StepCost]) -> Sheet {
    let mut sheet = Sheet::new("parts", "The parts of a step", &["ranks", "bound by"])
        .with_columns(PARTS.map(|(name, _)| format!("{name} (ms)")));
    for cost in costs {
        let bound = if cost.is_memory_bound { "traffic" } else { "arithmetic" };
        sheet.add_with(cells![cost.ranks, bound], PARTS.map(|(_, part)| 1e3 * part(cost)));
    }
    sheet
}

fn decompositions(choices: &[StepCost]) -> Sheet {
    let headings = ["decomposition", "step (ms)", "messages off a node", "largest message (kB)"];
    let title = format!("Decompositions of {} ranks", choices[0].ranks);
    let mut sheet = Sheet::new("decompositions", title, &headings);
    for cost in choices {
        let messages = cost.off_node_messages.round() as usize;
        let largest = 1e-3 * cost.largest_message_bytes as f64;
        sheet.add(cells![cost.decomposition.to_string(), 1e3 * cost.seconds(), messages, largest]);
    }
    sheet
}

fn closed_form(study: &[(&StepCost, StudyModel)]) -> Sheet {
    let headings = [
        "ranks",
        "copy (GB/s)",
        "node bound (MLUPS)",
        "off-node neighbours",
        "2D message (kB)",
        "3D message (kB)",
        "MLUPS",
        "MLUPS as printed",
    ];
    let title = "The LBM study's closed form, for its own code with 456 B per update";
    let mut sheet = Sheet::new("study", title, &headings);
    for &(&StepCost { cells, ranks, nodes, .. }, model) in study {
        let [pencil, block] = StudyModel::message_bytes(cells, ranks)
            .map(|bytes| (ranks > 1).then_some(1e-3 * bytes));
        let (copy, bound) = (1e-9 * model.memory_bandwidth, 1e-6 * model.node_bound());
        let neighbours = (nodes > 1).then(|| model.off_node_neighbours());
        let speed = 1e-6 * cells / model.step_seconds(cells, ranks);
        let as_printed = 1e-6 * cells / model.step_seconds_as_printed(cells, ranks);
        sheet.add(cells![ranks, copy, bound, neighbours, pencil, block, speed, as_printed]);
    }
    sheet
}

fn notes(costs: &[StepCost], profile: &MachineProfile, per_node: usize) -> Vec<String> {
    let mut notes: Vec<_> = profile.given.iter().map(|given| format!("Given: {given}.")).collect();
    notes.extend(profile.assumed.iter().map(|assumed| format!("Assumed: {assumed}.")));
    let mut reasons = Vec::new();
    for cost in costs {
        for reason in &cost.extrapolations {
            if !reasons.contains(&reason) {
                reasons.push(reason);
                let from = format!(" from {} ranks on", cost.ranks);
                let start = if cost.ranks == costs[0].ranks { "" } else { &from };
                notes.push(format!("Extrapolated{start}: {reason}."));
            }
        }
    }
    let on_node =
        |cost: &StepCost| cost.memory_bytes.saturating_mul(per_node.min(cost.ranks) as u64);
    if let Some(memory) = profile.memory_bytes
        && let Some(cost) = costs.iter().rfind(|cost| on_node(cost) as f64 > memory)
    {
        let (needed, there) = (in_bytes(on_node(cost)), in_bytes(memory as u64));
        notes.push(format!(
            "It does not fit on {} ranks or fewer: a node would need {needed}, and has {there}.",
            cost.ranks
        ));
    }
    if let Some(cost) = costs.iter().find(|cost| cost.idle_ranks > 0) {
        notes.push(format!("Of {} ranks, {} get no cell.", cost.ranks, cost.idle_ranks));
    }
    notes
}
