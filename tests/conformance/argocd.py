"""Syncs seeded random Applications with a real Argo CD."""

import base64
import json
import os
import random
import subprocess
import time
from contextlib import ExitStack, contextmanager

import objects
import trial

AT_ONCE = 20
APPLICATIONS = "/apis/argoproj.io/v1alpha1/namespaces/argocd/applications"
# The autoscaler's controller first looks at a new object after this long.
AUTOSCALER_SECONDS = 15
# These are free, since the network namespace is our own.
REDIS, REPO_SERVER = "127.0.0.1:6379", "127.0.0.1:8081"


def install():
    return trial.install("argocd-3.4.3", "argocd-cli=3.4.3", "redis-server")


def in_argocd(api_version, kind, name, labels=None, **rest):
    body = objects.manifest(api_version, kind, name, **rest)
    body["metadata"] |= {"namespace": "argocd"} | ({"labels": labels} if labels else {})
    return body


def create(cluster, bodies):
    listed = json.dumps({"apiVersion": "v1", "kind": "List", "items": bodies})
    result = cluster.kubectl("create", "-f", "-", stdin=listed)
    if result.returncode:
        raise RuntimeError(result.stderr)


def stub_crd(kind):
    plural = f"{kind.lower()}s"
    schema = {"openAPIV3Schema": {"type": "object", "x-kubernetes-preserve-unknown-fields": True}}
    spec = {
        "group": "argoproj.io",
        "scope": "Namespaced",
        "names": {"kind": kind, "plural": plural},
        "versions": [{"name": "v1alpha1", "served": True, "storage": True, "schema": schema}],
    }
    if kind == "ApplicationSet":
        spec["versions"][0]["subresources"] = {"status": {}}
    name = f"{plural}.argoproj.io"
    return objects.manifest("apiextensions.k8s.io/v1", "CustomResourceDefinition", name, spec=spec)


@contextmanager
def argo_cd(cluster, generates=False):
    """With `generates`, the ApplicationSet controller runs in place of the one that syncs."""
    authority = base64.b64encode(cluster.certificate.read_bytes()).decode()
    access = {"bearerToken": cluster.token, "tlsClientConfig": {"caData": authority}}
    registration = {"name": "local", "server": cluster.url, "config": json.dumps(access)}
    settings = {"cluster.inClusterEnabled": str(generates).lower()}
    part, is_cluster = (
        {"app.kubernetes.io/part-of": "argocd"},
        {"argocd.argoproj.io/secret-type": "cluster"},
    )
    bodies = [
        *map(stub_crd, ["Application", "ApplicationSet", "AppProject"]),
        objects.manifest("v1", "Namespace", "argocd"),
        in_argocd("v1", "ConfigMap", "argocd-cm", part, data=settings),
        in_argocd("v1", "Secret", "argocd-secret", part, stringData={"server.secretkey": "none"}),
        in_argocd("v1", "Secret", "local", is_cluster, stringData=registration),
    ]
    create(cluster, bodies)
    cluster.kubectl("wait", "--for=condition=Established", "crds", "--all").check_returncode()
    programs, home = install(), cluster.state / "argocd"
    home.mkdir()
    env = os.environ | {
        "HOME": str(home),
        "TMPDIR": str(home),
        "KUBECONFIG": str(cluster.kubeconfig),
        "ARGOCD_GPG_ENABLED": "false",
        "ARGOCD_PLUGINSOCKFILEPATH": str(home),
    }
    with ExitStack() as stack:

        def start(name, program, *args):
            log = stack.enter_context((home / f"{name}.log").open("wb"))
            process = subprocess.Popen(
                [programs / program, *args],
                cwd=home,
                env=env | {"ARGOCD_BINARY_NAME": name},
                stdout=log,
                stderr=log,
            )
            stack.enter_context(process)
            stack.callback(process.kill)
            return process

        if generates:
            controller, flags = "applicationset", [f"--argocd-repo-server={REPO_SERVER}"]
            flags += ["--metrics-addr=0", "--probe-addr=0"]
        else:
            controller, flags = "application", [f"--redis={REDIS}", f"--repo-server={REPO_SERVER}"]
        yield [
            start("redis", "redis-server", "--bind", "127.0.0.1", "--save", ""),
            start("argocd-repo-server", "argocd", f"--redis={REDIS}"),
            start(f"argocd-{controller}-controller", "argocd", "--namespace=argocd", *flags),
        ]


