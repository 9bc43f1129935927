//! `kubectl_manifest`.

use saltern_hcl::{Step, Type, Value};
use saltern_sdk::protocol::generator::Dependency;
use saltern_sdk::protocol::{Object, OnRemoval, Resource};
use saltern_sdk::{Problem, Result, Value as Json};

use crate::providers::kubernetes::object::{
    self, ask, blocks_of, first, is_on, patience, pointer_for,
};
use crate::providers::kubernetes::{flag, needed, single, text, texts, with_each};
use crate::providers::{
    Attribute, Instance, Nested, ResourceType, Schema, lasting, member, pointer_to, with,
};

const HANDLING: &str = "ignore_fields sensitive_fields force_new apply_only field_manager wait_for \
                        wait_for_rollout timeouts";

pub struct Manifest(Schema);

impl Manifest {
    pub fn new() -> Self {
        let condition = || with_each(Schema::default(), "type status", &needed());
        let field =
            || with_each(Schema::default(), "key value", &needed()).with("value_type", text());
        let wait_for = move || {
            Schema::default()
                .with("condition", Nested::new(condition))
                .with("field", Nested::new(field))
        };
        let schema = Schema::default()
            .with("yaml_body", needed().sensitive())
            .with("wait_for_rollout", Attribute::with_default(true))
            .with("wait_for", single(wait_for))
            .with(
                "timeouts",
                single(|| with_each(Schema::default(), "create update delete", &text())),
            );
        let schema = with_each(schema, "override_namespace field_manager", &text());
        let schema = with_each(schema, "ignore_fields sensitive_fields", &texts());
        // Every apply is on the server, forced and checked, and every delete is waited for.
        let schema =
            with_each(schema, "server_side_apply force_conflicts validate_schema wait", &flag());
        let schema = with_each(schema, "force_new apply_only", &flag());
        Self(with_each(
            schema,
            "id api_version kind name namespace uid live_uid",
            &Attribute::computed(Type::String),
        ))
    }
}

/// Unknown while the text is.
fn parse(instance: &Instance) -> Result<Value> {
    let (body, namespace) =
        (instance.argument("yaml_body"), instance.argument("override_namespace"));
    let Some(text) = body.as_str() else { return Ok(Value::unknown(Type::Any)) };
    let wrong = |words: String| Problem::new(words).field("/yaml_body");
    let mut documents =
        saltern_manifests::documents("", &format!("{text}\n")).map_err(|problem| {
            let line = problem.origin.as_ref().map_or(1, |it| it.line);
            let why = if body.is_sensitive() { "it is not YAML" } else { &problem.message };
            wrong(format!("in line {line} of `yaml_body`: {why}"))
        })?;
    documents.retain(|it| !it.value.is_null());
    let [only] = &documents[..] else {
        let problem =
            wrong(format!("`yaml_body` has {} documents, and must have one", documents.len()));
        return Err(problem.hint("`kubectl_file_documents` splits a file"));
    };
    let manifest = Value::from_json(&only.value);
    if namespace.is_null() || namespace.as_str() == Some("") {
        return Ok(manifest);
    }
    let metadata = with(&member(&manifest, "metadata"), [("namespace", namespace)]);
    Ok(with(&manifest, [("metadata", metadata)]))
}

fn pointers_in(arguments: &Value, name: &str) -> Vec<String> {
    let paths = member(arguments, name);
    paths.items().into_iter().flatten().filter_map(Value::as_str).map(pointer_for).collect()
}

fn awaited_field(block: &Value) -> Result<(String, String)> {
    let text = |name| member(block, name).as_str().map(String::from);
    let value = text("value").unwrap_or_default();
    let pattern = match text("value_type").as_deref() {
        Some("regex") => value,
        None | Some("eq") => {
            format!(
                "^{}$",
                String::from_iter(value.chars().map(|it| match it.is_ascii_punctuation() {
                    true => format!("\\x{:02x}", u32::from(it)),
                    false => it.into(),
                }))
            )
        }
        Some(_) => {
            return Err(Problem::new("`value_type` must be `eq` or `regex`").field("/wait_for"));
        }
    };
    Ok((pointer_for(&text("key").unwrap_or_default()), pattern))
}

