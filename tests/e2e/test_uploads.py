import json

from tests.e2e.harness import tidegate


def keys_seen(stack, runs):
    return sorted(key for run in runs for key in stack.returned(run, "keys"))


def test_each_object_gives_one_run_whatever_characters_its_key_has(stack):
    keys = ["odd/a b+c=d.csv", "odd/매출 café.csv", "odd/100%.csv", "odd/a%20b%2Fc.csv"]
    for key in keys:
        stack.put("landing", key)

    assert keys_seen(stack, stack.wait_for_runs("odd_keys", 4)) == sorted(keys)


def test_a_neighbouring_prefix_and_folder_markers_are_ignored(stack):
    stack.put("landing", "sales_old/january.csv")
    stack.put("landing", "sales/", b"")
    stack.put("landing", "sales/2026/", b"")
    stack.put("landing", "sales/2026/january.csv")

    assert keys_seen(stack, stack.wait_for_runs("neighbours", 1)) == ["sales/2026/january.csv"]
    assert len(stack.events("neighbours")) == 1


def test_an_overwrite_is_a_new_event_even_with_the_same_content(dev, stack, tmp_path):
    file = tmp_path / "latest.csv"
    file.write_text("same")
    stack.put("landing", "latest.csv", b"same")

    done = tidegate("upload", file, "s3://landing/", "--json", cwd=dev.project)

    assert json.loads(done.stdout)["uri"] == "s3://landing/latest.csv"
    assert dev.api_url in done.stderr
    first, second = stack.wait_for_runs("overwrites", 2)
    [before], [after] = stack.consumed(first), stack.consumed(second)
    assert before["id"] != after["id"]
    assert before["extra"]["from_trigger"] is True
    assert before["extra"]["payload"]["size"] == 4
    assert before["extra"]["payload"]["etag"] == after["extra"]["payload"]["etag"]


def test_declaring_an_asset_watches_nothing(stack):
    stack.put("landing", "unwatched/file.csv")
    stack.put("landing", "beside/file.csv")

    stack.wait_for_runs("beside_unwatched", 1)
    assert stack.events("unwatched") == []
    assert stack.runs("unwatched") == []


def test_an_upload_to_an_unknown_bucket_names_the_stacks_own(dev):
    done = tidegate("upload", __file__, "s3://salez/", cwd=dev.project)

    assert done.returncode == 1
    assert done.stderr.endswith("There is no bucket named 'salez'; the stack's own are: sales.\n")
