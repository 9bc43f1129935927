//! The labels of a node.

use saltern_sdk::Module;
use saltern_sdk::prelude::*;
use saltern_sdk::protocol::pointer;
use saltern_sdk::protocol::state::{Change, Plan};

use super::object::as_text;
use super::{NODE, in_cluster, require_cluster};
use crate::api::{Mode, parse};

/// A node's labels, or none if there is no such node.
#[derive(Spec)]
#[spec(function = "kubernetes.node_labels")]
pub struct Labels {
    /// The node.
    name: String,
}

/// Gives a node a label, and returns the node.
#[derive(Spec)]
#[spec(function = "kubernetes.node_add_label", writes)]
pub struct Add {
    /// The node.
    node_name: String,
    /// The label.
    label_name: String,
    /// Its value.
    label_value: Value,
}

/// Takes a label from a node, and returns the node.
#[derive(Spec)]
#[spec(function = "kubernetes.node_remove_label", writes)]
pub struct Remove {
    /// The node.
    node_name: String,
    /// The label.
    label_name: String,
}

/// A label that a node has.
#[derive(Spec)]
#[spec(kind = "kubernetes.node_label_present", traceless)]
pub struct Present {
    /// The label.
    name: String,
    /// The node.
    node: String,
    /// Its value.
    value: Value,
}

/// A label that a node does not have.
#[derive(Spec)]
#[spec(kind = "kubernetes.node_label_absent", traceless)]
pub struct Absent {
    /// The label.
    name: String,
    /// The node.
    node: String,
}

fn labels(host: &Reader, node: &str) -> Result<Option<Value>> {
    require_cluster(host)?;
    Ok(NODE.object(node, None)?.get(host)?.map(|mut it| it.whole["metadata"]["labels"].take()))
}

fn plan(host: &Reader, node: &str, label: &str, value: Option<String>) -> Result<Plan> {
    let labels = labels(host, node)?;
    if labels.is_none() && value.is_some() && !host.dependencies_unapplied() {
        return Err(Problem::new(format!("there is no node `{node}`")).field("/node"));
    }
    let (before, after) = (labels.unwrap_or_default()[label].take(), Value::from(value));
    let change = (before != after).then(|| Change::new(&pointer::child("", label), before, after));
    Ok(Plan::from_changes(Vec::from_iter(change)))
}

fn set(host: &Writer, node: &str, label: &str, value: Option<String>) -> Result<Value> {
    require_cluster(host)?;
    let patch = json!({ "metadata": { "labels": { label: value } } });
    let answer = NODE.object(node, None)?.merge(host, &patch, Mode::Write(host.attempt()))?;
    parse(&answer.map_err(|it| it.problem("label the node"))?)
}

impl Function for Labels {
    fn call(&self, host: &Writer) -> Result<Returned> {
        Ok(Returned::new(
            labels(host, &self.name)?.filter(Value::is_object).unwrap_or_else(|| json!({})),
        ))
    }
}

impl Function for Add {
    fn call(&self, host: &Writer) -> Result<Returned> {
        let value = as_text("`label_value`", &self.label_value)?;
        set(host, &self.node_name, &self.label_name, Some(value)).map(Returned::new)
    }
}

impl Function for Remove {
    fn call(&self, host: &Writer) -> Result<Returned> {
        set(host, &self.node_name, &self.label_name, None).map(Returned::new)
    }
}

impl Module for Present {
    fn describe(&self, _: &Reader) -> Result<Description> {
        as_text("`value`", &self.value).map_err(|it| it.field("/value"))?;
        Ok(in_cluster())
    }

    fn plan(&self, host: &Reader) -> Result<Plan> {
        plan(host, &self.node, &self.name, Some(as_text("`value`", &self.value)?))
    }

    fn apply(&self, host: &Writer) -> Result<()> {
        set(host, &self.node, &self.name, Some(as_text("`value`", &self.value)?)).map(drop)
    }

    fn delete(&self, _: &Writer) -> Result<()> {
        Ok(())
    }
}

impl Module for Absent {
    fn describe(&self, _: &Reader) -> Result<Description> {
        Ok(in_cluster())
    }

    fn plan(&self, host: &Reader) -> Result<Plan> {
        plan(host, &self.node, &self.name, None)
    }

    fn apply(&self, host: &Writer) -> Result<()> {
        set(host, &self.node, &self.name, None).map(drop)
    }

    fn delete(&self, _: &Writer) -> Result<()> {
        Ok(())
    }
}
