"""Packs the CDK constructs around a bundle."""

import shutil
import subprocess
from pathlib import Path
from tempfile import TemporaryDirectory

from harness import ROOT

SOURCE = ROOT / "cdk"


def pack(bundle: Path, folder: Path) -> None:
    """Works on a copy, so that the packages of `make cdk` never get an old bundle."""
    with TemporaryDirectory() as temporary:
        package = Path(temporary) / "cdk"
        package.mkdir()
        for name in (".jsii", "package.json", "README.md", "../LICENSE"):
            shutil.copy(SOURCE / name, package)
        shutil.copytree(SOURCE / "lib", package / "lib")
        shutil.copytree(bundle, package / "backend")
        (package / "node_modules").symlink_to(SOURCE / "node_modules")
        pacmak = SOURCE / "node_modules" / ".bin" / "jsii-pacmak"
        subprocess.run([pacmak, "--no-npmignore"], cwd=package, check=True)

        # jsii writes an @ into the name, which npm's own packages do not have.
        (npm,) = package.glob("dist/js/*.tgz")
        shutil.copy(npm, folder / npm.name.replace("@", "-").replace(".jsii", ""))
        for python in package.glob("dist/python/*"):
            shutil.copy(python, folder)
