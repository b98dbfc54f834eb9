"""Which requirements each profile has, and the folders in which they are kept installed."""

import json
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

from tidegate.model.virtualenvs import TaskVirtualenv
from tidegate.settings import DEFAULT_PROFILE, FILE_NAME, Settings, load_settings
from tidegate_infra import packages
from tidegate_infra.cache import cached, fingerprint
from tidegate_infra.pruning import size_of
from tidegate_infra.requirements import airflow
from tidegate_infra.requirements.installing import Installation
from tidegate_infra.requirements.listing import (
    Line,
    Listing,
    UnmetRequirement,
    listing_of,
    read_listing,
)
from tidegate_infra.targets import HOST, Target, target_of

USUAL_FILE = "requirements.txt"


@dataclass(frozen=True)
class Installed:
    folder: Path
    # The requirements file that messages about it should name.
    file: str
    pins: list[str]
    notes: list[str]
    size: int
    # Whose it is, as a name for what is made from it.
    kind: str

    @property
    def key(self) -> str:
        return self.folder.parent.name


def host_requirements(
    project: Path, settings: Settings | None = None, profile: str = DEFAULT_PROFILE
) -> Path | None:
    """A folder with a profile's requirements, for the path of a process on this machine."""
    found = installed_for(project, settings or load_settings(project), profile, HOST)
    return found.folder if found else None


def host_path(project: Path, settings: Settings) -> list[Path]:
    """What DAG files are loaded with: the project's requirements, and then what profiles add."""
    profiles = sorted(settings.profiles, key=lambda name: name != DEFAULT_PROFILE)
    folders = (host_requirements(project, settings, name) for name in profiles)
    return [folder for folder in dict.fromkeys(folders) if folder]


def installed_for(
    project: Path, settings: Settings, profile: str, target: Target
) -> Installed | None:
    """None if the profile requires nothing."""
    owner = profile if settings.profiles[profile].requirements else DEFAULT_PROFILE
    listing = _listing(project, settings, owner)
    if listing.is_empty:
        return None
    installation = Installation(
        listing, target, project, airflow2=settings.schedule_semantics == "airflow2"
    )
    found = _installed(installation, f"profile-{owner}", target_of("lambda", settings))
    return replace(found, file=settings.profiles[owner].requirements or USUAL_FILE)


def virtualenv_for(
    project: Path, settings: Settings, virtualenv: TaskVirtualenv, target: Target
) -> Installed:
    lines = (Line(text, virtualenv.file, virtualenv.line) for text in virtualenv.requirements or ())
    installation = Installation(listing_of(project, lines), target, project, beside_library=False)
    return _installed(installation, f"virtualenv-{virtualenv.key}", target_of("lambda", settings))


def _installed(installation: Installation, kind: str, deployed: Target) -> Installed:
    """`deployed` is the target that the pins were chosen for, which this machine may not be."""
    listing, target = installation.listing, installation.target

    def build(folder: Path) -> None:
        done = installation
        try:
            done.run(folder / "packages")
        except UnmetRequirement:
            if target == deployed:
                raise
            there = _installed(_anew(installation, listing, deployed), kind, deployed)
            done = replace(_anew(installation, listing.unpinned(), target), preferred=there.pins)
            done.run(folder / "packages")
            if others := sorted({*done.pins} - {*there.pins}):
                done.notes.append(
                    f"These pins cannot be met for this machine's Python {target.python}. Here, "
                    f"but not on AWS, DAG files and tasks get {', '.join(others)}."
                )
        result = {"pins": done.pins, "notes": done.notes, "size": size_of(folder / "packages")}
        (folder / "result.json").write_text(json.dumps(result))

    key = fingerprint(
        [listing.digest, installation.beside_library, packages.pins(with_sdk=True)],
        [target.python, target.platform],
        airflow.brought_by_airflow(listing.names, airflow2=installation.airflow2),
    )
    folder = cached(installation.project, f"{target.name}-{kind}", key, build)
    result = json.loads((folder / "result.json").read_bytes())
    return Installed(folder / "packages", listing.lines[0].file, kind=kind, **result)


def _anew(like: Installation, listing: Listing, target: Target) -> Installation:
    return Installation(listing, target, like.project, like.airflow2, like.beside_library)


def requirements_digest(project: Path, settings: Settings) -> str | None:
    """Changes whenever what is to be installed may have. None if no profile requires anything."""
    listings = [_listing(project, settings, name) for name in settings.profiles]
    if all(listing.is_empty for listing in listings):
        return None
    digests = [listing.digest for listing in listings]
    return fingerprint(digests, packages.pins(with_sdk=True), settings.schedule_semantics)


def requirement_files(project: Path, settings: Settings) -> list[Path]:
    """The files whose change calls for another installation, as far as they can be read."""
    named = (profile.requirements for profile in settings.profiles.values())
    files = [project / name for name in (USUAL_FILE, *named) if name]
    for name in settings.profiles:
        with suppress(UnmetRequirement):
            listing = _listing(project, settings, name)
            files += [*listing.files, *listing.packages]
    return files


def _listing(project: Path, settings: Settings, profile: str) -> Listing:
    shared, own = (settings.profiles[name].requirements for name in (DEFAULT_PROFILE, profile))
    named_at, listing = Line("", FILE_NAME), Listing()
    if shared or (project / USUAL_FILE).is_file():
        listing = read_listing(project, shared or USUAL_FILE, named_at)
    if own and own != shared:
        listing = listing.overridden_by(read_listing(project, own, named_at))
    return listing
