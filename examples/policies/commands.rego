# Catches two common mistakes in shell commands. It reads text, so it stops no one who means harm.
package main

# Guards are commands too, and run even in a plan.
commands contains command if {
	input.kind == "cmd.run"
	some field in ["name", "unless", "onlyif"]
	walk(input.spec[field], [_, command])
	is_string(command)
}

deny_piped_download contains "a download is piped into a shell: fetch it, check it, then run it" if {
	some command in commands
	regex.match(`\b(curl|wget)\b[^;\n]*[^|]\|\s*(sudo\s+(-\S+\s+)*)?(\S*/)?(ba|da|z)?sh\b`, command)
}

# A policy does not see edges, so a command without a guard may well be run only by `onchanges`.
# Hence this speaks only of commands that set something up, which is usually meant to happen once.
warn_unguarded contains msg if {
	input.kind == "cmd.run"
	every guard in ["unless", "onlyif", "creates"] { object.get(input.spec, guard, []) == [] }
	some step in regex.find_n(`\b(curl|wget|git clone|useradd|groupadd|mkfs)\b`, input.spec.name, 1)
	msg := sprintf("`%s` has no `unless`, `onlyif` or `creates`: it runs on every apply, unless an edge holds it back", [step])
}
