resource "terraform_data" "late" {
  count = length(terraform_data.base.output)
}
output "late" { value = terraform_data.late[*].id }
