"""Stands for a long backfill. It is an ordinary Glue script, and knows nothing of Longhaul."""

import argparse
import os
import time
from datetime import date

# Glue passes arguments on the command line, and the emulator passes them in the environment.
parser = argparse.ArgumentParser(allow_abbrev=False)
parser.add_argument("--day", type=date.fromisoformat, default=os.environ.get("day"))  # noqa: SIM112
parser.add_argument("--seconds", type=int, default=os.environ.get("seconds"))  # noqa: SIM112
arguments, _ = parser.parse_known_args()

print(f"Backfilling {arguments.day}")
time.sleep(arguments.seconds)
