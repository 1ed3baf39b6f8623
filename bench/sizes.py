"""Functions' memory sizes, which set both their price and their share of a core."""

from functools import cache

from harness.backend import TEMPLATE
from harness.templates import read_template

DEFAULT_SIZE = 128
"""Lambda's, and so that of the Provider's functions and of handlers."""


@cache
def memory_size(function: str) -> int:
    """In megabytes, from the backend's template."""
    template = read_template(TEMPLATE)
    own = template["Resources"][f"{function.title()}Function"]["Properties"]
    return int((template["Globals"]["Function"] | own)["MemorySize"])
