import pytest

from tidegate_infra.definition import definition

STATES = definition("runner")["States"]


@pytest.mark.parametrize("name", ["Work", "Await", "Dispatch"])
def test_a_result_is_put_beside_the_cursor_by_a_path_that_the_cdk_does_not_drop(name):
    assert STATES[name]["ResultPath"] in ("$.result", "$.ignored")
