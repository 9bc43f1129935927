package main

name = input.metadata.name

is_deployment { input.kind = "Deployment" }

deny[msg] {
	is_deployment
	input.spec.replicas < 2
	msg = sprintf("%s has %s replica", [name, input.spec.replicas])
}

deny[msg] {
	msg = sprintf("%s is privileged", [containers[i].name])
	containers = input.spec.template.spec.containers
	containers[i].securityContext.privileged
}

violation_ssh[{"msg": msg}] {
	input.spec.ports[_].port == 22
	msg := sprintf("%s exposes ssh", [name])
}

warn[msg] {
	not input.metadata.labels.team
	msg := sprintf("%s has no team", [name])
}

exception[rules] {
	name == "agent"
	rules := [""]
}
