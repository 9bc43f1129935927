//! Argo CD's build environment.

use saltern_manifests::cluster;
use saltern_sdk::prelude::*;
use saltern_sdk::protocol::connection::Reach;

use crate::application::{AppSource, Application};

pub struct Environment {
    pub variables: Vec<(String, String)>,
    /// Empty if the run has no cluster, and the operator has named none.
    pub kube_version: String,
    has_cluster: bool,
}

impl Environment {
    pub fn new(
        host: &Source,
        application: &Application,
        source: &AppSource,
        top: Option<&str>,
    ) -> Result<Self> {
        let revision = super::revision(source, top);
        let short = |length| revision.get(..length).unwrap_or(revision);
        let has_cluster = host.connection()?.is_some_and(|it| it.reach == Reach::Open);
        let version = match &host.setting().kube_version {
            None if has_cluster => cluster::version(host)?,
            given => given.clone().unwrap_or_default(),
        };
        let kube_version =
            version.trim_start_matches('v').split(['-', '+']).next().unwrap_or_default();
        let variables = [
            ("ARGOCD_APP_NAME", &*application.name),
            ("ARGOCD_APP_NAMESPACE", &application.namespace),
            ("ARGOCD_APP_PROJECT_NAME", &application.project),
            ("ARGOCD_APP_REVISION", revision),
            ("ARGOCD_APP_REVISION_SHORT", short(7)),
            ("ARGOCD_APP_REVISION_SHORT_8", short(8)),
            ("ARGOCD_APP_SOURCE_REPO_URL", &source.public_url()),
            ("ARGOCD_APP_SOURCE_PATH", &source.path),
            ("ARGOCD_APP_SOURCE_TARGET_REVISION", &source.target_revision),
            ("KUBE_VERSION", kube_version),
        ];
        let variables = variables.map(|(name, value)| (name.into(), value.into())).into();
        Ok(Self { variables, kube_version: kube_version.into(), has_cluster })
    }

    /// They cost two requests, so only Helm and the tools get them.
    pub fn api_versions(&self, host: &Source) -> Result<Vec<String>> {
        if self.has_cluster { cluster::api_versions(host) } else { Ok(Vec::new()) }
    }

    /// `text`, with each `$NAME` and `${NAME}` replaced, as Go's `os.Expand` does it.
    pub fn expand(&self, text: &str) -> String {
        let mut expanded = String::new();
        let mut rest = text;
        while let Some((before, after)) = rest.split_once('$') {
            expanded += before;
            let is_special = |it: char| it.is_ascii_digit() || "*#$@!?-".contains(it);
            let end = after.find(|it: char| !it.is_ascii_alphanumeric() && it != '_');
            let name;
            (name, rest) = match after.strip_prefix('{') {
                Some(inner) => inner.split_once('}').unwrap_or(("", inner)),
                None if after.starts_with(is_special) => after.split_at(1),
                None => after.split_at(end.unwrap_or(after.len())),
            };
            if name == "$" || rest.len() == after.len() {
                expanded.push('$');
            }
            expanded.extend(self.variables.iter().find(|it| it.0 == name).map(|it| &*it.1));
        }
        expanded + rest
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn variables_expand_as_in_go() {
        let variables = vec![("A".into(), "$A".into())];
        let environment =
            Environment { variables, kube_version: String::new(), has_cluster: false };
        let cases =
            [("$A-${A}x$Ax", "$A-$Ax"), ("$$A $", "$A $"), ("a$1b$é", "ab$é"), ("${}${A", "A")];
        for (text, wanted) in cases {
            assert_eq!(environment.expand(text), wanted, "{text}");
        }
    }
}
