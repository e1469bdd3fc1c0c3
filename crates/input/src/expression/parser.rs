//! Reads a formula by precedence climbing. Powers bind tighter than a leading minus.

use std::f64::consts::{E, PI};

use super::{OPERATIONS, SyntaxNode};
use crate::suggestions::suggest;

pub(super) const VARIABLES: [&str; 4] = ["x", "y", "z", "t"];

/// A formula is a tree that is walked by recursion, so these keep it within any stack.
const MOST_OPERANDS: usize = 1000;
const MOST_NESTING: usize = 100;

/// Each spelling, its operation and how tightly it binds. Longer spellings come first.
const INFIXES: [(&str, &str, u8); 13] = [
    ("**", "^", POWER),
    ("^", "^", POWER),
    ("*", "*", 3),
    ("×", "*", 3),
    ("·", "*", 3),
    ("/", "/", 3),
    ("+", "+", 2),
    ("-", "-", 2),
    ("−", "-", 2),
    ("<=", "<=", 1),
    (">=", ">=", 1),
    ("<", "<", 1),
    (">", ">", 1),
];
const POWER: u8 = 4;

type Parsed = Result<SyntaxNode, String>;

pub(super) fn parse(text: &str) -> Parsed {
    let mut parser = Parser { text, rest: text.trim(), operands: 0, nesting: 0 };
    let node = parser.formula(0)?;
    if !parser.rest.is_empty() {
        return Err(parser.expected("an operator, such as `*`,"));
    }
    Ok(node)
}

struct Parser<'a> {
    text: &'a str,
    /// It never starts with a space.
    rest: &'a str,
    operands: usize,
    nesting: usize,
}

impl<'a> Parser<'a> {
    /// As much as binds at least this tightly.
    fn formula(&mut self, least: u8) -> Parsed {
        (self.operands, self.nesting) = (self.operands + 1, self.nesting + 1);
        if self.operands > MOST_OPERANDS || self.nesting > MOST_NESTING {
            return Err("the formula is too long, or nested too deeply".into());
        }
        let mut left = self.operand()?;
        if self.take("²") {
            left = SyntaxNode::call("^", vec![left, SyntaxNode::Number(2.0)]);
        }
        let next_infix = |rest: &str| INFIXES.into_iter().find(|infix| rest.starts_with(infix.0));
        while let Some((spelling, name, binding)) = next_infix(self.rest)
            && binding >= least
        {
            self.take(spelling);
            let right = self.formula(binding + u8::from(binding != POWER))?;
            left = SyntaxNode::call(name, vec![left, right]);
        }
        self.nesting -= 1;
        Ok(left)
    }

    fn operand(&mut self) -> Parsed {
        if self.take("-") || self.take("−") {
            return Ok(SyntaxNode::call("*", vec![SyntaxNode::Number(-1.0), self.formula(POWER)?]));
        }
        if self.take("+") {
            return self.formula(POWER);
        }
        if self.take("(") {
            let inner = self.formula(0)?;
            return self.close().map(|()| inner);
        }
        match self.rest.chars().next() {
            Some('0'..='9' | '.') => self.number(),
            Some(letter) if letter.is_alphabetic() => self.named(),
            _ => Err(self.expected("a number, a name or `(`")),
        }
    }

    fn number(&mut self) -> Parsed {
        let mut last = ' ';
        let word = self.take_while(|next| {
            let is_sign =
                matches!((std::mem::replace(&mut last, next), next), ('e' | 'E', '+' | '-'));
            is_sign || matches!(next, '0'..='9' | '.' | 'e' | 'E')
        });
        word.parse().map(SyntaxNode::Number).map_err(|_| format!("'{word}' is no number"))
    }

    fn named(&mut self) -> Parsed {
        let word =
            self.take_while(|next| next.is_alphabetic() || next.is_ascii_digit() || next == '_');
        let name = word.to_lowercase();
        if let Some(operation) = OPERATIONS.iter().find(|operation| operation.name == name) {
            let arguments = self.arguments()?;
            let (wanted, given) = (operation.arguments, arguments.len());
            return match given == wanted {
                true => Ok(SyntaxNode::call(&name, arguments)),
                false => Err(format!("`{name}` takes {wanted} in its brackets, not {given}")),
            };
        }
        match (VARIABLES.iter().position(|&variable| variable == name), name.as_str()) {
            (Some(nth), _) => Ok(SyntaxNode::Variable(nth)),
            (_, "pi" | "π") => Ok(SyntaxNode::Number(PI)),
            (_, "e") => Ok(SyntaxNode::Number(E)),
            _ => {
                let operations = OPERATIONS.iter().map(|operation| operation.name);
                let functions = operations.filter(|name| name.starts_with(char::is_alphabetic));
                let names =
                    Vec::from_iter(VARIABLES.into_iter().chain(["pi", "e"]).chain(functions));
                Err(format!("the formula has the unknown name `{word}`{}", suggest(word, &names)))
            }
        }
    }

    fn arguments(&mut self) -> Result<Vec<SyntaxNode>, String> {
        if !self.take("(") {
            return Err(self.expected("`(`"));
        }
        let mut arguments = vec![self.formula(0)?];
        while self.take(",") {
            arguments.push(self.formula(0)?);
        }
        self.close().map(|()| arguments)
    }

    fn close(&mut self) -> Result<(), String> {
        if self.take(")") { Ok(()) } else { Err(self.expected("an operator or `)`")) }
    }

    fn take(&mut self, spelling: &str) -> bool {
        self.rest.strip_prefix(spelling).map(|rest| self.rest = rest.trim_start()).is_some()
    }

    fn take_while(&mut self, mut belongs: impl FnMut(char) -> bool) -> &'a str {
        let word = &self.rest[..self.rest.find(|next| !belongs(next)).unwrap_or(self.rest.len())];
        self.take(word);
        word
    }

    fn expected(&self, what: &str) -> String {
        let place = self.text.trim_end().chars().count() - self.rest.chars().count() + 1;
        match self.rest.chars().next() {
            Some(found) => {
                format!("the formula has `{found}` at character {place}, where {what} should be")
            }
            None => format!("the formula ends too soon, where {what} should be"),
        }
    }
}
