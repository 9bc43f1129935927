#!/usr/bin/env python3
"""Prints plugins/terraform/src/providers/kubernetes/blocks.txt, whose format table.rs describes.

    scripts/kubernetes_blocks.py <(tofu providers schema -json) <(kubectl get --raw /openapi/v2)

The schemas give names, types and nesting. What only the provider's behaviour tells is listed here,
by the API's name for a block and the provider's for a field. `*` is any block.
"""

# ruff: noqa: SIM905
import json
import sys
from collections.abc import Container
from typing import Any

Json = dict[str, Any]

TYPES = """
cluster_role cluster_role_binding config_map cron_job daemon_set deployment horizontal_pod_autoscaler
ingress ingress_class job limit_range namespace network_policy persistent_volume
persistent_volume_claim pod pod_disruption_budget priority_class resource_quota role role_binding
secret service service_account stateful_set storage_class
""".split()

# Without `_v1`, these are of API versions that no cluster serves any more.
OUTDATED = {"cron_job", "horizontal_pod_autoscaler", "ingress", "pod_disruption_budget"}

# `-` is not sent, and the fields of `.` go in the block around it.
RENAMED = dict(
    it.split("=")
    for it in """
*.ceph_monitors=monitors *.data_disk_uri=diskURI *.endpoints_name=endpoints *.rados_user=user
*.rbd_image=image *.rbd_pool=pool *.storage_provisioner=provisioner *.persistent_volume_source=.
DaemonSetSpec.strategy=updateStrategy HPAScalingRules.policy=policies Secret.data=stringData
Secret.binary_data=data *.timeouts=- *.id=- *.default_secret_name=- *.target_state=-
""".split()
)

# The API has no such field, or the value is never kept.
LEFT_OUT = set(
    """
AzureFileVolumeSource.secret_namespace LocalObjectReference.namespace Volume.local
HorizontalPodAutoscalerSpec.target_cpu_utilization_percentage Secret.data_wo Secret.data_wo_revision
Secret.binary_data_wo Secret.binary_data_wo_revision
""".split()
)

DEFAULTS = dict(
    it.split("=")
    for it in """
*.wait_for_rollout=true *.wait_for_completion=true *.wait_until_bound=true
*.wait_for_service_account_token=true Service.wait_for_load_balancer=true
*.automount_service_account_token=true *.default_mode=0644 *.protocol=TCP *.divisor=1
ObjectMeta.namespace=default Subject.namespace=default ObjectReference.namespace=default
Secret.type=Opaque ObjectFieldSelector.api_version=v1 HTTPGetAction.scheme=HTTP
SeccompProfile.type=Unconfined VolumeMount.mount_propagation=None
Container.termination_message_path=/dev/termination-log SecurityContext.allow_privilege_escalation=true
Probe.failure_threshold=3 Probe.period_seconds=10 Probe.success_threshold=1 Probe.timeout_seconds=1
PodSpec.dns_policy=ClusterFirst PodSpec.enable_service_links=true PodSpec.restart_policy=Always
PodSpec.termination_grace_period_seconds=30 Toleration.operator=Equal
TopologySpreadConstraint.max_skew=1 TopologySpreadConstraint.when_unsatisfiable=DoNotSchedule
ServiceAccountTokenProjection.expiration_seconds=3600 *.iscsi_interface=default *.rados_user=admin
*.rbd_pool=rbd DeploymentSpec.progress_deadline_seconds=600 DeploymentSpec.revision_history_limit=10
DaemonSetSpec.revision_history_limit=10 DeploymentStrategy.type=RollingUpdate
DaemonSetUpdateStrategy.type=RollingUpdate StatefulSetUpdateStrategy.type=RollingUpdate
RollingUpdateDeployment.max_surge=25% RollingUpdateDeployment.max_unavailable=25%
RollingUpdateDaemonSet.max_surge=0 RollingUpdateDaemonSet.max_unavailable=1 *.when_deleted=Retain
*.when_scaled=Retain JobSpec.backoff_limit=6 JobSpec.completions=1 JobSpec.parallelism=1
PodFailurePolicyOnPodConditionsPattern.status=True CronJobSpec.concurrency_policy=Allow
*.failed_jobs_history_limit=1 *.successful_jobs_history_limit=3 ServiceSpec.type=ClusterIP
ServiceSpec.session_affinity=None *.allocate_load_balancer_node_ports=true
*.path_type=ImplementationSpecific *.persistent_volume_reclaim_policy=Retain
PersistentVolumeSpec.volume_mode=Filesystem StorageClass.reclaim_policy=Delete
*.volume_binding_mode=Immediate *.allow_volume_expansion=true *.min_replicas=1
PriorityClass.preemption_policy=PreemptLowerPriority
""".split()
)

