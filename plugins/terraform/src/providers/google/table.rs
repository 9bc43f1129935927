//! One table for each type says what its block takes, and where each argument goes in a manifest.

use saltern_hcl::{Step, Type, Value};
use saltern_sdk::protocol::generator::Marked;
use saltern_sdk::protocol::pointer;
use saltern_sdk::{Value as Json, json};

use crate::providers::{Attribute, Nested, Schema, member, pointer_to};

/// What an argument holds.
#[derive(Clone, Copy)]
pub enum Form {
    Text,
    /// Text that must be given.
    Needed,
    Number,
    Flag,
    /// A flag with a default, so that removing the argument switches it back.
    Switch(bool),
    Texts,
    /// A list that is emptied when the argument is removed.
    AllTexts,
    /// Likewise, a map.
    Labels,
    /// A map that is left alone while the argument is missing.
    Settings,
    /// Seconds, which a manifest has as a duration.
    Span,
}

/// Each pointer starts at the manifest's fields, or at the item of the `Many` that holds it.
#[derive(Clone, Copy)]
pub enum Entry {
    /// With an empty pointer, the type's own code reads it.
    Argument(&'static str, Form, &'static str),
    /// At most one block.
    One(&'static str, &'static [Entry]),
    /// Blocks that become a list.
    Many(&'static str, &'static str, &'static [Entry]),
    /// What is true wherever the block that holds this is written.
    Implies(&'static str),
}

impl Form {
    fn attribute(self) -> Attribute {
        let (texts, labels) = (Type::list(Type::String), Type::map(Type::String));
        match self {
            Self::Text => Attribute::optional(Type::String),
            Self::Needed => Attribute::required(Type::String),
            Self::Number | Self::Span => Attribute::optional(Type::Number),
            Self::Flag => Attribute::optional(Type::Bool),
            Self::Switch(default) => Attribute::with_default(default),
            Self::Texts | Self::AllTexts => Attribute::optional(texts),
            Self::Labels | Self::Settings => Attribute::optional(labels),
        }
    }
}

pub fn schema(entries: &'static [Entry]) -> Schema {
    entries.iter().fold(Schema::default(), |all, entry| match *entry {
        Entry::Argument(name, form, _) => all.with(name, form.attribute()),
        Entry::One(name, inner) => {
            all.with(name, Nested { most: 1, ..Nested::new(move || schema(inner)) })
        }
        Entry::Many(name, _, inner) => all.with(name, Nested::new(move || schema(inner))),
        Entry::Implies(_) => all,
    })
}

/// Sets the part of `spec` at `at`, with its marks. Null sets nothing.
pub fn put(spec: &mut Marked, at: &str, value: &Value) {
    if value.is_null() {
        return;
    }
    let encoded = value.encode();
    spec.unknown.extend(encoded.unknown.iter().map(|mark| format!("{at}{mark}")));
    spec.sensitive.extend(encoded.sensitive.iter().map(|mark| format!("{at}{mark}")));
    put_json(&mut spec.value, at, encoded.json);
}

fn put_json(mut place: &mut Json, at: &str, value: Json) {
    for key in pointer::keys(at) {
        let item = key.parse::<usize>().ok().filter(|index| place.get(index).is_some());
        place = match item {
            Some(index) => &mut place[index],
            None if place.is_object() || place.is_null() => &mut place[key],
            None => return,
        };
    }
    *place = value;
}

/// Writes a block's arguments into `spec`, below `root`.
pub fn lower(entries: &[Entry], block: &Value, root: &str, spec: &mut Marked) {
    for entry in entries {
        match *entry {
            Entry::Argument(_, _, "") => {}
            Entry::Argument(name, form, at) => {
                let (value, at) = (member(block, name), &format!("{root}{at}"));
                match (form, value.as_i64()) {
                    (Form::AllTexts, _) if value.is_null() => {
                        put_json(&mut spec.value, at, json!([]))
                    }
                    (Form::Labels, _) if value.is_null() => {
                        put_json(&mut spec.value, at, json!({}))
                    }
                    (Form::Span, Some(seconds)) => put(spec, at, &format!("{seconds}s").into()),
                    _ => put(spec, at, &value),
                }
            }
            Entry::Implies(at) => put(spec, &format!("{root}{at}"), &true.into()),
            Entry::One(name, inner) => {
                let blocks = member(block, name);
                // Each attribute of what is unknown is unknown too.
                let only =
                    if blocks.is_unknown() { Ok(blocks) } else { blocks.index(&0_i64.into()) };
                only.iter().for_each(|only| lower(inner, only, root, spec));
            }
            Entry::Many(name, at, inner) => {
                let (blocks, at) = (member(block, name), format!("{root}{at}"));
                let Some(all) = blocks.entries() else {
                    put(spec, &at, &blocks);
                    continue;
                };
                if !all.is_empty() {
                    put_json(&mut spec.value, &at, vec![json!({}); all.len()].into());
                }
                for (index, (_, item)) in all.iter().enumerate() {
                    lower(inner, item, &format!("{at}/{index}"), spec);
                }
            }
        }
    }
}

/// Where the arguments at and below `path` go. A list of blocks counts as a whole.
pub fn pointers(entries: &[Entry], path: &[Step], root: &str) -> Vec<String> {
    let rest = |name: &str| match path {
        [] => Some(path),
        [Step::Attribute(first), rest @ ..] if **first == *name => Some(rest),
        _ => None,
    };
    let of_entry = |entry: &Entry| match *entry {
        Entry::Argument(_, _, "") | Entry::Implies(_) => Vec::new(),
        Entry::Argument(name, _, at) => {
            Vec::from_iter(rest(name).map(|rest| format!("{root}{at}{}", pointer_to(rest))))
        }
        Entry::Many(name, at, _) => Vec::from_iter(rest(name).map(|_| format!("{root}{at}"))),
        Entry::One(name, inner) => match rest(name) {
            Some([Step::Index(_), rest @ ..] | rest) => pointers(inner, rest, root),
            None => Vec::new(),
        },
    };
    entries.iter().flat_map(of_entry).collect()
}
