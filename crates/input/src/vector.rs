//! Vectors whose components are formulas.

use std::fmt;

use haloflux_core::{Error, Result};

use crate::{Expression, phrases, values};

/// A list of formulas as a vector in space. The components that it lacks are zero.
pub trait VectorExpression {
    /// The vector at a point and a time.
    fn value(&self, point: [f64; 3], time: f64) -> [f64; 3];

    /// The vector, if no component has a variable.
    fn constant(&self) -> Option<[f64; 3]>;

    /// Whether any component has t in it.
    fn varies_in_time(&self) -> bool;

    /// Whether any component has x, y or z in it.
    fn varies_in_space(&self) -> bool;

    /// Formulas without t, and the one factor in t that they share, if there is such.
    fn separated(&self) -> Option<(Vec<Expression>, Expression)>;

    /// Its text, as in `[sin(t), 0]`.
    fn listed(&self) -> String;
}

impl VectorExpression for [Expression] {
    #[inline]
    fn value(&self, point: [f64; 3], time: f64) -> [f64; 3] {
        [0, 1, 2].map(|axis| self.get(axis).map_or(0.0, |formula| formula.value(point, time)))
    }

    fn constant(&self) -> Option<[f64; 3]> {
        let [x, y, z] =
            [0, 1, 2].map(|axis| self.get(axis).map_or(Some(0.0), Expression::constant));
        Some([x?, y?, z?])
    }

    fn varies_in_time(&self) -> bool {
        self.iter().any(Expression::varies_in_time)
    }

    fn varies_in_space(&self) -> bool {
        self.iter().any(Expression::varies_in_space)
    }

    fn separated(&self) -> Option<(Vec<Expression>, Expression)> {
        let factors: Vec<_> = self.iter().map(Expression::separated).collect::<Option<_>>()?;
        let nonzero = factors.iter().filter(|[shape, _]| shape.constant() != Some(0.0));
        let mut pulses = nonzero.map(|[_, pulse]| pulse);
        let pulse = pulses.next().cloned().unwrap_or(1.0.into());
        let is_shared = pulses.all(|other| *other == pulse);
        is_shared.then(|| (factors.iter().map(|[shape, _]| shape.clone()).collect(), pulse))
    }

    fn listed(&self) -> String {
        format!("[{}]", Vec::from_iter(self.iter().map(Expression::to_string)).join(", "))
    }
}

/// A vector or a scalar of a case, with the key that its errors name. With no components, it is zero.
#[derive(Clone, Debug, PartialEq)]
pub struct KeyedFormula {
    /// The dotted key under which the case gives it.
    pub key: String,
    /// One for a scalar, and one for each axis of a vector.
    pub components: Vec<Expression>,
}

impl KeyedFormula {
    /// A scalar, if the case gives it.
    pub fn scalar(key: &str, given: &Option<Expression>) -> Self {
        Self { key: key.into(), components: given.iter().cloned().collect() }
    }

    /// A vector, if the case gives it. Fails unless it has a component for each axis.
    pub fn vector(key: &str, given: Option<&[Expression]>, dimensions: usize) -> Result<Self> {
        given.iter().try_for_each(|given| values::require_axes(key, given.len(), dimensions))?;
        Ok(Self { key: key.into(), components: given.unwrap_or_default().into() })
    }

    /// Whether the case leaves it out.
    pub fn is_absent(&self) -> bool {
        self.components.is_empty()
    }

    /// The components that have no variable, and zero for the others.
    pub fn constants(&self) -> [f64; 3] {
        [0, 1, 2].map(|nth| self.components.get(nth).and_then(Expression::constant).unwrap_or(0.0))
    }

    /// Whether every component is a finite number.
    pub fn are_constant(&self) -> bool {
        self.components.iter().all(|component| component.constant().is_some_and(f64::is_finite))
    }

    /// Whether it is zero everywhere and always.
    pub fn is_zero(&self) -> bool {
        self.components.iter().all(|component| component.constant() == Some(0.0))
    }

    /// Whether any component has t in it.
    pub fn vary_in_time(&self) -> bool {
        self.components.varies_in_time()
    }

    /// Whether any component has x, y or z in it.
    pub fn vary_in_space(&self) -> bool {
        self.components.varies_in_space()
    }

    /// A scalar is the first of the three. Fails unless they are finite.
    pub fn at(&self, point: [f64; 3], time: f64) -> Result<[f64; 3]> {
        let values = self.components.value(point, time);
        let Some(value) = values.iter().find(|value| !value.is_finite()) else { return Ok(values) };
        let place = phrases::point(&point);
        let problem = format!("must be finite, not {value} at {place} and t = {time}");
        Err(Error::setting(&self.key, problem))
    }
}

impl fmt::Display for KeyedFormula {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match &self.components[..] {
            [] => write!(f, "0"),
            [scalar] => write!(f, "{scalar}"),
            vector => f.write_str(&vector.listed()),
        }
    }
}
