//! Checks a spec against its kind's JSON Schema, in the operator's words.

use jsonschema::error::ValidationErrorKind as Kind;
use jsonschema::{PatternOptions, ValidationError, Validator};
use saltern_model::protocol::manifest::Manifest;
use saltern_model::protocol::pointer;
use saltern_model::{Context, Problem, Result};
use serde_json::Value;

pub struct Schema {
    source: Value,
    validator: Validator,
}

impl Schema {
    pub fn new(source: &Value) -> Result<Self> {
        // A schema is a stranger's input, so its patterns get the engine that cannot backtrack.
        let built =
            jsonschema::options().with_pattern_options(PatternOptions::regex()).build(source);
        let validator =
            built.map_err(|error| Problem::new(format!("its schema is invalid: {error}")))?;
        Ok(Self { source: source.clone(), validator })
    }

    /// No message quotes a value, which may be sensitive.
    pub fn check(&self, kind: &str, spec: &Value, unknown: &[String]) -> Vec<Problem> {
        if self.validator.is_valid(spec) {
            return Vec::new();
        }
        let mut problems = Vec::new();
        for error in self.validator.iter_errors(spec) {
            let field = error.instance_path().as_str();
            let is_about_keys =
                matches!(error.kind(), Kind::AdditionalProperties { .. } | Kind::Required { .. });
            if !pointer::covered(unknown, field)
                && (is_about_keys || !pointer::touched(unknown, field))
            {
                self.explain(kind, &error, &mut problems);
            }
        }
        // A misspelt field is one mistake, not an unknown field and a missing one.
        let suggested: Vec<_> =
            problems.iter().filter_map(|problem| problem.hint.clone()).collect();
        problems.retain(|problem| {
            let missing = problem.message.split_once(" needs the field ").map(|(_, name)| name);
            missing.is_none_or(|name| {
                !suggested.iter().any(|hint| **hint == format!("did you mean {name}?"))
            })
        });
        problems
    }

    fn explain(&self, kind: &str, error: &ValidationError<'_>, problems: &mut Vec<Problem>) {
        let field = error.instance_path().as_str();
        let subject = match field {
            "" => format!("`{kind}`"),
            _ => format!("`{}`", pointer::dotted(field)),
        };
        let rule = error
            .schema_path()
            .as_str()
            .rsplit_once('/')
            .and_then(|(at, _)| self.source.pointer(at));
        let message = match (error.kind(), rule.and_then(expected)) {
            (Kind::AdditionalProperties { unexpected }, _) => {
                let known = rule.and_then(|rule| rule.get("properties")?.as_object());
                problems.extend(unexpected.iter().map(|name| {
                    Problem::new(format!("{subject} has no field `{name}`"))
                        .field(pointer::child(field, name))
                        .suggest(name, known.into_iter().flatten().map(|(name, _)| name.as_str()))
                }));
                return;
            }
            (Kind::Required { property }, _) => {
                format!("{subject} needs the field `{}`", property.as_str().unwrap_or_default())
            }
            (Kind::Type { .. } | Kind::AnyOf { .. } | Kind::Enum { .. }, Some(expected)) => {
                let subject =
                    if field.is_empty() { format!("the spec of {subject}") } else { subject };
                let mut problem =
                    Problem::new(format!("{subject} must be {expected}")).field(field);
                if expected.contains("text")
                    && matches!(**error.instance(), Value::Bool(_) | Value::Number(_))
                {
                    problem = problem.hint("put quotes around it to make it text");
                }
                return problems.push(problem);
            }
            (Kind::MinLength { limit: 1 }, _) => format!("{subject} must not be empty"),
            _ => error.masked_with(subject).to_string(),
        };
        problems.push(Problem::new(message).field(field));
    }
}

/// Fails if a kind's schema is not valid JSON Schema.
pub fn check_schemas(manifest: &Manifest) -> Result<()> {
    let kinds = manifest.kinds.iter().map(|(name, it)| ("kind", name, &it.schema));
    let functions = manifest.functions.iter().map(|(name, it)| ("function", name, &it.schema));
    kinds.chain(functions).try_for_each(|(what, name, schema)| {
        Schema::new(schema).map(drop).context(|| format!("{what} `{name}`"))
    })
}

/// What a schema takes, in plain words.
pub fn expected(schema: &Value) -> Option<String> {
    let list = |key: &str| {
        schema.get(key).map(|it| it.as_array().map_or(std::slice::from_ref(it), Vec::as_slice))
    };
    let words: Option<Vec<String>> = if let Some(choices) = list("enum") {
        Some(
            choices
                .iter()
                .map(|it| format!("`{}`", it.as_str().map_or(it.to_string(), Into::into)))
                .collect(),
        )
    } else if let Some(choices) = list("anyOf") {
        choices.iter().map(expected).collect()
    } else {
        let in_words = |name: &Value| {
            let items =
                || schema.get("items").or(schema.get("additionalProperties")).and_then(expected);
            let of = || items().map(|items| format!(" (each item {items})")).unwrap_or_default();
            Some(match name.as_str()? {
                "string" => "text".into(),
                "integer" => "a whole number".into(),
                "number" => "a number".into(),
                "boolean" => "true or false".into(),
                "array" => format!("a list{}", of()),
                "object" => format!("a mapping{}", of()),
                other => other.into(),
            })
        };
        list("type")?.iter().map(in_words).collect()
    };
    Some(words?.join(" or "))
}
