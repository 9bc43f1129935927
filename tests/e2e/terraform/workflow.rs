//! Terraform's commands, flags and prompts.

use serde_json::json;

use super::configured;
use crate::support::Site;

const PAGE: &str = r#"
resource "local_file" "page" {
  filename = "out/${terraform.workspace}"
  content  = "page"
}
output "workspace" { value = terraform.workspace }
"#;

#[test]
fn each_workspace_is_a_stack_of_its_own() {
    let site = configured(PAGE);
    site.run("apply -auto-approve").succeeds();
    site.run("workspace new prod").succeeds();
    assert_eq!(site.run("workspace list").succeeds().stdout, "  default\n* prod\n");
    assert_eq!(site.run("output -json").succeeds().json(), json!({}));
    site.run("apply -auto-approve").succeeds().says("1 created").never_says("rename");
    assert_eq!(site.tree("out"), ["default", "prod"]);
    assert_eq!(site.run("output -raw workspace").succeeds().stdout, "prod");
    let chosen = site.start(site.command("output -raw workspace").env("TF_WORKSPACE", "default"));
    assert_eq!(chosen.wait().succeeds().stdout, "default");

    site.run("workspace select prdo").exits(1).says("did you mean `prod`");
    site.run("workspace new ../up").exits(1).says("cannot be a workspace's name");
    site.run("workspace delete prod").exits(1).says("selected");
    site.run("workspace select default").succeeds();
    site.run("workspace delete prod").exits(1).says("has 1 resource");
    site.run("destroy -auto-approve --workspace prod").succeeds();
    site.run("workspace delete prod").succeeds();
    assert_eq!(site.run("workspace list").succeeds().stdout, "* default\n");
    assert_eq!(site.tree("out"), ["default"]);
}

#[test]
fn a_terminal_is_asked_for_a_missing_variable_and_a_saved_plan_keeps_the_answer() {
    let site = configured(
        "variable \"word\" { description = \"What to write\" }\n\
         resource \"local_file\" \"page\" {\n  filename = \"page\"\n  content = var.word\n}\n",
    );
    site.run("validate").succeeds();
    site.run("plan").exits(1).says("word");
    site.run_on_terminal("plan -input=false", "unread\n").exits(1).never_says("Enter a value");
    site.run_on_terminal("plan -out=saved", "salt marsh\n").succeeds().says("What to write");
    site.run("apply saved").succeeds();
    assert_eq!(site.read("page"), "salt marsh");
    // The files may protect something, so they must be read.
    site.run("destroy -auto-approve").exits(1).says("--stack");
    site.run("apply -destroy -auto-approve -var word=any").succeeds().says("1 deleted");
}

#[test]
fn a_moved_folder_is_not_taken_for_a_new_stack() {
    let site = configured("");
    site.write(
        "old/main.tf",
        "resource \"terraform_data\" \"it\" {}\noutput \"id\" { value = terraform_data.it.id }\n",
    );
    site.run("-chdir=old apply -auto-approve").succeeds();
    let id = site.run("-chdir=old output -raw id").succeeds().stdout;
    site.sh("mv old new").succeeds();
    let refusal = site.run("-chdir=new apply -auto-approve").exits(1).says("whose folder is gone");
    let command =
        refusal.stderr.split('`').find(|it| it.starts_with("saltern state rename")).unwrap();
    let words = Vec::from_iter(command.split(' ').skip(1).take(5));
    site.run(&format!("{} new", words.join(" "))).succeeds();
    site.run("-chdir=new plan -detailed-exitcode").succeeds();
    assert_eq!(site.run("-chdir=new output -raw id").succeeds().stdout, id);
}

