import os
import subprocess
import sys
import zipfile

from tidegate.packages.archives import Index, part_name
from tidegate.packages.shelf import SHELF_VARIABLE

# The bundle's own, which reads the one part from beside itself.
BOTO3 = """
from pathlib import Path
from types import SimpleNamespace

def client(service):
    part = Path(__file__).with_name("part.zip")
    return SimpleNamespace(get_object=lambda Bucket, Key: {"Body": part.open("rb")})
"""
WORKER = """
import os, shutil
from tidegate.packages.shelf import shelf
from tidegate.packages.startup import prepare_worker, restock

prepare_worker()
shutil.rmtree(shelf())
restock()
import large
assert os.path.isdir(os.environ["HOME"])
"""


def test_fetched_packages_and_the_home_are_back_after_a_task_has_emptied_tmp(tmp_path):
    (tmp_path / "boto3.py").write_text(BOTO3)
    with zipfile.ZipFile(tmp_path / "part.zip", "w") as part:
        part.writestr("large.py", "")
    with (tmp_path / "part.zip").open("rb") as part:
        Index(requirements=[part_name(part)]).write(tmp_path)
    environment = os.environ | {
        "PYTHONPATH": str(tmp_path),
        "HOME": str(tmp_path / "none"),
        "TIDEGATE_BUCKET": "bucket",
        SHELF_VARIABLE: str(tmp_path / "shelf"),
    }
    subprocess.run([sys.executable, "-c", WORKER], env=environment, check=True)
