//! The providers that need no server, and a plugin in the place of one.

use std::fs;

use serde_json::json;

use super::{APPLY, PLAN, configured, output};

#[test]
fn random_values_last_until_their_keepers_change() {
    let site = configured(
        r#"variable "era" { default = 1 }
resource "random_password" "a" {
  length           = 12
  upper            = false
  min_special      = 5
  override_special = "!"
  keepers          = { era = var.era }
}
resource "random_id" "a" {
  byte_length = 4
  prefix      = "p-"
}
resource "random_integer" "a" {
  min = -3
  max = -3
}
resource "random_pet" "a" { prefix = "my" }
resource "random_uuid" "a" {}
resource "random_bytes" "a" { length = 3 }
resource "random_shuffle" "a" { input = ["c", "a", "b"] }
resource "local_file" "a" {
  filename = "out/password"
  content  = random_password.a.result
}
output "steady" { value = [random_id.a.hex, random_pet.a.id, random_uuid.a.result] }
output "facts" {
  value = nonsensitive([
    random_integer.a.result,
    sort(random_shuffle.a.result),
    length(split("-", random_pet.a.id)),
    parseint(trimprefix(random_id.a.hex, "p-"), 16) == tonumber(trimprefix(random_id.a.dec, "p-")),
    nonsensitive(length(random_bytes.a.base64)),
    nonsensitive(startswith(random_password.a.bcrypt_hash, "$2a$10$")),
  ])
}
"#,
    );
    let applied = site.run(APPLY).succeeds();
    let (password, steady) = (site.read("out/password"), output(&site, "steady"));
    applied.never_says(&password);
    assert!(password.len() == 12 && password.matches('!').count() >= 5, "{password}");
    assert!(password.chars().all(|it| matches!(it, 'a'..='z' | '0'..='9' | '!')), "{password}");
    assert_eq!(output(&site, "facts"), json!([-3, ["a", "b", "c"], 3, true, 4, true]));
    site.run(PLAN).exits(0);
    site.run(&format!("{APPLY} -var era=2")).succeeds().never_says(&password);
    assert_ne!(site.read("out/password"), password);
    assert_eq!(output(&site, "steady"), steady);
}

#[test]
fn a_sleep_comes_between_its_neighbours() {
    let site = configured(
        r#"resource "null_resource" "before" {
  provisioner "local-exec" { command = "date +%s%3N > before" }
}
resource "time_sleep" "pause" {
  create_duration = "300ms"
  depends_on      = [null_resource.before]
}
resource "null_resource" "after" {
  triggers = { at = time_sleep.pause.id }
  provisioner "local-exec" { command = "date +%s%3N > after" }
}
output "has_time" { value = timecmp(time_sleep.pause.id, "2020-01-01T00:00:00Z") }
"#,
    );
    site.run(APPLY).succeeds();
    let time = |file| site.read(file).trim().parse::<u64>().unwrap();
    assert!(time("after") - time("before") >= 300);
    assert_eq!(output(&site, "has_time"), 1);
    // A new duration is an update, which keeps the id.
    let after = time("after");
    site.write("main.tf", site.read("main.tf").replace("300ms", "1h"));
    site.run(APPLY).succeeds();
    assert_eq!(time("after"), after);
}

#[test]
fn a_local_file_holds_any_bytes_and_its_mode_is_no_drift() {
    let site = configured(
        r#"resource "local_file" "a" {
  filename       = "out/a"
  content_base64 = "/wD0j7iA"
}
output "same" { value = local_file.a.content_base64 == "/wD0j7iA" && local_file.a.id != "" }
output "big" { value = 123456789012345678901234567890 }
"#,
    );
    site.run(APPLY).succeeds();
    assert_eq!(fs::read(site.path("out/a")).unwrap(), [0xff, 0, 0xf4, 0x8f, 0xb8, 0x80]);
    assert_eq!(output(&site, "same"), true);
    site.run("output -json").says("123456789012345678901234567890");
    site.sh(&format!("chmod 600 out/a; umask 077; $SALTERN {PLAN}")).exits(0);
}

#[test]
fn a_state_with_random_values_is_taken_over() {
    let site = configured(
        r#"resource "random_password" "a" { length = 4 }
resource "null_resource" "a" {
  count    = 2
  triggers = { a = "b" }
}
output "seen" { value = [nonsensitive(random_password.a.result), null_resource.a[1].id] }
"#,
    );
    let block = |of: &str, instances| {
        let provider = format!(
            "provider[\"registry.terraform.io/hashicorp/{}\"]",
            of.split('_').next().unwrap()
        );
        json!({"mode": "managed", "type": of, "name": "a", "provider": provider, "instances": instances})
    };
    let held = |key: u8| json!({"index_key": key, "attributes": {"id": format!("7{key}"), "triggers": {"a": "b"}}});
    let password = json!([{"attributes": {"length": 4, "result": "k3pt"}, "dependencies": ["null_resource.a"]}]);
    let blocks =
        [block("random_password", password), block("null_resource", json!([held(0), held(1)]))];
    site.write("terraform.tfstate", json!({"version": 4, "resources": blocks}).to_string());
    site.run(APPLY).succeeds();
    assert_eq!(output(&site, "seen"), json!(["k3pt", "71"]));
    site.run(PLAN).exits(0);
}

#[test]
fn a_plugin_that_claims_the_kind_stands_in_for_a_provider() {
    let site = configured(
        r#"terraform {
  required_providers {
    file = { source = "someone/file" }
  }
}
provider "file" {}
resource "file_managed" "a" {
  name     = "a"
  contents = "text"
}
output "seen" { value = [file_managed.a.name, file_managed.a.size] }
"#,
    );
    site.run(APPLY).succeeds();
    assert_eq!((site.read("a"), output(&site, "seen")), ("text\n".into(), json!(["a", 5])));
    site.run(PLAN).exits(0);
    site.write("more.tf", r#"resource "file_managed" "b" { nmae = "b" }"#);
    site.run("validate").exits(1).says("did you mean `name`?");
}
