//! What a deck sets, and the problem that this stands for.

use std::collections::BTreeMap;
use std::fmt::Display;
use std::ops::RangeInclusive;

use haloflux_core::grid::Domain;
use haloflux_core::{Error, Result};
use haloflux_input::phrases::exact;
use haloflux_input::{nearest, suggest};

use super::keywords::{Keyword, KeywordValue, OF_3D, Scope, state_number};
use super::test_problems::TestProblem;
use super::words::{error_at, excerpt};
use crate::Geometry;
use crate::cell_geometry::{CellGeometry, require_distinct_nodes};
use crate::layers::{Heat, Layer, LayerShape};
use crate::physics::stability::USUAL_CFL;
use crate::problem::{Dialect, Problem, Remap};
use crate::ranges::{ANY, NOT_NEGATIVE, POSITIVE, within};
use crate::sides::{GhostRule, SideRules};
use crate::time_step::{EndRule, TimeRules};

/// The geometries of 2D and of 3D decks, each with the keywords that it needs.
const GEOMETRIES: [[(&str, &[&str]); 3]; 2] = [
    [
        ("rectangle", &["xmin", "xmax", "ymin", "ymax"]),
        ("circle", &["xmin", "ymin", "radius"]),
        ("point", &["xmin", "ymin"]),
    ],
    [
        ("cuboid", &["xmin", "xmax", "ymin", "ymax", "zmin", "zmax"]),
        ("sphere", &["xmin", "ymin", "zmin", "radius"]),
        ("point", &["xmin", "ymin", "zmin"]),
    ],
];
/// The keywords of each axis: its cells, its ends, and the velocity along it.
const AXES: [[&str; 4]; 3] = [
    ["x_cells", "xmin", "xmax", "xvel"],
    ["y_cells", "ymin", "ymax", "yvel"],
    ["z_cells", "zmin", "zmax", "zvel"],
];
/// CloverLeaf3D's default for `timestep_rise`, and the longest step that its floors on speeds allow.
const RISE_IN_3D: f64 = 1.05;
const LONGEST_IN_3D: f64 = 2e5;

/// Each value comes with its origin: the line or the override that set it.
#[derive(Clone, Debug)]
pub(super) struct DeckSettings {
    name: String,
    values: BTreeMap<(Scope, &'static str), (KeywordValue, String)>,
    states: BTreeMap<u64, String>,
}

impl DeckSettings {
    pub fn named(name: &str) -> Self {
        Self { name: name.to_owned(), values: BTreeMap::new(), states: BTreeMap::new() }
    }

    pub fn has_state(&self, number: u64) -> bool {
        self.states.contains_key(&number)
    }

    pub fn open_state(&mut self, number: u64, origin: String) {
        self.states.entry(number).or_insert(origin);
    }

    pub fn insert(&mut self, scope: Scope, keyword: &Keyword, value: KeywordValue, origin: String) {
        self.values.insert((scope, keyword.name), (value, origin));
    }

    /// Sets `key` to `text`, or removes it if that is empty. A flag is `true` or `false`.
    pub fn change(&mut self, key: &str, text: &str, origin: &str) -> Result<(), String> {
        let (key, text) = (key.to_lowercase(), text.to_lowercase());
        let (scope, word) = match key.split('.').collect::<Vec<_>>()[..] {
            ["state", number, word] => (Scope::State(state_number(number)?), word),
            _ => (Scope::Deck, &key[..]),
        };
        let keyword = Keyword::find(scope, word).ok_or_else(|| {
            let names = Keyword::all(scope).iter().map(|keyword| keyword.name);
            let names: Vec<_> =
                names.chain((scope == Scope::Deck).then_some("state.N.KEYWORD")).collect();
            format!("a deck has no keyword `{key}`{}", suggest(word, &names))
        })?;
        match &text[..] {
            "" => _ = self.values.remove(&(scope, keyword.name)),
            "false" if keyword.is_flag() => _ = self.values.remove(&(scope, keyword.name)),
            other if keyword.is_flag() && other != "true" => {
                return Err(format!("`{key}`: expected true or false"));
            }
            _ => {
                self.insert(scope, keyword, keyword.read(&text)?, origin.to_owned());
                if let Scope::State(number) = scope {
                    self.open_state(number, origin.to_owned());
                }
            }
        }
        Ok(())
    }

