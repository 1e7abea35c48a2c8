"""How long to wait for GitHub, and when to stop waiting."""

import time
from collections.abc import Callable
from dataclasses import dataclass

import httpx

from tvmbisect.errors import MachineTrouble
from tvmbisect.units import show_duration

RETRY_PAUSES = (2, 5, 15)
"""Seconds before each new try after an outage."""


@dataclass
class Patience:
    sleep: Callable[[float], None] = time.sleep
    clock: Callable[[], float] = time.time
    seconds_left: float = 15 * 60
    """Shared by all the waits of one client."""

    def wait(self, seconds: float, why: str) -> None:
        if seconds > self.seconds_left:
            raise MachineTrouble(
                f"{why}, and another {show_duration(seconds)} is too long to wait",
                "Try again later. Requests with a GITHUB_TOKEN get a higher rate limit.",
            )
        self.seconds_left -= seconds
        self.sleep(seconds)

    def rate_limit(self, reply: httpx.Response) -> float | None:
        """The seconds that `reply` asks us to stay away, or None if it is no rate limit."""
        if reply.status_code not in (403, 429):
            return None
        retry_after = reply.headers.get("retry-after", "")
        reset = reply.headers.get("x-ratelimit-reset", "")
        is_spent = reply.headers.get("x-ratelimit-remaining") == "0"
        if retry_after.isdecimal():
            return max(float(retry_after), 1)
        if is_spent and reset.isdecimal():
            return max(float(reset) - self.clock(), 0) + 1  # the two clocks may differ a little
        if is_spent or reply.status_code == 429 or "rate limit" in reply.text.lower():
            return 60
        return None
