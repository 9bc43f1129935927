//! What a thing is made with, and whether the one that exists was made so.
//!
//! An engine fills in defaults and rewrites what it is given. So a thing gets a label with a digest
//! of each setting, which also shows the settings that have since left the spec. What another tool
//! made is compared with the engine's report once, and its digests then go on record.

use saltern_local::follows_salt;
use saltern_sdk::prelude::*;
use saltern_sdk::protocol::pointer;
use saltern_sdk::protocol::state::Change;
use sha2::{Digest, Sha256};

use crate::engine::{self, items, members, text};
use crate::spelling::{as_python, within};

const LABEL: &str = "saltern.io/settings";

/// One field of a spec.
pub struct Setting {
    /// Its name, and then its aliases.
    pub names: &'static [&'static str],
    /// Where it goes in the request that makes the thing.
    pub place: &'static str,
    pub read: fn(&Value) -> Result<Value>,
}

impl Setting {
    /// Whether each key is a setting of its own. These the engine reports as they were given.
    fn is_keyed(&self) -> bool {
        matches!(self.place, "/Env" | "/Labels")
    }
}

/// Declares a kind whose spec is `name`, the `options` that steer it, and a table of settings.
#[macro_export]
macro_rules! kind {
    ($type:ident, $kind:literal, $traits:literal, $about:literal, $required:literal;
     options { $($option:ident: $schema:literal, $purpose:literal;)* }
     settings { $($name:ident $(| $alias:ident)* $([$note:literal])?: $place:literal, $read:path, $meaning:literal;)* }
    ) => {
        pub struct $type(pub saltern_sdk::Value);

        pub const SETTINGS: &[$crate::settings::Setting] = &[$($crate::settings::Setting {
            names: &[stringify!($name) $(, stringify!($alias))*],
            place: $place,
            read: $read,
        }),*];

        impl saltern_sdk::Field for $type {
            const SCHEMA: saltern_sdk::Rope = saltern_sdk::Rope::Text(concat!(
                r#""description":""#, $about, r#"","type":"object","additionalProperties":false,"#,
                r#""required":"#, $required, r#","properties":{"#,
                r#""name":{"type":"string","description":"Its name."}"#,
                $($crate::kind!(@field $option, $purpose, $schema),)*
                $($crate::kind!(@fields $name $(| $alias)*, $meaning, concat!($($note)?)),)*
                "}"
            ));

            fn from_json(value: saltern_sdk::Value) -> saltern_sdk::Result<Self> {
                Ok(Self(value))
            }

            fn to_json(&self) -> saltern_sdk::Value {
                self.0.clone()
            }
        }

        impl saltern_sdk::Kind for $type {
            const NAME: &'static str = $kind;
            const REPLACING: &'static [&'static str] = &[];
            const MANIFEST: saltern_sdk::Rope = saltern_sdk::Rope::List(&[
                saltern_sdk::Rope::Text(concat!("{\"", $kind, "\":{", $traits, r#""schema":{"#)),
                <Self as saltern_sdk::Field>::SCHEMA,
                saltern_sdk::Rope::Text("}}}"),
            ]);
        }
    };
    (@fields $name:ident $(| $alias:ident)*, $meaning:expr, $schema:expr) => {
        concat!(
            $crate::kind!(@field $name, $meaning, $schema)
            $(, $crate::kind!(@field $alias, concat!("The same as `", stringify!($name), "`."), $schema))*
        )
    };
    (@field $name:ident, $meaning:expr, $schema:expr) => {
        concat!(",\"", stringify!($name), "\":{", $schema, r#""description":""#, $meaning, "\"}")
    };
}

/// A setting of a spec, as the engine takes it.
pub struct Given {
    setting: &'static Setting,
    /// The name that the spec has for it.
    spelled: &'static str,
    value: Value,
}

/// The settings of a spec.
pub struct Wanted {
    table: &'static [Setting],
    given: Vec<Given>,
}

/// How one sort of thing is read from the engine's report.
pub trait Report {
    /// What is at a setting's place.
    fn at(&self, place: &str) -> Value;

    /// Whether a thing that another tool made has this value there.
    fn holds(&self, place: &str, wanted: &Value) -> bool {
        contains(&self.at(place), wanted)
    }

    /// Whether a setting that can change after the thing is made has done so.
    fn has_drifted(&self, place: &str, wanted: &Value) -> bool {
        let _ = (place, wanted);
        false
    }

    /// Whether another tool must have asked for what is there, as it is no engine's default.
    fn was_asked(&self, place: &str) -> bool {
        let _ = place;
        false
    }
}

impl Wanted {
    pub fn read(table: &'static [Setting], spec: &Value, host: &Reader) -> Result<Self> {
        let mut given = Vec::new();
        for setting in table {
            let mut spellings = setting.names.iter().filter(|it| !spec[**it].is_null());
            let Some(spelled) = spellings.next() else { continue };
            if let Some(other) = spellings.next().filter(|_| spec["ignore_collisions"] != true) {
                let problem = Problem::new(format!("`{other}` is another name for `{spelled}`"));
                return Err(problem.field(format!("/{other}")).hint("keep one of them"));
            }
            let value = match follows_salt(host) && setting.is_keyed() {
                true => (setting.read)(&as_python(&spec[spelled])),
                false => (setting.read)(&spec[spelled]),
            };
            let value = value.map_err(|it| within(spelled, it).field(format!("/{spelled}")))?;
            given.push(Given { setting, spelled, value });
        }
        Ok(Self { table, given })
    }

    pub fn at(&self, place: &str) -> &Value {
        self.given.iter().find(|it| it.setting.place == place).map_or(&Value::Null, |it| &it.value)
    }

    /// Each setting in its place, and the label.
    pub fn body(&self) -> Value {
        let mut body = json!({});
        for Given { setting, value, .. } in &self.given {
            *setting.place.split('/').skip(1).fold(&mut body, |it, key| &mut it[key]) =
                value.clone();
        }
        body["Labels"][LABEL] = self.digests().to_string().into();
        body
    }

    /// Of the environment there are only names, since labels reach logs and metrics.
    fn digests(&self) -> Value {
        let digest = |Given { setting, value, .. }: &Given| -> Value {
            if setting.is_keyed() {
                return members(value).map(|(key, _)| key.as_str()).collect();
            }
            let mut value = value.clone();
            value.sort_all_objects();
            let hash = Sha256::digest(value.to_string());
            String::from_iter(hash.iter().take(8).map(|byte| format!("{byte:02x}"))).into()
        };
        self.given.iter().map(|it| (it.setting.names[0], digest(it))).collect()
    }

    /// Notes that the thing that was `found` matches.
    pub fn take_on(&self, host: &Reader, found: &Value) {
        engine::take_on(host, found);
        host.remember("settings", json!({ "of": found["Id"], "digests": self.digests() }));
    }

    /// What making the thing sets.
    pub fn additions(&self) -> Vec<Change> {
        let added = |it: &Given| match it.setting.is_keyed() {
            true => keyed_changes(it.setting, it.spelled, &Value::Null, &it.value, &Value::Null),
            false => vec![Change::new(&format!("/{}", it.spelled), (), it.value.clone())],
        };
        self.given.iter().flat_map(added).collect()
    }

    /// How the thing with this id differs.
    pub fn changes(&self, host: &Reader, id: &Value, report: &impl Report) -> Vec<Change> {
        let recorded = host.recall::<Value>("settings").filter(|it| it["of"] == *id);
        let labelled = serde_json::from_str::<Value>(text(&report.at("/Labels")[LABEL])).ok();
        let made = recorded.map(|it| it["digests"].clone()).or(labelled);
        let (digests, mut changes) = (self.digests(), Vec::new());
        for setting @ Setting { names, place, .. } in self.table {
            let given = self.given.iter().find(|it| it.setting.place == *place);
            let (spelled, wanted) = (given.map_or(names[0], |it| it.spelled), self.at(place));
            let (there, was) = (report.at(place), made.as_ref().map(|it| &it[names[0]]));
            if setting.is_keyed() {
                let former = was.unwrap_or(&Value::Null);
                changes.extend(keyed_changes(setting, spelled, &there, wanted, former));
                continue;
            }
            let differs = match (was, given) {
                (Some(was), _) => *was != digests[names[0]] || report.has_drifted(place, wanted),
                (None, Some(_)) => !report.holds(place, wanted),
                (None, None) => report.was_asked(place),
            };
            if differs {
                changes.push(Change::new(&format!("/{spelled}"), there, wanted.clone()));
            }
        }
        changes
    }
}

fn keyed_changes(
    setting: &Setting,
    spelled: &str,
    there: &Value,
    wanted: &Value,
    former: &Value,
) -> Vec<Change> {
    let changed = members(wanted).filter(|(key, it)| there[*key] != **it).map(|it| it.0.as_str());
    let dropped = items(former).iter().map(text).filter(|key| wanted[*key].is_null());
    let change = |key: &str| {
        let field = pointer::child(&format!("/{spelled}"), key);
        if setting.place != "/Env" {
            return Change::new(&field, there[key].clone(), wanted[key].clone());
        }
        let [before, after] = [there, wanted].map(|it| it.get(key).map(|_| ""));
        Change { sensitive: true, ..Change::new(&field, before, after) }
    };
    changed.chain(dropped).map(change).collect()
}

/// Engines write "not set" in all these ways.
pub fn is_blank(value: &Value) -> bool {
    match value {
        Value::Array(items) => items.is_empty(),
        Value::Object(all) => all.values().all(is_blank),
        other => other.is_null() || *other == "" || *other == 0 || *other == false,
    }
}

/// Whether `there` has all that is `wanted`, beside what an engine may have added.
pub fn contains(there: &Value, wanted: &Value) -> bool {
    match wanted {
        Value::Object(all) => all.iter().all(|(key, it)| contains(&there[key], it)),
        Value::Array(all) => all.iter().all(|it| items(there).iter().any(|one| contains(one, it))),
        _ => there == wanted || (is_blank(there) && is_blank(wanted)),
    }
}
