//! `grains.*`.

use saltern_sdk::protocol::state::{Change, Plan};
use saltern_sdk::{Module, Path, Problem, Reader, Result, Spec, Value, Writer};

use crate::file::Grain;

/// A kind with its own fields, and those that find a grain. Its `revise` gives the grain's new
/// value from its old one.
macro_rules! grain {
    ($(#[$doc:meta])* $kind:ident = $name:literal { $($own:tt)* }) => {
        $(#[$doc])*
        #[derive(Spec)]
        #[spec(kind = $name, ownership = "part", traceless)]
        pub struct $kind {
            /// The grain's name, with `delimiter` between nested keys.
            name: String,
            $($own)*
            /// Default: `:`.
            delimiter: Option<String>,
            /// Replace a list or a mapping, or put one in place of a plain value.
            #[spec(default)]
            force: bool,
            /// The file that holds the grains. A Salt tree gives it.
            #[spec(grant = "file")]
            file: Path,
            /// The top-level grain's value, if that file has none. A Salt tree gives it.
            current: Option<Value>,
        }

        impl $kind {
            fn revised(&self, host: &Reader) -> Result<(Grain<'_>, Option<Change>)> {
                let keys = self.name.split(self.delimiter.as_deref().unwrap_or(":")).collect();
                let mut grain = Grain::read(host, &self.file, keys, self.current.as_ref())?;
                let old = grain.value().cloned();
                let new = self.revise(old.clone())?;
                if new == old {
                    return Ok((grain, None));
                }
                grain.set(new.clone(), self.force)?;
                Ok((grain, Some(Change::new("/value", old, new))))
            }
        }

        impl Module for $kind {
            fn plan(&self, host: &Reader) -> Result<Plan> {
                Ok(Plan::from_changes(Vec::from_iter(self.revised(host)?.1)))
            }

            fn apply(&self, host: &Writer) -> Result<()> {
                self.revised(host)?.0.write(host)
            }

            saltern_local::nothing_to_delete!();
        }
    };
}

grain! {
    /// A grain with this value.
    Present = "grains.present" {
        /// The value.
        value: Option<Value>,
    }
}

grain! {
    /// A grain that is null, or gone.
    Absent = "grains.absent" {
        /// Remove its key too.
        #[spec(default)]
        destructive: bool,
    }
}

grain! {
    /// Fails unless there is such a grain.
    Exists = "grains.exists" {}
}

grain! {
    /// A grain that is a list, and holds these values.
    ListPresent = "grains.list_present" {
        /// A value, or a list of them.
        value: Value,
    }
}

grain! {
    /// A grain that holds none of these values.
    ListAbsent = "grains.list_absent" {
        /// A value, or a list of them.
        value: Value,
    }
}

grain! {
    /// A value in a list that exists already.
    Append = "grains.append" {
        /// The value.
        value: Value,
        /// Make a list of a grain that is none.
        #[spec(default)]
        convert: bool,
    }
}

fn is_nested(value: &Value) -> bool {
    value.is_array() || value.is_object()
}

fn needs_force(name: &str) -> Problem {
    Problem::new(format!("the grain `{name}` is, or would become, a list or a mapping"))
        .hint("set `force: true` to replace it")
}

fn missing(name: &str) -> Problem {
    Problem::new(format!("there is no grain `{name}`")).field("/name")
}

fn items(value: &Value) -> &[Value] {
    value.as_array().map_or(std::slice::from_ref(value), Vec::as_slice)
}

fn list(name: &str, value: Option<Value>) -> Result<Vec<Value>> {
    match value.unwrap_or_default() {
        Value::Array(items) => Ok(items),
        empty if empty.is_null() || empty == "" => Ok(Vec::new()),
        _ => Err(Problem::new(format!("the grain `{name}` is not a list")).field("/name")),
    }
}

fn with(mut list: Vec<Value>, values: &[Value]) -> Option<Value> {
    for value in values {
        list.extend((!list.contains(value)).then(|| value.clone()));
    }
    Some(list.into())
}

impl Present {
    fn revise(&self, old: Option<Value>) -> Result<Option<Value>> {
        let new = self.value.clone().unwrap_or_default();
        let is_drastic =
            |old: Value| old != new && !old.is_null() && (is_nested(&old) || is_nested(&new));
        if !self.force && old.is_some_and(is_drastic) {
            return Err(needs_force(&self.name));
        }
        Ok(Some(new))
    }
}

impl Absent {
    fn revise(&self, old: Option<Value>) -> Result<Option<Value>> {
        if !self.force && old.as_ref().is_some_and(is_nested) {
            return Err(needs_force(&self.name));
        }
        Ok(old.filter(|_| !self.destructive).map(|_| Value::Null))
    }
}

impl Exists {
    fn revise(&self, old: Option<Value>) -> Result<Option<Value>> {
        old.map(Some).ok_or_else(|| missing(&self.name))
    }
}

impl ListPresent {
    fn revise(&self, old: Option<Value>) -> Result<Option<Value>> {
        Ok(with(list(&self.name, old)?, items(&self.value)))
    }
}

impl ListAbsent {
    fn revise(&self, old: Option<Value>) -> Result<Option<Value>> {
        let mut kept = list(&self.name, old.clone())?;
        if kept.is_empty() {
            return Ok(old);
        }
        kept.retain(|item| !items(&self.value).contains(item));
        Ok(Some(kept.into()))
    }
}

impl Append {
    fn revise(&self, old: Option<Value>) -> Result<Option<Value>> {
        let old = match old.ok_or_else(|| missing(&self.name))? {
            old if self.convert && !old.is_null() => items(&old).to_vec(),
            old => list(&self.name, Some(old))?,
        };
        Ok(with(old, items(&self.value)))
    }
}
