variable "a" {}
variable "b" { default = "-" }
resource "terraform_data" "r" { input = var.b }
output "early" { value = var.a }
output "late" { value = terraform_data.r.output }
