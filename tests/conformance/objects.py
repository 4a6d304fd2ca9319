"""The objects that random applications and charts are made of. Each name starts with its round."""

import json


def manifest(api_version, kind, name, **rest):
    return {"apiVersion": api_version, "kind": kind, "metadata": {"name": name}, **rest}


def annotate(body, key, value):
    body["metadata"].setdefault("annotations", {})[key] = str(value)


def provisions(tag):
    """What a Pod may need."""
    return [
        manifest("v1", "ServiceAccount", f"{tag}-account"),
        manifest("v1", "ConfigMap", f"{tag}-settings"),
        manifest("v1", "Secret", f"{tag}-password"),
    ]


def pod_spec(needs):
    container = {"name": "main", "image": "app", "envFrom": [], "volumeMounts": []}
    spec = {"containers": [container], "volumes": []}
    for need in needs:
        name = need["metadata"]["name"]
        if need["kind"] == "ServiceAccount":
            spec["serviceAccountName"] = name
        elif need["kind"] == "PersistentVolumeClaim":
            spec["volumes"].append({"name": name, "persistentVolumeClaim": {"claimName": name}})
            container["volumeMounts"].append({"name": name, "mountPath": "/data"})
        else:
            field = "secretRef" if need["kind"] == "Secret" else "configMapRef"
            container["envFrom"].append({field: {"name": name}})
    return spec


def deployment(name, needs):
    template = {"metadata": {"labels": {"app": name}}, "spec": pod_spec(needs)}
    spec = {"selector": {"matchLabels": {"app": name}}, "template": template}
    return manifest("apps/v1", "Deployment", name, spec=spec)


def job(name, needs):
    template = {"spec": pod_spec(needs) | {"restartPolicy": "Never"}}
    return manifest("batch/v1", "Job", name, spec={"template": template})


def cluster_role(name):
    return manifest("rbac.authorization.k8s.io/v1", "ClusterRole", name)


def write(folder, bodies):
    """Gives each object a file of its name, so that a finding's file tells its object."""
    folder.mkdir(parents=True, exist_ok=True)
    for body in bodies:
        name = body["metadata"].get("name") or body["metadata"]["generateName"]
        with (folder / f"{name}.yaml").open("a") as file:
            file.write(f"---\n{json.dumps(body, indent=1)}\n")
