//! Any Kubernetes object, through discovery and server-side apply. `docs/kubernetes.md` is the manual.

mod api;
mod apply;
mod apply_set;
mod awaited;
mod beacon;
mod contents;
mod delete;
mod describe;
mod diff;
mod discovery;
mod field_set;
mod handover;
mod hint;
mod hook;
mod kinds;
mod live;
mod manifest;
mod memory;
mod observe;
mod options;
mod plan;
mod readiness;
mod refusal;
mod report;
mod salt;
mod secret;
mod survey;
mod target;
mod watch;

use saltern_sdk::prelude::*;
use saltern_sdk::protocol::Object;
use saltern_sdk::protocol::state::{Observation, Plan};
use saltern_sdk::{Field, Kind, Module, Rope};

use hook::Hook;
use manifest::Manifest;
use target::Target;

export_plugin!(
    Claim<false>,
    Claim<true>,
    salt::kinds::Namespace,
    salt::kinds::NoNamespace,
    salt::kinds::Deployment,
    salt::kinds::NoDeployment,
    salt::kinds::Service,
    salt::kinds::NoService,
    salt::kinds::Pod,
    salt::kinds::NoPod,
    salt::kinds::ConfigMap,
    salt::kinds::NoConfigMap,
    salt::kinds::Secret,
    salt::kinds::NoSecret,
    salt::labels::Present,
    salt::labels::Absent,
);
saltern_sdk::export_functions!(
    salt::functions::Ping,
    salt::functions::ListAll,
    salt::functions::List,
    salt::functions::ShowGlobal,
    salt::functions::Show,
    salt::functions::ShowSecret,
    salt::labels::Labels,
    salt::labels::Add,
    salt::labels::Remove,
);
export_beacons!(beacon::Objects);

/// A whole object. Secrets have a claim of their own, whose schema marks what must not be shown.
struct Claim<const SECRET: bool>(Value);

const ANY_SCHEMA: &str = r#"
    "description": "Any Kubernetes object, as its manifest has it.",
    "type": "object",
    "required": ["apiVersion", "kind", "metadata"],
    "properties": {
        "apiVersion": { "type": "string", "description": "Its group and version." },
        "kind": { "type": "string", "description": "Its kind." },
        "metadata": { "type": "object", "description": "Its name, namespace, labels and annotations." }
    }"#;

const SECRET_SCHEMA: &str = r#"
    "description": "A Kubernetes Secret, whose values are never shown.",
    "type": "object",
    "required": ["apiVersion", "kind", "metadata"],
    "properties": {
        "apiVersion": { "type": "string", "description": "`v1`." },
        "kind": { "type": "string", "description": "`Secret`." },
        "metadata": {
            "type": "object",
            "description": "Its name, namespace, labels and annotations.",
            "properties": { "annotations": { "properties": {
                "kubectl.kubernetes.io/last-applied-configuration": { "x-saltern": { "sensitive": true } }
            } } }
        },
        "data": {
            "type": ["object", "null"],
            "description": "Values in base64.",
            "x-saltern": { "sensitive": true }
        },
        "stringData": {
            "type": ["object", "null"],
            "description": "Values as text. They outrank those of `data`.",
            "x-saltern": { "sensitive": true }
        }
    }"#;

impl<const SECRET: bool> Field for Claim<SECRET> {
    const SCHEMA: Rope = Rope::Text(if SECRET { SECRET_SCHEMA } else { ANY_SCHEMA });

    fn from_json(value: Value) -> Result<Self> {
        Ok(Self(value))
    }

    fn to_json(&self) -> Value {
        self.0.clone()
    }
}

impl<const SECRET: bool> Kind for Claim<SECRET> {
    const NAME: &'static str = if SECRET { "core/Secret" } else { "*/*" };
    const REPLACING: &'static [&'static str] = &[];
    const MANIFEST: Rope = Rope::List(&[
        Rope::Text("{\""),
        Rope::Text(Self::NAME),
        Rope::Text(r#"":{"survey":true,"observe":true,"conclude":true,"schema":{"#),
        Self::SCHEMA,
        Rope::Text("}}}"),
    ]);
}

impl<const SECRET: bool> Module for Claim<SECRET> {
    const LASTING_HINTS: bool = true;

    fn describe(&self, host: &Reader) -> Result<Description> {
        describe::describe(&Target::new(&self.0, host)?)
    }

    fn survey(specs: &[Self], host: &Reader) -> Result<Vec<Value>> {
        let manifests = specs.iter().map(|it| Manifest::read(&it.0)).collect::<Result<Vec<_>>>()?;
        survey::survey(&manifests, host)
    }

    fn plan(&self, host: &Reader) -> Result<Plan> {
        let target = Target::new(&self.0, host)?;
        match Hook::of(&target.manifest)? {
            Some(hook) => hook.plan(&target),
            None => {
                let plan = plan::plan(&target)?;
                Ok(Plan { wakes: Vec::from_iter(watch::wake(&target)?), ..plan })
            }
        }
    }

    fn apply(&self, host: &Writer) -> Result<()> {
        let target = Target::new(&self.0, host)?;
        match Hook::of(&target.manifest)? {
            Some(hook) => hook.apply(&target, host),
            None => apply::apply(&target, host),
        }
    }

    fn delete(&self, host: &Writer) -> Result<()> {
        let target = Target::new(&self.0, host)?.where_recorded();
        match Hook::of(&target.manifest)? {
            Some(hook) => hook.delete(&target, host),
            None => delete::delete(&target, host),
        }
    }

    fn observe(&self, host: &Reader) -> Result<Observation> {
        let target = Target::new(&self.0, host)?.where_recorded();
        match Hook::of(&target.manifest)? {
            Some(_) => Ok(Observation { reason: "it is a hook".into(), ..Observation::default() }),
            None => observe::observe(&target),
        }
    }

    fn conclude(members: &[Object], host: &Writer) -> Result<()> {
        apply_set::conclude(members, host)
    }
}
