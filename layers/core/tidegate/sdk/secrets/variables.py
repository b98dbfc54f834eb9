"""Settings that tasks read by name."""

import json
from typing import Any, NoReturn

from tidegate.errors import Invalid, NotFound, Refused
from tidegate.sdk.definitions import collected
from tidegate.sdk.home.folders import current_home
from tidegate.sdk.params import NOTSET
from tidegate.sdk.secrets.lookup import environment_name, look_up, mask_secret


class VariableNotFound(NotFound, KeyError):
    """Also a KeyError, which is what code for Airflow 2 catches."""

    __str__ = NotFound.__str__


def is_importing() -> bool:
    """Whether the loader or a worker is running a DAG file. Only they keep what is collected."""
    return collected() is collected()


class Variable:
    @classmethod
    def get(
        cls,
        key: str,
        default: Any = NOTSET,
        deserialize_json: bool = False,
        *,
        default_var: Any = NOTSET,
    ) -> Any:
        """`default_var` is Airflow 2's name for `default`."""
        default = default_var if default is NOTSET else default
        name = environment_name("variables", key)
        text = _value(key)
        if text is None:
            if default is NOTSET:
                raise VariableNotFound(_missing(key, name))
            return default
        mask_secret(text, key)
        try:
            return json.loads(text) if deserialize_json else text
        except ValueError as error:
            raise Invalid(f"The variable {key!r} is not JSON: {error}.") from None

    @classmethod
    def set(cls, key: str, *_args: Any, **_kwargs: Any) -> NoReturn:
        raise Refused(_read_only(key))

    @classmethod
    def delete(cls, key: str, *_args: Any, **_kwargs: Any) -> NoReturn:
        raise Refused(_read_only(key))

    update = set


def _value(key: str) -> str | None:
    home = current_home()
    if not is_importing():
        text = look_up("variables", key)
    else:
        # A graph must come out the same wherever and whenever its file is imported.
        text = home.environment_variables.get(environment_name("variables", key)) if home else None
    return (home.file_variables or {}).get(key) if text is None and home else text


def _missing(key: str, name: str) -> str:
    if is_importing():
        return (
            f"The variable {key!r} is read while the file is imported, when stored variables are "
            f"out of reach. Put it in the variables_file of tidegate.toml, or set {name} in "
            "profiles.default.environment there. Read a secret in a task or a template."
        )
    return f"There is no variable {key!r}. Store it with `tidegate variables`, or set {name}."


def _read_only(key: str) -> str:
    return (
        f"DAG code cannot change the variable {key!r}. Use `tidegate variables` for a setting, "
        "and an XCom, an asset event's extra or an S3 object for what a task must remember."
    )
