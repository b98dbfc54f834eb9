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