    pub fn is_set(&self, scope: Scope, name: &'static str) -> bool {
        self.values.contains_key(&(scope, name))
    }

    fn value(&self, scope: Scope, name: &'static str) -> &KeywordValue {
        let default = || &Keyword::find(scope, name).expect("the keyword exists").default;
        self.values.get(&(scope, name)).map_or_else(default, |(value, _)| value)
    }

    pub fn count(&self, name: &'static str) -> u64 {
        let &KeywordValue::Count(count) = self.value(Scope::Deck, name) else {
            unreachable!("`{name}` takes a count")
        };
        count
    }

    fn real(&self, scope: Scope, name: &'static str, range: RangeInclusive<f64>) -> Result<f64> {
        let &KeywordValue::Real(value) = self.value(scope, name) else {
            unreachable!("`{name}` takes a real")
        };
        within(name, value, range).map_err(|error| self.blame(scope, &[name], error))
    }

    fn geometry(&self, state: u64) -> &str {
        let KeywordValue::Word(word) = self.value(Scope::State(state), "geometry") else {
            unreachable!("a geometry is a word")
        };
        word
    }

    /// `problem`, at the first of these keywords that is set, or else at their state or file.
    fn blame(&self, scope: Scope, names: &[&'static str], problem: impl Display) -> Error {
        let set = names.iter().find_map(|&name| self.values.get(&(scope, name)));
        let fallback = match scope {
            Scope::State(number) => &self.states[&number],
            Scope::Deck => &self.name,
        };
        error_at(set.map_or(fallback, |(_, origin)| origin), problem)
    }

    /// The first word that makes it a deck for CloverLeaf3D, if any does.
    fn word_of_3d(&self) -> Option<&str> {
        let mut words = self.values.iter().map(|(&(_, name), (value, _))| match value {
            KeywordValue::Word(geometry) => geometry,
            _ => name,
        });
        words.find(|word| OF_3D.contains(word))
    }

    pub fn dimensions(&self) -> usize {
        2 + usize::from(self.word_of_3d().is_some())
    }

    pub fn test_problem(&self) -> Option<TestProblem> {
        TestProblem::numbered(self.count("test_problem"), self.dimensions())
    }

    pub fn warnings(&self) -> Vec<String> {
        let known = &GEOMETRIES[self.dimensions() - 2];
        let mut warnings: Vec<_> = self
            .states
            .range(2..)
            .filter_map(|(&state, _)| self.geometry_warning(state, known))
            .collect();
        let problem = self.count("test_problem");
        if problem > 0 && self.test_problem().is_none() {
            warnings.push(format!(
                "there is no test problem {problem}, so the result will NOT be checked"
            ));
        }
        warnings
    }

    fn geometry_warning(&self, state: u64, known: &[(&str, &[&'static str]); 3]) -> Option<String> {
        let geometry = self.geometry(state);
        let Some((_, needed)) = known.iter().find(|known| known.0 == geometry) else {
            let shown = excerpt(geometry, 40);
            let names @ [first, second, third] = known.map(|known| known.0);
            let cause = match nearest(geometry, &names) {
                _ if geometry.is_empty() => "it has no `geometry`".to_owned(),
                Some(guess) => {
                    format!("its geometry `{shown}` is unknown; did you mean `{guess}`?")
                }
                None => format!("its geometry `{shown}` is none of {first}, {second} and {third}"),
            };
            return Some(format!("state {state} paints nothing: {cause}"));
        };
        let missing: Vec<_> =
            needed.iter().copied().filter(|name| !self.is_set(Scope::State(state), name)).collect();
        (!missing.is_empty()).then(|| {
            format!("state {state} lacks `{}`, for which 0 is taken", missing.join("` and `"))
        })
    }

    pub fn problem(&self) -> Result<Problem> {
        let (dimensions, is_3d) = (self.dimensions(), self.dimensions() == 3);
        let cells =
            Vec::from_iter(AXES[..dimensions].iter().map(|keys| self.count(keys[0]) as usize));
        let blamed = (0..dimensions).max_by_key(|&axis| cells[axis].wrapping_sub(1));
        let culprit = AXES[blamed.unwrap_or_default()][0];
        let domain = Domain::bounded(&cells)
            .map_err(|error| self.blame(Scope::Deck, &[culprit], error.at(culprit)))?;
        let mut mesh = CellGeometry {
            dimensions,
            geometry: Geometry::Planar,
            origin: [0.0; 3],
            width: [0.0; 3],
        };
        for (axis, [_, min, max, _]) in AXES.into_iter().enumerate().take(dimensions) {
            let low = self.real(Scope::Deck, min, ANY)?;
            let high = self.real(Scope::Deck, max, ANY)?;
            (mesh.origin[axis], mesh.width[axis]) = (low, (high - low) / cells[axis] as f64);
            let sound = match high > low {
                true => require_distinct_nodes(max, &mesh, axis),
                false => Err(Error::setting(
                    max,
                    format!("must be above `{min}`, which is {}, not {}", exact(low), exact(high)),
                )),
            };
            sound.map_err(|error| self.blame(Scope::Deck, &[max, min], error))?;
        }
        if !is_3d {
            mesh.width[2] = mesh.width[0];
        }
        if !self.has_state(1) {
            return Err(self.blame(Scope::Deck, &[], "a deck needs `state 1`, which fills the domain, as in `state 1 density=0.2 energy=1.0`"));
        }
        let layers = self.states.keys().filter_map(|&state| self.layer(state, &mesh).transpose());
        let rise = match is_3d && !self.is_set(Scope::Deck, "timestep_rise") {
            true => RISE_IN_3D,
            false => self.real(Scope::Deck, "timestep_rise", POSITIVE)?,
        };
        let longest = self.real(Scope::Deck, "max_timestep", POSITIVE)?;
        Ok(Problem {
            dialect: Dialect::Deck,
            domain,
            mesh,
            gamma: 1.4,
            remap: Remap::Plain,
            sides: SideRules(std::array::from_fn(|side| {
                (side < 2 * dimensions).then_some(GhostRule::SkewedMirror)
            })),
            inlets: Vec::new(),
            gravity: [0.0; 3],
            layers: layers.collect::<Result<_>>()?,
            time: TimeRules {
                cfl: USUAL_CFL,
                first: Some(rise * self.real(Scope::Deck, "initial_timestep", POSITIVE)?),
                rise,
                longest: if is_3d { longest.min(LONGEST_IN_3D) } else { longest },
                shortest: 1e-7,
                end: EndRule::Past(self.real(Scope::Deck, "end_time", 0.0..=f64::MAX)?),
            },
        })
    }

    /// None for a state without a known geometry.
    fn layer(&self, state: u64, mesh: &CellGeometry) -> Result<Option<Layer>> {
        let real = |name, range| self.real(Scope::State(state), name, range);
        let vector = |key: usize| -> Result<[f64; 3]> {
            Ok([real(AXES[0][key], ANY)?, real(AXES[1][key], ANY)?, real(AXES[2][key], ANY)?])
        };
        // CloverLeaf moves every corner inwards by a hundredth of a cell, a circle's centre too.
        let moved = |corner: [f64; 3], way: f64| {
            [0, 1, 2].map(|axis| corner[axis] + way * mesh.width[axis] / 100.0)
        };
        let low = moved(vector(1)?, 1.0);
        let shape = match (self.geometry(state), mesh.dimensions) {
            _ if state == 1 => LayerShape::Everything,
            (flat @ ("rectangle" | "circle"), 3) => {
                let problem = format!(
                    "state {state} is a `{flat}`, but `{}` makes this a 3D deck, whose geometries are cuboid, sphere and point",
                    self.word_of_3d().unwrap_or_default()
                );
                return Err(self.blame(Scope::State(state), &["geometry"], problem));
            }
            ("rectangle" | "cuboid", _) => {
                LayerShape::Overlapping { low, high: moved(vector(2)?, -1.0) }
            }
            ("circle" | "sphere", _) => {
                LayerShape::Circle { centre: low, radius: real("radius", ANY)? }
            }
            ("point", _) => LayerShape::Corner(low),
            _ => return Ok(None),
        };
        Ok(Some(Layer {
            name: format!("state {state}"),
            shape,
            density: real("density", POSITIVE)?.into(),
            heat: Heat::Specific(real("energy", NOT_NEGATIVE)?.into()),
            velocity: vector(3)?.map(Into::into),
        }))
    }
}
