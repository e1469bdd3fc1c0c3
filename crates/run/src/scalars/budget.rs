//! Where heat or a tracer comes from and goes to, and the results that follow.

use super::scalar::Scalar;
use crate::diagnostics::Diagnostics;

/// Flows below this share of what could flow are rounding.
const ROUNDING: f64 = 1e-9;

/// However loose the tolerance, a steady scalar stores less than this share of what passes through.
const MOST_STORED: f64 = 2e-4;
/// A throughput need not settle once it is below what this share of the scalar's extremes would drive.
const LEAST_WATCHED: f64 = 1e-4;

/// The totals over one named boundary. Flows are amounts in a second, such as watts, and are positive inwards.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct BoundaryBudget {
    /// The boundary's name.
    pub name: String,
    /// In m², or in 2D in m.
    pub area: f64,
    /// The scalar's mean over that area.
    pub mean: f64,
    /// What diffuses in.
    pub diffused: f64,
    /// What the fluid carries in, counted from the [datum](Budget::datum).
    pub carried: f64,
    /// The fluid that enters and that leaves, in m³/s. They are zero at a wall.
    pub flows: [f64; 2],
    /// Those flows times the scalar in them.
    pub mixtures: [f64; 2],
    /// Whether it is an opening.
    pub is_open: bool,
    /// Whether it is the wetted surface of a solid that conducts, so that its heat comes from within the domain.
    pub is_inner: bool,
    /// Whether it is part of a body in the flow.
    pub is_body: bool,
    /// The domain's extent along its normal, in m.
    pub depth: f64,
}

/// The totals of one scalar at one time.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Budget {
    /// One for each name.
    pub boundaries: Vec<BoundaryBudget>,
    /// What is released in all volumes in a second.
    pub released: f64,
    /// What decays in a second.
    pub decayed: f64,
    /// What is stored in a second.
    pub stored: f64,
    /// The sum of the sizes of the terms that make up those three and the boundaries' flows, place by place.
    pub turnover: f64,
    /// The value at which fluid carries nothing: the ambient temperature, or for a tracer 0.
    pub datum: f64,
    /// The fluid's volume, and the scalar's mean over it.
    pub volume: f64,
    /// See [`volume`](Self::volume).
    pub mean: f64,
    /// The scalar's mean over the flow through a periodic duct.
    pub bulk: Option<f64>,
    /// The least value and the greatest, in the fluid and the solids.
    pub range: [f64; 2],
    /// The greatest value in each of the [solids](Scalar::solids), and where it is.
    pub peaks: Vec<(f64, [f64; 3])>,
}

/// What a solver knows of the flow that Nusselt numbers refer to.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct HeatScene {
    /// 2 or 3.
    pub dimensions: usize,
    /// The reference length of the body, in m.
    pub body_length: f64,
    /// The hydraulic diameter of the duct through which the case drives a flow, if it drives one.
    pub duct_diameter: Option<f64>,
}

impl HeatScene {
    /// A scene with these parts.
    pub fn new(dimensions: usize, body_length: f64, duct_diameter: Option<f64>) -> Self {
        Self { dimensions, body_length, duct_diameter }
    }
}

impl BoundaryBudget {
    /// A boundary of this name, with no totals yet.
    pub fn new(name: &str) -> Self {
        Self { name: name.into(), ..Self::default() }
    }

    /// All that enters in a second.
    pub fn inflow(&self) -> f64 {
        self.diffused + self.carried
    }

    /// The mean of the fluid that crosses it in its main direction, weighted by its flow.
    pub fn bulk(&self) -> f64 {
        let way = usize::from(self.flows[1] >= self.flows[0]);
        if self.flows[way] > 0.0 { self.mixtures[way] / self.flows[way] } else { self.mean }
    }
}

impl Budget {
    fn outer(&self) -> impl Iterator<Item = &BoundaryBudget> {
        self.boundaries.iter().filter(|own| !own.is_inner)
    }

    /// All that enters or is released in a second, less what leaves or decays.
    pub fn net_inflow(&self) -> f64 {
        self.outer().map(BoundaryBudget::inflow).sum::<f64>() + self.released - self.decayed
    }

    /// All that enters or leaves in a second, but no less than what a difference of this `size` would drive.
    fn throughput(&self, scalar: &Scalar, size: f64) -> f64 {
        let reach = |own: &BoundaryBudget| {
            own.flows[0] + scalar.diffusivity * own.area / own.depth.max(f64::MIN_POSITIVE)
        };
        let passable =
            self.outer().filter(|own| own.is_open || scalar.condition_on(&own.name).is_some());
        let floor = size * scalar.capacity * passable.map(reach).sum::<f64>();
        (0.5 * self.turnover).max(floor).max(f64::MIN_POSITIVE)
    }

