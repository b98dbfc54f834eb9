import pytest


@pytest.fixture(scope="module", autouse=True)
def usual_concurrency():
    """The emulator would go by this machine's memory."""
    with pytest.MonkeyPatch.context() as environment:
        environment.setenv("LAMBDA_ACCOUNT_CONCURRENCY", "1000")
        yield
