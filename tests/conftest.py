"""Fixtures for tests that need a deployed backend, on the emulator or in a sandbox account.

The environment says which: `make test-emulator` and `make sandbox-test` set it, and so does
`.longhaul/env` after `make up`. Tests run side by side, so each has stack names of its own.
"""

import itertools
import os
import secrets
import subprocess

import pytest

from harness.backend import Backend
from harness.cloud import Cloud
from harness.stacks import Stack
from harness.templates import CLI
from support.bundles import host_bundle
from support.direct import Direct
from support.events import Events
from support.handlers import Handler, deploy_handlers
from support.server import serving


def pytest_addoption(parser):
    parser.addoption("--minutes", type=int, default=0, help="on AWS, run jobs of up to this long")


@pytest.fixture(scope="session")
def cloud():
    """`cloud.client("ssm")` is a boto3 client, and `cloud.env` an environment for tools."""
    ours = ("LONGHAUL_", "AWS_")
    variables = {name: value for name, value in os.environ.items() if name.startswith(ours)}
    if {"LONGHAUL_BACKEND", "AWS_REGION"} <= variables.keys():
        cloud = Cloud(variables)
        if cloud.emulated or "LONGHAUL_SANDBOX" in variables:
            return cloud
    pytest.exit("no backend: run `make test-emulator`, or `make up` and then `. .longhaul/env`", 4)


@pytest.fixture(scope="session")
def backend(cloud):
    """The backend that all tests share. Do not change it: see `own_backend`."""
    return Backend(cloud, cloud.variables["LONGHAUL_BACKEND"])


@pytest.fixture(autouse=True)
def _skip_what_needs_aws(request):
    mark = request.node.get_closest_marker("aws_only")
    if mark and request.getfixturevalue("cloud").emulated:
        pytest.skip(f"AWS only: {mark.args[0]}")


@pytest.fixture
def name(backend):
    """The start of the name of all that this test makes."""
    return f"{backend.name}-t{secrets.token_hex(3)}"


@pytest.fixture
def new_stack(cloud, name):
    """Makes `Stack`s that do not exist yet."""
    numbers = itertools.count(1)
    return lambda: Stack(cloud, f"{name}-{next(numbers)}")


@pytest.fixture
def stack(new_stack):
    return new_stack()


@pytest.fixture(scope="session")
def handler_arns(backend):
    return deploy_handlers(backend)


@pytest.fixture
def handler(backend, handler_arns, name):
    """Handlers that record this test's calls, and that it can script or hold."""
    handler = Handler(backend, handler_arns, name)
    yield handler
    handler.release()


@pytest.fixture
def own_backend(cloud, name):
    """Deploys a backend that this test may change or break, and returns handlers for it."""

    def deploy(**parameters):
        backend = Backend(cloud, f"{name}-own").deploy(**{"MacroName": ""} | parameters)
        return Handler(backend, deploy_handlers(backend), name)

    return deploy


@pytest.fixture(scope="session")
def bundle(tmp_path_factory):
    """A folder like `dist/backend`, with the functions that were built for this machine."""
    return host_bundle(tmp_path_factory)


@pytest.fixture
def direct(backend, name):
    """Sends requests to `start` and takes their answers on a local server."""
    if not backend.cloud.emulated:
        pytest.skip("AWS cannot reach a server on this machine")
    direct = Direct(backend, name)
    with serving(direct.respond) as direct.origin:
        yield direct


@pytest.fixture
def events(cloud, name):
    """What Longhaul publishes on EventBridge from now on."""
    events = Events(Stack(cloud, f"{name}-events"))
    yield events
    events.stack.delete()


@pytest.fixture
def longhaul(cloud):
    """Runs the CLI against the backend, and returns the `CompletedProcess`."""

    def run(*arguments, timeout=600, **options):
        command = [CLI, *arguments]
        options = {"env": cloud.env, "capture_output": True, "text": True} | options
        return subprocess.run(command, timeout=timeout, **options)

    return run


@pytest.fixture
def finding(record_property):
    """Notes what CloudFormation did where its documentation does not say."""
    return lambda text: record_property("finding", text)


def pytest_terminal_summary(terminalreporter):
    findings = [
        f"{report.nodeid.split('::')[-1]}: {text}"
        for outcome in ("passed", "failed")
        for report in terminalreporter.getreports(outcome)
        for key, text in report.user_properties
        if key == "finding"
    ]
    if findings:
        emulated = os.environ.get("LONGHAUL_EMULATOR_TLS_URL")
        terminalreporter.section("what the emulator did" if emulated else "what AWS did")
        terminalreporter.write_line("\n".join(findings))
