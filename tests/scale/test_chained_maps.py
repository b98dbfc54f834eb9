import pytest

from tests.scale.chained_maps import SHAPES, used_by_a_run

pytestmark = pytest.mark.slow


@pytest.mark.parametrize("shape", SHAPES)
def test_ten_times_the_instances_read_at_most_twelve_times_as_much(shape):
    small, large = (used_by_a_run(shape, size)["items read"] for size in (10, 100))
    assert small < large <= 12 * small
