//! The generator's parameters.

use saltern_sdk::prelude::*;
use saltern_sdk::protocol::{Object, pointer};

const NAMES: [&str; 23] = [
    "chart",
    "repository",
    "version",
    "name",
    "value-files",
    "values",
    "value-texts",
    "settings",
    "max-history",
    "as-helm",
    "wait-for-jobs",
    "report",
    "set",
    "set-string",
    "set-json",
    "api-versions",
    "kube-version",
    "create-namespace",
    "skip-crds",
    "skip-hooks",
    "skip-missing-values",
    "skip-tests",
    "skip-schema-validation",
];

/// One of `settings`: a `--set` whose name and value are apart, so that only the value is secret.
#[derive(Clone)]
pub struct Setting {
    pub name: String,
    pub value: String,
    /// `auto`, `string` or `literal`.
    pub form: String,
    pub is_sensitive: bool,
}

#[derive(Clone)]
pub struct Params {
    pub chart: String,
    pub repository: Option<String>,
    pub version: Option<String>,
    pub name: Option<String>,
    pub value_files: Vec<String>,
    pub values: Object,
    pub value_texts: Vec<String>,
    pub settings: Vec<Setting>,
    pub max_history: Option<u64>,
    pub as_helm: bool,
    pub wait_for_jobs: bool,
    pub report: bool,
    pub set: Vec<String>,
    pub set_string: Vec<String>,
    pub set_json: Vec<String>,
    pub api_versions: Vec<String>,
    pub kube_version: Option<String>,
    pub create_namespace: bool,
    pub skip_crds: bool,
    pub skip_hooks: bool,
    pub skip_missing_values: bool,
    pub skip_tests: bool,
    pub skip_schema_validation: bool,
    /// Whether any of them is never to be shown.
    pub is_sensitive: bool,
}

impl Params {
    pub fn read(source: &Source) -> Result<Self> {
        if let Some(name) = source.given_names().find(|name| !NAMES.contains(name)) {
            return Err(Problem::new(format!("a Helm chart takes no parameter `{name}`"))
                .suggest(name, NAMES));
        }
        let marked = source.marked_params();
        let given = Given(&marked.value);
        let mut settings = given.take("settings", "a list of names with values", |list| {
            list.as_array()?.iter().map(Setting::read).collect::<Option<Vec<_>>>()
        })?;
        for (at, setting) in settings.iter_mut().enumerate() {
            let field = format!("/settings/{at}/value");
            setting.is_sensitive = pointer::covered(&marked.sensitive, &field);
        }
        Ok(Self {
            settings,
            value_texts: given.texts("value-texts")?,
            max_history: given.take("max-history", "a whole number", |it| {
                it.as_u64().or_else(|| it.as_str()?.parse().ok()).map(Some)
            })?,
            as_helm: given.flag("as-helm")?,
            wait_for_jobs: given.flag("wait-for-jobs")?,
            report: given.flag("report")?,
            chart: given.text("chart")?.unwrap_or_else(|| ".".into()),
            repository: given.text("repository")?,
            version: given.text("version")?,
            name: given.text("name")?,
            value_files: given.texts("value-files")?,
            values: given.take("values", "a mapping", |it| it.as_object().cloned())?,
            set: given.texts("set")?,
            set_string: given.texts("set-string")?,
            set_json: given.texts("set-json")?,
            api_versions: given.texts("api-versions")?,
            kube_version: given.text("kube-version")?,
            create_namespace: given.flag("create-namespace")?,
            skip_crds: given.flag("skip-crds")?,
            skip_hooks: given.flag("skip-hooks")?,
            skip_missing_values: given.flag("skip-missing-values")?,
            skip_tests: given.flag("skip-tests")?,
            skip_schema_validation: given.flag("skip-schema-validation")?,
            is_sensitive: !marked.sensitive.is_empty(),
        })
    }
}

impl Setting {
    fn read(item: &Value) -> Option<Self> {
        let text = |key: &str| item[key].as_str().map(String::from);
        let form = text("type").unwrap_or_else(|| "auto".into());
        Some(Self { name: text("name")?, value: text("value")?, form, is_sensitive: false })
    }
}

struct Given<'a>(&'a Value);

impl Given<'_> {
    fn take<T: Default>(&self, name: &str, what: &str, read: fn(&Value) -> Option<T>) -> Result<T> {
        match &self.0[name] {
            Value::Null => Ok(T::default()),
            value => read(value)
                .ok_or_else(|| Problem::new(format!("the parameter `{name}` must be {what}"))),
        }
    }

    fn text(&self, name: &str) -> Result<Option<String>> {
        self.take(name, "text", |value| {
            value.as_str().map(|it| (!it.is_empty()).then(|| it.into()))
        })
    }

    fn texts(&self, name: &str) -> Result<Vec<String>> {
        self.take(name, "a list of texts", |value| {
            let items = value.as_array().map_or(std::slice::from_ref(value), Vec::as_slice);
            items.iter().map(|it| it.as_str().map(Into::into)).collect()
        })
    }

    /// `--var` gives text.
    fn flag(&self, name: &str) -> Result<bool> {
        self.take(name, "true or false", |it| it.as_bool().or_else(|| it.as_str()?.parse().ok()))
    }
}
