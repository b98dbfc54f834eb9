"""The process that imports the DAG files. It talks to its parent through files in one folder."""

import faulthandler
import os
import sys
from pathlib import Path

from tidegate.airflow_compat import airflow_names
from tidegate.loading.exchange import ANSWER, CURRENT_FILE, LAST_WORDS, REQUEST, Request
from tidegate.loading.loader import Loader
from tidegate.loading.unshipped import Unshipped
from tidegate.model import codec
from tidegate.packages.startup import variables_for
from tidegate.settings import DEFAULT_PROFILE

# A file that is past its time is interrupted. If that does not end it, or if the packages that it
# imports take this many times as long, the process ends.
_PATIENCE = 8


def main(exchange: Path) -> None:
    request = codec.decode(Request, (exchange / REQUEST).read_bytes())
    sys.path[:0] = map(str, request.extra_path)
    # As in a worker, a file may start its packages' programs, as cosmos does dbt.
    os.environ["PATH"] = os.pathsep.join([str(Path(sys.executable).parent), *os.get_exec_path()])
    for folder in reversed(request.extra_path):
        os.environ.update(variables_for(folder, os.environ))
    os.environ.update(request.settings.profiles[DEFAULT_PROFILE].environment)
    Unshipped(request.home).guard()
    loader = Loader(request)
    with (exchange / LAST_WORDS).open("w") as last_words, request.home.entered(), airflow_names():
        faulthandler.enable(last_words, all_threads=False)
        for file in loader.files:
            (exchange / CURRENT_FILE).write_text(file, encoding="utf-8")
            seconds = request.import_seconds * _PATIENCE
            faulthandler.dump_traceback_later(seconds, exit=True, file=last_words)
            loader.run(file)
        faulthandler.cancel_dump_traceback_later()
        (exchange / CURRENT_FILE).unlink(missing_ok=True)
        (exchange / ANSWER).write_bytes(codec.encode(loader.answer()))


if __name__ == "__main__":
    main(Path(sys.argv[1]))
    # Threads and exit handlers that DAG files left behind must not keep the parent waiting.
    os._exit(0)
