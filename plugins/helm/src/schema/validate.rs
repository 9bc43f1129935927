//! The keywords that apply other schemas.

use std::collections::BTreeSet;

use saltern_gotemplate::regex::Cache;
use saltern_sdk::prelude::*;
use saltern_sdk::protocol::Object;

use super::{child, references, scalars};

const MAX_DEPTH: usize = 300;
const MAX_STEPS: usize = 2_000_000;

/// All that is wrong with `value`, which is at `path` in the operator's values.
pub fn faults(schema: &Value, value: &Value, path: &str) -> Result<Vec<String>> {
    let draft = schema["$schema"].as_str().unwrap_or_default();
    let is_old = draft.contains("draft-0");
    let mut validator = Validator { root: schema, is_old, patterns: Cache::default(), steps: 0 };
    Ok(validator.check(schema, Subject { value, path, base: schema, depth: 0 })?.faults)
}

struct Validator<'s> {
    root: &'s Value,
    /// Up to draft 7, `format` is checked, and a `$ref` silences what is beside it.
    is_old: bool,
    patterns: Cache,
    steps: usize,
}

#[derive(Clone, Copy)]
struct Subject<'s, 'v> {
    value: &'v Value,
    path: &'v str,
    base: &'s Value,
    depth: usize,
}

#[derive(Default)]
struct Verdict {
    faults: Vec<String>,
    /// The keys or indexes that some keyword spoke for.
    seen: BTreeSet<String>,
}

impl Verdict {
    fn holds(&self) -> bool {
        self.faults.is_empty()
    }

    fn add(&mut self, mut other: Self) {
        self.faults.append(&mut other.faults);
        self.seen.append(&mut other.seen);
    }

    fn blame(&mut self, path: &str, fault: &str) {
        self.faults.push(if path.is_empty() {
            format!("the values {fault}")
        } else {
            format!("`{path}` {fault}")
        });
    }
}

fn items(list: &Value) -> &[Value] {
    list.as_array().map_or(&[], Vec::as_slice)
}

impl<'s> Validator<'s> {
    fn check(&mut self, schema: &'s Value, mut it: Subject<'s, '_>) -> Result<Verdict> {
        (self.steps, it.depth) = (self.steps + 1, it.depth + 1);
        if it.depth > MAX_DEPTH || self.steps > MAX_STEPS {
            return Err(Problem::new(
                "the schema refers to itself without end, or takes 2 million steps",
            ));
        }
        let mut verdict = Verdict::default();
        let Value::Object(keywords) = schema else {
            if schema == false {
                verdict.blame(it.path, "is not allowed");
            }
            return Ok(verdict);
        };
        let is_only_reference = self.is_old && keywords.contains_key("$ref");
        if references::is_resource(schema) && !is_only_reference {
            it.base = schema;
        }
        for (keyword, rule) in keywords.iter().filter(|(it, _)| !is_only_reference || *it == "$ref")
        {
            self.keyword(schema, keyword, rule, it, &mut verdict)?;
        }
        match it.value {
            _ if is_only_reference => {}
            Value::Object(members) => self.members(schema, members, it, &mut verdict)?,
            Value::Array(list) => self.items(schema, list, it, &mut verdict)?,
            _ => {}
        }
        Ok(verdict)
    }

