"""The links, the reference's tables, and the samples that are not Python."""

import json
import re
import shlex
from datetime import UTC, datetime

import pytest

from tests.docs.pages import PAGES, anchors, samples, table_under
from tests.support.api import Api
from tests.support.world import World, dag, every, task
from tidegate import limits
from tidegate.model.lengths import Fixed
from tidegate.settings import Profile, Settings, load_settings
from tidegate_cli.app import command

UNITS = {"": 1, "KiB": limits.KIB, "MiB": limits.MIB}


def commands(program):
    """The words of each, up to a redirection or the next command."""
    return [
        pytest.param(shlex.split(re.split(" < | && ", line)[0], comments=True), id=sample.place)
        for sample in samples("sh", "console")
        for line in re.findall(
            rf"^(?:\$ |\.venv/bin/)?{program} ((?:'[^']*'|[^'\n])*)",
            sample.text.replace("\\\n", ""),
            re.M,
        )
    ]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_each_link_leads_somewhere(page):
    for path, anchor in re.findall(r"\]\((?!https:)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / path if path else page
        assert target.exists()
        assert not anchor or anchor in anchors(target), (path, anchor)


def test_the_readme_links_to_each_page():
    readme, *pages = PAGES
    assert [page.name for page in pages if f"(docs/{page.name})" not in readme.read_text()] == []


def test_the_limits_are_those_in_the_code():
    for _, value, name in table_under("docs/reference.md", "Limits"):
        number, _, unit = value.replace(",", "").partition(" ")
        assert int(number) * UNITS[unit] == getattr(limits, name.strip("`")), name


def test_each_setting_is_listed():
    def keys(page, heading):
        return {key for row in table_under(page, heading) for key in re.findall(r"\w+", row[0])}

    assert keys("docs/reference.md", "Settings") | {"profiles"} == set(Settings.model_fields)
    assert keys("docs/executors.md", "Profiles") == set(Profile.model_fields)


@pytest.mark.parametrize("sample", samples("toml"), ids=lambda sample: sample.place)
def test_a_sample_of_settings_is_accepted(sample, tmp_path):
    defaults = load_settings(tmp_path)
    (tmp_path / "tidegate.toml").write_text(sample.text)
    assert load_settings(tmp_path) != defaults


@pytest.mark.parametrize("sample", samples("json"), ids=lambda sample: sample.place)
def test_a_sample_of_json_is_an_object(sample):
    assert isinstance(json.loads(sample.text), dict)


@pytest.mark.parametrize("words", commands("tidegate"))
def test_a_command_line_is_understood(words):
    chosen = command
    while hasattr(chosen, "commands"):
        if words[0] not in chosen.commands:
            words = [*chosen.implied(words), *words]
        chosen, words = chosen.commands[words[0]], words[1:]
    assert chosen.make_context("tidegate", words).args == []


@pytest.mark.parametrize("words", commands("curl"))
def test_a_request_is_accepted(words):
    midnight = datetime(2026, 1, 31, tzinfo=UTC)
    once = every("@daily", start_date=midnight, end_date=midnight, catchup=True)
    etl = dag("etl", task("load"), task("copy", expansion=Fixed(4)), time=once)
    api = Api(World(etl, dag("sales", time=every("@daily")), assets=["orders"]))
    [path] = [word.partition("/api/v2")[2] for word in words if "/api/v2" in word]
    body = words[words.index("--json") + 1] if "--json" in words else None

    status, reply = api.send("POST" if body else "GET", path, body)

    assert status == 200, reply
