//! What the config has under `settings.argocd`.

use saltern_sdk::prelude::*;
use saltern_sdk::protocol::connection::Selector;
use serde::Deserialize;

use crate::application::{Application, Texts};
use crate::read::typed;

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "kebab-case")]
pub struct Settings {
    /// By a destination's server or name, a context of the kubeconfig.
    destinations: Texts,
    /// `AppProject`s, which outrank those in files.
    pub projects: Vec<Value>,
    /// Every Application prunes, whatever its `automated` says.
    pub prune: bool,
    /// Applications among plain manifests go to the cluster, for an Argo CD that runs there.
    pub as_objects: bool,
    /// `--generator argocd` reads the Applications in this namespace of the cluster, not a folder's.
    pub namespace: Option<String>,
}

impl Settings {
    pub fn read(source: &Source) -> Result<Self> {
        typed(source.settings(), "/settings/argocd").map_err(|problem| Problem {
            message: format!("in the config, {}", problem.message),
            field: None,
            ..problem
        })
    }

    /// Where an Application's objects go. Only the operator's own may pick any cluster of the
    /// kubeconfig.
    pub fn connection(&self, application: &Application, is_operators: bool) -> Result<Selector> {
        let Application { cluster, namespace, .. } = application;
        let given = |text: &String| Some(text.clone()).filter(|it| !it.is_empty());
        let is_it = |key: &str| {
            [&cluster.server, &cluster.name].iter().any(|it| *it == key.trim_end_matches('/'))
        };
        let selector = match self.destinations.iter().find(|(key, _)| is_it(key)) {
            Some((_, context)) => {
                Selector { context: Some(context.clone()), ..Selector::default() }
            }
            None if cluster.is_in_cluster() => Selector::default(),
            None if is_operators => Selector {
                context: given(&cluster.name),
                server: given(&cluster.server),
                ..Selector::default()
            },
            None => return Err(unmapped(cluster.written())),
        };
        Ok(Selector { namespace: given(namespace), ..selector })
    }
}

pub fn unmapped(destination: &str) -> Problem {
    Problem::new(format!("the destination `{destination}` leads to no context"))
        .hint("give it one under `settings.argocd.destinations` in the config")
        .field("/spec/destination")
}
