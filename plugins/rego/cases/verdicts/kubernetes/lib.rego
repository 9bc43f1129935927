package lib.workload

name := concat("/", [input.kind, input.metadata.name])

pod := input.spec if input.kind == "Pod"

pod := input.spec.template.spec if input.kind in {"Deployment", "DaemonSet"}

containers contains container if {
	some field in ["containers", "initContainers"]
	some container in pod[field]
}

is_pinned(image) if contains(image, "@sha256:")

is_pinned(image) if {
	[_, tag] := split(image, ":")
	semver.is_valid(tag)
}
