//! Limits of the formats that a table of refusals cannot show: both sides matter, or nothing fails.

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use serde_json::json;

use super::run;
use crate::support::Site;
use crate::support::cluster::Cluster;

#[test]
fn moved_is_followed_through_255_former_addresses() {
    let site = Site::new("");
    let declare = |moves: usize| {
        let moved = |from| {
            format!(
                "moved {{\nfrom = terraform_data.a{from}\nto = terraform_data.a{}\n}}\n",
                from + 1
            )
        };
        let resource = format!("resource \"terraform_data\" \"a{moves}\" {{}}\n");
        site.write("main.tf", resource + &String::from_iter((0..moves).map(moved)));
    };
    declare(0);
    run(&site, "apply --yes").succeeds();
    declare(255);
    run(&site, "plan").succeeds().says("a255").never_says("to create").never_says("to delete");
    declare(256);
    run(&site, "plan").exits(1).says("more than 255 former addresses");
}

#[test]
fn a_move_out_of_a_nested_module_is_followed_once() {
    let site = Site::new("");
    let thing = "resource \"terraform_data\" \"x\" {}\n";
    site.write("main.tf", "module \"a\" { source = \"./a\" }\n");
    site.write("a/main.tf", "module \"b\" { source = \"./b\" }\n");
    site.write("a/b/main.tf", thing);
    run(&site, "apply --yes").succeeds();
    site.write("a/main.tf", thing);
    site.write("moves.tf", "moved {\nfrom = module.a.module.b\nto = module.a\n}\n");
    run(&site, "plan").succeeds().says("its id was").never_says("to create");
}

fn der(tag: u8, contents: &[u8]) -> Vec<u8> {
    [&[tag, 0x82][..], &u16::try_from(contents.len()).unwrap().to_be_bytes(), contents].concat()
}

#[test]
fn rsadecrypt_takes_a_key_of_16384_bits() {
    let site = Site::new("");
    let code = r#"output "a" { value = rsadecrypt(filebase64("text"), file("key")) }"#;
    site.write("main.tf", code);
    // With an exponent of 1, a text is its own ciphertext.
    let apply = |modulus: &[u8]| {
        let numbers = [&[0], modulus, &[1], &[1]].map(|it| der(2, it)).concat();
        let key = BASE64_STANDARD.encode(der(0x30, &numbers));
        let label = "RSA PRIVATE KEY";
        site.write("key", format!("-----BEGIN {label}-----\n{key}\n-----END {label}-----\n"));
        site.write("text", format!("\0\x02{}\0brine", "x".repeat(modulus.len() - 8)));
        run(&site, "apply --yes --allow-empty")
    };
    apply(&[255; 2048]).succeeds().says("brine");
    apply(&[1; 2049]).exits(1).says("the key is not an RSA private key");
}

#[test]
fn longer_manifests_may_have_more_aliases() {
    let site = Site::new("");
    // They stand for a little more than a million nodes.
    let doubled = (1..=17).map(|at| format!("a{at}: &a{at} [*a{0}, *a{0}]\n", at - 1));
    let list = "apiVersion: v1\nkind: List\nitems: []\na0: &a0 [x, x]\n".to_owned()
        + &String::from_iter(doubled);
    site.write("a.yaml", &list);
    run(&site, "render").exits(1).says("more than a million nodes");
    site.write("a.yaml", list + &"#".repeat(200_000));
    run(&site, "render").succeeds();
}

#[test]
fn a_release_keeps_10_revisions() {
    let (site, cluster) = (Site::new(""), Cluster::shared());
    let namespace = cluster.new_namespace();
    site.set_kubeconfig(&cluster.kubeconfig_for(Cluster::ADMIN_TOKEN, &namespace));
    let earlier = (1..=9).map(|number: u8| {
        let (name, version) = (format!("sh.helm.release.v1.shop.v{number}"), number.to_string());
        let labels =
            json!({ "owner": "helm", "name": "shop", "version": version, "status": "superseded" });
        json!({
            "apiVersion": "v1", "kind": "Secret", "type": "helm.sh/release.v1",
            "metadata": { "name": name, "labels": labels }, "data": { "release": "b2xk" },
        })
    });
    let list = json!({ "apiVersion": "v1", "kind": "List", "items": Vec::from_iter(earlier) });
    cluster.kubectl_with(&format!("-n {namespace} create -f -"), &list.to_string()).succeeds();
    site.write("Chart.yaml", "{ apiVersion: v2, name: shop, version: 1.0.0 }");
    site.write("templates/a.yaml", "{ apiVersion: v1, kind: ConfigMap, metadata: { name: a } }");
    let revisions_after = |mode: &str| {
        run(&site, &format!("apply --yes --name shop --set mode={mode}")).succeeds();
        let names = cluster.kubectl(&format!("-n {namespace} get secrets -o name")).succeeds();
        let number = |name: &str| name.rsplit_once(".v").unwrap().1.parse::<u8>().unwrap();
        let mut numbers = Vec::from_iter(names.stdout.lines().map(number));
        numbers.sort();
        numbers
    };
    assert_eq!(revisions_after("light"), Vec::from_iter(1..=10));
    assert_eq!(revisions_after("dark"), Vec::from_iter(2..=11));
}
