from datetime import UTC, datetime

import pytest
from pydantic import ValidationError

from tidegate.errors import Invalid
from tidegate.settings import Profile, Settings, load_settings

STAGED = """
stack = "shop"
buckets = ["sales"]

[profiles.default]
memory = 512
environment = { LEVEL = "debug", RETRIES = 3 }

[stages.prod]
buckets = ["sales", "archive"]
profiles.default.environment.LEVEL = "info"

[stages.demo]
stack = "showroom"
"""


@pytest.fixture
def load(tmp_path):
    def from_text(text, stage=None, encoding="utf-8"):
        (tmp_path / "tidegate.toml").write_bytes(text.encode(encoding))
        return load_settings(tmp_path, stage)

    return from_text


@pytest.mark.parametrize(
    ("folder", "stack"),
    [
        ("shop", "shop"),
        ("My data_pipelines (2)", "My-data-pipelines-2"),
        ("2026", "tidegate-2026"),
        ("데이터", "tidegate"),
    ],
)
def test_with_no_file_the_stack_is_named_after_the_folder(tmp_path, folder, stack):
    (tmp_path / folder).mkdir()
    assert load_settings(tmp_path / folder) == Settings(stack=stack)


def test_there_is_always_a_default_profile(load):
    assert load("[profiles.big]\nmemory = 4096").profiles == {
        "default": Profile(),
        "big": Profile(memory=4096),
    }


def test_settings_cannot_be_changed():
    with pytest.raises(ValidationError):
        Settings().stack = "other"


def test_a_file_saved_on_windows_reads_the_same(load):
    assert load(STAGED.replace("\n", "\r\n"), encoding="utf-8-sig") == load(STAGED)


def test_a_file_in_another_encoding_is_named(load):
    with pytest.raises(Invalid, match="not UTF-8"):
        load(STAGED, encoding="utf-16")


def test_a_stage_merges_tables_and_replaces_other_values(load):
    prod = load(STAGED, "prod")
    assert prod.buckets == ("sales", "archive")
    assert prod.profiles["default"].memory == 512
    assert prod.profiles["default"].environment == {"LEVEL": "info", "RETRIES": "3"}


def test_each_stage_is_a_stack_of_its_own(load):
    stacks = [load(STAGED, stage).stack for stage in (None, "prod", "demo")]
    assert stacks == ["shop", "shop-prod", "showroom"]
    assert load('stack = "shop"', "anything").stack == "shop-anything"


def test_the_stage_comes_from_the_environment_unless_it_is_given(load, monkeypatch):
    monkeypatch.setenv("TIDEGATE_STAGE", "prod")
    assert (load(STAGED).stack, load(STAGED, "demo").stack) == ("shop-prod", "showroom")


def test_a_misspelt_stage_is_refused(load):
    with pytest.raises(Invalid, match=r"no \[stages.prd\]; did you mean 'prod'\?"):
        load(STAGED, "prd")


@pytest.mark.parametrize(
    "typed",
    [
        "2026-01-31",
        '"2026-01-31"',
        '" 2026-01-31 00:00 "',
        "2026-01-31T00:00:00",
        "2026-01-30T15:00:00Z",
        '"2026-01-30 16:00 +01:00"',
    ],
)
def test_a_date_with_no_offset_is_in_the_projects_time_zone(load, typed):
    settings = load(f'catchup_from = {typed}\ntimezone = "Asia/Seoul"')
    assert settings.catchup_from == datetime(2026, 1, 30, 15, tzinfo=UTC)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('time_zone = "UTC"', "unknown key 'time_zone'; did you mean 'timezone'?"),
        ("[stage.prod]", "did you mean 'stages'?"),
        ("[profiles.big]\nmemroy = 1", "'profiles.big.memroy'; did you mean 'memory'?"),
        ("[stages.prod]\nstak = 'a'", "'stages.prod.stak'; did you mean 'stack'?"),
        ("profiles.a.statements = [{action = 's3:*', resources = '*'}]", "did you mean 'actions'?"),
        ("profiles.a.statements = [{actions = 's3:*'}]", "statements.resources is missing"),
        ("zzz = 1", "the keys here are stack, timezone"),
        ('timezone = "Europe/Pariss"', "did you mean 'Europe/Paris'?"),
        ('catchup_from = "31/01/2026"', "'31/01/2026' is not a date such as 2026-01-31"),
        ('stack = "my_stack"', "'my_stack' is not a stack name"),
        ('buckets = ["Sales"]', "'Sales' is not a bucket's short name"),
        ('alert_topic = "on-call"', "is not the ARN of a standard SNS topic"),
        ('schedule_semantics = "airflow"', "'tidegate', 'airflow3' or 'airflow2', not 'airflow'"),
        ("retention_days = -1", "retention_days should be greater than or equal to 0"),
        ("log_retention_days = 10", "should be 1, 3, 5, 7, 14"),
        ("profiles.a.timeout = 901", "profiles.a.timeout should be less than or equal to 900"),
        ('profiles.a.memory = "2GB"', "should be a whole number, not '2GB'"),
        ('profiles.a.environment.AWS_REGION = "x"', "AWS_REGION is set for you"),
        ("console.hostd = true", "'console.hostd'; did you mean 'hosted'?"),
        ("console.identity_provider.isuer = 'x'", "did you mean 'issuer'?"),
        ("console.url = 'tidegate.example.com'", "is not an address such as https://"),
        ("console.identity_provider.metadata_url = 'https://a'", "needs hosted = true"),
        ("console.identity_provider.issuer = 'https://a'", "give either metadata_url"),
        ('stages = ["prod"]', "write each stage as a table"),
        ("stack = shop", "is not valid TOML: Invalid value (at line 1"),
    ],
)
def test_a_mistake_gets_one_sentence_that_names_it(load, text, message):
    with pytest.raises(Invalid) as raised:
        load(text)
    assert message in str(raised.value)
    assert str(raised.value).startswith("tidegate.toml")
    assert "\n" not in str(raised.value)
