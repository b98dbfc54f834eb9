"""Which variables and connections a task would find. Their values are out of the API's reach."""

from tidegate.control.services import Services
from tidegate.control.views.code import variables_in_code
from tidegate.model.secret_names import KeptName, Kind


def kept_names(services: Services, kind: Kind) -> list[KeptName]:
    kept = list(services.secret_names.listed(kind))
    if kind == "variables":
        kept += [KeptName(name=n, kept_in="variables_file") for n in variables_in_code(services)]
    first = {each.name: each for each in reversed(kept)}
    return [first[name] for name in sorted(first)]
