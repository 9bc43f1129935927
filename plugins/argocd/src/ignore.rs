//! `ignoreDifferences`.

use saltern_sdk::prelude::*;
use saltern_sdk::protocol::pointer;
use serde::Deserialize;

use crate::glob::{self, Slashes};
use crate::object::Named;
use crate::read::items;

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "camelCase")]
pub struct Rule {
    group: String,
    kind: String,
    name: String,
    namespace: String,
    json_pointers: Vec<String>,
    jq_path_expressions: Vec<String>,
    managed_fields_managers: Vec<String>,
}

/// A step of a path in jq's language.
#[derive(Debug, PartialEq)]
enum Step {
    Member(String),
    Each,
    /// `select(PATH == VALUE)`, or with `!=`.
    Select {
        path: Vec<Step>,
        value: Value,
        is_equal: bool,
    },
}

impl Rule {
    pub fn check(&self, at: &str) -> Result<()> {
        if let Some(index) = self.json_pointers.iter().position(|it| !it.starts_with('/')) {
            return Err(Problem::new("a JSON pointer starts with `/`")
                .field(format!("{at}/jsonPointers/{index}")));
        }
        for (index, expression) in self.jq_path_expressions.iter().enumerate() {
            parse(expression).map_err(|it| it.field(format!("{at}/jqPathExpressions/{index}")))?;
        }
        Ok(())
    }

    fn covers(&self, object: &Named<'_>) -> Result<bool> {
        let is_any_or = |own: &str, other| own.is_empty() || own == other;
        Ok(is_any_or(&self.name, object.name)
            && is_any_or(&self.namespace, object.namespace)
            && glob::matches(&self.group, object.group, Slashes::Plain)?
            && glob::matches(&self.kind, object.kind, Slashes::Plain)?)
    }
}

/// A field that the manifest does not have is never compared, so it needs no mention.
pub fn apply(rules: &[Rule], resource: &mut Resource, namespace: &str) -> Result<()> {
    let Resource { spec, handling, .. } = resource;
    let mut managers = Vec::new();
    for rule in rules {
        if !rule.covers(&Named::of(spec, namespace))? {
            continue;
        }
        let mut fields = rule.json_pointers.clone();
        for expression in &rule.jq_path_expressions {
            fields.extend(follow(&parse(expression)?, spec).into_iter().map(|it| it.0));
        }
        let is_written = |field: &String| spec.pointer(field).is_some();
        handling
            .ignore_changes
            .extend(fields.into_iter().map(|it| as_written(spec, it)).filter(is_written));
        managers.extend(rule.managed_fields_managers.iter().cloned());
    }
    handling.options.extend((!managers.is_empty()).then(|| ("yields-to".into(), managers.into())));
    Ok(())
}

/// A rule names a Secret's key as the cluster has it.
fn as_written(object: &Value, field: String) -> String {
    let plain = pointer::below(&field, "/data").map(|rest| format!("/stringData{rest}"));
    plain.filter(|it| object["kind"] == "Secret" && object.pointer(it).is_some()).unwrap_or(field)
}

