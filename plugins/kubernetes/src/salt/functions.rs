//! The functions that only look.

use saltern_sdk::prelude::*;
use saltern_sdk::protocol::secrets::MASK;

use super::{Sort, require_cluster};
use crate::api::{answer, request};
use crate::manifest::{LAST_APPLIED, take};

const PAGE: usize = 500;

/// Whether the cluster answers.
#[derive(Spec)]
#[spec(function = "kubernetes.ping")]
pub struct Ping {}

/// The names of all objects of a kind that has no namespace.
#[derive(Spec)]
#[spec(function = "kubernetes.nodes", function = "kubernetes.namespaces")]
pub struct ListAll {}

/// The names of a namespace's objects of one kind.
#[derive(Spec)]
#[spec(function = "kubernetes.deployments", function = "kubernetes.services")]
#[spec(function = "kubernetes.pods", function = "kubernetes.secrets")]
#[spec(function = "kubernetes.configmaps")]
pub struct List {
    /// Default: `default`.
    namespace: Option<String>,
}

/// An object that has no namespace, or null if there is none.
#[derive(Spec)]
#[spec(function = "kubernetes.node", function = "kubernetes.show_namespace")]
pub struct ShowGlobal {
    /// Its name.
    name: String,
}

/// An object, or null if there is none.
#[derive(Spec)]
#[spec(function = "kubernetes.show_deployment", function = "kubernetes.show_service")]
#[spec(function = "kubernetes.show_pod", function = "kubernetes.show_configmap")]
pub struct Show {
    /// Its name.
    name: String,
    /// Default: `default`.
    namespace: Option<String>,
}

/// A Secret with its keys and without its values, or null if there is none.
#[derive(Spec)]
#[spec(function = "kubernetes.show_secret")]
pub struct ShowSecret {
    /// Its name.
    name: String,
    /// Default: `default`.
    namespace: Option<String>,
    /// Must be false.
    #[spec(default)]
    decode: bool,
}

fn names(host: &Reader, namespace: Option<&str>) -> Result<Returned> {
    require_cluster(host)?;
    let route = Sort::of(host)?.collection(namespace)?;
    let (mut names, mut from) = (Vec::new(), None);
    loop {
        let page = route.list(host, None, PAGE, from.as_deref())?;
        let page = page.map_err(|it| it.problem(&format!("list the {}", route.plural)))?;
        from = page.next();
        names.extend(page.into_items().map(|it| it.name));
        if from.is_none() {
            return Ok(Returned::new(names));
        }
    }
}

fn find(host: &Reader, name: &str, namespace: Option<&str>) -> Result<Value> {
    require_cluster(host)?;
    let found = Sort::of(host)?.object(name, namespace)?.get(host)?;
    Ok(found.map(|it| it.whole).unwrap_or_default())
}

impl Function for Ping {
    fn call(&self, host: &Writer) -> Result<Returned> {
        require_cluster(host)?;
        let response = host.send(request("GET", &["api", "v1"]));
        Ok(Returned::new(response.is_ok_and(|it| answer(it).is_ok())))
    }
}

impl Function for ListAll {
    fn call(&self, host: &Writer) -> Result<Returned> {
        names(host, None)
    }
}

impl Function for List {
    fn call(&self, host: &Writer) -> Result<Returned> {
        names(host, self.namespace.as_deref())
    }
}

impl Function for ShowGlobal {
    fn call(&self, host: &Writer) -> Result<Returned> {
        find(host, &self.name, None).map(Returned::new)
    }
}

impl Function for Show {
    fn call(&self, host: &Writer) -> Result<Returned> {
        find(host, &self.name, self.namespace.as_deref()).map(Returned::new)
    }
}

impl Function for ShowSecret {
    fn call(&self, host: &Writer) -> Result<Returned> {
        if self.decode {
            return Err(Problem::new("`decode` is not supported: no value of a Secret is shown"));
        }
        let mut secret = find(host, &self.name, self.namespace.as_deref())?;
        take(&mut secret, "/metadata/annotations", LAST_APPLIED);
        let data = secret.get_mut("data").and_then(Value::as_object_mut);
        data.into_iter().flatten().for_each(|(_, value)| *value = MASK.into());
        Ok(Returned::new(secret))
    }
}
