"""The steps of `make dist` that no other tool does."""

import argparse
import sys
import zipfile
from pathlib import Path
from tempfile import TemporaryDirectory

from harness import FUNCTIONS, ROOT, HarnessError, glibc
from release import bundle, cdk, checksums

DIST = ROOT / "dist"
BUNDLE = DIST / "backend"


def write_bundle(folders: list[Path]) -> None:
    built = {f.name: {name: f / name / "bootstrap.zip" for name in FUNCTIONS} for f in folders}
    with TemporaryDirectory() as unpacked:
        for architecture, zips in built.items():
            for name, path in zips.items():
                with zipfile.ZipFile(path) as archive:
                    binary = archive.extract("bootstrap", Path(unpacked, architecture, name))
                glibc.check([Path(binary)])
    bundle.write(BUNDLE, built)


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m release", description=__doc__)
    commands = parser.add_subparsers(dest="name", required=True)
    backend = commands.add_parser("backend", help="write the templates and zips")
    backend.add_argument(
        "folders", nargs="+", type=Path, help="cargo-lambda's, each named after its architecture"
    )
    commands.add_parser("cdk", help="pack the constructs with them")
    commands.add_parser("checksums", help="list all that has been built")
    arguments = parser.parse_args()
    match arguments.name:
        case "backend":
            write_bundle(arguments.folders)
        case "cdk":
            cdk.pack(BUNDLE, DIST)
        case "checksums":
            checksums.write(DIST)


if __name__ == "__main__":
    try:
        main()
    except HarnessError as error:
        sys.exit(f"error: {error}")
