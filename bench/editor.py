"""Times an edit in the language server, from the change to its diagnostics."""

import json
import statistics
import subprocess
import time
from pathlib import Path
from typing import IO, Any

EDITS = 30


def send(pipe: IO[bytes], message: dict[str, Any]) -> None:
    body = json.dumps({"jsonrpc": "2.0", **message}).encode()
    pipe.write(b"Content-Length: %d\r\n\r\n%b" % (len(body), body))
    pipe.flush()


def receive(pipe: IO[bytes]) -> dict[str, Any]:
    headers = dict(line.decode().split(": ") for line in iter(pipe.readline, b"\r\n"))
    message: dict[str, Any] = json.loads(pipe.read(int(headers["Content-Length"])))
    return message


def await_finding(pipe: IO[bytes], uri: str, word: str) -> None:
    while True:
        params = receive(pipe).get("params", {})
        if params.get("uri") == uri and word in json.dumps(params.get("diagnostics")):
            return


def median_edit_seconds(binary: str, tree: Path) -> float:
    """Each edit moves a Deployment to another absent Namespace, so the whole set is consulted."""
    file = next(path for path in sorted(tree.glob("*/*")) if "replicas" in path.read_text())
    config = tree / ".kubeorder.yaml"
    config.write_text("version: 1\nsets:\n- paths: [.]\n")
    uri, times = file.as_uri(), []

    def edited(version: int) -> str:
        return file.read_text().replace("  namespace: ", f"  namespace: edit{version}-", 1)

    with subprocess.Popen([binary, "lsp"], stdin=subprocess.PIPE, stdout=subprocess.PIPE) as server:
        assert server.stdin and server.stdout
        start: dict[str, Any] = {"processId": None, "rootUri": tree.as_uri(), "capabilities": {}}
        send(server.stdin, {"id": 1, "method": "initialize", "params": start})
        receive(server.stdout)
        send(server.stdin, {"method": "initialized", "params": {}})
        opened = {"uri": uri, "languageId": "yaml", "version": 0, "text": edited(0)}
        send(server.stdin, {"method": "textDocument/didOpen", "params": {"textDocument": opened}})
        await_finding(server.stdout, uri, "edit0-")
        for version in range(1, EDITS + 1):
            change = {
                "textDocument": {"uri": uri, "version": version},
                "contentChanges": [{"text": edited(version)}],
            }
            began = time.perf_counter()
            send(server.stdin, {"method": "textDocument/didChange", "params": change})
            await_finding(server.stdout, uri, f"edit{version}-")
            times.append(time.perf_counter() - began)
        server.kill()
    config.unlink()
    return statistics.median(times)
