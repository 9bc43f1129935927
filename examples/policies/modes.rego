# No file or folder that everyone may write to, and no file that runs as its owner or group.
package main

# A mode's digits are octal however it is written: 644, "0644" or "0o644".
mode_digit(mode, from_right) := to_number(substring(digits, count(digits) - from_right, 1)) if {
	digits := concat("", ["000", trim_prefix(sprintf("%v", [mode]), "0o")])
}

deny_world_writable contains msg if {
	input.kind in {"file.managed", "file.directory"}
	some field in ["mode", "dir_mode"]
	mode := input.spec[field]
	bits.and(mode_digit(mode, 1), 2) != 0
	msg := sprintf("%s %v lets everyone write", [field, mode])
}

# Folders are left out: on them setgid only hands the group down.
deny_setuid contains msg if {
	input.kind == "file.managed"
	bits.and(mode_digit(input.spec.mode, 4), 6) != 0
	msg := sprintf("mode %v is setuid or setgid", [input.spec.mode])
}
