variable "keys" {
  type    = set(string)
  default = ["a", "b"]
}
resource "terraform_data" "base" { input = "x" }
resource "terraform_data" "each" {
  for_each = var.keys
  input    = terraform_data.base.output
  provisioner "local-exec" {
    when    = destroy
    command = "mkdir -p out; echo gone >> out/${each.key}"
  }
}
resource "terraform_data" "top" { input = terraform_data.each["a"].id }
