"""Settings that tasks read and write by name."""

import json
import logging
import os
from typing import Any

from tidegate.errors import Invalid, NotFound, Refused
from tidegate.sdk.definitions import collected
from tidegate.sdk.home.folders import current_home
from tidegate.sdk.params import NOTSET
from tidegate.sdk.secrets.lookup import environment_name, look_up, mask_secret, store, stored_keys

_log = logging.getLogger("airflow.task")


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
    def set(
        cls,
        key: str,
        value: Any,
        description: str | None = None,
        serialize_json: bool = False,
        session: object = None,
    ) -> None:
        """The description is not kept."""
        _change(key, json.dumps(value, indent=2) if serialize_json else str(value))

    @classmethod
    def delete(cls, key: str, session: object = None) -> int:
        """Returns how many were deleted, as in Airflow 2."""
        return int(_change(key, None))

    @classmethod
    def update(
        cls, key: str, value: Any, serialize_json: bool = False, session: object = None
    ) -> None:
        cls.get(key)
        cls.set(key, value, serialize_json=serialize_json)

    @classmethod
    def setdefault(
        cls, key: str, default: Any, description: str | None = None, deserialize_json: bool = False
    ) -> Any:
        """While a file is imported, the default is given and not stored."""
        if (value := cls.get(key, None, deserialize_json)) is not None:
            return value
        if default is None:
            raise Invalid(f"The variable {key!r} does not exist, and None is no default for it.")
        if not is_importing():
            cls.set(key, default, serialize_json=deserialize_json)
        return default

    @classmethod
    def keys(cls, prefix: str | None = None) -> list[str]:
        """As in Airflow, without those of the environment and of a secrets backend."""
        home = current_home()
        in_file = (home and home.file_variables) or {}
        stored = () if is_importing() else stored_keys("variables")
        return sorted(key for key in {*in_file, *stored} if key.startswith(prefix or ""))


def _change(key: str, text: str | None) -> bool:
    if is_importing():
        raise Refused(
            f"The variable {key!r} is changed while the file is imported, which every worker does. "
            "Change it in a task, or put it in the variables_file of tidegate.toml."
        )
    mask_secret(text, key)
    changed = store("variables", key, text)
    if (name := environment_name("variables", key)) in os.environ:
        _log.warning("%s is set, so Variable.get(%r) goes on giving its value.", name, key)
    return changed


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
