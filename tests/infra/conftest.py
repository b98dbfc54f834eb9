"""Each stack is synthesized once. They share one folder, and so the bundles cached in it."""

import pytest

from tests.infra.projects import full_plan, write_project
from tests.infra.templates import Template
from tidegate_infra.synth import add_stack, synthesize


@pytest.fixture(scope="session")
def shop(tmp_path_factory):
    return write_project(tmp_path_factory.mktemp("shop"))


@pytest.fixture(scope="session")
def synthesized(shop, tmp_path_factory):
    def run(dags=1, **options):
        outdir = tmp_path_factory.mktemp("cdk.out")
        try:
            name = synthesize(write_project(shop, dags), outdir, **options)
        finally:
            write_project(shop)
        return Template(outdir / f"{name}.template.json")

    return run


@pytest.fixture(scope="session")
def stack(synthesized):
    return synthesized()


@pytest.fixture(scope="session")
def large_stack(synthesized):
    return synthesized(dags=200)


@pytest.fixture(scope="session")
def scratch_stack(synthesized):
    return synthesized(stage="scratch")


@pytest.fixture(scope="session")
def local_stack(synthesized):
    return synthesized(target="host")


@pytest.fixture(scope="session")
def full_stack(shop, tmp_path_factory):
    from aws_cdk import App

    outdir = tmp_path_factory.mktemp("cdk.out")
    app = App(outdir=str(outdir))
    stack = add_stack(app, full_plan(shop))
    app.synth()
    return Template(outdir / stack.template_file)
