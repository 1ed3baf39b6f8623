"""Runs `longhaul test` as a user would, in a folder of its own."""

import json
import os
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from harness.cloud import without_aws
from harness.templates import CLI

NO_AWS = {
    "AWS_ACCESS_KEY_ID": "test",
    "AWS_SECRET_ACCESS_KEY": "test",
    "AWS_CONFIG_FILE": os.devnull,
    "AWS_SHARED_CREDENTIALS_FILE": os.devnull,
    "AWS_EC2_METADATA_DISABLED": "true",
    "AWS_ENDPOINT_URL": "http://127.0.0.1:9",
}


@dataclass
class Report:
    code: int
    scenarios: dict[str, Any]

    @property
    def failures(self) -> list[Any]:
        return [it for scenario in self.scenarios.values() for it in scenario["Failures"]]

    @property
    def calls(self) -> list[Any]:
        return [it for scenario in self.scenarios.values() for it in scenario.get("Calls", [])]

    def having(self, status: str) -> set[str]:
        return {name for name, it in self.scenarios.items() if it["Status"] == status}

    def expect_passed(self, count: int) -> None:
        assert (self.code, self.failures) == (0, []), self.failures
        assert len(self.having("PASSED")) == count, self.having("PASSED")


class User:
    def __init__(self, folder: Path, env: dict[str, str] | None = None) -> None:
        self.folder = folder
        self.env = (env or without_aws(os.environ) | NO_AWS) | {"LONGHAUL_PYTHON": sys.executable}

    def start(self, *arguments: object, **variables: str) -> subprocess.Popen[str]:
        return subprocess.Popen(
            [CLI, *map(str, arguments)],
            cwd=self.folder,
            env=self.env | variables,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            text=True,
        )

    def run(self, *arguments: object, **variables: str) -> subprocess.CompletedProcess[str]:
        with self.start(*arguments, **variables) as process:
            try:
                output = process.communicate(timeout=240)
            finally:
                process.kill()
        return subprocess.CompletedProcess(arguments, process.returncode, *output)

    def test(self, *arguments: object, **variables: str) -> Report:
        done = self.run("test", "--yes", "--json", "--verbose", *arguments, **variables)
        assert done.stdout, done.stderr
        scenarios = json.loads(done.stdout)["Scenarios"]
        return Report(done.returncode, {it["Name"]: it for it in scenarios})

    def write(self, name: str, text: str) -> None:
        (self.folder / name).parent.mkdir(parents=True, exist_ok=True)
        (self.folder / name).write_text(text)
