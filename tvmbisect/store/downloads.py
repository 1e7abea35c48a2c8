"""Downloads each file once, from the first address that really has it."""

import re
from collections.abc import Sequence
from pathlib import Path

import httpx

from tvmbisect.errors import BadInput, MachineTrouble
from tvmbisect.events import Progress
from tvmbisect.store.cache import Cache
from tvmbisect.util.files import digest, replacing, sha256_of
from tvmbisect.util.proxies import ProxyTransport

NETWORK_REMEDY = "Check the network and HTTPS_PROXY / SSL_CERT_FILE: tvmbisect doctor"
TIMEOUT = httpx.Timeout(120, connect=20)
_ADDRESS_REMEDY = "Check the address. If the file changed on purpose, update the checksum."
# How a page begins, after any byte order mark, XML prolog and comments. Other XML may be a model.
_HTML = re.compile(
    rb"[\s\xef\xbb\xbf\xfe\xff]*+(?><\?xml.*?>\s*|<!--.*?-->\s*)*+"
    rb"<(html|head|body|meta|link|title|script|style|iframe|frameset|center|div|span|table|form"
    rb"|section|main|pre|font|img|ul|h[1-6]|hr|br|b|p|a)[\s>/]"
    rb"|.{0,1000}?<!doctype\s+html",  # a server's warning may come first
    re.IGNORECASE | re.DOTALL,
)


def client() -> httpx.Client:
    return httpx.Client(transport=ProxyTransport(), follow_redirects=True, timeout=TIMEOUT)


def download(
    cache: Cache,
    url: str,
    sha256: str | None,
    *,
    mirrors: Sequence[str] = (),
    name: str = "",
    progress: Progress | None = None,
) -> Path:
    """Return the file's path in the cache. If no address has it, raise with each one's answer."""
    name, progress = name or url.rpartition("/")[2], progress or Progress()
    path = cache.folder("downloads") / (sha256 or digest(url))
    cache.keep(f"downloads-{path.name}")
    with cache.lock(f"download-{path.name}"):
        if path.exists() and not _objection(path, name, sha256):
            return path
        progress.step(f"fetching {name}")
        answers, may_recover = [], False
        for address in (url, *mirrors):
            try:
                with replacing(path) as scratch:
                    _stream(address, scratch)
                    if objection := _objection(scratch, name, sha256):
                        raise _NotTheFile(objection)
                return path
            except _NotTheFile as answer:
                answers.append(f"{address} {answer}")
            except httpx.HTTPStatusError as error:
                status = error.response.status_code
                answers.append(f"{address} answered {status} {error.response.reason_phrase}")
                may_recover |= status not in (404, 410)
            except httpx.HTTPError as error:
                answers.append(f"{address} failed: {str(error) or type(error).__name__}")
                may_recover = True
            except httpx.InvalidURL as error:
                answers.append(f"{address} is not a valid URL: {error}")
    cause = "\n  ".join([f"cannot fetch {name}:", *answers])
    if may_recover:
        raise MachineTrouble(cause, NETWORK_REMEDY)
    raise BadInput(cause, _ADDRESS_REMEDY)


class _NotTheFile(Exception):
    """An address answered with something other than the wanted file."""


def _stream(url: str, path: Path) -> None:
    headers = {"Accept-Encoding": "identity"}
    with (
        client() as http,
        http.stream("GET", url, headers=headers) as response,
        path.open("wb") as file,
    ):
        # Some servers report an archive's own gzip as Content-Encoding; it must not be undone.
        is_archive = response.raise_for_status().url.path.endswith((".gz", ".tgz"))
        file.writelines(response.iter_raw() if is_archive else response.iter_bytes())


def _objection(path: Path, name: str, sha256: str | None) -> str | None:
    """Say why a download is not the wanted file, or return None if it seems to be.

    Only the content counts, because hosts that have lost a file often still report success.
    """
    actual = sha256 and sha256_of(path)
    if sha256 and actual == sha256:
        return None
    with path.open("rb") as file:
        start = file.read(65536)
    is_page = _HTML.match(start.replace(b"\0", b""))  # in UTF-16 too
    if is_page and not name.lower().endswith((".html", ".htm", ".xhtml")):
        return "answered with an HTML page"
    if not start:
        return "answered with an empty file"
    return f"has SHA-256 {actual}, not {sha256}" if sha256 else None
