"""Projects and wheels for the tests to build."""

import json
import textwrap
import zipfile
from dataclasses import replace

from tidegate.model.watchers import EventPattern
from tidegate_infra.plan import make_plan
from tidegate_infra.targets import LAMBDA

SETTINGS = """
stack = "shop"
buckets = ["sales"]

[profiles.big]
memory = 4096
timeout = 60
environment = { MODE = "fast" }
statements = [{ actions = ["athena:GetWorkGroup"], resources = ["arn:aws:athena:*:*:workgroup/a"] }]

[stages.scratch]
keep_data = false
log_retention_days = 7
alert_topic = "arn:aws:sns:eu-west-1:123456789012:on-call"
"""

# A project that uses every executor and every kind of watcher.
FULL_SETTINGS = """
stack = "shop"
buckets = ["sales"]

[console]
hosted = true

[console.identity_provider]
issuer = "https://login.example.com"
client_id = "shop"
client_secret_name = "shop/console"

[airflow.email]
from_email = "Data <data@example.com>"

[profiles]
unused.executor = "container"

[profiles.inside]
subnets = "subnet-0123abcd"
security_groups = "sg-0123abcd"
environment.PYTHONPATH = "/opt/airflow"

[profiles.gpu]
executor = "queue"
environment.DEVICE = "cuda"
statements = [{ actions = "glue:GetTable", resources = "*" }]

[profiles.huge]
executor = "container"
cpu = 3
memory = 20000
image = "210987654321.dkr.ecr.eu-west-1.amazonaws.com/team/etl:1"
subnets = "subnet-0123abcd"
security_groups = "sg-0123abcd"
"""
FULL_SOURCE = """
from tidegate import DAG, Asset, task

with DAG("everywhere"):
    for executor in ("container", "huge", "gpu"):
        task(lambda: None, task_id=executor, executor=executor)()
    places = [Asset("s3://tokyo/売上/"), Asset("s3://tokyo/été/📦/")]
    task(lambda: None, task_id="abroad", outlets=places)()
"""
# All that the CDK or CloudFormation would drop, round or fill in.
AWKWARD_PATTERN = {
    "detail": {
        "owner": [None, "{{resolve:ssm:a}}", "売上"],
        "id": [2**53 + 1],
        "of": {"Ref": ["a"]},
    }
}


def dag_source(number=0):
    return textwrap.dedent(f"""
        from tidegate import DAG, Asset, task

        incoming = Asset("s3://sales/incoming/shop-{number}/", watch=True)
        rates = Asset("s3://finance-rates/daily/{number}", watch=True)
        with DAG("report_{number}", schedule=incoming & rates):
            @task(
                inlets=[Asset("s3://warehouse/customers/{number}")],
                outlets=[Asset("s3://warehouse/reports/{number}")],
            )
            def report():
                pass

            report()
    """)


def write_project(folder, dags=1, settings=SETTINGS, more=""):
    (folder / "dags").mkdir(parents=True, exist_ok=True)
    (folder / "dags" / "reports.py").write_text("".join(map(dag_source, range(dags))) + more)
    (folder / "tidegate.toml").write_text(settings)
    return folder


def write_wheel(folder, name, code="", requires=(), version="1.0", tag="py3-none-any"):
    """A package of one module. Returns its line for requirements.txt."""
    path, info = folder / f"{name}-{version}-{tag}.whl", f"{name}-{version}.dist-info"
    headers = ["Metadata-Version: 2.1", f"Name: {name}", f"Version: {version}"]
    headers += [f"Requires-Dist: {requirement}" for requirement in requires]
    with zipfile.ZipFile(path, "w") as wheel:
        wheel.writestr(f"{name}.py", code)
        wheel.writestr(f"{info}/METADATA", "\n".join(headers) + "\n")
        wheel.writestr(f"{info}/WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: true\n")
        wheel.writestr(f"{info}/RECORD", "")
    return f"./{path.name}"


def full_plan(shop):
    try:
        plan = make_plan(write_project(shop, 1, FULL_SETTINGS, FULL_SOURCE), None, LAMBDA)
    finally:
        write_project(shop)
    erp = '{"source": ["erp"]}'
    patterns = (EventPattern(pattern=erp), EventPattern(pattern=erp, bus="crm"))
    patterns += (EventPattern(pattern=json.dumps(AWKWARD_PATTERN), bus="awkward"),)
    queues = ("uploads", "arn:aws:sqs:eu-west-1:210987654321:orders")
    return replace(plan, shape=replace(plan.shape, patterns=patterns, queues=queues))
