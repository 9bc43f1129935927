//! Salt's ways to merge and pick apart data.

use saltern_jinja::{Dict, Value, yaml};
use saltern_sdk::protocol::Object;
use saltern_sdk::{Problem, Result};

/// A template can make a mapping hold itself.
const DEEPEST_MERGE: usize = 200;

/// Merges `source` into `target` itself: mappings deeply, and lists only if asked.
pub fn update(target: &Dict, source: &Dict, merges_lists: bool) -> Result<()> {
    update_within(target, source, merges_lists, DEEPEST_MERGE)
}

fn update_within(target: &Dict, source: &Dict, merges_lists: bool, depth: usize) -> Result<()> {
    let depth = depth.checked_sub(1).ok_or_else(|| {
        Problem::new(format!("cannot merge mappings that nest more than {DEEPEST_MERGE} deep"))
    })?;
    for (key, value) in source.entries() {
        let present =
            matches!(value, Value::Dict(_) | Value::List(_)).then(|| target.get_key(&key));
        match (present.flatten(), &value) {
            (Some(Value::Dict(old)), Value::Dict(new)) => {
                update_within(&old, new, merges_lists, depth)?;
            }
            (Some(Value::List(old)), Value::List(new)) if merges_lists => {
                target.insert(key, joined(old.to_vec(), new.to_vec()));
            }
            _ => {
                target.insert(key, value);
            }
        }
    }
    Ok(())
}

/// `first`, and then what only `second` has.
pub fn joined(mut first: Vec<Value>, mut second: Vec<Value>) -> Vec<Value> {
    second.retain(|item| !first.contains(item));
    first.append(&mut second);
    first
}

/// Merges `source` into `target` by a strategy of `pillar_source_merging_strategy`.
pub fn merge_into(target: &Dict, source: &Dict, strategy: &str, merges_lists: bool) -> Result<()> {
    match strategy {
        "smart" | "recurse" => update(target, source, merges_lists),
        "none" => update(target, source, false),
        "overwrite" => {
            target.update(source);
            Ok(())
        }
        "list" => {
            for (key, value) in target.entries() {
                if let Some(other) = source.get_key(&key) {
                    target.insert(key, vec![value, other]);
                }
            }
            Ok(())
        }
        other => Err(Problem::new(format!("the merging strategy `{other}` is not supported"))
            .suggest(other, ["smart", "recurse", "overwrite", "list", "none"])),
    }
}

/// A copy that shares nothing.
pub fn detached(dict: &Dict) -> Result<Dict> {
    mapping(&Value::Dict(dict.clone()).deep_copy()?, "a copy")
}

/// The value as a mapping. `what` names it in the error.
pub fn mapping(value: &Value, what: &str) -> Result<Dict> {
    value.as_dict().cloned().ok_or_else(|| {
        Problem::new(format!("{what} must be a mapping, not `{}`", value.type_name()))
    })
}

/// A list's items, nothing for `None`, and any other value alone.
pub fn one_or_many(value: Option<Value>) -> Vec<Value> {
    match value {
        None | Some(Value::None) => Vec::new(),
        Some(value) => value.as_items().unwrap_or_else(|| vec![value]),
    }
}

/// [`one_or_many`], as text.
pub fn texts(value: Option<Value>) -> Vec<String> {
    one_or_many(value).iter().map(Value::to_string).collect()
}

/// A list, or text with commas.
pub fn comma_separated(value: Option<Value>) -> Vec<String> {
    let words = texts(value);
    let words = words.iter().flat_map(|it| it.split(',')).map(str::trim);
    words.filter(|it| !it.is_empty()).map(str::to_owned).collect()
}

/// The entry of a mapping such as `{file: /etc/motd}`.
pub fn only_entry(value: &Value) -> Option<(Value, Value)> {
    value.as_dict().filter(|it| it.len() == 1)?.entries().pop()
}

/// A mapping, or a list of mappings made into one.
pub fn repacked(value: Option<Value>) -> Dict {
    let all = Dict::new();
    one_or_many(value).iter().filter_map(Value::as_dict).for_each(|it| all.update(it));
    all
}

/// A mapping with one entry.
pub fn single(key: impl Into<Value>, value: impl Into<Value>) -> Value {
    Value::Dict(Dict::from_iter([(key.into(), value.into())]))
}

/// The value under a key such as `a:b`.
pub fn lookup(dict: &Dict, key: &str, delimiter: &str) -> Option<Value> {
    Value::Dict(dict.clone()).traverse(key, delimiter)
}

/// The mapping as YAML that gives the same again, whatever its keys are.
pub fn as_text(dict: Dict) -> Result<String> {
    yaml::dump(
        &dict.into(),
        yaml::Style { sort_keys: false, width: usize::MAX / 2, ..yaml::Style::BLOCK },
    )
}

/// The mapping as JSON.
pub fn to_object(dict: &Dict) -> Result<Object> {
    dict.entries().into_iter().map(|(key, value)| Ok((key.to_string(), value.to_json()?))).collect()
}

/// Reads a mapping of settings or arguments, in which null means not given.
pub trait Settings {
    /// The value, unless it is null.
    fn given(&self, key: &str) -> Option<Value>;

    /// The value as text.
    fn text(&self, key: &str) -> Option<String> {
        self.given(key).map(|it| it.to_string())
    }

    /// Whether the value is true, as Python sees it.
    fn flag(&self, key: &str) -> bool {
        self.given(key).is_some_and(|it| it.is_true())
    }
}

impl Settings for Dict {
    fn given(&self, key: &str) -> Option<Value> {
        self.get(key).filter(|it| !it.is_none())
    }
}
