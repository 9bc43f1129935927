variable "on" { default = true }
variable "n" { default = 2 }
variable "m" { default = { a = "1" } }
resource "terraform_data" "e" {
  lifecycle { enabled = var.on }
}
module "x" {
  source = "./m"
  a      = module.y.early
}
module "y" {
  source = "./m"
  a      = "k"
  b      = module.x.early
}
module "z" {
  source     = "./m"
  count      = var.n
  a          = count.index
  depends_on = [terraform_data.e]
}
resource "terraform_data" "i" {
  input = tomap(var.m)
  lifecycle { ignore_changes = [input["b"], input["a"]] }
}
resource "terraform_data" "t" {
  input            = var.n
  triggers_replace = var.n
  lifecycle { ignore_changes = [triggers_replace] }
}
resource "terraform_data" "cbd" {
  triggers_replace = var.n
  lifecycle { create_before_destroy = true }
  provisioner "local-exec" { command = "mkdir -p out; echo up ${self.triggers_replace} >> out/log" }
}
output "o" { value = [module.x.late, module.y.late, try(module.z[1].early, "none"), terraform_data.e == null, terraform_data.i.output, terraform_data.t.triggers_replace, terraform_data.t.id, terraform_data.cbd.id] }
