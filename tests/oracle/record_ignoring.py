"""Records which files a real Airflow scans under each of some `.airflowignore` files.

    PATH/TO/airflow/bin/python tests/oracle/record_ignoring.py

Run it with Airflow 2 and with Airflow 3. Each replaces its own answers in ignoring.json.
Give Airflow 2 pathspec 0.12.1: with version 1, it takes `!*/` to match nothing.
"""

import json
import random
import tempfile
from pathlib import Path

import airflow

try:
    from airflow._shared.module_loading.file_discovery import find_path_from_directory
except ImportError:
    from airflow.utils.file import find_path_from_directory

ANSWERS = Path(__file__).with_name("ignoring.json")
FILES = [
    f"{folder}{name}.py"
    for folder in ("", "a/", "a/b/", "a/old/", "old/", "old/a/")
    for name in ("x", "test_x", "old")
]
PATTERNS = {
    "glob": [
        *("old", "old/", "/old", "/old/", "a/b", "a/b/", "a/*", "a/**", "**/old", "**/x.py", "*"),
        *("*.py", "test_*", "/x.py", "b/x.py", "a/**/x.py", "?.py", "[xy].py", "old*", "b # why"),
        *("!x.py", "!old", "!old/", "!a/", "!a/b/x.py", "!*/", "!test_*", "!/x.py", "./a"),
    ],
    "regexp": [
        *("old", "^old", "old/", "old$", "a/b", "^a/", r"x\.py$", "test_.*", "^x", "*.py", "b"),
        *("!x", "a/.*/x", "^b", "b # why", "(old|b)/x", "./a"),
    ],
}


def scanned(ignore_files, syntax):
    with tempfile.TemporaryDirectory() as folder:
        for name, text in (dict.fromkeys(FILES, "") | ignore_files).items():
            Path(folder, name).parent.mkdir(parents=True, exist_ok=True)
            Path(folder, name).write_text(text)
        found = set(find_path_from_directory(folder, ".airflowignore", syntax))
        return "".join(str(int(f"{folder}/{name}" in found)) for name in FILES)


def cases(patterns):
    draw = random.Random(0)
    for place in (".airflowignore", "a/.airflowignore"):
        yield from ({place: pattern} for pattern in patterns)
    for _ in range(len(patterns) * 3):
        top, inner = draw.sample(patterns, 3), draw.sample(patterns, draw.randrange(3))
        yield {".airflowignore": "\n".join(top), "a/.airflowignore": "\n".join(inner)}


answers = json.loads(ANSWERS.read_text()) if ANSWERS.exists() else {"files": FILES}
for syntax, patterns in PATTERNS.items():
    answers[f"airflow{airflow.__version__[0]} {syntax}"] = [
        [case, scanned(case, syntax)] for case in cases(patterns)
    ]
ANSWERS.write_text(json.dumps(answers).replace("], [{", "],\n[{") + "\n")
