//! Argo CD's Applications, with a real git server and a real cluster.

mod daemon;
mod in_cluster;
mod limits;
mod sources;
mod syncs;
mod tools;

use std::ops::Deref;
use std::process::Command;

use serde_json::{Value, json};

use crate::daemon::Daemon;
use crate::sources::Forge;
use crate::support::cluster::Cluster;
use crate::support::{Ran, Running, SALTERN};

/// In every encrypted file, and in nothing that may be shown or kept.
const CANARY: &str = "canary-of-argo";

/// Applications in `apps/`, a server for their repositories, and a namespace for their objects.
struct Rig {
    forge: Forge,
    cluster: &'static Cluster,
    namespace: String,
}

impl Deref for Rig {
    type Target = Forge;

    fn deref(&self) -> &Forge {
        &self.forge
    }
}

impl Rig {
    fn new() -> Self {
        let (forge, cluster) = (Forge::start(), Cluster::shared());
        forge.set_kubeconfig(&cluster.kubeconfig_for(Cluster::ADMIN_TOKEN, "default"));
        Self { forge, cluster, namespace: cluster.new_namespace() }
    }

    /// An Application that syncs, prunes and heals the folder of its name in the repository `repo`.
    fn application(&self, name: &str, changes: Value) -> Value {
        let spec = json!({
            "project": "default",
            "source": { "repoURL": self.url("open/repo.git"), "path": name, "targetRevision": "HEAD" },
            "destination": { "server": "https://kubernetes.default.svc", "namespace": self.namespace },
            "syncPolicy": { "automated": { "prune": true, "selfHeal": true } },
        });
        object("argoproj.io/v1alpha1 Application", name, json!({ "spec": merged(spec, changes) }))
    }

    fn declare(&self, objects: &[Value]) {
        self.put("apps/all.yaml", objects);
    }

    fn put(&self, path: &str, objects: &[Value]) {
        self.write(path, String::from_iter(objects.iter().map(|it| format!("---\n{it:#}\n"))));
    }

    /// Pushes the folder `repo` as it is, and returns the commit.
    fn commit(&self) -> String {
        self.push("repo", "git add -A")
    }

    /// From here on, git-crypt encrypts the folder `vault` of `repo`. Its key is `../key`.
    fn encrypt(&self) {
        self.push(
            "repo",
            "git-crypt init; git-crypt export-key ../../key
            echo 'vault/** filter=git-crypt diff=git-crypt' > .gitattributes",
        );
    }

    fn program(&self, arguments: &str) -> Command {
        let mut command = self.isolated(SALTERN);
        command.args(arguments.split_whitespace());
        command
    }

    fn begin(&self, arguments: &str) -> Running {
        self.start(&mut self.program(arguments))
    }

    fn saltern(&self, arguments: &str) -> Ran {
        self.begin(arguments).wait()
    }

    fn apply(&self) -> Ran {
        self.saltern("apply apps --yes")
    }

    #[track_caller]
    fn is_settled(&self) {
        self.saltern("plan apps --detailed-exitcode").succeeds();
    }

    #[track_caller]
    fn daemon(&self, flags: &str) -> Daemon<'_> {
        Daemon::of(
            self,
            &mut self.program(&format!("daemon apps --stack apps --poll 200ms {flags}")),
        )
    }

    fn kubectl(&self, arguments: &str) -> Ran {
        self.cluster.kubectl(&format!("-n {} {arguments}", self.namespace))
    }

    /// Null if there is no such object.
    #[track_caller]
    fn get(&self, what: &str) -> Value {
        let ran = self.kubectl(&format!("get {what} --ignore-not-found -o json")).succeeds();
        if ran.stdout.is_empty() { Value::Null } else { ran.json() }
    }

    /// The namespace's ConfigMaps, as `NAME=VALUE` with spaces between.
    #[track_caller]
    fn notes(&self) -> String {
        let all = self.get("configmaps");
        let note = |it: &Value| {
            Some(format!("{}={}", it["metadata"]["name"].as_str()?, it["data"]["note"].as_str()?))
        };
        Vec::from_iter(all["items"].as_array().unwrap().iter().filter_map(note)).join(" ")
    }

    #[track_caller]
    fn await_notes(&self, daemon: &Daemon, notes: &str) {
        daemon.until(&format!("the notes are `{notes}`"), || self.notes() == notes);
    }
}

/// As a JSON merge patch does it.
fn merged(mut value: Value, patch: Value) -> Value {
    let (Some(own), Value::Object(members)) = (value.as_object_mut(), &patch) else { return patch };
    for (key, inner) in members {
        let old = own.remove(key).unwrap_or_default();
        own.extend((!inner.is_null()).then(|| (key.clone(), merged(old, inner.clone()))));
    }
    value
}

/// `kind` is `API-VERSION KIND`.
fn object(kind: &str, name: &str, rest: Value) -> Value {
    let (version, kind) = kind.split_once(' ').unwrap();
    merged(json!({ "apiVersion": version, "kind": kind, "metadata": { "name": name } }), rest)
}

fn note(name: &str, text: &str) -> Value {
    object("v1 ConfigMap", name, json!({ "data": { "note": text } }))
}

/// With annotations of Argo CD's.
fn marked(mut object: Value, annotations: &[(&str, &str)]) -> Value {
    for (name, value) in annotations {
        object["metadata"]["annotations"][format!("argocd.argoproj.io/{name}")] = json!(value);
    }
    object
}

fn cascading(application: Value) -> Value {
    merged(
        application,
        json!({ "metadata": { "finalizers": ["resources-finalizer.argocd.argoproj.io"] } }),
    )
}

fn project(name: &str, spec: Value) -> Value {
    object("argoproj.io/v1alpha1 AppProject", name, json!({ "spec": spec }))
}
