//! How a chart's defaults and its parent's globals fill in values.

use saltern_gotemplate::{Map, Value};
use saltern_sdk::{Problem, Result};

use crate::chart::Chart;

#[derive(Clone, Copy, PartialEq)]
pub enum Nulls {
    /// A null removes the default under it, and a null default is none.
    Delete,
    /// They stay, for a later pass.
    Keep,
}

pub fn copy(map: &Map) -> Result<Map> {
    Ok(Value::from(map.clone()).deep_copy()?.as_map().cloned().unwrap_or_default())
}

/// A copy of `given`, over the defaults of the chart and of each subchart.
pub fn with_defaults(chart: &Chart, given: &Map, nulls: Nulls) -> Result<Map> {
    let values = copy(given)?;
    fill_chart(chart, &values, nulls)?;
    Ok(values)
}

fn fill_chart(chart: &Chart, values: &Map, nulls: Nulls) -> Result<()> {
    for (key, default) in copy(&chart.defaults)?.pairs() {
        let is_subchart = chart.subcharts.iter().any(|it| *it.metadata.name.as_bytes() == *key);
        match (values.get(&key), default) {
            (Some(Value::Nil) | None, Value::Nil) | (Some(Value::Nil), _)
                if nulls == Nulls::Delete =>
            {
                values.remove(&key)
            }
            (Some(Value::Map(given)), Value::Map(default)) if is_subchart => {
                fill(&given, &default, Nulls::Keep)
            }
            (Some(Value::Map(given)), Value::Map(default)) => {
                fill(&given, cleared(&default, nulls), nulls)
            }
            (Some(_), _) => {}
            (None, Value::Map(default)) => values.insert(key, cleared(&default, nulls).clone()),
            (None, default) => values.insert(key, default),
        }
    }
    for inner in &chart.subcharts {
        let name = &inner.metadata.name;
        let Some(own) = table_or_new(values, name) else {
            return Err(Problem::new(format!(
                "the values of the subchart `{name}` must be a mapping"
            )));
        };
        values.insert(name, own.clone());
        inherit_globals(&own, values);
        fill_chart(inner, &own, nulls)?;
    }
    Ok(())
}

fn table_or_new(values: &Map, key: &str) -> Option<Map> {
    values.get(key.as_bytes()).map_or(Some(Map::default()), |it| it.as_map().cloned())
}

fn cleared(map: &Map, nulls: Nulls) -> &Map {
    for (key, value) in if nulls == Nulls::Delete { map.pairs() } else { Vec::new() } {
        match value {
            Value::Nil => map.remove(&key),
            Value::Map(inner) => drop(cleared(&inner, nulls)),
            _ => {}
        }
    }
    map
}

/// Gives `values` what it lacks of `defaults`.
pub fn fill(values: &Map, defaults: &Map, nulls: Nulls) {
    let pairs = defaults.pairs();
    // Helm writes the nulls into the defaults too. Among globals, those are shared.
    for (key, _) in values.pairs().into_iter().filter(|(_, value)| value.is_nil()) {
        defaults.insert(key, Value::Nil);
    }
    for (key, default) in pairs {
        match (values.get(&key), default) {
            (Some(Value::Nil), default) if nulls == Nulls::Delete && !default.is_nil() => {
                values.remove(&key)
            }
            (Some(Value::Map(given)), Value::Map(default)) => fill(&given, &default, nulls),
            (Some(_), _) => {}
            (None, default) => values.insert(key, default),
        }
    }
}

/// The parent's win, but a mapping never replaces another kind of value, nor the reverse.
fn inherit_globals(values: &Map, parent: &Map) {
    let Some((own, inherited)) = table_or_new(values, "global").zip(table_or_new(parent, "global"))
    else {
        return;
    };
    for (key, value) in inherited.pairs() {
        match (own.get(&key), value) {
            (Some(Value::Map(lower)), Value::Map(upper)) => {
                let merged = upper.shallow_copy();
                fill(&merged, &lower, Nulls::Keep);
                own.insert(key, merged);
            }
            (None, Value::Map(upper)) => own.insert(key, upper.shallow_copy()),
            (Some(_), Value::Map(_)) | (Some(Value::Map(_)), _) => {}
            (_, value) => own.insert(key, value),
        }
    }
    values.insert("global", own);
}
