"""These tests need the CLI, Python and Node, and no backend."""

import shutil
from pathlib import Path

import pytest

from support.handler_tests import User


@pytest.fixture
def store(tmp_path):
    """Has a file for each database that the planted handlers have made."""
    (tmp_path / "store").mkdir()
    return tmp_path / "store"


@pytest.fixture
def user(tmp_path, store):
    """In a folder that has the planted handlers and their template."""
    user = User(shutil.copytree(Path(__file__).with_name("planted"), tmp_path / "my project"))
    user.env["STORE"] = str(store)
    return user
