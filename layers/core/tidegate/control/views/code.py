"""What the deployed code holds."""

import io
import posixpath
import zipfile
from datetime import datetime
from importlib.util import decode_source
from pathlib import Path

from tidegate.control.services import Services
from tidegate.errors import NotFound
from tidegate.model import codec
from tidegate.model.dags import CurrentRelease
from tidegate.model.manifest import ImportFailure
from tidegate.model.release import code_key
from tidegate.sdk.home.folders import HOME_FILE, Home


def source_of(services: Services, dag_id: str) -> str:
    manifest = services.catalog.deployed().manifest
    if dag_id not in manifest.dags:
        raise NotFound(f"No deployed file defines a DAG {dag_id!r}.")
    archive = _archive(services, manifest.dags[dag_id].code or manifest.code)
    name = posixpath.normpath(f"{_home(archive).dags}/{manifest.dags[dag_id].file}")
    if name not in archive.namelist():
        # The DAG comes in a zip file of its own.
        outer, _, name = name.partition(".zip/")
        archive = zipfile.ZipFile(io.BytesIO(archive.read(f"{outer}.zip")))
    return decode_source(archive.read(name))


def import_failures(services: Services) -> list[tuple[ImportFailure, datetime]]:
    """Each with the time at which the files were last read."""
    if (release := services.store.get(CurrentRelease.at())) is None:
        return []
    failures = services.catalog.manifest(release.manifest).import_errors
    return [(failure, release.registered_at) for failure in failures]


def variables_in_code(services: Services) -> list[str]:
    """The names of those that come from `variables_file`."""
    code = services.catalog.deployed().manifest.code
    return list(_home(_archive(services, code)).file_variables or ()) if code else []


def _archive(services: Services, code: str) -> zipfile.ZipFile:
    return zipfile.ZipFile(io.BytesIO(services.blobs.get(code_key(code))))


def _home(archive: zipfile.ZipFile) -> Home:
    if HOME_FILE in archive.namelist():
        return codec.decode(Home, archive.read(HOME_FILE))
    return Home(root=Path(), dags=".")
