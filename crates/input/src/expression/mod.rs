//! Formulas in x, y, z and t, as a case gives them for inlets and initial fields.

mod in_time;
mod interval;
mod parser;

use std::fmt;
use std::str::FromStr;

use haloflux_core::{Error, Result};
use serde::de::{self, Deserialize, Deserializer, Visitor};

/// The number of t among the variables.
const TIME: usize = 3;

/// A number, or a formula in x, y, z and t. It has the same bits on every platform.
///
/// ```
/// use haloflux_input::Expression;
/// let bump: Expression = "exp(-x^2) * min(t, 1)".parse()?;
/// assert_eq!(bump.value([0.0; 3], 0.25), 0.25);
/// # Ok::<(), haloflux_core::Error>(())
/// ```
#[derive(Clone, Debug, PartialEq)]
#[doc(alias = "formula")]
pub struct Expression(SyntaxNode);

#[derive(Clone, Debug, PartialEq)]
enum SyntaxNode {
    Number(f64),
    Variable(usize),
    /// An operator or a function, by its place in [`OPERATIONS`].
    Call(usize, Vec<SyntaxNode>),
}

struct Operation {
    name: &'static str,
    arguments: usize,
    apply: fn([f64; 3]) -> f64,
}

macro_rules! operations {
    ($($name:literal |$($argument:ident),+| $value:expr;)*) => {
        &[$(Operation {
            name: $name,
            arguments: [$(stringify!($argument)),+].len(),
            apply: |[$($argument,)+ ..]| $value,
        }),*]
    };
}

/// `min` and `max` pass NaN on, so that it is not hidden.
const OPERATIONS: &[Operation] = operations! {
    "+" |a, b| a + b;
    "-" |a, b| a - b;
    "*" |a, b| a * b;
    "/" |a, b| a / b;
    "^" |a, b| if b == 2.0 { a * a } else { libm::pow(a, b) };
    "<" |a, b| f64::from(a < b);
    "<=" |a, b| f64::from(a <= b);
    ">" |a, b| f64::from(a > b);
    ">=" |a, b| f64::from(a >= b);
    "sin" |a| libm::sin(a);
    "cos" |a| libm::cos(a);
    "tan" |a| libm::tan(a);
    "asin" |a| libm::asin(a);
    "acos" |a| libm::acos(a);
    "atan" |a| libm::atan(a);
    "atan2" |a, b| libm::atan2(a, b);
    "sinh" |a| libm::sinh(a);
    "cosh" |a| libm::cosh(a);
    "tanh" |a| libm::tanh(a);
    "exp" |a| libm::exp(a);
    "ln" |a| libm::log(a);
    "log" |a| libm::log(a);
    "log10" |a| libm::log10(a);
    "sqrt" |a| a.sqrt();
    "pow" |a, b| libm::pow(a, b);
    "hypot" |a, b| libm::hypot(a, b);
    "abs" |a| a.abs();
    "sign" |a| if a == 0.0 { 0.0 } else { a.signum() };
    "floor" |a| a.floor();
    "mod" |a, b| a.rem_euclid(b);
    "min" |a, b| if a < b || a.is_nan() { a } else { b };
    "max" |a, b| if a > b || a.is_nan() { a } else { b };
    "if" |condition, then, otherwise| if condition != 0.0 { then } else { otherwise };
};

impl SyntaxNode {
    /// Constants are worked out at once.
    fn call(name: &str, arguments: Vec<Self>) -> Self {
        let operation = OPERATIONS.iter().position(|operation| operation.name == name);
        let is_constant = arguments.iter().all(|argument| matches!(argument, Self::Number(_)));
        let call = Self::Call(operation.expect("the parser knows the names"), arguments);
        if is_constant { Self::Number(call.value(&[0.0; 4])) } else { call }
    }

    fn value(&self, variables: &[f64; 4]) -> f64 {
        match self {
            Self::Number(number) => *number,
            Self::Variable(nth) => variables[*nth],
            Self::Call(operation, arguments) => {
                let mut values = [0.0; 3];
                values.iter_mut().zip(arguments).for_each(|(value, a)| *value = a.value(variables));
                (OPERATIONS[*operation].apply)(values)
            }
        }
    }

    fn uses(&self, is_wanted: fn(usize) -> bool) -> bool {
        match self {
            Self::Number(_) => false,
            Self::Variable(nth) => is_wanted(*nth),
            Self::Call(_, arguments) => arguments.iter().any(|argument| argument.uses(is_wanted)),
        }
    }

    fn separated(&self) -> Option<[Self; 2]> {
        match self {
            _ if !self.uses(|nth| nth == TIME) => Some([self.clone(), Self::Number(1.0)]),
            _ if !self.uses(|nth| nth != TIME) => Some([Self::Number(1.0), self.clone()]),
            Self::Call(operation, factors) if matches!(OPERATIONS[*operation].name, "*" | "/") => {
                let ([a, b], [c, d]) = (factors[0].separated()?, factors[1].separated()?);
                let name = OPERATIONS[*operation].name;
                Some([[a, c], [b, d]].map(|pair| Self::call(name, pair.into())))
            }
            _ => None,
        }
    }
}

impl Expression {
    /// Its value at a place and time.
    pub fn value(&self, [x, y, z]: [f64; 3], time: f64) -> f64 {
        self.0.value(&[x, y, z, time])
    }

