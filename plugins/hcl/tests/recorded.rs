//! Every line of cases/*.txt against the answer that record.py took from OpenTofu.
//!
//! In a case `⏎` is a line feed and `␍` a carriage return. An answer is what `tofu console` shows,
//! on one line. Where that hides text or a secret, the JSON follows `≡`.
//!
//! Known differences, which have no line there: `pow` with a fraction can differ in the last digit;
//! we refuse `tonumber("1p2")`, half a surrogate pair in JSON and a negative `cidrsubnet` number;
//! we allow `cidrsubnets` of `0.0.0.0/0` and a bad `if` in a `for` over nothing.

#![allow(clippy::unwrap_used)]

mod support;

use saltern_hcl::{Body, Data, Result, Type, Value, function_names};

fn cases() -> Vec<(String, String)> {
    let files = std::fs::read_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/tests/cases")).unwrap();
    let text: String =
        files.map(|it| std::fs::read_to_string(it.unwrap().path()).unwrap()).collect();
    let lines = text.lines().filter(|line| !line.is_empty() && !line.starts_with("# "));
    lines
        .map(|line| line.split_once(" ⇒ ").unwrap())
        .map(|(case, it)| (case.into(), it.into()))
        .collect()
}

fn value(case: &str) -> Result<Value> {
    let text = case.replace('⏎', "\n").replace('␍', "\r");
    if let Some((ty, value)) = text.split_once(" ⇐ ") {
        let attributes =
            Body::parse("main.tf", &format!("a = {ty}\nb = {value}\n"))?.attributes()?;
        return attributes[1].value.constant()?.convert(&Type::from_expr(&attributes[0].value)?);
    }
    let attributes = Body::parse("main.tf", &format!("a = {text}\n"))?.attributes()?;
    let value = attributes[0].value.evaluate(&support::World::default())?;
    assert_eq!(support::evaluate(&text).ok(), Some(value.clone()), "{case} differs outside a body");
    Ok(value)
}

fn quoted(text: &str) -> String {
    let is_plain = text.chars().all(|it| matches!(it, ' '..='~') && !matches!(it, '"' | '\\'));
    if is_plain { format!("\"{text}\"") } else { "…".into() }
}

fn shown(value: &Value) -> String {
    let ty = value.ty();
    let text = match (value.data(), value.items(), value.fields()) {
        _ if value.is_unknown() => return "(known after apply)".into(),
        _ if value.is_sensitive() => return value.to_string(),
        (Data::Null(ty), ..) if ty.is_primitive() => return format!("to{ty}(null)"),
        (Data::String(text), ..) => quoted(text),
        (_, Some(items @ [_, ..]), _) => {
            format!("[ {}]", items.iter().map(|it| shown(it) + ", ").collect::<String>())
        }
        (.., Some(fields)) if !fields.is_empty() => {
            let pairs: Vec<_> =
                fields.iter().map(|(key, it)| format!("{} = {}", quoted(key), shown(it))).collect();
            format!("{{ {} }}", pairs.join(" "))
        }
        _ => value.to_string(),
    };
    if ty.element().is_some() { format!("to{}({text})", ty.keyword()) } else { text }
}

fn answer(value: &Value) -> String {
    let text = shown(value);
    if (text.contains('…') || text.contains("(sensitive")) && !value.has_unknown() {
        return format!("{text} ≡ {}", value.to_json_text());
    }
    text
}

#[test]
fn answers_are_those_of_opentofu() {
    let mut differences = Vec::new();
    for (case, recorded) in cases() {
        match value(&case).map(|it| answer(&it)) {
            Ok(ours) if ours == recorded => {}
            Err(problem) if recorded == "error" => assert!(!problem.message.is_empty()),
            ours => differences.push(format!(
                "{case}\n  tofu: {recorded}\n  ours: {}",
                ours.unwrap_or_else(|it| format!("error: {it}"))
            )),
        }
    }
    assert!(differences.is_empty(), "{} differ:\n{}", differences.len(), differences.join("\n"));
}

#[test]
fn every_function_that_repeats_its_answer_has_one_recorded() {
    let cases = cases();
    let is_recorded = |name: &str| {
        cases.iter().any(|(case, it)| case.starts_with(&format!("{name}(")) && it != "error")
    };
    let mut others: Vec<_> = function_names().filter(|name| !is_recorded(name)).collect();
    others.sort_unstable();
    assert_eq!(others, ["bcrypt", "plantimestamp", "timestamp", "uuid"]);
    assert_eq!(function_names().count(), 121);
}
