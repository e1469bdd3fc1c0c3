//! What drives a flow, in the case's own units: its speed, its direction and how fast it changes.

use std::array::from_fn;
use std::f64::consts::{FRAC_1_SQRT_2, PI};

use haloflux_core::Result;
use haloflux_core::grid::{BoxSide, Domain};
use haloflux_core::space::{Bounds, difference, dot, length, scaled, sum};
use haloflux_input::values::vector_if_given;
use haloflux_input::{Expression, TimedInput, VectorExpression};
use haloflux_run::SolverConfig;

use super::aperture::Aperture;
use super::falling::{body_speeds, gravity};
use crate::config::{LbmConfig, Side};
use crate::model::{Units, extent};
use crate::shapes::{Bodies, Mover, OpeningOutline};

/// The instants at which a formula in t is examined, and the few at which a whole side is.
const SAMPLES: usize = 4096;
const TELLING_TIMES: usize = 7;
/// A run without an end is examined for so many passages of the flow through the domain.
const PASSAGES: f64 = 20.0;
/// An inlet has opened once the rest of its change is below this share.
const OPENED: f64 = 0.1;
/// A swing of less than this share of its input counts in proportion.
const FAINT_SWING: f64 = 0.1;

/// An inlet or an outlet.
#[derive(Clone, Debug)]
pub(crate) struct Port {
    /// `None` for a cap.
    pub face: Option<BoxSide>,
    inwards: [f64; 3],
    /// The port's velocity, its flow rate along the normal, or its pressure.
    pub formulas: Vec<Expression>,
    pub input: TimedInput,
    /// The formulas after any ramp.
    pub settled: Vec<Expression>,
    /// From the formulas to a velocity. `None` for an outlet.
    scale: Option<f64>,
    /// In cells: the point at which an outlet has its given pressure.
    pub datum: [f64; 3],
}

#[derive(Clone, Debug)]
pub(crate) struct Drive {
    /// The ports of the sides, and then the ports of the caps.
    pub ports: Vec<Port>,
    /// The force on the fluid per volume.
    pub force: [f64; 3],
    /// The part of that force along the axes that are not periodic.
    pub weight: [f64; 3],
    /// What would accelerate a free body in a vacuum.
    pub gravity: [f64; 3],
    /// The greatest speed of any point of a body that moves.
    pub body_speed: f64,
    /// Whether bodies spin, and nothing else drives the flow.
    pub is_stirred: bool,
    /// The greatest speed that the case states, with an inlet's as its mean after any ramp.
    pub speed: Option<f64>,
    /// The greatest speed that an inlet's formula reaches, anywhere and at any time.
    pub peak_speed: f64,
    /// The mean speed in the narrowest section, where an inlet's whole flow must pass it. Otherwise 0.
    pub throat_speed: f64,
    /// The direction of the stream.
    pub direction: [f64; 3],
    /// The lowest pressure that an outlet has at the start, or 0.
    pub base_pressure: f64,
    /// The least that an outlet has at the start of its pressure less the hydrostatic one, which is
    /// zero at the domain's low corner.
    pub base_head: Option<f64>,
    /// The most by which such a head exceeds that at any time.
    pub fall: f64,
    /// Whether outlets alone drive the flow.
    pub is_by_pressures: bool,
    /// The angular frequency of the input that swings fastest, and the weight of its swing.
    pub swing: [f64; 2],
    /// The greatest such frequency of a body that crosses cells, times its weight.
    pub body_swing: f64,
    /// The time by which the inlets have opened, if they ever settle.
    pub opening_time: f64,
    /// A few times that show what the inlets do.
    pub telling_times: Vec<f64>,
}