    /// Its value, if it has no variable.
    pub fn constant(&self) -> Option<f64> {
        if let SyntaxNode::Number(number) = self.0 { Some(number) } else { None }
    }

    /// Whether it has t in it.
    pub fn varies_in_time(&self) -> bool {
        self.0.uses(|nth| nth == TIME)
    }

    /// Whether it has x, y or z in it.
    pub fn varies_in_space(&self) -> bool {
        self.0.uses(|nth| nth != TIME)
    }

    /// The formula times a number.
    pub fn times(&self, factor: f64) -> Self {
        Self(SyntaxNode::call("*", vec![SyntaxNode::Number(factor), self.0.clone()]))
    }

    /// A factor without t and a factor in t alone, if it is written as a product of such.
    pub fn separated(&self) -> Option<[Self; 2]> {
        self.0.separated().map(|factors| factors.map(Self))
    }
}

/// Zero.
impl Default for Expression {
    fn default() -> Self {
        0.0.into()
    }
}

impl From<f64> for Expression {
    fn from(number: f64) -> Self {
        Self(SyntaxNode::Number(number))
    }
}

impl FromStr for Expression {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        parser::parse(text).map(Self).map_err(Error::Input)
    }
}

/// One spelling for each formula, whatever its spaces and brackets. Checkpoints hold it.
impl fmt::Display for Expression {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        fn spelt(node: &SyntaxNode) -> String {
            match node {
                SyntaxNode::Number(number) => number.to_string(),
                SyntaxNode::Variable(nth) => parser::VARIABLES[*nth].into(),
                SyntaxNode::Call(operation, arguments) => {
                    let arguments: Vec<_> = arguments.iter().map(spelt).collect();
                    match OPERATIONS[*operation].name {
                        name if name.starts_with(char::is_alphabetic) => {
                            format!("{name}({})", arguments.join(", "))
                        }
                        sign => format!("({})", arguments.join(&format!(" {sign} "))),
                    }
                }
            }
        }
        f.write_str(&spelt(&self.0))
    }
}

impl<'de> Deserialize<'de> for Expression {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        struct NumberOrFormula;
        impl Visitor<'_> for NumberOrFormula {
            type Value = Expression;

            fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
                f.write_str("a number, or a formula in quotes")
            }

            fn visit_i64<E>(self, number: i64) -> Result<Expression, E> {
                Ok((number as f64).into())
            }

            fn visit_u64<E>(self, number: u64) -> Result<Expression, E> {
                Ok((number as f64).into())
            }

            fn visit_f64<E>(self, number: f64) -> Result<Expression, E> {
                Ok(number.into())
            }

            fn visit_str<E: de::Error>(self, text: &str) -> Result<Expression, E> {
                text.parse().map_err(E::custom)
            }
        }
        deserializer.deserialize_any(NumberOrFormula)
    }
}

#[cfg(feature = "schema")]
impl schemars::JsonSchema for Expression {
    fn schema_name() -> std::borrow::Cow<'static, str> {
        "Expression".into()
    }

    fn json_schema(_: &mut schemars::SchemaGenerator) -> schemars::Schema {
        schemars::json_schema!({ "description": "A number, or a formula in x, y, z and t.", "type": ["number", "string"] })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn parsed(text: &str) -> Expression {
        text.parse().unwrap()
    }

    #[test]
    fn formulas_mean_what_they_do_on_paper() {
        for (text, value) in [
            ("-x^2", -9.0),
            ("2^-1 + 2^3^2", 512.5),
            ("2 ** 3 - 4 - 1", 3.0),
            ("1e-3 * 1E+3 / .5 / 2.", 1.0),
            ("x*-y", -6.0),
            ("SIN(Pi / 2) + cos(2*π*T)", 0.0),
            ("max(0, 1 − (y/4)²)", 0.75),
            ("if(t < 1, z, 1/0) + (x >= 3)", 2.0),
        ] {
            assert_eq!(parsed(text).value([3.0, 2.0, 1.0], 0.5), value, "{text}");
        }
    }

    #[test]
    fn a_fault_is_named_with_its_place() {
        let deep = "(".repeat(10_000);
        let long = "x+".repeat(10_000) + "1";
        for (text, message) in [
            ("", "ends too soon"),
            ("2 x", "`x` at character 3"),
            ("(1 + y", "`)`"),
            ("1,5", "`,` at character 2"),
            ("sinn(x)", "did you mean `sin`"),
            ("U * y", "unknown name `U`"),
            ("min(1)", "takes 2"),
            ("1.2.3", "no number"),
            (&deep, "too long"),
            (&long, "too long"),
        ] {
            let error = text.parse::<Expression>().unwrap_err().to_string();
            assert!(error.contains(message), "{error}");
        }
    }

    #[test]
    fn a_product_separates_into_space_and_time() {
        let [space, time] = parsed("-4 * y * sin(t) * (1 - y) / 2").separated().unwrap();
        assert_eq!(space.value([0.0, 0.5, 0.0], 9.0), -0.5);
        assert_eq!(time.value([9.0; 3], 1.0), libm::sin(1.0));
        assert_eq!(parsed("sin(y - t)").separated(), None);
    }
}
