"""The CDK packages, with the real `cdk` command."""

import json
import shutil
import zipfile
from pathlib import Path

from harness import ROOT
from harness.stacks import Stack
from support import SERVICE_TIMEOUT


def test_cdk_deploy_installs_the_backend_and_then_its_user(account, dist, user):
    (package,) = dist.glob("longhaul-cdk-*.tgz")
    shutil.copy(ROOT / "examples/cdk-typescript/package.json", user.home)
    shutil.copy(Path(__file__).with_name("cdk_app.mjs"), user.home / "app.mjs")
    user("npm", "install", "--prefer-offline", package, "aws-cdk@2")

    def cdk(*arguments):
        # The bootstrap's bucket refuses plain HTTP.
        authority = account.variables["LONGHAUL_EMULATOR_CA"]
        return user(
            *("node_modules/.bin/cdk", "--no-notices", "--no-version-reporting", *arguments),
            AWS_ENDPOINT_URL_S3=account.variables["LONGHAUL_EMULATOR_TLS_URL"],
            AWS_CA_BUNDLE=authority,
            CDK_DISABLE_VERSION_CHECK="true",
            CDK_HOME=str(user.home / ".cdk"),
        )

    def deploy(size):
        context = ("-c", f"size={size}", "-c", f"serviceTimeout={SERVICE_TIMEOUT}")
        cdk("synth", "--app", "node app.mjs", "--quiet", *context)
        # The emulator runs no macros.
        template = user.home / "cdk.out" / "Shop.template.json"
        template.write_text(user("longhaul", "expand", template, "--format=json"))
        cdk("deploy", "--app", "cdk.out", "--require-approval", "never", "Shop")
        return Stack(account, "Shop").outputs

    cdk(
        "bootstrap",
        f"aws://{account.client('sts').get_caller_identity()['Account']}/{account.region}",
    )
    assert deploy("small") == {"Endpoint": "small.example"}
    user("longhaul", "doctor")
    assert deploy("large") == {"Endpoint": "large.example"}

    cdk("destroy", "--app", "cdk.out", "--force", "Shop")
    operations = json.loads(user("longhaul", "list", "--all", "--json"))[::-1]
    assert [(o["RequestType"], o["Status"]) for o in operations] == [
        (kind, "SUCCEEDED") for kind in ("Create", "Update", "Delete")
    ]
    assert operations[0]["ElapsedSeconds"] > SERVICE_TIMEOUT
    cdk("destroy", "--app", "cdk.out", "--force", "Longhaul")
    assert "There is no backend" in user("longhaul", "uninstall")


def test_the_python_package_has_the_same_functions(dist):
    (wheel,) = dist.glob("longhaul_cdk-*.whl")
    (package,) = dist.glob("longhaul-cdk-*.tgz")
    with zipfile.ZipFile(wheel) as archive:
        (inside,) = (name for name in archive.namelist() if name.endswith(".tgz"))
        assert archive.read(inside) == package.read_bytes()
