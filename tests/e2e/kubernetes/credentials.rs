//! How the host finds a cluster and signs in, and what it lets a plugin send there.

use std::fs;
use std::os::unix::fs::PermissionsExt;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;

use super::*;
use crate::support::plugin;

fn app() -> App {
    App::new(&[config_map("one", json!({ "a": "b" }))])
}

fn own_kubeconfig(app: &App) -> Value {
    app.cluster.kubeconfig_for(&app.user.token, &app.namespace)
}

fn sign_in_as(app: &App, user: Value) {
    app.site.set_kubeconfig(&with(&own_kubeconfig(app), "users 0 user", user));
}

/// A credential program that notes each of its runs in `../runs`, and then runs `script`.
fn exec_user(app: &App, script: &str) -> Value {
    let (program, runs) = (app.site.path("../sign-in"), app.site.path("../runs"));
    let head = format!("#!/bin/bash\necho >> '{0}'\nruns=$(wc -l < '{0}')", runs.display());
    app.site.write(&program, format!("{head}\n{script}\n"));
    fs::set_permissions(&program, fs::Permissions::from_mode(0o755)).unwrap();
    // As kubectl does, a relative command starts at the kubeconfig's folder.
    let version = "client.authentication.k8s.io/v1";
    json!({ "exec": { "apiVersion": version, "command": "./sign-in", "interactiveMode": "Never" } })
}

fn credential(status: Value) -> String {
    let version = "client.authentication.k8s.io/v1";
    let credential = json!({ "apiVersion": version, "kind": "ExecCredential", "status": status });
    format!("cat <<'END'\n{credential}\nEND")
}

#[test]
fn kubeconfigs_are_merged_as_kubectl_merges_them() {
    let app = app();
    let whole = own_kubeconfig(&app);
    let first = json!({ "current-context": "", "users": whole["users"] });
    let second = with(&whole, "users 0 user token", "outranked");
    let second = with(&second, "clusters 0 cluster certificate-authority", "ca.crt");
    app.site.write("../first", first.to_string());
    app.site.write("../deep/second", serde_yaml::to_string(&second).unwrap().replace('\n', "\r\n"));
    app.site.write("../deep/ca.crt", app.cluster.ca());
    let run = |list: &str, flags: &str| {
        app.site.sh(&format!(
            "KUBECONFIG={list} HTTPS_PROXY=http://127.0.0.1:{} $SALTERN {flags}",
            closed_port()
        ))
    };
    run("../missing::../first:../deep/second", "apply --yes").succeeds().says("1 created");
    assert!(app.has("configmap/one"));
    run("../deep/second:../first", "plan").exits(1).says("401").never_says("outranked");
    run("../deep/second", "plan --kubeconfig ../kubeconfig").succeeds().says("No changes");
    run("../first", "plan --kubeconfig ../missing").exits(1).says("cannot read the kubeconfig");

    app.site.write("../broken", "users:\n- name: a\n  user: { token: hunter2-secret\n  - x");
    run("../broken", "plan").exits(1).says("is malformed at line").never_says("hunter2");
    app.site.sh("mkdir -p ../user/.kube; cp ../kubeconfig ../user/.kube/config").succeeds();
    app.site.sh("HOME=../user KUBECONFIG= $SALTERN plan").succeeds().says("No changes");
}

fn closed_port() -> u16 {
    std::net::TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().port()
}

#[test]
fn a_proxy_of_the_kubeconfig_outranks_no_proxy_and_an_empty_login_is_none() {
    let app = app();
    let proxy = format!("http://127.0.0.1:{}", closed_port());
    app.site.set_kubeconfig(&with(&own_kubeconfig(&app), "clusters 0 cluster proxy-url", proxy));
    app.site.sh("NO_PROXY=127.0.0.1 $SALTERN plan").exits(1).says("cannot reach the cluster");

    let mut user = exec_user(&app, &credential(json!({ "token": app.user.token })));
    for field in ["token", "username", "password"] {
        user[field] = "".into();
    }
    sign_in_as(&app, user);
    app.apply();
}

