"""A throw-away Apache Airflow on loopback: LocalExecutor, its default settings, a private Postgres.

Its components are started one by one, because their log servers would bind every interface.
"""

import json
import os
import secrets
import shutil
import signal
import socket
import subprocess
import sys
import tempfile
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from uv import find_uv_bin

from benchmarks.engine import DAG_FILE, Engine, until

PINNED = ("apache-airflow==3.3.2", "psycopg2-binary", "asyncpg")
ENVIRONMENT = Path(__file__).parents[1] / ".tidegate" / "airflow-peer"
COMPONENTS = (
    ["api-server"],
    ["scheduler", "--skip-serve-logs"],
    ["dag-processor"],
    ["triggerer", "--skip-serve-logs"],
)


def _install():
    if not (ENVIRONMENT / "bin" / "airflow").exists():
        uv = find_uv_bin()
        subprocess.run([uv, "venv", "-q", "--clear", "-p", sys.executable, ENVIRONMENT], check=True)
        install = [uv, "pip", "install", "-q", "--compile-bytecode", "-p", ENVIRONMENT]
        subprocess.run([*install, *PINNED], check=True)
    return ENVIRONMENT / "bin"


def _postgres_programs():
    found = [
        os.environ.get("PG_BIN"),
        *sorted(Path("/usr/lib/postgresql").glob("*/bin"), reverse=True),
    ]
    if folder := next(filter(None, found), None):
        return Path(folder)
    raise SystemExit("Airflow needs Postgres. Install it, or name its programs' folder in PG_BIN.")


def _free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


@contextmanager
def _running(home, name, command, stop_with=signal.SIGTERM, **options):
    with (home / f"{name}.log").open("w") as log:
        process = subprocess.Popen(
            command,
            cwd=home,
            stdin=subprocess.DEVNULL,
            stdout=log,
            stderr=log,
            start_new_session=True,
            **options,
        )
    try:
        yield
    finally:
        process.send_signal(stop_with)
        with suppress(subprocess.TimeoutExpired):
            process.wait(15)
        with suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL)


@contextmanager
def _postgres(home):
    programs, data, port = _postgres_programs(), home / "postgres", str(_free_port())
    data.mkdir(mode=0o700)
    # Postgres does not run as root.
    user = {"user": "nobody"} if os.getuid() == 0 else {}
    if user:
        shutil.chown(data, "nobody")
    create = [programs / "initdb", "-D", data, "-U", "airflow", "-A", "trust", "-E", "UTF8"]
    subprocess.run(create, check=True, capture_output=True, cwd=home, **user)
    serve = [programs / "postgres", "-D", data, "-h", "127.0.0.1", "-p", port, "-k", ""]
    with _running(home, "postgres", serve, signal.SIGINT, **user):
        ready = [programs / "pg_isready", "-q", "-h", "127.0.0.1", "-p", port]
        until(lambda: subprocess.run(ready).returncode == 0)
        yield f"postgresql+psycopg2://airflow@127.0.0.1:{port}/postgres"


def _environment(home, programs, port, database):
    url = f"http://127.0.0.1:{port}"
    settings = {
        "CORE__LOAD_EXAMPLES": "False",
        "CORE__EXECUTOR": "LocalExecutor",
        "CORE__DAGS_ARE_PAUSED_AT_CREATION": "False",
        "CORE__HOSTNAME_CALLABLE": "socket.gethostname",
        "CORE__SIMPLE_AUTH_MANAGER_PASSWORDS_FILE": str(home / "passwords.json"),
        "CORE__EXECUTION_API_SERVER_URL": f"{url}/execution/",
        "API__HOST": "127.0.0.1",
        "API__PORT": str(port),
        "API__BASE_URL": url,
        "API_AUTH__JWT_SECRET": secrets.token_hex(32),
        "DATABASE__SQL_ALCHEMY_CONN": database,
    }
    inherited = {k: v for k, v in os.environ.items() if not k.startswith(("AIRFLOW", "AWS_"))}
    return {
        **inherited,
        **{f"AIRFLOW__{name}": value for name, value in settings.items()},
        "AIRFLOW_HOME": str(home),
        "AWS_EC2_METADATA_DISABLED": "true",
        "BENCH_STAMPS": str(home / "stamps"),
        "NO_PROXY": "127.0.0.1",
        "PATH": f"{programs}{os.pathsep}{os.environ['PATH']}",
    }


@contextmanager
def airflow():
    programs, port, password = _install(), _free_port(), secrets.token_hex(12)
    with ExitStack() as stack:
        home = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        home.chmod(0o755)
        (home / "dags").mkdir()
        shutil.copy(DAG_FILE, home / "dags")
        (home / "stamps").touch()
        (home / "passwords.json").write_text(json.dumps({"admin": password}))
        environment = _environment(home, programs, port, stack.enter_context(_postgres(home)))
        migrate = [programs / "airflow", "db", "migrate"]
        subprocess.run(migrate, env=environment, check=True, capture_output=True)
        for component in COMPONENTS:
            command = [programs / "airflow", *component]
            stack.enter_context(_running(home, component[0], command, env=environment))
        engine = Engine(
            url=f"http://127.0.0.1:{port}",
            python=programs / "python",
            authoring_import="from airflow.sdk import dag, task, Asset",
            stamp_file=home / "stamps",
            environment=environment,
        )
        login = {"username": "admin", "password": password}
        token = until(lambda: engine.call("/auth/token", login))["access_token"]
        engine.headers["Authorization"] = f"Bearer {token}"
        until(lambda: engine.call("/api/v2/dags")["total_entries"])
        yield engine
