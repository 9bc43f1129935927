//! The `kustomize` generator, compared with the real Kustomize and applied to a real cluster.

mod refusals;
mod tables;

use std::fs;
use std::io::{BufRead, BufReader, Write};
use std::net::TcpListener;

use serde_json::{Value, json};

use crate::render::difference;
use crate::support::cluster::{Cluster, tool};
use crate::support::{Site, repository};

const SAME: &str = "tests/kustomize/same.txt";

/// How what Saltern renders differs from what Kustomize builds, in content or in order.
fn compare(site: &Site, folder: &str) -> Option<String> {
    let mut real = site.program(tool("kustomize").to_str().unwrap());
    real.args(["build", folder, "--enable-helm", "--helm-command"]).arg(tool("helm"));
    site.write("real.yaml", site.start(&mut real).wait().succeeds().stdout);
    let expected = site.run("render -f real.yaml -o json --show-secrets").succeeds().json();
    let ours = site.run(&format!("render {folder} -o json --show-secrets"));
    match ours.code {
        Some(0) => difference(&expected, &ours.json(), folder),
        _ => Some(format!("{folder}: {ours}")),
    }
}

fn config_map(name: &str) -> String {
    json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": name}}).to_string()
}

#[test]
fn odd_corners_build_as_in_kustomize() {
    let site = Site::new("");
    let text = fs::read_to_string(repository(SAME)).unwrap();
    let mut folders = Vec::new();
    for part in text.split("\n=== ").skip(1) {
        let mut files = part.split("\n--- ");
        let folder = files.next().unwrap();
        for (name, contents) in files.map(|file| file.split_once('\n').unwrap()) {
            site.write(format!("{folder}/{name}"), format!("{}\n", contents.trim_end()));
        }
        folders.extend(Some(folder).filter(|it| !it.starts_with('_')));
    }
    assert!(folders.len() > 10);
    let differences: Vec<_> = folders.iter().filter_map(|it| compare(&site, it)).collect();
    assert!(differences.is_empty(), "{}", differences.join("\n"));
}

/// Answers every request with `body`, and returns its URL.
fn serve(body: String) -> String {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let url = format!("http://{}", listener.local_addr().unwrap());
    std::thread::spawn(move || {
        for mut stream in listener.incoming().flatten() {
            BufReader::new(&stream).lines().map_while(Result::ok).find(String::is_empty);
            let head =
                format!("HTTP/1.1 200 OK\r\nConnection: close\r\nContent-Length: {}", body.len());
            drop(write!(stream, "{head}\r\n\r\n{body}"));
        }
    });
    url
}

#[test]
fn remote_bases_and_files_build_as_in_kustomize() {
    let site = Site::new("");
    site.write("origin/base/kustomization.yaml", "resources: [map.yaml]");
    site.write("origin/base/map.yaml", config_map("tagged"));
    site.write("origin/overlay/kustomization.yaml", "{resources: [../base], namePrefix: remote-}");
    site.write("origin/escape/kustomization.yaml", "resources: [../../app]");
    site.sh("cd origin && git init -q && git add . && git='git -c user.name=t -c user.email=t@t'
             $git commit -qm one && git tag v1 && sed -i s/tagged/newest/ base/map.yaml
             $git commit -qam two")
        .succeeds();
    let origin = format!("file://{}", site.path("origin").display());
    let server = serve(config_map("served"));
    let resources = [
        format!("{origin}//overlay?ref=v1"),
        format!("{origin}//base"),
        format!("{server}/releases/latest/install"),
    ];
    site.write("app/kustomization.yaml", json!({"resources": resources}).to_string());
    assert_eq!(compare(&site, "app"), None);
    site.run("render app").succeeds().says("remote-tagged").says("newest").says("served");

    site.write("app/kustomization.yaml", format!("resources: ['{origin}//escape']"));
    site.run("render app").exits(1).says("leads out of the source");
}

#[test]
fn a_new_hash_replaces_its_config_map_in_a_cluster_and_a_broken_build_prunes_nothing() {
    let (site, cluster) = (Site::new(""), Cluster::shared());
    let namespace = cluster.new_namespace();
    site.set_kubeconfig(&cluster.kubeconfig_for(&cluster.new_admin().token, "default"));
    site.write("base/kustomization.yaml", "resources: [account.yaml]");
    site.write(
        "base/account.yaml",
        "# Who runs it.\n{apiVersion: v1, kind: ServiceAccount, metadata: {name: app}}",
    );
    let overlay = |literal: &str| {
        let text = format!(
            "resources: [../base]\nconfigMapGenerator:\n- {{name: app, literals: [{literal}]}}"
        );
        site.write("prod/kustomization.yaml", text);
    };
    let run = |command: &str| site.run(&format!("{command} prod --namespace {namespace}"));
    let maps = || {
        let list =
            cluster.kubectl(&format!("get configmaps -n {namespace} -o json")).succeeds().json();
        let data = list["items"].as_array().unwrap().iter().map(|it| it["data"]["a"].clone());
        data.filter(Value::is_string).collect::<Vec<_>>()
    };

    overlay("a=1");
    run("render").succeeds().never_says(&namespace);
    run("plan").succeeds().says("base/account.yaml:2").says("kustomization.yaml:3");
    run("apply --yes").succeeds();
    assert_eq!(maps(), ["1"]);

    overlay("a=2");
    run("apply --yes").succeeds();
    assert_eq!(maps(), ["2"]);
    run("plan --detailed-exitcode").succeeds();

    overlay("hunter2");
    run("apply --yes").exits(1).says("must be `KEY=VALUE`").never_says("hunter2");
    assert_eq!(maps(), ["2"]);
}
