"""The peers' polling, worked out from their schedules."""

import math
from dataclasses import dataclass

from bench.prices import Bill
from bench.sizes import DEFAULT_SIZE


@dataclass(frozen=True)
class Case:
    """A job that ends just too late for a poll."""

    job_seconds: float
    delay_seconds: float
    calls: int


@dataclass(frozen=True)
class Schedule:
    first_poll: float
    period: float
    call_seconds: float
    has_waiter: bool
    """A state machine and a function of the framework's stand between the polls."""

    @classmethod
    def of_provider(cls, interval: int, call_seconds: float) -> "Schedule":
        """It polls once OnEvent has returned, and pauses after each poll."""
        return cls(2 * call_seconds, interval + call_seconds, call_seconds, has_waiter=True)

    @classmethod
    def of_crhelper(cls, interval: int, call_seconds: float) -> "Schedule":
        """An EventBridge rule, taken to fire first after one period."""
        return cls(interval + 2 * call_seconds, interval, call_seconds, has_waiter=False)

    def polls(self, job_seconds: float) -> int:
        return 1 + max(0, math.ceil((job_seconds - self.first_poll) / self.period))

    def case(self, job_seconds: float) -> Case:
        return Case(job_seconds, self.period, 1 + self.polls(job_seconds))

    def bill(self, job_seconds: float) -> Bill:
        """The framework's own function is billed only for as long as it waits for a handler."""
        polls = self.polls(job_seconds)
        invocations = (1 + polls) * (2 if self.has_waiter else 1)
        return Bill(
            transitions=polls + 2 if self.has_waiter else 0,
            invocations=invocations,
            megabyte_seconds=invocations * self.call_seconds * DEFAULT_SIZE,
        )
