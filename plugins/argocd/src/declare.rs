//! Makes a nested stack of each Application.

use saltern_sdk::prelude::*;
use saltern_sdk::protocol::connection::Selector;
use saltern_sdk::protocol::{OnRemoval, STACK_KIND};

use crate::application::{Application, cascades};
use crate::limits::{Limit, Project};
use crate::read::text;
use crate::settings::{Settings, unmapped};
use crate::stack::Charter;

pub const APPLICATION: &str = "argoproj.io/Application";
pub const PROJECT: &str = "argoproj.io/AppProject";

pub fn is_argo_cds(resource: &Resource) -> bool {
    [APPLICATION, PROJECT].contains(&&*resource.kind)
}

/// As Argo CD names it: with its namespace, unless that is the usual one.
pub fn name_of(object: &Value) -> String {
    match (text(&object["metadata"]["namespace"]), text(&object["metadata"]["name"])) {
        ("" | "argocd", name) => name.into(),
        (namespace, name) => format!("{namespace}_{name}"),
    }
}

/// An Application or a project, without what changes nothing here.
pub fn essentials(object: &Value) -> Value {
    let metadata = &object["metadata"];
    json!({ "metadata": { "name": metadata["name"], "namespace": metadata["namespace"] }, "spec": object["spec"] })
}

/// Applications and projects from the operator's own files.
pub fn of_operator(objects: Vec<Resource>, settings: &Settings) -> Expansion {
    let charter =
        Charter { projects: settings.projects.clone(), may_be_local: true, ..Charter::default() };
    all(objects, settings, charter)
}

/// `charter` is what they all get from whoever declares them.
pub fn all(objects: Vec<Resource>, settings: &Settings, mut charter: Charter) -> Expansion {
    let (projects, applications): (Vec<_>, Vec<_>) =
        objects.into_iter().partition(|it| it.kind == PROJECT);
    let mut expansion =
        Expansion { empty_on_purpose: applications.is_empty(), ..Expansion::default() };
    let blame = |problem: Problem, object: &Resource| {
        problem.resource(&object.id).at(object.origin.clone())
    };
    for project in projects {
        expansion.problems.extend(Project::read(&project.spec).err().map(|it| blame(it, &project)));
        charter.projects.push(essentials(&project.spec));
    }
    for object in applications {
        match connection(&object.spec, settings, &charter)
            .and_then(|it| stack(&object, it, &charter))
        {
            Ok(stack) => expansion.resources.push(stack),
            Err(problem) => expansion.problems.push(blame(problem, &object)),
        }
    }
    expansion
}

/// Checks an Application, and says where its objects go.
pub fn connection(object: &Value, settings: &Settings, charter: &Charter) -> Result<Selector> {
    let application = Application::read(object)?;
    Limit::of(&application, &charter.projects)?;
    let selector = settings.connection(&application, charter.is_operators())?;
    // It would take the cluster of the Application that declared it.
    if charter.is_elsewhere && !selector.names_target() {
        return Err(unmapped(application.cluster.written()));
    }
    Ok(selector)
}

pub fn stack(object: &Resource, connection: Selector, charter: &Charter) -> Result<Resource> {
    let Resource { id, spec, .. } = object;
    let params =
        serde_json::to_value(Charter { application: essentials(spec), ..charter.clone() })?;
    let connection = serde_json::to_value(connection)?;
    let mut stack = Resource {
        // One that a `saltern.yaml` declares has an id that edges lead to.
        id: if id.contains("application.argoproj.io/") { name_of(spec) } else { id.clone() },
        kind: STACK_KIND.into(),
        spec: json!({ "path": ".", "generator": "argocd", "params": params, "connection": connection }),
        sensitive: Vec::from_iter((!object.sensitive.is_empty()).then(|| "/params".into())),
        ..object.clone()
    };
    stack.lifecycle.on_removal = if cascades(spec) { OnRemoval::Delete } else { OnRemoval::Keep };
    stack.handling.independent = true;
    Ok(stack)
}
