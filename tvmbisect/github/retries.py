"""Tells which of GitHub's failures are temporary, and how long to wait before a retry."""

from collections.abc import Callable
from typing import TypeVar

import httpx

from tvmbisect.events import Progress
from tvmbisect.util.retries import RetryPolicy, Transient, retry_after
from tvmbisect.util.units import show_duration

T = TypeVar("T")

_POLICY = RetryPolicy(pauses=(2, 5, 15), most_seconds=15 * 60)


class Outage(Transient):
    """GitHub gave no reply or a server error, so the request may or may not have taken effect."""

    headline = "GitHub does not answer"


class RateLimited(Transient):
    headline = "GitHub's rate limit is reached"

    def __init__(self, seconds: float) -> None:
        super().__init__(
            f"GitHub's rate limit is reached, and {show_duration(seconds)} more"
            " is too long to wait",
            "Try again later. Requests with a GITHUB_TOKEN get a higher rate limit.",
        )
        self.seconds = seconds


def with_retries(
    operation: Callable[[], T], sleep: Callable[[float], None], progress: Progress
) -> T:
    """Run `operation` again from its start after an outage or a rate limit."""
    return _POLICY.run(operation, sleep, progress)


def rate_limit_seconds(reply: httpx.Response, now: float) -> float | None:
    """Return how many seconds `reply` asks us to wait, or None if it is not a rate limit."""
    if reply.status_code not in (403, 429):
        return None
    reset = reply.headers.get("x-ratelimit-reset", "")
    is_spent = reply.headers.get("x-ratelimit-remaining") == "0"
    if seconds := retry_after(reply, now):
        return seconds
    if is_spent and reset.isdecimal():
        return max(float(reset) - now, 0) + 1  # the two clocks may differ a little
    if is_spent or reply.status_code == 429 or "rate limit" in reply.text.lower():
        return 60
    return None
