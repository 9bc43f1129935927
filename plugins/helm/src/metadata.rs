//! `Chart.yaml`.

use saltern_gotemplate::formats::from_json;
use saltern_gotemplate::semver::Version;
use saltern_gotemplate::{Map, Type};
use saltern_sdk::prelude::*;
use saltern_sdk::protocol::Object;

#[derive(Clone, Copy)]
enum Shape {
    Text,
    Texts,
    TextMap,
    Flag,
    List,
    Records(Fields),
}

/// The key in the file, the name in templates, and the shape. In the order of Helm's JSON.
type Fields = &'static [(&'static str, &'static str, Shape)];

const CHART: Fields = &[
    ("name", "Name", Shape::Text),
    ("home", "Home", Shape::Text),
    ("sources", "Sources", Shape::Texts),
    ("version", "Version", Shape::Text),
    ("description", "Description", Shape::Text),
    ("keywords", "Keywords", Shape::Texts),
    ("maintainers", "Maintainers", Shape::Records(MAINTAINER)),
    ("icon", "Icon", Shape::Text),
    ("apiVersion", "APIVersion", Shape::Text),
    ("condition", "Condition", Shape::Text),
    ("tags", "Tags", Shape::Text),
    ("appVersion", "AppVersion", Shape::Text),
    ("deprecated", "Deprecated", Shape::Flag),
    ("annotations", "Annotations", Shape::TextMap),
    ("kubeVersion", "KubeVersion", Shape::Text),
    ("dependencies", "Dependencies", Shape::Records(DEPENDENCY)),
    ("type", "Type", Shape::Text),
];
const MAINTAINER: Fields =
    &[("name", "Name", Shape::Text), ("email", "Email", Shape::Text), ("url", "URL", Shape::Text)];
const DEPENDENCY: Fields = &[
    ("name", "Name", Shape::Text),
    ("version", "Version", Shape::Text),
    ("repository", "Repository", Shape::Text),
    ("condition", "Condition", Shape::Text),
    ("tags", "Tags", Shape::Texts),
    ("enabled", "Enabled", Shape::Flag),
    ("import-values", "ImportValues", Shape::List),
    ("alias", "Alias", Shape::Text),
];

#[derive(Clone, Default)]
pub struct Metadata {
    /// Or its alias.
    pub name: String,
    pub dependencies: Vec<Dependency>,
    others: Value,
}

#[derive(Clone)]
pub struct Dependency(pub Value);

impl Dependency {
    pub fn text(&self, key: &str) -> &str {
        self.0[key].as_str().unwrap_or_default()
    }

    pub fn list(&self, key: &str) -> &[Value] {
        self.0[key].as_array().map_or(&[], Vec::as_slice)
    }

    /// The name under which its parent knows it.
    pub fn key(&self) -> &str {
        self.0["alias"].as_str().unwrap_or(self.text("name"))
    }

    /// Those that a file lists.
    pub fn all_in(document: &Value) -> Result<Vec<Self>> {
        let list = normal(&document["dependencies"], "dependencies", Shape::Records(DEPENDENCY))?;
        Ok(list.as_array().into_iter().flatten().cloned().map(Self).collect())
    }
}

impl Metadata {
    /// Each file comes with its name.
    pub fn read(chart: (Value, String), requirements: Option<(Value, String)>) -> Result<Self> {
        let within = |file: &str| {
            let origin = Origin::new(file, 0);
            |problem: Problem| problem.at(origin)
        };
        let mut others = record(&chart.0, CHART).map_err(within(&chart.1))?;
        if others["apiVersion"].is_null() {
            others["apiVersion"] = "v1".into();
        }
        let (listing, file) =
            requirements.as_ref().filter(|it| !it.0["dependencies"].is_null()).unwrap_or(&chart);
        let dependencies = Dependency::all_in(listing).map_err(within(file))?;
        let metadata =
            Self { name: others["name"].as_str().unwrap_or_default().into(), dependencies, others };
        metadata.mistake().map_or(Ok(metadata), |it| Err(within(&chart.1)(Problem::new(it))))
    }

