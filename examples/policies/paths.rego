# Keeps file resources away from paths that can lock you out. It reads the path as written: one
# that is relative, or leads through a link, is not resolved.
package main

protected_paths := {"/boot", "/etc/passwd", "/etc/shadow", "/etc/sudoers", "/etc/sudoers.d", "/root/.ssh"}

# The path with one slash after each name, so that a prefix is always a folder above.
absolute_path := regex.replace(concat("", [input.spec.name, "/"]), `/(\.?/)+`, "/") if {
	startswith(input.kind, "file.")
	startswith(input.spec.name, "/")
}

deny_protected_path contains sprintf("%s is protected", [protected]) if {
	path := absolute_path
	some protected in protected_paths
	startswith(path, concat("", [protected, "/"]))
}

deny_protected_path contains sprintf("removing it would remove %s", [protected]) if {
	input.kind == "file.absent"
	some protected in protected_paths
	startswith(protected, absolute_path)
}

deny_protected_path contains "an absolute path may not contain `..`" if contains(absolute_path, "/../")
