package main

deny contains msg if {
	input.kind == "file.managed"
	walk(input.spec, [path, text])
	regex.match(`(?i)password\s*=`, text)
	msg := sprintf("%s has a password at %v", [input.id, path])
}

deny_outside contains msg if {
	startswith(input.kind, "file.")
	every root in ["/srv/**", "/etc/app/**"] { not glob.match(root, ["/"], input.spec.name) }
	msg := sprintf("%s is outside the application", [input.spec.name])
}

warn contains {"msg": sprintf("%s may take %v minutes", [input.id, minutes])} if {
	input.kind == "cmd.run"
	minutes := input.spec.timeout / 60
	minutes > 10
}
