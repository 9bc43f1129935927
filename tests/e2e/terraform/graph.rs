//! Modules from git, rounds, joins, and chains.

use serde_json::json;

use super::{APPLY, PLAN, configured, output};
use crate::support::Site;

#[test]
fn a_module_from_git_reads_its_own_files_and_not_the_machines() {
    let site = Site::new("");
    site.write("../library/a/main.tf", "variable \"path\" {}\nmodule \"b\" { source = \"../b\" }\noutput \"text\" { value = \"${module.b.text}${file(var.path)}\" }");
    site.write("../library/b/main.tf", r#"output "text" { value = file("${path.module}/text") }"#);
    site.write("../library/b/text", "tagged ");
    site.write("../outside", "outside");
    site.write("inside", "inside");
    site.sh("cd ../library; git init -q; git add .; git -c user.name=a -c user.email=a@a.test commit -qm a
             git tag v1; echo later > b/text; git -c user.name=a -c user.email=a@a.test commit -qam b")
        .succeeds();
    let library = site.root().join("library");
    site.write(
        "main.tf",
        format!(
            r#"variable "path" {{ default = "inside" }}
module "a" {{
  source = "git::file://{}//a?ref=v1"
  path   = var.path
}}
output "texts" {{ value = [module.a.text, file("../outside")] }}"#,
            library.display()
        ),
    );
    site.run(APPLY).succeeds();
    assert_eq!(output(&site, "texts"), json!(["tagged inside", "outside"]));
    site.run("plan -var path=../outside").exits(1).says("cannot read this machine's files");
}

#[test]
fn many_wait_for_many_and_a_count_waits_for_a_later_round() {
    let site = configured(
        r#"variable "label" { default = "a" }
resource "terraform_data" "first" {
  count = 6
  input = var.label
}
module "second" {
  source = "./second"
  count  = 6
  text   = terraform_data.first[count.index].output
}
resource "terraform_data" "third" {
  count            = 6
  triggers_replace = module.second[count.index].id
  lifecycle { replace_triggered_by = [terraform_data.first[count.index].id] }
}
resource "terraform_data" "follower" {
  lifecycle { replace_triggered_by = [terraform_data.first[0].output] }
}
output "third" { value = terraform_data.third[*].id }
output "follower" { value = terraform_data.follower.id }
"#,
    );
    site.write(
        "second/main.tf",
        r#"variable "text" {
  validation {
    condition     = var.text != "bad"
    error_message = "NOT-THAT"
  }
}
resource "terraform_data" "this" { input = var.text }
output "id" { value = terraform_data.this.id }
"#,
    );
    site.run(APPLY).succeeds();
    let (third, follower) = (output(&site, "third"), output(&site, "follower"));
    assert_eq!(site.run("state list").stdout.lines().count(), 19);
    site.write(
        "late.tf",
        r#"resource "terraform_data" "none" { count = length(terraform_data.third[0].id) - 36 }
resource "local_file" "late" {
  for_each = toset(concat([module.second[0].id], terraform_data.none[*].id))
  filename = "out/${each.key}"
  content  = terraform_data.first[5].output
}
"#,
    );
    // Updates keep their ids, so only what watches the output is replaced.
    site.run(&format!("{APPLY} -var label=b")).succeeds();
    assert_eq!(output(&site, "third"), third);
    assert_ne!(output(&site, "follower"), follower);
    assert_eq!(site.sh("cat out/*").stdout, "b");
    site.run(&format!("{PLAN} -var label=b")).exits(0);
    site.run(&format!("{APPLY} -var label=bad")).exits(1).says("NOT-THAT");
    site.run("destroy -auto-approve").succeeds();
    assert_eq!(site.run("state list").stdout, "");
}

#[test]
fn a_long_chain_needs_no_deep_stack_and_the_time_is_that_of_the_apply() {
    let links = (1..5000).rev().map(|at| format!("  v{at} = local.v{}\n", at - 1));
    let site = configured(&format!(
        r#"locals {{
{}  v0 = "${{terraform_data.head.output}}"
}}
resource "terraform_data" "head" {{ input = uuid() }}
output "length" {{ value = length(local.v4999) }}"#,
        String::from_iter(links)
    ));
    site.run(APPLY).succeeds();
    assert_eq!(output(&site, "length"), 36);
    site.run(PLAN).exits(2);
}

#[test]
fn moves_chain_through_modules() {
    let site =
        configured("module \"a\" { source = \"./m\" }\noutput \"id\" { value = module.a.id }");
    let module = |name: &str| {
        format!(
            "resource \"terraform_data\" \"{name}\" {{}}\noutput \"id\" {{ value = terraform_data.{name}.id }}\n"
        )
    };
    let moved = |from: &str, to: &str| format!("moved {{\n from = {from}\n to = {to}\n}}\n");
    site.write("m/main.tf", module("x"));
    site.run(APPLY).succeeds();
    let id = output(&site, "id");
    site.write(
        "m/main.tf",
        module("z")
            + &moved("terraform_data.x", "terraform_data.y")
            + &moved("terraform_data.y", "terraform_data.z"),
    );
    let root = "module \"b\" {\n source = \"./m\"\n for_each = { k = 1 }\n}\noutput \"id\" { value = module.b[\"k\"].id }\n";
    site.write("main.tf", moved("module.a", "module.b[\"k\"]") + root);
    site.run(APPLY).succeeds();
    assert_eq!(output(&site, "id"), id);
    assert_eq!(site.run("state list").stdout, "module.b[\"k\"].terraform_data.z\n");
}

#[test]
fn an_outer_stack_gives_unknown_and_secret_values() {
    let site = Site::new(
        "resources:
  password: {kind: random.text, spec: {length: 20}}
  inner:
    kind: stack
    spec: {path: inner, params: {text: '${{ resources.password.outputs.value }}'}}
",
    );
    site.write(
        "inner/main.tf",
        r#"variable "text" { type = string }
resource "local_file" "a" {
  filename = "a"
  content  = var.text
}
output "text" { value = var.text }
"#,
    );
    site.run("plan").succeeds().says("inner/local_file.a");
    let applied = site.run(APPLY).succeeds();
    assert_eq!(site.read("inner/a").len(), 20);
    applied.never_says(&site.read("inner/a"));
}