impl Port {
    fn new(config: &LbmConfig, units: &Units, aperture: &Aperture) -> Option<Self> {
        let &Aperture { face, inwards, centroid: datum, .. } = aperture;
        let (key, formulas, scale) = match aperture.side {
            Side::Inlet(inlet) => match &inlet.flow_rate {
                Some(rate) => {
                    let along =
                        |&share: &f64| if share == 0.0 { 0.0.into() } else { rate.times(share) };
                    let per_area = 1.0 / (aperture.area * units.area());
                    (
                        "inlet.flow_rate",
                        inwards[..units.dimensions].iter().map(along).collect(),
                        Some(per_area),
                    )
                }
                None => ("inlet.velocity", inlet.velocity.clone(), Some(1.0)),
            },
            Side::Outlet(outlet) => ("outlet.pressure", vec![outlet.pressure.clone()], None),
            _ => return None,
        };
        let key = format!("{}.{}.{key}", LbmConfig::NAME, aperture.key);
        let input = TimedInput::new(
            key,
            &formulas,
            Bounds::of(aperture.corners.map(|corner| units.in_case(corner))),
        );
        let is_timed = formulas.varies_in_time();
        let settled = if is_timed { input.settled(config.end_time) } else { formulas.clone() };
        Some(Self { face, inwards, formulas, input, settled, scale, datum })
    }

    pub fn is_timed(&self) -> bool {
        self.formulas.varies_in_time()
    }

    /// An inlet's mean velocity after any ramp, over the part of it that blows, and its mean speed
    /// there. The third is the point of the lattice at which it blows hardest.
    fn stream(&self, units: &Units, aperture: &Aperture) -> Option<([f64; 3], f64, [f64; 3])> {
        let scale = self.scale?;
        if let Some(velocity) = self.settled.constant().map(|velocity| scaled(velocity, scale)) {
            return Some((velocity, length(velocity), self.datum));
        }
        let (mut total, mut speeds, mut area) = ([0.0; 3], 0.0, 0.0);
        let mut hardest = (0.0, self.datum);
        (aperture.samples)(&mut |point, weight| {
            let velocity = self.settled.value(units.in_case(point), 0.0);
            let speed = length(velocity);
            if speed > 0.0 {
                total = sum(total, scaled(velocity, weight));
                (speeds, area) = (speeds + weight * speed, area + weight);
                hardest = if speed > hardest.0 { (speed, point) } else { hardest };
            }
        });
        let is_one_way = length(total) > 0.5 * speeds;
        let speed = if is_one_way { length(total) } else { speeds } / area;
        Some((if is_one_way { total } else { self.inwards }, speed, hardest.1))
    }
}

fn is_sound(size: &f64) -> bool {
    *size > 0.0 && size.is_finite()
}

/// The least and the greatest of some values.
fn range(values: &[f64]) -> [f64; 2] {
    let finite = values.iter().copied().filter(|value| value.is_finite());
    [finite.clone().fold(f64::INFINITY, f64::min), finite.fold(f64::NEG_INFINITY, f64::max)]
}

/// The mean angular frequency of even samples over `duration`, from how far they rise and fall in all,
/// and the weight of their swing. A single rise has none.
fn swing(values: &[f64], duration: f64) -> [f64; 2] {
    let [least, most] = range(values);
    let travel: f64 = values.windows(2).map(|pair| (pair[1] - pair[0]).abs()).sum();
    let frequency = PI * (travel / (most - least) - 1.0) / duration;
    let share = 0.5 * (most - least) / most.max(-least);
    if frequency > 0.0 { [frequency, (share / FAINT_SWING).min(1.0)] } else { [0.0; 2] }
}

