package main

import data.lib.workload

deny contains msg if {
	some container in workload.containers
	not workload.is_pinned(container.image)
	msg := sprintf("%s: image %q is not pinned", [workload.name, container.image])
}

deny_root contains msg if {
	workload.pod
	not workload.pod.securityContext.runAsNonRoot
	msg := sprintf("%s may run as root", [workload.name])
}

violation contains {"msg": msg, "details": {"limit": limit}} if {
	some container in workload.containers
	limit := container.resources.limits.memory
	units.parse_bytes(limit) > units.parse_bytes("1Gi")
	msg := sprintf("%s asks for %s", [container.name, limit])
}

warn_labels contains msg if {
	missing := {"app", "team"} - {label | input.metadata.labels[label]}
	count(missing) > 0
	msg := sprintf("%s lacks %v", [workload.name, missing])
}

warn contains sprintf("port %d is open to the world", [port.port]) if {
	input.spec.type in {"LoadBalancer", "NodePort"}
	some port in input.spec.ports
}

exception contains ["root", "labels"] if input.metadata.namespace == "kube-system"