#[test]
fn state_commands_take_addresses() {
    let text = "resource \"terraform_data\" \"a\" { count = 2 }\n\
                resource \"terraform_data\" \"other\" { input = terraform_data.a[*].id }\n";
    let site = configured(text);
    site.run("apply -auto-approve").succeeds().says("3 created");
    let list = |address: &str| site.run(&format!("state list {address}")).succeeds().stdout;
    assert_eq!(list("terraform_data.a"), "terraform_data.a[0]\nterraform_data.a[1]\n");
    site.run("state list terraform_data.c").exits(1).says("no resource");
    site.run("state mv terraform_data.a terraform_data.b").succeeds();
    site.write("main.tf", text.replace("\"a\"", "\"b\"").replace(".a[", ".b["));
    site.run("plan -detailed-exitcode").succeeds();
    site.run("apply -auto-approve").succeeds();
    site.run("state rm terraform_data.b").succeeds();
    assert_eq!(list(""), "terraform_data.other\n");
}

#[test]
fn outputs_have_their_types_and_only_terraforms_spelling_shows_secrets() {
    let site = configured(
        "output \"big\" { value = toset([18446744073709551617]) }\n\
         output \"key\" {\n  value = \"hunter-2207\"\n  sensitive = true\n}\n",
    );
    site.run("init -upgrade -backend=false").succeeds();
    site.run("apply -auto-approve -lock=false").succeeds().never_says("hunter");
    let printed = site.run("output -json").succeeds().says("18446744073709551617").json();
    assert_eq!(printed["big"]["type"], json!(["set", "number"]));
    assert_eq!(
        printed["key"],
        json!({ "sensitive": true, "type": "string", "value": "hunter-2207" })
    );
    for command in ["output", "output -o json", "output key", "show", "show -json"] {
        site.run(command).succeeds().never_says("hunter");
    }
    site.run("plan -refresh=false").exits(64).says("`--refresh` is not supported");
    site.run("taint terraform_data.a").exits(64).says("-replace");
}

#[test]
fn only_a_generator_that_reads_variable_files_is_given_one() {
    let site = Site::new("vars: { a: 1 }\nresources: {}\n");
    site.write("more.tfvars", "a = 2\n");
    site.run("plan -var-file=more.tfvars").exits(1).says("takes no `--var-file`");
}

#[test]
fn a_policy_judges_resources_in_a_check_and_provisioners_before_any_change() {
    let site = configured(&PAGE.replace(
        "\"page\"\n}",
        "\"page\"\n  provisioner \"local-exec\" { command = \"touch ran\" }\n}",
    ));
    let deny = |kind: &str| {
        site.write(
            "../rules.rego",
            format!("package main\ndeny contains \"not here\" if input.kind == \"{kind}\"\n"),
        );
    };
    deny("file.managed");
    site.run("validate --policy ../rules.rego").exits(3).says("not here");
    deny("cmd.run");
    site.run("apply -auto-approve --policy ../rules.rego").exits(3).says("not here");
    assert!(!site.exists("out") && !site.exists("ran"));
    site.run("apply -auto-approve").succeeds();
    assert!(site.exists("ran"));
}

#[test]
fn a_target_brings_along_what_its_count_waits_for() {
    let site = configured(
        "resource \"terraform_data\" \"size\" { input = 2 }\n\
         resource \"terraform_data\" \"other\" {}\n",
    );
    site.run("apply -auto-approve -target=terraform_data.size").succeeds();
    site.write(
        "more.tf",
        "resource \"terraform_data\" \"each\" { count = terraform_data.size.output }\n",
    );
    site.run("apply -auto-approve -target=terraform_data.each").succeeds().says("2 created");
    site.run("state list").succeeds().never_says("other");
    let both = "plan -target=terraform_data.other -replace=terraform_data.size";
    site.run(both).exits(1).says("left out of this run");
}

#[test]
fn the_output_of_a_command_that_holds_a_secret_is_hidden() {
    let site = configured(
        "variable \"code\" {}\n\
         resource \"terraform_data\" \"it\" {\n\
           provisioner \"local-exec\" { command = \"echo ${sensitive(\"hunter-2207\")}; exit ${var.code}\" }\n\
         }\n",
    );
    site.run("apply -auto-approve -var code=3").exits(1).says("hidden").never_says("hunter");
    site.run("apply -auto-approve -var code=0").succeeds().says("hidden").never_says("hunter");
    site.run("state export").succeeds().never_says("hunter");
}
