"""`tidegate dev` itself. These tests edit and stop their stacks, so they do not share one."""

import json
import re
import signal
import socket
import subprocess
from concurrent.futures import ThreadPoolExecutor
from urllib.parse import urlsplit

import pytest

from tests.e2e.harness import client, running_dev, tidegate, wait_until
from tidegate_cli.local import emulator

pytestmark = pytest.mark.slow


def write_dag(project, dag_id, returns, schedule="None"):
    (project / "dags" / f"{dag_id}.py").write_text(
        "from airflow.sdk import DAG, Asset, task\n"
        f"with DAG({dag_id!r}, schedule={schedule}):\n"
        f"    task(lambda: {returns}, task_id='answer')()\n"
    )


@pytest.fixture
def project(tmp_path):
    # The folder names the stack, and with one name these tests share a synthesized template.
    project = tmp_path / "edited"
    (project / "dags").mkdir(parents=True)
    write_dag(project, "kept", 1)
    return project


def answer_of(stack, dag_id):
    run = stack.trigger(dag_id)
    stack.wait_until(lambda: stack.of_run(run)["state"] == "success", f"a run of {dag_id}")
    return stack.returned(run, "answer")


def listens(url):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", urlsplit(url).port)) == 0


def descendants(pid):
    table = subprocess.check_output(["ps", "-A", "-o", "pid=,ppid="], text=True).splitlines()
    parents = dict(map(int, row.split()) for row in table)
    found = [pid]
    for parent in found:
        found += [child for child in parents if parents[child] == parent]
    return found[1:]


def alive(pids):
    command = ["ps", "-o", "stat=", "-p", ",".join(map(str, pids))]
    states = subprocess.run(command, capture_output=True, text=True).stdout.split()
    return [state for state in states if not state.startswith("Z")]


def test_edits_add_change_and_retire_dags_and_keep_their_history(project):
    write_dag(project, "retired", 2)
    with running_dev(project, "--no-sweep") as dev:
        stack = dev.stack
        assert (answer_of(stack, "kept"), answer_of(stack, "retired")) == (1, 2)

        dev.edit(lambda: write_dag(project, "added", 3))
        dev.edit(lambda: write_dag(project, "kept", 4))
        dev.edit((project / "dags/retired.py").unlink)

        assert [dag["dag_id"] for dag in stack.api.get("/dags")["dags"]] == ["added", "kept"]
        assert (answer_of(stack, "added"), answer_of(stack, "kept")) == (3, 4)
        assert [stack.returned(run, "answer") for run in stack.runs("kept")] == [1, 4]
        assert [run["state"] for run in stack.runs("retired")] == ["success"]
        assert dev.output().count("Deploying") == 1

        dev.edit(lambda: write_dag(project, "kept", "5 +"))
        dev.edit(lambda: write_dag(project, "added", 6))

        assert "dags/kept.py:3: SyntaxError" in dev.output()
        assert (answer_of(stack, "added"), answer_of(stack, "kept")) == (6, 4)
        [error] = stack.api.get("/importErrors")["import_errors"]
        assert (error["filename"], error["line"]) == ("dags/kept.py", 3)

        dev.edit(lambda: write_dag(project, "kept", 7))

        assert stack.api.get("/importErrors")["total_entries"] == 0


def test_variables_that_are_imported_or_set_by_a_task_outlive_dev(project):
    counts = "[V.set('n', int(V.get('n')) + 1), V.get('n'), C.get('db').host][1:]"
    write_dag(project, "kept", counts)
    source = project / "dags/kept.py"
    source.write_text(
        "from airflow.sdk import Connection as C, Variable as V\n" + source.read_text()
    )
    (project / "dags/broken.py").write_text("from airflow.sdk import DAG,\n")
    (project / "v.json").write_text('{"n": 1}')
    (project / "c.env").write_text("db=postgres://me:swordfish@warehouse\n")
    with running_dev(project, "--no-sweep") as dev:
        tidegate("variables", "import", "v.json", cwd=project, check=True)
        tidegate("connections", "import", "c.env", cwd=project, check=True)
        assert answer_of(dev.stack, "kept") == ["2", "warehouse"]
    with running_dev(project, "--no-sweep") as dev:
        assert answer_of(dev.stack, "kept") == ["3", "warehouse"]
        [listed] = dev.stack.api.get("/ui/connections")["entries"]
        assert (listed["name"], listed["kept_in"]) == ("db", "Parameter Store")
    assert (project / ".tidegate/secrets.json").stat().st_mode & 0o777 == 0o600


