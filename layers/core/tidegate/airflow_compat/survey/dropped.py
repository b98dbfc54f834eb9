"""The classes that common providers have dropped since the time of Airflow 2.9.

Each line of `dropped.txt` has a path, the last release with it, and its successor or a dash.
"""

from functools import cache
from pathlib import Path

from tidegate.airflow_compat.installed import PROVIDERS, distribution_of, is_installed, provider_of

FILE = Path(__file__).with_name("dropped.txt")


def why_dropped(path: str) -> str | None:
    """For a class, or for a module that held one and that the installed release lacks."""
    if not (provider := provider_of(path)):
        return None
    inside = path.removeprefix(f"{PROVIDERS}.")
    # A module that only passed on another's names is listed without them.
    found = [line for line in _dropped() if line[0] in (inside, inside.rpartition(".")[0])]
    if is_installed(f"{PROVIDERS}.{provider}"):
        found += [line for line in _dropped() if line[0].startswith(f"{inside}.")]
    if not found:
        return None
    _, last, successor = found[0]
    distribution = distribution_of(provider)
    pin = f"pin {distribution}=={last} in requirements.txt"
    if successor == "-":
        advice = f"Its changelog tells what to use. Or {pin}."
    else:
        module, _, name = f"{PROVIDERS}.{successor}".rpartition(".")
        advice = f"Use {name} from {module}, or {pin}."
    return f"{path} was dropped from {distribution} after release {last}. {advice}"


@cache
def _dropped() -> list[list[str]]:
    return [line.split() for line in FILE.read_text(encoding="utf-8").splitlines()]