/// The path under which the real provider knows an object.
pub fn link(manifest: &Json) -> String {
    let text = |field: &str| manifest.pointer(field).and_then(Json::as_str).unwrap_or_default();
    let (version, kind) = (text("/apiVersion"), text("/kind").to_lowercase());
    let namespace = Some(text("/metadata/namespace")).filter(|it| !it.is_empty());
    format!(
        "/{}/{version}/{}{kind}{}/{}",
        if version == "v1" { "api" } else { "apis" },
        namespace.map(|it| format!("namespaces/{it}/")).unwrap_or_default(),
        if kind.ends_with('s') { "es" } else { "s" },
        text("/metadata/name"),
    )
}

impl ResourceType for Manifest {
    fn schema(&self) -> &Schema {
        &self.0
    }

    fn lower(&self, instance: &Instance) -> Result<Option<Resource>> {
        if object::must_wait(instance.arguments, HANDLING) {
            return Ok(None);
        }
        let (arguments, manifest) = (instance.arguments, parse(instance)?);
        let Some(mut resource) = object::declare(instance, &manifest)? else { return Ok(None) };
        let contents = object::all_but_identity(&manifest);
        let hidden = match instance.argument("yaml_body").is_sensitive() {
            true => vec![String::new()],
            false => pointers_in(arguments, "sensitive_fields"),
        };
        resource
            .sensitive
            .extend(hidden.into_iter().filter(|it| resource.spec.pointer(it).is_some()));
        if is_on(arguments, "force_new") {
            resource.handling.replace_on.extend(contents);
        }
        if is_on(arguments, "apply_only") {
            resource.lifecycle.on_removal = OnRemoval::Keep;
        }
        resource.handling.ignore_changes = pointers_in(arguments, "ignore_fields");
        if resource.spec["metadata"]["namespace"].is_null() {
            // The real provider pays no heed to the context's namespace.
            resource
                .handling
                .connection
                .iter_mut()
                .for_each(|it| it.namespace = Some("default".into()));
        }
        if let Some(name) = member(arguments, "field_manager").as_str() {
            ask(&mut resource, "former-manager", name);
        }
        let (wait, seconds) = (first(arguments, "wait_for"), patience(arguments, 600)?);
        let fields = blocks_of(&wait, "field").iter().map(awaited_field).collect::<Result<_>>()?;
        if let Some(awaited) = object::awaits(&blocks_of(&wait, "condition"), fields, seconds) {
            ask(&mut resource, "awaits", awaited);
        }
        let rolls_out = matches!(
            &*resource.kind,
            "apps/Deployment"
                | "apps/DaemonSet"
                | "apps/StatefulSet"
                | "apiregistration.k8s.io/APIService"
        );
        resource.handling.ready_within =
            (rolls_out && is_on(arguments, "wait_for_rollout")).then_some(seconds);
        Ok(Some(resource))
    }

    fn foresee(&self, instance: &Instance) -> Value {
        let foreseen = self.0.foresee(instance.arguments);
        let Some(manifest) = parse(instance).ok().filter(|it| !it.has_unknown()) else {
            return foreseen;
        };
        let manifest = manifest.to_json();
        let text =
            |field: &str| manifest.pointer(field).and_then(Json::as_str).unwrap_or_default().into();
        let known = [
            ("id", link(&manifest).into()),
            ("api_version", text("/apiVersion")),
            ("kind", text("/kind")),
            ("name", text("/metadata/name")),
            ("namespace", text("/metadata/namespace")),
        ];
        with(&foreseen, known)
    }

    fn read(&self, instance: &Instance, found: &Dependency) -> Result<Value> {
        Ok(with(
            &self.foresee(instance),
            ["uid", "live_uid"].map(|name| (name, lasting(found, "uid"))),
        ))
    }

    fn pointers(&self, instance: &Instance, path: &[Step]) -> Result<Vec<String>> {
        let is_of_body = matches!(&*pointer_to(path), "" | "/yaml_body");
        Ok(if is_of_body { object::all_but_identity(&parse(instance)?) } else { Vec::new() })
    }

    fn import(&self, instance: &Instance, id: &str) -> Result<Object> {
        let mut parts = id.split("//").skip(2);
        let form = "the `id` must be like `v1//Secret//NAME//NAMESPACE`";
        object::import(
            self.lower(instance)?,
            parts.next().ok_or_else(|| Problem::new(form))?,
            parts.next(),
        )
    }

    fn inherit(&self, instance: &Instance, attributes: &Json) -> Result<Option<Resource>> {
        Ok(self.lower(instance)?.map(|it| object::heirloom(it, &attributes["live_uid"])))
    }
}
