from tests.support.bench import Bench, release_of
from tidegate.model.links import run_link


def test_the_log_url_opens_the_try_in_the_stacks_console_or_else_in_ones_own(tmp_path, monkeypatch):
    release = release_of(tmp_path, "@single\ndef link(ti):\n    return ti.log_url")
    page = "#/dags/link/runs/run1?task=link&index=-1&try=1"
    assert Bench(release).result("link") == f"http://127.0.0.1:8081/{page}"
    monkeypatch.setenv("TIDEGATE_CONSOLE_URL", "https://example.com/console")
    assert Bench(release).result("link") == f"https://example.com/console/{page}"


def test_a_link_encodes_its_parts():
    link = run_link("http://c", "d", "manual__2026-01-02T00:00:00+00:00", "größe", 2, 3)
    run = "manual__2026-01-02T00%3A00%3A00%2B00%3A00"
    assert link == f"http://c/#/dags/d/runs/{run}?task=gr%C3%B6%C3%9Fe&index=2&try=3"
