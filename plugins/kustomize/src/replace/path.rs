//! Field paths such as `spec.containers.[name=web].args.0`.

use regex_lite::Regex;
use saltern_sdk::prelude::*;

use super::embedded;
use crate::fields::{Visitor, split_path};
use crate::node::{Node, Tag};
use crate::run::check_depth;

/// Splits at dots, but not at those in brackets or after a `\`.
pub fn split(path: &str) -> Vec<String> {
    let mut steps = Vec::new();
    let mut parts = split_path(path, '.').into_iter();
    while let Some(mut step) = parts.next() {
        if step.starts_with('[') && !step.ends_with(']') {
            while let Some(next) = (!step.ends_with(']')).then(|| parts.next()).flatten() {
                step.extend([".", &next]);
            }
            if !step.contains('=') {
                step = step.trim_matches(['[', ']']).to_owned();
            }
        }
        steps.push(step);
    }
    steps
}

enum Step {
    Key(String),
    Index(usize),
    Every,
    /// The items whose `key` has a value. With no key, the scalars that are it.
    Where {
        key: String,
        value: String,
        pattern: Regex,
    },
}

impl Step {
    fn new(text: String) -> Result<Self> {
        let Some(inside) = text.strip_prefix('[').and_then(|it| it.strip_suffix(']')) else {
            let other = || if text == "*" { Self::Every } else { Self::Key(text.clone()) };
            return Ok(text.parse().map_or_else(|_| other(), Self::Index));
        };
        let (key, value) = (inside.split_once('=')).ok_or_else(|| {
            Problem::new(format!("`{text}` in a field path must be `[KEY=VALUE]`"))
        })?;
        let pattern = Regex::new(value).or_else(|_| Regex::new(&regex_lite::escape(value)))?;
        Ok(Self::Where { key: key.into(), value: value.into(), pattern })
    }

    /// What must be made for this step to go into.
    fn container(&self) -> Node {
        match self {
            Self::Key(_) | Self::Every => Node::empty_map(),
            Self::Index(_) | Self::Where { .. } => Node::List(Vec::new()),
        }
    }
}

fn compared<'a>(item: &'a Node, key: &str) -> Option<&'a str> {
    if key.is_empty() { Some(item) } else { item.get(key) }.map(Node::text)
}

pub struct Steps(Vec<Step>);

impl Steps {
    pub fn new(steps: Vec<String>) -> Result<Self> {
        check_depth(steps.len())?;
        let steps = steps.into_iter().filter(|it| !it.trim().is_empty());
        steps.map(Step::new).collect::<Result<_>>().map(Self)
    }

    pub fn len(&self) -> usize {
        self.0.len()
    }

    /// For reading. `[KEY=VALUE]` is the first item with just that value, and `-` is the last item.
    pub fn find<'a>(&self, top: &'a Node) -> Option<&'a Node> {
        self.0.iter().try_fold(top, |node, step| match step {
            Step::Key(key) if key == "-" => node.items().last(),
            Step::Key(key) => node.get(key.trim()),
            Step::Index(index) => node.items().get(*index),
            Step::Every => None,
            Step::Where { key, value, .. } => {
                node.items().iter().find(|it| compared(it, key) == Some(value))
            }
        })
    }

    /// For writing. `[KEY=VALUE]` is each item in whose value that regular expression is found.
    /// With a `blank`, what is missing is made. Returns whether anything was visited.
    pub fn visit(&self, top: &mut Node, blank: Option<&Node>, visit: Visitor) -> Result<bool> {
        walk(top, &self.0, blank, visit)
    }
}

fn walk(node: &mut Node, steps: &[Step], blank: Option<&Node>, visit: Visitor) -> Result<bool> {
    let Some((step, rest)) = steps.split_first() else { return visit(node).map(|()| true) };
    let new = || blank.map(|blank| rest.first().map_or_else(|| blank.clone(), Step::container));
    let chosen: Vec<&mut Node> = match (node, step) {
        (node, _) if node.is_null() && blank.is_none() => Vec::new(),
        (node, _) if node.is_null() => {
            *node = step.container();
            return walk(node, steps, blank, visit);
        }
        (Node::Scalar(scalar), _) => {
            return embedded::edit(&mut scalar.text, &mut |inner| walk(inner, steps, blank, visit));
        }
        (Node::Map(members), Step::Key(key)) => {
            if let Some(new) = new() {
                members.entry(key.clone()).or_insert(new);
            }
            members.get_mut(key).into_iter().collect()
        }
        (Node::List(items), Step::Index(index)) => {
            items.extend(new().filter(|_| *index == items.len()));
            let missing = || Problem::new(format!("the list has no item {index}"));
            vec![items.get_mut(*index).ok_or_else(missing)?]
        }
        (Node::List(items), Step::Every) => items.iter_mut().collect(),
        (Node::List(items), Step::Where { key, value, pattern }) => {
            let is_meant = |it: &Node| compared(it, key).is_some_and(|it| pattern.is_match(it));
            if blank.is_some() && !items.iter().any(is_meant) {
                let value = Node::scalar(value, Tag::Unset);
                items.push(if key.is_empty() {
                    value
                } else {
                    Node::from_iter([(key.clone(), value)])
                });
            }
            items.iter_mut().filter(|it| is_meant(it)).collect()
        }
        (node, _) => {
            return Err(Problem::new(format!("the path does not fit {}", node.describe())));
        }
    };
    chosen.into_iter().try_fold(false, |any, it| Ok(walk(it, rest, blank, visit)? || any))
}
