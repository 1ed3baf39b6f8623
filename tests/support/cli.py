"""Reads what the fixture `longhaul` returns."""

import json
from collections.abc import Callable
from subprocess import CompletedProcess
from typing import Any

Cli = Callable[..., CompletedProcess[str]]


def printed(done: CompletedProcess[str]) -> str:
    assert done.returncode == 0, done.stderr
    return done.stdout


def as_json(longhaul: Cli, *arguments: str) -> Any:
    return json.loads(printed(longhaul(*arguments, "--json")))


def next_steps(longhaul: Cli, operation: str) -> list[str]:
    """The commands that `show` ends with."""
    _, _, steps = printed(longhaul("show", operation)).partition("\nNext\n")
    return [line.split("#")[0].strip() for line in steps.splitlines()]
