//! `vars`: values from the finished objects, put in place of `$(NAME)`.

use std::collections::{BTreeMap, HashMap};

use saltern_sdk::prelude::*;

use crate::fields::{Blank, Field};
use crate::node::{BYTES_PER_NODE, Node, Scalar, Tag};
use crate::object::{Id, Object, Type};
use crate::replace::path::{self, Steps};
use crate::run::Run;
use crate::setting::Setting;

#[derive(Default)]
pub struct Vars(BTreeMap<String, Var>);

struct Var {
    field: String,
    origin: Origin,
}

impl Vars {
    fn add(&mut self, name: String, var: Var) -> Result<()> {
        match self.0.get(&name) {
            Some(first) => {
                let message = format!("the var `{name}` is already declared, at {}", first.origin);
                Err(Problem::new(message).at(var.origin))
            }
            None => {
                self.0.insert(name, var);
                Ok(())
            }
        }
    }

    pub fn absorb(&mut self, other: Self) -> Result<()> {
        other.0.into_iter().try_for_each(|(name, var)| self.add(name, var))
    }

    /// Ties each var to its object, whatever that is called later.
    pub fn declare(&mut self, list: &Setting, objects: &mut [Object]) -> Result<()> {
        for entry in list.items()? {
            entry.allow("name objref fieldref")?;
            let (name, reference) = (entry.get("name").text()?, entry.get("objref"));
            reference.allow("apiVersion group version kind name namespace")?;
            entry.get("fieldref").allow("fieldPath")?;
            let mut of = reference.object_type()?;
            match reference.get("apiVersion").text()? {
                version if version.contains('/') => of = Type::new(&version, &of.kind),
                version if !version.is_empty() => of.version = version,
                _ => {}
            }
            let (object_name, namespace) =
                (reference.get("name").text()?, reference.get("namespace").text()?);
            let is_meant = |id: &Id| {
                id.name == object_name
                    && id.of == of
                    && (namespace.is_empty() || id.scope() == namespace)
            };
            let mut found = objects.iter_mut().filter(|it| it.ids().any(is_meant));
            match (found.next(), found.next()) {
                (Some(one), Some(other)) => {
                    return Err(reference.fail(&format!(
                        "could mean {} or {}",
                        one.id(),
                        other.id()
                    )));
                }
                (Some(only), None) => only.history.vars.push(name.clone()),
                _ => {}
            }
            let field = entry.get("fieldref").get("fieldPath").text()?;
            let field = if field.is_empty() { "metadata.name".into() } else { field };
            self.add(name, Var { field, origin: entry.origin() })?;
        }
        Ok(())
    }

    pub fn expand(&self, run: &Run, objects: &mut [Object], fields: &[Field]) -> Result<()> {
        if self.0.is_empty() {
            return Ok(());
        }
        let owners: HashMap<_, _> = objects
            .iter()
            .flat_map(|it| it.history.vars.iter().map(move |name| (name, it)))
            .collect();
        let mut values = HashMap::new();
        for (name, Var { field, origin }) in &self.0 {
            let fail =
                |why: String| Problem::new(format!("the var `{name}` {why}")).at(origin.clone());
            let owner = owners.get(name).ok_or_else(|| fail("refers to no object".into()))?;
            let steps = Steps::new(
                path::split(field).iter().flat_map(|it| without_brackets(it)).collect(),
            )?;
            match steps.find(owner.node()) {
                None => return Err(fail(format!("needs `{field}`, which {} lacks", owner.id()))),
                Some(Node::Scalar(scalar)) => drop(values.insert(name.as_str(), plain(scalar))),
                Some(_) => {}
            }
        }
        let expand = |node: &mut Node| match node {
            Node::Scalar(scalar) if matches!(scalar.tag, Tag::Text | Tag::Unset) => {
                *node = expand_text(run, &scalar.text, &values)?;
                Ok(())
            }
            _ => Ok(()),
        };
        for object in objects {
            for field in fields {
                field.change(object, Blank::Nothing, &mut |node| match node {
                    Node::List(items) => items.iter_mut().try_for_each(expand),
                    Node::Map(members) => members.values_mut().try_for_each(expand),
                    Node::Scalar(_) => expand(node),
                })?;
            }
        }
        Ok(())
    }
}

/// `ports[0]` is two steps.
fn without_brackets(step: &str) -> Vec<String> {
    match step.strip_suffix(']').and_then(|it| it.rsplit_once('[')) {
        Some((key, index)) if index.parse::<usize>().is_ok() => vec![key.into(), index.into()],
        _ => vec![step.into()],
    }
}

fn plain(scalar: &Scalar) -> Node {
    let typed = Node::scalar(&scalar.text, scalar.tag).into_value().ok();
    let is_typed = matches!(scalar.tag, Tag::Bool | Tag::Integer | Tag::Float);
    typed.filter(|_| is_typed).map_or_else(|| Node::scalar(&scalar.text, Tag::Text), Node::from)
}

/// `$$` is one `$`, and an unknown var stays. A var that is the whole text keeps its type.
fn expand_text(run: &Run, text: &str, values: &HashMap<&str, Node>) -> Result<Node> {
    let whole = text.strip_prefix("$(").and_then(|it| it.strip_suffix(')'));
    if let Some(value) = whole.and_then(|name| values.get(name)) {
        return run.copy(value, 0);
    }
    let last_bracket = text.rfind(')').map_or(usize::MAX, |at| text.len() - at);
    let (mut done, mut rest) = (String::new(), text);
    while let Some((before, after)) = rest.split_once('$') {
        done += before;
        let is_closed = after.len() >= last_bracket;
        let reference =
            after.strip_prefix('(').filter(|_| is_closed).and_then(|it| it.split_once(')'));
        rest = match reference {
            Some((name, after)) => {
                let value =
                    values.get(name).map_or_else(|| format!("$({name})"), |it| it.text().into());
                run.count_nodes(value.len() / BYTES_PER_NODE)?;
                done += &value;
                after
            }
            None => {
                done.push('$');
                after.strip_prefix('$').unwrap_or(after)
            }
        };
    }
    Ok(Node::scalar(done + rest, Tag::Text))
}
