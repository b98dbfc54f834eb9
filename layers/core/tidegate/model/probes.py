"""The probe: DAGs that `tidegate verify` puts beside a project's for some minutes."""

from dataclasses import replace

from tidegate.errors import Refused
from tidegate.model.manifest import Manifest

# Of the ids of its DAGs, and the names of its assets.
PREFIX = "tidegate--probe-"


def with_probe(manifest: Manifest, probe: Manifest) -> Manifest:
    own = without_probe(manifest)
    dags = {dag_id: replace(spec, code=probe.code) for dag_id, spec in probe.dags.items()}
    return replace(own, dags=own.dags | dags, assets=(*own.assets, *probe.assets))


def without_probe(manifest: Manifest) -> Manifest:
    dags = {dag_id: spec for dag_id, spec in manifest.dags.items() if not spec.code}
    assets = manifest.assets
    if dags != manifest.dags:
        assets = tuple(each for each in assets if not each.ref.name.startswith(PREFIX))
    for name in (*dags, *(asset.ref.name for asset in assets)):
        if name.startswith(PREFIX):
            raise Refused(f"The project has {name}, and names that begin so are the probe's.")
    return replace(manifest, dags=dags, assets=assets)
