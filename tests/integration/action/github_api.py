"""Runs a command beside a stand-in for the issue comments of GitHub's REST API.

Usage: github_api.py STATE COMMAND...

It is meant for a network namespace of its own. STATE is a JSON file with `comments`, and with
`may_write`, which is false for the token of a pull request from a fork. The comments are written back.
"""

import fcntl
import json
import re
import socket
import struct
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path
from urllib.parse import parse_qs, urlsplit

PORT = 8080
MAX_BODY_CHARACTERS = 65_536
NOT_ACCESSIBLE = {"message": "Resource not accessible by integration"}
OF_PULL_REQUEST = re.compile(r"/repos/[^/]+/[^/]+/issues/7/comments")
ONE_COMMENT = re.compile(r"/repos/[^/]+/[^/]+/issues/comments/(\d+)")

state_file = Path(sys.argv[1])
state = json.loads(state_file.read_text())
comments = state["comments"]


class Handler(BaseHTTPRequestHandler):
    def respond(self):
        status, answer = self.answer()
        body = json.dumps(answer).encode()
        self.send_response(status)
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    do_GET = do_POST = do_PATCH = respond

    def answer(self):
        url = urlsplit(self.path)
        sent = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        if self.headers["Authorization"] != "Bearer workflow-token":
            return 401, {"message": "Bad credentials"}
        if self.command == "GET" and OF_PULL_REQUEST.fullmatch(url.path):
            query = parse_qs(url.query)
            size = min(int(query.get("per_page", [30])[0]), 100)
            start = (int(query.get("page", [1])[0]) - 1) * size
            return 200, comments[start : start + size]
        if url.path == "/user" or not state["may_write"]:
            return 403, NOT_ACCESSIBLE
        body = json.loads(sent)["body"]
        if len(body) > MAX_BODY_CHARACTERS:
            return 422, {"message": "Validation Failed"}
        if self.command == "POST" and OF_PULL_REQUEST.fullmatch(url.path):
            author = {"login": "github-actions[bot]", "type": "Bot"}
            comments.append({"id": len(comments) + 1, "body": body, "user": author})
            return 201, comments[-1]
        if self.command == "PATCH" and (found := ONE_COMMENT.fullmatch(url.path)):
            for comment in comments:
                if comment["id"] == int(found[1]):
                    comment["body"] = body
                    return 200, comment
        return 404, {"message": "Not Found"}

    def log_message(self, *_):
        pass


def bring_up_loopback():
    set_flags, is_up = 0x8914, 1
    with socket.socket() as handle:
        fcntl.ioctl(handle, set_flags, struct.pack("16sH22x", b"lo", is_up))


bring_up_loopback()
server = HTTPServer(("127.0.0.1", PORT), Handler)
threading.Thread(target=server.serve_forever, daemon=True).start()
status = subprocess.run(sys.argv[2:], check=False).returncode
state_file.write_text(json.dumps(state))
sys.exit(status)
