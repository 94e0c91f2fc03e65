//! Changing a few fields of a request, and no other byte of what the model is shown.

use std::borrow::Cow;
use std::fmt;

use serde::de::{Deserializer, MapAccess, Visitor};
use serde_json::value::RawValue;

/// A JSON object's fields in their order, each value as it was written.
#[derive(Default)]
pub struct Object<'a>(Vec<(String, Cow<'a, str>)>);

impl<'a> Object<'a> {
    /// Anything but an object gives an empty one.
    pub fn parse(json: &'a [u8]) -> Self {
        let mut json = serde_json::Deserializer::from_slice(json);
        json.deserialize_map(Self::default()).unwrap_or_default()
    }

    /// `value` is JSON. Objects on the way to it are made where there are none.
    pub fn set(&mut self, path: &[&str], value: impl fmt::Display) {
        let Some((&name, below)) = path.split_first() else { return };
        let at = self.0.iter().position(|(key, _)| key == name).unwrap_or_else(|| {
            self.0.push((name.into(), "null".into()));
            self.0.len() - 1
        });
        let json = if below.is_empty() {
            value.to_string()
        } else {
            let mut inner = Object::parse(self.0[at].1.as_bytes());
            inner.set(below, value);
            inner.to_string()
        };
        self.0[at].1 = json.into();
    }

    pub fn only(mut self, names: &[&str]) -> Self {
        self.0.retain(|(key, _)| names.contains(&key.as_str()));
        self
    }
}

impl fmt::Display for Object<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("{")?;
        for (index, (key, value)) in self.0.iter().enumerate() {
            let comma = if index == 0 { "" } else { "," };
            write!(f, "{comma}{}:{value}", serde_json::Value::from(key.as_str()))?;
        }
        f.write_str("}")
    }
}

impl<'de> Visitor<'de> for Object<'de> {
    type Value = Self;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("an object")
    }

    fn visit_map<A: MapAccess<'de>>(mut self, mut entries: A) -> Result<Self, A::Error> {
        while let Some((key, value)) = entries.next_entry::<String, &RawValue>()? {
            self.0.push((key, value.get().into()));
        }
        Ok(self)
    }
}
