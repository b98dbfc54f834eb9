import subprocess
import sys
from pathlib import Path

import pytest

from tidegate.errors import Refused
from tidegate_cli.client import presence
from tidegate_cli.local import sandbox
from tidegate_cli.local.adjustments import adjusted
from tidegate_cli.local.changes import Changes
from tidegate_cli.local.keeper import kept

DEV = presence.Dev("http://127.0.0.1:1", "http://127.0.0.1:2", "stack")


def test_dev_is_found_only_while_it_runs(tmp_path):
    assert presence.running(tmp_path) is None
    with presence.claim(tmp_path):
        assert presence.running(tmp_path) is None
        with presence.announce(tmp_path, DEV):
            assert presence.running(tmp_path) == DEV
    assert not (tmp_path / ".tidegate/dev.json").exists()


def test_the_file_of_a_killed_dev_misleads_nobody(tmp_path):
    file = tmp_path / ".tidegate/dev.json"
    with presence.claim(tmp_path), presence.announce(tmp_path, DEV):
        left_behind = file.read_text()
    file.write_text(left_behind)

    assert presence.running(tmp_path) is None
    with presence.claim(tmp_path):
        assert not file.exists()


def test_a_second_dev_is_refused_and_leaves_the_first_alone(tmp_path):
    with presence.claim(tmp_path), presence.announce(tmp_path, DEV):
        with pytest.raises(Refused, match=DEV.api_url), presence.claim(tmp_path):
            pass
        assert presence.running(tmp_path) == DEV


def test_the_sandbox_drops_every_way_to_a_real_account():
    environment = {
        "AWS_PROFILE": "production",
        "AWS_SESSION_TOKEN": "real",
        "AWS_ACCESS_KEY_ID": "real",
        "AWS_ENDPOINT_URL_S3": "real",
        "AWS_WEB_IDENTITY_TOKEN_FILE": "real",
        "EDITOR": "ed",
    }

    sandbox.seal(environment, "http://127.0.0.1:2")

    assert not {"real", "production"} & set(environment.values())
    assert environment["AWS_ENDPOINT_URL"] == "http://127.0.0.1:2"
    assert environment["AWS_EC2_METADATA_DISABLED"] == "true"
    assert environment["EDITOR"] == "ed"


def test_an_edit_is_reported_once_after_it_has_settled(tmp_path):
    (tmp_path / "dags/__pycache__").mkdir(parents=True)
    changes = Changes(tmp_path)

    (tmp_path / "dags/__pycache__/a.pyc").write_text("")
    assert [changes.settled() for _ in range(2)] == [False, False]
    (tmp_path / "dags/a.py").write_text("")
    assert [changes.settled() for _ in range(3)] == [False, True, False]
    (tmp_path / "dags/a.py").unlink()
    assert [changes.settled() for _ in range(3)] == [False, True, False]


def test_a_kept_command_leaves_no_process_and_no_temporary_file():
    script = 'sleep 600 & echo "$TMPDIR"; wait'
    with kept(["sh", "-c", script], stdout=subprocess.PIPE) as keeper:
        scratch = Path(keeper.stdout.readline().decode().strip())
        assert scratch.is_dir()
        keeper.stdin.close()
        # The pipe ends only when the grandchild, which holds it too, is gone.
        assert keeper.stdout.read() == b""
    assert not scratch.exists()


def test_a_kept_command_passes_on_its_exit_status():
    with kept([sys.executable, "-c", "raise SystemExit(3)"]) as keeper:
        assert keeper.wait() == 3


def test_local_mode_changes_only_schedule_grants_and_on_request_the_sweep():
    statements = [
        {"Action": "scheduler:CreateSchedule", "Resource": "group"},
        {"Action": ["s3:GetObject"], "Resource": "bucket"},
    ]
    role = {"Type": "AWS::IAM::Policy", "Properties": {"PolicyDocument": {"Statement": statements}}}
    sweep = {"Type": "AWS::Scheduler::Schedule", "Properties": {"Name": "sweep"}}
    template = {"Resources": {"Role": role, "Sweep": sweep}}

    on, off = (adjusted(template, sweep=wanted)["Resources"] for wanted in (True, False))

    schedules, other = on["Role"]["Properties"]["PolicyDocument"]["Statement"]
    assert schedules["Resource"] == ["group", "arn:aws:scheduler:*:*:schedule/default/*"]
    assert (other, on["Sweep"]) == (statements[1], sweep)
    assert off["Sweep"]["Properties"]["State"] == "DISABLED"
