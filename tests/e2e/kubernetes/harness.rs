//! What other tests take on trust: that the clusters tell users apart, and count their requests.

use crate::support::cluster::Cluster;

#[test]
fn the_cluster_knows_its_users_and_counts_their_requests() {
    let cluster = Cluster::shared();
    let (namespace, admin, user) =
        (cluster.new_namespace(), cluster.new_admin(), cluster.new_user());
    let create = |token| format!("--token {token} -n {namespace} create configmap one");
    cluster.kubectl(&create(&user.token)).exits(1).says("cannot create resource");
    cluster.kubectl(&create(&admin.token)).succeeds();
    assert_eq!((cluster.count(&admin.name, "create"), cluster.count(&admin.name, "patch")), (1, 0));
    assert!(cluster.requests(&admin.name).iter().any(|it| it.uri.contains(&namespace)));

    let (certificate, key) = cluster.client_certificate("ada", "readers");
    let (certificate, key) = (certificate.display(), key.display());
    let whoami = format!("--client-certificate {certificate} --client-key {key} auth whoami");
    cluster.kubectl(&whoami).succeeds().says("ada").says("readers");
    cluster.kubectl("--token gke-token-40 auth whoami").succeeds().says("gke-40");
    assert_ne!(cluster.ca(), Cluster::second().ca());
}
