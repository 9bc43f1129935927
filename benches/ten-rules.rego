# Ten ordinary rules, each of which looks at every file of the benchmark.
package main

is_file if input.kind == "file.managed"

deny contains sprintf("%s has no mode", [input.id]) if {
	is_file
	not input.spec.mode
}

deny contains sprintf("%s can be written by anyone", [input.id]) if {
	some digit in {"2", "3", "6", "7"}
	endswith(input.spec.mode, digit)
}

deny contains sprintf("%s is setuid or setgid", [input.id]) if regex.match(`^[2-7][0-7]{3}$`, input.spec.mode)

deny contains sprintf("%s is in %s", [input.id, folder]) if {
	some folder in ["/boot/", "/etc/sudoers", "/proc/"]
	startswith(input.spec.name, folder)
}

deny contains sprintf("%s climbs out of its folder", [input.id]) if ".." in split(input.spec.name, "/")

deny contains sprintf("%s holds a private key", [input.id]) if contains(input.spec.contents, "PRIVATE KEY")

deny contains sprintf("%s names no owner", [input.id]) if {
	is_file
	not contains(input.spec.contents, "owner")
}

deny contains sprintf("%s is not allowed", [input.kind]) if not input.kind in {"file.managed", "file.directory"}

warn contains sprintf("%s has a long id", [input.id]) if count(input.id) > 40

warn contains sprintf("%s is not in lower case", [input.spec.name]) if lower(input.spec.name) != input.spec.name