    /// The throughput, but no less than what this `share` of the scalar's extremes would drive.
    fn throughput_beyond(&self, scalar: &Scalar, share: f64) -> f64 {
        let [low, high] = self.range.map(|value| (value - self.datum).abs());
        self.throughput(scalar, (share * low.max(high)).max(ROUNDING * self.datum.abs()))
    }

    /// What is missing from the balance, as a share of all that enters or leaves.
    fn imbalance(&self, scalar: &Scalar) -> f64 {
        (self.net_inflow() - self.stored)
            / self.throughput(scalar, ROUNDING * self.range[0].abs().max(self.range[1].abs()))
    }

    /// An objection for [`Hooks::why_unsteady`](crate::solver::Hooks::why_unsteady), while more enters than leaves, or less.
    pub fn why_unsteady(&self, scalar: &Scalar, tolerance: f64) -> Option<String> {
        let share = self.net_inflow().abs() / self.throughput_beyond(scalar, tolerance);
        let is_exchanged = self.outer().any(|own| own.inflow() != 0.0) || self.released != 0.0;
        (is_exchanged && share > MOST_STORED).then(|| format!("what enters and what leaves of `{}` differ by {share:.1e}, against {MOST_STORED:e}", scalar.name))
    }

    /// What must settle before a run is steady: the mean, the least and the greatest value, counted from the datum, and the throughput.
    /// Only the last shows heat that swings between two walls. [`Scalar::watched`] has their names.
    pub fn watched(&self, scalar: &Scalar) -> impl Iterator<Item = (String, f64)> + use<> {
        let values = [self.mean, self.range[0], self.range[1]].map(|value| value - self.datum);
        let values = values.into_iter().chain([self.throughput_beyond(scalar, LEAST_WATCHED)]);
        scalar.watched().into_iter().flatten().zip(values)
    }

    /// The results of a `scalar`, in a flow of which the `scene` tells.
    pub fn results(&self, scalar: &Scalar, scene: HeatScene) -> Diagnostics {
        if scalar.is_heat { self.heat_results(scalar, scene) } else { self.tracer_results(scalar) }
    }

    fn heat_results(&self, scalar: &Scalar, scene: HeatScene) -> Diagnostics {
        let mut results = Diagnostics::default();
        for own in &self.boundaries {
            let mut add =
                |what: &str, value| results.0.push((format!("{}.{what}", own.name), value));
            add("heat_flow", own.inflow());
            add("mean_temperature", own.mean);
            if own.is_open {
                add("bulk_temperature", own.bulk());
            } else if own.is_inner || scalar.boundaries.iter().any(|given| given.0 == own.name) {
                add("nusselt", self.nusselt(scalar, scene, own));
            }
        }
        for (solid, (value, point)) in scalar.solids.iter().zip(&self.peaks) {
            let places = ["hottest_x", "hottest_y", "hottest_z"]
                .into_iter()
                .zip(*point)
                .take(scene.dimensions);
            let named = [("max_temperature", *value)].into_iter().chain(places);
            results.extend(named.map(|(what, value)| (format!("{}.{what}", solid.name), value)));
        }
        results.extend(self.bulk.map(|bulk| ("bulk_temperature", bulk)));
        results.extend([
            ("mean_temperature", self.mean),
            ("min_temperature", self.range[0]),
            ("max_temperature", self.range[1]),
            ("heat_released", self.released),
            ("heat_stored", self.stored),
            ("energy_imbalance", self.imbalance(scalar)),
        ]);
        results
    }

    fn tracer_results(&self, scalar: &Scalar) -> Diagnostics {
        let (mut results, tracer) = (Diagnostics::default(), &scalar.name);
        for own in &self.boundaries {
            if own.is_open || scalar.boundaries.iter().any(|given| given.0 == own.name) {
                let value = if own.is_open { own.bulk() } else { own.mean };
                results.extend([
                    (format!("{}.{tracer}", own.name), value),
                    (format!("{}.{tracer}_flow", own.name), own.inflow()),
                ]);
            }
        }
        let totals = [
            ("amount", self.mean * self.volume),
            ("min", self.range[0]),
            ("max", self.range[1]),
            ("imbalance", self.imbalance(scalar)),
        ];
        results.extend(totals.map(|(what, value)| (format!("{tracer}_{what}"), value)));
        results
    }
}
