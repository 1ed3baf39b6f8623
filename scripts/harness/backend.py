"""Deploys the shipped template, around binaries that are already built."""

import json
import platform
import zipfile
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from tempfile import TemporaryDirectory
from urllib.parse import urlsplit

from harness import BINARIES, FUNCTIONS, ROOT, STATE, TARGET, HarnessError
from harness.cloud import Cloud
from harness.stacks import Stack
from harness.templates import CLI, read_template

TEMPLATE = ROOT / "infra" / "template.yaml"

EMULATOR_PARAMETERS = {
    "Architecture": "arm64" if platform.machine() in ("arm64", "aarch64") else "x86_64",
    # The emulator does not know the type AWS::CloudFormation::Macro.
    "MacroName": "",
    "AnswerOrigins": "http://127.0.0.1:*",
    "EnableCallbacks": "true",
}


def parameter_flags(parameters: Mapping[str, str]) -> list[str]:
    return [f"--parameter={key}={value}" for key, value in parameters.items()]


def host_binaries() -> dict[str, Path]:
    """The functions as `cargo build` leaves them, which the emulator runs."""
    return {name: BINARIES / name for name in FUNCTIONS}


def lambda_binaries() -> dict[str, Path]:
    """The functions as `cargo lambda build` leaves them, which AWS runs."""
    return {name: TARGET / "lambda" / name / "bootstrap" for name in FUNCTIONS}


@dataclass(frozen=True)
class Backend:
    cloud: Cloud
    name: str

    @property
    def stack(self) -> Stack:
        return Stack(self.cloud, self.name)

    @cached_property
    def outputs(self) -> dict[str, str]:
        return self.stack.outputs

    @property
    def service_token(self) -> str:
        return self.outputs["ServiceToken"]

    @property
    def variables(self) -> dict[str, str]:
        """What a process needs in its environment to work with this backend."""
        own = {"LONGHAUL_BACKEND": self.name, "LONGHAUL_SERVICE_TOKEN": self.service_token}
        return self.cloud.variables | own

    def function(self, name: str) -> str:
        return f"{self.name}-{name}"

    def deploy(
        self,
        binaries: Mapping[str, Path] | None = None,
        source: Path = TEMPLATE,
        /,
        **parameters: str,
    ) -> "Backend":
        """Installs or upgrades the backend with `sam deploy`."""
        if self.cloud.emulated:
            parameters = EMULATOR_PARAMETERS | parameters
        binaries = binaries or (host_binaries() if self.cloud.emulated else lambda_binaries())
        with TemporaryDirectory(prefix="package-", dir=STATE) as folder:
            self.cloud.run(
                [
                    *("env", "SAM_CLI_POLL_DELAY=1", "sam", "deploy"),
                    *("--template-file", _package(source, binaries, Path(folder))),
                    *("--stack-name", self.name),
                    *("--s3-bucket", self.cloud.bucket),
                    *("--capabilities", "CAPABILITY_IAM"),
                    *("--no-fail-on-empty-changeset", "--no-progressbar"),
                    "--parameter-overrides",
                    *(f'{key}="{value}"' for key, value in parameters.items()),
                ]
            )
        return self.adapted()

    def install(self, bundle: Path, **parameters: str) -> "Backend":
        """Installs or upgrades the backend on the emulator with `longhaul install`."""
        flags = parameter_flags(EMULATOR_PARAMETERS | parameters)
        self.cloud.run([CLI, "install", "--yes", "--backend", self.name, "--from", bundle, *flags])
        return self.adapted()

    def adapted(self) -> "Backend":
        """The backend as it is now deployed, with what the emulator lacks made up for."""
        deployed = Backend(self.cloud, self.name)
        if self.cloud.emulated:
            deployed._route_callbacks_to_the_emulator()
            deployed._allow_machines_and_qualified_functions()
        return deployed

    def _route_callbacks_to_the_emulator(self) -> None:
        """The emulator names a function URL under AWS's own domain, but serves it by path."""
        if "CallbackUrl" not in self.outputs:
            return
        url_id = urlsplit(self.outputs["CallbackUrl"]).netloc.split(".")[0]
        url = f"{self.cloud.variables['LONGHAUL_EMULATOR_TLS_URL']}/_aws/lambda-url/{url_id}/"
        functions = self.cloud.client("lambda")
        for name in map(self.function, ("start", "poll")):
            environment = functions.get_function_configuration(FunctionName=name)["Environment"]
            variables = environment["Variables"] | {"LONGHAUL_CALLBACK_URL": url}
            functions.update_function_configuration(
                FunctionName=name, Environment={"Variables": variables}
            )
            functions.get_waiter("function_updated_v2").wait(FunctionName=name)

    def _allow_machines_and_qualified_functions(self) -> None:
        """The emulator's IAM finds no tags on a state machine, or on a function's alias or
        version, so none of those could ever opt in."""
        machines, qualified_functions = "arn:aws:states:*:*:*", "arn:aws:lambda:*:*:function:*:*"
        grants = {
            "PollRole": {
                machines: [f"states:{verb}Execution" for verb in ("Start", "Describe", "Stop")],
                qualified_functions: ["lambda:InvokeFunction", "lambda:GetFunctionConfiguration"],
            },
            "SignalRole": {machines: ["states:StopExecution"]},
        }
        for role, grant in grants.items():
            statements = [
                {"Effect": "Allow", "Action": actions, "Resource": resource}
                for resource, actions in grant.items()
            ]
            self.cloud.client("iam").put_role_policy(
                RoleName=self.stack.physical_id(role),
                PolicyName="emulator-cannot-see-tags",
                PolicyDocument=json.dumps({"Version": "2012-10-17", "Statement": statements}),
            )


def _package(source: Path, binaries: Mapping[str, Path], folder: Path) -> Path:
    """What `sam build` would write: the template, with each function's code in place."""
    template = read_template(source)
    for resource in template["Resources"].values():
        properties = resource["Properties"]
        if "BuildProperties" in resource.get("Metadata", {}):
            name = resource["Metadata"]["BuildProperties"]["Binary"]
            properties["CodeUri"] = str(zip_bootstrap(binaries[name], folder / f"{name}.zip"))
        elif "CodeUri" in properties:
            properties["CodeUri"] = str(source.parent / properties["CodeUri"])
        if "DefinitionUri" in properties:
            properties["DefinitionUri"] = str(source.parent / properties["DefinitionUri"])
    packaged = folder / "template.json"
    packaged.write_text(json.dumps(template))
    return packaged


def zip_bootstrap(binary: Path, archive: Path) -> Path:
    if not binary.exists():
        raise HarnessError(f"{binary} is missing; the Makefile's targets build it first")
    with zipfile.ZipFile(archive, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as package:
        package.write(binary, "bootstrap")
    return archive
