//! What a deck sets, and the problem that this stands for.

use std::collections::BTreeMap;
use std::fmt::Display;
use std::ops::RangeInclusive;

use haloflux_core::grid::Domain;
use haloflux_core::{Error, Result};
use haloflux_input::phrases::exact;
use haloflux_input::{nearest, suggest};

use super::keywords::{Keyword, KeywordValue, Scope, require_2d, state_number};
use super::test_problems::TestProblem;
use super::words::{error_at, excerpt};
use crate::cell_geometry::{CellGeometry, require_distinct_nodes};
use crate::layers::{Heat, Layer, LayerShape};
use crate::physics::stability::USUAL_CFL;
use crate::problem::{Dialect, Problem, Remap};
use crate::ranges::{ANY, NOT_NEGATIVE, POSITIVE, within};
use crate::sides::{Ends, GhostRule};
use crate::time_step::{EndRule, TimeRules};

const GEOMETRIES: [(&str, &[&str]); 3] = [
    ("rectangle", &["xmin", "xmax", "ymin", "ymax"]),
    ("circle", &["xmin", "ymin", "radius"]),
    ("point", &["xmin", "ymin"]),
];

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
        require_2d(word)?;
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

    pub fn warnings(&self) -> Vec<String> {
        let mut warnings: Vec<_> =
            self.states.range(2..).filter_map(|(&state, _)| self.geometry_warning(state)).collect();
        let problem = self.count("test_problem");
        if problem > 0 && TestProblem::numbered(problem).is_none() {
            warnings.push(format!(
                "there is no test problem {problem}, so the result will NOT be checked"
            ));
        }
        warnings
    }

    fn geometry_warning(&self, state: u64) -> Option<String> {
        let geometry = self.geometry(state);
        let Some((_, needed)) = GEOMETRIES.iter().find(|known| known.0 == geometry) else {
            let shown = excerpt(geometry, 40);
            let cause = match nearest(geometry, &GEOMETRIES.map(|known| known.0)) {
                _ if geometry.is_empty() => "it has no `geometry`".to_owned(),
                Some(guess) => {
                    format!("its geometry `{shown}` is unknown; did you mean `{guess}`?")
                }
                None => format!("its geometry `{shown}` is none of rectangle, circle and point"),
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
        let cells = ["x_cells", "y_cells"].map(|name| self.count(name) as usize);
        let blames_x = cells[0] == 0 || cells[1] > 0 && cells[0] > cells[1];
        let culprit = if blames_x { "x_cells" } else { "y_cells" };
        let domain = Domain::bounded(&cells)
            .map_err(|error| self.blame(Scope::Deck, &[culprit], error.at(culprit)))?;
        let mut mesh = CellGeometry { dimensions: 2, origin: [0.0; 2], width: [0.0; 2] };
        for (axis, [min, max]) in [["xmin", "xmax"], ["ymin", "ymax"]].into_iter().enumerate() {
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
        if !self.has_state(1) {
            return Err(self.blame(Scope::Deck, &[], "a deck needs `state 1`, which fills the domain, as in `state 1 density=0.2 energy=1.0`"));
        }
        let layers = self.states.keys().filter_map(|&state| self.layer(state, &mesh).transpose());
        let rise = self.real(Scope::Deck, "timestep_rise", POSITIVE)?;
        let wall = |node: usize| Some((node as i64, GhostRule::SkewedMirror));
        Ok(Problem {
            dialect: Dialect::Deck,
            domain,
            mesh,
            gamma: 1.4,
            remap: Remap::Plain,
            ends: cells.map(|cells| Ends { low: wall(0), high: wall(cells) }),
            layers: layers.collect::<Result<_>>()?,
            time: TimeRules {
                cfl: USUAL_CFL,
                first: Some(rise * self.real(Scope::Deck, "initial_timestep", POSITIVE)?),
                rise,
                longest: self.real(Scope::Deck, "max_timestep", POSITIVE)?,
                shortest: 1e-7,
                end: EndRule::Past(self.real(Scope::Deck, "end_time", 0.0..=f64::MAX)?),
            },
        })
    }

    /// None for a state without a known geometry.
    fn layer(&self, state: u64, mesh: &CellGeometry) -> Result<Option<Layer>> {
        let real = |name, range| self.real(Scope::State(state), name, range);
        // CloverLeaf moves every corner inwards by a hundredth of a cell, a circle's centre too.
        let [dx, dy] = mesh.width.map(|width| width / 100.0);
        let low = [real("xmin", ANY)? + dx, real("ymin", ANY)? + dy];
        let shape = match self.geometry(state) {
            _ if state == 1 => LayerShape::Everything,
            "rectangle" => LayerShape::Overlapping {
                low,
                high: [real("xmax", ANY)? - dx, real("ymax", ANY)? - dy],
            },
            "circle" => LayerShape::Circle { centre: low, radius: real("radius", ANY)? },
            "point" => LayerShape::Corner(low),
            _ => return Ok(None),
        };
        Ok(Some(Layer {
            name: format!("state {state}"),
            shape,
            density: real("density", POSITIVE)?,
            heat: Heat::Specific(real("energy", NOT_NEGATIVE)?),
            velocity: [real("xvel", ANY)?, real("yvel", ANY)?],
        }))
    }
}
