"""Turns GitHub's refusals into errors that have a cause and a remedy."""

from contextlib import suppress

import httpx

from tvmbisect.errors import MachineTrouble
from tvmbisect.util.redact import redact
from tvmbisect.util.retries import Transient, retry_after
from tvmbisect.util.units import show_duration

TOKEN_REMEDY = (
    "Set GITHUB_TOKEN to a token that may write the repository's issues. In Actions, grant"
    " `issues: write`; the job's own token writes only to the job's own repository."
)
_MISSING_REMEDY = (
    "Check the issue's name, or the repository's. A private repository needs a GITHUB_TOKEN that"
    " sees it."
)
_REMEDIES = {
    401: f"The token is wrong, expired or revoked. {TOKEN_REMEDY}",
    403: f"{TOKEN_REMEDY} A locked issue takes comments from collaborators only.",
    404: _MISSING_REMEDY,
    410: _MISSING_REMEDY,
}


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


class Forbidden(MachineTrouble):
    """GitHub answered 403: the token is valid, but may not make this request."""


class Missing(MachineTrouble):
    """GitHub answered 404 or 410: the resource does not exist, or the token may not see it."""


def failure(reply: httpx.Response, token: str, now: float) -> MachineTrouble:
    if seconds := _rate_limit_seconds(reply, now):
        return RateLimited(seconds)
    request, status, message = reply.request, reply.status_code, reply.reason_phrase
    with suppress(ValueError, KeyError, TypeError):
        message = reply.json()["message"]
    cause = masked(f"GitHub answered {status} to {request.method} {request.url.path}", token)
    cause += f": {masked(str(message), token)[:300]}"
    if reply.is_server_error:
        return Outage(cause, "Try again later.")
    kind = {403: Forbidden, 404: Missing, 410: Missing}.get(status, MachineTrouble)
    return kind(cause, _REMEDIES.get(status, ""))


def masked(text: str, token: str) -> str:
    """Hide secrets, and the token even if it is too short for `redact` to take it for one."""
    return redact(text.replace(token, "***") if token else text)


def _rate_limit_seconds(reply: httpx.Response, now: float) -> float | None:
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
