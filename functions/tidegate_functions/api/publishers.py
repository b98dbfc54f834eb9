"""Who may make, change or replay an asset's events."""

from fnmatch import fnmatchcase
from glob import has_magic

from tidegate.model.manifest import AssetSpec
from tidegate.model.people import PERSON_PREFIX
from tidegate_functions.api.callers import Forbidden, role_of

# arn:partition:service:region:account:resource
_ARN_COLONS = 5


def require_publisher(asset: AssetSpec, caller: str | None) -> None:
    if asset.publishers is None or (caller and any(_names(p, caller) for p in asset.publishers)):
        return
    raise Forbidden(
        f"{caller or 'A caller with no IAM identity'} is not among the publishers of "
        f"{asset.ref.name}: {', '.join(asset.publishers) or 'it has none'}."
    )


def _names(pattern: str, caller: str) -> bool:
    if caller.startswith(PERSON_PREFIX):
        # No pattern for roles admits a person, whatever an identity provider calls them.
        for_people = pattern == "*" or pattern.startswith(PERSON_PREFIX)
        return for_people and fnmatchcase(caller, pattern.lower())
    pattern = role_of(pattern) if pattern.endswith("/*") else pattern
    if pattern.count(":") < _ARN_COLONS:
        return fnmatchcase(caller, pattern)
    # Field by field, or a user whose path holds ":role/erp" would pass for that role.
    *fields, resource = pattern.split(":", _ARN_COLONS)
    wanted = [*fields, _without_role_path(resource)]
    given = caller.split(":", _ARN_COLONS)
    return len(given) == len(wanted) and all(map(fnmatchcase, given, wanted))


def _without_role_path(resource: str) -> str:
    """AWS does not tell a caller's role path, and a role's name is unique without it.

    A glob keeps its path, and so matches nobody: `role/team/*` must not come to mean every role.
    """
    name = resource.rpartition("/")[2]
    return f"role/{name}" if resource.startswith("role/") and not has_magic(name) else resource
