"""Shows that each check of `longhaul verify` fails against a backend with a planted fault.

No fault needs a build. Three are in the backend's template, and `saboteur.py` plants the others.
`pytest tests/faults -k 'fails and cleanup'` plants one alone.
"""

import json
import subprocess
from collections.abc import Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from functools import partial
from pathlib import Path

import pytest

from harness import Json
from harness.backend import TEMPLATE, Backend
from harness.emulator import temporary_emulator
from harness.templates import CLI, read_template
from support import verify
from support.observe import invoke
from support.recorder import of_templates, recording
from support.templates import get_att

IN_THE_TEMPLATE = {
    "macro": ("none", "Longhaul"),
    # The shorter timeout only saves waiting for the deadline.
    "end-event": ("cuts timeouts", "only at its deadline"),
    "handler": ("none", 'expected ["Delete of blue"], but saw []'),
}
BY_THE_SABOTEUR = {
    "create": ("never polls", "not CREATE_COMPLETE"),
    "update": ("mixes up the old properties", "from other to large"),
    "rollback": ("skips rollbacks", 'saw ["Update of blue from large to broken"]'),
    "replacement": ("drops Deletes", 'saw ["Update of blue from small to small"]'),
    "undone-replacement": ("drops Deletes", 'saw ["Update of green from small to small"]'),
    "delete": ("lets relays pass", "never finished the Delete"),
    "hold": ("lets relays pass", "never finished the Rollback"),
    "chain": ("grants only an hour", "hours until the deadline"),
    "job": ("takes another role", "-other"),
    "cancel": ("never stops a run", "saw [Succeeded, Running]"),
    "slots": ("ignores Concurrency", "two operations ran at once"),
    "rate": ("ignores Rate", "over the group's rate"),
    "cleanup": ("fails Deletes", "a Delete failed at first: Job: planted"),
}
FAULTS = IN_THE_TEMPLATE | BY_THE_SABOTEUR
"""For each check, the fault, and a part of what the check must say."""

Runs = dict[str, Future[dict[str, Json]]]


def faulty_template() -> Json:
    template = read_template(TEMPLATE)
    resources, outputs = template["Resources"], template["Outputs"]
    for properties in (resource["Properties"] for resource in resources.values()):
        for path in properties.keys() & {"CodeUri", "DefinitionUri"}:
            properties[path] = str(TEMPLATE.parent / properties[path])

    del resources["Macro"]
    resources["SignalFunction"]["Properties"]["Events"]["RunEnded"]["Properties"]["State"] = (
        "DISABLED"
    )
    outputs["PollRole"]["Value"] = get_att("SignalRole", "Arn")

    actions = ["cloudformation:DescribeStacks", "lambda:InvokeFunction"]
    resources["Saboteur"] = {
        "Type": "AWS::Serverless::Function",
        "Properties": {
            "Runtime": "python3.13",
            "Handler": "index.handle",
            "InlineCode": Path(__file__).with_name("saboteur.py").read_text(),
            "Timeout": 60,
            "Environment": {"Variables": {"START": get_att("StartFunction", "Arn")}},
            "Policies": [{"Statement": [{"Effect": "Allow", "Action": actions, "Resource": "*"}]}],
        },
    }
    outputs["ServiceToken"]["Value"] = get_att("Saboteur", "Arn")
    return template


def with_macros_run(backend: Backend, template: Json, form: dict[str, str]) -> Json:
    """Does to a request what CloudFormation would. Verify's own macro has its function's name."""
    template["Resources"].pop("Echo", None)
    if macro := template.pop("Transform", None):
        values = {name: it.get("Default") for name, it in template.get("Parameters", {}).items()}
        keys = (key for key in form if key.endswith(".ParameterKey"))
        values |= {form[key]: form[key.replace("Key", "Value")] for key in keys}
        request = {"requestId": form["ClientRequestToken"], "transformId": f"0::{macro}"}
        request |= {"fragment": template, "templateParameterValues": values}
        function = backend.outputs["TransformFunction"] if macro == "Longhaul" else macro
        template = invoke(backend.cloud, function, request)["fragment"]
    return template


@pytest.fixture(scope="module")
def runs(
    request: pytest.FixtureRequest, tmp_path_factory: pytest.TempPathFactory
) -> Iterator[Runs]:
    """One run for each test that is selected, side by side on an emulator of their own."""
    selected = [item for item in request.session.items if item.path == request.path]
    wanted = [it.callspec.params["check"] if hasattr(it, "callspec") else "none" for it in selected]
    source = tmp_path_factory.mktemp("faults") / "template.json"
    source.write_text(json.dumps(faulty_template()))
    with temporary_emulator() as cloud, ThreadPoolExecutor(9) as pool:
        backend = Backend(cloud, "longhaul").deploy(None, source, MacroName="Longhaul")

        def run(checks: str, fault: str, *options: str) -> dict[str, Json]:
            only = f"--only={checks.replace('cleanup', 'job')}"
            command = [CLI, "verify", *verify.QUICKLY, only, f"--tag=fault={fault}", *options]
            done = subprocess.run(command, env=cloud.env, capture_output=True, text=True)
            assert done.returncode == (0 if options else 1), done.stderr
            assert verify.stacks_of(cloud, verify.run_id(done.stderr)) == {}
            return verify.by_check(done.stdout)

        def with_no_fault() -> dict[str, Json]:
            checks = ",".join([*BY_THE_SABOTEUR, "macro-parameters"])
            with recording(cloud, of_templates(partial(with_macros_run, backend))) as (url, _):
                return run(checks, "none", f"--endpoint-url={url}")

        yield {
            it: pool.submit(run, it, FAULTS[it][0]) if it in FAULTS else pool.submit(with_no_fault)
            for it in reversed(wanted)  # The run with no fault is the longest, so it starts first.
        }


@pytest.mark.parametrize("check", FAULTS)
def test_the_check_fails(runs: Runs, check: str) -> None:
    found = runs[check].result()[check]
    assert found["Status"] == "ERROR", found
    assert FAULTS[check][1] in found["Detail"]
    assert found["Fix"]


def test_the_checks_pass_with_an_idle_saboteur_and_a_stand_in_for_macros(runs: Runs) -> None:
    found = runs["none"].result()
    assert {found[check]["Status"] for check in [*BY_THE_SABOTEUR, "macro"]} == {"OK"}, found
    assert "<not-a-secret>" in found["macro-parameters"]["Detail"]
