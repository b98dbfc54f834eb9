"""The API over a stack in memory, called with the events that API Gateway sends."""

import json
from datetime import UTC, datetime
from urllib.parse import parse_qs, urlencode

from tidegate.control.jobs.registration import register
from tidegate.memory.clock import VirtualClock
from tidegate.memory.stack import MemoryStack
from tidegate.model import codec
from tidegate.model.conditions import AllOf, OnAsset
from tidegate.model.manifest import (
    AssetRef,
    AssetSchedule,
    AssetSpec,
    DagSpec,
    Graph,
    Manifest,
    S3Watcher,
    TaskRef,
    TaskSpec,
)
from tidegate.model.release import Release
from tidegate_functions.api.app import respond

SALES = AssetRef(name="sales", uri="s3://lake/sales")
RATES = AssetRef(name="rates", uri="rates")
ETL = (
    TaskSpec(task_id="extract", operator="PythonOperator", retries=1),
    TaskSpec(task_id="load", operator="EmptyOperator", upstream=("extract",), outlets=(SALES,)),
)
ONE_TASK = (TaskSpec(task_id="work", operator="PythonOperator"),)
DAGS = {
    "etl": (ETL, {"timezone": "Asia/Seoul", "tags": ("daily", "core"), "display_name": "ETL"}),
    "report": (ONE_TASK, {"assets": AssetSchedule(condition=OnAsset(SALES.id)), "tags": ("core",)}),
    "joined": (
        ONE_TASK,
        {"assets": AssetSchedule(condition=AllOf((OnAsset(SALES.id), OnAsset(RATES.id))))},
    ),
}
ASSETS = (
    AssetSpec(
        ref=SALES,
        producers=(TaskRef(dag_id="etl", task_id="load"),),
        watchers=(S3Watcher(name="uploads", bucket="lake", key="sales"),),
    ),
    AssetSpec(ref=RATES),
)


class Api:
    caller = "arn:aws:sts::123456789012:assumed-role/analyst/kim@example.com"
    # Of a token that the hosted console's gateway has verified, in place of `caller`.
    claims = None

    def __init__(self, stack=None):
        # What each task answers, try by try. Any other try succeeds.
        self.outcomes = {}
        self.clock = VirtualClock(datetime(2026, 3, 1, 12, tzinfo=UTC))
        self.stack = stack or MemoryStack(self.clock, self._work)
        self.services = self.stack.services

    def _work(self, order):
        return self.outcomes.get((order["task_id"], order["try_number"]), {"state": "success"})

    def deploy(self, *dag_ids, assets=ASSETS, **changes):
        graphs, specs = [], {}
        for dag_id in dag_ids:
            tasks, settings = DAGS[dag_id]
            graph = Graph(dag_id=dag_id, file=f"{dag_id}.py", tasks=tasks)
            digest = codec.digest(codec.encode(graph))
            graphs.append(graph)
            specs[dag_id] = DagSpec(
                dag_id=dag_id, file=graph.file, graph=digest, **settings | changes
            )
        manifest = Manifest(code="code", dags=specs, assets=assets)
        register(self.services, Release.of(manifest, graphs, b""))

    def send(self, method, path, body=None, **query):
        """The status and the parsed body. A `body` that is text is sent as it is."""
        values = parse_qs(urlencode(query, doseq=True), keep_blank_values=True)
        event = {
            "resource": "/api/v2/{proxy+}",
            "httpMethod": method,
            "path": f"/api/v2{path}",
            "headers": {"Content-Type": "application/json"},
            "multiValueHeaders": {"Content-Type": ["application/json"]},
            "queryStringParameters": {name: given[-1] for name, given in values.items()} or None,
            "multiValueQueryStringParameters": values or None,
            "requestContext": {"stage": "live", **self._verified()},
            "body": body if body is None or isinstance(body, str) else json.dumps(body),
            "isBase64Encoded": False,
        }
        reply = respond(self.services, event)
        return reply["statusCode"], json.loads(reply["body"] or "null")

    def _verified(self):
        if self.claims:
            return {"identity": {"userArn": None}, "authorizer": {"claims": self.claims}}
        return {"identity": {"userArn": self.caller}}

    def ok(self, method, path, body=None, **query):
        status, reply = self.send(method, path, body, **query)
        assert status == 200, reply
        return reply

    def get(self, path, **query):
        return self.ok("GET", path, **query)

    def pages(self, path, **query):
        page = self.get(path, **query)
        yield page
        while page["next_cursor"]:
            page = self.get(path, cursor=page["next_cursor"], **query)
            yield page

    def trigger(self, dag_id="etl", **body):
        return self.ok("POST", f"/dags/{dag_id}/dagRuns", {"logical_date": None, **body})

    def emit(self, name="sales", **body):
        return self.ok("POST", "/assets/events", {"asset_name": name, **body})