def contents(tag, rng):
    needs = objects.provisions(tag)
    bodies = list(needs)
    if rng.random() < 0.4:
        storage = objects.manifest("storage.k8s.io/v1", "StorageClass", f"{tag}-class")
        storage["provisioner"] = "disk.example.com"
        storage["volumeBindingMode"] = rng.choice(["Immediate", "WaitForFirstConsumer"])
        spec = {"storageClassName": f"{tag}-class", "accessModes": ["ReadWriteOnce"]}
        spec["resources"] = {"requests": {"storage": "1Gi"}}
        claim = objects.manifest("v1", "PersistentVolumeClaim", f"{tag}-data", spec=spec)
        bodies += [storage, claim, objects.deployment(f"{tag}-db", [claim])]
    api = objects.deployment(f"{tag}-api", rng.sample(needs, 1))
    api["spec"]["paused"] = rng.random() < 0.1
    bodies.append(api)
    if rng.random() < 0.25:
        # Below its minimum it scales with no metrics, which this cluster cannot give.
        target = {"apiVersion": "apps/v1", "kind": "Deployment", "name": f"{tag}-api"}
        spec = {"scaleTargetRef": target, "minReplicas": 2, "maxReplicas": 3}
        bodies.append(
            objects.manifest(
                "autoscaling/v2", "HorizontalPodAutoscaler", f"{tag}-scaler", spec=spec
            )
        )
    if rng.random() < 0.5:
        bodies.append(objects.job(f"{tag}-job", rng.sample(needs, rng.randint(0, 1))))
        bodies[-1]["spec"]["suspend"] = rng.random() < 0.3
        if phase := rng.choice([None, None, "PreSync", "Sync", "PostSync"]):
            objects.annotate(bodies[-1], "argocd.argoproj.io/hook", phase)
    if rng.random() < 0.2:
        bodies.append(objects.manifest("v1", "ConfigMap", f"{tag}-abroad"))
        bodies[-1]["metadata"]["namespace"] = "default"
    for body in bodies:
        if rng.random() < 0.2:
            objects.annotate(body, "argocd.argoproj.io/sync-wave", rng.choice([-1, 1]))
    return bodies


def project(tag, rng, server, repository):
    spec = {
        "sourceRepos": ["*"],
        "destinations": [{"server": "*", "namespace": "*"}],
        "clusterResourceWhitelist": [{"group": "*", "kind": "*"}],
    }
    restrictions = [
        {"sourceRepos": [f"file://{repository.parent}/*"]},
        {"sourceRepos": ["file:///*"]},
        {"sourceRepos": ["file:///**"]},
        {"sourceRepos": ["*", f"!file://{repository}.git"]},
        {"destinations": [{"server": server, "namespace": tag}]},
        {"destinations": [{"name": "local", "namespace": "a*"}]},
        {"destinations": [{"server": "*", "namespace": "!default"}]},
        {"destinations": [{"server": server, "namespace": "shop"}]},
        {"clusterResourceWhitelist": []},
        {"clusterResourceWhitelist": [{"group": "", "kind": "Namespace"}]},
        {"clusterResourceBlacklist": [{"group": "storage.*", "kind": "*"}]},
        {"namespaceResourceBlacklist": [{"group": "batch", "kind": "Job"}]},
        {"namespaceResourceWhitelist": [{"group": g, "kind": "*"} for g in ("", "apps")]},
    ]
    spec |= rng.choice(restrictions) if rng.random() < 0.45 else {}
    return in_argocd("argoproj.io/v1alpha1", "AppProject", f"{tag}-project", spec=spec)


