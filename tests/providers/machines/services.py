"""Machines on loopback: Docker's and Kubernetes' APIs, and SSH, SFTP and FTP servers.

It prints their connections as one line of JSON, and serves until its input is closed.
"""

import asyncio
import json
import sys
import tempfile
import threading
from functools import partial
from http.server import ThreadingHTTPServer

import asyncssh
from daemons import Docker, Kubernetes
from pyftpdlib.authorizers import DummyAuthorizer
from pyftpdlib.handlers import FTPHandler
from pyftpdlib.servers import FTPServer

HOST = "127.0.0.1"
USER = {"host": HOST, "login": "shop", "password": "made-up-password"}


class Ssh(asyncssh.SSHServer):
    def password_auth_supported(self):
        return True

    def validate_password(self, username, password):
        return (username, password) == (USER["login"], USER["password"])


def echo(process):
    """It runs nothing, and treats a command as the daemons do."""
    process.stdout.write(process.command)
    process.exit(int(process.command == "false"))


def in_background(server):
    threading.Thread(target=server.serve_forever, daemon=True).start()
    return server.socket.getsockname()[1]


async def serve(folder):
    docker, kubernetes = (
        in_background(ThreadingHTTPServer((HOST, 0), api)) for api in (Docker, Kubernetes)
    )
    FTPHandler.authorizer = DummyAuthorizer()
    FTPHandler.authorizer.add_user(USER["login"], USER["password"], folder, perm="elradfmwMT")
    ssh = await asyncssh.listen(
        HOST,
        0,
        server_factory=Ssh,
        server_host_keys=[asyncssh.generate_private_key("ssh-ed25519")],
        process_factory=echo,
        sftp_factory=partial(asyncssh.SFTPServer, chroot=folder),
    )
    unchecked = {"no_host_key_check": True, "look_for_keys": False}
    cluster = {
        "current-context": "test",
        "clusters": [{"name": "test", "cluster": {"server": f"http://{HOST}:{kubernetes}"}}],
        "contexts": [{"name": "test", "context": {"cluster": "test", "user": "test"}}],
        "users": [{"name": "test", "user": {"token": "made-up-token"}}],
    }
    connections = {
        "ssh_default": {"conn_type": "ssh", "port": ssh.get_port(), "extra": unchecked, **USER},
        "sftp_default": {"conn_type": "sftp", "port": ssh.get_port(), "extra": unchecked, **USER},
        "ftp_default": {
            "conn_type": "ftp",
            "port": in_background(FTPServer((HOST, 0), FTPHandler)),
            **USER,
        },
        "cluster": {"conn_type": "kubernetes", "extra": {"kube_config": json.dumps(cluster)}},
    }
    variables = {f"AIRFLOW_CONN_{name.upper()}": json.dumps(v) for name, v in connections.items()}
    print(json.dumps(variables | {"DOCKER_HOST": f"tcp://{HOST}:{docker}"}), flush=True)
    await asyncio.to_thread(sys.stdin.read)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as files:
        asyncio.run(serve(files))
