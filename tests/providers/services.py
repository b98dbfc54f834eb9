"""The outside systems that the DAGs talk to, all on loopback.

It prints their connections as one line of JSON, and serves until its input is closed.
"""

import json
import os
import shutil
import signal
import socket
import subprocess
import sys
import tempfile
import threading
import time
from contextlib import ExitStack, contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

from aiosmtpd.controller import Controller
from moto.server import ThreadedMotoServer

HOST = "127.0.0.1"
# Longer than a trigger's slice.
SLOW_SECONDS = 14
received, asked = {}, {}


class Web(BaseHTTPRequestHandler):
    """POST keeps the body under its path, GET lists them, and /ready/* says no twice first."""

    def do_POST(self):
        body = self.rfile.read(int(self.headers.get("Content-Length", 0))).decode()
        received.setdefault(self.path, []).append(body)
        if self.path.startswith("/slow/"):
            time.sleep(SLOW_SECONDS)
        if self.path.startswith("/services/"):
            self.reply(200, "ok")
        else:
            self.reply(200, json.dumps({"ok": True, "took": len(body)}))

    def do_GET(self):
        if self.path.startswith("/ready/"):
            asked[self.path] = asked.get(self.path, 0) + 1
            self.reply(200 if asked[self.path] > 2 else 404, "{}")
        else:
            self.reply(200, json.dumps(received.get(self.path, [])))

    def reply(self, status, text):
        with suppress(ConnectionError):
            self.send_response(status)
            self.send_header("Content-Type", "application/json")
            self.send_header("Content-Length", str(len(text)))
            self.end_headers()
            self.wfile.write(text.encode())

    def log_message(self, *_):
        pass


class Mail:
    async def handle_DATA(self, server, session, envelope):
        for recipient in envelope.rcpt_tos:
            received.setdefault(f"/mail/{recipient}", []).append(envelope.content.decode())
        return "250 OK"


def free_port():
    with socket.socket() as probe:
        probe.bind((HOST, 0))
        return probe.getsockname()[1]


def serve(handler):
    server = ThreadingHTTPServer((HOST, 0), handler)
    threading.Thread(target=server.serve_forever, daemon=True).start()
    return server.server_port


@contextmanager
def postgres():
    # Debian leaves the server's programs off the path.
    initdb = Path(shutil.which("initdb") or max(Path("/usr/lib/postgresql").glob("*/bin/initdb")))
    port = free_port()
    with tempfile.TemporaryDirectory() as data:
        quietly = {"check": True, "stdout": subprocess.DEVNULL, "cwd": data}
        if os.geteuid() == 0:  # Postgres refuses to run as root.
            shutil.chown(data, "nobody")
            quietly["user"] = "nobody"
        create = [initdb, "-D", data, "-U", "shop", "-A", "trust", "-E", "UTF8", "--no-sync"]
        subprocess.run(create, **quietly)
        control = [initdb.with_name("pg_ctl"), "-D", data, "-l", f"{data}/log", "-w"]
        subprocess.run([*control, "-o", f"-h {HOST} -p {port} -k {data}", "start"], **quietly)
        try:
            yield port
        finally:
            subprocess.run([*control, "-m", "immediate", "stop"], **quietly)


def connections(stack):
    web = serve(Web)
    mail = Controller(Mail(), hostname=HOST, port=free_port())
    mail.start()
    aws = ThreadedMotoServer(HOST, 0, verbose=False)
    aws.start()
    return {
        "warehouse": {
            "conn_type": "postgres",
            "host": HOST,
            "port": stack.enter_context(postgres()),
            "login": "shop",
            "password": "made-up-password",
            "schema": "postgres",
        },
        "lake": {
            "conn_type": "aws",
            "login": "test",
            "password": "made-up-key",
            "extra": {
                "region_name": "us-east-1",
                "endpoint_url": f"http://{HOST}:{aws.get_host_and_port()[1]}",
            },
        },
        "web": {"conn_type": "http", "host": HOST, "port": web, "schema": "http"},
        "chat": {
            "conn_type": "slackwebhook",
            "schema": "http",
            "password": "T0/B0/made-up",
            "host": f"{HOST}:{web}/services",
        },
        "slack_default": {
            "conn_type": "slackwebhook",
            "password": f"http://{HOST}:{web}/services/T0/B1/made-up",
        },
        "slack_api_default": {
            "conn_type": "slack",
            "password": "made-up-token",
            "extra": {"base_url": f"http://{HOST}:{web}/slack/"},
        },
        "smtp_default": {
            "conn_type": "smtp",
            "host": HOST,
            "port": mail.port,
            "extra": {"disable_ssl": True, "disable_tls": True, "from_email": "dags@example.com"},
        },
    }


if __name__ == "__main__":
    signal.signal(signal.SIGTERM, lambda *_: sys.exit())
    with ExitStack() as stack:
        found = connections(stack).items()
        print(
            json.dumps({f"AIRFLOW_CONN_{n.upper()}": json.dumps(v) for n, v in found}), flush=True
        )
        sys.stdin.read()