impl Drive {
    /// `sections` are those of the open sides. Of `units` only the lengths are needed. An even `lift` adds to the force.
    pub fn of(
        config: &LbmConfig,
        (domain, units): (&Domain, &Units),
        (bodies, sections): (&Bodies, &[OpeningOutline]),
        lift: [f64; 3],
    ) -> Result<Self> {
        let size = domain.shape().map(|cells| cells as f64);
        let force = vector_if_given("force", &config.force, units.dimensions)?.unwrap_or_default();
        let (gravity, of_gravity) = gravity(config, (domain, units), bodies, force)?;
        let force = [lift, of_gravity].into_iter().filter(|&own| own != [0.0; 3]).fold(force, sum);
        let weight = from_fn(|axis| if domain.is_periodic(axis) { 0.0 } else { force[axis] });
        let of_sides = sections.iter().map(|section| Aperture::of_side(config, section, size));
        let apertures = Vec::from_iter(of_sides.chain(bodies.caps.iter().map(Aperture::of_cap)));
        let mut ports =
            Vec::from_iter(apertures.iter().filter_map(|own| Port::new(config, units, own)));
        share_datums(&mut ports);
        let streams = ports.iter().zip(&apertures).map(|(port, own)| port.stream(units, own));
        let streams = Vec::from_iter(streams);
        let others = other_velocities(config);
        let speeds = (streams.iter().flatten().map(|stream| stream.1))
            .chain(others.iter().map(|&velocity| length(velocity)))
            .chain(config.initial.taylor_green.map(f64::abs));
        let (towing, body_speed) = body_speeds(config, bodies, extent(domain), gravity);
        let of_flow = speeds.chain([length(towing)]).filter(is_sound).reduce(f64::max);
        let speed = of_flow.or(Some(body_speed).filter(is_sound));

        let throat_speed = match &streams[..] {
            [Some(stream), None] | [None, Some(stream)]
                if sections.len() == 2 && sections[0].face.axis() == sections[1].face.axis() =>
            {
                let inlet = &sections[usize::from(streams[0].is_none())];
                let narrowest = bodies.narrowest(inlet.face).filter(|_| is_sound(&stream.1));
                narrowest.map_or(0.0, |area| stream.1 * inlet.area() / area)
            }
            _ => 0.0,
        };

        let settling = |port: &Port| port.input.settling_time(OPENED, config.end_time);
        let opening_time = ports.iter().filter_map(settling).fold(0.0, f64::max);
        let passage = units.cell * size.into_iter().fold(0.0, f64::max)
            / config.speed.or(speed).unwrap_or(units.cell);
        let duration = config.end_time.unwrap_or(2.0 * opening_time + PASSAGES * passage);
        let count = if ports.iter().any(Port::is_timed) { SAMPLES } else { 1 };
        let times = Vec::from_iter((0..count).map(|nth| duration * nth as f64 / SAMPLES as f64));
        let (mut heads, mut signals, mut peak_speed) = (Vec::new(), Vec::new(), 0.0_f64);
        for (port, stream) in ports.iter().zip(&streams) {
            let point = stream.map_or(port.datum, |stream| stream.2);
            let values = times.iter().map(|&t| port.formulas.value(units.in_case(point), t));
            match port.scale {
                None => {
                    let at_rest = dot(weight, point) * units.cell;
                    heads.push((port, Vec::from_iter(values.map(|value| value[0] - at_rest))));
                }
                Some(_) if port.formulas.constant().is_some() => {}
                Some(scale) => {
                    let speeds = values.clone().map(|u| scale * length(u));
                    peak_speed = speeds.fold(peak_speed, f64::max);
                    signals.push(Vec::from_iter(values.map(|u| dot(u, port.inwards))));
                }
            }
        }
        let base_head =
            heads.iter().map(|own| own.1[0]).filter(|own| own.is_finite()).reduce(f64::min);
        // Each outlet's head over the base.
        for (_, values) in &mut heads {
            values.iter_mut().for_each(|head| *head -= base_head.unwrap_or(0.0));
        }
        let fall_of =
            |values: &[f64]| range(values).into_iter().fold(0.0, |most, own| own.abs().max(most));
        let highest = heads.iter().map(|(port, values)| (port.inwards, fall_of(values)));
        let highest = highest.filter(|own| is_sound(&own.1)).max_by(|a, b| a.1.total_cmp(&b.1));
        let series = signals.iter().chain(heads.iter().map(|own| &own.1));
        let swings = series.map(|values| swing(values, duration));
        let fastest_swing = swings.max_by(|a, b| (a[0] * a[1]).total_cmp(&(b[0] * b[1])));

        let directions = (streams.iter().flatten().map(|stream| stream.0))
            .chain([difference(force, weight)])
            .chain(config.darcy_flow.map(|axis| BoxSide::at(axis.index(), 0).inwards()))
            .chain(highest.map(|outlet| outlet.0))
            .chain(others)
            .chain([scaled(towing, -1.0)]);
        let starts =
            heads.iter().map(|(port, _)| port.formulas[0].value(units.in_case(port.datum), 0.0));
        let telling = |nth: usize| duration * ((nth + 1) as f64 * FRAC_1_SQRT_2).fract();
        Ok(Self {
            force,
            weight,
            gravity,
            body_speed,
            is_stirred: of_flow.is_none()
                && body_speed > 0.0
                && force == weight
                && highest.is_none(),
            speed,
            peak_speed,
            throat_speed,
            direction: first_direction(directions),
            base_pressure: starts.filter(|own| own.is_finite()).reduce(f64::min).unwrap_or(0.0),
            base_head,
            fall: highest.map_or(0.0, |outlet| outlet.1),
            is_by_pressures: highest.is_some() && heads.len() == ports.len(),
            swing: fastest_swing.unwrap_or_default(),
            body_swing: bodies
                .movers
                .iter()
                .flat_map(Mover::signals)
                .map(|(values, time)| swing(&values, time).iter().product())
                .fold(0.0, f64::max),
            opening_time,
            telling_times: (0..count.min(TELLING_TIMES)).map(telling).collect(),
            ports,
        })
    }

