//! Reads TOML values as people mean them: a choice in any letter case, a whole number written
//! as `1e5` or `16.0`, and text that looks like a number.

use std::sync::LazyLock;

use serde::de::value::{Error, MapAccessDeserializer, MapDeserializer, SeqDeserializer};
use serde::de::{self, Deserializer, IntoDeserializer, Unexpected, Visitor};
use toml::Value;

use super::spelling::is_padded_number;

/// What follows the bare name of a choice or a key, so that `"outlet"` is `{ outlet = {} }`.
static NO_KEYS: LazyLock<Value> = LazyLock::new(|| toml::Table::new().into());

/// A value, and its [spelling](super::spelling) if that is known.
#[derive(Clone, Copy)]
pub(super) struct Lenient<'a>(&'a Value, Option<&'a Value>, Option<StructKey<'a>>);

/// The key of a value in a struct, and all the keys that the struct knows.
type StructKey<'a> = (&'a str, &'static [&'static str]);

impl<'a> Lenient<'a> {
    pub fn new(value: &'a Value, spelling: Option<&'a Value>) -> Self {
        Self(value, spelling, None)
    }

    /// `value`, which this list or table holds at `index`.
    fn child(self, index: impl toml::value::Index, value: &'a Value) -> Self {
        Self::new(value, self.1.and_then(|spellings| spellings.get(index)))
    }

    /// The value of a number such as `0100`, which is kept as a string.
    fn padded_number(self) -> Option<i64> {
        self.0.as_str().filter(|word| is_padded_number(word))?.parse().ok()
    }
}

impl<'de> IntoDeserializer<'de> for Lenient<'de> {
    type Deserializer = Self;

    fn into_deserializer(self) -> Self {
        self
    }
}

macro_rules! whole_numbers {
    ($($method:ident)*) => {$(
        fn $method<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Error> {
            match *self.0 {
                Value::Float(number) if number.abs() < 9e18 && number.fract() == 0.0 => visitor.visit_i64(number as i64),
                _ => self.deserialize_f64(visitor),
            }
        }
    )*};
}

impl<'de> Deserializer<'de> for Lenient<'de> {
    type Error = Error;

    fn deserialize_any<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Error> {
        match self.0 {
            Value::String(text) => visitor.visit_str(text),
            Value::Integer(number) => visitor.visit_i64(*number),
            Value::Float(number) => visitor.visit_f64(*number),
            Value::Boolean(flag) => visitor.visit_bool(*flag),
            Value::Datetime(_) => {
                Err(de::Error::invalid_type(Unexpected::Other("a date"), &visitor))
            }
            Value::Array(items) => SeqDeserializer::new(
                items.iter().enumerate().map(|(nth, item)| self.child(nth, item)),
            )
            .deserialize_any(visitor),
            Value::Table(table) => MapDeserializer::new(
                table.iter().map(|(key, value)| (key.as_str(), self.child(key, value))),
            )
            .deserialize_any(visitor),
        }
    }

    fn deserialize_f64<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Error> {
        match self.padded_number() {
            Some(number) => visitor.visit_i64(number),
            None => self.deserialize_any(visitor),
        }
    }

    fn deserialize_str<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Error> {
        match (self.0, self.1) {
            // A flag is more likely a mistake about the key than a name.
            (
                Value::Integer(_) | Value::Float(_) | Value::Datetime(_),
                Some(Value::String(text)),
            ) => visitor.visit_str(text),
            (Value::Integer(number), _) => visitor.visit_str(&number.to_string()),
            _ => self.deserialize_any(visitor),
        }
    }

    fn deserialize_string<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Error> {
        self.deserialize_str(visitor)
    }

    fn deserialize_option<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Error> {
        visitor.visit_some(self)
    }

    /// Serde would take a list for a struct's fields in order.
    fn deserialize_struct<V: Visitor<'de>>(
        self,
        _: &str,
        keys: &'static [&'static str],
        visitor: V,
    ) -> Result<V::Value, Error> {
        match self.0 {
            Value::Array(_) => Err(de::Error::invalid_type(Unexpected::Seq, &visitor)),
            Value::Table(table) => {
                let entry = |(key, value): (&'de String, _)| {
                    (key.as_str(), Self(value, self.child(key, value).1, Some((key, keys))))
                };
                MapDeserializer::new(table.iter().map(entry)).deserialize_any(visitor)
            }
            Value::String(word) if keys.contains(&word.as_str()) => {
                MapDeserializer::new([(word.as_str(), Self::new(&NO_KEYS, None))].into_iter())
                    .deserialize_any(visitor)
            }
            _ => self.deserialize_any(visitor),
        }
    }

    /// A key that a struct would pass over is refused, whether or not the struct asks for that.
    fn deserialize_ignored_any<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Error> {
        match self.2.filter(|(key, keys)| !keys.contains(key)) {
            Some((key, keys)) => Err(de::Error::unknown_field(key, keys)),
            None => self.deserialize_any(visitor),
        }
    }

    fn deserialize_enum<V: Visitor<'de>>(
        self,
        _: &str,
        choices: &'static [&'static str],
        visitor: V,
    ) -> Result<V::Value, Error> {
        let chosen = |word: &'de str| {
            choices.iter().copied().find(|choice| choice.eq_ignore_ascii_case(word)).unwrap_or(word)
        };
        match self.0 {
            Value::String(word) => {
                let entry = [(chosen(word), Lenient::new(&NO_KEYS, None))].into_iter();
                visitor.visit_enum(MapAccessDeserializer::new(MapDeserializer::new(entry)))
            }
            Value::Table(table) if table.len() == 1 => {
                let entry =
                    table.iter().map(|(word, value)| (chosen(word), self.child(word, value)));
                visitor.visit_enum(MapAccessDeserializer::new(MapDeserializer::new(entry)))
            }
            _ => Err(de::Error::custom(format_args!(
                "expected exactly one of: {}",
                choices.join(", ")
            ))),
        }
    }

    fn deserialize_unit<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Error> {
        if *self.0 == *NO_KEYS { visitor.visit_unit() } else { self.deserialize_any(visitor) }
    }

    whole_numbers!(deserialize_u8 deserialize_u16 deserialize_u32 deserialize_u64 deserialize_i32 deserialize_i64);

    serde::forward_to_deserialize_any! {
        bool i8 i16 f32 char bytes byte_buf unit_struct newtype_struct seq tuple tuple_struct map identifier
    }
}
