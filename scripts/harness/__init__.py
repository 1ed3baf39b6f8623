"""Runs Longhaul on the emulator or in a sandbox account, for the Makefile and the tests."""

import os
from pathlib import Path
from typing import Any

ROOT = Path(__file__).resolve().parents[2]
STATE = ROOT / ".longhaul"
"""What the harness makes. Git ignores it."""

TARGET = ROOT / os.environ.get("CARGO_TARGET_DIR", "target")
BINARIES = TARGET / ("release" if os.environ.get("PROFILE") == "release" else "debug")
"""Where `make binaries` puts the CLI and the functions that are built for this machine."""

FUNCTIONS = ("start", "poll", "signal", "transform", "callback")
"""The functions that are written in Rust. The job function needs no build."""

Json = dict[str, Any]


class HarnessError(Exception):
    """A failure whose message is all that the user needs."""