    fn keyword(
        &mut self,
        schema: &'s Value,
        keyword: &str,
        rule: &'s Value,
        it: Subject<'s, '_>,
        verdict: &mut Verdict,
    ) -> Result<()> {
        match (keyword, rule) {
            ("$ref" | "$dynamicRef" | "$recursiveRef", Value::String(reference)) => {
                let (base, target) = references::resolve(self.root, it.base, reference)?;
                verdict.add(self.check(target, Subject { base, ..it })?);
            }
            ("allOf", Value::Array(all)) => {
                for one in all {
                    verdict.add(self.check(one, it)?);
                }
            }
            ("anyOf" | "oneOf", Value::Array(all)) => {
                let tried =
                    all.iter().map(|one| self.check(one, it)).collect::<Result<Vec<_>>>()?;
                let (held, failed): (Vec<_>, Vec<_>) = tried.into_iter().partition(Verdict::holds);
                if held.is_empty() {
                    let firsts: Vec<String> =
                        failed.iter().map(|it| it.faults[0].chars().take(200).collect()).collect();
                    verdict.faults.push(firsts.join(", or "));
                } else if keyword == "oneOf" && held.len() > 1 {
                    verdict.blame(it.path, "must fit only one of the choices of `oneOf`");
                }
                held.into_iter().for_each(|one| verdict.add(one));
            }
            ("not", _) if self.check(rule, it)?.holds() => {
                verdict.blame(it.path, "must not fit the schema under `not`")
            }
            ("if", _) => {
                let test = self.check(rule, it)?;
                verdict.add(self.check(&schema[if test.holds() { "then" } else { "else" }], it)?);
                verdict.add(if test.holds() { test } else { Verdict::default() });
            }
            ("required", _) => require(rule, it, verdict),
            ("dependencies" | "dependentRequired" | "dependentSchemas", Value::Object(all)) => {
                for (_, rule) in all.iter().filter(|(key, _)| it.value.get(key).is_some()) {
                    require(rule, it, verdict);
                    verdict.add(self.check(rule, it)?);
                }
            }
            ("format", _) if !self.is_old => {}
            _ => {
                if let Some(fault) =
                    scalars::fault(schema, keyword, rule, it.value, &mut self.patterns)?
                {
                    verdict.blame(it.path, &fault);
                }
            }
        }
        Ok(())
    }

    fn members(
        &mut self,
        schema: &'s Value,
        members: &Object,
        it: Subject<'s, '_>,
        verdict: &mut Verdict,
    ) -> Result<()> {
        for (key, value) in members {
            let mut rules: Vec<&Value> = schema["properties"].get(key).into_iter().collect();
            for (pattern, rule) in schema["patternProperties"].as_object().into_iter().flatten() {
                rules.extend(scalars::matches(&mut self.patterns, pattern, key)?.then_some(rule));
            }
            if rules.is_empty() {
                let unseen = schema
                    .get("unevaluatedProperties")
                    .filter(|_| !self.is_old && !verdict.seen.contains(key));
                rules.extend(schema.get("additionalProperties").or(unseen));
            }
            let path = &child(it.path, key);
            for rule in rules {
                verdict.faults.extend(self.check(rule, Subject { value, path, ..it })?.faults);
                verdict.seen.insert(key.clone());
            }
            if let Some(rule) = schema.get("propertyNames")
                && !self.check(rule, Subject { value: &key.as_str().into(), ..it })?.holds()
            {
                verdict.blame(path, "is not an allowed name");
            }
        }
        Ok(())
    }

    fn items(
        &mut self,
        schema: &'s Value,
        list: &[Value],
        it: Subject<'s, '_>,
        verdict: &mut Verdict,
    ) -> Result<()> {
        let (first, others) = match &schema["items"] {
            Value::Array(first) => (&first[..], schema.get("additionalItems")),
            _ => (items(&schema["prefixItems"]), schema.get("items")),
        };
        let mut contained = 0;
        for (index, value) in list.iter().enumerate() {
            let (key, item) = (
                index.to_string(),
                Subject { value, path: &format!("{}[{index}]", it.path), ..it },
            );
            if let Some(rule) = schema.get("contains")
                && self.check(rule, item)?.holds()
            {
                contained += 1;
                verdict.seen.insert(key.clone());
            }
            let unseen = schema
                .get("unevaluatedItems")
                .filter(|_| !self.is_old && !verdict.seen.contains(&key));
            if let Some(rule) = first.get(index).or(others).or(unseen) {
                verdict.faults.extend(self.check(rule, item)?.faults);
                verdict.seen.insert(key);
            }
        }
        let allowed = schema["minContains"].as_u64().unwrap_or(1)
            ..=schema["maxContains"].as_u64().unwrap_or(u64::MAX);
        if schema.get("contains").is_some() && !allowed.contains(&contained) {
            verdict.blame(it.path, &format!("has {contained} items that fit `contains`"));
        }
        Ok(())
    }
}

fn require(keys: &Value, it: Subject, verdict: &mut Verdict) {
    for key in items(keys).iter().filter_map(Value::as_str) {
        if it.value.as_object().is_some_and(|members| !members.contains_key(key)) {
            verdict.blame(&child(it.path, key), "is required");
        }
    }
}
