"""Reads a package's files from a Python package index (the JSON API of PEP 691)."""

import os
from collections import defaultdict
from dataclasses import dataclass
from datetime import datetime
from typing import Any

import httpx
from packaging.tags import Tag
from packaging.utils import canonicalize_name, parse_sdist_filename, parse_wheel_filename
from packaging.version import Version

from tvmbisect.download import client, unreachable
from tvmbisect.errors import BadInput, MachineTrouble
from tvmbisect.redact import redact

_PYPI = "https://pypi.org/simple"


@dataclass(frozen=True)
class Upload:
    url: str
    sha256: str | None
    time: datetime | None
    requires_python: str
    tags: frozenset[Tag]
    """Empty for a source release."""


def index_url(configured: str | None) -> str:
    from_environment = os.environ.get("UV_DEFAULT_INDEX") or os.environ.get("PIP_INDEX_URL")
    return (configured or from_environment or _PYPI).rstrip("/")


def list_uploads(index: str, package: str) -> dict[Version, list[Upload]]:
    """In version order, less yanked files and pre-releases."""
    url = f"{index}/{canonicalize_name(package)}/"
    try:
        with client() as http:
            response = http.get(url, headers={"Accept": "application/vnd.pypi.simple.v1+json"})
        if response.status_code == httpx.codes.NOT_FOUND:
            raise BadInput(f"there is no package {package!r} at {redact(index)}", "Check its name.")
        files = response.raise_for_status().json()["files"]
    except httpx.HTTPError as error:
        raise unreachable(url, error) from error
    except (ValueError, KeyError) as error:
        cause = f"{redact(url)} did not answer in the JSON form of PEP 691"
        raise MachineTrouble(cause, "Set the config's index to one that does.") from error
    uploads = defaultdict(list)
    for file in files:
        if not file.get("yanked") and (parsed := _parse(file, response.url)):
            uploads[parsed[0]].append(parsed[1])
    return {version: uploads[version] for version in sorted(uploads) if not version.is_prerelease}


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
    return version, Upload(url, sha256, time, file.get("requires-python") or "", tags)
