import pytest

pytest.register_assert_rewrite("tests.support.api")

from tests.support.api import DAGS, Api  # noqa: E402
from tests.support.world import World  # noqa: E402


@pytest.fixture
def api():
    api = Api()
    api.deploy(*DAGS)
    return api


@pytest.fixture
def serve():
    """Makes the API over a `World` with the given DAGs."""
    return lambda *dags, **settings: Api(World(*dags, **settings))
