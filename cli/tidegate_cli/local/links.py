"""ministack unzips a function's code and layer for each process that it starts.

That is thousands of files, and most of a cold start. So each bundle is unzipped once, and the
emulator is given a zip of one file, which puts that folder on the path.
"""

import io
import shutil
import zipfile
from pathlib import Path

from tidegate_cli.client.presence import state_folder
from tidegate_cli.local.assembly import Assembly

_HANDLERS = "tidegate_functions"
_LAYER_LINK = "import sys; sys.path.insert(0, {folder!a})\n"
# The real package takes this module's place, on the path and among the imported ones.
_CODE_LINK = """import importlib, os, sys
sys.path[sys.path.index(os.path.dirname(__file__))] = {folder!a}
del sys.modules[__name__]
importlib.import_module(__name__)
"""


def linked_bundles(
    project: Path, assembly: Assembly, *, is_update: bool = False
) -> dict[str, bytes]:
    """What to upload in place of each bundle, by the asset's key.

    An update keeps the earlier folders, since functions go on starting and running from them.
    """
    files = {destination["objectKey"]: file for file, destination in assembly.assets}
    layers, code = set(), set()
    for resource in assembly.template["Resources"].values():
        properties = resource.get("Properties", {})
        if resource["Type"] == "AWS::Lambda::LayerVersion":
            layers.add(properties["Content"]["S3Key"])
        elif str(properties.get("Handler")).startswith(_HANDLERS):
            code.add(properties["Code"]["S3Key"])

    shelf = state_folder(project).resolve() / "unzipped"
    folders = {key: shelf / Path(key).stem for key in layers | code}
    if not is_update:
        for stale in set(shelf.glob("*")) - set(folders.values()):
            shutil.rmtree(stale)

    links = {}
    for key, folder in folders.items():
        if not folder.is_dir():
            # Renamed when it is whole, so that an interrupted one is never used.
            _unzip(files[key], shelf / "draft")
            (shelf / "draft").rename(folder)
        if key in layers:
            text = _LAYER_LINK.format(folder=str(folder / "python"))
            links[key] = _zipped("python/lib/python3/site-packages/layer.pth", text)
        else:
            links[key] = _zipped(f"{_HANDLERS}.py", _CODE_LINK.format(folder=str(folder)))
    return links


def _unzip(file: Path, folder: Path) -> None:
    """As on Lambda, a package's programs stay executable. zipfile alone drops their mode."""
    with zipfile.ZipFile(file) as archive:
        for entry in archive.infolist():
            path = Path(archive.extract(entry, folder))
            if entry.external_attr >> 16 & 0o100:
                path.chmod(0o755)


def _zipped(name: str, text: str) -> bytes:
    content = io.BytesIO()
    with zipfile.ZipFile(content, "w") as archive:
        archive.writestr(name, text)
    return content.getvalue()
