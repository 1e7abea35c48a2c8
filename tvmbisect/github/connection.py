"""Requests to GitHub's API: the token, rate limits, retries and paging."""

import re
from collections.abc import Iterator
from contextlib import suppress

import httpx

from tvmbisect import __version__, download
from tvmbisect.errors import MachineTrouble
from tvmbisect.github.patience import RETRY_PAUSES, Patience
from tvmbisect.redact import redact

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


class Outage(MachineTrouble):
    """No reply, or a server error: the request may or may not have been carried out."""


class Refused(MachineTrouble):
    """Status 403: the token is good, but not for this."""


class Connection:
    def __init__(self, api_url: str, token: str, patience: Patience) -> None:
        # An HTTP library would quote the whole header in its complaint.
        if not re.fullmatch(r"[!-~]*", token):
            raise MachineTrouble(
                "GITHUB_TOKEN holds a space, a line break or a character outside ASCII",
                "Set it again, to the token alone.",
            )
        if _origin(api_url) is None:
            raise MachineTrouble(redact(f"{api_url!r} is not an http(s) URL"), URL_REMEDY)
        self.api_url = api_url.rstrip("/")
        self.patience = patience
        self.has_token = bool(token)
        self._token = token

    def request(self, method: str, url: str, json: object = None) -> httpx.Response:
        """For requests that are safe to repeat."""
        for pause in RETRY_PAUSES:
            try:
                return self.request_once(method, url, json)
            except Outage as outage:
                self.patience.wait(pause, outage.cause)
        return self.request_once(method, url, json)

    def request_once(self, method: str, url: str, json: object = None) -> httpx.Response:
        """Sent again only after a rate limit, which means that nothing was done."""
        reply = self._send(method, url, json)
        while (seconds := self.patience.rate_limit(reply)) is not None:
            self.patience.wait(seconds, "GitHub's rate limit is reached")
            reply = self._send(method, url, json)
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
        kind = Refused if status == 403 else MachineTrouble
        return kind(cause, _REMEDIES.get(status, ""))

    def _scrub(self, text: str) -> str:
        return redact(text.replace(self._token, "***") if self.has_token else text)


def _origin(text: str) -> tuple[str, str, int | None] | None:
    try:
        url = httpx.URL(text)
    except httpx.InvalidURL:
        return None
    return (url.scheme, url.host, url.port) if url.scheme in ("http", "https") else None