#[test]
fn certificates_and_token_files_sign_in() {
    let app = app();
    let name = app.cluster.new_name("holder");
    let (certificate, key) = app.cluster.client_certificate(&name, "system:masters");
    let pem = |path| fs::read_to_string(path).unwrap();
    let data = |path| BASE64_STANDARD.encode(pem(path));
    let given = json!({ "clientCertificateData": pem(&certificate), "clientKeyData": pem(&key) });
    for user in [
        json!({ "client-certificate": certificate, "client-key": key }),
        json!({ "client-certificate-data": data(&certificate), "client-key-data": data(&key) }),
        exec_user(&app, &credential(given)),
    ] {
        let before = app.cluster.requests(&name).len();
        sign_in_as(&app, user);
        app.apply();
        assert!(app.cluster.requests(&name).len() > before);
    }
    app.site.write("../token", format!("{}\n", app.user.token));
    sign_in_as(&app, json!({ "tokenFile": "token" }));
    assert!(!app.requests_of(|| app.is_settled()).is_empty());

    let other_ca = json!(Cluster::second().ca_file());
    app.site.set_kubeconfig(&with(
        &own_kubeconfig(&app),
        "clusters 0 cluster certificate-authority",
        other_ca,
    ));
    app.run("plan").exits(1).says("certificate");
}

#[test]
fn a_credential_program_is_run_again_when_its_token_expires_or_is_refused() {
    let app = app();
    let runs = || {
        let count = app.site.read("../runs").len();
        fs::remove_file(app.site.path("../runs")).unwrap();
        count
    };
    let lasting = credential(json!({ "token": app.user.token }));
    sign_in_as(&app, exec_user(&app, &lasting));
    app.apply();
    let to_sign_in = runs();

    let refused = credential(json!({ "token": "no-longer-valid" }));
    let script = format!("if ((runs <= {to_sign_in})); then\n{refused}\nelse\n{lasting}\nfi");
    sign_in_as(&app, exec_user(&app, &script));
    app.is_settled();
    assert_eq!(runs(), 2 * to_sign_in);

    let expired = json!({ "token": app.user.token, "expirationTimestamp": "2020-01-01T00:00:00Z" });
    sign_in_as(&app, exec_user(&app, &credential(expired)));
    let sent = app.requests_of(|| app.is_settled());
    assert!(sent.len() > to_sign_in && runs() >= sent.len());

    sign_in_as(&app, exec_user(&app, "echo half-a-token; echo please log in >&2; exit 3"));
    app.run("plan").exits(1).says("please log in").never_says("half-a-token");
}

#[test]
fn a_kubeconfig_from_a_source_runs_no_program_and_reads_no_file() {
    let app = App::new(&[]);
    app.site.write("inner/one.yaml", config_map("one", json!({})).to_string());
    let authority = BASE64_STANDARD.encode(app.cluster.ca());
    let cluster = json!({ "server": app.cluster.url, "certificate-authority-data": authority });
    let inline = with(&own_kubeconfig(&app), "clusters 0 cluster", cluster);
    let apply = |kubeconfig: &Value| {
        let connection = json!({ "kubeconfig": kubeconfig.to_string() });
        let spec = json!({ "path": "inner", "connection": connection });
        let stack = json!({ "resources": { "app": { "kind": "stack", "spec": spec } } });
        app.site.write("saltern.yaml", stack.to_string());
        app.site.sh("KUBECONFIG=../none $SALTERN apply --yes").never_says(&app.user.token)
    };
    let program = exec_user(&app, "");
    let program = with(&program, "exec command", json!(app.site.path("../sign-in")));
    let provider = json!({ "name": "gcp", "config": { "cmd-path": app.site.path("../sign-in") } });
    for (path, value) in [
        ("users 0 user exec", program["exec"].clone()),
        ("users 0 user auth-provider", provider),
        ("users 0 user tokenFile", json!("/etc/hostname")),
        ("users 0 user client-key", json!("/etc/hostname")),
        ("users 0 user client-certificate", json!("/etc/hostname")),
        ("clusters 0 cluster certificate-authority", json!(app.cluster.ca_file())),
    ] {
        let field = path.rsplit(' ').next().unwrap();
        apply(&with(&inline, path, value)).exits(1).says(&format!("cannot have `{field}`"));
    }
    assert!(!app.site.exists("../runs") && !app.has("configmap/one"));

    apply(&inline).succeeds();
    assert!(app.has("configmap/one"));
    for command in ["show", "state export", "history --run 1"] {
        app.run(command).succeeds().never_says(&app.user.token);
    }
    app.site.sh("KUBECONFIG=../none $SALTERN destroy --yes").succeeds();
    assert!(!app.has("configmap/one"));
}

