//! What is wrong, unsupported or too large is refused by name, and nothing changes.

use super::{APPLY, configured};

const BYSTANDER: &str = r#"resource "local_file" "bystander" {
  filename = "out/a"
  content  = "a"
}
"#;

#[test]
fn what_is_not_supported_is_refused_by_name() {
    let site = configured(BYSTANDER);
    site.write(
        "more.tf",
        r#"terraform {
  backend "s3" {}
  required_providers {
    proxmox = { source = "bpg/proxmox" }
    local2  = { source = "stranger/local" }
  }
}
resource "tls_private_key" "a" { count = 0 }
resource "tls_private_key" "b" {}
data "terraform_remote_state" "a" {}
module "vpc" { source = "terraform-aws-modules/vpc/aws" }
resource "null_resource" "a" {
  provisioner "remote-exec" {}
}
resource "null_resource" "b" { provider = null.absent }
ephemeral "random_password" "a" {}
output "a" { value = local_file.bistander.id }
"#,
    );
    let ran = site.run(APPLY).exits(1);
    assert_eq!(ran.stderr.matches("the provider `tls` is not supported").count(), 1);
    ran.says("the backend `s3` is not supported")
        .says("the provider `bpg/proxmox` is not supported")
        .says("the provider `stranger/local` is not supported")
        .says("the data source `terraform_remote_state` is not supported")
        .says("`terraform-aws-modules/vpc/aws` is a module from a registry")
        .says("the provisioner `remote-exec` is not supported")
        .says("no `provider` block configures `null.absent`")
        .says("ephemeral resources are not supported")
        .says("more.tf:17:22")
        .says("did you mean `local_file.bystander`?");
    assert!(!site.exists("out"));
}

#[test]
fn mistakes_and_excesses_change_nothing() {
    let site = configured(BYSTANDER);
    site.write("loop/main.tf", r#"module "again" { source = "../loop" }"#);
    site.write(
        "wide/main.tf",
        "locals {\n a = 1\n b = 2\n c = 3\n d = 4\n e = 5\n f = 6\n g = 7\n h = 8\n}",
    );
    let cases = [
        (r#"resource "null_resource" "a" { count = 1e12 }"#, "more than 250000 instances"),
        (r#"resource "null_resource" "a" { count = -1 }"#, "must be a whole number"),
        (
            "module \"a\" {\n source = \"./wide\"\n count = 250000\n}",
            "more than 2000000 declarations",
        ),
        (r#"module "a" { source = "./loop" }"#, "calls itself"),
        ("module \"a\" {\n source = \"./wide\"\n b = 1\n}", "has no variable `b`"),
        (
            r#"resource "null_resource" "a" { for_each = sensitive({ a = 1 }) }"#,
            "cannot be sensitive",
        ),
        (r#"resource "null_resource" "a" { count = length(timestamp()) }"#, "only after an apply"),
        (r#"resource "null_resource" "a" { id = "x" }"#, "`id` can only be read"),
        (r#"resource "local_file" "a" { filename = "a" }"#, "exactly one of"),
        (r#"resource "local_file" "bystander" {}"#, "declared twice"),
        ("locals { a = each.key }", "there is no `each.key` here"),
        ("removed { from = local_file.bystander }", "still declared"),
        ("import {\n to = terraform_data.a\n id = \"a\"\n}", "imported, but not declared"),
    ];
    for (text, complaint) in cases {
        site.write("more.tf", text);
        site.run(APPLY).exits(1).says(complaint).says(".tf:");
    }
    site.write("more.tf", "");
    site.write("terraform.tfvars", "token = \"s3cret\" oops");
    site.run(APPLY).exits(1).says("terraform.tfvars:1").never_says("s3cret");
    site.write("terraform.tfvars", "");
    site.write(
        "terraform.tfstate",
        r#"{"version": 4, "resources": [{"mode": "managed", "type": "aws_vpc", "name": "a",
            "provider": "provider[\"registry.opentofu.org/hashicorp/aws\"]", "instances": [{}]}]}"#,
    );
    site.run(APPLY).exits(1).says("cannot take over").says("hashicorp/aws");
    assert!(!site.exists("out"));
}
