import json
import subprocess
import sys
from fnmatch import fnmatchcase

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tidegate import limits
from tidegate.errors import Invalid
from tidegate.model import codec
from tidegate.model.manifest import (
    AssetRef,
    AssetSpec,
    DagSpec,
    Graph,
    Manifest,
    S3Watcher,
    TaskSpec,
)
from tidegate.model.release import Release
from tidegate.settings import Settings
from tidegate_infra.locations import policy_patterns
from tidegate_infra.shape import shape_of


@pytest.fixture
def shape(tmp_path):
    def of(outlets=(), watched=(), code="one", **given_settings):
        refs = tuple(AssetRef(name=uri, uri=uri) for uri in outlets)
        task = TaskSpec(task_id="t", operator="o", outlets=refs)
        graph = Graph(dag_id="d", file="d.py", tasks=(task,))
        dag = DagSpec(dag_id="d", file="d.py", graph=codec.digest(codec.encode(graph)))
        watchers = tuple(S3Watcher(name="w", bucket=bucket, key=key) for bucket, key in watched)
        asset = AssetSpec(ref=AssetRef(name="watched", uri="watched"), watchers=watchers)
        release = Release.of(Manifest(code=code, dags={"d": dag}, assets=(asset,)), [graph], b"")
        return shape_of(tmp_path, Settings(**given_settings), release)

    return of


def test_an_edited_task_or_a_setting_of_the_manifest_keeps_the_shape(shape):
    before = shape(buckets=["own"]).digest
    assert shape(code="two", buckets=["own"], timezone="Asia/Seoul").digest == before
    assert shape(outlets=["s3://own/new", "postgres://db/t"], buckets=["own"]).digest == before


def test_a_new_watcher_grant_profile_or_requirement_changes_the_shape(shape, tmp_path):
    digests = [
        shape().digest,
        shape(watched=[("lake", "in/")]).digest,
        shape(outlets=["s3://lake/out"]).digest,
        shape(profiles={"default": {"memory": 512}}).digest,
    ]
    (tmp_path / "requirements.txt").write_text("pandas")
    assert len({*digests, shape().digest}) == 5


@pytest.mark.parametrize(
    ("uri", "granted"),
    [
        ("s3://lake/sales", {"lake": ("sales", "sales/*")}),
        ("s3://lake/sales/", {"lake": ("sales/*",)}),
        ("s3://lake", {"lake": ("*",)}),
        ("s3://lake/in/day-*.csv", {"lake": ("in/day-*",)}),
        ("s3://lake/in/{{ ds }}.csv", {"lake": ("in/*",)}),
        ("s3://lake/in/${aws:username}", {"lake": ("in/*",)}),
        ("s3://*/anything", {}),
        ("gs://lake/sales", {}),
    ],
)
def test_an_outlet_grants_its_key_and_what_is_under_it(shape, uri, granted):
    assert shape(outlets=[uri]).writable == granted


def test_thousands_of_outlets_are_granted_by_folder_and_leave_other_buckets_exact(shape):
    tables = [f"s3://lake/gold/area-{n % 7}/table-{n}" for n in range(5000)]
    found = shape(outlets=[*tables, "s3://exports/daily.csv"])
    assert found.writable == {
        "exports": ("daily.csv", "daily.csv/*"),
        "lake": tuple(f"gold/area-{n}/*" for n in range(7)),
    }
    assert found.widened == ("lake",)


@settings(derandomize=True, max_examples=100, deadline=None)
@given(st.sets(st.text("ab/ ", min_size=1, max_size=8), min_size=1), st.integers(70, 400))
def test_however_little_room_there_is_each_place_stays_granted(keys, room):
    patterns, _ = policy_patterns({("lake", key) for key in keys}, (), room)
    assert all(any(fnmatchcase(key, pattern) for pattern in patterns["lake"]) for key in keys)
    assert len(json.dumps([f"arn:aws:s3:::lake/{each}" for each in patterns["lake"]])) <= room


def test_more_buckets_than_a_policy_can_name_are_refused(shape):
    with pytest.raises(Invalid, match="200 S3 buckets"):
        shape(outlets=[f"s3://bucket-{n}/out" for n in range(200)])


@pytest.mark.parametrize(
    ("keys", "prefixes"),
    [
        (["in/*.csv", "in/a/b", "out"], ("in", "out")),
        (["in/", ""], ("",)),
        (["**/x.csv"], ("",)),
        (["in/a b+c=d", "données/"], ("donn", "in/a")),
    ],
)
def test_a_rule_matches_the_start_of_a_key_that_no_glob_or_encoding_changes(shape, keys, prefixes):
    assert shape(watched=[("lake", key) for key in keys]).watched == {"lake": prefixes}


def test_hundreds_of_watched_prefixes_are_covered_by_one_pattern_that_fits(shape):
    keys = [f"tenants/{n:04}/incoming/" for n in range(900)]
    prefixes = shape(watched=[("lake", key) for key in keys]).watched["lake"]
    assert all(key.startswith(prefixes) for key in keys)
    assert all(prefix.startswith("tenants/") for prefix in prefixes)
    assert len(json.dumps([{"prefix": each} for each in prefixes])) < limits.EVENT_PATTERN_CHARS


def test_watching_a_bucket_that_cannot_exist_is_refused(shape):
    with pytest.raises(Invalid, match="'My_Bucket' is watched"):
        shape(watched=[("My_Bucket", "in")])


def test_an_environment_past_lambdas_limit_is_refused(shape):
    with pytest.raises(Invalid, match=r"profiles\.big\.environment.*4,096 bytes"):
        shape(profiles={"big": {"environment": {"KEY": "x" * 4000}}})


def test_what_check_and_dev_use_does_not_import_cdk():
    modules = ", ".join(f"tidegate_infra.{name}" for name in ("requirements", "shape", "outputs"))
    code = f"import sys, {modules}; sys.exit('jsii' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0
