"""Airflow's `DagBag`, for the tests that a team has written with it."""

import os
import time
from collections import defaultdict
from dataclasses import replace
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import NamedTuple

from tidegate.airflow_compat import airflow_names
from tidegate.errors import Refused
from tidegate.loading.compiler import compile_dags
from tidegate.loading.folder import home_of, ignore_syntax, may_define_dags, modules_in, walk
from tidegate.loading.ignoring import IgnoreFiles
from tidegate.loading.problems import Problems
from tidegate.sdk.definitions import Definitions, Location, collecting
from tidegate.sdk.files.dag_files import defined_dags
from tidegate.sdk.graph.dag import DAG
from tidegate.sdk.graph.operator import BaseOperator
from tidegate.sdk.home.folders import Home, current_home
from tidegate.sdk.home.importing import as_if_new, import_file, read_file
from tidegate.sdk.secrets.lookup import named_in
from tidegate.settings import Settings, load_settings
from tidegate.testing.deployment import Folder, project_around, stored_variables


class FileLoadStat(NamedTuple):
    file: str
    duration: timedelta
    dag_num: int
    task_num: int
    dags: str
    warning_num: int = 0


class DagBag:
    """The files run in this process, so a test's patches and environment apply to them.

    `import_errors` holds the errors of `tidegate check`, by the absolute path of the file.
    """

    def __init__(
        self,
        dag_folder: Folder | None = None,
        include_examples: bool = False,
        safe_mode: bool = True,
        *,
        read_dags_from_db: bool = False,
        collect_dags: bool = True,
        **_of_airflows_own_processes: object,
    ) -> None:
        if read_dags_from_db:
            raise Refused("There is no Airflow database. Leave out read_dags_from_db.")
        home = current_home()
        self.dag_folder = os.fspath(dag_folder or (home.dags_folder if home else "dags"))
        self.dags: dict[str, DAG] = {}
        self.import_errors: dict[str, str] = {}
        self.captured_warnings: dict[str, tuple[str, ...]] = {}
        self.dagbag_stats: list[FileLoadStat] = []
        if collect_dags:
            self.collect_dags(safe_mode=safe_mode)

    @property
    def dag_ids(self) -> list[str]:
        return list(self.dags)

    def size(self) -> int:
        return len(self.dags)

    def get_dag(self, dag_id: str, session: object = None) -> DAG | None:
        return self.dags.get(dag_id)

    def bag_dag(self, dag: DAG, root_dag: DAG | None = None) -> None:
        dag.check_cycle()
        self.dags[dag.dag_id] = dag

    def collect_dags(
        self,
        dag_folder: Folder | None = None,
        only_if_updated: bool = True,
        include_examples: bool = False,
        safe_mode: bool = True,
    ) -> None:
        self.process_file(dag_folder or self.dag_folder, safe_mode=safe_mode)

    def process_file(
        self, filepath: Folder, only_if_updated: bool = True, safe_mode: bool = True
    ) -> list[DAG]:
        """A folder works too."""
        path = Path(filepath).resolve()
        settings, home = _home_around(path)
        wanted = _dag_files(path, settings, safe_mode)
        problems = Problems(home, [home.shown(file) for file in wanted])
        with home.entered(), airflow_names():
            found = [(file, dag) for file in wanted for dag in self._run(file, wanted, problems)]
            named = [(home.file_name(file), dag) for file, dag in found]
            compile_dags(named, "", settings, datetime.now(UTC), problems)
            for task in (task for _, dag in found for task in dag.tasks):
                _read_template_files(task, problems)
        errors = defaultdict(list)
        for error in sorted(problems.errors):
            errors[str(home.root / error.file)].append(str(error))
        self.import_errors |= {file: "\n".join(messages) for file, messages in errors.items()}
        dags = [dag for file, dag in found if str(file) not in errors]
        self.dags |= {dag.dag_id: dag for dag in dags}
        return dags

    def _run(self, file: Path, among: list[Path], problems: Problems) -> list[DAG]:
        definitions, began, dags = Definitions(), time.monotonic(), []
        with as_if_new(file), collecting(definitions):
            try:
                import_file(problems.home, file)
                defined = defined_dags(set(map(str, among)), definitions)
                dags = [dag for path, dag in defined if path == file]
            except (Exception, SystemExit) as error:
                problems.failure(error, Location(str(file), 1))
        for location, message, argument, trail in definitions.refusals:
            with problems.reached_by(trail):
                problems.error(location, message, argument)
        self.dagbag_stats.append(
            FileLoadStat(
                file=f"/{problems.home.file_name(file)}",
                duration=timedelta(seconds=time.monotonic() - began),
                dag_num=len(dags),
                task_num=sum(len(dag.tasks) for dag in dags),
                dags=str([dag.dag_id for dag in dags]),
            )
        )
        return dags

    def dagbag_report(self) -> str:
        return "\n".join(f"{each.file}: {each.dags}, {each.duration}" for each in self.dagbag_stats)


def list_py_file_paths(
    directory: Folder, safe_mode: bool = True, include_examples: bool | None = None
) -> list[str]:
    """Airflow's function, with which a test makes one case of each DAG file."""
    path = Path(directory).resolve()
    return list(map(str, _dag_files(path, _home_around(path)[0], safe_mode)))


def _dag_files(path: Path, settings: Settings, safe_mode: bool) -> list[Path]:
    files = list(walk(path))
    if path.is_dir():
        files = IgnoreFiles(path, ignore_syntax(settings)).scanned(files)
    modules = modules_in(files, nested=False)
    return [file for file in modules if not safe_mode or may_define_dags(read_file(file))]


def _read_template_files(task: BaseOperator, problems: Problems) -> None:
    """As in Airflow, a test then finds the file's text in the field that named it."""
    try:
        task.resolve_template_files()
    except Exception as error:  # `prepare_template` is user code.
        problems.failure(error, task.defined_at)


def _home_around(path: Path) -> tuple[Settings, Home]:
    """As in Airflow, its files also find the variables and connections that the test has set."""
    if project := project_around(path):
        settings = load_settings(project)
        home = home_of(project, settings)
    else:
        folder = path if path.is_dir() else path.parent
        around = current_home()
        settings = load_settings(around.root) if around else Settings()
        home = Home(root=folder, dags=".", options=around.options if around else {})
    return settings, replace(
        home,
        environment_variables=home.environment_variables | named_in(os.environ),
        file_variables=(home.file_variables or {}) | stored_variables(),
    )
