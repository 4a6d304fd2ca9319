"""A new, empty Kubernetes control plane on loopback.

    with control_plane("1.34.3") as cluster:
        cluster.get("/apis")
        cluster.kubectl("apply", "-f", "namespace.yaml")

Needs `openssl`, and `micromamba` to install a release on its first use. There is no kubelet, so
no pod ever runs.
"""

import json
import os
import secrets
import socket
import ssl
import subprocess
import tempfile
import time
import urllib.request
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

HOST = "127.0.0.1"
STARTUP_SECONDS = 120


@dataclass(frozen=True)
class Cluster:
    """An administrator's access to a running API server."""

    url: str
    token: str
    programs: Path
    state: Path

    @property
    def kubeconfig(self) -> Path:
        return self.state / "kubeconfig"

    @property
    def certificate(self) -> Path:
        return self.state / "certs" / "apiserver.crt"

    def read(self, path: str) -> bytes:
        """The body at `path`. Raises `urllib.error.HTTPError` if the server refuses."""
        trust = ssl.create_default_context(cafile=self.certificate)
        opener = urllib.request.build_opener(
            urllib.request.ProxyHandler({}), urllib.request.HTTPSHandler(context=trust)
        )
        opener.addheaders = [("Authorization", f"Bearer {self.token}")]
        with opener.open(self.url + path, timeout=60) as response:
            body: bytes = response.read()
        return body

    def get(self, path: str) -> Any:
        """The JSON document at `path`."""
        return json.loads(self.read(path))

    def kubectl(self, *args: str, stdin: str = "") -> subprocess.CompletedProcess[str]:
        """Runs the release's own kubectl. The caller checks the exit status."""
        access = [f"--kubeconfig={self.kubeconfig}", f"--cache-dir={self.state / 'cache'}"]
        return subprocess.run(
            [self.programs / "kubectl", *access, *args],
            input=stdin,
            capture_output=True,
            text=True,
            check=False,
        )


def install(version: str) -> Path:
    """The folder with the programs of a release, installed in the user's cache if missing."""
    cache = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache")
    prefix = cache / f"kube-{version}"
    programs = prefix / "bin"
    if not all((programs / name).exists() for name in ("etcd", "kube-apiserver", "kubectl")):
        packages = [f"kubernetes-server={version}", f"kubernetes-client={version}", "etcd"]
        subprocess.run(
            ["micromamba", "create", "-y", "-q", "-p", prefix, "-c", "conda-forge", *packages],
            check=True,
        )
    return programs


@contextmanager
def control_plane(
    version: str, *, flags: Sequence[str] = (), controllers: bool = False
) -> Iterator[Cluster]:
    """Starts etcd and kube-apiserver, and removes them and their data on exit.

    `version` is one of conda-forge's `kubernetes-server`, and `flags` go to kube-apiserver.
    `controllers` adds kube-controller-manager, so that a Deployment tries to make its Pods.
    """
    programs = install(version)
    with ExitStack() as stack:
        state = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="control-plane-")))
        etcd_port, peer_port, api_port = _free_ports(3)
        etcd_url = f"http://{HOST}:{etcd_port}"
        cluster = Cluster(f"https://{HOST}:{api_port}", secrets.token_hex(16), programs, state)
        key, tokens = _write_credentials(cluster)
        running: dict[str, subprocess.Popen[bytes]] = {}

        def start(name: str, *args: str) -> None:
            with (state / f"{name}.log").open("wb") as log:
                process = subprocess.Popen([programs / name, *args], stdout=log, stderr=log)
            running[name] = stack.enter_context(process)
            stack.callback(process.kill)

        start(
            "etcd",
            f"--data-dir={state / 'etcd'}",
            f"--listen-peer-urls=http://{HOST}:{peer_port}",
            f"--listen-client-urls={etcd_url}",
            f"--advertise-client-urls={etcd_url}",
        )
        start(
            "kube-apiserver",
            f"--etcd-servers={etcd_url}",
            f"--bind-address={HOST}",
            f"--advertise-address={HOST}",
            f"--secure-port={api_port}",
            f"--cert-dir={cluster.certificate.parent}",
            "--endpoint-reconciler-type=none",
            # The server dials Service addresses to call webhooks, so they are loopback too.
            "--service-cluster-ip-range=127.99.0.0/16",
            "--allow-privileged",
            "--authorization-mode=RBAC",
            f"--token-auth-file={tokens}",
            f"--service-account-key-file={key}",
            f"--service-account-signing-key-file={key}",
            "--service-account-issuer=https://kubernetes.default.svc",
            *flags,
        )
        _await(cluster, "/readyz", running)
        _await(cluster, "/api/v1/namespaces/default", running)
        if controllers:
            start(
                "kube-controller-manager",
                f"--kubeconfig={cluster.kubeconfig}",
                "--leader-elect=false",
                "--secure-port=0",
                f"--service-account-private-key-file={key}",
            )
            _await(cluster, "/api/v1/namespaces/default/serviceaccounts/default", running)
        yield cluster


def _free_ports(count: int) -> list[int]:
    with ExitStack() as stack:
        listeners = [stack.enter_context(socket.create_server((HOST, 0))) for _ in range(count)]
        return [listener.getsockname()[1] for listener in listeners]


def _write_credentials(cluster: Cluster) -> tuple[Path, Path]:
    """Writes the kubeconfig, and returns the server's signing key and token file."""
    key, tokens = cluster.state / "signing.key", cluster.state / "tokens.csv"
    subprocess.run(["openssl", "genrsa", "-out", key, "2048"], check=True, capture_output=True)
    tokens.write_text(f"{cluster.token},admin,1,system:masters\n")
    server = {"server": cluster.url, "certificate-authority": str(cluster.certificate)}
    config = {
        "apiVersion": "v1",
        "kind": "Config",
        "clusters": [{"name": "local", "cluster": server}],
        "users": [{"name": "admin", "user": {"token": cluster.token}}],
        "contexts": [{"name": "local", "context": {"cluster": "local", "user": "admin"}}],
        "current-context": "local",
    }
    cluster.kubeconfig.write_text(json.dumps(config))
    return key, tokens


def _await(cluster: Cluster, path: str, running: dict[str, subprocess.Popen[bytes]]) -> None:
    deadline = time.monotonic() + STARTUP_SECONDS
    while time.monotonic() < deadline and all(p.poll() is None for p in running.values()):
        try:
            cluster.read(path)
        except OSError:
            time.sleep(0.25)
        else:
            return
    logs = (f"{name}: {(cluster.state / f'{name}.log').read_text()[-2000:]}" for name in running)
    raise RuntimeError("\n".join([f"the control plane did not come to serve {path}", *logs]))
