//! Deserialises a study file's values through `FromStr`, so that they are spelled as on the command line.
//!
//! Each value is parsed inside its own visitor, where TOML still knows the line for an error.

use serde::de::{Deserialize, Deserializer, Error, SeqAccess, Visitor};
use std::{fmt, marker::PhantomData, str::FromStr};

/// Deserialises a value, or a list of values.
pub fn deserialize_list<'de, D: Deserializer<'de>, T: FromStr<Err: fmt::Display>>(
    deserializer: D,
) -> Result<Vec<T>, D::Error> {
    deserializer.deserialize_any(FromStrVisitor { allows_list: true, item_type: PhantomData })
}

/// Deserialises exactly one value.
pub fn deserialize_one<'de, D: Deserializer<'de>, T: FromStr<Err: fmt::Display>>(
    deserializer: D,
) -> Result<Option<T>, D::Error> {
    Ok(deserializer.deserialize_any(FromStrVisitor { allows_list: false, item_type: PhantomData })?.pop())
}

/// An element of a list, which may not be a list itself.
struct ListElement<T>(Option<T>);

impl<'de, T: FromStr<Err: fmt::Display>> Deserialize<'de> for ListElement<T> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserialize_one(deserializer).map(Self)
    }
}

struct FromStrVisitor<T> {
    allows_list: bool,
    item_type: PhantomData<T>,
}

impl<'de, T: FromStr<Err: fmt::Display>> Visitor<'de> for FromStrVisitor<T> {
    type Value = Vec<T>;

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(if self.allows_list {
            "a string or a number, or a list of them"
        } else {
            "a string or a number"
        })
    }

    fn visit_str<E: Error>(self, text: &str) -> Result<Vec<T>, E> {
        text.parse().map(|value| vec![value]).map_err(E::custom)
    }

    fn visit_bool<E: Error>(self, value: bool) -> Result<Vec<T>, E> {
        self.visit_str(&value.to_string())
    }

    fn visit_i64<E: Error>(self, value: i64) -> Result<Vec<T>, E> {
        self.visit_str(&value.to_string())
    }

    fn visit_f64<E: Error>(self, value: f64) -> Result<Vec<T>, E> {
        self.visit_str(&value.to_string())
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut sequence: A) -> Result<Vec<T>, A::Error> {
        if !self.allows_list {
            return Err(Error::custom("expected one value, not a list"));
        }
        let mut values = Vec::new();
        while let Some(ListElement(value)) = sequence.next_element()? {
            values.extend(value);
        }
        if values.is_empty() { Err(Error::custom("the list is empty")) } else { Ok(values) }
    }
}
