//! The limits on what a repository holds, and on the credentials for a server.

use serde_json::json;

use super::CAPS;
use crate::sources::{Forge, PASSWORD};
use crate::support::Ran;

/// The binary under the caps, with the programs in `bin/`, and with the forge in place of Google.
fn run(forge: &Forge, arguments: &str) -> Ran {
    let script = format!("{CAPS}; PATH=$PWD/bin:$PATH exec $SALTERN {arguments}");
    let mut bash = forge.isolated("bash");
    forge.start(bash.args(["-ec", &script]).env("SALTERN_GCP_ENDPOINT", forge.url("login"))).wait()
}

/// Whose repository `site` has a stack of one resource, and whatever `script` adds.
fn forge_with(script: &str) -> Forge {
    let forge = Forge::start();
    forge.write("site/saltern.yaml", "resources: { a: { kind: value.held, spec: { value: 1 } } }");
    forge.push("site", script);
    forge
}

#[test]
fn tags_of_tags_are_followed_15_deep() {
    let forge = forge_with(
        "git add .; git commit -qm first; git tag t0
         for at in {1..16}; do git tag -m nested t$at t$((at - 1)); done",
    );
    let plan = |tag| run(&forge, &format!("plan file://$PWD/served/site.git --ref {tag}"));
    plan("t15").succeeds().says("1 to create");
    plan("t16").exits(1).says("tags of tags nest more than 15 deep");
}

#[test]
fn a_path_in_a_commit_has_at_most_40_symlinks() {
    let forge = forge_with("ln -s . 1; for at in {2..41}; do ln -s $((at - 1)) $at; done");
    let plan = |link| run(&forge, &format!("plan file://$PWD/served/site.git --path {link}"));
    plan(40).succeeds().says("1 to create");
    plan(41).exits(1).says("too many symlinks");
}

#[test]
fn a_credential_helper_answers_in_64_kib() {
    let forge = forge_with("");
    // Stands in for `git credential fill`. The password comes last, where a cut would shorten it.
    forge.write(
        "bin/git",
        format!("#!/bin/sh\ncat > /dev/null; cat '{}'", forge.path("answer").display()),
    );
    forge.script("chmod +x bin/git");
    let plan = |size: usize| {
        let login = format!("\nusername=ci\npassword={PASSWORD}");
        forge.write("answer", "#".repeat(size - login.len()) + &login);
        run(&forge, &format!("plan {}", forge.url("private/site.git")))
    };
    plan(64 << 10).succeeds().says("1 to create");
    plan((64 << 10) + 1).exits(1).says("more than 64 KiB").says("it wants credentials");
}

#[test]
fn a_kubeconfigs_program_answers_in_1_mib() {
    let forge = Forge::start();
    forge.write("objects/a.yaml", "{ apiVersion: v1, kind: ConfigMap, metadata: { name: a } }");
    let plan = |script: &str| {
        let program =
            json!({ "command": "sh", "args": ["-c", script], "interactiveMode": "Never" });
        // Nothing is sent without a credential.
        forge.set_kubeconfig(&json!({
            "current-context": "it",
            "contexts": [{ "name": "it", "context": { "cluster": "it", "user": "it" } }],
            "clusters": [{ "name": "it", "cluster": { "server": forge.url("") } }],
            "users": [{ "name": "it", "user": { "exec": program } }],
        }));
        run(&forge, "plan objects").exits(1)
    };
    plan("yes | head -c 1048576").says("gave no credential").never_says("more than");
    plan("exec yes").says("it printed more than 1 MiB");
    plan("exec yes >&2").says("it printed more than 1 MiB");
}

#[test]
fn a_service_accounts_key_file_has_at_most_1_mib() {
    let forge = Forge::start();
    let credentials = json!({ "source": "Filesystem", "fs": { "path": forge.path("key") } });
    let account = json!({
        "apiVersion": "gcp.crossplane.io/v1beta1", "kind": "ProviderConfig",
        "metadata": { "name": "default" },
        "spec": { "projectID": "tides", "credentials": credentials },
    });
    let network = json!({
        "apiVersion": "compute.gcp.crossplane.io/v1beta1", "kind": "Network",
        "metadata": { "name": "main" }, "spec": { "forProvider": {} },
    });
    forge.write("cloud/account.json", account.to_string());
    forge.write("cloud/network.json", network.to_string());
    let plan = |size: usize| {
        forge.write("key", "#".repeat(size));
        run(&forge, "plan cloud").exits(1)
    };
    plan(1 << 20).says("it is not JSON");
    plan((1 << 20) + 1).says("is no key file").says("at most 1 MiB");
}

#[test]
fn salt_takes_a_file_of_4_mib_from_git() {
    let forge = Forge::start();
    let copy = json!([{ "name": forge.path("out/copy") }, { "source": "salt://large" }]);
    forge.write("site/top.sls", "base: { '*': [main] }");
    forge.write("site/main.sls", format!("copy: {}", json!({ "file.managed": copy })));
    let check = |size: usize| {
        forge.write("site/large", "x".repeat(size));
        forge.push("site", "");
        run(&forge, "check file://$PWD/served/site.git --var id=web1")
    };
    check(4 << 20).succeeds();
    check((4 << 20) + 1).exits(1).says("`salt://large` is needed as a file, and is only in git");
}

/// Of the folder of its name in the repository `repo`, with all below it.
fn application(forge: &Forge, name: &str) -> String {
    let (url, directory) = (forge.url("open/repo.git"), json!({ "recurse": true }));
    let spec = json!({
        "source": { "repoURL": url, "path": name, "directory": directory },
        "destination": { "server": "https://kubernetes.default.svc", "namespace": "shop" },
    });
    let (version, metadata) = ("argoproj.io/v1alpha1", json!({ "name": name }));
    json!({ "apiVersion": version, "kind": "Application", "metadata": metadata, "spec": spec })
        .to_string()
}

fn config_map(name: &str) -> String {
    format!("apiVersion: v1\nkind: ConfigMap\nmetadata: {{ name: {name} }}")
}

#[test]
fn an_applications_folders_nest_32_deep() {
    let forge = Forge::start();
    forge.write("apps/shop.json", application(&forge, "shop"));
    let render = |depth: usize| {
        let path = format!("repo/shop/{}a.yaml", "d/".repeat(depth));
        forge.write(path, config_map(&format!("at-{depth}")));
        forge.push("repo", "");
        run(&forge, "render apps --generator argocd")
    };
    render(32).succeeds().says("at-32");
    render(33).exits(1).says("folders nest more than 32 deep");
}

#[test]
fn applications_nest_as_deep_as_stacks() {
    let forge = Forge::start();
    for (folder, name) in [("apps", "one"), ("repo/one", "two"), ("repo/two", "three")] {
        forge.write(format!("{folder}/a.json"), application(&forge, name));
    }
    forge.write("repo/three/a.yaml", config_map("innermost"));
    forge.push("repo", "");
    let render = |depth: u8| {
        forge.set_config(json!({ "limits": { "stack-depth": depth } }));
        run(&forge, "render apps --generator argocd")
    };
    render(3).succeeds().says("innermost");
    render(2).exits(1).says("`limits.stack-depth`");
}
