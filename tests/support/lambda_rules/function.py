"""A worker's real bundles, run in Lambda's layout by a Python that has nothing installed."""

import importlib.util
import itertools
import json
import shutil
import subprocess
import venv
import zipfile
from contextlib import contextmanager
from pathlib import Path

import boto3

from tests.support.bench import Bench
from tidegate.aws.table import DynamoStore
from tidegate.model.runs import Run
from tidegate.testing.deployment import environment
from tidegate_cli.local import emulator, sandbox

# What Lambda's Python runtime has besides the standard library.
RUNTIME = ("boto3", "botocore", "s3transfer", "jmespath", "urllib3", "dateutil", "six")


class Storage:
    """A table and a bucket on the emulator. `variables` lead a worker to them."""

    def __init__(self, url, name):
        self.variables = {
            "TIDEGATE_TABLE": name,
            "TIDEGATE_BUCKET": name,
            "TIDEGATE_SECRETS_PREFIX": "/tidegate/shop",
        }
        sandbox.seal(self.variables, url)
        with environment(self.variables):
            session = boto3.Session()
            self._s3, self._bucket = session.client("s3"), name
            self._s3.create_bucket(Bucket=name)
            _create_table(session.client("dynamodb"), name)
            self.store = DynamoStore(name)
            # Its first request settles where it sends them all.
            self.store.get(Run.at("none", "none"))

    def put(self, key, content):
        self._s3.put_object(Bucket=self._bucket, Key=key, Body=content)

    def get(self, key):
        return self._s3.get_object(Bucket=self._bucket, Key=key)["Body"].read()

    def keys(self, prefix):
        listed = self._s3.list_objects_v2(Bucket=self._bucket, Prefix=prefix)
        return [entry["Key"] for entry in listed.get("Contents", ())]


@contextmanager
def storage_in(folder):
    with emulator.launch(folder / "emulator.log", enforce_roles=False) as running:
        running.wait_until_ready()
        yield Storage(running.url, f"worker-{running.port}")


def _create_table(dynamodb, name):
    def keys(index):
        kinds = {"pk": "HASH", "sk": "RANGE"}
        return [{"AttributeName": index + key, "KeyType": kind} for key, kind in kinds.items()]

    indexes = [f"gsi{number}" for number in range(1, 5)]
    dynamodb.create_table(
        TableName=name,
        BillingMode="PAY_PER_REQUEST",
        KeySchema=keys(""),
        AttributeDefinitions=[
            {"AttributeName": key["AttributeName"], "AttributeType": "S"}
            for index in ["", *indexes]
            for key in keys(index)
        ],
        GlobalSecondaryIndexes=[
            {"IndexName": index, "KeySchema": keys(index), "Projection": {"ProjectionType": "ALL"}}
            for index in indexes
        ],
    )


class Function:
    """`root` stands for the root of its file system. Its process starts at the first order."""

    def __init__(self, root, layer, code, variables):
        self.root, self._variables, self._process = root, variables, None
        _unzip(code, root / "var/task")
        _unzip(layer, root / "opt")
        venv.create(root / "var/lang", symlinks=True)
        (root / "var/runtime").mkdir()
        for name in RUNTIME:
            origin = Path(importlib.util.find_spec(name).origin)
            source = origin.parent if origin.name == "__init__.py" else origin
            (root / "var/runtime" / source.name).symlink_to(source)

    def handle(self, order, deadline=None):
        self._process = self._process or self._start()
        print(json.dumps(order), file=self._process.stdin, flush=True)
        reply = self._process.stdout.readline()
        if not reply:
            self.retire()
            raise ChildProcessError((self.root / "output.log").read_text())
        return json.loads(reply)

    def retire(self):
        """The next order finds a cold start, and an empty /tmp."""
        if self._process:
            self._process.communicate()
        self._process = None
        shutil.rmtree(self.root / "tmp", ignore_errors=True)

    def _start(self):
        root = self.root
        (root / "tmp").mkdir(exist_ok=True)
        variables = {
            "_HANDLER": "tidegate_functions.worker.handler",
            "LAMBDA_TASK_ROOT": f"{root}/var/task",
            "LAMBDA_RUNTIME_DIR": f"{root}/var/runtime",
            "PATH": f"{root}/var/lang/bin:/usr/bin:/bin",
            "TMPDIR": f"{root}/tmp",
            "LANG": "C.UTF-8",
        } | self._variables
        if path := variables.get("PYTHONPATH"):
            variables["PYTHONPATH"] = ":".join(f"{root}{each}" for each in path.split(":"))
        with (root / "output.log").open("w") as log:
            return subprocess.Popen(
                [root / "var/lang/bin/python", "-P", Path(__file__).with_name("bootstrap.py")],
                cwd=root / "var/task",
                env=variables,
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=log,
                text=True,
            )


def _unzip(bundle, folder):
    with zipfile.ZipFile(bundle) as archive:
        for entry in archive.infolist():
            Path(archive.extract(entry, folder)).chmod(entry.external_attr >> 16)


class FunctionBench(Bench):
    """Its worker is a function. `parts` are the packages that a deploy would copy."""

    runs_of_all = itertools.count()

    def __init__(self, function, storage, release, parts=()):
        self.worker, self.store, self.blobs = function, storage.store, storage
        # Several benches may share the table.
        self.runs = next(self.runs_of_all) * 1000
        self.deploy(release)
        for part in parts:
            storage.put(f"releases/packages/{part.name}", part.read_bytes())
