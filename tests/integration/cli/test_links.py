import io
import json
import subprocess
import sys
import zipfile

from tidegate_cli.local.assembly import Assembly
from tidegate_cli.local.links import linked_bundles

# How ministack sets up the path of a function's process.
START = """import os, site, sys
sys.path.insert(0, os.path.abspath("code"))
site.addsitedir("layer/python/lib/python3/site-packages")
import tidegate_functions.worker"""


def assembly_of(folder, said):
    bundles = {
        "layer.zip": {"python/tidegate.py": "NAME = 'layer'"},
        f"{said}.zip": {
            "required.py": f"NAME = {said!r}",
            "tidegate_functions/__init__.py": "",
            "tidegate_functions/worker.py": "import required as r, tidegate as t\n"
            "print(t.NAME, r.NAME)",
        },
    }
    for key, files in bundles.items():
        with zipfile.ZipFile(folder / key, "w") as archive:
            for name, text in files.items():
                archive.writestr(name, text)
    assets = {
        key: {"source": {"path": key}, "destinations": {"": {"objectKey": key}}} for key in bundles
    }
    function = {"Handler": "tidegate_functions.worker.handler", "Code": {"S3Key": f"{said}.zip"}}
    resources = {
        "Layer": {
            "Type": "AWS::Lambda::LayerVersion",
            "Properties": {"Content": {"S3Key": "layer.zip"}},
        },
        "Worker": {"Type": "AWS::Lambda::Function", "Properties": function},
    }
    (folder / "s.assets.json").write_text(json.dumps({"files": assets}))
    (folder / "s.template.json").write_text(json.dumps({"Resources": resources}))
    return Assembly(folder, "s")


def test_a_function_imports_the_latest_bundles_through_their_links(tmp_path):
    project = tmp_path / "café 'x'"
    linked_bundles(project, assembly_of(tmp_path, "old"))

    links = linked_bundles(project, assembly_of(tmp_path, "new"))

    zipfile.ZipFile(io.BytesIO(links["layer.zip"])).extractall(tmp_path / "layer")
    zipfile.ZipFile(io.BytesIO(links["new.zip"])).extractall(tmp_path / "code")
    said = subprocess.check_output([sys.executable, "-S", "-c", START], cwd=tmp_path, text=True)
    assert said == "layer new\n"
    assert {each.name for each in (project / ".tidegate/unzipped").iterdir()} == {"layer", "new"}


def test_a_function_that_starts_during_an_update_still_has_its_bundle(tmp_path):
    links = linked_bundles(tmp_path, assembly_of(tmp_path, "old"))

    linked_bundles(tmp_path, assembly_of(tmp_path, "new"), is_update=True)

    zipfile.ZipFile(io.BytesIO(links["layer.zip"])).extractall(tmp_path / "layer")
    zipfile.ZipFile(io.BytesIO(links["old.zip"])).extractall(tmp_path / "code")
    said = subprocess.check_output([sys.executable, "-S", "-c", START], cwd=tmp_path, text=True)
    assert said == "layer old\n"


def test_a_packages_program_can_be_started(tmp_path):
    assembly = assembly_of(tmp_path, "code")
    program = zipfile.ZipInfo("bin/tool")
    program.external_attr = 0o100755 << 16
    with zipfile.ZipFile(tmp_path / "code.zip", "a") as archive:
        archive.writestr(program, "#!/bin/sh\necho started")

    linked_bundles(tmp_path, assembly)

    assert subprocess.check_output([tmp_path / ".tidegate/unzipped/code/bin/tool"]) == b"started\n"
