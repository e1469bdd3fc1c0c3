//! The stream and the body that a case shows, and the references of its coefficients.

use haloflux_core::Result;
use haloflux_core::comm::Comm;
use haloflux_core::space::{Bounds, difference, dot, length, scaled, sum};
use haloflux_mesh::{PatchRole, Placement};
use haloflux_run::forces::Reference;
use haloflux_run::steady::Seed;
use haloflux_run::steps_in;

use crate::conditions::Condition;
use crate::discretisation::Discretisation;

/// A mean velocity with a smaller share of the mean speed has no direction, as round a source.
const LEAST_DIRECTED: f64 = 1e-3;
/// An inlet blows along the stream if the cosine between them is at least this.
const ALIGNED: f64 = 0.9;
/// No wake is unstable below it, on the body's greatest extent. A cylinder's first sheds at about 47.
const LEAST_SHEDDING_REYNOLDS: f64 = 25.0;
/// A wake forms once the inputs have no more than this share of their change ahead.
const NEARLY_SETTLED: f64 = 0.1;

/// What loads are measured on and against.
#[derive(Clone, Debug)]
pub(crate) struct MeasuredBody {
    /// For each patch, whether its forces count: the body's, or if there is none, every wall's.
    pub is_measured: Vec<bool>,
    pub placement: Placement,
    /// The area of those patches.
    pub wetted_area: f64,
    /// Round those patches, or the whole mesh if there are none.
    pub bounds: Bounds,
    pub domain: Bounds,
    pub reference: Reference,
    pub has_stream: bool,
    /// What breaks the symmetry of a flow in time, and the step before which it does.
    pub seed: Option<(Seed, u64)>,
}

impl MeasuredBody {
    /// Collective.
    pub fn new<const N: usize>(comm: &dyn Comm, model: &Discretisation<N>) -> Result<Self> {
        let Discretisation { problem, subdomain, border, .. } = model;
        let held = model.held_velocity(comm)?.filter(|&mean| length(mean) > 0.0);
        let (given, speed) =
            held.map_or(given_stream(model), |mean| (Some(mean), Some(length(mean))));
        let stream = given
            .or(driven_stream(model))
            .or(periodic_stream(model))
            .map(|own| scaled(own, 1.0 / length(own)));
        let roles = roles(model, stream);
        let is_body = match problem.forces.on {
            Some(_) => problem.is_listed.clone(),
            None if problem.rotor().is_some() => problem.is_listed.clone(),
            None => subdomain.find_body(comm, &roles, stream.unwrap_or([1.0, 0.0, 0.0]))?,
        };
        let mut scene = subdomain.scene(comm, &roles, &is_body)?;
        (scene.stream, scene.speed) = (stream, speed);
        scene.force = border.inputs.force.at(scene.domain.center(), 0.0).unwrap_or_default();
        let in_table = |error: haloflux_core::Error| error.within("fem");
        let axes = problem.forces.axes(&scene).map_err(in_table)?;
        let size = scene.body.map(|_| subdomain.body_size(comm, &is_body, axes)).transpose()?;
        let mut reference = problem.forces.reference(&scene, size).map_err(in_table)?;

        let is_measured = if scene.body.is_some() { is_body } else { problem.is_listed.clone() };
        let bounds = subdomain.bounds_of_patches(comm, &is_measured)?.unwrap_or(scene.domain);
        if problem.forces.center.is_none() {
            let sector = problem.metadata.periods.iter().find(|period| period.turns());
            let of_sector = sector.map(|period| period.on_axis_near(bounds.center()));
            reference.center =
                problem.rotor().map(|own| own.pivot).or(of_sector).unwrap_or(bounds.center());
        }
        let at_rest = subdomain.sum_by_patch(comm, |face| {
            let pressures =
                face.corners().iter().map(|&node| border.datum.at_rest(subdomain, node as usize));
            scaled(subdomain.normal(face), pressures.sum::<f64>() / face.corners().len() as f64)
        })?;
        let measured = at_rest.into_iter().zip(&is_measured).filter(|own| *own.1);
        reference.buoyancy = measured.map(|own| own.0).fold([0.0; 3], sum);
        // Without a body, a jet may lean to one side, and is met in the first quarter of its way.
        let behind = match size {
            Some(size) => {
                let largest = size.extents.into_iter().fold(0.0, f64::max);
                Some((bounds.center(), 0.5 * size.extents[0], largest))
            }
            None => given.map(|_| {
                let way = dot(scene.domain.edges(), axes[0].map(f64::abs));
                (scene.domain.center(), -0.25 * way - reference.length, reference.length)
            }),
        };
        let seed = behind.and_then(|(middle, depth, largest)| {
            let (time_step, speed) = (problem.time_step?, reference.speed?);
            let timed = border.inputs.timed.iter();
            let ramps = timed.filter_map(|input| input.settling_time(NEARLY_SETTLED, None));
            let time = ramps.fold(0.0, f64::max) + Seed::TRANSITS * reference.length / speed;
            let may_shed = speed * largest > LEAST_SHEDDING_REYNOLDS * problem.viscosity;
            let seed = Seed::behind(sum(middle, scaled(axes[0], depth)), &reference)?;
            may_shed.then(|| (seed, steps_in(time, time_step)))
        });
        let areas = border.given.extents.iter().zip(&is_measured).filter(|own| *own.1);
        Ok(Self {
            wetted_area: areas.map(|own| own.0.area).sum(),
            placement: Placement::new(comm, subdomain, &is_measured)?,
            is_measured,
            bounds,
            domain: scene.domain,
            reference,
            has_stream: stream.is_some(),
            seed,
        })
    }