fn parse(expression: &str) -> Result<Vec<Step>> {
    let mut rest = expression.trim();
    let steps = path(&mut rest, true).filter(|steps| rest.is_empty() && !steps.is_empty());
    steps.ok_or_else(|| {
        Problem::new(format!("the jq expression `{expression}` is not supported"))
            .hint(r#"it can have `.name`, `["name"]`, `[0]`, `[]`, `?`, `|` and `select(.path == VALUE)`"#)
    })
}

fn eat(rest: &mut &str, start: &str) -> bool {
    rest.trim_start().strip_prefix(start).map(|after| *rest = after).is_some()
}

fn literal(rest: &mut &str) -> Option<Value> {
    let text = rest.trim_start();
    let whole = if text.starts_with('"') { text } else { text.split([')', ']', ' ']).next()? };
    let mut values = serde_json::Deserializer::from_str(whole).into_iter();
    let value = values.next()?.ok()?;
    *rest = &text[values.byte_offset()..];
    Some(value)
}

fn path(rest: &mut &str, may_select: bool) -> Option<Vec<Step>> {
    let mut steps = Vec::new();
    loop {
        if eat(rest, "[") {
            if eat(rest, "]") {
                steps.push(Step::Each);
                continue;
            }
            steps.push(Step::Member(match literal(rest).filter(|_| eat(rest, "]"))? {
                Value::String(name) => name,
                index => index.as_u64()?.to_string(),
            }));
        } else if eat(rest, ".") {
            let end = rest
                .find(|it: char| !it.is_ascii_alphanumeric() && it != '_')
                .unwrap_or(rest.len());
            match rest.split_at(end) {
                ("", after) if after.starts_with('"') => {
                    steps.push(Step::Member(literal(rest)?.as_str()?.into()))
                }
                ("", after) if after.starts_with('.') => return None,
                ("", _) => {}
                (name, after) => {
                    steps.push(Step::Member(name.into()));
                    *rest = after;
                }
            }
        } else if may_select && eat(rest, "select(") {
            let path = path(rest, false)?;
            let is_equal = eat(rest, "==");
            (is_equal || eat(rest, "!=")).then_some(())?;
            steps.push(Step::Select {
                path,
                value: literal(rest).filter(|_| eat(rest, ")"))?,
                is_equal,
            });
        } else if !eat(rest, "?") && !eat(rest, "|") {
            return Some(steps);
        }
    }
}

/// Each place that the steps lead to, with what is there.
fn follow<'v>(steps: &[Step], start: &'v Value) -> Vec<(String, &'v Value)> {
    steps.iter().fold(vec![(String::new(), start)], |places, step| {
        let mut next = Vec::new();
        for (at, value) in places {
            let members =
                value.as_object().into_iter().flatten().map(|(key, it)| (key.clone(), it));
            let inner = members
                .chain(items(value).iter().enumerate().map(|(index, it)| (index.to_string(), it)));
            let below = |(key, it): (String, &'v Value)| (pointer::child(&at, &key), it);
            match step {
                Step::Member(name) => next.extend(inner.filter(|it| it.0 == *name).map(below)),
                Step::Each => next.extend(inner.map(below)),
                Step::Select { path, value: wanted, is_equal } => {
                    let found = follow(path, value).first().map_or(&Value::Null, |it| it.1);
                    next.extend(((found == wanted) == *is_equal).then_some((at, value)));
                }
            }
        }
        next
    })
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    #[test]
    fn an_expression_leads_to_the_fields_that_jq_would_delete() -> Result<()> {
        let object = json!({ "a": [{ "name": "x", "n": 1 }, { "name": "y)", "n": 2 }], "b/c": { "d.e": 0 } });
        for (expression, wanted) in [
            (".a[]?.n", "/a/0/n /a/1/n"),
            (".a[1]", "/a/1"),
            (r#".a[] | select(.name == "y)") | .n"#, "/a/1/n"),
            (".a[] | select(.n != 2).name", "/a/0/name"),
            (r#".["b/c"]."d.e""#, "/b~1c/d.e"),
            (".missing[].x", ""),
        ] {
            let found =
                Vec::from_iter(follow(&parse(expression)?, &object).into_iter().map(|it| it.0));
            assert_eq!(found.join(" "), wanted, "{expression}");
        }
        for refused in [".", "..a", ".a, .b", ".a[-1]", ".a[] | select(.n > 1)", "del(.a)"] {
            assert!(parse(refused).is_err(), "{refused}");
        }
        Ok(())
    }

    proptest! {
        #![proptest_config(ProptestConfig {
            rng_seed: prop::test_runner::RngSeed::Fixed(1),
            failure_persistence: None,
            ..ProptestConfig::default()
        })]

        #[test]
        fn every_place_that_is_found_exists(expression in r#"(\.a|\[|\]|0|"|é|\||select\(|==|\)| ){0,9}"#) {
            let object = json!({ "a": [{ "a": 0 }] });
            for (at, value) in follow(&parse(&expression).unwrap_or_default(), &object) {
                prop_assert_eq!(object.pointer(&at), Some(value));
            }
        }
    }
}
