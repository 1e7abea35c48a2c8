"""Sends requests to GitHub's API, follows its pages, and explains its failures."""

import re
from collections.abc import Callable, Iterator
from contextlib import suppress

import httpx

from tvmbisect import __version__
from tvmbisect.errors import MachineTrouble
from tvmbisect.store import downloads as download
from tvmbisect.util.redact import redact
from tvmbisect.util.retries import Transient, retry_after
from tvmbisect.util.units import show_duration

TOKEN_REMEDY = (
    "Set GITHUB_TOKEN to a token that may write the repository's issues. In Actions, grant"
    " `issues: write`; the job's own token writes only to the job's own repository."
)
URL_REMEDY = "Check GITHUB_API_URL. Without it, https://api.github.com is used."
_MISSING_REMEDY = "Check the issue's name. A private repository needs a GITHUB_TOKEN that sees it."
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


class Connection:
    def __init__(self, api_url: str, token: str, clock: Callable[[], float]) -> None:
        # An HTTP library would quote the whole header in its complaint.
        if not re.fullmatch(r"[!-~]*", token):
            raise MachineTrouble(
                "GITHUB_TOKEN holds a space, a line break or a character outside ASCII",
                "Set it to the token, with nothing around it.",
            )
        if _origin(api_url) is None:
            raise MachineTrouble(f"{api_url!r} is not an http(s) URL", URL_REMEDY)
        self.api_url = api_url.rstrip("/")
        self.has_token = bool(token)
        self._token = token
        self._clock = clock

    def token_starts_with(self, *prefixes: str) -> bool:
        return self._token.startswith(prefixes)

    def request(self, method: str, url: str, json: object = None) -> httpx.Response:
        reply = self._send(method, url, json)
        if seconds := _rate_limit_seconds(reply, self._clock()):
            raise RateLimited(seconds)
        if not reply.is_success:
            raise self._trouble(reply)
        return reply

    def pages(self, url: str) -> Iterator[httpx.Response]:
        following: str | None = f"{url}?per_page=100"
        while following:
            page = self.request("GET", following)
            yield page
            following = page.links.get("next", {}).get("url")

    def _send(self, method: str, url: str, json: object) -> httpx.Response:
        if _origin(url) != _origin(self.api_url):
            raise MachineTrouble(self._scrub(f"the API links to another host: {url}"), URL_REMEDY)
        headers = {
            "Accept": "application/vnd.github+json",
            "User-Agent": f"tvmbisect/{__version__}",
            "X-GitHub-Api-Version": "2022-11-28",
        }
        if self.has_token:  # httpx drops it when a redirect leaves the host
            headers["Authorization"] = f"Bearer {self._token}"
        try:
            with download.client() as http:
                return http.request(method, url, json=json, headers=headers)
        except httpx.HTTPError as error:
            cause = self._scrub(f"no reply from {url}: {error}")
            raise Outage(cause, download.NETWORK_REMEDY) from error

    def _trouble(self, reply: httpx.Response) -> MachineTrouble:
        request, status, message = reply.request, reply.status_code, reply.reason_phrase
        with suppress(ValueError, KeyError, TypeError):
            message = reply.json()["message"]
        cause = self._scrub(f"GitHub answered {status} to {request.method} {request.url.path}")
        cause += f": {self._scrub(str(message))[:300]}"
        if reply.is_server_error:
            return Outage(cause, "Try again later.")
        kind = {403: Forbidden, 404: Missing, 410: Missing}.get(status, MachineTrouble)
        return kind(cause, _REMEDIES.get(status, ""))

    def _scrub(self, text: str) -> str:
        return redact(text.replace(self._token, "***") if self.has_token else text)


def _origin(text: str) -> tuple[str, str, int | None] | None:
    try:
        url = httpx.URL(text)
    except httpx.InvalidURL:
        return None
    return (url.scheme, url.host, url.port) if url.scheme in ("http", "https") else None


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