#[test]
fn a_plan_can_read_and_dry_run_and_nothing_more() {
    let app = App::new(&[]);
    app.kubectl_objects("create", &[config_map("one", json!({}))]);
    let base = format!("/api/v1/namespaces/{}", app.namespace);
    let plan = |flags: &str, method: &str, path: &str, headers: Value| {
        let spec = json!({ "method": method, "path": format!("{base}{path}"), "headers": headers });
        let stack = json!({ "resources": { "it": { "kind": "envoy.request", "spec": spec } } });
        app.site.write("saltern.yaml", stack.to_string());
        app.run(&format!("plan --plugin {} {flags}", plugin("tests/plugins/envoy")))
    };
    let merge = || json!({ "Content-Type": "application/merge-patch+json" });
    plan("", "GET", "/configmaps", json!({})).exits(1).says("any of your Kubernetes clusters");
    plan("--grant envoy", "GET", "/configmaps/one", json!({})).succeeds().says("got 200");
    plan("", "PATCH", "/configmaps/one?dryRun=All", merge()).succeeds().says("got 200");
    let sent = app.requests_of(|| {
        plan("", "PATCH", "/configmaps/one", merge()).exits(1).says("during a plan");
        plan("", "DELETE", "/configmaps/one?dryRun=All", json!({})).exits(1).says("during a plan");
        plan("", "GET", "/pods/p/exec", json!({})).exits(1).says("no plugin may");
        plan("", "GET", "/services/s/proxy/", json!({})).exits(1).says("no plugin may");
        let as_admin = json!({ "Impersonate-User": "admin" });
        plan("", "GET", "/configmaps/one", as_admin).exits(1).says("outside its grant");
    });
    assert!(sent.iter().all(|it| it.uri.ends_with("/kube-system")), "{sent:?}");
    assert!(app.has("configmap/one"));
}

mod as_root {
    use super::*;

    #[test]
    fn a_pod_uses_its_service_account() {
        let app = app();
        let port = app.cluster.url.rsplit(':').next().unwrap();
        let script = format!(
            "mount -t tmpfs none /var/run; account=/var/run/secrets/kubernetes.io/serviceaccount
             mkdir -p $account; cp '{}' $account/ca.crt
             printf {} > $account/token; printf {} > $account/namespace
             export KUBERNETES_SERVICE_HOST=127.0.0.1 KUBERNETES_SERVICE_PORT={port}
             KUBECONFIG=../none POD_NAMESPACE= $SALTERN apply --yes
             POD_NAMESPACE=$(cat $account/namespace); printf other > $account/namespace
             KUBECONFIG=../none POD_NAMESPACE=$POD_NAMESPACE $SALTERN plan --detailed-exitcode",
            app.cluster.ca_file().display(),
            app.user.token,
            app.namespace,
        );
        let mut unshare = app.site.program("unshare");
        app.site.start(unshare.args(["--mount", "bash", "-ec", &script])).wait().succeeds();
        assert!(app.has("configmap/one"));
    }
}
