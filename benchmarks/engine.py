"""A running scheduler with Airflow's API, which is all that the speed benchmark needs of one."""

import json
import time
from dataclasses import dataclass, field
from pathlib import Path
from urllib.error import URLError
from urllib.request import ProxyHandler, Request, build_opener

DAG_FILE = Path(__file__).with_name("speed_dags.py")
_DIRECT = build_opener(ProxyHandler({}))


def until(look, timeout=300, every=0.25):
    deadline = time.monotonic() + timeout
    while time.monotonic() < deadline:
        try:
            if found := look():
                return found
        except (URLError, ConnectionError):
            pass
        time.sleep(every)
    raise TimeoutError(f"Waited {timeout} s for {look}")


@dataclass
class Engine:
    url: str
    python: Path
    # The statement that imports its authoring API.
    authoring_import: str
    stamp_file: Path
    environment: dict
    headers: dict = field(default_factory=dict)

    def call(self, path, body=None):
        data = None if body is None else json.dumps(body).encode()
        request = Request(
            self.url + path, data, {"Content-Type": "application/json", **self.headers}
        )
        with _DIRECT.open(request, timeout=60) as reply:
            return json.load(reply)

    def stamps(self, name):
        rows = (line.split() for line in self.stamp_file.read_text().splitlines())
        return [float(moment) for stamped, moment in rows if stamped == name]