    pub fn has_loads(&self) -> bool {
        self.is_measured.contains(&true)
    }
}

/// The direction of the strongest inflow after any ramp, and the mean speed of all. A `velocity`
/// counts if there is no inlet.
fn given_stream<const N: usize>(model: &Discretisation<N>) -> (Option<[f64; 3]>, Option<f64>) {
    let (conditions, border) = (&model.problem.conditions, &model.border);
    let is_inlet = |patch: usize| conditions[patch].is_inlet();
    let (fluxes, has_inlet) = (&border.inputs.fluxes, (0..conditions.len()).any(is_inlet));
    let is_inflow = |&patch: &usize| match has_inlet {
        true => is_inlet(patch) && fluxes[patch].sweep > 0.0,
        false => fluxes[patch].lets_in(),
    };
    let inflows = || (0..conditions.len()).filter(is_inflow);
    let sweep: f64 = inflows().map(|patch| fluxes[patch].sweep).sum();
    let area: f64 = inflows().map(|patch| border.given.extents[patch].area).sum();
    let strongest = inflows().map(|patch| fluxes[patch]).max_by(|a, b| a.sweep.total_cmp(&b.sweep));
    let directed = strongest.filter(|flux| length(flux.velocity) > LEAST_DIRECTED * flux.sweep);
    (directed.map(|flux| flux.velocity), (sweep > 0.0).then_some(sweep / area))
}

/// The way in which the outlets' pressures and the force together push the fluid, if they do.
fn driven_stream<const N: usize>(model: &Discretisation<N>) -> Option<[f64; 3]> {
    let (inputs, extents) = (&model.border.inputs, &model.border.given.extents);
    let patches = inputs.conditions.iter().zip(extents);
    let heads = Vec::from_iter(patches.filter_map(|(kind, extent)| {
        let Condition::Outlet { pressure, .. } = kind else { return None };
        let pressure = pressure.at(extent.centroid, 0.0).ok()?[0];
        let force = inputs.force.at(extent.centroid, 0.0).ok()?;
        Some((pressure - dot(force, extent.centroid), extent))
    }));
    let by_head = |a: &&(f64, _), b: &&(f64, _)| a.0.total_cmp(&b.0);
    let (highest, lowest) = (heads.iter().max_by(by_head)?, heads.iter().min_by(by_head)?);
    let is_driven = highest.0 - lowest.0 > 1e-12 * highest.0.abs();
    (is_driven && length(highest.1.normal) > LEAST_DIRECTED * highest.1.area)
        .then(|| scaled(highest.1.normal, -1.0))
}

/// The way in which the force and the drops of pressure push the fluid along a period, if they do.
fn periodic_stream<const N: usize>(model: &Discretisation<N>) -> Option<[f64; 3]> {
    let (problem, force) = (&model.problem, model.border.inputs.force.constants());
    let along = sum(problem.drive.force, difference(force, problem.metadata.across_periods(force)));
    (length(along) > LEAST_DIRECTED * length(force)).then_some(along)
}

/// A wall that moves is part of a body only in a stream. Without one it is what drives the flow.
fn roles<const N: usize>(model: &Discretisation<N>, stream: Option<[f64; 3]>) -> Vec<PatchRole> {
    let is_crosswise = |patch: usize| {
        let velocity = model.border.inputs.fluxes[patch].velocity;
        stream.is_some_and(|stream| dot(velocity, stream) < ALIGNED * length(velocity))
    };
    let role = |(patch, condition): (usize, &Condition)| match condition {
        Condition::Wall | Condition::Turning(_) => PatchRole::Wall,
        Condition::Slip if model.problem.is_mirror[patch] => PatchRole::Symmetry,
        Condition::Slip => PatchRole::Slip,
        Condition::Moving(_) if stream.is_some() && !model.border.is_open[patch] => PatchRole::Wall,
        Condition::Inlet(_) if is_crosswise(patch) => PatchRole::Jet,
        _ => PatchRole::Opening,
    };
    model.problem.conditions.iter().enumerate().map(role).collect()
}
