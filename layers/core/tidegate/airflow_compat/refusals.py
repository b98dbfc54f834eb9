"""Why an Airflow name cannot be imported, and what to do about it."""

from tidegate.airflow_compat import absent, installed, resolving, survey, table
from tidegate.airflow_compat.survey.dropped import why_dropped
from tidegate.sdk.unsupported import advice_on


def refusal(module: str, name: str | None = None) -> str | None:
    """For `import module`, or `from module import name`. None if nothing is known against it."""
    if not table.is_airflow(module):
        return None
    if installed.is_installed(module):
        gone = name and why_dropped(f"{module}.{name}") and not installed.mentions(module, name)
        return why_missing(f"{module}.{name}") if gone else None
    if name is None or name == "*":
        return None if resolving.is_module(module) else why_missing(module)
    if source := resolving.source_of(module, name):
        return refusal(source[0], source[1] or None) if source[0] != module else None
    return None if resolving.has(module, name) else why_missing(f"{module}.{name}")


def caution(module: str, name: str) -> str | None:
    """For `from module import name`, if that loads and gives something that cannot work."""
    if not table.is_airflow(module) or installed.provider_of(module):
        return None
    source, thing = resolving.source_of(module, name), resolving.unmatched(module, name)
    if (thing and thing.kind == "absent") or (source and source[0].startswith(absent.__name__)):
        path = f"{module}.{name}"
        return f"{path} cannot work here: it loads, and fails when it is used. {advice_on(path)}"
    return None


def why_missing(dotted: str) -> str:
    provider = installed.provider_of(dotted)
    if not provider:
        if dotted.rpartition(".")[2].startswith("_"):
            return f"{dotted} is private to Airflow, and is not here. Use its public names."
        nearest = survey.nearest(dotted)
        hint = f"Did you mean {nearest}?" if nearest else advice_on(dotted)
        return f"{dotted} is not in Airflow 2.11 or 3.3. {hint}"
    if dropped := why_dropped(dotted):
        return dropped
    distribution = installed.distribution_of(provider)
    if installed.is_installed(f"{installed.PROVIDERS}.{provider}"):
        return (
            f"{dotted} is not in the installed release of {distribution}. Its changelog tells "
            "what has replaced it. Or pin a release that has it in requirements.txt."
        )
    return f"{dotted} needs a provider package. Add this line to requirements.txt: {distribution}"