    pub fn port(&self, face: BoxSide) -> &Port {
        self.ports.iter().find(|port| port.face == Some(face)).expect("the side is open")
    }
}

/// Where an inlet drives the flow, outlets of one pressure open into one body of fluid at rest, so
/// that pressure refers to the middle of them all.
fn share_datums(ports: &mut [Port]) {
    let (inlets, outlets): (Vec<_>, Vec<_>) =
        ports.iter().cloned().partition(|port| port.scale.is_some());
    let is_level = |port: &&mut Port| port.scale.is_none() && !port.formulas[0].varies_in_space();
    for port in ports.iter_mut().filter(is_level).filter(|_| !inlets.is_empty()) {
        let alike = Vec::from_iter(outlets.iter().filter(|other| other.formulas == port.formulas));
        let total = alike.iter().fold([0.0; 3], |total, other| sum(total, other.datum));
        port.datum = scaled(total, 1.0 / alike.len() as f64);
    }
}

/// The uniform velocities of the initial flow and of the sliding walls.
fn other_velocities(config: &LbmConfig) -> Vec<[f64; 3]> {
    let sliding = BoxSide::ALL.into_iter().filter_map(|face| match config.side(face) {
        Side::Velocity(given) => Some(from_fn(|axis| given.get(axis).copied().unwrap_or(0.0))),
        _ => None,
    });
    let initial = config.initial.velocity.as_deref().and_then(VectorExpression::constant);
    initial.into_iter().chain(sliding).collect()
}

/// The first vector that has a direction, with a length of 1, or else x.
fn first_direction(vectors: impl IntoIterator<Item = [f64; 3]>) -> [f64; 3] {
    let found = vectors.into_iter().find(|&vector| is_sound(&length(vector)));
    found.map_or([1.0, 0.0, 0.0], |vector| vector.map(|along| along / length(vector)))
}

/// The direction of the stream, as far as it is known before the grid is.
pub(crate) fn rough_direction(config: &LbmConfig, dimensions: usize) -> Result<[f64; 3]> {
    let inlets = BoxSide::ALL.into_iter().filter_map(|face| match config.side(face) {
        Side::Inlet(inlet) if inlet.flow_rate.is_some() => Some(face.inwards()),
        Side::Inlet(inlet) => Some(inlet.velocity.constant().unwrap_or(face.inwards())),
        _ => None,
    });
    let force = vector_if_given("force", &config.force, dimensions)?.unwrap_or_default();
    let is_periodic = |axis| *config.side(BoxSide::at(axis, 0)) == Side::Periodic;
    let outlets = BoxSide::ALL.into_iter().filter_map(|face| match config.side(face) {
        Side::Outlet(outlet) => Some((face, outlet.pressure.constant().unwrap_or(f64::MAX))),
        _ => None,
    });
    let highest = outlets.clone().filter(|one| outlets.clone().any(|other| other.1 < one.1));
    let highest = highest.max_by(|one, other| one.1.total_cmp(&other.1));
    let directions = inlets
        .chain([from_fn(|axis| if is_periodic(axis) { force[axis] } else { 0.0 })])
        .chain(config.darcy_flow.map(|axis| BoxSide::at(axis.index(), 0).inwards()))
        .chain(highest.map(|outlet| outlet.0.inwards()))
        .chain(other_velocities(config))
        .chain(config.solids.iter().filter_map(|own| own.velocity.as_deref()?.constant()))
        .chain([
            force,
            vector_if_given("gravity", &config.gravity, dimensions)?.unwrap_or_default(),
        ]);
    Ok(first_direction(directions))
}
