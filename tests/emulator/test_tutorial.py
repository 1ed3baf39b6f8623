"""Follows docs/tutorial.md, with the files, commands and output that the page itself gives.

A block that starts with a file's name is saved. An `sh` block is typed in the first terminal. A
`console` block is typed in the second, and must print the lines that it shows.
"""

import re
import shlex
import subprocess
import sys
from pathlib import Path

import pytest

from harness import BINARIES, ROOT
from harness.cloud import Cloud
from harness.waiting import wait_for

PAGE = ROOT / "docs" / "tutorial.md"
OPERATION_ID = r"\b[0-9a-f]{32}\b"
TIME_OR_ID = rf"{OPERATION_ID}|[\dT-]+:\d\d:\d\dZ|\b(\d+m)?\d+m?s(?=/)|\b\d+m(?=/)"
# The suite has an emulator already, so make only has to know the targets.
DRY_MAKE = 'make() { command make --dry-run "$@"; }'


def steady(line: str) -> str:
    """A line without what differs from run to run."""
    return " ".join(re.sub(TIME_OR_ID, "_", line).split())


def lay_out_checkout(folder: Path, cloud: Cloud) -> None:
    """What `make up` leaves."""
    links = {
        "Makefile": ROOT / "Makefile",
        "requirements": ROOT / "requirements",
        "target/debug": BINARIES,
        ".longhaul/venv": Path(sys.prefix),
    }
    for name, target in links.items():
        (folder / name).parent.mkdir(exist_ok=True)
        (folder / name).symlink_to(target)
    exports = (f"export {name}={shlex.quote(value)}\n" for name, value in cloud.variables.items())
    (folder / ".longhaul" / "env").write_text("".join(exports))


class Terminal:
    def __init__(self, cloud: Cloud, log: Path) -> None:
        self.cloud, self.log = cloud, log
        self.setup = ""
        self.process: subprocess.Popen[bytes] | None = None

    def type(self, commands: str) -> None:
        self.finish()
        with self.log.open("w") as log:
            self.process = subprocess.Popen(
                ["bash", "-e", "-c", f"{DRY_MAKE}\n{self.setup}\n{commands}"],
                cwd=self.log.parent,
                env=self.cloud.env,
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
            )

    def wait_for(self, text: str) -> None:
        def printed() -> bool:
            has_ended = self.process.poll() is not None
            output = self.log.read_text()
            assert text in output or not has_ended, output
            return text in output

        wait_for(f"the text {text!r}", printed, 600)

    def finish(self) -> str:
        """Waits for the last commands, which must succeed, and returns what they printed."""
        if self.process is None:
            return ""
        assert self.process.wait(600) == 0, self.log.read_text()
        return self.log.read_text()


def test_the_tutorial_does_what_it_says(cloud, stack, tmp_path):
    if not cloud.emulated:
        pytest.skip("the tutorial's commands are for the emulator")
    lay_out_checkout(tmp_path, cloud)
    page = re.sub(r"\bshop\b", stack.name, PAGE.read_text())
    cue = re.search(r'When `sam` prints "(.*?)"', page)[1]
    first, second = (Terminal(cloud, tmp_path / name) for name in ("first.log", "second.log"))
    printed = ""

    for language, block in re.findall(r"^```(\w*)\n(.*?)^```$", page, re.MULTILINE | re.DOTALL):
        if block.startswith(". .longhaul/env"):
            first.setup = second.setup = block
        elif language == "sh":
            first.type(block)
            if "sam deploy" in block:
                first.wait_for(cue)
            else:
                first.finish()
        elif language == "console":
            for command, shown in re.findall(r"^\$ (.*)\n((?:[^$].*\n)*)", block, re.MULTILINE):
                for own_id in re.findall(OPERATION_ID, printed)[-1:]:
                    command = re.sub(OPERATION_ID, own_id, command)
                second.type(command)
                printed = second.finish()
                lines = map(steady, printed.splitlines())
                for line in shown.splitlines():
                    # `in` consumes the lines, so their order counts too.
                    assert line == "..." or steady(line) in lines, f"{command}:\n{printed}"
        else:
            name = re.match(r"# (\S+)\n", block)[1]
            first.type(f"printf %s {shlex.quote(block)} > {name}")
            first.finish()

    assert re.findall(r"(\w+) +succeeded", printed) == ["Delete", "Update", "Create"]
