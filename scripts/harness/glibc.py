"""Checks that binaries ask for no newer glibc than Lambda has."""

from collections.abc import Iterable
from pathlib import Path

from elftools.common.exceptions import ELFError
from elftools.elf.elffile import ELFFile
from elftools.elf.gnuversions import GNUVerNeedSection

from harness import HarnessError

Version = tuple[int, ...]

LAMBDAS_GLIBC: Version = (2, 34)
"""That of the runtime provided.al2023."""


def needed_glibc(binary: Path) -> Version:
    """The newest version that `binary` asks for. A static one asks for none."""
    try:
        with binary.open("rb") as file:
            names = [
                str(need.name)
                for section in ELFFile(file).iter_sections()
                if isinstance(section, GNUVerNeedSection)
                for _, needs in section.iter_versions()
                for need in needs
            ]
    except (OSError, ELFError) as error:
        raise HarnessError(f"{binary} cannot be read as a Linux binary: {error}") from error
    return max((_version(name) for name in names if name.startswith("GLIBC_")), default=())


def check(binaries: Iterable[Path]) -> None:
    for binary in binaries:
        needed = needed_glibc(binary)
        if needed > LAMBDAS_GLIBC:
            raise HarnessError(
                f"{binary} needs glibc {_text(needed)}, but Lambda has {_text(LAMBDAS_GLIBC)};"
                " build it with cargo-lambda, which links for Lambda"
            )
        print(f"{binary}: needs glibc {_text(needed) or 'of no version'}")


def _version(name: str) -> Version:
    try:
        return tuple(int(part) for part in name.removeprefix("GLIBC_").split("."))
    except ValueError:
        # Marks of features, such as GLIBC_ABI_DT_RELR, began with 2.36.
        return (2, 36)


def _text(version: Version) -> str:
    return ".".join(map(str, version))
