//! A chart's hooks, as the steps that the `kubernetes` plugin takes for `saltern.io/hook`.

use saltern_sdk::prelude::*;

use crate::documents::Document;

const BEFORE_CREATION: &str = "before-hook-creation";

fn annotation<'a>(hook: &'a Document, name: &str) -> &'a str {
    hook.object["metadata"]["annotations"][name].as_str().unwrap_or_default()
}

pub fn weight(hook: &Document) -> i64 {
    annotation(hook, "helm.sh/hook-weight").parse().unwrap_or(0)
}

pub fn delete_policies(hook: &Document) -> Vec<String> {
    let words = annotation(hook, "helm.sh/hook-delete-policy").split(',');
    words.map(|it| it.trim().to_lowercase()).filter(|it| !it.is_empty()).collect()
}

/// One thing to do with one hook's object.
pub struct Step<'a> {
    pub hook: &'a Document,
    /// It deletes the object after the whole phase has succeeded.
    pub clears: bool,
    /// The value of `saltern.io/hook`.
    pub words: String,
}

/// The steps for the hooks of any of `events`, in order. `when` says when each hook is due. So that
/// a stack keeps its ids from one run to the next, those that are not due have steps too.
pub fn steps<'a>(
    documents: &'a [Document],
    events: &[String],
    when: impl Fn(&Document) -> String,
) -> Vec<Step<'a>> {
    let mut hooks =
        Vec::from_iter(documents.iter().filter(|it| it.hooks.iter().any(|it| events.contains(it))));
    hooks.sort_by_key(|it| (weight(it), it.object["metadata"]["name"].as_str()));
    let has = |hook: &Document, policy: &str| delete_policies(hook).iter().any(|it| it == policy);
    let run = |hook: &&'a Document| {
        let is_fresh = has(hook, BEFORE_CREATION) || delete_policies(hook).is_empty();
        // What a failed attempt left would be in the way, and would have gone had it succeeded.
        let fresh = if is_fresh || has(hook, "hook-succeeded") { " fresh" } else { "" };
        let if_failed = if has(hook, "hook-failed") { " clear-if-failed" } else { "" };
        Step { hook, clears: false, words: format!("run when={}{fresh}{if_failed}", when(hook)) }
    };
    let clear = |hook: &&'a Document| Step {
        hook,
        clears: true,
        words: format!("clear when={}", when(hook)),
    };
    let cleared = hooks.iter().rev().filter(|it| has(it, "hook-succeeded"));
    hooks.iter().map(run).chain(cleared.map(clear)).collect()
}

/// Sets a member of an object's `labels` or `annotations`.
pub fn mark(object: &mut Value, map: &str, name: &str, value: &str) {
    let Some(metadata) = object.get_mut("metadata").and_then(Value::as_object_mut) else { return };
    let map = metadata.entry(map).or_insert(Value::Null);
    if map.is_null() || map.is_object() {
        map[name] = value.into();
    }
}