def test_an_event_that_comes_while_its_consumer_is_broken_gives_one_run(project):
    write_dag(project, "consumer", 2, "Asset('a')")
    with running_dev(project, "--no-sweep") as dev:
        stack = dev.stack
        dev.edit(lambda: write_dag(project, "consumer", "3 +", "Asset('a')"))

        event = stack.emit("a")
        [run] = stack.wait_for_runs("consumer", 1)
        dev.edit(lambda: write_dag(project, "consumer", 4, "Asset('a')"))

        assert stack.returned(run, "answer") == 2
        assert [each["dag_run_id"] for each in stack.runs("consumer")] == [run["dag_run_id"]]
        assert [each["state"] for each in stack.deliveries(event).values()] == ["consumed"]


def test_a_new_watcher_updates_the_stack_and_keeps_the_buckets_other_notifications(project):
    with (
        emulator.launch(project / "emulator.log") as aws,
        running_dev_on(aws, project) as dev,
    ):
        stack, sqs = dev.stack, client("sqs", aws.url)
        assert answer_of(stack, "kept") == 1
        from_s3 = {
            "Effect": "Allow",
            "Principal": {"Service": "s3.amazonaws.com"},
            "Action": "sqs:SendMessage",
            "Resource": "*",
        }
        policy = json.dumps({"Version": "2012-10-17", "Statement": [from_s3]})
        queue = sqs.create_queue(QueueName="theirs", Attributes={"Policy": policy})["QueueUrl"]
        arn = sqs.get_queue_attributes(QueueUrl=queue, AttributeNames=["QueueArn"])["Attributes"]
        theirs = {"Id": "theirs", "QueueArn": arn["QueueArn"], "Events": ["s3:ObjectCreated:*"]}
        stack.s3.create_bucket(Bucket="existing")
        stack.s3.put_bucket_notification_configuration(
            Bucket="existing",
            NotificationConfiguration={"QueueConfigurations": [theirs]},
        )

        dev.edit(lambda: write_dag(project, "watching", 6, "Asset('s3://existing/', watch=True)"))
        stack.put("existing", "file.csv")

        stack.wait_for_runs("watching", 1)
        notifications = stack.s3.get_bucket_notification_configuration(Bucket="existing")
        assert notifications["QueueConfigurations"] == [theirs]
        assert len(stack.runs("kept")) == 1


def running_dev_on(aws, project):
    aws.wait_until_ready()
    return running_dev(project, "--no-sweep", "--endpoint-url", aws.url)


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGTERM, signal.SIGKILL])
def test_however_dev_is_stopped_nothing_of_it_remains(project, stop):
    (project / "dags/shell.py").write_text(
        "from airflow.sdk import DAG, task\n"
        "with DAG('shell'):\n"
        f"    task.bash(lambda: 'touch {project}/began; sleep 600', task_id='t')()\n"
    )
    with running_dev(project) as dev:
        dev.stack.trigger("shell")
        wait_until((project / "began").exists, "the Bash task to begin")
        second = tidegate("dev", "--port", 0, cwd=project)
        assert (second.returncode, dev.api_url in second.stderr) == (1, True)
        started = descendants(dev.process.pid)
        assert alive(started)

        dev.process.send_signal(stop)

        killed = stop == signal.SIGKILL
        assert dev.process.wait(30) == (-stop if killed else 0)
        assert dev.file.exists() == killed
        wait_until(lambda: not alive(started), "its processes to end", timeout=10)
        assert not listens(dev.stack.endpoint_url)
        assert "is not running" in tidegate("upload", __file__, "s3://any/", cwd=project).stderr


def test_dev_does_not_start_with_settings_that_do_not_load(project):
    (project / "tidegate.toml").write_text("stack = ")

    done = tidegate("dev", "--port", 0, cwd=project)

    assert done.returncode == 1
    assert "tidegate.toml" in done.stderr
    assert not (project / ".tidegate/dev.json").exists()


def test_dev_starts_without_a_file_that_does_not_load(project):
    write_dag(project, "broken", "5 +")

    with running_dev(project, "--no-sweep") as dev:
        assert "dags/broken.py:3: SyntaxError" in dev.output()
        assert [dag["dag_id"] for dag in dev.stack.api.get("/dags")["dags"]] == ["kept"]


def test_a_burst_of_runs_does_not_start_a_process_for_each(project):
    with running_dev(project, "--no-sweep") as dev:
        with ThreadPoolExecutor() as pool:
            list(pool.map(lambda n: dev.stack.trigger("kept", dag_run_id=f"r{n}"), range(12)))
        dev.stack.wait_for_runs("kept", 12)

    log = (project / ".tidegate/emulator.log").read_text()
    assert len(re.findall(r"spawned for \S*Runner", log)) in (1, 2)
