"""Creates, lists, updates and deletes every kind with Google's own client.

Usage: google_client.py BASE-URL KEY-FILE
"""

import sys
from collections.abc import Callable
from typing import Any

import google_auth_httplib2  # type: ignore[import-untyped]
import httplib2  # type: ignore[import-untyped]
from google.oauth2 import service_account
from googleapiclient import discovery  # type: ignore[import-untyped]

BASE, KEY_FILE = sys.argv[1:]
NAMES = ["one", "two", "three"]
REGION = "europe-west4"


class DoubleOnly(httplib2.Http):  # type: ignore[misc]
    """A transport that reaches nothing but the double."""

    def request(self, uri: str, *args: Any, **kwargs: Any) -> Any:
        assert uri.startswith(f"{BASE}/"), f"{uri} is not the double"
        return super().request(uri, *args, **kwargs)


CREDENTIALS = service_account.Credentials.from_service_account_file(  # type: ignore[no-untyped-call]
    KEY_FILE, scopes=["https://www.googleapis.com/auth/cloud-platform"]
)
PROJECT = CREDENTIALS.project_id


def connect(api: str, prefix: str) -> Any:
    transport = DoubleOnly(proxy_info=None)
    return discovery.build(
        api,
        "v1",
        http=google_auth_httplib2.AuthorizedHttp(CREDENTIALS, http=transport),
        client_options={"api_endpoint": f"{BASE}/{prefix}"},
        static_discovery=True,
    )


COMPUTE = connect("compute", "compute/v1/")
GKE = connect("container", "").projects().locations()
LOCATION = f"projects/{PROJECT}/locations/{REGION}"


def poll_for(operation: Any) -> Any:
    name = operation["name"]
    if "kind" not in operation:
        return GKE.operations().get(name=f"{LOCATION}/operations/{name}")
    if "region" in operation:
        regional = COMPUTE.regionOperations()
        return regional.wait(project=PROJECT, region=REGION, operation=name)
    return COMPUTE.globalOperations().get(project=PROJECT, operation=name)


def finish(request: Any) -> None:
    operation = request.execute()
    while operation["status"] != "DONE":
        operation = poll_for(operation).execute()
    assert "error" not in operation, operation


def paged_names(collection: Any, **scope: str) -> list[str]:
    names: list[str] = []
    request = collection.list(**scope)
    while request is not None:
        page = request.execute()
        names += [item["name"] for item in page.get("items", [])]
        request = collection.list_next(request, page)
    return sorted(names)


def create_all(collection: Any, body: Callable[[int], Any], **scope: str) -> None:
    for index, name in enumerate(NAMES):
        finish(collection.insert(body={"name": name, **body(index)}, **scope))
    assert paged_names(collection, **scope) == sorted(NAMES)


def delete_all(collection: Any, kind: str, **scope: str) -> None:
    for name in NAMES:
        finish(collection.delete(**{kind: name}, **scope))
    assert paged_names(collection, **scope) == []


def check_compute_and_gke() -> None:
    networks, subnets = COMPUTE.networks(), COMPUTE.subnetworks()
    firewalls = COMPUTE.firewalls()
    regional = {"project": PROJECT, "region": REGION}
    network = {"network": "global/networks/one"}

    create_all(networks, lambda _: {"autoCreateSubnetworks": False}, project=PROJECT)
    one = {"project": PROJECT, "network": "one"}
    finish(networks.patch(body={"routingConfig": {"routingMode": "GLOBAL"}}, **one))
    assert networks.get(**one).execute()["routingConfig"]["routingMode"] == "GLOBAL"

    create_all(
        subnets, lambda n: network | {"ipCidrRange": f"10.{n}.0.0/24"}, **regional
    )
    subnet = subnets.get(subnetwork="one", **regional).execute()
    subnet["secondaryIpRanges"] = [{"rangeName": "extra", "ipCidrRange": "10.9.0.0/24"}]
    finish(subnets.patch(subnetwork="one", body=subnet, **regional))
    changed = subnets.get(subnetwork="one", **regional).execute()
    assert changed["secondaryIpRanges"] == subnet["secondaryIpRanges"]

    rule = {"allowed": [{"IPProtocol": "tcp", "ports": ["22"]}]}
    create_all(firewalls, lambda _: {**network, **rule}, project=PROJECT)
    finish(firewalls.patch(project=PROJECT, firewall="one", body={"priority": 0}))
    assert firewalls.get(project=PROJECT, firewall="one").execute()["priority"] == 0

    check_gke()
    delete_all(firewalls, "firewall", project=PROJECT)
    delete_all(subnets, "subnetwork", **regional)
    delete_all(networks, "network", project=PROJECT)


def check_gke() -> None:
    clusters, pools = GKE.clusters(), GKE.clusters().nodePools()
    cluster = f"{LOCATION}/clusters/one"
    pool = f"{cluster}/nodePools/workers"

    body = {"name": "one", "network": "one", "subnetwork": "one", "initialNodeCount": 1}
    finish(clusters.create(parent=LOCATION, body={"cluster": body}))
    update = {"desiredReleaseChannel": {"channel": "STABLE"}}
    finish(clusters.update(name=cluster, body={"update": update}))
    [listed] = clusters.list(parent=LOCATION).execute()["clusters"]
    assert listed["status"] == "RUNNING"
    assert listed["releaseChannel"] == {"channel": "STABLE"}

    finish(pools.create(parent=cluster, body={"nodePool": {"name": "workers"}}))
    finish(pools.setSize(name=pool, body={"nodeCount": 4}))
    finish(pools.update(name=pool, body={"diskSizeGb": "30"}))
    finish(pools.delete(name=f"{cluster}/nodePools/default-pool"))
    [listed] = pools.list(parent=cluster).execute()["nodePools"]
    assert (listed["initialNodeCount"], listed["config"]["diskSizeGb"]) == (4, 30)

    finish(clusters.delete(name=cluster))
    assert clusters.list(parent=LOCATION).execute() == {}


def check_storage() -> None:
    buckets = connect("storage", "storage/v1/").buckets()
    for name in NAMES:
        body = {"name": name, "labels": {"old": "yes"}}
        buckets.insert(project=PROJECT, body=body).execute()
    assert paged_names(buckets, project=PROJECT) == sorted(NAMES)
    patch = {"labels": {"old": None, "new": "yes"}}
    changed = buckets.patch(bucket="one", ifMetagenerationMatch=1, body=patch).execute()
    assert (changed["labels"], changed["metageneration"]) == ({"new": "yes"}, "2")
    for name in NAMES:
        buckets.delete(bucket=name).execute()
    assert paged_names(buckets, project=PROJECT) == []


check_compute_and_gke()
check_storage()
