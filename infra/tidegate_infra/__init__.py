"""The CDK app. `Tidegate` is the same deployment as a construct for an app of your own."""

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from tidegate_infra.construct import Tidegate

__all__ = ["Tidegate"]


def __getattr__(name: str) -> object:
    # Importing CDK starts Node and takes seconds. `tidegate check` uses this package with neither.
    if name == "Tidegate":
        from tidegate_infra.construct import Tidegate

        return Tidegate
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
