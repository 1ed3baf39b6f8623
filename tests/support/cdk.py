"""Installs the construct's packages as a user would, and does the CDK CLI's part of a deployment.

The CLI itself cannot deploy here, as the emulator runs no macros.
"""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

import pytest

from harness import ROOT
from support.once import once

PACKAGES = ROOT / "cdk" / "dist"
EXAMPLES = ROOT / "examples"
LEFTOVERS = shutil.ignore_patterns("node_modules", "package-lock.json", "build", "cdk.out", ".venv")


def typescript_project(tmp_path_factory):
    """A copy of the TypeScript example with the npm package installed, and the tests' apps."""

    def install(project):
        shutil.copytree(EXAMPLES / "cdk-typescript", project, ignore=LEFTOVERS)
        shutil.copytree(ROOT / "tests" / "emulator" / "cdk_apps", project / "apps")
        _run(["npm", "install", "--prefer-offline", _package("js/*.tgz")], project)

    return once(tmp_path_factory, "typescript", install)


def python_project(tmp_path_factory):
    """A copy of the Python example, with the wheel and the oldest CDK that it allows."""

    def install(project):
        shutil.copytree(EXAMPLES / "cdk-python", project, ignore=LEFTOVERS)
        versions = json.loads((ROOT / "cdk" / "package.json").read_text())["peerDependencies"]
        wanted = [_package("python/*.whl"), f"aws-cdk-lib=={versions['aws-cdk-lib'].lstrip('^')}"]
        _run([sys.executable, "-m", "venv", ".venv"], project)
        _run([project / ".venv/bin/pip", "install", "--no-compile", *wanted], project)

    return once(tmp_path_factory, "python", install)


def synthesise(cloud, project, app=None, **context):
    """Runs an app, or that of `cdk.json`, uploads its assets and returns its templates by stack."""
    app = app or json.loads((project / "cdk.json").read_text())["app"]
    with TemporaryDirectory() as folder:
        env = cloud.env | {"CDK_OUTDIR": folder, "CDK_CONTEXT_JSON": json.dumps(context)}
        env["PATH"] = f"{project / '.venv/bin'}{os.pathsep}{env['PATH']}"
        _run(["sh", "-c", app], project, env)
        _publish(cloud, Path(folder))
        templates = Path(folder).glob("*.template.json")
        return {path.name.split(".")[0]: json.loads(path.read_text()) for path in templates}


def handler_context(handler):
    """What `cdk_apps/handlers.mjs` needs to define the functions that `handler` watches."""
    code = Path(__file__).with_name("scripted.py").read_text()
    return {"handlerCode": code, "handlerTable": handler.arns["Table"]}


def _publish(cloud, assembly):
    """Stands in for `cdk bootstrap` too."""
    account = cloud.client("sts").get_caller_identity()["Account"]
    bucket = f"cdk-hnb659fds-assets-{account}-{cloud.region}"
    cloud.client("s3").create_bucket(Bucket=bucket)
    cloud.client("ssm").put_parameter(
        Name="/cdk-bootstrap/hnb659fds/version", Type="String", Value="30", Overwrite=True
    )
    for manifest in assembly.glob("*.assets.json"):
        for asset in json.loads(manifest.read_text())["files"].values():
            if asset["source"]["packaging"] == "zip":
                source = assembly / asset["source"]["path"]
                archive = Path(shutil.make_archive(source, "zip", source)).read_bytes()
                for destination in asset["destinations"].values():
                    key = destination["objectKey"]
                    cloud.client("s3").put_object(Bucket=bucket, Key=key, Body=archive)


def _package(pattern):
    found = list(PACKAGES.glob(pattern))
    if len(found) != 1:
        pytest.fail(f"no package matches {PACKAGES / pattern}: run `make cdk`")
    return found[0]


def _run(command, cwd, env=None):
    done = subprocess.run(command, cwd=cwd, env=env, capture_output=True, text=True, timeout=900)
    if done.returncode != 0:
        pytest.fail(f"{command} failed:\n{done.stdout}{done.stderr}")
