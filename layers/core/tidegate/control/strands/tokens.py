"""Task tokens. Whoever has one can answer for its execution, and workers can read the table.

So a token lies in a folder of the bucket that is closed to them, and its strand has only the key.
"""

from contextlib import suppress

from tidegate.control.services import Services
from tidegate.errors import NotFound
from tidegate.model import codec
from tidegate.model.strands import Strand


def put_away(services: Services, token: str) -> str:
    key = f"tokens/{codec.digest(token.encode())}"
    services.blobs.put(key, token.encode())
    return key


def resume(services: Services, strand: Strand) -> None:
    if token := _token_of(services, strand):
        services.executions.resume(token)


def fail(services: Services, strand: Strand, error: str, cause: str) -> None:
    if token := _token_of(services, strand):
        services.executions.fail(token, error, cause)


def _token_of(services: Services, strand: Strand) -> str | None:
    if strand.token_key:
        # The bucket keeps a token for longer than an execution can last.
        with suppress(NotFound):
            return services.blobs.get(strand.token_key).decode()
    return strand.token
