import subprocess
import zipfile
from pathlib import Path

from uv import find_uv_bin

REPOSITORY = Path(__file__).parents[1]
# Where each folder of the checkout lies in the wheel.
PLACES = {
    "layers/core/tidegate": "tidegate",
    "functions/tidegate_functions": "tidegate_functions",
    "infra/tidegate_infra": "tidegate_infra",
    "cli/tidegate_cli": "tidegate_cli",
    "examples": "tidegate_cli/example",
}
IGNORED = {"__pycache__", ".tidegate", "cdk.out", ".DS_Store"}


def test_the_wheel_holds_every_file_of_the_packages_the_example_and_the_console(tmp_path):
    subprocess.run([find_uv_bin(), "build", "--wheel", "-o", tmp_path, REPOSITORY], check=True)
    [wheel] = tmp_path.glob("*.whl")
    with zipfile.ZipFile(wheel) as archive:
        held = {name for name in archive.namelist() if ".dist-info/" not in name}
        [metadata] = [
            archive.read(name) for name in archive.namelist() if name.endswith("/METADATA")
        ]

    assert held == {
        f"{place}/{file.relative_to(REPOSITORY / folder).as_posix()}"
        for folder, place in PLACES.items()
        for file in (REPOSITORY / folder).rglob("*")
        if file.is_file() and not IGNORED & set(file.relative_to(REPOSITORY).parts)
    }
    assert {"tidegate/py.typed", "tidegate_cli/example/data/sales.csv"} <= held
    assert any(name.endswith("/index.html") for name in held)
    # The tests' own environment has it through moto, so no sign-in test would miss it.
    assert b"Requires-Dist: cryptography>=41; extra == 'local'" in metadata
