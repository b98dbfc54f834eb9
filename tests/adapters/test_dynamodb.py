"""What only DynamoDB does. A server of our own gives the errors that no emulator raises."""

import json
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import boto3
import pytest
from pynamodb.exceptions import TransactWriteError

from tests.support.world import START
from tidegate.aws.table import DynamoStore
from tidegate.errors import Refused
from tidegate.model.dags import CurrentRelease
from tidegate.model.jobs import Evaluate, Job
from tidegate.model.record import Index
from tidegate.ports import Conflict, Put


def job(job_id, **details):
    return Job(id=job_id, work=Evaluate(dag_id="d"), due_at=START, **details)


@pytest.fixture
def failing_with(monkeypatch):
    reply = {}

    class Failing(BaseHTTPRequestHandler):
        def do_POST(self):
            self.rfile.read(int(self.headers["Content-Length"]))
            self.send_response(400)
            self.end_headers()
            self.wfile.write(json.dumps(reply).encode())

    with HTTPServer(("127.0.0.1", 0), Failing) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        monkeypatch.setenv("AWS_ENDPOINT_URL_DYNAMODB", f"http://127.0.0.1:{server.server_port}")

        def store(error, *reasons):
            reply.update(__type=f"com.amazonaws.dynamodb.v20120810#{error}", message="no")
            reply["CancellationReasons"] = [{"Code": reason} for reason in reasons]
            return DynamoStore("table")

        yield store
        server.shutdown()


@pytest.mark.parametrize("reason", ["TransactionConflict", "ThrottlingError"])
def test_a_transaction_cancelled_by_contention_is_a_conflict(failing_with, reason):
    store = failing_with("TransactionCanceledException", "None", reason)
    with pytest.raises(Conflict):
        store.commit([Put(job("1")), Put(job("2"))])


def test_a_lone_write_that_races_a_transaction_is_a_conflict(failing_with):
    with pytest.raises(Conflict):
        failing_with("TransactionConflictException").commit([Put(job("1"))])


def test_a_transaction_cancelled_for_good_is_not_tried_again(failing_with):
    store = failing_with("TransactionCanceledException", "None", "ValidationError")
    with pytest.raises(TransactWriteError):
        store.commit([Put(job("1")), Put(job("2"))])


def test_only_a_streamed_job_has_what_the_streams_filter_asks_for(table):
    DynamoStore(table).commit([Put(job("1")), Put(job("2", streamed=False))])
    items = boto3.resource("dynamodb").Table(table).scan()["Items"]
    assert {item["pk"]: (item["kind"], item.get("streamed"), item["format"]) for item in items} == {
        "job#1": ("job", "yes", 1),
        "job#2": ("job", None, 1),
    }


def test_an_item_of_a_later_format_is_refused_and_not_misread(table):
    item = {"pk": "release", "sk": "release", "kind": "release", "version": 1, "body": "{}"}
    boto3.resource("dynamodb").Table(table).put_item(Item={**item, "format": 99})
    with pytest.raises(Refused, match="newer Tidegate"):
        DynamoStore(table).get(CurrentRelease.at())


def test_an_unreadable_item_does_not_hide_the_rest_of_its_listing(table):
    store = DynamoStore(table)
    store.commit([Put(job("1"))])
    items = boto3.resource("dynamodb").Table(table)
    [item] = items.scan()["Items"]
    items.put_item(Item=item | {"pk": "job#damaged", "gsi3sk": "2020", "body": "{"})
    assert [each.id for each in store.listed(Job, Index.OVERDUE, item["gsi3pk"])] == ["1"]
