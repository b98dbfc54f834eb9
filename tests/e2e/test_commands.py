"""The commands that call AWS themselves. The others are tested in tests/integration/cli."""

import json
import os

import pytest

from tests.e2e.harness import tidegate
from tidegate_cli.local import sandbox


@pytest.fixture
def command(dev):
    def run(words, *more, code=0, **options):
        done = tidegate(*words.split(), *more, cwd=dev.project, **options)
        assert done.returncode == code, done.stdout + done.stderr
        return done

    return run


def test_a_task_reads_what_the_commands_store_and_secrets_stay_hidden(command):
    command("variables set cli_greeting", "grüß dich")
    command("variables set cli_api_key", input="swordfish\n")
    command("connections set cli_db", input="postgres://kim:swordfish@db:5432/x?token=swordfish\n")

    command("dags trigger settings_reader --wait")

    log = command("logs settings_reader").stdout
    assert "greeting: grüß dich key: ***" in log
    assert "host: db" in log
    listed = json.loads(command("variables --json").stdout)["variables"]
    assert {("cli_api_key", True), ("cli_greeting", False)} <= {
        (variable["key"], variable["secret"]) for variable in listed
    }
    assert "add --reveal" in command("variables get cli_api_key", code=1).stderr
    assert command("variables get cli_api_key --reveal").stdout == "swordfish\n"
    shown = json.loads(command("connections get cli_db --json").stdout)
    assert (shown["login"], shown["password"], shown["extra"]) == ("kim", "***", {"token": "***"})
    command("connections delete cli_db")
    assert "There is no connection 'cli_db'" in command("connections get cli_db", code=1).stderr


def test_run_reaches_the_emulators_buckets_and_fails_with_its_task(command, stack):
    done = command("run in_process --conf", '{"message": "on purpose"}', code=1)

    assert "ValueError: on purpose" in done.stdout
    stack.s3.head_object(Bucket=stack.buckets["sales"], Key="from-run")


def test_a_missing_stack_and_missing_credentials_each_get_a_sentence(command, stack):
    environment = dict(os.environ)
    sandbox.seal(environment, stack.endpoint_url)

    [sentence] = command("dags --stack other", env=environment, code=1).stderr.splitlines()
    assert "There is no stack named 'other'" in sentence

    del environment["AWS_ACCESS_KEY_ID"], environment["AWS_SECRET_ACCESS_KEY"]
    [sentence] = command("dags --stack", stack.name, env=environment, code=1).stderr.splitlines()
    assert "There are no AWS credentials" in sentence
