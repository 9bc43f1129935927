//! What `#[derive(Spec)]` makes of a struct, and what the fake host holds it to.

use std::collections::BTreeMap;

use saltern_sdk::fake::FakeHost;
use saltern_sdk::prelude::*;
use saltern_sdk::protocol::state::{Change, Verdict};
use saltern_sdk::{Field, Kind, serde_json};

#[derive(Spec, Debug, PartialEq)]
enum Level {
    ReadOnly,
    #[spec(rename = "RW")]
    ReadWrite,
}

#[derive(Spec, Debug, PartialEq)]
struct Key {
    #[spec(sensitive)]
    value: String,
}

/// A "quoted"
/// thing.
#[derive(Spec, Debug, PartialEq)]
#[spec(kind = "test.thing", ownership = "part")]
struct Thing {
    /// Where it is.
    #[spec(grant = "file", replace)]
    path: Path,
    r#type: Option<Level>,
    #[spec(default, rename = "key-ring")]
    keys: BTreeMap<String, Vec<Key>>,
    writes_to: Option<String>,
}

impl State for Thing {
    fn read(&self, host: &Reader) -> Result<Option<Self>> {
        let text = host.read_text(&self.path)?;
        text.map(|text| Self::from_json(serde_json::from_str(&text)?)).transpose()
    }

    fn apply(&self, host: &Writer) -> Result<()> {
        host.write(self.writes_to.as_deref().unwrap_or(&self.path), self.to_json().to_string())
    }

    fn delete(&self, host: &Writer) -> Result<()> {
        host.remove(&self.path)
    }
}

#[test]
fn the_manifest_has_the_schema_and_the_grant() -> Result<()> {
    let key = json!({
        "type": "object", "additionalProperties": false, "required": ["value"],
        "properties": { "value": { "description": "", "x-saltern": { "sensitive": true }, "type": "string" } },
    });
    let schema = json!({
        "description": "A \"quoted\" thing.", "type": "object", "additionalProperties": false, "required": ["path"],
        "properties": {
            "path": {
                "description": "Where it is.", "x-saltern": { "grant": "file", "replace": true },
                "type": "string", "minLength": 1,
            },
            "type": { "description": "", "enum": ["read-only", "RW"] },
            "key-ring": { "description": "", "type": "object", "additionalProperties": { "type": "array", "items": key } },
            "writes_to": { "description": "", "type": "string" },
        },
    });
    const EMBEDDED: [u8; Thing::MANIFEST.size()] = Thing::MANIFEST.to_array();
    assert_eq!(
        serde_json::from_slice::<Value>(&EMBEDDED)?,
        json!({ "test.thing": { "ownership": "part", "schema": schema } })
    );
    Ok(())
}

#[test]
fn a_wrong_value_is_blamed_on_its_field() {
    let problem = Thing::from_json(json!({ "path": "a", "key-ring": { "a/b": [{ "value": 7 }] } }))
        .unwrap_err();
    assert_eq!(problem.field.as_deref(), Some("/key-ring/a~1b/0/value"));
}

#[test]
fn the_plan_compares_only_the_fields_that_are_set() -> Result<()> {
    let mut host = FakeHost::default();
    host.apply(&Thing::from_json(json!({ "path": "a", "type": "RW" }))?)?;
    assert_eq!(host.plan(&Thing::from_json(json!({ "path": "a" }))?)?.action, Verdict::Unchanged);
    let plan = host.plan(&Thing::from_json(json!({ "path": "a", "type": "read-only" }))?)?;
    assert_eq!(
        (plan.action, plan.changes),
        (Verdict::Update, vec![Change::new("/type", "RW", "read-only")])
    );
    Ok(())
}

#[test]
fn the_fake_host_holds_a_module_to_its_grant() -> Result<()> {
    let refused =
        FakeHost::default().apply(&Thing::from_json(json!({ "path": "a", "writes_to": "b" }))?);
    assert_eq!(refused.unwrap_err().message, "tried to write `b`, which is outside its grant");
    Ok(())
}
