# Stops a plan that destroys much at once, as a wrong path or variable can make it do.
package saltern.plan

most_deletions := 10

deny_mass_deletion contains msg if {
	lost := input.summary.delete + input.summary.replace
	lost > most_deletions
	msg := sprintf("the plan deletes or replaces %d resources, and the limit is %d", [lost, most_deletions])
}

# An `id` ties the result to that resource.
warn_replacement contains {"id": resource.id, "msg": "it is deleted and made again"} if {
	some resource in input.resources
	resource.action == "replace"
}
