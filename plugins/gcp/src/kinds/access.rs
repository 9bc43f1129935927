//! How a cluster is reached: by other resources of the stack, and by people with `kubectl`.

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use saltern_sdk::prelude::*;
use saltern_sdk::protocol::connection::Offer;

use super::Thing;
use crate::json::text;
use crate::path::CloudPath;

pub fn publish(thing: &Thing, live: &Value, host: &Reader) -> Result<()> {
    let (address, auth) = (text(&live["endpoint"]), &live["masterAuth"]);
    if address.is_empty() {
        return Ok(());
    }
    let pem = |name: &str| {
        let decoded = BASE64_STANDARD.decode(text(&auth[name])).ok();
        let unreadable =
            || Problem::new(format!("the cluster's `masterAuth.{name}` is not Base64 text"));
        decoded.and_then(|bytes| String::from_utf8(bytes).ok()).ok_or_else(unreadable)
    };
    let (server, authority) = (format!("https://{address}"), pem("clusterCaCertificate")?);
    let kubeconfig = kubeconfig(&thing.path, &server, text(&auth["clusterCaCertificate"]));
    let details = json!({
        "endpoint": server,
        "clusterCA": authority,
        "kubeconfig": kubeconfig,
        "username": text(&auth["username"]),
        "password": text(&auth["password"]),
        "clientCert": pem("clientCertificate")?,
        "clientKey": pem("clientKey")?,
    });
    for name in ["endpoint", "clusterCA", "kubeconfig"] {
        host.output(name, details[name].clone());
    }
    if host.option("exports").is_none_or(|it| it == true) {
        host.export(&thing.manifest.details, details);
    }
    host.offer(Offer::Kubernetes { server, certificate_authority: authority });
    Ok(())
}

/// It holds no credential, and has the names that `gcloud` would give, so that the two merge.
fn kubeconfig(path: &CloudPath, server: &str, authority: &str) -> String {
    let name = json!(format!("gke_{}_{}_{}", path.project, path.location, path.name));
    let (server, authority) = (json!(server), json!(authority));
    format!(
        "apiVersion: v1
kind: Config
current-context: {name}
contexts:
  - name: {name}
    context:
      cluster: {name}
      user: {name}
clusters:
  - name: {name}
    cluster:
      server: {server}
      certificate-authority-data: {authority}
users:
  - name: {name}
    user:
      exec:
        apiVersion: client.authentication.k8s.io/v1beta1
        command: gke-gcloud-auth-plugin
        installHint: Install it with `gcloud components install gke-gcloud-auth-plugin`.
        provideClusterInfo: true
"
    )
}
