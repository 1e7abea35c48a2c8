"""Reads a package's files from a Python package index (PEP 691's JSON, or PEP 503's HTML)."""

import os
from collections import defaultdict
from dataclasses import dataclass
from datetime import datetime
from html.parser import HTMLParser
from typing import Any
from urllib.parse import parse_qsl, unquote, urlsplit

import httpx
from packaging.tags import Tag
from packaging.utils import canonicalize_name, parse_sdist_filename, parse_wheel_filename
from packaging.version import Version

from tvmbisect.errors import BadInput, MachineTrouble
from tvmbisect.store.downloads import NETWORK_REMEDY, client

_PYPI = "https://pypi.org/simple"
_FORMS = "application/vnd.pypi.simple.v1+json, text/html;q=0.1"


@dataclass(frozen=True)
class Upload:
    url: str
    sha256: str | None
    time: datetime | None
    requires_python: str
    tags: frozenset[Tag]
    """The wheel's compatibility tags. A source release has none."""
    is_yanked: bool = False


def index_url(configured: str | None) -> str:
    from_environment = os.environ.get("UV_DEFAULT_INDEX") or os.environ.get("PIP_INDEX_URL")
    return (configured or from_environment or _PYPI).rstrip("/")


def list_uploads(index: str, package: str) -> dict[Version, list[Upload]]:
    url = f"{index}/{canonicalize_name(package)}/"
    try:
        with client() as http:
            response = http.get(url, headers={"Accept": _FORMS})
        if response.status_code == httpx.codes.NOT_FOUND:
            raise BadInput(f"there is no package {package!r} at {index}", "Check its name.")
        is_html = "html" in response.raise_for_status().headers.get("Content-Type", "")
        files = _Links(response.text).files if is_html else response.json()["files"]
    except httpx.HTTPError as error:
        raise MachineTrouble(f"cannot fetch {url}: {error}", NETWORK_REMEDY) from error
    except (ValueError, KeyError) as error:
        cause = f"{url} did not answer as a package index"
        raise MachineTrouble(cause, "Set the config's index to one that does.") from error
    uploads = defaultdict(list)
    for file in files:
        if parsed := _parse(file, response.url):
            uploads[parsed[0]].append(parsed[1])
    return {version: uploads[version] for version in sorted(uploads)}


class _Links(HTMLParser):
    """Reads the files on an HTML index page into the form that a JSON index uses."""

    def __init__(self, page: str) -> None:
        super().__init__()
        self.files: list[dict[str, Any]] = []
        self.feed(page)
        if not any(file["filename"].endswith((".whl", ".tar.gz")) for file in self.files):
            raise ValueError("no link leads to a package")  # a login page, perhaps

    def handle_starttag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        attributes = dict(attrs)
        if tag == "a" and (target := attributes.get("href")):
            link = urlsplit(target)
            file = {
                "filename": unquote(link.path.rpartition("/")[2]),
                "url": target.partition("#")[0],
                "hashes": dict(parse_qsl(link.fragment)),
                "requires-python": attributes.get("data-requires-python"),
                "upload-time": attributes.get("data-upload-time"),
                "yanked": "data-yanked" in attributes,
            }
            self.files.append(file)


def _parse(file: dict[str, Any], page: httpx.URL) -> tuple[Version, Upload] | None:
    name = file["filename"]
    tags: frozenset[Tag] = frozenset()
    try:
        if name.endswith(".tar.gz"):
            version = parse_sdist_filename(name)[1]
        else:
            _, version, _, tags = parse_wheel_filename(name)
    except ValueError:  # eggs, zips and misnamed files
        return None
    time = datetime.fromisoformat(file["upload-time"]) if file.get("upload-time") else None
    url, sha256 = str(page.join(file["url"])), file["hashes"].get("sha256")
    pythons = file.get("requires-python") or ""
    return version, Upload(url, sha256, time, pythons, tags, bool(file.get("yanked")))
