"""A project's requirements, from its files to a folder of packages. Needs neither CDK nor Node."""

from tidegate_infra.requirements.listing import UnmetRequirement
from tidegate_infra.requirements.profiles import (
    Installed,
    host_path,
    host_requirements,
    installed_for,
    requirement_files,
    requirements_digest,
    virtualenv_for,
)

__all__ = [
    "Installed",
    "UnmetRequirement",
    "host_path",
    "host_requirements",
    "installed_for",
    "requirement_files",
    "requirements_digest",
    "virtualenv_for",
]
