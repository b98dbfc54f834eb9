"""A project's `tidegate.toml`. Every key is optional, and so is the file."""

from tidegate.settings.console import IdentityProvider
from tidegate.settings.file import FILE_NAME, STAGE_VARIABLE, load_settings
from tidegate.settings.profiles import DEFAULT_PROFILE, EXECUTORS, Executor, Profile, Statement
from tidegate.settings.project import Architecture, PythonVersion, Settings

__all__ = [
    "DEFAULT_PROFILE",
    "EXECUTORS",
    "FILE_NAME",
    "STAGE_VARIABLE",
    "Architecture",
    "Executor",
    "IdentityProvider",
    "Profile",
    "PythonVersion",
    "Settings",
    "Statement",
    "load_settings",
]
