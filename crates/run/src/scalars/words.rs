//! What is said of heat and tracers: to people, in checkpoints, and in files.

use std::sync::Mutex;

use haloflux_core::Error;
use haloflux_core::space::Bounds;
use haloflux_core::team::locked;
use haloflux_input::TimedInput;
use haloflux_input::phrases::short;
use haloflux_io::{FieldInfo, FieldKind};

use super::scalar::Scalar;

/// The names of all tracers so far. A field's name lives for ever, and a sweep sets the same ones up many times.
static NAMES: Mutex<Vec<&'static str>> = Mutex::new(Vec::new());

impl Scalar {
    /// Its field.
    pub fn field(&self) -> FieldInfo {
        self.field_named(&self.name)
    }

    /// The field of its mean over time.
    pub fn mean_field(&self) -> FieldInfo {
        self.field_named(&format!("{}_mean", self.name))
    }

    fn field_named(&self, own: &str) -> FieldInfo {
        let mut names = locked(&NAMES);
        let name = names.iter().copied().find(|&name| name == own).unwrap_or_else(|| {
            names.push(own.to_owned().leak());
            names[names.len() - 1]
        });
        FieldInfo::new(name, if self.is_heat { "K or °C" } else { "" }, FieldKind::Scalar)
    }

    /// What a run says of it, in a fluid of this kinematic `viscosity`.
    pub fn fact(&self, viscosity: f64) -> (&'static str, String) {
        let (diffusivity, ratio) = (short(self.diffusivity), viscosity / self.diffusivity);
        let mut parts = vec![match self.is_heat {
            true => format!(
                "diffusivity {diffusivity} m²/s, conductivity {} W/(m K), Prandtl {}",
                short(self.diffusivity * self.capacity),
                short(ratio)
            ),
            false => format!("{}, diffusivity {diffusivity} m²/s", self.name),
        }];
        parts.extend((self.decay > 0.0).then(|| format!("decay {} 1/s", short(self.decay))));
        for (name, condition) in &self.boundaries {
            let formula = &condition.formulas()[0];
            let value = if formula.are_constant() {
                short(formula.constants()[0])
            } else {
                "by formula".into()
            };
            parts.push(format!(
                "{name}: {} {value}",
                formula.key.rsplit('.').next().unwrap_or_default().replace('_', " ")
            ));
        }
        parts.extend(self.solids.iter().map(|solid| {
            format!("{} conducts {} times as well", solid.name, short(solid.conductivity))
        }));
        (if self.is_heat { "heat" } else { "tracer" }, parts.join("; "))
    }

    /// Keys and their values, by which a checkpoint knows it. They never change.
    pub fn settings(&self) -> Vec<(String, String)> {
        let Self { key, diffusivity, capacity, decay, .. } = self;
        let mut settings = vec![(
            key.clone(),
            format!("diffusivity {diffusivity:?}, capacity {capacity:?}, decay {decay:?}"),
        )];
        let given = self.supplies().chain(self.levels()).filter(|own| !own.is_absent());
        settings.extend(given.map(|own| (own.key.clone(), own.to_string())));
        settings.extend(
            self.sources
                .iter()
                .map(|(region, rate)| (format!("{}.place", rate.key), region.to_string())),
        );
        settings.extend(self.solids.iter().map(|solid| {
            (
                format!("{key}.solids.{}", solid.name),
                format!(
                    "relative conductivity {:?}, capacity {:?}",
                    solid.conductivity, solid.capacity
                ),
            )
        }));
        settings.extend(
            self.buoyancy.map(|own| (format!("{key}.buoyancy"), format!("lift {:?}", own.lift))),
        );
        settings
    }

    /// The name of the result that shows its level.
    pub fn monitor(&self) -> String {
        if self.is_heat { "mean_temperature".into() } else { format!("{}_amount", self.name) }
    }

    /// The names of a budget's [watched](super::Budget::watched) values, as two vectors.
    pub fn watched(&self) -> [Vec<String>; 2] {
        let levels = ["mean", "least", "greatest"].map(|what| format!("the {what} {}", self.name));
        let carried = if self.is_heat { "heat" } else { &self.name };
        [levels.into(), vec![format!("the throughput of {carried}")]]
    }

    /// Its inputs that change in time, somewhere within `bounds`.
    pub fn timed_inputs(&self, bounds: Bounds) -> impl Iterator<Item = TimedInput> {
        let timed = self.supplies().chain(self.levels()).filter(|own| own.vary_in_time());
        timed.map(move |own| TimedInput::new(&own.key, &own.components, bounds))
    }

    /// The error for a boundary of this `name` by which fluid enters, whose temperature the case does not tell.
    pub fn unknown_inflow(&self, name: &str) -> Error {
        let problem = format!(
            "fluid may enter by `{name}`, at no known temperature: give `boundaries.{name}.temperature`, or `initial`"
        );
        Error::setting(&self.key, problem)
    }

    /// The error for a case in time that does not tell how warm it starts.
    pub fn unknown_start(&self) -> Error {
        Error::setting(&self.key, "in time, it needs the `initial` temperature")
    }

    /// The error for a steady case in which so much is released each second, and nothing can leave.
    pub fn no_way_out(&self, rate: f64) -> Error {
        let (rate, way) =
            (short(rate.abs()), if rate > 0.0 { ["released", "out"] } else { ["taken", "in"] });
        let [verb, way] = way;
        Error::setting(
            &self.key,
            match self.is_heat {
                true => format!(
                    "{rate} W are {verb} where heat has no way {way}, so there is no steady state: give a boundary a `temperature` or a `transfer_coefficient`, let fluid through, or run in time"
                ),
                false => format!(
                    "{rate} a second is {verb} where the tracer has no way {way}, so there is no steady state: give it a `decay`, give a boundary a `concentration`, let fluid through, or run in time"
                ),
            },
        )
    }
}

/// Checkpoints hold these words.
impl std::fmt::Display for super::SourceRegion {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        match self {
            Self::Box(bounds) => write!(f, "from {:?} to {:?}", bounds.min, bounds.max),
            Self::Sphere(center, radius) => write!(f, "within {radius:?} of {center:?}"),
            Self::Named(name) => write!(f, "in {name}"),
        }
    }
}
