"""Stands in for a kubelet and a storage provisioner, which the control plane lacks.

A Pod starts once its ConfigMaps and Secrets exist and its claims are bound. A Job's Pod then ends.
"""

import json
import ssl
import threading
import urllib.error
import urllib.request
from contextlib import contextmanager

import objects


def send(cluster, method, path, body):
    content = "application/merge-patch+json" if method == "PATCH" else "application/json"
    headers = {"Authorization": f"Bearer {cluster.token}", "Content-Type": content}
    request = urllib.request.Request(
        cluster.url + path, json.dumps(body).encode(), headers, method=method
    )
    trust = ssl.create_default_context(cafile=cluster.certificate)
    opener = urllib.request.build_opener(
        urllib.request.ProxyHandler({}), urllib.request.HTTPSHandler(context=trust)
    )
    try:
        opener.open(request, timeout=60).close()
    except urllib.error.HTTPError as error:
        # The object has gone since it was listed, or the last pass has made it.
        if error.code not in (404, 409):
            raise


def identity(item):
    return item["metadata"].get("namespace"), item["metadata"]["name"]


def claims_of(pod):
    volumes = (volume.get("persistentVolumeClaim") for volume in pod["spec"].get("volumes", []))
    return {(pod["metadata"]["namespace"], claim["claimName"]) for claim in volumes if claim}


def provision(cluster, claims, pods):
    classes = cluster.get("/apis/storage.k8s.io/v1/storageclasses")["items"]
    modes = {item["metadata"]["name"]: item["volumeBindingMode"] for item in classes}
    used = set().union(*map(claims_of, pods))
    for claim in claims:
        (namespace, name), mode = identity(claim), modes.get(claim["spec"]["storageClassName"])
        is_due = mode == "Immediate" or mode and identity(claim) in used
        if is_due and claim["status"]["phase"] == "Pending":
            spec = {
                "storageClassName": claim["spec"]["storageClassName"],
                "accessModes": claim["spec"]["accessModes"],
                "capacity": claim["spec"]["resources"]["requests"],
                "claimRef": {"namespace": namespace, "name": name, "uid": claim["metadata"]["uid"]},
                "csi": {"driver": "disk.example.com", "volumeHandle": name},
            }
            volume = objects.manifest("v1", "PersistentVolume", name, spec=spec)
            send(cluster, "POST", "/api/v1/persistentvolumes", volume)


def one_pass(cluster):
    pods = cluster.get("/api/v1/pods?fieldSelector=status.phase%3DPending")["items"]
    claims = cluster.get("/api/v1/persistentvolumeclaims")["items"]
    if claims:
        provision(cluster, claims, pods)
    if not pods:
        return
    present = {identity(claim) for claim in claims if claim["status"]["phase"] == "Bound"}
    for plural in ("configmaps", "secrets"):
        present |= set(map(identity, cluster.get(f"/api/v1/{plural}")["items"]))
    for pod in pods:
        namespace, name = identity(pod)
        sources = pod["spec"]["containers"][0].get("envFrom", [])
        needs = {(namespace, ref["name"]) for source in sources for ref in source.values()}
        if needs | claims_of(pod) <= present:
            status = {"phase": "Running", "conditions": [{"type": "Ready", "status": "True"}]}
            if pod["spec"]["restartPolicy"] == "Never":
                status = {"phase": "Succeeded"}
            path = f"/api/v1/namespaces/{namespace}/pods/{name}/status"
            send(cluster, "PATCH", path, {"status": status})


@contextmanager
def running(cluster):
    stop = threading.Event()

    def work():
        while not stop.wait(1):
            one_pass(cluster)

    thread = threading.Thread(target=work)
    thread.start()
    try:
        yield
        if not thread.is_alive():
            raise RuntimeError("the stand-in for a node has stopped, so no outcome counts")
    finally:
        stop.set()
        thread.join()