    fn mistake(&self) -> Option<String> {
        if ["", ".", ".."].contains(&self.name.as_str()) || self.name.contains('/') {
            return Some("a chart needs a `name`, without `/`".into());
        } else if Version::parse(self.text("version")).is_none() {
            return Some("a chart needs a `version`, such as 1.2.3".into());
        } else if !["", "application", "library"].contains(&self.text("type")) {
            return Some("a chart's `type` must be `application` or `library`".into());
        }
        let mut keys = std::collections::BTreeSet::new();
        self.dependencies.iter().find_map(|it| {
            if !it
                .text("alias")
                .bytes()
                .all(|byte| byte.is_ascii_alphanumeric() || b"-_".contains(&byte))
            {
                return Some(format!(
                    "the alias `{}` may hold only letters, digits, `-` and `_`",
                    it.key()
                ));
            }
            (!keys.insert(it.key())).then(|| format!("two dependencies are named `{}`", it.key()))
        })
    }

    pub fn text(&self, key: &str) -> &str {
        self.others[key].as_str().unwrap_or_default()
    }

    pub fn is_library(&self) -> bool {
        self.text("type") == "library"
    }

    pub fn to_json(&self) -> Value {
        let mut all = self.others.clone();
        all["name"] = self.name.as_str().into();
        all["dependencies"] = self.dependencies.iter().map(|it| it.0.clone()).collect();
        all
    }

    /// `.Chart`.
    pub fn to_value(&self) -> Map {
        for_templates(&self.to_json(), CHART)
    }
}

fn for_templates(record: &Value, fields: Fields) -> Map {
    let convert = |value: &Value, shape| match (value, shape) {
        (Value::Array(items), Shape::Records(fields)) => items
            .iter()
            .map(|it| for_templates(it, fields).into())
            .collect::<Vec<saltern_gotemplate::Value>>()
            .into(),
        (_, Shape::TextMap) => {
            from_json(value).as_map().cloned().unwrap_or_default().typed(Type::TEXT_MAP).into()
        }
        (Value::Null, Shape::Text) => "".into(),
        (Value::Null, Shape::Flag) => false.into(),
        (Value::Null, _) => Vec::<saltern_gotemplate::Value>::new().into(),
        _ => from_json(value),
    };
    fields.iter().map(|(key, name, shape)| (name, convert(&record[key], *shape))).collect()
}

/// The known fields that are not empty. As in Go, the case of a key does not count.
fn record(value: &Value, fields: Fields) -> Result<Value> {
    let members = value.as_object().ok_or_else(|| Problem::new("a mapping is expected"))?;
    let mut known = Object::new();
    for (key, _, shape) in fields {
        let given = members
            .get(*key)
            .or_else(|| members.iter().find(|it| it.0.eq_ignore_ascii_case(key)).map(|it| it.1));
        let value = normal(given.unwrap_or(&Value::Null), key, *shape)?;
        if *key == "repository" {
            known.insert((*key).into(), value.as_str().unwrap_or_default().into());
        } else if ![json!(null), json!(""), json!(false), json!([]), json!({})].contains(&value) {
            known.insert((*key).into(), value);
        }
    }
    Ok(known.into())
}

fn normal(value: &Value, key: &str, shape: Shape) -> Result<Value> {
    let one_line = |value: &Value| {
        let letters = text(value)?.replace(char::is_whitespace, " ");
        Some(Value::from(letters.replace(char::is_control, "")))
    };
    let normal = match (value, shape) {
        (Value::Null, _) | (Value::Bool(_), Shape::Flag) | (Value::Array(_), Shape::List) => {
            Some(value.clone())
        }
        (_, Shape::Text) => one_line(value),
        (Value::Array(items), Shape::Texts) => items.iter().map(one_line).collect(),
        (Value::Object(members), Shape::TextMap) => {
            members.iter().map(|(key, it)| Some((key, text(it)?))).collect()
        }
        (Value::Array(items), Shape::Records(fields)) => {
            Some(items.iter().map(|it| record(it, fields)).collect::<Result<_>>()?)
        }
        _ => None,
    };
    normal.ok_or_else(|| Problem::new(format!("`{key}` has the wrong type")))
}

/// So `appVersion: 1.10` is `1.1`, as in Helm.
pub fn text(value: &Value) -> Option<String> {
    match value {
        Value::Null => Some(String::new()),
        Value::String(text) => Some(text.clone()),
        Value::Number(number) if number.is_f64() => {
            number.as_f64().map(|it| (it as f32).to_string())
        }
        Value::Number(_) | Value::Bool(_) => Some(value.to_string()),
        Value::Array(_) | Value::Object(_) => None,
    }
}
