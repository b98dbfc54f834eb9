"""`conf`, with the reading methods of Airflow's."""

import json
from collections.abc import Callable
from contextlib import suppress
from datetime import timedelta
from pkgutil import resolve_name
from typing import Any, NoReturn

from tidegate.sdk.configuration.options import airflow_home, option, option_names
from tidegate.sdk.exceptions import AirflowConfigException

_NO_FALLBACK: Any = object()
_TRUTHS = {"t": True, "true": True, "1": True, "f": False, "false": False, "0": False}


class AirflowConfigParser:
    def get(self, section: str, key: str, fallback: Any = _NO_FALLBACK, **_how: Any) -> Any:
        value = option(f"{section}.{key}".lower())
        if value is None and fallback is _NO_FALLBACK:
            raise AirflowConfigException(
                f"The option {key} of section {section} is not set. "
                f"Set it under [airflow.{section}] in tidegate.toml."
            )
        return fallback if value is None else value

    def get_mandatory_value(self, section: str, key: str, **how: Any) -> Any:
        value = self.get(section, key, **how)
        return self.get(section, key) if value is None else value

    def getboolean(self, section: str, key: str, **how: Any) -> Any:
        return self._as("true or false", _truth, section, key, **how)

    def getint(self, section: str, key: str, **how: Any) -> Any:
        return self._as("a whole number", int, section, key, **how)

    def getfloat(self, section: str, key: str, **how: Any) -> Any:
        return self._as("a number", float, section, key, **how)

    def getlist(self, section: str, key: str, delimiter: str = ",", **how: Any) -> Any:
        value = self.get(section, key, **how)
        if not isinstance(value, str):
            return value
        return [item.strip() for item in value.split(delimiter) if item.strip()]

    get_mandatory_list_value = getlist

    def getjson(self, section: str, key: str, fallback: Any = None, **_how: Any) -> Any:
        if not self.get(section, key, None):
            return fallback
        return self._as("JSON", json.loads, section, key)

    def gettimedelta(self, section: str, key: str, fallback: Any = None, **_how: Any) -> Any:
        if not self.get(section, key, None):
            return fallback
        return timedelta(seconds=self.getint(section, key))

    def getimport(self, section: str, key: str, **how: Any) -> Any:
        if not self.get(section, key, **how):
            return None
        return self._as("something to import", resolve_name, section, key, **how)

    def has_option(self, section: str, option: str, **_how: Any) -> bool:
        return self.get(section, option, None) is not None

    def has_section(self, section: str) -> bool:
        return section.lower() in self.sections()

    def sections(self) -> list[str]:
        return list(self.as_dict())

    def options(self, section: str) -> list[str]:
        return list(self[section])

    def items(self, section: str) -> list[tuple[str, str]]:
        return list(self[section].items())

    def load_test_config(self) -> None:
        """In Airflow it chooses a database for tests, and here there is none."""

    def getsection(self, section: str) -> dict[str, Any] | None:
        """As in Airflow, numbers and truth values come converted."""
        table = self.as_dict().get(section.lower())
        return table and {key: _converted(value) for key, value in table.items()}

    def as_dict(self, *_args: Any, **_how: Any) -> dict[str, dict[str, str]]:
        sections: dict[str, dict[str, str]] = {}
        for name in option_names():
            section, _, key = name.rpartition(".")
            sections.setdefault(section, {})[key] = self.get(section, key, "")
        return sections

    def __getitem__(self, section: str) -> dict[str, str]:
        return self.as_dict()[section.lower()]

    def __contains__(self, section: str) -> bool:
        return self.has_section(section)

    def set(self, section: str, option: str = "", *_args: Any, **_how: Any) -> NoReturn:
        raise AirflowConfigException(
            f"conf is read-only. Set {option or 'the options'} under [airflow.{section}] in "
            "tidegate.toml."
        )

    add_section = remove_option = set

    def _as(
        self, kind: str, convert: Callable[[str], object], section: str, key: str, **how: Any
    ) -> Any:
        value = self.get(section, key, **how)
        try:
            return convert(value) if isinstance(value, str) else value
        except (ValueError, KeyError, ImportError, AttributeError):
            raise AirflowConfigException(
                f"The option {key} of section {section} must be {kind}, not {value!r}."
            ) from None


def _truth(text: str) -> bool:
    return _TRUTHS[text.partition("#")[0].strip().lower()]


def _converted(text: str) -> object:
    for convert in (int, float, _truth):
        with suppress(ValueError, KeyError):
            return convert(text)
    return text


conf = AirflowConfigParser()

# Airflow 2 also has these as functions of the module.
get, getboolean, getfloat, getint = conf.get, conf.getboolean, conf.getfloat, conf.getint
getsection, has_option, as_dict = conf.getsection, conf.has_option, conf.as_dict
get_airflow_home = airflow_home


def __getattr__(name: str) -> Any:
    """The constants of `airflow.configuration` and `airflow.settings`, which follow the project."""
    if name == "TIMEZONE":
        return resolve_name("pendulum:timezone")(conf.get("core", "default_timezone"))
    if name not in ("AIRFLOW_HOME", "DAGS_FOLDER", "PLUGINS_FOLDER"):
        raise AttributeError(name)
    return airflow_home() if name == "AIRFLOW_HOME" else str(conf.get("core", name))
