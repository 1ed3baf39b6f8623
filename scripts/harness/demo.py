"""The life of one long resource on the emulator, printed as it happens."""

import os
import re
import sys
import textwrap
import time

from harness import ROOT, HarnessError
from harness.backend import Backend
from harness.emulator import temporary_emulator
from harness.stacks import Event, Stack
from harness.templates import package

EXAMPLE = ROOT / "examples" / "demo" / "template.yaml"
LONGEST_STEP_SECONDS = 600
REASON_WIDTH = 64

BOLD, DIM, RED, GREEN, CYAN = "1", "2", "31", "32", "36"
# Of the resources that the transform adds, only those that hold the stack are shown.
SHOWN = re.compile(r"Warehouse(Wait\w+|Relay\d+)?|Consumer")


def paint(style: str, text: str) -> str:
    plain = not sys.stdout.isatty() or os.environ.get("NO_COLOR")
    return text if plain else f"\x1b[{style}m{text}\x1b[0m"


def say(text: str = "") -> None:
    print(text, flush=True)


class Narrator:
    """Prints a stack's events and its handlers' output, each line once."""

    def __init__(self, stack: Stack) -> None:
        self.stack = stack
        self.printed: set[str] = set()
        self.in_progress: set[str] = set()
        self.began = time.monotonic()

    def announce(self, title: str, explanation: str) -> None:
        say(f"\n{paint(BOLD, title)}\n{paint(DIM, explanation)}")
        self.began = time.monotonic()

    def follow(self, expected: str) -> None:
        status = "_IN_PROGRESS"
        while status.endswith("_IN_PROGRESS"):
            if time.monotonic() - self.began > LONGEST_STEP_SECONDS:
                raise HarnessError(f"the stack is stuck:\n{self.stack.story()}")
            time.sleep(0.25)
            status = self.stack.status
            events = self.stack.events
            self._print_handler_output()
            for event in events:
                self._print_event(event)
        self.stack.expect(expected)
        if expected != "DELETE_COMPLETE":
            self._line("output", paint(BOLD, f"Endpoint = {self.stack.outputs['Endpoint']}"))

    def _line(self, source: str, text: str) -> None:
        say(f"{paint(DIM, f'{time.monotonic() - self.began:4.0f} s')}  {source:<26} {text}")

    def _is_new(self, identifier: str) -> bool:
        is_new = identifier not in self.printed
        self.printed.add(identifier)
        return is_new

    def _print_event(self, event: Event) -> None:
        is_stack = event.resource == self.stack.name
        if not (is_stack or SHOWN.fullmatch(event.resource)) or not self._is_new(event.id):
            return
        repeated = event.status.endswith("_IN_PROGRESS") and event.resource in self.in_progress
        if event.status.endswith("_IN_PROGRESS") and not is_stack:
            self.in_progress.add(event.resource)
        else:
            self.in_progress.discard(event.resource)
        tidying = event.resource.startswith("WarehouseWait") and event.status.startswith("DELETE")
        idle = "Relay" in event.resource and not event.status.startswith("DELETE")
        if repeated or tidying or idle or "CLEANUP" in event.status:
            return
        failed = event.status.endswith("FAILED")
        style = RED if failed else GREEN if event.status.endswith("COMPLETE") else DIM
        self._line("stack" if is_stack else event.resource, paint(style, event.status))
        if failed:
            for part in textwrap.wrap(event.reason, REASON_WIDTH):
                self._line("", paint(RED, part))

    def _print_handler_output(self) -> None:
        logs = self.stack.cloud.client("logs")
        prefix = f"/aws/lambda/{self.stack.name}-"
        lines = [
            (line["timestamp"], f"{line['logStreamName']}/{line['message']}", line["message"])
            for group in logs.describe_log_groups(logGroupNamePrefix=prefix)["logGroups"]
            for line in logs.filter_log_events(logGroupName=group["logGroupName"])["events"]
        ]
        for _, identifier, message in sorted(lines, key=lambda line: line[0]):
            if message.startswith("> ") and self._is_new(identifier):
                self._line("  handler", paint(CYAN, message[2:].strip()))


def run() -> None:
    say(paint(BOLD, "Longhaul on a local emulator of AWS"))
    say(f"The template is {EXAMPLE.relative_to(ROOT)}. Its ServiceTimeout of 15 s stands in for")
    say("CloudFormation's hour, and its handler's jobs take 20 s of the 12 h that it allows.\n")
    say("Starting the emulator and deploying the backend with `sam deploy` ...")
    with temporary_emulator() as cloud:
        Backend(cloud, "longhaul").deploy()
        template = package(cloud, EXAMPLE)
        stack = Stack(cloud, "demo")
        narrator = Narrator(stack)

        narrator.announce(
            "1/4  Create",
            "Warehouse is answered before its time runs out. A wait condition holds the stack.",
        )
        stack.create(template, Size="small")
        narrator.follow("CREATE_COMPLETE")

        narrator.announce("2/4  Update", "The handler gets the old and the new properties.")
        stack.update(template, Size="large")
        narrator.follow("UPDATE_COMPLETE")

        narrator.announce(
            "3/4  An update that fails late",
            "The stack rolls back, and the handler is told to undo its work.",
        )
        stack.update(template, Size="colossal")
        narrator.follow("UPDATE_ROLLBACK_COMPLETE")

        narrator.announce("4/4  Delete", "Relays hold the stack until the handler has finished.")
        stack.delete()
        narrator.follow("DELETE_COMPLETE")
    say("\nDone, and the emulator has stopped. `make up` starts one that you can use yourself.")
