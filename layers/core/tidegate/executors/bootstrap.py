"""A container's command. It fetches the bundles from S3 with nothing but the standard library."""

import hashlib
import hmac
import json
import os
import platform
import shutil
import sys
import tempfile
import time
import urllib.request
import zipfile
from collections.abc import Mapping
from pathlib import Path
from urllib.parse import urlsplit

_TRIES = 4


def credentials(environment: Mapping[str, str]) -> dict[str, str]:
    url = environment.get("AWS_CONTAINER_CREDENTIALS_FULL_URI") or (
        "http://169.254.170.2" + environment["AWS_CONTAINER_CREDENTIALS_RELATIVE_URI"]
    )
    token = environment.get("AWS_CONTAINER_AUTHORIZATION_TOKEN")
    request = urllib.request.Request(url, headers={"Authorization": token} if token else {})
    unproxied = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    with unproxied.open(request, timeout=10) as reply:
        return dict(json.load(reply))


def signed_headers(url: str, keys: Mapping[str, str], region: str, moment: str) -> dict[str, str]:
    """Signature Version 4, for a GET of an S3 object whose key needs no escaping."""
    parts = urlsplit(url)
    empty = hashlib.sha256().hexdigest()
    headers = {
        "host": parts.netloc,
        "x-amz-content-sha256": empty,
        "x-amz-date": moment,
        "x-amz-security-token": keys["Token"],
    }
    names = ";".join(headers)
    lines = [f"{name}:{value}" for name, value in headers.items()]
    request = "\n".join(["GET", parts.path, "", *lines, "", names, empty])
    scope = f"{moment[:8]}/{region}/s3/aws4_request"
    text = f"AWS4-HMAC-SHA256\n{moment}\n{scope}\n{hashlib.sha256(request.encode()).hexdigest()}"
    signature = f"AWS4{keys['SecretAccessKey']}".encode()
    for part in (*scope.split("/"), text):
        signature = hmac.digest(signature, part.encode(), "sha256")
    headers["authorization"] = (
        f"AWS4-HMAC-SHA256 Credential={keys['AccessKeyId']}/{scope}, "
        f"SignedHeaders={names}, Signature={signature.hex()}"
    )
    return headers


def _fetch(url: str, folder: Path) -> None:
    moment = time.strftime("%Y%m%dT%H%M%SZ", time.gmtime())
    headers = signed_headers(url, credentials(os.environ), os.environ["AWS_REGION"], moment)
    request = urllib.request.Request(url, headers=headers)
    with urllib.request.urlopen(request, timeout=60) as reply, tempfile.TemporaryFile() as file:
        shutil.copyfileobj(reply, file)
        with zipfile.ZipFile(file) as archive:
            for entry in archive.infolist():
                Path(archive.extract(entry, folder)).chmod(entry.external_attr >> 16 & 0o777)


def _fetch_patiently(url: str, folder: Path) -> None:
    for pause in range(1, _TRIES):
        try:
            return _fetch(url, folder)
        except (OSError, zipfile.BadZipFile) as error:
            print(f"Fetching {url} again: {error}", file=sys.stderr)
            time.sleep(pause)
    return _fetch(url, folder)


def _start() -> None:
    machine = "arm64" if platform.machine() in ("arm64", "aarch64") else "x86_64"
    found = f"{sys.version_info.major}.{sys.version_info.minor} on {machine}"
    if found != (needed := os.environ["TIDEGATE_PYTHON"]):
        sys.exit(f"The image's python3 is {found}, and the bundles are built for {needed}.")
    root, path = Path(tempfile.mkdtemp()), []
    for number, bundle in enumerate(json.loads(os.environ["TIDEGATE_BUNDLES"])):
        _fetch_patiently(f"{os.environ['TIDEGATE_S3_URL']}/{bundle['object']}", root / str(number))
        path.append(str(root / str(number) / bundle["root"]))
    os.environ["PYTHONPATH"] = os.pathsep.join(filter(None, [*path, os.getenv("PYTHONPATH")]))
    module = ["-m", "tidegate.packages", "tidegate.executors.container"]
    os.execv(sys.executable, [sys.executable, "-P", *module])


if __name__ == "__main__":
    _start()
