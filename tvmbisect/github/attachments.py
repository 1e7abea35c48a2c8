"""Downloads the files that are attached to a report, from the tracker's own hosts only."""

import re
from collections.abc import Iterable
from itertools import count
from pathlib import Path

import httpx

from tvmbisect.errors import MachineTrouble
from tvmbisect.github import settings
from tvmbisect.github.limits import Quota, Refused
from tvmbisect.spec.values import REPOSITORY_NAME
from tvmbisect.store import downloads
from tvmbisect.util.files import as_filename

_FILE = rf"/(user-attachments|{REPOSITORY_NAME})/files/\d+/[^/]+"
_PUBLIC_PATHS = {
    "https://github.com": _FILE,
    # github.com redirects to the first of these, and used to redirect to the second.
    "https://objects.githubusercontent.com": r"/github-production-repository-file-\w+/\d+/\d+",
    "https://github-production-repository-file-5c1aeb.s3.amazonaws.com": r"/\d+/\d+",
}
_ENTERPRISE_PATHS = rf"{_FILE}|/storage/[\w/-]+"
_MEDIA = re.compile(r"\.(png|gif|jpe?g|svg|bmp|tiff?|webp|mp4|mov|webm)$", re.IGNORECASE)
_MOST_REDIRECTS = 5
_LASTING_STATUSES = (400, 401, 404, 410, 414, 451)
"""Any other may pass: a proxy, a rate limit or an expired signature gives 403."""


def fetch(links: Iterable[str], folder: Path) -> list[str]:
    """Download the links that are attachments, and return a sentence for each that is left out.

    Other links, images and videos are ignored. No file in the folder is replaced: if a name is
    taken, a number goes before it. A network failure raises `MachineTrouble`.
    """
    urls = (url.copy_with(fragment=None) for url in map(settings.parse_url, links) if url)
    wanted = [
        url for url in dict.fromkeys(urls) if is_attachment(url) and not _MEDIA.search(url.path)
    ]
    folder.mkdir(parents=True, exist_ok=True)
    quota, left_out = Quota(folder), []
    with downloads.client() as http:
        for url in wanted:
            name = _safe_name(url)
            try:
                quota.count_file()
                _download(http, url, _unused(folder, name), quota)
            except Refused as reason:
                left_out.append(f"The attachment {name} was left out: {reason}.")
            except httpx.HTTPError as error:
                cause = f"cannot fetch the attachment {name}: {str(error) or type(error).__name__}"
                raise MachineTrouble(cause, downloads.NETWORK_REMEDY) from error
    return left_out


def is_attachment(url: httpx.URL) -> bool:
    """Return whether an address is one of those at which the tracker keeps attachments."""
    api = settings.origin(settings.api_url())
    allowed = _PUBLIC_PATHS if api == settings.PUBLIC_API else {api: _ENTERPRISE_PATHS}
    paths = allowed.get(settings.origin(url))
    return bool(paths and re.fullmatch(paths, url.path, re.ASCII) and not url.userinfo)


def _download(http: httpx.Client, url: httpx.URL, path: Path, quota: Quota) -> None:
    headers = {"Accept-Encoding": "identity"}
    for _ in range(_MOST_REDIRECTS + 1):
        with http.stream("GET", url, headers=headers, follow_redirects=False) as reply:
            answer = f"{url.host} answered {reply.status_code} {reply.reason_phrase}"
            if reply.next_request:
                url = reply.next_request.url
                if not is_attachment(url):
                    raise Refused(f"it redirects to a page on {url.host} that is no attachment")
            elif reply.is_success:
                quota.write(path, reply.iter_raw(), int(reply.headers.get("content-length", 0)))
                return
            elif reply.status_code in _LASTING_STATUSES:
                raise Refused(answer)
            else:
                raise httpx.HTTPError(answer)
    raise Refused(f"it redirects more than {_MOST_REDIRECTS} times")


def _safe_name(url: httpx.URL) -> str:
    """Return a short name with the link's suffix, which is no path, hidden file or option."""
    end = url.path.rpartition("/")[2].encode()[-200:].decode(errors="ignore")
    return re.sub("^-", "_", as_filename(end))


def _unused(folder: Path, name: str) -> Path:
    paths = (folder / (f"{number}-{name}" if number > 1 else name) for number in count(1))
    return next(path for path in paths if not path.exists() and not path.is_symlink())
