"""A Docker daemon and a Kubernetes API, as far as their operators ask. Neither runs anything.

A container or pod prints its command. It fails if that is `false`, and `sleep` takes its time.
"""

import json
import re
import struct
import time
from http.server import BaseHTTPRequestHandler
from urllib.parse import parse_qs, urlsplit

containers, pods = [], {}


class Api(BaseHTTPRequestHandler):
    def answer(self):
        address = urlsplit(self.path)
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        reply = self.reply(address.path, parse_qs(address.query), body and json.loads(body))
        self.send_response(404 if reply is None else 200)
        if not isinstance(reply, bytes):
            self.send_header("Content-Type", "application/json")
        self.end_headers()
        if address.path.endswith("/attach"):
            time.sleep(0.5)  # The client reads on from the bare socket, once it has the headers.
        self.wfile.write(reply if isinstance(reply, bytes) else json.dumps(reply).encode())

    do_GET = do_POST = do_PATCH = do_DELETE = answer

    def log_message(self, *_):
        pass


class Docker(Api):
    def reply(self, path, _query, body):
        if path.endswith("/_ping"):
            return b"OK"
        if path.endswith("/containers/create"):
            containers.append(body["Cmd"])
            return {"Id": f"c{len(containers) - 1}"}
        if not (found := re.search(r"/containers/c(\d+)/?(\w*)", path)):
            return {"ApiVersion": "1.45"} if path.endswith("/version") else [{"Id": "image"}]
        command = containers[int(found[1])]
        line = f"{' '.join(command)}\n".encode()
        return {
            "attach": struct.pack(">BxxxL", 1, len(line)) + line,
            "json": {"Config": {"Tty": False}},
            "wait": {"StatusCode": int(command == ["false"])},
        }.get(found[2], {})


class Kubernetes(Api):
    def reply(self, path, query, body):
        name, _, part = path.partition("/pods")[2].strip("/").partition("/")
        if self.command == "POST":
            name = body["metadata"]["name"]
            pods[name] = body | {"began": time.time()}
        if not name:
            wanted = re.findall(r"([\w.]+)=([\w.-]+)", "".join(query.get("labelSelector", "")))
            listed = pods.values() if path.endswith("/pods") else ()
            found = [p for p in listed if {*wanted} <= p["metadata"]["labels"].items()]
            return {"items": [as_it_is_now(pod) for pod in found], "metadata": {}}
        if name not in pods:
            return None
        if part == "log":
            return f"2026-01-01T00:00:00Z {' '.join(command_of(pods[name]))}\n".encode()
        return as_it_is_now(pods.pop(name) if self.command == "DELETE" else pods[name])


def command_of(pod):
    return pod["spec"]["containers"][0]["command"]


def as_it_is_now(pod):
    command = command_of(pod)
    if command[0] == "sleep" and time.time() < pod["began"] + int(command[1]):
        phase, state = "Running", {"running": {}}
    else:
        phase = "Failed" if command == ["false"] else "Succeeded"
        ending = {"exitCode": int(phase == "Failed"), "finishedAt": "2026-01-01T00:00:01Z"}
        state = {"terminated": ending}
    status = {"name": "base", "image": "", "imageID": "", "ready": True, "restartCount": 0}
    return pod | {"status": {"phase": phase, "containerStatuses": [status | {"state": state}]}}
