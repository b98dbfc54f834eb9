import pytest


@pytest.mark.parametrize("words", ["runs show daily", "runs cancel daily", "why daily", "why"])
def test_an_empty_id_is_refused_in_one_line(tidegate, dev, words):
    done = tidegate(words, "")
    assert (done.code, done.error) == (2, "Error: An id is empty. Is a shell variable unset?")


def test_an_argument_that_is_not_utf_8_is_refused_without_being_shown(tidegate):
    done = tidegate("variables set key", b"caf\xe9".decode(errors="surrogateescape"))
    assert (done.code, done.error) == (
        2,
        "Error: Argument 4 is not UTF-8. Convert it, as with iconv.",
    )


def test_an_upload_does_not_take_its_key_from_a_name_that_is_not_utf_8(tidegate, tmp_path):
    (file := tmp_path / b"caf\xe9.csv".decode(errors="surrogateescape")).touch()
    done = tidegate("upload", file, "s3://sales/incoming/")
    assert done.error == (
        r"Error: The name caf\xe9.csv is not UTF-8, as a key must be. Give the whole key."
    )
