"""Sets up githubkit. It is slow to import, so this module is loaded on the first request."""

import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any, TypeVar

import githubkit
import httpx
from githubkit.exception import GraphQLFailed, RateLimitExceeded, RequestError

from tvmbisect import __version__
from tvmbisect.errors import MachineTrouble
from tvmbisect.github.failures import Outage, RateLimited, failure, masked
from tvmbisect.github.settings import URL_REMEDY, origin
from tvmbisect.store.downloads import NETWORK_REMEDY, TIMEOUT
from tvmbisect.util.proxies import ProxyTransport

T = TypeVar("T")
_VERSION = "2022-11-28"
"""The version of the REST API. githubkit's default is too new for older Enterprise servers."""


class Kit(githubkit.GitHub[Any]):
    """githubkit's client, with our proxy settings and errors. It tries each request once.

    Callers read replies as JSON, and not through githubkit's models. Those reject a whole page
    if one field that we do not use differs from the schema, as after a change at GitHub.
    """

    def __init__(self, url: httpx.URL, token: str, clock: Callable[[], float]) -> None:
        super().__init__(
            token or None,
            base_url=url,
            user_agent=f"tvmbisect/{__version__}",
            timeout=TIMEOUT,
            transport=ProxyTransport(),
            event_hooks={"response": [self._raise_for_status]},
            http_cache=False,  # it would keep every page in memory
            auto_retry=False,  # it would repeat a POST that GitHub may have carried out
        )
        self.api = self.rest(_VERSION)
        self._token = token
        self._clock = clock
        self._lock = threading.Lock()

    def request(self, method: str, url: Any, **options: Any) -> Any:
        """Send a request. Every endpoint, further page and GraphQL query comes through here."""
        target = self.config.base_url.join(url)
        # githubkit would send the token to any address in a reply. On a redirect, httpx drops it.
        if origin(target) != origin(self.config.base_url):
            cause = f"the API links to another host: {target}"
            raise MachineTrouble(masked(cause, self._token), URL_REMEDY)
        try:
            with self._lock:  # githubkit closes the shared transport after each request
                return super().request(method, url, **options)
        except RequestError as error:
            if isinstance(error.exc, MachineTrouble):
                raise error.exc from None
            cause = f"no reply from {target}: {error.exc}"
            raise Outage(masked(cause, self._token), NETWORK_REMEDY) from error

    def pages(
        self, endpoint: Callable[..., Any], read: Callable[[Any], T], *path: object, **query: object
    ) -> Iterator[T]:
        """Iterate over a list, a page at a time. After a failure, `next` tries that page again."""

        def read_page(reply: githubkit.Response[Any]) -> list[T]:
            # A reply and its stream refer to each other, which would keep old pages in memory.
            reply.raw_response.stream = httpx.ByteStream(b"")
            with self.reading():
                return [read(item) for item in reply.json()]

        headers = {"X-GitHub-Api-Version": _VERSION}  # or further pages go without it
        items: Iterator[T] = self.rest.paginate(
            endpoint, read_page, *path, **query, per_page=100, headers=headers
        )
        return items

    @contextmanager
    def reading(self) -> Iterator[None]:
        """Explain a reply that lacks what the block reads from it."""
        try:
            yield
        except RateLimitExceeded as error:  # GraphQL reports its failures with the status 200
            raise RateLimited(error.retry_after.total_seconds() + 1) from error
        except GraphQLFailed as error:
            messages = "; ".join(each.message for each in error.response.errors or [])
            raise MachineTrouble(masked(f"GitHub answered: {messages}", self._token)) from None
        except (ValueError, LookupError, TypeError, AttributeError) as error:
            cause = f"the reply from {self.config.base_url} is not one of GitHub's"
            raise MachineTrouble(cause, URL_REMEDY) from error

    def _raise_for_status(self, reply: httpx.Response) -> None:
        # This runs before githubkit's own check, which misses a rate limit that has no headers,
        # and fails on a Retry-After that is a date.
        if reply.is_error:
            reply.read()
            raise failure(reply, self._token, self._clock())
