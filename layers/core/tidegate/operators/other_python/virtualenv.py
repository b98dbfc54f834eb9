"""A task whose function runs with requirements of its own."""

import re
import sys
from collections.abc import Iterable, Sequence
from functools import partial
from pathlib import Path
from typing import Any
from urllib.parse import quote, urlsplit

from tidegate.errors import Invalid
from tidegate.model.virtualenvs import virtualenv_key
from tidegate.operators.other_python.calling import (
    Interpreter,
    OtherPythonOperator,
    own_requirements,
)
from tidegate.operators.other_python.hosting import run_logged
from tidegate.packages import virtualenvs
from tidegate.packages.archives import fetched, find_bundle
from tidegate.packages.shelf import shelved
from tidegate.sdk.context import Context
from tidegate.sdk.graph.branching import BaseBranchOperator, Branches
from tidegate.sdk.home.folders import current_home
from tidegate.sdk.secrets.connections import Connection

_WITHOUT_EFFECT = {
    *("--no-cache-dir", "--no-cache", "--quiet", "-q", "--verbose", "-v", "--upgrade", "-U"),
    *("--disable-pip-version-check", "--no-warn-script-location", "--prefer-binary"),
}


class PythonVirtualenvOperator(OtherPythonOperator):
    template_fields: Sequence[str] = (
        *OtherPythonOperator.template_fields,
        *("requirements", "index_urls", "index_urls_from_connection_ids", "venv_cache_path"),
    )
    template_ext: Sequence[str] = (".txt",)

    def __init__(
        self,
        *,
        requirements: Iterable[str] | str | None = None,
        python_version: str | None = None,
        system_site_packages: bool = True,
        pip_install_options: Sequence[str] | None = None,
        index_urls: Iterable[str] | str | None = None,
        index_urls_from_connection_ids: Iterable[str] | str | None = None,
        venv_cache_path: str | Path | None = None,
        **kwargs: Any,
    ) -> None:
        if python_version is not None and not re.fullmatch(
            r"3(\.\d+)*", repr(python_version)[1:-1]
        ):
            raise Invalid(f'python_version is text such as "3.13", not {python_version!r}.')
        super().__init__(**kwargs)
        self.requirements = listed(requirements)
        self.python_version = python_version
        self.system_site_packages = system_site_packages
        self.pip_install_options = pip_install_options
        self.index_urls = None if index_urls is None else listed(index_urls)
        self.index_urls_from_connection_ids = listed(index_urls_from_connection_ids)
        self.venv_cache_path = venv_cache_path

    def interpreter(self, folder: Path) -> Interpreter:
        python = self._base_python()
        private = [_index_of(name) for name in listed(self.index_urls_from_connection_ids)]
        indexes = [*(self.index_urls or ()), *private] if private else self.index_urls
        lines = requirement_lines(self.requirements, indexes)
        packages = self._packages(lines, python, folder) if lines else None
        is_own = python == sys.executable
        shares = is_own and (self.system_site_packages or virtualenvs.names_airflow(lines))
        beside = virtualenvs.own_packages() if shares else []
        path = virtualenvs.create(folder / "venv", python, packages, beside)
        pinned = (str(packages), *own_requirements()) if packages else own_requirements()
        return Interpreter(path, is_own, shares, pinned)

    def _base_python(self) -> str:
        wanted, own = self.python_version, virtualenvs.own_version()
        if not wanted or virtualenvs.is_version(wanted, own):
            return sys.executable
        if not (found := virtualenvs.find_python(wanted)):
            self.log.warning("This worker has no Python %s, so the function gets %s", wanted, own)
        return found or sys.executable

    def _packages(self, lines: Sequence[str], python: str, folder: Path) -> Path:
        options = effective_options(self.pip_install_options)
        deployed = find_bundle()[1].virtualenvs.get(virtualenv_key(lines))
        if deployed is not None and python == sys.executable and not options:
            self.log.info("Using the virtualenv that the deploy has built")
            return fetched(deployed)
        home = current_home()
        run = partial(run_logged, cwd=home.root if home else None)
        install = partial(virtualenvs.install, lines, options, python, run=run)
        if self.venv_cache_path:
            return shelved(virtualenv_key([*lines, " ".join([python, *options])]), install)
        (packages := folder / "packages").mkdir()
        install(packages)
        return packages


class BranchPythonVirtualenvOperator(BaseBranchOperator, PythonVirtualenvOperator):
    """The function returns the ids of the tasks or groups to follow."""

    def choose_branch(self, context: Context) -> Branches:
        branches: Branches = PythonVirtualenvOperator.execute(self, context)
        return branches


def listed(value: Any) -> list[Any]:
    """Anything but a plain collection is one item, such as a text or another task's result."""
    return list(value or ()) if isinstance(value, list | tuple | set | None) else [value]


def requirement_lines(requirements: Iterable[Any], index_urls: Sequence[str] | None) -> list[str]:
    """As a requirements file would have them. Each item may be the text of a whole file."""
    text = "\n".join(str(each) for item in requirements for each in listed(item))
    uncommented = re.sub(r"(?m)(^|\s)#.*", "", text.replace("\ufeff", ""))
    lines = [*filter(None, map(str.strip, re.sub(r"\\\r?\n", " ", uncommented).splitlines()))]
    if not lines or index_urls is None:
        return lines
    indexes = [f"--{'extra-' * bool(n)}index-url {url}" for n, url in enumerate(index_urls)]
    return [*(indexes or ["--no-index"]), *lines]


def effective_options(pip_install_options: Iterable[str] | None) -> list[str]:
    return [option for option in pip_install_options or () if option not in _WITHOUT_EFFECT]


def _index_of(conn_id: str) -> str:
    connection = Connection.get(conn_id)
    url = urlsplit(connection.host or "")
    secret = (quote(part, safe="") for part in (connection.login, connection.password) if part)
    return url._replace(netloc="@".join(filter(None, [":".join(secret), url.netloc]))).geturl()
