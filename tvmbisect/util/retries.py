"""Retries a request when a service fails temporarily."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from datetime import UTC
from email.utils import parsedate_to_datetime
from typing import TypeVar

import httpx
import tenacity

from tvmbisect.errors import MachineTrouble
from tvmbisect.events import Progress
from tvmbisect.util.units import show_duration

T = TypeVar("T")


class Transient(MachineTrouble):
    """A service failed temporarily, so the same request may succeed later."""

    headline = "the service does not answer"
    """The short reason that is shown while waiting to retry."""
    seconds: float | None = None
    """The wait that the service asked for, if it asked for one."""


@dataclass(frozen=True)
class RetryPolicy:
    pauses: tuple[float, ...]
    """The successive waits in seconds, used when the service asks for no particular wait."""
    most_seconds: float
    """The limit on the total time spent waiting."""
    most_tries: float = math.inf

    def run(
        self, operation: Callable[[], T], sleep: Callable[[float], None], progress: Progress
    ) -> T:
        """Run `operation` from its start until it raises no `Transient`, or a limit is reached."""
        pauses = iter(self.pauses)

        def is_over(state: tenacity.RetryCallState) -> bool:
            is_too_long = state.idle_for + state.upcoming_sleep > self.most_seconds
            return is_too_long or state.attempt_number >= self.most_tries

        def announce(state: tenacity.RetryCallState) -> None:
            wait = show_duration(state.upcoming_sleep)
            progress.say(f"{_failure(state).headline}: waiting {wait}")

        return tenacity.Retrying(
            retry=tenacity.retry_if_exception_type(Transient),
            wait=lambda state: _failure(state).seconds or next(pauses, math.inf),
            stop=is_over,
            before_sleep=announce,
            sleep=sleep,
            reraise=True,
        )(operation)


def retry_after(reply: httpx.Response, now: float) -> float | None:
    text = reply.headers.get("retry-after", "")
    if text.isdecimal():
        return max(float(text), 1)
    try:
        date = parsedate_to_datetime(text)
    except (ValueError, OverflowError):
        return None
    return max(date.replace(tzinfo=date.tzinfo or UTC).timestamp() - now, 1)


def _failure(state: tenacity.RetryCallState) -> Transient:
    error = state.outcome and state.outcome.exception()
    assert isinstance(error, Transient)
    return error