# The provider sends these even if they are false, 0 or empty, which they are unless they are set.
ALWAYS_SENT = set(
    """
*.automount_service_account_token *.enable_service_links *.share_process_namespace
*.termination_grace_period_seconds *.allow_privilege_escalation *.privileged
*.read_only_root_filesystem *.run_as_non_root *.optional *.host_process *.revision_history_limit
*.backoff_limit *.parallelism *.manual_selector *.suspend *.failed_jobs_history_limit
*.successful_jobs_history_limit *.allow_volume_expansion *.allocate_load_balancer_node_ports
*.partition GRPCAction.service PriorityClass.value *.backoff_limit_per_index *.max_failed_indexes
*.stabilization_window_seconds ConfigMap.immutable HorizontalPodAutoscalerSpec.behavior
""".split()
)

# The provider orders a set by a checksum of each item, which for these has a `;` after it.
TERMINATED = set(
    """
*.supplemental_groups *.match_label_keys ScopedResourceSelectorRequirement.values
TopologySelectorLabelRequirement.values *.external_ips *.load_balancer_source_ranges
""".split()
)

with open(sys.argv[1]) as file:
    providers = json.load(file)["provider_schemas"]
RESOURCES = next(it for name, it in providers.items() if name.endswith("/kubernetes"))[
    "resource_schemas"
]
with open(sys.argv[2]) as file:
    API = json.load(file)["definitions"]

blocks: dict[str, str] = {}


def listed(where: Container[str], owner: str, name: str) -> str | None:
    return next((key for key in (f"{owner}.{name}", f"*.{name}") if key in where), None)


def api_name(owner: str, name: str, properties: Json) -> str:
    if key := listed(RENAMED, owner, name):
        return RENAMED[key]
    if name.startswith("wait_") or owner == "Timeouts":
        return "-"
    folded = {it.lower(): it for it in properties}
    for ending in ("", "s", "es"):
        if found := folded.get(name.replace("_", "") + ending):
            return found
    sys.exit(f"the API has nothing for {owner}.{name}")


def type_of(name: str, attribute: Json, schema: Json) -> str:
    ours, theirs = (
        attribute["type"],
        schema.get("type") or schema.get("$ref", "").split(".")[-1],
    )
    if ours == "string" and theirs == "integer":
        return "octal" if name.endswith("mode") else "digits"
    if ours == "string":
        return "port" if theirs == "IntOrString" else "string"
    if isinstance(ours, str):
        return ours
    is_numeric = schema.get("items", {}).get("type") == "integer"
    return str(ours[0]) + ("-of-numbers" if is_numeric else "")


def block(schema: Json, definition: str, in_template: bool = False) -> str:
    """Adds a block and those in it, and gives its name."""
    owner, properties = (
        definition.split(".")[-1],
        API.get(definition, {}).get("properties", {}),
    )
    lines = []
    for name, member in sorted(
        {**schema.get("attributes", {}), **schema.get("block_types", {})}.items()
    ):
        if listed(LEFT_OUT, owner, name):
            continue
        theirs = api_name(owner, name, properties)
        property = properties.get(theirs, {})
        if name == "status" and member.get("type") != "string":
            lines.append("status status status co")
            continue
        flags = {
            "r": member.get("required") or member.get("min_items"),
            "c": member.get("computed"),
            "o": member.get("computed") and not member.get("optional"),
            "s": member.get("sensitive"),
            "z": listed(ALWAYS_SENT, owner, name),
            "t": listed(TERMINATED, owner, name),
        }
        default = []
        if "block" in member:
            inner = (
                property.get("items", property).get("$ref", "Timeouts").split("/")[-1]
            )
            form = "@" + block(
                member["block"],
                definition if theirs == "." else inner,
                owner.endswith("TemplateSpec"),
            )
            flags |= {
                "a": property.get("type") == "array",
                "1": member.get("max_items") == 1 or member["nesting_mode"] == "single",
                "t": member["nesting_mode"] == "set",
            }
        else:
            form = type_of(name, member, property)
            is_inherited = in_template and name == "namespace"
            if (
                (key := listed(DEFAULTS, owner, name))
                and not flags["r"]
                and not is_inherited
            ):
                default = [DEFAULTS[key]]
        letters = "".join(letter for letter, holds in flags.items() if holds)
        lines.append(" ".join([name, theirs, form, letters or "-", *default]))
    return named(owner, "\n".join(lines))


def named(owner: str, text: str) -> str:
    if text not in blocks:
        twins = sum(it.rstrip("'") == owner for it in blocks.values())
        blocks[text] = owner + "'" * twins
    return blocks[text]


types = []
for name in TYPES:
    kind = name.title().replace("_", "")
    version = "v2" if name == "horizontal_pod_autoscaler" else "v1"
    definition = next(
        it
        for it in API
        if it.startswith("io.k8s.api.") and it.endswith(f".{version}.{kind}")
    )
    group = API[definition]["x-kubernetes-group-version-kind"][0]["group"]
    root = block(RESOURCES[f"kubernetes_{name}_{version}"]["block"], definition)
    names = [f"{name}_{version}"] + (
        [] if name in OUTDATED else [name.replace("daemon_set", "daemonset")]
    )
    types += [f"{it} {f'{group}/{version}'.lstrip('/')} {kind} {root}" for it in names]

paragraphs = ["types\n" + "\n".join(types)] + sorted(
    f"{name}\n{text}" for text, name in blocks.items()
)
print("\n\n".join(paragraphs))
