"""The commands behind the Makefile's targets."""

import argparse
import shlex
import signal
import subprocess
import sys
from pathlib import Path

from botocore.exceptions import BotoCoreError, ClientError

from harness import ROOT, STATE, HarnessError, demo, glibc
from harness.backend import Backend, lambda_binaries
from harness.cloud import Cloud
from harness.emulator import Emulator, temporary_emulator
from harness.sandbox import sandbox_backend, sandbox_cloud

BACKGROUND_EMULATOR = Emulator(STATE / "emulator")
ENV_FILE = STATE / "env"


def up() -> None:
    down(quiet=True)
    try:
        backend = Backend(BACKGROUND_EMULATOR.start(), "longhaul").deploy()
    except BaseException:
        BACKGROUND_EMULATOR.stop()
        raise
    exports = (f"export {k}={shlex.quote(v)}\n" for k, v in backend.variables.items())
    ENV_FILE.write_text("".join(exports))
    print(f"The emulator is at {backend.cloud.endpoint}, with the backend as stack `longhaul`.")
    print(f"  Use it:   . {ENV_FILE.relative_to(ROOT)}")
    print(f"  Its log:  {BACKGROUND_EMULATOR.log.relative_to(ROOT)}")
    print("  Stop it:  make down")


def down(quiet: bool = False) -> None:
    was_running = BACKGROUND_EMULATOR.stop()
    ENV_FILE.unlink(missing_ok=True)
    if not quiet:
        print("The emulator has stopped." if was_running else "The emulator was not running.")


def run_with_backend(backend: Backend, command: list[str]) -> int:
    with subprocess.Popen(command, env=Cloud(backend.variables).env) as process:
        try:
            return process.wait()
        except KeyboardInterrupt:
            # Ctrl-C has reached the command too, but a signal sent to this process has not.
            process.send_signal(signal.SIGINT)
            process.wait()
            raise


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="python -m harness", description=__doc__)
    commands = parser.add_subparsers(dest="name", required=True)
    commands.add_parser("up", help="start the emulator, deploy the backend and leave it running")
    commands.add_parser("down", help="stop that emulator")
    commands.add_parser("demo", help="run the demo on an emulator of its own")
    commands.add_parser("glibc", help="check what cargo-lambda built")
    emulated = commands.add_parser("emulated", help="run a command beside a fresh emulator")
    emulated.add_argument("--bundle", type=Path, help="install this folder of `make dist`")
    emulated.add_argument("command", nargs="+")
    confirm = commands.add_parser("confirm", help="check that the credentials are an account's")
    confirm.add_argument("--account", required=True)
    sandbox = commands.add_parser("sandbox", help="run a command beside a fresh backend on AWS")
    sandbox.add_argument("--account", required=True)
    sandbox.add_argument("--architecture", required=True)
    sandbox.add_argument("command", nargs="+")
    return parser.parse_args()


def main(arguments: argparse.Namespace) -> int:
    match arguments.name:
        case "up":
            up()
        case "down":
            down()
        case "demo":
            demo.run()
        case "glibc":
            glibc.check(lambda_binaries().values())
        case "emulated":
            with temporary_emulator() as cloud:
                backend = Backend(cloud, "longhaul")
                backend = (
                    backend.install(arguments.bundle) if arguments.bundle else backend.deploy()
                )
                return run_with_backend(backend, arguments.command)
        case "confirm":
            sandbox_cloud(arguments.account, name="")
        case "sandbox":
            with sandbox_backend(arguments.account, arguments.architecture) as backend:
                return run_with_backend(backend, arguments.command)
    return 0


if __name__ == "__main__":
    # Being told to stop unwinds the stack as Ctrl-C does, so that what was started is ended.
    for stop in (signal.SIGTERM, signal.SIGHUP):
        signal.signal(stop, signal.default_int_handler)
    try:
        sys.exit(main(parse_arguments()))
    except (HarnessError, BotoCoreError, ClientError) as error:
        sys.exit(f"error: {error}")
    except KeyboardInterrupt:
        sys.exit(130)
