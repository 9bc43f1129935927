//! Finds where a member of a YAML file was written.

use std::fmt;

use saltern_protocol::{Origin, pointer};
use serde::de::{DeserializeSeed, Deserializer, Error, IgnoredAny, MapAccess, Visitor};

/// The place of the value at `field`, a JSON pointer through mappings.
pub fn locate(file: &str, text: &str, field: &str) -> Option<Origin> {
    // The parser gives places only with errors, so this raises one at the value.
    let keys = Vec::from_iter(pointer::keys(field));
    let at = Seek(&keys).deserialize(serde_yaml::Deserializer::from_str(text)).err()?.location()?;
    Some(Origin { column: u32::try_from(at.column()).ok()?, ..Origin::new(file, at.line()) })
}

struct Seek<'a>(&'a [String]);

impl<'de> DeserializeSeed<'de> for Seek<'_> {
    type Value = ();

    fn deserialize<D: Deserializer<'de>>(self, from: D) -> Result<(), D::Error> {
        from.deserialize_any(self)
    }
}

impl<'de> Visitor<'de> for Seek<'_> {
    type Value = ();

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a mapping")
    }

    fn visit_map<M: MapAccess<'de>>(self, mut members: M) -> Result<(), M::Error> {
        let (wanted, rest) = self.0.split_first().ok_or_else(|| M::Error::custom("found"))?;
        while let Some(key) = members.next_key::<String>()? {
            if key == *wanted {
                members.next_value_seed(Seek(rest))?;
            } else {
                members.next_value::<IgnoredAny>()?;
            }
        }
        Ok(())
    }
}