def write(cluster, tag, rng):
    """Writes and commits a repository, and returns its AppProject and its Application."""
    folder = cluster.state / "repositories" / tag
    objects.write(folder / "app", contents(tag, rng))
    spec = {
        "project": f"{tag}-project",
        "source": {"repoURL": f"file://{folder}", "path": "app"},
        "destination": {"server": cluster.url}
        | ({"namespace": tag} if rng.random() < 0.93 else {}),
        "syncPolicy": {"syncOptions": ["CreateNamespace=true"]},
    }
    application = in_argocd("argoproj.io/v1alpha1", "Application", tag, spec=spec)
    bodies = [project(tag, rng, cluster.url, folder), application]
    objects.write(folder / "argocd", bodies)
    # With nothing to warn of in a sound repository, no finding can vouch for a failure by chance.
    installed = [
        {"kind": "Namespace", "name": "argocd"},
        {"kind": "CustomResourceDefinition", "name": "*.argoproj.io"},
    ]
    (folder / ".kubeorder.yaml").write_text(json.dumps({"version": 1, "existing": installed}))
    commit(folder)
    return folder, bodies


def commit(folder):
    git = ["git", "-c", "user.name=test", "-c", "user.email=test@example.com"]
    env = os.environ | {"GIT_CONFIG_GLOBAL": os.devnull, "GIT_CONFIG_NOSYSTEM": "1"}
    for words in ("init", "add .", "commit -m all", f"remote add origin file://{folder}"):
        subprocess.run([*git, *words.split()], cwd=folder, env=env, check=True, capture_output=True)


def settled(cluster, processes, tags, patience):
    """The state of each sync, once all have ended or none has moved for `patience` seconds."""
    states, moved = None, time.monotonic()
    while True:
        if any(process.poll() is not None for process in processes):
            raise RuntimeError("a component of Argo CD has stopped")
        items = (
            item for item in cluster.get(APPLICATIONS)["items"] if item["metadata"]["name"] in tags
        )
        now = {
            item["metadata"]["name"]: item.get("status", {}).get("operationState") for item in items
        }
        if now != states:
            states, moved = now, time.monotonic()
        is_still = time.monotonic() - moved > patience
        if all(states.values()) and (
            is_still or all(s["phase"] != "Running" for s in states.values())
        ):
            return states
        if time.monotonic() - moved > 120 + patience:
            raise RuntimeError("Argo CD does not start to sync")
        time.sleep(1)


def culprits(tag, state):
    resources = state.get("syncResult", {}).get("resources", [])
    failed = [
        r for r in resources if r.get("status") == "SyncFailed" or r.get("hookPhase") == "Failed"
    ]
    waiting = [r for r in resources if r.get("hookPhase") == "Running"]
    names = {r["name"] for r in failed or waiting}
    if not resources and "InvalidSpecError: Namespace for" in state["message"]:
        return {state["message"].partition("Namespace for ")[2].split()[0]}
    # With no object to blame, the Application itself is at fault. Its Namespace has the same name.
    return names or {tag}


def trials(cluster, options, seeds):
    with argo_cd(cluster) as processes:
        for start in range(0, len(seeds), AT_ONCE):
            batch = {f"a{seed}": seed for seed in seeds[start : start + AT_ONCE]}
            written = {tag: write(cluster, tag, random.Random(seed)) for tag, seed in batch.items()}
            found = {tag: trial.findings(options, folder) for tag, (folder, _) in written.items()}
            create(cluster, [bodies[0] for _, bodies in written.values()])
            sync = {"operation": {"sync": {"syncOptions": ["CreateNamespace=true"]}}}
            create(cluster, [bodies[1] | sync for _, bodies in written.values()])
            states = settled(cluster, processes, batch, AUTOSCALER_SECONDS + options.patience)
            for tag, state in states.items():
                failure = (
                    None
                    if state["phase"] == "Succeeded"
                    else f"{state['phase']}: {state['message']}"
                )
                yield trial.Trial(
                    f"Argo CD, seed {batch[tag]}", found[tag], failure, culprits(tag, state)
                )
            cluster.kubectl("delete", "applications", "-n", "argocd", "--all", "--wait=false")
