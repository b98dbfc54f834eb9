"""Why an Airflow name cannot be imported, and what to do about it."""

from tidegate.airflow_compat import installed, table
from tidegate.sdk.unsupported import not_supported


def refusal(module: str, name: str | None = None) -> str | None:
    """For `import module`, or `from module import name`. None if nothing is known against it."""
    if not table.is_airflow(module) or installed.is_installed(module):
        return None
    if name in table.names_in(module):
        source, _ = table.names_in(module)[name]
        return refusal(source) if source != module else None
    dotted = module if name in (None, "*") else f"{module}.{name}"
    if table.is_module(dotted) or installed.is_installed(dotted):
        return None
    return why_missing(dotted)


def why_missing(dotted: str) -> str:
    provider = installed.provider_of(dotted)
    if not provider:
        return not_supported(dotted)
    distribution = installed.distribution_of(provider)
    if installed.is_installed(f"{installed.PROVIDERS}.{provider}"):
        return (
            f"{dotted} is not in the installed release of {distribution}. Its changelog tells "
            "what has replaced it. Or pin a release that has it in requirements.txt."
        )
    return f"{dotted} needs a provider package. Add this line to requirements.txt: {distribution}"
