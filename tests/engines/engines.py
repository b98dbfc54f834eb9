"""Two implementations of Step Functions, besides local mode's. Each yields its environment."""

import os
import socket
import time
from contextlib import contextmanager

from tidegate_cli.local.keeper import kept

START_SECONDS = 120


@contextmanager
def moto_engine(lambda_url):
    # Of all that moto serves in this process, only Lambda would need Docker.
    yield {"AWS_ENDPOINT_URL_LAMBDA": lambda_url}


@contextmanager
def localstack_engine(lambda_url, python, folder):
    port = _free_port()
    address = f"127.0.0.1:{port}"
    environment = os.environ | {
        # The default server listens on every interface.
        "GATEWAY_SERVER": "hypercorn",
        "GATEWAY_LISTEN": address,
        "LOCALSTACK_HOST": address,
        "FILESYSTEM_ROOT": str(folder),
        "SERVICES": "stepfunctions,events,iam,sts",
        # It downloads nothing, reports nothing and does not look for Docker.
        "DISABLE_EVENTS": "1",
        "SKIP_SSL_CERT_DOWNLOAD": "1",
        "API_ENDPOINT": f"http://127.0.0.1:{_free_port()}",
        "DNS_ADDRESS": "0",
        "OVERRIDE_IN_DOCKER": "0",
        "DOCKER_BRIDGE_IP": "127.0.0.1",
        "DOCKER_CMD": "false",
        # Only in this mode does it call another service at the address given.
        "DISTRIBUTED_MODE": "1",
        "AWS_ENDPOINT_URL": f"http://{address}",
        "AWS_ENDPOINT_URL_LAMBDA": lambda_url,
    }
    command = [python, "-P", "-m", "localstack.runtime.main"]
    log = folder / "localstack.log"
    with (
        log.open("wb") as stream,
        kept(command, env=environment, stdout=stream, stderr=stream) as process,
    ):
        deadline = time.monotonic() + START_SECONDS
        while "Ready." not in log.read_text():
            assert process.poll() is None and time.monotonic() < deadline, log.read_text()
            time.sleep(0.2)
        yield {"AWS_ENDPOINT_URL_SFN": f"http://{address}"}


def _free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]
